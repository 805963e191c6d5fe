"""The fields that a formula's text names. They are found from its tokens, so an invalid formula has them too."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from ..settings import Formula, Preparation
from ..values.alignment import normalize_name
from .expression import FormulaError, Span
from .parser import MAX_FORMULA_LENGTH
from .tokens import Token, iter_tokens, quote_field, quote_text


def _list_tokens(text: str, field_names: Collection[str]) -> list[Token]:
    """Return the tokens of `text` up to the first that is invalid."""
    tokens = []
    with suppress(FormulaError):
        for token in iter_tokens(text[:MAX_FORMULA_LENGTH], field_names):
            tokens.append(token)
    return tokens


def find_dependent_formulas(preparation: Preparation, name: str, column_names: Iterable[str]) -> list[str]:
    """Return the formulas that read the formula `name`, directly or through another one."""
    field_names, found = list(column_names), [name]
    for formula in preparation.formulas:
        tokens = _list_tokens(formula.expression, field_names)
        if formula.name != name and any(token.kind == "field" and token.value in found for token in tokens):
            found.append(formula.name)
        field_names.append(formula.name)
    return found[1:]


def drop_formula(preparation: Preparation, name: str, column_names: Collection[str]) -> Preparation:
    """Return `preparation` without the formula `name`, those that depend on it, and their changes and filters."""
    names = {name, *find_dependent_formulas(preparation, name, column_names)}
    field_names = names.difference(column_names)  # an invalid formula can have a column's name
    return preparation.but(
        formulas=[formula for formula in preparation.formulas if formula.name not in names],
        changes=[change for change in preparation.changes if change.name not in field_names],
        filters=[rule for rule in preparation.filters if rule.field not in field_names],
    )


def replace_spans(text: str, replacements: Iterable[tuple[Span, str]]) -> str:
    """Return `text` with each of `replacements`, which do not overlap, set off by a space from an adjacent word."""
    for span, replacement in sorted(replacements, reverse=True):
        before, after = text[: span.start], text[span.end :]
        text = re.sub(r"(?<=\w)\Z", " ", before) + replacement + re.sub(r"\A(?=\w)", " ", after)
    return text


def rename_in_text(text: str, new_names: Mapping[str, str], field_names: Collection[str]) -> str:
    """Return the formula or condition `text`, over `field_names`, with `new_names` for its fields."""
    new_spellings, replacements = set(map(normalize_name, new_names.values())), []
    for token in _list_tokens(text, field_names):
        if token.kind == "field" and token.value in new_names:
            replacements.append((token.span, quote_field(new_names[str(token.value)])))
        elif token.kind == "text" and normalize_name(token.value) in new_spellings:
            # In Chinese quotation marks, it would become the field.
            replacements.append((token.span, quote_text(str(token.value))))
    return replace_spans(text, replacements)


def rename_in_formulas(
    formulas: Iterable[Formula], new_names: Mapping[str, str], column_names: Iterable[str]
) -> list[Formula]:
    """Return `formulas`, over the columns `column_names`, with `new_names` for the columns and formulas in it."""
    field_names, renamed = list(column_names), []
    for formula in formulas:
        text = rename_in_text(formula.expression, new_names, field_names)
        renamed.append(Formula(name=new_names.get(formula.name, formula.name), expression=text))
        field_names.append(formula.name)
    return renamed
