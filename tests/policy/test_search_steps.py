"""The search in a study, in its texts, and on the command line."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analytics import Analysis, DataError, Study
from analytics.cli.commands import app
from analytics.policy.search import engine
from analytics.report import search_results
from analytics.settings_file import settings_json
from analytics.study import policy_edits

FIRST_RULE, SECOND_RULE = "age <= 24", "calls > 3 AND plan = 'gold'"


@pytest.fixture(scope="module")
def frame():
    generator, row_count = np.random.default_rng(0), 4000
    frame = pd.DataFrame(
        {
            "customer_id": [f"ZQX{number}" for number in range(row_count)],
            "age": generator.integers(18, 50, row_count),
            "calls": generator.integers(0, 7, row_count),
            "plan": generator.choice(["basic", "gold", "family"], row_count),
            "part": generator.choice(["train", "train", "test"], row_count),
        }
    )
    risk = np.select([frame["age"] <= 24, (frame["calls"] > 3) & (frame["plan"] == "gold")], [0.7, 0.5], 0.05)
    return frame.assign(churn=np.where(generator.random(row_count) < risk, "yes", "no"))


@pytest.fixture
def create_study(tmp_path):
    def create_study(frame, **settings):
        frame.to_csv(path := tmp_path / f"table{len(list(tmp_path.iterdir()))}.csv", index=False)
        settings = {"target": "churn", "partition": {"scheme": "column", "column": "part"}} | settings
        return Study(path, Analysis(**settings))

    return create_study


def add_rule(study, condition):
    return study.under(policy_edits.add_rule(study, condition))


def test_figures_equal_pandas_filters(frame, create_study):
    result = create_study(frame).search_rules()
    assert result.conditions == [FIRST_RULE, SECOND_RULE]
    for prefix, part in (("", "train"), ("holdout_", "test")):
        rows = frame.query(f"part == {part!r} and calls > 3 and plan == 'gold'")
        assert result.evidence.table.loc[1, [f"{prefix}rows", f"{prefix}rate"]].tolist() == pytest.approx(
            [len(rows), (rows["churn"] == "yes").mean()]
        )


def test_the_holdout_chooses_nothing(frame, create_study):
    changed = frame.assign(
        churn=frame["churn"].mask(frame["part"] == "test", np.where(frame["calls"] == 0, "yes", "no"))
    )
    study = create_study(changed)
    assert study.search_rules().conditions == [FIRST_RULE, SECOND_RULE]
    assert search_results.build_search_grid(study, study.search_rules()).rows[1][-1] == "✗ Does not hold"


def test_the_next_rule_is_sought_and_counted_in_the_rows_not_yet_hit(frame, create_study):
    study = add_rule(create_study(frame), FIRST_RULE)
    result, remaining = study.suggest_next_rules(), frame.query("part == 'train' and age > 24")
    assert result.conditions == [SECOND_RULE]
    added_count = len(remaining.query("calls > 3 and plan == 'gold'"))
    row = search_results.build_search_grid(study, result).rows[0]
    assert row[1:3] == pytest.approx([added_count / (frame["part"] == "train").sum(), added_count])
    assert f"In the {len(remaining):,} training rows that the policy" in search_results.describe_findings(study, result)
    assert not add_rule(study, SECOND_RULE).suggest_next_rules().conditions
    disabled = study.under(policy_edits.edit_rule(study, 0, enabled=False))
    assert disabled.suggest_next_rules() is study.search_rules()
    complete = add_rule(study, "age > 0")
    assert "already hits every" in search_results.describe_findings(complete, complete.suggest_next_rules())


def test_an_invalid_rule_stops_the_suggestion(frame, create_study):
    policy = {"policies": [{"name": "old", "rules": [{"name": "gone", "condition": "tenure < 3"}]}]}
    with pytest.raises(DataError, match="The rule gone is invalid"):
        create_study(frame, policy=policy).suggest_next_rules()


def test_searchable_fields(frame, create_study):
    frame = frame.assign(closed=frame["churn"] == "yes", height=np.random.default_rng(1).normal(170, 9, len(frame)))
    screening = {"important_only": True, "overrules": [("closed", True), ("customer_id", True), ("calls", False)]}
    study = create_study(frame, screening=screening)
    assert [field.name for field in study.searchable_fields] == ["age", "plan", "height"]
    empty = create_study(frame[["customer_id", "closed", "part", "churn"]])
    assert "No field can be searched" in search_results.describe_findings(empty, empty.search_rules())


def test_rules_use_formulas_merges_and_missing_codes(frame, create_study):
    frame = frame.assign(plan=frame["plan"].mask((frame["plan"] == "gold") & (frame.index % 2 == 0), "premium"))
    frame["age"] = frame["age"].mask(frame["age"] <= 24, 999)
    preparation = {
        "changes": [
            {"name": "plan", "merges": [("premium", "gold")]},
            {"name": "age", "missing_codes": ["999"]},
            {"name": "calls", "role": "ignored"},
        ],
        "formulas": [{"name": "weekly calls", "expression": "calls * 7"}],
    }
    result = create_study(frame, preparation=preparation).search_rules()
    assert result.conditions == ["age IS NULL", "plan = 'gold' AND \"weekly calls\" > 21"]
    assert result.evidence.table["rows"][1] == len(
        frame.query("part == 'train' and calls > 3 and plan in ('gold', 'premium')")
    )


def test_notes_state_a_sample_and_a_missing_holdout(frame, create_study, monkeypatch):
    monkeypatch.setattr(engine, "MAX_SEARCHED_ROWS", 1500)
    study = create_study(frame, partition={"scheme": "folds"})
    notes = " ".join(search_results.describe_method(study.search_rules()))
    assert "a random sample of 1,500 rows" in notes and "optimistic" in notes
    labels = [column.label for column in search_results.build_search_grid(study, study.search_rules()).columns]
    assert labels == ["Conditions", "Training hit rate", "Training rows", "Training churn rate", "Lift"]


def test_command_line(frame, create_study, tmp_path):
    study, output = add_rule(create_study(frame), FIRST_RULE), tmp_path / "rules.csv"
    (settings := tmp_path / "settings.json").write_bytes(settings_json(study.analysis))

    def run_search(*options):
        return CliRunner().invoke(
            app, ["search", str(study.source), "--out", str(output), "--language", "en", *options]
        )

    assert run_search("--target", "churn", "--count", "1").exit_code == 0
    assert pd.read_csv(output)["Rule"].tolist() == [FIRST_RULE]
    assert run_search("--analysis", str(settings), "--next").exit_code == 0
    assert pd.read_csv(output)["Rule"].tolist() == [SECOND_RULE]
    for options, message in ((["--next"], "needs a policy"), (["--max-conditions", "4"], "cannot be 4")):
        result = run_search(*options)
        assert result.exit_code == 1 and message in result.output
