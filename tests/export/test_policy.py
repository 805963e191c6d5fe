"""A deployed policy: its scores against pandas, and its SQL, PMML, model file and list against its scores."""

import json
import re
from datetime import date

import numpy as np
import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.export.model_file import parse_model, serialize_model
from analytics.export.sql import rule_queries
from analytics.policy.settings import Policy, PolicyRule, PolicySettings
from analytics.report import privacy
from analytics.report.sections import action_list, score
from analytics.scoring import score_file
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.tables.readers.reading import read_table
from analytics.tables.settings import Preparation
from tests.export import raw_tables
from tests.export.scorecards import assert_same_columns

RULES = (
    PolicyRule(name="Staff; 'white' <list> & ${x}", condition="job = 'staff'", action="approve"),
    PolicyRule(name="Off", condition="age > 0", enabled=False),
    PolicyRule(name="=年轻", condition="age <= 24 AND job <> 'fixed'"),
    PolicyRule(name="Loan share", condition='share > 0.9 OR "月 收入" IS NULL', action="review"),
    PolicyRule(name="Not old", condition="NOT (age > 30)", action="call"),
)


def create_rows(seed, jobs=("fixed", "part time", "staff", "自由", "")):
    rng, count = np.random.default_rng(seed), 600
    frame = pd.DataFrame(
        {
            "id": np.arange(count),
            "age": rng.choice([*range(20, 40), 999, np.nan], count),
            "job": rng.choice(jobs, count),
            "amount": rng.choice([500, 900, 901, 1000], count),
            "price": rng.choice([0, 1000, 1000, 2000], count),
            "月 收入": rng.choice([*range(100, 120), np.nan], count),
        }
    )
    risk = np.where(frame["age"] <= 30, 0.5, 0.1)
    return frame.assign(
        loss=(risk * rng.gamma(9, 10, count)).round(2), status=np.where(rng.random(count) < risk, "bad", "good")
    )


def with_rules(study, *rules):
    return study.under(study.analysis.but(policy=PolicySettings(policies=[Policy(name="Intake", rules=rules)])))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    create_rows(0).to_csv(path := tmp_path_factory.mktemp("policy") / "loans.csv", index=False)
    formulas = [{"name": "share", "expression": "amount / price"}, {"name": "fee", "expression": "amount / 100"}]
    preparation = Preparation(formulas=formulas).changing("age", missing_codes=("999",))
    return with_rules(Study(path, Analysis(target="status", positive="bad", preparation=preparation)), *RULES)


@pytest.fixture(scope="module")
def new_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("new") / "new.csv"
    create_rows(1, ("fixed", "part time", "staff", "自由", "") * 9 + ("intern",)).to_csv(path, index=False)
    return path


def find_first_rules(frame):
    """Return the number of each row's first rule, or 0, by pandas filters."""
    age, job, price = frame["age"].mask(frame["age"] == 999), frame["job"], frame["price"]
    is_large = (frame["amount"] / price.mask(price == 0) > 0.9) | frame["月 收入"].isna()
    return np.select([job == "staff", (age <= 24) & job.notna() & (job != "fixed"), is_large, age <= 30], [1, 3, 4, 5])


def test_scored_file_has_the_first_rule_that_hit(study, new_path, tmp_path):
    summary = score_file(study.policy_model, new_path, tmp_path / "scored.parquet")
    scored, numbers = pd.read_parquet(tmp_path / "scored.parquet"), find_first_rules(pd.read_csv(new_path))
    assert list(scored)[-8:] == ["share", "hit_1", "hit_3", "hit_4", "hit_5", "rule", "rule_name", "action"]
    assert scored["rule"].fillna(0).tolist() == numbers.tolist()
    assert scored["rule_name"].fillna("").tolist() == [RULES[number - 1].name if number else "" for number in numbers]
    assert scored["action"].tolist() == [RULES[number - 1].action if number else "approve" for number in numbers]
    assert 3 in scored.loc[scored["job"] == "intern", "rule"].tolist()
    assert summary.predicted == scored["action"].value_counts().to_dict()
    rates = (scored["status"] == "bad").groupby(scored["rule"].fillna(99)).mean()
    np.testing.assert_allclose(summary.rule_outcomes, rates)
    assert "compare as it is written: intern" in score.build_notes(summary)[0].text
    verdict_counts = re.findall(r"(\d+) (?:holding|decayed|inconclusive)", score.build_conclusion(summary).text)
    assert sum(map(int, verdict_counts)) == 4  # the rows that no rule hits are no rule
    assert len(score.build_rule_blocks(summary, study.policy_model, None)[0].rows) == 5
    assert not study.is_cached("learner")


