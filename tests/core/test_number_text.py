import numpy as np
import pytest

from analytics.report.numbers import format_amount, format_cell, format_interval, format_number, format_percent


@pytest.mark.parametrize(
    ("share", "decimals", "expected"),
    [
        (0.995, 0, "99.5%"),
        (0.9996, 1, "99.96%"),
        (0.0004, 1, "0.04%"),
        (-0.0004, 0, "-0.04%"),
        (1.0, 0, "100%"),
        (0.0, 1, "0.0%"),
        (sum([0.7, 0.2]) + 0.1, 0, "100%"),
        (0.404, 0, "40%"),
        (1e-9, 1, "< 0.0001%"),
        (1 - 1e-9, 1, "> 99.9999%"),
        (np.nan, 1, "–"),
    ],
)
def test_percent(share, decimals, expected):
    assert format_percent(share, decimals) == expected


def test_one_row_in_a_million_is_neither_none_nor_all():
    for row_count in np.unique(np.geomspace(2, 10**6, 300).astype(int)):
        for share in (1 / row_count, 1 - 1 / row_count):
            assert 0 < float(format_percent(share, 0).removesuffix("%")) < 100


@pytest.mark.parametrize(
    ("value", "expected"),
    [(1234567.89, "1,234,568"), (82.44, "82.4"), (0.79, "0.790"), (-5.678, "-5.68"), (12.0, "12"), (-0.0, "0")],
)
def test_amount(value, expected):
    assert format_amount(value) == expected


def test_small_numbers_have_no_exponent():
    assert [format_number(value) for value in (0.79, 0.0042, 0.000031)] == ["0.790", "0.0042", "0.000031"]
    assert {format_cell(0.79, format) for format in ("number", "amount", "p")} == {"0.790"}


def test_interval():
    assert format_interval(0.9, 0.995) == "90–99.5%"
    assert format_interval(0.021, 0.034) == "2.1–3.4%"
    assert format_interval(-3.25, -1.5, "amount") == "-3.25 – -1.50"
    assert format_interval(102.6, 103.4, "amount") == "102.60–103.40"
    assert format_interval(np.nan, np.nan) == ""
