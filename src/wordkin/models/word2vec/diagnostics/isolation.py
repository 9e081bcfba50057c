"""Words that a text gives no context. Training would leave them their random initial vectors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkin.models.word2vec.options import Word2VecSettings
from wordkin.text.documents import AnyText, Documents

_DOCUMENTS_PER_BATCH = 1 << 20  # the offsets may be larger than memory


class ContextMasks(NamedTuple):
    """Each has an element for each word."""

    has_neighbour: NDArray[np.bool_]
    is_input: NDArray[np.bool_]
    """Whether its input row is trained. A one-sided window needs a neighbour on that side."""


def find_contexts(
    text: AnyText, counts: NDArray[np.int64], settings: Word2VecSettings
) -> ContextMasks:
    """`counts` are those of the words in `text`."""
    first_counts, last_counts, single_counts = np.sum(
        list(text.map_shards(_count_document_ends, len(counts))), axis=0
    )
    unpaired_counts = single_counts
    if 0 in (settings.left, settings.right):
        # Skip-gram's input is the centre, and CBOW's the context, whose sides are reversed.
        needs_predecessor = (settings.right == 0) == (settings.architecture == "skipgram")
        unpaired_counts = first_counts if needs_predecessor else last_counts
    return ContextMasks(counts > single_counts, counts > unpaired_counts)


def _count_document_ends(text: Documents, word_count: int) -> NDArray[np.int64]:
    """Return how often each word is the first, the last, and the only word of a document."""
    counts = np.zeros((3, word_count), np.int64)
    for start in range(0, len(text.offsets) - 1, _DOCUMENTS_PER_BATCH):
        offsets = text.offsets[start : start + _DOCUMENTS_PER_BATCH + 1]
        lengths, starts, stops = np.diff(offsets), offsets[:-1], offsets[1:]
        positions = starts[lengths > 0], stops[lengths > 0] - 1, starts[lengths == 1]
        counts += [np.bincount(text.ids[each], minlength=word_count) for each in positions]
    return counts
