"""Builders of SQL expressions whose nesting depth stays small for any number of terms."""

from collections.abc import Iterable, Sequence

from .dialects import Dialect

LINE_BREAK = "\0"  # a placeholder until the query is complete, since a literal may contain a newline
TRUE, FALSE = "1 = 1", "1 = 0"
_MAX_CHAIN_LENGTH = 32  # a chain of n operators parses to an expression tree of depth n
_MAX_LINE_LENGTH = 100


def indent_block(text: str) -> str:
    """Return `text` on a new line, indented by one level."""
    return (LINE_BREAK + text).replace(LINE_BREAK, LINE_BREAK + "  ")


def add_parentheses(text: str) -> str:
    return f"({indent_block(text)}{LINE_BREAK})" if LINE_BREAK in text else f"({text})"


def _join_terms(terms: Sequence[str], separator: str, opening: str = "") -> str:
    """Join `terms` with `separator`. A long chain is split into parenthesized groups, each after `opening`."""
    while len(terms) > _MAX_CHAIN_LENGTH:
        groups = (terms[start : start + _MAX_CHAIN_LENGTH] for start in range(0, len(terms), _MAX_CHAIN_LENGTH))
        terms = [opening + add_parentheses(separator.join(group)) if len(group) > 1 else group[0] for group in groups]
    return separator.join(terms)


def build_conjunction(conditions: Iterable[str], wrap_lines: bool = False) -> str:
    """Join `conditions` with AND. With `wrap_lines`, a conjunction longer than a line has a line per condition."""
    nontrivial = [condition for condition in conditions if condition != TRUE]
    separator = f"{LINE_BREAK}AND " if wrap_lines and sum(map(len, nontrivial)) > _MAX_LINE_LENGTH else " AND "
    return FALSE if FALSE in nontrivial else _join_terms(nontrivial, separator) or TRUE


def build_sum(terms: Sequence[str]) -> str:
    return _join_terms(terms, " + " if sum(map(len, terms)) < _MAX_LINE_LENGTH else f"{LINE_BREAK}+ ") or "0"


def build_product(factors: Sequence[str]) -> str:
    return _join_terms(factors, " * ")


def build_maximum(terms: Sequence[str], dialect: Dialect) -> str:
    return (
        f"{dialect.maximum_function}({_join_terms(terms, ', ', dialect.maximum_function)})"
        if len(terms) > 1
        else terms[0]
    )


def build_case(branches: Iterable[tuple[str, str]], default: str = "NULL", subject: str = "") -> str:
    """Return a CASE over the (condition, result) `branches`. With `subject`, each condition is a value to match."""
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    if not lines:
        return default
    lines += [] if default == "NULL" else [f"ELSE {default}"]
    opening = f"CASE {subject}".rstrip()
    if len(lines) == 1 or (len(lines) == 2 and sum(map(len, lines)) < _MAX_LINE_LENGTH):
        return f"{opening} {' '.join(lines)} END"
    return f"{opening}{indent_block(LINE_BREAK.join(lines))}{LINE_BREAK}END"


def build_in_test(value: str, literals: Sequence[str], is_negated: bool = False) -> str:
    """Return a test that `value` is among `literals`, which must not be empty. It is NULL if `value` is NULL."""
    if len(literals) == 1:
        return f"{value} {'<>' if is_negated else '='} {literals[0]}"
    return f"{value} {'NOT IN' if is_negated else 'IN'} ({', '.join(literals)})"


def build_lookup(selector: str, results: Sequence[str], first_index: int = 0) -> str:
    """Return an expression for `results[selector - first_index]`. A long list becomes a search tree of CASEs."""
    if len(set(results)) == 1:
        return results[0]
    if len(results) <= _MAX_CHAIN_LENGTH:
        return build_case(
            [(str(first_index + index), result) for index, result in enumerate(results)], subject=selector
        )
    span = _MAX_CHAIN_LENGTH
    while span * _MAX_CHAIN_LENGTH < len(results):
        span *= _MAX_CHAIN_LENGTH
    return build_case(
        (
            f"{selector} < {first_index + start + span}",
            build_lookup(selector, results[start : start + span], first_index + start),
        )
        for start in range(0, len(results), span)
    )
