import numpy as np
import pytest

from analytics.explain.one_row import explain_row
from analytics.explain.pruning import explain_pruning
from analytics.explain.splits import SplitStatus, classify_split, compute_gain
from analytics.learners.base import PruningOutcome, SplitCandidate


def test_gain_matches_the_textbook_example_and_omits_empty_branches():
    counts = np.array([[2.0, 3], [0, 0], [4, 0], [3, 2]])
    calculation = compute_gain(SplitCandidate(0, (), ("sunny", "foggy", "overcast", "rainy"), counts))
    assert calculation.branches == ("sunny", "overcast", "rainy")
    assert calculation.branch_entropies == pytest.approx([0.971, 0, 0.971], abs=5e-4)
    assert (calculation.entropy_before, calculation.gain) == pytest.approx((0.940, 0.247), abs=5e-4)


def test_split_status_compares_the_tested_field_with_the_best_field(study):
    tree = study.tree
    field, leaf = tree.field[0], len(tree.field) - 1
    assert classify_split(tree, 0, field) == SplitStatus.BEST_SPLIT
    assert classify_split(tree, 0, field + 1) == classify_split(tree, 0, None) == SplitStatus.CHOSEN_ON_OTHER_ROWS
    assert classify_split(tree, leaf, field) == SplitStatus.SPLIT_REMOVED
    assert classify_split(tree, leaf, None) == SplitStatus.NO_VALID_SPLIT


def test_pruning_is_explained_only_for_the_fitted_tree(study):
    decision = explain_pruning(study.fit, study.tree, 0)
    assert decision.outcome == PruningOutcome.KEPT and decision.subtree_cost < decision.leaf_cost
    assert explain_pruning(study.fit, study.tree._replace(field=study.tree.field + 1), 0) is None


def test_path_ends_at_the_test_of_a_missing_value(study):
    explanation = explain_row(study.model, {})
    path = explanation.reason
    assert (path.nodes, path.missing_field, explanation.trials) == ([0], study.tree.field[0], [])
    assert sum(path.branch_weights.values()) == pytest.approx(1)


def test_matching_rules_include_the_deciding_rule(study):
    model = study.under(study.analysis.with_setting("model.rules", True)).model
    frame = study.prepared.frame.head(20)
    scores = model.score(frame).dropna()
    assert len(scores) > 0
    for index, scored in scores.iterrows():
        explanation = explain_row(model, frame.loc[index].to_dict())
        assert model.classes[explanation.prediction.label] == scored["prediction"]
        assert scored["rule"] in explanation.reason.numbers
