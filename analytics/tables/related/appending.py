"""Appending tables whose columns match by name."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...messages import Listing, Message
from ..provenance import attach_provenance, get_specification
from ..readers.reading import Table
from ..schema import format_label, infer_field
from ..values.alignment import align_column, match_columns, normalize_name
from ..values.time_zones import add_offsets, record_offsets

_MIN_SHARED_COLUMNS = 0.75  # of the columns in either table
_PART_WORDS = re.compile(
    r"[\W\d_]+|(?<![a-z])(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?|part|[qh](?=\d))(?![a-z])|[第一二三四五六七八九十上下半]+|[年月]份?|季度"
)


def have_same_columns(first: Sequence[str], second: Sequence[str]) -> bool:
    """Return whether the tables differ in few columns at most."""
    first_names, second_names = set(map(normalize_name, first)), set(map(normalize_name, second))
    shared_count = len(first_names & second_names)
    return shared_count > 1 and shared_count >= _MIN_SHARED_COLUMNS * len(first_names | second_names)


def are_part_names(first: str, second: str) -> bool:
    """Return whether the table names differ only in a number or a period, as usage_05 and usage_06 do."""
    return _PART_WORDS.sub("", first.casefold()) == _PART_WORDS.sub("", second.casefold())


def _get_kind(column: pd.Series) -> str:
    return {"i": "number", "f": "number", "M": "date"}.get(column.dtype.kind, "category")


def _concatenate_columns(parts: list[pd.Series], row_count: int) -> pd.Series:
    """Join `parts`, which are indexed by row. If their kinds differ, all become text."""
    parts = [part for part in parts if part.notna().any()] or parts[:1]
    if {_get_kind(part) for part in parts} in ({"number"}, {"date"}):
        return pd.concat(parts).reindex(range(row_count))
    if all(part.dtype == parts[0].dtype for part in parts):
        return pd.concat(parts).reindex(range(row_count))
    texts = [part if _get_kind(part) == "category" else part.map(format_label, na_action="ignore") for part in parts]
    column = pd.concat([part.astype("str") for part in texts]).reindex(range(row_count))
    return column if any(part.dtype == "str" for part in parts) else column.astype("category")


def _read_zoned_times(table: Table, name: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the column `name` of `table` in UTC, and its offsets. Both are missing if it is no date column."""
    unknown = np.full(len(table.frame), np.nan)
    if name is None or table.frame[name].dtype.kind != "M":
        return np.full(len(unknown), np.datetime64("NaT", "us")), unknown
    return table.compute_utc_times(name), table.offsets.get(name, unknown)


def append_table(main: Table, other: Table) -> tuple[Table, list[Message]]:
    """Return `main` with the rows of `other` below its own, and notes on the columns that only one of them has."""
    top, start = main.frame, len(main.frame)
    bottom = other.frame.set_axis(pd.RangeIndex(start, row_count := start + len(other.frame)))
    matches = match_columns(bottom.columns, top.columns)
    columns = {}
    for name, column in top.items():
        parts = [column, bottom[matches[name]]] if name in matches else [column]
        parts[1:] = [part if part.dtype.kind == "M" else align_column(part, infer_field(column)) for part in parts[1:]]
        columns[str(name)] = _concatenate_columns(parts, row_count)
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs = {}
    specifications, offsets = {str(name): get_specification(column) for name, column in top.items()}, {}
    for name in frame.select_dtypes("datetime"):
        if name in main.offsets or matches.get(name) in other.offsets:
            first, second = _read_zoned_times(main, name), _read_zoned_times(other, matches.get(name))
            times, offsets[name] = map(np.concatenate, zip(first, second, strict=True))
            is_local = specifications[name].is_local_time or top[name].dtype.kind != "M"
            specifications[name] = record_offsets(specifications[name], times, offsets[name]).but(
                is_local_time=is_local
            )
            frame[name] = add_offsets(times, offsets[name]) if is_local else times
    attach_provenance(frame, specifications)
    notes = []
    if absent_names := [name for name in top.columns if name not in matches]:
        notes.append(Message("Missing in the appended rows, which lack them: {names}.", names=Listing(absent_names)))
    if extra_names := [name for name in bottom.columns if name not in matches.values()]:
        notes.append(Message("Left out, since the first table lacks them: {names}.", names=Listing(extra_names)))
    return replace(main, frame=frame, offsets=offsets), notes
