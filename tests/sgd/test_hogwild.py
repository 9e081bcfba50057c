import numpy as np
import pytest
from numpy.testing import assert_allclose

from wordkin.sgd.stores.hogwild import HogwildStore

ACCESSES = np.array([5000.0, 2000.0, 1.0, 1.0])


@pytest.mark.parametrize("slot_count", [2, 3, 8, 64])
def test_shared_row_converges_to_optimum_of_copies(slot_count):
    store = HogwildStore(ACCESSES, 3, chunk_count=10**6, slot_count=slot_count)
    for _ in range(200):
        for slot in range(slot_count):
            view = store.acquire_rows(slot, None)
            view.matrix[view.shifts[0] :][:2, :3] = [[7.0], [-2.0]]
            store.release_rows(slot)
    assert_allclose(store.matrix[:4, 0], [7, -2, 0, 0], atol=1e-3)


def test_no_row_is_copied_for_one_slot_or_short_run():
    assert len(HogwildStore(ACCESSES, 3, chunk_count=10**6, slot_count=1).matrix) == len(ACCESSES)
    assert len(HogwildStore(ACCESSES, 3, chunk_count=1, slot_count=8).matrix) == len(ACCESSES)


@pytest.mark.parametrize("slot_count", [5, 16])
def test_rarer_rows_have_fewer_copies_and_converge(slot_count):
    accesses = np.geomspace(2000, 1, 40)
    store = HogwildStore(accesses, 3, chunk_count=1000, slot_count=slot_count)
    views = [store.acquire_rows(slot, None) for slot in range(slot_count)]
    copy_rows = np.array([[row + v.shifts[: row + 1][-1] for row in range(40)] for v in views])
    copy_counts = [len(set(each)) for each in copy_rows.T]
    assert copy_counts == sorted(copy_counts, reverse=True)
    assert set(copy_counts) == {5: {5, 3, 2, 1}, 16: {16, 8, 4, 2, 1}}[slot_count]
    for _ in range(300):
        for slot in range(slot_count):
            store.matrix[copy_rows[slot], 0] = accesses
            store.release_rows(slot)
    assert_allclose(store.matrix[:40, 0], accesses, rtol=1e-3)


@pytest.mark.parametrize("slot_count", [2, 3, 8])
def test_merging_frequent_rows_does_not_overshoot(slot_count):
    store = HogwildStore(np.array([50_000.0]), 3, chunk_count=10**6, slot_count=slot_count)
    for slot in range(slot_count):
        view = store.acquire_rows(slot, None)
        view.matrix[view.shifts[0], 0] = 1
    values = [0]
    for slot in range(slot_count):
        store.release_rows(slot)
        values.append(store.matrix[0, 0])
    assert np.all(np.diff(values) > 0)
    assert values[-1] < 1


def test_releasing_unacquired_copies_keeps_external_changes():
    store = HogwildStore(ACCESSES, 3, chunk_count=10**6, slot_count=2)
    for value in (5, -3):
        store.matrix[:4, 0] = value
        for slot in range(2):
            store.release_rows(slot)
        assert store.matrix[:4, 0].tolist() == [value] * 4
        for slot in range(2):
            view = store.acquire_rows(slot, None)
            assert view.matrix[view.shifts[0], 0] == value
            store.release_rows(slot)
