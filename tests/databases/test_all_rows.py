"""The counts and tests that an engine computes on all rows equal those of the same rows as a file."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analytics import Analysis, DataError, Study
from analytics.all_rows import moments, relations
from analytics.databases.address import parse_address
from analytics.databases.snapshots import create_snapshot
from analytics.report.sections import importance, quality
from analytics.stats.anova import Anova
from analytics.stats.chi_square import ChiSquare
from analytics.tables.snapshot import HashPartition
from tests.databases.customers import create_customers

AUDIT_COLUMNS = ["missing", "missing_share", "distinct", "infinite", "minimum", "maximum", "mean", "deviation"]


def compute_hashes(keys):
    return np.array([int(hashlib.md5(f"1:{key.lower()}".encode()).hexdigest()[:13], 16) for key in keys])


@pytest.fixture
def create_studies(database, tmp_path):
    """A function from tables and settings to the counted study of a sample, and the study of the same rows as files."""

    def create_studies(main, related=frozendict(), key="customer_id", max_rows=400, **settings):
        analysis, files, snapshots = Analysis(**settings), {}, {}
        for name, frame in {"customers": main, **related}.items():
            database.load_frame(frame, name)
            frame.to_csv(files.setdefault(name, tmp_path / f"{name}.csv"), index=False)
            with database.connect() as connection:
                path = snapshots[name] = tmp_path / f"{name}.parquet"
                create_snapshot(connection, name, path, key=key, max_rows=max_rows if name == "customers" else None)
        sample = Study(snapshots["customers"], analysis, attachments=snapshots, address=parse_address(database.url))
        assert sample.is_sample and len(sample.source_table.frame) < len(main) / 2
        counted = sample.count_all_rows(sample.audit_request, sample.relation_request)
        return counted, Study(files["customers"], analysis, attachments=files)

    return create_studies


def assert_same_audit(study, whole):
    audit, expected = quality.label_audit(study), whole.audit
    assert (audit.rows, audit.duplicate_rows) == (expected.rows, expected.duplicate_rows)
    counts = ["missing", "distinct"]
    pd.testing.assert_frame_equal(audit.table[counts], expected.table[counts])
    is_public = ~audit.table["private"] & ~expected.table["private"]
    is_public &= audit.table["kind"] == expected.table["kind"]  # a Boolean is a number in SQLite and MariaDB
    pd.testing.assert_frame_equal(
        audit.table.loc[is_public, AUDIT_COLUMNS], expected.table.loc[is_public, AUDIT_COLUMNS], rtol=1e-9
    )


def assert_same_tests(study, whole, required_names=()):
    counts = study.get_count(study.relation_request).result
    assert counts.row_count == len(whole.prepared.frame)
    assert counts.tests and set(required_names) <= set(counts.tests)
    for name in study.relation_request.inputs[0]:
        if name not in counts.tests:
            with pytest.raises(DataError, match="Not testable"):
                whole.run_pair_test(name, whole.target)
            continue
        test, expected = counts.tests[name], whole.run_pair_test(name, whole.target)
        statistic = expected.statistic if isinstance(expected, ChiSquare | Anova) else expected.r
        assert test.row_count == expected.rows, name
        assert test.compute_statistic_and_p() == pytest.approx((statistic, expected.p_value), rel=1e-7, abs=1e-12), name


def create_messy_customers():
    frame, rng = create_customers(2_000), np.random.default_rng(1)
    unsampled = np.argsort(-compute_hashes(frame["customer_id"]))[:40]
    frame["serial"] = 1e9 + rng.normal(0, 1, len(frame)).round(3) + 0.2 * (frame["churn"] == "yes")
    frame["is_vip"] = rng.random(len(frame)) < 0.3
    frame["has_card"] = rng.integers(0, 2, len(frame))
    frame["children"] = rng.integers(0, 2, len(frame))
    frame["grade"] = rng.choice([0.5, 1, 2, 99], len(frame))
    frame["income"] = rng.choice(["1,200", "950", " 3,400.5", "N/A", "-1"], len(frame))
    frame.loc[unsampled[:9], "套餐"] = ["GOLD", "new", "none"] * 3
    frame.loc[unsampled[9:14], "churn"] = ["YES", " No", "y es", "moved", "died"]
    frame.loc[unsampled[14:20], "children"] = 2
    frame.loc[unsampled[20:23], "grade"] = 7
    frame.loc[::97, "churn"] = None
    return pd.concat([frame, frame[::50]], ignore_index=True)


PREPARATION = {
    "changes": [
        {"name": "tenure", "missing_codes": ["0", "71"]},
        {"name": "income", "missing_codes": ["-1"]},
        {"name": "grade", "kind": "category", "missing_codes": ["99"], "merges": [("0.5", "low"), ("1", "low")]},
        {"name": "套餐", "merges": [("基础", "cheap"), ("it's free", "cheap")]},
        {"name": "area", "missing_codes": ["755"]},
    ],
    "formulas": [
        {"name": "fee per month", "expression": '"fee %" / tenure'},
        {"name": "size", "expression": "CASE WHEN tenure > 30 THEN 'old' WHEN 套餐 = 'cheap' THEN 'thrifty' END"},
    ],
    "filters": [
        {"field": "fee per month", "low": 20, "exclude": True},
        {"field": "joined", "low": pd.Timestamp("2020-03-01").timestamp()},
        {"field": "grade", "categories": ["2"], "exclude": True},
    ],
    "drop_duplicates": True,
    "most_missing": 0.2,
}


def test_class_target_after_every_step_of_preparation(create_studies):
    study, whole = create_studies(create_messy_customers(), target="churn", preparation=PREPARATION)
    assert len(whole.prepared.target.categories) > len(study.prepared.target.categories) == 2
    assert whole.audit.duplicate_rows == 40
    assert_same_audit(study, whole)
    assert_same_tests(study, whole, ["套餐", "serial", "joined", "is_vip", "has_card", "children", "grade", "size"])

    frame, tests = whole.prepared.frame, study.get_count(study.relation_request).result.tests
    assert (tests["has_card"].test, tests["children"].test) == ("chi-square", "ANOVA")
    table = pd.crosstab(frame["套餐"], frame["churn"])
    assert tests["套餐"].statistic == pytest.approx(stats.chi2_contingency(table, correction=False).statistic)
    groups = [group - 1e9 for _, group in frame["serial"].groupby(frame["churn"])]
    assert tests["serial"].compute_statistic_and_p() == pytest.approx(tuple(stats.f_oneway(*groups)))
    observed = study.get_counted_test("churn", "套餐").observed
    assert observed.loc["yes", "cheap"] == table.loc["cheap", "yes"]
    assert "Not in the sample (1)" in observed.columns
    means, expected = study.get_counted_test("joined", "churn").means(), whole.run_pair_test("joined", "churn").means()
    assert means.loc["yes"].tolist() == pytest.approx(expected.loc["yes"].tolist())


def test_numeric_target_by_a_formula_in_small_batches(create_studies, monkeypatch):
    monkeypatch.setattr(moments, "BATCH_SIZE", 4)
    monkeypatch.setattr("analytics.all_rows.audit._MAX_SHARED_VALUES", 100)
    monkeypatch.setattr("analytics.all_rows.audit._MAX_GROUPS", 4_000)
    formulas = [{"name": "revenue", "expression": '1e9 + "fee %" * tenure / 1000'}]
    study, whole = create_studies(create_customers(2_000), target="revenue", preparation={"formulas": formulas})
    assert_same_audit(study, whole)
    assert_same_tests(study, whole, ["套餐", "tenure", "joined"])
    frame = whole.prepared.frame
    expected = stats.pearsonr(frame["tenure"], frame["revenue"] - 1e9)
    test = study.get_counted_test("tenure", "revenue")
    assert (test.r, test.p_value, *test.interval) == pytest.approx((*expected, *expected.confidence_interval()))


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "fee %", "preparation": {"target_cuts": [50, 100.5]}},
        {"target": "fee %"},
        {"target": "level"},
    ],
    ids=["bands", "number", "whole numbers"],
)
def test_training_rows_are_those_of_the_hash_and_many_categories_are_pooled(create_studies, monkeypatch, settings):
    monkeypatch.setattr(relations, "MAX_LEVELS", 5)
    frame = create_customers(2_000).assign(customer_id=[f"C{number}" for number in range(2_000)])
    frame["level"] = frame["tenure"] // 24 + frame.index % 2
    frame["branch"] = [f"branch {number}" for number in np.random.default_rng(2).zipf(1.6, len(frame)) % 30]
    study, whole = create_studies(frame, **settings)
    assert_same_tests(study, whole, ["branch"])
    assert study.get_counted_test("branch", study.target) is None
    partition = study.analysis.partition
    frame["part"] = np.where(
        HashPartition(partition.share, partition.seed).match_holdout(compute_hashes(frame["customer_id"])),
        "test",
        "train",
    )
    frame.to_csv(whole.source, index=False)
    whole = Study(whole.source, whole.analysis.but(partition={"scheme": "column", "column": "part"}))
    assert study.get_count(study.relation_request).result.training_count == len(whole.split.train)
    columns, expected = ["test", "statistic", "p_value", "p_adjusted"], importance.label_fields(whole)
    pd.testing.assert_frame_equal(importance.label_fields(study).loc[expected.index, columns], expected[columns])


@pytest.mark.parametrize(
    "partition",
    [{"column": "area", "held_values": ["021"]}, {"column": "joined", "held_from": 1.65e9}],
    ids=["category", "date"],
)
def test_partition_by_a_column_with_a_weight(create_studies, partition):
    preparation = {"changes": [{"name": "tenure", "role": "weight"}]}
    study, whole = create_studies(
        create_customers(1_500),
        key="",
        target="churn",
        preparation=preparation,
        partition={"scheme": "column", **partition},
    )
    counts = study.get_count(study.relation_request).result
    assert (counts.row_count, counts.training_count) == (len(whole.labels), len(whole.split.train))


def create_events(customer_count=600):
    rng, count = np.random.default_rng(3), 5 * customer_count
    main = pd.DataFrame(
        {
            "customer_id": [f"C{number}" for number in range(customer_count)],
            "age": rng.integers(18, 70, customer_count),
            "observed": pd.to_datetime(
                rng.choice(np.array(["2024-05-15", "2024-06-30", "2024-09-20", None]), customer_count)
            ),
        }
    )
    events = pd.DataFrame(
        {
            "customer_id": rng.choice(main["customer_id"][: customer_count - 50], count),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 274, count), "D"),
            "minutes": rng.integers(0, 300, count),
        }
    )
    return main, events


def describe_recipe(**values):
    return {"tables": [{"name": "events", "file": "events", "windows": [3]}], "as_of": "2024-06-30"} | values


@pytest.mark.parametrize("unit", ["day", "month"])
def test_summaries_and_inactivity_after_each_customers_own_date(create_studies, unit):
    main, events = create_events()
    if unit == "month":
        events["day"] = events["day"].dt.strftime("%Y%m").astype(int)
    recipe = describe_recipe(as_of_column="observed", activity_target={"table": "events", "days": 60})
    study, whole = create_studies(main, {"events": events}, max_rows=200, recipe=recipe)
    assert 0 < len(whole.labels) < len(main) and study.recipe_plan.tables[0].time_unit == unit
    assert_same_audit(study, whole)
    assert_same_tests(study, whole)


def test_target_from_a_dated_list_of_leavers(create_studies):
    main, events = create_events()
    leavers = events.drop_duplicates("customer_id")[:300][["customer_id", "day"]]
    recipe = {"tables": [{"name": "churned", "file": "churned", "relation": "flag"}], "as_of": "2024-03-31"}
    study, whole = create_studies(main, {"churned": leavers}, max_rows=200, recipe=recipe)
    assert [rule.kind for rule in study.table_source.outcome_rules.values()] == ["listed"]
    assert_same_audit(study, whole)
    assert_same_tests(study, whole)


@pytest.mark.parametrize(
    ("kind", "is_lasting"), [("agreed", False), ("event", False), ("event", True), ("first", False)]
)
def test_collapsed_table_whose_target_is_in_its_later_rows(create_studies, kind, is_lasting):
    _, events = create_events(400)
    number = events["customer_id"].str[1:].astype(int)
    has_left = events["day"].dt.day_of_year > number if is_lasting else events["minutes"] < 60
    outcomes = {"agreed": number % 3 == 0, "event": has_left}
    events["churn"] = np.where(outcomes[kind], "yes", "no") if kind in outcomes else events["minutes"] % 3
    recipe = {"collapse": {"name": "customers", "windows": [90]}, "as_of": "2024-06-30"}
    study, whole = create_studies(events, max_rows=700, target="churn", recipe=recipe)
    rule = study.table_source.outcome_rules["churn"]
    assert (rule.kind, rule.is_lasting) == (kind, is_lasting)
    assert_same_audit(study, whole)
    assert_same_tests(study, whole)
    is_held_out = study.split.hash_partition.match_holdout(compute_hashes(whole.prepared.frame["customer_id"]))
    assert study.get_count(study.relation_request).result.training_count == np.count_nonzero(~is_held_out)


def test_changed_table_is_reported(create_studies, database):
    frame = create_customers(1_000)
    study, _ = create_studies(frame, target="churn")
    assert [block.style for block in quality.describe_scope(study)] == ["note"]
    database.load_frame(frame[:900].assign(extra=1))
    warning = quality.describe_scope(study.count_all_rows(study.audit_request))[1]
    assert "it had 1,000 rows then, and 900 when counted" in warning.text
    database.load_frame(frame.drop(columns="tenure"))
    with pytest.raises(DataError, match="now lacks tenure"):
        study.count_all_rows()
    with pytest.raises(DataError, match="Connect to"):
        replace(study, address=None).count_all_rows()
