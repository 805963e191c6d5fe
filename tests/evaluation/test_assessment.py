import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from analytics import Study
from analytics.evaluation.assessment import assess
from analytics.evaluation.settings import EvaluationSettings, Partition
from analytics.messages import speaking
from analytics.report.sections import evaluation, evaluation_classes
from dashboard.views.panels.cutoff_blocks import build_trade_off_chart, get_effective_cutoff


def get_text(study):
    return " ".join(block.text for block in evaluation.build_blocks(study) if block.kind == "text")


def with_evaluation(study, **values):
    return study.under(study.analysis.but(evaluation=EvaluationSettings(**values)))


def test_holdout_metrics_match_scoring_the_holdout(churn):
    rows = churn.prepared.frame.take(churn.split.holdout)
    scored, judged = churn.model.score(rows), assess(churn).judged
    scores = scored["confidence"].where(scored["prediction"] == "yes")
    assert (judged.own.counts == confusion_matrix(rows["churn"], scored["prediction"])).all()
    scores = scores.fillna(1 - scored["confidence"])
    assert judged.ranking.auc == pytest.approx(roc_auc_score(rows["churn"] == "yes", scores))
    assert (judged.compute_confusion(judged.equivalent_cutoff).counts == judged.own.counts).all()


def test_cutoff_profit_and_goal_reuse_the_assessment(churn):
    changed = with_evaluation(churn, cutoff=0.9, contact_cost=3, goal="auc")
    assert assess(changed) is assess(churn)
    assert "90.0%" in evaluation_classes.build_confusion_blocks(changed)[0].title


def test_each_fold_is_screened_without_its_rows(make_study, monkeypatch):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(120, 150))).add_prefix("x").assign(y=["a", "b"] * 60)
    study, screened, measure = (
        make_study(frame, partition=Partition(scheme="folds", folds=4)),
        [],
        Study._measure_fields,
    )
    monkeypatch.setattr(
        Study, "_measure_fields", lambda self, rows: (screened.append(len(rows)), measure(self, rows))[1]
    )
    assessment = assess(study)
    assert sorted(screened) == [90, 90, 90, 90, 120]
    assert assessment.basis == "folds" and assessment.judged.ranking.rows == 120
    assert assessment.judged.ranking.auc < 0.62 < 0.9 < assessment.training.ranking.auc
    assert "not clearly better than guessing" in get_text(study) and "A smaller tree" in get_text(study)


def test_training_basis_is_stated(classroom):
    assert assess(classroom).basis == "training"
    assert "on the training rows" in get_text(classroom) and "beats" not in get_text(classroom)


def test_verdict_on_a_balanced_rare_class(make_study):
    random = np.random.default_rng(0)
    x = random.normal(size=6000)
    study = make_study(
        pd.DataFrame({"x": x, "y": np.where(random.random(6000) < np.where(x > 0.7, 0.18, 0.02), "bad", "good")})
    )
    own = assess(study).judged.own
    assert own.accuracy.value < own.baseline
    rows = study.prepared.frame.take(study.split.holdout)
    recall = (study.model.score(rows)["prediction"][rows["y"] == "bad"] == "bad").mean()
    verdict = evaluation.describe_verdict(study)
    assert verdict.startswith("On unseen rows, the top 20% by score hold")
    assert "useful for its ranking, not its accuracy" in verdict and f"to catch {recall:.0%} of the" in verdict


def test_a_significant_but_weak_ranking_is_not_called_useful(make_study):
    random = np.random.default_rng(0)
    x = random.integers(2, size=20_000)
    frame = pd.DataFrame({"x": x, "y": np.where(random.random(20_000) < 0.1 + 0.04 * x, "bad", "good")})
    study = make_study(frame, model={"class_weight": "balanced"}, screening={"overrules": [("x", True)]})
    assert "only slightly better than guessing" in evaluation.describe_verdict(study)


