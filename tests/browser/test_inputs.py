"""Rapid clicks, double clicks and cleared inputs."""

import pytest

from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, wait_until_idle


@pytest.fixture
def tree_page(page):
    page_actions.upload_table(page, ROOT / "data" / "credit_data.csv")
    page_actions.go_to_page(page, "tree")
    expect(page_actions.get_node(page, 0)).to_be_visible()
    return page


def get_number_input(page, label):
    return page.get_by_role("spinbutton", name=label)


def test_click_uses_typed_value_and_double_click_applies_once(tree_page):
    page = tree_page
    page_actions.get_node(page, 0).click()
    page_actions.click_text(page, "Change")
    page_actions.select_option(page, "Split on", "Age")
    split, undo = (page.get_by_role("button", name=name) for name in ("Split and regrow", "Undo edit"))
    for edit_count, threshold in enumerate(("40", "31", "52", "27"), 1):
        get_number_input(page, "Threshold").fill(threshold)
        split.dblclick() if edit_count % 2 else split.click()
        wait_until_idle(page)
        expect(page_actions.get_node(page, 1)).to_contain_text(f"Age ≤ {threshold}")
        expect(undo).to_contain_text(f"({edit_count})")

    undo.dblclick()
    wait_until_idle(page)
    expect(undo).to_contain_text("(3)")

    undo.click()  # the second click of this double click arrives after the rerun
    wait_until_idle(page)
    undo.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    wait_until_idle(page)
    expect(undo).to_contain_text("(2)")

    undo.evaluate("button => { button.click(); setTimeout(() => button.click(), 30) }")  # two single clicks
    wait_until_idle(page)
    expect(undo).to_contain_text("(1)")


def test_number_inputs_can_be_cleared_and_keep_full_precision(tree_page):
    page, leaf_count = tree_page, page_actions.get_leaf_count(tree_page)

    def enter_value(label, text, key="Enter"):
        get_number_input(page, label).fill(text)
        page.keyboard.press(key)
        wait_until_idle(page)

    page_actions.click_text(page, "Advanced")
    for label, text in (("Max. depth", "2"), ("Min. size", "300")):
        enter_value(label, text)
        assert page_actions.get_leaf_count(page) < leaf_count
        enter_value(label, "")
        expect(get_number_input(page, label)).to_have_value("")
        assert page_actions.get_leaf_count(page) == leaf_count
    page_actions.click_text(page, "Advanced")

    page_actions.go_to_page(page, "importance")
    page_actions.click_text(page, "Thresholds")
    enter_value("Maximum missing values", "12.5")
    enter_value("Maximum missing values", "")  # not nullable: returns to the value in effect
    enter_value("Minimum standard deviation", "0.005", "Escape")
    expect(get_number_input(page, "Minimum standard deviation")).to_be_hidden()
    page.reload()
    page_actions.click_text(page, "Thresholds")
    expect(get_number_input(page, "Maximum missing values")).to_have_value("12.5")
    expect(get_number_input(page, "Minimum standard deviation")).to_have_value("0.005")


def test_escape_keeps_the_typed_name_of_a_rule(tree_page):
    page = tree_page
    page_actions.go_to_page(page, "rules")
    page.locator("tr[data-action]").first.click()
    page.get_by_role("textbox", name="Name").press_sequentially("Young renters")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("tr[data-action]").first).to_contain_text("Young renters")
