"""Every text variant of a table gives the same frame as the clean file."""

import re

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from analytics.errors import DataError
from analytics.messages import speaking
from analytics.tables.readers import text
from analytics.tables.readers.reading import read_table
from analytics.tables.samples import SAMPLES

HEADER = "id,plan,months,charge,left"
ROWS = [
    f"{n:03},{('Basic', 'Plus', 'None')[n % 3]},{n * 7 % 40},{20 + n * 1.25},{('No', 'Yes')[n % 4 == 0]}"
    for n in range(1, 31)
]
BODY = "\n".join(ROWS) + "\n"
CLEAN = f"{HEADER}\n{BODY}"
SUMS = f"{sum(n * 7 % 40 for n in range(1, 31))},{sum(20 + n * 1.25 for n in range(1, 31))}"

SILENT_VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "hive": CLEAN.replace(",", "\x01"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "padding": CLEAN.replace(",", " ,  "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "padded quotes": re.sub(r"[^,\n]+", r' "\g<0>" ', CLEAN),
    "quoted lines": re.sub(r".+", r'"\g<0>"', CLEAN.replace("Plus", '""Plus""')),
    "tabs as padding": f"{HEADER}\n" + BODY.replace(",", ",\t"),
    "uneven tabs": CLEAN.replace(",", "\t").replace("Plus", "Plus\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in data only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "commented header": "# " + CLEAN,
}
NOTED_VARIANTS = {
    "title": "Churn, by month\n\n" + CLEAN,
    "padded titles": "Churn,,,,\nExported:,2024-01-31,,,\n,,,,\n" + CLEAN,
    "title with gaps": "制表人：张三,,,日期：2024-01-31,\n" + CLEAN,
    "comments": "# one, two, three, four, five\n# more\n" + CLEAN,
    "comment among rows": CLEAN.replace("\n005", "\n# checked\n005"),
    "empty rows": CLEAN.replace("\n005", "\n\n,,,,\n005"),
    "totals": f"{CLEAN}Total,,{SUMS},\n",
    "chinese totals and remark": f"{CLEAN}合 计,,{SUMS},\n\n注：单位为元\n",
    "unlabelled totals": f"{CLEAN},,{SUMS},\n",
    "row count": f"{CLEAN}\n(30 rows affected)\n",
    "group row": "Customer,,Account,,\n" + CLEAN,
    "units row": f"{HEADER}\n,,months,EUR,\n{BODY}",
    "rule of dashes": f"{HEADER}\n--,----,---,---,---\n{BODY}",
    "joined files": CLEAN.replace("\n016", f"\n{HEADER}\n016"),
    "currency": re.sub(r"\d+\.\d+", r"￥\g<0>", CLEAN),
    "percent": re.sub(r"\d+\.\d+", r"\g<0> %", CLEAN),
}


def test_clean_file_types_and_options(read_content):
    table = read_content(CLEAN)
    assert table.frame.dtypes.astype(str).tolist() == ["category", "category", "int64", "float64", "category"]
    assert table.frame.iloc[1].tolist() == ["002", "None", 14, 22.5, "No"]
    assert (table.assumed.separator, table.assumed.skip_rows, table.assumed.header_rows) == (",", 0, 1)


@pytest.mark.parametrize("name", [*SILENT_VARIANTS, *NOTED_VARIANTS])
def test_variant_equals_the_clean_file(read_content, name):
    table, clean = read_content((SILENT_VARIANTS | NOTED_VARIANTS)[name]), read_content(CLEAN)
    assert_frame_equal(table.frame, clean.frame)
    assert name in SILENT_VARIANTS or len(table.notes) > len(clean.notes)


@pytest.mark.parametrize("name", [*SILENT_VARIANTS, *NOTED_VARIANTS])
def test_result_is_independent_of_block_size(read_content, monkeypatch, name):
    clean = read_content(CLEAN).frame
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 500)
    assert_frame_equal(read_content((SILENT_VARIANTS | NOTED_VARIANTS)[name]).frame, clean)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.file_name)
def test_samples_match_pandas(sample):
    assert_frame_equal(read_table(sample.path).frame.astype(object), pd.read_csv(sample.path).astype(object))


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-8-sig", "utf-16"])
def test_chinese_encodings(read_content, encoding):
    content = SAMPLES[2].path.read_text("utf-8")
    assert_frame_equal(read_content(content.encode(encoding)).frame, read_content(content).frame)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("levels", [("€ plan", "basic"), ("sí", "no"), ("Zürich", "Köln")])
def test_a_few_accents_or_symbols(read_content, encoding, levels):
    content = "id,price €,y\n" + "".join(f"{row},{levels[row % 2]},{row % 3}\n" for row in range(60))
    assert set(read_content(content.encode(encoding)).frame["price €"]) == set(levels)


