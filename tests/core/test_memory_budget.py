import gc
import threading
import weakref

import numpy as np
import pandas as pd
import pytest

from analytics import Study
from analytics.core.memory_budget import MemoryBudget, measure_bytes
from analytics.tables.samples import SAMPLES


class FakeCache:
    is_computing = False

    def __init__(self, byte_count):
        self.byte_count = byte_count

    def measure_bytes(self):
        return self.byte_count

    def clear(self):
        self.byte_count = 0


def test_shared_arrays_are_counted_once():
    numbers = np.zeros(1_000_000)
    frame = pd.DataFrame({"number": numbers, "text": pd.array(["abcdefgh"] * len(numbers), "str")}, copy=False)
    assert measure_bytes([numbers[::2], frame, lambda: numbers]) == pytest.approx(24e6, rel=0.01)


def test_the_least_recently_used_idle_cache_is_released():
    budget, (busy, old, recent, new) = MemoryBudget(300), [FakeCache(100) for _ in range(4)]
    with budget.use_cache(busy):
        for cache in (recent, old, recent, new):
            with budget.use_cache(cache):
                pass
    assert [cache.byte_count for cache in (busy, old, recent, new)] == [100, 0, 100, 100]


def test_the_cache_in_use_is_kept_however_large():
    budget, small, large = MemoryBudget(300), FakeCache(10), FakeCache(1_000)
    for cache in (small, large):
        with budget.use_cache(cache):
            pass
    assert (small.byte_count, large.byte_count) == (0, 1_000)


def test_results_that_a_job_adds_later_are_counted_and_kept_until_it_ends():
    budget, background, other = MemoryBudget(300), FakeCache(10), FakeCache(10)
    for cache in (other, background, other):
        with budget.use_cache(cache):
            pass
    background.byte_count = 1_000
    for is_computing, expected in ((True, 1_000), (False, 0)):
        background.is_computing = is_computing
        with budget.use_cache(other):
            pass
        assert background.byte_count == expected


def test_an_expiring_cache_is_cleared_unless_it_is_used_again():
    budget, closed, reconnected = MemoryBudget(300), FakeCache(10), FakeCache(10)
    with budget.use_cache(closed), budget.use_cache(reconnected):
        expiry = threading.Thread(target=budget.expire_cache, args=(reconnected, 0.01))
        expiry.start()
        while expiry.is_alive():
            with budget.use_cache(reconnected):
                pass
    budget.expire_cache(closed, 0)
    assert (closed.byte_count, reconnected.byte_count) == (0, 10)


def test_a_released_study_frees_its_table_and_gives_the_same_model():
    study = Study(next(iter(SAMPLES)).path)
    expected, table = study.model.rules(), weakref.ref(study.table)
    earlier = study.under(study.analysis.but(question="Who leaves?"))  # as a widget's callback holds one
    assert earlier.table is table()
    study.memo.clear()
    gc.collect()
    assert table() is None
    assert study.memo.measure_bytes() < 10_000
    pd.testing.assert_frame_equal(study.model.rules(), expected)
