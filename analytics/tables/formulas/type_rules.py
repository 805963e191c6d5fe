"""The types that operators and functions take and give, and the conversions that are implied."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise

from ...messages import Message
from ..schema import format_label
from .compiler import MAX_WHOLE_NUMBER
from .expression import Expression, FormulaError, Span, ValueType
from .functions import FUNCTIONS, FunctionSpec, ParameterType

MAX_COUNT = 10_000  # the largest position or length in a text
MAX_DECIMALS = 10

_TYPE_NAMES = frozendict(
    number=Message("a number"), text=Message("text"), date=Message("a date"), boolean=Message("a condition")
)
_NUMERAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f")


def _parse_date(text: str) -> float | None:
    """Return the seconds since 1970 of a date that starts with its year, or None."""
    for date_format in (*_DATE_FORMATS, "%Y%m%d") if len(text) == 8 else _DATE_FORMATS:
        try:
            return datetime.strptime(text, date_format).replace(tzinfo=UTC).timestamp()
        except ValueError:
            continue
    return None


class TypeChecker:
    """Builds typed expressions for the formula `text`, and raises `FormulaError` where types do not fit."""

    def __init__(self, text: str) -> None:
        self.text = text

    def convert(self, value: Expression, expected: ValueType) -> Expression:
        """Return `value` as `expected`. A condition counts as 1 or 0, and a number as a condition that it is not 0."""
        if value.type in (expected, "missing"):
            return value._replace(type=expected)
        match value.type, expected:
            case "boolean", "number":
                return Expression("to_number", expected, value.span, (value,))
            case "number", "boolean":
                return Expression(
                    "<>", expected, value.span, (value, Expression("constant", "number", value.span, value=0.0))
                )
            case "number", "text" if isinstance(value.value, float) and abs(value.value) >= MAX_WHOLE_NUMBER:
                reason = Message("a number this long loses its last digits. Write it in quotes, as text.")
            case "number", "text" if value.is_constant:
                return value._replace(type=expected, value=format_label(value.value))
            case "number", "text":
                return Expression("TEXT", expected, value.span, (value,))
            case "text", "number" if value.is_constant and _NUMERAL.fullmatch(str(value.value)):
                return value._replace(type=expected, value=float(str(value.value)))
            case "text", "date" if value.is_constant:
                if (seconds := _parse_date(str(value.value).strip())) is None:
                    raise FormulaError(self.text, value.span, Message("this is no date. Write it as '2024-06-30'."))
                return value._replace(type=expected, value=seconds)
            case "number", "date":
                reason = Message("a date is needed here. Write it in quotes, as '2024-06-30'.")
            case _:
                reason = Message(
                    "this is {actual}, but {expected} is needed.",
                    actual=_TYPE_NAMES[value.type],
                    expected=_TYPE_NAMES[expected],
                )
        raise FormulaError(self.text, value.span, reason)

    def unify(self, values: Sequence[Expression]) -> list[Expression]:
        """Return `values` in one type. A number becomes text only if it is a constant beside a text field."""
        types = {value.type for value in values} - {"missing"}
        variables = [value.type for value in values if not value.is_constant]
        expected: ValueType = "number"
        if "date" in types:
            expected = "date"
        elif len(types) == 1:
            expected = types.pop()
        elif set(variables) == {"text"}:
            expected = "text"
        return [self.convert(value, expected) for value in values]

    def apply_arithmetic(self, operator: str, left: Expression, right: Expression, span: Span) -> Expression:
        """Return `left` and `right` combined by one of + - * /. Dates take days, and differ by days."""
        if operator == "+" and right.type == "date":
            left, right = right, left
        if operator == "-" and "date" in (left.type, right.type) and right.type in ("date", "text"):
            return self.call_function("DAYS_BETWEEN", [right, left], span)
        if operator in "+-" and left.type == "date":
            days = self.convert(right, "number")
            days = days if operator == "+" else Expression("negate", "number", span, (days,))
            return self.call_function("ADD_DAYS", [left, days], span)
        return Expression(operator, "number", span, (self.convert(left, "number"), self.convert(right, "number")))

    def compare(self, operator: str, operands: Sequence[Expression], span: Span) -> Expression:
        """Return a comparison, or with the `operator` "in" a test that the first operand is among the others."""
        if all(operand.is_constant for operand in operands):
            raise FormulaError(self.text, span, Message("this compares two constants. One side must use a field."))
        if any(operand.type == "missing" for operand in operands):
            raise FormulaError(self.text, span, Message("test for a missing value with IS NULL or IS NOT NULL."))
        operands = self._unify_operands(operands, is_ordered=operator not in ("=", "<>", "in"))
        return Expression(operator, "boolean", span, tuple(operands))

    def _unify_operands(self, operands: Sequence[Expression], is_ordered: bool) -> list[Expression]:
        operands = self.unify([self.convert(item, "number") if item.type == "boolean" else item for item in operands])
        if is_ordered and operands[0].type == "text":
            reason = Message("text has no order. Use = or IN, or turn it into a number with NUMBER().")
            raise FormulaError(self.text, operands[0].span, reason)
        return operands

    def call_function(self, name: str, arguments: Sequence[Expression], span: Span) -> Expression:
        spec = FUNCTIONS[name]
        parameters = self._list_parameters(spec, len(arguments), span)
        shared = [argument for argument, kind in zip(arguments, parameters, strict=True) if kind == "same"]
        shared = (
            self.unify(shared) if name in ("IF", "COALESCE") else self._unify_operands(shared, name in ("MIN", "MAX"))
        )
        result = shared[0].type if spec.result == "same" else spec.result
        unified = iter(shared)
        converted = tuple(
            next(unified)
            if kind == "same"
            else self._check_count(argument, name)
            if kind == "count"
            else self.convert(argument, kind)
            for argument, kind in zip(arguments, parameters, strict=True)
        )
        if name == "DATE" and converted[0].is_constant:
            return (
                self.convert(converted[0], "date")
                if converted[0].value is not None
                else converted[0]._replace(type="date")
            )
        if name == "BAND":
            self._check_cuts(converted[1:])
        return Expression(name, result, span, converted)

    def _list_parameters(self, spec: FunctionSpec, count: int, span: Span) -> tuple[ParameterType, ...]:
        declared = len(spec.parameters)
        if count < declared - spec.optional_count or (count > declared and not spec.is_variadic):
            reason = Message("the number of values is wrong. Example: {usage}.", usage=spec.usage)
            raise FormulaError(self.text, span, reason)
        return (spec.parameters + spec.parameters[-1:] * count)[:count]

    def _check_count(self, argument: Expression, function_name: str) -> Expression:
        low, high = (-MAX_DECIMALS, MAX_DECIMALS) if function_name == "ROUND" else (1, MAX_COUNT)
        value = argument.value
        if not (argument.is_constant and argument.type == "number" and value in range(low, high + 1)):
            reason = Message("a whole number from {low} to {high:,} is needed.", low=low, high=high)
            raise FormulaError(self.text, argument.span, reason)
        return argument

    def _check_cuts(self, cuts: Sequence[Expression]) -> None:
        values = [cut.value if cut.is_constant and isinstance(cut.value, float) else float("nan") for cut in cuts]
        for cut, (previous, value) in zip(cuts, pairwise([-float("inf"), *values]), strict=True):
            if not previous < value:
                raise FormulaError(self.text, cut.span, Message("the cuts must be plain numbers, in rising order."))
