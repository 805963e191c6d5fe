import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pytest
from pptx import Presentation
from typer.testing import CliRunner

from analytics import load_model
from analytics.cli import commands
from analytics.learners.registry import METHODS
from analytics.settings_file import settings_json


def test_train_then_score_agrees_with_the_library(ponkan, study, customers):
    trained = ponkan("train t.csv --target churn --out m.json")
    assert (trained.exit_code, trained.stdout) == (0, "")
    assert "Target: churn; class of interest: yes." in trained.stderr
    assert load_model("m.json").rules().equals(study.model.rules())
    for name, read in (("s.csv", pd.read_csv), ("s.parquet", pd.read_parquet)):
        assert ponkan(f"score m.json t.csv --out {name}").exit_code == 0
        assert list(read(name)["customer_id"]) == list(customers["customer_id"])
        assert list(read(name)["prediction"]) == list(study.model.score(customers)["prediction"])


def test_scoring_counts_unseen_categories_and_names_a_missing_column(ponkan, study, customers):
    study.model.save("m.json")
    customers.assign(plan="platinum").to_csv("new.csv", index=False)
    refused = ponkan("score m.json new.csv --out s.csv --quiet")
    assert refused.exit_code == 1 and not Path("s.csv").exists()
    assert all(text in refused.stderr for text in ("plan", "platinum", "--force"))
    scored = ponkan("score m.json new.csv --out s.csv --force")
    assert "unreliable" in scored.stderr and "much as in training" not in scored.stderr
    assert scored.exit_code == 0 and "600" in scored.stderr and "platinum" in scored.stderr
    customers.drop(columns="calls").to_csv("new.csv", index=False)
    refused = ponkan("score m.json new.csv --out s.csv")
    assert refused.exit_code == 1 and "calls" in refused.stderr
    assert len(pd.read_csv("s.csv")) == 600


def test_the_cutoff_is_saved_applied_and_named(ponkan):
    assert "cut-off is 5%" in ponkan("train t.csv --target churn --cutoff 0.05 --out m.json").stderr
    assert "cut-off is 5%" in ponkan("score m.json t.csv --out s.csv").stderr
    assert "cut-off is 5%" in ponkan("report t.csv --target churn --cutoff 0.05 --out r.html").stderr
    scored = pd.read_csv("s.csv")
    assert (scored["prediction"] == "yes").equals(scored["probability"] >= 0.05)
    assert scored["probability"].between(0.05, 0.5).any()


def test_settings_repeat_and_options_override_them(ponkan, study, tmp_path):
    analysis = study.analysis.with_setting("model.max_depth", 1).with_setting("model.method", "textbook")
    (tmp_path / "a.json").write_bytes(settings_json(analysis))
    assert ponkan("train t.csv --analysis a.json --seed 5 --quiet --out m.json").output == ""
    expected = study.under(analysis.with_setting("partition.seed", 5)).model
    assert load_model("m.json").rules().equals(expected.rules())


def test_reading_options(ponkan, customers, study, tmp_path):
    text = "客户表\n" + customers.to_csv(sep="\t", decimal=",", index=False)
    (tmp_path / "odd.txt").write_bytes(text.encode("gb18030"))
    ponkan("train odd.txt --separator tab --decimal , --encoding gb18030 --skip-rows 1 --out m.json")
    assert load_model("m.json").rules().equals(study.model.rules())


def test_a_report_in_chinese(ponkan, tmp_path):
    assert "已写入" in ponkan("report t.csv --language zh --question 谁会流失 --out r.xlsx").stderr
    assert openpyxl.load_workbook(io.BytesIO((tmp_path / "r.xlsx").read_bytes()))["摘要"]["A1"].value == "谁会流失"


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("train absent.csv --out m.json", 1, "absent.csv"),
        ("train t.csv --target absent --out m.json", 1, "no column absent"),
        ("train t.csv --positive Yes! --out m.json", 1, "no class Yes!"),
        ("train t.csv --prune-confidence 75 --out m.json", 1, "cannot be 75"),
        ("train t.csv --cutoff 30 --out m.json", 1, "cannot be 30"),
        ("train t.csv --method cart --rules --out m.json", 1, "Only C5.0"),
        ("train t.csv --analysis t.csv --out m.json", 1, "not Ponkan settings"),
        ("train t.csv --out nowhere/m.json", 1, "cannot be written"),
        ("report t.csv --out r.pdf", 1, ".html, .xlsx"),
        ("score t.csv t.csv --out s.csv", 1, "not a Ponkan model"),
        ("score m.json t.csv --out t.csv", 1, "overwritten"),
        ("train t.csv", 2, "--out"),
        ("train t.csv --method oak --out m.json", 2, "oak"),
    ],
)
def test_bad_input_gets_a_sentence_and_an_exit_code_and_writes_nothing(ponkan, tmp_path, line, code, words):
    result = ponkan(line)
    assert (result.exit_code, words in result.stderr) == (code, True), result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_every_method_is_offered():
    assert "|".join(METHODS) in CliRunner().invoke(commands.app, ["train", "--help"]).output


