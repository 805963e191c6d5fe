"""The bins of one field, and the conditions that the search tries on it.

Each condition has a prior, and a field's priors sum to at most 1 over all the conditions that could have been chosen.
They are the weights of the Bonferroni correction.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import combinations
from math import comb, log

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Codes, Floats
from ...learners.short_thresholds import shorten_thresholds
from ...models.conditions import Condition
from ...tables.schema import Field
from .bitsets import assign_bins
from .target_levels import Levels

MAX_CATEGORIES = 100  # less frequent categories share one bin, and are never named
MAX_SUBSET_CATEGORIES = 6  # up to this many, every group of categories is tried
MAX_GROUP_SIZE = 12
_SHRINKAGE_ROWS = 20  # added at the base rate to each category, when ordering them

# A rule has at most one condition of each side on a field.
LOWER_SIDE, UPPER_SIDE, MISSING_SIDE = SIDES = range(3)

type BinRanges = tuple[tuple[int, int], ...]  # each from a first bin to an exclusive last bin


@dataclass(frozen=True, eq=False)
class FieldConditions:
    """The conditions on one field. The last bin holds the missing values."""

    bins: NDArray[np.uint8]  # per row
    bin_count: int
    conditions: list[Condition] = field(default_factory=list)
    ranges: list[BinRanges] = field(default_factory=list)
    sides: list[int] = field(default_factory=list)
    # Per condition: its kind, and the number of conditions of that kind. Each kind has an equal share of the prior.
    kinds: list[tuple[str | int, int]] = field(default_factory=list)

    def add_condition(self, condition: Condition, ranges: BinRanges, side: int, kind: tuple[str | int, int]) -> None:
        self.conditions.append(condition)
        self.ranges.append(ranges)
        self.sides.append(side)
        self.kinds.append(kind)

    def add_missing_tests(self, is_missing: Condition, is_present: Condition) -> None:
        """Add both conditions if some values are missing. They must be added last."""
        missing_bin = self.bin_count - 1
        if 0 < np.count_nonzero(self.bins == missing_bin) < len(self.bins):
            self.add_condition(is_missing, ((missing_bin, self.bin_count),), MISSING_SIDE, ("missing", 2))
            self.add_condition(is_present, ((0, missing_bin),), MISSING_SIDE, ("missing", 2))

    def compute_log_priors(self) -> list[float]:
        kind_count = len(set(self.kinds))
        return [-log(kind_count * size) for _, size in self.kinds]


def choose_thresholds(values: Floats, field: Field, step_count: int) -> Floats:
    """Return short thresholds near `step_count` quantiles of `values`, with finer tails; all if values are few."""
    ordered = np.sort(values)  # NaN sorts last
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    if not len(ordered):
        return ordered
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    edges = ordered[starts]  # a threshold is the shortest number from one edge to below the next
    if len(edges) > 2 * step_count:
        shares = np.append(np.array([0.1, 0.25]), np.arange(0.5, step_count / 2)) / step_count
        quantiles = ordered[((len(ordered) - 1) * np.append(shares, 1 - shares)).astype(np.int64)]
        frequent = np.flatnonzero(np.diff(starts, append=len(ordered)) >= len(ordered) / step_count)
        edges = np.union1d(quantiles, edges.take(frequent + np.array([[-1], [0], [1]]), mode="clip"))
    edge_starts = np.searchsorted(ordered, edges)
    thresholds = shorten_thresholds(ordered[(edge_starts[:-1] + edge_starts[1:] - 1) // 2], edges, field)
    # Of thresholds that part the same rows, one is enough.
    return thresholds[np.unique(np.searchsorted(ordered, thresholds, side="right"), return_index=True)[1]]


def build_number_conditions(index: int, field: Field, values: Floats, step_count: int) -> FieldConditions:
    """Return "at most" and "above" each threshold, "is missing" and "is not missing"."""
    thresholds = choose_thresholds(values, field, step_count)
    missing_bin, kind = len(thresholds) + 1, ("threshold", 2 * len(thresholds))
    result = FieldConditions(assign_bins(values, thresholds), missing_bin + 1)
    for end, threshold in enumerate(thresholds.tolist(), 1):
        result.add_condition(Condition(index, high=threshold), ((0, end),), UPPER_SIDE, kind)
    for start, threshold in enumerate(thresholds.tolist(), 1):
        result.add_condition(Condition(index, low=threshold), ((start, missing_bin),), LOWER_SIDE, kind)
    result.add_missing_tests(Condition(index, 0, 0, or_missing=True), Condition(index))
    return result


def _list_groups(means: Floats, has_other_bin: bool) -> list[tuple[Collection[int], bool, tuple[str | int, int]]]:
    """Return groups of the bins that have these target `means`, each with whether it is negated, and its kind."""
    count = len(means)
    if count <= MAX_SUBSET_CATEGORIES and not has_other_bin:
        subsets = (group for size in range(1, count) for group in combinations(range(count), size))
        return [(group, False, ("group", 2**count - 2)) for group in subsets]
    order = np.argsort(-means, kind="stable").tolist()
    groups: list[tuple[Collection[int], bool, tuple[str | int, int]]] = [
        ((bin_index,), is_negated, (1, 2 * count)) for is_negated in (False, True) for bin_index in range(count)
    ]
    # The target chose these, so the correction counts every group of the same size.
    for size in range(2, min(count // 2, MAX_GROUP_SIZE) + 1):
        kind = (size, 2 * comb(count, size))
        groups += [(order[:size], False, kind), (order[-size:], True, kind)]
    return groups


def _list_ranges(members: Collection[int]) -> BinRanges:
    starts = sorted(member for member in members if member - 1 not in members)
    ends = sorted(member + 1 for member in members if member + 1 not in members)
    return tuple(zip(starts, ends, strict=True))


def build_category_conditions(index: int, field: Field, codes: Codes, levels: Levels) -> FieldConditions:
    """Return groups of categories, "is missing" and "is not missing". Ordered categories are cut like numbers."""
    counts = np.bincount(codes + 1, minlength=len(field.categories) + 1)[1:]
    present_count, all_codes = int(np.count_nonzero(counts)), frozenset(range(len(counts)))
    named = np.sort(np.argsort(-counts, kind="stable")[: min(present_count, MAX_CATEGORIES)])
    has_other_bin = present_count > len(named)
    missing_bin = len(named) + has_other_bin
    bin_by_code = np.full(len(counts) + 1, len(named), np.uint8)
    bin_by_code[named], bin_by_code[-1] = np.arange(len(named)), missing_bin
    result = FieldConditions(bin_by_code[codes], missing_bin + 1)
    if field.kind == "ordered" and not has_other_bin:
        kind: tuple[str | int, int] = ("threshold", 2 * (len(named) - 1))
        for cut, code in enumerate(named[1:].tolist(), 1):
            lower = frozenset(range(code))
            result.add_condition(Condition(index, categories=lower), ((0, cut),), UPPER_SIDE, kind)
            result.add_condition(
                Condition(index, categories=all_codes - lower), ((cut, missing_bin),), LOWER_SIDE, kind
            )
    else:
        excess = np.bincount(result.bins, levels, len(named))[: len(named)] - counts[named] * levels.mean()
        for group, is_negated, kind in _list_groups(excess / (counts[named] + _SHRINKAGE_ROWS), has_other_bin):
            members, categories = set(group), frozenset(named[list(group)].tolist())
            if is_negated:
                members, categories = set(range(missing_bin)) - members, all_codes - categories
            result.add_condition(Condition(index, categories=categories), _list_ranges(members), LOWER_SIDE, kind)
    result.add_missing_tests(
        Condition(index, categories=frozenset(), or_missing=True), Condition(index, categories=all_codes)
    )
    return result
