"""Row-wise workbook writing, with cleanup of the temporary files that XlsxWriter leaves after an error."""

import tempfile
import traceback
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

lazy import xlsxwriter

from ...core.atomic_files import PARTIAL_PREFIX


@contextmanager
def open_workbook_writer(path: Path, options: dict[str, Any]) -> Iterator[Any]:
    """Yield a workbook in constant-memory mode, spooled beside `path`. A failed write raises OSError."""
    with (
        tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=path.parent) as spool_directory,
        path.open("wb") as file,
    ):
        workbook = xlsxwriter.Workbook(file, options | {"constant_memory": True, "tmpdir": spool_directory})
        try:
            yield workbook
            try:
                workbook.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None
        except BaseException as error:
            _close_handles(workbook, error)
            raise


def _close_handles(workbook: Any, error: BaseException) -> None:
    """Close what XlsxWriter left open: a finalizer would fail to flush it, and print a traceback."""
    handles = [handle for sheet in workbook.worksheets() for handle in (sheet.fh, sheet.row_data_fh) if handle]
    for frame, _line in traceback.walk_tb(error.__traceback__):
        handles += [value for value in frame.f_locals.values() if isinstance(value, zipfile.ZipFile)]
    for handle in handles:
        with suppress(OSError, ValueError):
            handle.close()
