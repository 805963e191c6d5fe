"""Aggregating staged rows to a value per main row, on DuckDB."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Codes, Indices
from ...core.progress import get_progress
from ...core.threads import map_in_parallel
from ...messages import Message
from ..duckdb_connection import connect_duckdb
from ..schema import Field
from .as_of import to_complete_periods
from .plan import PlannedField, TablePlan
from .settings import TimeUnit
from .staging import StagedRows
from .statistics import build_aggregate, finish_value

_DAY_RANGE = 1 << 24  # exceeds twice the days between 1970 and any date
_PERIODS = frozendict(day="CAST({0} AS DATE) - DATE '1970-01-01'", month="(YEAR({0}) - 1970) * 12 + MONTH({0}) - 1")


@dataclass(frozen=True, eq=False)
class CustomerRows:
    """The staged rows of each main row. Main rows with the same key and as-of date form one group."""

    staged: StagedRows
    codes: Codes  # each main row's key in `staged.index`
    as_of_days: Indices | None  # of each main row
    date_field: Field | None = None
    time_unit: TimeUnit = "day"

    @cached_property
    def _groups(self) -> tuple[pa.Table, Indices]:
        """The groups, ordered by key, and the group of each main row."""
        days = 0 if self.as_of_days is None else self.as_of_days
        pairs, groups = np.unique(
            self.codes.astype(np.int64) * _DAY_RANGE + days + _DAY_RANGE // 2, return_inverse=True
        )
        keys, days = np.divmod(pairs, _DAY_RANGE)
        days -= _DAY_RANGE // 2
        columns = {"id": np.arange(len(keys)), "key": keys, "as_of": days}
        columns["period"] = to_complete_periods(days, self.time_unit)
        return pa.table({name: values.astype(np.int32) for name, values in columns.items()}), groups

    def _get_time(self) -> str:
        """Return the expression for a staged row's timestamp."""
        assert self.date_field
        column = self.staged.get_column(self.date_field.name)
        if self.date_field.kind == "date":
            return column
        number = f"TRY_CAST({column} AS INTEGER)"
        return f"CAST(TRY(MAKE_DATE({number} // 100, {number} % 100, 1)) AS TIMESTAMP)"

    def _build_source(self, includes_later: bool, needs_latest: bool) -> str:
        """Return the CTEs that end in `aged`: the rows with `id`, `as_of` and, if dated, `time` and `age`."""
        joined = "FROM staged r JOIN customers c USING (key)"
        if self.date_field is None:
            return f"aged AS (SELECT c.id, c.as_of, r.* {joined})"
        time = self._get_time()
        age = f"CAST(c.period - ({_PERIODS[self.time_unit].format(time)}) AS DOUBLE)"
        rows = f"SELECT c.id, c.as_of, r.*, {time} AS time, {age} AS age {joined}"
        rows += "" if includes_later else f" WHERE {age} >= 0"
        if not needs_latest:
            return f"aged AS ({rows})"
        latest = "SELECT id, MAX(time) AS latest_time FROM dated GROUP BY id"
        return f"dated AS NOT MATERIALIZED ({rows}), aged AS (SELECT * FROM dated JOIN ({latest}) USING (id))"

    def _map_partitions(self, query: str) -> pa.Table:
        """Return the results of `query`, which reads the tables `staged` and `customers`, for every partition."""
        customers, progress = self._groups[0], get_progress()
        first_keys = np.arange(1, self.staged.partition_count) * self.staged.keys_per_partition
        bounds = [0, *np.searchsorted(customers["key"].to_numpy(), first_keys).tolist(), len(customers)]

        def run_query(partition: int) -> pa.Table:
            progress.report(Message("Summarising the related tables"), partition / self.staged.partition_count)
            with connect_duckdb(threads=1) as connection:  # one thread adds in a fixed order
                connection.register("staged", self.staged.read_partition(partition))
                connection.register("customers", customers[bounds[partition] : bounds[partition + 1]])
                return connection.sql(query).to_arrow_table()

        return pa.concat_tables(map_in_parallel(run_query, range(self.staged.partition_count)))

    def aggregate(
        self,
        expressions: Sequence[str],
        includes_later: bool = False,
        finish: Callable[[int, str], str] = lambda _, column: column,
    ) -> list[pd.Series]:
        """Return the value of each of the aggregate `expressions` for each main row; missing where it has no rows.

        Args:
            expressions: They read the staged columns, `as_of` and, if the table is dated, `time`, `latest_time`
                and `age`.
            includes_later: Whether the rows after the as-of date, and undated ones, count.
            finish: Returns the final expression from an aggregate's index and its column.
        """
        if not expressions:
            return []
        source = self._build_source(includes_later, any("latest_time" in text for text in expressions))
        aggregates = ", ".join(f"{text} AS a{number}" for number, text in enumerate(expressions))
        results = ", ".join(f"{finish(number, f'a{number}')} AS v{number}" for number in range(len(expressions)))
        table = self._map_partitions(
            f"WITH {source} SELECT id, {results} FROM customers "
            f"LEFT JOIN (SELECT id, {aggregates} FROM aged GROUP BY id) USING (id)"
        )
        positions = np.empty(len(table), np.int64)
        positions[table["id"].to_numpy()] = np.arange(len(table))
        rows, columns = positions[self._groups[1]], table.columns[1:]
        del table  # each column is released once it is converted
        return [_to_series(columns.pop(0).take(rows)) for _ in expressions]


def _to_series(values: pa.ChunkedArray) -> pd.Series:
    """Return `values` with the dtypes of `read_table`."""
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        is_unique = pc.count_distinct(values).as_py() > max(1000, 0.9 * len(values))
        texts = values.to_pandas().astype("str")
        return texts if is_unique else texts.astype("category")
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy()
        return pd.Series(np.where(np.isfinite(numbers), numbers + 0.0, np.nan), copy=False)  # -0.0 becomes 0.0
    return pd.Series((values.cast(pa.int64()) if pa.types.is_integer(values.type) else values).to_numpy())


def _get_value(rows: CustomerRows, field: PlannedField) -> str | None:
    column = rows.staged.get_column(field.source.name) if field.source else None
    return f"CASE WHEN {_PERIODS['day'].format(column)} <= as_of THEN {column} END" if field.hides_later else column


def compute_fields(rows: CustomerRows, plan: TablePlan) -> dict[str, pd.Series]:
    """Return the values of the fields of `plan` other than a target, by name."""
    fields = [field for field in plan.fields if not field.is_target]
    is_latest = "time = latest_time" if plan.date_field else ""
    expressions = [
        build_aggregate(field, _get_value(rows, field), "age", is_latest, plan.time_unit) for field in fields
    ]
    columns = rows.aggregate(expressions, finish=lambda number, column: finish_value(fields[number], column))
    return {field.name: column for field, column in zip(fields, columns, strict=True)}
