"""Parsing of xlsx and ods XML for what calamine does not report: percent formats, and the merged cells of ods."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column), from 0

_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
_BUILTIN_PERCENT_FORMATS = {"9", "10"}
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_MAX_REPEATS = 1 << 14


def _list_percent_styles(archive: zipfile.ZipFile) -> set[str]:
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _BUILTIN_PERCENT_FORMATS | {
        element.get("numFmtId")
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _FORMAT_LITERAL.sub("", element.get("formatCode", ""))
    }
    cell_formats = styles.iterfind("{*}cellXfs/{*}xf")
    return {str(index) for index, element in enumerate(cell_formats) if element.get("numFmtId") in formats}


def _find_sheet_part(archive: zipfile.ZipFile, sheet_name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == sheet_name)
    identifier = next(value for key, value in attributes.items() if key.endswith("}id"))
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(element.attrib["Target"] for element in relationships if element.get("Id") == identifier)
    return str(PurePosixPath("/xl", target)).removeprefix("/")


def _iter_xlsx_numbers(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[tuple[int, int, bool]]:
    """Yield each numeric cell's row and column, and whether it is a percentage; nothing if no style is one."""
    if not (percent_styles := _list_percent_styles(archive)):
        return
    row = -1
    with archive.open(_find_sheet_part(archive, sheet_name)) as part:
        for _event, element in ElementTree.iterparse(part):
            if element.tag.endswith("}row"):
                row, column = int(element.get("r", row + 2)) - 1, -1
                for cell in element:
                    letters = cell.get("r", "").rstrip("0123456789").encode()
                    column = parse_column_letters(letters) - 1 if letters else column + 1
                    if cell.get("t", "n") == "n" and cell.findtext("{*}v"):
                        yield row, column, cell.get("s", "0") in percent_styles
                element.clear()


def parse_column_letters(letters: bytes) -> int:
    """Return 1 for A, and 27 for AA."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))


def _iter_ods_cells(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Yield each cell that has a value, with its row and column. A repeated row is yielded once."""
    is_in_sheet, row = False, 0
    with archive.open("content.xml") as part:
        for event, element in ElementTree.iterparse(part, ("start", "end")):
            if element.tag == f"{_TABLE}table":
                if is_in_sheet:
                    return
                is_in_sheet = event == "start" and element.get(f"{_TABLE}name") == sheet_name
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                if is_in_sheet:
                    column = 0
                    for cell in element:
                        repeats = min(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), _MAX_REPEATS)
                        if cell.get(_VALUE_TYPE):
                            yield from ((row, column + offset, cell) for offset in range(repeats))
                        column += repeats
                    row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                element.clear()


def find_percent_columns(path: Path, sheet_name: str, rows: range) -> set[int]:
    """Return the indices of the columns in which most numbers of `rows` are formatted as percentages."""
    if not zipfile.is_zipfile(path):
        return set()
    percent_votes = Counter[int]()
    with zipfile.ZipFile(path) as archive:
        if {"xl/styles.xml", "xl/workbook.xml"} <= set(archive.namelist()):
            numbers = _iter_xlsx_numbers(archive, sheet_name)
        elif "content.xml" in archive.namelist():
            numbers = (
                (row, column, cell.get(_VALUE_TYPE) == "percentage")
                for row, column, cell in _iter_ods_cells(archive, sheet_name)
                if cell.get(_VALUE_TYPE) in ("float", "percentage", "currency")
            )
        else:
            return set()
        for row, column, is_percent in numbers:
            if row >= rows.stop:
                break
            if row >= rows.start:
                percent_votes[column] += 1 if is_percent else -1
    return set(+percent_votes)


def list_ods_merged_ranges(path: Path, sheet_name: str) -> list[CellRange]:
    ranges = []
    with zipfile.ZipFile(path) as archive:
        if b"-spanned=" in archive.read("content.xml"):
            for row, column, cell in _iter_ods_cells(archive, sheet_name):
                height, width = (int(cell.get(f"{_TABLE}number-{axis}-spanned", 1)) for axis in ("rows", "columns"))
                if height * width > 1:
                    ranges.append(((row, column), (row + height - 1, column + width - 1)))
    return ranges
