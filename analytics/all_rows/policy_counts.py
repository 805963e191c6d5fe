"""A policy's evidence and swap sets on all rows: one query for each rule's hits, and one for the decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Floats, Indices, Mask
from ..core.frozen import Frozen
from ..messages import Message
from ..policy.decisions import PolicyMatches
from ..policy.evidence import PolicyEvidence, compute_evidence
from ..policy.swap_sets import SwapSets, compute_swap_sets
from ..policy.totals import MEASURE_COUNT, Part, Population, RowMeasures, Totals
from ..sql.expressions import FALSE, build_case, build_sum
from ..tables.formulas.derivation import Derivation
from ..tables.schema import Field
from .cells import Cells, fetch_sums, fetch_sums_by_condition, require_consistent, require_groups
from .engine import AllRows
from .sampled_model import Clustering
from .source import RowSource
lazy from .model_columns import define_deviation
lazy from .query import RowsQuery, build_flag

type RuleFormulas = Sequence[tuple[str | None, bool]]  # per rule: its formula's name unless invalid, and `enabled`


class PolicyCounts(Frozen):
    """The measures of `Totals`, by partition, by whether the sample has the row's class, and by group."""

    center: float | None = None  # as in `Population`
    hits: Cells = Cells()  # by rule
    # By the number of the deciding rule or 0, by whether several rules hit, and by the baseline's deciding rule.
    decisions: Cells = Cells()


def _list_addends(query: RowsQuery, positive: int, center: float | None, value_column: str | None) -> list[str]:
    target, value = query.define_target(), f"COALESCE({query.define_value(value_column)}, 0)" if value_column else "0"
    if center is None:
        outcome = build_flag(f"{target} = {positive}")
        return [outcome, "0", value, f"{value} * {outcome}"]
    deviation = define_deviation(query, center)
    return [target, f"{deviation} * {deviation}", value, "0"]


def count_policy(
    rows: AllRows,
    derivation: Derivation,
    policy: RuleFormulas,
    baseline: RuleFormulas,
    *,
    positive: int,
    center: float | None,
    value_column: str | None,
) -> PolicyCounts:
    """Count `policy` and `baseline`, whose rules are formulas of `derivation`."""
    query, stage = rows.create_query(derivation), Message("Counting the policy")
    names = dict.fromkeys(name for name, _ in (*policy, *baseline) if name)
    tests = {None: FALSE} | {
        name: f"{query.reader.define_input(Field(name=name, kind='number'))} > 0" for name in names
    }

    def list_branches(rules: RuleFormulas) -> list[tuple[str, str]]:
        return [(tests[name], str(number)) for number, (name, is_enabled) in enumerate(rules, 1) if is_enabled]

    keys = [query.define_holdout(), build_flag(f"{query.define_target()} >= 0") if center is None else "1"]
    addends, branches = _list_addends(query, positive, center, value_column), list_branches(policy)
    is_shared = build_flag(f"{build_sum([build_flag(test) for test, _ in branches])} > 1")
    decision_keys = [*keys, build_case(branches, "0"), is_shared, build_case(list_branches(baseline), "0")]
    decisions = require_groups(fetch_sums(rows, query, decision_keys, addends, stage))
    hits = fetch_sums_by_condition(rows, query, keys, [tests[name] for name, _ in policy], addends, stage)
    return PolicyCounts(center=center, hits=hits, decisions=Cells.from_rows(decisions, len(decision_keys)))


@dataclass(frozen=True, eq=False, kw_only=True)
class _CellMeasures(RowMeasures):
    """Each row stands for a group of rows."""

    sums: Floats

    def sum_groups(self, groups: np.ndarray, group_count: int, rows: Any = slice(None)) -> Totals:
        sums = np.zeros((2, group_count, MEASURE_COUNT))
        np.add.at(sums, (self.is_holdout[rows].astype(np.intp), groups), self.sums[rows])
        return Totals(sums)


@dataclass(frozen=True, eq=False)
class CountedPolicy:
    """`policy` and `baseline` are the matches on the sample."""

    counts: PolicyCounts
    source: RowSource
    policy: PolicyMatches
    baseline: PolicyMatches | None

    @cached_property
    def _cells(self) -> tuple[Indices, Floats]:
        baseline_count = len(self.baseline.rules) if self.baseline else 0
        shape = 2, 2, len(self.policy.rules) + 1, 2, baseline_count + 1, MEASURE_COUNT
        keys, sums = self.counts.decisions.to_columns(shape)
        require_consistent(sums[keys[:, 1] > 0, 0].sum())
        return keys[keys[:, 1] > 0], sums[keys[:, 1] > 0]

    @cached_property
    def _measures(self) -> RowMeasures:
        keys, sums = self._cells
        return _CellMeasures(sums[:, 1], keys[:, 0] > 0, center=self.counts.center, sums=sums)

    def _match_cells(self, sample: PolicyMatches, key_index: int) -> PolicyMatches:
        keys = self._cells[0]
        is_shared: Mask = keys[:, 3] > 0
        return replace(sample, first_rule=keys[:, key_index] - 1, is_shared=is_shared)

    def compute_evidence(self, sample: Mapping[Part, Population], has_ratio: bool) -> PolicyEvidence:
        totals = self._measures.sum_rows(np.ones(len(self._cells[0]), bool))
        extend = Clustering.from_source(self.source, sample["all"].total.rows, totals.sum().rows).extend_design_effect
        populations = {
            part: Population(totals.select_part(part), extend(population.design_effect), self.counts.center)
            for part, population in sample.items()
        }
        hits = self.counts.hits.to_array((2, 2, len(self.policy.rules), MEASURE_COUNT))[:, 1]
        rule_totals = list(Totals(hits.swapaxes(0, 1)))
        return compute_evidence(self._match_cells(self.policy, 2), rule_totals, self._measures, populations, has_ratio)

    def compute_swap_sets(self) -> SwapSets | None:
        if self.baseline is None:
            return None
        return compute_swap_sets(self._match_cells(self.policy, 2), self._match_cells(self.baseline, 4), self._measures)
