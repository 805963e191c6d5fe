"""The fast paths for date columns and wide files, against the general ones."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from analytics.tables.readers import text
from analytics.tables.readers.reading import read_table
from analytics.tables.values.dates import cast_iso_dates, parse_dates


@pytest.mark.parametrize(
    "value",
    ["2024-02-29", "2024-02-29 23:59", "2024-02-29T23:59:58", "1024-02-29 23:59:58.123456", None],
)
def test_iso_dates_are_cast_as_they_are_parsed(value):
    texts = pa.chunked_array([[None, "2024-01-31 09:30"], [value]], pa.string())
    np.testing.assert_array_equal(cast_iso_dates(texts), parse_dates(texts, None))


@pytest.mark.parametrize(
    "value", ["2023-02-29", "2024-01-31 09", "2024-01-31 09:30+08:00", "0000-01-01", "9999-12-31", "NA", "31/01/2024"]
)
def test_any_other_value_leaves_the_column_to_the_parser(value):
    assert cast_iso_dates(pa.chunked_array([["2024-01-31 09:30", value]])) is None


@pytest.mark.parametrize("date_format", ["%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize("starts_ambiguous", [False, True])
def test_the_order_is_decided_by_the_whole_column(tmp_path, date_format, starts_ambiguous):
    days = pd.Series(pd.date_range("2015-01-01", periods=1_000, unit="us"))
    if starts_ambiguous:
        days = days.sort_values(key=lambda values: values.dt.day > 12, kind="stable", ignore_index=True)
    days.dt.strftime(date_format).to_frame("joined").assign(x=1).to_csv(path := tmp_path / "table.csv", index=False)
    assert read_table(path).frame["joined"].tolist() == days.tolist()


def test_a_wide_file_is_read_whole_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 20_000)
    frame = pd.DataFrame(np.random.default_rng(0).integers(10**9, 10**10, (60, 400))).add_prefix("field")
    frame.to_csv(path := tmp_path / "wide.csv", index=False)
    assert len(list(text.iter_text_blocks(path, "utf_8"))) == 4
    pd.testing.assert_frame_equal(read_table(path).frame, frame)
