"""The DuckDB connection that formulas and related tables run on."""

lazy import duckdb


def connect_duckdb(threads: int | None = None) -> duckdb.DuckDBPyConnection:
    """Return an in-memory database that can reach no file, URL or extension, and whose settings are locked."""
    config = {"enable_external_access": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config={**config, **({"threads": threads} if threads else {})})
    return connection.execute("SET enable_progress_bar = false; SET lock_configuration = true")
