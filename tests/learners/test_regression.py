"""What every regression method must do."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.explain.splits import score_splits
from analytics.learners.base import PruningOutcome
from analytics.learners.edits import apply_edits, create_binary_split
from analytics.learners.registry import METHODS
from analytics.learners.settings import ModelSettings
from analytics.learners.training import train_model
from analytics.models.conditions import build_branch_conditions
from analytics.models.coverage import find_node_rows
from analytics.models.node_paths import to_named_condition
from analytics.models.stored_conditions import Edit

from .support import assert_same_tree, build_cases, build_learner, evaluate_node, fit_method, make_numeric_table

REGRESSION_METHODS = [name for name, spec in METHODS.items() if spec.has_regression and name != "scorecard"]
every_method = pytest.mark.parametrize("method", REGRESSION_METHODS)


@pytest.fixture
def frame():
    return make_numeric_table().drop(columns="shop")


def assert_nodes_hold_observed_means(tree, cases):
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights
    for node in range(len(tree.field)):
        rows = find_node_rows(tree, cases.fields, cases.inputs, node)[0]
        assert tree.counts[node, 0] == pytest.approx(weights[rows].sum())
        assert tree.values[node, 0] == pytest.approx(np.average(cases.labels[rows], weights=weights[rows]))


@every_method
def test_nodes_hold_weighted_means(method, frame):
    weights = np.random.default_rng(0).integers(4, size=len(frame))
    fit = fit_method(method, frame, weights)
    assert fit.model.size > 4
    assert_nodes_hold_observed_means(fit.tree, build_cases(frame, weights))


@every_method
def test_weights_act_as_repeated_rows_in_any_order(method, frame):
    weights = np.random.default_rng(0).integers(1, 4, len(frame))
    repeated = frame.loc[frame.index.repeat(weights)].sample(frac=1, random_state=0)
    assert_same_tree(fit_method(method, frame, weights).tree, fit_method(method, repeated).tree)


@every_method
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e12), (1e-12, 0), (1e-200, 0), (1e90, 0), (2**-20, -1e6)])
def test_offset_and_scale_do_not_change_the_tree(method, frame, scale, offset):
    frame["target"] = (frame.target * 64).round() / 64  # exact after the offset
    expected = fit_method(method, frame)
    actual = fit_method(method, frame.assign(target=frame.target * scale + offset))
    assert_same_tree(actual.tree.with_values(expected.tree.values), expected.tree)
    np.testing.assert_allclose((actual.tree.values - offset) / scale, expected.tree.values, atol=1e-3)
    assert actual.estimated_error == pytest.approx(expected.estimated_error, abs=1e-4)
    pd.testing.assert_frame_equal(actual.model.importance(), expected.model.importance(), atol=1e-3)


@every_method
@pytest.mark.parametrize(("row_count", "min_rows"), [(200, 10), (3000, 30)])
def test_extreme_values_do_not_give_tiny_segments(method, row_count, min_rows):
    frame = make_numeric_table(row_count).drop(columns="shop")
    frame["target"] = np.exp(frame.target)
    frame.loc[frame.amount.nlargest(3).index, "target"] = 1e7
    learner = build_learner(method, frame)
    assert learner.get_unpruned_tree().node_weights.min() >= min_rows
    assert_nodes_hold_observed_means(learner.fit(None).tree, learner.cases)


@every_method
def test_a_noiseless_target_is_reproduced_exactly(method):
    frame = pd.DataFrame({"plan": np.repeat(list("abcd"), 50), "other": np.tile(range(50), 4)})
    frame["target"] = frame.plan.map({"a": 0.0, "b": 0.1, "c": 0.1, "d": 0.7})
    model = fit_method(method, frame).model
    assert model.size == 3
    assert np.array_equal(model.score(frame).prediction, frame.target)


@every_method
def test_missing_values_can_have_their_own_branch(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.where(np.arange(400) < 100, np.nan, rng.normal(size=400))})
    frame["target"] = 10 * frame.x.isna() + rng.normal(size=400)
    predicted = fit_method(method, frame).model.score(pd.DataFrame({"x": [np.nan, 0.0]})).prediction
    assert predicted.tolist() == pytest.approx([frame.target[:100].mean(), 0], abs=0.5)


@every_method
def test_a_constant_fold_gives_one_leaf(method, frame):
    fit = fit_method(method, frame.assign(target=0.3))
    assert fit.tree.values.tolist() == [[0.3]]


@every_method
def test_evaluate_splits_reproduces_every_split(method, frame):
    learner = build_learner(method, frame)
    tree, cases = learner.fit(None).tree, learner.cases
    for node in np.flatnonzero(tree.child_count):
        evaluation, children = score_splits(learner, tree, node), tree.get_children(node)
        best, *others = evaluation.candidates
        assert evaluation.chosen_field == best.field == tree.field[node]
        assert list(best.branches) == build_branch_conditions(tree, cases.fields, node)
        assert len(best.scores) == len(evaluation.measures)
        np.testing.assert_allclose(best.moments.means, tree.values[children, 0])
        rows = find_node_rows(tree, cases.fields, cases.inputs, node)[0]
        assert evaluation.impurity == pytest.approx(cases.labels[rows].var())
        if method != "chaid":  # a field with a higher score must say why it lost
            assert all(other.remark for other in others if other.scores[-1] > best.scores[-1] + 1e-9)


@every_method
def test_pruning_results_agree_with_the_outcomes(method, frame):
    pruning = fit_method(method, frame).pruning
    is_kept, is_pruned = pruning.outcome == PruningOutcome.KEPT, pruning.outcome == PruningOutcome.PRUNED
    assert is_kept.any() and is_pruned.any()
    assert (pruning.as_subtree[is_kept] <= pruning.as_leaf[is_kept] + 1e-9).all()
    assert (pruning.as_subtree[is_pruned] >= pruning.as_leaf[is_pruned] - 1e-9).all()


@every_method
@pytest.mark.parametrize("max_depth", [None, 1])
def test_edits_regrow_with_observed_means(method, frame, max_depth):
    cases, settings = build_cases(frame), ModelSettings(method=method, max_depth=max_depth)
    fit = train_model(cases, settings)
    branches = tuple(to_named_condition(each, cases.fields) for each in create_binary_split(cases, fit.tree, 0, 1, 2.0))
    edited = apply_edits(fit, cases, settings, [Edit(place=(), branches=branches)]).fit
    assert edited.tree.field[0] == 1
    assert (edited.model.size > 2) == (max_depth is None)
    assert_nodes_hold_observed_means(edited.tree, cases)
    leaf = apply_edits(fit, cases, settings, [Edit(place=(), branches=())]).fit.model
    np.testing.assert_allclose(leaf.score(frame).prediction, frame.target.mean())


@pytest.mark.parametrize("method", ["segment", "cart"])
def test_grouped_folds_do_not_reward_memorizing_customers(method):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100, dtype=np.int32), 10)
    frame = pd.DataFrame(rng.normal(size=(100, 4))[groups], columns=["a", "b", "c", "target"])
    cases, settings = build_cases(frame), ModelSettings(method=method)
    assert train_model(cases, settings).model.size > 20
    assert train_model(replace(cases, groups=groups), settings).model.size <= 3


@pytest.mark.parametrize("method", ["c50", "quest", "textbook"])
def test_methods_without_regression_refuse_a_numeric_target(method, frame):
    with pytest.raises(DataError, match=r"predicts classes, but the target is a number\. Band the target"):
        train_model(build_cases(frame), ModelSettings(method=method))


def test_costs_of_a_former_target_are_ignored(frame):
    actual = evaluate_node(build_learner("cart", frame, costs=(("yes", "no", 3),), class_weight="balanced"))
    assert actual.candidates[0].scores == evaluate_node(build_learner("cart", frame)).candidates[0].scores
