"""Detection of totals and closing remarks below a table. A row that only resembles one is data."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Floats, Indices
from ..schema import format_label
from ..values.numerals import are_numerals, parse_numbers
from ..values.texts import find_missing_words
from .header import COMMENT, Row, mask_digits

_MAX_FOOTER_ROWS = 12
CONTEXT_ROWS = 1000  # rows above a footer candidate that it is compared with
_QUALIFIER = r"\s*([:：].*|[(（].*)?"
TOTAL = re.compile(
    r"(?i)(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|average|mean"
    rf"|[合总小共累總]\s*[计計和]|汇总|平均值?|均值){_QUALIFIER}"
)
_CERTAIN_TOTAL = re.compile(rf"(?i)(?:(?:grand |sub-?)totals?|totals|[合总小共累總]\s*[计計]|汇总|平?均值){_QUALIFIER}")
_REMARK = re.compile(
    r"(?i)(notes?|sources?|备?注|说明|数据来源|制表人?)\s*(\d*\s*[:：]|$)|(generated|exported)\s*(by|on|at|from|:|\d)"
    r"|end of (the )?(report|file|data|list|table|export)|[(（]?\d+ (rows?|records?)\b"
    r"|共\s*[计有]?\s*[:：]?\s*[\d,]+\s*([条行个人户名笔项页家]|$)"
)
# Prefixes of remarks, which also start names such as 共青城 and Source Bank.
_REMARK_PREFIX = re.compile(
    r"(?i)(notes?|source|end of|generated|exported)\b|[(（]?\d+ (rows?|records?)|备?注|说明|数据来源|制表|共"
)
_LABELLED = re.compile(r".*[:：]\s*\D")
_SIGN_OFF = re.compile(r"\D{2,12}[:：]")


def _get_texts_above(chunk: pa.Table, index: int, column: int) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(chunk.column(column)[:index].cast(pa.string()))


def _is_repeated_above(chunk: pa.Table, index: int, column: int, cell: str) -> bool:
    return bool(pc.any(pc.equal(_get_texts_above(chunk, index, column), cell)).as_py())


def _list_values_above(chunk: pa.Table, index: int, column: int) -> list[str]:
    """Return the nearest values of `column`, without those of a possible footer if there are others."""
    end = max(index - _MAX_FOOTER_ROWS, (index + 1) // 2)
    texts = _get_texts_above(chunk, end, column)[max(0, end - CONTEXT_ROWS) :]
    return texts.filter(~find_missing_words(texts)).to_pylist()


def _is_numeric(values: list[str]) -> bool:
    return bool(values and are_numerals(pa.array(values)).mean() > 0.7)


def _iter_parsed_numbers(chunk: pa.Table, index: int, column: int) -> Iterator[tuple[Floats, float]]:
    """Yield the numbers above row `index` of `column`, and that row's number, for each decimal mark that parses it."""
    texts = _get_texts_above(chunk, index + 1, column)
    for decimal in (".", ","):
        if not np.isnan(parse_numbers(texts[-1:], decimal)[0]):
            numbers = parse_numbers(texts, decimal)
            yield numbers[:-1][np.isfinite(numbers[:-1])], numbers[-1]


def _is_unlabelled_total(chunk: pa.Table, index: int, row: Row) -> bool:
    """Return whether `row` has empty cells, and each other cell is the sum of its column."""
    if index < 3 or all(row) or not all(re.search(r"\d", cell) for cell in row if cell):
        return False
    return all(
        any(
            np.count_nonzero(above > 0) > 2 and np.isclose(above.sum(), value, 1e-6)
            for above, value in _iter_parsed_numbers(chunk, index, column)
        )
        for column, cell in enumerate(row)
        if cell
    )


