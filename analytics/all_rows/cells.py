"""Sums by groups of rows: the queries that return them, and their stored form."""

from collections.abc import Callable, Mapping, Sequence
from itertools import batched
from typing import Annotated, Self

import numpy as np
import pydantic

from ..core.arrays import Floats, Indices
from ..core.frozen import Frozen
from ..errors import DataError
from ..messages import Message
from .engine import AllRows
lazy from .query import ROWS, RowsQuery, build_flag

MAX_CELLS = 40_000
MAX_RESULT_COLUMNS = 1_000  # PostgreSQL allows 1,664

type Index = Annotated[int, pydantic.Field(ge=0, lt=2**31)]


def require_consistent(is_consistent: object) -> None:
    if not is_consistent:
        raise DataError("The stored counts on all rows do not fit this analysis. Count on all rows again.")


class Cells(Frozen):
    """The nonempty cells of an array of sums."""

    keys: tuple[tuple[Index, ...], ...] = ()
    sums: tuple[tuple[int | float, ...], ...] = ()  # per cell: the row count, then any other measures

    @classmethod
    def from_rows(cls, rows: Floats, key_count: int) -> Self:
        """Return the cells of `rows`, whose first `key_count` columns are the keys."""
        sums = [[int(value) if value.is_integer() else value for value in row] for row in rows[:, key_count:].tolist()]
        return cls.from_values(keys=rows[:, :key_count].astype(np.int64).tolist(), sums=sums)

    def to_columns(self, shape: Sequence[int]) -> tuple[Indices, Floats]:
        """Return the keys and the sums, a row per cell. `shape` has the size of each key, then the measure count."""
        require_consistent(len(self.keys) == len(self.sums))
        require_consistent({*map(len, self.keys)} <= {len(shape) - 1} and {*map(len, self.sums)} <= {shape[-1]})
        keys = np.array(self.keys, np.int64).reshape(-1, len(shape) - 1)
        sums = np.array(self.sums, np.float64).reshape(-1, shape[-1])
        require_consistent((keys < shape[:-1]).all() and ((sums[:, 0] >= 0) & (sums[:, 0] < 2**48)).all())
        return keys, sums

    def to_array(self, shape: Sequence[int]) -> Floats:
        (keys, sums), array = self.to_columns(shape), np.zeros(shape)
        np.add.at(array, tuple(keys.T), sums)
        return array


def name_columns(prefix: str, expressions: Sequence[str]) -> dict[str, str]:
    return {f"{prefix}{index}_": expression for index, expression in enumerate(expressions)}


def fetch_groups(
    rows: AllRows,
    query: RowsQuery,
    keys: Sequence[str],
    columns: Mapping[str, str],
    aggregates: Sequence[str],
    stage: Message,
    max_groups: int,
    bin_last_key: Callable[[str], str] | None = None,
) -> Floats | None:
    """Return a row per distinct value of `keys`: those, then the `aggregates` of `columns`, with 0 for NULL.

    Return None if there are more than `max_groups`. `bin_last_key` writes a coarser key from the last one. It applies
    to the groups, since a planner may copy a key's whole expression to each reference before the aggregation.
    """
    key_columns = name_columns("group", keys)
    names = ", ".join(key_columns)
    results = ", ".join(f"{expression} AS {name}" for name, expression in name_columns("result", aggregates).items())
    select = f"SELECT {names}, {results} FROM {ROWS} GROUP BY {names}"
    if bin_last_key:
        *other_names, last_name = key_columns
        result_columns = name_columns("result", aggregates)
        binned = ", ".join([*other_names, f"{bin_last_key(last_name)} AS {last_name}", *result_columns])
        merged = ", ".join(
            f"{aggregate.partition('(')[0].replace('COUNT', 'SUM')}({name}) AS {name}"
            for name, aggregate in result_columns.items()
        )
        select = f"SELECT {names}, {merged} FROM (SELECT {binned} FROM ({select}) exact_) binned_ GROUP BY {names}"
    select += f" LIMIT {max_groups + 1}"
    groups = rows.fetch_aggregates(query, {**key_columns, **columns}, select, stage)
    if len(groups) > max_groups:
        return None
    values = sorted([float(value or 0) for value in group.values()] for group in groups)
    if not np.isfinite(result := np.reshape(values, (-1, len(keys) + len(aggregates)))).all():
        raise DataError("Some values in the table are too large to add up. Filter out those rows under Prepare.")
    return result


def require_groups(groups: Floats | None) -> Floats:
    if groups is None:
        raise DataError(
            "Counting this model on all rows would give more than {limit:,} groups of rows. Make the model smaller.",
            limit=MAX_CELLS,
        )
    return groups


def fetch_sums(
    rows: AllRows,
    query: RowsQuery,
    keys: Sequence[str],
    addends: Sequence[str],
    stage: Message,
    max_groups: int = MAX_CELLS,
) -> Floats | None:
    """Return `fetch_groups` of the row count and the sum of each of `addends`."""
    columns = name_columns("addend", addends)
    return fetch_groups(
        rows, query, keys, columns, ["COUNT(*)", *(f"SUM({name})" for name in columns)], stage, max_groups
    )


def fetch_sums_by_condition(
    rows: AllRows,
    query: RowsQuery,
    keys: Sequence[str],
    conditions: Sequence[str],
    addends: Sequence[str],
    stage: Message,
) -> Cells:
    """As `fetch_sums`, with a last key: the index of each of `conditions`, which may overlap."""
    addend_columns, measure_count, parts = name_columns("addend", addends), len(addends) + 1, []
    for batch in batched(range(len(conditions)), MAX_RESULT_COLUMNS // measure_count, strict=False):
        flags = name_columns("flag", [build_flag(conditions[index]) for index in batch])
        aggregates = [f"SUM({flag} * {addend})" for flag in flags for addend in ("1", *addend_columns)]
        groups = require_groups(fetch_groups(rows, query, keys, flags | addend_columns, aggregates, stage, MAX_CELLS))
        group_keys, sums = np.hsplit(groups, [len(keys)])
        indices = np.tile(batch, len(groups))
        parts.append(np.column_stack([group_keys.repeat(len(batch), 0), indices, sums.reshape(-1, measure_count)]))
    cells = np.vstack(parts)
    return Cells.from_rows(cells[cells[:, len(keys) + 1] > 0], len(keys) + 1)
