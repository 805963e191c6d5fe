"""Verification of a model's query: run it locally on files as a database loads them, and compare the scores."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import date
from os import PathLike

import numpy as np
import pandas as pd
lazy import duckdb

from ...core.arrays import Indices
from ...core.progress import get_progress
from ...messages import Message, _
from ...models.model import Model
from ...models.score_columns import tabulate_scores
from ...sql.dialects import DIALECTS, Dialect, get_dialect
from ...tables.new_data.field_recipe import list_table_columns
from ...tables.new_data.files import FileArgument, NewFiles, RelatedArgument, collect_files
from ...tables.new_data.matching import match_files
from ...tables.new_data.table import open_new_table
from ...tables.related.keys import format_keys
from ...tables.related.sources import RelatedFile
from ...tables.schema import Field
from ...tables.settings import ReadOptions
from .joins import DatabaseTable
from .layout import find_column
from .local_database import LoadableFile, Loading, open_database, prepare_file
from .scoring import list_added_columns, to_sql

TOLERANCE = 1e-9  # in the confidence and the probability
RELATIVE_TOLERANCE = 1e-13  # in a predicted number, which the query has to 15 digits
MAX_EXAMPLES = 20
_PROBABILITY_COLUMNS = ("confidence", "probability")
_BATCH_ROWS = 20_000
_MAIN_TABLE = "data"
_ROW_INDEX = "ponkan_row_index_"  # a column of the main table, since a join may reorder its rows


@dataclass(frozen=True, eq=False)
class LoadingCheck:
    """The query's result under one loading mode."""

    loading: Loading
    error: str  # the database's message, if loading or the query failed
    mismatch_count: int  # the count of rows whose scores differ
    examples: pd.DataFrame  # the first such rows: the tested columns, as the file writes them
    model_scores: pd.DataFrame  # their scores
    query_scores: pd.DataFrame

    @property
    def passed(self) -> bool:
        return not self.error and not self.mismatch_count


@dataclass(frozen=True, eq=False)
class VerificationResult:
    """The results of verifying a query on one set of files."""

    engine: Dialect  # the database that ran the query, in its own dialect
    row_count: int
    is_raw_file: bool  # otherwise the database could not open some file as its table, and loaded a CSV of its cells
    checks: tuple[LoadingCheck, ...]


def get_local_engine(dialect: str) -> Dialect:
    """Return the dialect that verifies `dialect`: SQLite for itself, DuckDB for all others."""
    return DIALECTS["sqlite" if get_dialect(dialect).name == "sqlite" else "duckdb"]


def verify_query(
    model: Model,
    path: str | PathLike[str],
    options: ReadOptions | None = None,
    dialect: str = "duckdb",
    *,
    related: RelatedArgument[FileArgument] = (),
    as_of: date | None = None,
) -> VerificationResult:
    """Load the files into a local database, run the query of `model`, and compare every row's scores.

    `dialect` selects the engine. The other arguments are those of `score_file`.
    """
    engine, files = get_local_engine(dialect), collect_files(path, options, related, as_of)
    cells, expected = _score_files(model, files)
    with ExitStack() as stack:
        tables = _prepare_tables(model, files, engine, stack)
        parts = [file for table_files in tables.values() for file in table_files]
        database, checks = stack.enter_context(open_database(*(file.path for file in parts))), []
        for loading in sorted({loading for file in parts for loading in file.sources}):
            get_progress().report(Message("Running the query on your rows"))
            try:
                _create_views(database, tables, loading)
                actual = _collect_scores(_run_query(database, model, tables, engine, files.as_of), expected)
            except (duckdb.Error, sqlite3.Error) as error:
                reason = str(error).partition("\n")[0][:300]
            else:
                if len(actual) == len(expected) and actual.index.is_unique:
                    actual = actual.reindex(expected.index).set_axis(cells.index)
                    checks.append(_compare_scores(loading, actual, expected.set_axis(cells.index), cells))
                    continue
                reason = _(
                    "Rows from the query: {count:,}. Rows from scoring the files: {expected:,}.",
                    count=len(actual),
                    expected=len(expected),
                )
            checks.append(LoadingCheck(loading, reason, 0, cells[:0], expected[:0], expected[:0]))
    return VerificationResult(engine, len(expected), all(file.is_raw_file for file in parts), tuple(checks))


