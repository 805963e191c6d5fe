"""Comparison of each tested field of a new file with its training distribution, in batches."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import pandas as pd
lazy from scipy.special import betainc, chdtrc, rel_entr

from ..core.arrays import Codes, Floats, Indices
from ..core.number_text import format_percent
from ..messages import Listing, Message
from ..models.distribution import Distribution, count_bins, count_magnitudes, get_magnitude_quantiles
from ..tables.schema import Field, factorize_labels
from .drift import MODERATE_PSI, compute_psi, pool_segments

MAX_EXAMPLES = 20
MIN_LISTED_SHARE = 0.02  # the smallest share of missing or unseen values to which a shift is attributed

MAX_KNOWN_RATIO = 0.1  # a field is broken when it keeps at most this fraction of its training share of usable values
FAULT_ALPHA = 1e-6  # far below the usual levels, since a short file is seldom a random sample
UNSEEN_ALPHA = 1e-4
SHIFT_ALPHA = 1e-3
MIN_FAULT_ROWS = 2  # a single row is never evidence of a broken file
MIN_UNREFERENCED_ROWS = 10  # to call a field empty without a training distribution
MIN_CLUSTERED_ROWS = 20  # to call a field empty that training had blanks in: blanks are clustered

# Changes of magnitude, in log10 units.
MIN_SCALE_CHANGE = 0.65  # a factor of about 5
MIN_TAIL_CHANGE = 0.5  # a subset of the training rows would keep the 2nd or the 98th percentile in place
MIN_MARGIN = 0.3  # a factor of 2 above the 98th percentile
MIN_QUANTILE_ROWS = 10
PRECISE_QUANTILE_ROWS = 30


class FieldStatus(IntEnum):
    STABLE = 0
    SHIFTED = 1
    EMPTY = 2
    UNSEEN = 3
    RESCALED = 4

    @property
    def is_fault(self) -> bool:
        return self > FieldStatus.SHIFTED


@dataclass
class UnseenValues:
    """A field's values that the model has no category for."""

    rows: int = 0
    examples: Counter[str] = field(default_factory=Counter)  # the most frequent, with their row counts
    first_row: int | None = None  # counted from 1, below the header; None for rows sampled from a database

    def add_batch(self, column: pd.Series, codes: Codes, model_field: Field) -> None:
        """Count a batch, whose index counts rows from 0."""
        rejected = column[codes < 0]
        indices, labels, _ = factorize_labels(rejected)
        missing_labels = {"", *model_field.missing_codes}
        is_unseen = np.array([*(text.strip() not in missing_labels for text in labels), False])[indices]
        if not is_unseen.any():
            return
        counts = np.bincount(indices[is_unseen])
        self.first_row = self.first_row or int(rejected.index[is_unseen.argmax()]) + 1
        self.rows += int(counts.sum())
        self.examples.update({labels[index]: int(counts[index]) for index in np.flatnonzero(counts)})
        self.examples = Counter(dict(self.examples.most_common(MAX_EXAMPLES)))

    def list_examples(self) -> Listing:
        return Listing(value[:40] for value, _ in self.examples.most_common(5))


@dataclass(frozen=True)
class FieldCheck:
    """The result for one field. Training statistics are None without a distribution, as in a version 1 model file."""

    field: Field
    status: FieldStatus
    missing_share: float  # of the file's rows
    unseen_share: float
    unseen: UnseenValues
    training_missing_share: float | None = None
    psi: float | None = None
    magnitude: float | None = None  # of a number: about the median of its nonzero absolute values
    training_magnitude: float | None = None

    @property
    def missing_change(self) -> float:
        return abs(self.missing_share - (self.training_missing_share or 0))

    @property
    def is_due_to_unseen(self) -> bool:
        is_main_change = self.unseen_share > max(self.missing_change, MIN_LISTED_SHARE)
        return self.status == FieldStatus.UNSEEN or (self.status == FieldStatus.SHIFTED and is_main_change)


