"""Detection of a table's first row and column names from the first rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...messages import Message
from ..limits import check_column_count
from ..settings import ReadOptions
from ..values.dates import parse_dates, select_order_dependent
from ..values.numerals import are_numerals
from ..values.texts import find_missing_words, match_pattern
from .source import deduplicate_names, make_no_rows_error

HEAD_ROWS = 200  # rows inspected, after `ReadOptions.skip_rows`
COMMENT = re.compile(r"[#%](?! ?(?i:of)\b)|\||//|--|```|sep=")
_SAMPLE_COLUMNS = 50  # at each end of a wide table
_MAX_PREAMBLE_ROWS = 15  # full rows that can still be classified as export metadata
# Words that replace a number in a data row.
_NON_ANSWER = re.compile(
    r"(?i)refused|declined|pending|unknown|withheld|undisclosed|tb[acd]|(not|don'?t) \w+|no answer"
    r"|拒[绝答]\w*|待(定|核实?|确认|补充)|未(填写?|提供|披露)|保密"
)
_UNIT = re.compile(
    r"(?i)[(（\[].*[)）\]]|[%‰$€£¥￥]|[yd]+[-/.]m+[-/.][yd]+|(year|yr|month|week|day|hour|minute|min|second|sec)s?"
    r"|usd|eur|gbp|cny|rmb|[kmg]b|k?g|[ckm]?m|count|u?int(eger)?\d*|float\d*|double|real|number|numeric|continuous"
    r"|date(time)?|[万千]?元|[岁年月天次个笔户]|小时|分钟|秒"
)

type Row = Sequence[str]


@dataclass(frozen=True)
class TableHeader:
    skip_rows: int
    header_rows: int
    names: list[str]
    unnamed: frozenset[str]
    first_row: Row  # repeats where files were concatenated

    @property
    def data_start(self) -> int:
        return self.skip_rows + self.header_rows


def _count_filled(row: Row) -> int:
    return len(row) - row.count("")


def mask_digits(cell: str) -> str:
    """Return `cell` with each run of digits as 0, which the values of an ID column share."""
    return re.sub(r"\d+", "0", cell)


def _classify_cells(cells: list[str]) -> dict[str, str]:
    """Map each of `cells` to "number", "date", "word" or "missing"."""
    texts = pa.array(cells, pa.string())
    numbers = are_numerals(texts)
    dates = ~np.isnat(parse_dates(pc.if_else(numbers, None, texts), None))
    types = np.select([find_missing_words(texts), numbers, dates], ["missing", "number", "date"], "word")
    return dict(zip(cells, types.tolist(), strict=True)) | dict.fromkeys(
        select_order_dependent(texts).to_pylist(), "date"
    )


class _HeaderDetector:
    """Classifies the first rows by comparing their cells with the values further down each column."""

    def __init__(self, rows: Sequence[Row], detection_version: int) -> None:
        nonempty_rows = [row for row in rows if any(row)]
        body = nonempty_rows[len(nonempty_rows) // 2 :]
        self.rows, self.detection_version = rows, detection_version
        self.width = max(Counter(map(len, body)).most_common(), key=lambda pair: pair[::-1])[0]
        check_column_count(self.width)
        self.used_width = sum(any(row[i] for row in body if i < len(row)) for i in range(self.width))
        sampled_columns = [i for i in range(self.width) if not _SAMPLE_COLUMNS <= i < self.width - _SAMPLE_COLUMNS]
        self.counts = {i: Counter(row[i] for row in nonempty_rows if i < len(row) and row[i]) for i in sampled_columns}
        self.cell_types = _classify_cells(list({"", *(cell for counts in self.counts.values() for cell in counts)}))
        self.column_types: dict[int, str] = {}
        self.category_columns: list[int] = []
        self.id_patterns: dict[int, str] = {}
        for i in sampled_columns:
            types = Counter(self.cell_types[row[i]] for row in body if i < len(row))
            total = types.total() - types["missing"]
            if dominant_types := [cell_type for cell_type in ("number", "date") if types[cell_type] > 0.7 * total]:
                self.column_types[i] = dominant_types[0]
            elif total and len(self.counts[i]) <= self.counts[i].total() / 2 + 2:
                self.category_columns.append(i)
            elif total and detection_version > 1:
                [(pattern, count)] = Counter(mask_digits(row[i]) for row in body if i < len(row)).most_common(1)
                if "0" in pattern and pattern != "0" and count > 0.7 * len(body):
                    self.id_patterns[i] = pattern

    def get_row(self, index: int) -> Row:
        cells = self.rows[index] if 0 <= index < len(self.rows) else []
        return [*cells, *[""] * (self.width - len(cells))]

    def is_full(self, index: int) -> bool:
        return _count_filled(self.get_row(index)) > self.used_width / 2

    def _count_ids(self, index: int) -> int:
        """Count the cells of row `index` that match their column's ID pattern, except a series of names: A1, A2."""
        row = self.get_row(index)
        patterns = {i: mask_digits(row[i]) for i in self.counts} if self.id_patterns else {}
        others = {pattern for i, pattern in patterns.items() if i not in self.id_patterns}
        return sum(patterns[i] == pattern and pattern not in others for i, pattern in self.id_patterns.items())

    def _is_absent(self, cell: str) -> bool:
        return self.cell_types[cell] == "missing" or (self.detection_version > 1 and bool(_NON_ANSWER.fullmatch(cell)))

    def _count_votes(self, index: int) -> tuple[int, int, int]:
        """Count the cells of row `index` that contradict their column's type, match it, and repeat a category or ID."""
        row = self.get_row(index)
        types = [
            (self.cell_types[row[i]], cell_type)
            for i, cell_type in self.column_types.items()
            if not self._is_absent(row[i])
        ]
        match_count = sum(actual_type == cell_type for actual_type, cell_type in types)
        copy_count = (
            sum(other == self.rows[index] for other in self.rows) if _count_filled(row) > match_count + 1 else 1
        )
        copy_count = (
            copy_count if len(types) > match_count or copy_count == 2 else 1
        )  # concatenated files repeat the header
        repeat_count = sum(self.counts[i][row[i]] > copy_count for i in self.category_columns) + self._count_ids(index)
        return len(types) - match_count, match_count, repeat_count

    def is_name_row(self, index: int) -> bool:
        """Return whether row `index` clearly holds names, not data."""
        mismatch_count, match_count, repeat_count = self._count_votes(index)
        return mismatch_count > match_count + repeat_count and not self._count_ids(index)

    def _is_series(self, index: int) -> bool:
        """Return whether row `index` holds numbers that are names: evenly spaced years, or 0, 1, 2."""
        row = self.get_row(index)
        numbers = [int(row[i]) for i in self.column_types if re.fullmatch("[0-9]{1,4}", row[i])]
        steps = {after - before for before, after in pairwise(numbers[:_SAMPLE_COLUMNS])}
        if len(steps) != 1 or len(numbers) < len(self.column_types) - 1:
            return False
        if all(1900 <= number <= 2100 for number in numbers):
            return steps != {0}
        return steps == {1} and numbers[0] <= 1 and len(numbers) >= (3 if numbers[0] == 0 else 5)

    def is_header(self, index: int) -> bool:
        mismatch_count, match_count, repeat_count = self._count_votes(index)
        if self._count_ids(index):
            return False
        if mismatch_count:
            return mismatch_count > repeat_count or mismatch_count > match_count
        if match_count:
            return not repeat_count and self._is_series(index)
        return repeat_count < max(1, len(self.category_columns) / 2)

    def _is_annotation_row(self, index: int) -> bool:
        """Return whether row `index`, a name row below a complete header row, gives units, types or labels."""
        _, match_count, repeat_count = self._count_votes(index)
        if match_count or repeat_count:
            return False
        above, row = self.get_row(index - 1), self.get_row(index)
        words = [row[i] for i in self.column_types if row[i]]
        others = [row[i] for i in self.counts if i not in self.column_types and above[i]]
        if 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) >= len(words) or (others and not any(others)):
            return True
        pairs = [(name.casefold(), cell.casefold()) for name, cell in zip(above, row, strict=False) if name and cell]
        if len({cell for _, cell in pairs}) < 0.8 * len(pairs):
            return False
        is_related = [
            name.isascii() != cell.isascii()  # a translation
            or re.fullmatch(r"[a-z]{1,3}_?\d+\w?", name) is not None  # a code such as X1 or Q2a
            or any(part[:4] in cell for part in re.findall(r"[^\W_]{2,}", name))
            for name, cell in pairs
        ]
        return 2 * sum(is_related) >= len(pairs) or len(set(words)) == len(words) >= 4 or not others

    def is_second_header(self, index: int, first: int) -> bool:
        """Return whether row `index` continues the header that starts at `first`: subheadings, labels or units."""
        row = self.get_row(index)
        if index + 1 >= len(self.rows) or not any(row) or self._count_ids(index):
            return False
        if re.fullmatch(r"[-=:+]+", "".join(row)):  # a rule of dashes
            return True
        levels = [self.get_row(level) for level in range(first if self.detection_version > 1 else index - 1, index)]
        stacks = list(zip(*levels, strict=False))
        is_grouped = any(cell and not any(stack) for stack, cell in zip(stacks[1:], row[1:], strict=False))
        if self.is_name_row(index):
            has_repeats = any(left == right and any(left) for left, right in pairwise(stacks))
            return self.detection_version == 1 or is_grouped or has_repeats or self._is_annotation_row(index)
        return is_grouped and bool(self.column_types or self.category_columns) and self.is_header(index)

    def is_group_row(self, index: int) -> bool:
        """Return whether row `index`, above a header, names groups of columns and is not a title."""
        row, below = self.get_row(index), self.get_row(index + 1)
        filled_columns = [i for i, cell in enumerate(row) if cell]
        if not filled_columns or COMMENT.match(row[0]) or any(re.search("[:：]", cell) for cell in row):
            return False
        if len(self.rows[index]) < self.width - 1 and len(filled_columns) == len(self.rows[index]):
            return False
        is_incomplete = len(set(below) - {""}) < self.used_width
        return filled_columns != [0] and (is_incomplete or filled_columns[1:] not in ([], [1]))


