"""Each rule's statistics on the training and holdout rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import Literal

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices
from ..models.encoding import Cases
from ..models.model import Model
from ..models.node_statistics import Moments, compute_group_moments
from ..models.predictor import Coverage
from ..models.scorecard import Scorecard
from ..models.terminology import Terminology
from ..stats.intervals import Z_95, compute_rate
from .outcome_scale import OutcomeScale, create_scale
from .tallies import Tally, estimate_design_effect

MIN_TRAINING_ROWS = 30
MIN_HOLDOUT_ROWS = 10
MAX_RELATIVE_LOSS = 1 / 3  # as a share of a rule's difference from the base rate
MIN_NEW_ROW_SHARE = 0.2  # of a leading rule's rows, the share that no earlier rule may match

RuleOrder = Literal["importance", "rate", "lowest_rate", "rows", "confidence", "rule"]


class Mark(IntEnum):
    HOLDS = 0
    UNCONFIRMED = 1  # too few holdout rows, or too near the base rate, to tell
    FEW_ROWS = 2
    FAILS = 3


class RuleCoverage(ABC):
    """The outcomes under a model's rules in a set of rows.

    A row's outcome is 1 or 0 for the class of interest, or the value of a numeric target. `hits` are sums of outcomes.
    """

    tally: Tally  # per rule
    hits: np.ndarray  # per rule
    total_hits: float
    unmatched: Indices  # [classes]: the rows that match no rule
    unmatched_hits: float

    def __init__(self, row_count: int, design_effect: float) -> None:
        self.row_count, self.design_effect = row_count, design_effect

    @property
    def base(self) -> float:
        """The rate or mean in all rows."""
        return float(compute_rate(self.total_hits, self.row_count))

    @abstractmethod
    def count_cumulative(self, order: Indices) -> tuple[Indices, np.ndarray]:
        """Return the count and the hits of the distinct rows that match each rule in `order`, or any before it."""

    def compute_columns(self, has_ratio: bool) -> dict[str, np.ndarray]:
        """Return columns per rule. Without `has_ratio`, those that divide by the overall outcome are NaN."""
        tally, total = self.tally, self.total_hits if has_ratio and self.total_hits > 0 else np.nan
        return {
            "rows": tally.rows,
            "hits": self.hits,
            "rate": tally.values,
            "low": tally.low,
            "high": tally.high,
            "lift": tally.values * self.row_count / total,
            "caught": self.hits / total,
        }


class ClassCoverage(RuleCoverage):
    def __init__(self, model: Model, coverage: Coverage, totals: Indices, positive: int, design_effect: float) -> None:
        super().__init__(int(totals.sum()), design_effect)
        self._coverage, self._positive, counts = coverage, positive, coverage.counts
        self.tally = Tally.from_counts(counts, totals, positive, self.design_effect)
        self.predicted_tally = Tally.from_counts(counts, totals, model.rule_labels, self.design_effect)
        self.hits, self.total_hits = counts[:, positive], totals[positive]
        self.unmatched, self.unmatched_hits = self._coverage.unmatched, self._coverage.unmatched[positive]

    def count_cumulative(self, order: Indices) -> tuple[Indices, np.ndarray]:
        counts = self._coverage.count_cumulative(order)
        return counts.sum(axis=1), counts[:, self._positive]

    def compute_columns(self, has_ratio: bool) -> dict[str, np.ndarray]:
        return super().compute_columns(has_ratio) | {"confidence": self.predicted_tally.values}


class MeanCoverage(RuleCoverage):
    """For a numeric target. `totals`, `unmatched` and each row of `sum_in_order(order)` are a row count and a sum."""

    def __init__(
        self,
        moments: Moments,
        totals: Floats,
        unmatched: Floats,
        sum_in_order: Callable[[Indices], Floats],
        design_effect: float,
    ) -> None:
        super().__init__(int(totals[0]), design_effect)
        self.hits, self.total_hits, self._sum_in_order = moments.weights * moments.means, totals[1], sum_in_order
        self.tally = Tally.from_moments(moments, self.base, design_effect)
        self.unmatched, self.unmatched_hits = unmatched[:1].astype(np.int64), unmatched[1]

    def count_cumulative(self, order: Indices) -> tuple[np.ndarray, Floats]:
        rows, hits = self._sum_in_order(order).T
        return rows, hits


def _measure_leaves(model: Model, cases: Cases) -> tuple[Moments, Floats, Callable[[Indices], Floats]]:
    """For a regression tree, whose every row matches exactly one rule."""
    moments = compute_group_moments(model.predict(cases.inputs).rules - 1, len(model.rule_labels), cases.labels)
    sums = np.column_stack([moments.weights, moments.weights * moments.means])
    return moments, np.zeros(2), lambda order: sums[order].cumsum(axis=0)


def _measure_lines(scorecard: Scorecard, cases: Cases) -> tuple[Moments, Floats, Callable[[Indices], Floats]]:
    """For a numeric target's scorecard, whose every row matches at most one line of each characteristic."""
    line_numbers = scorecard.match_lines(cases.inputs)
    columns = np.zeros((len(Moments._fields), len(scorecard.lines) + 1))
    for numbers in line_numbers:
        columns += compute_group_moments(numbers, columns.shape[1], cases.labels)

    def sum_in_order(order: Indices) -> Floats:
        ranks = np.full(columns.shape[1], len(order), np.min_scalar_type(len(order)))
        ranks[order + 1] = np.arange(len(order))
        first_ranks = ranks.take(line_numbers).min(axis=0, initial=len(order))
        sums = [np.bincount(first_ranks, values, len(order) + 1)[:-1] for values in (None, cases.labels)]
        return np.column_stack(sums).cumsum(axis=0, dtype=np.float64)

    unmatched = cases.labels[~line_numbers.any(axis=0)]
    return Moments(*columns[:, 1:]), np.array([len(unmatched), unmatched.sum()]), sum_in_order


