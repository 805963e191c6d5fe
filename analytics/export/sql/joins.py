"""A `RecipePlan` as common table expressions, which end in the main table with a column per related field.

Each related table is parsed, joined to the distinct customers, and grouped by customer. The main table is then
left-joined to the groups, so that no key, however often it is repeated, adds or drops a row.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from ...errors import DataError
from ...messages import Listing, _
from ...models.model import Model
from ...sql.dialects import Dialect, get_dialect
from ...sql.expressions import add_parentheses, build_case
from ...sql.functions import get_functions
from ...sql.query import DATETIME, Columns, Namespace, Query, build_select_list, finish_query, join_lines
from ...tables.formulas.primitives import cast_to_double, convert_case, count_days, extract_date_part
from ...tables.related.plan import TablePlan
from ...tables.related.settings import KeyCase
from ...tables.related.statistics import build_aggregate, finish_value
from ...tables.schema import Field
from ...tables.values.texts import NULL_TEXTS
from .field_reader import read_input
from .inputs import INPUT_STEP, RawColumn
from .key_conversion import define_conversion_check
from .layout import QueryLayout, describe_layout, find_column
from .text_inputs import define_plain_text, read_related_text


class DatabaseTable(NamedTuple):
    """A table's name, and its column names as the database spells them, if known."""

    name: str
    columns: Sequence[str] = ()


type RelatedNames = Mapping[str, str | DatabaseTable]  # by `TablePlan.name`


class _RowParser:
    """Builds a SELECT of the parsed columns of `table`."""

    def __init__(self, table: DatabaseTable, dialect: Dialect) -> None:
        self._table, self._query = table, Query(table.name, dialect, table.columns)
        self.results: Columns = []

    def open_column(self, field: Field) -> RawColumn:
        return RawColumn(field, find_column(field.name, self._table.columns), self._query.dialect, self._query)

    def add_key(self, name: str, key_case: KeyCase | None, keeps_spelling: bool = False) -> RawColumn:
        """Add `key_`, the trimmed text of the column `name`, and `form_`, in which matching spellings are equal.

        If `key_case` is "ignored", both are in lower case. `keeps_spelling` adds `spelling_`, in the original case.
        """
        column = self.open_column(Field(name=name, kind="category"))
        functions, text = column.functions, define_plain_text(column)
        is_present = f"{text} NOT IN ({', '.join(map(functions.quote, NULL_TEXTS))})"
        key = text
        if key_case == "ignored":
            key = column.define_helper(2, "lower", convert_case(column.dialect, text, to_upper=False))
        values = {"key_": key, "form_": functions.normalize_key(key)} | ({"spelling_": text} if keeps_spelling else {})
        for result_name, value in values.items():
            self.results.append((result_name, functions.to_join_key(build_case([(is_present, value)]))))
        return column

    def add_value(self, name: str, field: Field) -> None:
        column = self.open_column(field)
        if field.is_categorical:
            self.results.append((name, read_related_text(column)))
            return
        value = self._query.define_helper(INPUT_STEP, field.name, *read_input(column))
        self.results.append((name, cast_to_double(column.dialect, value) if field.kind == "number" else value))

    def build_select(self) -> str:
        return self._query.build_projection(self.results)


class Customers(NamedTuple):
    """A common table expression with a row per `id_` and `date_id_`, which are a main row's key and date as text."""

    name: str
    id_expressions: Columns  # those two columns, from the main table `t`


