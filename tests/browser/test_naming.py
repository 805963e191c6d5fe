"""Naming the event and labelling a field."""

from tests.browser.assertions import expect
from tests.browser.page_actions import click_text, enter_text, go_to_page
from tests.browser.server_process import wait_until_idle


def label_field(page, row, text):
    """Type `text` into the label of `row`. The grid is a canvas, so the keyboard moves to the cell."""
    page.get_by_test_id("stDataFrame").click(position={"x": 30, "y": 50})
    for key in ["ArrowRight", *["ArrowDown"] * row, "Enter"]:
        page.keyboard.press(key, delay=100)
    page.locator("#portal textarea, .gdg-input").first.fill(text)
    page.keyboard.press("Enter")


def test_the_event_and_a_field_take_the_names_that_the_user_gives(page):
    page.get_by_role("button", name="Credit risk").click()
    expect(page.get_by_role("textbox", name="Name of the event")).to_have_value("bad debt")
    wait_until_idle(page)
    enter_text(page, "Name of the event", "arrears")
    go_to_page(page, "prepare")
    click_text(page, "Labels and units")
    label_field(page, 1, "Home")
    expect(page.get_by_text("Two fields would both be called Home")).to_be_visible()
    wait_until_idle(page)
    label_field(page, 1, "Years in job")
    expect(page.get_by_text("Two fields would both be called Home")).to_be_hidden()
    wait_until_idle(page)
    go_to_page(page, "rules")
    expect(page.locator(".st-key-page-rules")).to_contain_text("Years in job")
    expect(page.locator(".st-key-page-rules")).to_contain_text("arrears rate", ignore_case=True)
