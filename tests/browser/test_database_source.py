"""From a database table to counts on all rows and written scores, on one's own machine and on a team server."""

import io
import zipfile

import pandas as pd
import pytest

from analytics.databases.address import parse_address
from analytics.export.model_file import parse_model
from tests.browser.assertions import expect
from tests.browser.page_actions import (
    click_text,
    download_file,
    enter_text,
    get_error_messages,
    go_to_page,
    select_option,
)
from tests.browser.server_process import Server, wait_until_idle
from tests.databases import servers
from tests.databases.customers import create_customers

CUSTOMERS = create_customers(6_000).assign(customer_id=[f"C{number:05}" for number in range(6_000)])
TEAM_PASSWORD = "a long team password"


def click_button(page, label):
    page.get_by_role("button", name=label).first.click()
    wait_until_idle(page)


def connect_database(page):
    page.locator("[data-testid^=stBaseButton-primary]", has_text="Connect").click()
    wait_until_idle(page)


def start_analysis(page):
    select_option(page, "Table or view", "customers")
    expect(page.get_by_text("6,000 rows and 7 columns.")).to_be_visible()
    page.get_by_role("spinbutton", name="Most rows to read").fill("1500")
    click_button(page, "Start the analysis")
    expect(page.get_by_text("of 6,000 rows, read")).to_be_in_viewport()


def count_all_rows(page):
    click_button(page, "Count on all rows")
    expect(page.get_by_role("button", name="Count again")).to_be_visible()


def write_scores(page):
    go_to_page(page, "score")
    click_button(page, "Check and write")
    expect(page.locator(".pk-lead", has_text="6,000")).to_be_visible()


def test_a_sampled_table_gives_counts_on_all_rows_and_written_scores(page, tmp_path):
    database = servers.DuckDB(tmp_path)
    database.load_frame(CUSTOMERS)
    click_text(page, "Or connect to a database")
    select_option(page, "Kind of database", "DuckDB")
    enter_text(page, "Path of the database file", str(database.path))
    start_analysis(page)

    go_to_page(page, "quality")
    count_all_rows(page)
    expect(page.locator(".pk-lead").first).to_contain_text("6,000 rows")

    page.reload()  # the counts are stored, and the connection is not
    expect(page.locator(".pk-lead").first).to_contain_text("6,000 rows")
    go_to_page(page, "tests")
    click_button(page, "Count on all rows")
    connect_database(page)
    expect(page.get_by_role("button", name="Count again")).to_be_visible()

    write_scores(page)
    go_to_page(page, "deliver")
    expected = parse_model(download_file(page, "Model file")).score(CUSTOMERS)
    written = database.run_query("SELECT * FROM scored ORDER BY customer_id")
    assert written["prediction"].tolist() == expected["prediction"].tolist()
    pd.testing.assert_series_equal(written["probability"], expected["probability"], check_dtype=False)
    assert not get_error_messages(page)


@pytest.mark.usefixtures("chromium")
def test_a_team_server_offers_only_its_connections(scratch_home, tmp_path, open_page):
    database = servers.DuckDB(tmp_path)
    database.load_frame(CUSTOMERS)
    (path := tmp_path / "connections.toml").write_text(f'[Warehouse]\nurl = "{database.url}"')
    with Server(scratch_home, ["serve"], {"PONKAN_PASSWORD": TEAM_PASSWORD, "PONKAN_CONNECTIONS": str(path)}) as server:
        page = open_page(server.url)
        page.get_by_label("Team password").fill(TEAM_PASSWORD)
        page.keyboard.press("Enter")
        click_text(page, "Or connect to a database")
        expect(page.get_by_role("textbox")).to_have_count(0)
        connect_database(page)
        start_analysis(page)
        go_to_page(page, "quality")
        count_all_rows(page)
        go_to_page(page, "score")
        expect(page.get_by_text("The operator does not allow writing to Warehouse.")).to_be_visible()

        database.path.unlink()
        go_to_page(page, "quality")
        click_button(page, "Count again")
        expect(page.get_by_text("Cannot connect to Warehouse")).to_be_visible()
        assert "crm.duckdb" not in page.content()
    assert "crm.duckdb" in server.log_path.read_text()


def contains_text(content, text):
    """Return whether `text` is in `content`, or in a member of it if it is a zip file."""
    if not content.startswith(b"PK"):
        return text.encode() in content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return any(contains_text(archive.read(name), text) for name in archive.namelist())


def download_every_file(page):
    files = {}
    for button in page.get_by_test_id("stDownloadButton").get_by_role("button").filter(visible=True).all():
        with page.expect_download() as download:
            button.click()
        files[download.value.suggested_filename] = download.value.path().read_bytes()
    return files


@pytest.mark.databases
@pytest.mark.usefixtures("chromium")
def test_the_password_is_in_no_file_download_page_or_log(scratch_home, tmp_path, open_page, request):
    database = servers.PostgreSQL(tmp_path)
    request.addfinalizer(database.close)
    database.execute("DROP TABLE IF EXISTS scored")
    database.load_frame(CUSTOMERS)
    address, outputs = parse_address(database.url), {}
    with Server(scratch_home, environment={"PONKAN_TEST_PASSWORD": ""}) as server:
        page = open_page(server.url)
        click_text(page, "Or connect to a database")
        for label, text in [("Host", address.host), ("Database", address.database), ("User", address.user)]:
            page.get_by_role("textbox", name=label).fill(text)
        page.get_by_role("spinbutton", name="Port").fill(str(address.port))
        page.get_by_label("Password", exact=True).fill(f"{address.password}-mistyped")
        connect_database(page)
        [error] = get_error_messages(page)
        assert "password authentication failed" in error
        outputs["error"] = error.encode()
        page.get_by_label("Password", exact=True).fill(address.password)
        connect_database(page)
        start_analysis(page)

        go_to_page(page, "quality")
        count_all_rows(page)
        write_scores(page)
        click_button(page, "Share…")
        click_text(page, "Include the data, so that readers can continue in a copy")
        click_button(page, "Create link")
        outputs["link"] = open_page(page.locator('[class*="st-key-link-"] code').inner_text()).content().encode()
        page.keyboard.press("Escape")
        for step in ("deliver", "sql", "analyses"):
            go_to_page(page, step)
            outputs |= download_every_file(page) | {step: f"{page.url} {page.content()}".encode()}
            if step == "sql":
                click_text(page, "PMML and model file")
                outputs |= download_every_file(page)
    outputs |= {path.name: path.read_bytes() for path in scratch_home.rglob("*") if path.is_file()}

    suffixes = {name.rpartition(".")[2] for name in outputs}
    assert suffixes >= {"pptx", "html", "xlsx", "json", "sql", "pmml", "ponkan", "sqlite3", "log"}
    assert contains_text(outputs["customers-analysis.ponkan"], str(address))  # the search does reach a snapshot
    assert [name for name, content in outputs.items() if contains_text(content, address.password)] == []
