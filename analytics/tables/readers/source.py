"""The common output of the format readers: named columns, in chunks of rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa

from ...core.temporary_files import DISK_FULL_ERRNOS
from ...errors import DataError
from ...messages import Listing, Message
from ..kinds import Kind
from ..limits import check_column_count
from ..settings import ReadOptions
from ..snapshot import TableOrigin
from ..specification import InputSpecification

CHUNK_CELLS = 2_000_000


@dataclass
class TableSource:
    names: list[str]
    chunks: Iterator[pa.Table]  # a column of text is as it was written, with null for an empty cell
    notes: list[Message]  # grows while the chunks are read
    assumed: ReadOptions = field(default_factory=ReadOptions)
    kinds: dict[str, Kind] = field(default_factory=dict)  # of the text columns whose kind the file declares
    unnamed: frozenset[str] = frozenset()  # columns with a generated name
    sheets: tuple[str, ...] = ()
    specifications: dict[str, InputSpecification] = field(default_factory=dict)  # what the file itself declares
    origin: TableOrigin | None = None  # of a snapshot


def make_no_rows_error() -> DataError:
    return DataError("The file holds no rows of data. Choose another file or sheet, or export it again.")


@contextmanager
def translate_parser_errors() -> Iterator[None]:
    """Convert any error from a third-party parser, including a Rust panic, to `DataError`."""
    try:
        yield
    except DataError, KeyboardInterrupt, SystemExit, GeneratorExit:
        raise
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL_ERRNOS:  # not caused by the input
            raise
        raise DataError(
            "The file cannot be read: it may be damaged, cut short or locked with a password. Save it again. ({cause})",
            cause=str(error)[:120] or type(error).__name__,
        ) from error


def deduplicate_names(raw_names: Sequence[str], notes: list[Message]) -> list[str]:
    """Return `raw_names` made unique: a blank becomes column_3, and a second "age" age_2, with a message in `notes`."""
    check_column_count(len(raw_names))
    normalized = [" ".join(name.split()) for name in raw_names]
    used_names, names, renamed = set(normalized), list[str](), []
    copy_counts: dict[str, int] = {}
    for index, name in enumerate(normalized, 1):
        stem = unique = name or f"column_{index}"
        if stem in copy_counts or (not name and stem in used_names):
            while unique in used_names:
                copy_counts[stem] = copy_counts.get(stem, 1) + 1
                unique = f"{stem}_{copy_counts[stem]}"
            renamed.append(unique)
        copy_counts.setdefault(stem, 1)
        used_names.add(unique)
        names.append(unique)
    if renamed:
        notes.append(Message("Repeated column names were numbered: {names}.", names=Listing(renamed)))
    return names


def iter_text_chunks(rows: Iterator[Sequence[str]], names: Sequence[str]) -> Iterator[pa.Table]:
    """Yield `rows`, which each have one cell per name in `names`, as tables of strings."""
    while cells := [cell or None for row in islice(rows, CHUNK_CELLS // len(names)) for cell in row]:
        flat = pa.array(cells, pa.string())
        yield pa.table([flat[index :: len(names)] for index in range(len(names))], list(names))
