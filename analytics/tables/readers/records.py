"""Splitting irregular lines of delimited text into records, so that a stray quote never joins rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

csv.field_size_limit(1 << 24)

_NUMBER = re.compile(r"[-+(]?\W?\d[\d.,]*%?\)?\s*")
_DIGIT = re.compile(r"\d")


class Record(NamedTuple):
    line_index: int  # of its first line
    cells: list[str]
    has_stray_quote: bool


def _classify_cell(cell: str) -> str:
    return "number" if _NUMBER.fullmatch(cell) else "code" if _DIGIT.search(cell) else "text"


def _split_line(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else line.split(separator)


def _is_standalone_record(line: str, record: Sequence[str], separator: str, column_count: int) -> bool:
    """Return whether `line` has `column_count` cells, of the same types as the single-line cells of `record`."""
    cells, has_quote = _split_line(line, separator), '"' in line  # a quoted cell's end can resemble blank cells
    if len(cells) != column_count:
        return False
    if len(record) != column_count:
        return True
    pairs = [(cell.strip(), other) for cell, other in zip(cells, record, strict=True) if other and "\n" not in other]
    mismatch_count = sum(_classify_cell(cell) != _classify_cell(other) for cell, other in pairs if cell)
    blank_count = sum(not cell for cell, _ in pairs)
    return mismatch_count <= len(pairs) // 4 and (not has_quote or 2 * blank_count <= len(pairs))


def _contains_rows(lines: Sequence[str], record: Sequence[str], separator: str, column_count: int) -> bool:
    """Return whether the quotes that join `lines` into `record` are stray, and not those of a multi-line cell."""
    lines = [line for line in lines if line.strip()]
    if column_count < 2 or len(lines) < 2:
        return False
    joined = "\n".join(lines)
    if len(lines) <= 3 and joined.count('"') > 2:  # a writer that quotes properly, and too few lines to overrule it
        return False
    # Prose has a space after each comma. In a padded file, the separators outside the quotes have one too.
    if joined.count(f"{separator} ") == joined.count(separator) - (column_count - 1) >= len(lines):
        return False
    return 2 * sum(_is_standalone_record(line, record, separator, column_count) for line in lines) > len(lines)


def iter_records(lines: list[str], separator: str, column_count: int = 0) -> Iterator[Record]:
    """Yield the records of `lines`. Without `column_count`, any two well-placed quotes join the lines between them."""

    def get_line(index: int) -> str:
        return lines[index].replace("\t", " ").strip() if separator == " " else lines[index]

    start = 0
    while start < len(lines):
        first, remaining = start, (get_line(index) + "\n" for index in range(start, len(lines)))
        reader = csv.reader(remaining, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end = first + reader.line_num
                if end - start > 1 and _contains_rows(lines[start:end], cells, separator, column_count):
                    break
                yield Record(start, cells, False)
                start = end
            else:
                return
        except csv.Error:
            pass
        line = get_line(start)
        is_unmatched = line.count('"') % 2 == 1
        line_reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
        yield Record(start, _split_line(line, separator) if is_unmatched else next(line_reader), True)
        start += 1
