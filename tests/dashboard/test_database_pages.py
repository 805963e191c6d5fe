"""From a database to an analysis on one's own machine, run with `AppTest`."""

import json
import sqlite3
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from streamlit.testing.v1 import AppTest

from analytics.databases.address import create_server_address, parse_address
from analytics.errors import DataError
from analytics.study.study import Study
from analytics.tables.settings import RowFilter
from analytics.tables.snapshot import read_origin
from dashboard.storage import addresses, analysis_file, links
from dashboard.views import registry
from tests.dashboard.test_pages import APP_PATH, click_button, get_texts, run_without_errors
from tests.dashboard.test_pages import open_page as open_page
from tests.dashboard.test_pages import store as store
from tests.databases import servers
from tests.databases.customers import create_customers
from tests.support.database_app import choose_option, click_for_error, enter_url, get_saved, get_widget, start_analysis

CUSTOMERS = create_customers(6_000).assign(customer_id=[f"C{number:05}" for number in range(6_000)])


@pytest.fixture
def database(tmp_path):
    database = servers.SQLite(tmp_path)
    database.load_frame(CUSTOMERS)
    yield database
    database.close()


@pytest.fixture
def connect_app(database, open_page):
    return lambda: click_button(enter_url(open_page("data"), database.url), "Connect")


@pytest.fixture
def app(connect_app):
    return start_analysis(connect_app())


@pytest.fixture
def switch_page(monkeypatch):
    """Return a function that opens another page in the same tab, which `AppTest` itself cannot do."""

    def switch_page(app, page_name):
        monkeypatch.setattr(registry, "DEFAULT_PAGE", page_name)
        switched = AppTest.from_file(APP_PATH, default_timeout=600)
        for key in ("user", "open"):
            switched.session_state[key] = app.session_state[key]
        return switched.run()

    return switch_page


def read_ids(path):
    return set(pq.read_table(path)["customer_id"].to_pylist())


def set_filters(app, store, *filters):
    saved = get_saved(app)
    store.save_analysis(replace(saved, analysis=saved.analysis.with_setting("preparation.filters", filters)))


def test_a_table_that_fits_is_read_whole(connect_app):
    app = choose_option(connect_app(), "Table or view", "customers")
    assert "6,000 rows and 7 columns." in get_texts(app, "pk-body")
    app = click_button(app, "Start the analysis")
    assert read_ids(get_saved(app).source) == set(CUSTOMERS["customer_id"])
    assert "Sample" not in app.caption[0].value


@pytest.mark.parametrize("page_name", ["data", "quality", "tree"])
def test_a_sample_opens_and_is_labelled_with_the_database_away(app, open_page, tmp_path, page_name):
    saved = get_saved(app)
    (tmp_path / "crm.db").unlink()
    caption = open_page(page_name, analysis=saved.id).caption[0].value
    assert f"Sample: {len(read_ids(saved.source)):,} of 6,000 rows, read 20" in caption


def test_reading_again_with_a_related_table_is_one_undo_step(database, connect_app, monkeypatch):
    monkeypatch.setattr("analytics.databases.snapshots.DEFAULT_ROWS", 2_000)
    usage = pd.DataFrame({"customer_id": np.repeat(CUSTOMERS["customer_id"], 2), "minutes": np.arange(12_000) % 97})
    database.load_frame(usage, "usage")
    app = click_button(choose_option(start_analysis(connect_app()), "Add a table or view", "usage"), "Add the table")
    first = get_saved(app)

    get_widget(app, "number_input", "Seed").set_value(2)
    get_widget(app, "number_input", "Most rows to read").set_value(1_500)
    second = get_saved(click_button(app, "Read the table again"))
    assert read_origin(second.source).seed == 2
    assert len(read_ids(second.source)) == pytest.approx(1_500, rel=0.1)
    assert len(read_ids(first.source) - read_ids(second.source)) > 500
    for saved in (first, second):
        main, related = saved.list_files()
        assert (related.file_name, read_ids(related.source)) == ("usage", read_ids(main.source))

    assert get_saved(click_button(app, "Undo")).list_files() == first.list_files()


def test_a_failed_reading_changes_nothing(app, database):
    saved = get_saved(app)
    database.execute("DROP TABLE customers")
    assert "no such table" in click_for_error(app, "Read the table again")
    assert get_saved(app) == saved


