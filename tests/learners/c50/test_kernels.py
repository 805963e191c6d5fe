"""The kernels against naive versions."""

import math

import numba
import numpy as np
import pytest

from analytics.learners.c50.entropy import build_stirling_table, compute_log_stirling, xlogx
from analytics.learners.c50.error_estimates import with_prune_confidence
from analytics.learners.c50.learner import C50Learner
from analytics.learners.c50.rule_candidates import generate_candidates, sort_rows_by_leaf, unpack_rows
from analytics.learners.c50.rule_sets import select_rules
from analytics.learners.c50.training import count_training_errors, prepare_training, prune_tree
from analytics.learners.c50.tree_builder import convert_to_tree, grow_tree
from analytics.learners.settings import ModelSettings
from analytics.models.conditions import PathConditions, match_conditions
from analytics.models.routing import count_node_classes
from tests.learners.c50.naive import (
    NaiveC50,
    compute_description_length,
    count_partitions,
    generalize_rule,
    prune_globally,
)
from tests.learners.c50.tables import encode_cases, generate_table, split_target


def assert_same_tree(tree, index, node):
    assert tree.counts[index] == pytest.approx(node.counts, abs=1e-7)
    assert tree.child_count[index] == len(node.children)
    if node.children:
        assert tree.field[index] == node.field
    for child, expected in zip(tree.get_children(index), node.children, strict=True):
        assert_same_tree(tree, child, expected)


@pytest.mark.parametrize("seed", range(12))
def test_growth_and_pruning_match_naive(seed):
    frame = generate_table(seed, class_count=2 + seed % 3, missing_rate=0.12 * (seed % 2))
    cases = encode_cases(frame, np.random.default_rng(seed).uniform(0.2, 3, len(frame)) if seed % 4 == 3 else None)
    grouping, min_cases = seed % 5 != 4, 2 + seed // 9
    naive = NaiveC50(cases, min_cases, grouping)
    learner = C50Learner(cases, ModelSettings(min_cases=min_cases, group_categories=grouping, global_pruning=False))
    assert_same_tree(learner.get_unpruned_tree(), 0, naive.grow_tree(naive.weights))
    for confidence in (0.5, 0.9):
        expected = naive.prune_tree(naive.grow_tree(naive.weights), naive.weights, 1 - confidence)
        pruning = learner.fit(confidence).pruning
        assert (pruning.as_subtree if expected.children else pruning.as_leaf)[0] == pytest.approx(expected.estimate)


@pytest.mark.parametrize("seed", range(4))
def test_global_pruning_matches_naive(seed):
    cases = encode_cases(generate_table(seed, 300, 2 + seed % 2, numbers_only=True))
    naive = NaiveC50(cases)
    locally_pruned = naive.prune_tree(naive.grow_tree(naive.weights), naive.weights, 0.5)
    tree = C50Learner(cases, ModelSettings()).fit(0.5).tree
    assert_same_tree(tree, 0, prune_globally(locally_pruned))


@pytest.mark.parametrize("class_count", [2, 5])
def test_split_scores_match_exhaustive_search(class_count):
    cases = encode_cases(generate_table(class_count, 2500, class_count, missing_rate=0.1))
    fractions = np.random.default_rng(0).choice([0.3, 1.0], len(cases))
    evaluation = C50Learner(cases, ModelSettings()).evaluate_splits(np.arange(len(cases)), fractions)
    naive = NaiveC50(cases)
    expected = naive.find_splits(fractions)
    actual = {candidate.field: candidate for candidate in evaluation.candidates if candidate.scores[0] >= 1e-4}
    assert actual.keys() == expected.keys()
    assert evaluation.chosen_field == naive.choose_split(fractions)[0] == evaluation.candidates[0].field
    for field, (gain, split_information, _count, branches) in expected.items():
        assert actual[field].scores == pytest.approx((gain, split_information, gain / split_information))
        assert np.array_equal([branch.match_rows(cases.inputs) for branch in actual[field].branches], branches)
        assert actual[field].counts.sum() == pytest.approx(fractions.sum())


