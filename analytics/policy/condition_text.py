"""Writing a model's conditions in the formula language."""

from collections.abc import Collection, Iterable, Sequence
from math import isinf

from ..errors import DataError
from ..models.conditions import Condition, merge_conditions
from ..models.formatting import MAX_UNNEGATED_CATEGORIES
from ..sql.dialects import floor_timestamp
from ..tables.formulas.tokens import quote_field, quote_text
from ..tables.schema import Field


def write_number(value: float) -> str:
    """Return the shortest constant that equals `value`."""
    return repr(float(value) + 0.0).removesuffix(".0")


def write_date(seconds: float) -> str:
    """Return the constant for `seconds` since 1970, rounded down to a microsecond."""
    return quote_text(floor_timestamp(float(seconds)).isoformat(" ").removesuffix(" 00:00:00"))


def _list_range_tests(condition: Condition, field: Field) -> list[str]:
    write = write_date if field.kind == "date" else write_number
    bounds = (">", condition.low), ("<=", condition.high)
    return [f"{quote_field(field.name)} {operator} {write(bound)}" for operator, bound in bounds if not isinf(bound)]


def _list_category_tests(codes: frozenset[int], field: Field) -> list[str]:
    if len(codes) == len(field.categories):
        return []
    is_negated = len(codes) > max(MAX_UNNEGATED_CATEGORIES, len(field.categories) // 2)
    values = [quote_text(name) for code, name in enumerate(field.categories) if (code in codes) != is_negated]
    if len(values) == 1:
        return [f"{quote_field(field.name)} {'<>' if is_negated else '='} {values[0]}"]
    return [f"{quote_field(field.name)} {'NOT ' * is_negated}IN ({', '.join(values)})"]


def _write_test(condition: Condition, field: Field, is_complete: bool, is_alone: bool) -> str:
    name = quote_field(field.name)
    if condition.categories == frozenset() or condition.low >= condition.high:
        return f"{name} IS NULL" if condition.or_missing else f"{name} IS NULL AND {name} IS NOT NULL"
    if condition.categories is None:
        tests = _list_range_tests(condition, field)
    else:
        tests = _list_category_tests(condition.categories, field)
    text = " AND ".join(tests) or f"{name} IS NOT NULL"
    if is_complete or not condition.or_missing:
        return text
    text = f"({text}) OR {name} IS NULL" if len(tests) > 1 else f"{text} OR {name} IS NULL"
    return text if is_alone else f"({text})"


def write_conditions(conditions: Iterable[Condition], fields: Sequence[Field], complete: Collection[int] = ()) -> str:
    """Return the rule that hits the rows that pass all `conditions`, in a table whose categories `fields` list.

    Args:
        conditions: At least one condition.
        fields: The fields that `Condition.field` indexes.
        complete: The indices of the fields with no missing value, for which "OR … IS NULL" is omitted.
    """
    if not (merged := merge_conditions(conditions)):
        raise DataError("A rule needs at least one condition.")
    return " AND ".join(
        _write_test(condition, fields[condition.field], condition.field in complete, len(merged) == 1)
        for condition in merged
    )
