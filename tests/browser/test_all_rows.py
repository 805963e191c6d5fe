"""Counting a sampled table on all rows: connecting, the labelled figures, a reload, and Cancel."""

from analytics.databases.snapshots import create_snapshot
from tests.browser.assertions import expect
from tests.browser.page_actions import get_error_messages, get_metric_text, go_to_page, upload_table
from tests.browser.server_process import wait_until_idle
from tests.databases import servers
from tests.databases.customers import create_customers


def test_counts_replace_the_samples_figures_and_survive_a_reload_and_a_cancelled_count(page, tmp_path):
    database = servers.DuckDB(tmp_path)
    database.load_frame(create_customers())
    with database.connect() as connection:
        create_snapshot(connection, "customers", tmp_path / "customers.parquet", max_rows=600)
    upload_table(page, tmp_path / "customers.parquet")
    go_to_page(page, "quality")
    expect(page.get_by_text("Rows (sample)", exact=True)).to_be_visible()
    page.get_by_role("button", name="Count on all rows").click()
    page.get_by_label("Path of the database file").fill(str(database.path))
    page.get_by_role("button", name="Connect").click()
    expect(page.get_by_text("All rows: counted in customers")).to_be_visible()
    assert "3,000" in get_metric_text(page, "Rows (all rows)")

    go_to_page(page, "tests")
    page.get_by_role("button", name="Count on all rows").click()
    expect(page.get_by_text("Each field against churn (all rows)")).to_be_attached()
    go_to_page(page, "importance")
    expect(page.get_by_text("The statistics and p-values are from all")).to_be_visible()

    database.execute(
        "ALTER TABLE customers RENAME TO few; "
        "CREATE VIEW customers AS SELECT few.* FROM few, range(10000000000) r(i) WHERE hash(i, tenure) = 0"
    )
    page.get_by_role("button", name="Count again").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("You stopped the count.")).to_be_visible()
    page.reload()
    wait_until_idle(page)
    expect(page.get_by_text("The statistics and p-values are from all")).to_be_visible()
    assert not get_error_messages(page)
