import sqlite3
from contextlib import closing

import duckdb
import pandas as pd

from analytics.export.model_file import parse_model
from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, wait_until_idle
from tests.export.saved_tables import create_table, save_plain

CREDIT = ROOT / "data" / "credit_data.csv"


def test_downloaded_query_matches_downloaded_model(page):
    page.locator("input[type=file]").first.set_input_files(CREDIT)
    expect(page.locator(".st-key-top")).to_contain_text(CREDIT.stem)
    wait_until_idle(page)
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="SQL and PMML").click()
    expect(page.get_by_text("All 4,454 rows agree")).to_be_visible()
    wait_until_idle(page)

    def select_database(database):
        page.get_by_role("combobox", name="Database").click()
        page.get_by_role("option", name=database).click()
        wait_until_idle(page)

    def set_table_name(name):
        page.get_by_role("textbox", name="Table name").fill(name)
        page.keyboard.press("Enter")
        wait_until_idle(page)

    select_database("PostgreSQL")
    expect(page.get_by_text("The PostgreSQL version has the same logic, but was not run.")).to_be_visible()
    select_database("SQLite")
    expect(page.get_by_text("It was run here in SQLite")).to_be_visible()
    set_table_name("")
    expect(page.get_by_text("Give the name of the table to score")).to_be_visible()
    set_table_name("loan book")
    query = page_actions.download_file(page, "Query (SQL)").decode()

    page.get_by_text("WHERE clause per rule").click()
    assert b'SELECT * FROM "loan book" WHERE' in page_actions.download_file(page, "All rules (SQL)")
    page.get_by_text("PMML and model file").click()
    assert b"<TreeModel" in page_actions.download_file(page, "Model (PMML)")
    model, frame = parse_model(page_actions.download_file(page, "Model (JSON)")), pd.read_csv(CREDIT)
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("loan book", database)
        assert pd.read_sql(query, database)["prediction"].tolist() == model.score(frame)["prediction"].tolist()


def test_yes_no_columns_go_from_upload_to_rules_and_a_verified_query(page, tmp_path):
    table = create_table(seed=0)[["id", "autopay", "income"]]
    table["churn"] = ((table["autopay"] == "No") & (table["income"] > 500)).map({True: "Yes", False: "No"})
    save_plain(table, path := tmp_path / "customers.csv")
    page_actions.upload_table(page, path)
    page_actions.go_to_page(page, "rules")
    expect(page.get_by_text("autopay").first).to_be_attached()
    page_actions.go_to_page(page, "sql")
    expect(page.get_by_text("All 900 rows agree")).to_be_visible()
    expect(page.get_by_text("with the types that its own loader detects, and as text")).to_be_visible()

    with duckdb.connect() as database:
        database.execute("CREATE TABLE customers AS FROM read_csv(?)", [str(path)])
        scored = database.sql(page_actions.download_file(page, "Query (SQL)").decode())
        assert scored.types[1] == "BOOLEAN"
        is_complete = table.notna().all(axis=1)
        assert (scored.df()["prediction"] == table["churn"])[is_complete].mean() > 0.99


def test_the_check_fails_where_the_loader_misreads_the_file(page, tmp_path):
    rows = "".join(f"{3 + index % 5}.{100 + index};{'yes' if index % 5 > 2 else 'no'}\n" for index in range(300))
    (path := tmp_path / "kunden.csv").write_text(f"income;churn\n{rows}")
    page_actions.upload_table(page, path)
    page_actions.go_to_page(page, "sql")
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text("Load income as text")
    expect(page.get_by_text("then every row agrees")).to_be_visible()
