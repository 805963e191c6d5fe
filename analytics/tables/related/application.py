"""Applying a stored plan to new files, which are read by the training files' input specifications."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.arrays import Codes, Indices
from ...errors import DataError
from ...messages import Message
from ..readers.batches import read_batches
from ..schema import Field
from ..settings import ReadOptions
from ..values.alignment import require_columns
from .aggregation import CustomerRows, compute_fields
from .as_of import compute_as_of_days, to_day
from .collapsing import build_collapsed_frame, describe_collapse
from .key_case import has_converted_collisions, make_collision_error
from .keys import KeyIndex
from .loading import count_main_matches, count_matches
from .plan import RecipePlan, TablePlan
from .reports import AsOfRequiredError, JoinReport, name_table
from .sources import RelatedFile, RowBatch, iter_file_rows
from .staging import StagedRows
from .timeline import Timeline, describe_timeline, list_row_days, measure_timeline

_MAX_HISTORY_RATIO = 1.25
_CUMULATIVE_STATISTICS = ("count", "sum", "distinct", "days_since_first")


@dataclass(frozen=True, eq=False)
class AppliedRecipe:
    frame: pd.DataFrame  # the plan's fields for each row of the main file; if it is collapsed, also the key
    reports: tuple[JoinReport, ...]
    day_counts: dict[str, Counter[int]]  # by table: its rows on each day, whether or not their key matches
    as_of_days: Indices | None  # of each row of `frame`


def _read_main_columns(file: RelatedFile, keys: Sequence[str], as_of_field: Field | None) -> pd.DataFrame:
    """Return the `keys` of every row as the file wrote them, and its parsed as-of date."""
    fields, parts = [as_of_field] if as_of_field else [], []
    for batch in read_batches(file.path, fields, file.reading):
        columns = require_columns(batch.rows.columns, [*keys, *(field.name for field in fields)])
        parts.append(pd.DataFrame({key: batch.rows[columns[key]] for key in keys} | dict(batch.inputs.items())))
    return pd.concat(parts, ignore_index=True)


def _describe_history(plan: TablePlan, history: int) -> list[Message]:
    """Return a note if the rows cover a shorter period than a window, or totals cover another than in training."""
    summaries, trained = [field.summary for field in plan.fields if field.summary], plan.history or 0
    needed = max(((item.window or 0) * (2 if item.statistic == "change" else 1) for item in summaries), default=0)
    has_totals = any(item.window is None and item.statistic in _CUMULATIVE_STATISTICS for item in summaries)
    is_short = history < min(needed, trained) * (1 if plan.time_unit == "month" else 0.9)
    if not is_short and not (has_totals and max(history, trained) > _MAX_HISTORY_RATIO * min(history, trained)):
        return []
    lengths = [
        Message("{count} {count:month|months}", count=count)
        if plan.time_unit == "month"
        else Message("{count} {count:day|days}", count=count)
        for count in (history, trained)
    ]
    return [
        Message(
            "The rows cover {period} up to the as-of date, against {training_period} in training, so counts and "
            "totals are not comparable. Export the same length of history.",
            period=lengths[0],
            training_period=lengths[1],
        )
    ]


def _count_days(batches: Iterable[RowBatch], date_field: Field | None, counts: Counter[int]) -> Iterator[RowBatch]:
    """Yield `batches`, whose first values are those of `date_field`, and add their rows to `counts` by day."""
    for batch in batches:
        if date_field:
            dates = batch.values[0].drop_null().to_numpy()
            if date_field.kind == "number":  # such as 202406
                years, months = np.divmod(dates[(dates > 0) & (dates < 1e6)].astype(np.int64), 100)
                dates = ((years - 1970) * 12 + months - 1).astype("datetime64[M]")
            counts.update(pd.Series(dates.astype("datetime64[D]").astype(np.int64)).value_counts().to_dict())
        yield batch


def _join_files(
    plan: TablePlan,
    files: Sequence[RelatedFile],
    index: KeyIndex,
    codes: Codes,
    as_of_days: Indices | None,
    day_counts: Counter[int],
) -> tuple[CustomerRows, Timeline, JoinReport]:
    sources = [plan.date_field, *(field.source for field in plan.fields if not field.is_target)]
    fields = list({source.name: source for source in sources if source}.values())
    size = sum(file.path.stat().st_size for file in files if file.path.is_file())
    if plan.key_case is None and has_converted_collisions(index):
        raise make_collision_error(index, plan.main_key)
    staged, notes = StagedRows(index, fields, size, plan.key_case), list[Message]()
    for file in files:
        staged.add_rows(_count_days(iter_file_rows(file, plan.key, fields, notes), plan.date_field, day_counts))
    if plan.key_case is None and staged.variants.are_converted():
        raise staged.variants.make_error(plan.key)
    report = JoinReport(plan.name, relation=plan.relation, key=plan.key, main_key=plan.main_key, plan=plan)
    report = report.but(*notes, **count_matches(staged) | count_main_matches(staged, codes))
    if report.unmatched_row_count:
        report = report.but(
            Message(
                "Rows whose key is blank or not in the main table: {count:,} of {total:,}.",
                count=report.unmatched_row_count,
                total=report.row_count,
            )
        )
    rows = CustomerRows(staged, codes, as_of_days, plan.date_field, plan.time_unit)
    timeline = measure_timeline(rows, list_row_days(rows) if plan.date_field else np.empty(0, np.int64))
    history_notes = _describe_history(plan, timeline.history or 0) if plan.date_field else []
    return rows, timeline, describe_timeline(report, rows, timeline).but(*history_notes)


def apply_recipe_plan(
    plan: RecipePlan,
    source: Path,
    reading: ReadOptions,
    files: Mapping[str, Sequence[RelatedFile]],
    as_of: date | None,
) -> AppliedRecipe:
    """Compute the fields of `plan` for the main file `source`. Target fields are not computed.

    Args:
        plan: The plan of the training files.
        source: The new main file.
        reading: Its reading options.
        files: The files of each table in `plan.tables`, by its name. Several files are appended.
        as_of: The as-of date of every row. If it is None, each row takes its own from `plan.as_of_field`.
    """
    as_of_field = plan.as_of_field if plan.needs_as_of and as_of is None else None
    for table in plan.all_tables:
        if table is not plan.collapse and not files.get(table.name):
            raise DataError("The model needs the related table {name}. Add its file (--related).", name=table.name)
        if table.needs_as_of and not (as_of or as_of_field):
            raise AsOfRequiredError(table.name, table.as_of_reason)
    main_file, reports = RelatedFile(source, reading), []
    keys = [plan.collapse.key] if plan.collapse else list(dict.fromkeys(table.main_key for table in plan.tables))
    main = _read_main_columns(main_file, keys, as_of_field)
    index = KeyIndex(main[plan.collapse.key]).apply_key_case(plan.collapse.key_case) if plan.collapse else None
    as_of_days = None if as_of is None else np.full(len(main), to_day(as_of))
    if as_of_field:
        as_of_days = compute_as_of_days(main[as_of_field.name], as_of_field, None, index.codes if index else None)
    columns: dict[str, pd.Series] = {}
    day_counts = {table.name: Counter[int]() for table in plan.all_tables}
    for table in plan.all_tables:
        counts = day_counts[table.name]
        try:
            if table is plan.collapse and index is not None:
                first_rows, codes = index.find_first_rows(), np.arange(len(index), dtype=np.int32)
                as_of_days = None if as_of_days is None else as_of_days[first_rows]
                rows, timeline, report = _join_files(table, [main_file], index, codes, as_of_days, counts)
                is_kept = timeline.kept_counts > 0
                report = describe_collapse(replace(report, is_collapse=True), is_kept)
                main = build_collapsed_frame(main[table.key].take(first_rows), rows, table)
                main = main[is_kept].reset_index(drop=True)
                as_of_days = None if as_of_days is None else as_of_days[is_kept]
                columns = {str(name): column for name, column in main.items()}
            else:
                main_index = KeyIndex(main[table.main_key]).apply_key_case(table.key_case)
                rows, _, report = _join_files(
                    table, files[table.name], main_index, main_index.codes, as_of_days, counts
                )
                columns |= compute_fields(rows, table)
        except DataError as error:
            raise name_table(table.name, error) from error
        reports.append(report)
    frame = pd.DataFrame(columns, pd.RangeIndex(len(main)), copy=False)
    return AppliedRecipe(frame, tuple(reports), day_counts, as_of_days)
