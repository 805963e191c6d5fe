"""An operator's connection reads no file that a query names, writes only if allowed, and shows only its name."""

from dataclasses import replace

import pandas as pd
import pytest

from analytics.databases.address import parse_address
from analytics.databases.engines import connect_database
from analytics.databases.snapshots import describe_table
from analytics.errors import DataError


def configure_address(url, **changes):
    return replace(parse_address(url), name="Warehouse", **changes)


@pytest.mark.parametrize(
    ("name", "template"), [("DuckDB", '"{}"'), pytest.param("Spark", 'parquet."{}"', marks=pytest.mark.databases)]
)
def test_a_file_is_not_read_as_a_table(get_database, tmp_path, name, template):
    database, path = get_database(name), tmp_path / "private.parquet"
    pd.DataFrame({"salary": [1, 2]}).to_parquet(path)
    database.load_frame(pd.DataFrame({"value": [1, 2, 3]}), "offered")
    with database.connect() as connection:  # the engine does read it for its owner
        assert describe_table(connection, template.format(path)).row_count == 2
    with connect_database(configure_address(database.url)) as connection:
        assert describe_table(connection, "offered").row_count == 3
        with pytest.raises(DataError, match="Warehouse refused"):
            describe_table(connection, template.format(path))


def test_writing_needs_the_permission_of_the_operator(database):
    database.execute("DROP TABLE IF EXISTS permitted")
    with pytest.raises(DataError, match="does not allow writing to Warehouse"):
        connect_database(configure_address(database.url, allows_writes=False), is_writable=True)
    with connect_database(configure_address(database.url), is_writable=True) as connection:
        connection.execute("CREATE TABLE permitted AS SELECT 1 AS n", None)
    assert len(database.run_query("SELECT * FROM permitted")) == 1


def test_a_refused_query_is_explained_only_in_the_log(database, caplog):
    database.load_frame(pd.DataFrame({"value": [1]}), "offered")
    with connect_database(configure_address(database.url)) as connection:
        assert describe_table(connection, "offered").connection == "Warehouse"
        with pytest.raises(DataError) as raised:
            describe_table(connection, "absent_table")
    assert str(raised.value) == "Warehouse refused the query: the server's log has the details."
    assert "absent_table" in caplog.text
