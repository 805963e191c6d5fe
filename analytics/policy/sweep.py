"""The effect of every position of one threshold, from one pass over the rows."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.time_units import SECONDS_PER_DAY
from ..tables.formulas.expression import Expression, replace_nodes
from ..tables.schema import Field
from ..tables.values.encoding import encode_numbers
from .decisions import NO_RULE, PolicyMatches, combine_matches
from .matching import RuleMatcher
from .thresholds import Threshold
from .totals import RowMeasures, Totals

MAX_POSITIONS = 200


@dataclass(frozen=True, eq=False)
class ThresholdSweep:
    """Each `Totals` is [partitions, positions]."""

    threshold: Threshold
    positions: Floats  # ascending; they include `threshold.value`
    hit: Totals  # the rows that the rule hits
    flagged: Totals  # the rows that the policy flags, with the rule enabled

    @property
    def current_index(self) -> int:
        return int(np.searchsorted(self.positions, self.threshold.value))


def _choose_positions(values: Floats, threshold: Threshold) -> Floats:
    """Return `threshold.value` and the distinct `values`. If those are too many or too long, rounded quantiles."""
    if not len(values):
        return np.array([threshold.value])
    positions = np.unique(values)
    if len(positions) > MAX_POSITIONS:
        positions = np.quantile(values, np.linspace(0, 1, MAX_POSITIONS), method="nearest")
    elif (positions.round(4) == positions).all():
        return np.union1d(positions, threshold.value)
    positions = np.unique(positions)
    if threshold.is_date:
        positions = positions // SECONDS_PER_DAY * SECONDS_PER_DAY
    else:
        gaps = np.gradient(positions) if len(positions) > 1 else np.abs(positions) / 100
        decimals = -np.ceil(np.log10(gaps)).astype(int)
        positions = np.array(list(map(round, positions.tolist(), decimals.tolist(), strict=True)))
    return np.union1d(positions, threshold.value)


def _replace_comparison(expression: Expression, comparison: Expression, is_true: bool) -> Expression:
    one = Expression("constant", "number", comparison.span, value=1.0)
    constant = comparison._replace(operator="=" if is_true else "<>", arguments=(one, one))
    return replace_nodes(expression, lambda node: constant if node == comparison else node)


def compute_sweep(
    matcher: RuleMatcher, matches: PolicyMatches, rule_index: int, threshold: Threshold, measures: RowMeasures
) -> ThresholdSweep:
    """Return the sweep of `threshold` in the rule at `rule_index`. The training rows choose the positions."""
    policy, rule = matches.policy, matches.policy.rules[rule_index]
    expression, current = matcher.parse_rule(rule.condition), matches.rules[rule_index].mask
    subject = matcher.evaluate_expression(threshold.subject)
    values = encode_numbers(subject, Field(name="", kind="date" if threshold.is_date else "number"))
    # A row's result depends only on whether its value is below the threshold, and not at all if the value is missing.
    is_upper_bound = threshold.operator in ("<", "<=")
    hit_if_below, hit_if_above = (
        np.where(
            np.isnan(values),
            current,
            matcher.match_expression(_replace_comparison(expression, threshold.comparison, is_true)),
        )
        for is_true in (is_upper_bound, not is_upper_bound)
    )
    rows = np.flatnonzero(hit_if_below != hit_if_above)
    positions = _choose_positions(values[rows[~measures.is_holdout[rows]]], threshold)
    # The index of the first position that the row's value is below
    bins = np.searchsorted(positions, values[rows], "left" if threshold.operator in ("<=", ">") else "right")

    def sum_positions(if_below: Mask, if_above: Mask) -> Totals:
        gained, lost = (
            measures.sum_groups(bins[mask[rows]], len(positions) + 1, rows[mask[rows]]).cumsum(axis=1)[:, :-1]
            for mask in (if_below & ~if_above, if_above & ~if_below)
        )
        return measures.sum_rows(if_above)[:, None] + gained - lost

    others = combine_matches(policy.with_rule(rule_index, rule.but(enabled=False)), matches.rules, len(values))
    reaches_rule, is_flagged = (others.first_rule == NO_RULE) | (others.first_rule > rule_index), others.is_flagged
    flagged = (np.where(hit & reaches_rule, rule.is_flagging, is_flagged) for hit in (hit_if_below, hit_if_above))
    return ThresholdSweep(threshold, positions, sum_positions(hit_if_below, hit_if_above), sum_positions(*flagged))
