"""The constants of a formula that could be values of a private field."""

from collections.abc import Collection, Iterator

from ..settings import Formula
from .expression import Expression, Span
from .functions import FUNCTIONS
from .tokens import iter_tokens

_MIN_CODE_NUMBER = 10_000  # beside private text, a smaller number is taken for a position, a year or a digit
_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=", "in", "NULLIF")


def _iter_result_constants(expression: Expression) -> Iterator[Expression]:
    """Yield the constants that are returned as they are, and so are values of the formula's own field."""
    if expression.is_constant:
        yield expression
    elif expression.operator in ("IF", "case", "COALESCE"):
        for argument in expression.arguments:
            yield from _iter_result_constants(argument)


def find_carried_fields(expression: Expression) -> set[str]:
    """Return the fields whose values can reach the result of `expression`. A condition passes on no value."""
    if expression.operator == "field":
        return {str(expression.value)}
    return set().union(*(find_carried_fields(item) for item in expression.arguments if item.type != "boolean"))


def _is_private_constant(constant: Expression, parent: Expression, reads_private_number: bool) -> bool:
    match constant.type, constant.value:
        case "date", _:
            return parent.operator in _COMPARISONS
        case "number", float(value):
            is_count = parent.operator in FUNCTIONS and "count" in FUNCTIONS[parent.operator].parameters
            return not is_count and (reads_private_number or abs(value) >= _MIN_CODE_NUMBER)
    return constant.type == "text"


def find_private_constants(formula: Formula, expression: Expression, private_fields: Collection[str]) -> list[Span]:
    """Return the spans of the constants in `formula`, parsed as `expression`, that may hold private values."""
    nodes = list(expression.iter_nodes())
    private_types = {node.type for node in nodes if node.operator == "field" and node.value in private_fields}
    results = {constant.span for constant in _iter_result_constants(expression)}
    spans = {
        constant.span
        for parent in (nodes if private_types else ())
        for constant in parent.arguments
        if constant.is_constant and _is_private_constant(constant, parent, "number" in private_types)
    }
    spans = spans | results if formula.name in private_fields else spans - results
    tokens = iter_tokens(formula.expression, expression.list_fields()) if spans else []
    return [token.span for token in tokens if token.kind in ("text", "number") and token.span in spans]


def mask_private_constants(formula: Formula, expression: Expression, private_fields: Collection[str]) -> str:
    """Return the text of `formula` with an ellipsis for each of `find_private_constants`."""
    text = formula.expression
    for start, end in reversed(find_private_constants(formula, expression, private_fields)):
        text = f"{text[:start]}…{text[end:]}"
    return text
