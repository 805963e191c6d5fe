"""Editing bins in the page, and finding them on the scorecard."""

import pytest

from tests.browser.assertions import expect
from tests.browser.page_actions import (
    click_text,
    download_file,
    enter_text,
    get_error_messages,
    go_to_page,
    select_option,
    upload_table,
)
from tests.browser.server_process import wait_until_idle
from tests.support.applicants import make_applicants


@pytest.fixture
def bins_page(page, tmp_path):
    make_applicants().drop(columns="loss").to_csv(tmp_path / "applicants.csv", index=False)
    upload_table(page, tmp_path / "applicants.csv")
    go_to_page(page, "importance")
    click_text(page, "Bins")
    return page


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    wait_until_idle(page)


def edit_selection(page, numbers, action):
    for number in numbers:
        click_text(page, f"#{number}")
    click_button(page, action)


def expect_bins(page, *labels):
    expect(page.locator(".pk-grid").first.locator("td:nth-child(2)")).to_have_text([*labels, "Total"])


def test_cuts_and_a_special_code_reach_the_scorecard(bins_page):
    page = bins_page
    select_option(page, "Field", "months")
    enter_text(page, "Cuts", "ten")
    assert "The cuts must be numbers" in get_error_messages(page)[0]
    enter_text(page, "Cuts", "11 23, 47")
    edit_selection(page, [2, 3], "Merge")
    expect_bins(page, "≤ 11", "> 11, ≤ 47", "> 47")
    edit_selection(page, [2], "Split in two")
    expect_bins(page, "≤ 11", "> 11, ≤ 30", "> 30, ≤ 47", "> 47")

    click_button(page, "Special codes")
    page.get_by_role("textbox", name="Code", exact=True).fill("-999")
    page.get_by_role("textbox", name="Its meaning").fill("no record")
    click_button(page, "Add the code")
    page.keyboard.press("Escape")
    expect_bins(page, "≤ 11", "> 11, ≤ 30", "> 30, ≤ 47", "> 47", "= -999 (no record)")

    click_button(page, "Switch to the scorecard")
    page.get_by_role("link", name="See the scorecard").click()
    expect(page.locator(".st-key-page-tree")).to_contain_text("> 30, ≤ 47")
    expect(page.locator(".st-key-page-tree")).to_contain_text("months is -999 (no record)")
    assert not get_error_messages(page)


def test_categories_are_moved_and_reset(bins_page):
    page = bins_page
    select_option(page, "Field", "job")
    automatic = page.locator(".pk-grid").first.locator("td:nth-child(2)").all_inner_texts()[:-1]
    click_button(page, "Move categories")
    page.get_by_role("combobox", name="Categories").click()
    page.get_by_role("option", name="trader").click()
    wait_until_idle(page)
    page.get_by_test_id("stPopoverBody").get_by_text("Categories", exact=True).click()  # closes the list
    click_button(page, "Move")
    page.keyboard.press("Escape")
    expect_bins(page, *automatic[:-2], "=1+2", "trader", "(missing)")
    assert ',"trader",' in download_file(page, "All bins (CSV)").decode()
    page.get_by_role("button", name="Reset").click()
    expect_bins(page, *automatic)
