"""A policy comes before the model in the summary and on the slides."""

import io

import pandas as pd
import pytest
from pptx import Presentation

from analytics.report import content, rule_files
from analytics.report.markup import render_grid
from analytics.report.sections import policy
from analytics.report.slides.deck import to_slides
from dashboard.ui.rendering import MAX_STATIC_GRID_COLUMNS
from tests.policy.random_rules import create_applications, create_study

FRAME = create_applications()
RULES = "Young: age < 28 -> reject\nPart time: job = 'part time' -> review"
IS_FLAGGED = (FRAME["age"] < 28) | (FRAME["job"] == "part time")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return create_study(tmp_path_factory.mktemp("lead"), FRAME, RULES, policy={"value_column": "amount"})


def test_the_summary_and_the_slides_open_with_the_policy(study):
    report = content.report(study)
    lead, *others = (block.text for block in report.sections[0].blocks if block.kind == "text")
    assert f"approves {1 - IS_FLAGGED.iloc[study.split.holdout].mean():.1%}" in lead
    assert f"{report.findings.answer}." in others and lead not in others
    titles = [slide.shapes.title.text for slide in Presentation(io.BytesIO(to_slides(report))).slides]
    assert titles[:2] == ["What does “Policy 1” achieve?", lead.removesuffix(".")]
    assert titles.count(titles[1]) == 1 and report.findings.answer in titles


def test_narrow_grids_hold_every_measure_of_the_rules(study):
    full = policy.build_rule_grid(study)
    grids = policy.build_rule_grids(study, None, [rule.condition for rule in study.active_policy.rules])

    def collect_columns(grid):
        return {column.label: [row[index] for row in grid.rows] for index, column in enumerate(grid.columns)}

    assert collect_columns(grids[0]) | collect_columns(grids[1]) == collect_columns(full)
    assert max(len(grid.columns) for grid in grids) <= MAX_STATIC_GRID_COLUMNS < len(full.columns)
    assert f">{collect_columns(full)['Lift'][0]:.2f}<" in render_grid(full)


def test_the_rules_file_has_the_holdout_hits(study):
    table = pd.read_csv(io.BytesIO(rule_files.to_policy_csv(study)))
    assert table["Running total"].iloc[-1] == IS_FLAGGED.iloc[study.split.holdout].sum()
