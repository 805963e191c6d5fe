"""A model that was trained on files scores and ranks a database's table."""

import io

import pandas as pd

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
from tests.databases import servers
from tests.databases.scored_tables import CUSTOMERS, create_tables, list_tables, read_table


def click_button(page, label):
    page.get_by_role("button", name=label).click()
    wait_until_idle(page)


def test_a_faulty_table_is_written_only_on_request_and_a_list_has_all_rows(page, tmp_path):
    database = servers.SQLite(tmp_path)
    database.load_frame(CUSTOMERS, "july")
    database.load_frame(CUSTOMERS.assign(tenure=CUSTOMERS["tenure"] * 365), "in days")
    create_tables(0)[0].drop(columns="loss").to_csv(tmp_path / "june.csv", index=False)
    upload_table(page, tmp_path / "june.csv")
    go_to_page(page, "score")
    click_text(page, "Write to a database")
    select_option(page, "Kind of database", "SQLite")
    enter_text(page, "Path of the database file", str(tmp_path / "crm.db"))

    select_option(page, "Table to score", "in days")
    click_button(page, "Check and write")
    expect(page.get_by_text("tenure seems to be on another scale")).to_be_visible()
    assert list_tables(database) == ["in days", "july"]
    click_button(page, "Score it anyway")
    expect(page.get_by_text("Wrote 800 rows from in days to the new table scored.")).to_be_visible()

    select_option(page, "Table to score", "july")
    click_button(page, "Check and write")
    expect(page.get_by_text("scored already exists")).to_be_visible()
    assert read_table(database, "scored")["tenure"].max() > 365

    click_text(page, "Action list")
    click_text(page, "From a database table")
    click_button(page, "Rank all rows")
    expect(page.get_by_text("The database ranked all 800 rows")).to_be_visible()
    listed = pd.read_csv(io.BytesIO(download_file(page, "CSV")))
    assert len(listed) == 80
    assert set(listed["customer_id"]) <= set(CUSTOMERS.loc[CUSTOMERS["churn"] == "no", "customer_id"])
    assert not get_error_messages(page)
    database.close()