def _find_first_full_row(detector: _HeaderDetector) -> int:
    rows = detector.rows
    full_rows = [index for index in range(len(rows)) if detector.is_full(index)]
    if not full_rows:
        return next(index for index, row in enumerate(rows) if any(row))
    # In a narrow table, export metadata fills as many cells as data does. A header further down identifies it.
    for index in full_rows[1 : min(_MAX_PREAMBLE_ROWS, len(full_rows) // 2 + 1)]:
        above = rows[index - 1]
        is_separated = (
            not any(above) or len(above) != len(rows[index]) or COMMENT.match(above[0]) or above[0][-1:] in (":", "：")
        )
        follows_comments = all(COMMENT.match(rows[other][0]) for other in full_rows if other < index)
        has_names = detector.is_name_row(index) or (
            follows_comments and not detector.column_types and detector.is_header(index)
        )
        if is_separated and has_names and rows[index] != rows[full_rows[0]] and len(rows[index]) >= detector.width - 1:
            return index
    comments = (index for index in full_rows if len(rows[index]) == detector.width or not COMMENT.match(rows[index][0]))
    return next(comments, full_rows[0])


def _locate_header(detector: _HeaderDetector, start: int | None) -> tuple[int, int]:
    """Return the number of rows above the table and of header rows. `start` fixes the former unless it is None."""
    first = _find_first_full_row(detector) if start is None else start
    if start is None and not detector.is_header(first):
        # Rows just above the first full row of data may be sparse data, or a sparse header.
        while (
            first
            and len(detector.rows[first - 1]) >= detector.width - 1
            and _count_filled(detector.get_row(first - 1)) > 1
        ):
            first -= 1
            if detector.is_name_row(first):
                break
    if not detector.is_header(first):
        return first, 0
    count = 1
    while count < 3 and detector.is_second_header(first + count, first):
        count += 1
    if start is None and count < 3 and detector.is_group_row(first - 1):
        return first - 1, count + 1
    return first, count


def _fill_forward(level: Row) -> list[str]:
    """Fill each empty cell of `level` from its left, as a merged cell spans columns."""
    return [level[index] for index in accumulate((i if cell else 0 for i, cell in enumerate(level)), max)]


def _join_header_rows(levels: list[Row]) -> list[str]:
    """Return one name per column from the header rows `levels`: a row of distinct names, or else group_name."""
    used_columns = [i for i in range(len(levels[0])) if any(level[i] for level in levels)]
    complete = [level for level in levels if len({level[i] for i in used_columns} - {""}) == len(used_columns)]
    if complete:
        return list(min(complete, key=lambda level: sum(bool(re.fullmatch(r"[A-Za-z]\d+", name)) for name in level)))
    filled_levels = [_fill_forward(level) for level in levels[:-1]]
    stacks = [[level[i] for level in (*filled_levels, levels[-1]) if level[i]] for i in range(len(levels[0]))]
    unfilled_stacks = [[level[i] for level in levels if level[i]] for i in range(len(levels[0]))]
    return ["_".join(dict.fromkeys(stacks[i] if name else unfilled_stacks[i])) for i, name in enumerate(levels[-1])]


def _has_comment_mark(names: Row, body: Sequence[Row]) -> bool:
    """Return whether a leading "# " in `names` is a comment mark, as NumPy writes, and not "number of"."""
    if not COMMENT.match(names[0]) or any(name.startswith("#") for name in names[1:]):
        return False
    values = pa.array([row[0] for row in body if row], pa.string())
    has_counts = (find_missing_words(values) | match_pattern(values, r"^(0|[1-9][\d,]*)$")).sum() > 0.7 * len(values)
    return not has_counts or re.search(r"(?i)[ _](id|index)$", names[0]) is not None


def find_header(head: Sequence[Row], options: ReadOptions, notes: list[Message]) -> TableHeader:
    """Detect the header in `head`, the first rows including empty ones, and append the assumptions to `notes`."""
    rows = [list(map(str.strip, row)) for row in head]
    if not any(any(row) for row in rows[options.skip_rows :]):
        raise make_no_rows_error()
    skip_count = options.skip_rows or 0
    detector = _HeaderDetector([[]] * skip_count + rows[skip_count:], options.detection_version)
    start, count = _locate_header(detector, options.skip_rows)
    count = count if options.header_rows is None else options.header_rows
    levels = rows[start : start + count]
    width = max(detector.width, *map(len, levels or rows[start:]), 1)
    if len(levels) == 1 and len(levels[0]) == width - 1 and all(row[-1] for row in rows[start + 1 :] if row):
        first_cells = [row[0] for row in rows[start + 1 :] if row]
        if len(set(first_cells)) == len(first_cells):
            levels = [["", *levels[0]]]  # R gives its row names no heading
    padded: list[Row] = [[*level, *[""] * (width - len(level))] for level in levels]
    raw_names = _join_header_rows(padded) if len(padded) > 1 else list(padded[0]) if padded else [""] * width
    if options.detection_version == 1 or _has_comment_mark(raw_names, rows[start + count :]):
        raw_names[0] = raw_names[0].removeprefix("# ")
    if title_count := sum(map(any, rows[:start])):
        notes.append(Message("Rows of titles or comments left out above the table: {count}.", count=title_count))
    if count == 0:
        notes.append(Message("The file has no header row, so its columns are numbered."))
    elif count > 1:
        notes.append(Message("The header takes {count} rows, from which each column got one name.", count=count))
    names = deduplicate_names(raw_names, notes)
    unnamed = frozenset(name for name, text in zip(names, raw_names, strict=True) if not text)
    return TableHeader(start, count, names, unnamed, padded[0] if padded else ())
