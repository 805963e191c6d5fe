"""Defining a model's inputs as helper columns: parsed from the table, or computed by formulas."""

import sys

from ...errors import DataError
from ...sql.expressions import build_case
from ...sql.query import DATETIME, DOUBLE, TEXT, Query
from ...tables.formulas.binding import get_result_kind
from ...tables.formulas.compiler import FormulaCompiler, SqlValue
from ...tables.formulas.primitives import cast_to_double
from ...tables.kinds import Kind
from ...tables.schema import Field
from ..raw_values import list_numeric_missing_codes
from .category_inputs import CategoryReader
from .date_inputs import read_date
from .inputs import DERIVED_INPUT_STEP, INPUT_STEP, RawColumn
from .layout import QueryLayout
from .number_inputs import read_number
from .text_inputs import read_source_text

_OVERFLOWING_OPERATORS = ("EXP", "POWER")  # their results can be large enough for a product to be infinite


def read_input(column: RawColumn, stored_kind: Kind | None = None) -> tuple[str, str]:
    """Return the expression for the model's input, and its type.

    `stored_kind` is the kind of a value that the query has computed, and so need not parse as that kind.
    """
    field = column.field
    if not field.is_categorical:
        read, sql_type = (read_date, DATETIME) if field.kind == "date" else (read_number, DOUBLE)
        if stored_kind == field.kind:
            return column.drop_missing_codes(column.value, list_numeric_missing_codes(field), stage=0), sql_type
        return read(column), sql_type
    max_length = max((len(name.encode()) for name in field.categories), default=1)
    expression = CategoryReader(column).read_category()
    typed = f"CONVERT({expression} USING utf8mb4)" if column.dialect.name == "mysql" else expression
    return typed, f"VARBINARY({max_length})" if max_length <= 40 else "BLOB"


class FieldReader:
    """Adds the helper columns of fields to `query`. With `is_clause`, the table's columns are not qualified."""

    def __init__(self, query: Query, layout: QueryLayout, is_clause: bool = False) -> None:
        self.query, self._layout, self._is_clause = query, layout, is_clause
        self._formula_fields: dict[str, SqlValue] = {}
        self._compiler = FormulaCompiler(query, self._formula_fields, INPUT_STEP)
        self._names_by_lower_case: dict[str, str] = {}

    def define_input(self, field: Field) -> str:
        """Return a reference to the model's input `field`, for the steps after `DERIVED_INPUT_STEP`."""
        derivation = self._layout.derivation
        if field.name not in derivation.names:
            return self.query.define_helper(INPUT_STEP, field.name, *read_input(*self._open_column(field)))
        result = self._define_formula(field.name).text
        column = self._create_column(field, field.name).with_derived_value(result)
        expression, sql_type = read_input(column, get_result_kind(derivation.parse_expressions()[field.name]))
        if expression == result:
            return result
        return self.query.define_helper(DERIVED_INPUT_STEP, field.name, expression, sql_type)

    def _create_column(self, field: Field, name: str) -> RawColumn:
        if self._is_clause:
            return RawColumn(field, name, self.query.dialect).with_helpers(self.query)
        return RawColumn(field, name, self.query.dialect, self.query)

    def _open_column(self, field: Field) -> tuple[RawColumn, Kind | None]:
        """Return the table's column for `field`, and its kind if the joins have added it."""
        name, dialect = self._layout.find_column(field.name), self.query.dialect
        if joined := self._layout.joined_columns.get(field.name):
            return self._create_column(field, name), joined.kind
        first_name = self._names_by_lower_case.setdefault(field.name.lower(), field.name)
        if first_name != field.name and dialect.name != "postgres":
            raise DataError(
                "{database} cannot tell the columns {first} and {second} apart. Rename one of them.",
                database=dialect.title,
                first=first_name,
                second=field.name,
            )
        return self._create_column(field, name), None

    def _define_source(self, field: Field) -> SqlValue:
        column, stored_kind = self._open_column(field)
        expression, sql_type = (
            (read_source_text(column), TEXT) if field.is_categorical else read_input(column, stored_kind)
        )
        if field.kind == "number" and (stored_kind or field.specification.is_flag):  # counts and flags are integers
            expression = cast_to_double(column.dialect, expression)
        return SqlValue(self.query.define_helper(INPUT_STEP, field.name, expression, sql_type), INPUT_STEP)

    def _define_formula(self, name: str) -> SqlValue:
        """Define the formula `name` after each source and formula that it needs, and return its result."""
        derivation, values = self._layout.derivation.restrict([name]), self._formula_fields
        for field in derivation.sources:
            if field.name not in values:
                values[field.name] = self._define_source(field)
        for needed_name in derivation.names:
            if needed_name not in values:
                values[needed_name] = self._compile_formula(needed_name)
        return values[name]

    def _compile_formula(self, name: str) -> SqlValue:
        expression = self._layout.derivation.build_expression(name)
        result = self._compiler.define_helper(self._compiler.compile_expression(expression), expression.type, name)
        if expression.type != "number" or all(
            node.operator not in _OVERFLOWING_OPERATORS for node in expression.iter_nodes()
        ):
            return result
        finite = build_case([(f"ABS({result.text}) < {sys.float_info.max / 2:.0e}", result.text)])
        return self._compiler.define_helper(result._replace(text=finite), "number", name)
