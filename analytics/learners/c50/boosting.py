"""Boosting: each trial increases the weights of the rows that the previous trial misclassified."""

import numpy as np

from ...core.arrays import Codes, Floats
from ...core.progress import get_progress
from ...messages import Message
from ...models.predictor import BasePredictor
from ...models.routing import count_node_classes
from ...models.tree_predictor import TreePredictor
from .layout import LEAF, MIN_BRANCH_WEIGHT, Records, TreeLimits
from .nodes import NodeArrays
from .rule_sets import build_rule_set
from .training import TrainingData, classify_rows, convert_to_unweighted_tree, prune_tree
from .tree_builder import grow_tree

MIN_TRIALS = 3  # with fewer, the first is used alone
_MIN_CASE_WEIGHT = 0.001


def _build_member(
    training: TrainingData, nodes: NodeArrays, cases: Records, is_first: bool
) -> tuple[BasePredictor, Codes, Floats]:
    """Return the model for the pruned tree `nodes`, and its predicted class and vote for every training row."""
    inputs = training.cases.inputs
    if training.settings.rules:
        rules = build_rule_set(training, nodes, cases)
        return rules, *rules.cast_votes(inputs, training.loss, 0.0)[:2]
    tree = convert_to_unweighted_tree(training, nodes)
    labels, shares = classify_rows(tree, inputs, training.loss)
    if not is_first:
        tree = tree._replace(counts=count_node_classes(tree, inputs, training.cases.labels, training.weights))
    return TreePredictor(tree), labels, shares[np.arange(len(labels)), labels]


def _is_trivial(member: BasePredictor) -> bool:
    """Return whether `member` is a rule set without rules, or a tree of one node."""
    return member.size == 0 if member.tree is None else len(member.tree.field) == 1


def _drop_easy_cases(cases: Records, easy_weight: float) -> Records:
    """Return the `cases` to grow on: all of them, or, once `easy_weight` is at most 0.2, only the heavier ones."""
    is_harder = cases["weight"] > easy_weight + _MIN_CASE_WEIGHT
    return cases[is_harder] if easy_weight <= 0.2 and is_harder.any() else cases


def train_boosted_members(training: TrainingData, limits: TreeLimits, nodes: NodeArrays) -> tuple[BasePredictor, ...]:
    """Run the boosting trials and return the ensemble's members; `nodes` is the first trial's pruned tree."""
    trial_count, cases, row_count = training.settings.trials, training.rows.copy(), len(training.cases)
    leaf_count = ((nodes.records["field"] == LEAF) & (nodes.counts.sum(axis=1) >= MIN_BRANCH_WEIGHT)).sum()
    limits = limits._replace(leaves_per_row=float(1.1 * leaf_count / row_count), may_regrow=False)
    votes, members = np.zeros((training.cases.class_count, row_count)), []
    easy_weight = 1.0  # the weight of a row that no trial has misclassified
    for trial in range(trial_count):
        get_progress().report(
            Message("Boosting: trial {trial} of {trials}", trial=trial + 1, trials=trial_count), trial / trial_count
        )
        if trial:
            growth_cases = _drop_easy_cases(cases, easy_weight) if row_count > 4000 else cases
            nodes = prune_tree(training, limits, grow_tree(training.table, limits, growth_cases), cases)
        member, labels, weights = _build_member(training, nodes, cases, trial == 0)
        votes[labels, np.arange(row_count)] += weights
        if trial + 1 > trial_count / 2:  # drop the rows that the remaining trials' votes cannot correct
            vote_deficits = votes.max(axis=0)[cases["row"]] - votes[cases["label"], cases["row"]]
            cases = cases[vote_deficits <= trial_count - 1 - trial]
        is_error, weights = labels[cases["row"]] != cases["label"], cases["weight"]
        error_weight, correct_weight = weights[is_error].sum(), weights[~is_error].sum()
        is_perfect = error_weight < 0.1
        has_failed = error_weight >= 0.49 * len(cases) or (trial > 0 and _is_trivial(member))
        if trial == 0 or is_perfect or not has_failed:
            members.append(member)
        if is_perfect or has_failed:
            break
        shift, scale = (correct_weight - error_weight) / 4, len(cases) / (correct_weight + error_weight)
        weights = np.where(is_error, weights + shift / is_error.sum(), weights * (1 - shift / correct_weight))
        cases["weight"] = np.maximum(weights * scale, _MIN_CASE_WEIGHT)
        easy_weight *= (1 - shift / correct_weight) * scale
    return tuple(members if len(members) >= MIN_TRIALS else members[:1])
