"""The presets, the offer of a better method, and the number of segments, on the Tree page."""

from pathlib import Path

from tests.browser.assertions import expect
from tests.browser.page_actions import (
    click_slider,
    get_error_messages,
    get_leaf_count,
    go_to_page,
    select_option,
    upload_table,
)
from tests.browser.server_process import wait_until_idle

CREDIT = Path(__file__).parents[2] / "data" / "credit_data.csv"


def click_button(page, name):
    page.get_by_role("button", name=name).click()
    wait_until_idle(page)


def test_from_the_presets_to_own_defaults_and_to_a_better_method(page):
    upload_table(page, CREDIT)
    go_to_page(page, "tree")
    expect(page.get_by_text("Preset by cross-validation")).to_be_visible()
    preset_count = get_leaf_count(page)
    click_button(page, "C5.0's own defaults")
    expect(page.get_by_text("The presets are off")).to_be_visible()
    assert preset_count <= 32 < get_leaf_count(page)
    click_button(page, "Use the presets")
    expect(page.get_by_text("Preset by cross-validation")).to_be_visible()
    assert get_leaf_count(page) == preset_count

    click_button(page, "C5.0's own defaults")
    expect(page.get_by_text("does clearly better")).to_be_visible()
    click_button(page, "Use Scorecard")
    expect(page.get_by_role("heading", name="Scorecard")).to_be_visible()
    select_option(page, "Method", "Risk segments")
    count_box = page.get_by_role("spinbutton", name="Segments")
    count_box.fill("5")
    count_box.press("Enter")
    expect(page.get_by_text("ends in 5 leaves")).to_be_visible()
    click_slider(page, 0.4)
    expect(count_box).not_to_have_value("5")
    assert get_leaf_count(page) == int(count_box.input_value()) > 5
    assert not get_error_messages(page)
