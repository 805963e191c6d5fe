import re

import pandas as pd
import pytest

from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, wait_until_idle


@pytest.fixture
def open_step(page, tmp_path):
    """Upload the churn sample with a misspelt category; return a function that opens a step and returns its summary."""
    frame = pd.read_csv(ROOT / "data" / "mlc_churn.csv")
    frame.loc[:20, "voice_mail_plan"] = frame.loc[:20, "voice_mail_plan"].str.upper()
    frame.to_csv(tmp_path / "churn.csv", index=False)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "churn.csv")
    page.wait_for_url(re.compile("analysis="))

    def open_step(step):
        wait_until_idle(page)
        page.locator(f"[data-testid=stSidebarNav] a[href*='/{step}']").click()
        page.wait_for_selector(f".st-key-page-{step}")
        wait_until_idle(page)
        return page.locator(".pk-lead").first

    return open_step


def get_exceptions(page):
    return page.locator(".pk-grid").last


def test_spellings_are_merged_and_any_pair_is_tested(page, open_step):
    summary = open_step("quality")
    expect(summary).to_contain_text("spelt in several ways in voice_mail_plan")
    page.get_by_role("button", name="Merge these spellings").click()
    expect(summary).to_contain_text("no missing values and no duplicate rows")

    summary = open_step("tests")
    expect(summary).to_contain_text("where total_day_minutes is")
    page.locator("[class*=st-key-test-first] input").fill("voice_mail_plan")
    page.get_by_role("option", name="voice_mail_plan").click()
    expect(summary).to_contain_text("Churn rate is 16.5% where voice_mail_plan is no")
    expect(page.locator(".pk-figures")).to_contain_text("3.84")
    wait_until_idle(page)
    page.get_by_text("0.01", exact=True).click()
    expect(page.locator(".pk-figures")).to_contain_text("6.63")


def test_screening_result_is_overridden_and_restored(page, open_step):
    summary = open_step("importance")
    expect(summary).to_contain_text("15 of 19 fields")
    table = page.locator("[data-testid=stDataFrame]")
    table.evaluate("table => table.scrollIntoView()")
    box = table.bounding_box()
    for _ in range(2):  # the first click selects the cell, and may or may not untick it
        if not page.get_by_role("button", name="Undo my choices").count():
            page.mouse.click(box["x"] + 39, box["y"] + 52, delay=50)
            page.wait_for_timeout(500)
            wait_until_idle(page)
    expect(get_exceptions(page)).to_contain_text("Dropped by your choice")

    open_step("quality")
    summary = open_step("importance")
    page.get_by_role("button", name="Undo my choices").click()
    expect(get_exceptions(page)).not_to_contain_text("by your choice")
    wait_until_idle(page)
    page.get_by_text("Keep only the important fields").click()
    expect(get_exceptions(page)).to_contain_text("Weak")
    expect(summary).not_to_contain_text("15 of 19 fields")


def test_a_numeric_target_is_profiled_and_screened(page, open_step):
    wait_until_idle(page)
    page.get_by_role("combobox", name="Target").fill("total_day_charge")
    page.get_by_role("option", name="total_day_charge").click()
    expect(page.get_by_text("Predict it as")).to_be_visible()
    expect(open_step("tests")).to_contain_text("Mean total_day_charge is")
    expect(page.locator(".pk-grid").first).to_contain_text("95% interval")
    expect(open_step("importance")).to_contain_text("Most important for total_day_charge")
    expect(page.locator(".st-key-warnings")).to_contain_text("restates the target: total_day_minutes")
