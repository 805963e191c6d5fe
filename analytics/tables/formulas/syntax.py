"""Parsing a formula's tokens with sqlglot, which sees a placeholder for each name and constant."""

from bisect import bisect_right
from itertools import accumulate

import sqlglot
from sqlglot import exp

from ...messages import Message
from .expression import FormulaError, Span
from .tokens import Token

MAX_NESTING = 15  # of parentheses, CASE, signs and NOT

_CLOSERS = frozendict({"(": ")", "CASE": "END"})
_BINARY = frozenset({"*", "/", "^", "=", "<>", "<", "<=", ">", ">=", "||", "+", "-", "AND", "OR"})
_PREFIXES = frozenset({"+", "-", "NOT", "(", "CASE"})
_INFIXES = _BINARY | {"IN", "IS", "NOT", "BETWEEN", "WHEN", "THEN", "ELSE", ","}


def _check_sequence(text: str, tokens: list[Token]) -> None:
    """Raise `FormulaError` unless values and operators alternate and brackets match.

    sqlglot alone would accept aliases, tuples and empty arguments, and would name no cause.
    """
    expects_value, open_tokens, previous, prefix_count = True, list[Token](), None, 0
    for token in tokens:
        symbol = token.value if token.kind == "syntax" else None
        follows_keyword = (previous, symbol) in (("CASE", "WHEN"), ("NOT", "IN"), ("NOT", "BETWEEN"))
        if symbol in _CLOSERS.values():
            if not open_tokens or _CLOSERS[str(open_tokens.pop().value)] != symbol:
                raise FormulaError(text, token.span, Message("nothing is open for this to close."))
            if expects_value and previous != "()":
                raise FormulaError(text, token.span, Message("a value is missing before this."))
            expects_value = False
        elif expects_value and not follows_keyword:
            if symbol in _INFIXES - _PREFIXES:
                raise FormulaError(text, token.span, Message("a value is missing before this."))
            expects_value = symbol in _PREFIXES or token.kind == "function"
        elif symbol in _INFIXES:
            expects_value = True
        else:
            raise FormulaError(text, token.span, Message("an operator or a comma is missing before this."))
        if symbol in _CLOSERS:
            open_tokens.append(token)
        prefix_count = prefix_count + 1 if symbol in ("+", "-", "NOT") else 0
        if len(open_tokens) + prefix_count > MAX_NESTING + 1 or len(open_tokens) > MAX_NESTING:
            reason = Message("this is nested over {limit} deep. Split the formula in two.", limit=MAX_NESTING)
            raise FormulaError(text, token.span, reason)
        previous = "()" if symbol == "(" and previous == "function" else symbol or token.kind
    if open_tokens:
        reason = Message("the closing {symbol} is missing.", symbol=_CLOSERS[str(open_tokens[-1].value)])
        raise FormulaError(text, open_tokens[-1].span, reason)
    if expects_value:
        raise FormulaError(text, Span(len(text), len(text)), Message("a value is missing."))


def parse_syntax(text: str, tokens: list[Token]) -> exp.Expr:
    """Return the syntax tree of `tokens`, in which the token at index i is the column or function named t<i>."""
    _check_sequence(text, tokens)
    words = [str(token.value) if token.kind == "syntax" else f"t{index}" for index, token in enumerate(tokens)]
    try:
        return sqlglot.parse_one(" ".join(words), read="duckdb", into=exp.Condition)
    except sqlglot.ParseError as error:
        starts = list(accumulate((len(word) + 1 for word in words[:-1]), initial=1))
        token = tokens[bisect_right(starts, error.errors[0].get("col") or 1) - 1]
        raise FormulaError(text, token.span, Message("this does not belong here.")) from None


def get_token(node: exp.Expr, tokens: list[Token]) -> Token:
    """Return the token of a column or function `node` from `parse_syntax`."""
    return tokens[int(node.name.removeprefix("t"))]
