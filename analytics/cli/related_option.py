"""The syntax of --related: [NAME=]FILE[#SHEET], and for `sql` NAME=TABLE."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import DataError


class RelatedOption(NamedTuple):
    table: str | None
    path: Path
    sheet: str | None


def parse_related(text: str) -> RelatedOption:
    """Return the parts of `text`. An existing file's name is taken whole, even if it holds = or #."""
    name, _, rest = text.partition("=")
    choices = []
    for table, location in [(None, text), *([(name.strip(), rest)] if name.strip() and rest else [])]:
        path, _, sheet = location.rpartition("#")
        choices += [(table, path, sheet)] * bool(path and sheet) + [(table, location, None)]
    existing = (choice for choice in sorted(choices, key=lambda item: bool(item[2])) if Path(choice[1]).exists())
    table, path, sheet_name = next(existing, choices[-1])
    return RelatedOption(table, Path(path), sheet_name)


def parse_table_names(texts: Iterable[str] | None) -> dict[str, str]:
    names = {}
    for text in texts or ():
        name, _, table = map(str.strip, text.partition("="))
        if not (name and table):
            raise DataError("--related must be NAME=TABLE, such as usage=dw.usage; got {value}.", value=text)
        names[name] = table
    return names


def list_related_paths(texts: Iterable[str] | None) -> list[Path]:
    return [parse_related(text).path for text in texts or ()]
