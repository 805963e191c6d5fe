"""The data audit's counts on all rows."""

from dataclasses import replace
from itertools import batched
from math import inf, nan, sqrt
from typing import Any

import pandas as pd

from ..core.frozen import Frozen
from ..messages import Message
from ..sql.expressions import build_case
from ..stats.audit import Audit
from ..tables.formulas.primitives import cast_to_double, format_number
from .engine import AllRows
from .moments import BATCH_SIZE, Count, compute_centered_squares, find_centre, iter_batches, to_sum
from .query import MAX_COMPARED_FIELDS, ROWS, build_flag, join_field_indices

_MAX_SHARED_VALUES = 10_000  # in the sample, of a field that shares a query with any other
_MAX_GROUPS = 20_000_000  # of a query with several fields; DuckDB cannot spill its index of them


class FieldCounts(Frozen):
    """A field's counts. A category, an empty field and a private one have no other statistics."""

    missing: Count = 0
    infinite: Count = 0
    distinct: Count = 0
    minimum: float | None = None
    maximum: float | None = None
    mean: float | None = None
    deviation: float | None = None


class AuditCounts(Frozen):
    row_count: Count
    fields: dict[str, FieldCounts]
    duplicate_count: Count | None = None  # None: the table is too wide to compare its rows


def _parse_field(row: dict[str, Any], name: str, centre: float | None) -> FieldCounts:
    count, infinite = int(row["value_count"] or 0), int(row["infinite_count"])
    counts = FieldCounts(
        missing=int(row["row_count"]) - count - infinite, infinite=infinite, distinct=int(row["distinct_count"])
    )
    if centre is None or not count:
        return counts
    total, squares = to_sum(row["total"], name), to_sum(row["squares"], name)
    return counts.but(
        minimum=row["minimum"],
        maximum=row["maximum"],
        mean=centre + total / count,
        deviation=sqrt(compute_centered_squares(count, total, squares) / max(count - 1, 1)),
    )


def _count_batch(rows: AllRows, centres: dict[str, float | None], stage: Message) -> tuple[int, dict[str, FieldCounts]]:
    """Return the row count, and the counts of the fields in `centres`. One without a centre gets no statistics.

    The rows are grouped once, by field and value. A COUNT(DISTINCT) per field is several times slower on Spark.
    """
    query, columns = rows.create_query(), {}
    dialect = query.dialect
    # The first branch gives each lookup its type, also where no field has one.
    numbers, texts = {-1: cast_to_double(dialect, "0")}, {-1: query.functions.to_ordered_text("''")}
    infinite_flags, centre_literals = {-1: "0"}, {-1: "0"}
    for index, (name, centre) in enumerate(centres.items()):
        field, column = rows.source.fields[name], f"v{index}"
        columns[column] = query.define_value(name) if field.is_categorical else query.define_number(name)
        (texts if field.is_categorical else numbers)[index] = column
        if field.kind == "number":
            infinite_flags[index] = f"i{index}"
            is_infinite = f"{columns[column]} IS NULL AND {query.reader.build_infinity_test(field)}"
            columns[f"i{index}"] = build_flag(is_infinite)
        if centre is not None:
            centre_literals[index] = format_number(dialect, centre)

    def look_up(values: dict[int, str]) -> str:
        return build_case([(str(index), value) for index, value in values.items()], subject="field_")

    offset = f"(number_ - {look_up(centre_literals)})"
    select = f"""WITH ponkan_values_ AS (
          SELECT field_, {look_up(numbers)} AS number_, {look_up(texts)} AS text_, {look_up(infinite_flags)} AS flag_
          {join_field_indices(dialect, len(centres))}),
        ponkan_cells_ AS (
          SELECT field_, number_, text_, COUNT(*) AS n, SUM(flag_) AS flags_ FROM ponkan_values_
          GROUP BY field_, number_, text_)
        SELECT field_, SUM(n) AS row_count, COALESCE(SUM(flags_), 0) AS infinite_count,
          SUM(CASE WHEN number_ IS NOT NULL OR text_ IS NOT NULL THEN n END) AS value_count,
          COUNT(number_) + COUNT(text_) AS distinct_count, MIN(number_) AS minimum, MAX(number_) AS maximum,
          SUM(n * {offset}) AS total, SUM(n * {offset} * {offset}) AS squares
        FROM ponkan_cells_ GROUP BY field_ ORDER BY field_"""
    if not (results := rows.fetch_aggregates(query, columns, select, stage)):  # the table is empty
        return 0, dict.fromkeys(centres, FieldCounts())
    fields = {name: _parse_field(row, name, centres[name]) for name, row in zip(centres, results, strict=True)}
    return int(results[0]["row_count"]), fields


def _count_duplicates(rows: AllRows) -> int:
    query = rows.create_query()
    columns = {f"v{index}": value for index, value in enumerate(query.define_table_values())}
    groups = f"SELECT COUNT(*) AS copies FROM {ROWS} GROUP BY {', '.join(columns)}"
    select = f"SELECT SUM(copies - 1) AS duplicates FROM ({groups}) g"
    return int(rows.fetch_aggregates(query, columns, select, Message("Counting duplicate rows"))[0]["duplicates"] or 0)


def count_audit(sample: pd.DataFrame, audit: Audit, rows: AllRows) -> AuditCounts:
    """Count every field of `rows`. `sample` is `Study.columns.frame`, and `audit` its audit.

    A private field gets counts only.
    """
    row_count, fields = 0, dict[str, FieldCounts]()
    centres = {
        name: None if field.is_categorical or audit.table["private"][name] else find_centre(sample[name], field)
        for name, field in rows.source.fields.items()
    }
    # A field of many values fills the engine's hash table, which then stops merging the other fields' repeats.
    varied_names = [name for name in centres if audit.table["distinct"][name] > _MAX_SHARED_VALUES]
    varied_batch_size = min(max(_MAX_GROUPS // rows.source.origin.row_count, 1), BATCH_SIZE)
    varied_batches = batched(varied_names, varied_batch_size, strict=False)
    for names, stage in iter_batches((name for name in centres if name not in varied_names), varied_batches):
        row_count, batch = _count_batch(rows, {name: centres[name] for name in names}, stage)
        fields |= batch
    counts = AuditCounts(row_count=row_count, fields={name: fields[name] for name in centres})
    if any(field.distinct == row_count for field in fields.values()):
        return counts.but(duplicate_count=0)
    return counts.but(duplicate_count=_count_duplicates(rows)) if len(fields) <= MAX_COMPARED_FIELDS else counts


def _compute_variation(counts: FieldCounts) -> float:
    if counts.mean is None or counts.deviation is None:
        return nan
    return counts.deviation / abs(counts.mean) if counts.mean else inf if counts.deviation else nan


def apply_counts(audit: Audit, counts: AuditCounts) -> Audit:
    """Return the sample's `audit` with `counts`. Its distributions, outliers, modes and spellings stay the sample's."""
    fields = [counts.fields.get(name, FieldCounts()) for name in audit.table.index]
    counted = pd.DataFrame(map(dict, fields), audit.table.index)
    table = audit.table.assign(**counted.astype(audit.table.dtypes[counted.columns]))
    table["missing_share"] = table["missing"] / max(counts.row_count, 1)
    table["variation"] = pd.Series(map(_compute_variation, fields), table.index).where(table["kind"] == "number")
    duplicate_count = audit.duplicate_rows if counts.duplicate_count is None else counts.duplicate_count
    return replace(audit, rows=counts.row_count, table=table, duplicate_rows=duplicate_count)