def test_own_rows_are_decided_as_in_the_evidence(study):
    scores = study.policy_model.score(study.table.frame)
    assert scores["rule"].fillna(0).tolist() == (study.policy_matches.first_rule + 1).tolist()


def test_a_column_on_another_scale_stops_scoring(study, tmp_path):
    (frame := create_rows(1)).assign(amount=frame["amount"] * 100).to_csv(path := tmp_path / "cents.csv", index=False)
    with pytest.raises(DataError, match="amount seems to be on another scale"):
        score_file(study.policy_model, path, tmp_path / "scored.csv")


def test_sql_on_a_raw_file_equals_python(engine, study, new_path):
    engine.load_csv(new_path, "loans")
    frame, model = read_table(new_path).frame, study.policy_model
    scored = engine.run_query(model.to_sql("loans", engine.dialect)).sort_values("id", key=pd.to_numeric)
    assert list(scored) == [*frame, "rule", "rule_name", "action"]
    assert_same_columns(scored, model.score(frame))
    selects = rule_queries(model, "loans", engine.dialect).split(";\n")[:-1]
    assert [select.split("\n")[int(index > 0)] for index, select in enumerate(selects)] == [
        f"-- Rule {number}" for number in (1, 3, 4, 5)
    ]
    assert len(engine.run_query(selects[-1])) == (frame["age"] <= 30).sum()


@pytest.mark.databases
def test_hive_query_parses_and_agrees(get_engine, study, new_path):
    (spark := get_engine("Spark")).load_csv(new_path, "loans")
    with raw_tables.emulate_hive(spark) as run_query:
        scored = run_query(study.policy_model.to_sql("loans", "hive")).sort_values("id")
    assert_same_columns(scored, study.policy_model.score(read_table(new_path).frame))


def test_sql_with_related_tables(engine, tmp_path):
    paths, as_of = raw_tables.write_tables(tmp_path), date(2024, 7, 10)
    study = raw_tables.create_study(paths, {"use": 'balance / "credit limit"'}, as_of=raw_tables.AS_OF)
    count = next(field.name for field in study.recipe_plan.tables[0].fields if field.summary.statistic == "count")
    conditions = f'"{count}" <= 1 AND use > 0.5', "DAYS_BETWEEN(reviewed, AS_OF()) > 50"
    study = with_rules(study, *(PolicyRule(name=text[:9], condition=text, action="call") for text in conditions))
    model = parse_model(serialize_model(study.policy_model))
    assert [table.name for table in model.recipe_plan.tables] == ["payments"]
    expected = model.score(read_table(paths["clients"]).frame, related=[paths["payments"]], as_of=as_of, force=True)
    assert set(expected["rule"].fillna(0)) == {0, 1, 2} and set(expected["action"]) == {"call", "skip"}
    raw_tables.load_tables(engine, {name: paths[name] for name in ("clients", "payments")})
    scored = engine.run_query(model.to_sql("clients", engine.dialect, as_of=as_of))
    assert_same_columns(scored.sort_values("id", key=pd.to_numeric), expected)


@pytest.mark.parametrize("engine_name", ["duckdb", "sqlite"])
def test_verification_passes(study, engine_name):
    verification = study.with_policy_deployed().verify_sql(engine_name)
    assert verification.row_count == 600
    assert [(check.error, check.mismatch_count) for check in verification.checks] in ([("", 0)], [("", 0)] * 2)


def test_pmml_equals_python(score_with_pmml, study, new_path):
    frame = pd.read_csv(new_path)
    assert_same_columns(score_with_pmml(study.policy_model, frame), study.policy_model.score(frame))


