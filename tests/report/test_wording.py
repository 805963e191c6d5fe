"""Texts that must agree with each other, and with the figures beside them."""

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, Study
from analytics.evaluation.rule_evidence import Mark
from analytics.messages import speaking
from analytics.models.terminology import Terminology
from analytics.report.finding_builders.answer import build_findings
from analytics.report.numbers import format_intervals
from analytics.report.profile_report import build_profile_rows
from analytics.report.sections import rules
from analytics.report.sections.points_card import build_points_card
from analytics.stats.profile import Group, Profile
from analytics.tables.schema import Field

SPEND_TERMS = Terminology(Field(name="spend", kind="number"))


def create_study(tmp_path, frame, **settings):
    frame.to_csv(tmp_path / "table.csv", index=False)
    return Study(tmp_path / "table.csv", Analysis(target="churn", **settings))


def add_target(frame, rates):
    return frame.assign(churn=np.where(np.random.default_rng(1).random(len(frame)) < rates, "yes", "no"))


def test_a_column_of_intervals_has_one_number_of_decimals():
    assert format_intervals([0.56, 0.138, np.nan], [0.7, 0.173, np.nan]) == ["56.0–70.0%", "13.8–17.3%", ""]
    assert format_intervals([0.56, 0.1], [0.7, 0.2]) == ["56–70%", "10–20%"]


def test_a_chinese_title_keeps_the_spelling_of_a_field():
    assert SPEND_TERMS.rate_title == "Mean spend"
    with speaking("zh_CN"):
        assert SPEND_TERMS.rate_title.startswith("spend")


@pytest.mark.parametrize(("small_value", "is_mentioned"), [(9, True), (2, False)])
def test_the_extremes_mention_a_small_group_beyond_them(small_value, is_mentioned):
    low, high, small = Group("a", 500, 1, 0, 2), Group("b", 500, 3, 2, 4), Group("c", 5, small_value, 0, 10)
    profile = Profile("plan", False, (low, high, small), 2, high, low, 0.001)
    ((conclusion,), _figures) = build_profile_rows(profile, SPEND_TERMS, 0.05)
    assert ("few rows" in conclusion.text) == is_mentioned


@pytest.mark.parametrize(("step", "expected"), [(1, "= 2"), (0.5, "> 1, ≤ 2")])
def test_a_bin_of_one_integer_reads_as_that_value(tmp_path, step, expected):
    frame = pd.DataFrame({"calls": np.tile(np.arange(0, 6, step), 100)})
    bins = {"fields": [{"field": "calls", "cuts": (1, 2)}]}
    frame = add_target(frame, 0.1 + frame["calls"] / 8)
    study = create_study(tmp_path, frame, bins=bins, model={"method": "scorecard", "max_terms": 2})
    assert study.compute_bins("calls").list_labels() == ["≤ 1", expected, "> 2"]
    assert [line.text for line in build_points_card(study).groups[0].lines] == ["≤ 1", expected, "> 2"]


def test_the_rules_page_counts_the_segments_of_the_summary(tmp_path):
    """Plan "b" is above the average, but its 12 holdout rows cannot confirm that."""
    counts = {("a", "train"): (150, 150), ("a", "test"): (60, 40), ("b", "train"): (50, 150), ("b", "test"): (3, 9)}
    counts |= {("c", "train"): (30, 970), ("c", "test"): (15, 385)}
    rows = [(*key, churn) for key, (yes, no) in counts.items() for churn in ["yes"] * yes + ["no"] * no]
    partition = {"scheme": "column", "column": "part", "held_values": ["test"]}
    frame = pd.DataFrame(rows, columns=["plan", "part", "churn"])
    study = create_study(tmp_path, frame, partition=partition, model={"method": "segment"})
    assert study.evidence.leading()["mark"].tolist() == [Mark.HOLDS, Mark.UNCONFIRMED]
    assert build_findings(study).answer.startswith("1 segment holds 20% of the rows")
    text = rules.build_conclusion(study).text
    assert "1 rule picks out 20% of the rows" in text and "is not confirmed, and not counted" in text


def test_a_branch_omits_missing_values_that_an_ancestor_excludes(tmp_path):
    frame = pd.DataFrame({"debt": np.tile([*range(9), np.nan], 200)})
    study = create_study(
        tmp_path, add_target(frame, np.select([frame["debt"].isna(), frame["debt"] > 6], [0.9, 0.4], 0.02))
    )
    view = study.tree_view
    texts = [box.text for box in view.build_boxes(0, range(len(view.parents)))]
    assert "debt is missing" in texts and "debt ≤ 6" in texts
