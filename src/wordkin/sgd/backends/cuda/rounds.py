"""From a round of chunks to their windows in GPU memory.

Only the round's own text is copied to the GPU, so the corpus may have any size. Subsampling and
window shrinking run there.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl

from wordkin.arrays import Doubles, Ids, Offsets
from wordkin.jit.compiler import kernel, unsigned
from wordkin.sgd.backends.cuda.rows import LAUNCH_OPTIONS, align_length, copy_to_device
from wordkin.sgd.chunks import Chunks
from wordkin.sgd.sources.windows import WindowSource
from wordkin.text.documents import AnyText, Documents, compute_max_document_length

_MARGIN_FACTOR = 3  # a margin has this many times the tokens that a window needs on average
_MAX_MARGIN = 1 << 15  # bounds a round's memory if subsampling keeps almost nothing
_BLOCK_TOKENS = 512  # per iteration of a program; a few per thread


class RoundText(NamedTuple):
    """A row for each chunk's text with its margins. A document's first id is bitwise inverted."""

    tokens: torch.Tensor
    headers: torch.Tensor
    """For each row: its chunk's start and stop, its length, and its random key."""
    rates: Doubles


class Windows(NamedTuple):
    """Slot i has the centres `words[c]`, for c from `centres[i, 0]` to `centres[i, 1]`.
    Each has the context `words[starts[c]:stops[c]]` except itself, which may be empty."""

    words: torch.Tensor
    starts: torch.Tensor
    stops: torch.Tensor
    centres: torch.Tensor


class Round(NamedTuple):
    windows: Windows
    rate: float
    key: int


class RoundBuilder:
    def __init__(
        self, source: WindowSource, windows_per_position: float, device: torch.device
    ) -> None:
        self._device, self._shrinks = device, source.shrinks
        self._sides = source.window_size.left, source.window_size.right
        probabilities = source.keep_probabilities.astype(np.float32)
        self._keep_probabilities = copy_to_device(probabilities, device)
        margin = math.ceil(_MARGIN_FACTOR * max(self._sides) / windows_per_position)
        self._margin = min(margin, compute_max_document_length(source.text), _MAX_MARGIN)

    def compute_width(self, chunk_size: int) -> int:
        return align_length(chunk_size + 2 * self._margin)

    def gather_text(self, text: AnyText, chunks: Chunks) -> RoundText:
        assert isinstance(text, Documents)
        width = self.compute_width(int(np.max(chunks.stops - chunks.starts)))
        is_pinned = self._device.type != "cpu"
        tokens, headers = (
            torch.empty(len(chunks), columns, dtype=torch.int32, pin_memory=is_pinned)
            for columns in (width, 4)
        )
        _copy_text(text, chunks.starts, chunks.stops, self._margin, tokens.numpy(), headers.numpy())
        headers.numpy()[:, 3] = chunks.loss_keys >> np.uint64(33)
        return RoundText(tokens, headers, chunks.learning_rates)

    def build_round(self, text: RoundText) -> Round:
        tokens, headers = (each.to(self._device, non_blocking=True) for each in text[:2])
        slot_count, width = tokens.shape
        words, starts, stops, documents = (tokens.new_empty(slot_count * width) for _ in range(4))
        windows = Windows(words, starts, stops, tokens.new_empty(slot_count, 2))
        _list_windows[slot_count,](
            tokens, headers, width, self._keep_probabilities, *self._sides, documents, windows,
            self._shrinks, _BLOCK_TOKENS, **LAUNCH_OPTIONS,
        )  # fmt: skip
        return Round(windows, float(text.rates.mean()), int(text.headers[0, 3]))


@kernel
def _copy_text(
    text: Documents, starts: Offsets, stops: Offsets, margin: int, tokens: Ids, headers: Ids
) -> None:
    for slot in range(len(starts)):
        low, high = max(starts[slot] - margin, 0), min(stops[slot] + margin, len(text.ids))
        source, row = text.ids[low:high], tokens[slot]
        for index in range(len(source)):
            row[index] = source[index]
        document = np.searchsorted(text.offsets, low)
        while text.offsets[document] < high:
            index = unsigned(text.offsets[document] - low)
            row[index], document = ~source[index], document + 1
        headers[slot, 0], headers[slot, 1] = starts[slot] - low, stops[slot] - low
        headers[slot, 2] = high - low


@triton.jit
def _measure_side(
    documents: tl.tensor,
    centres: tl.tensor,
    low: tl.tensor,
    high: tl.tensor,
    max_width: tl.tensor,
    scale: tl.tensor,
    direction: tl.constexpr,
) -> tl.tensor:
    """Return 1 to `max_width` as `scale` rises, clipped to the centre's document."""
    centre_documents = tl.load(documents + centres, centres < high, other=-1)
    size = tl.zeros_like(centres)
    for distance in range(max_width):
        indices = centres + direction * (distance + 1)
        mask = (distance <= max_width * scale) & (low <= indices) & (indices < high)
        size += (tl.load(documents + indices, mask, other=-2) == centre_documents).to(tl.int32)
    return size


@triton.jit(do_not_specialize=["left", "right"])
def _list_windows(
    tokens: tl.tensor,
    headers: tl.tensor,
    width: tl.tensor,
    keep_probabilities: tl.tensor,
    left: tl.tensor,
    right: tl.tensor,
    documents: tl.tensor,
    windows: Windows,
    shrinks: tl.constexpr,
    block: tl.constexpr,
) -> None:
    slot = tl.program_id(0)
    header, low = headers + 4 * slot, slot * width
    start, stop = tl.load(header), tl.load(header + 1)
    length, key = tl.load(header + 2), tl.load(header + 3)
    first, last, high, document = low, low, low, 0
    for index in range(0, length, block):
        indices = index + tl.arange(0, block)
        token = tl.load(tokens + low + indices, indices < length, other=0)
        word, is_first = tl.where(token < 0, ~token, token), (token < 0).to(tl.int32)
        is_kept = (indices < length) & (tl.rand(key, indices) < tl.load(keep_probabilities + word))
        kept = is_kept.to(tl.int32)
        destinations = high + tl.cumsum(kept) - 1
        tl.store(windows.words + destinations, word, is_kept)
        tl.store(documents + destinations, document + tl.cumsum(is_first), is_kept)
        first += tl.sum(tl.where(indices < start, kept, 0))
        last += tl.sum(tl.where(indices < stop, kept, 0))
        high += tl.sum(kept)
        document += tl.sum(is_first)
    tl.store(windows.centres + 2 * slot, first)
    tl.store(windows.centres + 2 * slot + 1, last)

    tl.debug_barrier()  # the threads now read what other threads wrote
    for index in range(first, last, block):
        centres = index + tl.arange(0, block)
        scale = tl.rand(key, width + centres) if shrinks else tl.full([block], 1.0, tl.float32)
        before = _measure_side(documents, centres, low, high, left, scale, -1)
        after = _measure_side(documents, centres, low, high, right, scale, 1)
        tl.store(windows.starts + centres, centres - before, centres < last)
        tl.store(windows.stops + centres, centres + after + 1, centres < last)
