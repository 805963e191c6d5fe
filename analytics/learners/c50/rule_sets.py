"""Building a rule set from a pruned tree."""

import math

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import get_progress
from ...models.conditions import Rule, create_row_finder, merge_conditions
from ...models.prediction import choose_classes
from ...models.rule_set import RuleSet
from .layout import WEIGHT_TOLERANCE, Records
from .nodes import NodeArrays
from .rule_candidates import CandidateRule, generate_candidates, sort_rows_by_leaf, unpack_rows
from .rule_generalization import RuleRows
from .rule_selection import (
    LEADERS_DTYPE,
    RULE_DTYPE,
    VOTE_SCALE,
    CoverMatrix,
    VoteState,
    refine_selection,
    select_initial_rules,
    transpose_covers,
)
from .training import TrainingData, count_training_errors
from .tree_builder import convert_to_tree


def _compute_vote(candidate: CandidateRule) -> int:
    """Return the Laplace confidence of `candidate`, as a whole number out of `VOTE_SCALE`."""
    return math.floor(
        VOTE_SCALE * (candidate.correct_weight + 1) / (candidate.correct_weight + candidate.error_weight + 2) + 0.5
    )


def _compute_offsets(sizes: list[int] | Indices) -> Indices:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def select_rules(
    candidates: list[CandidateRule], rows: RuleRows, min_cases: float, tree_errors: float
) -> list[CandidateRule]:
    """Return the subset of `candidates` at a local minimum of the description length of `rows`.

    `tree_errors`, the training errors of the pruned tree, sets the error rate used for coding.
    """
    if not candidates:
        return []
    rules = np.zeros(len(candidates), RULE_DTYPE)
    rules["label"], rules["vote"] = [candidate.label for candidate in candidates], [*map(_compute_vote, candidates)]
    rules["correct_weight"] = [candidate.correct_weight for candidate in candidates]
    rules["cost_bits"] = [candidate.cost_bits + math.log2(len(candidate.conditions)) for candidate in candidates]
    word_indices, masks = (
        np.concatenate([getattr(candidate, name) for candidate in candidates]) for name in ("word_indices", "masks")
    )
    by_rule = CoverMatrix(
        _compute_offsets([len(candidate.word_indices) for candidate in candidates]), word_indices, masks
    )
    word_count, class_count = len(rows.labels) // 64, len(rows.class_totals)
    by_word = CoverMatrix(
        _compute_offsets(np.bincount(word_indices, minlength=word_count)),
        np.empty_like(word_indices),
        np.empty_like(masks),
    )
    transpose_covers(by_rule, by_word, by_word.starts.copy())

    order = np.argsort(-rules["vote"], kind="stable")
    order = order[rules["correct_weight"][order] >= min_cases - WEIGHT_TOLERANCE]
    for label in np.unique(rules["label"][order]):
        class_order = order[rules["label"][order] == label]
        select_initial_rules(rows, rules, class_order, by_rule, min_cases, np.zeros(word_count, np.int64))

    leaders = np.zeros(len(rows.labels), LEADERS_DTYPE)
    leaders["first_label"] = leaders["second_label"] = -1
    vote_state = VoteState(
        np.zeros((len(rows.labels), class_count), np.int32),
        leaders,
        np.full(word_count, -1, np.int64),
        np.zeros((word_count, class_count), np.int64),
    )
    error_rate = (tree_errors + class_count - 1) / (rows.class_totals.sum() + class_count)
    refine_selection(
        rows, rules, by_rule, by_word, vote_state, 0.45 if error_rate > 0.5 else error_rate, get_progress().stop
    )
    get_progress().check_cancelled()
    return [candidates[index] for index in np.flatnonzero(rules["is_selected"])]


def build_rule_set(training: TrainingData, nodes: NodeArrays, cases: Records) -> RuleSet:
    """Return the rule set of the pruned tree `nodes`.

    Rules are generalized and selected on the weights of `cases`. The counts stored in them use the original case
    weights, without class or boosting weights.
    """
    tree = convert_to_tree(training.table, nodes, nodes.counts)
    rows = sort_rows_by_leaf(training, tree, cases)
    candidates = generate_candidates(training, nodes, tree, rows) if len(tree.field) > 1 else []
    candidates = select_rules(
        candidates, rows, training.limits.min_cases, count_training_errors(training, nodes, cases)
    )
    is_uncovered = np.ones(len(rows.labels), np.bool_)
    for candidate in candidates:
        is_uncovered[unpack_rows(candidate.word_indices, candidate.masks)] = False
    uncovered_counts = np.bincount(rows.labels[is_uncovered], rows.weights[is_uncovered], len(rows.class_totals))
    default_label = int(
        np.argmax((uncovered_counts + 1) / (uncovered_counts.sum() + 2) + rows.class_totals / rows.class_totals.sum())
    )

    def count_original_weights(row_indices: Indices) -> Floats:
        return np.bincount(
            training.cases.labels[row_indices], training.weights[row_indices], len(rows.class_totals)
        ).astype(float)

    rules, is_unmatched = [], np.ones(len(training.cases), np.bool_)
    totals = count_original_weights(np.arange(len(is_unmatched)))
    if not candidates and training.settings.class_weight:  # balanced classes tie; the most frequent one is chosen
        default_label = int(choose_classes(totals[None] / totals.sum(), training.loss, int(totals.argmax()))[0])
    find_rows = create_row_finder(training.cases.inputs)
    for candidate in sorted(
        candidates, key=lambda candidate: (candidate.label, -_compute_vote(candidate), -candidate.correct_weight)
    ):
        conditions = merge_conditions(candidate.conditions)
        if len(cases) == len(training.cases):
            matched_rows = np.sort(rows.table_rows[unpack_rows(candidate.word_indices, candidate.masks)])
        else:  # the cover lacks the rows that boosting has dropped
            matched_rows = find_rows(conditions)
        is_unmatched[matched_rows] = False
        rules.append(
            Rule(
                conditions, candidate.label, count_original_weights(matched_rows), _compute_vote(candidate) / VOTE_SCALE
            )
        )
    return RuleSet(tuple(rules), default_label, count_original_weights(np.flatnonzero(is_unmatched)), totals)
