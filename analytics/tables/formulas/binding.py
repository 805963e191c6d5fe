"""Parsing a named formula, and rewriting it for the missing codes, merges and as-of date that it depends on."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from functools import lru_cache

import numpy as np

from ...errors import DataError
from ...messages import Message
from ..kinds import Kind
from ..schema import Field
from ..settings import FieldChange, Formula
from ..values.coercion import parse_missing_codes
from .expression import Expression, Span, replace_nodes
lazy from .parser import parse_formula

EQUALITY_OPERATORS = ("=", "<>", "in")


class InvalidFormulaError(DataError):
    """The formula `name` cannot be computed, for `reason`."""

    def __init__(self, name: str, reason: Message) -> None:
        message = Message("The formula {name} cannot be computed. {reason}", name=name[:100], reason=reason)
        super().__init__(message.template, **message.values)
        self.name, self.reason = name, reason


@contextmanager
def attribute_errors(name: str) -> Iterator[None]:
    """Raise a `DataError` in the block as an `InvalidFormulaError` of the formula `name`."""
    try:
        yield
    except DataError as error:
        raise InvalidFormulaError(name, error.message) from error


@lru_cache(maxsize=512)
def parse_named_formula(formula: Formula, kinds: frozendict[str, Kind]) -> Expression:
    with attribute_errors(formula.name):
        return parse_formula(formula.expression, kinds)


def create_as_of_node(as_of: date | str | None, fields: Iterable[Field]) -> Expression | None:
    """Return the date `as_of` as a constant, or the field of that name if it is a date among `fields`."""
    if isinstance(as_of, date):
        return Expression("constant", "date", Span(0, 0), value=datetime.combine(as_of, time(), UTC).timestamp())
    is_date = any(field.name == as_of and field.kind == "date" for field in fields)
    return Expression("field", "date", Span(0, 0), value=as_of) if is_date else None


def get_result_kind(expression: Expression) -> Kind:
    if expression.type == "text":
        return "ordered" if expression.operator == "BAND" else "category"
    return "date" if expression.type == "date" else "number"


def uses_as_of(expression: Expression) -> bool:
    return any(node.operator == "AS_OF" for node in expression.iter_nodes())


def split_text_comparison(node: Expression) -> tuple[str, list[Expression]] | None:
    """Return the field and the constants if `node` compares a text field with constants for equality."""
    if node.operator not in EQUALITY_OPERATORS or node.arguments[0].type != "text":
        return None
    subject, *others = (
        node.arguments if node.operator == "in" or node.arguments[1].is_constant else node.arguments[::-1]
    )
    is_match = subject.operator == "field" and all(other.is_constant for other in others)
    return (str(subject.value), others) if is_match else None


def _expand_merges(node: Expression, changes: Mapping[str, FieldChange]) -> Expression:
    """Let a comparison with the name of a merged category match each value in that category."""
    if not (comparison := split_text_comparison(node)) or comparison[0] not in changes:
        return node
    name, constants = comparison
    texts = {constant.value for constant in constants}
    members = [constants[0]._replace(value=value) for value, category in changes[name].merges if category in texts]
    if not members:
        return node
    subject = next(argument for argument in node.arguments if not argument.is_constant)
    test = node._replace(operator="in", arguments=(subject, *constants, *members))
    return Expression("not", "boolean", node.span, (test,)) if node.operator == "<>" else test


def _drop_missing_codes(node: Expression, changes: Mapping[str, FieldChange]) -> Expression:
    if node.operator != "field" or not (change := changes.get(str(node.value))):
        return node
    codes: list = list(change.missing_codes)
    if codes and node.type != "text":
        values = parse_missing_codes(Field(name="", kind=get_result_kind(node), missing_codes=change.missing_codes))
        codes = values[np.isfinite(values)].tolist()
    if not codes:
        return node
    constants = [Expression("constant", node.type, node.span, value=code) for code in (None, *codes)]
    test = Expression("in", "boolean", node.span, (node, *constants[1:]))
    return Expression("case", node.type, node.span, (test, constants[0], node))


def bind_expression(expression: Expression, changes: Mapping[str, FieldChange], as_of: Expression | None) -> Expression:
    """Return `expression` with the merges and missing codes of `changes` in it, and with `as_of` for AS_OF()."""
    if as_of is None and uses_as_of(expression):
        raise DataError("AS_OF() needs an as-of date. Set one (--as-of on the command line).")
    expression = replace_nodes(expression, lambda node: _expand_merges(node, changes))
    expression = replace_nodes(expression, lambda node: _drop_missing_codes(node, changes))
    return replace_nodes(expression, lambda node: as_of if as_of and node.operator == "AS_OF" else node)
