"""Which words of new text are added to a model's vocabulary."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from wordkin.sgd.protocols import Counts
from wordkin.text.options import MIN_COUNT, Word
from wordkin.text.vocabulary import Vocabulary
from wordkin.vectors.subwords import HashKeys, find_keys

if TYPE_CHECKING:
    from wordkin.text.corpus import AnyCorpus


@dataclass(frozen=True, eq=False)
class VocabularyPolicy:
    """The limits of the first corpus, and the counts of the words that have not been added yet.
    Those are stored only as hashes, since a text's names and numbers are among its rare tokens."""

    min_count: int
    max_vocabulary: int | None
    stop_words: frozenset[Word]
    pending_keys: HashKeys
    """Ascending."""
    pending_counts: Counts

    @classmethod
    def from_corpus(cls, corpus: AnyCorpus) -> Self:
        rare = np.flatnonzero(corpus.rare.counts)
        pending = _sort_by_key(_hash_words(corpus.rare.words, rare), corpus.rare.counts[rare])
        return cls(
            corpus.min_count or MIN_COUNT, corpus.max_vocabulary, corpus.stop_words, *pending
        )

    def update_vocabulary(
        self,
        old: Vocabulary,
        words: Sequence[Word],
        counts: Counts,
        dropped: Collection[Word],
        *,
        keeps_order: bool = False,
    ) -> tuple[Vocabulary, Self]:
        """Return the vocabulary and the policy after a text with these `counts` of `words`.
        The vocabulary is sorted by count; if it `keeps_order`, new words follow the old ones."""
        excluded = self.stop_words.union(dropped)
        counts = counts * np.array([word not in excluded for word in words], np.bool_)
        rows, totals = old.indices(words, -1), old.counts.copy()
        totals[rows[rows >= 0]] += counts[rows >= 0]
        kept = np.flatnonzero([word not in dropped for word in old])

        unknown = np.flatnonzero((rows < 0) & (counts > 0))
        keys, counts = _hash_words(words, unknown), counts[unknown]
        matches = find_keys(self.pending_keys, keys)
        matched = matches[matches >= 0]
        counts[matches >= 0] += self.pending_counts[matched]
        eligible = np.flatnonzero(counts >= self.min_count)
        capacity = None if self.max_vocabulary is None else max(self.max_vocabulary - len(kept), 0)
        added = eligible[np.argsort(-counts[eligible], kind="stable")][:capacity]

        new_words = [*(old.words[row] for row in kept), *(words[index] for index in unknown[added])]
        totals = np.concatenate([totals[kept], counts[added]])
        order = np.arange(len(totals)) if keeps_order else np.argsort(-totals, kind="stable")
        vocabulary = Vocabulary([new_words[index] for index in order.tolist()], totals[order])
        keys, counts = _sort_by_key(
            np.concatenate([np.delete(self.pending_keys, matched), np.delete(keys, added)]),
            np.concatenate([np.delete(self.pending_counts, matched), np.delete(counts, added)]),
        )
        return vocabulary, replace(self, pending_keys=keys, pending_counts=counts)


def _hash_words(words: Sequence[Word], indices: NDArray[np.intp]) -> HashKeys:
    spellings = map(str.encode, map(ascii, map(words.__getitem__, indices.tolist())))
    return np.fromiter(map(xxh3_64_intdigest, spellings), np.uint64).view(np.int64)


def _sort_by_key(keys: HashKeys, counts: Counts) -> tuple[HashKeys, Counts]:
    order = np.argsort(keys)
    return keys[order], counts[order]
