"""Parsing a raw column as a number, by the field's input specification. It mirrors `encode_numbers`."""

from ...sql.expressions import build_case, build_in_test
from ...sql.functions import Branches, DialectFunctions
from ...tables.values.coercion import BOOLEAN_SPELLINGS
from ..raw_values import has_number_notation, list_numeric_missing_codes
from .inputs import RawColumn

_AFFIXES = " +-−()=\"'%$¥￥€£元"
_BOUND_AFFIXES = "<>≤≥≦≧＜＞及以上下"


def _has_amount_notation(column: RawColumn) -> bool:
    """Return whether `column` is parsed for affixes. Percentages for fractions are not, inline, to stay short."""
    return has_number_notation(column.field) or (column.specification.percent == "fraction" and not column.is_inline)


def read_number(column: RawColumn) -> str:
    """Return an expression for the number in `column`: NULL for a missing value, an error for other text."""
    specification, branches = column.specification, list_number_branches(column)
    if specification.thousands == "." and specification.is_whole:  # a loader parses 7.500 as 7.5
        number = build_case([(column.functions.is_number(column.value), column.functions.to_number(column.value))])
        branches.insert(0, column.build_misload_branch(f"{number} <> ROUND({number}) AND ABS({number}) < 1000"))
    if specification.clock:
        branches += _list_clock_branches(column)
    if specification.is_flag:
        for digit in (0, 1):
            words = [column.dialect.quote_string(word) for word, value in BOOLEAN_SPELLINGS.items() if value == digit]
            branches.append((build_in_test(column.key, words), str(digit)))
    # A plain column's text is needed only where it is no number, so it needs no helper column.
    is_plain = not (_has_amount_notation(column) or specification.clock or specification.is_flag)
    value = column.build_reader(branches, f"LOWER({column.trimmed})" if is_plain else column.key)
    return column.drop_missing_codes(value, list_numeric_missing_codes(column.field), stage=3)


def list_number_branches(column: RawColumn) -> Branches:
    functions, value = column.functions, column.value
    is_number = functions.is_number(value)
    if column.specification.decimal == ",":  # the text 7.500 is not 7.5
        is_number += f" AND NOT ({functions.is_text_column(value)})"
    branches = [(is_number, functions.to_number(value)), *functions.list_typed_numbers(value)]
    has_amounts = _has_amount_notation(column) and not column.specification.clock
    return [*branches, _build_amount_branch(column)] if has_amounts else branches


def _build_amount_branch(column: RawColumn) -> tuple[str, str]:
    """Split the text into an unsigned numeral and its affixes, which give the sign, the scale and the bound."""
    functions, specification, key = column.functions, column.specification, column.key
    decimal = specification.decimal or "."
    mark, currency = "," if decimal == "." else ".", specification.currency.lower()
    text = functions.replace_substrings(key, {currency: ""} if currency not in _AFFIXES else {})
    digits = functions.trim_characters(text, _AFFIXES + "\u00a0" + _BOUND_AFFIXES * specification.bounded)
    if specification.thousands not in ("", ".", ","):
        digits = functions.replace_substrings(digits, dict.fromkeys(" \u00a0\u202f'’", mark))
    digits = column.define_helper(1, "digits", digits)
    numeral = functions.replace_substrings(digits, {mark: ""} | ({",": "."} if decimal == "," else {}))

    def contains_any(signs: str) -> str:
        return " OR ".join(functions.contains_text(key, functions.quote(sign)) for sign in signs)

    number = functions.to_number(numeral)
    if specification.percent == "fraction":  # an exponent rounds once, as in training; a division would round twice
        number = build_case(
            [(contains_any("%"), functions.to_number(functions.concat_texts(numeral, "'e-2'")))], number
        )
    has_minus = functions.contains_text(functions.replace_substrings(key, {"e-": ""}), "'-'")
    number = f"{build_case([(f'{has_minus} OR {contains_any("(−")}', '-1')], '1')} * {number}"
    if specification.bounded:
        steps = [(functions.contains_text(key, "'='"), "0"), (contains_any("<＜"), "-1"), (contains_any(">＞"), "1")]
        number += f" + {build_case(steps, '0')} * {column.dialect.format_double(specification.bound_step)}"
    return f"{functions.is_grouped(digits, mark, decimal)} AND {functions.is_number(numeral)}", number


def _list_clock_branches(column: RawColumn) -> Branches:
    functions, in_minutes = column.functions, column.specification.clock == "m:s"
    branches = functions.list_typed_durations(column.value)
    if in_minutes and column.dialect.name == "duckdb":  # its loader parses 5:30 as a time of day
        branches.append(column.build_misload_branch(f"TYPEOF({column.value}) = 'TIME' AND {column.key} IS NOT NULL"))
    clock = column.define_helper(1, "clock", strip_meridiem(column.key, functions))
    return [*branches, (functions.is_clock(clock), read_seconds(clock, column.key, functions, in_minutes))]


def strip_meridiem(text: str, functions: DialectFunctions) -> str:
    return f"TRIM({functions.replace_substrings(text, dict.fromkeys(('am', 'pm', '上午', '下午'), ''))})"


def read_seconds(clock: str, key: str, functions: DialectFunctions, in_minutes: bool = False) -> str:
    """Return the seconds of `clock`, which passes `is_clock`. `key` is the text with any am or pm still in it."""
    first, second, third = (functions.get_token(clock, ":", number) for number in (1, 2, 3))
    has_third = f"{third} <> ''"
    first, second = functions.to_number(first), functions.to_number(second)
    is_am, is_pm = (
        f"({' OR '.join(functions.contains_text(key, functions.quote(word)) for word in words)})"
        for words in (("am", "上午"), ("pm", "下午"))
    )
    hours = (
        f"({first} + {build_case([(f'{is_pm} AND {first} < 12', '12'), (f'{is_am} AND {first} = 12', '-12')], '0')})"
    )
    seconds = f"{hours} * 3600 + {second} * 60 + {build_case([(has_third, functions.to_number(third))], '0')}"
    return build_case([(has_third, seconds)], f"{first} * 60 + {second}") if in_minutes else seconds
