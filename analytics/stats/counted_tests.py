"""A field's test against the target, from aggregates that a database computed. They hold no category's text."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import pydantic
from scipy import special

from ..core.frozen import Frozen
from ..core.time_units import SECONDS_PER_DAY
from ..messages import _
from .anova import Anova, FTest, SumsOfSquares
from .chi_square import ChiSquare
from .contingency import ContingencyTable
from .correlation import Correlation
from .pair import PairTest
from .variables import CategoricalVariable, NumericVariable

type _Count = Annotated[int, pydantic.Field(ge=0, lt=2**53)]
type _Levels = Annotated[tuple[int, ...], pydantic.Field(min_length=2)]  # indices in `Side.labels`; -1 if it lacks one

_NO_VALUES = np.empty(0)


class Side(NamedTuple):
    """What the sample tells of a tested field."""

    name: str
    labels: tuple[str, ...] = ()  # its categories; of a number, its values if it has at most two
    centre: float | None = None  # of a number or date
    origin: str | None = None  # of a date: the date of day 0

    def create_categories(self, levels: tuple[int, ...], counts: np.ndarray) -> CategoricalVariable:
        labels = [
            self.labels[level] if 0 <= level < len(self.labels) else _("Not in the sample ({number})", number=number)
            for level, number in zip(
                levels, np.cumsum([not 0 <= level < len(self.labels) for level in levels]), strict=True
            )
        ]
        return CategoricalVariable(self.name, _NO_VALUES, pd.Index(labels, dtype="str"), counts.astype(np.int64))

    def create_numbers(self) -> NumericVariable:
        return NumericVariable(self.name, _NO_VALUES, origin=self.origin)


class CrossTable(Frozen):
    """The row counts by a field's category and the target's class."""

    levels: _Levels
    classes: _Levels
    counts: tuple[tuple[_Count, ...], ...]

    @pydantic.model_validator(mode="after")
    def _check_shape(self) -> Self:
        counts = np.reshape(np.array(self.counts), (len(self.levels), len(self.classes)))
        if counts.shape != np.shape(self.counts) or not (counts.any(axis=0).all() and counts.any(axis=1).all()):
            raise ValueError("counts must have a row per level and a column per class, and none that is empty")
        return self

    def create_test(self, field: Side, target: Side, significance: float, is_target_first: bool = False) -> ChiSquare:
        counts = np.array(self.counts, np.float64)
        first = field.create_categories(self.levels, counts.sum(axis=1))
        second = target.create_categories(self.classes, counts.sum(axis=0))
        if is_target_first:
            first, second, counts = second, first, counts.T
        rows, columns = np.nonzero(counts)
        return ChiSquare(first, second, ContingencyTable(rows, columns, counts[rows, columns]), significance)


class GroupSums(Frozen):
    """The sums of a number by group, as in `SumsOfSquares`. The groups are the field's, or else the target's."""

    is_field_grouped: bool
    levels: _Levels
    centre: float
    counts: tuple[Annotated[_Count, pydantic.Field(gt=0)], ...]
    offsets: tuple[float, ...]
    squares: tuple[pydantic.NonNegativeFloat, ...]

    @pydantic.model_validator(mode="after")
    def _check_shape(self) -> Self:
        if not len(self.levels) == len(self.counts) == len(self.offsets) == len(self.squares) < sum(self.counts):
            raise ValueError("counts, offsets and squares must have an item per level, and some level two rows")
        return self

    def create_test(self, field: Side, target: Side, significance: float) -> Anova:
        value, group = (target, field) if self.is_field_grouped else (field, target)
        counts, offsets, squares = (np.array(items, np.float64) for items in (self.counts, self.offsets, self.squares))
        sums = SumsOfSquares(self.centre, counts, offsets, squares)
        if value.origin:
            centre = self.centre / SECONDS_PER_DAY - np.datetime64(value.origin, "D").astype(np.int64)
            sums = SumsOfSquares(centre, counts, offsets / SECONDS_PER_DAY, squares / SECONDS_PER_DAY**2)
        return Anova(value.create_numbers(), group.create_categories(self.levels, counts), sums, significance)


@dataclass(frozen=True, eq=False, repr=False)
class _CountedCorrelation(Correlation):
    row_count: int

    @property
    def rows(self) -> int:
        return self.row_count


class CountedTest(Frozen):
    """A test's result. `details` is absent for a correlation, a private field and one with very many categories."""

    test: Literal["chi-square", "ANOVA", "correlation"]  # as in `relevance`
    row_count: Annotated[_Count, pydantic.Field(ge=2)]
    dof: Annotated[_Count, pydantic.Field(gt=0)]  # of ANOVA: between the groups
    effect: Annotated[float, pydantic.Field(ge=-1, le=1)]  # Cramér's V, η² or r
    statistic: Annotated[float, pydantic.Field(allow_inf_nan=True)]  # χ², F or r
    details: CrossTable | GroupSums | None = None

    model_config = pydantic.ConfigDict(ser_json_inf_nan="constants")

    @pydantic.model_validator(mode="after")
    def _check_rows(self) -> Self:
        if self.test != "chi-square" and self.row_count <= self.dof + 1:
            raise ValueError(f"row_count must exceed dof + 1; got {self.row_count}")
        return self

    @property
    def strength(self) -> float:
        """Cramér's V, η or r, which share a scale."""
        return sqrt(abs(self.effect)) if self.test == "ANOVA" else self.effect

    def compute_statistic_and_p(self, design_effect: float = 1.0) -> tuple[float, float]:
        """Return the statistic and its p-value, corrected for `design_effect` as screening corrects them."""
        if self.test == "chi-square":
            statistic = self.statistic / design_effect
            return statistic, float(special.chdtrc(self.dof, statistic))
        df_within = self.row_count - self.dof - 1
        if self.test == "ANOVA":
            test = FTest(self.statistic, self.dof, df_within).deflate(design_effect)
            return test.statistic, test.p_value
        ratio = self.effect**2 * df_within / (1 - self.effect**2) if abs(self.effect) < 1 else inf
        return self.effect, FTest(ratio, 1, df_within).deflate(design_effect).p_value

    def create_test(self, field: Side, target: Side, significance: float, is_target_first: bool) -> PairTest | None:
        """Return the whole test, without anything that needs single rows; None if its details were not kept."""
        if self.test == "correlation":
            first, second = (target, field) if is_target_first else (field, target)
            return _CountedCorrelation(
                first.create_numbers(), second.create_numbers(), self.effect, significance, self.row_count
            )
        if isinstance(self.details, CrossTable):
            return self.details.create_test(field, target, significance, is_target_first)
        return self.details.create_test(field, target, significance) if self.details else None
