"""The unit of work that the trainer gives a back end, and the statistics that come back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Doubles, Offsets


class Chunk(NamedTuple):
    """The positions from `start` to `stop` of an example source."""

    start: int
    stop: int
    learning_rate: float
    source_key: np.uint64
    """For the source's random draws. All chunks of an epoch share it, so a draw that is a function
    of this key and a position does not depend on the chunk size."""
    loss_key: np.uint64
    """For the loss's random draws; different in each chunk."""


@dataclass(frozen=True)
class Chunks:
    """A sequence of chunks, as arrays: a GPU trains chunks faster than Python could list them."""

    starts: Offsets
    stops: Offsets
    learning_rates: Doubles
    source_key: np.uint64
    loss_keys: NDArray[np.uint64]

    @classmethod
    def create_shuffled(
        cls,
        position_count: int,
        chunk_size: int,
        learning_rates: tuple[float, float],
        random: np.random.Generator,
    ) -> Self:
        """Return one epoch, over which the rate falls linearly between the `learning_rates`.
        The order is random, so that the end of sorted data has no special weight."""
        starts = random.permutation(np.arange(0, position_count, chunk_size))
        keys = random.integers(2**64, size=1 + len(starts), dtype=np.uint64)
        rates = np.linspace(*learning_rates, 2 * len(starts) + 1)[1::2]
        return cls(
            starts, np.minimum(starts + chunk_size, position_count), rates, keys[0], keys[1:]
        )

    @property
    def position_count(self) -> int:
        return int(np.sum(self.stops - self.starts))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, selection: slice | NDArray[np.bool_]) -> Self:
        names = "starts", "stops", "learning_rates", "loss_keys"
        return replace(self, **{name: getattr(self, name)[selection] for name in names})

    def __iter__(self) -> Iterator[Chunk]:
        columns = self.starts.tolist(), self.stops.tolist(), self.learning_rates.tolist()
        for start, stop, rate, loss_key in zip(*columns, self.loss_keys, strict=True):
            yield Chunk(start, stop, rate, self.source_key, loss_key)


class LossStats(NamedTuple):
    position_count: int
    summed_loss: float
    example_count: int


def sum_stats(stats: Iterable[LossStats]) -> LossStats:
    return LossStats(*map(sum, zip(LossStats(0, 0.0, 0), *stats, strict=True)))
