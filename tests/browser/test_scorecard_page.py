"""From the credit sample to a constrained scorecard."""

from tests.browser.assertions import expect
from tests.browser.page_actions import (
    click_text,
    get_error_messages,
    get_metric_text,
    go_to_page,
    select_option,
)
from tests.browser.server_process import wait_until_idle


def read_points(page):
    """Return the points of each group of lines, by its title."""
    points = {"Base points": [int(page.locator(".pk-base b").inner_text())]}
    for group in page.locator(".pk-fields > div, .pk-bonus").all():
        points[group.locator("p b").inner_text()] = list(map(int, group.locator("li b").all_inner_texts()))
    return points


def enter_number(page, label, value):
    box = page.get_by_role("spinbutton", name=label, exact=True)
    box.fill(str(value))
    box.press("Enter")
    wait_until_idle(page)


def add_field(page, label, name):
    select_option(page, label, name)
    page.get_by_test_id("stPopoverBody").click(
        position={"x": 8, "y": 8}
    )  # closes the list of options, and not the popover


def test_from_the_credit_sample_to_a_constrained_scorecard(page):
    page.get_by_role("button", name="Credit risk").click()
    page.wait_for_url("**analysis=*")
    wait_until_idle(page)
    go_to_page(page, "tree")
    select_option(page, "Method", "Scorecard")
    expect(page.get_by_role("heading", name="Scorecard")).to_be_visible()
    enter_number(page, "Lines", 14)
    assert get_metric_text(page, "Lines") == "14" and "Records" in read_points(page)

    page.get_by_role("button", name="Constraints").click()
    page.get_by_test_id("stPopoverBody").get_by_text("Bonus lines", exact=True).click()
    wait_until_idle(page)
    add_field(page, "Falling", "Income")
    add_field(page, "Forced in", "Age")
    add_field(page, "Left out", "Records")
    page.keyboard.press("Escape")
    expect(page.get_by_text("Falling: Income · Forced in: Age · Left out: Records")).to_be_visible()
    wait_until_idle(page)
    points = read_points(page)
    assert "Age" in points and not {"Records", "Bonus lines"} & set(points)
    income_points = points["Income"][:-1]  # without the missing value's
    assert income_points == sorted(income_points) and income_points[0] < income_points[-1]

    page.get_by_role("button", name="Scaling").click()
    enter_number(page, "Base score", 700)
    page.keyboard.press("Escape")
    expect(page.get_by_text("At 700 points")).to_be_visible()
    assert read_points(page) == points | {"Base points": [points["Base points"][0] + 100]}

    page.reload()
    expect(page.get_by_test_id("stSidebarNav").get_by_text("Scorecard", exact=True)).to_be_visible()
    wait_until_idle(page)
    box = page.locator(".pk-points").bounding_box()
    assert box["y"] + box["height"] <= page.viewport_size["height"]
    click_text(page, "Rows in each bin")
    expect(page.get_by_role("columnheader", name="Holdout rows")).to_be_visible()
    click_text(page, "Card")
    page.locator(".pk-fields > div", has_text="Income").click()
    page.locator(".st-key-page-importance").wait_for()
    expect(page.get_by_text("Over the bins of Income")).to_be_visible()

    go_to_page(page, "rules")
    click_text(page, "Explain one row")
    expect(page.get_by_text("It scores")).to_be_visible()
    assert not get_error_messages(page)
