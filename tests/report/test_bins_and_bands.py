"""Bins and a scorecard's bands in the model, the report, the workbook, a link and the slides."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from analytics.messages import speaking
from analytics.report import content
from analytics.report.blocks import Grid
from analytics.report.html import to_html
from analytics.report.sections import bins, score_bands, scorecard
from analytics.report.slides import to_slides
from analytics.report.workbook import to_workbook
from dashboard.storage import links
from tests.report.test_slides import assert_nothing_overflows, get_text, open_slides
from tests.support.applicants import create_study, make_applicants, with_bins

SCORECARD = {"method": "scorecard", "max_terms": 16}
EDITED_BINS = (
    {"field": "age", "cuts": (27, 41, 58)},
    {"field": "months", "cuts": (17,), "special_codes": [{"value": -999, "name": "no record"}]},
    {"field": "job", "groups": [["nurse", "trader"], ["clerk", "driver", "teacher"], ["=1+2"]]},
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return with_bins(create_study(tmp_path_factory.mktemp("card"), model=SCORECARD), *EDITED_BINS)


def to_frame(grid):
    return pd.DataFrame(grid.rows, columns=[column.label for column in grid.columns])


@pytest.mark.parametrize("target", ["status", "loss"])
def test_the_scorecard_has_the_edited_bins_and_no_others_of_those_fields(tmp_path, target):
    study = with_bins(create_study(tmp_path, target=target, model=SCORECARD), *EDITED_BINS)
    card, names = study.model.scorecard, [field.name for field in study.fields]
    characteristics = {names[item.fields[0]]: item for item in card.characteristics if not item.is_bonus}
    for name in ("age", "months", "job"):
        bin_indices = study.compute_bins(name).layout.assign_bins(study.encode_field(name)[study.split.train])
        pairs = set(zip(bin_indices, characteristics[name].find_lines(study.training.inputs), strict=True))
        assert len(pairs) == len({pair[0] for pair in pairs}) == len({pair[1] for pair in pairs}), name
    assert "months is -999 (no record)" in [row.text for row in scorecard.list_card_rows(study)]


def test_only_an_edit_retrains_and_only_a_scorecard(study):
    assert with_bins(study, *EDITED_BINS, {"field": "amount", "trend": "free"}).model is study.model
    tree = study.under(study.analysis.with_setting("model.method", "cart"))
    assert with_bins(tree).model is tree.model
    assert not with_bins(study).analysis.has_same_training_settings(study.analysis)


def test_score_bands_equal_filters_on_the_scored_rows(study):
    table = to_frame(score_bands.BandView(study).build_grid())
    for suffix, rows in (("", study.split.train), (" (holdout)", study.split.holdout)):
        frame = make_applicants().take(rows)
        points, is_bad = study.model.score(frame)["points"].to_numpy(), (frame["status"] == "bad").to_numpy()
        floors = [int(label.removeprefix("≥ ").split(" ")[0]) for label in table["Score band"][:-1]]
        approved = [points >= floor for floor in (*floors, points.min())]
        assert table[f"Approval rate{suffix}"].tolist() == pytest.approx([mask.mean() for mask in approved])
        rates = table[f"{study.terms.rate_title} if approved{suffix}"]
        assert rates.tolist() == pytest.approx([is_bad[mask].mean() for mask in approved])
        bands = np.sum(approved, axis=0)
        assert table[f"KS{suffix}"].max() == pytest.approx(ks_2samp(bands[is_bad], bands[~is_bad]).statistic)


def test_a_campaign_takes_the_fewest_points_first(study):
    campaign = study.under(study.analysis.with_setting("evaluation.profit_kind", "campaign"))
    table = to_frame(score_bands.BandView(campaign).build_grid())
    assert table["Score band"].tolist() == score_bands.BandView(study).labels[::-1]
    assert table["Cumulative share"].is_monotonic_increasing and "Approval rate" not in table
    assert table[study.terms.rate_title].iloc[0] > 0.6 > 0.1 > table[study.terms.rate_title].iloc[-1]


@pytest.mark.parametrize(("target", "language"), [("status", "en"), ("status", "zh_CN"), ("loss", "en")])
def test_slides_hold_every_line_of_the_card_and_no_segment(tmp_path, target, language):
    study = with_bins(create_study(tmp_path, target=target, model=SCORECARD | {"max_terms": 40}), *EDITED_BINS)
    presentation = open_slides(study, language)
    assert_nothing_overflows(presentation)
    text, card = "\n".join(map(get_text, presentation.slides)), study.model.scorecard
    with speaking(language):
        _base, *rows = scorecard.list_card_rows(study)
    assert [row for row in rows if f"{row.text}\n{card.format_points(row.points)}\n" not in text + "\n"] == []
    assert score_bands.BandView(study).labels[1] in text and "egment" not in text


def test_a_scorecard_of_noise_claims_nothing(tmp_path):
    study = create_study(tmp_path, make_applicants(600)[["noise", "status"]], model=SCORECARD)
    findings = content.report(study).findings
    assert "does not clearly tell" in findings.answer and findings.scorecard.band_table is None
    assert findings.actions.headline.startswith("Improve the model")


def test_without_a_holdout_the_findings_say_so(study):
    folds = study.under(study.analysis.but(partition={"scheme": "folds", "folds": 2}))
    findings = content.report(folds).findings
    assert findings.answer.endswith("(on the training rows)") and "optimistic" in findings.scorecard.band_table.caption
    assert not any("holdout" in column.label for column in bins.build_field_list(folds)[0].columns)


def test_a_link_and_its_workbook_hold_the_bins_and_the_bands(store, study):
    saved = store.create_analysis("table.csv", study.source.read_bytes(), study.analysis)
    report = links.load_report(links.create_link(store, saved.id, study, "importance").token, "en")
    assert report.findings == content.report(study).findings and to_slides(report)
    workbook = openpyxl.load_workbook(io.BytesIO(to_workbook(report)))
    cells = {name: [cell.value for row in workbook[name] for cell in row] for name in ("Summary", "Bins")}
    assert {"Approval rate", score_bands.BandView(study).labels[0]} <= set(cells["Summary"])
    assert {"age: edited bins", "> 27, ≤ 41", "= -999 (no record)", "=1+2", "Screening IV"} <= set(cells["Bins"])
    assert pytest.approx(study.compute_bins("age").strength) in cells["Bins"]
    assert all(cell.data_type != "f" for row in workbook["Bins"] for cell in row)


def test_the_two_information_values_of_a_field_have_different_names(study):
    sections = {section.step: section for section in content.report(study).sections}
    labels = [
        column.label for block in sections["importance"].blocks if isinstance(block, Grid) for column in block.columns
    ]
    assert "Screening IV" in labels and "IV" not in labels


def test_no_output_quotes_the_groups_of_a_private_field(tmp_path):
    frame = make_applicants(600)
    frame["street"] = [f"zqx{index // 2}" for index in range(600)]
    study = create_study(tmp_path, frame, screening={"overrules": [("street", False)]})
    study = study.under(study.analysis.with_setting("preparation.changes", [{"name": "street", "role": "input"}]))
    study = with_bins(study, {"field": "street", "groups": [["zqx1", "zqx2"]], "special_codes": [{"value": "zqx3"}]})
    assert "zqx1, zqx2" in study.bin_tables["street"].list_labels()
    assert "zqx" not in to_html(content.report(study)) + bins.to_csv(study).decode()
    assert "nurse" in bins.to_csv(study).decode()
