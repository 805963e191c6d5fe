"""The model file's schema for a scorecard, and its validation on loading."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf, isnan, nan
from typing import Annotated, Literal, Self

from pydantic import Field as Limits

from ..learners.settings import MAX_SCORE
from ..models.conditions import Condition
from ..models.scorecard import Characteristic, Line, Scaling, Scorecard
from ..tables.schema import Field
from .stored_members import (
    FAIL_FAST,
    Index,
    NonNegativeList,
    StoredCondition,
    StoredMember,
    StoredSchema,
    require_valid,
    to_class_array,
)

_MAX_LOG_ODDS = 1e6  # of the sum of a row's weights, so that its points fit a 32-bit integer
_MAX_EXACT_POINTS = 2**53

_Amount = Annotated[float, Limits(ge=-1e150, le=1e150)]


class _StoredLine(StoredSchema):
    conditions: Annotated[list[StoredCondition], Limits(min_length=1, max_length=2)]
    weight: _Amount
    counts: NonNegativeList
    mean: _Amount | None

    @classmethod
    def from_line(cls, line: Line) -> Self:
        return cls.model_construct(
            conditions=[StoredCondition.from_condition(condition) for condition in line.conditions],
            weight=float(line.weight),
            counts=line.counts.tolist(),
            mean=None if isnan(line.mean) else float(line.mean),
        )

    def to_line(self, fields: Sequence[Field], class_count: int) -> Line:
        require_valid((self.mean is None) == (class_count == 2), "mean")
        conditions = tuple(condition.to_condition(fields) for condition in self.conditions)
        counts = to_class_array([self.counts], class_count, "counts")[0]
        return Line(conditions, self.weight, counts, nan if self.mean is None else self.mean)


def _is_partition(bins: Sequence[Condition], field: Field) -> bool:
    """Return whether each value of `field` passes exactly one of `bins`, and the last takes only missing values."""
    *present, missing = bins
    if not missing.or_missing or any(item.or_missing for item in present):
        return False
    if field.is_categorical:
        codes = sorted(code for item in present for code in item.categories or ())
        return not missing.categories and codes == list(range(len(field.categories)))
    bounds = [-inf, *(item.high for item in present)]
    is_contiguous = all(item.low == low < high for item, (low, high) in zip(present, pairwise(bounds), strict=True))
    return missing.low == missing.high and is_contiguous and bounds[-1] == inf


def _check_characteristic(characteristic: Characteristic, fields: Sequence[Field]) -> None:
    lines, tested = characteristic.lines, characteristic.fields
    require_valid(all(tuple(item.field for item in line.conditions) == tested for line in lines), "characteristics")
    if characteristic.is_bonus:
        require_valid(len(lines) == 1 and tested[0] != tested[1], "characteristics")
    else:
        require_valid(_is_partition([line.conditions[0] for line in lines], fields[tested[0]]), "conditions")
        require_valid(any(line.counts.any() for line in lines), "counts")


class StoredScorecard(StoredMember):
    kind: Literal["scorecard"]
    characteristics: Annotated[list[Annotated[list[_StoredLine], Limits(min_length=1), FAIL_FAST]], FAIL_FAST]
    intercept: _Amount
    totals: NonNegativeList
    size: Index
    event: Annotated[int, Limits(ge=0, le=1)]
    base_score: Annotated[float, Limits(ge=-MAX_SCORE, le=MAX_SCORE)]
    base_odds: Annotated[float, Limits(ge=1e-6, le=1e6)]
    points_to_double: Annotated[float, Limits(ge=1, le=1000)]
    decimals: Annotated[int, Limits(ge=-150, le=150)]

    @classmethod
    def from_predictor(cls, scorecard: Scorecard, fields: Sequence[Field]) -> Self:
        return cls.model_construct(
            kind="scorecard",
            characteristics=[[*map(_StoredLine.from_line, item.lines)] for item in scorecard.characteristics],
            intercept=float(scorecard.intercept),
            totals=scorecard.totals.tolist(),
            size=int(scorecard.size),
            event=int(scorecard.event),
            base_score=float(scorecard.scaling.base_score),
            base_odds=float(scorecard.scaling.base_odds),
            points_to_double=float(scorecard.scaling.points_to_double),
            decimals=int(scorecard.decimals),
        )

    def to_predictor(self, fields: Sequence[Field], class_count: int) -> Scorecard:
        require_valid(class_count <= 2, "target")
        characteristics = tuple(
            Characteristic(tuple(line.to_line(fields, class_count) for line in lines)) for lines in self.characteristics
        )
        for characteristic in characteristics:
            _check_characteristic(characteristic, fields)
        totals = to_class_array([self.totals], class_count, "totals")[0]
        require_valid(totals.sum() > 0, "totals")
        require_valid(class_count == 1 or self.decimals == 0, "decimals")
        max_weight = abs(self.intercept) + sum(max(abs(line.weight) for line in item.lines) for item in characteristics)
        limit = _MAX_LOG_ODDS if class_count == 2 else _MAX_EXACT_POINTS / 10.0**self.decimals
        require_valid(max_weight <= limit, "weight")
        scaling = Scaling(self.base_score, self.base_odds, self.points_to_double)
        return Scorecard(characteristics, self.intercept, totals, self.size, self.event, scaling, self.decimals)

    def fits_target(self, is_regression: bool) -> bool:
        return (len(self.totals) == 1) == is_regression
