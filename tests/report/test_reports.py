import io
import math
import re
from datetime import date
from html.parser import HTMLParser
from itertools import compress

import numpy as np
import openpyxl
import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.evaluation.rule_evidence import Mark
from analytics.messages import speaking
from analytics.report import content
from analytics.report.blocks import Column, Figure, Figures, Grid, Section, Text
from analytics.report.charts.base import build_chart, escape_label
from analytics.report.html import to_html
from analytics.report.sections import tests
from analytics.report.workbook import to_workbook
from analytics.settings_file import parse_settings
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from dashboard.storage import links

CODE_LIKE_TEXTS = [
    "=1+2",
    "{=A1}",
    "<b>R&D</b>",
    "</script><img src=x>",
    "<r>&</r>",
    "http://example.com",
    "007",
    "{{ 7 }}",
    "@x",
]


@pytest.fixture(scope="module")
def report(study):
    return content.report(study)


def make_report(*blocks, title="Title"):
    section = Section(step="one", title="One", blocks=list(blocks))
    return content.Report(language="en", title=title, table_name=title, date=date(2027, 1, 1), sections=[section])


def make_blocks(text):
    return [
        Text(text=text),
        Figures(items=[Figure(label=text, value=text, format="text")]),
        Grid(title=text, columns=[Column(label=text, help=text)], rows=[[text]]),
        build_chart([{"type": "bar", "x": [escape_label(text)], "y": [1], "name": escape_label(text)}], text),
    ]


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def read_cells(report):
    book = openpyxl.load_workbook(io.BytesIO(to_workbook(report)))
    return {
        sheet.title: [cell for row in sheet.iter_rows() for cell in row if cell.value is not None] for sheet in book
    }


def test_a_report_has_the_question_and_every_step(report):
    assert report.title == "Who <i>leaves</i>?"
    steps = "summary data quality tests prepare importance bins tree compare rules evaluation settings"
    assert [section.step for section in report.sections] == steps.split()
    assert all(section.blocks[0].style == "lead" for section in report.sections)


def test_the_summary_has_the_answer_the_leading_rules_and_what_to_do(study, report, customers):
    marks = study.evidence.leading()["mark"]
    leading = [study.model.rule(number).conditions for number in marks.index]
    rows = pd.concat(map(study.select_matching_rows, compress(leading, marks == Mark.HOLDS))).query(
        "Partition == 'holdout'"
    )
    holdout = customers.take(study.split.holdout)
    share, caught = len(rows) / len(holdout), rows["churn"].eq("yes").sum() / holdout["churn"].eq("yes").sum()
    blocks = report.sections[0].blocks
    assert blocks[0].text.endswith(f"{share:.0%} of the rows and {caught:.0%} of all churn cases.")
    segments, actions = (block for block in blocks if isinstance(block, Grid))
    assert [row[1] for row in segments.rows] == list(map(study.wording.format_conditions, leading))
    assert actions.title == "What to do" and actions.rows[0][1].startswith(segments.rows[0][0])
    assert not re.search(r"\bp [=<]|\de-\d", report.sections[0].model_dump_json())


def test_the_summary_totals_a_column_over_each_segment(study):
    study = study.under(study.analysis.but(rules={"totals": [{"column": "minutes"}]}))
    grid = content.report(study).findings.segment_table.grid
    index = [column.label for column in grid.columns].index("Total minutes")
    rules = map(study.model.rule, study.evidence.leading().index)
    expected = [study.select_matching_rows(rule.conditions)["minutes"].sum() for rule in rules]
    assert [row[index] for row in grid.rows] == pytest.approx(expected)


def test_profit_appears_only_with_the_amounts_of_the_user(study, report):
    assert "profit" not in report.model_dump_json(include={"findings"}).lower()
    entered = content.report(study.under(study.analysis.but(evaluation={"contact_cost": 5, "save_value": 70})))
    assert "Profit" in dict(entered.findings.actions.grid.rows)
    assert "a save is worth 70" in dict(entered.sections[-1].blocks[1].rows)["Profit"]


def test_the_default_title_names_the_event(study):
    naming = {"events": [{"target": "churn", "value": "yes", "name": "attrition"}]}
    report = content.report(study.under(study.analysis.but(question="", naming=naming)))
    assert report.title == "Where is the attrition rate highest, and what drives it?"
    assert dict(report.sections[-1].blocks[1].rows)["Name of the event"] == "attrition"


def test_a_tiny_table_says_that_its_rows_are_too_few(tmp_path):
    pd.DataFrame({"x": range(12), "churn": ["yes"] * 6 + ["no"] * 6}).to_csv(tmp_path / "tiny.csv", index=False)
    assert content.report(Study(tmp_path / "tiny.csv")).findings.answer.startswith("There are too few rows")