def describe_check(check: FieldCheck) -> Message:
    """Return what is wrong with a field whose status is not STABLE."""
    name, training_share = check.field.name, check.training_missing_share
    if check.status == FieldStatus.RESCALED:
        return Message(
            "{field} seems to be on another scale: a typical value is about {value}, against {training} in training.",
            field=name,
            value=_format_magnitude(check.magnitude),
            training=_format_magnitude(check.training_magnitude),
        )
    if check.is_due_to_unseen and check.unseen.first_row is None:
        return Message(
            "{field} has values that the model never saw in {share} of rows: {values}. The model knows: {categories}.",
            field=name,
            share=format_percent(check.unseen_share, 0),
            values=check.unseen.list_examples(),
            categories=Listing(check.field.categories, max_items=5),
        )
    if check.is_due_to_unseen:
        return Message(
            "{field} has values that the model never saw in {share} of rows, first in data row {row:,}: {values}. "
            "The model knows: {categories}.",
            field=name,
            share=format_percent(check.unseen_share, 0),
            row=check.unseen.first_row,
            values=check.unseen.list_examples(),
            categories=Listing(check.field.categories, max_items=5),
        )
    if training_share is None:
        return Message("{field} is empty in {share} of rows.", field=name, share=format_percent(check.missing_share, 0))
    if check.status == FieldStatus.EMPTY or check.missing_change >= MIN_LISTED_SHARE:
        return Message(
            "{field} is empty in {share} of rows, against {training} in training.",
            field=name,
            share=format_percent(check.missing_share),
            training=format_percent(training_share),
        )
    return Message("The values of {field} have shifted since training (PSI {psi:.3f}).", field=name, psi=check.psi)


def _format_magnitude(value: float | None) -> str:
    """Round to the one significant digit that a magnitude has."""
    return f"{float(f'{value:.1g}'):,.15g}"


class FieldMonitor:
    """Accumulates one field's counts over the batches of a file."""

    def __init__(self, model_field: Field, training: Distribution | None) -> None:
        self.field, self.training = model_field, training
        self.edges = training.edges if training else ()
        self.row_count = 0
        self.counts = np.zeros(
            len(model_field.categories) if model_field.is_categorical else len(self.edges) + 1, np.int64
        )
        self.magnitudes = count_magnitudes(np.empty(0))
        self.unseen = UnseenValues()

    def add_batch(self, column: pd.Series, encoded: np.ndarray) -> None:
        """Count a batch, given as a `column` and in `encoded` form."""
        self.row_count += len(encoded)
        if self.field.is_categorical:
            self.counts += np.bincount(encoded + 1, minlength=len(self.counts) + 1)[1:]
            self.unseen.add_batch(column, encoded, self.field)
            return
        values = np.sort(encoded[~np.isnan(encoded)])
        self.counts += count_bins(values, self.edges)
        if self.field.kind == "number":  # a date has no unit, and moves with time
            self.magnitudes += count_magnitudes(values)

    @property
    def known_count(self) -> int:
        return int(self.counts.sum())

    @property
    def missing_count(self) -> int:
        return self.row_count - self.known_count - self.unseen.rows

    def check_field(self) -> FieldCheck:
        observed = self.missing_count / self.row_count, self.unseen.rows / self.row_count, self.unseen
        if (training := self.training) is None:
            return FieldCheck(self.field, self._check_without_distribution(), *observed)
        expected, actual = self._pool_counts(training)
        index, training_missing_share = compute_psi(expected, actual), training.missing / training.row_count
        is_shifted = index >= MODERATE_PSI and _compute_p_value(expected, actual) < SHIFT_ALPHA
        is_shifted |= not self.known_count and training_missing_share < 0.5  # in too few rows to be a fault
        status = self._check_known_values(training) or self._check_scale(training)
        has_magnitudes = bool(training.magnitudes and self.magnitudes.any())
        return FieldCheck(
            self.field,
            status or (FieldStatus.SHIFTED if is_shifted else FieldStatus.STABLE),
            *observed,
            training_missing_share,
            index,
            10 ** float(get_magnitude_quantiles(self.magnitudes)[2]) if has_magnitudes else None,
            10 ** training.magnitudes[2] if has_magnitudes else None,
        )

    def _check_without_distribution(self) -> FieldStatus:
        if self.unseen.rows >= MIN_FAULT_ROWS and self.known_count <= MAX_KNOWN_RATIO * self.unseen.rows:
            return FieldStatus.UNSEEN
        if self.row_count >= MIN_UNREFERENCED_ROWS and self.known_count <= 0.01 * self.row_count:
            return FieldStatus.EMPTY
        is_shifted = self.missing_count > 0.5 * self.row_count or self.unseen.rows > 0.1 * self.row_count
        return FieldStatus.SHIFTED if is_shifted else FieldStatus.STABLE

    def _check_known_values(self, training: Distribution) -> FieldStatus:
        """Test the count of usable values, so that a field that is usually blank may stay blank."""
        # Half a row keeps each rate strictly between 0 and 1.
        missing_rate = (training.missing + 0.5) / (training.row_count + 1)
        # Good and Turing: a new category is about as likely as one that training saw once.
        unseen_rate = (training.counts.count(1) + 0.5) / (training.row_count + 1)
        known_count, unseen, expected = self.known_count, self.unseen.rows, (1 - missing_rate) * self.row_count
        if self.row_count < MIN_FAULT_ROWS or known_count > MAX_KNOWN_RATIO * expected:
            return FieldStatus.STABLE
        if unseen >= (expected - known_count) / 2:
            is_fault = (
                unseen >= MIN_FAULT_ROWS and _compute_tail(unseen, unseen + known_count, unseen_rate) < UNSEEN_ALPHA
            )
            return FieldStatus.UNSEEN if is_fault else FieldStatus.STABLE
        if training.missing > 0.01 * training.row_count and self.row_count < MIN_CLUSTERED_ROWS:
            return FieldStatus.STABLE
        is_fault = _compute_tail(self.missing_count, self.row_count, missing_rate) < FAULT_ALPHA
        return FieldStatus.EMPTY if is_fault else FieldStatus.STABLE

    def _check_scale(self, training: Distribution) -> FieldStatus:
        value_count = int(self.magnitudes.sum())
        if not training.magnitudes or value_count < MIN_FAULT_ROWS:
            return FieldStatus.STABLE
        expected = np.array(training.magnitudes)
        is_rescaled = _is_out_of_range(self.magnitudes, expected) or _is_multiplied(
            get_magnitude_quantiles(self.magnitudes), expected, min(value_count, sum(training.counts))
        )
        return FieldStatus.RESCALED if is_rescaled else FieldStatus.STABLE

    def _pool_counts(self, training: Distribution) -> tuple[Floats, Floats]:
        """Return the training and the new counts per group. The first group holds the missing and unseen values."""
        counts = np.array(training.counts, np.float64)
        groups = pool_segments(counts / training.row_count, np.arange(len(counts)))
        expected = np.append(training.missing, np.bincount(groups, counts)).astype(np.float64)
        actual = np.append(self.row_count - self.known_count, np.bincount(groups, self.counts)).astype(np.float64)
        is_present = expected + actual > 0
        return expected[is_present], actual[is_present]


