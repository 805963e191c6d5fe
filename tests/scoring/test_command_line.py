"""The options --related, --as-of, --formula, --collapse and --inactive."""

import shlex
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analytics import load_model
from analytics.cli.related_option import parse_related
from analytics.settings_file import settings_json
from dashboard.launch import app

TRAIN = "train customers.csv --no-presets --related usage.csv --related leavers.csv --out m.json"
SCORE = "score m.json july.csv --related export_0731.csv"


@pytest.fixture
def ponkan(training_directory, july):
    shutil.copytree(training_directory, ".", dirs_exist_ok=True)

    def run_command(line, exit_code=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == exit_code, result.stderr
        return result.stderr

    return run_command


def test_train_and_score_next_month(ponkan, july):
    formulas = "--formula 'load = balance / credit_limit' --formula '年费＝fee * 12'"
    printed = ponkan(f"{TRAIN} --as-of 2024-06-30 {formulas} --value 年费")
    assert "usage: Summarised by customer_id. 100.0% of its 7,200 rows match" in printed
    assert "leavers: A list of customer_id" in printed and "Target: leavers" in printed
    assert "usage: Summarised by customer_id. 100.0%" in ponkan(f"{SCORE} --as-of 2024/7/31 --out s.csv")
    customers, usage = july
    is_leaving = (customers["balance"] / customers["credit_limit"] > 0.85) | (usage["minutes"][11::12] < 50).to_numpy()
    assert (pd.read_csv("s.csv")["prediction"] == is_leaving).mean() > 0.98
    ponkan(f"{SCORE} --as-of 2024-07-31 --top 30 --value 年费 --out calls.xlsx")
    listed = pd.read_excel("calls.xlsx", engine="openpyxl")
    assert len(listed) == 30 and (listed["年费"] == 588).all()
    assert "in training was 2024-06-30" in ponkan(f"{SCORE} --out s.csv", 1)
    assert "usage ends on 2024-07-31" in ponkan(f"{SCORE} --as-of 2024-08-31 --out s.csv", 1)
    assert "unreliable, because of these tables: usage" in ponkan(f"{SCORE} --as-of 2024-08-31 --force --out s.csv")
    assert "would be overwritten" in ponkan(f"{SCORE} --as-of 2024-07-31 --out export_0731.csv", 1)


def test_the_query_joins_the_named_tables(ponkan, related_study):
    related_study.model.save("m.json")
    assert "--as-of" in ponkan("sql m.json --out q.sql", 1)
    assert "usage=dw.usage" in ponkan("sql m.json --related usage --as-of 2024-07-31 --out q.sql", 1)
    ponkan("sql m.json --table july --related usage=calls --as-of 2024-07-31 --out q.sql")
    ponkan(f"{SCORE} --as-of 2024-07-31 --out s.csv")
    with duckdb.connect() as database:
        database.execute("CREATE TABLE july AS FROM 'july.csv'; CREATE TABLE calls AS FROM 'export_0731.csv'")
        actual = database.sql(Path("q.sql").read_text("utf-8")).df().sort_values("customer_id")
    np.testing.assert_allclose(actual["probability"], pd.read_csv("s.csv")["probability"])


@pytest.mark.parametrize("files", ["usage=a.csv --related leavers.csv", "leavers_06.csv --related a.csv"])
def test_a_settings_file_repeats_its_recipe_on_the_given_files(ponkan, related_study, files):
    Path("a.json").write_bytes(settings_json(related_study.analysis))
    shutil.copy("usage.csv", "a.csv")
    shutil.copy("leavers.csv", "leavers_06.csv")
    ponkan(f"train customers.csv --analysis a.json --related {files} --out m.json")
    assert load_model("m.json").rules().equals(related_study.model.rules())
    assert "no file: usage, leavers" in ponkan("train customers.csv --analysis a.json --out m.json", 1)


def test_the_report_takes_an_activity_target(ponkan):
    usage = pd.read_csv("usage.csv", dtype={"customer_id": str})
    usage[usage["minutes"] > 50].to_csv("usage.csv", index=False)
    line = "report customers.csv --no-presets --related calls=usage.csv --as-of 20240331 --inactive calls=91"
    assert "Target: no calls in next 91 days" in ponkan(f"{line} --out r.html")
    assert "2024-03-31" in Path("r.html").read_text("utf-8")


def test_a_table_is_collapsed_and_joined(ponkan):
    ponkan("train usage.csv --no-presets --collapse --related leavers.csv --as-of 2024-06-30 --out m.json")
    assert "600 rows are scored" in ponkan("score m.json export_0731.csv --as-of 2024-07-31 --out s.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Set the as-of date"),
        ("--as-of 30/06/2024", "such as 2024-07-31; got 30/06/2024"),
        ("--as-of plan", "no dates in plan"),
        ("--as-of 2024-06-30 --formula fee*2", "name = expression"),
        ("--as-of 2024-06-30 --formula 'x = fees * 2'", "The formula x cannot be computed"),
        ("--as-of 2024-06-30 --formula 'fee = 2'", "There is a field fee already"),
        ("--as-of 2024-06-30 --related absent.csv", "absent"),
        ("--as-of 2024-06-30 --inactive usage", "usage=90"),
        ("--as-of 2024-06-30 --value fees", "no column fees"),
    ],
)
def test_a_wrong_option_is_named(ponkan, options, message):
    printed = ponkan(f"{TRAIN} {options}", 1)
    assert message in printed and printed.count("cannot be computed") < 2


def test_an_existing_file_is_not_split_at_its_signs(july):
    for name in ("month=07#1.csv", "book.xlsx"):
        Path(name).touch()
    assert parse_related("month=07#1.csv") == (None, Path("month=07#1.csv"), None)
    assert parse_related("usage=month=07#1.csv") == ("usage", Path("month=07#1.csv"), None)
    assert parse_related("usage=book.xlsx#July") == ("usage", Path("book.xlsx"), "July")
