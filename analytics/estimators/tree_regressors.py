"""The tree methods as regressors."""

from dataclasses import dataclass

from .base import ModelRegressor


@dataclass(eq=False, repr=False)
class SegmentRegressor(ModelRegressor):
    """A small regression tree whose splits are robust to noise and extreme values.

    Args:
        max_leaves: The maximum number of leaves. None chooses up to 32 by cross-validation.
        min_cases: The minimum number of rows in a branch. None uses the method's default.
        max_depth: The maximum number of tests on a path. None means 10.
    """

    _method = "segment"

    max_leaves: int | None = None
    min_cases: int | None = None
    max_depth: int | None = None


@dataclass(eq=False, repr=False)
class CHAIDRegressor(ModelRegressor):
    """CHAID: multiway splits chosen by F tests.

    Args:
        alpha: The significance level of the tests, in (0, 1].
        min_cases: The minimum number of rows in a branch. None uses the method's default.
        max_depth: The maximum number of tests on a path. None is unlimited.
    """

    _method = "chaid"

    alpha: float = 0.05
    min_cases: int | None = None
    max_depth: int | None = None


@dataclass(eq=False, repr=False)
class CARTRegressor(ModelRegressor):
    """C&RT: binary splits by variance, with cost-complexity pruning.

    Args:
        complexity: The pruning penalty per leaf, as a share of the variance. None chooses it by cross-validation.
        min_cases: The minimum number of rows in a branch. None uses the method's default.
        max_depth: The maximum number of tests on a path. None is unlimited.
    """

    _method = "cart"

    complexity: float | None = None
    min_cases: int | None = None
    max_depth: int | None = None
