"""The distribution of new rows over a model's rules, compared with the training counts that the model stores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy.special import chdtri, stdtrit

from ..core.arrays import Codes, Floats
from ..models.encoding import Cases, EncodedInputs
from ..models.model import Model
from ..models.tree import MIN_NODE_WEIGHT
from ..stats.intervals import compute_rate, compute_wilson_interval
from .rule_evidence import MAX_RELATIVE_LOSS, MIN_HOLDOUT_ROWS, Mark

MODERATE_PSI, LARGE_PSI = 0.1, 0.25  # the conventional PSI thresholds
MIN_SEGMENT_SHARE = 0.02  # of the training rows
POOL_SHARE = 0.05  # small segments are pooled into groups of about this share
MIN_DECAY = 0.02  # the smallest loss of confidence that is reported
MIN_MEAN_CHANGE = 0.1  # the smallest change of a mean that is reported, in the rule's standard deviations


def count_rule_arrivals(model: Model, inputs: EncodedInputs, outcomes: Codes, rules: Codes) -> Floats:
    """Return counts [rules + 1, classes + 1]. The last row is for no rule, the last column for an outcome of -1.

    `rules` holds the predicted rule numbers of `inputs`, so that a row decided by one leaf is not routed again.
    """
    labels = np.where(outcomes < 0, len(model.classes), outcomes).astype(np.int32)
    cases = Cases(model.fields, model.target.but(categories=(*model.classes, "")), inputs, labels)
    return model.first_member.count_arrivals(cases, rules)


@dataclass(frozen=True, eq=False)
class Drift:
    """The shift of a scored file over the rules.

    `table` is indexed by rule number. Its columns are training_share, rows, share and training_confidence, and, from
    the rows that have an outcome, confidence, low, high and mark. For a numeric target, training_mean and mean replace
    the confidences.
    """

    table: pd.DataFrame
    psi: float
    degrees_of_freedom: int
    psi_scale: float  # under sampling error alone, the PSI is this multiple of a chi-square variable

    @property
    def chance_psi(self) -> float:
        """The 95th percentile of the PSI under sampling error alone."""
        return float(chdtri(self.degrees_of_freedom, 0.05) * self.psi_scale)

    @property
    def decayed(self) -> pd.DataFrame:
        """The rows of `table` whose confidence has fallen, or whose mean has moved, significantly since training."""
        return self.table[self.table["mark"] == Mark.FAILS]


def get_training_mean(model: Model) -> float:
    """Return the mean of a regression model's target in its training rows."""
    if model.scorecard:
        return model.scorecard.mean
    return float(np.average(model.rule_labels, weights=model.first_member.rule_counts[:, 0]))


def compute_class_drift(model: Model, arrival_counts: Floats, totals: np.ndarray) -> Drift:
    """Compare new rows with the training counts of `model`.

    `arrival_counts` counts them per rule, and `totals` per class, with unknown classes last.
    """
    member, labels = model.first_member, model.rule_labels
    rules, labelled_counts = np.arange(len(labels)), arrival_counts[:-1, :-1]
    training_confidence = compute_rate(member.rule_counts[rules, labels], member.rule_counts.sum(axis=1))
    confidence = compute_rate(labelled_counts[rules, labels], labelled_counts.sum(axis=1))
    low, high = compute_wilson_interval(labelled_counts[rules, labels], labelled_counts.sum(axis=1))
    training_low = compute_wilson_interval(member.rule_counts[rules, labels], member.rule_counts.sum(axis=1))[0]
    margins = np.hypot(high - confidence, training_confidence - training_low)  # of the difference (Newcombe, 1998)
    base_rates = (member.class_totals / member.class_totals.sum())[labels]
    columns: dict[str, np.ndarray] = {
        "training_confidence": training_confidence,
        "confidence": confidence,
        "low": low,
        "high": high,
        "mark": _mark_decay(training_confidence, base_rates, confidence, margins, labelled_counts.sum(axis=1)),
    }
    order = np.lexsort((training_confidence, labels))
    return _compare_sizes(model, arrival_counts.sum(axis=1), totals.sum(), order, columns)


