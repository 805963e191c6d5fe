from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from analytics import DataError
from analytics.core.progress import CancelledError, Progress, track_progress
from analytics.evaluation import comparison
from analytics.evaluation.comparison import METHOD_VARIANTS, MethodVariant, compare_methods
from analytics.evaluation.folds import select_folds, select_within_one_standard_error
from analytics.evaluation.size_curve import compute_size_curve
from analytics.evaluation.training_sample import sample_cases
from analytics.learners.training import train_model
from analytics.report.sections import compare


def cross_validate_naively(study, settings):
    """Mean size and AUC, training afresh on each fold."""
    cases, results = study.training, []
    for fold in select_folds(cases, study.positive):
        model, test = train_model(cases.take(fold.train), settings).model, cases.take(fold.test)
        scores = model.predict(test.inputs).probabilities[:, study.positive]
        results.append((model.size, roc_auc_score(test.labels == study.positive, scores)))
    return np.mean(results, axis=0)


@pytest.mark.parametrize("rules", [False, True])
def test_size_curve_equals_training_afresh_at_each_stop(credit, rules):
    credit = credit.under(credit.analysis.with_setting("model.rules", rules))
    stops = (0.5, 0.75, 0.99)
    curve = compute_size_curve(credit.learner, stops, credit.positive)
    settings = [credit.settings.but(prune_confidence=stop) for stop in stops]
    expected = [
        (train_model(credit.training, each).model.size, cross_validate_naively(credit, each)[1]) for each in settings
    ]
    assert curve.table[["leaves", "quality"]].to_numpy() == pytest.approx(np.array(expected))
    assert "AUC" in str(curve.measure_name) and curve.pick in stops


def test_pick_is_the_smallest_within_one_standard_error():
    assert select_within_one_standard_error([40, 20, 10, 5], [0.80, 0.82, 0.811, 0.80], [0.05, 0.01, 0.05, 0.05]) == 2
    assert select_within_one_standard_error([9, 5, 5], [0.82, 0.812, 0.815], [0.01] * 3) == 2


def test_unweighted_multiclass_curve_uses_accuracy(make_study):
    x = np.random.default_rng(0).normal(size=300)
    study = make_study(pd.DataFrame({"x": x, "y": np.array(["a", "b", "c"])[np.digitize(x, [-0.5, 0.5])]}))
    curve = compute_size_curve(study.learner, (0.75,), study.positive)
    assert "accuracy" in str(curve.measure_name) and curve.table["quality"][0] > 0.95


def test_the_classroom_table_has_a_curve_and_a_comparison(classroom):
    curve = compute_size_curve(classroom.learner, classroom.learner.list_sizes(), classroom.positive)
    assert curve.table.notna().all(axis=None)
    assert compare_methods(classroom).rows == 14


def test_a_large_table_uses_fewer_folds_of_the_same_size(churn):
    large = churn.training.take(np.arange(100_000) % len(churn.training))
    (fold,) = select_folds(large, churn.positive)
    assert (len(fold.train), len(fold.test)) == (80_000, 20_000)
    assert len(select_folds(churn.training, churn.positive)) == 5


def test_comparison(churn, monkeypatch):
    monkeypatch.setattr("analytics.study.method_choice.MAX_QUICK_VALUES", 0)
    study = churn.under(churn.analysis.with_setting("model.max_depth", 6))
    assert compare.build_blocks(study) == []
    result = compare_methods(study)
    assert set(result.entrants) == set(METHOD_VARIANTS) and result.rows == len(study.split.train)
    assert result.table["auc"].is_monotonic_decreasing
    chaid = result.table.iloc[result.entrants.index(MethodVariant("chaid"))]
    assert [chaid["size"], chaid["auc"]] == pytest.approx(
        cross_validate_naively(study, study.resolve_settings("chaid"))
    )
    for entrant in METHOD_VARIANTS:
        adopted = study.under(study.analysis.but(model=entrant.apply_to_settings(study.analysis.model)))
        assert MethodVariant.from_settings(adopted.settings) == entrant and compare_methods(adopted) is result
    assert compare.build_blocks(study) == []
    assert compare.build_blocks(study.under(study.analysis.but(compare_requested=True)))[0].style == "lead"


def test_a_large_table_is_compared_on_a_stated_sample(churn, monkeypatch):
    trained = []

    def record_training(cases, settings):
        trained.append((len(cases), settings.min_cases))
        return train_model(cases, settings)

    monkeypatch.setattr(comparison, "train_model", record_training)
    monkeypatch.setattr(comparison, "MAX_TRAINING_ROWS", 8_000)
    large = churn.training.take(np.arange(100_000) % len(churn.training))
    settings = {MethodVariant("c50"): churn.settings.but(min_cases=3_000)}
    result = comparison.cross_validate_variants(large, settings, churn.positive)
    assert trained == [(8_000, 300)] and result.rows == 20_000
    assert "a random sample of 8,000 training rows" in compare.build_notes(result)[1].text
    small = comparison.cross_validate_variants(churn.training, settings, churn.positive)
    assert not any("sample" in note.text for note in compare.build_notes(small))


def create_large_cases(study, **changes):
    """Return 200,000 cases, of which 300 are in class 1."""
    cases = study.training.take(np.arange(200_000) % len(study.training))
    return replace(cases, labels=(np.arange(200_000) % 667 == 0).astype(np.int32), **changes)


def test_a_sample_keeps_a_rare_class_at_its_true_rate(churn):
    sample, share = sample_cases(create_large_cases(churn), 20_000)
    assert share == 0.1 and sample.labels.sum() == 300 and np.count_nonzero(~sample.is_extra) == 20_000
    assert np.average(sample.labels, weights=sample.weights) == pytest.approx(300 / 200_000, rel=0.01)


def test_a_sample_takes_whole_customers(churn):
    groups = np.arange(200_000, dtype=np.int32) % 25_000
    sample = sample_cases(create_large_cases(churn, groups=groups), 20_000).cases
    assert np.unique_counts(sample.groups[~sample.is_extra]).counts.tolist() == [8] * 2_500
    assert sample_cases(create_large_cases(churn, groups=groups % 1_000), 20_000).share == 1


def test_a_sample_keeps_frequency_weights_whole(churn):
    sample = sample_cases(create_large_cases(churn, weights=np.full(200_000, 3.0)), 20_000).cases
    assert set(sample.weights) == {3} and sample.labels.sum() == 300


def test_failing_method_is_omitted_with_its_error(classroom, monkeypatch):
    def train_except_quest(cases, settings):
        if settings.method == "quest":
            raise DataError("Too wide.")
        return train_model(cases, settings)

    monkeypatch.setattr(comparison, "train_model", train_except_quest)
    result = compare_methods(classroom.under(classroom.analysis.with_setting("model.max_depth", 2)))
    assert len(result.entrants) == len(METHOD_VARIANTS) - 1
    assert compare.build_notes(result)[0].text == "QUEST was left out: Too wide."


def test_a_comparison_can_be_cancelled(credit):
    cases, entries = credit.training, {MethodVariant("c50"): credit.settings}
    with track_progress(Progress()) as handle, pytest.raises(CancelledError):
        handle.cancel()
        comparison.cross_validate_variants(cases, entries, credit.positive)
