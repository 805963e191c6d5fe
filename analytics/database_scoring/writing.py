"""Scores written by the engine into a new table."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal, get_args

from ..databases.address import Address, parse_address
from ..databases.engines import connect_database
from ..databases.table_creation import create_table, require_new_name
from ..errors import DataError
from ..messages import Listing
from ..models.model import Model
from ..scoring import ScoreSummary
from ..tables.new_data.files import parse_as_of
from .check import ScoreCheck, check_scores
from .tables import TableSource, open_tables

OutputColumns = Literal["all", "key"]

_DEFAULT_TYPES = frozendict(text="TEXT", integer="BIGINT", number="DOUBLE")
_SQL_TYPES = frozendict(
    duckdb=_DEFAULT_TYPES,
    sqlite=_DEFAULT_TYPES | {"number": "REAL"},
    postgres=_DEFAULT_TYPES | {"number": "FLOAT8"},
    mysql=_DEFAULT_TYPES | {"text": "CHAR CHARACTER SET utf8mb4", "integer": "SIGNED"},
    spark=_DEFAULT_TYPES | {"text": "STRING"},
)


@dataclass(frozen=True, eq=False)
class WrittenScores:
    table: str
    row_count: int  # counted in the new table
    source_table: str
    source_row_count: int  # counted before the check
    columns: tuple[str, ...]  # of the scores, as named in the new table
    collapse_key: str | None  # if it is set, the new table has a row for each of its values
    check: ScoreSummary  # of the sample rows, on which the engine agreed with the model


def _list_kept_columns(check: ScoreCheck, columns: OutputColumns) -> dict[str, str]:
    """Return the expression of each column that precedes the scores."""
    tables, quote = check.tables, check.tables.dialect.quote_identifier
    if not tables.is_collapsed:
        names = tables.main.columns if columns == "all" else filter(None, [tables.id_column])
        return {name: f"s.{quote(name)}" for name in names}
    key, layout = tables.require_id_column(), tables.layout
    kept = {key: f"s.{quote(key)}"}
    if check.has_integer_ids:  # the joins compare keys as text
        kept[key] = f"CAST({kept[key]} AS {_SQL_TYPES[tables.dialect.name]['integer']})"
    summaries = (column.name for name, column in layout.joined_columns.items() if name != layout.as_of_column)
    return kept | {name: f"s.{quote(name)}" for name in summaries if columns == "all"}


def _build_output_query(check: ScoreCheck, columns: OutputColumns) -> str:
    tables = check.tables
    quote, types = tables.dialect.quote_identifier, _SQL_TYPES[tables.dialect.name]
    results = _list_kept_columns(check, columns) | {
        name: f"CAST(s.{quote(name)} AS {types[score_type]})"
        for name, score_type in zip(tables.score_columns, check.score_types, strict=True)
    }
    items = ", ".join(f"{expression} AS {quote(name)}" for name, expression in results.items())
    return f"SELECT {items} FROM ({tables.build_scoring_query()}) s"


def score_table(
    model: Model,
    url: str | Address,
    source_table: str,
    output_table: str,
    *,
    related: Mapping[str, str] | None = None,
    as_of: date | str | None = None,
    columns: OutputColumns = "all",
    id_column: str | None = None,
    force: bool = False,
) -> WrittenScores:
    """Have the database write a table or view, with the columns of `Model.score`, into a new table.

    Args:
        model: The model or policy to score with.
        url: The database.
        source_table: The table or view to score, optionally after a schema and a dot.
        output_table: The table to create. No table or view may have this name, in any letter case.
        related: The database's table for each related table, by its name in the model, which is the default.
        as_of: The as-of date of these rows, if the model has one.
        columns: "all" keeps every column of `source_table`, and "key" only `id_column`.
        id_column: The column that identifies a customer. None: the detected one.
        force: Report faults in the result's `check` instead of raising. A disagreement is never overridden.

    Raises:
        DataError: `output_table` exists; the tables have a fault that `score_file` refuses; the engine and the model
            disagree on a sample row; or the query fails. Nothing is written, unless the message says otherwise.
    """
    if columns not in get_args(OutputColumns):
        raise DataError(
            "columns must be one of: {names}; got {value}.", names=Listing(get_args(OutputColumns)), value=columns
        )
    address = parse_address(url) if isinstance(url, str) else url
    source = TableSource(address, source_table, frozendict(related or {}), parse_as_of(as_of))
    with connect_database(address) as connection:
        require_new_name(connection, output_table)
        tables = open_tables(connection, model, source, id_column)
        # Along PostgreSQL's search path, a new table could hide a source of the same name in another schema.
        for name in (source_table, *(table.name for table in tables.related.values())):
            if name.strip().casefold() == output_table.strip().casefold():
                raise DataError("{name} already exists, and is never replaced. Choose another name.", name=name)
        if columns == "key":
            tables.require_id_column()
        check = check_scores(connection, tables, force)
    check.rows.directory.close()
    return WrittenScores(
        table=output_table,
        row_count=create_table(address, output_table, _build_output_query(check, columns)),
        source_table=source_table,
        source_row_count=tables.main.row_count,
        columns=tables.score_columns,
        collapse_key=tables.id_column if tables.is_collapsed else None,
        check=check.summary,
    )
