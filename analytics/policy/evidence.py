"""What each rule of a policy does, and what the whole policy does, on the training and holdout rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..evaluation.rule_evidence import assign_marks
from ..messages import Message
from ..stats.intervals import compute_rate
from .decisions import PolicyMatches
from .settings import Action, Policy
from .totals import MEASURE_COUNT, Part, Population, RowMeasures, Totals


@dataclass(frozen=True, eq=False)
class PartitionEvidence:
    """The totals of `policy` in one set of rows. Each `Totals` field has a group per rule."""

    policy: Policy
    population: Population
    hit: Totals  # the rows that the rule hits, even if it is disabled
    added: Totals  # those that no enabled rule above it hits, and so take its action
    unique: Totals  # those that no other enabled rule hits

    @property
    def total(self) -> Totals:
        return self.population.total

    @cached_property
    def _flagged_by_rule(self) -> Totals:
        return self.added.keep_where(np.array([rule.is_flagging for rule in self.policy.rules], bool))

    @property
    def running(self) -> Totals:
        """Per rule: the rows that it or a rule above it flags."""
        return self._flagged_by_rule.cumsum()

    @property
    def flagged(self) -> Totals:
        return self._flagged_by_rule.sum()

    @property
    def approved(self) -> Totals:
        """The rows that are not flagged: those that no rule hits, and those whose action is "approve" or "skip"."""
        return self.total - self.flagged

    @property
    def approval_rate(self) -> float:
        return float(self.population.compute_share(self.approved))

    def sum_by_action(self) -> dict[Action, Totals]:
        """Return the rows that take each action of the enabled rules, and the default action."""
        actions = np.array([rule.action for rule in self.policy.rules], str)
        totals = {rule.action: self.added[actions == rule.action].sum() for rule in self.policy.enabled_rules}
        unhit, default = self.total - self.added.sum(), self.policy.default_action
        totals[default] = totals.pop(default) + unhit if default in totals else unhit
        return totals

    def compute_columns(self, has_ratio: bool) -> dict[str, Floats]:
        """Return the columns of `PolicyEvidence.table`. Without `has_ratio`, ratios to the overall outcome are NaN."""
        population, running, total = self.population, self.running, self.total
        tally, approved = population.compute_tally(self.hit), total - running
        outcome_sum = total.outcomes if has_ratio and total.outcomes > 0 else np.nan
        return {
            "rows": self.hit.rows,
            "share": population.compute_share(self.hit),
            "rate": tally.values,
            "low": tally.low,
            "high": tally.high,
            "lift": tally.values * total.rows / outcome_sum,
            "value": self.hit.values,
            "event_value": self.hit.event_values,
            "added_rows": self.added.rows,
            "added_rate": self.added.rate,
            "unique_rows": self.unique.rows,
            "unique_rate": self.unique.rate,
            "running_rows": running.rows,
            "running_share": population.compute_share(running),
            "running_rate": running.rate,
            "running_caught": compute_rate(running.outcomes, outcome_sum),
            "approval_rate": population.compute_share(approved),
            "approved_rate": approved.rate,
        }


@dataclass(frozen=True, eq=False)
class PolicyEvidence:
    policy: Policy
    errors: tuple[Message | None, ...]  # per rule: why it is invalid, in which case it hits no row
    training: PartitionEvidence
    holdout: PartitionEvidence  # it has no rows under k-fold, or in a small table
    pooled: PartitionEvidence  # of all rows
    has_ratio: bool = True  # as in `OutcomeScale`

    @property
    def has_holdout(self) -> bool:
        return bool(self.holdout.total.rows)

    @property
    def judged(self) -> PartitionEvidence:
        """The holdout if it has rows, and otherwise the training rows."""
        return self.holdout if self.has_holdout else self.training

    def select_part(self, part: Part) -> PartitionEvidence:
        return {"training": self.training, "holdout": self.holdout, "all": self.pooled}[part]

    @property
    def invalid_rules(self) -> list[int]:
        """The indices of the enabled rules that are invalid."""
        return [index for index, rule in enumerate(self.policy.rules) if rule.enabled and self.errors[index]]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per rule, from index 0. The holdout's columns are prefixed `holdout_`; `mark` holds a `Mark`."""
        parts = self.training, self.holdout
        columns: dict[str, object] = {
            name: [getattr(rule, name) for rule in self.policy.rules]
            for name in ("name", "condition", "action", "enabled")
        }
        columns["error"] = pd.Series(self.errors, dtype=object)
        training, holdout = (part.population.compute_tally(part.hit) for part in parts)
        columns["mark"] = assign_marks(training, holdout)
        for prefix, part in zip(("", "holdout_"), parts, strict=True):
            columns |= {prefix + name: values for name, values in part.compute_columns(self.has_ratio).items()}
        return pd.DataFrame(columns)


def compute_evidence(
    matches: PolicyMatches,
    rule_totals: Sequence[Totals],
    measures: RowMeasures,
    populations: Mapping[Part, Population],
    has_ratio: bool = True,
) -> PolicyEvidence:
    """Return the evidence of `matches`. `rule_totals` has the result of `measures.sum_rows` for each rule."""
    policy, rule_count = matches.policy, len(matches.rules)
    rows = np.flatnonzero(matches.is_hit)
    groups = measures.sum_groups(matches.first_rule[rows] + rule_count * matches.is_shared[rows], 2 * rule_count, rows)
    unique = groups[:, :rule_count]
    added = unique + groups[:, rule_count:]
    hit = Totals(np.reshape([totals.sums for totals in rule_totals], (rule_count, 2, MEASURE_COUNT)).swapaxes(0, 1))
    parts = {
        part: PartitionEvidence(policy, population, *(totals.select_part(part) for totals in (hit, added, unique)))
        for part, population in populations.items()
    }
    errors = tuple(match.error for match in matches.rules)
    return PolicyEvidence(policy, errors, parts["training"], parts["holdout"], parts["all"], has_ratio)
