"""Dispatch to the reader for a file's format."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ...errors import DataError
from ...messages import Message, get_language
from ..limits import check_file_size
from ..settings import ReadOptions
from .arff import is_arff, open_arff
from .c45 import apply_names_file, find_names_file
from .delimited import open_delimited
from .files import unpack_file
from .source import TableSource
from .text import ENCODINGS, detect_encodings, iter_text_blocks
lazy from .typed_files import open_parquet, open_statistical
lazy from .workbooks import list_sheet_names, open_workbook


@contextmanager
def _open_text(path: Path, options: ReadOptions) -> Iterator[TableSource]:
    encoding = options.encoding or detect_encodings(path, options.detection_version)[get_language()]
    with closing(iter_text_blocks(path, encoding)) as blocks:
        first_block = next(blocks, "\n")
        source = (
            open_arff(first_block, blocks) if is_arff(first_block) else open_delimited(first_block, blocks, options)
        )
        if names_path := find_names_file(path):
            source = apply_names_file(source, names_path.read_text(encoding, errors="replace"))
        if not encoding.lower().startswith("utf"):  # also when pinned: a tie is the likeliest to be wrong
            source.notes.insert(
                0, Message("The text was read as {encoding}.", encoding=ENCODINGS.get(encoding, encoding))
            )
        source.assumed = source.assumed.but(encoding=encoding)
        yield source


@contextmanager
def open_source(path: Path, options: ReadOptions, in_memory: bool) -> Iterator[TableSource]:
    """Yield the `TableSource` for `path`. Unless `in_memory`, text and Parquet are streamed and have no size limit."""
    if in_memory and path.is_file():
        check_file_size(path.stat().st_size)
    with unpack_file(path) as (table_path, file_format):
        if file_format == "text":
            with _open_text(table_path, options) as source:
                yield source
        elif file_format == "parquet":
            yield open_parquet(table_path, in_memory)
        else:
            check_file_size(table_path.stat().st_size)
            yield (
                open_workbook(table_path, options)
                if file_format == "workbook"
                else open_statistical(table_path, file_format, options)
            )


def pin_encoding(path: Path, options: ReadOptions) -> ReadOptions:
    """Return `options` with the encoding set if the user's language decided it, so that all users read one table."""
    if options.encoding is None:
        with suppress(DataError), unpack_file(path) as (table_path, file_format):  # reading the table reports the error
            encodings = detect_encodings(table_path, options.detection_version) if file_format == "text" else {}
            if len(set(encodings.values())) > 1:
                return options.but(encoding=encodings[get_language()])
    return options


def read_sheet_names(path: Path) -> tuple[str, ...]:
    """Return the sheet names of `path`, even if no sheet holds a table; () if it is not a workbook."""
    with unpack_file(path) as (table_path, file_format):
        return list_sheet_names(table_path) if file_format == "workbook" else ()
