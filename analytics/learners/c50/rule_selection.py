"""Selecting the subset of the candidate rules that minimizes the description length of the training rows."""

import math
from typing import NamedTuple

from ...core.arrays import Codes, Indices
from ...jit.decorators import jit_force_inline, jit_kernel_no_refcount, jit_no_refcount, signed, unsigned
from ...jit.intrinsics import count_trailing_zeros
from .entropy import BITS_PER_NAT, sum_counts
from .layout import WEIGHT_TOLERANCE, Records, SharedFlag, make_record_dtype
from .rule_generalization import RULE_COST_FACTOR, RuleRows

VOTE_SCALE = 1000
# `error_change` is the change in the total error weight if `is_selected` were toggled.
RULE_DTYPE = make_record_dtype(
    label="i4", vote="i4", correct_weight="f8", cost_bits="f8", error_change="f8", is_selected="?"
)
# The classes with the most and the second most votes for a row; -1 where there is none.
LEADERS_DTYPE = make_record_dtype(first_label="i4", second_label="i4", first_votes="i4", second_votes="i4")


class CoverMatrix(NamedTuple):
    """The nonzero words of the rules' cover bitsets, as a compressed sparse matrix grouped by rule or by word."""

    starts: Indices  # the offset of each group
    indices: Codes  # the word index if grouped by rule, or the rule index if grouped by word
    masks: Indices


class VoteState(NamedTuple):
    """The votes of the selected rules for each row."""

    votes: Codes  # [rows, classes]
    leaders: Records  # per row
    close_masks: Indices  # the bitset of the rows whose predicted class one rule could change
    leader_masks: Indices  # [words, classes]: the bitset of the rows for which each class has the most votes


@jit_kernel_no_refcount
def transpose_covers(by_rule: CoverMatrix, by_word: CoverMatrix, cursors: Indices) -> None:
    """Fill `by_word` with the transpose of `by_rule`. `cursors` must be a copy of `by_word.starts`."""
    for rule in range(len(by_rule.starts) - 1):
        for entry in range(by_rule.starts[rule], by_rule.starts[rule + 1]):
            position = cursors[by_rule.indices[entry]]
            by_word.indices[position], by_word.masks[position] = rule, by_rule.masks[entry]
            cursors[by_rule.indices[entry]] += 1


@jit_kernel_no_refcount
def select_initial_rules(
    rows: RuleRows, rules: Records, order: Indices, covers: CoverMatrix, min_cases: float, covered: Indices
) -> None:
    """Select greedily among one class's `rules`, taken in `order`, and add their rows to the bitset `covered`.

    A rule is selected if, on the rows not yet covered, its correct weight exceeds its error weight by more than
    `min_cases`.
    """
    uncovered_weight, total_errors = rows.class_totals[rules[order[0]].label], 0.0
    for rule in order:
        if uncovered_weight <= total_errors + WEIGHT_TOLERANCE:
            return
        correct_weight, error_weight = 0.0, 0.0
        for entry in range(covers.starts[rule], covers.starts[rule + 1]):
            bits = covers.masks[entry] & ~covered[covers.indices[entry]]
            while bits:
                row = unsigned(64 * covers.indices[entry] + count_trailing_zeros(bits))
                bits &= bits - 1
                matching_weight = rows.weights[row] * (rows.labels[row] == rules[rule].label)
                correct_weight = correct_weight + matching_weight
                error_weight = error_weight + (rows.weights[row] - matching_weight)
        if correct_weight - error_weight > min_cases + WEIGHT_TOLERANCE:
            rules[rule].is_selected = True
            uncovered_weight = uncovered_weight - correct_weight
            total_errors = total_errors + error_weight
            for entry in range(covers.starts[rule], covers.starts[rule + 1]):
                covered[covers.indices[entry]] |= covers.masks[entry]


@jit_force_inline
def _has_priority(votes: int, label: int, other_votes: int, other_label: int) -> bool:
    """Return whether `label` with `votes` outranks `other_label` with `other_votes`; the lower label wins a tie."""
    return votes > other_votes or (votes == other_votes and label < other_label)


@jit_no_refcount
def _update_votes(vote_state: VoteState, rule: Records, word: int, bits: int) -> None:
    """Add the vote of `rule` to the rows in `bits` of `word` if it is now selected, or else subtract it."""
    while bits:
        bit = count_trailing_zeros(bits)
        bits &= bits - 1
        votes, leaders = vote_state.votes[64 * word + bit], vote_state.leaders[64 * word + bit]
        votes[rule.label] += rule.vote if rule.is_selected else -rule.vote
        if leaders.first_label >= 0:
            vote_state.leader_masks[word, leaders.first_label] &= ~(1 << bit)
        leaders.first_label, leaders.second_label, leaders.first_votes, leaders.second_votes = -1, -1, 0, 0
        for label in range(len(votes)):
            if votes[label] > leaders.first_votes:
                leaders.second_label, leaders.second_votes = leaders.first_label, leaders.first_votes
                leaders.first_label, leaders.first_votes = label, votes[label]
            elif votes[label] > leaders.second_votes:
                leaders.second_label, leaders.second_votes = label, votes[label]
        if leaders.first_label >= 0:
            vote_state.leader_masks[word, leaders.first_label] |= 1 << bit
        is_close = signed(leaders.first_votes - leaders.second_votes <= VOTE_SCALE)
        vote_state.close_masks[word] = vote_state.close_masks[word] & ~(1 << bit) | is_close << bit


