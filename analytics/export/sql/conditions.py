"""Conditions on a model's parsed inputs, as SQL."""

from collections.abc import Iterable, Sequence

from ...models.conditions import Condition
from ...sql.dialects import Dialect
from ...sql.expressions import FALSE, TRUE, build_conjunction, build_in_test
from ...tables.schema import Field
from ..bounds import list_bounds
from .field_reader import FieldReader
from .inputs import format_literal


def build_bound_tests(value: str, condition: Condition, field: Field, dialect: Dialect) -> list[str]:
    return [f"{value} {sign} {format_literal(bound, field, dialect)}" for sign, bound in list_bounds(condition, field)]


def add_missing_test(value: str, tests: list[str] | None, or_missing: bool, codes: str = "") -> str:
    """Join the `tests` on `value` (None: no value passes). With `or_missing`, NULL and the test `codes` pass too."""
    if not or_missing:
        return FALSE if tests is None else " AND ".join(tests) or f"{value} IS NOT NULL"
    if tests == []:
        return TRUE
    options = [text for text in (" AND ".join(tests or ()), codes, f"{value} IS NULL") if text]
    return f"({' OR '.join(options)})" if len(options) > 1 else options[0]


class ConditionWriter:
    """Writes conditions on `fields`. `reader` defines each input's helper column on first use."""

    def __init__(self, reader: FieldReader, fields: Sequence[Field]) -> None:
        self.reader = reader
        self.query = reader.query
        self.dialect = reader.query.dialect
        self.fields = fields
        self._inputs: dict[int, str] = {}
        self._names: dict[int, list[str]] = {}
        self._expressions: dict[Condition, str] = {}

    def write_conjunction(self, conditions: Iterable[Condition]) -> str:
        return build_conjunction(map(self.write_condition, conditions))

    def write_condition(self, condition: Condition) -> str:
        if condition not in self._expressions:
            value = self._define_input(condition.field)
            self._expressions[condition] = add_missing_test(
                value, self._build_value_tests(value, condition), condition.or_missing
            )
        return self._expressions[condition]

    def _define_input(self, field_index: int) -> str:
        if field_index not in self._inputs:
            field = self.fields[field_index]
            self._inputs[field_index] = self.reader.define_input(field)
            self._names[field_index] = [self.dialect.quote_string(name) for name in field.categories]
        return self._inputs[field_index]

    def _build_value_tests(self, value: str, condition: Condition) -> list[str] | None:
        if condition.categories is None:
            field = self.fields[condition.field]
            return build_bound_tests(value, condition, field, self.dialect) if condition.low < condition.high else None
        if not condition.categories:
            return None
        names = self._names[condition.field]
        is_negated = len(condition.categories) > min(len(names) - 1, max(3, len(names) // 2))
        codes = set(range(len(names))) - condition.categories if is_negated else condition.categories
        return [build_in_test(value, [names[code] for code in sorted(codes)], is_negated)] if codes else []
