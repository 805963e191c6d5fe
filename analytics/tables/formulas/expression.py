"""The typed tree of a parsed formula, and the error that points at a position in its text."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from ...errors import DataError
from ...messages import Message

# "missing" is the type of a bare NULL, until its context gives it another.
type ValueType = Literal["number", "text", "date", "boolean", "missing"]

_MAX_EXCERPT_LENGTH = 30


class Span(NamedTuple):
    """A slice of a formula's text."""

    start: int
    end: int


class Expression(NamedTuple):
    """`operator` applied to `arguments`. A "field" has its name in `value`, and a "constant" its value.

    A date constant is in seconds since 1970, and a missing one is None.
    """

    operator: str
    type: ValueType
    span: Span
    arguments: tuple[Expression, ...] = ()
    value: str | float | None = None

    @property
    def is_constant(self) -> bool:
        return self.operator == "constant"

    def iter_nodes(self) -> Iterator[Expression]:
        yield self
        for argument in self.arguments:
            yield from argument.iter_nodes()

    def list_fields(self) -> list[str]:
        """Return the names of the fields that the expression reads, in order of first use."""
        return list(dict.fromkeys(str(node.value) for node in self.iter_nodes() if node.operator == "field"))


def replace_nodes(expression: Expression, replace: Callable[[Expression], Expression]) -> Expression:
    """Return `expression` with `replace` applied to each node, arguments first."""
    arguments = tuple(replace_nodes(argument, replace) for argument in expression.arguments)
    return replace(expression._replace(arguments=arguments))


class FormulaError(DataError):
    """The formula `text` is invalid at `span`, for `reason`."""

    def __init__(self, text: str, span: Span, reason: Message) -> None:
        excerpt = text[span.start : span.end]
        if excerpt.strip():
            message = Message(
                "At character {position}, “{excerpt}”: {reason}",
                position=span.start + 1,
                excerpt=excerpt if len(excerpt) <= _MAX_EXCERPT_LENGTH else f"{excerpt[:_MAX_EXCERPT_LENGTH]}…",
                reason=reason,
            )
        else:
            message = Message("At the end: {reason}", reason=reason)
        super().__init__(message.template, **message.values)
        self.text, self.span, self.reason = text, span, reason
