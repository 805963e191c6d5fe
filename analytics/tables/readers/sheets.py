"""Choosing the sheet that holds a workbook's data."""

import re
from collections.abc import Iterable
from itertools import islice

from python_calamine import CalamineSheet

from ..limits import MAX_COLUMNS

_DESCRIPTION_NAME = re.compile(
    r"(?i)\b(read ?me|about|cover|contents|descriptions?|dictionary|codebook|glossary|legend|metadata|notes?"
    r"|instructions?|definitions?|variables|fields|summary|pivot)\b|说明|說明|字典|封面|目录|释义|口径|透视"
)
_HEAD_ROWS = 20
_MAX_SUMMARY_ROWS = 30


def _has_table(sheet: CalamineSheet) -> bool:
    return sheet.width > 1 and sheet.height > 5


def _collect_texts(cells: Iterable[object]) -> set[str]:
    return {cell.strip().casefold() for cell in cells if isinstance(cell, str)} - {""}


def _is_data_dictionary(sheet: CalamineSheet, other: CalamineSheet) -> bool:
    """Return whether a column of `sheet` holds most of the names in one of the first rows of `other`."""
    columns = [_collect_texts(column) for column in islice(zip(*sheet.to_python(), strict=True), 5)]
    rows = [_collect_texts(row) for row in other.to_python(nrows=_HEAD_ROWS)]
    return any(len(column & row) >= max(2, 0.6 * other.width) for column in columns for row in rows)


def _is_description(sheet: CalamineSheet, other: CalamineSheet) -> bool:
    """Return whether `sheet` is a cover, data dictionary or summary for the data in `other`."""
    if _DESCRIPTION_NAME.search(other.name.replace("_", " ")) and other.height <= sheet.height:
        return False
    if _is_data_dictionary(sheet, other):
        return True
    if set(map(str, sheet.to_python(nrows=1)[0])) == set(map(str, other.to_python(nrows=1)[0])):
        return False  # two parts of one table
    is_larger = other.height * other.width > sheet.height * sheet.width
    is_summary = sheet.height <= _MAX_SUMMARY_ROWS and other.height >= 3 * sheet.height
    return is_larger and (is_summary or _DESCRIPTION_NAME.search(sheet.name.replace("_", " ")) is not None)


def choose_sheet(
    visible: Iterable[CalamineSheet], hidden: Iterable[CalamineSheet], detection_version: int
) -> CalamineSheet | None:
    """Return the first table that does not describe another. Sheets are loaded only as the iterables are consumed."""
    loaded: list[CalamineSheet] = []
    for group in (visible, hidden):
        for sheet in group:
            loaded.append(sheet)
            if _has_table(sheet) and (detection_version == 1 or sheet.height > MAX_COLUMNS + _HEAD_ROWS):
                break  # too long to be a dictionary
        if tables := list(filter(_has_table, loaded)):
            candidates = (
                sheet
                for sheet in tables
                if sheet.height > MAX_COLUMNS + _HEAD_ROWS
                or not any(_is_description(sheet, other) for other in tables if other is not sheet)
            )
            return next(candidates, tables[0])
    return max(loaded, key=lambda sheet: sheet.width * sheet.height, default=None)
