"""Encoding of raw and mixed-type columns as a field's numbers or categories."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from analytics.errors import DataError
from analytics.tables.schema import Field, infer_field
from analytics.tables.values.encoding import encode_categories, encode_numbers

NAN = np.nan
DAY = pd.Timestamp("2024-01-31").timestamp()


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pd.Series(["￥1,200", " ", "3.5", None, "NA"]), [1200, NAN, 3.5, NAN, NAN]),
        (pd.Series(["1", "999.0", None]), [1, NAN, NAN]),
        (pd.Series([1, "2", 2.5, None, Decimal("0.1"), "unknown"], dtype=object), [1, 2, 2.5, NAN, 0.1, NAN]),
        (pd.Series([1, None, 999], dtype="Int64"), [1, NAN, NAN]),
        (pd.Series([np.inf, 2]), [NAN, 2]),
        (pd.Series([True, False]), [1, 0]),
        (pd.Series(pd.Categorical(["5"], ["5", "unused"])), [5]),
        (pd.Series([None, None]), [NAN, NAN]),
        (pd.Series([], dtype=object), []),
    ],
)
def test_number_encoding(column, values):
    assert_array_equal(encode_numbers(column, Field(name="x", kind="number", missing_codes=("999", "unknown"))), values)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(["2024年1月31日", "1900-01-01"]),
        pd.Series(["31/01/2024", "-1"]),
        pd.Series([20240131, -1]),
        pd.Series([datetime.date(2024, 1, 31), None]),
        pd.Series([datetime.date(2024, 1, 31), None], dtype=pd.ArrowDtype(pa.date32())),
        pd.Series(pd.to_datetime(["2024-01-31", "1900-01-01"])),
        pd.Series(pd.to_datetime(["2024-01-31 08:00", None]).tz_localize("Asia/Shanghai")),
    ],
)
def test_date_encoding(column):
    field = Field(name="x", kind="date", missing_codes=("1900-01-01", "-1"))
    assert_array_equal(encode_numbers(column, field), [DAY, NAN])


@pytest.mark.parametrize(("kind", "message"), [("number", "x should hold numbers"), ("date", "x should hold dates")])
def test_conversion_error_gives_the_invalid_value(kind, message):
    with pytest.raises(DataError, match=f"{message}, but holds soon"):
        encode_numbers(pd.Series(["soon"]), Field(name="x", kind=kind))


@pytest.mark.parametrize(
    ("categories", "values", "codes"),
    [
        (("007", "1"), [7, 1, 2], [0, 1, -1]),
        (("007", "1"), [7.0, NAN], [0, -1]),
        (("007", "1"), ["007", "1.0", "07", " 1 "], [0, 1, 0, 1]),
        (("007", "07"), [7], [-1]),
        (("False", "True"), [True, False], [1, 0]),
        (("FALSE", "TRUE"), [True, "false", None], [1, 0, -1]),
        (("1", "True", "a"), [1, True, "a", ["list"]], [0, 1, 2, -1]),
        (("No", "Yes"), ["yes", "Yes "], [1, 1]),
        (("0.1",), np.array([0.1], np.float32), [0]),
        (("8986001234567890101",), [8986001234567890101, 8986001234567890102], [0, -1]),
    ],
)
def test_category_encoding(categories, values, codes):
    assert (
        encode_categories(pd.Series(values), Field(name="x", kind="category", categories=categories)).tolist() == codes
    )


def test_codes_merges_and_bands():
    field = Field(name="x", kind="category", categories=("a", "bc"), merges=(("b", "bc"),), missing_codes=("9",))
    assert encode_categories(pd.Series(["a", "b", "bc", "9"]), field).tolist() == [0, 1, 1, -1]
    bands = Field(name="x", kind="ordered", categories=("low", "high"), cuts=(5,), missing_codes=("99",))
    assert encode_categories(pd.Series([5, 5.1, 99, NAN]), bands).tolist() == [0, 1, -1, -1]


@pytest.mark.parametrize(
    ("values", "kind", "categories"),
    [
        ([1, 2.5, None], "number", ()),
        ([datetime.date(2024, 1, 31)], "date", ()),
        (["b", 1, "", None, 1.0], "category", ("1", "b")),
        ([True, None, False], "category", ("False", "True")),
    ],
)
def test_field_inference_for_object_columns(values, kind, categories):
    assert infer_field(pd.Series(values, dtype=object, name="x")) == Field(name="x", kind=kind, categories=categories)
