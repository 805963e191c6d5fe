"""What a search returns. It is apart from the engine, so that a study loads the kernels only to search."""

from dataclasses import dataclass

from ...models.conditions import Condition


@dataclass(frozen=True, eq=False)
class SearchOutcome:
    rules: tuple[tuple[Condition, ...], ...]  # by descending quality; each with one merged condition per field
    row_count: int  # the rows to search
    sampled_row_count: int  # those that were searched
    field_count: int = 0
    condition_count: int = 0
    beam_width: int | None = None  # None for an exhaustive search
