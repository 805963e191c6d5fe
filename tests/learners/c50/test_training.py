"""The effect of each setting, and the thread safety, cancellation and kernel caching of training."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.metrics import roc_auc_score

from analytics import C50Classifier
from analytics.core.progress import CancelledError, Progress, track_progress
from analytics.learners.base import PruningOutcome
from analytics.learners.c50 import nodes, parallel_pruning, tree_builder
from analytics.learners.c50.learner import C50Learner
from analytics.learners.settings import ModelSettings
from analytics.models.conditions import match_conditions
from analytics.models.encoding import encode_inputs
from benchmarks.tables import make_mixed_table
from tests.learners.c50.tables import encode_cases, generate_table, split_target

ROOT = Path(__file__).parents[3]
MODEL_KIND_SETTINGS = [{}, {"rules": True}, {"trials": 5}, {"rules": True, "trials": 5}]


@pytest.fixture(scope="module")
def churn():
    """Return the training inputs and target, then the holdout inputs and target."""
    frame = pd.read_csv(ROOT / "data" / "mlc_churn.csv").rename(columns={"churn": "target"})
    return *split_target(frame[:3333]), *split_target(frame[3333:])


@pytest.mark.parametrize("settings", MODEL_KIND_SETTINGS)
@pytest.mark.parametrize("costs", [{}, {"costs": {("yes", "no"): 5}}, {"class_weight": "balanced"}])
def test_probabilities_are_normalized_discriminative_and_calibrated(churn, settings, costs):
    inputs, target, holdout_inputs, holdout_target = churn
    fitted = C50Classifier(**settings, **costs).fit(inputs, target)
    probabilities = fitted.predict_proba(holdout_inputs)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert roc_auc_score(holdout_target, probabilities[:, 1]) > 0.85
    # The rates of overlapping rules are averaged, which keeps the overall rate only roughly.
    tolerance = 0.06 if "rules" in settings else 0.02
    assert probabilities[:, 1].mean() == pytest.approx((holdout_target == "yes").mean(), abs=tolerance)
    if not costs:
        assert np.array_equal(fitted.classes_[probabilities.argmax(axis=1)], fitted.predict(holdout_inputs))


@pytest.mark.parametrize("settings", MODEL_KIND_SETTINGS)
def test_cost_increases_recall_of_its_class(settings):
    inputs, target = split_target(make_mixed_table(3000))
    baseline, cost_sensitive = (
        C50Classifier(**settings, costs=costs).fit(inputs, target) for costs in ({}, {("yes", "no"): 5})
    )
    assert (cost_sensitive.predict(inputs)[target == "yes"] == "yes").mean() > (
        baseline.predict(inputs)[target == "yes"] == "yes"
    ).mean()


def test_class_weights_increase_multiclass_minority_recall():
    frame = generate_table(3, 3000, 3)
    inputs, target = split_target(frame.drop(frame.index[frame["target"] == 2][60:]))
    baseline, balanced = (C50Classifier(class_weight=weight).fit(inputs, target) for weight in (None, "balanced"))
    assert (balanced.predict(inputs)[target == 2] == 2).mean() > (
        baseline.predict(inputs)[target == 2] == 2
    ).mean() + 0.2
    assert balanced.model_.first_member.tree.counts[0] == pytest.approx(np.bincount(target))


def test_boosting_improves_accuracy_and_stores_unweighted_counts():
    inputs, target = split_target(make_mixed_table(6000))
    single, boosted = (C50Classifier(trials=trials).fit(inputs[:4500], target[:4500]) for trials in (1, 10))
    assert len(boosted.model_.predictor.members) == 10
    assert boosted.score(inputs[4500:], target[4500:]) > single.score(inputs[4500:], target[4500:])
    for tree in (member.tree for member in boosted.model_.predictor.members):
        assert tree.counts[tree.find_leaves()].sum(axis=0) == pytest.approx(np.bincount(target[:4500].cat.codes))


def test_boosting_stops_at_zero_training_error():
    inputs = pd.DataFrame({"x": range(40)})
    assert len(C50Classifier(trials=10).fit(inputs, inputs["x"] > 19).model_.predictor.members) == 1


def test_the_deciding_rule_matches_the_row_and_predicts_its_class(churn):
    inputs, target = churn[:2]
    model = C50Classifier(rules=True).fit(inputs, target).model_
    scores, encoded = model.score(inputs), encode_inputs(inputs, model.fields)
    for number, rule in enumerate(model.numbered_rules, 1):
        matches, decided = match_conditions(rule.conditions, encoded), (scores["rule"] == number).fillna(False)
        assert matches[decided].all()
        assert (scores["prediction"][decided] == model.classes[rule.label]).all()
        assert rule.counts.tolist() == [(target[matches] == name).sum() for name in model.classes]


def test_winnowing_drops_noise_fields(churn):
    noise = pd.DataFrame(np.random.default_rng(0).random((3333, 30))).add_prefix("noise")
    inputs = churn[0].join(noise)
    baseline, winnowed = (C50Classifier(winnow=winnow).fit(inputs, churn[1]).model_ for winnow in (False, True))
    assert len(winnowed.list_tested_fields()) < len(baseline.list_tested_fields())
    assert "total_day_minutes" in winnowed.importance().query("usage > 0")["field"].tolist()


def test_max_depth_and_min_cases_are_enforced(churn):
    tree = C50Classifier(max_depth=3, min_cases=40).fit(*churn[:2]).model_.first_member.tree
    assert max(len(tree.find_path(leaf)) for leaf in tree.find_leaves()) == 4
    for node in np.flatnonzero(tree.child_count):
        assert (tree.counts[tree.get_children(node)].sum(axis=1) >= 40).sum() >= 2


def test_importance_reports_usage_splits_and_gain_share():
    inputs = pd.DataFrame({"unused": 0, "second": np.arange(400) % 20, "first": np.arange(400) // 100})
    model = C50Classifier().fit(inputs, (inputs["first"] == 3) & (inputs["second"] > 4)).model_
    table = model.importance()
    assert table["field"].tolist() == ["first", "second", "unused"]
    assert table["usage"].tolist() == [1, 0.25, 0]
    assert table["splits"].tolist() == [1, 1, 0]
    assert table["importance"][1] == pytest.approx(entropy([25, 75]) / 4 / entropy([325, 75]))


def test_repruning_matches_new_fit_without_regrowing(monkeypatch):
    frame = make_mixed_table(3000)
    learner = C50Learner(encode_cases(frame), ModelSettings())
    unpruned = learner.get_unpruned_tree()
    with monkeypatch.context() as patch:
        patch.delattr(tree_builder, "_ParallelGrowth")
        fits = [learner.fit(confidence) for confidence in learner.list_sizes()]
    assert unpruned.count_leaves() > fits[2].model.size > fits[-1].model.size
    assert fits[2].estimated_error < fits[-1].estimated_error
    expected = C50Classifier(prune_confidence=fits[-3].size).fit(*split_target(frame)).model_.first_member.tree
    np.testing.assert_equal(tuple(fits[-3].tree), tuple(expected))


def test_pruning_records_outcome_and_estimates_per_node():
    fit = C50Learner(encode_cases(make_mixed_table(5000)), ModelSettings()).fit(None)
    _measure, as_leaf, as_subtree, outcome = fit.pruning
    assert all(getattr(nodes, member.name) == member for member in PruningOutcome if member != PruningOutcome.EDITED)
    assert set(outcome) == set(PruningOutcome) - {PruningOutcome.EDITED}
    is_test = fit.tree.child_count > 0
    assert set(outcome[is_test]) == {PruningOutcome.KEPT, PruningOutcome.RAISED}
    assert (as_leaf[is_test] > as_subtree[is_test] + 0.1).all()
    assert np.isnan(as_subtree[outcome == PruningOutcome.NEVER_SPLIT]).all()


def test_pruning_in_rounds_matches_single_pass(monkeypatch):
    table = split_target(make_mixed_table(25_000))
    in_rounds = C50Classifier().fit(*table).model_.first_member.tree
    monkeypatch.setattr(parallel_pruning, "_ROUND_SHARES", ())
    single_pass = C50Classifier().fit(*table).model_.first_member.tree
    assert np.array_equal(in_rounds.field, single_pass.field)
    assert in_rounds.counts == pytest.approx(single_pass.counts)


@pytest.mark.parametrize("settings", [{}, {"rules": True}, {"trials": 3}])
def test_result_is_independent_of_thread_count(monkeypatch, settings):
    inputs, target = split_target(make_mixed_table(21_000))
    results = []
    for thread_count in ("1", "5"):
        monkeypatch.setenv("PONKAN_THREADS", thread_count)
        results.append(C50Classifier(**settings).fit(inputs, target).predict_proba(inputs))
    assert np.array_equal(*results)


def test_concurrent_fits_match_sequential_fits():
    def fit_and_predict(seed):
        inputs, target = split_target(make_mixed_table(8000, seed=seed))
        return C50Classifier(**MODEL_KIND_SETTINGS[seed % 2]).fit(inputs, target).predict_proba(inputs)

    with ThreadPoolExecutor(4) as executor:
        concurrent_results = list(executor.map(fit_and_predict, range(4)))
    np.testing.assert_equal(concurrent_results, [fit_and_predict(seed) for seed in range(4)])


@pytest.mark.parametrize("settings", [{}, {"max_depth": 9}, {"class_weight": "balanced", "prune_confidence": 0.9}])
def test_parallel_regrowth_matches_that_in_the_pruning_kernel(monkeypatch, settings):
    learner, calls = C50Learner(encode_cases(make_mixed_table(15_000)), ModelSettings(**settings)), []
    expected = learner.fit(None)
    monkeypatch.setattr(parallel_pruning, "MAX_SERIAL_ROWS", 10)
    monkeypatch.setattr(
        parallel_pruning, "regrow_tree", lambda *arguments: calls.append(1) or tree_builder.regrow_tree(*arguments)
    )
    actual = learner.fit(None)
    assert calls
    np.testing.assert_equal([actual.tree.field, actual.tree.upper], [expected.tree.field, expected.tree.upper])
    np.testing.assert_allclose(actual.tree.counts, expected.tree.counts, atol=1e-6)


@pytest.mark.parametrize(("module", "kernel"), [(tree_builder, "grow_subtree"), (parallel_pruning, "prune_subtree")])
def test_cancelled_fit_raises_and_can_be_retried(monkeypatch, module, kernel):
    frame, progress, original = make_mixed_table(5000), Progress(), getattr(module, kernel)
    learner = C50Learner(encode_cases(frame), ModelSettings())
    with monkeypatch.context() as patch, track_progress(progress), pytest.raises(CancelledError):
        patch.setattr(module, kernel, lambda *arguments: progress.cancel() or original(*arguments))
        learner.fit(None)
    assert learner.fit(None).model.size == C50Classifier().fit(*split_target(frame)).size_


def test_second_process_loads_kernels_from_cache():
    program = """
from numba.core import event
from analytics import C50Classifier
from benchmarks.tables import make_mixed_table
frame = make_mixed_table(2000)
with event.install_recorder("numba:compile") as compiled:
    print(C50Classifier(rules=True, trials=3).fit(frame.drop(columns="target"), frame["target"]).size_)
print(len(compiled.buffer))
"""
    size = C50Classifier(rules=True, trials=3).fit(*split_target(make_mixed_table(2000))).size_
    process = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    assert process.stdout.split() == [str(size), "0"]
