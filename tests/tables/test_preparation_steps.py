"""The effect of each preparation step, and the updates of dependent settings."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analytics.cli.commands import app
from analytics.errors import DataError
from analytics.export.model_file import load_model
from analytics.report.sections import prepare as prepare_section
from analytics.report.sections import quality
from analytics.settings_file import parse_settings, settings_json
from analytics.study.analysis import Analysis
from analytics.study.preparation_edits import add_filter, merge_categories, replace_preparation
from analytics.study.study import Study
from analytics.study.target_settings import replace_target
from analytics.tables.prepare import prepare
from analytics.tables.settings import Preparation, RowFilter

FRAME = pd.DataFrame(
    {
        "contract": np.tile(["month"] * 3 + ["one"] * 2 + ["two"], 20),
        "wave": np.repeat(["jan", "feb", "mar", "apr"], 30),
        "calls": np.tile([0, 1, 2, 3, 999], 24),
        "status": ["stayed"] * 70 + ["churned"] * 25 + ["paused"] * 10 + ["moved"] * 8 + [None] * 7,
    }
)


@pytest.fixture
def create_study(tmp_path):
    def create_study(frame=FRAME, **settings):
        frame.to_parquet(path := tmp_path / "customers.parquet")
        return Study(path, Analysis(**{"target": "status"} | settings))

    return create_study


def undo_step(study, text):
    (step,) = (step for step in study.list_preparation_steps() if text in str(step.text))
    return study.under(replace_preparation(study, step.undo(study.analysis.preparation)))


def get_positive(study):
    return study.prepared.target.categories[study.positive]


def describe_steps(study):
    return {str(step.text): prepare_section.describe_effect(step) for step in study.list_preparation_steps()}


@pytest.mark.parametrize("name", ["", "one", "two", "long"])
def test_a_merge_does_not_change_the_rows_of_an_earlier_filter(create_study, name):
    study = create_study(
        preparation=Preparation(filters=[RowFilter(field="contract", categories=["one"], exclude=True)])
    )
    study = study.under(merge_categories(study, "contract", ["one", "two"], name))
    assert study.prepared.rows.tolist() == FRAME.dropna().query("contract != 'one'").index.tolist()
    assert describe_steps(study)["Drop the rows where contract is one of one"] == "Rows dropped: 40; left: 80."


def test_filter_is_unchanged_by_undoing_its_merge(create_study):
    study = create_study()
    study = study.under(merge_categories(study, "contract", ["one", "two"], "long"))
    study = study.under(add_filter(study, RowFilter(field="contract", categories=["long"], exclude=True)))
    study = undo_step(study, "merged into long")
    assert describe_steps(study) == {"Drop the rows where contract is one of one, two": "Rows dropped: 60; left: 60."}


def test_a_filter_in_python_names_merged_categories():
    preparation = Preparation(filters=[RowFilter(field="contract", categories=["two"])])
    rows = prepare(FRAME, "status", preparation.changing("contract", merges=[("one", "two")])).rows
    assert rows.tolist() == FRAME.dropna().query("contract != 'month'").index.tolist()


@pytest.mark.parametrize(
    ("merges", "expected"),
    [
        ([("jan", "feb"), ("mar", "jan"), ("apr", "jan")], ["feb", "feb", "jan (2)", "jan (2)"]),
        ([("jan", "q1"), ("feb", "q1"), ("q1", "jan"), ("mar", "jan")], ["jan", "jan", "jan", "apr"]),
        ([("jan", "x"), ("x", "y"), ("feb", "x")], ["y", "x", "mar", "apr"]),
    ],
)
def test_merging_into_a_name_that_was_merged_away(merges, expected):
    columns = prepare(FRAME, "status", Preparation().changing("wave", merges=merges)).columns
    assert columns.frame["wave"].tolist() == np.repeat(expected, 30).tolist()


def test_an_order_follows_a_merge_and_its_undo(create_study):
    study = create_study(preparation=Preparation().changing("wave", kind="ordered", order=["jan", "feb", "mar", "apr"]))
    study = study.under(merge_categories(study, "wave", ["jan", "feb"], "winter"))
    assert study.prepared.fields["wave"].categories == ("winter", "mar", "apr")
    assert undo_step(study, "merged into").prepared.fields["wave"].categories == ("jan", "feb", "mar", "apr")


@pytest.mark.parametrize("positive", [None, "churned"])
def test_the_goal_and_its_costs_follow_a_merge(create_study, positive):
    model = {"costs": [("churned", "stayed", 5), ("paused", "stayed", 9)], "class_weight": [("churned", 2)]}
    study = create_study(positive=positive, model=model)
    study = study.under(merge_categories(study, "status", ["churned", "paused"], "inactive"))
    assert get_positive(study) == "inactive"
    assert study.analysis.model.costs == (("inactive", "stayed", 5),)
    assert study.analysis.model.class_weight == (("inactive", 2),)
    assert study.model.classes[study.model.positive] == "inactive"
    study = undo_step(study.under(study.analysis.but(positive="inactive")), "merged into")
    assert get_positive(study) == "churned" and ("churned", "stayed", 5) in study.settings.costs


@pytest.mark.parametrize("held_values", [(), ("mar",)])
def test_held_out_values_follow_a_merge(create_study, held_values):
    frame = FRAME.assign(status=np.tile(["stayed", "churned"], 60))
    study = create_study(frame, partition={"scheme": "column", "column": "wave", "held_values": held_values})
    merged = study.under(merge_categories(study, "wave", ["mar"], "a late month"))
    merged = merged.under(merge_categories(merged, "wave", ["feb", "jan"], "winter"))
    assert merged.split.holdout.tolist() == study.split.holdout.tolist() == list(range(60, 90))


def test_steps_without_an_effect_are_flagged(create_study):
    preparation = (
        Preparation(target_cuts=[1], filters=[RowFilter(field="wave", categories=["may"], exclude=True)])
        .changing("calls", missing_codes=["999.0", "-1"], merges=[("1", "2")])
        .changing("status", role="ignored")
        .changing("absent", kind="number")
    )
    assert describe_steps(create_study(preparation=preparation)) == {
        "Type set to Number: absent": "Not applied: the table has no such field.",
        "Role set to Ignored: status": "Not applied: the field is the target.",
        "calls: 999.0, -1 counts as missing": "Cells made missing: 24. No cell matches -1.",
        "calls: 1 merged into 2": "Not applied: the field's type is not a category.",
        "Band the target at 1": "Not applied: the target is not a number.",
        "Drop the rows where wave is one of may": "Rows dropped: 0; left: 120. No cell matches may.",
    }


def test_a_type_counts_the_cells_that_do_not_fit(create_study):
    frame = FRAME.assign(age=np.tile(["20", "31", "n.k.", "refused"], 30))
    preparation = Preparation().changing("age", kind="number", missing_codes=["refused"])
    assert list(describe_steps(create_study(frame, preparation=preparation)).values()) == [
        "Cells converted: 120, of which 30 do not fit and are missing.",
        "Cells made missing: 30.",
    ]


def test_the_report_shows_each_effect_and_a_lost_class(create_study):
    rule = RowFilter(field="status", categories=["churned"], exclude=True)
    model = {"costs": [("churned", "stayed", 5)]}
    study = create_study(positive="churned", model=model, preparation=Preparation(filters=[rule]))
    text = str(prepare_section.build_blocks(study))
    assert "Rows dropped: 25; left: 95." in text and "class of interest has no rows left" in text
    assert study.settings.costs == ()


def test_steps_are_listed_when_the_preparation_fails(create_study):
    study = create_study(preparation=Preparation(filters=[RowFilter(field="wave", low=1)]))
    assert "no longer fits" in describe_steps(study)["Keep only the rows where wave ≥ 1"]
    study = create_study(preparation=Preparation().changing("wave", kind="number"))
    assert len(undo_step(study, "Type set").prepared.frame) == 113


def test_a_filter_that_leaves_no_row_is_refused(create_study):
    with pytest.raises(DataError, match="would leave no row"):
        add_filter(create_study(), RowFilter(field="calls", exclude=True))


def test_new_target_resets_target_dependent_settings():
    node_path = [{"field": "calls", "low": 1}]
    shared = {"question": "Who leaves?", "preparation": {"drop_duplicates": True}, "model": {"max_depth": 3}}
    analysis = Analysis(
        question="Who leaves?",
        target="calls",
        positive="> 1",
        preparation={"drop_duplicates": True, "target_cuts": [1]},
        partition={"scheme": "column", "column": "wave", "held_values": ["mar"]},
        screening={"overrules": [("contract", False)]},
        test={"first": "wave"},
        model={"max_depth": 3, "costs": [("> 1", "≤ 1", 4)], "class_weight": [("> 1", 2)]},
        edits=[{"place": node_path}],
        rule_notes=[{"place": node_path, "name": "Callers"}],
        evaluation={"cutoff": 0.2, "goal": "recall"},
    )
    assert replace_target(analysis, "wave") == Analysis(target="wave", **shared)
    assert replace_target(analysis, "calls") == analysis


def test_spellings_of_a_class_are_one_class(create_study):
    frame = FRAME.assign(status=["No"] * 70 + ["yes "] * 10 + ["Yes"] * 35 + ["YES"] * 5)
    study = create_study(frame, positive="yes", model={"costs": [("YES", "No", 3)]})
    assert study.prepared.frame["status"].value_counts().to_dict() == {"No": 70, "Yes": 50}
    assert get_positive(study) == "Yes" and study.settings.costs == (("Yes", "No", 3),)
    assert "count as one class: “Yes”, “yes" in str(study.prepared.notes)
    renamed = study.under(merge_categories(study, "status", ["Yes"], "Lost"))
    assert renamed.prepared.frame["status"].value_counts().to_dict() == {"No": 70, "Lost": 50}
    separate = undo_step(study, "differ only in case")
    assert len(separate.prepared.target.categories) == 4 and get_positive(separate) == "yes"


def test_quality_audits_every_row(create_study):
    study = create_study(preparation=Preparation(filters=[RowFilter(field="calls", high=2)]))
    assert study.audit.rows == 120 and study.audit.table["missing"]["status"] == 7
    assert "missing values in status" in quality.build_blocks(study)[0].text


@pytest.mark.parametrize("target", [None, "spend"])
def test_quality_needs_no_usable_target(create_study, target):
    frame = pd.DataFrame({"spend": np.linspace(0.5, 9, 50), "minutes": [np.nan, *np.linspace(1.5, 7, 49)]})
    study = create_study(frame, target=target, preparation=Preparation(target_cuts=[100]))
    with pytest.raises(DataError):
        study.prepared  # noqa: B018
    assert quality.build_blocks(study)[0].text == "50 rows and 2 fields. Worth a look: missing values in minutes."


def test_version_1_settings_keep_their_rows_and_categories():
    wave = {"name": "wave", "merges": [["jan", "feb"], ["mar", "jan"]], "kind": "ordered", "order": ["jan", "apr"]}
    contract = {"name": "contract", "merges": [["two", "unknown"]], "missing_codes": ["unknown"]}
    filters = [{"field": "contract", "categories": ["two"], "exclude": True}, {"field": "wave", "categories": ["jan"]}]
    analysis = {"preparation": {"changes": [wave, contract], "filters": filters}}
    content = json.dumps({"format": "ponkan-settings", "version": 1, "analysis": analysis}).encode()
    frame = FRAME.assign(status=np.tile(["yes", "Yes", "no"], 40))
    prepared = prepare(frame, "status", parse_settings(content).preparation)
    assert prepared.rows.tolist() == list(range(90)) and prepared.target.categories == ("Yes", "no", "yes")
    assert prepared.fields["wave"].categories == ("apr", "feb")
    assert prepared.fields["contract"].categories == ("month", "one")


def test_the_command_resets_the_former_target_and_finds_a_spelling(tmp_path):
    table, settings, model_path = tmp_path / "table.csv", tmp_path / "settings.json", tmp_path / "model.json"
    left = np.tile(["No", "No", "No", "Yes", "Yes", "YES"], 20)
    left[::13] = np.where(left[::13] == "No", "Yes", "No")  # noise, or contract would be dropped as a leak
    FRAME.assign(left=left).to_csv(table, index=False)
    analysis = Analysis(
        target="status",
        preparation=Preparation().changing("calls", missing_codes=["-1"]),
        screening={"overrules": [("contract", False)]},
        model={"costs": [("churned", "stayed", 5)]},
    )
    settings.write_bytes(settings_json(analysis))
    options = ["--analysis", settings, "--target", "left", "--positive", "yes", "--out", model_path, "--language", "en"]
    result = CliRunner().invoke(app, ["train", *map(str, [table, *options])])
    assert result.exit_code == 0, result.output
    assert "class of interest: Yes." in result.output and "No cell matches -1." in result.output
    predictions = load_model(model_path).score(FRAME)["prediction"]
    assert predictions.tolist() == np.where(FRAME["contract"] == "month", "No", "Yes").tolist()
