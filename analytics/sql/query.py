"""A query that computes helper columns in steps, and returns the table's columns and the result columns.

The table's columns are unknown, so the helper columns must be excluded from `*`. Each dialect has its own construct
for that, and for evaluating a helper column once instead of inlining its expression at every use.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from ..errors import DataError
from .dialects import Dialect
from .expressions import LINE_BREAK, add_parentheses, indent_block

MAX_HELPER_COLUMNS = 1500  # PostgreSQL allows 1,664 columns in a SELECT, and SQLite 2,000
MAX_MEGABYTES = 15  # MariaDB's default limit is 16
_MAX_MYSQL_STEPS = 60  # each is a joined table, of which MySQL allows 61

DOUBLE, INTEGER, DATETIME = "DOUBLE", "INTEGER", "DATETIME(6)"  # only MySQL requires the types of helper columns
TEXT = "TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"


class HelperColumn(NamedTuple):
    name: str
    expression: str
    sql_type: str


type Steps = dict[str, list[HelperColumn]]
type Columns = list[tuple[str, str]]  # (name, expression)


def create_size_error() -> DataError:
    return DataError(
        "This model is too large for one SQL query, which can have {size} MB of text and {columns:,} working columns. "
        "Prune it more or use fewer boosting trials, or score a file with Ponkan instead.",
        size=MAX_MEGABYTES,
        columns=MAX_HELPER_COLUMNS,
    )


class Namespace:
    """Generates names that every dialect accepts, and that differ from each other and from `reserved_names`."""

    def __init__(self, reserved_names: Iterable[str]) -> None:
        self._reserved_names = {name.casefold() for name in reserved_names}

    def reserve_name(self, name_hint: str, max_bytes: int = 40) -> str:
        """Return an unused name based on `name_hint`. It ends in an underscore, so it is never a keyword."""
        stem = re.sub(r"[\W_\U00010000-\U0010ffff]+", "_", name_hint).strip("_")
        stem = stem.encode()[:max_bytes].decode(errors="ignore") or "field"
        names = (f"{stem}_{number}_" if number > 1 else f"{stem}_" for number in count(1))
        name = next(name for name in names if name.casefold() not in self._reserved_names)
        self._reserved_names.add(name.casefold())
        return name


class Query:
    def __init__(self, table: str, dialect: Dialect, columns: Iterable[str]) -> None:
        self.table = dialect.quote_table(table)
        self.dialect = dialect
        self._namespace = Namespace([*columns, table])
        self._steps: dict[int, list[HelperColumn]] = {}
        self._constants: dict[str, str] = {}
        self._text_length = 0

    def define_helper(self, step: int, name_hint: str, expression: str, sql_type: str = DOUBLE) -> str:
        """Add a helper column for `expression` to `step`, and return its name for use in later steps."""
        name = self._namespace.reserve_name(name_hint)
        name = name if name.isascii() and name[0].isalpha() else self.dialect.quote_identifier(name)
        self._steps.setdefault(step, []).append(HelperColumn(name, expression, sql_type))
        self._text_length += len(expression)
        if sum(map(len, self._steps.values())) > MAX_HELPER_COLUMNS or self._text_length > MAX_MEGABYTES * 10**6:
            raise create_size_error()
        return name

    def define_constant(self, step: int, name_hint: str, text: str) -> str:
        """Return the name of a helper column that holds `text`; it is added to `step` on first use."""
        if text not in self._constants:
            self._constants[text] = self.define_helper(step, name_hint, self.dialect.quote_string(text), TEXT)
        return self._constants[text]

    def _name_steps(self) -> Steps:
        if self.dialect.name == "mysql" and len(self._steps) > _MAX_MYSQL_STEPS:
            raise DataError(
                "MySQL cannot run more than {limit} steps in a query, and the model's formulas make it {count}. "
                "Simplify them, or score a file with Ponkan instead.",
                limit=_MAX_MYSQL_STEPS,
                count=len(self._steps),
            )
        numbered = enumerate(sorted(self._steps), 1)
        return {self._namespace.reserve_name(f"step{number}"): self._steps[step] for number, step in numbered}

    def build_scalar(self, expression: str) -> str:
        """Return `expression` and the helper columns as one scalar expression. Hive has no such construct."""
        steps = self._name_steps()
        if self.dialect.name == "spark":  # a lambda names its argument
            for helper in reversed([helper for helpers in steps.values() for helper in helpers]):
                expression = f"TRANSFORM(ARRAY({helper.expression}), {helper.name} ->{LINE_BREAK}{expression})[0]"
            return expression
        if self.dialect.name == "mysql":
            return add_parentheses(
                join_lines(f"SELECT {expression}", "FROM (SELECT 1) one_row", *_join_json_tables(steps))
            )
        fence = "OFFSET 0" if self.dialect.name == "postgres" else ""
        return add_parentheses(_build_cte_chain(steps, f"SELECT {expression}", fence=fence))

    def build_projection(self, result_columns: Columns) -> str:
        """Return a SELECT of `result_columns` alone, to be nested in another query."""
        steps, source = self._name_steps(), f"FROM {self.table} t"
        select = build_select_list("", result_columns)
        if self.dialect.name == "mysql":
            return join_lines(select, source, *_join_json_tables(steps))
        if self.dialect.name in ("spark", "hive"):
            return join_lines(select, source, *_join_lateral_views(steps))
        fence = {"postgres": "OFFSET 0", "sqlite": "LIMIT -1 OFFSET 0"}.get(self.dialect.name, "")
        return join_lines(_build_cte_chain(steps, select, source, fence), fence)

    def build_select(self, results: Mapping[str, str], definitions: Sequence[str] = ()) -> str:
        """Return the query text, which adds the `results` (name to expression) to the table's columns.

        `definitions` are common table expressions that precede it. The table may be one of them.
        """
        result_columns = [(self.dialect.quote_identifier(name), expression) for name, expression in results.items()]
        steps = self._name_steps()
        builders = {
            "duckdb": _build_exclude_query,
            "postgres": _build_lateral_query,
            "sqlite": _build_json_each_query,
            "mysql": _build_json_table_query,
        }
        text = builders.get(self.dialect.name, _build_lateral_view_query)(f"FROM {self.table} t", steps, result_columns)
        return finish_query(text, definitions)


class InlineQuery(Query):
    """Repeats an expression at each use instead of defining a helper column, up to `max_length` characters."""

    def __init__(self, dialect: Dialect, max_length: int = MAX_MEGABYTES * 10**6) -> None:
        super().__init__("t", dialect, ())
        self._max_length = max_length

    def define_helper(self, step: int, name_hint: str, expression: str, sql_type: str = DOUBLE) -> str:
        if self.dialect.name == "mysql" and sql_type.startswith(("VARBINARY", "BLOB")):
            expression = f"CAST({expression} AS BINARY)"
        return self.build_scalar(expression if expression.endswith("END") else f"({expression})")

    def build_scalar(self, expression: str) -> str:
        if len(expression) > self._max_length:
            raise create_size_error()
        return expression


def finish_query(select: str, definitions: Sequence[str] = ()) -> str:
    """Return the final text of `select`, after the common table expressions `definitions`."""
    if definitions:
        separator = ", " if select.startswith("WITH ") else LINE_BREAK
        select = f"WITH {', '.join(definitions)}{separator}{select.removeprefix('WITH ')}"
    if len(select.encode()) > MAX_MEGABYTES * 10**6:
        raise create_size_error()
    return select.replace(LINE_BREAK, "\n")


def join_lines(*lines: str) -> str:
    return LINE_BREAK.join(line for line in lines if line)


def _join_items(items: Iterable[str]) -> str:
    return f",{LINE_BREAK}".join(items)


def build_select_list(star: str, columns: Iterable[tuple[str, ...]]) -> str:
    items = [f"{expression} AS {name}" for name, expression, *_ in columns]
    return "SELECT" + indent_block(_join_items([star, *items] if star else items))


def _build_cte_chain(steps: Steps, select: str, source: str = "", fence: str = "") -> str:
    """Return `select` after a CTE per step, each reading the previous one. `fence` prevents inlining."""
    definitions = []
    for name, helpers in steps.items():
        body = join_lines(build_select_list("*" if source else "", helpers), source, fence)
        definitions.append(f"{name} AS {add_parentheses(body)}")
        # Later steps read the table's columns too, through its alias.
        source = f"FROM {name} t" if source.endswith(" t") else f"FROM {name}"
    return join_lines(f"WITH {', '.join(definitions)}" if definitions else "", select, source)


def _build_exclude_query(source: str, steps: Steps, result_columns: Columns) -> str:
    if not steps:
        return join_lines(build_select_list("*", result_columns), source)
    names = ", ".join(helper.name for helpers in steps.values() for helper in helpers)
    return _build_cte_chain(steps, build_select_list(f"* EXCLUDE ({names})", result_columns), source)


def _build_lateral_query(source: str, steps: Steps, result_columns: Columns) -> str:
    subquery = _build_cte_chain(steps, build_select_list("", result_columns), fence="OFFSET 0")
    return join_lines("SELECT t.*, scored.*", source, f"CROSS JOIN LATERAL {add_parentheses(subquery)} scored")


def _build_json_each_query(source: str, steps: Steps, result_columns: Columns) -> str:
    """SQLite has no LATERAL, so the subquery returns `result_columns` as one JSON value."""
    results = add_parentheses(_join_items(expression for _, expression in result_columns))
    subquery = _build_cte_chain(steps, f"SELECT JSON_ARRAY(JSON_ARRAY{results})", fence="LIMIT 1 OFFSET 0")
    columns = [(name, f"JSON_EXTRACT(scored.value, '$[{index}]')") for index, (name, _) in enumerate(result_columns)]
    return join_lines(
        build_select_list("t.*", columns), source, f"CROSS JOIN JSON_EACH({add_parentheses(subquery)}) scored"
    )


def _build_json_table_query(source: str, steps: Steps, result_columns: Columns) -> str:
    """MariaDB has no LATERAL, so each step is a JSON_TABLE, which MySQL has too."""
    return join_lines(build_select_list("t.*", result_columns), source, *_join_json_tables(steps))


def _join_json_tables(steps: Steps) -> list[str]:
    joins = []
    for name, helpers in steps.items():
        values = add_parentheses(_join_items(helper.expression for helper in helpers))
        columns = _join_items(
            f"{helper.name} {helper.sql_type} PATH '$[{index}]'" for index, helper in enumerate(helpers)
        )
        joins.append(f"CROSS JOIN JSON_TABLE(JSON_ARRAY{values}, '$' COLUMNS {add_parentheses(columns)}) {name}")
    return joins


def _build_lateral_view_query(source: str, steps: Steps, result_columns: Columns) -> str:
    return join_lines(build_select_list("t.*", result_columns), source, *_join_lateral_views(steps))


def _join_lateral_views(steps: Steps) -> list[str]:
    views = []
    for name, helpers in steps.items():
        values = add_parentheses(_join_items(helper.expression for helper in helpers))
        names = ", ".join(helper.name for helper in helpers)
        views.append(f"LATERAL VIEW INLINE(ARRAY(STRUCT{values})) {name} AS {names}")
    return views
