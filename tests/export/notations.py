"""Raw values in each notation, with the value that each stands for (None: missing), for the SQL and PMML tests."""

import numpy as np

from analytics.tables.schema import Field
from analytics.tables.specification import InputSpecification
from tests.export.models import create_threshold_model


def create_field(kind, categories=(), **options):
    return Field(name="x", kind=kind, categories=categories, specification=InputSpecification(**options))


def create_value_model(field, values):
    """Return a tree with a leaf for exactly each of `values`, and the rule of each; 0 for None."""
    get_predecessor = (
        (lambda value: value - 0.001) if field.kind == "date" else (lambda value: np.nextafter(value, -np.inf))
    )
    present = [float(value) for value in values if value is not None]
    cuts = sorted({*present, *(float(get_predecessor(value)) for value in present)})
    return create_threshold_model(field, *cuts), [0 if value is None else cuts.index(value) + 1 for value in values]


NUMBERS = {
    "plain": ({"missing_words": ("", "NA")}, {"29.85": 29.85, " 30 ": 30, "-2e3": -2000, " ": None, "NA": None}),
    "dollars": (
        {"formatted": True, "currency": "$", "thousands": ",", "missing_words": ("N/A",)},
        {"$1,200": 1200, "-$5.25": -5.25, "($1,234,567.50)": -1234567.5, "7.50-": -7.5, "12": 12, "N/A": None},
    ),
    "currency code": ({"formatted": True, "currency": "RMB"}, {"RMB 12.5": 12.5, "300元": 300, "1,23,456": 123456}),
    "wrapped": ({"formatted": True}, {'="3.5"': 3.5, "'-30": -30, "": None}),
    "decimal comma": (
        {"formatted": True, "decimal": ",", "thousands": ".", "currency": "€"},
        {"7.500": 7500, "12,5": 12.5, "1.234,56 €": 1234.56, "-0,125": -0.125, "8": 8},
    ),
    "whole thousands": ({"decimal": ",", "thousands": ".", "is_whole": True}, {"7.500": 7500, "12": 12, "": None}),
    "spaces": ({"formatted": True, "decimal": ",", "thousands": " "}, {"1 234,5": 1234.5, "2\u00a0000": 2000}),
    "apostrophes": ({"formatted": True, "thousands": "'"}, {"1'234.5": 1234.5, "7": 7}),
    "percent": ({"formatted": True, "percent": "sign"}, {"12%": 12, "-0.5 %": -0.5, "3": 3}),
    "fraction": ({"formatted": True, "percent": "fraction"}, {"12.3%": 0.123, "57%": 0.57, "-7%": -0.07, "0.25": 0.25}),
    "bounds": (
        {"formatted": True, "bounded": True},
        {"90+": 90, ">=90": 90, "≥90": 90, "90以上": 90, ">90": 91, "<6": 5, "<=6": 6, "6以下": 6, "30": 30},
    ),
    "time of day": (
        {"formatted": True, "clock": "h:m"},
        {"8:30": 30600, "1:05:30": 3930, "12:15 AM": 900, "1:00pm": 46800, "12:00 PM": 43200, "下午2:00": 50400},
    ),
    "duration": ({"formatted": True, "clock": "m:s"}, {"5:30": 330, "1:05:30": 3930, "75:01.5": 4501.5, "": None}),
    "declared missing": (
        {"user_missing": ("99", "refused"), "missing_ranges": ((-1e308, -1.0), (900.0, 999.0))},
        {"5": 5, "99": None, "99.0": None, "refused": None, "-3": None, "950": None, "1000": 1000},
    ),
    "strays": ({"strays_missing": True}, {"5": 5, "North region": None, "$1,200": 1200}),
    "flag": ({"is_flag": True}, {"1": 1, "0": 0, "Yes": 1, "FALSE": 0, "是": 1}),
}

DATES = {
    "year first": (
        {"formatted": True},
        {
            "2024/1/5": "2024-01-05",
            "2024.12.31 8:05": "2024-12-31 08:05",
            "2024年3月7日": "2024-03-07",
            "2024年3月": "2024-03-01",
            "2024-02-29T10:00:00.250": "2024-02-29 10:00:00.25",
            "20240131": "2024-01-31",
            "": None,
        },
    ),
    "month names": (
        {"formatted": True},
        {
            "5 Jan 2024": "2024-01-05",
            "March 7, 2024": "2024-03-07",
            "June 7, 2024": "2024-06-07",
            "07-DEC-99": "1999-12-07",
            "Sep 2023": "2023-09-01",
        },
    ),
    "day first": (
        {"formatted": True, "date_order": "dmy", "last_year": 2026},
        {
            "01/02/2024": "2024-02-01",
            "31.01.2024 23:59:58": "2024-01-31 23:59:58",
            "13/03/41": "1941-03-13",
            "13/03/26": "2026-03-13",
        },
    ),
    "month first": (
        {"formatted": True, "date_order": "mdy"},
        {"01/02/2024": "2024-01-02", "1/31/2024 1:05 PM": "2024-01-31 13:05", "12-25-49": "2049-12-25"},
    ),
    "serial": (
        {"serial_dates": True},
        {"45322": "2024-01-31", "45322.75": "2024-01-31 18:00", "2024-02-01": "2024-02-01"},
    ),
}

_CONTRACTS = (("1", "Monthly"), ("2", "Yearly"), ("9", "Refused"))
CATEGORIES = {
    "case and padding": (
        create_field("category", ("Gold", "Café", "Éco")),
        {"GOLD": "Gold", " gold ": "Gold", "CAFÉ": "Café", "éco": "Éco", "\tÉco\u3000": "Éco", "cafe": None},
    ),
    "booleans as text": (
        create_field("category", ("No", "Yes")),
        {"Yes": "Yes", "TRUE": "Yes", "t": "Yes", "1": "Yes", "1.0": "Yes", "是": "Yes", "n": "No", "maybe": None},
    ),
    "booleans": (create_field("category", ("否", "是")), {True: "是", False: "否", None: None}),
    "booleans among other labels": (
        create_field("category", ("No", "No internet service", "Yes")),
        {True: "Yes", False: "No"},
    ),
    "value codes": (
        create_field("category", ("Monthly", "Yearly"), value_labels=_CONTRACTS, user_missing=("9", "Refused")),
        {1.0: "Monthly", 2.0: "Yearly", 9.0: None, 3.0: None},
    ),
    "lost zeros": (create_field("category", ("010", "021")), {10: "010", 21: "021", 22: None}),
    "lost zeros as text": (create_field("category", ("010", "021")), {"10": "010", "10.0": "010", "021": "021"}),
    "many": (create_field("category", tuple(f"Shop {n}" for n in range(40))), {"Shop 7": "Shop 7", "SHOP 8": "Shop 8"}),
}

UNREADABLE = [
    ("number", {}, "$1,200"),
    ("number", {}, "twelve"),
    ("number", {"formatted": True, "thousands": ","}, "12,5"),
    ("number", {"formatted": True, "thousands": ","}, "<6"),
    ("number", {"decimal": ","}, "12.5"),
    ("number", {"formatted": True, "clock": "h:m"}, "8:75"),
    ("date", {}, "01/02/2024"),
    ("date", {}, "45322"),
    ("date", {"formatted": True}, "01/02/2024"),
    ("date", {"formatted": True, "date_order": "dmy"}, "01/31/2024"),
]