def _measure_coverage(model: Model, cases: Cases, positive: int) -> RuleCoverage:
    design_effect = estimate_design_effect(cases)
    if not model.is_regression:
        totals = np.bincount(cases.labels, minlength=cases.class_count)
        return ClassCoverage(model, model.first_member.count_coverage(cases), totals, positive, design_effect)
    card = model.scorecard
    moments, unmatched, sum_in_order = _measure_lines(card, cases) if card else _measure_leaves(model, cases)
    return MeanCoverage(moments, np.array([len(cases), cases.labels.sum()]), unmatched, sum_in_order, design_effect)


def assign_marks(training: Tally, holdout: Tally, scale: OutcomeScale | None = None) -> np.ndarray:
    """Return a `Mark` per group: whether `holdout` confirms that its rate or mean differs from the base.

    A group whose level on `scale` is average in both partitions claims no difference, and so cannot fail.
    """
    claimed, claimed_low, claimed_high = np.array([training.values, training.low, training.high]) - training.base
    direction = np.sign(claimed)
    observed, *bounds = direction * (np.array([holdout.values, holdout.low, holdout.high]) - holdout.base)
    is_reversed = (claimed_low * claimed_high > 0) & (observed <= 0)
    # A small sample of a skewed target tends to miss the tail, and so to understate both its mean and its variance.
    upper_bound = np.maximum(
        np.maximum(*bounds), observed + compute_rate(Z_95 * training.deviations, holdout.rows**0.5)
    )
    # If only the base has moved, as it can between periods, the rule's own value is no weaker.
    expected = np.minimum(abs(claimed), direction * (training.values - holdout.base))
    is_weakened = (upper_bound < expected) & (observed < (1 - MAX_RELATIVE_LOSS) * expected)
    has_holdout_rows, has_failed = holdout.rows >= MIN_HOLDOUT_ROWS, is_reversed | is_weakened
    if scale:
        has_failed &= np.any([scale.classify_levels(part.values, part.base) for part in (training, holdout)], axis=0)
    return np.select(
        [
            has_holdout_rows & has_failed,
            training.rows < MIN_TRAINING_ROWS,
            has_holdout_rows & (np.minimum(*bounds) > 0),
        ],
        [Mark.FAILS, Mark.FEW_ROWS, Mark.HOLDS],
        Mark.UNCONFIRMED,
    )


def select_lead_values(training: Tally, holdout: Tally) -> tuple[Floats, Floats]:
    """Return each group's rate or mean, and the base: of `holdout` where it has enough rows, and else of `training`."""
    has_rows = holdout.rows >= MIN_HOLDOUT_ROWS
    return np.where(has_rows, holdout.values, training.values), np.where(has_rows, holdout.base, training.base)


