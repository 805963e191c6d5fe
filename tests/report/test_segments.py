import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analytics.evaluation.outcome_scale import MeanScale, RateScale
from analytics.evaluation.rule_evidence import Mark, assign_marks
from analytics.evaluation.tallies import Tally, estimate_design_effect
from analytics.messages import speaking
from analytics.models.encoding import Cases
from analytics.models.node_statistics import compute_group_moments
from analytics.models.terminology import Naming, Terminology
from analytics.report import markup, rule_files
from analytics.report.blocks import Grid
from analytics.report.sections import rules
from analytics.report.segments import describe_segments, get_note, list_leading_segments
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.tables.schema import Field

SPEND = Field(name="spend", kind="number")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Plan "a" churns throughout. Plan "b" churns only in the period that trains the model."""
    generator, row_count = np.random.default_rng(0), 3000
    frame = pd.DataFrame(
        {
            "customer_id": np.arange(row_count) + 100_000,
            "period": generator.choice(["old", "new"], row_count),
            "plan": generator.choice(list("abcc"), row_count),
            "age": generator.integers(18, 70, row_count).astype(float),
            "fee": generator.gamma(2, 30, row_count).round(2),
        }
    )
    rates = np.select([frame["plan"] == "a", (frame["plan"] == "b") & (frame["period"] == "old")], [0.45, 0.85], 0.05)
    frame["churn"] = np.where(generator.random(row_count) < rates, "yes", "no")
    frame["spend"] = (generator.normal(60, 8, row_count) + 40 * (frame["age"] > 50)).round(2)
    frame.loc[::10, "fee"] = np.nan
    path = tmp_path_factory.mktemp("segments") / "customers.csv"
    frame.to_csv(path, index=False)
    analysis = Analysis(
        target="churn",
        model={"method": "segment", "max_leaves": 3},
        partition={"scheme": "column", "column": "period", "held_values": ["new"]},
        preparation={"changes": [{"name": "fee", "role": "ignored"}]},
    )
    return Study(path, analysis)


def change_setting(study, path, value):
    return study.under(study.analysis.with_setting(path, value))


def find_segment(study, condition):
    segments = describe_segments(study, study.evidence.table.index)
    return next(segment for segment in segments if segment.conditions == (condition,))


def test_a_minority_rate_concludes_with_the_holdout_rate_and_its_risk(study):
    holdout = pd.read_csv(study.source).query("period == 'new'")
    rate, base = (holdout.query("plan == 'a'")["churn"] == "yes").mean(), (holdout["churn"] == "yes").mean()
    assert rate < 0.5
    expected = f"IF plan is a THEN churn rate is {rate:.1%}, {rate / base:.1f} times the average: very high risk"
    assert find_segment(study, "plan is a").text == expected
    with speaking("zh_CN"):
        assert f"那么 流失率 {rate:.1%}，是整体的" in find_segment(study, "plan 为 a").text


def test_class_form_is_an_option_and_the_textbook_default(study):
    assert (
        find_segment(change_setting(study, "rules.class_form", True), "plan is c").text
        == "IF plan is c THEN churn is no"
    )
    assert change_setting(study, "model.method", "textbook").uses_class_form
    assert not study.uses_class_form


@pytest.mark.parametrize("class_form", [False, True])
def test_a_failed_rule_keeps_its_rank_and_is_never_a_finding(study, class_form):
    study = change_setting(study, "rules.class_form", class_form)
    failed, sound = list_leading_segments(study)
    assert failed.conditions == ("plan is b",) and failed.has_failed and failed.level is None
    assert study.evidence.list_findings().index.tolist() == [sound.number]
    blocks = rules.build_blocks(study)
    assert blocks[0].text.startswith(f"On the holdout, 1 rule picks out {sound.holdout.share:.0%} of the rows")
    assert f"✗ Rule {failed.number} does not hold" in blocks[0].text
    alert, _text, figures = rules.build_card(study, failed)
    assert alert.style == "alert" and figures.items[0].value == failed.holdout.value < 0.1
    grid = next(block for block in blocks if isinstance(block, Grid))
    assert 0 in grid.alert_rows and markup.render_grid(grid).count("data-alert") == len(grid.alert_rows)
    first = json.loads(rule_files.to_json(study))["rules"][0]
    assert (first["check"], first["level"]) == ("fails", None)
    texts = first["text"], pd.read_csv(io.BytesIO(rule_files.to_csv(study)))["Rule"][0]
    assert all("✗ does not hold" in text for text in (*texts, rule_files.to_markdown(study).splitlines()[2]))


@pytest.mark.parametrize("model", [{"method": "segment", "max_leaves": 3}, {"rules": True}, {"trials": 3}])
def test_totals_match_pandas(study, model):
    totals = [{"column": "fee", "statistic": name} for name in ("sum", "mean", "event_sum", "expected_sum")]
    study = study.under(study.analysis.but(model=model, rules={"totals": totals}))
    frame = pd.read_csv(study.source)
    frame["probability"] = study.model.score(frame)["probability"]

    def compute_expected(rows):
        fees = rows["fee"]
        return [fees.sum(), fees.mean(), fees[rows["churn"] == "yes"].sum(), (fees * rows["probability"]).sum()]

    assert study.node_totals.values[0] == pytest.approx(compute_expected(frame))
    for segment in describe_segments(study, study.evidence.table.index):
        rows = frame.loc[study.select_matching_rows(study.model.rule(segment.number).conditions).index]
        assert [total.value for total in segment.totals] == pytest.approx(compute_expected(rows))
        assert segment.totals[0].share == pytest.approx(rows["fee"].sum() / frame["fee"].sum())


def test_a_total_that_does_not_apply_is_skipped(study):
    totals = [{"column": name} for name in ("customer_id", "plan", "absent")]
    assert not change_setting(study, "rules.totals", totals).rule_totals.totals


def test_labels_units_and_names(study):
    naming = {"labels": [{"field": "age", "label": "Age", "unit": "years"}, {"field": "spend", "unit": "$"}]}
    study = study.under(study.analysis.but(target="spend", naming=naming, model={"method": "segment", "max_leaves": 2}))
    assert find_segment(study, "Age > 50 years").conclusion.startswith("mean spend is $")
    low = find_segment(study, "Age ≤ 50 years")
    assert low.name == f"Segment {low.number}"
    named = study.under(study.analysis.with_note(get_note(study, study.model.rule(low.number)).but(name="Young")))
    assert [segment.user_name for segment in list_leading_segments(named, with_named=True)] == ["", "Young"]


def test_a_mean_and_its_interval_match_scipy(study):
    study = study.under(study.analysis.but(target="spend", model={"method": "segment", "max_leaves": 2}))
    holdout = pd.read_csv(study.source).query("period == 'new'")
    values, segment = holdout.query("age > 50")["spend"], find_segment(study, "age > 50")
    assert (segment.holdout.low, segment.holdout.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert segment.conclusion.endswith(f", {values.mean() / holdout['spend'].mean() - 1:.0%} above average")
    assert segment.mark == Mark.HOLDS
    assert json.loads(rule_files.to_json(study))["rules"][0]["holdout_mean"] == pytest.approx(values.mean())
    assert "Holdout mean spend" in rule_files.to_markdown(study)
    assert "above average" in rules.build_blocks(study)[0].text


def test_a_banded_target_shows_the_mean_of_its_number(study):
    preparation = study.analysis.preparation.but(target_type="classes", target_cuts=[80])
    study = study.under(study.analysis.but(target="spend", preparation=preparation, model={"max_depth": 1}))
    (total,) = find_segment(study, "age > 50").totals
    assert total.value == pytest.approx(pd.read_csv(study.source).query("age > 50")["spend"].mean())


@pytest.mark.parametrize(
    ("has_ratio", "value", "base", "expected"),
    [
        (True, 82.4, 64.8, "27% above average"),
        (True, 0.2, 64.8, "99.7% below average"),
        (True, 200.0, 64.8, "3.1 times the average"),
        (True, -2.0, 64.8, "66.8 below average"),
        (False, 5.5, 0.01, "5.49 above average"),
        (False, -5.5, -10.0, "4.50 above average"),
    ],
)
def test_comparison_of_means(has_ratio, value, base, expected):
    assert MeanScale(Terminology(SPEND), 1.0, has_ratio).describe_comparison(value, base) == expected


@pytest.mark.parametrize(("name", "expected"), [("坏账", "high risk"), ("purchase", "high"), ("不流失", "high")])
def test_only_a_harm_is_called_a_risk(name, expected):
    target = Field(name="y", kind="category", categories=("0", "1"))
    scale = RateScale(Terminology(target, 1, Naming(events=[{"target": "y", "value": "1", "name": name}])))
    assert scale.describe_outcome(0.4, 0.265).endswith(f"1.5 times the average: {expected}")


def create_tally(values, base, design_effect=1.0):
    """Return the tally of each row of `values` as a group."""
    groups = np.repeat(np.arange(len(values)), values.shape[1])
    return Tally.from_moments(compute_group_moments(groups, len(values), values.ravel()), base, design_effect)


def test_the_interval_of_a_mean_allows_for_repeated_customers():
    generator = np.random.default_rng(0)
    values = np.repeat(generator.normal(size=(4000, 30)), 8, axis=1) + generator.normal(size=(4000, 240)) / 2
    cases = Cases((), SPEND, None, values.ravel(), groups=np.arange(values.size, dtype=np.int32) // 8)
    tally = create_tally(values, 0.0, estimate_design_effect(cases))
    assert ((tally.low < 0) & (tally.high > 0)).mean() == pytest.approx(0.95, abs=0.01)


def test_a_true_rule_on_a_skewed_target_seldom_fails_and_a_false_one_mostly_does():
    generator, base = np.random.default_rng(0), np.exp(1.5**2 / 2)
    training = create_tally(4 * generator.lognormal(0, 1.5, (1000, 200)), base)

    def compute_failure_share(factor):
        holdout = create_tally(factor * generator.lognormal(0, 1.5, (1000, 80)), base)
        return (assign_marks(training, holdout) == Mark.FAILS).mean()

    assert compute_failure_share(4) < 0.05 < 0.8 < compute_failure_share(1)


def test_a_group_near_the_average_does_not_fail_on_a_small_reversal():
    noise = np.linspace(-1, 1, 1000)
    training, holdout = (create_tally(np.add.outer(means, noise), 64.8) for means in ([64.0, 40.0], [65.3, 65.3]))
    marks = assign_marks(training, holdout, MeanScale(Terminology(SPEND), 30.0, True))
    assert marks.tolist() == [Mark.UNCONFIRMED, Mark.FAILS]


@pytest.mark.parametrize(("model", "warning_count"), [({}, 0), ({"rules": True}, 1), ({"trials": 3}, 1)])
def test_an_amount_at_risk_warns_of_averaged_probabilities(study, model, warning_count):
    totals = [{"column": "fee", "statistic": "expected_sum"}]
    study = study.under(study.analysis.but(model=model, rules={"totals": totals}))
    assert [text.style for text in rules.describe_totals(study)] == ["note", *["warning"] * warning_count]
