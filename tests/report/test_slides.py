import io
import itertools
import math
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pptx import Presentation
from pptx.enum.shapes import MSO_SHAPE_TYPE
from rich.cells import cell_len

from analytics import Analysis, Study
from analytics.errors import DataError
from analytics.messages import speaking
from analytics.models.node_paths import to_node_path
from analytics.models.stored_conditions import RuleNote
from analytics.report import content
from analytics.report.slides import to_slides
from analytics.report.slides.text_fitting import Paragraph, count_lines, fit_paragraphs, truncate_text

LONG_NAMES = {
    "en": "Average monthly domestic roaming charge of the household " * 2,
    "zh_CN": "近六个月家庭套餐国内漫游平均费用" * 4,
}


def make_study(tmp_path, frame, **settings):
    frame.to_csv(tmp_path / "table.csv", index=False)
    return Study(tmp_path / "table.csv", Analysis(**{"target": "churn"} | settings))


def open_slides(study, language="en"):
    with speaking(language):
        report = content.report(study)
    return Presentation(io.BytesIO(to_slides(report)))


def list_frames(slide):
    """Return each text frame with its width and height, in points."""
    frames = [(shape.text_frame, shape.width.pt, shape.height.pt) for shape in slide.shapes if shape.has_text_frame]
    for table in (shape.table for shape in slide.shapes if getattr(shape, "has_table", False)):
        for row in table.rows:
            columns = zip(row.cells, table.columns, strict=True)
            frames += [(cell.text_frame, column.width.pt, row.height.pt) for cell, column in columns]
    return frames


def get_text(slide):
    return "\n".join(frame.text for frame, *_size in list_frames(slide))


def list_charts(slides):
    return [shape.chart for slide in slides for shape in slide.shapes if getattr(shape, "has_chart", False)]


def list_connectors(slide):
    return [shape for shape in slide.shapes if shape.element.tag.endswith("cxnSp")]


def name_rule(study, number, name, note=""):
    node_path = to_node_path(study.model.rule(number).conditions, study.fields)
    return study.under(study.analysis.with_note(RuleNote(place=node_path, name=name, note=note)))


def assert_nothing_overflows(presentation):
    """Check the geometry, and the text by a second estimate: half an em per terminal cell, as in Arial."""
    for slide in presentation.slides:
        shapes = [shape for shape in slide.shapes if shape not in list_connectors(slide)]
        boxes = [(shape.left, shape.top, shape.left + shape.width, shape.top + shape.height) for shape in shapes]
        for left, top, right, bottom in boxes:
            assert 0 <= left < right <= presentation.slide_width and 0 <= top < bottom <= presentation.slide_height
        for first, second in itertools.combinations(boxes, 2):
            assert any(first[axis + 2] <= second[axis] or second[axis + 2] <= first[axis] for axis in (0, 1))
        for frame, width, height in list_frames(slide):
            runs = [(run.text, run.font.size.pt) for paragraph in frame.paragraphs for run in paragraph.runs]
            assert all(size >= 8 for _text, size in runs)
            assert sum(math.ceil(cell_len(text) * size / 2 / width) * size * 1.15 for text, size in runs) <= height


@pytest.fixture(scope="module")
def presentation(study):
    return open_slides(study)


def test_slides_are_widescreen_and_go_from_the_question_to_the_method(study, presentation):
    findings = content.report(study).findings
    titles = [slide.shapes.title.text for slide in presentation.slides]
    assert presentation.slide_width * 9 == presentation.slide_height * 16
    assert titles[:2] == ["Who <i>leaves</i>?", findings.answer]
    assert titles[-3:] == [findings.gains.headline, findings.actions.headline, findings.method.headline]
    ordered = [*findings.drivers, findings.tree, *findings.segments]
    indices = [titles.index(finding.headline) for finding in ordered]
    assert len(indices) > 2 and indices == sorted(set(indices))
    assert_nothing_overflows(presentation)


def test_slides_hold_no_picture_empty_placeholder_or_literal_colour(presentation):
    for slide in presentation.slides:
        assert not any(shape.shape_type == MSO_SHAPE_TYPE.PICTURE for shape in slide.shapes)
        assert all(shape.text_frame.text for shape in slide.placeholders if shape.has_text_frame)
        assert not slide.element.xpath(".//a:srgbClr | .//a:latin")
        assert len({shape.shape_id for shape in slide.shapes}) == len(slide.shapes)