class Evidence:
    """Rule statistics. `table` has a row per rule that any row matches, indexed by rule number.

    For a numeric target, `rate` and `base_rate` are means, `hits` is a sum, and there is no `label` or `confidence`.
    With `class_form`, a mark is about the class that the rule predicts, and not about class `positive`.

    `coverages` replace the counts of `training` and `holdout`, which are then a sample. If they know how only some
    rules overlap, `combined_rules` has those numbers, and any running total that they do not determine is NaN.
    """

    def __init__(
        self,
        model: Model,
        training: Cases,
        holdout: Cases,
        positive: int,
        class_form: bool = False,
        coverages: tuple[RuleCoverage, RuleCoverage] | None = None,
        combined_rules: Indices | None = None,
    ) -> None:
        self._model, self.positive, self.combined_rules = model, positive, combined_rules
        self.overlapping = model.first_member.rules_overlap
        parts = coverages or [_measure_coverage(model, cases, positive) for cases in (training, holdout)]
        self.training, self.holdout = parts
        claims = [
            part.predicted_tally if class_form and isinstance(part, ClassCoverage) else part.tally for part in parts
        ]
        columns = {} if model.is_regression else {"label": model.rule_labels}
        scale = create_scale(Terminology(model.target, positive), training)
        self.base_rate, self._has_ratio = self.training.base, scale.has_ratio
        columns |= {
            "mark": assign_marks(claims[0], claims[1], scale),
            "level": scale.classify_levels(*select_lead_values(self.training.tally, self.holdout.tally)),
        }
        for prefix, coverage in (("", self.training), ("holdout_", self.holdout)):
            columns |= {prefix + name: values for name, values in coverage.compute_columns(scale.has_ratio).items()}
        table = pd.DataFrame(columns, index=pd.RangeIndex(1, len(model.rule_labels) + 1, name="rule"))
        # The rate's lower bound minus the base rate, weighted by size. It uses only training rows.
        table["importance"] = (table["low"] - self.base_rate) * np.sqrt(table["rows"])
        self.table = table[table["rows"] + table["holdout_rows"] > 0]

    @property
    def row_count(self) -> int:
        """The training and holdout rows."""
        return self.training.row_count + self.holdout.row_count

    def is_combinable(self, number: int) -> bool:
        """Return whether the running totals of rule `number` are known in any order of such rules."""
        return self.combined_rules is None or number in self.combined_rules

    def sort_rules(self, order: RuleOrder) -> pd.DataFrame:
        if order == "rule":
            return self.table
        column = order.removeprefix("lowest_")
        return self.table.sort_values(column, ascending=column != order, kind="stable")

    def list_rules(
        self,
        order: RuleOrder = "importance",
        label: int | None = None,
        field: int | None = None,
        reliable_only: bool = False,
    ) -> pd.DataFrame:
        """Return rows of `table` sorted by `order`, with cumulative columns.

        The other parameters filter the rules: by predicted class index, by tested field index, and to those
        that neither fail nor have too few rows.
        """
        table = self.sort_rules(order)
        if field is not None:
            rules = map(self._model.rule, table.index)
            table = table.loc[[any(condition.field == field for condition in rule.conditions) for rule in rules]]
        if label is not None:
            table = table[table["label"] == label]
        if reliable_only:
            table = table[table["mark"] <= Mark.UNCONFIRMED]
        return self.with_running_totals(table)

    def with_running_totals(self, table: pd.DataFrame) -> pd.DataFrame:
        order = table.index.to_numpy(np.int64) - 1
        columns: dict[str, np.ndarray] = {}
        for prefix, coverage in (("", self.training), ("holdout_", self.holdout)):
            rows, hits = coverage.count_cumulative(order)
            rows = rows if np.isnan(rows).any() else rows.astype(np.int64)
            columns |= {
                f"{prefix}adds": np.diff(rows, prepend=0),
                f"{prefix}running": rows,
                f"{prefix}running_share": compute_rate(rows, coverage.row_count),
                f"{prefix}running_caught": compute_rate(hits, coverage.total_hits if self._has_ratio else np.nan),
                f"{prefix}running_rate": compute_rate(hits, rows),
            }
        return table.assign(**columns)

    def leading(self, max_rules: int = 3) -> pd.DataFrame:
        """Return the rules that matter most among those above the average, as rows of `table`.

        They are chosen from the training rows alone, so one may have failed on the holdout: see `list_findings`.

        Args:
            max_rules: The maximum number of rules.
        """
        above = self.table[(self.table["rate"] > self.base_rate) & (self.table["rows"] < self.training.row_count)]
        if self.combined_rules is not None:
            above = above[above.index.isin(self.combined_rules)]
        above = above.sort_values("importance", ascending=False, kind="stable")
        for column, minimum in (("importance", 0), ("rows", MIN_TRAINING_ROWS)):  # each is waived if no rule reaches it
            if (above[column] >= minimum).any():
                above = above[above[column] >= minimum]
        above = self.with_running_totals(above)
        return self.with_running_totals(above[above["adds"] >= MIN_NEW_ROW_SHARE * above["rows"]].head(max_rules))

    def list_findings(self, max_rules: int = 3) -> pd.DataFrame:
        """Return `leading(max_rules)` without the rules that failed on the holdout. No other rule replaces them."""
        leading = self.leading(max_rules)
        return self.with_running_totals(leading[leading["mark"] != Mark.FAILS])
