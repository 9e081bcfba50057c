"""ASCII codes for kernels. `ord` would make each process import Numba's slow string support."""

from typing import cast

import numpy as np

# Unsigned, since Numba promotes the sum of an int64 and a uint64 to a float.
_CODES = cast("list[int]", [*map(np.uint32, b"\t\n +-.09_e")])
TAB, NEWLINE, SPACE, PLUS, MINUS, PERIOD, ZERO, NINE, UNDERSCORE, LETTER_E = _CODES
