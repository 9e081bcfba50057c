"""Stop words: the built-in English list, or a user-supplied list."""

import os

from wordkin.errors import InputError
from wordkin.io.files import PathLike, read_utf8, split_nonblank_lines
from wordkin.text.options import StopWords, TokenizerName, Word
from wordkin.text.tokenization.characters import normalize_tokens
from wordkin.text.tokenization.splitter import tokenize_text
from wordkin.text.vocabulary import to_words

# Closed word classes only, so that no content word is removed.
_ENGLISH_BY_CLASS = {
    "determiners": """a an the this that these those each every either neither some any no all
        both few many much more most other another such own same""",
    "pronouns": """i me my mine myself we us our ours ourselves you your yours yourself yourselves
        he him his himself she her hers herself it its itself they them their theirs themselves
        who whom whose which what""",
    "auxiliaries": """be am is are was were been being have has had having do does did doing
        can cannot could may might must shall should will would""",
    "prepositions": """about above across after against along among around at before behind below
        between beyond by down during for from in into of off on onto out over since through to
        toward towards under until up upon with within without""",
    "conjunctions": """and or nor but yet so if because although though while whereas whether
        unless than as""",
    "adverbs": """not also too very only just then there here when where why how again once
        however thus""",
    "contractions": """i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he's
        he'd he'll she's she'd she'll it's it'll they're they've they'd they'll that's there's
        what's who's let's isn't aren't wasn't weren't hasn't haven't hadn't don't doesn't didn't
        can't couldn't mustn't shouldn't won't wouldn't""",
}
ENGLISH = frozenset(" ".join(_ENGLISH_BY_CLASS.values()).split())


def resolve_stop_words(stop_words: StopWords, tokenizer: TokenizerName | None) -> frozenset[Word]:
    """Return the words that the `stop_words` option specifies, normalized for `tokenizer`."""
    if stop_words is None:
        return frozenset()
    if isinstance(stop_words, str) and stop_words == "english":
        return ENGLISH
    if isinstance(stop_words, str | os.PathLike):
        return frozenset(_read_stop_words(stop_words, tokenizer or "whitespace"))
    words = to_words(stop_words)
    if tokenizer is None:
        return frozenset(words)
    return frozenset(normalize_tokens(str(word), tokenizer) for word in words)


def _read_stop_words(path: PathLike, tokenizer: TokenizerName) -> list[str]:
    if not os.path.exists(path):
        raise InputError(f"stop_words must be 'english' or a file, and {path} does not exist.")
    lines = split_nonblank_lines(read_utf8(path))
    words = tokenize_text(" ".join(line for line in lines if not line.startswith("# ")), tokenizer)
    if not words:
        raise InputError(f"The stop word file {path} is empty; add words or omit stop_words.")
    return words
