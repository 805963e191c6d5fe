"""Stability in the report, the workbook, the slides and the command line."""

import io

import openpyxl
import pytest
from pptx import Presentation
from typer.testing import CliRunner

from analytics import Analysis, Study
from analytics.messages import speaking
from analytics.report import content, html, slides, workbook
from analytics.report.sections import stability
from dashboard.launch import app
from tests.support.applications import (
    DRIFT_START,
    POLICY_SETTINGS,
    generate_applications,
    raise_debt,
    replace_target_with_loss,
)

ANALYSIS = Analysis(
    target="status",
    presets=False,
    model={"max_depth": 3},
    screening={"overrules": [("applied", False), ("agent", False)]},
    policy=POLICY_SETTINGS,
)
MARKUP = "<b>=1+1</b>"


@pytest.fixture(scope="module")
def applications():
    """Debt drifts, a channel appears, and a private field takes one value from July on."""
    frame = generate_applications(4_000, change_inputs=raise_debt)
    is_changed = (frame["applied"] >= DRIFT_START) & (frame.index % 2 == 0)
    frame["agent"] = [f"agent {index % 1500}" for index in frame.index]
    frame.loc[is_changed, ["channel", "agent"]] = MARKUP, "Secret Name"
    frame.loc[:9, "applied"] = None
    return frame


@pytest.fixture(scope="module")
def study(applications, tmp_path_factory):
    applications.to_csv(path := tmp_path_factory.mktemp("stability") / "applications.csv", index=False)
    return Study(path, ANALYSIS)


@pytest.fixture(scope="module")
def report(study):
    return content.report(study)


def get_grid(blocks, title):
    return next(block for block in blocks if block.kind == "grid" and block.title == title)


def test_the_section_names_the_drift_and_keeps_training_rows_apart(study, report):
    [section] = [section for section in report.sections if section.step == "stability"]
    assert "channel (from 2024-07 on)" in section.blocks[0].text
    [debt] = [row for row in get_grid(section.blocks, "").rows if row[0] == "debt"]
    assert debt[1] == "from 2024-07 on" and "the share of values above 0." in debt[2]
    grid = get_grid(section.blocks, "Figures by period")
    columns = dict(zip((column.label for column in grid.columns), zip(*grid.rows, strict=True), strict=True))
    assert (columns["Period"][-1], columns["Rows"][-1]) == ("No period", 10)
    assert list(columns["AUC (Holdout set)"][:-1]) == study.stability.table["auc"].tolist()
    assert list(columns["AUC (Training set)"][:-1]) == study.stability.table["training_auc"].tolist()
    page = html.to_html(report)
    assert "The rules of Current: Changed over time: the hit rate of “High debt” (from 2024-07 on)." in page
    assert "&lt;b&gt;=1+1&lt;/b&gt;" in page and MARKUP not in page
    assert any(block.kind == "text" and "Changed over time" in block.text for block in report.sections[0].blocks)


def test_a_private_field_is_named_without_its_values(study, report):
    assert "agent" in study.private_fields and "agent" in study.stability.drifted_fields
    assert "Secret Name" not in report.model_dump_json()


def test_the_workbook_and_the_slides_have_native_charts(study, report):
    sheet = openpyxl.load_workbook(io.BytesIO(workbook.to_workbook(report)))["Stability"]
    assert {type(chart).__name__ for chart in sheet._charts} == {"BarChart", "LineChart"}
    assert study.stability.table.at["2024-03", "auc"] in [
        pytest.approx(cell) for row in sheet.values for cell in row if isinstance(cell, float)
    ]
    deck = Presentation(io.BytesIO(slides.to_slides(report)))
    [slide] = [slide for slide in deck.slides if slide.shapes.title.text.startswith("Changed over time")]
    [chart] = [shape.chart for shape in slide.shapes if shape.has_chart]
    assert list(chart.plots[0].series[0].values) == pytest.approx(study.stability.table["rate"].tolist())


def test_the_section_is_in_chinese(study):
    with speaking("zh_CN"):
        assert "模型评分（2024-07 起）" in stability.build_blocks(study)[0].text


def test_a_numeric_target_has_its_own_measures(applications, tmp_path):
    replace_target_with_loss(applications, 0).to_parquet(path := tmp_path / "loss.parquet")
    study = Study(path, ANALYSIS.but(target="loss"))
    labels = [column.label for column in get_grid(stability.build_blocks(study), "Figures by period").columns]
    assert {"Mean loss", "MAE (Holdout set)", "R² (Training set)"} <= set(labels)
    assert stability.build_topic(study).slides[0].chart.format == "amount"


def test_the_section_is_absent_if_switched_off_or_without_a_period_field(study, table_file):
    for other in (study.under(ANALYSIS.but(stability={"in_report": False})), Study(table_file)):
        assert stability.build_blocks(other) == [] and stability.build_topic(other) is None


def test_the_command_line_takes_the_period_field_and_its_unit(applications, tmp_path):
    applications.drop(columns="agent").to_csv(path := tmp_path / "applications.csv", index=False)
    command = ["report", str(path), "--out", str(tmp_path / "report.html"), "--no-presets", "--period"]
    result = CliRunner().invoke(app, [*command, "applied", "--period-unit", "quarter"], catch_exceptions=False)
    assert result.exit_code == 0 and "channel (from 2024Q3 on)" in result.stderr
    refused = CliRunner().invoke(app, [*command, "job"], catch_exceptions=False)
    assert refused.exit_code == 1 and "job is not a field of dates or periods" in refused.stderr
