"""A mutated file of a version 2 format ends in a result or a `DataError`. The seeds are the stored fixtures."""

import io
import json
import shutil
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pandas as pd
import pyarrow.parquet as pq
import pytest

from analytics import DataError, Study
from analytics.export.model_file import parse_model
from analytics.report.content import report
from analytics.report.sections import data, evaluation, quality, settings
from analytics.settings_file import parse_settings, settings_json
from analytics.study.stored_model import restore_model
from analytics.tables.related.settings import Relation, Statistic
from analytics.tables.snapshot import METADATA_KEY
from dashboard.storage import links
from dashboard.storage.analysis_file import unpack_analysis
from dashboard.storage.database import open_transaction
from tests.support.fuzzing import ROUNDS, mutate_document, mutate_file, run_fuzzer

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = FIXTURES / "models-2"


def open_study(store, name):
    saved = unpack_analysis(store, (FIXTURES / name).read_bytes())
    return Study(saved.source, saved.analysis, attachments=saved.attachment_paths)


@pytest.fixture
def related_study(store):
    return open_study(store, "analysis-2.ponkan")


@pytest.fixture
def sample_study(store):
    return open_study(store, "analysis-2-sample.ponkan")


def mutate_settings(rng, study, groups, words):
    """Return `study` under a settings file in which one of `groups`, or of the top-level values, is mutated."""
    document = json.loads(settings_json(study.analysis))
    group = rng.choice(groups)
    document["analysis"] |= mutate_document(rng, {group: document["analysis"][group]}, words)
    return study.under(parse_settings(json.dumps(document).encode()))


def test_recipes(related_study):
    words = [
        *related_study.source_table.frame,
        "month",
        "data_gb",
        "day",
        "usage",
        "churned",
        "usage.csv",
        "2024-04-15",
    ]
    words += [*get_args(Relation), *get_args(Statistic), {"table": "usage", "days": 30}, {"name": "customers"}]

    def check_recipe(rng):
        assert len(mutate_settings(rng, related_study, ["recipe"], words).prepared.frame)

    run_fuzzer(check_recipe, ROUNDS // 2)


def test_bins(related_study):
    def check_bins(rng):
        study = mutate_settings(rng, related_study, ["bins"], [*related_study.prepared.fields, ["annual"], [12]])
        for bins in study.analysis.bins.fields:
            with suppress(DataError):
                study.compute_bins(bins.field).to_frame()
        assert len(study.model.rules())

    run_fuzzer(check_bins, ROUNDS // 2)


@pytest.mark.parametrize("fixture_name", ["related_study", "sample_study"])
def test_settings(fixture_name, request):
    study = request.getfixturevalue(fixture_name)
    groups = [name for name in type(study.analysis).model_fields if name not in ("recipe", "bins")]
    groups += ["model", "policy", "preparation", "evaluation", "partition"] * 3

    def check_settings(rng):
        mutated = mutate_settings(rng, study, groups, list(study.prepared.fields))
        assert report(mutated).sections
        if not mutated.is_sample:
            mutated.build_action_list()

    run_fuzzer(check_settings, ROUNDS // 8)


def test_stored_counts(sample_study):
    """Each mutated result gets a matching digest, since it would otherwise be ignored unread."""
    digests = {request.name: request.digest for request in sample_study.iter_count_requests()}

    def check_count(rng):
        count, *others = rng.sample(sample_study.analysis.all_rows, len(digests))
        count = count.but(result=mutate_file(rng, count.result.encode()).decode(errors="replace"))
        count = count.but(digest=count.compute_digest(digests[count.name]))
        study = sample_study.under(sample_study.analysis.but(all_rows=[count, *others]))
        assert report(study).sections
        if not all(map(study.get_count, study.iter_count_requests())):
            raise DataError("The stored sample is damaged. Read the table from the database again.")

    run_fuzzer(check_count, ROUNDS // 4)


def test_snapshot_metadata(sample_study, tmp_path):
    table = pq.read_table(sample_study.source)

    def check_snapshot(rng):
        origin = mutate_file(rng, table.schema.metadata[METADATA_KEY], [*table.column_names, "postgres", "spark"])
        pq.write_table(table.replace_schema_metadata({METADATA_KEY: origin}), path := tmp_path / "loans.parquet")
        study = Study(path, sample_study.analysis)
        assert all(section.build_blocks(study) for section in (data, quality, evaluation, settings))

    run_fuzzer(check_snapshot, ROUNDS // 4)


def test_model_files():
    contents = {path.stem: path.read_bytes() for path in sorted(MODELS.glob("*.json"))}
    rows, customers, usage = (pd.read_csv(MODELS / f"{name}.csv") for name in ("rows", "customers", "usage"))

    def check_model(rng):
        name = rng.choice(list(contents))
        model = parse_model(mutate_file(rng, contents[name]))
        with suppress(DataError):
            if name == "related":
                assert len(model.score(customers, related=[usage], as_of="2024-06-30", force=True))
            else:
                assert len(model.score(rows)) == len(rows)
        for operation in (model.rules, model.to_dot, model.to_pmml, lambda: model.to_sql("t", "sqlite")):
            with suppress(DataError):
                operation()

    run_fuzzer(check_model, 2 * ROUNDS)


def test_analysis_files(store, related_study):
    with zipfile.ZipFile(FIXTURES / "analysis-2.ponkan") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def check_analysis(rng):
        name = rng.choice(["manifest.json", "model.json", "settings.json"])
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for member, content in (members | {name: mutate_file(rng, members[name])}).items():
                archive.writestr(member, content)
        saved = store.open_analysis(unpack_analysis(store, buffer.getvalue()).id)
        untrained = replace(related_study, analysis=saved.analysis)  # the same tables, and their cached results
        assert (restore_model(untrained, saved.load_model()) or untrained).assessment

    run_fuzzer(check_analysis, ROUNDS // 2)


def test_links(scratch_home):
    """Any change to the stored results is refused."""
    shutil.copytree(FIXTURES / "home-2", scratch_home, dirs_exist_ok=True)
    with open_transaction() as database:
        stored = [tuple(row) for row in database.execute("SELECT token, reports FROM links ORDER BY created")]

    def check_link(rng):
        token, original = rng.choice(stored)
        start = rng.randrange(len(original))
        content = original[:start] + rng.choice(["", "7", '"', original[start]]) + original[start + 1 :]
        with open_transaction(writing=True) as database:
            query = "UPDATE links SET reports = ?, created = ? WHERE token = ?"  # `created` is part of the cache key
            database.execute(query, [content, rng.random(), token])
        assert links.load_report(token, "en").sections and content == original

    run_fuzzer(check_link, ROUNDS // 2)
