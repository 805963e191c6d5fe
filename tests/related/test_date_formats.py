"""No way of writing dates lets information from after the as-of date into the inputs."""

from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pytest

from analytics import DataError
from analytics.tables.related.application import apply_recipe_plan
from analytics.tables.related.reports import TimeZoneRequiredError
from analytics.tables.related.sources import RelatedFile
from analytics.tables.settings import ReadOptions

AS_OF = date(2024, 6, 30)
IDS = [f"C{number:03}" for number in range(60)]
MAIN = pd.DataFrame({"customer_id": IDS, "age": np.arange(60) % 7 + 20, "churn": ["yes", "no", "no"] * 20})
DAYS = pd.to_datetime(["2024-02-10", "2024-05-03", "2024-06-20", "2024-07-15", "2024-08-09"])
SERIALS = (DAYS - pd.Timestamp("1899-12-30")).days
UNIX_TIMES = DAYS.as_unit("s").astype("int64")
TOTAL = "usage: total minutes"


def create_usage(name, dates):
    """Return a row per customer and date, with 1, 2, 4, ... minutes, so that a total tells which rows counted."""
    rows = [(key, value, 2**index) for key in IDS for index, value in enumerate(dates)]
    return pd.DataFrame(rows, columns=["customer_id", name, "minutes"])


@pytest.mark.parametrize(
    ("name", "dates", "last_cell"),
    [
        ("call_date", SERIALS, 45513),
        ("通话时间", SERIALS + 0.75, 45513),
        ("date_key", DAYS.strftime("%Y%m%d"), "20240809"),
        ("call_date", DAYS.strftime("%Y%m%d"), "0"),
        ("call_date", DAYS.strftime("%Y%m%d"), "99991231"),
        ("call_date", DAYS.strftime("%Y-%m-%d"), "pending"),
        ("happened", DAYS.strftime("%d/%m/%Y"), "31/09/2024"),
        ("call_date", ["45332", *DAYS[1:].strftime("%Y-%m-%d")], "2024-08-09"),
    ],
)
def test_dates_left_as_numbers_or_text_give_the_clean_result(create_study, name, dates, last_cell):
    expected = create_study(MAIN, {"usage": create_usage(name, DAYS)}, as_of=AS_OF).table.frame
    usage = create_usage(name, dates)
    usage.loc[len(usage) - 1, name] = last_cell
    study = create_study(MAIN, {"usage": usage}, as_of=AS_OF)
    assert set(expected[TOTAL]) == {7}
    pd.testing.assert_frame_equal(study.table.frame, expected)
    files = {"usage": [RelatedFile(study.attachments["usage"])]}
    assert set(apply_recipe_plan(study.recipe_plan, study.source, ReadOptions(), files, AS_OF).frame[TOTAL]) == {7}


def test_query_reads_serial_dates(create_study):
    usage = create_usage("call_date", SERIALS)
    policy = {"policies": [{"name": "Exact", "rules": [{"name": "Seven", "condition": f'"{TOTAL}" = 7'}]}]}
    study = create_study(MAIN, {"usage": usage}, analysis={"policy": policy}, as_of=AS_OF)
    with duckdb.connect() as database:
        database.register("customers", MAIN)
        database.register("usage", usage)
        assert set(database.execute(study.policy_model.to_sql("customers", as_of=AS_OF)).df()["rule"]) == {1}


def test_month_with_a_code_name_dates_the_rows(create_study):
    study = create_study(MAIN, {"usage": create_usage("month_id", DAYS.strftime("%Y%m"))}, as_of=AS_OF)
    assert study.join_reports[0].later_row_count == 120


def test_invalid_cells_are_counted_in_a_note(create_study):
    study = create_study(MAIN, {"usage": create_usage("date", [*DAYS.strftime("%Y-%m-%d"), "pending"])}, as_of=AS_OF)
    assert "Cells in date that do not fit the type, and count as missing: 60." in map(str, study.join_reports[0].notes)


def test_date_order_setting_decides_dates_among_invalid_cells(create_study):
    tables = {"usage": create_usage("date", ["01/06/2024", "05/06/2024", "02/07/2024", "pending"])}
    with pytest.raises(DataError, match="more than one order"):
        _ = create_study(MAIN, tables, as_of=AS_OF).table
    study = create_study(MAIN, tables, {"usage": {"reading": ReadOptions(date_order="dmy")}}, as_of=AS_OF)
    assert set(study.table.frame[TOTAL]) == {3}


