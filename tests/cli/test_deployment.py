"""A scorecard and a policy on the command line, from the credit sample to scores, lists and exports."""

import re
import shutil
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from analytics import Analysis, Study, load_model
from analytics.evaluation.drift import compute_psi
from analytics.policy.settings import Policy, PolicyRule, PolicySettings
from analytics.scoring import score_file
from analytics.settings_file import settings_json
from tests.export.scorecards import assert_same_columns

CREDIT = Path(__file__).parents[2] / "data" / "credit_data.csv"
RULES = "年轻: Age <= 24 AND Seniority <= 1 -> 拒绝\n[bold]Loan[/bold]: Amount / Price > 0.9 -> call\n"


@pytest.fixture
def credit(ponkan):
    shutil.copy(CREDIT, "credit.csv")
    return pd.read_csv(CREDIT)


def run_command(ponkan, line):
    result = ponkan(line)
    assert result.exit_code == 0, result.stderr
    return result


def test_a_scorecard_is_printed_with_its_options_and_deployed(ponkan, credit):
    options = "--max-terms 10 --no-interactions --falling seniority --force-field Age --omit-field Job"
    scaling = "--base-score 500 --base-odds 4 --pdo 40"
    trained = run_command(ponkan, f"train credit.csv --method scorecard {options} {scaling} --out m.json")
    model = load_model("m.json")
    card, names = model.scorecard, model.list_tested_names()
    assert (card.size, card.scaling) == (10, (500, 4, 40))
    assert "Age" in names and "Job" not in names and not any(item.is_bonus for item in card.characteristics)
    assert re.search(rf"Base points +any row +{card.base_points}\b", trained.stdout)
    assert all(text in trained.stdout for text in model.rules()["conditions"][:3])
    assert model.score(credit.iloc[[0] * 40].assign(Seniority=range(40)))["points"].is_monotonic_increasing

    run_command(ponkan, "score m.json credit.csv --out s.csv")
    run_command(ponkan, "sql m.json --table loans --out s.sql")
    with duckdb.connect() as database:
        database.execute("CREATE TABLE loans AS FROM 'credit.csv'")
        assert_same_columns(database.execute(Path("s.sql").read_text("utf-8")).df(), model.score(credit))
    assert_same_columns(pd.read_csv("s.csv"), model.score(credit))
    run_command(ponkan, "export m.json --out card.xlsx")
    assert openpyxl.load_workbook("card.xlsx")["Points table"]["C2"].value == card.base_points
    run_command(ponkan, "export m.json --out card.pmml")
    assert Path("card.pmml").read_text("utf-8") == model.to_pmml()

    run_command(ponkan, "score m.json credit.csv --top 200 --out list.csv")
    listed = pd.read_csv("list.csv").rename(columns=lambda name: name.replace("reason ", "reason_"))
    expected = model.score(credit).iloc[listed["data row"] - 1]
    assert listed["points"].is_monotonic_increasing
    assert_same_columns(listed, expected[["points", "reason_1", "reason_2", "reason_3"]])


def test_a_scored_file_has_the_psi_of_the_points(ponkan, credit):
    run_command(ponkan, "train credit.csv --method scorecard --max-terms 12 --holdout 0.1 --out m.json --quiet")
    model, points = load_model("m.json"), load_model("m.json").score(credit)["points"]
    assert score_file(model, "credit.csv", "s.csv").drift.psi < 0.01
    credit[is_risky := (points < points.median()) | (credit.index % 4 == 0)].to_csv("risky.csv", index=False)
    bands = pd.cut(points[is_risky], [-np.inf, *model.score_distribution.edges, np.inf]).value_counts(sort=False)
    psi = compute_psi(np.array(model.score_distribution.counts), bands.to_numpy())
    message = f"The score bands' sizes have shifted a lot (PSI {psi:.3f})"
    assert message in run_command(ponkan, "score m.json risky.csv --out s.csv").stderr


def test_a_price_list_scores_and_lists_from_either_end(ponkan, credit):
    run_command(ponkan, "train credit.csv --target Price --method scorecard --max-terms 12 --out m.json --quiet")
    model = load_model("m.json")
    summary, scores = score_file(model, "credit.csv", "s.parquet"), model.score(credit)
    assert summary.mean_prediction == pytest.approx(scores["prediction"].mean())
    assert summary.metrics.mae.value == pytest.approx((scores["prediction"] - credit["Price"]).abs().mean())
    for number, line in enumerate(model.scorecard.lines[:4], 1):
        is_match = line.conditions[0].match_rows(model.encode_inputs(credit))
        assert summary.drift.table.at[number, "share"] == pytest.approx(is_match.mean())
        assert summary.drift.table.at[number, "mean"] == pytest.approx(credit["Price"][is_match].mean())
    amounts = model.rules().set_index("conditions")["points"].filter(regex="^[^A]*Amount[^A]*$")
    for option, text in (("--highest-first", amounts.idxmax()), ("--lowest-first", amounts.idxmin())):
        run_command(ponkan, f"score m.json credit.csv --top 5 {option} --out list.csv")
        assert set(pd.read_csv("list.csv")["reason 1"]) == {text}