@pytest.mark.parametrize("seed", range(4))
def test_rule_generalization_and_selection_match_naive(seed):
    frame = generate_table(seed, 400, 2 + seed % 2, missing_rate=0.05 * (seed // 2), numbers_only=True)
    cases = encode_cases(frame)
    training = prepare_training(cases, ModelSettings(rules=True), None)
    nodes = grow_tree(training.table, training.limits, training.rows)
    nodes = prune_tree(training, with_prune_confidence(training.limits, 0.75), nodes, training.rows)
    tree = convert_to_tree(training.table, nodes, nodes.counts)
    rows = sort_rows_by_leaf(training, tree, training.rows)
    candidates = generate_candidates(training, nodes, tree, rows)

    distinct_counts = split_target(frame)[0].nunique().to_numpy()
    costs = math.log2(len(distinct_counts)) + np.where(
        distinct_counts > 2, 1 + np.log2(np.maximum(distinct_counts - 1, 1)) / 2, 0
    )
    paths, expected = PathConditions(tree, cases.fields), set()
    for node in range(1, len(tree.field)):
        path, label = (
            [paths.get_branch_condition(step) for step in tree.find_path(node)[1:]],
            tree.counts[node].round(8).argmax(),
        )
        is_correct = cases.labels == label
        kept, is_worth_cost = generalize_rule(
            [c.match_rows(cases.inputs) for c in path], is_correct, [costs[c.field] for c in path]
        )
        cover = match_conditions([path[index] for index in kept], cases.inputs)
        if is_worth_cost and (is_correct[cover].sum() + 1) / (cover.sum() + 2) >= 0.95 * is_correct.mean():
            expected.add((label, frozenset(path[index] for index in kept), cover.sum()))
    assert {
        (rule.label, frozenset(rule.conditions), len(unpack_rows(rule.word_indices, rule.masks))) for rule in candidates
    } == expected

    errors = count_training_errors(training, nodes, training.rows)
    selected = {candidate.conditions for candidate in select_rules(candidates, rows, 2.0, errors)}

    def compute_length(selection):
        rules = [
            (
                rule.label,
                math.floor(1000 * (rule.correct_weight + 1) / (rule.correct_weight + rule.error_weight + 2) + 0.5),
                rule.cost_bits + math.log2(len(rule.conditions)),
                match_conditions(rule.conditions, cases.inputs),
            )
            for rule in candidates
            if rule.conditions in selection
        ]
        class_count = cases.class_count
        return compute_description_length(
            rules, cases.labels, class_count, (errors + class_count - 1) / (len(cases) + class_count)
        )

    assert 1 < len(selected) < len(candidates)
    assert (
        min(compute_length(selected ^ {candidate.conditions}) for candidate in candidates)
        > compute_length(selected) - 0.011
    )


@pytest.mark.parametrize(
    "values",
    [
        np.array([0.0, -0.0, np.nan, -1e300, 1e-300, 3, 3, -2]),
        1.7e9 + np.random.default_rng(0).integers(0, 500, 5000) * 2.0**-22,  # equal in all their leading bits
        1 + np.random.default_rng(0).integers(0, 2**23, 5000) * 2.0**-52,  # a few are equal in their leading bits
    ],
)
def test_ranks_match_pandas_dense_rank(values):
    frame = generate_table(0, len(values))[["target"]].assign(number=values)
    table = prepare_training(encode_cases(frame), ModelSettings(), None).table
    assert np.array_equal(table.ranks[0], frame["number"].rank(method="dense").fillna(0) - 1)
    assert np.array_equal(values[table.rank_rows], np.unique(values[values == values]))


def test_xlogx_matches_log2():
    compiled = numba.njit(lambda value: xlogx(value))
    assert compiled(0.0) == 0
    for value in (1e-12, 0.05, 0.7071, 1.0, 1.4143, 3.0, 12345.678, 1e9):
        assert compiled(value) == pytest.approx(value * math.log2(value), rel=1e-12)


def test_routing_training_rows_reproduces_node_counts():
    cases = encode_cases(generate_table(1, 1000, 3, missing_rate=0.15))
    tree = C50Learner(cases, ModelSettings()).get_unpruned_tree()
    assert count_node_classes(tree, cases.inputs, cases.labels, np.ones(1000)) == pytest.approx(tree.counts)


@pytest.mark.parametrize(
    ("item_count", "group_count"), [(5, 2), (255, 40), (256, 2), (300, 17), (300, 150), (300, 299)]
)
def test_log_stirling_matches_exact_value(item_count, group_count):
    expected = math.log2(count_partitions(item_count, group_count))
    assert compute_log_stirling.py_func(build_stirling_table(), item_count, group_count) == pytest.approx(
        expected, abs=1e-3
    )
