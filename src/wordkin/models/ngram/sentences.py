"""The input of a language model: one stream of ids, with START at every sentence boundary.

In a history a boundary is <s>, and as the predicted word it is </s>.
"""

import numpy as np

from wordkin.arrays import Ids, Offsets
from wordkin.errors import InputError
from wordkin.models.ngram.trie import END, MARKERS, START
from wordkin.text.streams import insert_separators


def build_stream(
    ids: Ids, offsets: Offsets, replacement_id: int | None = None
) -> tuple[Ids, Offsets]:
    """Return the stream and the indices of its boundaries. A leading <s> or trailing </s> in `ids`
    is dropped. Any other is overwritten with `replacement_id`, or rejected if that is None."""
    if has_markers(ids):
        indices = np.flatnonzero(ids <= END)
        sentences = np.searchsorted(offsets, indices, side="right") - 1
        expected = np.where(ids[indices] == START, offsets[sentences], offsets[sentences + 1] - 1)
        if replacement_id is not None:
            ids[indices[indices != expected]] = replacement_id
            indices = indices[indices == expected]
        elif len(invalid := np.flatnonzero(indices != expected)):
            raise InputError(
                f"Sentence {sentences[invalid[0]] + 1:,} has {MARKERS[ids[indices[invalid[0]]]]} "
                "inside it; <s> may only start a sentence and </s> may only end one. Put each "
                "sentence on its own line."
            )
        ids, offsets = np.delete(ids, indices), offsets - np.searchsorted(indices, offsets)
    return insert_separators(ids, offsets, START), offsets + np.arange(len(offsets))


def has_markers(ids: Ids) -> bool:
    return bool(ids.min(initial=END + 1) <= END)
