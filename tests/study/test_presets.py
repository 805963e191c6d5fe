"""The default tree: presets chosen by cross-validation, the user's overrules, and version 1 settings."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from analytics import Analysis, C50Classifier, Study
from analytics.evaluation import preset_search
from analytics.evaluation.weak_fields import find_weak_fields
from analytics.messages import speaking
from analytics.report.sections.presets import build_preset_notes, describe_presets
from analytics.settings_file import parse_settings
from analytics.study import model_steps

DATA = Path(__file__).parents[2] / "data"


def make_loans(row_count=4000, seed=0):
    """About 14% default and no group is mostly bad. Of the many-valued fields, only `grade` matters."""
    random = np.random.default_rng(seed)
    grade, debt = random.integers(0, 12, row_count), random.random(row_count)
    is_bad = random.random(row_count) < 0.02 + 0.15 * (grade % 3 == 0) + 0.18 * (debt > 0.6)
    return pd.DataFrame(
        {
            "grade": [f"grade {chr(65 + code)}" for code in grade],
            "state": [f"state {code}" for code in random.integers(0, 40, row_count)],
            "debt": debt.round(3),
            "age": random.integers(20, 70, row_count),
            "y": np.where(is_bad, "bad", "good"),
        }
    )


def make_study(frame, directory, **settings):
    frame.to_parquet(path := directory / f"table{len(list(directory.iterdir()))}.parquet")
    return Study(path, Analysis(target="y", **settings))


def with_setting(study, path, value):
    return study.under(study.analysis.with_setting(path, value))


def get_holdout_auc(study):
    probabilities = study.model.predict(study.holdout.inputs).probabilities[:, study.positive]
    return roc_auc_score(study.holdout.labels == study.positive, probabilities)


def list_tested_names(study):
    return {study.fields[index].name for index in study.model.list_tested_fields()}


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    return make_study(make_loans(), tmp_path_factory.mktemp("loans"), positive="bad")


@pytest.fixture(scope="module")
def credit():
    return Study(DATA / "credit_data.csv", Analysis(target="Status", positive="bad"))


@pytest.fixture
def searches(monkeypatch):
    """The cases of each search that a study runs."""
    calls = []

    def record_search(cases, settings):
        calls.append(cases)
        return preset_search.search_presets(cases, settings)

    monkeypatch.setattr(model_steps, "search_presets", record_search)
    return calls


def test_a_weak_signal_gives_rules_where_own_defaults_give_one_leaf(loans):
    assert with_setting(loans, "presets", False).model.size == 1
    assert 3 <= loans.model.size <= 32 and get_holdout_auc(loans) > 0.68


def test_the_default_tree_is_smaller_and_ranks_no_worse_than_own_defaults(credit):
    own = with_setting(credit, "presets", False)
    assert credit.model.size <= 32 < own.model.size and get_holdout_auc(credit) >= get_holdout_auc(own)


def test_probabilities_keep_the_true_rate_under_balancing(loans):
    labels, probabilities, _ = loans.model.predict(loans.training.inputs)
    is_bad, risks = loans.training.labels == loans.positive, probabilities[:, loans.positive]
    assert loans.settings.class_weight == "balanced" and risks.mean() == pytest.approx(is_bad.mean(), abs=0.002)
    assert ((labels == loans.positive) == (risks > is_bad.mean())).all()
    assert (
        f"“bad” is predicted above the overall {is_bad.mean():.1%}, not above 50%" in build_preset_notes(loans)[0].text
    )


def test_the_estimator_reproduces_the_default_tree_from_the_stated_presets(tmp_path):
    frame = make_loans().drop(columns="state")
    study = make_study(frame, tmp_path)
    settings, rows = study.settings, frame.iloc[study.split.train]
    estimator = C50Classifier(class_weight=settings.class_weight, min_cases=settings.min_cases)
    expected = estimator.fit(rows.drop(columns="y"), rows["y"]).predict_proba(rows.drop(columns="y"))
    assert study.model.predict(study.training.inputs).probabilities == pytest.approx(expected)
    assert f"{settings.min_cases} weighted rows" in describe_presets(study)


def test_a_weak_many_valued_field_is_left_out_until_the_user_keeps_it(loans):
    grown = with_setting(loans, "model.min_cases", 5)
    assert grown.weak_fields == ("state",) and "no splits on state" in describe_presets(grown)
    assert "grade" in list_tested_names(grown) and "state" not in list_tested_names(grown)
    kept = with_setting(grown, "screening.overrules", [("state", True)])
    assert "state" in list_tested_names(kept) and "state" not in describe_presets(kept)
    assert with_setting(loans, "model.method", "cart").weak_fields == ()


def test_a_many_valued_field_that_matters_only_with_another_is_kept(tmp_path):
    random = np.random.default_rng(1)
    region, is_new = random.integers(0, 10, 6000), random.random(6000) < 0.5
    risk = np.where(is_new, 0.6, 0.3) + np.where(is_new == (region < 5), 0.25, -0.25)
    frame = pd.DataFrame({"region": [f"region {chr(65 + code)}" for code in region], "is_new": is_new})
    study = make_study(frame.assign(y=np.where(random.random(6000) < risk, "yes", "no")), tmp_path)
    assert find_weak_fields(study.training) == ("region",)
    assert "region" in list_tested_names(study) and get_holdout_auc(study) > 0.8


def test_a_strong_field_of_many_small_categories_is_used(tmp_path):
    random = np.random.default_rng(1)
    frame, cities = make_loans(6000)[["debt", "age"]], random.integers(0, 300, 6000)
    is_bad = random.random(6000) < np.where(cities % 2, 0.8, 0.1)
    study = make_study(
        frame.assign(city=[f"city {code}" for code in cities], y=np.where(is_bad, "bad", "good")), tmp_path
    )
    assert "city" in list_tested_names(study) and get_holdout_auc(study) > 0.8


def test_repeated_customers_do_not_make_a_field_strong(loans):
    rows = np.repeat(np.arange(len(loans.training)), 8)
    repeated = loans.training.take(rows)
    assert find_weak_fields(repeated) == ()
    assert find_weak_fields(replace(repeated, groups=rows.astype(np.int32))) == ("state",)


@pytest.mark.parametrize("customer_count", [300, 10_000])
def test_no_fold_of_the_search_splits_a_customer(loans, customer_count):
    customers = np.repeat(np.arange(customer_count, dtype=np.int32), 5)
    cases = replace(loans.training.take(customers % len(loans.training)), groups=customers)
    folds = preset_search._create_folds(cases)
    assert len(folds) >= 2 and not any(np.intersect1d(train.groups, test.groups).size for train, test in folds)


def test_a_sample_keeps_a_rare_class_and_its_weighted_share(loans):
    labels = loans.training.labels
    rare, common = np.flatnonzero(labels == loans.positive), np.flatnonzero(labels != loans.positive)
    sample = preset_search._sample_cases(loans.training.take(np.concatenate([rare, *[common] * 40])), 5000)
    assert len(sample) < 6000 and (sample.labels == loans.positive).sum() == len(rare)
    expected = len(rare) / (len(rare) + 40 * len(common))
    assert np.average(sample.labels == loans.positive, weights=sample.weights) == pytest.approx(expected, rel=0.1)


def test_the_holdout_does_not_change_the_presets(tmp_path):
    frame = make_loans().assign(part=["train", "train", "train", "test"] * 1000)
    reversed_holdout = frame.assign(y=frame["y"].where(frame["part"] == "train", frame["y"].to_numpy()[::-1]))
    first, second = (
        make_study(table, tmp_path, partition={"scheme": "column", "column": "part"})
        for table in (frame, reversed_holdout)
    )
    assert first.settings == second.settings and first.model.rules().equals(second.model.rules())


def test_a_refit_chooses_its_presets_without_the_left_out_rows(tmp_path, searches):
    study = make_study(make_loans(1000), tmp_path, partition={"scheme": "folds"})
    study.refit_without_rows(np.arange(200))
    assert [len(cases) for cases in searches] == [800]


def test_a_model_setting_wins_and_leaves_the_other_presets(tmp_path, searches):
    study = make_study(make_loans(), tmp_path)
    changes = {
        "prune_confidence": 0.95,
        "min_cases": 7,
        "global_pruning": False,
        "max_depth": 2,
        "class_weight": (("bad", 2.0),),
    }
    for name, value in changes.items():
        changed = with_setting(study, f"model.{name}", value)
        assert changed.settings == study.settings.but(**{name: value}) and changed.model.size
    assert with_setting(study, "model.equal_weights", True).model.loss is None
    assert with_setting(with_setting(study, "presets", False), "presets", True).settings == study.settings
    assert len(searches) == 1


def test_a_stored_model_needs_no_search(loans, searches):
    assert Study(loans.source, loans.analysis, stored=(loans.analysis, loans.model)).model.size == loans.model.size
    assert not searches


def test_the_leaf_limit_holds_where_more_leaves_would_rank_better(tmp_path):
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(60_000, 6)), columns=list("abcdef"))
    study = make_study(frame.assign(y=np.where(frame.sum(axis=1) > 0, "yes", "no")), tmp_path)
    larger = with_setting(study, "model.min_cases", 100)
    assert 12 <= study.model.size <= 32 < larger.model.size and get_holdout_auc(larger) > get_holdout_auc(study)


def test_noise_rarely_gives_a_split(tmp_path):
    studies = []
    for seed in range(8):
        frame = make_loans(1500, seed)
        shuffled = frame.assign(y=np.random.default_rng(seed + 100).permutation(frame["y"]))
        studies.append(make_study(shuffled, tmp_path))
    unsplit = [study for study in studies if study.model.size == 1]
    assert len(unsplit) >= 6
    remedy = unsplit[0].one_leaf_remedy
    assert "better than chance" in str(remedy.cause)
    assert unsplit[0].under(remedy.apply_changes(unsplit[0].analysis)).model.size > 1


def test_a_small_table_has_no_presets():
    study = Study(DATA / "textbook_churn.csv")
    assert not build_preset_notes(study)
    assert study.settings == with_setting(study, "presets", False).settings


def test_the_note_is_translated(loans):
    with speaking("zh_CN"):
        assert "类别平衡" in build_preset_notes(loans)[0].text


def parse_version_1(**analysis):
    return parse_settings(json.dumps({"format": "ponkan-settings", "version": 1, "analysis": analysis}).encode())


def test_version_1_settings_keep_their_tree(searches):
    """The expected size is that of version 1."""
    study = Study(DATA / "credit_data.csv", parse_version_1(target="Status", positive="bad"))
    assert study.model.size == 81 and not build_preset_notes(study) and not searches


def test_version_1_settings_keep_the_presets_for_a_rare_class(tmp_path):
    frame = make_loans()
    source = make_study(frame[(frame["y"] == "good") | (frame.index % 2 == 0)], tmp_path).source
    study = Study(source, parse_version_1(target="y", positive="bad"))
    settings = study.settings
    assert (settings.class_weight, settings.min_cases) == ("balanced", round(0.04 * len(study.training)))
    assert not settings.excluded_fields and "“bad” is rare" in describe_presets(study)
