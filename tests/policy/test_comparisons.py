"""The pickers' form of a rule: its text, and reading it back."""

import operator
from datetime import date
from functools import reduce

import numpy as np
import pandas as pd
import pytest

from analytics import evaluate_rules
from analytics.policy.comparisons import (
    CATEGORY_OPERATORS,
    DATE_OPERATORS,
    MISSING_OPERATORS,
    NUMBER_OPERATORS,
    Comparison,
    ComparisonList,
    read_comparisons,
    write_comparisons,
)
from analytics.tables.formulas.parser import parse_condition

KINDS = {"age": "number", 'debt "net"': "number", "and": "category", "joined": "date"}
CATEGORIES = ["it's", "<b>", "工薪", "a, b"]
FUNCTIONS = dict(
    zip(NUMBER_OPERATORS, (operator.le, operator.lt, operator.ge, operator.gt, operator.eq, operator.ne), strict=True)
)


def make_comparison(random):
    name = str(random.choice(list(KINDS)))
    if random.random() < 0.2:
        return Comparison(name, str(random.choice(MISSING_OPERATORS)))
    categories = tuple(random.choice(CATEGORIES, random.integers(1, 4), replace=False).tolist())
    operators, value = {
        "number": (NUMBER_OPERATORS, float(random.integers(-8, 8) / 4)),
        "category": (CATEGORY_OPERATORS, categories),
        "date": (DATE_OPERATORS, date(2024, 1, random.integers(1, 9))),
    }[KINDS[name]]
    return Comparison(name, str(random.choice(operators)), value, bool(random.random() < 0.3))


def filter_rows(frame, comparison):
    column = frame[comparison.field]
    if comparison.operator in MISSING_OPERATORS:
        return column.isna() == (comparison.operator == "is null")
    if comparison.operator in CATEGORY_OPERATORS:
        passes = column.isin(comparison.value) == (comparison.operator == "in")
    else:
        value = pd.Timestamp(comparison.value) if isinstance(comparison.value, date) else comparison.value
        passes = FUNCTIONS[comparison.operator](column, value)
    return passes.where(column.notna(), comparison.or_missing)


def count_rows(frame, picked):
    combine = operator.and_ if picked.connective == "and" else operator.or_
    return reduce(combine, (filter_rows(frame, comparison) for comparison in picked.comparisons)).sum()


def test_picked_rules_and_their_readings_hit_the_rows_of_pandas_filters():
    random, count = np.random.default_rng(0), 400
    frame = pd.DataFrame({name: random.integers(-8, 8, count) / 4 for name in ("age", 'debt "net"')})
    frame["and"] = random.choice(CATEGORIES, count)
    frame["joined"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 40, count) * 6, "h")
    frame = frame.mask(random.random(frame.shape) < 0.1).assign(status=random.choice(["good", "bad"], count))
    rules = [
        ComparisonList(tuple(make_comparison(random) for _ in range(size)), connective)
        for size in (1, 2, 3, 4) * 6
        for connective in ("and", "or")
    ]
    texts = list(map(write_comparisons, rules))
    readings = [read_comparisons(parse_condition(text, KINDS)) for text in texts]
    expected = [count_rows(frame, picked) for picked in rules]
    assert evaluate_rules(frame, "status", "bad", texts)["rows"].tolist() == expected
    assert [count_rows(frame, picked) for picked in readings] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("18 < age <= 30", "age > 18 AND age <= 30"),
        ("age BETWEEN -1 AND 2.5", "age >= -1 AND age <= 2.5"),
        ("""NOT "and" = '工薪'""", """"and" <> '工薪'"""),
        ("age > 1 OR age IS NULL", "age > 1 OR age IS NULL"),
    ],
)
def test_a_typed_rule_is_read_into_pickers(text, expected):
    assert write_comparisons(read_comparisons(parse_condition(text, KINDS))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "age / 2 > 1",
        'age > "debt ""net"""',
        "age > 1 AND (age < 0 OR joined IS NULL)",
        "age IN (1, 2)",
        "NOT age > 1",
        """NOT ("and" = '工薪' OR "and" IS NULL)""",
        "joined <= '2024-01-01'",
        "joined < '2024-01-01 12:00'",
    ],
)
def test_a_rule_of_another_form_is_not_read(text):
    assert read_comparisons(parse_condition(text, KINDS)) is None
