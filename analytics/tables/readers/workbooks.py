"""The reader for Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetMetadata,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...errors import DataError
from ...messages import Listing, Message
from ..limits import check_sheet_size
from ..schema import format_label
from ..settings import ReadOptions
from ..specification import InputSpecification
from .body import iter_data_chunks
from .footer import TOTAL
from .header import HEAD_ROWS, find_header
from .sheets import choose_sheet
from .source import TableSource, make_no_rows_error, translate_parser_errors
from .workbook_xml import CellRange, find_percent_columns, list_ods_merged_ranges, parse_column_letters

_FORMAT_SAMPLE_ROWS = 500
_WIDE_CELL = re.compile(rb'r="([A-Z]{2,3})\d+"[^>/]{0,80}>')  # past column Z, and more than a format
_ROW = re.compile(rb'r="[A-Z]{1,3}(\d{1,10})"')


def _measure_extent(sheet: IO[bytes]) -> tuple[int, int]:
    """Return the last row and column with a value in the XML `sheet`. Its declared extent includes formatted cells."""
    rows, columns = 0, 1
    while block := sheet.read(1 << 22):
        for letters in set(_WIDE_CELL.findall(block)):
            columns = max(columns, parse_column_letters(letters))
        if last := _ROW.match(block, block.rfind(b' r="', 0, max(0, block.rfind(b"c>"))) + 1):
            rows = max(rows, int(last[1]))
    return rows, columns


def _check_extents(path: Path) -> None:
    """Check the sheet sizes of `path` before loading, which allocates every cell up to the last used one."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                    with archive.open(name) as sheet:
                        check_sheet_size(*_measure_extent(sheet))


def _is_visible(sheet: SheetMetadata) -> bool:
    return sheet.visible == SheetVisibleEnum.Visible


def _load_workbook(path: Path) -> tuple[CalamineWorkbook, tuple[str, ...]]:
    """Return the workbook at `path` and the names of its worksheets, hidden ones last."""
    with path.open("rb") as file:  # by content: the suffix may be wrong
        workbook = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    return workbook, tuple(sheet.name for sheet in sorted(sheets, key=_is_visible, reverse=True))


def list_sheet_names(path: Path) -> tuple[str, ...]:
    with translate_parser_errors():
        return _load_workbook(path)[1]


def _load_sheet(workbook: CalamineWorkbook, names: Sequence[str], options: ReadOptions) -> CalamineSheet:
    def load_by_name(name: str) -> CalamineSheet:
        try:
            return workbook.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:  # ods
            return workbook.get_sheet_by_name(name, load_merged_cells=False)

    if options.sheet is not None:
        if options.sheet not in names:
            raise DataError(
                "The workbook has no sheet {name}. Choose one of: {names}.", name=options.sheet, names=Listing(names)
            )
        return load_by_name(options.sheet)
    visible_count = sum(_is_visible(sheet) for sheet in workbook.sheets_metadata if sheet.name in names)
    sheet = choose_sheet(
        map(load_by_name, names[:visible_count]), map(load_by_name, names[visible_count:]), options.detection_version
    )
    if sheet is None:
        raise make_no_rows_error()
    return sheet


def _list_merged_ranges(path: Path, sheet: CalamineSheet) -> list[CellRange]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return list_ods_merged_ranges(path, sheet.name)


def _fill_merged_cells(body: list[list[object]], ranges: list[CellRange], origin: tuple[int, int]) -> set[int]:
    """Copy each merged value over its range in `body`, whose first cell is at `origin`. Returns the columns filled.

    Rows without another value stay empty, and a heading, remark or totals label is not copied across its columns.
    """
    filled_columns = set()
    for (top, left), (bottom, right) in sorted(ranges, key=lambda cells: cells[0][1] != cells[1][1]):
        top, bottom, left, right = top - origin[0], bottom - origin[0], left - origin[1], right - origin[1]
        if not (0 <= top < len(body) and 0 <= left < len(body[top])) or (value := body[top][left]) is None:
            continue
        if left < right and (2 * body[top].count(None) > len(body[top]) or TOTAL.fullmatch(_format_cell(value))):
            right = left
        for row in body[top : bottom + 1]:
            if row.count(None) < len(row):
                columns = [column for column in range(left, min(right + 1, len(row))) if row[column] is None]
                filled_columns.update(columns)
                for column in columns:
                    row[column] = value
    return filled_columns


