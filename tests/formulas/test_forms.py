"""The formulas that the forms write mean what the forms say."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from analytics.messages import speaking
from analytics.tables.formulas.derivation import check_formula_names
from analytics.tables.formulas.forms import FormulaWriter, make_unique_name
from analytics.tables.prepare import prepare_columns
from analytics.tables.settings import Formula, Preparation

WRITER = FormulaWriter()
FRAME = pd.DataFrame(
    {
        "余额（元）": [10.0, -3.0, np.nan, 0.00002],
        'a-"b"': [4.0, 0.0, 1.0, 2.0],
        "end": pd.to_datetime(["2024-01-31 09:00", "2023-06-30 00:00", None, "2024-01-30 23:00"]),
        "joined": pd.to_datetime(["2024-01-01", "2020-07-01", "2024-01-01", "2024-02-01"]),
        "plan": pd.Categorical(["it's", "金卡", None, "basic"]),
    }
)
CASES = [
    (WRITER.write_ratio("余额（元）", 'a-"b"'), [2.5, None, None, 0.00001]),
    (WRITER.write_difference('a-"b"', "余额（元）"), [-6, 3, None, 2 - 0.00002]),
    (WRITER.write_difference("end", "joined"), [30, 1094, None, -2]),
    (WRITER.write_comparison("余额（元）", "<=", -3.0), [0, 1, None, 0]),
    (WRITER.write_comparison("余额（元）", ">", 0.00001), [1, 0, None, 1]),
    (WRITER.write_comparison("end", ">=", date(2024, 1, 31)), [1, 0, None, 0]),
    (WRITER.write_membership("plan", ["it's", "金卡"], is_negated=False), [1, 1, None, 0]),
    (WRITER.write_membership("plan", ["it's"], is_negated=True), [0, 1, None, 1]),
    (WRITER.write_missing_flag("plan"), [0, 0, 1, 0]),
    (WRITER.write_age("joined", None, "MONTHS"), [5, 47, 5, 4]),
    (WRITER.write_age("joined", "end", "YEARS"), [0, 2, None, 0]),
    (WRITER.write_bands("余额（元）", [-3.0, 5.0]), ["> 5", "≤ -3", None, "-3 – 5"]),
]


@pytest.mark.parametrize(("formula", "expected"), CASES, ids=[formula.name for formula, _ in CASES])
def test_a_form_gives_its_values(formula, expected):
    column = prepare_columns(FRAME, None, Preparation(formulas=[formula]), date(2024, 6, 30)).frame[formula.name]
    assert [None if pd.isna(value) else value for value in column] == expected


def test_a_suggested_name_uses_labels_and_the_language():
    with speaking("zh_CN"):
        assert FormulaWriter({"bal": "余额"}).write_ratio("bal", "额度").name == "余额与额度之比"


def test_a_suggested_name_holds_no_private_value():
    writer = FormulaWriter(private_fields=frozenset({"agent"}))
    assert writer.write_membership("agent", ["A0173"], is_negated=False).name == "agent flag"
    assert writer.write_membership("plan", ["gold"], is_negated=False).name == "plan equals gold"


def test_a_suggested_name_is_valid_and_unused():
    used_names = ["Age band"]
    for name in ("age band", "age band", "x" * 300, "x" * 300, "two\nlines\u200b"):
        unique_name = make_unique_name(name, used_names)
        check_formula_names([Formula(name=unique_name, expression="1")], used_names)
        used_names.append(unique_name)
    assert used_names[1:3] == ["age band 2", "age band 3"]