@pytest.mark.parametrize("target", ["status", "loss"])
def test_model_file_round_trip(study, new_path, tmp_path, target):
    model = study.under(study.analysis.but(target=target)).policy_model
    loaded, frame = parse_model(content := serialize_model(model)), pd.read_csv(new_path)
    assert loaded.score(frame)["rule"].fillna(0).tolist() == find_first_rules(frame).tolist()
    assert serialize_model(loaded) == content
    summary = score_file(loaded, new_path, tmp_path / "scored.csv")
    outcomes = frame["loss"] if target == "loss" else frame["status"] == "bad"
    np.testing.assert_allclose(summary.rule_outcomes, outcomes.groupby((find_first_rules(frame) - 1) % 9).mean())


DAMAGES = {
    "an unknown action": lambda document, policy: policy["rules"][0].update(action="pay"),
    "no rule": lambda document, policy: policy.update(rules=[], counts=policy["counts"][:1]),
    "rules out of order": lambda document, policy: policy["rules"].reverse(),
    "a field out of range": lambda document, policy: policy["rules"][0].update(field=99),
    "a field that is no formula": lambda document, policy: policy["rules"][0].update(field=4),
    "too few counts": lambda document, policy: policy["counts"].pop(),
    "means for classes": lambda document, policy: policy.update(means=[1.0] * 5),
    "another method": lambda document, policy: document.update(method="c50"),
    "a cut-off": lambda document, policy: document.update(cutoff=0.5),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_model_file_is_rejected(study, damage):
    document = json.loads(serialize_model(study.policy_model))
    DAMAGES[damage](document, document["members"][0])
    with pytest.raises(DataError, match="damaged"):
        parse_model(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("rules", "message"), [(RULES[1:2], "no enabled rule"), ([PolicyRule(name="Typo", condition="agee > 1")], "Typo")]
)
def test_a_policy_that_cannot_be_applied_is_rejected(study, rules, message):
    with pytest.raises(DataError, match=message):
        with_rules(study, *rules).policy_model  # noqa: B018


def test_a_policy_deploys_when_no_model_can_be_trained(study):
    overrules = [(name, False) for name in study.prepared.inputs]
    study = study.under(study.analysis.with_setting("screening.overrules", overrules))
    with pytest.raises(DataError, match="No usable field"):
        study.model  # noqa: B018
    deployed = study.with_policy_deployed()
    assert all(check.passed for check in deployed.verify_sql("sqlite").checks)
    assert deployed.score_new_file(study.training_files).summary.rows == 600
    summary = deployed.build_action_list().summary
    assert (summary.action, summary.contact_count) == (
        "reject",
        (find_first_rules(pd.read_csv(study.source)) == 3).sum(),
    )
    privacy.require_consent(deployed)


def test_the_list_of_an_action_has_all_its_rows(study):
    settings = study.analysis.action_list.but(action="call", skip_events=False, value_column="fee", id_column="id")
    deployed = study.under(study.analysis.but(action_list=settings)).with_policy_deployed()
    frame, actions = pd.read_csv(study.source), deployed.build_action_list()
    listed, called = actions.to_frame(), frame[find_first_rules(frame) == 5]
    assert sorted(listed["id"].astype(int)) == called["id"].tolist()
    assert listed["fee"].is_monotonic_decreasing
    assert listed[["action", "rule", "condition"]].drop_duplicates().to_numpy().tolist() == [
        ["Call", "Not old", "NOT (age > 30)"]
    ]
    holdout = called.loc[called.index.intersection(study.split.holdout)]
    assert actions.summary.expected.value == pytest.approx(len(called) * (holdout["status"] == "bad").mean())
    assert action_list.build_conclusion(actions).text.startswith(f"The list has {len(called)} customers")
    assert deployed.build_action_list(new_file=study.training_files).selected["row"].equals(actions.selected["row"])
    shortened = deployed.under(deployed.analysis.with_setting("action_list.top", 5)).build_action_list()
    assert shortened.to_frame()["id"].tolist() == listed["id"].head().tolist()
    with pytest.raises(DataError, match="no action offer"):
        deployed.under(deployed.analysis.with_setting("action_list.action", "offer")).build_action_list()
