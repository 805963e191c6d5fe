"""A typed `Expression` as SQL, with the same result in every dialect.

Numbers are doubles. An undefined operation gives NULL and never an error, and so does empty text. A value that is
used twice becomes a helper column, so the query grows linearly with the formula.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from ...sql.expressions import build_case, build_conjunction, build_in_test, build_sum
from ...sql.functions import get_functions
from ...sql.query import DATETIME, DOUBLE, TEXT, Query
from ..schema import list_band_names
from . import primitives
from .expression import Expression, ValueType

_SQL_TYPES = frozendict(number=DOUBLE, text=TEXT, date=DATETIME)
MAX_TEXT_LENGTH = 1_000  # of a joined or replaced text, which a chain of formulas could otherwise double each time
_MAX_INLINE_DEPTH = 10  # SQLite's parser has a small stack
MAX_EXPONENT = 700  # of e: a larger result overflows a double
MAX_WHOLE_NUMBER = 2**53
MAX_TEXT_NUMBER = 1e308  # excludes infinity
MIN_MANTISSA = 1 - 5e-16  # the least number that rounds to 1 at 15 decimals
ROUNDING_HALF = 0.500000001  # 2.675 is slightly less as a double, and must still round up
# (magnitude, scale): up to that magnitude, a fraction times the scale has the rest of 15 significant digits
FRACTION_SCALES = tuple((10.0**power, 10.0 ** (15 - power)) for power in range(15))
DAY_RANGE = (-135_000, 2_932_000)  # from 1970: about the years 1600 to 9997
_FIRST_MONDAY = 4 * 86_400.0


class SqlValue(NamedTuple):
    """An SQL expression that needs no parentheses, and the last step of the `Query` whose columns it reads."""

    text: str
    step: int


class FormulaCompiler:
    """Compiles expressions into `query`. `fields` has the SQL for each field: a double, a timestamp or trimmed text.

    Helper columns go into the steps after `first_step`, or after those of the fields that they read.
    """

    def __init__(self, query: Query, fields: Mapping[str, SqlValue], first_step: int = 0) -> None:
        self.query, self.fields, self.first_step = query, fields, first_step
        self.dialect, self.functions = query.dialect, get_functions(query.dialect)
        self._helpers: dict[str, SqlValue] = {}

    def compile_expression(self, expression: Expression, depth: int = 0) -> SqlValue:
        if expression.operator == "field":
            return self.fields[str(expression.value)]
        if expression.is_constant:
            return SqlValue(self.format_constant(expression.value, expression.type), self.first_step)
        depth = (depth + 1) % _MAX_INLINE_DEPTH
        arguments = [self.compile_expression(argument, depth) for argument in expression.arguments]
        operation = _Operation(self, expression, max(argument.step for argument in arguments))
        result = SqlValue(operation.build_sql([argument.text for argument in arguments]), operation.step)
        return result if depth else self.define_helper(result, expression.type)

    def define_helper(self, value: SqlValue, value_type: ValueType, name_hint: str = "formula") -> SqlValue:
        """Return a reference to `value`, which the query then evaluates once."""
        if value.text.isidentifier() or value in self.fields.values():
            return value
        if value_type == "boolean":  # MySQL's helper columns cannot hold a condition
            flag = self.define_helper(value._replace(text=self.build_flag(value.text)), "number", name_hint)
            return flag._replace(text=f"({flag.text} = 1)")
        if value.text not in self._helpers:
            name = self.query.define_helper(value.step + 1, name_hint, value.text, _SQL_TYPES[value_type])
            self._helpers[value.text] = SqlValue(name, value.step + 1)
        return self._helpers[value.text]

    def build_flag(self, condition: str) -> str:
        one, zero = (self.format_constant(value, "number") for value in (1.0, 0.0))
        return build_case([("TRUE", one), ("FALSE", zero)], subject=condition)

    def format_constant(self, value: str | float | None, value_type: ValueType) -> str:
        if value is None:  # a bare NULL has no type, which some functions need
            example = (
                "1 = 1"
                if value_type == "boolean"
                else self.format_constant("" if value_type == "text" else 0.0, value_type)
            )
            return build_case([("1 = 0", example)])
        if isinstance(value, str):
            return self.dialect.quote_string(value)
        if value_type == "date":
            literal = self.dialect.format_timestamp(value)
            return self.functions.to_timestamp(literal) if self.dialect.name == "mysql" else literal
        return primitives.format_number(self.dialect, value)


class _Operation:
    """The SQL of one node. The method `_build_<name>` takes the SQL of the arguments of the function <name>."""

    def __init__(self, compiler: FormulaCompiler, node: Expression, step: int) -> None:
        self.compiler, self.node, self.step = compiler, node, step
        self.dialect, self.functions = compiler.dialect, compiler.functions
        self._constants = {
            compiler.format_constant(item.value, item.type) for item in node.arguments if item.is_constant
        }

    def build_sql(self, arguments: list[str]) -> str:
        match operator := self.node.operator:
            case "+" | "-" | "*" | "and" | "or":
                return f"({f' {operator.upper()} '.join(arguments)})"
            case "/":
                return self._divide(*arguments)
            case "=" | "<>" | "<" | "<=" | ">" | ">=":
                return f"({self._make_exact(arguments[0])} {operator} {arguments[1]})"
            case "ABS":
                return f"ABS({arguments[0]})"
            case "COALESCE":
                return f"COALESCE({', '.join(arguments)})"
            case "YEAR" | "MONTH" | "DAY" | "HOUR":
                return primitives.extract_date_part(self.dialect, operator, arguments[0])
        build: Callable[..., str] = getattr(self, f"_build_{operator.lower()}")
        return build(*arguments)

    def _bind(self, text: str, value_type: ValueType = "number") -> str:
        """Return a reference to `text` that can be repeated."""
        if text in self._constants:
            return text
        value = self.compiler.define_helper(SqlValue(text, self.step), value_type)
        self.step = max(self.step, value.step)
        return value.text

    def _format(self, value: float) -> str:
        return primitives.format_number(self.dialect, float(value))

    def _get_count(self, index: int) -> int:
        return int(self.node.arguments[index].value or 0) if index < len(self.node.arguments) else 0

    # Conditions and missing values

    def _make_exact(self, value: str) -> str:
        """Return the first argument, `value`, in a form that is compared exactly."""
        is_collated = self.node.arguments[0].type == "text" and self.dialect.name == "mysql"
        return self.functions.to_exact_text(value) if is_collated else value

    def _build_not(self, condition: str) -> str:
        return f"(NOT {condition})"

    def _build_in(self, value: str, *items: str) -> str:
        return f"({build_in_test(self._make_exact(value), items)})"

    def _build_to_number(self, condition: str) -> str:
        return self.compiler.build_flag(condition)

    def _build_is_missing(self, value: str) -> str:
        return f"({value} IS NULL)"

    def _build_nullif(self, value: str, other: str) -> str:
        value = self._bind(value, self.node.type)
        return build_case([(f"{self._make_exact(value)} = {other}", "NULL")], value)

    def _build_if(self, condition: str, *results: str) -> str:
        return self._drop_empty(build_case(zip(("TRUE", "FALSE"), results, strict=False), subject=condition))

    def _build_case(self, *arguments: str) -> str:
        count = len(arguments) // 2
        return self._drop_empty(build_case(zip(arguments[:count], arguments[count:-1], strict=True), arguments[-1]))

    def _build_band(self, value: str, *cuts: str) -> str:
        value = self._bind(value)
        names = list_band_names([float(cut.value or 0) for cut in self.node.arguments[1:]])
        conditions = [*(f"{value} <= {cut}" for cut in cuts), f"{value} > {cuts[-1]}"]
        return build_case(zip(conditions, map(self.dialect.quote_string, names), strict=True))

    # Numbers

    def _divide(self, dividend: str, divisor: str) -> str:
        return f"({dividend} / NULLIF({divisor}, 0))"

    def _build_negate(self, value: str) -> str:
        return f"({self._format(0)} - {value})"

    def _build_extreme(self, function_name: str, values: tuple[str, ...]) -> str:
        """Databases differ on a NULL among the values, so each one is replaced by the first that is present."""
        bound = [self._bind(value, self.node.type) for value in values]
        present = self._bind(f"COALESCE({', '.join(bound)})", self.node.type)
        name = function_name if self.dialect.name == "sqlite" else {"MIN": "LEAST", "MAX": "GREATEST"}[function_name]
        return f"{name}({', '.join(f'COALESCE({value}, {present})' for value in bound)})"

    def _build_min(self, *values: str) -> str:
        return self._build_extreme("MIN", values)

    def _build_max(self, *values: str) -> str:
        return self._build_extreme("MAX", values)

    def _sum_present(self, values: tuple[str, ...]) -> tuple[str, str]:
        """Return the sum and the count of the `values` that are not NULL."""
        bound = [self._bind(value) for value in values]
        total = build_sum([f"COALESCE({value}, {self._format(0)})" for value in bound])
        return f"({total})", f"({build_sum([build_case([(f'{value} IS NULL', '0')], '1') for value in bound])})"

    def _build_sum(self, *values: str) -> str:
        total, count = self._sum_present(values)
        return build_case([(f"{count} > 0", total)])

    def _build_mean(self, *values: str) -> str:
        return self._divide(*self._sum_present(values))

    def _round_with(self, function_name: str, value: str) -> str:
        """Spark's FLOOR and CEIL give 64-bit integers, so a number that is too large to have a fraction stays."""
        if self.dialect.name not in ("spark", "hive"):
            return f"{function_name}({value})"
        value = self._bind(value)
        rounded = primitives.cast_to_double(self.dialect, f"{function_name}({value})")
        return build_case([(f"ABS({value}) < {MAX_WHOLE_NUMBER}", rounded)], value)

    def _build_floor(self, value: str) -> str:
        return self._round_with("FLOOR", value)

    def _build_ceiling(self, value: str) -> str:
        return self._round_with("CEIL", value)

    def _build_round(self, value: str, _decimals: str = "") -> str:
        value, decimals = self._bind(value), self._get_count(1)
        scale, (multiply, divide) = self._format(10 ** abs(decimals)), "*/" if decimals >= 0 else "/*"
        magnitude = self._build_floor(f"(ABS({value}) {multiply} {scale} + {self._format(ROUNDING_HALF)})")
        return f"(SIGN({value}) * {magnitude} {divide} {scale})"

    def _build_mod(self, dividend: str, divisor: str) -> str:
        dividend, divisor = self._bind(dividend), self._bind(divisor)
        return f"({dividend} - {divisor} * {self._build_floor(self._divide(dividend, divisor))})"

    def _apply_within(self, function_name: str, value: str, domain: str) -> str:
        """Apply a function to `value` where it meets `domain`, such as "> 0"."""
        value = self._bind(value)
        return f"{function_name}({build_case([(f'{value} {domain}', value)])})"

    def _build_sqrt(self, value: str) -> str:
        return self._apply_within("SQRT", value, ">= 0")

    def _build_ln(self, value: str) -> str:
        return self._apply_within("LN", value, "> 0")

    def _build_log10(self, value: str) -> str:
        if self.dialect.name == "sqlite":  # its LOG10 is inexact even for 1000
            return f"ROUND({self._apply_within('LOG10', value, '> 0')}, 14)"
        return self._apply_within("LOG10", value, "> 0")

    def _build_exp(self, value: str) -> str:
        return self._apply_within("EXP", value, f"BETWEEN -{MAX_EXPONENT} AND {MAX_EXPONENT}")

    def _build_power(self, base: str, exponent: str) -> str:
        base, exponent = self._bind(base), self._bind(exponent)
        is_in_range = f"ABS({exponent} * LN(NULLIF(ABS({base}), 0))) <= {MAX_EXPONENT}"
        is_real = f"({base} > 0 OR {exponent} = FLOOR({exponent}))"
        is_defined = f"({base} = 0 AND {exponent} > 0) OR ({build_conjunction([is_real, is_in_range])})"
        return f"POWER({build_case([(is_defined, base)])}, {exponent})"

    # Text

    def _drop_empty(self, value: str) -> str:
        if self.node.type != "text":
            return value
        if self.dialect.name != "mysql":
            return f"NULLIF({value}, '')"
        value = self._bind(value, "text")  # there, spaces equal the empty text
        return build_case([(f"LENGTH({value}) > 0", value)])

    def _limit_length(self, text: str) -> str:
        text = self._bind(text, "text")
        return build_case(
            [(f"{primitives.count_characters(self.dialect, text)} BETWEEN 1 AND {MAX_TEXT_LENGTH}", text)]
        )

    def _build_left(self, text: str, _count: str) -> str:
        return self._drop_empty(f"SUBSTR({text}, 1, {self._get_count(1)})")

    def _take_suffix(self, text: str, count: str) -> str:
        length = primitives.count_characters(self.dialect, text)
        return build_case([(f"{length} > {count}", f"SUBSTR({text}, {length} - {count} + 1)")], text)

    def _build_right(self, text: str, _count: str) -> str:
        return self._drop_empty(self._take_suffix(self._bind(text, "text"), str(self._get_count(1))))

    def _build_mid(self, text: str, _start: str, _count: str) -> str:
        return self._drop_empty(f"SUBSTR({text}, {self._get_count(1)}, {self._get_count(2)})")

    def _build_length(self, text: str) -> str:
        return primitives.cast_to_double(self.dialect, primitives.count_characters(self.dialect, text))

    def _build_trim(self, text: str) -> str:
        return self._drop_empty(self.functions.trim_whitespace(text))

    def _build_upper(self, text: str) -> str:
        return primitives.convert_case(self.dialect, text, to_upper=True)

    def _build_lower(self, text: str) -> str:
        return primitives.convert_case(self.dialect, text, to_upper=False)

    def _build_replace(self, text: str, old: str, new: str) -> str:
        return self._limit_length(f"REPLACE({text}, COALESCE({old}, ''), COALESCE({new}, ''))")

    def _build_concat(self, *texts: str) -> str:
        return self._limit_length(self.functions.concat_texts(*(f"COALESCE({text}, '')" for text in texts)))

    def _build_contains(self, text: str, part: str) -> str:
        return f"({self.functions.contains_text(self._make_exact(text), part)})"

    def _build_starts_with(self, text: str, prefix: str) -> str:
        prefix = self._bind(prefix, "text")
        start = f"SUBSTR({text}, 1, {primitives.count_characters(self.dialect, prefix)})"
        return f"({self._make_exact(start)} = {prefix})"

    def _build_ends_with(self, text: str, suffix: str) -> str:
        suffix = self._bind(suffix, "text")
        end = self._take_suffix(self._bind(text, "text"), primitives.count_characters(self.dialect, suffix))
        return f"({self._make_exact(end)} = {suffix})"

    def _build_number(self, text: str) -> str:
        text = self._bind(self.functions.to_text(text), "text")
        return self.functions.to_number(build_case([(self.functions.is_number(text), text)]))

    def _split_exponent(self, value: str) -> tuple[str, str]:
        """Return the magnitude of `value` and NULL; beyond `MAX_WHOLE_NUMBER`, its mantissa and its exponent of 10."""
        is_exact, ten = f"ABS({value}) <= {MAX_WHOLE_NUMBER}", self._format(10)
        is_large = f"ABS({value}) > {MAX_WHOLE_NUMBER} AND ABS({value}) <= {self._format(MAX_TEXT_NUMBER)}"
        large = self._bind(build_case([(is_large, f"ABS({value})")]))
        nearest = self._bind(f"FLOOR(LOG10({large}) + {self._format(0.5)})")  # LOG10 is inexact near a power of 10
        is_below = f"{large} / POWER({ten}, {nearest}) < {self._format(MIN_MANTISSA)}"
        exponent = self._bind(f"{nearest} - {build_case([(is_below, '1')], '0')}")
        return self._bind(build_case([(is_exact, f"ABS({value})")], f"{large} / POWER({ten}, {exponent})")), exponent

    def _build_text(self, value: str) -> str:
        value = self._bind(value)
        magnitude, exponent = self._split_exponent(value)
        scales = [(f"{magnitude} <= {self._format(limit)}", self._format(scale)) for limit, scale in FRACTION_SCALES]
        # Databases differ in how they write a double, so its parts are written as integers.
        scale = self._bind(build_case(scales, self._format(1)))
        units = self._bind(f"FLOOR(({magnitude} - FLOOR({magnitude})) * {scale} + {self._format(0.5)})")
        whole = f"FLOOR({magnitude}) + {build_case([(f'{units} = {scale}', '1')], '0')}"
        write, functions = partial(primitives.format_whole_number, self.dialect), self.functions
        decimals = functions.concat_texts("'.'", f"SUBSTR({write(f'{scale} + {units}')}, 2)")
        return functions.concat_texts(
            build_case([(f"{value} < 0 AND {magnitude} + {units} >= 1", "'-'")], "''"),
            write(whole),
            build_case([(f"{units} > 0 AND {units} < {scale}", functions.trim_characters(decimals, "0"))], "''"),
            build_case([(f"{exponent} > 0", functions.concat_texts("'E+'", write(exponent)))], "''"),
        )

    # Dates

    def _build_date(self, text: str) -> str:
        functions = self.functions
        separated = functions.replace_substrings(functions.concat_texts(text, "'-'"), dict.fromkeys("-/.", "--"))
        padding = {f"-{digit}-": f"0{digit}" for digit in range(1, 10)}  # of a month or a day
        digits = self._bind(functions.replace_substrings(self._bind(separated, "text"), padding | {"-": ""}), "text")
        year, month, day = (f"SUBSTR({digits}, {start}, {count})" for start, count in ((1, 4), (5, 2), (7, 2)))
        iso = self._bind(functions.concat_texts(year, "'-'", month, "'-'", day), "text")
        is_valid = build_conjunction(
            [
                f"{primitives.count_characters(self.dialect, digits)} = 8",
                f"{year} >= '1000'",
                primitives.is_calendar_date(self.dialect, iso),
            ]
        )
        return functions.to_timestamp(build_case([(is_valid, iso)]))

    def _build_quarter(self, timestamp: str) -> str:
        return self._build_ceiling(f"({primitives.extract_date_part(self.dialect, 'MONTH', timestamp)} / 3)")

    def _count_days_since(self, seconds: float, timestamp: str) -> str:
        return primitives.count_days(self.dialect, self.compiler.format_constant(seconds, "date"), timestamp)

    def _build_weekday(self, timestamp: str) -> str:
        self._constants.add(week := self._format(7))
        return f"({self._build_mod(self._count_days_since(_FIRST_MONDAY, timestamp), week)} + 1)"

    def _build_add_days(self, timestamp: str, days: str) -> str:
        timestamp, days = self._bind(timestamp, "date"), self._bind(days)
        is_in_range = f"{self._count_days_since(0.0, timestamp)} + {days} BETWEEN {DAY_RANGE[0]} AND {DAY_RANGE[1]}"
        seconds = f"FLOOR({build_case([(is_in_range, days)])} * 86400 + {self._format(0.5)})"
        return f"({self.functions.add_seconds(timestamp, seconds)})"

    def _build_days_between(self, start: str, end: str) -> str:
        return primitives.count_days(self.dialect, start, end)

    def _count_periods(self, start: str, end: str, month_count: int) -> str:
        """Return the completed periods of `month_count` months. A month has 32 slots here, so days only break ties."""
        start, end = self._bind(start, "date"), self._bind(end, "date")
        extract = partial(primitives.extract_date_part, self.dialect)
        slots = [
            f"({extract('YEAR', value)} * 384 + {extract('MONTH', value)} * 32 + {extract('DAY', value)})"
            for value in (start, end)
        ]
        difference = self._bind(f"({slots[1]} - {slots[0]})")
        return f"(SIGN({difference}) * {self._build_floor(f'(ABS({difference}) / {32 * month_count})')})"

    def _build_months_between(self, start: str, end: str) -> str:
        return self._count_periods(start, end, 1)

    def _build_years_between(self, start: str, end: str) -> str:
        return self._count_periods(start, end, 12)
