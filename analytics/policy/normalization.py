"""Rewriting a typed condition into the formula language, where its meaning is certain."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ..errors import DataError
from ..tables.formulas.expression import FormulaError, Span
from ..tables.formulas.references import replace_spans
from ..tables.formulas.tokens import Token, iter_tokens, quote_field, quote_text
from ..tables.values.alignment import normalize_name
from .matching import RuleMatcher
lazy from ..tables.formulas.parser import MAX_FORMULA_LENGTH, parse_condition

_LOGICAL_SIGNS = frozendict({"&": "AND", "|": "OR", "＆": "AND", "｜": "OR"})
_VALUE_PREFIXES = frozenset({"=", "<>", "IS", "NOT", "IN", "(", ","})  # what can stand between a field and a value


def _iter_value_edits(tokens: list[Token], matcher: RuleMatcher) -> Iterator[tuple[Span, str]]:
    """Quote each value that a text field is compared with, as in Job = partime, Job is "partime" or Flag = TRUE."""
    subject, prefixes = None, list[Token]()
    for token in tokens:
        symbols = [prefix.value for prefix in prefixes]
        is_flag = token.kind == "syntax" and token.value in ("TRUE", "FALSE")
        if token.kind == "syntax" and token.value in _VALUE_PREFIXES:
            prefixes.append(token)
        elif subject and (is_flag or token.kind in ("name", "text", "number")):
            if symbols in (["IS"], ["IS", "NOT"]):
                yield Span(prefixes[0].span.start, prefixes[-1].span.end), "<>" if "NOT" in symbols else "="
            elif symbols not in (["="], ["<>"]) and "IN" not in symbols:
                subject = None
                continue
            if is_flag:
                spellings = (name for name in matcher.list_categories(subject) if name.upper() == token.value)
                yield from ((token.span, quote_text(name)) for name in [*spellings][:1])
            elif token.kind == "name":
                yield token.span, quote_text(str(token.value))
        else:
            is_text = token.kind == "field" and matcher.kinds[str(token.value)] in ("category", "ordered")
            subject, prefixes = str(token.value) if is_text else None, []


def _iter_logic_edits(condition: str, tokens: list[Token]) -> Iterator[tuple[Span, str]]:
    """Replace &, &&, | and || by AND and OR."""
    starts = {token.span.start for token in tokens}
    for match in re.finditer(r"([&|＆｜])\1?", condition):
        if match.start() in starts:
            yield Span(*match.span()), _LOGICAL_SIGNS[match[1]]


def normalize_condition(condition: str, matcher: RuleMatcher, labels: Mapping[str, str] = frozendict()) -> str:
    """Return `condition` with its bare values quoted, & and | as AND and OR, and `labels` as their fields' names.

    `labels` has a field's name by its label. Any error in `condition` is left for the parser to report.
    """
    field_keys = set(map(normalize_name, matcher.kinds))
    labels = {
        label: name
        for label, name in labels.items()
        if name in matcher.kinds and normalize_name(label) not in field_keys
    }
    try:
        tokens = list(iter_tokens(condition[:MAX_FORMULA_LENGTH], [*matcher.kinds, *labels], allow_unknown=True))
    except FormulaError:
        return condition
    edits = []
    for index, token in enumerate(tokens):
        if token.kind == "field" and token.value in labels:
            tokens[index] = token._replace(value=(name := labels[str(token.value)]))
            edits.append((token.span, quote_field(name)))
    edits += _iter_value_edits(tokens, matcher)
    if logic_edits := list(_iter_logic_edits(condition, tokens)):
        with suppress(DataError):  # otherwise the signs join texts
            parse_condition(rewritten := replace_spans(condition, edits + logic_edits), matcher.kinds)
            return rewritten
    return replace_spans(condition, edits)
