"""Explaining one row of a study that has formulas."""

import numpy as np
import pandas as pd
import pytest

from analytics.explain.one_row import shorten_value
from analytics.explain.row_inputs import RowInputs
from analytics.explain.row_lookup import find_rows
from analytics.tables.prepare import prepare
from analytics.tables.settings import Preparation

FORMULAS = {
    "pace": "minutes / calls",
    "slow": "pace > 100",
    "initial": "LEFT(plan, 1)",
    "branch": "NUMBER(RIGHT(customer_id, 1))",
    "unused": "phone + 1",
}
TESTED_NAMES = ["slow", "plan", "initial", "branch"]


@pytest.fixture(scope="module")
def prepared(customers):
    preparation = Preparation(
        formulas=[{"name": name, "expression": text} for name, text in FORMULAS.items()],
        filters=[{"field": "minutes", "low": 180}],
    )
    preparation = preparation.changing("plan", merges=[("basic", "low"), ("=1+2", "low")])
    return prepare(customers, "churn", preparation.changing("calls", missing_codes=["3"]))


def test_the_inputs_are_the_columns_behind_the_tested_fields(prepared):
    fields = {field.name: field for field in RowInputs(prepared, TESTED_NAMES).list_fields()}
    assert fields.keys() == {"plan", "customer_id", "calls", "minutes"}
    assert set(fields["plan"].categories) == {"basic", "=1+2", "<b>gold</b>"}


def test_an_unchanged_row_gives_its_prepared_values(prepared):
    inputs = RowInputs(prepared, TESTED_NAMES)
    for customer_id in prepared.frame["customer_id"][:12]:
        row = find_rows(prepared, "customer_id", customer_id)
        results = inputs.compute_formulas(inputs.get_values(row.index[0]))
        assert list(results) == ["pace", "slow", "initial", "branch"]
        pd.testing.assert_series_equal(pd.Series(results), row.iloc[0][list(results)], check_names=False)


def test_formulas_follow_typed_values(prepared):
    inputs = RowInputs(prepared, TESTED_NAMES)
    results = inputs.compute_formulas({"minutes": 300.0, "calls": 2.0, "plan": "basic", "customer_id": "new7"})
    assert results == {"pace": 150, "slow": 1, "initial": "b", "branch": 7}
    assert all(map(pd.isna, inputs.compute_formulas({"minutes": 300.0, "calls": 3.0}).values()))


@pytest.mark.parametrize(("value", "expected"), [(1 / 3, 0.3333), (0.123456, 0.123456), (0.7 + 1e-12, 0.7 + 1e-12)])
def test_a_long_value_is_rounded_unless_it_would_reach_a_threshold(value, expected):
    assert shorten_value(value, np.array([0.7, np.inf, np.nan])) == expected
