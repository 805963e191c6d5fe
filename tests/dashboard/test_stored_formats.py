"""Files written by each version. Add one for each new version of a format, and never change these."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest

from analytics import load_model
from analytics.explain.tree_view import TreeView
from analytics.report.html import to_html
from analytics.report.slides import to_slides
from analytics.report.workbook import to_workbook
from analytics.settings_file import load_settings
from analytics.study.stored_model import restore_model
from analytics.study.study import Study
from dashboard.storage import links
from dashboard.storage.analysis_file import unpack_analysis
from dashboard.storage.store import Store
from dashboard.storage.stored_tables import DamagedTableError, verify_table

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUESTION = "哪些客户会流失？"


def assert_is_the_stored_study(saved):
    assert saved.analysis == load_settings(FIXTURES / "settings-1.json")
    study = restore_model(Study(saved.source, saved.analysis), saved.load_model())
    assert study.analysis == saved.analysis
    assert len(study.prepared.frame) == 556 and study.model.size == 2
    customers = pd.DataFrame({"plan": ["basic", "basic"], "calls": [1, 6], "minutes": [200.0, 200.0]})
    assert list(study.model.score(customers)["prediction"]) == ["no", "yes"]


def test_settings_version_1():
    analysis = load_settings(FIXTURES / "settings-1.json")
    assert (analysis.question, analysis.model.costs, analysis.partition.seed) == (QUESTION, (("yes", "no", 2),), 7)
    assert analysis.preparation.filters[0].low == 120 and analysis.preparation.changes[0].merges
    assert analysis.edits[0].place[0].field == "calls" and analysis.rule_notes[0].name == "Frequent callers"


def test_analysis_file_version_1(store):
    imported = unpack_analysis(store, (FIXTURES / "analysis-1.ponkan").read_bytes())
    assert_is_the_stored_study(store.open_analysis(imported.id))


def test_a_version_1_table_that_is_damaged_after_the_migration_is_detected(scratch_home):
    shutil.copytree(FIXTURES / "home-1", scratch_home, dirs_exist_ok=True)
    store = Store("local")
    saved = store.open_analysis(store.list_entries()[0].id)
    verify_table(saved.source, saved.file_name)
    saved.source.write_bytes(saved.source.read_bytes()[:-100])
    with pytest.raises(DamagedTableError):
        verify_table(saved.source, saved.file_name)
    assert not store.list_entries()[0].has_table


def test_data_folder_version_1(scratch_home):
    shutil.copytree(FIXTURES / "home-1", scratch_home, dirs_exist_ok=True)
    store = Store("local")
    (entry,) = store.list_entries()
    assert_is_the_stored_study(store.open_analysis(entry.id))
    (link,) = links.list_links(store, entry.id)
    assert_is_the_stored_study(links.copy_shared_analysis(store, link.token))
    report = links.load_report(link.token, "zh_CN")
    (drawing,) = (block for section in report.sections for block in section.blocks if block.kind == "drawing")
    assert len(TreeView.from_dict(drawing.view).parents) == 3
    assert QUESTION in to_html(report)


def test_a_version_1_model_keeps_the_types_that_it_was_trained_with(store):
    """Its durations and its `90+` were categories or missing. The expected counts are those of version 1."""
    saved = unpack_analysis(store, (FIXTURES / "analysis-1-defaults.ponkan").read_bytes())
    untrained = Study(saved.source, saved.analysis)
    assert [untrained.columns.fields[name].kind for name in ("call", "hold", "overdue")] == ["number"] * 3
    study = restore_model(untrained, saved.load_model())
    assert [field.kind for field in study.model.fields] == ["category", "category", "number", "category", "category"]
    assert (len(study.prepared.frame), len(study.holdout), study.model.size) == (360, 109, 5)
    assert (study.model.predict(study.holdout.inputs).labels == study.holdout.labels).sum() == 65
    assert (study.model.score(pd.read_csv(saved.source))["prediction"] == "yes").sum() == 257


def restore_study(saved):
    """Return the study of `saved`. Its stored model must fit its tables without any change of settings."""
    untrained = Study(saved.source, saved.analysis, attachments=saved.attachment_paths)
    study = restore_model(untrained, saved.load_model())
    assert study.analysis == saved.analysis
    return study


def assert_has_stored_scores(model, name):
    directory = FIXTURES / "models-2"
    if name == "related":
        related = [directory / "usage.csv"]
        scores = model.score(pd.read_csv(directory / "customers.csv"), related=related, as_of="2024-06-30")
    else:
        scores = model.score(pd.read_csv(directory / "rows.csv"))
    actual, expected = pd.read_csv(io.StringIO(scores.to_csv(index=False))), pd.read_csv(directory / f"{name}.csv")
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-12, atol=0)


def assert_is_the_related_study(saved):
    assert saved.analysis.but(positive=None) == load_settings(FIXTURES / "settings-2.json")  # a link pins it
    study = restore_study(saved)
    assert (len(study.prepared.frame), study.model.size) == (299, 8)
    assert_has_stored_scores(study.annotated_model, "related")


def assert_is_the_sample_study(saved):
    study = restore_study(saved)
    assert (len(study.prepared.frame), study.source_table.origin.row_count, study.model.size) == (423, 4454, 5)
    counts = {request.name: study.get_count(request) for request in study.iter_count_requests()}
    assert {name for name, count in counts.items() if count} == {"audit", "relations", "model", "policy"}


def test_settings_version_2():
    analysis = load_settings(FIXTURES / "settings-2.json")
    assert (analysis.question, analysis.model.method, analysis.model.base_score) == (QUESTION, "scorecard", 500)
    assert analysis.recipe.tables[0].added[0].window == 3 and analysis.bins.fields[0].cuts == (12, 36)
    assert analysis.preparation.formulas[0].expression == "monthly_fee / (tenure_months + 1)"
    assert [rule.action for rule in analysis.policy.active_policy.rules] == ["call", "offer", "skip"]


@pytest.mark.parametrize(
    "name", ["tree", "rules", "boosted", "regression_tree", "scorecard", "numeric_scorecard", "policy", "related"]
)
def test_model_file_version_2(name):
    assert_has_stored_scores(load_model(FIXTURES / "models-2" / f"{name}.json"), name)


def test_analysis_file_version_2(store):
    assert_is_the_related_study(unpack_analysis(store, (FIXTURES / "analysis-2.ponkan").read_bytes()))
    assert_is_the_sample_study(unpack_analysis(store, (FIXTURES / "analysis-2-sample.ponkan").read_bytes()))


def test_data_folder_version_2(scratch_home):
    shutil.copytree(FIXTURES / "home-2", scratch_home, dirs_exist_ok=True)
    store = Store("local")
    saved = {entry.name: store.open_analysis(entry.id) for entry in store.list_entries()}
    assert_is_the_related_study(saved["customers"])
    assert_is_the_sample_study(saved["loans"])
    assert store.restore_history_state(saved["customers"], "undo").analysis.question == ""

    (link,) = links.list_links(store, saved["customers"].id)
    assert_is_the_related_study(links.copy_shared_analysis(store, link.token))
    report = links.load_report(link.token, "zh_CN")
    assert report.findings.scorecard and report.findings.policy and QUESTION in to_html(report)
    assert to_slides(report) and to_workbook(report)

    (link,) = links.list_links(store, saved["loans"].id)
    report = links.load_report(link.token, "en")
    (drawing,) = (block for section in report.sections for block in section.blocks if block.kind == "drawing")
    assert TreeView.from_dict(drawing.view).leaves[0] == 5 and "423 of 4,454" in report.sample_note
