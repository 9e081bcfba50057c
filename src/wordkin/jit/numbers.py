"""Formatting and parsing of decimal numbers inside kernels."""

import math

import numpy as np

from wordkin.arrays import Bytes
from wordkin.jit.ascii_codes import LETTER_E, MINUS, NINE, PERIOD, PLUS, ZERO
from wordkin.jit.bits import count_leading_zeros
from wordkin.jit.compiler import inline_function, signed, unsigned
from wordkin.jit.memory import store_uint64

NUMBER_BYTES = 24  # capacity for a float32, a separator and the overrun of an 8-byte store

_ASCII_ZEROS = 0x30303030_30303030
_MAX_EXPONENT = 99  # bounds the table of powers; covers the range of float32
_POWERS_OF_TEN = np.array([float(f"1e{n}") for n in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)])
_MAX_MANTISSA = 10**17  # further digits exceed the precision of float64


@inline_function
def format_eight_digits(number: int) -> np.uint64:
    """Return the 8 zero-padded ASCII digits of `number` < 10^8, packed for `store_uint64`."""
    # Each step splits every lane in two; the multiply-shifts divide by 100 and by 10.
    high, low = divmod(unsigned(number), unsigned(10_000))
    quads = signed(high) | signed(low) << 32
    hundreds = quads * 5243 >> 19 & 0x0000007F_0000007F
    pairs = hundreds | (quads - hundreds * 100) << 16
    tens = pairs * 103 >> 10 & 0x000F_000F_000F_000F
    return np.uint64(tens | (pairs - tens * 10) << 8 | _ASCII_ZEROS)


@inline_function
def _get_power_of_ten(exponent: int) -> float:
    return float(_POWERS_OF_TEN[unsigned(exponent + _MAX_EXPONENT)])


@inline_function
def _find_shortest_decimal(magnitude: float) -> tuple[int, int]:
    """Return the shortest decimal that round-trips to the float32 `magnitude`.

    The result is a nine-digit integer and the decimal exponent of its first digit.
    """
    # The binary exponent times log10(2), which is about 1233 / 2^12.
    exponent = (signed(np.float64(magnitude).view(np.int64) >> 52) - 1023) * 1233 >> 12
    exponent += magnitude >= _get_power_of_ten(exponent + 1)
    scaled = magnitude * _get_power_of_ten(8 - exponent)
    inverse_scale = _get_power_of_ten(exponent - 8)
    digits = np.rint(scaled)
    for step in (10.0, 100.0, 1000.0):
        rounded = np.rint(scaled / step) * step
        # The margin makes the result independent of the parser's rounding.
        low = np.float32(rounded * inverse_scale * (1 - 1e-12))
        high = np.float32(rounded * inverse_scale * (1 + 1e-12))
        digits = rounded if (low == magnitude) & (high == magnitude) else digits
    if digits >= 1e9:
        return 10**8, exponent + 1
    return signed(digits), exponent


@inline_function
def write_float32(text: Bytes, offset: int, number: float) -> int:
    """Write the finite `number` at `offset`, as in -0.0125 or 1.5e-09; return the end offset."""
    text[unsigned(offset)] = MINUS
    offset += math.copysign(1, number) < 0
    digits, exponent = _find_shortest_decimal(float(abs(number))) if number != 0 else (0, 0)
    first_digit, remainder = divmod(unsigned(digits), unsigned(10**8))
    trailing_digits = format_eight_digits(remainder)
    length = 9 - signed(count_leading_zeros(signed(trailing_digits) ^ _ASCII_ZEROS) >> 3)
    if -5 <= exponent < 0:
        store_uint64(text, offset, np.uint64(_ASCII_ZEROS - 0x200))  # 0.000000
        offset += 1 - exponent
        text[unsigned(offset)] = ZERO + first_digit
        store_uint64(text, offset + 1, trailing_digits)
        return offset + length
    point_shift = exponent if 0 <= exponent < 8 else 0  # digits between the first and the point
    text[unsigned(offset)] = ZERO + first_digit
    store_uint64(text, offset + 1, trailing_digits)
    store_uint64(text, offset + point_shift + 2, trailing_digits >> np.uint64(8 * point_shift))
    text[unsigned(offset + point_shift + 1)] = PERIOD
    offset += max(length, point_shift + 2) + 1
    if point_shift == exponent:
        return offset
    text[offset], text[offset + 1] = LETTER_E, MINUS if exponent < 0 else PLUS
    text[offset + 2] = ZERO + abs(exponent) // 10
    text[offset + 3] = ZERO + abs(exponent) % 10
    return offset + 4


@inline_function
def _parse_sign(text: Bytes, offset: int) -> tuple[int, int]:
    """Return 1 or -1, and the offset after an optional sign."""
    is_negative = text[unsigned(offset)] == MINUS
    return 1 - 2 * is_negative, offset + (is_negative | (text[unsigned(offset)] == PLUS))


@inline_function
def _parse_digits(text: Bytes, offset: int, number: int) -> tuple[int, int, int]:
    """Append the digits at `offset` to `number`; return it, the end offset and `dropped_count`."""
    dropped_count = 0
    while ZERO <= text[unsigned(offset)] <= NINE:
        if number < _MAX_MANTISSA:
            number = number * 10 + signed(text[unsigned(offset)]) - ZERO
        else:
            dropped_count += 1
        offset += 1
    return number, offset, dropped_count


@inline_function
def parse_number(text: Bytes, start: int, stop: int) -> float:
    """Parse `text[start:stop]`, such as -1.5e-3, or return NaN. Whitespace must follow it."""
    sign, digits_start = _parse_sign(text, start)
    mantissa, offset, exponent = _parse_digits(text, digits_start, 0)
    digit_count = offset - digits_start
    if text[unsigned(offset)] == PERIOD:
        digits_start = offset + 1
        mantissa, offset, dropped_count = _parse_digits(text, digits_start, mantissa)
        digit_count += offset - digits_start
        exponent -= offset - digits_start - dropped_count
    if digit_count and text[unsigned(offset)] | 0x20 == LETTER_E:
        power_sign, digits_start = _parse_sign(text, offset + 1)
        power, offset, _ = _parse_digits(text, digits_start, 0)
        digit_count = offset - digits_start
        exponent += power_sign * power
    if offset != stop or digit_count == 0 or abs(exponent) > _MAX_EXPONENT:
        return np.nan
    return math.copysign(mantissa * _get_power_of_ten(exponent), sign)
