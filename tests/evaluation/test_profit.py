import json

import numpy as np
import pandas as pd
import pytest

from analytics.evaluation.assessment import assess
from analytics.evaluation.profit import Payoff
from analytics.evaluation.settings import EvaluationSettings, Partition
from analytics.report.numbers import format_amount
from analytics.report.sections import evaluation, profit
from analytics.settings_file import parse_settings

CAMPAIGN = {"contact_cost": 12, "save_value": 100, "save_rate": 0.5}
LENDING = {"loss_per_bad": 900, "margin_per_good": 250}


def with_amounts(study, **values):
    return study.under(study.analysis.but(evaluation=EvaluationSettings(**values)))


def compute_naive_profit(amounts, is_flagged, is_positive):
    if amounts is LENDING:
        return np.where(is_positive, -900, 250)[~is_flagged].sum()
    return (50 * is_positive - 12)[is_flagged].sum()


def score_rows(study, rows):
    scores = study.model.score(study.prepared.frame.take(rows))["probability"].to_numpy()
    return scores, study.labels[rows] == study.positive


def find_naive_cutoff(amounts, scores, is_positive):
    cutoffs = [np.inf, *np.unique(scores)[::-1]]
    return max(cutoffs, key=lambda cutoff: compute_naive_profit(amounts, scores >= cutoff, is_positive))


@pytest.mark.parametrize(
    "amounts", [{}, {"contact_cost": 3}, {"loss_per_bad": 3}, LENDING | {"profit_kind": "campaign"}]
)
def test_no_profit_without_both_amounts(churn, amounts):
    study = with_amounts(churn, **amounts)
    assert profit.describe_profit(study) is None and profit.describe_assumptions(study) is None
    assert "profit" not in str(evaluation.build_blocks(study)).lower()


def test_the_kind_follows_the_event_until_amounts_are_entered(churn, credit):
    assert (profit.get_profit_kind(churn), profit.get_profit_kind(credit)) == ("campaign", "lending")
    assert profit.get_profit_kind(with_amounts(credit, **CAMPAIGN)) == "campaign"


@pytest.mark.parametrize("amounts", [CAMPAIGN, LENDING])
def test_training_rows_choose_the_cutoff_and_the_holdout_measures_it(credit, amounts):
    study = with_amounts(credit, **amounts)
    plan, (training_scores, training_labels) = profit.find_plan(study), score_rows(study, study.split.train)
    best_cutoff = find_naive_cutoff(amounts, training_scores, training_labels)
    assert ((training_scores >= plan.cutoff) == (training_scores >= best_cutoff)).all()
    deployed = with_amounts(credit, cutoff=plan.cutoff, **amounts)
    rows = study.prepared.frame.take(study.split.holdout)
    is_flagged = (deployed.model.score(rows)["prediction"] == "bad").to_numpy()
    is_bad = (rows["Status"] == "bad").to_numpy()
    assert plan.profit == compute_naive_profit(amounts, is_flagged, is_bad)
    text = profit.describe_profit(study)
    assert format_amount(plan.profit) in text
    if amounts is LENDING:
        everyone = compute_naive_profit(amounts, np.zeros(len(rows), bool), is_bad)
        assert f"{1 - is_flagged.mean():.1%} of these" in text and f"is {is_bad[~is_flagged].mean():.1%}," in text
        assert f"against {everyone:,} for approving everyone" in text and plan.gain.value == plan.profit - everyone


def test_each_fold_is_measured_at_the_cutoff_of_the_other_folds(credit):
    study = with_amounts(credit.under(credit.analysis.but(partition=Partition(scheme="folds", folds=3))), **LENDING)
    assessment = assess(study)
    scores, is_bad = assessment.judged_scores, study.labels[assessment.judged_rows] == study.positive
    fold_numbers = np.repeat(range(3), [fold.ranking.rows for fold in assessment.folds])
    expected = 0
    for is_held in (fold_numbers == number for number in range(3)):
        cutoff = find_naive_cutoff(LENDING, scores[~is_held], is_bad[~is_held])
        expected += compute_naive_profit(LENDING, scores[is_held] >= cutoff, is_bad[is_held])
    assert profit.find_plan(study).profit == expected


def test_noise_shows_no_profit_although_its_curve_has_a_peak(make_study):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(900, 6))).add_prefix("x").assign(y=random.choice(["yes", "no"], 900))
    study = make_study(
        frame,
        positive="yes",
        model={"method": "cart", "complexity": 0},
        screening={"overrules": [(f"x{index}", True) for index in range(6)]},
        evaluation={"contact_cost": 50, "save_value": 100},
    )
    peak = Payoff.from_settings(study.analysis.evaluation).compute_curve(assess(study).judged.ranking).max()
    conclusion, _chart, note, _grid = profit.build_blocks(study)
    assert profit.find_plan(study).profit < peak
    assert "not clearly better than contacting no one" in conclusion.text and "only in hindsight" in note.text


def test_a_cutoff_chosen_on_the_judged_rows_is_called_optimistic(classroom, churn):
    assert "optimistic" in profit.describe_profit(with_amounts(classroom, **CAMPAIGN))
    assert "The cut-off in use, 90.0%" in profit.build_blocks(with_amounts(churn, cutoff=0.9, **CAMPAIGN))[2].text


@pytest.mark.parametrize(
    ("amounts", "expected"),
    [
        ({"contact_cost": 200, "save_value": 100}, "No depth pays"),
        ({"loss_per_bad": 0, "margin_per_good": 1}, "No cut-off beats approving everyone"),
        ({"loss_per_bad": 1, "margin_per_good": 0}, "No approval pays"),
    ],
)
def test_extreme_amounts(credit, amounts, expected):
    assert expected in profit.build_blocks(with_amounts(credit, **amounts))[0].text


def test_the_lending_table_matches_scoring_at_each_cutoff(credit):
    scores, is_bad = score_rows(credit, credit.split.holdout)
    everyone, *rows = profit.build_cutoff_grid(with_amounts(credit, **LENDING)).rows
    assert everyone[:3] == ["Approve everyone", 1, pytest.approx(is_bad.mean())] and len(rows) >= 3
    for cutoff, approval_rate, bad_rate, _captured, amount in rows:
        is_declined = scores >= float(cutoff.removesuffix("%")) / 100 - 1e-9
        assert (approval_rate, bad_rate) == pytest.approx((1 - is_declined.mean(), is_bad[~is_declined].mean()))
        assert amount == compute_naive_profit(LENDING, is_declined, is_bad)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({}, (None, None, 1)),
        ({"contact_cost": 10.0, "save_value": 100.0, "save_rate": 1.0}, (None, None, 1)),
        ({"contact_cost": 10.0, "save_value": 100.0, "save_rate": 0.3}, (10, 100, 0.3)),
        ({"contact_cost": 0.0, "save_value": 100.0, "save_rate": 1.0}, (0, 100, 1)),
        ({"save_value": 250}, (10, 250, 1)),
    ],
)
def test_version_1_keeps_only_amounts_that_the_user_changed(stored, expected):
    document = {"format": "ponkan-settings", "version": 1, "analysis": {"evaluation": stored}}
    settings = parse_settings(json.dumps(document).encode()).evaluation
    assert (settings.contact_cost, settings.save_value, settings.save_rate) == expected
