"""The reader for delimited text. Arrow parses the regular blocks of a file, and `csv` the irregular ones."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import DataError
from ...messages import Message
from ..limits import check_column_count
from ..settings import ReadOptions
from .body import iter_data_chunks
from .files import make_not_a_table_error
from .header import COMMENT, HEAD_ROWS, find_header
from .records import Record, iter_records
from .source import TableSource, iter_text_chunks

SEPARATORS = ("\t", "\x01", ";", "|", ",")  # on a tie the earlier wins: a comma may be part of a number
_RARE_SEPARATORS = (" ", "^", "~", ":")  # only if nearly every line agrees
_NO_SEPARATOR = re.compile(r'"[^"]*"|(?<=[,;])\t|\t(?=[,;])')  # quoted text, and tabs that pad a cell
_BOUNDARY = r"[^\n\t\x01;|, ^~:]"  # any character that cannot stand beside a quoted cell
_QUOTED_CELL = re.compile(rf'"(?<!{_BOUNDARY}")(?:[^"]++|"")*+"(?!{_BOUNDARY})')
_MAX_HEAD_CELLS = 50_000
_WRAPPED = re.compile(r'^"((?:[^"\n]|"")*+)"$', re.MULTILINE)


def _find_separator(text: str) -> str:
    if hint := re.fullmatch(r'"?sep=([\t!#-~])"?\W*', text[: text.find("\n")]):
        return hint[1]
    lines = _QUOTED_CELL.sub("x", text, _MAX_HEAD_CELLS).split("\n", HEAD_ROWS)[:-1]  # a line per record
    lines = [_NO_SEPARATOR.sub("x", line) if '"' in line or "\t" in line else line for line in lines if line.strip()]
    lines = [line for line in lines if not COMMENT.match(line)] or lines

    def measure_agreement(separator: str) -> float:
        counts = [len(line.split()) - 1 if separator == " " else line.count(separator) for line in lines]
        most_common = Counter(filter(None, counts)).most_common(1)
        return most_common[0][1] / len(lines) if most_common else 0

    best = max(SEPARATORS, key=measure_agreement)
    if best == "\t" and measure_agreement(best) < measure_agreement(" ") == 1:  # aligned with a varying number of tabs
        return " "
    if measure_agreement(best) < 0.5 and not all(best in line for line in lines):
        rare = max(_RARE_SEPARATORS, key=measure_agreement)
        if measure_agreement(rare) > 0.7:
            return rare
    return best if measure_agreement(best) else ","


def _unwrap_lines(block: str) -> str:
    """Unquote the whole lines of `block`. Excel saves lines so after it opens a CSV file with the wrong separator."""
    return _WRAPPED.sub(lambda line: line[1].replace('""', '"'), block)


def _quote_formula_cells(block: str, separator: str) -> str:
    """Quote the cells of `block` such as ="1,234", which exports write for Excel, if they contain `separator`."""
    if "=" not in block or '="' not in block:  # a search for one character is many times faster
        return block
    escaped = re.escape(separator)
    return re.sub(
        rf'(?<![^\n{escaped}])="([^"\n{escaped}]*+{escaped}[^"\n]*+)"(?=[\n{escaped}])',
        r'"=""\1"""',
        block,
    )


def _read_head(lines: list[str], separator: str, record_count: int) -> list[Record]:
    """Parse the first `record_count` records. A first pass finds the column count, to detect stray quotes."""
    lengths = Counter[int]()
    for _, cells, _ in islice(iter_records(lines, separator), record_count):
        lengths[len(cells)] += 1 if "\n" in "".join(cells) else 2  # one-line records weigh more
    column_count = max(lengths.keys() - {0}, key=lambda length: (lengths[length], length), default=0)
    return list(islice(iter_records(lines, separator, column_count), record_count))


