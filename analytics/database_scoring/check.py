"""The check before any use of the engine's scores: Python scores raw sample rows itself, and compares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.progress import get_progress
from ..databases.connection import Connection, DisconnectedError
from ..databases.hashing import build_key_text, select_sampled_rows
from ..databases.snapshots import compute_hash_limit, fetch_count, with_sample_key
from ..errors import DataError
from ..export.sql.verification import MAX_EXAMPLES, find_mismatches
from ..messages import Listing, Message
from ..models.score_columns import get_score_columns
from ..scoring import BatchScorer, ScoreSummary
from ..sql.functions import get_functions
from ..tables.new_data.table import DayCounts, MessageLines
from ..tables.related.keys import format_keys
from .local_rows import LocalRows, count_rows_by_day, store_rows
from .tables import ScoringTables

CHECK_ROWS = 10_000
MAX_CHECK_CELLS = 2_000_000
_MIN_CHECK_CUSTOMERS = 50  # of a collapsed table, however many rows each has
_MAX_LISTED_MISMATCHES = 5
_CHECKING = Message("Checking the database's scores on sample rows")


@dataclass(frozen=True, eq=False)
class ScoreCheck:
    """A check in which the engine agreed with the model on every row."""

    tables: ScoringTables
    summary: ScoreSummary  # of the checked rows
    score_types: tuple[str, ...]  # "text", "integer" or "number", for each of `tables.score_columns`
    has_integer_ids: bool
    rows: LocalRows
    day_counts: DayCounts


class MismatchError(DataError):
    """The engine and the model score some rows differently. The three frames hold the first of them."""

    def __init__(
        self, count: int, total: int, rows: pd.DataFrame, expected: pd.DataFrame, actual: pd.DataFrame
    ) -> None:
        self.rows, self.model_scores, self.engine_scores = rows, expected, actual
        self.conclusion = Message(
            "Nothing was written: the database and the model disagree on {count:,} of {total:,} checked rows. "
            "Give the columns the types and notation of the training table, or score an exported file.",
            count=count,
            total=total,
        )
        lines = MessageLines([self.conclusion, *self._describe_rows()])
        super().__init__("{lines}", lines=lines)

    def _describe_rows(self) -> Iterator[Message]:
        frames = self.rows, self.engine_scores, self.model_scores
        for index in range(min(len(self.rows), _MAX_LISTED_MISMATCHES)):
            row, actual, expected = (
                Listing((f"{name} = {value}" for name, value in frame.astype(object).iloc[index].items()), 12)
                for frame in frames
            )
            yield Message(
                "{row}: the database gives {actual}; the model gives {expected}.",
                row=row,
                actual=actual,
                expected=expected,
            )


class UnreliableTableError(DataError):
    """A field or a related table has a fault that scoring a file refuses too."""

    def __init__(self, summary: ScoreSummary) -> None:
        message = Message(
            "The table was not scored, because its predictions would be unreliable.\n{faults}\n"
            "Correct the table. To score it as it is, add --force (in Python, force=True).",
            faults=MessageLines(summary.describe_faults()),
        )
        super().__init__(message.template, **message.values)
        self.summary = summary


def _select_sample(connection: Connection, tables: ScoringTables, key: str | None, size: int, total: int) -> str:
    """Return a query of about `size` in `total` of the values of `key`, or with None of the rows."""
    origin = tables.main.but(columns=tables.read_columns)
    if size < total:
        origin = with_sample_key(connection, origin, key).but(hash_limit=compute_hash_limit(size, total))
    return f"SELECT {tables.quote_columns(tables.read_columns, 'c')} FROM ({select_sampled_rows(origin)}) c"


def _select_scores(tables: ScoringTables, sample: str, columns: list[str]) -> str:
    names = tables.quote_columns([*columns, *tables.score_columns], "s")
    return f"SELECT {names} FROM ({tables.build_scoring_query(sample)}) s"


def _fetch_scored_rows(connection: Connection, tables: ScoringTables) -> pa.Table:
    """Return raw sample rows beside the engine's scores. One query gives both, so the table cannot change between."""
    size, total = min(CHECK_ROWS, MAX_CHECK_CELLS // len(tables.read_columns)), tables.main.row_count
    for key in dict.fromkeys([tables.id_column, None]):  # the ID is cheaper to hash, but may have few values
        query = _select_scores(tables, _select_sample(connection, tables, key, size, total), tables.read_columns)
        rows = connection.fetch_table(f"{query} LIMIT {2 * size}", _CHECKING)
        if min(size, total) / 2 <= len(rows) < 2 * size:
            break
    return rows


def _fetch_customers(connection: Connection, tables: ScoringTables) -> tuple[pa.Table, pa.Table]:
    """Return all rows of some customers of a collapsed table, and the engine's scores of those customers."""
    key, dialect = tables.require_id_column(), tables.dialect
    distinct_key = f"DISTINCT {get_functions(dialect).to_join_key(build_key_text(dialect, key))}"
    total = fetch_count(connection, f"SELECT COUNT({distinct_key}) FROM {dialect.quote_table(tables.main.table)} t")
    size = min(CHECK_ROWS, MAX_CHECK_CELLS * total // (len(tables.read_columns) * tables.main.row_count))
    sample = _select_sample(connection, tables, key, max(size, _MIN_CHECK_CUSTOMERS), total)
    return connection.fetch_table(sample, _CHECKING), connection.fetch_table(
        _select_scores(tables, sample, [key]), _CHECKING
    )


def _get_score_type(column: pd.Series) -> str:
    return "text" if column.dtype == "category" else "integer" if pd.api.types.is_integer_dtype(column) else "number"


def _remove_row_numbers(summary: ScoreSummary) -> ScoreSummary:
    """A row's index among the checked rows means nothing in the table."""
    for values in (*summary.unseen.values(), *(check.unseen for check in summary.fields.values())):
        values.first_row = None
    return replace(summary, columns=summary.default_columns, derived_columns={})


def _compare_scores(tables: ScoringTables, scored: pd.DataFrame, engine_rows: pa.Table) -> tuple[str, ...]:
    """Raise `MismatchError` unless the last columns of `scored` equal the engine's scores. Return their types."""
    names = list(tables.score_columns)
    rows, expected = scored.iloc[:, : -len(names)], scored.iloc[:, -len(names) :].set_axis(names, axis=1)
    actual = engine_rows.select(names).to_pandas().astype(dict.fromkeys(expected.select_dtypes("number"), np.float64))
    extra_count = 0
    if tables.is_collapsed:
        keys = pd.Index(format_keys(engine_rows[0].to_pandas()), dtype="str")
        actual = actual.set_axis(keys)[~keys.duplicated()].reindex(pd.Index(format_keys(rows.iloc[:, 0]), dtype="str"))
        extra_count = max(len(engine_rows) - len(expected), 0)
    actual = actual.set_axis(expected.index)
    default_names = get_score_columns(tables.model)
    indices = find_mismatches(actual.set_axis(default_names, axis=1), expected.set_axis(default_names, axis=1))
    if len(indices) or extra_count:
        examples = (frame.take(indices[:MAX_EXAMPLES]) for frame in (rows, expected, actual))
        raise MismatchError(len(indices) + extra_count, len(expected) + extra_count, *examples)
    return tuple(_get_score_type(column) for _name, column in expected.items())


def check_scores(connection: Connection, tables: ScoringTables, force: bool) -> ScoreCheck:
    """Score sample rows, drawn by a hash from the whole table, both in the engine and as a file.

    Raises:
        UnreliableTableError: A field or a related table has a fault, and `force` is not set.
        MismatchError: The scores differ. `force` does not override this.
    """
    day_counts = count_rows_by_day(connection, tables)
    if tables.is_collapsed:
        raw_rows, engine_rows = _fetch_customers(connection, tables)
    else:
        raw_rows = engine_rows = _fetch_scored_rows(connection, tables)
    try:
        rows = store_rows(connection, tables, raw_rows, tables.read_columns, day_counts)
        scorer = BatchScorer(tables.model, rows.table)
        scored = pd.concat(scorer.score_batches(None))
    except DisconnectedError:
        raise
    except DataError as error:
        raise DataError("In the checked rows: {problem}", problem=error.message) from None
    get_progress().report(_CHECKING)
    summary = _remove_row_numbers(scorer.build_summary(force=True))
    if not force and summary.describe_faults():
        raise UnreliableTableError(summary)
    score_types = _compare_scores(tables, scored, engine_rows)
    has_integer_ids = bool(tables.id_column) and pa.types.is_signed_integer(raw_rows[0].type)
    return ScoreCheck(tables, summary, score_types, has_integer_ids, rows, day_counts)
