"""The commands that take a table take one in a database too, and never show its password."""

from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
import typer

from analytics import Analysis, load_model
from analytics.cli import database_options
from analytics.cli.database_options import PASSWORD_VARIABLE, resolve_address
from analytics.settings_file import settings_json
from tests.databases import servers
from tests.databases.customers import create_customers


@pytest.fixture
def url(tmp_path):
    database, frame = servers.SQLite(tmp_path), create_customers().drop_duplicates("customer_id")
    counts = np.random.default_rng(0).poisson(2 + 2 * (frame["churn"] == "yes"))
    calls = pd.DataFrame({"customer_id": frame["customer_id"].repeat(counts), "minutes": 2.5})
    for name, table in (("customers", frame), ("call_log", calls)):
        database.load_frame(table, name)
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    database.close()
    return database.url


def test_a_table_and_its_related_table_give_the_model_of_their_files(ponkan, url):
    assert ponkan(f"train {url} --source-table customers --related calls=call_log --out a.json").exit_code == 0
    assert ponkan(f"train {url} --source-table customers --related calls=call_log.csv --out b.json").exit_code == 0
    assert ponkan("train customers.csv --related calls=call_log.csv --out expected.json").exit_code == 0
    expected = load_model("expected.json").rules()
    assert "calls" in expected.to_string()
    for name in ("a.json", "b.json"):
        pd.testing.assert_frame_equal(load_model(name).rules(), expected)


def test_the_related_tables_of_a_settings_file_are_read_by_their_names(ponkan, url, tmp_path):
    analysis = Analysis(recipe={"tables": [{"name": "call_log", "file": "call_log.parquet"}]})
    (tmp_path / "settings.json").write_bytes(settings_json(analysis))
    result = ponkan(f"train {url} --source-table customers --analysis settings.json --out a.json")
    assert [table.name for table in load_model("a.json").recipe_plan.tables] == ["call_log"], result.output


@pytest.mark.parametrize(
    "line",
    ["train {} --out a.json", "report {} --out a.html", "policy {} --policy rules.txt"],
    ids=lambda line: line.split()[0],
)
def test_a_sample_is_counted_on_all_rows(ponkan, url, tmp_path, line):
    (tmp_path / "rules.txt").write_text("New: tenure < 12 -> reject")
    line = line.format(f"{url} --source-table customers --sample-size 500")
    result = ponkan(f"{line} --count-all-rows")
    assert result.exit_code == 0 and "rows of customers, by customer_id" in result.output
    assert "All rows: counted" in result.output
    if line.startswith("train"):
        assert "All rows" not in ponkan(line).output


def test_search_reads_a_table(ponkan, url, tmp_path):
    assert ponkan(f"search {url} --source-table customers --out rules.csv").exit_code == 0
    assert "tenure" in (tmp_path / "rules.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("{url}", "The database has: call_log, customers"),
        ("{url} --source-table nobody", "no such table"),
        ("{url} --source-table customers --related nothing", "no such table"),
        ("{url} --source-table customers --sample-size 5", "must be from 100"),
        ("{url} --source-table customers --sample-size 500 --sample-key ghost", "has no column ghost"),
        ("t.csv --source-table customers", "needs a database URL"),
        ("t.csv --sample-size 500", "A file is read whole"),
        ("jdbc:oracle://ann:s3cret@127.0.0.1/crm --source-table customers", "starts with one of"),
    ],
)
def test_bad_input_is_named(ponkan, url, arguments, expected):
    result = ponkan(f"train {arguments.format(url=url)} --out a.json")
    assert result.exit_code == 1 and expected in result.output and "s3cret" not in result.output


@pytest.fixture(params=["PostgreSQL", "MariaDB"])
def server(request, tmp_path):
    """A server's URL without its password, and the password."""
    database = getattr(servers, request.param)(tmp_path)
    database.load_frame(create_customers(600))
    password = urlsplit(database.url).password
    yield database.url.replace(f":{password}@", "@"), password
    database.close()


@pytest.mark.databases
def test_a_password_from_the_environment_is_in_no_output(ponkan, server, tmp_path, monkeypatch):
    url, password = server
    monkeypatch.setenv(PASSWORD_VARIABLE, "wr0ng-one")
    result = ponkan(f"train {url} --source-table customers --out a.json")
    assert result.exit_code == 1 and "Cannot connect" in result.output and "wr0ng" not in result.output
    monkeypatch.setenv(PASSWORD_VARIABLE, password)
    for command, name in (("train", "a.json"), ("report", "a.html")):
        result = ponkan(f"{command} {url} --source-table customers --sample-size 300 --out {name}")
        assert result.exit_code == 0 and password not in result.output + (tmp_path / name).read_text()


@pytest.mark.databases
def test_a_terminal_is_asked_for_the_password(server, monkeypatch):
    url, password = server
    monkeypatch.setattr(database_options.sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(typer, "prompt", lambda text, hide_input, err: hide_input and password)
    assert resolve_address(url, "customers").password == password


@pytest.mark.parametrize("url", ["postgresql:/ann:SECRET@host/crm", "ann:SECRET@host/crm", "sc:/host/;token=SECRET"])
def test_a_mistyped_url_is_not_quoted_as_a_file(ponkan, url):
    result = ponkan(f"train '{url}' --out model.json")
    assert result.exit_code != 0 and "A database address starts with" in result.output
    assert "SECRET" not in result.output
