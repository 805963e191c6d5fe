"""A sample of training rows, on which a method learns about the same model as on all of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..learners.settings import ModelSettings
from ..learners.weights import has_frequency_weights
from ..models.encoding import Cases

MIN_CUSTOMERS = 2_000
MIN_CLASS_SHARE = 0.1  # of an even share of the sample's rows; a class with fewer gets extra rows
SEED = 3


class CaseSample(NamedTuple):
    cases: Cases
    share: float  # of the original rows, without the extra rows of a rare class


def scale_min_cases(settings: ModelSettings, share: float) -> ModelSettings:
    """Return `settings` for a sample of `share` of the rows, in which a leaf has the same minimum share."""
    if share == 1 or settings.min_cases is None:
        return settings
    return settings.but(min_cases=max(2, round(settings.min_cases * share)))


def _draw_row_quantiles(groups: np.ndarray) -> Floats:
    """Put the groups in a seeded random order, and return for each row the share of rows before its group."""
    sizes = np.bincount(groups)
    order, starts = np.random.default_rng(SEED).permutation(len(sizes)), np.empty(len(sizes))
    starts[order] = sizes[order].cumsum() - sizes[order]
    return starts[groups] / len(groups)


def sample_cases(cases: Cases, row_count: int) -> CaseSample:
    """Return about `row_count` of `cases`, by whole customers.

    A rare class gets extra rows, and weights that restore its share of the table.
    """
    groups = np.arange(len(cases)) if cases.groups is None else cases.groups
    share = max(row_count / len(cases), MIN_CUSTOMERS / np.count_nonzero(np.bincount(groups)))
    counts = np.bincount(cases.class_codes)
    min_class_rows = MIN_CLASS_SHARE * row_count / np.count_nonzero(counts)
    class_shares = np.maximum(np.minimum(min_class_rows, counts) / np.maximum(counts, 1), share)
    if cases.weights is not None and has_frequency_weights(cases):  # which a fractional factor would end
        share = class_shares[:] = float(class_shares.max())
    if share >= 1:
        return CaseSample(cases, 1.0)
    quantiles = _draw_row_quantiles(groups)
    rows = np.flatnonzero(quantiles < class_shares[cases.class_codes])
    sample, is_extra = cases.take(rows), quantiles[rows] >= share
    if is_extra.any():
        sample = replace(
            sample,
            weights=(1 if sample.weights is None else sample.weights) * share / class_shares[sample.labels],
            is_extra=is_extra if sample.is_extra is None else is_extra | sample.is_extra,
        )
    return CaseSample(sample, share)