def test_noise_gives_no_finding(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(9, size=(900, 4)), columns=list("abcd"))
    frame.assign(churn=random.choice(["yes", "no"], 900)).to_csv(tmp_path / "noise.csv", index=False)
    analysis = Analysis(target="churn", model={"method": "cart", "complexity": 0, "min_cases": 30})
    findings = content.report(Study(tmp_path / "noise.csv", analysis)).findings
    assert findings.segments and findings.answer.startswith("The holdout confirms no leading segment")
    assert findings.actions.headline == "Improve the model before acting on segments"


def test_a_numeric_target_has_every_section_in_each_format_and_in_a_link(tmp_path, store, customers):
    frame = customers.drop(columns="churn").assign(spend=customers["minutes"] / 10 + 8 * customers["calls"])
    frame.to_csv(path := tmp_path / "spend.csv", index=False)
    study = Study(path, Analysis(target="spend", action_list={"top": 40}))
    saved = store.create_analysis(path.name, path.read_bytes(), study.analysis)
    report = links.load_report(links.create_link(store, saved.id, study, "tree").token, "en")
    assert report.findings == content.report(study).findings and "of total spend" in report.findings.answer
    assert len(report.sections) == 12 and all(section.blocks[0].style == "lead" for section in report.sections)
    settings = dict(report.sections[-1].blocks[1].rows)
    assert (settings["Predicted as"], settings["Action list"]) == ("A number", "The top 40")
    assert report.findings.answer in to_html(report)
    assert f"{report.findings.answer}." in [cell.value for cell in read_cells(report)["Summary"]]


@pytest.mark.parametrize(
    ("value", "format", "expected"),
    [
        (0.9996, "percent", "#,##0.00%"),
        (0.25, "percent", "#,##0.0%"),
        (82.41, "amount", "#,##0.0"),
        (0.79, "p", "#,##0.000"),
    ],
)
def test_workbook_shows_the_digits_that_pages_show(value, format, expected):
    grid = Grid(columns=[Column(label="x", format=format)], rows=[[value]])
    assert read_cells(make_report(grid))["One"][-1].number_format == expected


def test_printed_settings_reproduce_the_model(study):
    changed = study.under(study.analysis.with_setting("model.max_depth", 1).with_setting("partition.seed", 9))
    printed = next(
        block.text for block in content.report(changed).sections[-1].blocks[2:] if block.text.startswith("{")
    )
    assert Study(study.source, parse_settings(printed.encode())).model.rules().equals(changed.model.rules())


def test_failed_step_becomes_a_warning_and_other_steps_remain(study, monkeypatch):
    def raise_data_error(study):
        raise DataError("No pair to test.")

    monkeypatch.setattr(tests, "build_blocks", raise_data_error)
    sections = {section.step: section for section in content.report(study).sections}
    assert sections["tests"].blocks == [Text(text="No pair to test.", style="warning")] and "rules" in sections


@pytest.mark.parametrize("text", CODE_LIKE_TEXTS)
def test_html_escapes_text(text):
    page = ParsedPage(to_html(make_report(*make_blocks(text), title=text)))
    assert page.tags == ParsedPage(to_html(make_report(*make_blocks("plain")))).tags
    assert page.texts.count(text) == 10


@pytest.mark.parametrize("text", CODE_LIKE_TEXTS)
def test_workbook_writes_text_as_literal_strings(text):
    sheets = read_cells(make_report(*make_blocks(text), title=text))
    assert [sum(cell.value == text for cell in cells) for cells in sheets.values()] == [8, 3]
    assert not [cell for cells in sheets.values() for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_the_workbook_has_a_sheet_per_step_and_every_number_unrounded(report):
    sheets = read_cells(report)
    assert list(sheets) == [*(section.title for section in report.sections), "Chart data"]
    checked_count = 0
    for section in report.sections:
        numbers = [cell.value for cell in sheets[section.title] if cell.data_type == "n"]
        for grid in (block for block in section.blocks if isinstance(block, Grid)):
            for value in (value for row in grid.rows for value in row if isinstance(value, int | float)):
                assert any(math.isclose(value, number, rel_tol=1e-14, abs_tol=1e-299) for number in numbers)
                checked_count += 1
    assert checked_count > 100


def test_workbook_writes_non_finite_numbers_as_symbols():
    grid = Grid(columns=[Column(label="x", format="number")], rows=[[math.inf], [math.nan], [None]])
    assert [cell.value for cell in read_cells(make_report(grid))["One"][-2:]] == ["∞", "–"]


def test_writers_use_the_language_of_the_report(study):
    with speaking("zh_CN"):
        report = content.report(study)
    html = to_html(report)
    assert '<html lang="zh-CN">' in html and "打印" in html
    assert all(re.search("[一-鿿]", name) for name in read_cells(report))
