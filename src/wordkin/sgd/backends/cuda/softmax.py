"""The full softmax on a GPU: the CPU's three matrix products, for one window of every slot."""

import numpy as np
import torch
import triton
import triton.language as tl

from wordkin.sgd.backends.cuda.rounds import Round, Windows
from wordkin.sgd.backends.cuda.rows import (
    LAUNCH_OPTIONS,
    Model,
    add_to_context,
    add_to_word,
    compute_context_mean,
    count_warps,
    draw_threshold,
    read_word,
)
from wordkin.sgd.protocols import Problem
from wordkin.sgd.stability import compute_block_size
from wordkin.sgd.statistics import RowStatistics

_MAX_SLOTS = 4096  # rows of each matrix product; enough to occupy the GPU
_MAX_SCORES = 1 << 27  # limits the scratch memory to 512 MB
_MAX_ROUND_OPERATIONS = 2e12  # multiply-adds, since Ctrl-C waits for a round
_BLOCK_SCORES = 2048  # per iteration of a program; they must fit in its registers


class CudaSoftmaxOptimizer:
    """The counterpart of `CudaLogisticOptimizer`, with the same members."""

    def __init__(self, problem: Problem, statistics: RowStatistics, device: torch.device) -> None:
        dim = problem.settings.dim
        self._is_pooled, self._warp_count = problem.encoder.is_pooled, count_warps(dim)
        self._max_inputs = problem.source.window_size.maximum
        self.max_slots = min(_MAX_SLOTS, _MAX_SCORES // problem.loss.row_count)
        self.max_chunk_size = _MAX_ROUND_OPERATIONS / (_MAX_SCORES * max(dim, 64))

    def train_round(self, batch: Round, model: Model) -> torch.Tensor:
        windows, rate, _ = batch
        outputs, slot_count = model.outputs.weights, len(windows.centres)
        hidden, rates = outputs.new_empty(slot_count, outputs.shape[1]), model.outputs.max_rates
        rates = rates.clamp(max=rate)[:, None]
        totals = outputs.new_zeros(slot_count, 2, dtype=torch.float64)
        max_targets = compute_block_size(rate, self._max_inputs)
        launch = LAUNCH_OPTIONS | {"num_warps": self._warp_count}
        for step in range(int(np.diff(windows.centres.cpu().numpy()).max())):
            _write_hidden[slot_count,](windows, step, model, hidden, self._is_pooled, **launch)
            gradients = hidden @ outputs.T
            _convert_scores_to_gradients[slot_count,](
                windows, step, gradients, len(outputs), max_targets, totals, self._is_pooled,
                _BLOCK_SCORES, **LAUNCH_OPTIONS,
            )  # fmt: skip
            deltas = gradients @ outputs
            outputs.addcmul_(rates, gradients.T @ hidden)
            _update_inputs[slot_count,](
                windows, step, model, deltas, rate, self._is_pooled, **launch
            )
        return totals


@triton.jit
def _load_window(windows: Windows, step: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Return the start, stop and centre of this slot's window; empty after its last one."""
    bounds = windows.centres + 2 * tl.program_id(0)
    centre = tl.load(bounds) + step
    exists = centre < tl.load(bounds + 1)
    start = tl.load(windows.starts + centre, exists, other=0)
    return start, tl.load(windows.stops + centre, exists, other=0), centre


@triton.jit
def _locate_slot_row(matrix: tl.tensor, model: Model) -> tuple[tl.tensor, tl.tensor]:
    columns, stride = tl.arange(0, model.inputs.columns)[None, :], model.inputs.stride
    return matrix + tl.program_id(0) * stride + columns, columns < stride


@triton.jit(do_not_specialize=["step"])
def _write_hidden(
    windows: Windows, step: tl.tensor, model: Model, hidden: tl.tensor, is_pooled: tl.constexpr
) -> None:
    start, stop, centre = _load_window(windows, step)
    h = tl.zeros([1, model.inputs.columns], tl.float32)
    if stop - start > 1:
        if is_pooled:
            h = compute_context_mean(model, windows.words, start, stop, centre)
        else:
            h = read_word(model, tl.load(windows.words + centre))
    pointers, mask = _locate_slot_row(hidden, model)
    tl.store(pointers, h, mask)


@triton.jit(do_not_specialize=["step", "max_targets"])
def _convert_scores_to_gradients(
    windows: Windows,
    step: tl.tensor,
    scores: tl.tensor,
    words: tl.tensor,
    max_targets: tl.tensor,
    totals: tl.tensor,
    is_pooled: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """With n targets the negative gradient is 1 at each of them, minus n p. More than
    `max_targets` would overshoot together, so they count as that many."""
    start, stop, centre = _load_window(windows, step)
    scores += tl.program_id(0) * words
    max_score, normalizer = -float("inf"), 0.0
    for index in range(0, words, block):
        indices = index + tl.arange(0, block)
        values = tl.load(scores + indices, indices < words, other=-float("inf"))
        new_max = tl.maximum(max_score, tl.max(values))
        normalizer = normalizer * tl.exp(max_score - new_max) + tl.sum(tl.exp(values - new_max))
        max_score = new_max
    log_normalizer = max_score + tl.log(normalizer)

    target_count, first, skipped = tl.maximum(stop - start - 1, 0), start, centre
    if is_pooled:
        target_count, first, skipped = tl.minimum(target_count, 1), centre, centre + 1
    loss = target_count * log_normalizer
    for position in range(first, first + target_count):
        loss -= tl.load(scores + tl.load(windows.words + position + (position >= skipped)))
    tl.atomic_add(totals + 2 * tl.program_id(0), loss.to(tl.float64), sem="relaxed")
    tl.atomic_add(totals + 2 * tl.program_id(0) + 1, target_count.to(tl.float64), sem="relaxed")

    weight = tl.minimum(target_count, max_targets).to(tl.float32)
    tl.debug_barrier()
    for index in range(0, words, block):
        indices = index + tl.arange(0, block)
        p = tl.exp(tl.load(scores + indices, indices < words, other=-float("inf")) - log_normalizer)
        tl.store(scores + indices, -weight * p, indices < words)
    tl.debug_barrier()
    for position in range(first, first + target_count):
        target = tl.load(windows.words + position + (position >= skipped))
        tl.atomic_add(scores + target, weight / target_count, sem="relaxed")


@triton.jit(do_not_specialize=["step"])
def _update_inputs(
    windows: Windows,
    step: tl.tensor,
    model: Model,
    deltas: tl.tensor,
    rate: tl.tensor,
    is_pooled: tl.constexpr,
) -> None:
    start, stop, centre = _load_window(windows, step)
    if stop - start > 1:
        pointers, mask = _locate_slot_row(deltas, model)
        delta, threshold = rate * tl.load(pointers, mask, other=0.0), draw_threshold(rate, centre)
        if is_pooled:
            add_to_context(model, windows.words, start, stop, centre, delta, threshold)
        else:
            add_to_word(model, tl.load(windows.words + centre), delta, threshold)
