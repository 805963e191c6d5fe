"""The behaviour that the five level-wise methods share."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.core.progress import CancelledError, Progress, track_progress
from analytics.errors import DataError
from analytics.learners.base import PruningOutcome
from analytics.learners.levelwise import grower
from analytics.models.conditions import PathConditions, build_branch_conditions, match_conditions
from analytics.models.tree import LEAF
from tests.learners.support import (
    METHODS,
    assert_same_tree,
    build_learner,
    evaluate_node,
    fit_method,
    load_sample,
    make_mixed_table,
)

pytestmark = pytest.mark.parametrize("method", METHODS)


def assert_node_counts(method_learner, tree):
    """Assert that each node's conditions select exactly its counted rows, and that the leaves partition the rows."""
    cases = method_learner.cases
    masks = np.array(
        [
            match_conditions(path, cases.inputs)
            for path in map(PathConditions(tree, cases.fields).get_conditions, range(len(tree.field)))
        ]
    )
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights
    if (weights % 1).any():
        weights = weights / weights[weights > 0].mean()
    np.testing.assert_allclose(masks @ (np.eye(cases.class_count)[cases.labels] * weights[:, None]), tree.counts)
    assert (masks[tree.find_leaves()].sum(axis=0) == 1).all()
    np.testing.assert_allclose(tree.values.sum(axis=1), 1)
    return masks


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_growth_matches_the_split_evaluation_at_every_node(method, classes):
    method_learner = build_learner(method, make_mixed_table(classes=classes), min_cases=15, alpha=1.0)
    tree = method_learner.get_unpruned_tree()
    masks = assert_node_counts(method_learner, tree)
    assert tree.count_leaves() > 5
    for node in np.flatnonzero(tree.field != LEAF):
        evaluation = evaluate_node(method_learner, masks[node])
        assert evaluation.chosen_field == evaluation.candidates[0].field == tree.field[node]
        assert list(evaluation.candidates[0].branches) == build_branch_conditions(
            tree, method_learner.cases.fields, node
        )
        np.testing.assert_allclose(evaluation.candidates[0].counts, tree.counts[tree.get_children(node)])
        assert {len(each.scores) for each in evaluation.candidates} == {len(evaluation.measures)}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(rows=st.integers(1, 90), classes=st.integers(1, 6), seed=st.integers(0, 999), scale=st.sampled_from([1, 0.37]))
def test_any_small_table_gives_a_valid_tree(method, rows, classes, seed, scale):
    rng = np.random.default_rng(seed)
    frame = (
        make_mixed_table(100, seed=seed)
        .head(rows)
        .assign(constant=1.0, absent=np.nan, huge=rng.choice([-1e308, 1e308], rows))
    )
    frame["target"] = rng.integers(classes, size=rows).astype(str)
    weights = np.append(1, rng.integers(0, 4, rows - 1)) * scale
    method_learner = build_learner(method, frame, weights)
    assert_node_counts(method_learner, method_learner.get_unpruned_tree())
    fit = method_learner.fit(None)
    assert_node_counts(method_learner, fit.tree)
    assert 0 <= fit.estimated_error <= 1
    assert np.isfinite(fit.model.predict(method_learner.cases.inputs).probabilities).all()


def test_sizes_shrink_the_tree_consistently_with_the_pruning_results(method):
    method_learner = build_learner(method, make_mixed_table(1500))
    fits = [method_learner.fit(size) for size in method_learner.list_sizes()]
    sizes = [fit.model.size for fit in fits]
    assert sizes[0] > sizes[-1]
    assert method == "textbook" or sizes == sorted(sizes, reverse=True)
    for fit in fits:
        _measure, as_leaf, as_subtree, outcome = fit.pruning
        assert ((outcome == PruningOutcome.KEPT) == (fit.tree.field != LEAF)).all()
        assert ((outcome == PruningOutcome.NEVER_SPLIT) == np.isnan(as_subtree)).all()
        assert (as_subtree <= as_leaf + 1e-9)[outcome == PruningOutcome.KEPT].all()
        if method != "segment":  # its leaf limit may fall between two tests that improve the loss only together
            assert (as_subtree >= as_leaf * (1 - 1e-9))[outcome == PruningOutcome.PRUNED].all()


def test_explicit_size_reproduces_the_automatically_sized_tree(method):
    method_learner = build_learner(method, make_mixed_table())
    chosen = method_learner.fit(None)
    assert_same_tree(chosen.tree, method_learner.fit(chosen.size).tree)


def test_max_depth_and_min_cases_are_enforced(method):
    tree = build_learner(method, make_mixed_table(1500), max_depth=2, min_cases=70).get_unpruned_tree()
    assert len(tree.find_path(len(tree.field) - 1)) == 3
    assert tree.counts.sum(axis=1).min() >= 70


