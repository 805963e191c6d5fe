"""The operations of formulas as PMML derived fields, one for each node of an expression.

A condition is 1, 0 or missing, and a date is in seconds since 1970. Evaluators differ on a missing argument and on an
undefined result, so a function is applied only where its arguments are present and within its domain.
"""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from math import inf
from string import ascii_lowercase, ascii_uppercase
from xml.etree.ElementTree import Element

from ...tables.formulas.compiler import (
    DAY_RANGE,
    FRACTION_SCALES,
    MAX_EXPONENT,
    MAX_TEXT_LENGTH,
    MAX_TEXT_NUMBER,
    MAX_WHOLE_NUMBER,
    MIN_MANTISSA,
    ROUNDING_HALF,
)
from ...tables.formulas.expression import Expression
from ...tables.schema import list_band_names
from . import calendar
from .expressions import Namespace, Term, apply_function, create_discretization, quote_text

_COMPARISONS = frozendict(
    {"=": "equal", "<>": "notEqual", "<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
)
_BUILT_IN = frozendict({"+": "+", "-": "-", "*": "*", "ABS": "abs"})
# These take missing arguments. Any other gives missing if one of its arguments is.
_MISSING_TOLERANT = frozenset(
    {"and", "or", "in", "case", "IF", "IS_MISSING", "COALESCE", "NULLIF"}
    | {"MIN", "MAX", "SUM", "MEAN", "CONCAT", "REPLACE"}
)
_NUMERAL = r"^\s*(-|\+)?(\d+\.?\d*|\.\d+)((e|E)(-|\+)?\d\d?)?\s*$"


def _choose_result(condition: Term, *results: Term) -> Element:
    return apply_function("if", condition, *results)


def _combine_terms(function: str, terms: list[Term]) -> Term:
    return apply_function(function, *terms) if len(terms) > 1 else terms[0]


def _compare_terms(left: Term, operator: str, right: Term) -> Element:
    return apply_function(_COMPARISONS[operator], left, right)


def _to_flag(condition: Term) -> Element:
    return _choose_result(condition, 1.0, 0.0)


def _test_presence(*names: str) -> Term:
    return _combine_terms("and", [apply_function("isNotMissing", name) for name in names])


def _fill_missing(name: str, default: Term) -> Element:
    return _choose_result(_test_presence(name), name, default)


def _count_flags(names: tuple[str, ...], value: float) -> Term:
    return _combine_terms(
        "sum", [_choose_result(_test_presence(name), _to_flag(_compare_terms(name, "=", value)), 0.0) for name in names]
    )


def _replace_pattern(text: Term, pattern: str, replacement: str) -> Element:
    return apply_function("replace", text, quote_text(pattern), quote_text(replacement))


def _match_pattern(text: Term, pattern: str) -> Element:
    return apply_function("matches", text, quote_text(pattern))


def _escape_pattern(text: Term) -> Element:
    """Return `text` as a regular expression, or a replacement, that stands for itself."""
    return _replace_pattern(text, r"(\W)", r"\\$1")


class OperationWriter:
    """Defines the fields of the formula `name`. `fields` has the PMML field for each field that it reads."""

    def __init__(self, namespace: Namespace, name: str, fields: Mapping[str, str]) -> None:
        self.namespace, self.name, self.fields = namespace, name, fields
        self._node: Expression

    def _define_step(self, term: Term, data_type: str = "double") -> str:
        return self.namespace.define_field(f"{self.name} step", term, data_type)

    def define_expression(self, node: Expression) -> str:
        """Return the name of a field that has the value of `node`."""
        data_type = "string" if node.type == "text" else "double"
        if node.operator == "field":
            return self.fields[str(node.value)]
        if node.is_constant:
            return self.namespace.define_constant(node.value, data_type)
        arguments = [self.define_expression(argument) for argument in node.arguments]
        self._node = node
        term = self._build_term(node.operator, arguments)
        is_strict = node.operator not in _MISSING_TOLERANT
        return self._define_step(_choose_result(_test_presence(*arguments), term) if is_strict else term, data_type)

    def _build_term(self, operator: str, arguments: list[str]) -> Term:
        if operator in _COMPARISONS:
            return _to_flag(_compare_terms(arguments[0], operator, arguments[1]))
        if operator in _BUILT_IN:
            return apply_function(_BUILT_IN[operator], *arguments)
        build: Callable[..., Term] = getattr(
            self, "_build_quotient" if operator == "/" else f"_build_{operator.lower()}"
        )
        return build(*arguments)

    def _get_count(self, index: int) -> int:
        return int(self._node.arguments[index].value or 0) if index < len(self._node.arguments) else 0

    def _define_if_present(self, names: tuple[str, ...], term: Term, data_type: str = "double") -> str:
        return self._define_step(_choose_result(_test_presence(*names), term), data_type)

    # Conditions and missing values

    def _build_to_number(self, flag: str) -> Term:
        return flag

    def _build_not(self, flag: str) -> Term:
        return apply_function("-", 1.0, flag)

    def _combine_flags(self, flags: tuple[str, ...], decisive: float) -> Term:
        otherwise = _choose_result(_test_presence(*flags), 1 - decisive)
        return _choose_result(_compare_terms(_count_flags(flags, decisive), ">", 0.0), decisive, otherwise)

    def _build_and(self, *flags: str) -> Term:
        return self._combine_flags(flags, 0.0)

    def _build_or(self, *flags: str) -> Term:
        return self._combine_flags(flags, 1.0)

    def _build_in(self, value: str, *items: str) -> Term:
        flags = [self._define_if_present((value, item), _to_flag(_compare_terms(value, "=", item))) for item in items]
        return self._build_or(*flags)

    def _build_is_missing(self, value: str) -> Term:
        return _choose_result(_test_presence(value), 0.0, 1.0)

    def _select_first(self, branches: list[tuple[Term, str]], default: str) -> str:
        """Each branch is a field of its own, since XML parsers limit the depth."""
        data_type = "string" if self._node.type == "text" else "double"
        for condition, result in reversed(branches):
            default = self._define_step(_choose_result(condition, result, default), data_type)
        return default

    def _build_coalesce(self, *values: str) -> Term:
        return self._select_first([(_test_presence(value), value) for value in values[:-1]], values[-1])

    def _build_nullif(self, value: str, other: str) -> Term:
        return _choose_result(
            _test_presence(value, other), _choose_result(_compare_terms(value, "<>", other), value), value
        )

    def _build_if(self, flag: str, *results: str) -> Term:
        return _choose_result(_test_presence(flag), _choose_result(_compare_terms(flag, "=", 1.0), *results))

    def _build_case(self, *arguments: str) -> Term:
        count = len(arguments) // 2
        conditions = [_compare_terms(_fill_missing(flag, 0.0), "=", 1.0) for flag in arguments[:count]]
        return self._select_first(list(zip(conditions, arguments[count:-1], strict=True)), arguments[-1])

    def _build_band(self, value: str, *_cuts: str) -> Term:
        cuts = [float(cut.value or 0) for cut in self._node.arguments[1:]]
        bins = zip([-inf, *cuts], [*cuts, inf], list_band_names(cuts), strict=True)
        return self._define_step(create_discretization(value, bins), "string")

    # Numbers

    def _build_quotient(self, dividend: Term, divisor: Term) -> Term:
        return _choose_result(_compare_terms(divisor, "<>", 0.0), apply_function("/", dividend, divisor))

    def _build_negate(self, value: str) -> Term:
        return apply_function("-", 0.0, value)

    def _select_extreme(self, operator: str, values: tuple[str, ...]) -> Term:
        def select_better(first: str, second: str) -> str:
            better = _choose_result(_compare_terms(first, operator, second), first, second)
            return self._define_step(
                _choose_result(_test_presence(first, second), better, _fill_missing(first, second))
            )

        return reduce(select_better, values)

    def _build_min(self, *values: str) -> Term:
        return self._select_extreme("<", values)

    def _build_max(self, *values: str) -> Term:
        return self._select_extreme(">", values)

    def _sum_present(self, values: tuple[str, ...]) -> tuple[Term, Term]:
        total = apply_function("sum", *(_fill_missing(value, 0.0) for value in values))
        return total, self._define_step(apply_function("sum", *(_to_flag(_test_presence(value)) for value in values)))

    def _build_sum(self, *values: str) -> Term:
        total, count = self._sum_present(values)
        return _choose_result(_compare_terms(count, ">", 0.0), total)

    def _build_mean(self, *values: str) -> Term:
        return self._build_quotient(*self._sum_present(values))

    def _build_floor(self, value: Term) -> Term:
        return calendar.round_down(value)

    def _build_ceiling(self, value: str) -> Term:
        return self._build_negate(self._define_if_present((value,), calendar.round_down(self._build_negate(value))))

    def _apply_sign(self, value: str, magnitude: Term) -> Term:
        return apply_function("*", _choose_result(_compare_terms(value, "<", 0.0), -1.0, 1.0), magnitude)

    def _build_round(self, value: str, _decimals: str = "") -> Term:
        decimals = self._get_count(1)
        scale, (multiply, divide) = 10.0 ** abs(decimals), "*/" if decimals >= 0 else "/*"
        scaled = apply_function("+", apply_function(multiply, apply_function("abs", value), scale), ROUNDING_HALF)
        return apply_function(divide, self._apply_sign(value, calendar.round_down(scaled)), scale)

    def _build_mod(self, dividend: str, divisor: str) -> Term:
        multiple = apply_function("*", divisor, calendar.round_down(apply_function("/", dividend, divisor)))
        return _choose_result(_compare_terms(divisor, "<>", 0.0), apply_function("-", dividend, multiple))

    def _build_sqrt(self, value: str) -> Term:
        return _choose_result(_compare_terms(value, ">=", 0.0), apply_function("sqrt", value))

    def _build_ln(self, value: str) -> Term:
        return _choose_result(_compare_terms(value, ">", 0.0), apply_function("ln", value))

    def _build_log10(self, value: str) -> Term:
        return _choose_result(_compare_terms(value, ">", 0.0), apply_function("log10", value))

    def _build_exp(self, value: str) -> Term:
        return _choose_result(
            _compare_terms(apply_function("abs", value), "<=", float(MAX_EXPONENT)), apply_function("exp", value)
        )

    def _build_power(self, base: str, exponent: str) -> Term:
        logarithm = apply_function("*", exponent, apply_function("ln", apply_function("abs", base)))
        is_real = apply_function(
            "or", _compare_terms(base, ">", 0.0), _compare_terms(exponent, "=", calendar.round_down(exponent))
        )
        is_defined = apply_function(
            "and", is_real, _compare_terms(apply_function("abs", logarithm), "<=", float(MAX_EXPONENT))
        )
        power = _choose_result(is_defined, apply_function("pow", base, exponent))
        return _choose_result(
            _compare_terms(base, "=", 0.0), _choose_result(_compare_terms(exponent, ">", 0.0), 0.0), power
        )

    # Text. Regular expressions count characters, where PMML's own functions may count UTF-16 units.

    def _extract_group(self, text: str, pattern: str) -> Term:
        """Return the first group of `pattern`, which must match all of `text`; missing if it does not."""
        return _choose_result(
            _match_pattern(text, f"(?s)^{pattern}$"), _replace_pattern(text, f"(?s)^{pattern}$", "$1")
        )

    def _build_left(self, text: str, _count: str) -> Term:
        return self._extract_group(text, f"(.{{1,{self._get_count(1)}}}).*")

    def _build_right(self, text: str, _count: str) -> Term:
        return self._extract_group(text, f".*?(.{{1,{self._get_count(1)}}})")

    def _build_mid(self, text: str, _start: str, _count: str) -> Term:
        return self._extract_group(text, f".{{{self._get_count(1) - 1}}}(.{{1,{self._get_count(2)}}}).*")

    def _build_trim(self, text: str) -> Term:
        return self._extract_group(text, r"(?U)\s*(\S.*?)\s*")

    def _build_length(self, text: Term) -> Term:
        return apply_function("stringLength", _replace_pattern(text, "(?s).", "x"))

    def _convert_letters(self, text: Term, old: str, new: str) -> Term:
        return reduce(lambda term, pair: _replace_pattern(term, *pair), zip(old, new, strict=True), text)

    def _build_upper(self, text: str) -> Term:
        return self._convert_letters(text, ascii_lowercase, ascii_uppercase)

    def _build_lower(self, text: str) -> Term:
        return self._convert_letters(text, ascii_uppercase, ascii_lowercase)

    def _limit_length(self, term: Term) -> Term:
        text = self._define_step(term, "string")
        return _choose_result(
            _test_presence(text), _choose_result(_match_pattern(text, f"(?s)^.{{1,{MAX_TEXT_LENGTH}}}$"), text)
        )

    def _build_replace(self, text: str, old: str, new: str) -> Term:
        pattern = apply_function("concat", quote_text("()"), _escape_pattern(old))  # the empty group stands for no text
        replacement = _choose_result(_test_presence(new), _escape_pattern(new), quote_text("$1"))
        return self._limit_length(
            _choose_result(_test_presence(text, old), apply_function("replace", text, pattern, replacement), text)
        )

    def _build_concat(self, *texts: str) -> Term:
        def join_texts(first: str, second: str) -> str:
            joined = _choose_result(
                _test_presence(first, second), apply_function("concat", first, second), _fill_missing(first, second)
            )
            return self._define_step(joined, "string")

        return self._limit_length(reduce(join_texts, texts))

    def _find_part(self, text: str, before: str, part: str, after: str) -> Term:
        pattern = apply_function(
            "concat", quote_text(f"(?s)^{before}"), _escape_pattern(part), quote_text(rf"{after}\z")
        )
        return _to_flag(apply_function("matches", text, pattern))

    def _build_contains(self, text: str, part: str) -> Term:
        return self._find_part(text, ".*", part, ".*")

    def _build_starts_with(self, text: str, prefix: str) -> Term:
        return self._find_part(text, "", prefix, ".*")

    def _build_ends_with(self, text: str, suffix: str) -> Term:
        return self._find_part(text, ".*", suffix, "")

    def _build_number(self, text: str) -> Term:
        return _choose_result(_match_pattern(text, _NUMERAL), apply_function("trimBlanks", text))

    def _format_whole_number(self, value: str, max_value: int = MAX_WHOLE_NUMBER) -> Term:
        """Return the digits of `value`, which is from 0 to `max_value`."""
        digits = []  # evaluators differ on formatNumber
        for power in reversed(range(len(str(max_value)))):
            term = calendar.take_remainder(calendar.divide(value, 10**power), 10)
            bins = [(digit, digit, str(digit)) for digit in range(10)]
            digits.append(
                self._define_step(create_discretization(self._define_if_present((value,), term), bins), "string")
            )
        return _replace_pattern(apply_function("concat", *digits), r"^0*(\d+)$", "$1")

    def _split_exponent(self, value: str) -> tuple[str, str]:
        """Return the magnitude of `value` and missing; beyond `MAX_WHOLE_NUMBER`, its mantissa and exponent of 10."""
        size = self._define_if_present((value,), apply_function("abs", value))
        is_large = _compare_terms(size, ">", float(MAX_WHOLE_NUMBER))
        is_finite = _compare_terms(size, "<=", MAX_TEXT_NUMBER)
        large = self._define_if_present((size,), _choose_result(apply_function("and", is_large, is_finite), size))
        define = partial(self._define_if_present, (large,))
        nearest = define(calendar.round_down(apply_function("+", apply_function("log10", large), 0.5)))
        is_below = _compare_terms(apply_function("/", large, apply_function("pow", 10.0, nearest)), "<", MIN_MANTISSA)
        exponent = define(apply_function("-", nearest, _to_flag(is_below)))
        mantissa = define(apply_function("/", large, apply_function("pow", 10.0, exponent)))
        return self._define_if_present((size,), _choose_result(is_large, mantissa, size)), exponent

    def _build_text(self, value: str) -> Term:
        magnitude, exponent = self._split_exponent(value)
        define = partial(self._define_if_present, (magnitude,))
        scale: Term = 1.0
        for limit, factor in reversed(FRACTION_SCALES):
            scale = _choose_result(_compare_terms(magnitude, "<=", limit), factor, scale)
        scale, floor = define(scale), define(calendar.round_down(magnitude))
        scaled = apply_function("*", apply_function("-", magnitude, floor), scale)
        units = define(calendar.round_down(apply_function("+", scaled, 0.5)))
        whole = self._format_whole_number(
            define(apply_function("+", floor, _to_flag(_compare_terms(units, "=", scale))))
        )
        decimals = self._format_whole_number(define(apply_function("+", scale, units)))  # after one more digit
        joined = apply_function("concat", whole, quote_text("."), decimals)
        text = define(_replace_pattern(_replace_pattern(joined, r"\.\d", "."), r"^(.*?)\.?0*$", "$1"), "string")
        scientific = apply_function("concat", text, quote_text("E+"), self._format_whole_number(exponent, 999))
        text = define(_choose_result(_test_presence(exponent), scientific, text), "string")
        is_negative = apply_function(
            "and", _compare_terms(value, "<", 0.0), _compare_terms(text, "<>", quote_text("0"))
        )
        signed = _choose_result(is_negative, apply_function("concat", quote_text("-"), text), text)
        return _choose_result(_test_presence(text), signed)

    # Dates

    def _define_calendar(self, *names: str) -> calendar.Calendar:
        return calendar.Calendar(lambda term: self._define_if_present(names, term))

    def _build_date(self, text: str) -> Term:
        padded = _replace_pattern(text, r"(-|/|\.)([1-9])(?!\d)", "0$2")
        digits = self._define_if_present((text,), _replace_pattern(padded, r"()(-|/|\.)", "$1"), "string")
        number = self._define_if_present((digits,), _choose_result(_match_pattern(digits, r"^(?!0)\d{8}$"), digits))
        return _choose_result(_test_presence(number), self._define_calendar(number).parse_number(number))

    def _build_year(self, seconds: str) -> Term:
        return self._define_calendar(seconds).split_date(seconds).year

    def _build_month(self, seconds: str) -> Term:
        return self._define_calendar(seconds).split_date(seconds).month

    def _build_day(self, seconds: str) -> Term:
        return self._define_calendar(seconds).split_date(seconds).day

    def _build_quarter(self, seconds: str) -> Term:
        return calendar.divide(apply_function("+", self._build_month(seconds), 2.0), 3)

    def _build_weekday(self, seconds: str) -> Term:
        days_since_monday = apply_function("+", calendar.count_days(seconds), 3.0)
        return apply_function("+", calendar.take_remainder(days_since_monday, 7), 1.0)

    def _build_hour(self, seconds: str) -> Term:
        return calendar.take_remainder(calendar.divide(seconds, 3600), 24)

    def _build_add_days(self, seconds: str, days: str) -> Term:
        day = apply_function("+", calendar.count_days(seconds), days)
        low, high = map(float, DAY_RANGE)
        offset = calendar.round_down(apply_function("+", apply_function("*", days, 86_400.0), 0.5))
        is_in_range = apply_function("and", _compare_terms(day, ">=", low), _compare_terms(day, "<=", high))
        return _choose_result(is_in_range, apply_function("+", seconds, offset))

    def _build_days_between(self, start: str, end: str) -> Term:
        return apply_function("-", calendar.count_days(end), calendar.count_days(start))

    def _count_periods(self, start: str, end: str, month_count: int) -> Term:
        """A month has 32 slots here, so days only break ties."""
        split_date = self._define_calendar(start, end).split_date
        slots = [calendar.add_products(zip(split_date(value), (384, 32, 1), strict=True)) for value in (end, start)]
        difference = self._define_if_present((start, end), apply_function("-", *slots))
        return self._apply_sign(difference, calendar.divide(apply_function("abs", difference), 32 * month_count))

    def _build_months_between(self, start: str, end: str) -> Term:
        return self._count_periods(start, end, 1)

    def _build_years_between(self, start: str, end: str) -> Term:
        return self._count_periods(start, end, 12)
