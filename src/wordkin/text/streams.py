"""Documents as one id array with separator ids, for kernels that take no offsets."""

import numpy as np

from wordkin.arrays import Ids, Offsets
from wordkin.jit.compiler import kernel, unsigned


def insert_separators(ids: Ids, offsets: Offsets, separator: int) -> Ids:
    """Return `ids[offsets[0] : offsets[-1]]` with `separator` inserted at each offset."""
    stream = np.empty(offsets[-1] - offsets[0] + len(offsets), np.int32)
    _fill_stream(ids, offsets, separator, stream)
    return stream


@kernel
def _fill_stream(ids: Ids, offsets: Offsets, separator: int, stream: Ids) -> None:
    stream[0] = separator
    for document in range(1, len(offsets)):
        shift = document - offsets[0]
        for index in range(offsets[document - 1], offsets[document]):
            stream[unsigned(index + shift)] = ids[unsigned(index)]
        stream[offsets[document] + shift] = separator
