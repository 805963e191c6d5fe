"""The model's and the policy's figures, from a sample to all rows and back after an edit."""

from tests.browser.assertions import expect
from tests.browser.page_actions import click_text, enter_text, get_error_messages, get_node, go_to_page, select_option
from tests.browser.server_process import wait_until_idle
from tests.databases import servers
from tests.databases.customers import create_customers


def click_button(page, label):
    page.get_by_role("button", name=label).first.click()
    wait_until_idle(page)


def count_all_rows(page):
    click_button(page, "Count on all rows")
    expect(page.get_by_role("button", name="Count again")).to_be_visible()


def test_one_count_serves_the_tree_the_rules_and_the_evaluation(page, tmp_path):
    database = servers.DuckDB(tmp_path)
    database.load_frame(create_customers(6_000))
    click_text(page, "Or connect to a database")
    select_option(page, "Kind of database", "DuckDB")
    enter_text(page, "Path of the database file", str(database.path))
    select_option(page, "Table or view", "customers")
    page.get_by_role("spinbutton", name="Most rows to read").fill("1500")
    click_button(page, "Start the analysis")
    basis = page.locator(".st-key-basis")

    go_to_page(page, "tree")
    expect(get_node(page, 0)).to_contain_text("Whole sample")
    count_all_rows(page)
    expect(get_node(page, 0)).to_contain_text("All rows")
    for name in ("evaluation", "rules"):
        go_to_page(page, name)
        expect(basis).to_contain_text("All rows: counted in customers")

    click_button(page, "Open")
    click_button(page, "Add to the policy")
    click_button(page, "Done")
    go_to_page(page, "policy")
    expect(basis).to_contain_text("Sample: ")
    count_all_rows(page)
    expect(basis).to_contain_text("All rows: counted in customers")

    go_to_page(page, "tree")
    select_option(page, "Method", "CHAID")
    expect(basis).to_contain_text("Sample: ")
    assert not get_error_messages(page)
