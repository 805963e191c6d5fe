"""The main table's zoned times are local for formulas, rules and models. The reference is pandas."""

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study, evaluate_rules
from analytics.export.model_file import parse_model, serialize_model
from analytics.export.pmml import describe_computed_inputs
from analytics.export.sql.verification import verify_query
from analytics.report.stability_blocks import StabilityBlocks
from analytics.scoring import score_file
from analytics.tables.readers.reading import read_table
from tests.export.test_time_zones import engine, write_frame  # noqa: F401

FORMULAS = {"hour": "HOUR(t)", "month": "MONTH(t)", "days": "DAYS_BETWEEN(t, AS_OF())", "late": "t >= '2024-07-01'"}
AS_OF = "2024-07-31"
# The zone of the rows, that in which the file writes them, and the setting.
CASES = [
    ("Asia/Shanghai", "Asia/Shanghai", None),
    ("America/New_York", "America/New_York", None),
    ("Europe/London", "Europe/London", None),
    ("Asia/Shanghai", "UTC", "Asia/Shanghai"),
    ("America/New_York", "UTC", "America/New_York"),
]


def create_rows(zone, written_zone):
    """Return hourly rows around two month ends, whose outcome depends on the local hour and on the time itself."""
    local = pd.DatetimeIndex(
        np.concatenate([pd.date_range(day, periods=240, freq="h") for day in ("2024-01-27", "2024-06-26")])
    )
    times = local.tz_localize(zone).tz_convert(written_zone) if written_zone else local
    is_churn = (local.hour < 6) | (local >= "2024-07-03 13:00")
    return pd.DataFrame({"t": times, "churn": np.where(is_churn, "yes", "no")}), local


def create_study(path, time_zone=None, names=("hour",), **settings):
    preparation = {"formulas": [{"name": name, "expression": FORMULAS[name]} for name in names]}
    preparation["changes"] = [{"name": "t", "role": "input", "kind": "date"}]
    recipe = {"as_of": AS_OF, "time_zone": time_zone}
    settings |= {"partition": {"scheme": "folds"}, "screening": {"overrules": [("t", True)]}}
    return Study(path, Analysis(target="churn", preparation=preparation, recipe=recipe, **settings))


def list_predictions(model, path):
    score_file(model, path, out := path.with_name("scored.csv"))
    return pd.read_csv(out)["prediction"].tolist()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("zone", "written_zone", "setting"), CASES)
def test_formulas_read_local_times(tmp_path, zone, written_zone, setting, suffix):
    rows, local = create_rows(zone, written_zone)
    frame = create_study(write_frame(rows, tmp_path / f"rows.{suffix}"), setting, FORMULAS).prepared.frame
    assert frame["t"].tolist() == local.tolist()
    assert frame["hour"].tolist() == local.hour.tolist()
    assert frame["month"].tolist() == local.month.tolist()
    assert frame["days"].tolist() == (pd.Timestamp(AS_OF) - local.floor("D")).days.tolist()
    assert frame["late"].tolist() == (local >= "2024-07-01").tolist()


@pytest.mark.parametrize("setting", [None, "Asia/Shanghai"])
def test_text_column_changed_to_dates_is_local(tmp_path, setting):
    rows, local = create_rows("Asia/Shanghai", "UTC" if setting else "Asia/Shanghai")
    rows["t"] = ["pending", *rows["t"].astype("str")[1:]]
    frame = create_study(write_frame(rows, tmp_path / "rows.csv"), setting).prepared.frame
    assert frame["hour"].tolist()[1:] == local.hour.tolist()[1:]


def test_appended_rows_in_utc_take_the_time_zone(tmp_path):
    (rows, local), utc_rows = create_rows("Asia/Shanghai", "Asia/Shanghai"), create_rows("Asia/Shanghai", "UTC")[0]
    recipe = {"tables": [{"name": "more", "file": "more"}], "time_zone": "Asia/Shanghai"}
    attachments = {"more": write_frame(utc_rows, tmp_path / "more.csv")}
    study = Study(write_frame(rows, tmp_path / "rows.csv"), Analysis(recipe=recipe), attachments=attachments)
    assert study.table.frame["t"].tolist() == local.tolist() * 2


@pytest.mark.parametrize(("zone", "written_zone", "setting"), CASES)
def test_model_tests_the_field_and_its_formula_alike_everywhere(tmp_path, zone, written_zone, setting):
    rows, _ = create_rows(zone, written_zone)
    study = create_study(path := write_frame(rows, tmp_path / "rows.csv"), setting)
    model, expected = parse_model(serialize_model(study.model)), rows["churn"].tolist()
    assert set(model.list_tested_names()) == {"t", "hour"}
    for frame in (rows, pd.read_csv(path), read_table(path).frame, study.table.frame):
        assert model.score(frame)["prediction"].tolist() == expected
    for new_rows in (rows, create_rows(zone, "UTC")[0], create_rows(zone, None)[0]):
        for suffix in ("csv", "parquet"):
            assert list_predictions(model, write_frame(new_rows, tmp_path / f"new.{suffix}")) == expected
    for dialect in ("duckdb", "sqlite"):
        assert {check.passed for check in verify_query(model, path, dialect=dialect).checks} == {True}
    assert str(describe_computed_inputs(model)[0]).endswith("on the same clock: t.")


