"""The course's worked examples."""

import numpy as np
import pytest

from analytics.learners.base import PruningOutcome
from tests.learners.support import (
    build_learner,
    evaluate_node,
    expand_counts,
    fit_method,
    index_candidates,
    load_sample,
)


def compute_gains(tree_learner, rows=None):
    contest = evaluate_node(tree_learner, rows)
    scores = {name: round(item.scores[0], 3) for name, item in index_candidates(tree_learner, contest).items()}
    return round(contest.impurity, 3), scores, tree_learner.cases.fields[contest.chosen_field].name


def test_gains_at_the_root():
    expected = {"年龄": 0.247, "出账收入": 0.029, "智能机": 0.152, "信用等级": 0.048}
    assert compute_gains(build_learner("textbook", load_sample("textbook_churn"))) == (0.940, expected, "年龄")


def test_gains_in_the_youngest_age_branch():
    frame = load_sample("textbook_churn")
    expected = {"出账收入": 0.571, "智能机": 0.971, "信用等级": 0.020}
    assert compute_gains(build_learner("textbook", frame), frame["年龄"] == "<=30") == (0.971, expected, "智能机")


def test_rules_match_the_worked_example():
    model = fit_method("textbook", load_sample("textbook_churn")).model

    def get_categories(rule):
        return tuple(model.fields[item.field].categories[code] for item in rule.conditions for code in item.categories)

    assert {get_categories(rule): model.classes[rule.label] for rule in model.numbered_rules} == {
        ("<=30", "否"): "否",
        ("<=30", "是"): "是",
        ("31-40",): "是",
        (">40", "良好"): "否",
        (">40", "一般"): "是",
    }


def test_pruning_estimates_match_the_worked_example():
    tree_learner = build_learner("textbook", expand_counts({"a": (4, 2), "b": (1, 1), "c": (4, 2)}))
    fit = tree_learner.fit(0.75)
    assert tree_learner.get_unpruned_tree().count_leaves() == 3
    assert fit.pruning.outcome.tolist() == [PruningOutcome.PRUNED]
    assert (fit.pruning.as_leaf[0], fit.pruning.as_subtree[0]) == pytest.approx((0.504, 0.605), abs=5e-4)
    assert fit.estimated_error == fit.pruning.as_leaf[0]


@pytest.mark.parametrize(("counts", "estimate"), [((4, 2), 0.555), ((1, 1), 0.907), ((9, 5), 0.504)])
def test_leaf_error_estimate_matches_the_worked_example(counts, estimate):
    assert fit_method("textbook", expand_counts({"a": counts})).estimated_error == pytest.approx(estimate, abs=5e-4)


def test_splits_on_gain_and_not_on_gain_ratio():
    frame = load_sample("textbook_churn").assign(row=list("abcdefghijklmn"))
    assert compute_gains(build_learner("textbook", frame))[2] == "row"


@pytest.mark.parametrize(
    ("min_cases", "branches"),
    [
        (1, [[9, 1], [1, 7], [1, 1], [0, 2], [3, 2]]),
        (4, [[9, 1], [1, 7], [3, 2], [1, 3]]),
        (5, [[10, 4], [1, 7], [3, 2]]),
    ],
)
def test_small_categories_share_a_branch_or_join_the_largest_and_missing_is_a_category(min_cases, branches):
    frame = expand_counts({"a": (9, 1), "b": (1, 7), "c": (1, 1), "d": (0, 2), None: (3, 2)})
    np.testing.assert_array_equal(
        build_learner("textbook", frame, min_cases=min_cases, max_depth=1).get_unpruned_tree().counts[1:], branches
    )
