"""What a further formula or a rule can read of a prepared table, and how it reads it."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from ..formulas.binding import bind_expression, create_as_of_node, get_result_kind, uses_as_of
from ..formulas.derivation import Derivation, parse_formulas
from ..formulas.expression import Expression
from ..formulas.sources import read_source
from ..kinds import Kind
from ..schema import Field
from ..settings import FieldChange, Formula
from .columns import PreparedColumns, PreparedField
from .derived_fields import build_source_field


def list_readable_kinds(columns: PreparedColumns, name: str | None = None) -> dict[str, Kind]:
    """Return the kind of each field of `columns`, without the formula `name` and its dependents."""
    derivation = columns.derivation
    kinds = {field.name: field.kind for field in columns.fields.values()}
    kinds |= {name: get_result_kind(expression) for name, expression in derivation.parse_expressions().items()}
    excluded = derivation.find_dependents([name]) if name in derivation.names else ()
    return {name: kind for name, kind in kinds.items() if name not in excluded}


def _build_change(columns: PreparedColumns, name: str) -> FieldChange:
    field = columns.fields[name]
    missing_codes = field.missing_codes if name in columns.derivation.names else ()
    return FieldChange(name=name, merges=field.merges, missing_codes=missing_codes)


def bind_to_columns(expression: Expression, columns: PreparedColumns, as_of: date | str | None) -> Expression:
    """Return `expression` with the merges and missing codes of `columns` and with `as_of`, as a `Derivation` would."""
    changes = {name: _build_change(columns, name) for name in expression.list_fields()}
    return bind_expression(expression, changes, create_as_of_node(as_of, columns.fields.values()))


def _build_source(columns: PreparedColumns, name: str) -> Field:
    field, role, merged = columns.fields[name], columns.roles[name], columns.merged.get(name)
    return build_source_field(PreparedField(columns.raw[name], columns.frame[name], field, role, merged=merged))


def read_input(columns: PreparedColumns, name: str) -> pd.Series:
    """Return the field `name` as a result of `bind_to_columns` reads it."""
    if name in columns.derivation.names:
        return columns.raw[name]
    return read_source(columns.get_source(name), _build_source(columns, name))


def extend_derivation(columns: PreparedColumns, formulas: Sequence[Formula], as_of: date | str | None) -> Derivation:
    """Return the derivation of `columns`, followed by `formulas`, which may read every field of `columns`."""
    table_fields = [field for name, field in columns.fields.items() if name not in columns.derivation.names]
    all_formulas = (*columns.derivation.formulas, *formulas)
    expressions = parse_formulas(all_formulas, table_fields).values()
    read_names = {name for expression in expressions for name in expression.list_fields()}
    as_of_column = as_of if isinstance(as_of, str) and any(map(uses_as_of, expressions)) else None
    derivation = Derivation(
        formulas=all_formulas,
        sources=tuple(
            _build_source(columns, field.name) for field in table_fields if field.name in read_names | {as_of_column}
        ),
        changes=tuple(_build_change(columns, name) for name in columns.fields if name in read_names),
        as_of=as_of if isinstance(as_of, date) else None,
        as_of_column=as_of_column,
    )
    return derivation.restrict(derivation.names)