def _format_duration(duration: timedelta) -> str:
    """Return h:mm:ss, with any number of hours."""
    seconds, milliseconds = divmod(round(abs(duration) / timedelta(milliseconds=1)), 1000)
    sign, fraction = "-" if duration < timedelta() else "", f".{milliseconds:03}" if milliseconds else ""
    return f"{sign}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"


def _format_cell(cell: object) -> str:
    return "" if cell is None else _format_duration(cell) if isinstance(cell, timedelta) else format_label(cell)


def _restore_duration(cell: object) -> object:
    """Convert a `cell` dated January 1900 to a duration: calamine returns times of 24 hours or more as such dates."""
    if isinstance(cell, date) and (cell.year, cell.month) == (1900, 1):
        return (cell if isinstance(cell, datetime) else datetime.combine(cell, time())) - datetime(1899, 12, 31)
    return cell


def _to_arrow_column(cells: Sequence[object]) -> pa.Array:
    """Return `cells` as floats if all are numbers, and otherwise as strings."""
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {float, int}:
        return pa.array(np.array(cells, np.float64), from_pandas=True)
    if time in types:
        cells = [_restore_duration(cell) for cell in cells]
    return pa.array(cells if types <= {str} else [_format_cell(cell) or None for cell in cells], pa.string())


def open_workbook(path: Path, options: ReadOptions) -> TableSource:
    with translate_parser_errors():
        _check_extents(path)
        workbook, sheets = _load_workbook(path)
        sheet = _load_sheet(workbook, sheets, options)
        check_sheet_size(sheet.height, sheet.width)
        top, left = sheet.start or (0, 0)
        padding_rows = 0 if options.skip_rows is None else top  # the user counts from the sheet's first row
        rows: list[list[Any]] = [[None] * sheet.width] * padding_rows
        rows += sheet.to_python(empty_as_none=True)
    notes = (
        [Message("Read the sheet {name}, one of {count}.", name=sheet.name, count=len(sheets))] if sheets[1:] else []
    )
    head = rows[: (options.skip_rows or 0) + HEAD_ROWS]
    header = find_header([[_format_cell(cell) for cell in row] for row in head], options, notes)
    if header.data_start >= len(rows):
        raise make_no_rows_error()
    body, first_row = rows[header.data_start :], header.data_start + top - padding_rows
    with translate_parser_errors():
        merged_ranges = _list_merged_ranges(path, sheet) if options.detection_version > 1 else []
        percent_columns = find_percent_columns(path, sheet.name, range(first_row, first_row + _FORMAT_SAMPLE_ROWS))
    if filled_columns := _fill_merged_cells(body, merged_ranges, (first_row, left)):
        names = Listing(header.names[column] for column in sorted(filled_columns))
        notes.append(Message("Merged cells gave their value to each row that they span in {names}.", names=names))
    table = pa.table([_to_arrow_column(cells) for cells in zip(*body, strict=True)], header.names)
    specifications = {
        name: InputSpecification(percent="fraction")
        for column, name in enumerate(header.names, left)
        if column in percent_columns
    }
    skip_count = header.skip_rows + top - padding_rows
    assumed = options.model_copy(
        update={"sheet": sheet.name, "skip_rows": skip_count, "header_rows": header.header_rows}
    )
    chunks = iter_data_chunks(iter([table]), header, options, notes)
    return TableSource(
        header.names, chunks, notes, assumed, unnamed=header.unnamed, sheets=sheets, specifications=specifications
    )
