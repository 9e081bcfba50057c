import random

import numpy as np

from wordkin.jit.compiler import kernel
from wordkin.jit.memory import store_uint64
from wordkin.jit.numbers import NUMBER_BYTES, format_eight_digits, parse_number, write_float32


@kernel
def write_integers(numbers, text):
    for index, number in enumerate(numbers):
        store_uint64(text, 8 * index, format_eight_digits(number))


@kernel
def parse_bytes(text):
    return parse_number(text, 0, len(text) - 1)


def parse_text(text):
    return parse_bytes(np.frombuffer(f"{text} ".encode(), np.uint8))


def test_integers_are_zero_padded_to_eight_digits():
    numbers = np.r_[np.arange(10_000) * 10_001, np.random.default_rng(0).integers(10**8, size=999)]
    text = np.empty(8 * len(numbers), np.uint8)
    write_integers(numbers, text)
    assert text.tobytes().decode() == "".join(f"{number:08}" for number in numbers)


def test_parse_number_matches_python_float():
    generator, accepted_count = random.Random(0), 0
    for _ in range(5000):
        text = "".join(generator.choices([*"0019.-+eEx", "3141592653"], k=generator.randint(1, 7)))
        try:
            expected = float(text)
        except ValueError:
            assert np.isnan(parse_text(text)), text
        else:
            if 1e-70 < abs(expected) < 1e70:
                assert abs(parse_text(text) / expected - 1) < 1e-15, text
                accepted_count += 1
    assert accepted_count > 300


@kernel
def write_floats(numbers, text):
    offset = 0
    for number in numbers:
        offset = write_float32(text, offset, number) + 1
        text[offset - 1] = ord(" ")
    return offset


def format_floats(numbers):
    text = np.empty(NUMBER_BYTES * (len(numbers) + 1), np.uint8)
    return text[: write_floats(np.float32(numbers), text)].tobytes().decode().split()


def test_floats_use_shortest_representation():
    texts = ["0.0", "-0.0", "0.1", "-3.0", "12.5", "1200000.0", "0.00001", "1.5e-09", "1.0e+08"]
    assert format_floats(list(map(float, texts))) == texts


def test_float32_round_trips():
    edges = np.float32([*(2.0**n for n in range(-149, 128)), *(10.0**n for n in range(-45, 39))])
    bits = np.random.default_rng(0).integers(0x7F800000, size=100_000, dtype=np.int32)
    numbers = np.r_[bits, *(edges.view(np.int32) + step for step in (-1, 0, 1))].view(np.float32)
    texts = format_floats(numbers)
    assert np.array_equal(np.float32(list(map(float, texts))), numbers)
    assert np.array_equal(np.float32(list(map(parse_text, texts))), numbers)