def _parse_regular_block(block: str, line_count: int, separator: str, names: list[str]) -> pa.Table | None:
    """Parse `block` with Arrow. Return None if a record lacks a cell per name, or a multi-line cell may hide rows."""
    has_quotes = '"' in block
    if separator == " " or (has_quotes and (block.count('"') % 2 or f'{separator} "' in block or '  "' in block)):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=max(1 << 21, len(block) // 2 + 1)),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) == line_count:
        return table
    multiline_cells = pa.chunked_array(
        [chunk for column in table.columns for chunk in column.filter(pc.match_substring(column, "\n")).chunks],
        pa.string(),
    )
    if not len(multiline_cells) or pc.max(pc.count_substring(multiline_cells, separator)).as_py() >= len(names) - 1:
        return None
    return table if len(table) + pc.sum(pc.count_substring(multiline_cells, "\n")).as_py() == line_count else None


class _BlockParser:
    """Parses the blocks below the header into chunks, and counts the irregular lines."""

    def __init__(self, line_number: int, separator: str, names: list[str]) -> None:
        self.line_number, self.separator, self.names = line_number, separator, names  # of the next line
        self.comment_count = self.short_count = self.first_short_line = self.stray_count = self.first_stray_line = 0

    def _iter_padded_rows(self, block: str) -> Iterator[list[str]]:
        width = len(self.names)
        lines = block.split("\n")[:-1]
        for offset, cells, has_stray_quote in iter_records(lines, self.separator, width):
            if has_stray_quote and lines[offset].count('"') % 2:
                self.stray_count += 1
                self.first_stray_line = self.first_stray_line or self.line_number + offset
            if len(cells) == width:
                yield cells
            elif cells and cells[0].startswith("#") and len(cells) <= max(1, width // 2):
                self.comment_count += 1
            elif any(map(str.strip, cells[width:])) or (has_stray_quote and 1 < len(cells) < width):
                raise DataError(
                    "Line {line:,} has {count:,} {count:cell|cells}, but the table has {width:,} "
                    "{width:column|columns}. "
                    "Check the separator, or correct the quotes in that line.",
                    line=self.line_number + offset,
                    count=len(cells),
                    width=width,
                )
            else:
                if 1 < len(cells) < width:
                    self.short_count += 1
                    self.first_short_line = self.first_short_line or self.line_number + offset
                yield cells[:width] + [""] * (width - len(cells))

    def parse_block(self, block: str) -> Iterator[pa.Table]:
        line_count = block.count("\n")
        if (table := _parse_regular_block(block, line_count, self.separator, self.names)) is not None:
            yield table
        else:
            yield from iter_text_chunks(self._iter_padded_rows(block), self.names)
        self.line_number += line_count

    def iter_chunks(self, blocks: Iterator[str], notes: list[Message]) -> Iterator[pa.Table]:
        for block in blocks:
            yield from self.parse_block(block)
        if self.comment_count:
            notes.append(Message("Comment lines left out: {count:,}.", count=self.comment_count))
        if self.stray_count:
            notes.append(
                Message(
                    "Lines with an unmatched quote, which was kept as text: {count:,}, starting at line {line:,}.",
                    count=self.stray_count,
                    line=self.first_stray_line,
                )
            )
        if self.short_count:
            notes.append(
                Message(
                    "Lines with too few cells: {count:,}, starting at line {line:,}. The absent cells are missing.",
                    count=self.short_count,
                    line=self.first_short_line,
                )
            )


def open_delimited(first_block: str, other_blocks: Iterator[str], options: ReadOptions) -> TableSource:
    """Detect the separator and header in `first_block`, and return a source that also streams `other_blocks`."""
    skip_count = options.skip_rows or 0
    lines = first_block.split("\n", skip_count + 5 * HEAD_ROWS)[:-1]
    if len(re.findall(r"[\x02-\x08\x0e-\x19]", first_block[:2000])) > 20:
        raise make_not_a_table_error()
    if len(lines) > 1 and all(_WRAPPED.match(line) and "," in line for line in lines[skip_count:] if line):
        first_block, other_blocks = _unwrap_lines(first_block), map(_unwrap_lines, other_blocks)
    separator = options.separator or _find_separator(first_block.split("\n", skip_count)[-1])
    first_block = _quote_formula_cells(first_block, separator)
    other_blocks = (_quote_formula_cells(block, separator) for block in other_blocks)
    lines = first_block.split("\n")[:-1]
    head = _read_head(lines, separator, skip_count + HEAD_ROWS)
    check_column_count(min((len(cells) for _, cells, _ in head if any(cells)), default=0))
    notes: list[Message] = []
    header = find_header([cells for _, cells, _ in head], options, notes)
    start = head[header.data_start].line_index if header.data_start < len(head) else len(lines)
    blocks = chain([first_block.split("\n", start)[-1]], other_blocks)
    chunks = _BlockParser(start + 1, separator, header.names).iter_chunks(blocks, notes)
    assumed = options.but(separator=separator, skip_rows=header.skip_rows, header_rows=header.header_rows)
    return TableSource(
        header.names, iter_data_chunks(chunks, header, options, notes), notes, assumed, unnamed=header.unnamed
    )
