"""The sample of three tables: its files, what a default study finds in it, and its way through links and files."""

from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from analytics.messages import LANGUAGES, speaking
from analytics.study.analysis import Analysis
from analytics.study.stored_model import restore_model
from analytics.study.study import Study
from analytics.tables.samples import SAMPLES
from dashboard.storage import history, links
from dashboard.storage.analysis_file import pack_analysis, unpack_analysis
from dashboard.storage.database import get_tables_directory
from dashboard.storage.store import Store, Upload
from dashboard.storage.table_replacement import replace_related_file
from scripts.generate_subscription_sample import write_sample

(SAMPLE,) = (sample for sample in SAMPLES if sample.related_file_names)


def create_study():
    analysis = Analysis(target=SAMPLE.target, recipe=SAMPLE.build_recipe())
    return Study(SAMPLE.path, analysis, attachments=SAMPLE.attachments)


def restore_saved_model(saved):
    return restore_model(Study(saved.source, saved.analysis, attachments=saved.attachment_paths), saved.load_model())


@pytest.fixture(scope="module")
def study():
    return create_study()


@pytest.fixture
def saved(store, study):
    uploads = [Upload(key, path.name, path.read_bytes()) for key, path in SAMPLE.attachments.items()]
    created = store.create_analysis(SAMPLE.path.name, SAMPLE.path.read_bytes(), study.analysis, attachments=uploads)
    return store.save_model(created, study.model)


def test_the_script_writes_the_shipped_files(tmp_path):
    def read_files(directory):
        return {path.relative_to(directory): path.read_text() for path in directory.rglob("*.csv")}

    write_sample(tmp_path)
    assert read_files(tmp_path) == read_files(SAMPLE.path.parent)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_defaults_find_the_falling_data_use(language):
    with speaking(language):
        study = create_study()
    assert study.prepared.frame[study.target].value_counts().min() == len(
        pd.read_csv(SAMPLE.attachments["churned.csv"])
    )
    tested = {study.model.fields[index].name for index in study.model.list_tested_fields()}
    summaries = [field.summary for table in study.recipe_plan.tables for field in table.fields if field.name in tested]
    assert {(summary.column, summary.statistic) for summary in summaries} & {
        ("data_gb", "trend"),
        ("data_gb", "change"),
    }


def test_only_a_link_with_data_keeps_and_gives_the_related_tables(store, saved, study, monkeypatch):
    monkeypatch.setattr(history, "MAX_STEPS", 0)
    reader = Store("second")
    results_only = links.create_link(store, saved.id, study, "tree")
    with_data = links.create_link(store, saved.id, study, "tree", with_data=True)
    store.save_analysis(replace(saved, analysis=Analysis(), model_file=None))
    copy = links.copy_shared_analysis(reader, with_data.token)
    assert restore_saved_model(copy).model.rules().equals(study.model.rules())
    links.revoke_link(store, with_data.token)
    reader.open_analysis(copy.id).verify_files()
    reader.delete_analysis(copy.id)
    assert list(get_tables_directory().iterdir()) == [saved.source]
    assert "C00" not in links.load_report(results_only.token, "en").model_dump_json()


def test_the_model_of_an_analysis_file_is_restored_without_training(store, saved, study):
    restored = restore_saved_model(unpack_analysis(store, pack_analysis(saved)))
    assert restored.analysis == study.analysis and restored.available_model.rules().equals(study.model.rules())


def test_a_model_is_not_restored_over_other_related_rows(store, saved):
    newer = (SAMPLE.path.parent / "next_month" / "usage.csv").read_bytes()
    replaced = replace_related_file(store, saved, "usage", "usage.csv", newer)
    assert replaced.model_file is None
    assert restore_saved_model(replace(replaced, model_file=saved.model_file)) is None
    later = saved.analysis.with_setting("recipe.as_of", date(2024, 7, 31))
    assert restore_saved_model(replace(saved, analysis=later)) is None
