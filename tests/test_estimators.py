import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import analytics
from analytics import C50Classifier, DataError
from tests.learners.c50.tables import generate_table, split_target
from tests.learners.support import make_numeric_table

METHODS = ["C50", "Textbook", "Segment", "CHAID", "CART", "QUEST"]
ESTIMATORS = [getattr(analytics, f"{method}Classifier")() for method in METHODS]
REGRESSORS = [analytics.SegmentRegressor(), analytics.CHAIDRegressor(), analytics.CARTRegressor()]
SCORECARDS = [analytics.ScorecardClassifier(), analytics.ScorecardRegressor()]

# The check that cannot apply to C5.0, and why.
EXPECTED_FAILURES = {"check_sample_weight_equivalence_on_dense_data": "C5.0 scales weights to a mean of 1."}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator", [*ESTIMATORS, *REGRESSORS, *SCORECARDS, C50Classifier(rules=True), C50Classifier(trials=3)], ids=repr
)
def test_scikit_learns_checks(estimator):
    expected_failures = EXPECTED_FAILURES if isinstance(estimator, C50Classifier) else {}
    results = check_estimator(estimator, expected_failed_checks=expected_failures, on_skip=None, on_fail=None)
    assert not {each["check_name"]: str(each["exception"])[:300] for each in results if each["status"] == "failed"}
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_pipelines_and_searches_accept_a_raw_frame(estimator):
    inputs, target = split_target(generate_table(0, 400, missing_rate=0.05))
    pipeline = make_pipeline(FunctionTransformer(), estimator)
    assert cross_val_score(pipeline, inputs, target, cv=3, scoring="roc_auc").mean() > 0.7
    search = GridSearchCV(estimator, {"max_depth": [1, 4]}, cv=3, scoring="roc_auc").fit(inputs, target)
    assert search.best_params_ == {"max_depth": 4}
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    assert np.array_equal(restored.predict(inputs), search.predict(inputs))
    assert restored.feature_importances_.sum() == pytest.approx(1)


def test_classes_are_sorted_whatever_the_targets_order():
    inputs = pd.DataFrame({"x": range(30)})
    target = pd.Series(pd.Categorical(np.repeat(["low", "mid", "high"], 10), ["low", "mid", "high", "unused"]))
    fitted = C50Classifier().fit(inputs, target)
    assert fitted.classes_.tolist() == ["high", "low", "mid"]
    assert fitted.predict(inputs).tolist() == target.tolist()
    assert fitted.classes_[fitted.predict_proba(inputs).argmax(axis=1)].tolist() == target.tolist()


def test_zero_weight_rows_are_omitted():
    inputs, target = split_target(generate_table(0))
    weighted = C50Classifier().fit(inputs, target, sample_weight=np.arange(200) < 120)
    assert np.array_equal(weighted.predict(inputs), C50Classifier().fit(inputs[:120], target[:120]).predict(inputs))


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({}, {"y": ["a"] * 4}, "one class"),
        ({}, {"y": pd.Series(["a", "b", None, "a"])}, "missing values"),
        ({}, {"y": ["a", "b"]}, "4 rows but 2"),
        ({}, {"X": pd.DataFrame(index=range(4))}, "no input fields"),
        ({}, {"X": pd.DataFrame(np.ones((4, 2)), columns=["x", "x"])}, "share a name"),
        ({}, {"sample_weight": [1, -1, 1, 1]}, "sample_weight .* got -1"),
        ({}, {"sample_weight": [1, np.nan, 1, 1]}, "sample_weight .* got nan"),
        ({}, {"sample_weight": [1, 1]}, r"shape \(4,\); got \(2,\)"),
        ({}, {"sample_weight": [0] * 4}, "all are zero"),
        ({"prune_confidence": 75}, {}, "prune_confidence"),
        ({"costs": {("a", "c"): 2}}, {}, "names the class c"),
    ],
)
def test_bad_input_names_its_cause(settings, arguments, cause):
    defaults = {"X": pd.DataFrame({"x": range(4)}), "y": list("abab")}
    with pytest.raises(DataError, match=cause):
        C50Classifier(**settings).fit(**defaults | arguments)


def test_only_tested_columns_are_required():
    inputs = pd.DataFrame({"calls": np.arange(100), "fee": 20})
    target = np.where(inputs["calls"] < 50, "no", "yes")
    classifier = C50Classifier().fit(inputs, target)
    assert [distribution.field for distribution in classifier.model_.distributions] == [0]
    for frame in (inputs[["calls"]], inputs.assign(fee="not a number")):
        assert classifier.predict(frame).tolist() == target.tolist()
    with pytest.raises(DataError, match="calls"):
        classifier.predict(inputs[["fee"]])


@pytest.mark.parametrize("estimator", REGRESSORS, ids=repr)
def test_regressors_accept_a_raw_frame_and_score_numbers(estimator):
    inputs, target = split_target(make_numeric_table().drop(columns="shop"))
    assert cross_val_score(estimator, inputs, target, cv=3).mean() > 0.45
    fitted = pickle.loads(pickle.dumps(GridSearchCV(estimator, {"max_depth": [1, 4]}, cv=3).fit(inputs, target)))
    assert fitted.best_params_ == {"max_depth": 4}
    scores = fitted.best_estimator_.model_.score(inputs)
    assert scores.columns.tolist() == ["prediction", "rule"]
    assert np.array_equal(scores.prediction, fitted.predict(inputs))
    assert scores.rule.nunique() == fitted.best_estimator_.size_


@pytest.mark.parametrize("estimator", REGRESSORS, ids=repr)
@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ([1, 2, 3, np.inf], "finite numbers.*got inf"),
        ([1, 2, 3, -1e300], r"finite numbers.*got -1e\+300"),
        ([1, 2, 3, np.nan], "missing values"),
        (pd.Series([1, 2, 3, None], dtype="Int64"), "missing values"),
        ([2.5] * 4, "is 2.5 in every row"),
        (pd.Series(["1", "2", "yes", "no"]), "real numbers; got yes"),
        (pd.Series(pd.date_range("2020-01-01", periods=4)), "real numbers; got 2020-01-01"),
        ([1, 2, 3], "4 rows but 3 target values"),
    ],
)
def test_regressors_reject_an_invalid_target(estimator, target, cause):
    with pytest.raises(DataError, match=cause):
        estimator.fit(pd.DataFrame({"x": range(4)}), target)
