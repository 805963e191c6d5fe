"""The reader for Weka's ARFF format, dense or sparse."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ...errors import DataError
from ...messages import Message
from ..kinds import Kind
from .source import TableSource, deduplicate_names, iter_text_chunks

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_CELL = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})|[^,]*)\s*,")
_DATA = re.compile(r"(?im)^[ \t]*@data\b.*\n")


def is_arff(text: str) -> bool:
    lines = (line.strip() for line in text.split("\n", 2000)[:-1])
    return next((line for line in lines if line and line[0] != "%"), "").lower().startswith("@relation")


def _unquote_cell(cell: str) -> str:
    cell = cell.strip()
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"" else cell


def _split_cells(line: str) -> list[str]:
    return _CELL.findall(line + ",") if "'" in line or '"' in line else line.split(",")


def _parse_row(line: str, defaults: list[str]) -> list[str]:
    """Return the cells of `line`, or [] if it is malformed. A sparse row omits the cells that equal `defaults`."""
    if not line.startswith("{"):
        cells = _split_cells(line.removesuffix(","))
        cells = cells if len(cells) > 1 else re.findall(rf"{_QUOTED}|\S+", line)
        return [_unquote_cell(cell) for cell in cells] if "'" in line or '"' in line else cells
    row = defaults.copy()
    for cell in filter(str.strip, _split_cells(line.strip("{}"))):
        if not (pair := re.fullmatch(r"\s*([0-9]{1,9})\s+(.*)", cell)) or int(pair[1]) >= len(row):
            return []
        row[int(pair[1])] = _unquote_cell(pair[2])
    return row


def _iter_rows(blocks: Iterable[str], first_line: int, defaults: list[str]) -> Iterator[list[str]]:
    lines = (line.strip() for block in blocks for line in block.split("\n")[:-1])
    for line_number, line in enumerate(lines, first_line):
        if line and line[0] != "%":
            if len(row := _parse_row(line, defaults)) != len(defaults):
                raise DataError(
                    "Line {line:,} does not fit the attributes that the file declares. Correct it.", line=line_number
                )
            yield row


def open_arff(first_block: str, other_blocks: Iterator[str]) -> TableSource:
    data_marker = _DATA.search(first_block)
    header_lines = first_block[: data_marker.end() if data_marker else 0].split("\n")[:-1]
    attributes = [(_unquote_cell(match[1]), match[2]) for match in map(_ATTRIBUTE.match, header_lines) if match]
    if (
        not data_marker
        or not attributes
        or any(type_name.lower().startswith("relational") for _, type_name in attributes)
    ):
        raise DataError("The ARFF file does not declare one flat table. Check its @attribute and @data lines.")
    notes: list[Message] = []
    names = deduplicate_names([name for name, _ in attributes], notes)
    kinds: dict[str, Kind] = {}
    defaults = []
    for name, (_, type_name) in zip(names, attributes, strict=True):
        if not type_name.lower().startswith("date"):
            kinds[name] = "number" if re.match("(?i)numeric|real|integer", type_name) else "category"
        defaults.append(_unquote_cell(_split_cells(type_name.strip("{} \t"))[0]) if type_name.startswith("{") else "0")
    rows = _iter_rows(chain([first_block[data_marker.end() :]], other_blocks), len(header_lines) + 1, defaults)
    return TableSource(names, iter_text_chunks(rows, names), notes, kinds=kinds)
