"""Counts on all rows are stored with the analysis, lapse with what they depend on, and are labelled."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.all_rows.stored import compute_digest, create_count
from analytics.core.frozen import Frozen
from analytics.core.progress import CancelledError, Progress, track_progress
from analytics.databases.address import parse_address
from analytics.databases.snapshots import create_snapshot
from analytics.report.privacy import redact_settings
from analytics.report.sections import importance, quality, tests
from analytics.settings_file import parse_settings, pin_settings, settings_json
from analytics.study.settings_merge import merge_settings
from tests.databases import servers
from tests.databases.customers import create_customers


def open_sample(directory, frame, max_rows=500, key=None, **settings):
    database = servers.DuckDB(directory)
    database.load_frame(frame)
    with database.connect() as connection:
        create_snapshot(connection, "customers", directory / "sample.parquet", max_rows=max_rows, key=key)
    return Study(directory / "sample.parquet", Analysis(**settings), address=parse_address(database.url))


def count_fields(study):
    return study.count_all_rows(study.audit_request, study.relation_request)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    frame = create_customers().assign(phone=13_800_000_000 + 7_919 * np.arange(3_000))
    return open_sample(tmp_path_factory.mktemp("counts"), frame, key="customer_id")


@pytest.fixture(scope="module")
def counted(sample):
    return count_fields(sample)


def list_current(study):
    return [request.name for request in (study.audit_request, study.relation_request) if study.get_count(request)]


def dump_blocks(blocks):
    return "".join(block.model_dump_json() for block in blocks)


def test_counts_survive_a_settings_file_with_the_database_away(counted):
    reopened = Study(counted.source, parse_settings(settings_json(pin_settings(counted))))
    assert list_current(reopened) == ["audit", "relations"]
    assert quality.build_blocks(reopened) == quality.build_blocks(counted)


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("model.max_depth", 2, ["audit", "relations"]),
        ("screening.overrules", [("area", False)], ["audit", "relations"]),
        ("naming.labels", [{"field": "area", "label": "Region"}], ["audit", "relations"]),
        ("partition.seed", 2, ["audit"]),
        ("partition.share", 0.4, ["audit"]),
        ("preparation.filters", [{"field": "tenure", "high": 500}], ["audit"]),  # it drops no row of the sample
        ("preparation.drop_duplicates", True, ["audit"]),
        ("preparation.most_missing", 0.9, ["audit"]),
        ("preparation.changes", [{"name": "tenure", "missing_codes": ["999"]}], []),
        ("preparation.changes", [{"name": "area", "merges": [("010", "021")]}], []),
        ("preparation.changes", [{"name": "tenure", "kind": "category"}], []),
        ("preparation.formulas", [{"name": "years", "expression": "tenure / 12"}], []),
        ("preparation.merge_target_spellings", False, []),
        ("target", "area", []),
    ],
)
def test_count_lapses_exactly_when_a_setting_can_change_it(counted, path, value, expected):
    changed = counted.under(counted.analysis.with_setting(path, value))
    assert list_current(changed) == expected


def test_counts_do_not_apply_to_another_table(counted, tmp_path):
    other = open_sample(tmp_path, create_customers(seed=1).assign(phone=1))
    assert list_current(other.under(counted.analysis)) == []
    create_customers().to_csv(path := tmp_path / "customers.csv", index=False)
    file_study = Study(path, counted.analysis)
    assert list_current(file_study) == []
    assert "sample" not in dump_blocks(quality.build_blocks(file_study))
    with pytest.raises(DataError, match="not a sample"):
        file_study.count_all_rows()


def test_edited_or_malformed_count_is_not_shown(counted):
    document = json.loads(settings_json(counted.analysis))
    stored = document["analysis"]["all_rows"][1]
    stored["result"] = stored["result"].replace('"row_count":3000', '"row_count":3001')
    assert list_current(counted.under(parse_settings(json.dumps(document).encode()))) == ["relations"]
    stored["digest"] = "none"
    with pytest.raises(DataError, match=r"damaged at analysis\.all_rows"):
        parse_settings(json.dumps(document).encode())
    wrong_type = create_count("audit", counted.audit_request.digest, counted.analysis.partition, ())
    assert list_current(counted.under(counted.analysis.but(all_rows=[wrong_type]))) == []


def test_counts_hold_no_text_and_no_private_number(counted):
    text = "".join(count.result for count in counted.analysis.all_rows)
    assert not any(value in text for value in ("gold", "基础", "C00", "13800", "1382"))
    assert counted.get_count(counted.audit_request).result.fields["phone"].distinct == 3_000
    assert redact_settings(counted).all_rows == ()


def test_two_tabs_counts_are_merged_and_a_new_count_replaces_the_old(sample, counted):
    ours, theirs = (sample.analysis.but(all_rows=[count]) for count in counted.analysis.all_rows)
    merged, conflicts = merge_settings(sample.analysis, ours, theirs, prefer_ours=False)
    assert (list_current(sample.under(merged)), conflicts) == (["audit", "relations"], [])
    assert len(counted.count_all_rows(counted.audit_request).analysis.all_rows) == 2


def test_each_figure_names_its_basis(sample, counted):
    def list_figures(study):
        return {item.label: item.value for item in quality.build_blocks(study)[1].items}

    assert list_figures(sample)["Rows (sample)"] == len(sample.table.frame)
    assert list_figures(counted)["Rows (all rows)"] == 3_000
    assert list_figures(counted)["Outliers (sample)"] == list_figures(sample)["Outliers (sample)"]
    for section in (quality, tests, importance):
        before, after = (dump_blocks(section.build_blocks(study)) for study in (sample, counted))
        assert "Sample: " in before and "All rows: counted" not in before and "(all rows)" not in before
        assert "All rows: counted" in after and "(all rows)" in after
    assert "Levene's p (sample)" in dump_blocks(tests.build_blocks(counted))
    pair = dump_blocks(block for row in tests.build_pair_rows(counted, "area", "tenure") for block in row)
    assert "Sample: " in pair and "All rows" not in pair


def test_correlation_page_keeps_the_ranks_and_the_density_of_the_sample(sample):
    study = count_fields(sample.under(Analysis(target="tenure")))
    text = dump_blocks(block for row in tests.build_pair_rows(study, "joined", "tenure") for block in row)
    assert "Spearman's ρ (sample)" in text and "all 3,000 rows" in text


def test_screening_tests_allow_for_repeated_customers(tmp_path):
    frame = create_customers(600).assign(customer_id=[f"C{number}" for number in range(600)])
    study = count_fields(open_sample(tmp_path, pd.concat([frame] * 5), max_rows=1_000))
    uncorrected = study.get_count(study.relation_request).result.training_tests["tenure"].statistic
    assert importance.label_fields(study)["statistic"]["tenure"] == pytest.approx(uncorrected / 5)


def test_partition_that_the_engine_cannot_repeat_leaves_screening_on_the_sample(tmp_path):
    study = count_fields(open_sample(tmp_path, create_customers(), max_rows=1_400, key=""))
    assert study.get_count(study.relation_request).result.training_count is None
    assert "(all rows)" not in dump_blocks(importance.build_blocks(study))
    assert "(all rows)" in dump_blocks(tests.build_blocks(study))


@pytest.mark.parametrize(("table_count", "message"), [(1, "These were not: calls"), (2, "appended rows of more")])
def test_related_file_is_refused(sample, tmp_path, table_count, message):
    create_customers()[["customer_id"]].assign(minutes=1).to_csv(path := tmp_path / "calls.csv", index=False)
    tables = [
        {"name": "calls", "file": "calls"},
        {"name": "more", "file": "calls", "relation": "append", "append_to": "calls"},
    ]
    with pytest.raises(DataError, match=message):
        replace(
            sample, analysis=Analysis(recipe={"tables": tables[:table_count]}), attachments={"calls": path}
        ).count_all_rows()


def test_cancel_stops_the_count(sample):
    request = sample.audit_request
    with track_progress(Progress()) as progress, pytest.raises(CancelledError):
        progress.cancel()
        sample.count_all_rows(request)


def test_table_too_wide_to_compare_rows_is_counted(tmp_path):
    rng = np.random.default_rng(0)
    columns = {f"x{index}": rng.integers(0, 9, 150) if index % 9 else rng.choice([*"abc"], 150) for index in range(410)}
    frame = pd.DataFrame(columns | {"churn": rng.choice(["yes", "no"], 150)})
    study = count_fields(open_sample(tmp_path, frame, max_rows=100, key="", partition={"scheme": "folds"}))
    assert len(study.get_count(study.relation_request).result.tests) == 410
    assert quality.label_audit(study).table["mean"]["x409"] == pytest.approx(frame["x409"].mean())
    assert "Duplicate rows (sample)" in dump_blocks(quality.build_blocks(study))
    with pytest.raises(DataError, match="at most 400 fields"):
        count_fields(study.under(study.analysis.with_setting("preparation.drop_duplicates", True)))


def test_a_digest_follows_values_and_not_added_defaults():
    class Settings(Frozen):
        size: int = 1

    class NewerSettings(Settings):
        added: bool = False

    assert compute_digest([Settings(size=2)]) == compute_digest([NewerSettings(size=2)])
    values = [Settings(), Settings(size=2), NewerSettings(added=True), np.inf, -np.inf, None, np.array([np.inf])]
    assert len({*map(compute_digest, values), compute_digest(np.array([-np.inf]))}) == len(values) + 1