def test_connectors_attach_each_node_to_its_parent(study, presentation):
    nodes = content.report(study).findings.tree.nodes
    [slide] = filter(list_connectors, presentation.slides)
    shapes = {shape.shape_id: shape for shape in slide.shapes}
    for node, connector in zip(nodes[1:], list_connectors(slide), strict=True):
        parent, child = (shapes[int(id)] for id in connector.element.xpath(".//a:stCxn/@id | .//a:endCxn/@id"))
        assert parent.text.startswith(nodes[node.parent].condition) and child.text.startswith(node.condition)
        assert (connector.begin_x, connector.end_x) == (parent.left + parent.width, child.left)


def test_segment_figures_are_those_of_the_holdout_rows(study, presentation, customers):
    segment = content.report(study).findings.segments[0]
    rows = study.select_matching_rows(study.model.rule(study.evidence.leading().index[0]).conditions)
    rate = (rows.loc[rows["Partition"] == "holdout", "churn"] == "yes").mean()
    overall = (customers["churn"].take(study.split.holdout) == "yes").mean()
    [slide] = (slide for slide in presentation.slides if slide.shapes.title.text == segment.headline)
    assert f"{rate:.1%}" in segment.headline
    assert list_charts([slide])[0].plots[0].series[0].values == pytest.approx((rate, overall))


def test_chart_workbooks_hold_the_plotted_data_and_no_formula(presentation):
    labels = []
    for chart in list_charts(presentation.slides):
        sheet = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active
        assert not [cell for row in sheet for cell in row if cell.data_type == "f" or cell.hyperlink]
        categories, values, *_others = sheet.iter_cols(min_row=2, values_only=True)
        assert categories == tuple(chart.plots[0].categories)
        assert values == pytest.approx(chart.plots[0].series[0].values)
        labels += categories
    assert "=1+2" in labels and "<b>gold</b>" in labels


def test_names_and_notes_stay_text_without_control_characters(study):
    named = name_rule(study, study.evidence.leading().index[0], "=A1<b>&\x07x", "Call\x00 {them}\uffff\nnow")
    named = named.under(named.analysis.but(question="Who\x0b leaves\x1b?" + "!" * 300))
    presentation = open_slides(named)
    text = "\n".join(map(get_text, presentation.slides))
    assert "=A1<b>& x" in text and "Call  {them} now" in text
    assert "_x00" not in text + presentation.core_properties.title


def test_chinese_slides_have_language_tags_and_an_east_asian_font(study):
    presentation = open_slides(study, "zh_CN")
    for slide in list(presentation.slides)[1:]:
        assert re.search("[一-鿿]", slide.shapes.title.text)
        assert set(slide.element.xpath(".//a:r/a:rPr/@lang")) == {"zh-CN"}
    presentation.save(file := io.BytesIO())
    assert b'<a:ea typeface="Microsoft YaHei"/>' in zipfile.ZipFile(file).read("ppt/theme/theme1.xml")


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["where region is missing,", "where it is one of 11 other categories,"]),
        ("zh_CN", ["“缺失”组", "“其他 11 类”组"]),
    ],
)
def test_a_title_names_the_missing_and_the_pooled_group_in_words(tmp_path, language, expected):
    sizes = {None: 200} | {f"large {index}": 60 for index in range(19)} | {f"small {index}": 20 for index in range(11)}
    frame = pd.DataFrame({"region": np.repeat(list(sizes), list(sizes.values()))})
    is_churn = frame["region"].isna() | (frame["region"].str.startswith("large") & (frame.index % 2 == 0))
    study = make_study(tmp_path, frame.assign(churn=np.where(is_churn, "yes", "no"), branch="north"))
    titles = "\n".join(slide.shapes.title.text for slide in open_slides(study, language).slides)
    assert [text for text in expected if text in titles] == expected


def test_a_rule_that_fails_on_the_holdout_is_no_finding(tmp_path):
    random, is_test = np.random.default_rng(0), np.arange(3000) % 3 == 0
    plan = random.choice(["fluke", "real", "safe", "calm"], 3000)
    risk = np.select([(plan == "fluke") & ~is_test, plan == "real"], [0.9, 0.7], 0.05)
    frame = pd.DataFrame({"plan": plan, "churn": np.where(random.random(3000) < risk, "yes", "no")})
    frame["part"] = np.where(is_test, "test", "train")
    study = make_study(tmp_path, frame, partition={"scheme": "column", "column": "part"}, model={"method": "chaid"})
    findings = content.report(study).findings
    assert [(segment.conditions, segment.has_failed) for segment in findings.segments] == [
        (["plan is real"], False),
        (["plan is fluke"], True),
    ]
    assert findings.answer.startswith(f"1 segment holds {(plan[is_test] == 'real').mean():.0%} of the rows")
    assert "plan is real" in findings.details[0] and "fluke" not in findings.details[0]
    assert ["fluke" in node.condition for node in findings.tree.nodes] == [
        node.has_failed for node in findings.tree.nodes
    ]
    assert not any(node.is_highlighted and node.has_failed for node in findings.tree.nodes)
    failed = findings.segments[1]
    assert "failed on the holdout" in failed.headline
    assert [title for title, text in findings.actions.grid.rows if findings.segment_table.grid.rows[1][0] in text] == [
        "Do not act on"
    ]
    assert failed.headline in [slide.shapes.title.text for slide in open_slides(study).slides]


