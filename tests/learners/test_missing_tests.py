"""The test "is missing", as a study offers it."""

import numpy as np
import pandas as pd
import pytest

import analytics
from analytics import Analysis, Study
from analytics.evaluation.comparison import compare_methods
from analytics.evaluation.size_curve import compute_size_curve
from analytics.learners.edits import create_binary_split
from analytics.learners.settings import StudySettings
from analytics.learners.training import create_learner
from analytics.messages import speaking
from analytics.models.conditions import match_conditions
from analytics.models.coverage import count_by_end_node
from analytics.models.node_paths import to_named_condition
from analytics.models.stored_conditions import Edit
from analytics.models.tree_predictor import TreePredictor
from tests.learners.c50.tables import encode_cases, generate_table
from tests.learners.test_costs import MODEL_SETTINGS

VALUES = {
    "number": np.arange(40.0),
    "date": pd.date_range("2024-01-01", periods=40),
    "category": list("abcd"),
    "flag": ["是"],
    "numeric flag": [1.0],
}


def create_study(tmp_path, kind="number", missing_share=0.3, **settings):
    """The rate of "bad" is 80% where `debt` is missing and 10% elsewhere."""
    rng = np.random.default_rng(0)
    is_missing = rng.random(1500) < missing_share
    frame = pd.DataFrame({"debt": pd.Series(rng.choice(VALUES[kind], 1500)).mask(is_missing)})
    frame["age"] = rng.integers(20, 70, 1500)
    frame["status"] = np.where(rng.random(1500) < np.where(is_missing, 0.8, 0.1), "bad", "good")
    frame.to_parquet(tmp_path / "table.parquet")
    return Study(tmp_path / "table.parquet", Analysis(target="status", positive="bad", **settings))


def list_rule_texts(study):
    return {study.wording.format_rule(rule.conditions, rule.label) for rule in study.model.numbered_rules}


@pytest.mark.parametrize("settings", MODEL_SETTINGS, ids=str)
@pytest.mark.parametrize("kind", VALUES)
def test_every_method_finds_a_missing_value_that_predicts(kind, settings, tmp_path):
    study = create_study(tmp_path, kind, model=settings | {"max_depth": 1})
    assert [field.name for field in study.model.fields] == ["debt", "age"]
    # A scorecard's bin for missing categories also takes new ones.
    suffix = " or new" if study.method == "scorecard" and study.model.fields[0].is_categorical else ""
    assert f"IF debt is missing{suffix} THEN status is bad" in list_rule_texts(study)
    study.model.save(tmp_path / "model.json")
    frame = study.table.frame
    scores = analytics.load_model(tmp_path / "model.json").score(frame)
    assert np.array_equal(scores["prediction"] == "bad", frame["debt"].isna())


@pytest.mark.parametrize(
    ("kind", "language", "expected"),
    [
        ("number", "en", {"debt is missing", "debt has a value"}),
        ("number", "zh_CN", {"debt 缺失", "debt 非空"}),
        ("flag", "en", {"debt is missing", "debt is 是"}),
    ],
)
def test_rule_wording(kind, language, expected, tmp_path):
    study = create_study(tmp_path, kind)
    with speaking(language):
        assert {study.wording.format_conditions(rule.conditions) for rule in study.model.numbered_rules} == expected


@pytest.mark.parametrize("kind", ["number", "flag"])
def test_screening_keeps_a_mostly_empty_field_whose_absence_predicts(kind, tmp_path):
    study = create_study(tmp_path, kind, missing_share=0.9)
    assert "debt" in study.screening.kept
    assert study.model.size == 2
    assert "debt" not in study.under(study.analysis.but(missing_tests=False)).screening.kept


def test_without_the_option_the_study_trains_as_the_estimator_does(tmp_path):
    study = create_study(tmp_path, missing_tests=False)
    frame = study.prepared.frame.take(study.split.train)
    assert study.model.size == analytics.C50Classifier().fit(frame[["debt", "age"]], frame["status"]).size_ == 1
    assert study.under(study.analysis.but(missing_tests=True)).model.size == 2


def test_explanations_and_cross_validation_use_the_test(tmp_path):
    study = create_study(tmp_path)
    row_count = len(study.training)
    contest = study.learner.evaluate_splits(np.arange(row_count), np.ones(row_count))
    assert [candidate.field for candidate in contest.candidates].count(0) == 1
    assert contest.chosen_field == study.learner.get_unpruned_tree().field[0] == 0
    branches = {study.wording.format_condition(branch) for branch in contest.candidates[0].branches}
    assert branches == {"debt has a value", "debt is missing"}
    assert compute_size_curve(study.learner, (0.75,), study.positive).table["quality"].min() > 0.8
    assert compare_methods(study).table["auc"].min() > 0.75


@pytest.mark.parametrize("field", [0, 1])
def test_branches_regrow_with_the_test_after_an_edit(field, tmp_path):
    study = create_study(tmp_path)
    study = study.under(study.analysis.but(presets=False))  # the preset minimum size exceeds a small branch
    branches = create_binary_split(study.training, study.tree, 0, field, 30.0)
    edit = Edit(place=(), branches=tuple(to_named_condition(branch, study.fields) for branch in branches))
    edited = study.under(study.analysis.but(edits=(edit,)))
    frame = study.table.frame
    assert np.array_equal(edited.model.score(frame)["prediction"] == "bad", frame["debt"].isna())
    assert not any("no row" in text for text in list_rule_texts(edited))


@pytest.mark.parametrize(
    "settings",
    [
        *[item for item in MODEL_SETTINGS if item.get("method") != "scorecard"],
        {"group_categories": False},
        {"winnow": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", range(4))
def test_converted_tests_select_the_rows_that_training_counted(seed, settings):
    frame = generate_table(seed, 500, class_count=2 + seed % 2)
    rates = np.where(frame["target"] == 0, 0.35, 0.1)
    for index, name in enumerate(frame.columns.drop("target")):
        frame[name] = frame[name].mask(np.random.default_rng([seed, index]).random(500) < rates)
    cases = encode_cases(frame)
    learner = create_learner(cases, StudySettings(**settings, missing_tests=True, missing_fields=tuple(range(7))))
    for member in (*learner.fit(None).model.predictor.members, TreePredictor(learner.get_unpruned_tree())):
        if (tree := member.tree) is not None:
            assert tree.sum_subtrees(count_by_end_node(tree, cases)) == pytest.approx(tree.counts)
        else:
            for rule in member.rules:
                labels = cases.labels[match_conditions(rule.conditions, cases.inputs)]
                assert np.bincount(labels, minlength=cases.class_count).tolist() == rule.counts.tolist()
