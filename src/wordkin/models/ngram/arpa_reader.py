"""A reader for the ARPA files of any tool. The n-grams of a section may be unsorted."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Floats, Ids
from wordkin.errors import InputError
from wordkin.io.files import PathLike, read_utf8
from wordkin.io.validation import DECODING_ERRORS
from wordkin.jit.threads import map_in_order, resolve_pool_size
from wordkin.models.ngram.arpa_writer import COMMENT_PREFIX, CONTINUATION_PREFIX, LOG_ZERO
from wordkin.models.ngram.options import MAX_ORDER
from wordkin.models.ngram.scoring import compute_powers_of_ten, score_ngrams
from wordkin.models.ngram.trie import (
    END,
    MARKERS,
    MISSING,
    START,
    UNKNOWN,
    UNKNOWN_ALIAS,
    Level,
    build_top_level,
    find_ngrams,
)
from wordkin.models.ngram.validation import decode_metadata
from wordkin.text.tokenization.fields import Fields, iterate_line_blocks, split_fields
from wordkin.text.tokenization.interner import Interner
from wordkin.text.tokenization.splitter import split_block

_DEFAULT_METADATA: dict[str, Any] = {  # for files from other tools
    "tokenizer": "whitespace",
    "phrases": None,
    "stop_words": [],
    "training": {},
}
_COUNT_DECLARATION = re.compile(r"ngram\s*([0-9]{1,3})\s*=\s*([0-9]{1,18})")
_MAX_HEADER_LINES = 1000  # rejects a large non-ARPA file without reading all of it

Sections = Iterator[tuple[str, Iterator[Fields]]]


class _FormatError(Exception):
    """Invalid ARPA content. `read_arpa` prefixes the message with the path."""


class _Entries(NamedTuple):
    keys: NDArray[np.int64]
    """The history's index in the previous level << 32 | the last word's id."""
    log_probabilities: Floats
    backoffs: Floats


def _concatenate_entries(chunks: Iterable[_Entries]) -> _Entries:
    return _Entries._make(map(np.concatenate, zip(*chunks, strict=True)))


def read_arpa(path: PathLike, threads: int | None) -> tuple[list[str], list[Level], dict[str, Any]]:
    """Return the words, the trie levels, and the metadata that wordkin stores in a comment."""
    worker_count = resolve_pool_size(threads)
    blocks = iterate_line_blocks(read_utf8(path, keep_bom=True))
    sections = _split_sections(map_in_order(split_fields, blocks, pool_size=min(worker_count, 1)))
    try:
        metadata, sizes, is_interpolated = _read_header(sections)
        builder = _TrieBuilder(worker_count, is_interpolated)
        for order, size in enumerate(sizes, 1):
            builder.add_level(_expect_section(sections, f"\\{order}-grams:"), size)
        _expect_section(sections, "\\end\\")
    except _FormatError as error:
        raise InputError(f"{path} {error}.") from None
    return builder.words, builder.build_levels(metadata["training"].get("order")), metadata


def _split_sections(blocks: Iterable[Fields]) -> Sections:
    """Yield each heading, which starts with a backslash, and the lines of its section."""

    def label_lines() -> Iterator[tuple[tuple[int, str], Fields]]:
        section_index, heading = 0, ""
        for block in blocks:
            heading_indices = np.flatnonzero(block.get_first_bytes() == ord("\\")).tolist()
            for start, stop in pairwise([-1, *heading_indices, len(block.first_tokens)]):
                if start >= 0:
                    section_index, heading = section_index + 1, block.get_line(start)
                yield (section_index, heading), block.slice_lines(slice(start + 1, stop))

    for (_, heading), group in groupby(label_lines(), itemgetter(0)):
        yield heading, map(itemgetter(1), group)


def _expect_section(sections: Sections, expected: str) -> Iterator[Fields]:
    heading, lines = next(sections, (None, iter(())))
    if heading is None:
        raise _FormatError(f"is truncated: it ends before {expected}")
    if heading != expected:
        raise _FormatError(f"has {heading[:30]} where {expected} is expected")
    return lines


def _read_header(sections: Sections) -> tuple[dict[str, Any], list[int], bool]:
    """Return the metadata, the n-gram count of each order, and whether the file is iARPA."""
    metadata, line_count, is_interpolated = dict(_DEFAULT_METADATA), 0, False
    for heading, blocks in sections:
        lines: list[str] = []
        for block in blocks:
            if (line_count := line_count + 1 + len(block.first_tokens)) > _MAX_HEADER_LINES:
                raise _build_missing_header_error()
            lines += map(block.get_line, range(len(block.first_tokens)))
        if heading == "\\data\\":
            return metadata, _parse_ngram_counts(lines), is_interpolated
        is_interpolated |= "iARPA" in lines
        for line in "\n".join(lines).replace(f"\n{CONTINUATION_PREFIX}", "").split("\n"):
            if line.startswith("qARPA"):
                raise _FormatError("is IRSTLM's quantized qARPA; use the unquantized model")
            if line.startswith(COMMENT_PREFIX + "{"):
                metadata |= _parse_metadata(line)
    raise _build_missing_header_error()


def _build_missing_header_error() -> _FormatError:
    return _FormatError("is not a language model: expected .wk, or ARPA with a \\data\\ line")


def _parse_metadata(line: str) -> dict[str, Any]:
    try:
        metadata = dict(json.loads(line.removeprefix(COMMENT_PREFIX)))
        decode_metadata(_DEFAULT_METADATA | metadata)
    except DECODING_ERRORS:
        raise _FormatError(f"has invalid metadata in its {COMMENT_PREFIX!r} comment") from None
    # ARPA stores every word as a string, including the integer words of the saved model.
    stop_words = list(map(str, metadata.get("stop_words", [])))
    return metadata | {
        "tokenizer": metadata.get("tokenizer") or "whitespace",
        "stop_words": stop_words,
    }


def _parse_ngram_counts(lines: list[str]) -> list[int]:
    sizes = []
    for order, line in enumerate(lines or [""], 1):
        match = _COUNT_DECLARATION.fullmatch(line)
        if match is None or int(match[1]) != order:
            raise _FormatError(f"has {line[:30]!r} where 'ngram {order}=' and a count are expected")
        sizes.append(int(match[2]))
    if len(sizes) > MAX_ORDER:
        raise _FormatError(f"has order {len(sizes)}; the maximum is {MAX_ORDER}")
    return sizes


class _TrieBuilder:
    """Builds the trie from the sections of a file, one level per order."""

    def __init__(self, worker_count: int, is_interpolated: bool) -> None:
        self.words: list[str] = []
        self._levels: list[Level] = []
        self._worker_count, self._is_interpolated = worker_count, is_interpolated
        self._interner = Interner()
        self._interner.intern_tokens(split_block(" ".join(MARKERS).encode(), "fields")[0])
        self._id_map = np.empty(0, np.int32)  # from the interner's ids to the model's

    def add_level(self, blocks: Iterator[Fields], declared_count: int) -> None:
        order = len(self._levels) + 1
        encoded = ((lines, self._intern_words(lines, order)) for lines in blocks)
        chunks = map_in_order(
            lambda pair: self._parse_entries(*pair), encoded, pool_size=self._worker_count
        )
        entries = _concatenate_entries(chunks)
        if len(entries.keys) != declared_count:
            raise _FormatError(
                f"declares {declared_count:,} {order}-grams but contains {len(entries.keys):,}: "
                "it is truncated, or its header is outdated"
            )
        keys, log_probabilities, backoffs = self._sort_entries(
            self._build_vocabulary(entries) if order == 1 else entries
        )
        if self._levels:
            parent_level = self._levels[-1]
            child_counts = np.bincount(keys >> 32, minlength=len(parent_level.words))
            children = np.append(0, child_counts.cumsum()).astype(np.int32)
            self._levels[-1] = parent_level._replace(children=children).freeze_arrays()
        words = keys.astype(np.int32)
        log_probabilities[words == START] = -np.inf  # tools write 0 or -99 for <s>; it is unused
        self._levels.append(build_top_level(words, log_probabilities)._replace(backoffs=backoffs))

    def build_levels(self, order: int | None) -> list[Level]:
        """Return the levels. With `order` 1, drop the empty 2-gram level that the writer adds."""
        *lower_levels, top = self._levels[:1] if order == 1 else self._levels
        return [*lower_levels, build_top_level(top.words, top.log_probabilities)]

    def _intern_words(self, lines: Fields, order: int) -> Ids:
        is_invalid = (lines.field_counts <= order) | (lines.field_counts > order + 2)
        _reject_lines(lines, is_invalid, f"is not a number, {order} words and an optional backoff")
        indices = lines.first_tokens + np.arange(1, order + 1)[:, None]
        return self._interner.intern_tokens(lines.take_tokens(indices.ravel())).reshape(
            indices.shape
        )

    def _parse_entries(self, lines: Fields, words: Ids) -> _Entries:
        order, nodes = len(words), np.zeros(words.shape[1], np.int32)
        log_probabilities = lines.parse_numbers(lines.first_tokens, 1)[:, 0]
        backoffs = np.zeros(len(nodes), np.float32)
        with_backoff = np.flatnonzero(lines.field_counts == order + 2)
        backoffs[with_backoff] = lines.parse_numbers(
            lines.first_tokens[with_backoff] + order + 1, 1
        )[:, 0]
        _reject_lines(lines, ~(log_probabilities <= 0), "does not start with a number of at most 0")
        _reject_lines(lines, ~(backoffs < -LOG_ZERO), "has an extra word or an invalid backoff")
        for values in (log_probabilities, backoffs):
            values[values <= LOG_ZERO] = -np.inf
        if order > 1:
            _reject_lines(
                lines, words.max(axis=0) >= len(self._id_map), "has a word with no 1-gram"
            )
            words = self._id_map.take(words)
            nodes = find_ngrams(self._levels, words[:-1])
            _reject_lines(
                lines, nodes == MISSING, f"has a history that is not among the {order - 1}-grams"
            )
            if self._is_interpolated:  # iARPA stores f in P(w | h) = f + backoff(h) P(w | h')
                lower = self._levels[-1].backoffs[nodes] + score_ngrams(self._levels, words[1:])
                sums = compute_powers_of_ten(log_probabilities) + compute_powers_of_ten(lower)
                with np.errstate(divide="ignore"):
                    log_probabilities = np.log10(sums.clip(max=1)).astype(np.float32)
        return _Entries(nodes.astype(np.int64) << 32 | words[-1], log_probabilities, backoffs)

    def _build_vocabulary(self, unigrams: _Entries) -> _Entries:
        """Set `words` and return `unigrams` with an entry for <unk>, whose probability is 0 if
        the file has neither <unk> nor <UNK>."""
        self.words = self._interner.get_spellings().decode().split("\n")[:-1]
        self._id_map = np.arange(len(self.words), dtype=np.int32)
        for marker in (START, END):
            if marker not in unigrams.keys:
                raise _FormatError(f"has no 1-gram {MARKERS[marker]}, so it cannot score sentences")
        if UNKNOWN in unigrams.keys:
            return unigrams
        if UNKNOWN_ALIAS not in self.words:
            unknown = _Entries(np.array([UNKNOWN]), np.full(1, -np.inf, "f"), np.zeros(1, "f"))
            return _concatenate_entries([unigrams, unknown])
        alias_id = self.words.index(UNKNOWN_ALIAS)
        del self.words[alias_id]
        self._id_map[alias_id:] -= 1
        self._id_map[alias_id] = UNKNOWN
        return unigrams._replace(keys=self._id_map[unigrams.keys].astype(np.int64))

    def _sort_entries(self, entries: _Entries) -> _Entries:
        if (entries.keys[1:] > entries.keys[:-1]).all():
            return entries
        permutation = np.argsort(entries.keys)
        entries = _Entries._make(column.take(permutation) for column in entries)
        if len(duplicates := entries.keys[1:][entries.keys[1:] == entries.keys[:-1]]):
            word = self.words[duplicates.astype(np.int32)[0]]
            raise _FormatError(f"has a duplicate {len(self._levels) + 1}-gram ending in {word!r}")
        return entries


def _reject_lines(lines: Fields, is_invalid: NDArray[np.bool_], reason: str) -> None:
    """Raise `_FormatError` for the first of `lines` where `is_invalid` is true, if any."""
    if is_invalid.any():
        line = int(is_invalid.argmax())
        location = f"{lines.get_line(line)[:80]!r} on line {lines.get_line_number(line):,}"
        raise _FormatError(f"has {location}, which {reason}")
