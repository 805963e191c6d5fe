"""Batch-wise writing of a table as CSV, Parquet or an Excel workbook."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
lazy import pyarrow.parquet as pq

from ...errors import DataError
from .csv_file import write_csv
from .workbook_file import open_workbook_writer

MAX_EXCEL_ROWS = 1_048_575  # below the header
MAX_EXCEL_CHARACTERS = 32_767
# Excel keeps these as written: no leading zero, and short enough to show and keep every digit.
_INTEGER = r"-?(0|[1-9][0-9]{0,10})"
_MAX_EXCEL_INTEGER = 10**11
# A pattern per notation, and its number format: the shortest (1, 1.5), Python's (1.0, 1.5), or fixed decimals (1.50).
_NOTATIONS = frozendict(
    {
        rf"{_INTEGER}(\.[0-9]*[1-9])?": "General",
        rf"{_INTEGER}\.(0|[0-9]*[1-9])": "0.0##############",
        **{rf"{_INTEGER}\.[0-9]{{{digits}}}": "0." + "0" * digits for digits in range(2, 9)},
    }
)
_FIRST_EXCEL_MONTH = 1900, 3  # Excel has no date before 1900, and counts a 29 February 1900

type Batches = Iterable[pd.DataFrame]


def write_csv_batches(batches: Batches, path: Path) -> None:
    with path.open("wb") as file:
        for index, batch in enumerate(batches):
            write_csv(batch, file, header=not index)


def write_parquet_batches(batches: Batches, path: Path) -> None:
    tables = (pa.Table.from_pandas(batch, preserve_index=False) for batch in batches)
    first = next(tables)
    schema = pa.schema((field.name, _widen_type(field.type)) for field in first.schema)
    with pq.ParquetWriter(path, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def _widen_type(data_type: pa.DataType) -> pa.DataType:
    """Return a type that also fits later batches, which have their own categories and may fill an all-null column."""
    data_type = data_type.value_type if pa.types.is_dictionary(data_type) else data_type
    return pa.string() if pa.types.is_null(data_type) else data_type


def choose_number_formats(batches: Batches) -> dict[str, str]:
    """Check that the rows fit a sheet, and return an Excel number format for each text column that can be numbers.

    All of a column's cells must be written in one notation, so that no two texts (1.10 and 1.1) become one number.
    """
    notations: dict[str, dict[str, str]] = {}
    row_count = 0
    for batch in batches:
        if (row_count := row_count + len(batch)) > MAX_EXCEL_ROWS:
            raise DataError(
                "An Excel sheet holds at most {limit:,} rows. Save the result as CSV or Parquet.", limit=MAX_EXCEL_ROWS
            )
        for name, column in batch.items():
            if _has_excel_type(column):
                continue
            texts = column.astype("str").dropna()
            if len(too_long := texts.index[texts.str.len() > MAX_EXCEL_CHARACTERS]):
                raise DataError(
                    "{name} is longer than Excel allows in data row {row:,}. Save the result as CSV or Parquet.",
                    name=name,
                    row=too_long[0] + 1,
                )
            texts = texts[texts.str.strip() != ""]
            notations[name] = {
                pattern: number_format
                for pattern, number_format in notations.get(name, _NOTATIONS).items()
                if texts.head(100).str.fullmatch(pattern).all() and texts.str.fullmatch(pattern).all()
            }
    return {name: next(iter(matching.values())) for name, matching in notations.items() if matching}


def write_excel_batches(
    batches: Batches, path: Path, number_formats: Mapping[str, str], widths: Mapping[str, int] = frozendict()
) -> None:
    """Write `batches` to `path`. `number_formats` includes the result of `choose_number_formats` for the same rows.

    `widths` gives columns, by name, another width in characters than the default.
    """
    options = {"strings_to_formulas": False, "strings_to_urls": False, "use_zip64": True}
    with open_workbook_writer(path, options | {"remove_timezone": True}) as workbook:
        sheet, row = workbook.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        date_format, datetime_format = (
            workbook.add_format({"num_format": pattern}) for pattern in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
        )
        formats = {name: workbook.add_format({"num_format": pattern}) for name, pattern in number_formats.items()}
        for batch in batches:
            if not row:
                for index, name in enumerate(batch.columns):
                    sheet.set_column(index, index, widths.get(name, 14))
                    sheet.write_string(0, index, str(name), workbook.add_format({"bold": True}))
            cell_formats = [formats.get(name) for name in batch.columns]
            for cells in zip(
                *(_to_excel_cells(column, name in formats) for name, column in batch.items()), strict=True
            ):
                row += 1
                for index, cell in enumerate(cells):
                    if isinstance(cell, str):
                        sheet.write_string(row, index, cell)
                    elif isinstance(cell, date):
                        has_time = isinstance(cell, datetime) and cell.time() != time()
                        if (cell.year, cell.month) < _FIRST_EXCEL_MONTH:
                            sheet.write_string(row, index, str(cell) if has_time else cell.isoformat()[:10])
                        else:
                            sheet.write_datetime(row, index, cell, datetime_format if has_time else date_format)
                    elif cell is not None:
                        sheet.write_number(row, index, cell, cell_formats[index])


def _has_excel_type(column: pd.Series) -> bool:
    types = pd.api.types
    return types.is_integer_dtype(column) or types.is_float_dtype(column) or types.is_datetime64_any_dtype(column)


def _to_excel_cells(column: pd.Series, is_numeric_text: bool) -> list[object]:
    """Return numbers, dates, text or None. With `is_numeric_text`, a text column becomes numbers."""
    if not _has_excel_type(column):
        texts = column.astype("str")
        column = texts.str.strip().replace("", None).astype("float64") if is_numeric_text else texts.replace("", None)
    elif pd.api.types.is_integer_dtype(column) and (column.abs() >= _MAX_EXCEL_INTEGER).any():
        column = column.astype("str")
    elif pd.api.types.is_float_dtype(column):
        column = column.astype(object).mask(column.abs() == float("inf"), column.astype("str"))
    return column.astype(object).where(column.notna(), None).tolist()