def test_help_loads_no_heavy_library(pytestconfig):
    command = [sys.executable, "-X", "importtime", "-m", "dashboard", "--help"]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=True)
    assert "train" in result.stdout and not re.findall(r"\b(numpy|pandas|streamlit|pydantic)\b", result.stderr)


def test_the_manuals_commands_run(ponkan, pytestconfig, tmp_path):
    shutil.copytree(pytestconfig.rootpath / "data", tmp_path / "data")
    manual = (pytestconfig.rootpath / "docs" / "command-line.md").read_text("utf-8")
    commands = re.findall(r"^ponkan (.*)", manual.replace("\\\n", ""), re.MULTILINE)
    commands = [command for command in commands if "://" not in command]  # see test_database_sources.py
    assert [ponkan(command).exit_code for command in commands] == [0] * len(commands)
    assert {"model.json", "report.html", "report.xlsx", "scored.csv"} < {path.name for path in tmp_path.iterdir()}


def test_a_whole_number_target_is_taken_either_way(ponkan, customers):
    assert "add --target-type number" in ponkan("train t.csv --target calls --out m.json").stderr
    assert len(load_model("m.json").classes) == customers["calls"].nunique()
    assert "predicted as a number" in ponkan("train t.csv --target calls --target-type number --out m.json").stderr
    assert "off by" in ponkan("score m.json t.csv --out s.csv").stderr
    expected = load_model("m.json").score(customers)["prediction"]
    assert pd.read_csv("s.csv")["prediction"].tolist() == pytest.approx(expected.tolist())
    assert ponkan("sql m.json --table crm --out q.sql").exit_code == 0
    with duckdb.connect() as database:
        database.execute("CREATE TABLE crm AS FROM read_csv('t.csv')")
        assert database.sql(Path("q.sql").read_text()).df()["prediction"].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train t.csv --target minutes --method c50 --out o.json", "C5.0"),
        ("train t.csv --target minutes --cutoff 0.2 --out o.json", "no class of interest"),
        ("train t.csv --target minutes --rules --out o.json", "Only C5.0"),
        ("score m.json t.csv --value minutes --out o.csv", "Add --top"),
        ("score m.json t.csv --top 0 --out o.csv", "top cannot be 0"),
        ("score m.json t.csv --top 5 --out o.parquet", ".xlsx, .csv"),
        ("score m.json t.csv --top 5 --lowest-first --out o.csv", "numeric target"),
        ("score m.json t.csv --top 5 --exclude absent.csv --out o.csv", "absent.csv"),
        ("sql m.json --dialect oracle --out o.sql", "no SQL dialect oracle"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(ponkan, study, line, message):
    study.model.save("m.json")
    result = ponkan(line)
    assert result.exit_code == 1 and message in result.stderr and not list(Path().glob("o.*"))


def test_no_presets_gives_the_methods_own_defaults(ponkan, study):
    assert "Preset" not in ponkan("train t.csv --target churn --no-presets --out m.json").stderr
    assert load_model("m.json").rules().equals(study.under(study.analysis.but(presets=False)).model.rules())
    assert "Preset" in ponkan("train t.csv --target churn --out m.json").stderr


def test_report_writes_slides(ponkan):
    assert ponkan("report t.csv --target churn --question 'Who leaves?' --out s.pptx").exit_code == 0
    first_slide = Presentation("s.pptx").slides[0]
    assert "Who leaves?" in [shape.text_frame.text for shape in first_slide.shapes if shape.has_text_frame]
