"""A study's reuse of results, edits, presets and explanations."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.evaluation.rule_evidence import Mark
from analytics.explain.row_lookup import find_rows
from analytics.explain.tree_view import TreeView
from analytics.export.dot import build_full_dot, render_dot
from analytics.learners.edits import create_binary_split
from analytics.learners.registry import METHODS
from analytics.models.conditions import Condition
from analytics.models.node_paths import to_named_condition, to_node_path
from analytics.models.stored_conditions import Edit
from analytics.report import rule_files
from analytics.report.sections import rules, tree
from analytics.study.diagnostics import find_one_leaf_remedy
from analytics.tables.settings import FieldChange
from dashboard.views.panels.node_blocks import (
    build_pruning_blocks,
    build_split_blocks,
    get_conditions,
)
from dashboard.views.panels.node_calculations import build_gain_blocks
from dashboard.views.panels.one_row_blocks import build_explanation_blocks

DATA = Path(__file__).parents[2] / "data"


def with_setting(study, path, value):
    return study.under(study.analysis.with_setting(path, value))


def make_study(frame, directory, **settings):
    frame.to_csv(directory / "table.csv", index=False)
    return Study(directory / "table.csv", Analysis(target=frame.columns[-1], **settings))


def get_text(blocks):
    return " ".join(block.model_dump_json() for block in blocks)


@pytest.fixture
def credit():
    return Study(DATA / "credit_data.csv", Analysis(target="Status"))


@pytest.fixture
def classroom():
    return with_setting(Study(DATA / "textbook_churn.csv"), "model.method", "textbook")


def test_size_setting_reuses_the_learner(credit):
    pruned = with_setting(credit, "model.prune_confidence", 0.99)
    assert pruned.learner is credit.learner
    assert pruned.model.size < credit.model.size


@pytest.mark.parametrize(
    ("path", "value"),
    [("target", "Records"), ("positive", "good"), ("partition.seed", 5), ("model.max_depth", 2), ("model.rules", True)],
)
def test_changed_setting_matches_a_fresh_study(credit, path, value):
    before = rule_files.to_json(credit)
    later = with_setting(credit, path, value)
    assert rule_files.to_json(later) == rule_files.to_json(Study(credit.source, later.analysis)) != before


def test_model_is_independent_of_the_holdout(credit, tmp_path):
    frame = pd.read_csv(credit.source)
    holdout = credit.prepared.rows[credit.split.holdout]
    frame.loc[holdout, ["Income", "Seniority"]] = np.random.default_rng(0).integers(0, 40, (len(holdout), 2))
    frame.to_csv(tmp_path / "other.csv", index=False)
    other = Study(tmp_path / "other.csv", credit.analysis)
    assert other.screening.table["p_value"].tolist() == credit.screening.table["p_value"].tolist()
    assert other.model.rules().equals(credit.model.rules())


def test_a_stored_model_is_used_until_a_setting_that_it_depends_on_changes(credit):
    stump = with_setting(credit, "model.max_depth", 1).model
    reopened = Study(credit.source, credit.analysis, stored=(credit.analysis, stump))
    assert with_setting(reopened, "question", "Who defaults?").model.predictor is stump.predictor
    assert with_setting(reopened, "model.prune_confidence", 0.9).model.size > stump.size


def test_worked_gain_matches_the_textbook(classroom):
    age = classroom.score_splits(0).candidates[0]
    text = get_text(build_gain_blocks(classroom, age))
    assert "9/14·log₂(9/14)" in text
    assert "0.940 − 0.694 = 0.247" in text
    assert "年龄 wins" in get_text(build_split_blocks(classroom, 0))


TREE_METHODS = [method for method in METHODS if method != "scorecard"]


@pytest.mark.parametrize("method", TREE_METHODS)
def test_every_node_has_split_and_pruning_explanations(credit, method):
    study = with_setting(with_setting(credit, "model.method", method), "model.max_depth", 3)
    assert study.score_splits(0).chosen_field == study.tree.field[0]
    for index in range(len(study.tree.field)):
        assert build_split_blocks(study, index)[0].text
        assert build_pruning_blocks(study, index)[0].text
        assert (
            study.select_matching_rows(get_conditions(study, index))["Partition"] == "training"
        ).sum() == study.tree_view.counts[index].sum()


@pytest.mark.parametrize("method", TREE_METHODS)
@pytest.mark.parametrize(("name", "first"), [("Income", 100.0), ("Home", ["owner", "rent"])])
def test_manual_split_regrows_subtrees_and_keeps_every_row(credit, method, name, first):
    study = with_setting(credit, "model.method", method)
    field = [field.name for field in study.fields].index(name)
    branches = create_binary_split(study.training, study.tree, 0, field, first)
    edited = with_setting(
        study, "edits", (Edit(place=(), branches=tuple(to_named_condition(each, study.fields) for each in branches)),)
    )
    assert edited.tree.field[0] == field
    assert edited.model.size > 2
    assert edited.tree.counts[edited.tree.find_leaves()].sum(axis=0) == pytest.approx(study.tree.counts[0], rel=1e-3)
    assert edited.tree_view.counts[1].sum() >= branches[0].match_rows(study.training.inputs).sum()
    assert "Split by hand" in get_text(tree.build_blocks(edited))
    assert with_setting(edited, "edits", ()).model is study.model


def test_leaf_edit_survives_a_size_change(credit):
    place = to_node_path(get_conditions(credit, 1), credit.fields)
    edited = with_setting(with_setting(credit, "edits", (Edit(place=place),)), "model.prune_confidence", 0.8)
    assert credit.tree.child_count[1] > 0
    assert edited.tree.child_count[1] == 0
    assert edited.tree_view.edited == {1}


def test_edit_of_an_absent_node_is_kept_and_marked(credit):
    lost = Edit(place=to_node_path([Condition(0, high=-5.0)], credit.fields))
    assert "Not in effect" in get_text(tree.build_edit_blocks(with_setting(credit, "edits", (lost,))))


def test_a_split_on_categories_that_were_since_merged_is_not_applied(credit):
    home = [field.name for field in credit.fields].index("Home")
    branches = create_binary_split(credit.training, credit.tree, 0, home, ["owner"])
    edited = with_setting(
        credit, "edits", (Edit(place=(), branches=tuple(to_named_condition(each, credit.fields) for each in branches)),)
    )
    merge = FieldChange(name="Home", merges=(("rent", "tenant"), ("priv", "tenant")))
    assert edited.edited.applied == (True,)
    assert with_setting(edited, "preparation.changes", (merge,)).edited.applied == (False,)


@pytest.mark.parametrize("method", ["c50", "textbook"])
def test_regrowing_under_the_original_split_gives_a_similar_size(credit, method):
    study = with_setting(credit, "model.method", method)
    own = next(each for each in study.score_splits(0).candidates if each.field == study.tree.field[0])
    edit = Edit(place=(), branches=tuple(to_named_condition(each, study.fields) for each in own.branches))
    assert with_setting(study, "edits", (edit,)).model.size <= 1.3 * study.model.size


def test_split_with_an_empty_branch_is_rejected(credit):
    with pytest.raises(DataError, match="without rows"):
        create_binary_split(credit.training, credit.tree, 0, 0, 1e9)


def make_rare_class_table():
    random = np.random.default_rng(3)
    risk = random.integers(0, 10, 6000)
    left = np.where(random.random(6000) < np.where(risk > 7, 0.2, 0.02), "yes", "no")
    return pd.DataFrame({"risk": risk, "noise": random.normal(size=6000), "left": left})


def test_rare_class_is_balanced_and_counts_are_unweighted(tmp_path):
    study = make_study(make_rare_class_table(), tmp_path)
    assert study.settings.class_weight == "balanced"
    assert "balanced classes" in get_text(tree.build_blocks(study))
    assert study.evidence.leading().iloc[0]["holdout_lift"] > 2
    assert study.tree_view.counts[0].tolist() == np.bincount(study.training.labels).tolist()


def test_one_leaf_remedy_gives_a_split(tmp_path):
    study = make_study(make_rare_class_table(), tmp_path, presets=False)
    assert tree.is_one_leaf(study)
    assert not tree.is_one_leaf(study.under(find_one_leaf_remedy(study).apply_changes(study.analysis)))


def test_rules_learned_from_noise_are_marked(tmp_path):
    random = np.random.default_rng(4)
    frame = pd.DataFrame(random.normal(size=(4000, 4)), columns=list("abcd")).assign(y=random.choice(["n", "y"], 4000))
    study = with_setting(with_setting(make_study(frame, tmp_path), "model.method", "cart"), "model.complexity", 0)
    assert (study.evidence.table["mark"] == Mark.HOLDS).mean() < 0.1


def test_pruned_branches_partition_the_rows_of_a_leaf(credit):
    study = with_setting(credit, "model.prune_confidence", 0.99)
    view = study.tree_view
    below = {leaf: study.pruned_branches.list_branches(leaf) for leaf in study.tree.find_leaves()}
    assert any(below.values())
    for leaf, ghosts in below.items():
        assert len(ghosts) != 1
        assert sum(sum(counts) for _text, counts, _mean in ghosts) <= view.counts[leaf].sum()


def test_serialized_view_gives_the_same_dot(credit):
    view = credit.tree_view
    assert build_full_dot(TreeView.from_dict(json.loads(json.dumps(view.to_dict())))) == build_full_dot(view)


def test_special_characters_are_escaped_in_drawings(tmp_path):
    levels = ["<5>", "back\\", "a\\N", '"q"', "R&D", "高端"]
    frame = pd.DataFrame({"<p>": levels * 10, "y": ["a", "b"] * 30})
    study = with_setting(make_study(frame, tmp_path), "model.method", "textbook")
    drawn = list(ElementTree.fromstring(render_dot(study.model.to_dot())).itertext())
    assert all(any(line.startswith(f"<p> is {level}") for line in drawn) for level in levels)
    assert "\\<5\\>" in rule_files.to_markdown(study)


@pytest.mark.parametrize(("path", "value"), [("model.rules", False), ("model.rules", True), ("model.trials", 3)])
def test_one_row_is_explained_with_the_models_prediction(credit, path, value):
    study = with_setting(credit, path, value)
    for number in (1, 30, 144):
        row = find_rows(study.prepared, None, str(number))
        assert f"Status is {study.model.score(row)['prediction'].item()}." in get_text(
            build_explanation_blocks(study, dict(row.iloc[0]))
        )
    assert build_explanation_blocks(study, {})
    with pytest.raises(DataError, match="No row has"):
        find_rows(study.prepared, None, "99999")


def test_rule_name_and_note_are_exported(credit):
    number = credit.evidence.leading().index[0]
    note = rules.get_note(credit, credit.model.rule(number)).but(name="=1+2", note="打电话")
    study = credit.under(credit.analysis.with_note(note))
    assert "'=1+2" in rule_files.to_csv(study).decode("utf-8-sig")
    assert json.loads(rule_files.to_json(study))["rules"][0]["note"] == "打电话"
