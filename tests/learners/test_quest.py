from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from tests.learners.support import build_learner, evaluate_node, expand_counts, index_candidates, make_mixed_table


def test_field_selection_is_unbiased_by_cardinality():
    rng, table_count = np.random.default_rng(0), 300
    wins = {"quest": Counter(), "cart": Counter()}
    for _table in range(table_count):
        frame = pd.DataFrame(
            {
                "flag": rng.choice(["no", "yes"], 300),
                "twenty categories": rng.integers(20, size=300).astype(str),
                "three values": rng.integers(3, size=300),
                "continuous": rng.normal(size=300),
                "target": rng.integers(2, size=300),
            }
        )
        for method, counter in wins.items():
            counter[frame.columns[evaluate_node(build_learner(method, frame)).chosen_field]] += 1
    assert len(wins["quest"]) == 4
    assert stats.chisquare(list(wins["quest"].values())).pvalue > 0.01
    assert wins["cart"]["twenty categories"] > 0.7 * table_count


@pytest.mark.parametrize("classes", [2, 4])
def test_anova_and_chi_square_match_scipy(classes):
    frame = make_mixed_table(300, classes)
    tree_learner = build_learner("quest", frame)
    candidates = index_candidates(tree_learner, evaluate_node(tree_learner))
    anova = stats.f_oneway(*(group.dropna() for _name, group in frame.amount.groupby(frame.target)))
    pearson = stats.chi2_contingency(pd.crosstab(frame.plan, frame.target), correction=False)
    assert candidates["amount"].scores[:2] == pytest.approx((anova.statistic, anova.pvalue), rel=1e-7, abs=0)
    assert candidates["plan"].scores[:2] == pytest.approx((pearson.statistic, pearson.pvalue), rel=1e-7, abs=0)


def test_levene_test_selects_the_field_when_means_are_equal():
    rng = np.random.default_rng(0)
    half = rng.normal(size=200) * np.repeat([1, 3], 100)
    target = np.tile(np.repeat([0, 1], 100), 2)
    frame = pd.DataFrame({"noise": rng.normal(size=400), "spread": np.append(half, -half), "target": target})
    contest = evaluate_node(build_learner("quest", frame))
    levene = stats.levene(frame.spread[target == 0], frame.spread[target == 1], center="mean")
    assert contest.chosen_field == 1
    assert contest.candidates[0].scores[1:] == pytest.approx((1, levene.pvalue), rel=1e-7, abs=0)


@pytest.mark.parametrize("weight", [1.0, 4.0])
def test_threshold_is_where_the_normal_densities_cross(weight):
    rng = np.random.default_rng(0)
    low, high = rng.normal(0, 1, 700), rng.normal(3, 2, 300)
    frame = pd.DataFrame({"x": np.append(low, high), "target": np.repeat(["low", "high"], [700, 300])})

    def compute_density(x, values):
        return len(values) * stats.norm.pdf(x, values.mean(), values.std(ddof=1))

    crossing = optimize.brentq(lambda x: compute_density(x, low) - weight * compute_density(x, high), 0, 3)
    tree = build_learner("quest", frame, class_weight=(("high", weight),)).get_unpruned_tree()
    assert tree.upper[1] == frame.x[frame.x <= crossing].max()


def test_multiple_classes_are_grouped_into_two_superclasses():
    rng = np.random.default_rng(0)
    target = np.repeat(np.arange(4), 100)
    frame = pd.DataFrame({"x": np.array([20, 0, 22, 1])[target] + rng.normal(size=400), "target": target})
    assert build_learner("quest", frame).get_unpruned_tree().counts[1].tolist() == [0, 100, 0, 100]


def test_categories_split_by_discriminant_score_and_missing_joins_the_similar_branch():
    frame = expand_counts({"a": (45, 5), "b": (4, 46), "c": (48, 2), "d": (8, 42), None: (1, 19)})
    (candidate,) = evaluate_node(build_learner("quest", frame)).candidates
    assert {(branch.categories, branch.or_missing) for branch in candidate.branches} == {
        (frozenset({0, 2}), False),
        (frozenset({1, 3}), True),
    }
