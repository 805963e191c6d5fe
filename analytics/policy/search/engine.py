"""The search over encoded rows, from sampling to the selected rules."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import ceil, floor

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...core.progress import get_progress
from ...errors import DataError
from ...messages import Message
from ...models.conditions import Condition, match_conditions, merge_conditions
from ...models.encoding import EncodedInputs
from ...stats.variables import sample_rows
from ...tables.schema import Field
from .outcome import SearchOutcome
from .selection import find_next_rule
from .settings import SearchSettings
from .space import SearchSpace, build_space
from .target_levels import compute_levels
from .traversal import Traversal

MAX_SEARCHED_ROWS = 250_000
MAX_SEARCHED_CELLS = 25_000_000
_SELECTION_BATCH_SIZE = 2_000


def _choose_rows(row_count: int, field_count: int, customers: Codes | None) -> Indices:
    """Return all row indices, or a seeded sample if they are too many, with each customer's rows adjacent."""
    rows = sample_rows(row_count, min(MAX_SEARCHED_ROWS, MAX_SEARCHED_CELLS // max(field_count, 1)))
    return rows if customers is None else rows[np.argsort(customers[rows], kind="stable")]


def _is_variant(rule: Indices, other: Indices, space: SearchSpace) -> bool:
    """Return whether the rules test the same fields on the same sides, and share most rows of the smaller one."""
    first, second = np.bitwise_and.reduce(space.bitsets[[rule, other]], axis=1).view(np.uint64)
    *row_counts, shared_count = np.bitwise_count([first, second, first & second]).sum(axis=1)
    return set(space.families[rule]) == set(space.families[other]) and bool(2 * shared_count > min(row_counts))


def _select_rules(
    rules: Indices, space: SearchSpace, traversal: Traversal, customers: Codes, is_eligible: Callable[[Indices], bool]
) -> Iterator[Indices]:
    """Yield, in order, those of `rules` that pass the tests, given the rules yielded before them."""
    selected, unmatched, start = space.bitsets[:0], space.bitsets[-1], 0
    selected_rules: list[Indices] = []
    while start < len(rules):
        get_progress().report(Message("Testing the rules"), 0.9 + 0.1 * start / len(rules))
        batch = rules[start : start + _SELECTION_BATCH_SIZE]
        rule_critical_values = traversal.compute_rule_critical_values(batch)
        index = find_next_rule(
            batch, rule_critical_values, traversal.critical_values, space, customers, selected, unmatched
        )
        start += len(batch) if index < 0 else index + 1
        if index < 0 or any(_is_variant(batch[index], other, space) for other in selected_rules):
            continue
        if is_eligible(batch[index]):
            selected_rules.append(batch[index])
            rows = np.bitwise_and.reduce(space.bitsets[batch[index]])
            selected, unmatched = np.vstack([selected, rows]), unmatched & ~rows
            yield batch[index]


def find_rules(
    fields: Sequence[Field],
    inputs: EncodedInputs,
    outcomes: Floats,
    settings: SearchSettings,
    customers: Codes | None = None,
    total_row_count: int | None = None,
) -> SearchOutcome:
    """Return the best significant rules on `inputs`.

    Args:
        fields: The fields of `inputs`.
        inputs: The rows to search.
        outcomes: Per row, 1 or 0 for the class of interest, or the value of a numeric target.
        settings: The direction and the limits.
        customers: Each row's customer, if customers repeat.
        total_row_count: The row count that the shares in `settings` refer to. The default is that of `inputs`.

    Raises:
        DataError: If `settings.min_share` exceeds `settings.max_share`.
    """
    if settings.min_share > settings.max_share:
        raise DataError(
            "The minimum share of rows, {minimum:.1%}, is above the maximum share, {maximum:.1%}. Change one of them.",
            minimum=settings.min_share,
            maximum=settings.max_share,
        )
    get_progress().report(Message("Searching for rules"), 0)
    row_count, values = len(outcomes), outcomes if settings.direction == "highest" else -outcomes
    # Rounded first, since 0.07 * 100 is above 7.
    min_rows = max(1, ceil(round(settings.min_share * (total_row_count or row_count), 6)))
    max_rows = floor(round(settings.max_share * (total_row_count or row_count), 6))
    rows = _choose_rows(row_count, len(fields), customers)
    if row_count <= min_rows or not (levels := compute_levels(values[rows])).any():
        return SearchOutcome((), row_count, len(rows))
    is_unchanged = customers is None and len(rows) == row_count
    space, conditions = build_space(fields, inputs if is_unchanged else inputs.take(rows), levels)
    if not conditions:
        return SearchOutcome((), row_count, len(rows))
    sample_limits = (-(-min_rows * len(rows) // row_count), max_rows * len(rows) // row_count)
    traversal = Traversal(space, settings.max_conditions, *sample_limits)
    is_exhaustive = traversal.is_exhaustive_affordable
    candidates = traversal.search_exhaustively() if is_exhaustive else traversal.search_beam()

    def get_conditions(rule: Indices) -> tuple[Condition, ...]:
        return merge_conditions(conditions[index] for index in rule if index != space.padding)

    def is_eligible(rule: Indices) -> bool:
        """Check the limits and the direction on all rows and on the target itself, not on a sample of its levels."""
        matches = match_conditions(get_conditions(rule), inputs)
        return bool(min_rows <= np.count_nonzero(matches) <= max_rows and values[matches].mean() > values.mean())

    sorted_customers = np.empty(0, np.int32) if customers is None else customers[rows].astype(np.int32)
    selected = islice(_select_rules(candidates, space, traversal, sorted_customers, is_eligible), settings.count)
    return SearchOutcome(
        rules=tuple(map(get_conditions, selected)),
        row_count=row_count,
        sampled_row_count=len(rows),
        field_count=space.bins.shape[1],
        condition_count=len(conditions),
        beam_width=None if is_exhaustive else traversal.beam_width,
    )
