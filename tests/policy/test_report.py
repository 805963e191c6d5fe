"""The policy in reports, workbooks and slides."""

import io
import zipfile

import numpy as np
import pytest

from analytics import DataError
from analytics.messages import speaking
from analytics.report import content, html, privacy, slides, workbook
from analytics.report.sections import policy as section
from analytics.report.sections.policy.wording import PolicyWording
from analytics.study import policy_edits as edits
from dashboard.storage import links
from dashboard.storage.database import open_transaction
from tests.policy.random_rules import create_applications, create_study

FRAME = create_applications()
RULES = "Young: age < 28 -> reject\nPart time: job = 'part time' -> review"
IS_FLAGGED = (FRAME["age"] < 28) | (FRAME["job"] == "part time")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    settings = {"policy": {"value_column": "amount"}, "evaluation": {"loss_per_bad": 5, "margin_per_good": 2}}
    return create_study(tmp_path_factory.mktemp("report"), FRAME, RULES, **settings)


def collect_figures(blocks):
    return {item.label: item.value for block in blocks if block.kind == "figures" for item in block.items}


def collect_column(grid, label):
    index = [column.label for column in grid.columns].index(label)
    return [row[index] for row in grid.rows]


def extract_text(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        return "".join(files.read(name).decode() for name in files.namelist() if name.endswith(".xml"))


def test_headline_figures_equal_pandas(study):
    holdout = FRAME.iloc[study.split.holdout]
    approved, is_bad = holdout[~IS_FLAGGED[holdout.index]], holdout["status"] == "bad"
    bad = approved[approved["status"] == "bad"]
    assert collect_figures(section.build_overview(study)) == pytest.approx(
        {
            "Approval rate": len(approved) / len(holdout),
            "Bad debt rate among the approved": len(bad) / len(approved),
            "Bad debt rate among the flagged": is_bad.drop(approved.index).mean(),
            "Bad debt cases caught": 1 - len(bad) / is_bad.sum(),
            "Approved amount": approved["amount"].sum(),
            "Approved amount: bad debt cases": bad["amount"].sum(),
            "Profit": 2 * (len(approved) - len(bad)) - 5 * len(bad),
        }
    )


def test_campaign_is_worded_in_contacts(study):
    campaign = study.under(edits.edit_rule(study, 0, action="call"))
    campaign = campaign.under(edits.edit_rule(campaign, 1, action="offer"))
    figures = collect_figures(section.build_overview(campaign, "all"))
    assert figures["Contact rate"] == pytest.approx(IS_FLAGGED.mean())
    assert not {"Approval rate", "Profit"} & figures.keys()  # the amounts are those of lending
    assert "approv" not in str([block.model_dump() for block in section.build_blocks(campaign)]).lower()


def test_model_curve_equals_sorting_the_holdout_by_score(study):
    chart = next(block for block in section.build_curve(study) if block.kind == "chart")
    policy, model, _ = chart.figure["data"]
    holdout = FRAME.iloc[study.split.holdout]
    assert policy["x"] == pytest.approx([1, (holdout["age"] >= 28).mean(), 1 - IS_FLAGGED[holdout.index].mean()])
    scores = study.model.score(holdout)["probability"].to_numpy()
    expected_rates = (holdout["status"] == "bad").groupby(scores).transform("mean").to_numpy()[np.argsort(scores)]
    weights = np.clip(0.75 * len(holdout) - np.arange(len(holdout)), 0, 1)
    assert model["y"][model["x"].index(0.75)] == pytest.approx(np.average(expected_rates, weights=weights))


def test_check_names_each_state_of_a_rule(study):
    rules = "age < 20\nage > 200\nage > 40 AND job <> 'part time'\nage > 60\nincome < 0"
    study = study.under(edits.paste_rules(study, rules))
    policy = study.active_policy.with_rule(6, study.active_policy.rules[6].but(condition="gone < 0"))
    study = study.under(study.analysis.with_setting("policy.policies", [policy]))
    study = study.under(edits.edit_rule(study, 5, enabled=False))
    grid = section.build_rule_grid(study, "all")
    expected = ["✓ Holds", "✓ Holds", "⚠ Adds no row", "⚠ Hits no row", "⚠ Below average", "Disabled", "✗ Invalid"]
    assert collect_column(grid, "Check") == expected and grid.alert_rows == [6]
    assert collect_column(grid, "Rows hit")[5:] == [(FRAME["age"] > 60).sum(), None]
    assert collect_column(grid, "Added hits")[5:] == [None, None]
    assert [block.style for block in section.build_overview(study)[:2]] == ["lead", "alert"]
    assert "has invalid rules" in section.build_topic(study).warnings[0]


def test_preview_and_sweep_show_the_training_rows(study):
    training = FRAME.iloc[study.split.train]
    expected = 1 - ((training["age"] < 35) | (training["job"] == "part time")).mean()
    preview = collect_figures(section.build_rule_preview(study, "age < 35", index=0))
    sweep = study.sweep_threshold(study.active_policy, 0, 0)
    approval = section.plot_sweep(PolicyWording.create(study, "training"), sweep).figure["data"][0]
    assert [preview["Approval rate"], approval["y"][approval["x"].index(35)]] == pytest.approx([expected] * 2)
    assert preview["Hit rate"] == pytest.approx((training["age"] < 35).mean())


def test_every_format_has_the_policy_and_no_private_value(study):
    study = study.under(edits.copy_policy(study))
    study = study.under(edits.add_rule(study, "id IN ('A00007', 'A00011') AND age > 18", "<b>Listed</b>"))
    broken = {"name": "old", "rules": [{"name": "renamed", "condition": "customer = 'A00013'"}]}
    study = study.under(study.analysis.with_setting("policy.policies", [*study.analysis.policy.policies, broken]))
    with speaking("zh_CN"):
        report = content.report(study)
        texts = [
            html.to_html(report),
            extract_text(workbook.to_workbook(report)),
            extract_text(slides.to_slides(report)),
        ]
    for text in texts:
        assert "id IN (…, …) AND age &gt; 18" in text and "&lt;b&gt;Listed" in text and "换出" in text
        assert "A000" not in text
    redacted = study.under(privacy.redact_settings(study))
    with pytest.raises(DataError, match="Listed</b> is invalid"):
        redacted.require_valid_policy(redacted.active_policy)
    assert privacy.list_exposed_fields(study.with_policy_deployed()) == ["id"]


@pytest.mark.parametrize(
    ("rules", "settings"),
    [
        ("age < 28", {"target": "income", "policy": {"value_column": "amount"}}),
        ("age < 28 -> call", {"target": "income"}),
        ("age < 28", {"partition": {"scheme": "folds", "folds": 2}}),
        ("age > 0", {}),
        ("age < 0 -> call", {}),
    ],
)
def test_section_and_slides_cover_numeric_targets_folds_and_extremes(tmp_path, rules, settings):
    study = create_study(tmp_path, FRAME, rules, **settings)
    study = study.under(edits.copy_policy(study))
    blocks, topic = section.build_blocks(study), section.build_topic(study)
    assert topic.statements == [blocks[0].text, next(block.text for block in blocks if "same rows" in str(block))]
    assert "nan" not in str([block.model_dump(exclude={"figure"}) for block in (*blocks, *topic.slides)]).lower()


def test_report_has_no_section_without_an_enabled_rule(tmp_path):
    study = create_study(tmp_path, FRAME, "age < 28")
    study = study.under(edits.edit_rule(study, 0, enabled=False))
    assert (section.build_blocks(study), section.build_topic(study)) == ([], None)


def test_share_link_has_the_section_and_stores_no_private_value(study, store):
    study = study.under(edits.add_rule(study, "id = 'A00007'", "Listed"))
    saved = store.create_analysis("applications.csv", study.source.read_bytes(), study.analysis)
    token = links.create_link(store, saved.id, study, "policy").token
    assert "policy" in [section.step for section in links.load_report(token, "en").sections]
    with open_transaction() as database:
        stored = str(tuple(database.execute("SELECT * FROM links WHERE token = ?", [token]).fetchone()))
    assert "Listed" in stored and "A00007" not in stored
