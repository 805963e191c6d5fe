"""A report of a sampled table says which figures are of the sample, and which of all rows."""

import io
import json

import pytest
from pptx import Presentation

from analytics.messages import speaking
from analytics.report import rule_files
from analytics.report.content import report
from analytics.report.html import to_html
from analytics.report.sections import policy
from analytics.report.slides import to_slides
from analytics.report.workbook import to_workbook
from tests.databases import servers
from tests.databases.sampled_tables import create_table, match_holdout, open_sample, select_target

FRAME = create_table()
POLICY = {"policies": [{"name": "p", "rules": [{"name": "new", "condition": "tenure < 12", "action": "reject"}]}]}
COUNTED_STEPS = ("tree", "rules", "evaluation", "policy")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    return open_sample(servers.DuckDB(directory), FRAME, directory / "rows.parquet")


def create_study(sample, target="churn", method="cart"):
    model = {"method": method, "max_depth": 3, "max_terms": 6}
    return select_target(sample, target, model=model, policy=POLICY, rules={"totals": [{"column": "balance"}]})


def count_evidence(study):
    return study.count_all_rows(study.model_count_request, study.policy_count_request)


def get_texts(content):
    return {section.step: section.model_dump_json() for section in content.sections}


def test_no_count_of_the_sample_is_called_the_tables(sample):
    study = create_study(sample)
    content = report(study)
    texts = get_texts(content)
    assert all("Sample: " in texts[step] for step in ("summary", "data", *COUNTED_STEPS))
    assert content.findings.answer.endswith("(sample)") and "The table has 6,000 rows, and its sample" in texts["data"]
    assert "whole table" not in content.findings.model_dump_json().replace("not of the whole table", "")
    assert json.loads(rule_files.to_json(study))["counted_on"] == "sample"


@pytest.mark.parametrize(("target", "method"), [("churn", "cart"), ("churn", "scorecard"), ("spend", "cart")])
def test_a_counted_report_has_the_figures_of_all_rows(sample, target, method):
    study = count_evidence(create_study(sample, target, method))
    content, holdout_count = report(study), match_holdout(study, FRAME).sum()
    texts, findings = get_texts(content), content.findings
    assert all("All rows: counted in" in texts[step] for step in ("summary", *COUNTED_STEPS))
    assert "Sample: " in texts["importance"] and findings.answer.endswith("(all rows)")
    assert f"the {holdout_count:,} holdout rows" in texts["policy"] and f"{holdout_count:,}" in findings.gains.caption
    assert f"{holdout_count:,} unseen rows (all rows)" in findings.method.headline
    assert findings.drivers[0].caption.startswith("From the sample.")
    slides = Presentation(io.BytesIO(to_slides(content))).slides
    frames = [shape.text_frame.text for slide in slides for shape in slide.shapes if shape.has_text_frame]
    assert any(text.startswith("Counted on all rows.") for text in frames)
    assert "All rows: counted in" in to_html(content) and to_workbook(content).startswith(b"PK")
    assert rule_files.to_markdown(study).count("| all rows |") == len(study.evidence.table)


def test_a_counted_policy_labels_the_samples_figures_beside_it(sample):
    study = create_study(sample)
    counted = study.count_all_rows(study.policy_count_request)
    assert policy.build_rule_preview(counted, "balance > 900") == policy.build_rule_preview(study, "balance > 900")
    share = counted.policy_evidence.holdout.approval_rate
    ranking = study.assessment.judged.ranking
    rate = (ranking.positives - ranking.sum_top_rows((1 - share) * ranking.rows)) / (share * ranking.rows)
    assert f"{rate:.1%} (sample) by the model" in policy.build_curve(counted)[0].text
    with speaking("zh_CN"):
        assert "样本" in policy.build_curve(counted)[0].text
