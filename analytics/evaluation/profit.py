"""The profit of acting on a ranking: contacting the flagged rows in a campaign, or declining them in lending."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats
from ..stats.intervals import Z_95
from .assessment import Assessment
from .metrics import Estimate, Performance
from .ranking import Ranking
from .settings import EvaluationSettings, ProfitKind


def resolve_profit_kind(settings: EvaluationSettings, suggested_kind: ProfitKind = "campaign") -> ProfitKind:
    """Return `settings.profit_kind`, else the kind that has an amount, else `suggested_kind`."""
    if settings.profit_kind:
        return settings.profit_kind
    if (settings.loss_per_bad, settings.margin_per_good) != (None, None):
        return "lending"
    return "campaign" if (settings.contact_cost, settings.save_value) != (None, None) else suggested_kind


@dataclass(frozen=True)
class Payoff:
    """The profit of one row, by whether it is flagged and whether it is in the class of interest."""

    true_positive: float = 0.0
    false_positive: float = 0.0
    false_negative: float = 0.0
    true_negative: float = 0.0

    @classmethod
    def from_settings(cls, settings: EvaluationSettings) -> Payoff | None:
        """Return the payoff, or None unless both amounts of its kind are set."""
        if resolve_profit_kind(settings) == "lending":
            loss, margin = settings.loss_per_bad, settings.margin_per_good
            return None if loss is None or margin is None else cls(false_negative=-loss, true_negative=margin)
        cost, value = settings.contact_cost, settings.save_value
        return None if cost is None or value is None else cls(value * settings.save_rate - cost, -cost)

    @property
    def flag_gains(self) -> tuple[float, float]:
        """The change in profit from flagging one positive row, and one negative row."""
        return self.true_positive - self.false_negative, self.false_positive - self.true_negative

    def compute_base_profit(self, positives: float, negatives: float) -> float:
        """Return the profit on so many rows of each kind if none is flagged."""
        return positives * self.false_negative + negatives * self.true_negative

    def compute_gain(self, flagged: ArrayLike, true_positives: ArrayLike) -> Floats:
        """Return the change in profit from flagging `flagged` rows, of which `true_positives` rightly."""
        positive_gain, negative_gain = self.flag_gains
        return np.multiply(true_positives, positive_gain) + np.subtract(flagged, true_positives) * negative_gain

    def compute_profit(self, ranking: Ranking, flagged: ArrayLike, true_positives: ArrayLike) -> Floats:
        """Return the profit on the rows of `ranking` if `flagged` are flagged, of which `true_positives` rightly."""
        base_profit = self.compute_base_profit(ranking.positives, ranking.negatives)
        return base_profit + self.compute_gain(flagged, true_positives)

    def compute_curve(self, ranking: Ranking) -> Floats:
        """Return the profit at each step of `ranking`. It is linear between steps, so its maximum is at a step."""
        return self.compute_profit(ranking, ranking.flagged, ranking.true_positives)


class ProfitPlan(NamedTuple):
    """A cut-off, and its result on the judged rows."""

    cutoff: float | None  # None: flagging no row pays best
    flagged: int
    true_positives: int
    profit: float
    gain: Estimate  # over flagging no row


def plan_profit(assessment: Assessment[Performance], payoff: Payoff) -> ProfitPlan:
    """Choose the most profitable cut-off, and measure it on rows that had no part in the choice, if there are any.

    With a holdout, the training rows choose. With folds, the pooled folds choose, and each fold is measured at the
    cut-off that the other folds choose.
    """
    judged = assessment.judged.ranking
    choosing = judged if assessment.basis == "folds" else assessment.training.ranking
    best_step = int(payoff.compute_curve(choosing).argmax())
    cutoff = choosing.find_cutoff(best_step) if best_step else None
    if assessment.basis == "folds":
        counts = [_count_flagged_in_fold(fold.ranking, judged, payoff) for fold in assessment.folds]
    else:
        step = 0 if cutoff is None else judged.find_step(cutoff)
        counts = [(judged.flagged[step], judged.true_positives[step])]
    flagged, true_positives = map(int, np.sum(counts, axis=0))
    profit = float(payoff.compute_profit(judged, flagged, true_positives))
    gain = _estimate_gain(assessment.judged, payoff, np.array([true_positives, flagged - true_positives]))
    return ProfitPlan(cutoff, flagged, true_positives, profit, gain)


def _count_flagged_in_fold(fold: Ranking, pooled: Ranking, payoff: Payoff) -> tuple[int, int]:
    """Return the flagged rows and true positives of `fold`, at the best cut-off for the other rows of `pooled`."""
    fold_steps = np.append(0, fold.find_steps(pooled.scores))
    other_profits = payoff.compute_curve(pooled) - payoff.compute_curve(fold)[fold_steps]
    step = fold_steps[other_profits.round(6).argmax()]
    return fold.flagged[step], fold.true_positives[step]


def _estimate_gain(performance: Performance, payoff: Payoff, counts: np.ndarray) -> Estimate:
    """Return the gain from flagging `counts`, the true and false positives, with a normal interval."""
    gains = np.array(payoff.flag_gains)
    gain = float(counts @ gains)
    variance = max(0.0, float(counts @ gains**2) - gain**2 / performance.ranking.rows)
    margin = Z_95 * sqrt(variance * max(performance.own.design_effect, performance.ranking.design_effect))
    return Estimate(gain, gain - margin, gain + margin)
