"""An input field's distribution in the training rows: counts and rounded bounds, never an individual's value."""

from collections.abc import Sequence
from itertools import pairwise
from math import floor, log10
from typing import Annotated

import numpy as np
from pydantic import Field as Limits

from ..core.arrays import Floats, Indices
from ..core.frozen import Frozen
from .encoding import NUMERIC, EncodedInputs

SAMPLE_ROWS = 10_000
MAX_BINS = 10
MIN_BIN_ROWS = 10
MAGNITUDE_QUANTILES = (0.02, 0.1, 0.5, 0.9, 0.98)
_MAX_EXPONENT = 100
_STEPS_PER_DECADE = 10

Count = Annotated[int, Limits(ge=0, lt=2**40)]
Exponent = Annotated[float, Limits(ge=-_MAX_EXPONENT, le=_MAX_EXPONENT)]


class Distribution(Frozen):
    field: Count  # index in `Model.fields`
    missing: Count  # rows without a value
    counts: tuple[Count, ...]  # rows per category, or per bin
    edges: tuple[float, ...] = ()  # of a number or date: the upper bound of each bin but the last
    magnitudes: tuple[Exponent, ...] = ()  # log10 of the nonzero absolute values, at MAGNITUDE_QUANTILES

    @property
    def row_count(self) -> int:
        return self.missing + sum(self.counts)


def measure_distributions(inputs: EncodedInputs, indices: Sequence[int]) -> tuple[Distribution, ...]:
    """Return the distribution of each field in `indices`, from a seeded sample of at most SAMPLE_ROWS rows."""
    rows: slice | Indices = slice(None)
    if inputs.row_count > SAMPLE_ROWS:
        rows = np.random.default_rng(0).choice(inputs.row_count, SAMPLE_ROWS, replace=False, shuffle=False)
    return tuple(
        measure_numbers(index, _sample_column(inputs, index, rows))
        if inputs.kinds[index] == NUMERIC
        else _measure_codes(index, _sample_column(inputs, index, rows), inputs.category_counts[index])
        for index in indices
    )


def _sample_column(inputs: EncodedInputs, index: int, rows: slice | Indices) -> np.ndarray:
    """Return `rows` of a field. They include a missing value if the field has any, so that 0 missing is exact."""
    column = inputs.get_column(index)
    sample, is_missing = column[rows], np.isnan(column) if inputs.kinds[index] == NUMERIC else column < 0
    if is_missing.any() and not is_missing[rows].any():
        return np.append(sample[1:], column[is_missing.argmax()])
    return sample


def _measure_codes(index: int, codes: np.ndarray, category_count: int) -> Distribution:
    missing, *counts = np.bincount(codes + 1, minlength=category_count + 1).tolist()
    return Distribution(field=index, missing=missing, counts=tuple(counts))


def measure_numbers(index: int, column: Floats) -> Distribution:
    values = np.sort(column[~np.isnan(column)])
    edges, histogram = _choose_edges(values), count_magnitudes(values)
    return Distribution(
        field=index,
        missing=len(column) - len(values),
        counts=count_bins(values, edges).tolist(),
        edges=edges,
        magnitudes=get_magnitude_quantiles(histogram).tolist() if histogram.sum() >= MIN_BIN_ROWS else (),
    )


def _choose_edges(sorted_values: Floats) -> tuple[float, ...]:
    """Return bounds near the deciles. Each lies between two distinct values, and is rounded to the bins' widths."""
    values, row_count = sorted_values.clip(-(10.0**_MAX_EXPONENT), 10.0**_MAX_EXPONENT), len(sorted_values)
    bin_count = min(MAX_BINS, row_count // MIN_BIN_ROWS)
    if bin_count < 2:
        return ()
    quantiles = values[np.arange(1, bin_count) * row_count // bin_count]
    starts, ends = values.searchsorted(quantiles, "left"), values.searchsorted(quantiles, "right")
    # A value that many rows share gets a bin of its own.
    cuts = sorted({*starts.tolist(), *ends[ends - starts >= row_count / bin_count / 2].tolist()})
    midpoints = [float(values[cut - 1] + values[cut]) / 2 for cut in cuts if min(cut, row_count - cut) >= MIN_BIN_ROWS]
    widths = np.diff([values[0], *midpoints, values[-1]]).clip(10.0**-_MAX_EXPONENT).tolist()
    digits = [-floor(log10(min(pair) / 2)) for pair in pairwise(widths)]
    return tuple(sorted(set(map(round, midpoints, digits, strict=True))))


def count_bins(sorted_values: Floats, edges: Sequence[float]) -> Indices:
    """Return the number of values in each bin. `sorted_values` holds no NaN."""
    return np.diff([0, *sorted_values.searchsorted(edges, "right"), len(sorted_values)])


def count_magnitudes(values: Floats) -> Indices:
    """Return a histogram of log10 of the nonzero absolute values. Its bins are fixed, so histograms can be added."""
    exponents = np.log10(np.abs(values[values != 0])).clip(-_MAX_EXPONENT, _MAX_EXPONENT)
    steps = np.rint((exponents + _MAX_EXPONENT) * _STEPS_PER_DECADE).astype(np.int64)
    return np.bincount(steps, minlength=2 * _MAX_EXPONENT * _STEPS_PER_DECADE + 1)


def get_magnitude_quantiles(histogram: Indices, quantiles: Sequence[float] = MAGNITUDE_QUANTILES) -> Floats:
    """Return log10 values from a nonempty result of `count_magnitudes`."""
    cumulative = histogram.cumsum()
    steps = cumulative.searchsorted(np.multiply(quantiles, cumulative[-1]))
    return (steps - _MAX_EXPONENT * _STEPS_PER_DECADE) / _STEPS_PER_DECADE
