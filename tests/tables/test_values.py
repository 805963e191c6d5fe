"""Parsing of formatted numbers, dates and missing values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import array

from analytics.tables.values.dates import AmbiguousDates, parse_dates
from analytics.tables.values.numerals import parse_numbers


@pytest.fixture
def read_column(read_content):
    def read_column(*cells, **options):
        values = read_content(
            "value\tkey\n" + "".join(f"{cell}\tk\n" for cell in cells), header_rows=1, **options
        ).frame["value"]
        return [None if pd.isna(value) else value for value in values]

    return read_column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,200", "3.5"], [1200, 3.5]),
        (["1,200", "3,5"], [1.2, 3.5]),
        (["1.200", "3,5"], [1200, 3.5]),
        (["1,200", "850"], [1200, 850]),
        (["1 234,5", "1\xa0000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "6 USD", "7元"], [1200.5, -3, -4, -5, 6, 7]),
        (["12%", "0.5 %"], [12, 0.5]),
        (["１２", "1e3", "+4", ".5", "5.20-"], [12, 1000, 4, 0.5, -5.2]),
        (["1", "NA", "?", " ", "#DIV/0!", "-", "NULL"], [1, None, None, None, None, None, None]),
        (["007", "12"], ["007", "12"]),
        (["1001", "10E1"], ["1001", "10E1"]),
        (["1E2", "3e5"], ["1E2", "3e5"]),
        (["1.5E3", "2e+02"], [1500, 200]),
        (['="3.5"', "'-30"], [3.5, -30]),
        (['="007"', "'012"], ["007", "012"]),
        (["8986001234567890101", ""], ["8986001234567890101", None]),
        (["+8613800138000", "+4930123456"], ["+8613800138000", "+4930123456"]),
        (["NA", "NZ", "None", "?"], ["NA", "NZ", "None", None]),
        (["Yes", "no", "TRUE"], ["Yes", "no", "TRUE"]),
        (["+", "-"], ["+", "-"]),
        (["None", "1", "2"], ["None", "1", "2"]),
        (["0", "1", "3+"], ["0", "1", "3+"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["2024-02-28", "2024-02-30"], ["2024-02-28", "2024-02-30"]),
        (["20180130", "20180131"], [20180130, 20180131]),
    ],
)
def test_cell_parsing(read_column, cells, values):
    assert read_column(*cells) == values


def test_code_beyond_the_sample_keeps_the_column_as_text(read_column):
    assert read_column(*range(1, 500), "007")[-2:] == ["499", "007"]


def test_amounts_padded_to_a_width_are_numbers(read_column):
    assert read_column(*["00000"] * 10, *(f"{n * 20:05}" for n in range(1, 20)))[-1] == 380


def test_decimal_mark_is_detected_per_file(read_content):
    assert read_content("a;b\n1,585;2,5\n2,250;3\n").frame["a"].tolist() == [1.585, 2.25]
    assert read_content("a;b\n1,585;2.5\n2,250;3\n").frame["a"].tolist() == [1585, 2250]


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("other", [["1,2", "3", "2,4"], ["a", "b", "1,5"]])
def test_lists_and_text_are_no_evidence_of_the_decimal_mark(read_content, separator, other):
    rows = [f'"{number}"{separator}"{cell}"' for number, cell in zip(["1,000", "1,137", "950"], other, strict=True)]
    assert read_content("\n".join([f"a{separator}b", *rows])).frame["a"].tolist() == [1000, 1137, 950]


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("birth_date", [1925, 1949]),
        ("joined", [1941, 1968, 1999, 2005]),
        ("maturity", [2040, 2055]),
        ("day", [2024, 2045]),
    ],
)
def test_two_digit_years_form_a_plausible_run(read_content, name, years):
    content = f"{name},y\n" + "".join(f"13-Mar-{year % 100:02},a\n" for year in years)
    assert read_content(content).frame[name].dt.year.tolist() == years


def test_a_guessed_decimal_mark_is_noted_and_can_be_set(read_content):
    content = "a;b\n1,585;x\n2,250;y\n"
    assert "decimal mark" in str(read_content(content).notes)
    assert read_content(content, decimal=",").frame["a"].tolist() == [1.585, 2.25]


def test_na_follows_the_file_except_among_codes(read_content):
    content = "calls,sex,country\n1,male,NA\nNA,NA,NZ\n3,female,DE\n"
    assert read_content(content).frame.isna().sum().tolist() == [1, 1, 0]
    assert read_content(content, keep_na=True).frame.isna().sum().tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31",
        "2024/1/31",
        "2024.01.31",
        "2024年1月31日",
        "31/01/2024",
        "1/31/2024",
        "31.01.2024",
        "1/31/24",
        "31-Jan-24",
        "31JAN2024",
        "January 31, 2024",
        "Wed, 31st Jan 2024",
        "2024-01-31T00:00:00Z",
    ],
)
def test_date_formats(read_column, text):
    assert read_column(text, "N/A") == [pd.Timestamp("2024-01-31"), None]


@pytest.mark.parametrize(
    "text", ["2024-01-31 13:05", "1/31/2024 1:05:00 PM", "2024年1月31日 下午1:05", "2024-01-31T13:05:00+08:00"]
)
def test_times(read_column, text):
    assert read_column(text) == [pd.Timestamp("2024-01-31 13:05")]


def test_ambiguous_date_order_raises(read_column):
    with pytest.raises(AmbiguousDates, match="date_order") as error:
        read_column("01/01/2024", "01/02/2024")
    assert (error.value.example, error.value.orders) == ("01/02/2024", ("dmy", "mdy"))
    assert read_column("01/02/2024", date_order="dmy") == [pd.Timestamp("2024-02-01")]
    assert read_column("01/02/2024", date_order="mdy") == [pd.Timestamp("2024-01-02")]


def test_another_column_determines_the_date_order(read_content):
    assert read_content("a,b\n01/02/2024,25/03/2024\n").frame["a"][0] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize("date_format", ["%d/%m/%y", "%m/%d/%y", "%y/%m/%d"])
def test_two_digit_years(read_column, date_format):
    days = pd.date_range("2023-01-01", periods=60, freq="5D")
    assert read_column(*days.strftime(date_format)) == list(days)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from(["", "$", "€ "]))
def test_formatted_numbers_round_trip(cents, sign):
    formatted = [f"{sign}{cent / 100:,.2f}" for cent in cents]
    swapped = [text.translate(str.maketrans(".,", ",.")) for text in formatted]
    expected = [cent / 100 for cent in cents]
    assert parse_numbers(array(formatted), ".").tolist() == parse_numbers(array(swapped), ",").tolist() == expected


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(st.datetimes(pd.Timestamp("1900").to_pydatetime(), pd.Timestamp("2100").to_pydatetime()), min_size=1),
    st.sampled_from(["%Y-%m-%d %H:%M:%S.%f", "%d/%m/%Y %I:%M:%S.%f %p", "%d %B %Y %H:%M:%S.%f"]),
)
def test_formatted_dates_round_trip(timestamps, date_format):
    assert (
        parse_dates(array([timestamp.strftime(date_format) for timestamp in timestamps]), "dmy").tolist() == timestamps
    )


@pytest.mark.parametrize(("order", "pattern"), [("dmy", "%d/%m/%Y"), ("mdy", "%m-%d-%Y"), (None, "%Y-%m-%d")])
def test_plain_days_are_parsed_as_pandas_parses_them(order, pattern):
    parts = np.random.default_rng(0).integers([0, 0, 1899], [34, 15, 2101], (2_000, 3))
    texts = [
        pattern.replace("%d", f"{day:02}").replace("%m", f"{month:02}").replace("%Y", str(year))
        for day, month, year in parts
    ]
    expected = pd.to_datetime([*texts, "text", None], format=pattern, errors="coerce").to_numpy("datetime64[us]")
    np.testing.assert_array_equal(parse_dates(array([*texts, "text", None]), order), expected)
