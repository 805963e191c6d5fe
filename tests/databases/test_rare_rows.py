"""A model learns from further rows of a rare class, and its rates are still those of the whole table."""

import hashlib

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from analytics import Analysis, DataError, Study, read_database
from analytics.evaluation.folds import select_folds
from analytics.learners.registry import METHODS
from analytics.report.sections.presets import build_preset_notes
from analytics.study import rare_rows
from analytics.study.stored_model import restore_model
from tests.databases import servers

ROW_COUNT, SAMPLE_SIZE = 200_000, 6_000
ANALYSIS = Analysis(target="fraud", positive="yes")


def create_accounts(row_count=ROW_COUNT):
    """Return the table, with two rows per customer, and each row's true probability."""
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(
        {
            "customer_id": np.arange(row_count) // 2 + 100_000,
            "tenure": rng.integers(0, 100, row_count),
            "amount": rng.uniform(0, 1_000, row_count).round(1),
            "channel": rng.choice(["app", "branch", "web"], row_count),
            "noise": rng.normal(size=row_count).round(2),
            "month": rng.integers(1, 5, row_count),
            "churn": rng.choice(["yes", "no"], row_count),
        }
    )
    risk = 0.001 * np.where(frame["tenure"] < 20, 5, 1) * np.where(frame["amount"] > 750, 4, 1)
    risk = risk * np.where(frame["channel"] == "web", 2.5, 1)
    return frame.assign(fraud=np.where(rng.random(row_count) < risk, "yes", "no")), risk


@pytest.fixture(scope="module")
def accounts():
    return create_accounts()


def read_accounts(frame, directory):
    database = servers.DuckDB(directory)
    frame.to_parquet(directory / "accounts.parquet")
    database.execute(f"CREATE TABLE accounts AS FROM '{directory / 'accounts.parquet'}'")
    return read_database(database.url, "accounts", ANALYSIS, sample_size=SAMPLE_SIZE)


@pytest.fixture(scope="module")
def study(accounts, tmp_path_factory):
    return read_accounts(accounts[0], tmp_path_factory.mktemp("rare"))


def change_model(study, **model):
    return study.under(study.analysis.but(model=model))


def without_rare_rows(study):
    return study.under(study.analysis.with_setting("sample.uses_rare_rows", False))


@pytest.mark.parametrize(
    "model", [*({"method": method} for method in METHODS), {"trials": 3}, {"rules": True}], ids=str
)
def test_probabilities_are_those_of_the_whole_table(study, accounts, model):
    (frame, risk), model = accounts, change_model(study, **model).model
    totals = model.first_member.class_totals
    assert totals[1] / totals.sum() == pytest.approx(risk.mean(), rel=0.1)
    assert totals.sum() == pytest.approx(len(study.training), rel=0.01)
    if model.first_member.tree or model.scorecard:  # overlapping rules are not calibrated on any table
        probabilities, risk = model.score(frame[:20_000])["probability"].to_numpy(), risk[:20_000]
        assert probabilities.mean() == pytest.approx(risk.mean(), rel=0.1)
        is_high = probabilities > probabilities.mean()
        # Boosting averages its trees' rates, which draws both groups toward the mean.
        for rows in (is_high, ~is_high) if len(model.predictor.members) == 1 else ():
            assert probabilities[rows].mean() == pytest.approx(risk[rows].mean(), rel=0.25)


@pytest.mark.parametrize("method", ["c50", "scorecard"])
def test_the_model_ranks_better_than_on_the_sample_alone(study, accounts, method):
    frame, study = accounts[0][:60_000], change_model(study, method=method)
    with_rows, without_rows = (
        roc_auc_score(frame["fraud"] == "yes", item.model.score(frame)["probability"])
        for item in (study, without_rare_rows(study))
    )
    assert with_rows > without_rows + 0.05


def test_no_figure_is_measured_on_the_further_rows(study):
    plain = without_rare_rows(study)
    assert len(study.learning_cases) > len(study.training) + 500
    assert len(study.training) + len(study.holdout) == len(study.table.frame) == len(plain.prepared.frame)
    assert study.evidence.training.base == plain.evidence.training.base
    pd.testing.assert_series_equal(study.screening.fields["effect"], plain.screening.fields["effect"])
    tested_rows = np.concatenate([fold.test for fold in select_folds(study.learning_cases, study.positive)])
    assert sorted(tested_rows) == list(range(len(study.training)))


def test_every_training_row_of_the_class_is_learned_from_and_no_held_out_one(study, accounts):
    frame = accounts[0].query("fraud == 'yes'")
    hashes = np.array([int(hashlib.md5(f"1:{key}".encode()).hexdigest()[:13], 16) for key in frame["customer_id"]])
    expected = frame["amount"][~study.split.hash_partition.match_holdout(hashes)]
    cases = study.learning_cases
    amounts = cases.inputs.get_column([field.name for field in cases.fields].index("amount"))[cases.labels == 1]
    assert sorted(amounts) == sorted(expected)
    assert not np.isin(cases.groups[cases.is_extra], study.split.groups[study.split.train]).any()


def test_a_partition_by_a_column_holds_out_the_further_rows_too(study, accounts):
    study = study.under(study.analysis.but(partition={"scheme": "column", "column": "month", "held_from": 4}))
    assert study.learning_cases.labels.sum() == len(accounts[0].query("fraud == 'yes' and month < 4"))


