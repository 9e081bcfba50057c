import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wordkin.jit import simd
from wordkin.jit.blas import get_sgemm_address, matmul
from wordkin.jit.compiler import kernel
from wordkin.jit.memory import allocate_padded_matrix
from wordkin.jit.simd import LANES, add_to, load, store


def generate_floats(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("row_count", [1, 2, 3, 5, 8])
def test_sums_and_broadcasting_match_numpy(row_count):
    @kernel
    def compute_sums(matrix, offsets, numbers, out):
        vector = (
            load(matrix, offsets, 0) * simd.load_broadcast(numbers, 1, offsets)
            - load(numbers, 0, 0) / 4
        )
        store(out, 0, 0, simd.sum_rows(vector))
        store(out, LANES, 0, simd.sum_lanes(vector))
        return simd.reduce_sum(simd.sum_rows(vector)), simd.reduce_max(simd.sum_rows(vector))

    matrix = generate_floats(row_count, LANES)
    numbers = generate_floats(LANES + 1)
    out = generate_floats(2, LANES)
    lane_sum, lane_max = compute_sums(matrix, tuple(range(0, matrix.size, LANES)), numbers, out)
    expected = matrix * numbers[1 : row_count + 1, None] - numbers[:LANES] / 4
    assert_allclose(out[0], expected.sum(axis=0), atol=1e-5)
    assert_allclose(out[1, :row_count], expected.sum(axis=1), atol=1e-5)
    assert_allclose([lane_sum, lane_max], [expected.sum(), expected.sum(axis=0).max()], atol=1e-4)


def test_exp_is_accurate_and_propagates_nan():
    @kernel
    def apply_exp(values):
        for offset in range(0, len(values), LANES):
            store(values, offset, 0, simd.exp_nonpositive(load(values, offset, 0)))

    x = np.linspace(-40, 0, 4096, dtype=np.float32)
    x[:3] = -np.inf, -1e30, np.nan
    result = x.copy()
    apply_exp(result)
    assert_allclose(result, np.exp(np.maximum(x.astype(float), -40)), rtol=6e-6)


def test_add_to_accumulates_duplicate_offsets():
    @kernel
    def accumulate_rows(target, source):
        add_to(target, (0, 0), 0, load(source, (0, LANES), 0))

    target, source = np.zeros(LANES, np.float32), generate_floats(2, LANES)
    accumulate_rows(target, source)
    assert_array_equal(target, source.sum(axis=0))


def test_matmul_accumulates_into_submatrix():
    @kernel
    def multiply_matrices(sgemm, a, transpose_a, b, transpose_b, c):
        matmul(sgemm, (3, 4, 5), a, transpose_a, b, transpose_b, c, 1)

    a, b = generate_floats(7, 8), generate_floats(9, 6)
    for transpose_a in (False, True):
        for transpose_b in (False, True):
            c, expected = np.ones((2, 4, 10), np.float32)
            multiply_matrices(get_sgemm_address(), a, transpose_a, b, transpose_b, c)
            expected[:3, :5] += (a.T if transpose_a else a)[:3, :4] @ (b.T if transpose_b else b)[
                :4, :5
            ]
            assert_allclose(c, expected, atol=1e-5)


def test_padded_rows_are_aligned_and_zero():
    matrix = allocate_padded_matrix(3, LANES + 1)
    assert matrix.shape == (3, 2 * LANES)
    assert matrix.ctypes.data % 64 == 0
    assert not matrix.any()
