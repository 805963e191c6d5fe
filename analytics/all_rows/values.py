"""A field's prepared value as helper columns. Unlike a model's input, it keeps a category that the sample lacks."""

from collections import defaultdict
from collections.abc import Iterable

from ..export.raw_values import find_numbers
from ..export.sql.category_inputs import CategoryReader
from ..export.sql.field_reader import FieldReader
from ..export.sql.inputs import DERIVED_INPUT_STEP, RawColumn
from ..export.sql.layout import QueryLayout
from ..export.sql.text_inputs import define_plain_text
from ..sql.expressions import FALSE, build_case, build_in_test
from ..sql.query import TEXT, Query
from ..tables.kinds import Kind
from ..tables.schema import Field
from ..tables.values.texts import NULL_TEXTS

_TEXT_STEP, _SPELLING_STEP, _MERGE_STEP = range(DERIVED_INPUT_STEP + 1, DERIVED_INPUT_STEP + 4)
_INFINITE_TEXTS = ("inf", "-inf", "infinity", "-infinity")


class ValueReader(FieldReader):
    """`read_names` collects the fields that the query reads from the joined table."""

    def __init__(self, query: Query, layout: QueryLayout) -> None:
        super().__init__(query, layout)
        self.read_names: set[str] = set()

    def _open_column(self, field: Field) -> tuple[RawColumn, Kind | None]:
        self.read_names.add(field.name)
        return super()._open_column(field)

    def _open_value(self, field: Field) -> RawColumn:
        if field.name not in self._layout.derivation.names:
            return self._open_column(field)[0]
        return self._create_column(field, field.name).with_derived_value(self._define_formula(field.name).text)

    def build_text_test(self, text: str, values: Iterable[str]) -> str:
        literals = list(map(self.query.dialect.quote_string, dict.fromkeys(values)))
        return build_in_test(text, literals) if literals else FALSE

    def build_infinity_test(self, field: Field) -> str:
        """Return a condition that the number `field` is infinite in the table. Its prepared value is then NULL."""
        if self._layout.is_computed(field.name):
            return FALSE
        column = self._open_value(field)
        return self.build_text_test(f"LOWER({column.functions.to_text(column.value)})", _INFINITE_TEXTS)

    def define_source_text(self, field: Field, categories: tuple[str, ...]) -> str:
        """Define the text of the category `field` before merges. `categories` are matched as a model matches them."""
        column = self._open_value(field.but(categories=categories, merges=()))
        text, functions = define_plain_text(column), column.functions
        tests = [self.build_text_test(text, (*NULL_TEXTS, *field.specification.missing_words, *field.missing_codes))]
        if numbers := [*map(column.dialect.format_threshold, find_numbers(map(str.strip, field.missing_codes)))]:
            tests.append(build_in_test(build_case([(functions.is_number(text), functions.to_number(text))]), numbers))
        value = build_case([(test, "NULL") for test in tests], text)
        if categories:
            value = f"COALESCE({CategoryReader(column).read_category()}, {value})"
        return self.query.define_helper(_TEXT_STEP, field.name, functions.to_ordered_text(value), TEXT)

    def define_known_spelling(self, field: Field, text: str, spellings: tuple[str, ...]) -> str:
        """Define `text` as the one of `spellings` that differs only in case or spaces; without one, in lower case."""
        column = self._create_column(field, field.name)
        key = column.functions.replace_substrings(f"LOWER({text})", dict.fromkeys(" \t\u00a0\u3000", ""))
        by_key = {column.fold_case("".join(value.split())): value for value in spellings}
        quote = column.dialect.quote_string
        respelled = build_case([(quote(raw), quote(value)) for raw, value in by_key.items()], key, subject=key)
        value = build_case([(self.build_text_test(text, spellings), text)], respelled)
        return self.query.define_helper(_SPELLING_STEP, field.name, value, TEXT)

    def define_merged_text(self, field: Field, text: str) -> str:
        """Define the category of `text`, which is a value before merges."""
        if not field.merges:
            return text
        members = defaultdict(list)
        for value, category in field.merges:
            members[self.query.dialect.quote_string(category)].append(value)
        branches = [(self.build_text_test(text, values), category) for category, values in members.items()]
        return self.query.define_helper(_MERGE_STEP, field.name, build_case(branches, text), TEXT)