def test_cross_validation_tests_on_the_sample(study):
    study = change_model(study.under(study.analysis.but(partition={"scheme": "folds", "folds": 3})), method="segment")
    model, cases = study.refit_without_rows(np.arange(0, len(study.labels), 3))
    totals = model.first_member.class_totals
    assert model.size > 4 and len(cases) == pytest.approx(len(study.labels) / 3, abs=1)
    assert totals[1] / totals.sum() < 0.01


@pytest.mark.parametrize(
    "changes",
    [
        {"target": "churn"},
        {"preparation": {"filters": [{"field": "tenure", "low": 10}]}},
        {
            "target": "large fraud",
            "positive": "1",
            "preparation": {"formulas": [{"name": "large fraud", "expression": "fraud = 'yes' AND amount > 500"}]},
        },
    ],
    ids=str,
)
def test_the_rows_lapse_with_the_target_or_the_filters(study, accounts, changes):
    changed = study.under(study.analysis.but(**changes))
    assert changed.learning_cases is changed.training
    assert changed.lacks_rare_rows == (changed.target != "churn")
    drawn = changed.draw_rare_rows()
    assert not drawn.lacks_rare_rows
    if changed.lacks_rare_rows:
        source = accounts[0]
        is_kept = source["tenure"] >= 10 if changed.target == "fraud" else source["tenure"] >= 0
        is_event = (source["fraud"] == "yes") & ((source["amount"] > 500) | (changed.target == "fraud"))
        cases = drawn.learning_cases
        assert np.average(cases.labels == drawn.positive, weights=cases.weights) == pytest.approx(
            is_event[is_kept].mean(), rel=0.1
        )


def test_the_rows_are_kept_through_other_changes_and_need_no_database(study):
    preparation = {
        "formulas": [{"name": "ratio", "expression": "amount / (tenure + 1)"}],
        "changes": [{"name": "channel", "merges": [("app", "web")]}],
    }
    offline = Study(study.source, study.analysis.but(preparation=preparation), attachments=study.attachments)
    cases = offline.learning_cases
    values = {field.name: cases.inputs.get_column(index) for index, field in enumerate(cases.fields)}
    assert len(cases) == len(study.learning_cases) and set(values["channel"]) == {0, 1}
    np.testing.assert_allclose(values["ratio"], values["amount"] / (values["tenure"] + 1))
    assert "also learns from" in build_preset_notes(offline)[0].text
    assert restore_model(Study(study.source, study.analysis, attachments=study.attachments), study.model)


def test_without_the_rows_the_sample_serves_and_says_so(study):
    offline = Study(study.source, study.analysis, attachments={study.analysis.sample.rare_rows_file: study.source})
    assert offline.lacks_rare_rows and "With the database connected" in build_preset_notes(offline)[0].text
    with pytest.raises(DataError, match="Connect first"):
        offline.draw_rare_rows()


def test_a_limit_on_the_rows_keeps_the_rate(study, accounts, monkeypatch):
    study = study.under(ANALYSIS)
    assert study.lacks_rare_rows  # the request is now made, for more rows than the limit allows
    monkeypatch.setattr(rare_rows, "MAX_CLASS_ROWS", 170)
    cases = study.draw_rare_rows().learning_cases
    assert 250 < cases.is_extra.sum() < 450
    assert np.average(cases.labels, weights=cases.weights) == pytest.approx(accounts[1].mean(), rel=0.15)


def test_screening_keeps_a_rare_flag_and_unseen_categories_give_nothing_away(tmp_path):
    frame, rng = create_accounts()[0], np.random.default_rng(5)
    frame["new_device"] = np.where(rng.random(len(frame)) < np.where(frame["fraud"] == "yes", 0.06, 0.01), "y", "n")
    frame["town"] = np.char.add("town ", rng.zipf(1.5, len(frame)).astype(str))
    study = read_accounts(frame, tmp_path)
    assert "new_device" in study.screening.kept and "new_device" not in without_rare_rows(study).screening.kept
    cases = study.learning_cases
    assert cases.inputs.get_column([field.name for field in cases.fields].index("town")).min() >= 0


def test_each_engine_draws_the_rows_with_their_related_fields(database):
    frame = create_accounts(8_000)[0].assign(customer_id=np.arange(8_000) + 100_000)
    leavers = frame.loc[(frame["tenure"] < 8) & (frame["channel"] == "web"), ["customer_id"]]
    calls = pd.DataFrame({"customer_id": np.repeat(frame["customer_id"], frame["month"]), "minutes": 2.5})
    database.load_frame(frame.drop(columns=["fraud", "churn"]))
    database.load_frame(leavers, "churned")
    database.load_frame(calls, "calls")
    study = read_database(database.url, "customers", related=["calls", "churned"], sample_size=1_500)
    fields = [study.prepared.fields[name] for name in study.prepared.inputs]
    cases = study.add_rare_rows(study._encode_cases(study.split.train, tuple(fields)))
    extra = cases.take(np.flatnonzero(cases.is_extra))
    values = {field.name: extra.inputs.get_column(index) for index, field in enumerate(fields)}
    assert study.target == "churned" and len(extra) > 90 and values["tenure"].max() < 8
    total_name = next(name for name in values if "minutes" in name and "total" in name.lower())
    np.testing.assert_allclose(values[total_name], values["month"] * 2.5)
