import numpy as np
import pandas as pd
import pytest

from analytics.stats.audit import audit, merge_variants
from analytics.tables.prepare import prepare
from analytics.tables.settings import Preparation


def test_matches_pandas(credit):
    result = audit(credit)
    table, numbers = result.table, credit.select_dtypes("number")
    assert table["missing"].tolist() == credit.isna().sum().tolist()
    assert table["distinct"].tolist() == credit.nunique().tolist()
    assert result.duplicate_rows == credit.duplicated().sum() > 0
    for name, column in numbers.items():
        row, mean, deviation = table.loc[name], column.mean(), column.std()
        assert (row["mean"], row["deviation"], row["variation"]) == pytest.approx((mean, deviation, deviation / mean))
        assert row["outliers"] == ((column - mean).abs() > 3 * deviation).sum()
        assert sum(row["distribution"]) == column.count()
    assert table.loc["Income", "distribution"] == np.histogram(credit["Income"].dropna(), 12)[0].tolist()
    assert table.loc["Job", "distribution"] == credit["Job"].value_counts().tolist()
    assert table.loc["Job", "commonest"] == credit["Job"].mode()[0]


def test_infinite_values_are_counted_separately_from_missing():
    row = audit(pd.DataFrame({"ratio": [1, 3, np.inf, -np.inf, np.nan]})).table.loc["ratio"]
    assert (row["infinite"], row["missing"], row["mean"], row["maximum"]) == (2, 1, 2, 3)


def test_duplicate_count_with_low_cardinality_and_missing_values(rng):
    frame = pd.DataFrame(rng.choice([0, 1, np.nan], (3000, 9))).assign(kind=rng.choice(["a", "b"], 3000))
    assert audit(frame).duplicate_rows == frame.duplicated().sum() > 0


def test_spellings_are_found_and_merged():
    city = ["New York"] * 3 + ["new york", "New  York ", "Paris", "北京", "北 京", "北京", "Paris"]
    frame = pd.DataFrame({"city": city, "left": ["a", "b"] * 5})
    variants = audit(frame).variants
    assert [(group.spellings[0], len(group.spellings), group.rows) for group in variants] == [
        ("New York", 3, 5),
        ("北京", 2, 3),
    ]
    merged = prepare(frame, "left", merge_variants(Preparation(), variants)).frame
    assert merged["city"].value_counts().to_dict() == {"New York": 5, "北京": 3, "Paris": 2}


def test_ids_get_counts_only(customers):
    frame = customers.assign(row=range(2000), name=[f"Person {row // 3}" for row in range(2000)])
    table = audit(frame, withheld=["age"]).table
    assert table.index[table["private"]].tolist() == ["age", "row", "name"]
    assert table.loc[table["private"], ["mean", "minimum", "maximum", "commonest"]].isna().all(axis=None)
    assert table.loc["name", "distinct"] == 667


def test_empty_tables_and_columns():
    frame = pd.DataFrame({"number": [np.nan] * 3, "text": [None] * 3, "day": pd.to_datetime([None] * 3)})
    assert audit(frame).table["missing"].tolist() == [3, 3, 3]
    assert audit(frame.iloc[:0]).table["distinct"].tolist() == [0, 0, 0]
