"""Parsing a raw column as a category. The codes come from the model's encoder, so both accept the same values."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from ...sql.expressions import FALSE, build_case, build_in_test
from ...sql.functions import Branches
from ...sql.query import DOUBLE
from ..raw_values import NUMERAL, encode_known_labels, encode_values, find_numbers, has_number_notation, list_spellings
from .inputs import RawColumn
from .number_inputs import list_number_branches

_MAX_BRANCH_CATEGORIES = 32  # above this count, one IN test matches the exact names before the branches


def _list_typed_forms(text: str) -> list[str]:
    """Return how databases write `text` once it is in a TIMESTAMP, TIME or DOUBLE column."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return [f"{text} 00:00:00", f"{text} 00:00:00.000", f"{text} 00:00:00.000000"]
    if text in ("0", "1"):
        return [f"{text}.0"]
    return [f"{text:0>5}:00"] if re.fullmatch(r"\d\d?:\d\d", text) else []


class CategoryReader:
    """Matches a value exactly, then trimmed, then in lower case, then as a number."""

    def __init__(self, column: RawColumn) -> None:
        self.column, self.field, self.quote = column, column.field, column.dialect.quote_string
        spellings = list_spellings(self.field)
        self._padded_codes = {text: code for text, code in spellings.items() if text != text.strip()}
        trimmed = encode_values((text.strip() for text in spellings), self.field)
        codes_by_key = defaultdict(set)
        for text, code in trimmed.items():
            codes_by_key[text.lower()].add(code)
        self._case_sensitive_codes = {
            text: code for text, code in trimmed.items() if len(codes_by_key[text.lower()]) > 1
        }
        self._key_codes: dict[str, int] = {}
        for text, code in trimmed.items():
            if text not in self._case_sensitive_codes:
                forms = (text.lower(), text, text.upper(), text.title(), text.capitalize())
                self._key_codes |= {column.fold_case(form): code for form in forms if form.lower() == text.lower()}
        for text, code in trimmed.items():
            self._key_codes |= {form: code for form in _list_typed_forms(text) if form not in self._key_codes}
        # Where 1 and 0 are only boolean spellings, their forms as text suffice.
        field_labels = [*self.field.index_labels(), *dict(self.field.specification.value_labels)]
        self._number_codes = (
            encode_values(find_numbers(trimmed), self.field) if find_numbers(map(str.strip, field_labels)) else {}
        )

    def read_category(self) -> str:
        """Return the category's name, or NULL for a missing or unseen value."""
        column, categories = self.column, self.field.categories
        exact, branches = column.functions.to_exact_text(column.value), []
        if len(categories) > _MAX_BRANCH_CATEGORIES:
            labels = encode_known_labels(self.field)
            names = [self.quote(name) for code, name in enumerate(categories) if labels[name] == code]
            branches += [(build_in_test(exact, names), exact)] if names else []
        branches += self._list_branches(exact, self._padded_codes) + self._list_branches(
            column.trimmed, self._case_sensitive_codes
        )
        branches += self._list_branches(column.key, self._key_codes)
        for guard, number, codes in self._number_lookups:
            number_branches = [
                (column.dialect.format_threshold(key), self._quote_category(code))
                for key, code in codes.items()
                if code >= 0
            ]
            branches += [(guard, build_case(number_branches, subject=number))] if number_branches else []
        while branches and branches[-1][1] == "NULL":
            branches.pop()
        return build_case(branches, "NULL" if branches else column.functions.to_exact_text("NULL"))

    def build_membership_test(self, codes: Collection[int]) -> str:
        """Return a condition that is true for the categories `codes`, and otherwise false or NULL."""
        if not codes:
            return FALSE
        is_ambiguous = any(
            code != self._number_codes.get(float(key), code)
            for key, code in self._key_codes.items()
            if NUMERAL.fullmatch(key)
        )
        if self._padded_codes or is_ambiguous or len(self._number_lookups) > 1:
            return build_in_test(
                self.column.functions.to_exact_text(self.read_category()),
                [self._quote_category(code) for code in sorted(codes)],
            )
        tests = []
        for text, by_text in ((self.column.trimmed, self._case_sensitive_codes), (self.column.key, self._key_codes)):
            if literals := [self.quote(raw) for raw, code in by_text.items() if code in codes]:
                tests.append(build_in_test(text, literals))
        for guard, number, by_number in self._number_lookups:
            if numbers := [
                self.column.dialect.format_threshold(key) for key, code in by_number.items() if code in codes
            ]:
                tests.append(build_in_test(build_case([(guard, number)]), numbers))
        return f"({' OR '.join(tests)})" if len(tests) > 1 else tests[0] if tests else FALSE

    def _quote_category(self, code: int) -> str:
        return "NULL" if code < 0 else self.quote(self.field.categories[code])

    def _list_branches(self, text: str, codes: dict[str, int]) -> Branches:
        literals = defaultdict(list)
        for raw, code in codes.items():
            literals[code].append(self.quote(raw))
        order = sorted(literals, key=lambda code: (code < 0, code))
        return [(build_in_test(text, literals[code]), self._quote_category(code)) for code in order]

    @cached_property
    def _number_lookups(self) -> list[tuple[str, str, dict[float, int]]]:
        """(guard, number, codes) in order. With the categories 7 and 007, numbers and text match differently."""
        column, numbers = self.column, self._number_codes
        if not numbers:
            return []
        guard, number = column.functions.is_number(column.value), column.functions.to_number(column.value)
        if has_number_notation(self.field):  # formatted amounts that the user declared categorical
            number = column.define_helper(2, "number", build_case(list_number_branches(column)), DOUBLE)
            guard = f"{number} IS NOT NULL"
        as_text = encode_values((f"{key:.17e}" for key in numbers), self.field).values()
        in_text = {key: code for (key, code), other in zip(numbers.items(), as_text, strict=True) if code == other}
        if in_text == numbers:
            return [(guard, number, numbers)]
        holds_text = column.functions.is_text_column(column.value)
        return [(f"{guard} AND NOT ({holds_text})", number, numbers), (guard, number, in_text)]
