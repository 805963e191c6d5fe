"""Rules in the form that pickers can show: fields compared with values, joined by one connective."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

from ..tables.formulas.expression import Expression
from ..tables.formulas.tokens import quote_field, quote_text
from .condition_text import write_number
from .thresholds import MIRRORED_OPERATORS

type Connective = Literal["and", "or"]
type Value = float | date | tuple[str, ...] | None

NUMBER_OPERATORS = ("<=", "<", ">=", ">", "=", "<>")
DATE_OPERATORS = ("<", ">=")  # with a day as the value, these two also suit a field that has times
CATEGORY_OPERATORS = ("in", "not in")
MISSING_OPERATORS = ("is null", "is not null")

_NEGATIONS = frozendict({"in": "not in", "is null": "is not null"})
_EPOCH = datetime(1970, 1, 1)


class Comparison(NamedTuple):
    field: str
    operator: str
    value: Value = None  # None for `MISSING_OPERATORS`
    or_missing: bool = False  # a row in which `field` is missing passes too


class ComparisonList(NamedTuple):
    comparisons: tuple[Comparison, ...]
    connective: Connective = "and"


def _write_test(operator: str, value: Value) -> str:
    match value:
        case None:
            return operator.upper()
        case (category,):
            return f"{'=' if operator == 'in' else '<>'} {quote_text(category)}"
        case tuple():
            return f"{operator.upper()} ({', '.join(map(quote_text, value))})"
        case date():
            return f"{operator} {quote_text(value.isoformat())}"
        case _:
            return f"{operator} {write_number(value)}"


def _write_comparison(comparison: Comparison, is_alone: bool) -> str:
    name = quote_field(comparison.field)
    text = f"{name} {_write_test(comparison.operator, comparison.value)}"
    if not comparison.or_missing:
        return text
    return f"{text} OR {name} IS NULL" if is_alone else f"({text} OR {name} IS NULL)"


def write_comparisons(picked: ComparisonList) -> str:
    """Return `picked` in the formula language."""
    texts = (_write_comparison(comparison, len(picked.comparisons) == 1) for comparison in picked.comparisons)
    return f" {picked.connective.upper()} ".join(texts)


def _read_constants(name: str, operator: str, constants: list[Expression]) -> Comparison | None:
    values = [constant.value for constant in constants]
    match constants[0].type, values:
        case "text", _:
            return Comparison(name, "not in" if operator == "<>" else "in", tuple(dict.fromkeys(map(str, values))))
        case "number", [float(value)] if operator in NUMBER_OPERATORS:
            return Comparison(name, operator, value)
        case "date", [float(value)] if operator in DATE_OPERATORS:
            moment = _EPOCH + timedelta(seconds=value)
            return Comparison(name, operator, moment.date()) if moment.time() == time.min else None
    return None


def _read_comparison(node: Expression) -> Comparison | None:
    match node.operator, node.arguments:
        case "IS_MISSING", (Expression(operator="field", value=name),):
            return Comparison(str(name), "is null")
        case "not", (operand,) if (inner := _read_comparison(operand)) and not inner.or_missing:
            return inner._replace(operator=_NEGATIONS[inner.operator]) if inner.operator in _NEGATIONS else None
        case "or", (left, right) if (inner := _read_comparison(left)) and inner.value is not None:
            is_null_test = _read_comparison(right) == Comparison(inner.field, "is null")
            return inner._replace(or_missing=True) if is_null_test else None
        case operator, (Expression(operator="constant") as constant, Expression(operator="field", value=name)) if (
            operator in NUMBER_OPERATORS
        ):
            return _read_constants(str(name), MIRRORED_OPERATORS.get(operator, operator), [constant])
        case operator, (Expression(operator="field", value=name), *others) if operator in (*NUMBER_OPERATORS, "in"):
            return _read_constants(str(name), operator, others) if all(item.is_constant for item in others) else None
    return None


def _iter_operands(node: Expression, connective: Connective) -> Iterator[Comparison | None]:
    if (comparison := _read_comparison(node)) or node.operator != connective:
        yield comparison
    else:
        for argument in node.arguments:
            yield from _iter_operands(argument, connective)


def read_comparisons(expression: Expression) -> ComparisonList | None:
    """Return the condition `expression` as comparisons, or None if it has another form, such as a ratio."""
    connective: Connective = "or" if expression.operator == "or" else "and"
    operands = list(_iter_operands(expression, connective))
    if None in operands:
        return None
    return ComparisonList(tuple(filter(None, operands)), connective if len(operands) > 1 else "and")