def _is_out_of_range(histogram: Indices, expected: Floats) -> bool:
    """Return whether over half of the magnitudes in `histogram` lie far to one side of the `expected` quantiles."""
    low, _, median, _, high = expected
    lower_median, upper_median = get_magnitude_quantiles(histogram, (0.5, 0.5 + 0.25 / histogram.sum()))
    margin = np.clip(high - median, MIN_MARGIN, MIN_SCALE_CHANGE)  # wider for a long tail
    return bool(lower_median > max(high + margin, median + MIN_SCALE_CHANGE) or upper_median < low - MIN_SCALE_CHANGE)


def _is_multiplied(actual: Floats, expected: Floats, value_count: int) -> bool:
    """Return whether every quantile of the magnitudes has moved one way, by about one large factor."""
    changes = (actual - expected) * np.sign(actual[2] - expected[2])
    if value_count < MIN_QUANTILE_ROWS or changes.min() < MIN_TAIL_CHANGE:
        return False
    central = changes[1:-1]
    keeps_spread = value_count >= PRECISE_QUANTILE_ROWS and np.ptp(central) < max(np.ptp(expected[1:-1]) / 2, 0.25)
    return bool(central.min() >= (1 if keeps_spread else 2) * MIN_SCALE_CHANGE)


def _compute_tail(count: int, row_count: int, rate: float) -> float:
    """Return the binomial probability of at least `count` events in `row_count` rows."""
    return float(betainc(count, row_count - count + 1, rate)) if count else 1.0


def _compute_p_value(expected: Floats, actual: Floats) -> float:
    """Return the G-test's p-value for two samples of one distribution. Pearson's would overreact to a few rows."""
    table = np.array([expected, actual])
    statistic = 2 * rel_entr(table, np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()).sum()
    return float(chdtrc(max(len(expected) - 1, 1), max(statistic, 0)))