class JoinBuilder:
    def __init__(self, layout: QueryLayout, main: str, dialect: Dialect, tables: Mapping[str, DatabaseTable]) -> None:
        self.definitions: list[str] = []
        self._key_checks: list[str] = []
        self._layout, self._dialect, self._functions = layout, dialect, get_functions(dialect)
        self._main, self._tables = DatabaseTable(main, layout.columns), tables
        self._namespace = Namespace([main, *(table.name for table in tables.values())])
        is_date_used = layout.plan.needs_as_of or layout.as_of_column
        self._as_of_table = self._define_as_of(layout.as_of) if layout.as_of and is_date_used else None
        self._as_of_field = None if layout.as_of else layout.plan.as_of_field
        self._customers: dict[tuple[str, KeyCase | None, bool], Customers] = {}

    def _define_table(self, name_hint: str, *lines: str) -> str:
        name = self._namespace.reserve_name(name_hint)
        self.definitions.append(f"{name} AS {add_parentheses(join_lines(*lines))}")
        return name

    def _define_as_of(self, as_of: date) -> str:
        """Define a table with the one timestamp `as_of_`. A date that the user mistypes is an error."""
        is_sqlite, functions = self._dialect.name == "sqlite", self._functions
        setting = self._define_table(
            "settings",
            f"-- {_('The as-of date: the last day whose rows count. Change it here for each run.')}",
            f"SELECT {'' if is_sqlite else 'DATE '}'{as_of.isoformat()[:10]}' AS day_",
        )
        timestamp = functions.to_timestamp("day_")
        if is_sqlite:
            error = functions.build_error(f"Ponkan: {_('Cannot read the as-of date')}: ", "day_", DATETIME)
            timestamp = build_case([(functions.is_timestamp("day_"), timestamp)], error)
        return self._define_table("as of", f"SELECT {timestamp} AS as_of_ FROM {setting}")

    def _build_blank_as_of(self, field: Field) -> str:
        """Return the as-of date of a customer whose `field` is blank."""
        message = _("{name} gives no as-of date for the key", name=field.name)
        return self._functions.build_error(f"Ponkan: {message}: ", "MAX(key_)", DATETIME)

    def _define_customers(
        self, key: str, key_case: KeyCase | None, needs_as_of: bool, is_collapse: bool = False
    ) -> Customers:
        """Define the customers by the main table's column `key`, with `key_`, `form_`, `is_shared_` and `as_of_`."""
        parser, functions = _RowParser(self._main, self._dialect), self._functions
        key_column = parser.add_key(key, key_case, keeps_spelling=is_collapse)
        ids = [("id_", functions.to_join_key(key_column.value))]
        as_of_columns, source = [], "k"
        if needs_as_of and self._as_of_field:
            parser.add_value("as_of_", self._as_of_field)
            raw_date = functions.to_join_key(parser.open_column(self._as_of_field).value)
            ids.append(("date_id_", f"COALESCE({raw_date}, '')"))
            default = self._build_blank_as_of(self._as_of_field)
            as_of_columns = [("as_of_", build_case([("MAX(as_of_) IS NULL", default)], "MAX(as_of_)"))]
        elif needs_as_of:
            as_of_columns, source = [("as_of_", "MAX(as_of_)")], f"k CROSS JOIN {self._as_of_table} a"
        parser.results += [] if is_collapse else ids
        groups = ["k.key_"] if is_collapse else [f"k.{name}" for name, _expression in ids]
        id_columns = [("id_", "MIN(spelling_)")] if is_collapse else [(name, f"k.{name}") for name, _expression in ids]
        # Keys with one normal form, such as 007 and 7, are different customers.
        first, last = (f"{function}(MAX(key_)) OVER (PARTITION BY MAX(form_))" for function in ("MIN", "MAX"))
        columns = [*id_columns, ("customer_key_", "MAX(key_)"), ("customer_form_", "MAX(form_)"), *as_of_columns]
        keys = self._define_table("keys", parser.build_select())
        name = self._define_table(
            "customers",
            build_select_list("", [*columns, ("is_shared_", build_case([(f"{first} = {last}", "0")], "1"))]),
            f"FROM {keys} {source}",
            "WHERE key_ IS NOT NULL",
            f"GROUP BY {', '.join(groups)}",
        )
        return Customers(name, ids[: len(groups)])

    def _count_months(self, timestamp: str) -> str:
        year, month = (extract_date_part(self._dialect, part, timestamp) for part in ("YEAR", "MONTH"))
        return f"({year} * 12 + {month})"

    def _build_age(self, plan: TablePlan) -> str:
        """Return the whole time units from `r.time_` to `c.as_of_`; NULL for a row without a valid date."""
        assert plan.date_field
        if plan.time_unit == "day":
            return count_days(self._dialect, "r.time_", "c.as_of_")

        if plan.date_field.kind == "date":
            row_months = self._count_months("r.time_")
        else:  # such as 202406
            year = "FLOOR(r.time_ / 100)"
            month = f"r.time_ - {year} * 100"
            row_months = build_case([(f"{month} BETWEEN 1 AND 12", f"{year} * 12 + {month}")])
        # The as-of date's own month counts only if the next day is in another.
        return f"{self._count_months(f'({self._functions.add_seconds("c.as_of_", "86400")})')} - 1 - {row_months}"

    def _define_matches(
        self, plan: TablePlan, table: DatabaseTable, customers: Customers
    ) -> tuple[str, dict[Field, str]]:
        """Define the rows of `table` with their customer and `age_`. Also return the column of each field's source."""
        parser = _RowParser(table, self._dialect)
        parser.add_key(plan.key, plan.key_case)
        sources = dict.fromkeys(field.source for field in plan.fields if field.source)
        value_names = {source: f"value{number}_" for number, source in enumerate(sources, 1)}
        for source, name in value_names.items():
            parser.add_value(name, source)
        if plan.date_field:
            parser.add_value("time_", plan.date_field)
        rows = self._define_table("rows", parser.build_select())
        if plan.key_case is None and plan.has_letter_keys:
            check = define_conversion_check(self._define_table, self._dialect, plan.key, rows, customers.name)
            self._key_checks.append(check)
        rows = self._define_table(
            "matched",
            build_select_list("c.*, r.*", [("age_", self._build_age(plan))] if plan.date_field else []),
            f"FROM {rows} r JOIN {customers.name} c ON c.customer_form_ = r.form_",
            "WHERE c.is_shared_ = 0 OR c.customer_key_ = r.key_",
        )
        return rows, value_names

    def _define_summaries(self, plan: TablePlan, table: DatabaseTable, customers: Customers) -> str:
        """Define a row per customer that has rows in `table`, with the aggregate `a<index>_` for each field."""
        rows, value_names = self._define_matches(plan, table, customers)
        ids, aggregates = ", ".join(name for name, _expression in customers.id_expressions), []
        for index, field in enumerate(plan.fields):
            value = value_names[field.source] if field.source else None
            if value and field.hides_later:
                value = build_case([(f"{count_days(self._dialect, value, 'as_of_')} >= 0", value)])
            is_latest = "time_ = latest_time_" if plan.date_field else ""
            aggregates.append((f"a{index}_", build_aggregate(field, value, "age_", is_latest, plan.time_unit)))
        condition = "WHERE age_ >= 0" if plan.date_field else ""
        if any("latest_time_" in expression for _name, expression in aggregates):
            select = f"SELECT m.*, MAX(time_) OVER (PARTITION BY {ids}) AS latest_time_ FROM {rows} m"
            rows, condition = self._define_table("dated", select, condition), ""
        if plan is self._layout.plan.collapse and self._as_of_field:
            aggregates.append(("customer_as_of_", "MAX(as_of_)"))
        return self._define_table(
            "summaries", build_select_list(ids, aggregates), f"FROM {rows}", condition, f"GROUP BY {ids}"
        )

    def _list_results(self, plan: TablePlan, alias: str) -> Columns:
        names = (self._dialect.quote_identifier(self._layout.find_column(field.name)) for field in plan.fields)
        values = (finish_value(field, f"{alias}.a{index}_") for index, field in enumerate(plan.fields))
        return list(zip(names, values, strict=True))

    def _collapse_main_table(self, plan: TablePlan) -> None:
        """Replace the main table by a row per key."""
        customers = self._define_customers(plan.key, plan.key_case, self._layout.plan.needs_as_of, is_collapse=True)
        summaries = self._define_summaries(plan, self._main, customers)
        key = self._dialect.quote_identifier(self._layout.find_column(plan.key))
        columns = [(key, "s.id_"), *self._list_results(plan, "s")]
        if self._as_of_field and any(table.needs_as_of for table in self._layout.plan.tables):
            columns.append(("customer_as_of_", "s.customer_as_of_"))
            self._as_of_field = Field(name="customer_as_of_", kind="date")
        name = self._define_table("collapsed", build_select_list("", columns), f"FROM {summaries} s")
        self._main = DatabaseTable(name, (*self._layout.reserved_names, "customer_as_of_"))

    def define_joined_table(self) -> str:
        """Define the main table with the joined columns of the layout, and return its name."""
        layout, joins = self._layout, []
        results: Columns = []
        if layout.plan.collapse:
            self._collapse_main_table(layout.plan.collapse)
        for number, plan in enumerate(layout.plan.tables, 1):
            choices = layout.find_column(plan.main_key), plan.key_case, plan.needs_as_of
            if choices not in self._customers:
                self._customers[choices] = self._define_customers(*choices)
            customers, alias = self._customers[choices], f"s{number}"
            summaries = self._define_summaries(plan, self._tables[plan.name], customers)
            matches = " AND ".join(f"{alias}.{name} = {value}" for name, value in customers.id_expressions)
            joins.append(f"LEFT JOIN {summaries} {alias} ON {matches}")
            results += self._list_results(plan, alias)
        if layout.as_of_column:
            joins.append(f"CROSS JOIN {self._as_of_table} a")
            results.append((self._dialect.quote_identifier(layout.as_of_column), "a.as_of_"))
        if checks := self._key_checks:  # joined here, since an engine skips a table that is joined to no rows
            joins += [f"CROSS JOIN {check}" for check in checks]
            joins.append(f"WHERE {' AND '.join(f'{check}.error_ IS NULL' for check in checks)}")
        if not joins:
            return self._main.name
        source = f"FROM {self._dialect.quote_table(self._main.name)} t"
        return self._define_table("joined", build_select_list("t.*", results), source, *joins)


