"""PMML fields that convert a raw value to the model's input, by the field's input specification."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ...messages import _
from ...tables.schema import Field, format_label
from ...tables.values.coercion import BOOLEAN_SPELLINGS, list_missing_codes
from ..raw_values import encode_values, find_numbers, has_number_notation, list_numeric_missing_codes, list_spellings
from .expressions import Namespace, Term, apply_function, create_element, flag_values, quote_text

_MISSING_WORDS = ("", " ", "NA", "NaN", "Infinity", "-Infinity")
_AFFIXES = " \u00a0-+−()=\"'%$¥￥€£元"
_BOUND_AFFIXES = "<>≤≥≦≧＜＞及以上下"
_MERIDIEM = "am|pm|上午|下午"
_SIXTIETHS = r"(?:0|1|2|3|4|5)\d(?:\.\d+)?"
_CLOCK = rf"^(\d+):({_SIXTIETHS})(?::({_SIXTIETHS}))?$"


class InputField(NamedTuple):
    name: str  # of the field that conditions test: the data field, or one derived from it
    codes: dict[str, int]  # of a category field: each value that the tested field can have, and its category


def create_data_field(field: Field, is_text: bool, values: list[Element]) -> Element:
    optype, data_type = ("categorical", "string") if is_text else ("continuous", "double")
    display_attributes = {"displayName": f"{field.name} (seconds since 1970)"} if field.kind == "date" else {}
    return create_element("DataField", values, name=field.name, optype=optype, dataType=data_type, **display_attributes)


def is_parsed_from_text(field: Field) -> bool:
    """Return whether `field` is a number that the document parses from text, because training had it so."""
    return field.kind == "number" and (has_number_notation(field) or field.specification.clock is not None)


def create_input_field(field: Field) -> Element:
    """Return the DataField of a column. A number is text if training had a notation; other text is invalid there."""
    if field.is_categorical:
        return create_data_field(field, True, [])
    is_text = is_parsed_from_text(field)
    words = [*_MISSING_WORDS, *field.specification.missing_words, *list_missing_codes(field)]
    if not is_text:
        words = [word for word in words if field.kind == "number" or not re.search(r"\d", word)]
        words += [repr(code).removesuffix(".0") for code in list_numeric_missing_codes(field)]
    missing = [create_element("Value", value=word, property="missing") for word in dict.fromkeys(words)]
    return create_data_field(field, is_text, missing)


def define_input(field: Field, namespace: Namespace) -> InputField:
    return define_category(field, namespace) if field.is_categorical else define_number(field, namespace)


def define_if_present(field: Field, namespace: Namespace, suffix: str, term: Term, data_type: str = "double") -> str:
    """Define a field for `term` that is missing where `field` is. JPMML's functions reject a missing argument."""
    return namespace.define_field(
        f"{field.name} {suffix}", apply_function("if", apply_function("isNotMissing", field.name), term), data_type
    )


def define_category(field: Field, namespace: Namespace) -> InputField:
    """Define the input as trimmed, lowercase text, unless that merges categories. An unseen value is missing."""
    spellings = list_spellings(field)
    numerals = [form for number in find_numbers(spellings) for form in (format_label(number), repr(number))]
    spellings = encode_values([*spellings, *numerals], field)
    trimmed = apply_function("trimBlanks", field.name)
    forms: list[tuple[Term, dict[str, str]]] = [
        (apply_function("lowercase", trimmed), {text: text.strip().lower() for text in spellings}),
        (trimmed, {text: text.strip() for text in spellings}),
        (field.name, {text: text for text in spellings}),
    ]
    for expression, keys in forms:  # noqa: B007 (the first form that merges no categories is used below)
        codes_by_key = defaultdict(set)
        for text, code in spellings.items():
            codes_by_key[keys[text]].add(code)
        if all(len(codes) == 1 for codes in codes_by_key.values()):
            break
    key_codes = {key: code for key, (code,) in codes_by_key.items() if code >= 0}
    define = partial(define_if_present, field, namespace)
    key = define("text", expression, "string")
    is_known = apply_function("greaterThan", flag_values(key, list(key_codes) or [""]), 0.0)
    tested = define("category", apply_function("if", is_known, key), "string")
    return InputField(tested, key_codes)


def drop_missing_ranges(name: str, ranges: Sequence[tuple[float, float]], field: Field, namespace: Namespace) -> str:
    """Return a field that equals the PMML field `name`, which holds `field`, except in the inclusive `ranges`."""
    if not ranges:
        return name
    outside = [
        apply_function("or", apply_function("lessThan", name, low), apply_function("greaterThan", name, high))
        for low, high in ranges
    ]
    is_valid = apply_function("and", *outside) if len(outside) > 1 else outside[0]
    value = apply_function("if", apply_function("isNotMissing", name), apply_function("if", is_valid, name))
    return namespace.define_field(f"{field.name} value", value)


def define_number(field: Field, namespace: Namespace) -> InputField:
    name, ranges = field.name, list(field.specification.missing_ranges)
    if is_parsed_from_text(field):
        name = _define_parsed_number(field, namespace)
        ranges += [(code, code) for code in list_numeric_missing_codes(field)]
    return InputField(drop_missing_ranges(name, ranges, field, namespace), {})


