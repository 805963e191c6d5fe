"""The files and the as-of date of one scoring run."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import DataError
from ..settings import ReadOptions

_DATE = re.compile(r"(\d{4})(?:[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d\d)(\d\d))")


class GivenFile(NamedTuple):
    """A file for one of the related tables."""

    path: Path
    table: str | None = None  # None: the table that has its columns
    reading: ReadOptions = ReadOptions()
    name: str = ""  # what the user calls it, if that is not the name in `path`

    @property
    def label(self) -> str:
        return self.name or self.path.name


type FileArgument = str | PathLike[str] | GivenFile
type RelatedArgument[File] = File | Iterable[File] | Mapping[str, File | Iterable[File]]


class NewFiles(NamedTuple):
    path: Path  # of the main table
    options: ReadOptions = ReadOptions()
    related: tuple[GivenFile, ...] = ()
    as_of: date | None = None


def parse_as_of(value: date | str | None) -> date | None:
    """Return `value` as a date without a time. Text must begin with the year, so that it has one meaning."""
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    if value is None:
        return None
    try:
        match = _DATE.fullmatch(str(value).strip())
        return date.strptime("-".join(filter(None, match.groups())) if match else "", "%Y-%m-%d")
    except ValueError:
        raise DataError("The as-of date must be a date such as 2024-07-31; got {value}.", value=value) from None


def list_named_files(related: RelatedArgument[Any]) -> list[tuple[str | None, Any]]:
    """Return each file in `related` with its table's name, if `related` is a mapping."""
    groups = related.items() if isinstance(related, Mapping) else [(None, related)]
    return [(name, file) for name, files in groups for file in ([files] if _is_single_file(files) else files)]


def _is_single_file(value: object) -> bool:
    return isinstance(value, str | PathLike | GivenFile) or hasattr(value, "columns")


def collect_files(
    source: str | PathLike[str],
    options: ReadOptions | None,
    related: RelatedArgument[FileArgument],
    as_of: date | str | None,
) -> NewFiles:
    """Return the arguments of `score_file` as `NewFiles`."""
    files = (
        file._replace(table=name or file.table) if isinstance(file, GivenFile) else GivenFile(Path(file), name)
        for name, file in list_named_files(related)
    )
    return NewFiles(Path(source), options or ReadOptions(), tuple(files), parse_as_of(as_of))