def _is_summary_row(chunk: pa.Table, index: int, row: Row) -> bool:
    """Return whether a number in `row` is a column sum, or all are means. `chunk` may be only the table's tail."""
    are_means = []
    for column, cell in enumerate(row):
        candidates = (
            [candidate for candidate in _iter_parsed_numbers(chunk, index, column) if len(candidate[0])] if cell else []
        )
        is_mean = False
        for above, value in candidates:
            largest = np.abs(above).max()
            if value not in above and (np.isclose(above.sum(), value, 1e-3) or abs(value) > 3 * largest):
                return True
            decimals = re.search(r"[.,](\d+)\D*$", cell)
            tolerance = 0.51 * 10.0 ** -len(decimals[1] if decimals else "")
            tolerance += 4 * above.std() / len(above) ** 0.5 if len(above) > CONTEXT_ROWS / 2 else 0
            is_mean |= abs(above.mean() - value) <= tolerance
        are_means += [is_mean] if candidates else []
    return bool(are_means) and all(are_means)


def _is_total(chunk: pa.Table, index: int, row: Row, detection_version: int) -> bool:
    column = next((column for column, cell in enumerate(row) if TOTAL.fullmatch(cell)), None)
    if column is None:
        return _is_unlabelled_total(chunk, index, row)
    if any(row[:column]) and all(row):
        return False
    if _is_repeated_above(chunk, index, column, row[column]) and not re.match("(?i)小|sub", row[column]):
        return False  # a category, such as an "average" rating
    if detection_version == 1 or _CERTAIN_TOTAL.fullmatch(row[column]):
        return True
    if _is_numeric(_list_values_above(chunk, index, column)) or _is_summary_row(chunk, index, row):
        return True
    texts = pa.array(row)
    words = np.flatnonzero(~are_numerals(texts) & ~find_missing_words(texts)).tolist()
    has_attributes = any(other != column and _is_repeated_above(chunk, index, other, row[other]) for other in words)
    return not all(row) and not has_attributes and not any(row[:column]) and re.match("[合小共]和", row[column]) is None


def _is_remark(chunk: pa.Table, index: int, row: Row, after_gap: bool, detection_version: int) -> bool:
    columns = [column for column, cell in enumerate(row) if cell]
    if not columns or len(columns) == len(row) or len(columns) > max(1, len(row) / 2):
        return False
    cell = row[columns[0]]
    is_isolated = after_gap and len(columns) == 1 and not re.fullmatch(r"[\d\W]*", cell)
    patterns = [_SIGN_OFF] if len(columns) > 1 else [COMMENT, _REMARK, _LABELLED]
    matched = [pattern for pattern in patterns if pattern.match(cell)]
    is_certain = bool(matched) or is_isolated or cell == "\x1a"
    has_prefix = len(columns) == 1 and _REMARK_PREFIX.match(cell) is not None
    if detection_version == 1 or not (is_certain or has_prefix):
        return is_certain or has_prefix
    values = _list_values_above(chunk, index, columns[0])
    if _is_numeric(values):
        return True
    if cell in values or (re.search(r"\d", cell) and mask_digits(cell) in map(mask_digits, values)):
        return False
    is_usual = any(10 * sum(bool(pattern.match(value)) for value in values) > len(values) for pattern in matched)
    return is_certain and not is_usual


def count_footer_rows(chunk: pa.Table, filled_rows: Indices, detection_version: int) -> int:
    """Return how many of the last `filled_rows`, the indices of the non-empty rows of `chunk`, are footer rows."""
    indices = filled_rows[-_MAX_FOOTER_ROWS - 1 :]
    columns = [column.to_pylist() for column in chunk.take(indices).columns]
    rows = [["" if cell is None else format_label(cell).strip() for cell in row] for row in zip(*columns, strict=True)]
    after_gap = False
    gap_flags = []
    for row, step in zip(rows, np.diff(indices, prepend=indices[:1]), strict=True):
        after_gap = (after_gap or step > 1) and (detection_version == 1 or not all(row) or any(map(TOTAL.match, row)))
        gap_flags.append(bool(after_gap))
    count = 0
    for index, row, after_gap in list(zip(indices.tolist(), rows, gap_flags, strict=True))[:0:-1]:
        if not (
            _is_remark(chunk, index, row, after_gap, detection_version)
            or _is_total(chunk, index, row, detection_version)
        ):
            break
        count += 1
    return count
