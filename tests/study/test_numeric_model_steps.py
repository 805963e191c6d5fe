"""The method, the size curve and the comparison for a numeric target."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from analytics import Analysis, Study
from analytics.evaluation.folds import select_folds
from analytics.learners.training import train_model
from analytics.report.sections import compare
from analytics.report.sections.presets import build_preset_notes
from analytics.study.method_choice import adopt_variant, get_variant_in_use


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(18, 80, 1500), "plan": random.choice(["basic", "gold"], 1500)})
    frame["spend"] = frame["age"] + 30 * (frame["plan"] == "gold") + random.normal(0, 8, 1500)
    frame.to_parquet(path := tmp_path_factory.mktemp("spend") / "table.parquet")
    return Study(path, Analysis(target="spend"))


def with_model(study, **settings):
    return study.under(study.analysis.but(model=settings))


def predict_out_of_fold(study, settings):
    """Return the actual and the predicted values, training afresh on each fold."""
    cases, predicted = study.training, np.empty(len(study.training))
    for train, test in select_folds(cases, 0):
        predicted[test] = train_model(cases.take(train), settings).model.predict(cases.take(test).inputs).labels
    return cases.labels, predicted


def test_a_method_without_regression_resolves_to_segments(study):
    assert study.model.method == "segment" and "C5.0 has no regression" in build_preset_notes(study)[0].text
    stored = with_model(study, method="quest", trials=5, rules=True, class_weight="balanced", costs=[("a", "b", 2)])
    assert stored.settings == study.settings and "band the target" in build_preset_notes(stored)[0].text
    assert not build_preset_notes(with_model(study, method="chaid"))


@pytest.mark.parametrize("count", [1, 5, 7, 13])
def test_any_number_of_segments(study, count):
    assert with_model(study, max_leaves=count).model.size == count


def test_the_size_curve_agrees_with_scikit_learn(study):
    curve = study.size_curve
    expected = r2_score(*predict_out_of_fold(study, study.settings.but(max_leaves=6)))
    assert curve.table.set_index("size").loc[6, ["leaves", "quality"]].tolist() == pytest.approx([6, expected])
    assert "R²" in str(curve.measure_name) and curve.pick > 4


def test_the_comparison_agrees_with_scikit_learn_and_each_method_can_be_adopted(study):
    comparison = study.comparison
    assert {variant.method for variant in comparison.entrants} == {"segment", "scorecard", "chaid", "cart"}
    assert comparison.table["r2"].is_monotonic_decreasing and not comparison.refusals
    for variant, metrics in zip(comparison.entrants, comparison.table[["r2", "mae", "rmse"]].to_numpy(), strict=True):
        adopted = study.under(adopt_variant(study.analysis, variant))
        values = predict_out_of_fold(adopted, adopted.settings)
        expected = [score(*values) for score in (r2_score, mean_absolute_error, root_mean_squared_error)]
        assert metrics == pytest.approx(expected)
        assert get_variant_in_use(adopted) == variant and adopted.comparison is comparison
    lead, _chart, grid, *_notes = compare.build_blocks(study)
    assert "an R² of 0.8" in lead.text and {"MAE", "RMSE", "R²"} < {column.label for column in grid.columns}


@pytest.mark.parametrize("settings", [{"max_leaves": 1}, {"method": "cart", "complexity": 0.9}, {"min_cases": 900}])
def test_the_remedy_for_one_leaf_gives_a_split(study, settings):
    unsplit = with_model(study, **settings)
    assert unsplit.model.size == 1
    assert unsplit.under(unsplit.one_leaf_remedy.apply_changes(unsplit.analysis)).model.size > 1