def join_tables(
    layout: QueryLayout, table: str, dialect: Dialect, related: RelatedNames | None
) -> tuple[str, list[str]]:
    """Return the name of a table with every column of `layout`, and the definitions that it needs.

    `table` is the main table's name. `related` names the other tables, which by default are called as in the plan.
    """
    names: dict[str, str | DatabaseTable] = {plan.name: plan.name for plan in layout.plan.tables}
    if unknown_names := [name for name in related or () if name not in names]:
        raise DataError(
            "The model reads no related table {names}. It reads: {known}.",
            names=Listing(unknown_names),
            known=Listing(names or [table]),
        )
    names.update(related or {})
    tables = {name: DatabaseTable(value) if isinstance(value, str) else value for name, value in names.items()}
    builder = JoinBuilder(layout, table, dialect, tables)
    return builder.define_joined_table(), builder.definitions


def build_joined_query(
    model: Model,
    table: str,
    dialect: str = "duckdb",
    columns: Iterable[str] = (),
    *,
    related: RelatedNames | None = None,
    as_of: date | None = None,
) -> str:
    """Return a SELECT of `table` with the related fields that `model` needs. The arguments are those of `to_sql`."""
    sql_dialect = get_dialect(dialect)
    source, definitions = join_tables(describe_layout(model, columns, as_of), table, sql_dialect, related)
    return finish_query(f"SELECT * FROM {sql_dialect.quote_table(source)}", definitions)