def _build_alternation(characters: str) -> str:
    """Return a pattern for one of `characters`, without those that `quote_text` must avoid."""
    escaped = (rf"\x{ord(character):02x}" if character in '<>&]"' else re.escape(character) for character in characters)
    return f"(?:{'|'.join(escaped)})"


def _match_pattern(text: Term, pattern: str) -> Element:
    """Test `text` against `pattern`, anchored at both ends since evaluators differ on partial matches."""
    return apply_function("matches", text, quote_text(f"^(?:{pattern})$"))


def _replace_pattern(text: Term, pattern: str, replacement: str) -> Element:
    if not replacement:  # pypmml reads an empty constant as missing, so an empty group replaces it
        pattern, replacement = f"()(?:{pattern})", "$1"
    return apply_function("replace", text, quote_text(pattern), quote_text(replacement))


def _define_parsed_number(field: Field, namespace: Namespace) -> str:
    """Split the text into an unsigned numeral and its affixes, which give the sign, the scale and the bound."""
    specification, define = field.specification, partial(define_if_present, field, namespace)
    text = define("text", apply_function("lowercase", apply_function("trimBlanks", field.name)), "string")
    is_comma = specification.decimal == ","
    point, mark = "," if is_comma else r"\.", _build_alternation(("." if is_comma else ",") + " '’\u00a0\u202f")
    currency = re.escape(specification.currency.lower()) + "|" if specification.currency else ""
    affixes = f"(?:{currency}{_build_alternation(_AFFIXES + _BOUND_AFFIXES * specification.bounded)})+"
    digits = define("digits", _replace_pattern(text, f"^{affixes}|{affixes}$", ""), "string")
    whole = rf"(\d+|(?!0)\d\d?\d?({mark}\d\d\d?)*{mark}\d\d\d)"
    is_amount = _match_pattern(digits, rf"({whole}({point}\d*)?|{point}\d+)(e(-|\+)?\d+)?")
    numeral = _replace_pattern(_replace_pattern(digits, mark, ""), ",", ".")
    if specification.percent == "fraction":  # an exponent rounds once, as in training; a division would round twice
        numeral = apply_function(
            "if", _match_pattern(text, ".*%.*"), apply_function("concat", numeral, quote_text("e-2")), numeral
        )
    magnitude = define("magnitude", apply_function("if", is_amount, numeral))
    value = apply_function(
        "*",
        magnitude,
        apply_function("if", _match_pattern(_replace_pattern(text, "e-", ""), r".*(-|−|\().*"), -1.0, 1.0),
    )
    if specification.bounded:
        is_below, is_above = (_match_pattern(text, f"{_build_alternation(signs)}(?!=).*") for signs in ("<＜", ">＞"))
        step = specification.bound_step
        value = apply_function(
            "+", value, apply_function("if", is_below, -step, apply_function("if", is_above, step, 0.0))
        )
    branches: list[tuple[Element, Term]] = [(is_amount, value)]
    if specification.clock:
        branches.append(_build_clock_branch(field, text, namespace))
    if specification.is_flag:
        for digit in (0, 1):
            words = "|".join(word for word, truth in BOOLEAN_SPELLINGS.items() if truth == digit)
            branches.append((_match_pattern(text, words), float(digit)))
    # Text that is converted to a double is an error that quotes it.
    message = re.sub(r"[&<>\]]", "_", _("Cannot read {name} as a number", name=field.name))
    error = apply_function("concat", quote_text(f"Ponkan: {message}: "), field.name)
    fallback = [] if specification.strays_missing else [error]
    for condition, result in reversed(branches):
        fallback = [apply_function("if", condition, result, *fallback)]
    return define("number", fallback[0])


def _build_clock_branch(field: Field, text: str, namespace: Namespace) -> tuple[Element, Term]:
    define = partial(define_if_present, field, namespace)
    clock = define("clock", _replace_pattern(text, rf"\s*({_MERIDIEM})\s*", ""), "string")
    is_clock = _match_pattern(clock, _CLOCK)
    first, second, third = (
        define(f"part {group}", apply_function("if", is_clock, _replace_pattern(clock, _CLOCK, f"0${group}")))
        for group in (1, 2, 3)
    )
    pm_offset = apply_function("if", _match_pattern(text, ".*(pm|下午).*"), 12.0, 0.0)
    twelve_hour_value = apply_function(
        "+", apply_function("if", apply_function("equal", first, 12.0), 0.0, first), pm_offset
    )
    hours = apply_function("if", _match_pattern(text, f".*({_MERIDIEM}).*"), twelve_hour_value, first)
    seconds = apply_function("sum", apply_function("*", hours, 3600.0), apply_function("*", second, 60.0), third)
    if field.specification.clock == "m:s":
        seconds = apply_function(
            "if",
            _match_pattern(clock, ".*:.*:.*"),
            seconds,
            apply_function("+", apply_function("*", first, 60.0), second),
        )
    return is_clock, seconds
