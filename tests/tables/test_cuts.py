import numpy as np
import pytest

from analytics.errors import DataError
from analytics.tables.preparation.cuts import parse_cuts


@pytest.mark.parametrize(
    ("text", "maximum", "decimal", "expected"),
    [
        ("50,100", 120, None, (50, 100)),
        ("50，100", 120, None, (50, 100)),
        ("100,200,300", 500, None, (100, 200, 300)),
        ("50, 100", 100_000, None, (50, 100)),
        ("20,50,", 100_000, None, (20, 50)),
        ("100,50", 120, None, (50, 100)),
        ("1,000", 5000, None, (1000,)),
        ("1,500 2,500", 5000, None, (1500, 2500)),
        ("500,1,000", 5000, None, (500, 1000)),
        ("500, 1,000；2.5", 5000, None, (2.5, 500, 1000)),
        ("-5,0.005", 120, None, (-5, 0.005)),
        ("2,5", 10, None, (2, 5)),
        ("2,5", 4, ",", (2.5,)),
        ("2,5 3,5", 10, ",", (2.5, 3.5)),
        ("0,05", 10, None, (0.05,)),
        (" ", 10, None, ()),
    ],
)
def test_parse_cuts(text, maximum, decimal, expected):
    values = np.concatenate([np.linspace(-10, 4, 100), np.linspace(0, maximum, 5000), [np.nan]])
    assert parse_cuts(text, values, decimal) == expected


def test_the_column_range_selects_a_thousands_mark():
    assert parse_cuts("50,100", np.arange(20_000.0, 90_000.0)) == (50_100,)


@pytest.mark.parametrize(
    ("text", "message"), [("50,100", "“50 100” or “50100”"), ("low", "must be numbers"), ("5 inf", "must be numbers")]
)
def test_ambiguous_or_invalid_cuts_raise(text, message):
    with pytest.raises(DataError, match=message):
        parse_cuts(text, np.arange(100_000.0))
