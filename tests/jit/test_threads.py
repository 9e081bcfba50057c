import itertools

import pytest

from wordkin import InputError
from wordkin.jit.threads import map_in_order, resolve_thread_count


@pytest.mark.parametrize("pool_size", [0, 1, 4])
def test_map_in_order_is_ordered_and_lazy(pool_size):
    squares = map_in_order(lambda x: x * x, itertools.count(), pool_size=pool_size)
    assert list(itertools.islice(squares, 50)) == [x * x for x in range(50)]


def test_pool_exception_propagates_to_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_in_order(lambda x: 1 / x, [2, 1, 0, 1], pool_size=2))


@pytest.mark.parametrize("thread_count", [0, -1, 1.5, 10**6])
def test_invalid_thread_count_is_rejected(thread_count):
    with pytest.raises(InputError, match="threads must be"):
        resolve_thread_count(thread_count)
