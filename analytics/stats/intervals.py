"""Confidence intervals for rates and means."""

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import special

from ..core.arrays import Floats

Z_95 = 1.959963984540054


def compute_rate(hits: ArrayLike, rows: ArrayLike) -> Floats:
    """Return `hits / rows`; NaN where both are 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(hits, rows)


def compute_wilson_interval(hits: ArrayLike, rows: ArrayLike) -> tuple[Floats, Floats]:
    """Return the lower and upper bounds of Wilson's 95% interval for `hits / rows`; NaN where `rows` is 0."""
    share, pull = compute_rate(hits, rows), compute_rate(Z_95**2, rows)
    with np.errstate(invalid="ignore"):
        centre = (share + pull / 2) / (1 + pull)
        half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, 1), np.clip(centre + half, 0, 1)


def compute_mean_interval(means: Floats, deviations: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Return the bounds of Student's 95% interval, from sample standard `deviations`; NaN for under two `rows`."""
    rows = np.where(rows >= 2, rows, np.nan)
    half = special.stdtrit(rows - 1, 0.975) * deviations / np.sqrt(rows)
    return means - half, means + half
