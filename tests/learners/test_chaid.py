import warnings
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from analytics.learners.base import PruningOutcome
from tests.learners.support import build_learner, evaluate_node, expand_counts, fit_method, load_sample

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Imports of optional packages")
    import CHAID

LOW, MIDDLE, HIGH = (90, 10), (60, 40), (20, 80)


def get_branch_labels(tree_learner, candidate):
    names = tree_learner.cases.fields[candidate.field].categories
    return ["".join(names[code] for code in sorted(branch.categories)) for branch in candidate.branches]


def evaluate_single_field(counts, ordered=False, **settings):
    frame = expand_counts(counts)
    tree_learner = build_learner("chaid", frame.assign(x=pd.Categorical(frame.x, ordered=ordered)), **settings)
    (candidate,) = evaluate_node(tree_learner).candidates
    return get_branch_labels(tree_learner, candidate), candidate


@pytest.mark.parametrize("kind", ["nominal", "ordinal"])
@pytest.mark.parametrize("classes", [2, 3])
def test_merging_matches_the_chaid_package(kind, classes):
    rng, names = np.random.default_rng(classes), list("abcdefgh")
    for _table in range(10):
        codes = rng.integers(8, size=1500)
        signal = rng.normal(0, 0.4, 8)[codes] + rng.normal(size=1500)
        frame = pd.DataFrame({"x": codes, "target": pd.qcut(signal, classes, labels=False)})
        reference = CHAID.Tree.from_pandas_df(frame, {"x": kind}, "target", max_depth=1, min_child_node_size=1)
        split = reference.tree_store[0].split
        tree_learner = build_learner(
            "chaid", frame.assign(x=pd.Categorical.from_codes(codes, names, ordered=kind == "ordinal"))
        )
        (actual,) = evaluate_node(tree_learner).candidates
        expected = ["".join(names[int(code)] for code in sorted(group)) for group in split.split_map]
        assert sorted(get_branch_labels(tree_learner, actual)) == sorted(expected)
        assert actual.scores[:3] == pytest.approx((split.score, split.dof, split.p), rel=1e-6)


def test_a_whole_tree_matches_the_chaid_package_where_no_adjustment_applies():
    churn = load_sample("mlc_churn")
    flags = {
        "abroad": churn.international_plan == "yes",
        "mail": churn.voice_mail_plan == "yes",
        "talker": churn.total_day_minutes > 240,
        "caller": churn.number_customer_service_calls > 3,
        "evening": churn.total_eve_minutes > 200,
    }
    frame = pd.DataFrame(flags).astype(int).assign(target=churn.target)
    limits = {"max_depth": 4, "min_child_node_size": 1, "min_parent_node_size": 2}
    reference = CHAID.Tree.from_pandas_df(frame, dict.fromkeys(flags, "nominal"), "target", **limits).node_predictions()
    actual = fit_method("chaid", frame, max_depth=4, min_cases=1).model.score(frame).rule
    assert len(set(zip(actual, reference, strict=True))) == len(set(actual)) == len(set(reference)) > 8


@pytest.mark.parametrize(
    ("counts", "ordered", "expected_labels", "multiplier"),
    [
        ({"a": LOW, "b": HIGH, "c": LOW, "d": MIDDLE, "e": HIGH}, False, ["ac", "be", "d"], 25),
        ({"a": LOW, "b": HIGH, "c": LOW, None: HIGH}, False, ["ac", "b"], 7),
        ({"a": LOW, "b": LOW, "c": HIGH, "d": HIGH, "e": LOW}, True, ["ab", "cd", "e"], comb(4, 2)),
        ({"a": LOW, "b": LOW, "c": HIGH, "d": HIGH, None: LOW}, True, ["ab", "cd"], comb(3, 0) + 2 * comb(3, 1)),
        ({"a": LOW, "b": LOW, "c": HIGH, "d": HIGH, None: MIDDLE}, True, ["ab", "cd", ""], comb(3, 1) + 3 * comb(3, 2)),
        ({"a": LOW, None: HIGH}, True, ["a", ""], 1),
    ],
)
def test_bonferroni_multipliers_match_kass(counts, ordered, expected_labels, multiplier):
    labels, candidate = evaluate_single_field(counts, ordered)
    test = stats.chi2_contingency(candidate.counts, correction=False)
    assert labels == expected_labels
    assert candidate.scores == pytest.approx(
        (test.statistic, test.dof, test.pvalue, test.pvalue * multiplier), rel=1e-8, abs=0
    )


@pytest.mark.parametrize("categories", [40, 200])
def test_multiplier_for_many_categories_is_the_stirling_number(categories):
    labels, candidate = evaluate_single_field(
        {f"{code:03} ": (4, 1) if code % 2 else (1, 4) for code in range(categories)}
    )
    assert candidate.scores[3] / candidate.scores[2] == pytest.approx(special.stirling2(categories, len(labels)))


def test_group_below_min_cases_merges_with_the_most_similar_group():
    counts = {"a": (200, 20), "b": (100, 100), "c": (0, 20)}
    assert evaluate_single_field(counts, min_cases=20)[0] == ["a", "b", "c"]
    assert evaluate_single_field(counts, min_cases=21)[0] == ["a", "bc"]


def test_numbers_are_cut_at_deciles():
    frame = pd.DataFrame({"x": np.arange(1, 1001), "target": np.arange(1000) // 100 % 2})
    assert fit_method("chaid", frame).tree.upper[1:].tolist() == [*range(100, 1000, 100), np.inf]


def test_an_identifier_is_not_significant():
    frame = load_sample("credit_data")[["target"]]
    assert fit_method("chaid", frame.assign(customer=frame.index.astype(str))).model.size == 1


def test_insignificant_split_is_pruned_with_a_reason():
    tree_learner = build_learner("chaid", load_sample("textbook_churn"))
    fit, contest = tree_learner.fit(0.05), evaluate_node(tree_learner)
    assert fit.pruning.outcome.tolist() == [PruningOutcome.PRUNED]
    assert fit.pruning.as_subtree[0] == pytest.approx(contest.candidates[0].scores[-1])
    assert contest.chosen_field is None and "not significant" in str(contest.candidates[0].remark)
    assert tree_learner.fit(0.2).model.size > 1
