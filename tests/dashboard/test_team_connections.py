"""A team server connects only to the operator's databases, and only to their tables."""

import gzip
import io
import sqlite3
from dataclasses import replace

import pandas as pd
import pyarrow.parquet as pq
import pytest

from analytics.databases.address import parse_address
from analytics.databases.snapshots import create_snapshot
from analytics.errors import DataError
from analytics.study.analysis import Analysis
from analytics.tables.snapshot import METADATA_KEY, parse_origin
from dashboard.server import access, runner
from dashboard.server.connections_file import read_connections
from dashboard.state.databases import open_database
from dashboard.storage import addresses
from tests.dashboard.test_pages import click_button
from tests.dashboard.test_pages import open_page as open_page
from tests.dashboard.test_pages import store as store
from tests.databases import servers
from tests.databases.customers import create_customers
from tests.support.database_app import click_for_error, get_widget, start_analysis


@pytest.fixture
def write_connections(tmp_path, monkeypatch):
    def write_connections(text):
        (path := tmp_path / "connections.toml").write_text(text, "utf-8")
        monkeypatch.setenv("PONKAN_CONNECTIONS", str(path))

    return write_connections


@pytest.fixture
def database(tmp_path, write_connections, monkeypatch):
    """The one database of `ponkan serve`, which on loopback needs no sign-in."""
    database = servers.SQLite(tmp_path)
    database.load_frame(create_customers())
    write_connections(f'["数仓"]\nurl = "{database.url}"')
    monkeypatch.setattr(access, "current", runner.read_access_policy("127.0.0.1", ""))
    yield database
    database.close()


def forge_snapshot(database, path, **changes):
    """Return the content of a sample of `database` whose origin has `changes`."""
    with database.connect() as connection:
        create_snapshot(connection, "customers", path, max_rows=500)
    rows, content = pq.read_table(path), io.BytesIO()
    origin = parse_origin(rows.schema).but(**{"connection": "数仓"} | changes)
    pq.write_table(rows.replace_schema_metadata({METADATA_KEY: origin.model_dump_json()}), content)
    return content.getvalue()


def test_the_file_gives_names_passwords_and_permissions(write_connections, monkeypatch):
    monkeypatch.setenv("CRM_PASSWORD", "s3cret")
    write_connections(
        '[CRM]\nurl = "postgresql://ponkan@127.0.0.1/crm"\npassword_variable = "CRM_PASSWORD"\nwrite_scores = true\n'
        '["Data lake"]\nurl = "sc://127.0.0.1/;use_ssl=true"\npassword_variable = "CRM_PASSWORD"'
    )
    crm, lake = read_connections()
    assert (str(crm), crm.password, crm.allows_writes) == ("CRM", "s3cret", True)
    assert (str(lake), dict(lake.options)["token"], lake.allows_writes) == ("Data lake", "s3cret", False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[CRM]\nurl = mysql://a:s3cret@h/d", "Correct line 2"),
        ('url = "mysql://a:s3cret@h/d"', "square brackets"),
        ('[CRM]\nurl = "oracle://a:s3cret@h/d"', "starts with one of"),
        ('[CRM]\nurl = "mysql://h/d"\npassword = "s3cret"', "Correct password"),
        ('[CRM]\nurl = "mysql://h/d"\nwrite_scores = "no"', "Correct write_scores"),
        ('[CRM]\nurl = "mysql://h/d"\npassword_variable = "s3cret"', "is not set"),
    ],
)
def test_an_invalid_file_stops_the_server_and_is_not_quoted(write_connections, text, expected):
    write_connections(text)
    with pytest.raises(DataError, match=expected) as raised:
        runner.read_access_policy("127.0.0.1", "")
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    "policy", [{"connections": ()}, {"password": "team password"}, {"oidc": True}], ids=["serve", "password", "oidc"]
)
def test_a_typed_address_is_refused(database, monkeypatch, policy):
    monkeypatch.setattr(access, "current", access.AccessPolicy(**policy))
    with pytest.raises(DataError, match="only to the databases that its operator"):
        open_database(parse_address(database.url))


def test_a_configured_address_cannot_be_varied(database):
    [address] = access.current.connections
    assert open_database(address).tables == ("customers",)
    for other in (parse_address(database.url), replace(address, allows_writes=True)):
        with pytest.raises(DataError, match="only to the databases that its operator"):
            open_database(other)


def test_users_see_only_the_name(database, open_page, tmp_path):
    addresses.remember_address(parse_address(f"sqlite:///{tmp_path}/personal.db"))
    app = open_page("data")
    assert not app.text_input
    assert [(box.label, box.options) for box in app.selectbox] == [("Connection", ["数仓"])]
    app = start_analysis(click_button(app, "Connect"))
    assert b"crm.db" not in app.session_state["open"].saved.source.read_bytes()
    assert len(addresses.read_addresses()) == 1

    (tmp_path / "crm.db").rename(tmp_path / "moved.db")
    error = click_for_error(app, "Read the table again")
    assert "Cannot connect to 数仓" in error
    assert "crm.db" not in error


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"table": "pragma_database_list"}, "has no table or view"),
        ({"table": "sqlite_schema"}, "has no table or view"),
        ({"table": '"private.csv"'}, "has no table or view"),
        ({"dialect": "mysql"}, "another kind of database"),
    ],
)
@pytest.mark.parametrize("position", ["main", "related", "compressed related"])
def test_a_forged_snapshot_gets_no_connection(database, tmp_path, changes, expected, position):
    (genuine := tmp_path / "genuine").write_bytes(forge_snapshot(database, tmp_path / "sample"))
    content = forge_snapshot(database, tmp_path / "sample", **changes)
    (forged := tmp_path / "forged").write_bytes(gzip.compress(content) if "compressed" in position else content)
    connected = open_database(access.current.connections[0])
    connected.check_snapshots([genuine, genuine])
    with pytest.raises(DataError, match=expected):
        connected.check_snapshots([forged] if position == "main" else [genuine, forged])


def test_a_forged_snapshot_disconnects_a_connected_analysis(database, open_page, tmp_path):
    app = start_analysis(click_button(open_page("data"), "Connect"))
    assert app.session_state["open"].study.address.name == "数仓"
    content = forge_snapshot(database, tmp_path / "sample", table="pragma_database_list")
    app = get_widget(app, "file_uploader", "Add files").set_value([("other", content, "text/plain")]).run()
    assert app.session_state["open"].study.address is None


def test_an_origin_is_no_address(database, open_page, store, tmp_path):
    with sqlite3.connect(tmp_path / "other.db") as other:
        pd.DataFrame({"salary": [1]}).to_sql("customers", other)
    other.close()
    content = forge_snapshot(database, tmp_path / "sample", connection=f"sqlite:///{tmp_path}/other.db")
    app = open_page("data", analysis=store.create_analysis("customers", content, Analysis()).id)
    app = click_button(app, "Read the table again")
    assert not any("Path" in box.label or box.label == "URL" for box in app.text_input)
    assert "Choose a connection" in click_for_error(app, "Connect")
