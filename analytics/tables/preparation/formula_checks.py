"""Warnings about a formula that is valid, but is unlikely to mean what was intended."""

from collections.abc import Collection, Iterator

import pandas as pd

from ...messages import Listing, Message
from ..formulas.binding import split_text_comparison
from ..formulas.expression import Expression
from .columns import PreparedColumns
from .merges import normalize_spelling


def _list_compared_texts(expression: Expression) -> dict[str, dict[str, None]]:
    """Return the texts with which `expression` compares each field, in order."""
    texts: dict[str, dict[str, None]] = {}
    for name, constants in filter(None, map(split_text_comparison, expression.iter_nodes())):
        texts.setdefault(name, {}).update(dict.fromkeys(str(constant.value) for constant in constants))
    return texts


def _quote_texts(texts: Collection[str], is_private: bool) -> object:
    return Message("({count:,} not shown)", count=len(texts)) if is_private else Listing(f"“{text}”" for text in texts)


def _check_texts(name: str, texts: Collection[str], columns: PreparedColumns, is_private: bool) -> Iterator[Message]:
    source, merges = columns.get_source(name), dict(columns.fields[name].merges)
    if not isinstance(source.dtype, pd.CategoricalDtype):
        source = source[source.isin(texts)].astype("category")
    values = source.cat.categories.astype("str")
    if absent := [text for text in texts if text not in values and text not in merges.values()]:
        yield Message("{name} never holds {values}.", name=name, values=_quote_texts(absent, is_private))
    spellings = set(map(normalize_spelling, texts))
    similar = [
        value
        for value in (values.tolist() if name in columns.merged else ())
        if normalize_spelling(value) in spellings and value not in texts and merges.get(value) not in texts
    ]
    if similar:
        yield Message(
            "{name} holds {values}, which the formula does not match, since case and spaces count.",
            name=name,
            values=_quote_texts(similar, is_private),
        )


def list_formula_warnings(
    expression: Expression, results: pd.Series, columns: PreparedColumns, private_fields: Collection[str] = ()
) -> list[Message]:
    """Return the warnings about `expression`, which gave `results`. Values of `private_fields` are only counted."""
    warnings = [
        warning
        for name, texts in _list_compared_texts(expression).items()
        for warning in _check_texts(name, texts, columns, name in private_fields)
    ]
    if not results.count():
        warnings.append(Message("The result is missing in every row."))
    return warnings
