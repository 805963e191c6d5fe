"""The rows on which two policies disagree."""

from dataclasses import dataclass

import numpy as np

from .decisions import PolicyMatches
from .settings import Policy
from .totals import RowMeasures, Totals


@dataclass(frozen=True, eq=False)
class SwapSets:
    """What changes if `policy` replaces `baseline`. The first axis of each `Totals` is the partition."""

    policy: Policy
    baseline: Policy
    approved_by_both: Totals
    flagged_by_both: Totals
    newly_flagged_by_rule: Totals  # [partitions, rules of `policy`]: by the rule that now flags the row
    newly_approved_by_rule: Totals  # [partitions, rules of `baseline`]: by the rule that flagged the row

    @property
    def newly_flagged(self) -> Totals:
        """The swap-out set."""
        return self.newly_flagged_by_rule.sum(axis=1)

    @property
    def newly_approved(self) -> Totals:
        """The swap-in set."""
        return self.newly_approved_by_rule.sum(axis=1)


def compute_swap_sets(matches: PolicyMatches, baseline: PolicyMatches, measures: RowMeasures) -> SwapSets:
    is_flagged, was_flagged = matches.is_flagged, baseline.is_flagged

    def sum_by_rule(side: PolicyMatches, rows: np.ndarray) -> Totals:
        return measures.sum_groups(side.first_rule[rows], len(side.rules), rows)

    return SwapSets(
        matches.policy,
        baseline.policy,
        approved_by_both=measures.sum_rows(~is_flagged & ~was_flagged),
        flagged_by_both=measures.sum_rows(is_flagged & was_flagged),
        newly_flagged_by_rule=sum_by_rule(matches, np.flatnonzero(is_flagged & ~was_flagged)),
        newly_approved_by_rule=sum_by_rule(baseline, np.flatnonzero(was_flagged & ~is_flagged)),
    )