@pytest.mark.parametrize("other_columns", [{}, {"signup_date": "2020-01-05"}])
@pytest.mark.parametrize(
    ("name", "dates"),
    [
        ("ts", UNIX_TIMES),
        ("created_at", UNIX_TIMES * 1000),
        ("交易时间", DAYS.strftime("%Y%m%d093000")),
        ("billed", DAYS.strftime("%b-%y")),
        ("billed", DAYS.strftime("%m/%Y")),
        ("billed", DAYS.to_period("Q").astype(str)),
        ("bill_month", DAYS.strftime("%Y.%m")),
        ("bill_month", DAYS.strftime("%B")),
        ("sas_date", SERIALS - 21_916),
        ("logged", DAYS.strftime("%a %b %d 10:00:00 CST %Y")),
        ("logged", DAYS.strftime("%Y-%m-%d 10:00:00 PST")),
        ("call_time", [*DAYS.strftime("%Y-%m-%dT20:00:00Z"), "pending"]),
    ],
)
def test_unreadable_dates_raise_an_error_that_names_the_column(create_study, name, dates, other_columns):
    tables = {"usage": create_usage(name, dates).assign(**other_columns)}
    with pytest.raises(DataError, match=f"The dates in {name} cannot be read"):
        _ = create_study(MAIN, tables, as_of=AS_OF).table
    undated = create_study(MAIN, tables, {"usage": {"date_column": ""}}, as_of=AS_OF)
    assert set(undated.table.frame[TOTAL]) == {2 ** len(dates) - 1}


@pytest.mark.parametrize("name", ["salary", "income_per_month", "spend_year_to_date"])
def test_amounts_in_the_range_of_serial_dates_are_numbers(create_study, name):
    frame = create_study(MAIN, {"usage": create_usage(name, SERIALS)}, as_of=AS_OF).table.frame
    assert set(frame[f"usage: total {name}"]) == {SERIALS.to_numpy().sum()}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("closed_date", [45505, 45400, None]),
        ("closed_date", [20240801, 20240418, 0]),
        ("closed_date", ["2024-08-01", "2024-04-18", "active"]),
        ("last_renewal_date", ["2024-08-01", "2024-04-18", None]),
        ("expired_on", ["2024-08-01", "2024-04-18", None]),
    ],
)
def test_lookup_hides_later_events(create_study, name, values):
    accounts = {"customer_id": IDS, "plan": ["a", "b"] * 30, name: values * 20}
    column = create_study(MAIN, {"accounts": accounts}, as_of=AS_OF).table.frame[name]
    assert column.notna().tolist() == [False, True, False] * 20
    assert set(column.dropna()) == {pd.Timestamp("2024-04-18")}


def test_lookup_omits_unreadable_event_dates(create_study):
    accounts = {"customer_id": IDS, "opened": "2020-01-05", "closed_at": [UNIX_TIMES[-1], None] * 30}
    assert list(create_study(MAIN, {"accounts": accounts}, as_of=AS_OF).table.frame) == [*MAIN, "opened"]


def test_appended_file_in_utc_needs_the_time_zone(create_study):
    tables = {
        "usage": create_usage("time", ["2024-05-01 10:00", "2024-06-02 11:00"]),
        "usage_2": create_usage("time", ["2024-06-30T15:00:00Z", "2024-06-30T20:00:00Z"]),
    }
    with pytest.raises(TimeZoneRequiredError):
        _ = create_study(MAIN, tables, as_of=AS_OF).table
    assert set(create_study(MAIN, tables, as_of=AS_OF, time_zone="Asia/Shanghai").table.frame[TOTAL]) == {3 + 1}


@pytest.mark.parametrize("date_format", ["%Y-%m-%d", "%Y%m%d"])
def test_main_table_dates_after_the_as_of_date_are_no_inputs(create_study, date_format):
    dates = list(DAYS.strftime(date_format)) * 12
    main = MAIN.assign(last_login=dates, joined=dates, contract_expires=dates, last_call=dates[:3] * 20)
    formulas = [{"name": "has login", "expression": "NOT IS_MISSING(last_login)"}]
    study = create_study(main, analysis={"preparation": {"formulas": formulas}}, as_of=AS_OF)
    assert study.prepared.inputs == ("age", "joined", "contract_expires", "last_call")
    preparation = study.analysis.preparation.changing("last_login", role="input")
    assert {"last_login", "has login"} <= set(study.under(study.analysis.but(preparation=preparation)).prepared.inputs)


@pytest.mark.parametrize(
    "values", [["billing", "network"], ["2024-04-18", "2024-08-01"], ["45400", "45505"], ["1.5", "2"]]
)
def test_column_that_is_blank_in_the_sample_takes_the_type_of_its_later_values(create_study, request, values):
    keys = [f"C{number:04}" for number in range(3000)]
    main = {"customer_id": keys, "churn": ["yes", "no"] * 1500}
    tables = {"accounts": {"customer_id": keys, "plan": "gold", "closed_on": [None] * 2980 + values * 10}}
    expected = create_study(main, tables, as_of=AS_OF).table.frame["closed_on"]
    request.getfixturevalue("small_batches")
    study = create_study(main, tables, as_of=AS_OF)
    assert study.join_reports[0].sample.is_truncated
    assert expected.notna().sum() >= 10
    pd.testing.assert_series_equal(study.table.frame["closed_on"], expected)


@pytest.mark.parametrize("values", [[45505, 45400, None], ["2024-08-01", "2024-04-18", "active"]])
def test_untyped_dates_after_the_as_of_date_are_no_inputs(create_study, values):
    assert create_study(MAIN.assign(closed_date=values * 20), as_of=AS_OF).prepared.inputs == ("age",)
