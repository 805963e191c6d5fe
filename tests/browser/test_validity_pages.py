"""A guessed target, a suspected leak and repeated customers: each warning, and the button that resolves it."""

from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import wait_until_idle
from tests.evaluation.snapshots import make_leaky_table, make_snapshots


def upload_frame(page, frame, directory):
    frame.to_csv(directory / "table.csv", index=False)
    page_actions.upload_table(page, directory / "table.csv")


def test_guessed_target_warning_persists_and_leaking_field_is_dropped(page, tmp_path):
    upload_frame(page, make_leaky_table(), tmp_path)
    guess_warning, leak_warning = (
        page.get_by_text("“y” is only a guess"),
        page.get_by_text("the model relies on old_score"),
    )
    expect(guess_warning).to_be_visible()
    for step in ("rules", "evaluation", "deliver", "tree"):
        page_actions.go_to_page(page, step)
        expect(leak_warning).to_be_visible()
    page.get_by_role("button", name="Drop old_score").click()
    expect(page.locator(".pk-lead")).to_contain_text("C5.0 first splits on calls")
    expect(leak_warning).to_be_hidden()

    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Goal and data").click()
    wait_until_idle(page)
    page.reload()
    expect(guess_warning).to_be_visible()
    page.get_by_role("button", name="Confirm the target").click()
    expect(guess_warning).to_be_hidden()


def test_partition_by_customer(page, tmp_path):
    upload_frame(page, make_snapshots(), tmp_path)
    page_actions.go_to_page(page, "evaluation")
    note = page.get_by_text("Whole customers are held out (by customer_id)")
    expect(note).to_be_visible()

    page.get_by_role("button", name="Partition").click()
    page_actions.select_option(page, "Customer ID", "income")
    expect(page.get_by_text("Whole customers are held out (by income)")).to_be_visible()
    page_actions.click_text(page, "Keep each customer's rows together")
    page.keyboard.press("Escape")
    expect(page.get_by_text("2,400 rows are of 200 customers")).to_be_visible()
    page.get_by_role("button", name="Hold out whole customers").click()
    expect(note).to_be_visible()


def test_the_start_of_the_holdout_can_be_cleared(page, tmp_path):
    upload_frame(page, make_snapshots(), tmp_path)
    page_actions.go_to_page(page, "evaluation")
    page.get_by_role("button", name="Partition").click()
    page_actions.click_text(page, "By a column or date: such as the latest months")
    page_actions.select_option(page, "Column", "month")
    start = page.get_by_role("spinbutton", name="Hold out from this value on")
    for text, expected in (("12", "month ≥ 12"), ("", "month ≥ 9")):
        start.fill(text)
        start.press("Enter")
        expect(page.get_by_text(expected)).to_be_visible()
        wait_until_idle(page)
    expect(page.get_by_text("200 of the 200 customers held out")).to_be_visible()
