import duckdb
import pandas as pd

from tests.browser.assertions import expect
from tests.browser.page_actions import download_file, enter_text, get_error_messages, go_to_page, upload_table
from tests.browser.server_process import wait_until_idle
from tests.browser.test_related_tables import DIRECTORY, NEXT_MONTH, enter_as_of_date


def test_downloaded_query_joins_the_next_month(page):
    upload_table(page, [DIRECTORY / name for name in ("usage.csv", "churned.csv", "customers.csv")])
    enter_as_of_date(page, "20240630")
    expect(page.get_by_text("where churned is 1")).to_be_visible()
    wait_until_idle(page)
    go_to_page(page, "sql")
    expect(page.locator(".pk-lead")).to_contain_text("rows agree")
    expect(page.get_by_text("In training it was 2024-06-30")).to_be_visible()
    expect(page.get_by_role("button", name="Query (SQL)")).to_have_count(0)

    enter_as_of_date(page, "20241031")
    expect(page.get_by_role("button", name="Query (SQL)")).to_be_visible()
    wait_until_idle(page)
    enter_text(page, "Table name for usage", "monthly_usage")
    query = download_file(page, "Query (SQL)").decode()
    assert "DATE '2024-10-31'" in query and not get_error_messages(page)
    with duckdb.connect() as database:
        for table, name in (("customers", "customers.csv"), ("monthly_usage", "usage.csv")):
            database.execute(f"CREATE TABLE {table} AS FROM read_csv(?)", [str(NEXT_MONTH / name)])
        scored = database.execute(query).df()
    assert sorted(scored["customer_id"]) == sorted(pd.read_csv(NEXT_MONTH / "customers.csv")["customer_id"])
    assert scored["rule"].nunique() > 1
