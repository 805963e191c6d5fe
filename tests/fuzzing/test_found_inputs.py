"""Inputs that once crashed, ran slowly or got an unclear message. Those of formulas are in test_parser.py."""

import json

import pandas as pd
import pytest

from analytics import DataError
from analytics.policy.pasting import parse_rule_list
from analytics.settings_file import FORMAT, parse_settings
from analytics.tables.inference.identifiers import classify_id


def test_the_cells_of_a_very_wide_line_are_not_parsed():
    (rule,) = parse_rule_list("\t".join(["age"] * 10_000), pytest.fail)
    assert "over 50 cells" in str(rule.error)


def test_a_list_past_its_limit_names_the_limit():
    document = FORMAT.header | {"analysis": {"bins": {"fields": [{"field": "age", "cuts": list(range(30))}]}}}
    with pytest.raises(DataError, match=r"more than 29 entries at analysis\.bins\.fields\.0\.cuts"):
        parse_settings(json.dumps(document).encode())


def test_the_largest_numbers_do_not_overflow_in_id_detection():
    assert classify_id(pd.Series([1.7e308] * 60, name="new")) is None
