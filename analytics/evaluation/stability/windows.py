"""The search for a window of consecutive periods that differs from the other periods.

Every window is tested, at a significance level divided by their number. So periods that are too small to show a change
alone can show it together, and the search raises no false alarm.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtri, xlogy

from ...core.arrays import Floats, Indices, Mask
from .periods import DesignEffects

SIGNIFICANCE_LEVEL = 0.007  # for each of the seven kinds of finding, so under 5% for a whole table
MIN_TESTED_ROWS = 20  # on each side of a comparison
_LASTING_CHANGE_BONUS = 6.0  # in chi-square units: a window ends before the last period only on this much evidence

ChangeKind = Literal["rate", "performance", "score", "field", "hit_rate", "rule_rate"]


class ValueGroup(NamedTuple):
    """Some of a field's values: those above the number `value`, the category `value`, the rare ones, or none."""

    kind: Literal["above", "category", "rare", "missing"]
    value: float | str | None = None


@dataclass(frozen=True)
class Change:
    """A difference between periods that is both significant and large enough to matter.

    For a field or the score, `before` and `after` are the share of `group` in the baseline and in `measured_periods`.
    Otherwise they are the rate, mean, AUC or average error outside `periods` and within them.
    """

    kind: ChangeKind
    name: str | int | None  # of the field, or the rule's number
    periods: tuple[str, ...]
    before: float
    after: float
    psi: float | None = None  # of `measured_periods`
    measured_periods: tuple[str, ...] = ()  # the period with the highest PSI, or if periods are small, `periods`
    group: ValueGroup | None = None


def compute_chi_square(first: np.ndarray, second: np.ndarray) -> tuple[Floats, Indices]:
    """Return the statistic and the degrees of freedom for equal distributions of counts along the last axis.

    The statistic is the smaller of Pearson's and the likelihood ratio, since either alone overstates sparse counts.
    It is 0 where a side has fewer than `MIN_TESTED_ROWS` rows.
    """
    observed = np.stack(np.broadcast_arrays(first, second)).astype(np.float64).clip(min=0)
    sizes, totals = observed.sum(axis=-1, keepdims=True), observed.sum(axis=0)
    expected = np.maximum(sizes * totals / np.maximum(sizes.sum(axis=0), 1), 1e-12)
    pearson = ((observed - expected) ** 2 / expected).sum(axis=(0, -1))
    likelihood_ratio = 2 * xlogy(observed, observed / expected).sum(axis=(0, -1))
    has_rows = sizes.min(axis=0)[..., 0].round() >= MIN_TESTED_ROWS
    return np.minimum(pearson, likelihood_ratio) * has_rows, np.maximum(np.count_nonzero(totals, axis=-1) - 1, 1)


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows of periods: each from its entry in `starts` to before its entry in `stops`."""

    starts: Indices
    stops: Indices

    @classmethod
    def list_all(cls, period_count: int, first_start: int = 1) -> Windows:
        starts, stops = np.triu_indices(period_count + 1, 1)
        return cls(starts[starts >= first_start], stops[starts >= first_start])

    @classmethod
    def list_final(cls, period_count: int) -> Windows:
        """Return the windows that end with the last period."""
        return cls(np.arange(1, period_count), np.full(period_count - 1, period_count))

    def sum_periods(self, values: np.ndarray) -> tuple[Floats, Floats]:
        """Return the sums of `values`, whose first axis is the period, inside and outside each window."""
        totals = np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)], dtype=np.float64)
        return totals[self.stops] - totals[self.starts], totals[self.starts] + (totals[-1] - totals[self.stops])

    def get_design_effects(self, effects: DesignEffects) -> Floats:
        return np.where(self.stops - self.starts == 1, *effects)

    def get_slice(self, index: int) -> slice:
        return slice(int(self.starts[index]), int(self.stops[index]))

    def select_window(
        self, statistics: Floats, is_material: Mask, effects: DesignEffects, level: float, degrees: int = 1
    ) -> int | None:
        """Return the index of the material window with the highest chi-square, if that is significant at `level`."""
        if not len(self.starts):
            return None
        is_found = is_material & (
            statistics / self.get_design_effects(effects) > chdtri(degrees, level / len(self.starts))
        )
        scores = statistics / effects.several_periods + _LASTING_CHANGE_BONUS * (self.stops == self.stops.max())
        return int(np.where(is_found, scores, -np.inf).argmax()) if is_found.any() else None