def test_western_encoding_and_the_override(read_content):
    content = "ville,âge\n" + "Besançon,31\nOrléans,45\nNîmes,28\n" * 5
    assert read_content(content.encode("cp1252")).frame["ville"][0] == "Besançon"
    assert list(read_content("город,лет\nТверь,3\n".encode("cp1251"), encoding="cp1251").frame) == ["город", "лет"]
    for encoding in ("utf_8", "no such"):
        with pytest.raises(DataError, match="option encoding"):
            read_content(content.encode("cp1252"), encoding=encoding)


@pytest.mark.parametrize("content", [BODY, "|a C4.5 comment\n" + BODY, "a,x,p\nb,y,p\na,y,q\nb,x,q\na,x,q\n"])
def test_no_header(read_content, content):
    frame = read_content(content).frame
    assert len(frame) == sum("," in line for line in content.splitlines())
    assert frame.columns[0] == "column_1"


def test_sparse_first_rows_without_a_header_are_data(read_content):
    assert len(read_content("900,,,,No\n" + BODY).frame) == 31


@pytest.mark.parametrize("header", ["region,2021,2022,2023", "0,1,2,3", "region,2024-01,2024-02,2024-03"])
def test_numbers_as_names(read_content, header):
    first = "7" if header[0] == "0" else "north"
    assert list(read_content(f"{header}\n" + f"{first},5.5,3,8\n" * 6).frame) == header.split(",")


def test_merged_header(read_content):
    frame = read_content("rate,churn,,,note\n,A,B,C,\n" + "0.1,1,2,3,x\n" * 5).frame
    assert list(frame) == ["rate", "churn_A", "churn_B", "churn_C", "note"]


def test_export_details_above_a_narrow_table(read_content):
    assert list(read_content("Report,Churn\nRows,12\n\nplan,calls\n" + "a,1\nb,2\n" * 6).frame) == ["plan", "calls"]


def test_row_names_from_r(read_content):
    frame = read_content('"plan" "calls"\n"1" "a b" 5\n"2" "c" 6\n"3" "c" 7\n').frame
    assert frame.iloc[0].to_dict() == {"column_1": 1, "plan": "a b", "calls": 5}


def test_repeated_and_blank_names(read_content):
    assert list(read_content("a,a,a_2,,a\n" + "1,2,3,9,7\n" * 3).frame) == ["a", "a_3", "a_2", "column_4", "a_4"]


def test_a_last_row_that_only_looks_like_totals_is_kept(read_content):
    assert len(read_content("rating,n\naverage,1\ngood,2\naverage,3\n").frame) == 3
    assert len(read_content(CLEAN + "031,,,,\n").frame) == 31


def test_options_override_the_detected_layout(read_content):
    assert len(read_content(NOTED_VARIANTS["totals"], keep_footer=True).frame) == 31
    assert read_content(CLEAN, header_rows=0).frame.iloc[0, 0] == "id"
    assert read_content(CLEAN, skip_rows=2, header_rows=1).frame.columns[0] == "002"
    assert read_content("a;b,c\n1;2,3\n", separator=",").frame.columns[0] == "a;b"


def test_short_lines_are_padded_in_place_and_noted(read_content):
    table = read_content(CLEAN.replace(ROWS[4], "005,Plus"))
    assert table.frame["id"][4] == "005"
    assert table.frame["months"].isna().tolist() == [n == 4 for n in range(30)]
    assert "line 6" in str(table.notes[0])


def test_too_many_cells_error_gives_the_line_number(read_content):
    with pytest.raises(DataError, match="Line 8 has 6 cells") as error:
        read_content("Title\n\n" + CLEAN.replace(ROWS[4], ROWS[4] + ",extra"))
    with speaking("zh_CN"):
        assert "第 8 行" in str(error.value)


def test_line_breaks_and_stray_quotes_lose_no_row(read_content):
    frame = read_content('n,note\n1,"two\nlines"\n2,5" disk\n3,"open\n4,plain\n5,"open too\n6,"say ""hi"""\n').frame
    assert frame["note"].tolist() == ["two\nlines", '5" disk', '"open', "plain", '"open too', 'say "hi"']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n \n", "no rows"),
        (HEADER + "\n", "no rows"),
        ("<html><table>", "not a table"),
        ('[{"a": 1}]', "not a table"),
        (bytes(range(256)) * 20, "not (text|a table)"),
    ],
    ids=range(6),
)
def test_files_without_a_table(read_content, content, message):
    with pytest.raises(DataError, match=message):
        read_content(content)


def test_missing_file_or_directory_raises(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(DataError, match="cannot be opened"):
            read_table(path)
