"""Parsing a raw column as free text: a key, a related table's value, or a formula's input."""

from ...sql.expressions import build_case, build_in_test
from ...tables.formulas import primitives
from ...tables.formulas.sources import list_missing_texts
from ..raw_values import find_numbers
from .category_inputs import CategoryReader
from .inputs import RawColumn

_MAX_EXACT_INTEGER = 2**53  # of a double


def define_plain_text(column: RawColumn) -> str:
    """Define the text in `column` as `trim_texts` gives it, and a whole number without decimals; stages 0 and 1."""
    functions, dialect = column.functions, column.dialect
    text = column.define_helper(0, "trimmed", column.trimmed)
    number, length = functions.to_number(text), primitives.count_characters(dialect, text)
    is_float = f"NOT ({functions.is_text_column(column.value)}) AND {text} LIKE '%.%' AND {functions.is_number(text)}"
    float_branches = [
        (f"ABS({number}) >= {_MAX_EXACT_INTEGER}", functions.to_text(column.build_misload_error())),
        (f"{number} = FLOOR({number})", primitives.format_whole_number(dialect, number)),
    ]
    quoted_digits = [functions.quote(f"'{digit}") for digit in range(10)]
    branches = [
        (is_float, build_case(float_branches, text)),
        (f"{text} LIKE {functions.quote('="%"')}", f"TRIM(SUBSTR({text}, 3, {length} - 3))"),
        (build_in_test(f"SUBSTR({text}, 1, 2)", quoted_digits), f"SUBSTR({text}, 2)"),
    ]
    return column.define_helper(1, "plain", build_case(branches, text))


def read_related_text(column: RawColumn) -> str:
    """Return the text in a related table's `column`: NULL for a missing word that is not one of its categories."""
    text, words = define_plain_text(column), [*map(column.functions.quote, column.field.categories)]
    tests = [column.is_present(f"LOWER({text})"), *([build_in_test(text, words)] if words else [])]
    return column.functions.to_ordered_text(build_case([(" OR ".join(tests), text)]))


def read_source_text(column: RawColumn) -> str:
    """Return a formula's input from `column`, as `read_source` does: its category, or else the text itself."""
    functions, field = column.functions, column.field
    text, codes = define_plain_text(column), list_missing_texts(field)
    branches = []
    if codes:
        keys = [functions.quote(column.fold_case(code.strip())) for code in codes]
        branches.append((build_in_test(f"LOWER({text})", keys), "NULL"))
    if numbers := [*map(column.dialect.format_threshold, find_numbers(map(str.strip, codes)))]:
        number = build_case([(functions.is_number(text), functions.to_number(text))])
        branches.append((build_in_test(number, numbers), "NULL"))
    value = build_case([*branches, (column.is_present(f"LOWER({text})"), _restore_zeros(column, text))])
    if field.categories:
        value = f"COALESCE({CategoryReader(column).read_category()}, {value})"
    return functions.to_ordered_text(value)


def _restore_zeros(column: RawColumn, text: str) -> str:
    """Return `text`, which is no category, with the leading zeros that a numeric column lost.

    If the categories with such zeros differ in width from the others, the zeros are unknown and the query stops.
    """
    functions, codes = column.functions, [name for name in column.field.categories if name.isdecimal()]
    if column.dialect.name == "hive" or not any(code.startswith("0") and code != "0" for code in codes):
        return text
    restored = functions.to_text(column.build_misload_error())
    if len(widths := set(map(len, codes))) == 1:
        width = widths.pop()
        padded = f"SUBSTR({functions.concat_texts(functions.quote('0' * width), text)}, LENGTH({text}) + 1)"
        restored = build_case([(f"LENGTH({text}) < {width}", padded)], text)
    return build_case([(functions.is_text_column(column.value), text)], restored)
