"""The tables of one scoring run, matched to a model, and the query that scores them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from ..action_list.customer_ids import suggest_id_column
from ..databases.address import Address
from ..databases.connection import Connection, DisconnectedError
from ..databases.snapshots import describe_table, find_column
from ..errors import DataError
from ..export.sql.joins import DatabaseTable
from ..export.sql.layout import QueryLayout, describe_layout
from ..export.sql.scoring import list_added_columns, to_sql
from ..messages import Listing, Message
from ..models.model import Model
from ..sql.dialects import Dialect, get_dialect
from ..sql.query import finish_query
from ..tables.new_data.field_recipe import FieldRecipe, list_table_columns
from ..tables.new_data.table import bind_as_of
from ..tables.related.plan import TablePlan
from ..tables.related.reports import name_table
from ..tables.snapshot import TableOrigin
from ..tables.values.alignment import match_columns, normalize_name, require_columns

_PREVIEW_ROWS = 200
_SELECTED_ROWS = "ponkan_selected_"


class TableSource(NamedTuple):
    """What to score, as the user names it."""

    address: Address
    table: str
    related: Mapping[str, str] = frozendict()  # by the related table's name in the model, which is the default
    as_of: date | None = None


@dataclass(frozen=True, eq=False)
class ScoringTables:
    """The tables of a `TableSource`, which have every column that `recipe` and the tested fields need."""

    model: Model
    recipe: FieldRecipe  # for the fields `names`
    names: tuple[str, ...]  # the tested fields, and any that an action list needs
    main: TableOrigin
    related: frozendict[str, DatabaseTable]
    as_of: date | None
    id_column: str | None  # of `main`; always the key of a collapsed table

    @property
    def dialect(self) -> Dialect:
        return get_dialect(self.main.dialect)

    @property
    def is_collapsed(self) -> bool:
        return self.recipe.plan.collapse is not None

    @cached_property
    def score_columns(self) -> tuple[str, ...]:
        return list_added_columns(self.model, self.main.columns)

    @cached_property
    def sql_model(self) -> Model:
        """`model`, with the joins and formulas of all of `names`."""
        return replace(self.model, derivation=self.recipe.derivation, recipe_plan=self.recipe.plan)

    @cached_property
    def read_columns(self) -> list[str]:
        """The columns of `main` that scoring reads, after the ID and before the target."""
        recipe = self.recipe
        names = [self.id_column, *recipe.list_main_columns(self.names), recipe.as_of_column, self.model.target.name]
        matches = match_columns(self.main.columns, dict.fromkeys(filter(None, names)))
        return list(dict.fromkeys(matches.values())) or [self.main.columns[0]]

    @cached_property
    def layout(self) -> QueryLayout:
        """That of `build_scoring_query`."""
        return describe_layout(self.sql_model, self.main.columns, self.as_of, has_joins=True)

    def require_id_column(self) -> str:
        if self.id_column is None:
            raise DataError(
                "No ID column was found in {table}. Choose it (--id on the command line).", table=self.main.table
            )
        return self.id_column

    def get_table(self, plan: TablePlan) -> DatabaseTable:
        return (
            DatabaseTable(self.main.table, self.main.columns)
            if plan is self.recipe.plan.collapse
            else self.related[plan.name]
        )

    def quote_columns(self, names: Iterable[str], alias: str) -> str:
        return ", ".join(f"{alias}.{self.dialect.quote_identifier(name)}" for name in names)

    def build_scoring_query(self, selected_rows: str | None = None) -> str:
        """Return `to_sql` for the main table, or for the query `selected_rows` of some of its rows."""
        table = _SELECTED_ROWS if selected_rows else self.main.table
        query = to_sql(
            self.sql_model, table, self.dialect.name, self.main.columns, related=self.related, as_of=self.as_of
        )
        return finish_query(query, [f"{_SELECTED_ROWS} AS ({selected_rows})"] if selected_rows else ())


def list_related_names(model: Model) -> list[str]:
    """Return the names of all related tables of the training, whether or not `model` reads them."""
    recipe = model.scoring_recipe
    names = [*(table.name for table in recipe.plan.tables), *(layout.name for layout in recipe.layouts)]
    return list(dict.fromkeys(filter(None, names)))


def _describe_related_table(connection: Connection, plan: TablePlan, table: str) -> DatabaseTable:
    query = f"SELECT * FROM {connection.dialect.quote_table(table)} LIMIT 0"
    try:
        columns = connection.fetch_table(query, Message("Reading the related tables")).column_names
    except DisconnectedError:
        raise
    except DataError as error:
        raise DataError(
            "The related table {name} is needed, and {table} cannot be read. Name its table in the same database "
            "(--related {name}=TABLE on the command line). {problem}",
            name=plan.name,
            table=table,
            problem=error.message,
        ) from None
    try:
        require_columns(columns, list_table_columns(plan))
    except DataError as error:
        raise name_table(table, error) from None
    return DatabaseTable(table, tuple(columns))


def _resolve_related_names(model: Model, related: Mapping[str, str]) -> dict[str, str]:
    known_names = list_related_names(model)
    matches = match_columns(known_names, related)
    for name in related:
        if name not in matches:
            raise DataError(
                "The model has no related table {name}. It has: {names}.",
                name=name,
                names=Listing(known_names or ["-"]),
            )
    return {matches[name]: table for name, table in related.items()}


def _detect_id_column(connection: Connection, model: Model, recipe: FieldRecipe, main: TableOrigin) -> str | None:
    if (name := model.annotations.id_column) and (matches := match_columns(main.columns, [name])):
        return matches[name]
    query = f"SELECT * FROM {connection.dialect.quote_table(main.table)} LIMIT {_PREVIEW_ROWS}"
    rows = connection.fetch_table(query, Message("Reading the table"))
    keys = {normalize_name(table.main_key) for table in recipe.plan.tables}
    used_names = {normalize_name(field.name) for field in (*model.fields, model.target)} - keys
    names = [
        field.name for field in rows.schema if not (field.type.num_fields or normalize_name(field.name) in used_names)
    ]
    return suggest_id_column(rows.select(names).to_pandas())


def open_tables(
    connection: Connection,
    model: Model,
    source: TableSource,
    id_column: str | None = None,
    extra_names: Sequence[str] = (),
) -> ScoringTables:
    """Describe the tables of `source`. Raise `DataError` if a table, a column or the as-of date is missing.

    Args:
        connection: The database of `source`.
        model: The model to score with.
        source: The tables.
        id_column: The column that identifies a customer. None: the detected one.
        extra_names: Further columns or derived fields that are required.
    """
    related = _resolve_related_names(model, source.related)
    derived_names = match_columns(model.scoring_recipe.names, extra_names)
    names = tuple(dict.fromkeys([*model.list_tested_names(), *(derived_names.get(name, name) for name in extra_names)]))
    recipe, main = model.scoring_recipe.restrict(names), describe_table(connection, source.table)
    for name in extra_names:
        if name not in derived_names:
            find_column(name, main.columns)
    require_columns(main.columns, recipe.list_main_columns(names))
    bind_as_of(recipe, source.as_of, main.columns)
    tables = {
        plan.name: _describe_related_table(connection, plan, related.get(plan.name, plan.name))
        for plan in recipe.plan.tables
    }
    if id_column := recipe.plan.collapse.key if recipe.plan.collapse else id_column:
        id_column = find_column(id_column, main.columns)
    else:
        id_column = _detect_id_column(connection, model, recipe, main)
    return ScoringTables(model, recipe, names, main, frozendict(tables), source.as_of, id_column)
