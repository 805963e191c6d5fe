"""Loading a model's files into a local DuckDB, as the database's own loader reads them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd
lazy import duckdb

from ...core.progress import get_progress
from ...core.temporary_files import TemporaryDirectory
from ...messages import Message
from ...sql.dialects import DIALECTS, Dialect
from ...tables.readers.batches import read_batches
from ...tables.readers.files import detect_format
from ...tables.related.sources import RelatedFile
from ...tables.schema import Field

type Loading = Literal["detected", "text"]  # with the types that the database's loader detects, or all as text


class LoadableFile(NamedTuple):
    path: Path
    sources: dict[Loading, str]  # the table function that reads `path`, for each way to load it
    columns: list[str]  # those that the query reads, as the file names them
    is_raw_file: bool  # otherwise `path` is a CSV copy of the cells

    def get_source(self, loading: Loading) -> str:
        """Return the table function for `loading`. A Parquet file has only one."""
        return self.sources.get(loading) or self.sources["detected"]


@contextmanager
def open_database(*paths: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a database that can open `paths` and nothing else."""
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": "",  # otherwise DuckDB spills rows into the working directory
    }
    with duckdb.connect(config=settings) as database:
        database.execute("SET allowed_paths = ?", [[*map(str, paths)]])
        database.execute("SET enable_external_access = false")
        yield database


def _list_csv_sources(path: Path, engine: Dialect, **arguments: str) -> dict[Loading, str]:
    items = [DIALECTS["duckdb"].quote_string(str(path)), *(f"{key} = {value}" for key, value in arguments.items())]
    as_text: dict[Loading, str] = {"text": f"read_csv({', '.join(items)}, all_varchar = true)"}
    # SQLite's own loader, .import, stores every cell as text.
    return as_text if engine.name == "sqlite" else {"detected": f"read_csv({', '.join(items)})", **as_text}


def _iter_cells(file: RelatedFile, fields: Sequence[Field]) -> Iterator[pd.DataFrame]:
    """Yield the columns of `fields` as the file writes them, with timestamps in UTC unless `is_local_time`."""
    # The categories help to detect the encoding. No value needs parsing.
    labels = [Field(name=field.name, kind="category", categories=field.categories) for field in fields]
    for batch in read_batches(file.path, labels, file.reading):
        get_progress().report(Message("Reading the table"))
        cells = batch.rows[list(dict.fromkeys(batch.columns.values())) or batch.rows.columns[:1]].copy(deep=False)
        local_names = [batch.columns.get(field.name) for field in fields if field.specification.is_local_time]
        for name in cells.select_dtypes("datetimetz").columns.difference(local_names, sort=False):
            cells[name] = cells[name].dt.tz_convert(None)
        yield cells


def _is_same_table(file: LoadableFile, row_count: int) -> bool:
    """Return whether DuckDB finds the columns of `file` and `row_count` rows: a title row or GBK text prevents it."""
    with open_database(file.path) as database:
        try:
            table = database.sql(f"FROM {file.get_source('text')}")
            return set(file.columns) <= set(table.columns) and table.shape[0] == row_count
        except duckdb.Error:
            return False


def prepare_file(file: RelatedFile, fields: Sequence[Field], engine: Dialect, stack: ExitStack) -> LoadableFile:
    """Return `file` if `engine` can load it, and otherwise a copy of the columns of `fields`, which `stack` deletes."""
    path, columns, row_count = file.path.resolve(), list[str](), 0
    if (file_format := detect_format(path)) == "text" or (file_format == "parquet" and engine.name == "duckdb"):
        for cells in _iter_cells(file, fields):
            columns, row_count = list(cells), row_count + len(cells)
        as_parquet: dict[Loading, str] = {"detected": f"read_parquet({engine.quote_string(str(path))})"}
        sources = _list_csv_sources(path, engine) if file_format == "text" else as_parquet
        if _is_same_table(raw_file := LoadableFile(path, sources, columns, is_raw_file=True), row_count):
            return raw_file
    directory = stack.enter_context(TemporaryDirectory())
    copy = directory.path / "cells.csv"
    for index, cells in enumerate(_iter_cells(file, fields)):
        columns = list(cells)
        with directory.guard_writes():
            cells.to_csv(copy, index=False, header=not index, mode="a")
    sources = _list_csv_sources(copy, engine, header="true", delim="','", quote="'\"'", escape="'\"'")
    return LoadableFile(copy, sources, columns, is_raw_file=False)
