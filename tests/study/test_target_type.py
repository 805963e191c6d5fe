"""A numeric target is a number, classes or bands, and changing that resets what belonged to the former type."""

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.report.sections import data
from analytics.study.preparation_edits import replace_preparation
from analytics.study.target_settings import replace_cuts, replace_target, replace_target_type
from analytics.tables.inference.targets import suggest_target
from analytics.tables.preparation.migration import migrate_preparation_from_1
from analytics.tables.prepare import prepare
from analytics.tables.settings import Preparation
from analytics.tables.stratification import assign_folds, draw_holdout


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, 600),
            "spend": rng.lognormal(4, 1, 600).round(2),
            "stars": rng.integers(1, 6, 600),
            "churn": rng.choice(["yes", "no"], 600),
        }
    )


@pytest.fixture
def study(frame, tmp_path):
    frame.to_csv(tmp_path / "table.csv", index=False)
    return Study(tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("target", "settings", "kind"),
    [
        ("spend", {}, "number"),
        ("age", {}, "number"),
        ("stars", {}, "category"),
        ("stars", {"target_type": "number"}, "number"),
        ("age", {"target_type": "classes"}, "category"),
        ("spend", {"target_cuts": [50], "target_type": "number"}, "ordered"),
    ],
)
def test_the_kind_of_a_numeric_target(frame, target, settings, kind):
    assert prepare(frame, target, Preparation(**settings)).target.kind == kind


LOSSES = [120, 350, 499, 800, 1250, 1999, 2400, 5000, 9100]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("y", [0] * 200 + LOSSES * 5, "number"),
        ("y", [0] * 200 + [0.13, 0.9, 2.71, 4.4] * 5, "number"),
        ("y", LOSSES, "number"),
        ("月费", [19, 39, 59, 99] * 20, "number"),
        ("y", [0] * 200 + [101, 102, 205, 310] * 5, "category"),
        ("y", [10, 20, 30] * 4, "category"),
        ("score", [1, 1.5, 2, 3.5, 5] * 20, "category"),
        ("amount", [0, 500] * 20, "category"),
        ("reason_code", [0] * 200 + LOSSES * 5, "category"),
    ],
)
def test_few_values_are_a_number_only_if_they_are_an_amount(name, values, kind):
    frame = pd.DataFrame({"x": np.arange(len(values)) % 3, name: values})
    assert prepare(frame, name, Preparation()).target.kind == kind


def test_an_amount_in_version_1_settings_stays_classes():
    document = {}
    migrate_preparation_from_1(document)
    frame = pd.DataFrame({"x": np.arange(245) % 3, "y": [0] * 200 + LOSSES * 5})
    assert len(prepare(frame, "y", Preparation(**document)).target.categories) == 10


@pytest.mark.parametrize(
    ("target", "target_type", "message"),
    [("spend", "classes", "too many to be classes"), ("churn", "number", "holds categories")],
)
def test_an_impossible_type_is_an_error(frame, target, target_type, message):
    with pytest.raises(DataError, match=message):
        prepare(frame, target, Preparation(target_type=target_type))


def test_a_constant_number_is_an_error(frame):
    with pytest.raises(DataError, match="is 7 in every row"):
        prepare(frame.assign(spend=7), "spend", Preparation(target_type="number"))


def test_missing_codes_and_infinite_values_leave_a_numeric_target(frame):
    spend = np.r_[-999, np.inf, np.nan, frame["spend"][3:]]
    prepared = prepare(frame.assign(spend=spend), "spend", Preparation().changing("spend", missing_codes=["-999"]))
    np.testing.assert_array_equal(prepared.frame["spend"], frame["spend"][3:])


def test_the_page_says_which_type_it_took(study):
    as_classes = study.under(Analysis(target="stars"))
    as_number = study.under(replace_target_type(as_classes.analysis, "number"))
    assert "5 values are taken as classes" in data.build_conclusion(as_classes).text
    assert "predicted as a number" in data.build_conclusion(as_number).text


def test_bands_keep_the_numbers_behind_them(study, frame):
    analysis = Analysis(target="spend", preparation={"filters": [{"field": "age", "low": 30}]})
    banded = study.under(replace_cuts(analysis, (50, 100)))
    expected = frame["spend"][frame["age"] >= 30]
    np.testing.assert_array_equal(banded.target_values, expected)
    means = [row[-1] for row in data.build_target_distribution(banded).rows]
    assert means == pytest.approx(expected.groupby(pd.cut(expected, [0, 50, 100, np.inf])).mean().tolist())


@pytest.mark.parametrize(("cuts", "expected"), [((40, 45), "> 45"), ((10, 50), "≤ 10")])
def test_the_class_of_interest_is_an_outer_band(study, cuts, expected):
    banded = study.under(replace_cuts(Analysis(target="spend"), cuts))
    assert banded.prepared.target.categories[banded.positive] == expected


def test_a_change_of_type_or_target_resets_the_former_settings(study):
    analysis = Analysis(target="stars", positive="1", model={"costs": [("1", "2", 3)]}, evaluation={"cutoff": 0.2})
    as_number = replace_target_type(analysis, "number")
    assert as_number == Analysis(target="stars", preparation={"target_type": "number"})
    assert replace_target(as_number, "churn") == Analysis(target="churn")
    retyped = replace_preparation(study.under(as_number), as_number.preparation.changing("stars", kind="category"))
    assert study.under(retyped).prepared.target.categories == ("1", "2", "3", "4", "5")


def test_a_quantity_is_suggested_by_its_name_or_for_want_of_classes(frame):
    assert suggest_target(frame) == "churn"
    assert suggest_target(frame[["age", "spend"]]) == "spend"
    named = frame.drop(columns="churn").rename(columns={"spend": "target"})
    assert suggest_target(named) == "target"
    assert suggest_target(named, allow_quantities=False) == "stars"


def test_holdout_and_folds_spread_every_decile_of_a_numeric_target():
    values = np.random.default_rng(1).lognormal(0, 2, 1000)
    deciles = pd.qcut(values, 10, labels=False)
    assert np.bincount(deciles[draw_holdout(values, np.arange(1000), 0.3, seed=1)]).tolist() == [30] * 10
    assert (pd.crosstab(deciles, assign_folds(values, 5, seed=1)) == 20).all(axis=None)
