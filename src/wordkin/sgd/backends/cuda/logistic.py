"""Negative sampling and hierarchical softmax on a GPU.

A window's output rows u stay in registers, a tile at a time, while it iterates over its h.
The arithmetic is that of `kernels.blocks`, but each h sees the updates that earlier ones made to u.
"""

from typing import NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl

from wordkin.sgd.backends.cuda.rounds import Round, Windows
from wordkin.sgd.backends.cuda.rows import (
    LAUNCH_OPTIONS,
    Model,
    add_to_context,
    add_to_rows,
    add_to_word,
    compute_context_mean,
    copy_to_device,
    count_block_rows,
    count_warps,
    draw_threshold,
    read_rows,
    read_word,
)
from wordkin.sgd.batch import OUTPUT
from wordkin.sgd.losses.logistic import LogisticLoss
from wordkin.sgd.protocols import Problem
from wordkin.sgd.stability import compute_block_size
from wordkin.sgd.statistics import RowStatistics

_WARPS_PER_PROCESSOR = 12, 8  # as many as its registers hold, with small and large tiles
_MAX_TILE = 16  # rows; larger tiles leave registers for fewer warps
_MAX_CONTEXT = 16  # words that share their negative samples, as on the CPU
_MAX_DRAWS = 1 << 24  # bounds a round's memory; beyond this, slots reuse draws
_DRAWS_PER_PROGRAM = 1024  # a few per thread
_MAX_CHUNK_TILES = 200_000  # each takes under a microsecond, and Ctrl-C waits for a round


class _OutputTables(NamedTuple):
    """A window's output rows are its centre and `negative` noise words, if any, then its path."""

    negative: tl.constexpr
    noise: torch.Tensor
    noise_mask: int
    has_paths: tl.constexpr
    path_rows: torch.Tensor
    path_signs: torch.Tensor
    path_starts: torch.Tensor
    tile: tl.constexpr


class CudaLogisticOptimizer:
    def __init__(self, problem: Problem, statistics: RowStatistics, device: torch.device) -> None:
        assert isinstance(problem.loss, LogisticLoss)
        (sampler, paths), dim = problem.loss.get_tables(), problem.settings.dim
        self._is_pooled, self._warp_count = problem.encoder.is_pooled, count_warps(dim)
        self._negative, unused = sampler.sample_count if sampler else 0, np.zeros(1, np.int32)
        self._alias_table = copy_to_device(
            sampler.alias_sampler.table if sampler else unused, device
        )
        tables = (paths.rows, paths.signs, paths.starts) if paths else [unused] * 3
        path_rows, path_signs, path_starts = (copy_to_device(table, device) for table in tables)
        rows = float(statistics.access_frequencies[OUTPUT].sum())
        self._multiplicity = problem.loss.selector.squared_multiplicity / rows  # within a window
        tile = min(triton.next_power_of_2(round(rows)), _MAX_TILE, count_block_rows(dim))
        self._tables = _OutputTables(
            tl.constexpr(self._negative),
            copy_to_device(unused, device),
            0,
            tl.constexpr(paths is not None),
            path_rows,
            path_signs,
            path_starts,
            tl.constexpr(tile),
        )
        processor_count = 1
        if device.type == "cuda":
            processor_count = torch.cuda.get_device_properties(device).multi_processor_count
        has_large_tiles = 2 * tile > count_block_rows(dim)
        self.max_slots = processor_count * max(
            _WARPS_PER_PROCESSOR[has_large_tiles] // self._warp_count, 1
        )
        self.max_chunk_size = _MAX_CHUNK_TILES / (
            problem.source.window_size.mean * (1 + rows / tile)
        )

    def draw_noise(self, count: int, key: int) -> torch.Tensor:
        """Return at least `count` words from the noise distribution; a power of 2 of them."""
        count = max(triton.next_power_of_2(count), _DRAWS_PER_PROGRAM)
        words = self._alias_table.new_empty(count, dtype=torch.int32)
        table = self._alias_table
        _draw_noise[count // _DRAWS_PER_PROGRAM,](
            table, len(table), key, words, _DRAWS_PER_PROGRAM, **LAUNCH_OPTIONS
        )
        return words

    def train_round(self, batch: Round, model: Model) -> torch.Tensor:
        """Train on the windows, and return each slot's summed loss and number of examples."""
        (windows, rate, key), tables = batch, self._tables
        if self._negative:
            noise = self.draw_noise(min(len(windows.words) * self._negative, _MAX_DRAWS), ~key)
            tables = tables._replace(noise=noise, noise_mask=len(noise) - 1)
        totals = windows.centres.new_empty(windows.centres.shape, dtype=torch.float64)
        context = compute_block_size(rate * self._multiplicity, _MAX_CONTEXT)
        _train_chunks[len(totals),](
            windows, model, tables, rate, context, totals, self._is_pooled,
            num_warps=self._warp_count, **LAUNCH_OPTIONS,
        )  # fmt: skip
        return totals


@triton.jit(do_not_specialize=["rows", "key"])
def _draw_noise(
    table: tl.tensor, rows: tl.tensor, key: tl.tensor, words: tl.tensor, block: tl.constexpr
) -> None:
    indices = tl.program_id(0) * block + tl.arange(0, block)
    row_bits, alias_bits, _, _ = tl.randint4x(key, indices)
    row = (row_bits.to(tl.uint32).to(tl.int64) * rows) >> 32
    keep_threshold, alias = tl.load(table + 2 * row), tl.load(table + 2 * row + 1)
    tl.store(words + indices, tl.where(alias_bits.to(tl.uint32) <= keep_threshold, row, alias))


