"""Times that are stored wholly in UTC count by the day of the recipe's time zone. The reference is pandas."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from analytics import Analysis, DataError, Study
from analytics.tables.readers import typed_files
from analytics.tables.related import sources
from analytics.tables.related.application import apply_recipe_plan
from analytics.tables.related.reports import TimeZoneRequiredError
from analytics.tables.settings import ReadOptions
from dashboard.launch import app
from tests.export.test_time_zones import (
    AS_OF,
    LATEST,
    create_customers,
    create_study,
    create_usage,
    engine,  # noqa: F401
    list_latest_minutes,
    query_latest_minutes,
    write_frame,
    write_new_files,
)

FIXED_ZONES = ["Asia/Shanghai", "Asia/Kolkata", "America/Bogota"]
AS_OF_SETTINGS = [{"as_of": AS_OF}, {"as_of_column": "reviewed"}]


def create_utc_texts(times):
    return times.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%SZ")


def create_utc_study(directory, zone, suffix="csv", **recipe):
    """Return a study of rows that happened in `zone`, and are written in UTC."""
    main, usage = write_new_files(directory, zone, "UTC", suffix)
    recipe = {"tables": [{"name": "usage", "file": "usage"}], "time_zone": zone, "as_of": AS_OF} | recipe
    return Study(main, Analysis(recipe=recipe, target="churn"), attachments={"usage": usage})


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_times_in_utc_need_a_time_zone(tmp_path, suffix):
    with pytest.raises(TimeZoneRequiredError, match="The times in time are in UTC"):
        _ = create_utc_study(tmp_path, "Asia/Shanghai", suffix, time_zone=None).table


def test_as_of_column_in_utc_needs_a_time_zone(tmp_path):
    study = create_utc_study(tmp_path, "America/Bogota", time_zone=None, as_of_column="reviewed")
    write_frame(create_usage(None), study.attachments["usage"])
    with pytest.raises(TimeZoneRequiredError, match="The times in reviewed are in UTC"):
        _ = study.table


def test_midnights_in_utc_are_calendar_dates(tmp_path):
    study, usage = create_utc_study(tmp_path, "America/Bogota"), create_usage("UTC")
    write_frame(usage.assign(time=usage["time"].dt.floor("D")), study.attachments["usage"])
    for time_zone in (None, "America/Bogota"):
        frame = study.under(study.analysis.with_setting("recipe.time_zone", time_zone)).table.frame
        assert frame[LATEST].tolist() == list_latest_minutes(usage)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("zone", FIXED_ZONES)
def test_study_and_new_files_count_by_the_day_of_the_zone(tmp_path, zone, suffix):
    expected = list_latest_minutes(create_usage(zone))
    for settings in AS_OF_SETTINGS:
        study = create_utc_study(tmp_path, zone, suffix, **settings)
        assert study.table.frame[LATEST].tolist() == expected
        files = {"usage": [sources.RelatedFile(study.attachments["usage"])]}
        applied = apply_recipe_plan(study.recipe_plan, study.source, ReadOptions(), files, settings.get("as_of"))
        assert applied.frame[LATEST].tolist() == expected


def test_rows_beyond_the_sample_count_by_the_day_of_the_zone(tmp_path, monkeypatch):
    study, usage = create_utc_study(tmp_path, "Asia/Shanghai", "parquet"), create_usage("Asia/Shanghai")
    history = pd.concat([usage[usage["time"].dt.month == 1]] * 100)
    rows = pd.concat([history, usage]).assign(time=lambda frame: frame["time"].dt.tz_convert("UTC"))
    rows.to_parquet(study.attachments["usage"], index=False)
    monkeypatch.setattr(typed_files, "CHUNK_CELLS", 3000)
    monkeypatch.setattr(sources, "SAMPLE_ROWS", 1000)
    assert study.join_reports[0].sample.is_truncated
    assert study.table.frame[LATEST].tolist() == list_latest_minutes(usage)


@pytest.mark.parametrize("zone", FIXED_ZONES)
def test_sql_counts_by_the_day_of_the_zone(engine, tmp_path, zone):  # noqa: F811
    study = create_utc_study(tmp_path, zone, as_of_column="reviewed")
    for table, path in (("customers", study.source), ("usage", study.attachments["usage"])):
        engine.load_frame(pd.read_csv(path), table)
    assert query_latest_minutes(engine, study, None) == list_latest_minutes(create_usage(zone))


@pytest.mark.parametrize("zone", ["Europe/London", "America/New_York", "Australia/Sydney"])
def test_daylight_saving_time_loses_no_hour(tmp_path, zone):
    for settings in AS_OF_SETTINGS:
        latest = create_utc_study(tmp_path, zone, **settings).table.frame[LATEST]
        assert latest.tolist() == list_latest_minutes(create_usage(zone))


def test_collapsed_rows_count_by_the_day_of_the_zone(tmp_path):
    usage = create_usage("Asia/Shanghai").merge(create_customers(None)[["customer_id", "churn"]])
    path = write_frame(usage.assign(time=usage["time"].dt.tz_convert("UTC")), tmp_path / "usage.csv")
    study = Study(path, Analysis(recipe={"collapse": {"name": "usage"}, "as_of": AS_OF}))
    assert isinstance(study.join_reports[0].error, TimeZoneRequiredError)
    frame = study.under(study.analysis.with_setting("recipe.time_zone", "Asia/Shanghai")).table.frame
    assert frame.filter(like="latest minutes").squeeze().tolist() == list_latest_minutes(usage)


def test_unknown_zone_is_the_error_of_its_table(tmp_path):
    study = create_utc_study(tmp_path, "Asia/Shanghai", time_zone="../Beijing")
    assert study.join_reports[0].error is not None
    with pytest.raises(DataError, match=r"such as Asia/Shanghai or UTC; got \.\./Beijing"):
        _ = study.table


def test_command_line_asks_for_the_zone_and_applies_it(tmp_path):
    study = create_utc_study(tmp_path, "Asia/Shanghai")
    related = f"usage={study.attachments['usage']}"
    arguments = ["train", str(study.source), "--related", related, "--as-of", "2024-06-30", "--target", "churn"]
    arguments += ["--out", str(tmp_path / "model.json")]
    refusal = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert refusal.exit_code != 0 and "--time-zone" in refusal.output
    result = CliRunner().invoke(app, [*arguments, "--time-zone", "Asia/Shanghai"], catch_exceptions=False)
    assert result.exit_code == 0
    assert "Rows after the as-of date, which no input uses: 96." in result.output


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "Europe/Berlin", "America/Bogota"])
def test_utc_among_other_offsets_needs_the_time_zone(engine, tmp_path, zone):  # noqa: F811
    study, usage = create_utc_study(tmp_path, zone, time_zone=None), create_usage(zone)
    times = usage["time"].astype("str").where(usage["time"].dt.month == 1, create_utc_texts(usage["time"]))
    path = write_frame(usage.assign(time=times), study.attachments["usage"])
    with pytest.raises(TimeZoneRequiredError, match="The times in time are in UTC"):
        _ = study.table
    study = study.under(study.analysis.with_setting("recipe.time_zone", zone))
    assert study.table.frame[LATEST].tolist() == list_latest_minutes(usage)
    for table, source in (("customers", study.source), ("usage", path)):
        engine.load_frame(pd.read_csv(source), table)
    assert query_latest_minutes(engine, study, AS_OF) == list_latest_minutes(usage)


def test_related_times_without_a_zone_convert_or_refuse_new_ones_in_utc(tmp_path):
    main, usage = write_new_files(tmp_path, "Asia/Shanghai", "UTC")
    arguments = main, ReadOptions(), {"usage": [sources.RelatedFile(usage)]}, AS_OF
    plan = create_study(tmp_path, None, as_of=AS_OF, time_zone="Asia/Shanghai").recipe_plan
    assert apply_recipe_plan(plan, *arguments).frame[LATEST].tolist() == list_latest_minutes(create_usage(None))
    with pytest.raises(DataError, match="time has times in UTC, but had no time zone in training"):
        apply_recipe_plan(create_study(tmp_path, None).recipe_plan, *arguments)


@pytest.mark.parametrize("time_zone", [None, "America/Bogota"])
def test_new_midnights_in_utc_are_calendar_dates(engine, tmp_path, time_zone):  # noqa: F811
    usage = create_usage(None).assign(time=lambda frame: frame["time"].dt.floor("D"))
    study = create_study(tmp_path, None, usage=usage, as_of=AS_OF, time_zone=time_zone)
    path = write_frame(usage.assign(time=create_utc_texts(usage["time"].dt.tz_localize("UTC"))), tmp_path / "new.csv")
    applied = apply_recipe_plan(
        study.recipe_plan, study.source, ReadOptions(), {"usage": [sources.RelatedFile(path)]}, AS_OF
    )
    assert applied.frame[LATEST].tolist() == list_latest_minutes(usage)
    for table, source in (("customers", study.source), ("usage", path)):
        engine.load_frame(pd.read_csv(source), table)
    assert query_latest_minutes(engine, study, AS_OF) == list_latest_minutes(usage)
