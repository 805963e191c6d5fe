"""How a group's rate or mean is graded and worded against the overall one."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Indices
from ..core.number_text import format_amount, format_percent
from ..messages import _
from ..models.encoding import Cases
from ..models.formatting import attach_unit
from ..models.terminology import Terminology
from ..stats.intervals import compute_rate

ODDS_RATIO_LIMITS = (1.3, 3.0)  # from which a rate is high, and very high
DEVIATION_LIMITS = (0.2, 0.8)  # the same for a mean, in standard deviations of the target
MIN_NET_SHARE = 0.9  # of the mean magnitude, that the mean must reach for a ratio to it to be meaningful

# The level of any other event, such as a response, is not called a risk.
_ADVERSE_EVENT = re.compile(
    r"churn|attrit|default|\bbad\b|delinq|overdue|arrears|fraud|\bloss\b|lapse|cancel|complain|failure|charge.?off"
    r"|流失|离网|违约|坏|逾期|欺诈|不良|退订|退保|销户|投诉|离职",
    re.IGNORECASE,
)
_NEGATED_EVENT = re.compile(r"\b(no|non|not|free)\b|^[不未非无](?!良)", re.IGNORECASE)


class Level(IntEnum):
    VERY_LOW = -2
    LOW = -1
    AVERAGE = 0
    HIGH = 1
    VERY_HIGH = 2


def _classify_scores(scores: Floats, limits: ArrayLike) -> Indices:
    """Return the `Level` of signed `scores`, given the two `limits` of their magnitude. NaN is average."""
    scores = np.nan_to_num(scores)
    return np.sign(scores).astype(np.int64) * np.searchsorted(limits, np.abs(scores), side="right")


def _describe_neutral_level(level: int) -> str:
    return (_("very low"), _("low"), _("near average"), _("high"), _("very high"))[level - Level.VERY_LOW]


@dataclass(frozen=True)
class RateScale:
    """The scale of the rate of a class of interest."""

    format: ClassVar[Literal["percent"]] = "percent"
    has_ratio: ClassVar[bool] = True

    terms: Terminology

    @property
    def is_risk(self) -> bool:
        """Whether the event's name is that of a harm."""
        name = self.terms.event_name or ""
        return bool(_ADVERSE_EVENT.search(name)) and not _NEGATED_EVENT.search(name)

    def format_value(self, value: float) -> str:
        return format_percent(value)

    def classify_levels(self, values: ArrayLike, base: ArrayLike) -> Indices:
        """Return the `Level` of each rate by its odds ratio to `base`, which suits a common class as well as a rare."""
        values, base = np.asarray(values, np.float64), np.asarray(base, np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            return _classify_scores(np.log(values * (1 - base) / (base * (1 - values))), np.log(ODDS_RATIO_LIMITS))

    def describe_level(self, level: int) -> str:
        if not self.is_risk:
            return _describe_neutral_level(level)
        names = _("very low risk"), _("low risk"), _("average risk"), _("high risk"), _("very high risk")
        return names[level - Level.VERY_LOW]

    def describe_comparison(self, value: float, base: float) -> str:
        """Return "1.5 times the average", or for a rate that is not clearly higher, "against 26.5% overall"."""
        if base > 0 and value / base >= 1.05:
            return _("{ratio:,.1f} times the average", ratio=value / base)
        return _("against {base} overall", base=format_percent(base))

    def describe_outcome(self, value: float, base: float) -> str:
        """Return "churn rate is 40.0%, 1.5 times the average: high risk"."""
        return _(
            "{rate} is {value}, {comparison}: {level}",
            rate=self.terms.rate,
            value=self.format_value(value),
            comparison=self.describe_comparison(value, base),
            level=self.describe_level(int(self.classify_levels(value, base))),
        )


@dataclass(frozen=True)
class MeanScale:
    """The scale of the mean of a numeric target."""

    format: ClassVar[Literal["amount"]] = "amount"
    is_risk: ClassVar[bool] = False

    terms: Terminology
    deviation: float  # the target's standard deviation
    has_ratio: bool  # False if negative values offset the positive ones, so that a percentage would mislead

    def format_value(self, value: float) -> str:
        """Return `value` with the target's unit."""
        return attach_unit(format_amount(value), self.terms.get_unit(self.terms.target.name))

    def classify_levels(self, values: ArrayLike, base: ArrayLike) -> Indices:
        """Return the `Level` of each mean, by its distance from `base` in standard deviations."""
        return _classify_scores(compute_rate(np.subtract(values, base), self.deviation), DEVIATION_LIMITS)

    def describe_level(self, level: int) -> str:
        return _describe_neutral_level(level)

    def describe_comparison(self, value: float, base: float) -> str:
        """Return "27% above average", or the difference in the target's unit where a percentage would mislead."""
        if value == base:
            return _("equal to the average")
        if not self.has_ratio or base <= 0 or value < 0:
            difference = self.format_value(abs(value - base))
        elif value >= 2 * base:
            return _("{ratio:,.1f} times the average", ratio=value / base)
        else:
            difference = format_percent(abs(value / base - 1), 0)
        if value > base:
            return _("{difference} above average", difference=difference)
        return _("{difference} below average", difference=difference)

    def describe_outcome(self, value: float, base: float) -> str:
        """Return "mean spend is 82.4, 27% above average"."""
        return _(
            "{rate} is {value}, {comparison}",
            rate=self.terms.rate,
            value=self.format_value(value),
            comparison=self.describe_comparison(value, base),
        )


type OutcomeScale = RateScale | MeanScale


def create_scale(terms: Terminology, training: Cases) -> OutcomeScale:
    """Return the scale for the target of `training`."""
    if not training.is_regression:
        return RateScale(terms)
    values = training.labels
    return MeanScale(terms, float(values.std()), bool(values.mean() >= MIN_NET_SHARE * np.abs(values).mean() > 0))
