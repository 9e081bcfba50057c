"""Sliding windows over sequences, with subsampling, window shrinking and document boundaries.

Every random draw is a function of the token's position, so the windows do not depend on how the
text is split into chunks.
"""

import copy
import math
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Ids, Offsets
from wordkin.errors import InputError
from wordkin.io.container import compute_checksum
from wordkin.jit.compiler import inline_function, kernel, signed, unsigned
from wordkin.jit.random import generate_bits, sample_bernoulli, sample_integer, to_thresholds
from wordkin.sgd.batch import MAX_WINDOW, Batch, WindowSize
from wordkin.sgd.chunks import Chunk
from wordkin.sgd.protocols import Counts, ExampleSource, Frequencies
from wordkin.text.documents import AnyText, Documents, compute_max_document_length

_SCALE_BITS = 30  # a window's scale is a fixed-point fraction that fits in an int32
_SCALE_ONE = 1 << _SCALE_BITS


class WindowSource(ExampleSource):
    """Each kept token is a target, and the kept tokens around it are the inputs."""

    empty_remedy = "set sample to 0, since subsampling left no two words adjacent"

    def __init__(
        self,
        text: AnyText,
        counts: Counts,
        keep_probabilities: Doubles,
        window: int | Literal["document"],
        *,
        left: int | None = None,
        right: int | None = None,
        shrinks: bool = False,
    ) -> None:
        """`counts` are those of the words in `text`. `left` and `right` replace `window` on their
        side. If it `shrinks`, each window is scaled by a random fraction."""
        if window == "document":
            window, shrinks = _measure_document_window(text), False
        left, right = (window if side is None else side for side in (left, right))
        size = sum((side + 1) / 2 if shrinks and side else side for side in (left, right))
        neighbour_count = sum(text.map_shards(_count_neighbours, math.ceil(size)))
        mean_size = min(size, max(neighbour_count / max(text.token_count, 1), 1))
        self.window_size, self.shrinks = WindowSize(left, right, mean_size), shrinks
        self.text, self._counts, self.keep_probabilities = text, counts, keep_probabilities
        self._keep_thresholds = to_thresholds(keep_probabilities)

    def replace_text(self, text: AnyText) -> Self:
        """Return a source of the same windows over `text`: a shard, or held-out text."""
        source = copy.copy(self)
        source.text = text
        return source

    @property
    def position_count(self) -> int:
        return self.text.token_count

    def estimate_frequencies(self) -> Frequencies:
        kept_counts = self._counts * self.keep_probabilities
        frequencies = kept_counts / kept_counts.sum()
        return Frequencies(frequencies, frequencies, float(kept_counts.sum() / self._counts.sum()))

    def count_max_inputs(self, position_count: int) -> int:
        return position_count + self.window_size.maximum

    def list_arrays(self) -> list[NDArray[Any]]:
        if isinstance(self.text, Documents):
            return [self.text.ids, self.text.offsets]
        return list(self.text.map_shards(_compute_shard_digest))

    def build_batch(self, chunk: Chunk, max_length: int) -> Batch:
        assert isinstance(self.text, Documents)
        start, stop, size = chunk.start, chunk.stop, self.window_size
        first, last = np.searchsorted(self.text.offsets, (start, stop - 1), side="right")
        offsets = self.text.offsets[first - 1 : last + 1]
        sampler = _TokenSampler(
            self.text.ids,
            self._keep_thresholds,
            chunk.source_key,
            size.left,
            size.right,
            self.shrinks,
        )
        inputs, scales = np.empty((2, self.count_max_inputs(stop - start) + 1), np.int32)
        piece_count = -(-min(size.maximum + 1, np.diff(offsets).max()) // max_length)
        columns = np.empty((4, (stop - start) * piece_count + 1), np.uint32)
        buffers = Batch(inputs, columns[0].view(np.int32), *columns[1:])
        input_count, window_count = _list_windows(
            sampler, offsets, start, stop, max_length, scales, buffers
        )
        return buffers.select_windows(slice(window_count))._replace(inputs=inputs[:input_count])


def _measure_document_window(text: AnyText) -> int:
    length = compute_max_document_length(text)
    if length - 1 > MAX_WINDOW:
        raise InputError(
            f"A document has {length:,} words, and window='document' allows at most {MAX_WINDOW:,} "
            "on each side; split it, or give window as a number."
        )
    return length - 1


def _count_neighbours(text: Documents, max_count: int) -> int:
    return sum(
        int((each * np.minimum(each - 1, max_count)).sum()) for each in text.iterate_lengths()
    )


def _compute_shard_digest(shard: Documents) -> NDArray[np.uint8]:
    arrays: dict[str, NDArray[Any]] = {"ids": shard.ids, "offsets": shard.offsets}
    return np.frombuffer(compute_checksum("shard", arrays), np.uint8)


class _TokenSampler(NamedTuple):
    ids: Ids
    keep_thresholds: NDArray[np.uint32]
    key: np.uint64
    left: int
    right: int
    shrinks: bool


@inline_function
def _find_margin(sampler: _TokenSampler, position: int, limit: int, step: int) -> int:
    """Advance from `position` toward `limit`, past as many kept tokens as a window has there."""
    remaining = sampler.left if step < 0 else sampler.right
    while position != limit and remaining > 0:
        threshold = sampler.keep_thresholds[sampler.ids[position]]
        remaining -= sample_bernoulli(generate_bits(sampler.key, position), threshold)
        position += step
    return position


@inline_function
def _append_kept_tokens(
    sampler: _TokenSampler, start: int, stop: int, inputs: Ids, scales: Ids, count: int
) -> int:
    for position in range(start, stop):
        word = sampler.ids[unsigned(position)]
        bits = generate_bits(sampler.key, position)
        inputs[unsigned(count)] = word
        scale = sample_integer(bits, _SCALE_ONE) if sampler.shrinks else _SCALE_ONE - 1
        scales[unsigned(count)] = scale
        # A branch on a random draw would often be mispredicted.
        count += sample_bernoulli(bits, sampler.keep_thresholds[unsigned(word)])
    return count


@inline_function
def _scale_width(max_width: int, scale: int) -> int:
    """Return 1 to `max_width` as `scale` rises, or 0 for a side without context."""
    return min(max_width, 1 + (max_width * scale >> _SCALE_BITS))


@kernel
def _list_windows(
    sampler: _TokenSampler,
    offsets: Offsets,
    start: int,
    stop: int,
    max_length: int,
    scales: Ids,
    batch: Batch,
) -> tuple[int, int]:
    """Fill `batch`, and return its numbers of inputs and of windows."""
    inputs = batch.inputs
    input_count = window_count = signed(0)
    for document in range(len(offsets) - 1):
        own_start, own_stop = max(start, offsets[document]), min(stop, offsets[document + 1])
        margin_start = _find_margin(sampler, own_start - 1, offsets[document] - 1, -1) + 1
        margin_stop = _find_margin(sampler, own_stop, offsets[document + 1], 1)
        document_start = input_count
        first = _append_kept_tokens(sampler, margin_start, own_start, inputs, scales, input_count)
        last = _append_kept_tokens(sampler, own_start, own_stop, inputs, scales, first)
        input_count = _append_kept_tokens(sampler, own_stop, margin_stop, inputs, scales, last)
        for centre in range(first, last):
            scale = scales[unsigned(centre)]
            low = max(document_start, centre - _scale_width(sampler.left, scale))
            high = min(input_count, centre + _scale_width(sampler.right, scale) + 1)
            while low < high:
                end, index = min(high, low + max_length), unsigned(window_count)
                batch.centres[index], batch.starts[index], batch.stops[index] = centre, low, end
                batch.targets[index] = inputs[unsigned(centre)]
                window_count += (end - low > 1) | (low != centre)
                low = end
    return input_count, window_count