def test_business_figures_come_first(churn):
    capture, rate, *_ = evaluation.build_figures(churn).items
    gains = evaluation.compute_gains(churn)
    assert (capture.label, capture.value) == ("Caught in the top 20%", pytest.approx(gains["captured"][2], abs=2e-3))
    assert (rate.label, rate.value) == ("Churn rate in the top 20%", pytest.approx(gains["rate"][:2].mean(), abs=2e-3))


@pytest.mark.parametrize("scheme", ["holdout", "folds"])
def test_judged_scores_belong_to_the_judged_rows(churn, scheme):
    study = churn.under(churn.analysis.but(partition=Partition(scheme=scheme, folds=2)))
    assessment = assess(study)
    expected = roc_auc_score(study.labels[assessment.judged_rows] == study.positive, assessment.judged_scores)
    assert assessment.judged.ranking.auc == pytest.approx(expected)


@pytest.mark.parametrize("goal", ["capture", "precision", "recall", "accuracy", "auc"])
def test_goal_is_met_missed_or_within_the_margin(churn, goal):
    value = assess(churn).judged.estimate_goal_metric(EvaluationSettings(goal=goal)).value
    for level, expected in [
        (0.1, "is met:"),
        (value - 0.001, "is met, but"),
        (value + 0.001, "is missed, but"),
        (1, "is missed:"),
    ]:
        assert expected in evaluation.build_conclusions(with_evaluation(churn, goal=goal, goal_level=level))[1].text


def test_several_classes(make_study):
    x = np.random.default_rng(0).normal(size=600)
    study = make_study(
        pd.DataFrame({"x": x, "y": np.array(["<b>a", "b", "c"])[np.digitize(x, [-0.5, 0.5])]}), positive="<b>a"
    )
    assert len(evaluation_classes.build_confusion_blocks(study)[0].rows) == 3 and "beats the baseline" in get_text(
        study
    )
    matrix = evaluation_classes.build_confusion_blocks(with_evaluation(study, cutoff=0.5))[0]
    assert [row[0] for row in matrix.rows] == ["<b>a", "b", "c"]
    assert "<b>" not in str(evaluation_classes.build_gains_and_lift_charts(study)[0].figure)


def test_a_holdout_without_the_class_of_interest(make_study):
    frame = pd.DataFrame(
        {"month": np.arange(100) // 10, "x": np.arange(100) % 7, "y": ["yes", "no"] * 30 + ["no"] * 40}
    )
    study = make_study(
        frame,
        positive="yes",
        partition=Partition(scheme="column", column="month"),
        evaluation=EvaluationSettings(goal="recall"),
    )
    assert [field.name for field in study.fields] == ["x"]
    assert "ranking cannot be measured" in get_text(study) and "cannot be judged" in get_text(study)


def test_section_starts_with_the_verdict_in_both_languages(churn):
    english = evaluation.build_blocks(churn)
    with speaking("zh_CN"):
        chinese = evaluation.build_blocks(churn)
    assert english[0].style == "lead" and "覆盖" in chinese[0].text
    assert sum(block.kind == "chart" for block in english) == 4


def test_one_leaf_is_explained(make_study):
    study = make_study(pd.DataFrame({"x": np.arange(300) % 2, "y": ["a", "a", "a", "a", "b", "b"] * 50}))
    assert "every row the same score" in get_text(study) and "not clearly better than guessing" in get_text(study)
    assert build_trade_off_chart(study).figure["data"] and get_effective_cutoff(study) == 0.5


def test_case_weights_do_not_enter_the_counts(make_study):
    x = np.arange(400) % 10
    frame = pd.DataFrame({"x": x, "w": 1 + 9 * (x > 6), "y": np.where(x > 6, "a", "b")})
    study = make_study(frame, preparation={"changes": [{"name": "w", "role": "weight"}]})
    assert assess(study).judged.own.counts.tolist() == [[36, 0], [0, 84]]
    assert assess(study).judged.own.baseline == 0.7