def test_a_text_file_of_rules_is_evaluated_and_deployed(ponkan, credit):
    Path("intake.txt").write_text(RULES, "gb18030")
    evaluated = run_command(ponkan, "policy credit.csv --policy intake.txt --out p.json --language zh")
    is_young = (credit["Age"] <= 24) & (credit["Seniority"] <= 1)
    is_called = ~is_young & (credit["Amount"] / credit["Price"] > 0.9)
    holdout_count = is_young[Study("credit.csv").split.holdout].sum()
    assert re.search(rf"年轻 +Age <= 24 AND Seniority <= 1 .* {holdout_count} ", evaluated.stdout)
    assert "[bold]Loan[/bold]" in evaluated.stdout
    expected = np.select([is_young, is_called], ["reject", "call"], "approve").tolist()

    assert "By decision: Reject" in run_command(ponkan, "score p.json credit.csv --out s.xlsx").stderr
    assert pd.read_excel("s.xlsx", engine="openpyxl")["action"].tolist() == expected
    run_command(ponkan, "sql p.json --table loans --out p.sql")
    with duckdb.connect() as database:
        database.execute("CREATE TABLE loans AS FROM 'credit.csv'")
        assert database.execute(Path("p.sql").read_text("utf-8")).df()["action"].tolist() == expected
    run_command(ponkan, "score p.json credit.csv --action call --keep-events --out calls.xlsx")
    assert sorted(pd.read_excel("calls.xlsx", engine="openpyxl")["data row"] - 1) == credit.index[is_called].tolist()
    run_command(ponkan, "report credit.csv --policy intake.txt --language zh --out r.html")
    assert "年轻" in Path("r.html").read_text("utf-8")


def test_a_policy_of_the_settings_is_chosen_by_name(ponkan, credit):
    policies = [Policy(name=f"Age {age}", rules=[PolicyRule(name="r", condition=f"Age < {age}")]) for age in (21, 25)]
    Path("a.json").write_bytes(settings_json(Analysis(policy=PolicySettings(policies=policies))))
    for option, age in (("", 21), ("--name 'Age 25'", 25)):
        run_command(ponkan, f"policy credit.csv --analysis a.json {option} --out p.json --quiet")
        assert load_model("p.json").score(credit)["rule"].count() == (credit["Age"] < age).sum()


def test_a_policy_that_quotes_an_id_needs_consent(ponkan, customers):
    Path("r.txt").write_text(f"customer_id = '{customers['customer_id'][0]}'", "utf-8")
    refused = ponkan("policy t.csv --target churn --policy r.txt --out p.json")
    assert refused.exit_code == 1 and "--show-values" in refused.stderr and not Path("p.json").exists()
    run_command(ponkan, "policy t.csv --target churn --policy r.txt --out p.json --show-values")
    assert load_model("p.json").score(customers)["rule"].count() == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("policy t.csv", "Give the rules"),
        ("policy t.csv --policy absent.txt", "cannot be read"),
        ("policy t.csv --policy r.txt", "Line 2"),
        ("train t.csv --max-terms 5 --out m.json", "need --method scorecard"),
        ("train t.csv --method scorecard --rising cals --out m.json", "cals is not an input"),
        ("train t.csv --method scorecard --rising plan --out m.json", "plan has no order"),
        ("train t.csv --method scorecard --rising calls --falling calls --out m.json", "opposite"),
        ("train t.csv --method scorecard --max-depth 2 --out m.json", "no depth"),
        ("train t.csv --method scorecard --pdo 0 --out m.json", "points_to_double"),
        ("score tree.json t.csv --action call --out s.csv", "needs a policy"),
        ("export tree.json --out m.xlsx", "Only a scorecard"),
    ],
)
def test_bad_input_gets_a_message(ponkan, study, line, message):
    Path("r.txt").write_text("calls > 3\ncals > 4\n", "utf-8")
    study.model.save("tree.json")
    result = ponkan(line)
    assert result.exit_code == 1 and message in result.stderr
