"""The query of all prepared rows. It mirrors `prepare_columns`, `prepare_rows` and `split_rows`."""

from collections.abc import Mapping
from dataclasses import replace

from ..databases.hashing import select_with_hash
from ..errors import DataError
from ..export.sql.inputs import format_literal
from ..sql.dialects import Dialect, get_dialect
from ..sql.expressions import add_parentheses, build_case, build_conjunction, build_sum
from ..sql.functions import get_functions
from ..sql.query import Query, finish_query
from ..tables.formulas.derivation import Derivation
from ..tables.formulas.primitives import cast_to_double
from ..tables.settings import RowFilter
from ..tables.snapshot import HASH_COLUMN
from .checks import create_partition_error
from .joins import describe_layout, join_training_tables
from .source import RowSource, Selection
from .values import ValueReader

ROWS = "ponkan_rows_"  # the name of the prepared rows in an aggregate query
MAX_COMPARED_FIELDS = 400  # of whole rows; each takes several of `MAX_HELPER_COLUMNS`
_TABLE_ROWS, _JOINED_ROWS = "ponkan_table_", "ponkan_joined_"
_PARSED_ROWS, _NUMBERED_ROWS = "ponkan_parsed_", "ponkan_numbered_"
_SECONDS_SINCE_1970 = frozendict(
    duckdb="EPOCH({})",
    sqlite="UNIXEPOCH({}, 'subsec')",
    postgres="EXTRACT(EPOCH FROM {})",
    mysql="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {}) / 1e6",
    spark="UNIX_MICROS(CAST({} AS TIMESTAMP)) / 1e6",
)


def build_flag(condition: str) -> str:
    """Return 1 where `condition` is true, and 0 where it is false or NULL."""
    return build_case([(condition, "1")], "0")


def join_field_indices(dialect: Dialect, field_count: int) -> str:
    """Return a FROM clause that repeats each of `ROWS` for each `field_`, from 0 to `field_count` - 1."""
    join = "STRAIGHT_JOIN" if dialect.name == "mysql" else "CROSS JOIN"  # so that each row is parsed once
    indices = " UNION ALL ".join(f"SELECT {index} AS field_" for index in range(field_count))
    return f"FROM {ROWS} r {join} ({indices}) f"


