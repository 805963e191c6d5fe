"""The choice of the period field, and the parsing and ordering of periods."""

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.evaluation.stability.settings import MAX_PERIODS
from analytics.study.field_references import forget_fields, rename_fields
from analytics.study.target_settings import replace_target

ROW_COUNT = 720
MONTHS = ("2023-09", "2023-10", "2024-01")
QUARTERS = ("2023Q4", "2024Q1", "2024Q2")


@pytest.fixture
def create_study(tmp_path):
    """Return a function that makes a study of a CSV file, in which each of `columns` repeats its values."""

    def create_study(columns, **settings):
        generator = np.random.default_rng(0)
        frame = pd.DataFrame({"x": generator.normal(size=ROW_COUNT), "y": generator.choice(["a", "b"], ROW_COUNT)})
        for name, values in columns.items():
            frame[name] = np.resize(np.array(list(values), object), ROW_COUNT)
        frame.to_csv(tmp_path / "table.csv", index=False)
        return Study(tmp_path / "table.csv", Analysis(target="y", stability=settings))

    return create_study


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2023-09-30", "2023-10-01 23:59", "2024-01-15"], MONTHS),
        ([20230930, 20231001, 20240115], MONTHS),
        ([202309, 202310, 202401], MONTHS),
        ([2023.09, 2023.1, 2024.01], MONTHS),
        (["2023-09", "2023-10", "2024-01"], MONTHS),
        (["2023年9月", "2023年10月", "2024年1月"], MONTHS),
        (["2023年九月", "2023年十月", "２０２４年１月"], MONTHS),
        (["Sep 2023", "Oct 2023", "Jan 2024"], MONTHS),
        (["2023M9", "2023M10", "2024M1"], MONTHS),
        (["9/2023", "10/2023", "1/2024"], MONTHS),
        (["2023Q4", "2024-Q1", "2024 q2"], QUARTERS),
        (["Q4 2023", "Q1 2024", "Q2 2024"], QUARTERS),
        (["2023年第四季度", "2024年一季度", "2024年2季度"], QUARTERS),
        (["2023H2", "2024年上半年", "2024H2"], ("2023H2", "2024H1", "2024H2")),
        (["2024-W09", "2024-W10", "2024年第11周"], ("2024-02-26", "2024-03-04", "2024-03-11")),
        ([2022, 2023, 2024], ("2022", "2023", "2024")),
        (["2022年", "2023年", "2024年"], ("2022", "2023", "2024")),
        ([9, 10, 11], ("9", "10", "11")),
        (["V9", "V10", "V11"], ("V9", "V10", "V11")),
        (["第九期", "第十期", "第十一期"], ("第九期", "第十期", "第十一期")),
        (["第十九期", "第二十期", "第二十一期"], ("第十九期", "第二十期", "第二十一期")),
        (["mar", "apr", "dec"], ("mar", "apr", "dec")),
    ],
)
def test_periods_are_parsed_and_ordered_by_time(create_study, values, expected):
    periods = create_study({"vintage": values[::-1]}).periods
    assert periods.labels == expected
    assert periods.codes[:3].tolist() == [2, 1, 0]


@pytest.mark.parametrize("months", [[9, 10, 1], ["Sep", "Oct", "Jan"], ["9月", "10月", "1月"]])
@pytest.mark.parametrize("chosen", [None, "issue_year", "issue_month"])
def test_a_year_is_combined_with_its_month(create_study, months, chosen):
    columns = {"birth_year": range(1960, 2000), "birth_month": range(1, 13), "issue_year": [2023, 2023, 2024]}
    periods = create_study(columns | {"issue_month": months}, period_field=chosen).periods
    assert (periods.field_names, periods.labels) == (("issue_year", "issue_month"), MONTHS)


def test_the_month_field_can_be_chosen(create_study):
    columns = {"year": [2023, 2023, 2024], "m": [9, 10, 1]}
    assert create_study(columns).periods.labels == ("2023", "2024")
    assert create_study(columns, month_field="m").periods.labels == MONTHS


@pytest.mark.parametrize(
    ("day_count", "expected"), [(6, "day"), (45, "week"), (366, "month"), (2000, "quarter"), (9000, "year")]
)
def test_the_default_unit_follows_the_span(create_study, day_count, expected):
    days = pd.Timestamp("2001-01-01") + pd.to_timedelta(np.linspace(0, day_count - 1, ROW_COUNT).round(), "D")
    periods = create_study({"date": days}).periods
    frequency = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}[expected]
    assert periods.unit == expected
    assert periods.row_counts.tolist() == days.to_period(frequency).value_counts().sort_index().tolist()


def test_many_vintage_numbers_are_grouped_into_ranges(create_study):
    periods = create_study({"vintage": range(1, 2 * MAX_PERIODS + 1)}).periods
    assert periods.labels[:2] == ("1 – 7", "8 – 14") and periods.row_counts.sum() == ROW_COUNT


@pytest.mark.parametrize("missing", [None, "9999-12-31", "1900-01-01"])
def test_rows_without_a_period_are_counted_apart(create_study, missing):
    result = create_study({"date": ["2023-09-01", "2023-10-02", "2024-01-03", missing]}).policy_stability
    assert result.table["rows"].to_dict() == dict.fromkeys(MONTHS, ROW_COUNT / 4)
    assert result.undated["rows"] == ROW_COUNT / 4


def test_the_suggestion_is_the_time_of_the_row(create_study):
    dates = pd.date_range("2024-01-01", periods=200)
    others = {
        "birth_date": dates - pd.DateOffset(years=30),
        "left_on": [dates[0], dates[99], None, None, None],
        "term_months": [6, 12],
        "calls_month": range(1, 9),
        "期数": [3, 6, 12],
        "price": range(1990, 2030),
    }
    study = create_study(others)
    assert study.period_field is None
    with pytest.raises(DataError, match="Choose the period field"):
        study.stability  # noqa: B018
    assert create_study(others | {"opened": dates, "申请日期": dates}).period_field == "申请日期"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"period_field": "x"}, "x is not a field of dates or periods. Fields that are: quarter, year, date"),
        ({"period_field": "absent"}, "absent is not a field"),
        ({"period_field": "year", "month_field": "x"}, "x is not a field"),
        ({"period_field": "quarter", "unit": "month"}, "Units that do: quarter, half, year"),
        ({"period_field": "date", "unit": "day"}, f"2 to {MAX_PERIODS} periods in the unit day"),
    ],
)
def test_a_setting_that_gives_no_periods_is_an_error(create_study, settings, message):
    dates = [*pd.date_range("2024-01-01", periods=200), *[None] * 160]
    study = create_study({"quarter": QUARTERS, "year": [2023, 2024], "date": dates}, **settings)
    with pytest.raises(DataError, match=message):
        study.policy_stability  # noqa: B018


def test_a_private_field_cannot_label_periods(create_study):
    study = create_study({"customer_id": range(5000, 5000 + ROW_COUNT)})
    assert "customer_id" in study.private_fields and not study.period_fields.names


def test_the_settings_follow_their_field():
    analysis = Analysis(target="y", stability={"period_field": "year", "month_field": "m", "unit": "quarter"})
    renamed = rename_fields(analysis, {"year": "年", "m": "月"}, ["year", "m"]).stability
    assert (renamed.period_field, renamed.month_field, renamed.unit) == ("年", "月", "quarter")
    assert forget_fields(analysis, ["year"]).stability == Analysis().stability
    assert replace_target(analysis, "year").stability == Analysis().stability