@triton.jit
def _count_outputs(tables: _OutputTables, word: tl.tensor) -> tl.tensor:
    count = tables.negative + 1 if tables.negative else 0
    if tables.has_paths:
        length = tl.load(tables.path_starts + word + 1) - tl.load(tables.path_starts + word)
        count += length.to(tl.int32)
    return count


@triton.jit
def _list_tile(
    tables: _OutputTables, word: tl.tensor, draw: tl.tensor, first: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """Return the output rows and signs of the centre `word`, from index `first` on."""
    index = first + tl.arange(0, tables.tile)
    rows, signs = tl.zeros_like(index), tl.zeros([tables.tile], tl.float32)
    if tables.negative:
        draws = (draw * tables.negative + index - 1) & tables.noise_mask  # it may wrap around
        rows = tl.where(
            (index > 0) & (index <= tables.negative), tl.load(tables.noise + draws), word
        )
        signs = tl.where(index == 0, 1.0, tl.where(rows != word, -1.0, 0.0))
        index -= tables.negative + 1
    if tables.has_paths:
        indices = tl.load(tables.path_starts + word) + index
        on_path = (index >= 0) & (indices < tl.load(tables.path_starts + word + 1))
        nodes = tl.load(tables.path_rows + indices, on_path, other=0)
        rows = tl.where(on_path, 2 * nodes + 1, 2 * rows) if tables.negative else nodes
        signs += tl.load(tables.path_signs + indices, on_path, other=0)
    return rows, signs


@triton.jit
def _compute_steps(
    u: tl.tensor, h: tl.tensor, signs: tl.tensor, rate: tl.tensor
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """With z = sign * u.h, return a column of rate * sign * sigmoid(-z), and the loss as
    a + log(b). Logarithms are slow, so the caller multiplies the b of many pairs."""
    z = signs * tl.sum(u * h, 1)
    e = tl.exp(-tl.abs(z))
    steps = rate * signs * tl.where(z < 0, 1.0, e) / (1.0 + e)
    return steps[:, None], tl.maximum(-z, 0.0), 1.0 + e


@triton.jit
def _train_unpooled_window(
    model: Model,
    tables: _OutputTables,
    words: tl.tensor,
    start: tl.tensor,
    stop: tl.tensor,
    centre: tl.tensor,
    rate: tl.tensor,
    max_context: tl.tensor,
) -> tl.tensor:
    word, losses = tl.load(words + centre), tl.zeros([tables.tile], tl.float32)
    threshold = draw_threshold(rate, centre)
    # Position i stands for i + 1 from the centre on, so the context ends at `stop` - 1.
    for low in range(start, stop - 1, max_context):
        high = tl.minimum(low + max_context, stop - 1)
        for first in range(0, _count_outputs(tables, word), tables.tile):
            # A later piece of a long window reuses the noise words of a distant window.
            rows, signs = _list_tile(tables, word, centre + (low - start) * 61, first)
            initial_u = read_rows(model.outputs, rows, signs != 0)
            u, product = initial_u, tl.full([tables.tile], 1.0, tl.float32)
            next_word = tl.load(words + low + (low >= centre))
            next_h = read_word(model, next_word)
            for position in range(low + 1, high + 1):
                context_word, h = next_word, next_h
                if position < high:  # the load overlaps this iteration
                    next_word = tl.load(words + position + (position >= centre))
                    next_h = read_word(model, next_word)
                steps, linear_loss, factor = _compute_steps(u, h, signs, rate)
                add_to_word(model, context_word, tl.sum(steps * u, 0)[None, :], threshold)
                u += steps * h
                losses, product = losses + linear_loss, product * factor
            add_to_rows(model.outputs, rows, signs != 0, u - initial_u, threshold)
            losses += tl.abs(signs) * tl.log2(product) * 0.6931471805599453
    return losses


@triton.jit
def _train_pooled_window(
    model: Model,
    tables: _OutputTables,
    words: tl.tensor,
    start: tl.tensor,
    stop: tl.tensor,
    centre: tl.tensor,
    rate: tl.tensor,
) -> tl.tensor:
    word, losses = tl.load(words + centre), tl.zeros([tables.tile], tl.float32)
    h = compute_context_mean(model, words, start, stop, centre)
    delta, threshold = tl.zeros_like(h), draw_threshold(rate, centre)
    for first in range(0, _count_outputs(tables, word), tables.tile):
        rows, signs = _list_tile(tables, word, centre, first)
        u = read_rows(model.outputs, rows, signs != 0)
        steps, linear_loss, factor = _compute_steps(u, h, signs, rate)
        delta += tl.sum(steps * u, 0)[None, :]
        add_to_rows(model.outputs, rows, signs != 0, steps * h, threshold)
        losses += linear_loss + tl.abs(signs) * tl.log(factor)
    add_to_context(model, words, start, stop, centre, delta, threshold)
    return losses


@triton.jit(do_not_specialize=["max_context"])
def _train_chunks(
    windows: Windows,
    model: Model,
    tables: _OutputTables,
    rate: tl.tensor,
    max_context: tl.tensor,
    totals: tl.tensor,
    is_pooled: tl.constexpr,
) -> None:
    index, words = 2 * tl.program_id(0), windows.words
    losses, example_count = tl.zeros([tables.tile], tl.float32), 0
    for centre in range(tl.load(windows.centres + index), tl.load(windows.centres + index + 1)):
        start, stop = tl.load(windows.starts + centre), tl.load(windows.stops + centre)
        if stop - start > 1:
            if is_pooled:
                losses += _train_pooled_window(model, tables, words, start, stop, centre, rate)
                example_count += 1
            else:
                losses += _train_unpooled_window(
                    model, tables, words, start, stop, centre, rate, max_context
                )
                example_count += stop - start - 1
    tl.store(totals + index, tl.sum(losses))
    tl.store(totals + index + 1, example_count)