@jit_no_refcount
def _update_error_changes(
    rows: RuleRows, rules: Records, by_word: CoverMatrix, vote_state: VoteState, word: int, row_mask: int, sign: float
) -> None:
    """Add to each rule's `error_change` `sign` times the effect of toggling it on the rows in `row_mask` of `word`."""
    row_mask &= vote_state.close_masks[word]
    leader_masks = vote_state.leader_masks[word]
    for entry in range(unsigned(by_word.starts[word]), unsigned(by_word.starts[word + 1] if row_mask else 0)):
        rule, error_change = rules[unsigned(by_word.indices[entry])], 0.0
        # Removing a rule matters only where its class leads, and adding one only where it does not.
        bits = by_word.masks[entry] & row_mask & (leader_masks[unsigned(rule.label)] ^ (signed(rule.is_selected) - 1))
        if not bits:
            continue
        while bits:
            row = unsigned(64 * word + count_trailing_zeros(bits))
            bits &= bits - 1
            leaders = vote_state.leaders[row]
            winner = leaders.first_label
            if not rule.is_selected:
                if _has_priority(
                    vote_state.votes[row, rule.label] + rule.vote, rule.label, leaders.first_votes, winner
                ):
                    winner = rule.label
            elif not _has_priority(leaders.first_votes - rule.vote, winner, leaders.second_votes, leaders.second_label):
                winner = leaders.second_label
            error_change += rows.weights[row] * (
                int(leaders.first_label == rows.labels[row]) - int(winner == rows.labels[row])
            )
        rule.error_change += sign * error_change


@jit_force_inline
def _compute_description_length(
    cost_bits: float, ordering_bits: float, errors: float, bits_per_error: float, base_bits: float
) -> float:
    """Return the description length, rounded to a whole number of hundredths of a bit.

    `ordering_bits` is log₂(rule count!), and `base_bits` the cost of coding the rows if none is an error.
    """
    return math.floor(
        100 * (RULE_COST_FACTOR * max(0.0, cost_bits - ordering_bits) + errors * bits_per_error + base_bits) + 0.5
    )


@jit_kernel_no_refcount
def refine_selection(
    rows: RuleRows,
    rules: Records,
    by_rule: CoverMatrix,
    by_word: CoverMatrix,
    vote_state: VoteState,
    error_rate: float,
    stop: SharedFlag,
) -> None:
    """Toggle `is_selected` on one of `rules` at a time, for as long as that reduces the description length.

    `error_rate` is the error probability used to code the misclassified rows. `vote_state` must start with no votes.
    """
    selected_count, cost_bits, errors = 0, 0.0, 0.0
    for index in range(len(rules)):
        if rules[index].is_selected:
            selected_count, cost_bits = selected_count + 1, cost_bits + rules[index].cost_bits
            for entry in range(by_rule.starts[index], by_rule.starts[index + 1]):
                _update_votes(vote_state, rules[index], signed(by_rule.indices[entry]), by_rule.masks[entry])
    for word in range(len(vote_state.close_masks)):
        _update_error_changes(rows, rules, by_word, vote_state, word, signed(-1), 1.0)
    for row in range(len(rows.labels)):
        errors += rows.weights[row] * (vote_state.leaders[row].first_label != rows.labels[row])
    base_bits = -sum_counts(rows.class_totals) * math.log2(1 - error_rate)
    bits_per_error = math.log2((1 - error_rate) / error_rate * (len(rows.class_totals) - 1))

    last_toggled = -1
    while not stop[0]:
        ordering_bits = math.lgamma(selected_count + 1.0) * BITS_PER_NAT
        ordering_after_removal = ordering_bits - math.log2(max(selected_count, 1))
        ordering_after_addition = ordering_bits + math.log2(selected_count + 1)
        min_length = _compute_description_length(cost_bits, ordering_bits, errors, bits_per_error, base_bits)
        best_index = -1
        for index in range(len(rules)):
            rule = rules[index]
            new_bits, new_ordering = (
                (cost_bits - rule.cost_bits, ordering_after_removal)
                if rule.is_selected
                else (cost_bits + rule.cost_bits, ordering_after_addition)
            )
            length = _compute_description_length(
                new_bits, new_ordering, errors + rule.error_change, bits_per_error, base_bits
            )
            if index != last_toggled and (length < min_length or (length == min_length and rule.is_selected)):
                min_length, best_index = length, index
        if best_index < 0:
            return
        rule, last_toggled = rules[best_index], best_index
        error_change, step = rule.error_change, -1 if rule.is_selected else 1
        rule.is_selected = not rule.is_selected
        selected_count = selected_count + step
        cost_bits = cost_bits + step * rule.cost_bits
        errors = errors + error_change
        for entry in range(by_rule.starts[best_index], by_rule.starts[best_index + 1]):
            word = signed(by_rule.indices[entry])
            _update_error_changes(rows, rules, by_word, vote_state, word, by_rule.masks[entry], -1.0)
            _update_votes(vote_state, rule, word, by_rule.masks[entry])
            _update_error_changes(rows, rules, by_word, vote_state, word, by_rule.masks[entry], 1.0)
        rule.error_change = -error_change
