"""The one-page form of a scorecard."""

import re

import pandas as pd
import pytest

from analytics.report import content, markup
from analytics.report.html import to_html
from analytics.report.sections import scorecard
from analytics.report.sections.points_card import build_points_card
from tests.support.applicants import create_study, make_applicants, with_bins

MODEL = {"method": "scorecard", "max_terms": 14, "interactions": False}


def parse_points(text):
    return float(text.replace(",", ""))


def look_up_points(group, value):
    """Read the points of `value` from the text of `group`, as a person would."""
    if pd.isna(value):
        return parse_points(group.detail.split()[-1] if group.detail else group.lines[-1].points)
    for line in group.lines:
        if isinstance(value, str):
            is_match = value in line.text.split(", ")
        else:
            bounds = {sign: float(bound) for sign, bound in re.findall(r"([>≤]) ([-\d.]+)", line.text)}
            is_match = bool(bounds) and bounds.get(">", -float("inf")) < value <= bounds.get("≤", float("inf"))
        if is_match:
            return parse_points(line.points)
    (other,) = (line for line in group.lines if line.text.startswith("the other"))
    return parse_points(other.points)


@pytest.mark.parametrize(("target", "column"), [("status", "points"), ("loss", "prediction")])
def test_reading_the_card_gives_each_rows_score(tmp_path, target, column):
    study, frame = create_study(tmp_path, target=target, model=MODEL), make_applicants().head(300)
    frame["age"] = frame["age"].mask(frame.index % 7 == 0)  # never missing in training
    card = build_points_card(study)
    expected = [
        parse_points(card.base.points) + sum(look_up_points(group, row[group.title]) for group in card.groups)
        for row in frame.to_dict("records")
    ]
    assert study.model.score(frame)[column].tolist() == pytest.approx(expected)


def test_the_report_has_the_card_with_escaped_labels(tmp_path):
    bins = {"field": "months", "cuts": (17,), "special_codes": [{"value": -999, "name": "<i>none</i>"}]}
    study = with_bins(create_study(tmp_path, model=MODEL), bins)
    html = markup.render_points_card(build_points_card(study))
    assert "months is -999 (&lt;i&gt;none&lt;/i&gt;)" in html and html in to_html(content.report(study))


def test_a_warning_names_edited_bins_that_screening_drops(tmp_path):
    study = create_study(tmp_path, model=MODEL)
    study = with_bins(study, {"field": "age", "cuts": (30,)})
    assert scorecard.build_warnings(study) == []
    dropped = study.under(study.analysis.but(screening=study.analysis.screening.with_overrules({"age": False})))
    assert "does not use your bins of age" in scorecard.build_warnings(dropped)[0].text
