"""A model reads a new file by the conventions of its training file."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

import analytics
from analytics.errors import DataError
from analytics.models.encoding import encode_inputs
from analytics.tables.prepare import prepare
from analytics.tables.readers import text
from analytics.tables.readers.batches import read_batches
from analytics.tables.readers.reading import read_table
from analytics.tables.settings import Preparation, ReadOptions

NAN = np.nan
GERMAN = ["1.200,50", "7.500", "12,25"]
ENGLISH = ["1,200.50", "7,500", "12.25"]
NUMBERS = [str(number) for number in range(6, 40)]


@pytest.fixture
def write_column(write_file):
    def write_column(cells, name="table.csv", separator=";", header="x"):
        lines = [f'"{cell}"{separator}{"ab"[index % 2]}' for index, cell in enumerate(cells)]
        return write_file("\n".join([f"{header}{separator}y", *lines]), name)

    return write_column


def prepare_field(path, **change):
    return prepare(read_table(path).frame, "y", Preparation().changing("x", **change)).fields["x"]


def read_input(path, field, **options):
    batches = read_batches(path, [field], ReadOptions(**options))
    values = np.concatenate([encode_inputs(batch.inputs, [field]).get_column(0) for batch in batches])
    return [field.categories[code] if code >= 0 else None for code in values] if field.is_categorical else values


def convert_days(*days):
    return [pd.Timestamp(day).timestamp() for day in days]


@pytest.mark.parametrize(
    ("training", "scoring", "expected"),
    [
        (GERMAN, ["7.500", "8.200"], [7500, 8200]),
        (ENGLISH, ["7.500", "8.200"], [7.5, 8.2]),
        (ENGLISH, ["7,500", "8,200"], [7500, 8200]),
        (ENGLISH, ["7.500", "1,5", "2,25", "1.000,75"], [7500, 1.5, 2.25, 1000.75]),
        (GERMAN, ["7.5", "8.25"], [7.5, 8.25]),
        (["0.123", "0.5", "0.9"], ["12.3%", "150 %", "0.4"], [0.123, 1.5, 0.4]),
        (["12%", "50%"], ["12.3%", "40"], [12.3, 40]),
        (["0", "1"], ["Yes", "FALSE", "t", "否"], [1, 0, 1, 0]),
        ([*NUMBERS, "90+", "<6"], ["90+", "<6", ">100", "≥ 50", "60以上"], [90, 5, 101, 50, 60]),
        ([f"0:{n:0>2}:30" for n in NUMBERS], ["1:02:03", "26:00", "1h 5s", "2分30秒"], [3723, 93600, 3605, 150]),
        ([f"{n}:15" for n in NUMBERS], ["5:30", "1:05:30"], [330, 3930]),
        ([f"{hour}:15 AM" for hour in range(1, 12)], ["12:30 am", "1:00 PM", "13:00"], [1800, 46800, 46800]),
        ([*NUMBERS * 6, *(f"Region {name} (all branches)" for name in "ABCDEFGH")], ["7", "Region Z"], [7, NAN]),
        (["31/01/2024", "01/02/2024"], ["01/02/2024"], convert_days("2024-02-01")),
        (["31/01/2024"] * 2, ["01/02/2024", "01/30/2024"], convert_days("2024-01-02", "2024-01-30")),
        (
            ["13-Mar-41", "1-Jun-62", "2-Jul-85", "14-Mar-05"],
            ["01-Jan-39", "01-Jan-06"],
            convert_days("1939-01-01", "2006-01-01"),
        ),
        (["010", "021", "0755"], ["10", "755.0", "11"], ["010", "0755", None]),
        (["Yes", "No", "No service"], ["TRUE", "f", "是", " no SERVICE"], ["Yes", "No", "Yes", "No service"]),
        (["F", "M"], ["f", "0", "no"], ["F", None, None]),
    ],
)
def test_a_new_file_is_read_by_the_training_conventions(write_column, training, scoring, expected):
    field = prepare_field(write_column(training))
    assert_array_equal(read_input(write_column(scoring, "new.csv", header=" X "), field), expected)


@pytest.mark.parametrize("options", [{}, {"decimal": "."}])
def test_one_typing_error_is_refused_with_its_row(write_column, options):
    field, path = prepare_field(write_column(ENGLISH)), write_column(["7,500", "8,200", "12,5"], "new.csv", ",")
    with pytest.raises(DataError, match="holds 12,5, first in data row 3"):
        read_input(path, field, **options)


def test_one_wrong_date_does_not_change_the_order(write_column):
    field = prepare_field(write_column(["01/31/2024", "02/01/2024"]))
    with pytest.raises(DataError, match="13/01/2024"):
        read_input(write_column([*(f"0{month}/05/2024" for month in range(1, 9)), "13/01/2024"], "new.csv"), field)


def test_a_later_batch_cannot_change_the_decimal_mark(write_column, monkeypatch):
    field = prepare_field(write_column(ENGLISH))
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 4000)
    monkeypatch.setattr("analytics.tables.readers.batches._MIN_BATCH_ROWS", 1)
    with pytest.raises(DataError, match="data row 20,001"):
        read_input(write_column(["7,500"] * 20_000 + ["1,5", "2,25", "3,75"] * 400, "new.csv", ","), field)


def test_an_ambiguous_mark_without_a_training_convention_is_refused(write_column):
    field, path = prepare_field(write_column(["7500", "12"])), write_column(["7.500", "8.200"], "new.csv")
    with pytest.raises(DataError, match="fit either decimal mark"):
        read_input(path, field)
    assert_array_equal(read_input(path, field, decimal=","), [7500, 8200])


def test_one_typing_error_does_not_rescale_a_training_column(write_column):
    frame = read_table(write_column([*(f"{number},500" for number in range(1, 60)), "12,5"], separator=",")).frame
    prepared = prepare(frame, "y")
    assert_array_equal(prepared.frame["x"].iloc[[0, -1]], [1500, NAN])


def test_chinese_model_breaks_an_encoding_tie_in_english(write_file, write_column):
    field = prepare_field(write_column(list("高中低")))
    assert read_input(write_file("x,fee\n高,1\n低,2\n".encode("gbk"), "new.csv"), field) == ["高", "低"]


def test_serial_numbers_become_dates(write_column):
    field = prepare_field(write_column(["45322", "45323.5"]), kind="date")
    actual = read_input(write_column(["45322", "2024-02-01", "45323,25"], "new.csv"), field)
    assert_array_equal(actual, convert_days("2024-01-31", "2024-02-01", "2024-02-01 06:00"))


def test_percent_cells_score_under_a_model_of_percent_signs(write_column, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "new.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write_column(1, 0, [0.123, 0.07], book.add_format({"num_format": "0.0%"}))
        sheet.write_column(1, 1, ["a", "b"])
    assert_array_equal(read_input(tmp_path / "new.xlsx", prepare_field(write_column(["12%", "50%"]))), [12.3, 7])


def test_value_labels_and_codes_are_interchangeable(write_column, tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 9, 1.0], "fee": [5, 999, -3, 7.0], "y": list("abab")})
    labels, ranges = {"x": {1: "monthly", 2: "yearly", 9: "refused"}}, {"x": [9], "fee": [999, {"lo": -9, "hi": -1}]}
    pyreadstat.write_sav(frame, path := tmp_path / "table.sav", variable_value_labels=labels, missing_ranges=ranges)
    fields = prepare(read_table(path).frame, "y").fields
    codes = write_column(["2", "1.0", "9", "refused", "yearly"], "codes.csv")
    assert read_input(codes, fields["x"]) == ["yearly", "monthly", None, None, "yearly"]
    assert_array_equal(read_input(write_column(["999", "-2", "8"], header="fee"), fields["fee"]), [NAN, NAN, 8])
    assert_array_equal(read_input(path, prepare_field(write_column(["1", "2", "3"]))), [1, 2, NAN, 1])


def test_an_estimator_learns_the_conventions_of_a_frame(write_file):
    def read_frame(cells):
        rows = [f"{cell};{'high' if index >= 50 else 'low'}" for index, cell in enumerate(cells)]
        return read_table(write_file("\n".join(["x;y", *rows]))).frame

    def fit_model(frame):
        return analytics.C50Classifier().fit(frame[["x"]], frame["y"]).model_

    fractions, signs = read_frame(np.arange(100) / 100), read_frame(f"{number}%" for number in range(100))
    assert fit_model(fractions).score(signs)["prediction"].tolist() == signs["y"].tolist()
    assert fit_model(fractions).score(signs.assign(x=signs["x"] / 100))["prediction"].tolist() == signs["y"].tolist()
    with pytest.raises(DataError, match="decimal"):
        fit_model(read_frame(f"{number}.500" for number in range(1, 101))).score(read_frame(["7.500"]))


def test_columns_that_differ_only_in_case_are_not_guessed(write_column):
    field = prepare_field(write_column(["1", "2"]))
    assert encode_inputs(pd.DataFrame({"X": [1], "x": [2]}), [field]).numbers.tolist() == [[2]]
    with pytest.raises(DataError, match="Several columns"):
        encode_inputs(pd.DataFrame({"X": [1], " x": [2]}), [field])