def _score_files(model: Model, files: NewFiles) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tested columns, and the scores that `score_file` gives by row index or, if collapsed, by key."""
    table, cells, scores = open_new_table(model.field_recipe, files, model.list_tested_names()), [], []
    for batch in table.read_batches([model.fields[index] for index in model.list_tested_fields()]):
        get_progress().report(Message("Reading the table"))
        index = pd.Index(format_keys(batch.rows[table.key]), dtype="str") if table.key else batch.rows.index
        inputs = model.encode_inputs(batch.inputs)
        scores.append(tabulate_scores(model, inputs, model.predict(inputs), index))
        cells.append(batch.rows[list(dict.fromkeys(batch.columns.values())) or batch.rows.columns[:1]])
    return pd.concat(cells), pd.concat(scores)


def _name_related_tables(model: Model) -> dict[str, str]:
    return {plan.name: f"related{number}" for number, plan in enumerate(model.recipe_plan.tables, 1)}


def _prepare_tables(model: Model, files: NewFiles, engine: Dialect, stack: ExitStack) -> dict[str, list[LoadableFile]]:
    """Return the files of each table, by its name in the local database."""
    recipe, matched = model.field_recipe, match_files(model.field_recipe, files)
    known_fields = {field.name: field for field in (*model.fields, *model.derivation.sources)}

    def prepare_columns(file: RelatedFile, names: Sequence[str]) -> LoadableFile:
        fields = [known_fields.get(name) or Field(name=name, kind="category") for name in dict.fromkeys(names)]
        return prepare_file(file, fields, engine, stack)

    main_names = [*recipe.list_main_columns(model.list_tested_names()), *filter(None, [recipe.as_of_column])]
    tables = {_MAIN_TABLE: [prepare_columns(matched.main, main_names)]}
    for plan, name in zip(recipe.plan.tables, _name_related_tables(model).values(), strict=True):
        parts = (RelatedFile(file.path, file.reading) for file in matched.tables[plan.name])
        tables[name] = [prepare_columns(file, list_table_columns(plan)) for file in parts]
    return tables


def _create_views(
    database: duckdb.DuckDBPyConnection, tables: Mapping[str, Sequence[LoadableFile]], loading: Loading
) -> None:
    for name, files in tables.items():
        columns = f"*, row_number() OVER () - 1 AS {_ROW_INDEX}" if name == _MAIN_TABLE else "*"
        selects = (f"SELECT {columns} FROM {file.get_source(loading)}" for file in files)
        database.execute(f"CREATE OR REPLACE VIEW {name} AS {' UNION ALL BY NAME '.join(selects)}")


def _run_query(
    loader: duckdb.DuckDBPyConnection,
    model: Model,
    tables: Mapping[str, Sequence[LoadableFile]],
    engine: Dialect,
    as_of: date | None,
) -> Iterator[pd.DataFrame]:
    """Yield batches of each row's index or key, and its scores. `loader` has a view of each of `tables`."""
    columns = {
        name: files[0].columns if engine.name == "sqlite" else loader.sql(f"FROM {name}").columns
        for name, files in tables.items()
    }
    main_columns, collapse = columns[_MAIN_TABLE], model.recipe_plan.collapse
    related = {name: DatabaseTable(table, columns[table]) for name, table in _name_related_tables(model).items()}
    query = to_sql(model, _MAIN_TABLE, engine.name, main_columns, related=related, as_of=as_of)
    row_id = engine.quote_column(find_column(collapse.key, main_columns)) if collapse else f"{_ROW_INDEX} + 0"
    select = f"SELECT {row_id}, {', '.join(list_added_columns(model, main_columns))} FROM ({query})"
    if engine.name == "duckdb":
        result = loader.execute(select)
        while len(batch := result.fetch_df_chunk(_BATCH_ROWS // 2048)):
            yield batch
        return
    with closing(sqlite3.connect("")) as database:  # a temporary file, so that large tables fit
        for name, names in (columns | {_MAIN_TABLE: [*main_columns, _ROW_INDEX]}).items():
            _copy_to_sqlite(loader, database, name, names)
        cursor = database.execute(select)
        while rows := cursor.fetchmany(_BATCH_ROWS):
            yield pd.DataFrame(rows)


def _copy_to_sqlite(
    loader: duckdb.DuckDBPyConnection, database: sqlite3.Connection, table: str, names: Sequence[str]
) -> None:
    columns = [DIALECTS["sqlite"].quote_identifier(name) for name in names]
    rows = loader.execute(f"SELECT {', '.join(f"COALESCE({column}::TEXT, '')" for column in columns)} FROM {table}")
    database.execute(f"CREATE TABLE {table} ({', '.join(f'{column} TEXT' for column in columns)})")
    while batch := rows.fetchmany(_BATCH_ROWS):
        get_progress().report(Message("Reading the table"))
        database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", batch)


def _collect_scores(batches: Iterator[pd.DataFrame], expected: pd.DataFrame) -> pd.DataFrame:
    """Concatenate `batches`, with the first column as the index and the others named as in `expected`."""
    parts, completed_count = [], 0
    types = dict.fromkeys(expected.select_dtypes("number"), np.float64)
    for batch in batches:
        parts.append(batch.set_index(batch.columns[0]).set_axis(expected.columns, axis=1).astype(types))
        completed_count += len(batch)
        get_progress().report(Message("Running the query on your rows"), min(completed_count / len(expected), 1))
    return pd.concat(parts) if parts else expected[:0]


def find_mismatches(actual: pd.DataFrame, expected: pd.DataFrame) -> Indices:
    """Return the indices of the rows whose scores from a query, `actual`, differ from the model's."""
    is_equal = (actual["rule"].fillna(0) == expected["rule"].fillna(0)).to_numpy(bool, copy=True)
    for name, column in expected.drop(columns="rule").items():
        if column.dtype == "category":
            is_equal &= (actual[name].astype(str).fillna("") == column.astype(str).fillna("")).to_numpy()
        else:
            is_equal &= np.isclose(actual[name], column, RELATIVE_TOLERANCE, TOLERANCE * (name in _PROBABILITY_COLUMNS))
    return np.flatnonzero(~is_equal)


def _compare_scores(
    loading: Loading, actual: pd.DataFrame, expected: pd.DataFrame, cells: pd.DataFrame
) -> LoadingCheck:
    differing = find_mismatches(actual, expected)
    example_indices = differing[:MAX_EXAMPLES]
    return LoadingCheck(
        loading,
        "",
        len(differing),
        cells.take(example_indices),
        expected.take(example_indices),
        actual.take(example_indices),
    )