def test_a_suspected_leak_is_on_every_slide(tmp_path, customers):
    is_closed = (customers["churn"] == "yes") ^ (np.arange(len(customers)) % 60 == 0)
    frame = customers.assign(closed=np.where(is_closed, "closed", "open"))
    study = make_study(tmp_path, frame, screening={"overrules": [("closed", True)]})
    presentation = open_slides(study)
    assert all(re.search("Suspected leak.*closed", get_text(slide)) for slide in presentation.slides)
    assert_nothing_overflows(presentation)


@pytest.mark.parametrize(
    ("language", "target", "model"),
    [
        ("en", "churn", {"method": "textbook"}),
        ("zh_CN", "churn", {"rules": True}),
        ("en", "churn", {"trials": 3}),
        ("zh_CN", "churn", {"min_cases": 5000}),
        ("zh_CN", "grade", {"method": "chaid"}),
        ("zh_CN", "spend", {}),
        ("en", "balance", {}),
        ("en", "spend", {"min_cases": 5000}),
    ],
)
def test_nothing_overflows(tmp_path, language, target, model):
    random, name = np.random.default_rng(1), LONG_NAMES[language]
    region, numbers = random.integers(14, size=1500), random.integers(100, size=(4, 1500))
    score = region % 7 * 12 + numbers.sum(axis=0) / 2 + random.normal(0, 12, 1500)
    targets = {
        "churn": np.where(score > 150, name + "yes", name + "no"),
        "grade": [f"{name}{chr(65 + index)}" for index in pd.qcut(score, 12, labels=False)],
        "spend": score * 1e6,
        "balance": score - 140,
    }
    columns = {f"{name}{index}": values for index, values in enumerate(numbers)}
    frame = pd.DataFrame(columns | {name: [f"{chr(65 + index)}{name}" for index in region], target: targets[target]})
    study = make_study(tmp_path, frame, target=target, question=name * 3, model=model)
    for number in study.evidence.table.index[:8]:
        study = name_rule(study, number, name[:100], name * 8)
    presentation = open_slides(study, language)
    assert_nothing_overflows(presentation)
    assert not re.search(r"\bnan\b|\binf\b|\de[-+]\d", "\n".join(map(get_text, presentation.slides)))
    assert any(map(list_connectors, presentation.slides)) == (len(study.tree.field) > 1)


def test_a_large_tree_is_cut_and_says_so(study):
    large = study.under(study.analysis.but(model={"method": "cart", "complexity": 0, "min_cases": 2}))
    tree = content.report(large).findings.tree
    assert len(tree.nodes) <= 11 and f"{large.model.size} leaves" in tree.caption


def test_truncated_text_is_whole_in_the_speaker_notes(study):
    note = " ".join(f"step{index}" for index in range(240))
    presentation = open_slides(name_rule(study, study.evidence.leading().index[0], "Callers", note))
    slide = next(slide for slide in presentation.slides if slide.shapes.title.text.startswith("Callers"))
    assert "…" in get_text(slide) and note in slide.notes_slide.notes_text_frame.text


def test_a_report_without_findings_is_refused(study):
    with pytest.raises(DataError, match="without the findings"):
        to_slides(content.report(study).model_copy(update={"findings": None}))


@pytest.mark.parametrize(("text", "expected"), [("", 1), ("流失" * 10, 2), ("流失" * 10 + "率", 3), ("M" * 25, 3)])
def test_lines_are_counted_by_character_width(text, expected):
    assert count_lines(text, 10) == expected


def test_text_shrinks_before_it_is_truncated():
    paragraphs = [Paragraph("流" * 20)]
    assert fit_paragraphs(paragraphs, 240, 20, range(10, 19)) == (paragraphs, 12)
    assert fit_paragraphs(paragraphs, 100, 20, range(10, 19)) == ([Paragraph("流" * 8 + "…")], 10)
    assert fit_paragraphs([Paragraph("a")] * 9, 100, 50, range(10, 11))[0] == [*[Paragraph("a")] * 2, Paragraph("…")]
    assert truncate_text("short", 10) == "short"
