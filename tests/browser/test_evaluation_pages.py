import re

import pandas as pd
import pytest

from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, wait_until_idle

CHURN = ROOT / "data" / "mlc_churn.csv"


@pytest.fixture
def open_step(page):
    def open_step(step):
        page_actions.upload_table(page, CHURN)
        page.get_by_test_id("stSidebarNav").get_by_role("link", name=step).click()
        wait_until_idle(page)
        return page

    return open_step


def test_cutoff_goal_and_partition(open_step):
    page = open_step("Evaluation")
    expect(page.get_by_text("On unseen rows, the top 20% by score hold")).to_be_visible()
    page_actions.click_text(page, "Cut-off and confusion matrix")
    page.get_by_role("slider").first.press("Home")
    expect(page.get_by_text("Confusion matrix at a cut-off of 0.0%")).to_be_visible()
    expect(page.get_by_text("212 are caught and 0 are missed")).to_be_visible()
    page.get_by_role("button", name="Back to the model's own predictions").click()
    expect(page.get_by_text("Confusion matrix: the model's own predictions")).to_be_visible()

    page.get_by_role("button", name="Business goal").click()
    page.get_by_text("AUC: a good ranking overall").click()
    expect(page.get_by_text("(an AUC of 0.70) is met")).to_be_visible()
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Partition").click()
    page.get_by_text("k-fold: judge each part").click()
    expect(page.get_by_text("Of the 707 churn cases")).to_be_visible()
    page.get_by_text("By a column or date").click()
    wait_until_idle(page)
    page.get_by_role("combobox", name="Column").click()
    page.get_by_role("option", name="area_code").click()
    expect(page.get_by_text("rows where area_code is area_code_510 are held out")).to_be_visible()


def test_compare_page_switches_the_method(open_step):
    page = open_step("Compare")
    page.get_by_role("button", name="Use CHAID").click()
    expect(page.get_by_role("row", name=re.compile("CHAID.*in use"))).to_be_visible()
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Tree").click()
    expect(page.locator(".pk-lead")).to_contain_text("CHAID")


def test_cutoff_applies_on_other_pages(open_step):
    page = open_step("Evaluation")
    page_actions.click_text(page, "Profit")
    page.get_by_role("spinbutton", name="Cost of a contact").fill("10")
    page.keyboard.press("Enter")
    wait_until_idle(page)
    page.get_by_role("spinbutton", name="Value of a save").fill("100")
    page_actions.click_text(page, "Use the recommended cut-off")
    cutoff = page_actions.get_metric_text(page, "Cut-off")
    expect(page.get_by_text(f"Contact from a probability of {cutoff} up")).to_be_visible()
    for step in ("tree", "rules"):
        page_actions.go_to_page(page, step)
        expect(page.get_by_text(f"Predictions use a cut-off of {cutoff}")).to_be_visible()
    page_actions.go_to_page(page, "compare")
    expect(page.get_by_text(f"It removes the cut-off of {cutoff}")).to_be_visible()
    expect(page.get_by_role("row", name=re.compile("in use"))).to_have_count(0)
    page_actions.click_text(page, "Use C5.0")
    expect(page.get_by_role("row", name=re.compile("C5.0.*in use"))).to_have_count(1)


def test_row_explanation_accepts_missing_value_and_rejects_unknown_row(open_step):
    page = open_step("Rules")
    page_actions.click_text(page, "Explain one row")
    box = page.get_by_role("spinbutton", name=re.compile("total.*day"))
    box.fill("")
    box.press("Enter")
    expect(page.get_by_text("It has no known value for total_day")).to_be_visible()
    expect(box).to_have_value("")
    page.get_by_role("textbox", name="Row number").fill("99999")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No row has 99999")).to_be_visible()
    expect(page.get_by_text("The prediction:")).to_have_count(0)


def test_scoring_validates_columns_and_exports_results(open_step, tmp_path):
    page, new_rows = open_step("Scores and lists"), pd.read_csv(CHURN).tail(900)
    new_rows.drop(columns="international_plan").to_csv(tmp_path / "short.csv", index=False)
    page.locator("input[type=file]").set_input_files(tmp_path / "short.csv")
    expect(page.get_by_text(re.compile("lacks columns.*international_plan"))).to_be_visible()

    new_rows.loc[new_rows.index[:5], "international_plan"] = "<b>trial</b>"
    new_rows.assign(id="007").to_csv(tmp_path / "new.csv", index=False)
    page.locator("input[type=file]").set_input_files(tmp_path / "new.csv")
    expect(page.get_by_text("900 rows are scored")).to_be_visible()
    expect(page.get_by_text("treated as missing: <b>trial</b>")).to_be_visible()
    for button, read in (
        ("Scored file (CSV)", lambda path: pd.read_csv(path, dtype=str)),
        ("Parquet", pd.read_parquet),
    ):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        scored = read(download.value.path())
        assert scored["id"].tolist() == ["007"] * 900 and set(scored["prediction"]) == {"yes", "no"}
