"""Workbooks, typed formats, archives and limits."""

import datetime
import decimal
import gzip
import io
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from pandas.testing import assert_frame_equal

from analytics.errors import DataError
from analytics.tables import limits
from analytics.tables.readers.formats import read_sheet_names
from analytics.tables.readers.reading import read_table
from analytics.tables.settings import ReadOptions

FRAME = pd.DataFrame(
    {
        "code": pd.Categorical(["007", "010", "007", "200", "010", "200"]),
        "calls": [1, 2, 3, 4, 5, 6],
        "charge": [1.5, None, 2.25, 0.1, 7, 8],
        "joined": pd.date_range("2024-01-29", periods=6, unit="us"),
        "churn": pd.Categorical(["No", "Yes", None, "No", "No", "Yes"]),
    }
)
OBJECT_FRAME = FRAME.astype({"code": object, "churn": object})
CSV = FRAME.to_csv(index=False).encode()


def build_zip(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


WRITERS = {
    "xlsx": lambda path: FRAME.to_excel(path, index=False, engine="xlsxwriter"),
    "ods": lambda path: (pytest.importorskip("odf"), FRAME.to_excel(path, index=False)),
    "parquet": lambda path: OBJECT_FRAME.to_parquet(path),
    "sav": lambda path: pyreadstat.write_sav(OBJECT_FRAME, path),
    "dta": lambda path: pyreadstat.write_dta(OBJECT_FRAME, path),
    "xpt": lambda path: pyreadstat.write_xport(OBJECT_FRAME, path),
    "csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "zip": lambda path: path.write_bytes(build_zip(**{"../表.csv": CSV, "README.txt": "Hi", "__MACOSX/._x": "x"})),
    "xls": lambda path: path.write_bytes(CSV.replace(b",", b"\t")),  # text, whatever its name
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"table.{suffix}")
    assert_frame_equal(read_table(path).frame, FRAME)
    assert_frame_equal(read_table(path.rename(tmp_path / "no suffix")).frame, FRAME)


def test_sheets_titles_merged_headers_and_totals(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Cover").write("A1", "Read me")
        sheet = book.add_worksheet("数据")
        sheet.merge_range("B2:D2", "Churn by rate")
        sheet.merge_range("B4:B5", "rate")
        sheet.merge_range("C4:D4", "churn")
        sheet.write_row("C5", ["A", "B"])
        for row in range(5, 11):
            sheet.write_row(row, 1, [row / 100, row, "1,200" if row == 5 else row])
        sheet.write_row(11, 1, ["合计", 45, 1240])
    table = read_table(path)
    assert table.frame.sum().round(2).to_dict() == {"rate": 0.45, "churn_A": 45, "churn_B": 1240}
    assert (table.assumed.sheet, table.assumed.skip_rows, table.assumed.header_rows) == ("数据", 3, 2)
    assert_frame_equal(read_table(path, table.assumed).frame, table.frame)
    assert table.sheets == read_sheet_names(path) == ("Cover", "数据")
    for sheet, message in (("Cover", "no rows"), ("Other", "Cover, 数据")):
        with pytest.raises(DataError, match=message):
            read_table(path, ReadOptions(sheet=sheet))


def test_spss_labels_and_user_missing_values(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"level": [2.0, 1, 9, 3], "age": [30.0, 999, 41, 90]}),
        path := tmp_path / "survey.sav",
        variable_value_labels={"level": {1: "low", 2: "mid", 3: "high", 9: "refused"}, "age": {90: "90 or over"}},
        variable_measure={"level": "ordinal", "age": "scale"},
        missing_ranges={"level": [9], "age": [999]},
    )
    table = read_table(path)
    levels = pd.Categorical(["mid", "low", None, "high"], ["low", "mid", "high"], ordered=True)
    assert_frame_equal(table.frame, pd.DataFrame({"level": levels, "age": [30, None, 41, 90]}))
    assert "own missing values" in str(table.notes)


def test_parquet_types(tmp_path):
    columns = {
        "sim": [8986001234567890101, None],
        "flag": [True, False],
        "price": [decimal.Decimal("0.10"), None],
        "day": [datetime.date(2024, 1, 31), None],
        "tags": [["a"], []],
        "size": pa.array(pd.Categorical(["small", "large"], ["small", "medium", "large"], ordered=True)),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "table.parquet")
    frame = read_table(path).frame
    assert frame.iloc[0].tolist() == ["8986001234567890101", "True", 0.1, pd.Timestamp("2024-01-31"), "['a']", "small"]
    assert frame["size"].dtype == pd.CategoricalDtype(["small", "large"], ordered=True)


def test_arff(read_content):
    head = "% About\n@RELATION r\n@attribute 'the grade' {1, 2}\n@attribute x real\n@attribute note string\n@data\n"
    frame = read_content(head + "1, 007, 'a, \\'b\\''\n% gap\n2,?,c\n{1 2.5, 2 'd e'}\n").frame
    assert frame["the grade"].tolist() == ["1", "2", "1"]
    assert frame["x"].fillna(-1).tolist() == [7, -1, 2.5]
    assert frame["note"].tolist() == ["a, 'b'", "c", "d e"]
    with pytest.raises(DataError, match="Line 7"):
        read_content(head + "1,2\n")


def test_c45_names(read_content, write_file):
    data, names = "1,007,+\n2,012,-\n1,?,+\n2,100,-\n", "+, -. | classes\ngrade: 1, 2.\namount: continuous.\n"
    packed = read_content(build_zip(**{"a.data": data, "a.names": names}), "pair.zip").frame
    write_file(names, "b.names")
    assert_frame_equal(read_content(data, "b.data").frame, packed)
    assert packed.iloc[0].to_dict() == {"grade": "1", "amount": 7, "class": "+"}
    write_file("1. Title: prose, not a declaration\n", "b.names")
    assert read_content(data, "b.data").frame.columns[0] == "column_1"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_zip(**{"a.csv": CSV, "b.csv": CSV}), "a.csv, b.csv"),
        (build_zip(), "no rows"),
        (gzip.compress(gzip.compress(CSV)), "packed twice"),
        (gzip.compress(CSV)[:-20], "damaged"),
    ],
    ids=range(4),
)
def test_archives_without_one_table(read_content, content, message):
    with pytest.raises(DataError, match=message):
        read_content(content)


def test_file_size_limit(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(DataError, match="limit of 2 GB"):
        read_table(path)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "csv.gz", "zip"])
def test_unpacked_size_limit(tmp_path, monkeypatch, suffix):
    WRITERS[suffix](path := tmp_path / f"table.{suffix}")
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(DataError, match="unpacks to more"):
        read_table(path)


def test_size_limit_applies_to_gzip_with_understated_size(read_content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(DataError, match="unpacks to more"):
        read_content(gzip.compress(CSV) + gzip.compress(b"\n"))


def test_column_limit(read_content):
    with pytest.raises(DataError, match="5,001 columns"):
        read_content(("1," * limits.MAX_COLUMNS + "1\n") * 3)


def test_distant_cell_exceeds_the_sheet_size_limit(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("GA300000", 1)
    with pytest.raises(DataError, match="stray cells"):
        read_table(path)


def test_distant_cell_format_does_not_count_toward_the_limit(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["calls", 1, 2])
        sheet.write_blank("XFD20000", None, book.add_format({"bold": True}))
    assert read_table(path).frame["calls"].tolist() == [1, 2]
