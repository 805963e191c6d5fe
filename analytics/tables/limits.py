"""Size limits. Input that exceeds one is rejected before it is loaded."""

from ..errors import DataError

MAX_FILE_BYTES = 2 * 1024**3
MAX_UNPACKED_BYTES = 2 * 1024**3  # of a gzip, zip, xlsx, ods or Parquet file
MAX_SHEET_CELLS = 50_000_000  # from the first used cell to the last, empty ones included
MAX_COLUMNS = 5_000
MAX_CLASSES = 100


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise DataError(
            "The file ({size:,} bytes) is larger than the limit of {limit:g} GB. Train on a sample of its rows.",
            size=size,
            limit=MAX_FILE_BYTES / 1024**3,
        )


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise DataError(
            "The file unpacks to more than the limit of {limit:g} GB. Train on a sample of its rows.",
            limit=MAX_UNPACKED_BYTES / 1024**3,
        )


def check_column_count(count: int) -> None:
    if count > MAX_COLUMNS:
        raise DataError(
            "The table has {count:,} columns, and the limit is {limit:,}. Remove the columns that you do not need.",
            count=count,
            limit=MAX_COLUMNS,
        )


def check_sheet_size(row_count: int, column_count: int) -> None:
    check_column_count(column_count)
    if row_count * column_count > MAX_SHEET_CELLS:
        raise DataError(
            "The sheet spans {count:,} cells, and the limit is {limit:,}. Delete stray cells, or save it as CSV.",
            count=row_count * column_count,
            limit=MAX_SHEET_CELLS,
        )
