"""Settings for screening and for the pairwise test."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field

from ..core.frozen import Frozen

Share = Annotated[float, Field(ge=0, le=1)]
Significance = Annotated[float, Field(gt=0, lt=1)]

MIN_DUPLICATE_SIMILARITY = 0.9  # the lower bound of `duplicate_similarity`


class ScreeningSettings(Frozen):
    """The thresholds and overrules of `judge`.

    Attributes:
        max_missing: The maximum share of missing values.
        max_categories: The maximum number of categories, as a share of the rows that have a value.
        max_one_category: The maximum share of the most frequent category.
        min_variation: The minimum coefficient of variation.
        min_deviation: The minimum standard deviation; in days for a date.
        significance: The level for p-values after the false-discovery adjustment.
        important_only: Whether weak fields are dropped.
        duplicate_similarity: The similarity from which two fields are near-duplicates.
        overrules: Pairs of a field name and whether to keep it, whatever its status.
    """

    # The self-screens
    max_missing: Share = 0.7
    max_categories: Share = 0.95
    max_one_category: Share = 0.9
    min_variation: Annotated[float, Field(ge=0)] = 0.1
    min_deviation: Annotated[float, Field(ge=0)] = 0.0

    # Against the target, and against other fields
    significance: Significance = 0.05
    important_only: bool = False
    duplicate_similarity: Annotated[float, Field(ge=MIN_DUPLICATE_SIMILARITY, le=1)] = 0.98

    overrules: tuple[tuple[str, bool], ...] = ()

    def with_overrules(self, choices: Mapping[str, bool]) -> Self:
        """Return a copy with `choices`, from field name to whether to keep it, added to `overrules`."""
        return self.but(overrules=tuple((dict(self.overrules) | dict(choices)).items()))

    def with_default_thresholds(self) -> Self:
        return type(self)(important_only=self.important_only, overrules=self.overrules)


class PairTestSettings(Frozen):
    """The two fields to test, and the significance level."""

    __test__ = False  # not a class for pytest to collect

    first: str | None = None  # None: the most important field
    second: str | None = None  # None: the target
    significance: Significance = 0.05
