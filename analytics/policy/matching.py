"""Parsing a rule's condition against a table, and finding the rows that it hits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from difflib import get_close_matches
from functools import cached_property

import pandas as pd

from ..core.arrays import Indices, Mask
from ..messages import Listing, Message
from ..tables.formulas.binding import split_text_comparison
from ..tables.formulas.expression import Expression, FormulaError
from ..tables.formulas.tokens import quote_text
from ..tables.kinds import Kind
from ..tables.preparation.columns import PreparedColumns
from ..tables.preparation.formula_inputs import bind_to_columns, list_readable_kinds, read_input
from ..tables.preparation.merges import normalize_spelling
lazy from ..tables.formulas.evaluation import evaluate_expression
lazy from ..tables.formulas.parser import parse_condition

MAX_SUGGESTED_CATEGORIES = 1_000  # with more, a misspelt one gets no suggestion
_MAX_CACHED_EXPRESSIONS = 300


@dataclass(frozen=True, eq=False)
class RuleMatcher:
    """Evaluates conditions on the `rows` of `columns`. No message quotes a value of `private_fields`."""

    columns: PreparedColumns
    rows: Indices
    as_of: date | str | None = None
    private_fields: frozenset[str] = frozenset()
    _inputs: dict[str, pd.Series] = field(default_factory=dict, init=False, repr=False)
    _expressions: dict[str, Expression] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each field that a rule can read."""
        return list_readable_kinds(self.columns)

    def _get_input(self, name: str) -> pd.Series:
        if name not in self._inputs:
            self._inputs[name] = read_input(self.columns, name)
        return self._inputs[name]

    def parse_rule(self, condition: str) -> Expression:
        """Return `condition` parsed. Raise `DataError` if it is invalid, or names a category that its field lacks."""
        if expression := self._expressions.get(condition):
            return expression
        expression = parse_condition(condition, self.kinds)
        bind_to_columns(expression, self.columns, self.as_of)
        for name, constant in self._iter_unknown_categories(expression):
            raise FormulaError(condition, constant.span, self._describe_unknown_category(name, str(constant.value)))
        if len(self._expressions) >= _MAX_CACHED_EXPRESSIONS:
            self._expressions.clear()
        self._expressions[condition] = expression
        return expression

    def list_categories(self, name: str) -> pd.Index:
        """Return the values of the text field `name`, and the categories that they are merged into."""
        values = self._get_input(name).cat.categories
        merged_names = [category for _, category in self.columns.fields[name].merges]
        return values.union(merged_names, sort=False) if merged_names else values

    def _iter_unknown_categories(self, expression: Expression) -> Iterator[tuple[str, Expression]]:
        """A list of IDs, such as a blacklist, needs only one that occurs."""
        for name, constants in filter(None, map(split_text_comparison, expression.iter_nodes())):
            categories = self.list_categories(name)
            known = set(categories[categories.isin([constant.value for constant in constants])])
            if not (known and self.columns.roles[name] == "id"):
                yield from ((name, constant) for constant in constants if constant.value not in known)

    def _describe_unknown_category(self, name: str, value: str) -> Message:
        field, categories = self.columns.fields[name], self.list_categories(name)
        if value in field.missing_codes:
            return Message("in {name}, this value counts as missing. Test for it with IS NULL.", name=name)
        if name in self.private_fields or not 0 < len(categories) <= MAX_SUGGESTED_CATEGORIES:
            return Message("{name} never holds this value.", name=name)
        spellings = {normalize_spelling(category): category for category in categories}
        if similar := get_close_matches(normalize_spelling(value)[:100], spellings, 1):
            suggestion = quote_text(spellings[similar[0]])
            return Message("{name} never holds this value. Did you mean {value}?", name=name, value=suggestion)
        values = Listing(map(quote_text, field.categories or categories))
        return Message("{name} never holds this value. It holds {values}.", name=name, values=values)

    def evaluate_expression(self, expression: Expression) -> pd.Series:
        """Return the value of `expression`, a result of `parse_rule` or a part of one, in each of `rows`."""
        bound, index = bind_to_columns(expression, self.columns, self.as_of), self.columns.frame.index
        values = evaluate_expression(bound, {name: self._get_input(name) for name in bound.list_fields()}, index)
        return values if len(self.rows) == len(index) else values.take(self.rows)

    def match_expression(self, expression: Expression) -> Mask:
        """Return whether the condition `expression` is true, and not false or unknown, in each of `rows`."""
        return self.evaluate_expression(expression).to_numpy(bool)