@pytest.mark.parametrize("route", ["import", "link", "upload"])
def test_a_copy_connects_only_on_a_click(app, open_page, store, monkeypatch, tmp_path, route):
    saved = get_saved(app)
    if route == "import":
        copy = analysis_file.unpack_analysis(store, analysis_file.pack_analysis(saved))
    elif route == "link":
        link = links.create_link(store, saved.id, Study(saved.source), "tree", with_data=True)
        assert "of 6,000 rows, read 20" in open_page("data", share=link.token).main.caption[0].value
        copy = links.copy_shared_analysis(store, link.token)
    else:
        copy = store.create_analysis("customers.parquet", saved.source.read_bytes(), saved.analysis)
    opened, connect = [], sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **options: opened.append(str(path)) or connect(path, **options)
    )

    for page_name in ("tree", "data"):
        app = open_page(page_name, analysis=copy.id)
    app = click_button(app, "Read the table again")
    assert get_widget(app, "text_input", "Path of the database file").value == str(tmp_path / "crm.db")
    assert not any("crm.db" in path for path in opened)
    assert get_saved(click_button(app, "Connect")).source != copy.source
    assert any("crm.db" in path for path in opened)


def test_a_rare_class_is_drawn_before_training_and_travels_with_the_analysis(database, connect_app, switch_page, store):
    is_rare = (CUSTOMERS["tenure"] < 12) & (np.arange(6_000) % 5 == 0)
    database.load_frame(CUSTOMERS.assign(churn=np.where(is_rare, "yes", "no")))
    app = switch_page(start_analysis(connect_app()), "tree")
    saved = get_saved(app)
    for copy in (
        store.copy_analysis(saved.id),
        analysis_file.unpack_analysis(store, analysis_file.pack_analysis(saved)),
    ):
        main, rare = copy.list_files()
        assert read_ids(rare.source) | read_ids(main.source) >= set(CUSTOMERS["customer_id"][is_rare])

    assert len(get_saved(click_button(app, "Undo")).list_files()) == 1
    assert len(get_saved(click_button(app, "Read more rows")).list_files()) == 2


def test_the_sample_follows_the_filters(app, store, switch_page):
    set_filters(app, store, RowFilter(field="tenure", high=5))
    app = click_button(switch_page(app, "prepare"), "Draw the sample again")
    assert read_ids(get_saved(app).source) == set(CUSTOMERS.query("tenure <= 5")["customer_id"])

    set_filters(app, store)
    app = run_without_errors(get_widget(switch_page(app, "tree"), "button", "Draw the sample again").click())
    assert pq.read_table(get_saved(app).source)["tenure"].to_numpy().max() > 60


def test_an_absent_extra_shows_the_install_command(open_page, monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    app = open_page("data")
    get_widget(app, "text_input", "Host").set_value("127.0.0.1")
    assert 'pip install SQLAlchemy "psycopg[binary]"' in click_for_error(app, "Connect")
    assert addresses.read_addresses() == []


@pytest.mark.parametrize("box", ["host", "database", "user"])
def test_a_url_in_the_wrong_box_is_not_quoted(box):
    with pytest.raises(DataError) as raised:
        create_server_address("mysql", **{"host": "h", "port": 1, box: "mysql://ann:s3cret@h/crm"})
    assert "s3cret" not in str(raised.value)


def test_a_remembered_address_has_no_secret(scratch_home):
    urls = ["postgresql://ann:s3cret@h/crm?sslmode=require&sslpassword=s3cret", "sc://h/;token=s3cret;x-pin=s3cret"]
    for url in urls * 2:
        addresses.remember_address(parse_address(url))
    text = (scratch_home / "addresses.json").read_text()
    assert "s3cret" not in text
    assert [(item["user"], item["options"]) for item in json.loads(text)] == [
        ("", []),
        ("ann", [["sslmode", "require"]]),
    ]

    addresses.forget_address(addresses.read_addresses()[0])
    assert list(map(str, addresses.read_addresses())) == ["postgresql://h/crm"]
    (scratch_home / "addresses.json").write_text("[1")
    assert addresses.read_addresses() == []
