"""The offer of a clearly better method."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from analytics.evaluation import better_method
from analytics.evaluation.comparison import compare_methods
from analytics.evaluation.ranking import Ranking
from analytics.study.method_choice import adopt_variant


def make_graded_risk(row_count=5000):
    """The risk rises steadily with each field. C5.0 keeps only the splits that change a prediction."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(row_count, 3)), columns=list("abc"))
    is_bad = random.logistic(size=row_count) < frame @ [1.2, 0.8, 0.5] - 2.5
    return frame.assign(y=np.where(is_bad, "yes", "no"))


def test_auc_influences_give_delongs_variance():
    random = np.random.default_rng(0)
    is_positive = random.random(2000) < 0.2
    scores = (is_positive + random.normal(size=2000)).round()
    auc, influences = better_method._measure_auc(scores, is_positive)
    assert auc == pytest.approx(roc_auc_score(is_positive, scores))
    expected = Ranking.from_scores(scores, is_positive).auc_variance
    assert influences.var() / len(scores) == pytest.approx(expected, rel=0.01)


def test_a_clearly_better_method_is_offered_with_the_figures_of_compare(make_study):
    study = make_study(make_graded_risk(), presets=False)
    better, comparison = study.better_method, compare_methods(study)
    aucs = dict(zip(comparison.entrants, comparison.table["auc"], strict=True))
    assert (better.quality, better.current_quality) == pytest.approx((aucs[better.variant], aucs["c50", False]))
    assert better.quality > better.current_quality + 0.05 and better.size <= 32
    adopted = study.under(adopt_variant(study.analysis, better.variant))
    assert adopted.method == better.variant.method and adopted.better_method is None


@pytest.mark.parametrize("effect", [0.0, 0.3])
def test_no_method_is_offered_where_all_are_equal(make_study, effect):
    for seed in range(4):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.integers(0, 2, (600, 4)), columns=list("abcd"))
        risk = 0.5 + effect * (2 * frame["a"] - 1)
        assert make_study(frame.assign(y=np.where(random.random(600) < risk, "yes", "no"))).better_method is None


def test_the_size_control_does_not_score_the_rivals_again(make_study):
    study = make_study(make_graded_risk(1000))
    resized = study.under(study.analysis.with_setting("model.prune_confidence", 0.99))
    assert resized.get_step_key("_rival_scores") == study.get_step_key("_rival_scores")
    assert resized.get_step_key("better_method") != study.get_step_key("better_method")


def test_a_better_regression_method_is_offered(make_study):
    frame = make_graded_risk(2000)
    study = make_study(frame.assign(y=frame["a"] + frame["b"]), model={"max_leaves": 8})
    automatic = study.under(study.analysis.with_setting("model.max_leaves", None))
    assert automatic.better_method.variant.method == "scorecard"  # the target is a sum
    assert automatic.under(automatic.analysis.with_setting("model.method", "scorecard")).better_method is None
    assert study.under(study.analysis.with_setting("model.complexity", 0.01)).better_method.measure == "r2"


def test_a_small_table_gets_no_offer(classroom):
    assert classroom.better_method is None
