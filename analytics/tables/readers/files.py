"""File format detection, and extraction of gzip and zip archives."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from ...core.temporary_files import TemporaryDirectory
from ...errors import DataError
from ...messages import Listing
from ..limits import check_unpacked_size
from .source import make_no_rows_error, translate_parser_errors

type FileFormat = Literal["text", "workbook", "parquet", "sav", "dta", "sas7bdat", "xport", "gzip", "zip"]

_SIGNATURES: frozendict[FileFormat, bytes] = frozendict(
    {
        "gzip": rb"\x1f\x8b",
        "zip": rb"PK(\x03\x04|\x05\x06)",
        "workbook": rb"\xd0\xcf\x11\xe0",
        "parquet": rb"PAR1[\x00-\x1f]",
        "sav": rb"\$FL[23]",
        "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
        "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
        "xport": rb"HEADER RECORD\*{7}LIB",
    }
)
_NON_TABLE_SIGNATURE = (
    rb"(?i)(\xef\xbb\xbf)?\s*(%PDF-|<!doctype|<html|<\?xml|<table|<meta|\[?\s*\{\s*\"|\x89PNG|\xff\xd8\xff|GIF8"
    rb"|Rar!|7z\xbc|BZh\d1AY|\xfd7zXZ|SQLite format)"
)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_AUXILIARY_MEMBER = re.compile(
    r"(?i)(^|/)(\.[^./]|__MACOSX/|readme|licen[cs]e|index$|说明)|(/|\.(names|md|pdf|docx?|html?))$"
)


def _sanitize_name(name: str) -> str:
    """Return a safe file name with the suffixes of `name`: "客户.csv.gz" gives "table.csv.gz"."""
    suffixes = re.search(r"(\.[a-z][a-z0-9]{0,8}){0,2}\Z", name[-30:].lower())
    return "table" + (suffixes[0] if suffixes else "")


def detect_format(path: Path) -> FileFormat:
    """Return the format of `path` from its first bytes, because exports named .xls are often text."""
    try:
        with path.open("rb") as file:
            prefix = file.read(64)
    except OSError as error:
        raise DataError(
            "The file {name} cannot be opened ({cause}). Check its path.",
            name=path.name,
            cause=error.strerror,
        ) from error
    if not prefix:
        raise DataError("The file is empty. Export it again, or choose another.")
    if re.match(_NON_TABLE_SIGNATURE, prefix):
        raise make_not_a_table_error()
    file_format = next((name for name, signature in _SIGNATURES.items() if re.match(signature, prefix)), None)
    if file_format == "zip":
        with translate_parser_errors(), zipfile.ZipFile(path) as archive:
            check_unpacked_size(sum(member.file_size for member in archive.infolist()))
            return "workbook" if _WORKBOOK_PARTS & set(archive.namelist()) else "zip"
    return file_format or "text"


def make_not_a_table_error() -> DataError:
    return DataError("The file is not a table in a format that can be read. Save it as CSV or Excel (.xlsx).")


def _copy_stream(stream: IO[bytes] | gzip.GzipFile, destination: Path) -> Path:
    with stream, destination.open("wb") as file:
        while block := stream.read(1 << 22):
            check_unpacked_size(file.tell() + len(block))
            file.write(block)
    return destination


def _extract_gzip(path: Path, output_directory: Path) -> Path:
    with path.open("rb") as file:
        file.seek(-4, io.SEEK_END)
        declared_size = int.from_bytes(file.read(4), "little")  # modulo 4 GB, so the copy checks the size too
    if declared_size <= 1032 * path.stat().st_size:  # gzip's maximum ratio; above it, the file is truncated
        check_unpacked_size(declared_size)
    return _copy_stream(gzip.open(path), output_directory / _sanitize_name(path.stem))


def _extract_zip(path: Path, output_directory: Path) -> Path:
    with zipfile.ZipFile(path) as archive:
        tables = [name for name in archive.namelist() if not _AUXILIARY_MEMBER.search(name)]
        if not tables:
            raise make_no_rows_error()
        if len(tables) > 1:
            raise DataError(
                "The zip file holds several files: {names}. Unpack it and choose one.", names=Listing(tables)
            )
        table_path = _copy_stream(archive.open(tables[0]), output_directory / _sanitize_name(tables[0]))
        if (names_member := str(PurePosixPath(tables[0]).with_suffix(".names"))) in archive.namelist():
            _copy_stream(archive.open(names_member), table_path.with_suffix(".names"))
        return table_path


@contextmanager
def unpack_file(path: Path) -> Iterator[tuple[Path, FileFormat]]:
    """Yield the path and format of the table: `path` itself, or a temporary file extracted from it."""
    if (outer_format := detect_format(path)) not in ("gzip", "zip"):
        yield path, outer_format
        return
    with TemporaryDirectory() as directory:
        with directory.guard_writes() as output_directory, translate_parser_errors():
            table_path = (_extract_gzip if outer_format == "gzip" else _extract_zip)(path, output_directory)
        if (inner_format := detect_format(table_path)) in ("gzip", "zip"):
            raise DataError("The file is packed twice. Unpack it and choose the table inside.")
        yield table_path, inner_format