def compute_mean_drift(model: Model, row_counts: Floats, residual_sums: Floats) -> Drift:
    """Compare new rows with the training counts and means of a regression `model`.

    `row_counts` counts them per rule. `residual_sums` [3, rules] sums their residuals to the powers 0, 1 and 2.
    """
    means, (counts, sums, squares) = model.rule_labels, residual_sums
    changes = compute_rate(sums, counts)
    deviations = np.sqrt(compute_rate(np.maximum(squares - sums * changes, 0), np.maximum(counts - 1, 0)))
    margins = stdtrit(np.maximum(counts - 1, 1), 0.975) * deviations / np.sqrt(np.maximum(counts, 1))
    # The training mean has a sampling error too.
    change_margins = margins * np.sqrt(1 + counts / np.maximum(model.first_member.rule_counts[:, 0], 1))
    tolerance = np.maximum(MAX_RELATIVE_LOSS * np.abs(means - get_training_mean(model)), MIN_MEAN_CHANGE * deviations)
    has_rows, distances = counts >= MIN_HOLDOUT_ROWS, np.abs(changes)
    conditions = [has_rows & (distances > np.maximum(tolerance, change_margins)), has_rows & (distances <= tolerance)]
    columns = {
        "training_mean": means,
        "mean": means + changes,
        "low": means + changes - margins,
        "high": means + changes + margins,
        "mark": np.select(conditions, [Mark.FAILS, Mark.HOLDS], Mark.UNCONFIRMED),
    }
    return _compare_sizes(model, np.append(row_counts, 0), row_counts.sum(), np.argsort(means), columns)


def _compare_sizes(
    model: Model, after: Floats, row_count: float, order: np.ndarray, columns: dict[str, np.ndarray]
) -> Drift:
    """Return the drift of `row_count` rows, of which `after` counts those under each rule, and last under none.

    Small rules are pooled along `order`. `columns` are added to the table.
    """
    member = model.first_member
    before, training_weight = member.rule_counts.sum(axis=1), member.class_totals.sum()
    sizes = {"training_share": before / training_weight, "rows": after[:-1], "share": after[:-1] / row_count}
    table = pd.DataFrame(sizes | columns, pd.RangeIndex(1, len(order) + 1, name="rule"))
    before = np.append(before, member.unmatched_weight)
    groups = pool_segments(before / before.sum(), np.append(order, len(order)))
    expected, observed = np.bincount(groups, before), np.bincount(groups, after)
    present = expected + observed >= MIN_NODE_WEIGHT
    return Drift(
        table[(before + after)[:-1] >= MIN_NODE_WEIGHT],
        compute_psi(expected, observed),
        degrees_of_freedom=max(int(present.sum()) - 1, 1),
        psi_scale=float(1 / training_weight + 1 / row_count),
    )


def _mark_decay(
    training_confidence: Floats, base_rates: Floats, confidence: Floats, margins: Floats, row_counts: Floats
) -> Codes:
    """Compare each rule with its own training confidence, so that only a rule that got worse can fail."""
    tolerance = np.maximum(MAX_RELATIVE_LOSS * np.abs(training_confidence - base_rates), MIN_DECAY)
    has_rows, loss = row_counts >= MIN_HOLDOUT_ROWS, training_confidence - confidence
    conditions = [has_rows & (loss > tolerance) & (loss > margins), has_rows & (loss <= tolerance)]
    return np.select(conditions, [Mark.FAILS, Mark.HOLDS], Mark.UNCONFIRMED)


def pool_segments(shares: Floats, order: np.ndarray) -> np.ndarray:
    """Return a group index per segment. Small `shares`, whose noise would dominate PSI, are pooled along `order`."""
    groups, small = np.arange(len(shares)), order[shares[order] < MIN_SEGMENT_SHARE]
    pools = round(shares[small].sum() / POOL_SHARE)
    groups[small] = len(shares)
    if pools > 1:
        midpoints = (shares[small].cumsum() - shares[small] / 2) / shares[small].sum()
        groups[small] += np.minimum(midpoints * pools, pools - 1).astype(np.int64)
    return groups


def compute_psi_by_row(expected: np.ndarray, observed: np.ndarray) -> Floats:
    """Return the population stability index of counts along the last axis.

    A group that is empty on one side counts as half a row there. One that is empty on both is ignored.
    """
    before, after = (
        np.where(counts < MIN_NODE_WEIGHT, 0.5, counts) / counts.sum(axis=-1, keepdims=True)
        for counts in (expected, observed)
    )
    return ((after - before) * np.log(after / before) * (expected + observed >= MIN_NODE_WEIGHT)).sum(axis=-1)


def compute_psi(expected: np.ndarray, observed: np.ndarray) -> float:
    """Return `compute_psi_by_row` of two one-dimensional arrays of counts."""
    return float(compute_psi_by_row(expected, observed))
