import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics import DataError
from analytics.evaluation.partition import split_rows
from analytics.evaluation.settings import Partition
from analytics.tables.prepare import prepare
from analytics.tables.settings import Preparation, RowFilter
from analytics.tables.stratification import assign_folds


def prepare_table(labels, preparation=None, **columns):
    frame = pd.DataFrame({"y": pd.Categorical(labels), "x": np.arange(len(labels)) % 17} | columns)
    return prepare(frame, "y", preparation or Preparation())


def compute_splitmix(key, seed):
    mixed = (key + (seed << 32) + 1) * 0x9E3779B97F4A7C15 % 2**64
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
    return mixed ^ mixed >> 31


@pytest.mark.parametrize("seed", [0, 1, 2**32 - 1])
def test_the_holdout_is_fixed_by_plain_integer_arithmetic(seed):
    assert compute_splitmix(0, 0) == 0xE220A8397B1DCDAF  # SplitMix64's first output
    result = split_rows(prepare_table(["a"] * 80 + ["b"] * 20), Partition(seed=seed))
    first, second = (sorted(rows, key=lambda row: compute_splitmix(row, seed)) for rows in (range(80), range(80, 100)))
    assert result.holdout.tolist() == sorted(first[:24] + second[:6])
    assert sorted([*result.train, *result.holdout]) == list(range(100))


def test_every_class_keeps_a_training_row():
    labels = np.array(["a"] * 97 + ["b"] * 2 + ["c"])
    assert set(labels[split_rows(prepare_table(labels), Partition(share=0.9)).train]) == {"a", "b", "c"}


def test_a_small_table_is_used_whole(classroom):
    assert len(classroom.split.train) == 14 and not len(classroom.split.holdout)
    assert "used whole" in str(classroom.split.note)


def test_filter_keeps_most_rows_in_their_partition():
    labels = ["a", "b"] * 1000
    fewer = prepare_table(labels, Preparation(filters=(RowFilter(field="x", low=1),)))
    before, after = (
        split_rows(prepare_table(labels), Partition()).holdout,
        fewer.rows[split_rows(fewer, Partition()).holdout],
    )
    assert np.isin(after, before).mean() > 0.95


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=60), st.integers(2, 7))
def test_folds_are_even_in_all_and_in_each_class(labels, folds):
    labels = np.array(labels, np.int32)
    numbers = assign_folds(labels, folds, 3)
    for part in (numbers, *(numbers[labels == label] for label in range(4))):
        assert np.ptp(np.bincount(part, minlength=folds)) <= 1


def test_by_date_the_latest_rows_are_held_out_and_a_day_stays_together():
    days = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(100) // 8, "D")).mask(
        lambda s: s.index == 99
    )
    table = prepare_table(["a", "b"] * 50, day=days)
    result = split_rows(table, Partition(scheme="column", column="day"))
    assert result.holdout.tolist() == list(range(72, 99))
    assert "day ≥ 2024-01-10" in str(result.note)
    chosen = Partition(scheme="column", column="day", held_from=pd.Timestamp("2024-01-12").timestamp())
    assert split_rows(table, chosen).holdout[0] == 88


def test_by_category_a_test_set_is_recognised():
    table = prepare_table(["a", "b"] * 30, part=pd.Categorical(["test"] * 20 + ["train"] * 40))
    by_part = Partition(scheme="column", column="part")
    assert split_rows(table, by_part).holdout.tolist() == list(range(20))
    assert split_rows(table, by_part.but(held_values=("train",))).train.tolist() == list(range(20))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"column": "gone"}, "not in the table"),
        ({"column": "y"}, "is the target"),
        ({"column": "same"}, "single value"),
        ({"column": "order", "held_from": 1000}, "one side"),
        ({"column": "order", "held_from": 30}, "one value of the target"),
    ],
)
def test_invalid_partition_error_names_the_cause(changes, cause):
    table = prepare_table(["a"] * 30 + ["b"] * 30, same=np.ones(60), order=np.arange(60))
    with pytest.raises(DataError, match=cause):
        split_rows(table, Partition(scheme="column", **changes))
