"""An action list from all rows of a table. The engine ranks them, and only the best customers' rows are read."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from os import PathLike

import pandas as pd

from ..action_list.candidates import Candidates, scan_candidates
from ..action_list.customer_ids import format_ids
from ..action_list.exclusions import read_id_file
from ..action_list.listing import ActionList, get_value_field
from ..action_list.selection import NoCustomerError, choose_action, choose_top, estimate_mean_outcome, select_customers
from ..action_list.settings import ActionListSettings
from ..core.temporary_files import TemporaryDirectory
from ..databases.connection import Connection
from ..databases.engines import connect_database
from ..databases.hashing import build_canonical_key, build_has_id_test, build_key_hash
from ..errors import DataError
from ..export.sql.field_reader import FieldReader
from ..export.sql.joins import DatabaseTable
from ..export.sql.verification import TOLERANCE
from ..messages import Message
from ..models.model import Model
from ..models.score_columns import get_score_columns
from ..scoring import ScoreSummary, tolerate_strays
from ..sql.expressions import TRUE, build_case
from ..sql.query import Query, finish_query
from ..tables.schema import Field
from ..tables.values.alignment import match_columns
from .check import ScoreCheck, check_scores
from .local_rows import LocalRows, fetch_rows_by_key, list_canonical_keys, open_local_rows
from .tables import ScoringTables, TableSource, open_tables

MAX_RANKED_LIST_SIZE = 50_000  # with its control group
MAX_RANKED_ROWS = 1_000_000
_RANKED_ROWS_PER_CUSTOMER = 200  # the best rows can repeat a customer, or be of those who have had the event
_SCORED_ROWS = "ponkan_scored_"
_LAST = "-1e300"


@dataclass(frozen=True, eq=False)
class RankedList:
    actions: ActionList
    check: ScoreSummary  # of the sample rows
    rows: LocalRows  # the files that `actions` reads


def _build_score(tables: ScoringTables, action: str | None) -> tuple[str, str]:
    """Return the score by which `select_customers` ranks a row of the scoring query `t`, and which rows it lists."""
    model, dialect = tables.model, tables.dialect
    names = zip(get_score_columns(model), tables.score_columns, strict=True)
    columns = {name: f"t.{dialect.quote_identifier(column)}" for name, column in names}
    if not (policy := model.policy):
        return columns["prediction" if model.is_regression else "probability"], TRUE
    *rates, default = map(
        dialect.format_double, policy.predict_rules(model.loss, model.smoothing)[1][:, model.positive]
    )
    branches = [(str(rule.number), rate) for rule, rate in zip(policy.rules, rates, strict=True)]
    return build_case(branches, default, columns["rule"]), f"{columns['action']} = {dialect.quote_string(action or '')}"


def _build_ranking_query(
    tables: ScoringTables, settings: ActionListSettings, value_field: Field | None, limit: int
) -> str:
    """Return the keys of the `limit` best rows, in the order of `_add_sort_keys` but for its seeded order of ties."""
    key, model, dialect, layout = tables.require_id_column(), tables.model, tables.dialect, tables.layout
    query = Query(_SCORED_ROWS, dialect, (*layout.reserved_names, *tables.score_columns))
    score, is_listed = _build_score(tables, settings.action)
    priority = score = f"-({score})" if settings.lowest_first and model.is_regression else score
    tie_value = "0"
    if value_field:
        value = FieldReader(query, layout).define_input(value_field)
        tie_value = build_case([(f"{value} >= 0", value)], _LAST)
        if settings.rank_by == "value":
            priority = build_case([(f"{value} >= 0", f"{score} * {value}")], _LAST)
    results = [
        ("key_", build_canonical_key(dialect, key)),
        ("is_listed_", build_case([(f"{is_listed} AND {build_has_id_test(dialect, key)}", "1")], "0")),
        ("priority_", priority),
        ("tie_value_", tie_value),
        ("tie_score_", score),
        ("order_", build_key_hash(dialect, settings.seed, key)),
    ]
    ranked = finish_query(query.build_projection(results), [f"{_SCORED_ROWS} AS ({tables.build_scoring_query()})"])
    order = "priority_ DESC, tie_value_ DESC, tie_score_ DESC, order_"
    return f"SELECT key_, priority_ FROM ({ranked}) r WHERE is_listed_ = 1 ORDER BY {order} LIMIT {limit}"


def _resolve_value_field(tables: ScoringTables, settings: ActionListSettings) -> Field | None:
    """Return the field as `scan_candidates` reads it."""
    if (field := get_value_field(tables.model, settings)) is None:
        return None
    name = match_columns(tables.names, [field.name])[field.name]
    tested = {item.name: item for item in map(tables.model.fields.__getitem__, tables.model.list_tested_fields())}
    return tested.get(name) or tolerate_strays(field.but(name=name))


def _scan_rows(check: ScoreCheck, rows: LocalRows, value_field: Field | None) -> Candidates:
    return scan_candidates(check.tables.model, rows.table, check.tables.id_column, value_field, force=True)


def _read_customers(connection: Connection, check: ScoreCheck, keys: list[str]) -> LocalRows:
    tables, key, directory = check.tables, check.tables.require_id_column(), TemporaryDirectory()
    with directory.guard_writes():
        main, path = DatabaseTable(tables.main.table, tables.main.columns), directory.path / "main.parquet"
        # The canonical key of the ID 0 is empty, as is that of every row without an ID.
        row_test = build_has_id_test(tables.dialect, key) if "" in keys else TRUE
        fetch_rows_by_key(connection, tables, main, key, dict.fromkeys(keys), path, row_test)
        return open_local_rows(connection, tables, directory, path, check.day_counts)


def _iter_prefix_lengths(size: int, key_count: int) -> Iterator[int]:
    length = 2 * size + 100
    while length < key_count:
        yield length
        length *= 4
    yield key_count


def _make_size_error() -> DataError:
    return DataError(
        "A list from a database holds at most {size:,} customers, from its {rows:,} best rows. Set a smaller list "
        "size (--top on the command line), or write every row's scores to a table.",
        size=MAX_RANKED_LIST_SIZE,
        rows=MAX_RANKED_ROWS,
    )


def _select_list(
    connection: Connection, check: ScoreCheck, settings: ActionListSettings, excluded_ids: list[object]
) -> RankedList:
    """Select from ever more of the best customers, until the list is full. All rows of each of them are read."""
    tables, model = check.tables, check.tables.model
    value_field, size = (
        _resolve_value_field(tables, settings),
        (settings.top or MAX_RANKED_LIST_SIZE) + settings.control_size,
    )
    mean_outcome = estimate_mean_outcome(model, _scan_rows(check, check.rows, value_field), settings)
    limit = min(MAX_RANKED_ROWS, _RANKED_ROWS_PER_CUSTOMER * (size + len(excluded_ids) + 100))
    query = _build_ranking_query(tables, settings, value_field, limit)
    ranked = connection.fetch_table(query, Message("Ranking all rows in the database")).to_pandas()
    best, is_complete = ranked.drop_duplicates("key_"), len(ranked) < limit
    keys, priorities = best["key_"].tolist(), best["priority_"].astype(float).tolist()
    if settings.top is None and (len(keys) > MAX_RANKED_LIST_SIZE or not is_complete):
        raise _make_size_error()
    # The excluded customers are read too, so that the counts of their matches hold for the whole table.
    excluded_keys = list_canonical_keys(format_ids(pd.Series(excluded_ids, dtype=object)))
    for length in _iter_prefix_lengths(size + len(excluded_keys), len(keys)):
        rows, is_last = _read_customers(connection, check, [*keys[:length], *excluded_keys]), length == len(keys)
        candidates = _scan_rows(check, rows, value_field)
        try:
            selected, summary = select_customers(model, candidates, settings, excluded_ids)
        except NoCustomerError:
            if is_last and is_complete:
                raise
            continue
        # Reading 007 also reads 7, who may rank below customers who are not read yet.
        cut = priorities[length - 1] if length else 0
        is_best = max(selected["priority"].iloc[-1], float(_LAST)) >= cut - TOLERANCE * max(abs(cut), 1)
        if (len(selected) == size and is_best) or (is_last and is_complete):
            summary = replace(
                summary, random_expected=mean_outcome * summary.contact_count, ranked_rows=tables.main.row_count
            )
            return RankedList(ActionList(model, candidates, selected, summary), check.summary, rows)
    raise _make_size_error()


def rank_table(
    model: Model,
    source: TableSource,
    settings: ActionListSettings,
    *,
    excluded_ids: Collection[object] = (),
    exclusion_files: Collection[str | PathLike[str]] = (),
    force: bool = False,
) -> RankedList:
    """Do as `build_action_list` for all rows of `source`, after the check. Nothing is written to the database."""
    if (settings.top or 0) + settings.control_size > MAX_RANKED_LIST_SIZE:
        raise _make_size_error()
    with connect_database(source.address) as connection:
        value_names = list(filter(None, [settings.value_column]))
        tables = open_tables(connection, model, source, settings.id_column, value_names)
        id_column = tables.require_id_column()
        if model.policy:
            settings = settings.but(action=choose_action(model.policy, settings.action))
        else:
            settings = settings.but(top=choose_top(settings, tables.main.row_count))
        ids = [*excluded_ids, *(item for path in exclusion_files for item in read_id_file(path, id_column))]
        return _select_list(connection, check_scores(connection, tables, force), settings, ids)