@pytest.mark.parametrize(("zone", "written_zone", "setting"), CASES)
def test_sql_reads_local_times(engine, tmp_path, zone, written_zone, setting):  # noqa: F811
    rows, _ = create_rows(zone, written_zone)
    model = create_study(path := write_frame(rows, tmp_path / "rows.csv"), setting).model
    engine.load_frame(pd.read_csv(path))
    for is_typed in (False, True)[: 1 if engine.dialect == "sqlite" else 2]:
        if is_typed:
            engine.connection.execute("ALTER TABLE customers ALTER t TYPE TIMESTAMPTZ USING t::TIMESTAMPTZ")
        scored = engine.run_query(model.to_sql("customers", engine.dialect))
        assert len(scored) == len(rows) and (scored["prediction"] == scored["churn"]).all()


@pytest.mark.databases
@pytest.mark.parametrize("name", ["MariaDB", "Spark"])
def test_sql_on_timestamp_columns_follows_daylight_saving_time(get_engine, tmp_path, name):
    rows, database = create_rows("America/New_York", "America/New_York")[0], get_engine(name)
    model = create_study(write_frame(rows, tmp_path / "rows.csv")).model
    # Spark loads a time without a zone as TIMESTAMP_NTZ, which is read as written.
    database.load_frame(rows.assign(t=rows["t"].dt.tz_convert("UTC" if name == "Spark" else None)))
    scored = database.run_query(model.to_sql("customers", database.dialect))
    assert len(scored) == len(rows) and (scored["prediction"] == scored["churn"]).all()


def test_model_rule_hits_the_same_rows_in_a_policy(tmp_path):
    study = create_study(write_frame(create_rows("Asia/Shanghai", "Asia/Shanghai")[0], tmp_path / "rows.csv"))
    model, frame = study.model, study.prepared.frame
    numbers = model.score(frame)["rule"]
    texts = {
        number: study.write_policy_condition(model.rule(number).conditions, model.fields) for number in set(numbers)
    }
    assert any("2024-07-03" in text for text in texts.values())
    for number, text in texts.items():
        assert study.match_policy_rule(text).tolist() == (numbers == number).tolist()


def test_typed_rules_read_local_times(tmp_path):
    rows, local = create_rows("Asia/Shanghai", "Asia/Shanghai")
    path = write_frame(rows, tmp_path / "rows.csv")
    for frame in (rows, pd.read_csv(path), read_table(path).frame):
        counts = evaluate_rules(frame, "churn", "yes", ["t >= '2024-07-01'", "MONTH(t) = 2"])["rows"]
        assert counts.tolist() == [(local >= "2024-07-01").sum(), (local.month == 2).sum()]


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/New_York"])
def test_version_1_settings_keep_utc(tmp_path, zone):
    rows, local = create_rows(zone, zone)
    rows["churn"] = np.where(local >= "2024-07-03 13:00", "yes", "no")
    study = create_study(path := write_frame(rows, tmp_path / "rows.csv"), names=(), reading={"detection_version": 1})
    assert study.prepared.frame["t"].tolist() == rows["t"].dt.tz_convert(None).tolist()
    assert list_predictions(study.model, path) == rows["churn"].tolist()
    for frame in (rows, read_table(path).frame):
        assert study.model.score(frame)["prediction"].tolist() == rows["churn"].tolist()


def test_version_1_model_refuses_a_frame_that_lost_the_repeated_hour(tmp_path):
    times = pd.date_range("2024-10-20 00:30", "2024-11-20", freq="h", tz="America/New_York")
    rows = pd.DataFrame({"t": times, "churn": np.where(times >= pd.Timestamp("2024-11-03 06:00Z"), "yes", "no")})
    rows.to_parquet(path := tmp_path / "rows.parquet")
    model = create_study(path, names=(), reading={"detection_version": 1}).model
    assert list_predictions(model, path) == rows["churn"].tolist()
    with pytest.raises(DataError, match="which this DataFrame has lost"):
        model.score(read_table(path).frame)


def test_model_without_a_zone_converts_or_refuses_utc(engine, tmp_path):  # noqa: F811
    path, utc_rows = (
        write_frame(create_rows(None, None)[0], tmp_path / "rows.csv"),
        create_rows("Asia/Shanghai", "UTC")[0],
    )
    engine.load_frame(pd.read_csv(new_path := write_frame(utc_rows, tmp_path / "new.csv")))
    model = create_study(path, "Asia/Shanghai").model
    assert list_predictions(model, new_path) == utc_rows["churn"].tolist()
    scored = engine.run_query(model.to_sql("customers", engine.dialect))
    assert (scored["prediction"] == scored["churn"]).all()
    model = create_study(path).model
    with pytest.raises(DataError, match="t has times in UTC, but had no time zone in training"):
        list_predictions(model, new_path)
    with pytest.raises(Exception, match="t has times in UTC, but had no time zone in training"):
        engine.run_query(model.to_sql("customers", engine.dialect))


@pytest.mark.parametrize("setting", [None, "America/New_York"])
def test_stability_takes_the_time_zone_or_states_utc(tmp_path, setting):
    rows, local = create_rows("America/New_York", "UTC")
    study = create_study(
        write_frame(rows, tmp_path / "rows.csv"), setting, stability={"period_field": "t", "unit": "month"}
    )
    months = local.month if setting else rows["t"].dt.month
    assert pd.factorize(study.periods.codes)[0].tolist() == pd.factorize(months)[0].tolist()
    for texts in ([block.text for block in StabilityBlocks(study).build_notes()], map(str, study.table.notes)):
        assert any(text.startswith("Times in t are in UTC") for text in texts) == (setting is None)
