"""The choice of sheet, merged cells, and cell formats."""

from datetime import time, timedelta

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from odf import opendocument, table, text

from analytics.tables.readers.formats import open_source
from analytics.tables.readers.reading import read_table
from analytics.tables.settings import ReadOptions

NAMES = ["id", "age", "fee", "calls", "tenure", "churn"]
DATA = [NAMES, *([index, 20 + index, 30, index % 7, 3, index % 2] for index in range(40))]
WIDE_DATA = [[f"field {index}" for index in range(60)], *([list(range(60))] * 8)]
PROSE = [["Topic", "Text"], *([f"topic {index}", "Some words"] for index in range(50))]


def write_sheets(path, sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path


@pytest.mark.parametrize(
    "sheets",
    [
        {"Sheet1": [["name", "meaning"], *([name, "words"] for name in NAMES)], "expected": DATA},
        {"Sheet1": [["#", "name", "length"], *([1, name, 8] for name in WIDE_DATA[0])], "expected": WIDE_DATA},
        {"字段说明": PROSE, "expected": DATA},
        {"Sheet1": [["region", "rate"], *([["north", 0.1]] * 7)], "expected": DATA},
        {"expected": DATA, "Notes": PROSE * 9},
        {"expected": DATA[:10], "July": DATA},
        {"expected": DATA, "Calls": [["customer", "minutes"], *([[1, 2]] * 900)]},
    ],
    ids=["dictionary", "long dictionary", "named", "summary", "notes last", "same columns", "larger table"],
)
def test_data_sheet_is_chosen(tmp_path, sheets):
    assert read_table(write_sheets(tmp_path / "book.xlsx", sheets)).assumed.sheet == "expected"


def test_version_1_detection_takes_the_first_table(tmp_path):
    path = write_sheets(tmp_path / "book.xlsx", {"Summary": DATA[:9], "Data": WIDE_DATA * 9})
    sheets = [read_table(path, ReadOptions(detection_version=version)).assumed.sheet for version in (1, 2)]
    assert sheets == ["Summary", "Data"]


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_merged_cells_fill_their_rows(tmp_path, suffix):
    frame = pd.DataFrame({"city": list("aaabbccc"), "month": range(8), "fee": [1, None, 3, 4, 5, 6, 7, 8]})
    frame.set_index(["city", "month"]).to_excel(path := tmp_path / f"book.{suffix}", startrow=2, startcol=1)
    assert read_table(path, ReadOptions(detection_version=1)).frame["city"].count() == 3
    pd.testing.assert_frame_equal(read_table(path).frame, frame.astype({"city": "category"}))


def test_merged_footer_stays_a_footer(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["province", "city", "fee", "calls"])
        for row in range(1, 7):
            sheet.write_row(row, 0, ["河北", "保定", row, 1])
        sheet.merge_range("A3:B4", "北京", book.add_format())
        sheet.merge_range("A8:B8", "合计")
        sheet.write_row("C8", [21, 6])
        sheet.merge_range("A9:D11", "注：单位为元")
    assert read_table(path).frame["city"].tolist() == ["保定", "北京", "北京", "保定", "保定", "保定"]


def list_fraction_columns(path):
    with open_source(path, ReadOptions(), in_memory=True) as source:
        return [name for name, declared in source.specifications.items() if declared.percent == "fraction"]


def test_percent_formats_of_xlsx(tmp_path):
    formats = {"plain": "0.00", "built_in": 9, "custom": "0.0%;[Red]-0.0%", "quoted": '0"%"', "escaped": "0\\%"}
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Cover").write("A1", "Read me")
        sheet = book.add_worksheet("Data")
        for column, (name, number_format) in enumerate(formats.items(), 25):
            sheet.write(3, column, name)
            sheet.write_column(4, column, [0.12, 0.5, 0.3] * 3, book.add_format({"num_format": number_format}))
    assert list_fraction_columns(path) == ["built_in", "custom"]


def test_percent_formats_of_ods(tmp_path):

    document, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Data")
    sheet.addElement(header := table.TableRow())
    for name in ("a", "b", "share"):
        header.addElement(cell := table.TableCell(valuetype="string"))
        cell.addElement(text.P(text=name))
    sheet.addElement(row := table.TableRow(numberrowsrepeated=6))
    row.addElement(table.TableCell(valuetype="float", value=1, numbercolumnsrepeated=2))
    row.addElement(table.TableCell(valuetype="percentage", value=0.12))
    document.spreadsheet.addElement(sheet)
    document.save(path := tmp_path / "book.ods")
    assert list_fraction_columns(path) == ["share"]


def test_times_and_durations_are_read_as_clock_text(tmp_path):
    book = openpyxl.Workbook()
    for row in [("start", "length"), (time(8, 5), timedelta(seconds=75)), (1.5, timedelta(hours=26, seconds=3))]:
        book.active.append(row)
    book.active["A3"].number_format = "h:mm:ss"
    book.save(path := tmp_path / "book.xlsx")
    with open_source(path, ReadOptions(header_rows=1), in_memory=True) as source:
        assert next(source.chunks).to_pydict() == {"start": ["08:05:00", "36:00:00"], "length": ["0:01:15", "26:00:03"]}
