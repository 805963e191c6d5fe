"""The constants that a rule compares with <, <=, > or >=, and rewriting them."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..tables.formulas.expression import Expression, Span
from ..tables.formulas.tokens import Token, iter_tokens
from .condition_text import write_date, write_number

MIRRORED_OPERATORS = frozendict({"<": ">", "<=": ">=", ">": "<", ">=": "<="})


class Threshold(NamedTuple):
    """The comparison `subject operator value` within a rule."""

    subject: Expression
    operator: str
    value: float  # a date is in seconds since 1970
    label: str  # the text of `subject`, such as "Amount / Price"
    span: Span  # of the constant in the rule's text, with its sign
    comparison: Expression

    @property
    def is_date(self) -> bool:
        return self.subject.type == "date"

    def write_value(self, value: float) -> str:
        """Return `value` as a constant of this threshold's type."""
        return write_date(value) if self.is_date else write_number(value)


def _is_symbol(token: Token, symbols: Collection[str]) -> bool:
    return token.kind == "syntax" and token.value in symbols


def _find_signed_span(constant: Expression, tokens: list[Token]) -> Span | None:
    """Return the span of `constant` and the signs before it; None if no such span holds its value, as in -(5)."""
    end = next((index for index, token in enumerate(tokens) if token.span == constant.span), None)
    if end is None or constant.type == "date":
        return None if end is None else constant.span
    start, value = end, tokens[end].value
    if isinstance(value, str):  # a number in quotes
        return constant.span
    while start and _is_symbol(tokens[start - 1], ("+", "-")):
        start -= 1
        value = -value if tokens[start].value == "-" else value
    return Span(tokens[start].span.start, constant.span.end) if value == constant.value else None


def _extract_label(condition: str, subject: Expression, tokens: list[Token]) -> str:
    """Return the text of `subject`, whose span omits a leading sign and the brackets at either end."""
    if subject.operator == "field":
        return str(subject.value)
    inner = [token for token in tokens if subject.span.start <= token.span.start < subject.span.end]
    depth = lowest_depth = 0
    for token in inner:
        depth += _is_symbol(token, ("(",)) - _is_symbol(token, (")",))
        lowest_depth = min(lowest_depth, depth)
    text = "(" * -lowest_depth + condition[subject.span.start : subject.span.end] + ")" * (depth - lowest_depth)
    text += "()" * (inner[-1].kind == "function")
    return f"-({text})" if subject.operator == "negate" else text


def _iter_comparisons(expression: Expression) -> Iterator[tuple[Expression, Expression, str, Expression]]:
    """Yield each comparison with a constant, and its subject, operator and constant."""
    for node in expression.iter_nodes():
        if node.operator in MIRRORED_OPERATORS:
            left, right = node.arguments
            if right.is_constant:
                yield node, left, node.operator, right
            elif left.is_constant:
                yield node, right, MIRRORED_OPERATORS[node.operator], left


def find_thresholds(condition: str, expression: Expression, field_names: Collection[str]) -> list[Threshold]:
    """Return the thresholds of `condition`, parsed over `field_names` as `expression`, in the order of its text."""
    tokens = list(iter_tokens(condition, field_names))
    use_counts = Counter(node.span for node in expression.iter_nodes() if node.is_constant)  # 2 in a < 5 < b
    thresholds = [
        Threshold(subject, operator, constant.value, _extract_label(condition, subject, tokens), span, node)
        for node, subject, operator, constant in _iter_comparisons(expression)
        if use_counts[constant.span] == 1 and isinstance(constant.value, float)
        if (span := _find_signed_span(constant, tokens))
    ]
    return sorted(thresholds, key=lambda threshold: threshold.span)


def replace_threshold(condition: str, threshold: Threshold, value: float) -> str:
    """Return `condition` with `value` in place of its `threshold`."""
    return condition[: threshold.span.start] + threshold.write_value(value) + condition[threshold.span.end :]
