"""Parsing a formula into a typed `Expression`. Anything that is not listed here or in `FUNCTIONS` is rejected."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from sqlglot import exp

from ...errors import DataError
from ...messages import Message
from ..kinds import Kind
from .expression import Expression, FormulaError, Span, ValueType
from .functions import FUNCTIONS, SYNONYMS
from .syntax import get_token, parse_syntax
from .tokens import Token, iter_tokens
from .type_rules import TypeChecker

MAX_FORMULA_LENGTH = 5_000  # characters
MAX_DEPTH = 100  # of operations applied to the result of another
MAX_ARGUMENTS = 250  # of one function
MAX_NODES = 5_000  # operations and values. BETWEEN, a chain and CASE x repeat an operand, and nesting multiplies that

FIELD_TYPES: frozendict[str, ValueType] = frozendict(number="number", date="date", category="text", ordered="text")
_ARITHMETIC: frozendict[type, str] = frozendict({exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"})
_COMPARISONS: frozendict[type, str] = frozendict(
    {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
)
_CLOCK_FUNCTIONS = frozenset({"TODAY", "NOW", "CURRENT_DATE", "GETDATE"})


class _Converter:
    """Converts a tree from `parse_syntax`."""

    def __init__(self, text: str, tokens: list[Token], kinds: Mapping[str, Kind]) -> None:
        self.text, self.tokens, self.kinds = text, tokens, kinds
        self.types = TypeChecker(text)
        self._node_count = 0

    def _find_span(self, node: exp.Expr) -> Span:
        """Return the span from the first name or constant in `node` to its last, or else the whole text."""
        spans = [get_token(leaf, self.tokens).span for leaf in node.find_all(exp.Column, exp.Anonymous)]
        return Span(min(spans).start, max(spans).end) if spans else Span(0, len(self.text))

    def convert(self, node: exp.Expr) -> Expression:
        """Return `node` as an `Expression`. A repeated operand is converted again, so that `MAX_NODES` counts it."""
        span, types = self._find_span(node), self.types
        self._node_count += 1
        if self._node_count > MAX_NODES:
            raise DataError(
                "Written out in full, the formula has over {limit:,} operations and values. Split it in two.",
                limit=MAX_NODES,
            )
        if node.depth > MAX_DEPTH:
            reason = Message("this is nested over {limit} deep. Split the formula in two.", limit=MAX_DEPTH)
            raise FormulaError(self.text, span, reason)
        match node:
            case exp.Column():
                return self._convert_leaf(get_token(node, self.tokens))
            case exp.Null():
                return Expression("constant", "missing", span)
            case exp.Boolean():
                return Expression("constant", "number", span, value=float(node.this))
            case exp.Paren():
                return self.convert(node.this)
            case exp.Neg():
                value = types.convert(self.convert(node.this), "number")
                if value.is_constant and isinstance(value.value, float):
                    return value._replace(value=0 - value.value)
                return Expression("negate", "number", span, (value,))
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div():
                return types.apply_arithmetic(_ARITHMETIC[type(node)], *self._convert_operands(node), span)
            case exp.Pow():
                if isinstance(node.this, exp.Neg):  # mathematics and spreadsheets disagree on -2 ^ 2
                    raise FormulaError(self.text, span, Message("write (-a) ^ b or -(a ^ b), to show which is meant."))
                return types.call_function("POWER", self._convert_operands(node), span)
            case exp.DPipe():
                return types.call_function("CONCAT", self._convert_operands(node), span)
            case exp.And() | exp.Or() | exp.Not():
                operands = (types.convert(self.convert(child), "boolean") for child in node.iter_expressions())
                return Expression(node.key, "boolean", span, tuple(operands))
            case exp.Is(expression=exp.Null()):
                return types.call_function("IS_MISSING", [self.convert(node.this)], span)
            case exp.In() if node.expressions:
                return types.compare("in", [*map(self.convert, (node.this, *node.expressions))], span)
            case exp.Between():
                pairs = (node.args["low"], node.this), (node.this, node.args["high"])
                tests = tuple(types.compare("<=", [*map(self.convert, pair)], span) for pair in pairs)
                return Expression("and", "boolean", span, tests)
            case exp.Case():
                return self._convert_case(node, span)
            case exp.Anonymous():
                return self._convert_call(node, span)
            case _ if type(node) in _COMPARISONS:
                return self._convert_comparison(node, span)
        raise FormulaError(self.text, span, Message("a formula cannot hold this."))

    def _convert_operands(self, node: exp.Expr) -> tuple[Expression, Expression]:
        return self.convert(node.this), self.convert(node.expression)

    def _convert_leaf(self, token: Token) -> Expression:
        if token.kind == "field":
            return Expression("field", FIELD_TYPES[self.kinds[str(token.value)]], token.span, value=token.value)
        if token.value == "":  # as an empty cell is
            return Expression("constant", "missing", token.span)
        return Expression("constant", "text" if token.kind == "text" else "number", token.span, value=token.value)

    def _convert_comparison(self, node: exp.Expr, span: Span) -> Expression:
        """A chain such as 18 < age <= 30 means both of its comparisons."""
        operator, right = _COMPARISONS[type(node)], self.convert(node.expression)
        is_chain = type(node.this) in _COMPARISONS
        if type(node.expression) in _COMPARISONS or (is_chain and type(node.this.this) in _COMPARISONS):
            reason = Message("a chain has at most two comparisons, as in 18 < age <= 30. Join them with AND.")
            raise FormulaError(self.text, span, reason)
        if is_chain and isinstance(node.this.expression, exp.DPipe):  # as in a = 'x' & b = 'y'
            raise FormulaError(self.text, span, Message("& and || join texts. Join conditions with AND or OR."))
        if not is_chain:
            return self.types.compare(operator, [self.convert(node.this), right], span)
        last = self.types.compare(operator, [self.convert(node.this.expression), right], span)
        return Expression("and", "boolean", span, (self.convert(node.this), last))

    def _convert_case(self, node: exp.Case, span: Span) -> Expression:
        """The arguments of a "case" are its conditions, then their results, then the default."""
        conditions = [self.convert(branch.this) for branch in node.args["ifs"]]
        if node.this:
            conditions = [self.types.compare("=", [self.convert(node.this), value], value.span) for value in conditions]
        result_nodes = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default") or exp.Null()]
        results = self.types.unify([*map(self.convert, result_nodes)])
        conditions = [self.types.convert(condition, "boolean") for condition in conditions]
        return Expression("case", results[0].type, span, (*conditions, *results))

    def _convert_call(self, node: exp.Anonymous, span: Span) -> Expression:
        token = get_token(node, self.tokens)
        name = SYNONYMS.get(str(token.value), str(token.value))
        if len(node.expressions) > MAX_ARGUMENTS:
            reason = Message("a function takes at most {limit} values. Split the formula in two.", limit=MAX_ARGUMENTS)
        elif name in FUNCTIONS:
            return self.types.call_function(name, [*map(self.convert, node.expressions)], span)
        elif name in _CLOCK_FUNCTIONS:
            reason = Message("today's date would change the results from day to day. Use AS_OF(), or '2024-06-30'.")
        elif similar := get_close_matches(name[:100], FUNCTIONS, 1):
            reason = Message("there is no such function. Did you mean {name}?", name=similar[0])
        else:
            reason = Message("there is no such function.")
        raise FormulaError(self.text, token.span, reason)


def _parse_expression(text: str, kinds: Mapping[str, Kind]) -> Expression:
    if len(text) > MAX_FORMULA_LENGTH:
        raise DataError(
            "A formula can have at most {limit:,} characters; got {count:,}. Split it in two.",
            limit=MAX_FORMULA_LENGTH,
            count=len(text),
        )
    if surrogate := re.search("[\ud800-\udfff]", text):  # an undecodable byte of a command-line argument
        reason = Message("this character has no meaning in a formula.")
        raise FormulaError(text.encode(errors="replace").decode(), Span(*surrogate.span()), reason)
    tokens = list(iter_tokens(text, kinds))
    return _Converter(text, tokens, kinds).convert(parse_syntax(text, tokens))


def parse_formula(text: str, kinds: Mapping[str, Kind]) -> Expression:
    """Return the formula `text` as a number, a text or a date. A condition becomes 1 or 0.

    Args:
        text: The formula.
        kinds: The kind of each field that it may read, by name.

    Raises:
        DataError: `text` is too long, or, as a `FormulaError`, is invalid at some position.
    """
    expression = _parse_expression(text, kinds)
    is_flag = expression.type in ("boolean", "missing")
    return TypeChecker(text).convert(expression, "number") if is_flag else expression


def parse_condition(text: str, kinds: Mapping[str, Kind]) -> Expression:
    """As `parse_formula`, for a `text` that must be a condition."""
    expression = _parse_expression(text, kinds)
    if expression.type != "boolean":
        raise FormulaError(text, Span(0, len(text)), Message("a condition is needed, such as age <= 24."))
    return expression
