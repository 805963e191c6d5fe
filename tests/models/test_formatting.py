from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from analytics import CARTClassifier
from analytics.messages import speaking
from analytics.models.conditions import Condition, merge_conditions
from analytics.models.formatting import RuleFormatter
from analytics.stats.intervals import compute_wilson_interval
from analytics.tables.schema import Field

FIELDS = (
    Field(name="age", kind="number"),
    Field(name="joined", kind="date"),
    Field(name="state", kind="category", categories=tuple("ABCDEFGH")),
    Field(name="grade", kind="ordered", categories=("low", "fair", "good", "top")),
    Field(name="senior", kind="number"),
    Field(name="who", kind="category", categories=("O'Neil, Pat", "Lee", "Wu")),
)
FORMATTER = RuleFormatter(
    FIELDS, Field(name="churn", kind="category", categories=("no", "yes")), complete={3}, flags={4}
)


def create_category_condition(field, *codes, **options):
    return Condition(field, categories=frozenset(codes), **options)


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        (Condition(0, high=20180130.0), "age ≤ 20180130"),
        (Condition(0, low=0.1 + 0.2), "age > 0.30000000000000004"),
        (Condition(0, 1.5, 3.0, or_missing=True), "1.5 < age ≤ 3 (or missing)"),
        (Condition(0, 2.0, 2.0, or_missing=True), "age is missing"),
        (Condition(0), "age has a value"),
        (Condition(1, high=pd.Timestamp("2024-01-31").timestamp()), "joined is no later than 2024-01-31"),
        (Condition(1, low=pd.Timestamp("1960-01-31 08:30").timestamp()), "joined is after 1960-01-31 08:30:00"),
        (create_category_condition(2, 1, 2), "state is in {B, C}"),
        (create_category_condition(2, *range(6)), "state is not in {G, H}"),
        (create_category_condition(2, *range(7)), "state is not H"),
        (create_category_condition(3, 1, 2, 3, or_missing=True), "grade is from fair to top"),
        (Condition(4, low=0.0), "senior is 1"),
        (create_category_condition(5, 0, 1), "who is in {“O'Neil, Pat”, Lee}"),
    ],
)
def test_condition_text(condition, text):
    assert FORMATTER.format_condition(condition) == text


def test_long_category_list_is_truncated_unless_exact():
    brief = replace(FORMATTER, max_listed=2)
    assert brief.format_condition(create_category_condition(2, 0, 1, 2, 3)) == "state is in {A, B and 2 more}"
    assert brief.exact.format_condition(create_category_condition(2, 0, 1, 2, 3)) == "state is in {A, B, C, D}"


def test_a_path_merges_into_one_range_or_set_per_field():
    path = [
        Condition(0, high=60.0),
        create_category_condition(2, 0, 1, 2),
        Condition(0, low=30.0, or_missing=True),
        create_category_condition(2, 2, 3),
    ]
    assert FORMATTER.format_rule(merge_conditions(path), 1) == "IF 30 < age ≤ 60 AND state is C THEN churn is yes"
    with speaking("zh_CN"):
        assert FORMATTER.format_rule(merge_conditions(path), 1) == "如果 30 < age ≤ 60 且 state 为 C，那么 churn 为 yes"


@pytest.mark.parametrize(("hits", "rows"), [(0, 5), (5, 5), (3, 14), (4000, 10_000)])
def test_wilson_interval_matches_statsmodels(hits, rows):
    assert compute_wilson_interval(hits, rows) == pytest.approx(
        proportion_confint(hits, rows, method="wilson"), abs=1e-12
    )


@pytest.mark.parametrize(
    ("specification", "threshold", "expected"),
    [
        ({"clock": "h:m:s"}, 3725.0, "1:02:05"),
        ({"clock": "h:m:s"}, 100 * 3600.0, "100:00:00"),
        ({"clock": "h:m:s"}, -59.25, "-0:00:59.25"),
        ({"clock": "h:m"}, 9.5 * 3600, "9:30"),
        ({"clock": "h:m"}, 61.0, "0:01:01"),
        ({"clock": "m:s"}, 3725.0, "62:05"),
        ({"percent": "sign"}, 12.5, "12.5%"),
        ({"percent": "fraction"}, 0.125, "0.125"),
    ],
)
def test_threshold_uses_the_notation_of_the_training_file(specification, threshold, expected):
    formatter = replace(FORMATTER, fields=[Field(name="x", kind="number", specification=specification)])
    assert formatter.format_condition(Condition(0, high=threshold)) == f"x ≤ {expected}"


@pytest.mark.parametrize("missing_count", [0, 1])
def test_model_rules_say_or_missing_only_for_a_field_with_missing_values(missing_count):
    values = np.arange(200_000.0) % 10
    labels = values > 6
    values[:missing_count] = np.nan
    model = CARTClassifier(max_depth=1).fit(pd.DataFrame({"x": values}), labels).model_
    assert model.rules()["text"].str.contains("or missing").sum() == missing_count