def test_integer_weights_equal_repeated_rows_in_any_order(method):
    frame, weights = make_mixed_table(400, classes=3), np.random.default_rng(0).integers(0, 4, 400)
    frame = frame.astype({"shop": "category"})
    repeated = frame.loc[frame.index.repeat(weights)].sample(frac=1, random_state=0)
    assert_same_tree(fit_method(method, frame, weights).tree, fit_method(method, repeated).tree)


def test_fractional_weights_are_scale_invariant(method):
    frame, weights = make_mixed_table(), np.random.default_rng(0).uniform(0.5, 2, 600)
    small, large = fit_method(method, frame, weights / 1024).tree, fit_method(method, frame, weights * 1024).tree
    assert small.count_leaves() > 2
    assert_same_tree(small, large)


def test_all_zero_weights_are_rejected(method):
    with pytest.raises(DataError, match="weight above zero"):
        build_learner(method, make_mixed_table(), np.zeros(600))


def test_no_fields_give_a_single_leaf(method):
    frame = make_mixed_table()[["target"]]
    assert fit_method(method, frame).model.size == 1
    assert evaluate_node(build_learner(method, frame)).chosen_field is None


def test_empty_node_has_no_split_candidates(method):
    evaluation = evaluate_node(build_learner(method, make_mixed_table()), np.zeros(600, bool))
    assert (evaluation.candidates, evaluation.chosen_field) == ((), None)


@pytest.mark.parametrize("cost_settings", [{"class_weight": "balanced"}, {"costs": (("bad", "good", 5.0),)}])
def test_costs_raise_recall_and_keep_probabilities_calibrated(method, cost_settings):
    frame = load_sample("credit_data")
    bad = frame.target == "bad"
    unweighted, weighted = fit_method(method, frame), fit_method(method, frame, **cost_settings)
    recalls = [(fit.model.score(frame).prediction[bad] == "bad").mean() for fit in (unweighted, weighted)]
    assert recalls[1] > recalls[0] + 0.1
    assert weighted.tree.counts[0].tolist() == [bad.sum(), (~bad).sum()]
    probabilities = weighted.model.predict(build_learner(method, frame).cases.inputs).probabilities
    assert probabilities[:, 0].mean() == pytest.approx(bad.mean(), abs=0.005)


def test_ordered_categories_split_into_contiguous_ranges(method):
    method_learner = build_learner(method, make_mixed_table(1500)[["grade", "plan", "target"]])
    tree = method_learner.get_unpruned_tree()
    tests = np.flatnonzero(tree.field == 0)
    assert len(tests)
    for node in tests:
        assert (np.diff(tree.routes[tree.route_start[node] :][:5]) >= 0).all()


def test_thresholds_are_values_of_the_data_at_full_precision(method):
    days = np.repeat([20180128, 20180129, 20180130, 20180131], 30)
    tree = fit_method(method, pd.DataFrame({"day": days, "target": days > 20180129})).tree
    assert tree.upper[1:].tolist() == [20180129, np.inf]


def test_missing_and_unseen_values_take_the_largest_branch_if_training_had_none(method):
    for values, unseen in (([1.0, 2.0], [np.nan]), (["a", "b"], [None, "new"])):
        frame = pd.DataFrame({"x": np.repeat(values, [40, 80]), "target": np.repeat(["few", "many"], [40, 80])})
        scored = fit_method(method, frame).model.score(pd.DataFrame({"x": unseen}))
        assert (scored.prediction == "many").all() and scored.rule.notna().all()


def test_thousands_of_categories(method):
    rng = np.random.default_rng(0)
    shop = rng.integers(2000, size=30_000)
    frame = pd.DataFrame({"shop": shop.astype(str), "target": (shop % 2 == 0) ^ (rng.random(30_000) < 0.05)})
    method_learner = build_learner(method, frame, min_cases=5)
    assert (
        method_learner.fit(None).model.predict(method_learner.cases.inputs).labels == method_learner.cases.labels
    ).mean() > 0.94


def test_neither_threads_nor_batches_change_the_tree(method, monkeypatch):
    frame = make_mixed_table(1500)
    monkeypatch.setenv("PONKAN_THREADS", "1")
    expected = fit_method(method, frame).tree
    monkeypatch.setenv("PONKAN_THREADS", "3")
    monkeypatch.setattr(grower, "BATCH_SIZE", 3000)
    shared = build_learner(method, frame)
    with ThreadPoolExecutor(3) as executor:
        for fit in executor.map(shared.fit, [None] * 3):
            assert_same_tree(expected, fit.tree)


def test_fit_reports_progress_and_can_be_cancelled_and_retried(method):
    class CancellingProgress(Progress):
        def report(self, stage, share=None):
            super().report(stage, share)
            if share:
                self.cancel()

    method_learner = build_learner(method, make_mixed_table(1500))
    with track_progress(CancellingProgress()) as handle, pytest.raises(CancelledError):
        method_learner.fit(None)
    assert 0 < handle.share < 1
    assert_same_tree(method_learner.fit(None).tree, fit_method(method, make_mixed_table(1500)).tree)