class RowsQuery:
    """Builds one aggregate query. Its methods return expressions for the `columns` of `build_aggregate`.

    Args:
        source: The table and its preparation.
        derivation: The formulas of `source` and further ones, as `extend_derivation` returns them.
    """

    def __init__(self, source: RowSource, derivation: Derivation | None = None) -> None:
        self.source, self.dialect = source, get_dialect(source.origin.dialect)
        self.functions = get_functions(self.dialect)
        self.layout = replace(describe_layout(source), derivation=derivation or source.derivation)
        self.query = Query(_JOINED_ROWS, self.dialect, self.layout.reserved_names)
        self.reader = ValueReader(self.query, self.layout)  # `define_input` gives a model's inputs
        self._source_values: dict[str, str] = {}
        self._values: dict[str, str] = {}

    @property
    def _selection(self) -> Selection:
        assert self.source.selection
        return self.source.selection

    def _define_source_value(self, name: str) -> str:
        if name not in self._source_values:
            field = self.source.fields[name]
            if not field.is_categorical:
                value = self.reader.define_input(field)
            else:
                value = self.reader.define_source_text(field, self.source.source_categories.get(name, ()))
                if spellings := self.source.spellings.get(name):
                    value = self.reader.define_known_spelling(field, value, spellings)
            self._source_values[name] = value
        return self._source_values[name]

    def define_value(self, name: str) -> str:
        """Return the field `name` as a double, a timestamp or a category's text; NULL if it is missing."""
        if name not in self._values:
            field, value = self.source.fields[name], self._define_source_value(name)
            if field.is_categorical:
                value = self.reader.define_merged_text(field, value)
            self._values[name] = cast_to_double(self.dialect, value) if field.kind == "number" else value
        return self._values[name]

    def define_number(self, name: str) -> str:
        """Return the number or date field `name` as a double, as `encode_numbers` does."""
        value = self.define_value(name)
        if self.source.fields[name].kind == "number":
            return value
        return cast_to_double(self.dialect, _SECONDS_SINCE_1970[self.dialect.name].format(value))

    def define_target(self) -> str:
        """Return a numeric target's value, or else the class index: -1 for a class that the sample lacks."""
        target = self._selection.target
        value = self.define_value(target.name)
        if not target.is_categorical:
            return value
        if target.cuts:
            tests = [f"{value} <= {self.dialect.format_threshold(cut)}" for cut in target.cuts] + [
                f"{value} IS NOT NULL"
            ]
        elif self.source.fields[target.name].is_categorical:
            tests = [f"{value} = {self.dialect.quote_string(name)}" for name in target.categories]
        else:
            tests = [f"{value} = {self.dialect.format_threshold(float(name))}" for name in target.categories]
        return build_case([(test, str(index)) for index, test in enumerate(tests)], "-1")

    def define_weight(self) -> str:
        return self.define_value(weight) if (weight := self._selection.weight) else "1"

    def read_column(self, name: str) -> str:
        """Return the field `name`, which is no formula, as it is before preparation."""
        self.reader.read_names.add(name)
        return f"t.{self.dialect.quote_identifier(self.layout.find_column(name))}"

    def define_hash(self) -> str:
        """Return the integer that decides whether the row is in the sample."""
        column = self.read_column(HASH_COLUMN)  # a collapse makes it a double
        return f"CAST({column} AS {'SIGNED' if self.dialect.name == 'mysql' else 'BIGINT'})"

    def define_holdout(self) -> str:
        """Return 1 for a held-out row and 0 for a training row. Without a holdout, every row is a training row."""
        holdout = self._selection.holdout
        if not self.source.has_repeatable_partition:
            raise create_partition_error()
        if holdout.hash_partition:
            return build_flag(holdout.hash_partition.build_holdout_test(self.define_hash()))
        if holdout.kind == "none":
            return "0"
        field, value = self.source.fields[holdout.column], self.define_value(holdout.column)
        if field.is_categorical:
            return build_flag(self.reader.build_text_test(value, holdout.values))
        return build_flag(f"{value} >= {format_literal(holdout.start, field, self.dialect)}")

    def build_filter_test(self, row_filter: RowFilter) -> str:
        field, value = self.source.fields[row_filter.field], self._define_source_value(row_filter.field)
        tests = [f"{value} IS NOT NULL"]
        if row_filter.categories:
            tests.append(self.reader.build_text_test(value, row_filter.categories))
        for operator, bound in ((">=", row_filter.low), ("<=", row_filter.high)):
            tests += [] if bound is None else [f"{value} {operator} {format_literal(bound, field, self.dialect)}"]
        return f"NOT ({build_conjunction(tests)})" if row_filter.exclude else build_conjunction(tests)

    def define_table_values(self) -> list[str]:
        """Return the values of every field but the formulas, which are those that duplicate rows share."""
        names = [name for name in self.source.fields if name not in self.source.derivation.names]
        if len(names) > MAX_COMPARED_FIELDS:
            raise DataError(
                "The database can drop duplicate or mostly empty rows of at most {limit} fields; the table has "
                "{count:,}. Turn those steps off, or read a view with fewer columns.",
                limit=MAX_COMPARED_FIELDS,
                count=len(names),
            )
        return list(map(self.define_value, names))

    def _build_kept_test(self, selection: Selection) -> str:
        tests = [
            *map(self.build_filter_test, selection.filters),
            f"{self.define_value(selection.target.name)} IS NOT NULL",
        ]
        if selection.weight:
            tests.append(f"{self.define_weight()} > 0")
        if selection.most_missing is not None:
            values = self.define_table_values()
            limit = sum(count / len(values) <= selection.most_missing for count in range(1, len(values) + 1))
            tests.append(f"{build_sum([build_flag(f'{value} IS NULL') for value in values])} <= {limit}")
        return build_conjunction(tests)

    def build_aggregate(self, columns: Mapping[str, str], select: str) -> str:
        """Return the text of `select`, which reads the table `ROWS`: the prepared rows, with `columns`.

        `columns` maps plain lower-case names to expressions. `select` may start with a WITH clause.
        """
        results, conditions, parsed, definitions = dict(columns), [], _PARSED_ROWS, []
        if selection := self.source.selection:
            results["is_kept_"] = build_flag(self._build_kept_test(selection))
            conditions.append("is_kept_ = 1")
            if selection.drop_duplicates:
                keys = {f"key{index}_": value for index, value in enumerate(self.define_table_values())}
                results |= keys | {"order_": self.define_hash()}
                number = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(keys)} ORDER BY order_) AS copy_"
                select_list = ", ".join([*columns, "is_kept_", number])
                definitions.append(f"{_NUMBERED_ROWS} AS (SELECT {select_list} FROM {parsed})")
                conditions.append("copy_ = 1")
                parsed = _NUMBERED_ROWS
        projection = self.query.build_projection(list(results.items()))
        return finish_query(
            select,
            [
                *self._define_joined_rows(),
                f"{_PARSED_ROWS} AS {add_parentheses(projection)}",
                *definitions,
                f"{ROWS} AS (SELECT {', '.join(columns)} FROM {parsed} WHERE {build_conjunction(conditions)})",
            ],
        )

    def _define_joined_rows(self) -> list[str]:
        """Return the definitions that end in `_JOINED_ROWS`. They join and hash only what the query reads."""
        origin, names, quote = self.source.origin, self.reader.read_names, self.dialect.quote_identifier
        columns = ", ".join(f"t.{quote(name)}" for name in origin.columns)
        rows = f"SELECT {columns} FROM {self.dialect.quote_table(origin.table)} t"
        joined, definitions = join_training_tables(self.source, self.layout, _TABLE_ROWS, names)
        return [
            f"{_TABLE_ROWS} AS ({select_with_hash(origin) if HASH_COLUMN in names else rows})",
            *definitions,
            f"{_JOINED_ROWS} AS (SELECT * FROM {quote(joined)})",
        ]
