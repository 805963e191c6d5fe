import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from analytics.learners.segment import compute_ranking_losses
from analytics.models.encoding import encode_inputs
from benchmarks import tables as benchmark_tables
from tests.learners.support import build_learner, expand_counts, fit_method, load_sample, make_mixed_table


def predict_probabilities(model, frame):
    return model.predict(encode_inputs(frame, model.fields)).probabilities


@pytest.mark.parametrize(
    "table",
    [lambda: load_sample("credit_data"), lambda: benchmark_tables.make_mixed_table(2000)],
    ids=["credit", "generated"],
)
def test_holdout_auc_exceeds_that_of_a_scikit_learn_tree_of_equal_size(table):
    frame = table()
    dummies, auc_differences = pd.get_dummies(frame.drop(columns="target")), []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(frame, frame.target):
        model = fit_method("segment", frame.iloc[train]).model
        baseline = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=16, min_samples_leaf=30, random_state=0)
        baseline.fit(dummies.iloc[train], frame.target.iloc[train])
        scores = predict_probabilities(model, frame.iloc[test]), baseline.predict_proba(dummies.iloc[test])
        auc_differences.append(np.subtract(*(roc_auc_score(frame.target.iloc[test], item[:, 1]) for item in scores)))
        assert model.size <= 16
    assert np.mean(auc_differences) > 0


def test_noise_gives_one_segment():
    frame = make_mixed_table(2000)
    assert (
        fit_method("segment", frame.assign(target=np.random.default_rng(1).permutation(frame.target))).model.size == 1
    )


def test_identifiers_and_high_cardinality_noise_are_not_selected():
    frame = make_mixed_table(3000).assign(customer=np.arange(3000).astype(str))
    model = fit_method("segment", frame).model
    used = {model.fields[item.field].name for rule in model.numbered_rules for item in rule.conditions}
    assert {"amount", "plan", "grade"} <= used and not used & {"shop", "customer"}


def test_missing_values_can_form_a_segment():
    rng = np.random.default_rng(0)
    is_missing = rng.random(1000) < 0.2
    frame = pd.DataFrame({"income": np.where(is_missing, np.nan, rng.normal(size=1000)), "target": is_missing})
    (condition,) = fit_method("segment", frame, max_leaves=2).model.numbered_rules[1].conditions
    assert condition.or_missing and condition.low >= condition.high


def test_leaf_count_equals_the_requested_size():
    tree_learner = build_learner("segment", load_sample("credit_data"))
    assert [tree_learner.fit(size).model.size for size in (1, 2, 3, 7, 30)] == [1, 2, 3, 7, 30]


def test_probabilities_are_calibrated_on_holdout_rows():
    frame = benchmark_tables.make_mixed_table(35_000)
    model = fit_method("segment", frame[:5000]).model
    new = frame[5000:].assign(chance=predict_probabilities(model, frame[5000:])[:, 1])
    observed_rate = (new.target == "yes").groupby(new.chance).transform("mean")
    assert (observed_rate - new.chance).abs().mean() < 0.05


@pytest.mark.parametrize("classes", [3, 12])
def test_multiclass_auc_exceeds_that_of_a_scikit_learn_tree(classes):
    frame = benchmark_tables.make_many_class_table(6000, classes)
    train, test = frame[:3000], frame[3000:]
    baseline = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=max(16, 2 * classes), random_state=0)
    dummies = pd.get_dummies(frame.drop(columns="target"))
    scores = (
        predict_probabilities(fit_method("segment", train).model, test),
        baseline.fit(dummies[:3000], train.target).predict_proba(dummies[3000:]),
    )
    auc, baseline_auc = (roc_auc_score(test.target, item, multi_class="ovr") for item in scores)
    assert auc > baseline_auc


def test_the_leaves_ranking_losses_sum_to_one_minus_the_auc():
    frame = expand_counts({"a": (30, 5), "b": (10, 10), "c": (4, 4), "d": (3, 25)})
    fit = fit_method("textbook", frame, prune_confidence=0.0)
    auc = roc_auc_score(frame.target, predict_probabilities(fit.model, frame)[:, 1])
    assert compute_ranking_losses(fit.tree)[fit.tree.find_leaves()].sum() == pytest.approx(1 - auc)
