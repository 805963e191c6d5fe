"""A study whose method is the scorecard."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.evaluation.assessment import assess
from analytics.explain.one_row import explain_row
from analytics.export.model_file import parse_model, serialize_model
from analytics.models.conditions import match_conditions
from analytics.models.stored_conditions import Edit, NamedCondition
from analytics.report import rule_files
from analytics.report.numbers import format_cell
from analytics.report.sections import scorecard
from analytics.study.analysis import Analysis
from analytics.study.stored_model import restore_model
from analytics.study.study import Study
from tests.support.card_reading import read_card

CREDIT = Path(__file__).parents[2] / "data" / "credit_data.csv"


@cache
def create_study(target="Status", positive=None):
    return Study(CREDIT, Analysis(target=target, positive=positive, model={"method": "scorecard", "max_terms": 24}))


def change_model(study, **changes):
    return study.under(study.analysis.but(model=study.analysis.model.but(**changes)))


@pytest.fixture(scope="module")
def new_rows():
    """Rows of the table, some with missing values and unseen categories in every field."""
    frame, random = pd.read_csv(CREDIT).head(250), np.random.default_rng(0)
    frame = frame.mask(random.random(frame.shape) < 0.08)
    return frame.assign(Job=frame["Job"].mask(random.random(len(frame)) < 0.1, "astronaut"))


@pytest.mark.parametrize(
    ("target", "positive", "scaling"),
    [
        ("Status", "bad", {}),
        ("Status", "good", {"base_score": 100, "base_odds": 2.5, "points_to_double": 4}),  # many reasons tie
        ("Price", None, {}),
    ],
)
def test_scores_equal_a_reading_of_the_displayed_card(new_rows, target, positive, scaling):
    study = change_model(create_study(target, positive), **scaling)
    grid, settings = scorecard.build_card_grid(study, exact=True), study.analysis.model
    cells = [
        [format_cell(cell, column.format) for cell, column in zip(row, grid.columns, strict=True)] for row in grid.rows
    ]
    categories = {field.name: field.categories for field in study.fields if field.is_categorical}
    scores = study.model.score(new_rows)
    assert scores["reason_3"].notna().any() and scores["reason_3"].isna().any()
    for row, score in zip(new_rows.to_dict("records"), scores.to_dict("records"), strict=True):
        total, reasons = read_card(cells, row, categories, 1 if study.is_regression else -1)
        assert score["points"] == float(total)
        actual_reasons = [score[f"reason_{rank}"] for rank in (1, 2, 3) if pd.notna(score[f"reason_{rank}"])]
        assert actual_reasons == reasons
        if study.is_regression:
            assert score["prediction"] == float(total)
        else:
            odds = settings.base_odds * 2 ** ((float(total) - settings.base_score) / settings.points_to_double)
            assert score["probability"] == pytest.approx(1 / (1 + odds), rel=1e-12)
    if positive:
        rates = (study.model.score(table := pd.read_csv(CREDIT))["points"] > scores["points"].median()).rename("high")
        rates = (table[target] == positive).groupby(rates).mean()
        assert rates[True] < rates[False] - 0.2


@pytest.mark.parametrize("target", ["Status", "Price"])
def test_each_line_has_the_evidence_of_its_rows(target):
    study = create_study(target)
    table, holdout = study.evidence.list_rules("lowest_rate"), study.holdout
    outcomes = holdout.labels if study.is_regression else holdout.labels == study.positive
    is_covered = np.zeros(len(holdout), np.bool_)
    for number, row in table.iterrows():
        matches = match_conditions(study.model.rule(number).conditions, holdout.inputs)
        is_covered |= matches
        assert (row["holdout_rows"], row["holdout_running"]) == (matches.sum(), is_covered.sum())
        assert row["holdout_hits"] == pytest.approx(outcomes[matches].sum())
        if is_covered.any():
            assert row["holdout_running_rate"] == pytest.approx(outcomes[is_covered].mean())


@pytest.mark.parametrize("target", ["Status", "Price"])
def test_rule_tables_and_one_row_add_up_to_the_score(new_rows, target):
    study = create_study(target)
    listed, document = study.model.rules().set_index("rule")["points"], json.loads(rule_files.to_json(study))
    assert all(entry["points"] == listed[entry["rule"]] for entry in document["rules"])
    assert document["base_points"] == listed[0]
    for row, points in zip(new_rows.head(10).to_dict("records"), study.model.score(new_rows)["points"], strict=False):
        numbers = [item.number for item in explain_row(study.model, row).reason.items if item.is_met]
        assert listed[[0, *numbers]].sum() == pytest.approx(points)


def test_scaling_refits_nothing():
    study = create_study()
    assert study.model
    rescaled = change_model(study, base_score=800, points_to_double=40)
    assert rescaled.is_cached("_unedited_fit") and rescaled.analysis.has_same_training_settings(study.analysis)
    assert rescaled.get_step_key("comparison") == study.get_step_key("comparison")
    assert np.abs(rescaled.model.scorecard.line_points - 2 * study.model.scorecard.line_points).max() == 1


def test_constraints_do_not_regrow_a_tree():
    study = change_model(create_study(), method="cart")
    constrained = change_model(study, omitted_fields=["Job"], interactions=False)
    assert constrained.get_step_key("learner") == study.get_step_key("learner")


@pytest.mark.parametrize("target", ["Status", "Price"])
def test_a_stored_card_is_used_without_training_unless_the_table_differs(target, tmp_path):
    study = create_study(target)
    model = parse_model(serialize_model(study.model))
    restored = change_model(restore_model(Study(CREDIT, study.analysis), model), base_score=700)
    assert scorecard.build_card_grid(restored) == scorecard.build_card_grid(change_model(study, base_score=700))
    assert not restored.is_cached("learner")
    frame = pd.read_csv(CREDIT)
    frame.assign(Price=frame["Price"] + 1, Seniority=frame["Seniority"] + (target == "Status")).to_csv(
        tmp_path / "changed.csv", index=False
    )
    assert restore_model(Study(tmp_path / "changed.csv", study.analysis), model) is None


def test_a_cutoff_in_points_flags_the_rows_at_or_below_it():
    study = create_study()
    cutoff = study.model.scorecard.scaling.choose_cutoff(510)
    study = study.under(study.analysis.with_setting("evaluation.cutoff", cutoff))
    scores = study.model.score(pd.read_csv(CREDIT))
    assert ((scores["prediction"] == "bad") == (scores["points"] <= 510)).all()
    assert "510 points or fewer" in scorecard.build_warnings(study)[0].text


def test_cross_validation_refits_the_card():
    study = create_study()
    folds = study.under(study.analysis.with_setting("partition.scheme", "folds"))
    assert assess(folds).judged.ranking.auc == pytest.approx(assess(study).judged.ranking.auc, abs=0.03)


def test_three_classes_get_a_message_and_are_compared_without_the_scorecard():
    study = create_study("Job")
    with pytest.raises(DataError, match="two classes"):
        assert study.model
    assert "scorecard" not in {variant.method for variant in study._variants}


def test_a_forced_field_overrules_screening():
    study = create_study()
    dropped = study.under(study.analysis.with_setting("screening.overrules", [("Age", False)]))
    assert "Age" not in dropped.model.list_tested_names()
    edited = dropped.under(dropped.analysis.with_setting("bins.fields", [{"field": "Age", "cuts": [30]}]))
    assert "does not use your bins of Age" in scorecard.build_warnings(edited)[0].text
    assert "Age" in change_model(dropped, forced_fields=["Age"]).model.list_tested_names()


def test_an_edit_of_a_tree_does_not_apply_to_the_card():
    study = create_study()
    split = Edit(place=(), branches=(NamedCondition(field="Age", high=30), NamedCondition(field="Age", low=30)))
    edited = study.under(study.analysis.but(edits=(split,)))
    assert scorecard.build_card_grid(edited) == scorecard.build_card_grid(study)


def test_a_constraint_that_cannot_apply_is_not_claimed():
    directions = [("Age", "falling"), ("Job", "rising"), ("Incme", "falling")]
    study = change_model(create_study(), directions=directions, omitted_fields=["Prize"])
    assert scorecard.describe_constraints(study) == "Falling: Age"
    assert scorecard.build_warnings(study)[0].text.endswith(": Job, Incme, Prize.")
