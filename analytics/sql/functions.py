"""The SQL expressions that parse a raw column, in each dialect's functions.

Arguments named `column`, `text` or `value` are SQL expressions; the others are Python strings.
"""

import re
from abc import ABC, abstractmethod
from functools import cache

from .dialects import Dialect
from .expressions import build_case
from .query import DATETIME

type Branches = list[tuple[str, str]]  # (condition, result) pairs of a CASE

_NUMERAL = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$"
_CLOCK = "^[0-9]+:[0-5][0-9](:[0-5][0-9])?([.][0-9]+)?$"
_DAY = "^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
_TIME = "[ T]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_ZONE = "(Z|[-+][0-9][0-9](:[0-9][0-9])?)"
_MYSQL_KEY_LENGTH = 100  # characters of 4 bytes; an index on two keys must fit in 1,000 bytes
_HAS_ZONE = ":.*[-+Z]"
_WHITESPACE = r"' \t\r\n\u00a0\u3000'"


class DialectFunctions(ABC):
    """Builds SQL expressions. The defaults are the forms that most dialects share."""

    lowers_unicode = True  # otherwise LOWER may change ASCII letters only
    is_strictly_typed = True  # comparing a text column with a number is right, or an error
    zone_pattern = f"{_ZONE}?"

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.quote = dialect.quote_string

    # Text

    def to_text(self, column: str) -> str:
        return f"CAST({column} AS TEXT)"

    def to_exact_text(self, column: str) -> str:
        """Return text that compares exactly, whatever the column's collation."""
        return self.to_text(column)

    def to_ordered_text(self, column: str) -> str:
        """Return text that sorts by code point, whatever the database's locale."""
        return self.to_text(column)

    def to_join_key(self, column: str) -> str:
        """Return text that the database can hash or index for a join."""
        return self.to_ordered_text(column)

    def normalize_key(self, text: str) -> str:
        """Return `text`; of a whole number such as 007.0, without the leading zeros and the decimals."""
        digits = f"REGEXP_REPLACE(REGEXP_REPLACE({text}, '[.]0+$', ''), '^0+', '')"
        return build_case([(self.match_pattern(text, "^[0-9]+([.]0+)?$"), digits)], text)

    @abstractmethod
    def is_text_column(self, column: str) -> str: ...

    def trim_characters(self, text: str, characters: str) -> str:
        return f"TRIM({text}, {self.quote(characters)})"

    @abstractmethod
    def trim_whitespace(self, text: str) -> str: ...

    def replace_substrings(self, text: str, replacements: dict[str, str]) -> str:
        for old, new in replacements.items():
            text = f"REPLACE({text}, {self.quote(old)}, {self.quote(new)})"
        return text

    def concat_texts(self, *texts: str) -> str:
        return f"({' || '.join(texts)})"

    def contains_text(self, text: str, value: str) -> str:
        return f"INSTR({text}, {value}) > 0"

    def get_token(self, text: str, separator: str, number: int) -> str:
        """Return token `number`, counted from 1; empty text if there are fewer."""
        return f"SPLIT_PART({text}, {self.quote(separator)}, {number})"

    def match_pattern(self, text: str, pattern: str) -> str:
        return f"{text} REGEXP {self.quote(pattern)}"

    # Numbers

    def to_number(self, value: str) -> str:
        return f"TRY_CAST({value} AS DOUBLE)"

    @abstractmethod
    def is_number(self, value: str) -> str:
        """Return a condition that is true only where `to_number(value)` is a finite number."""

    def is_grouped(self, text: str, mark: str, decimal: str) -> str:
        """Return a condition that each thousands `mark` in an unsigned numeral is at a valid position."""
        grouped = f"[1-9][0-9]?[0-9]?([{mark}][0-9][0-9][0-9]?)*[{mark}][0-9][0-9][0-9]([{decimal}][0-9]*)?"
        return self.match_pattern(text, f"^([^{mark}]*|{grouped})$")

    def is_clock(self, text: str) -> str:
        return self.match_pattern(text, _CLOCK)

    def list_typed_numbers(self, column: str) -> Branches:
        """Return the branches for numeric types that `is_number` does not accept."""
        return []

    def list_typed_durations(self, column: str) -> Branches:
        """Return the branches that read an INTERVAL column as seconds."""
        return []

    # Dates

    def is_timestamp(self, text: str) -> str:
        """Return a condition that `text` is an ISO 8601 date or timestamp."""
        return self.match_pattern(text, f"{_DAY}({_TIME}{self.zone_pattern})?$")

    def to_timestamp(self, text: str) -> str:
        return f"CAST({text} AS TIMESTAMP)"

    def to_utc_timestamp(self, text: str) -> str:
        """As `to_timestamp`, for text that may end in a time zone."""
        return self.to_timestamp(text)

    def is_zoned_column(self, column: str, has_zone: str) -> str:
        """Return a condition that `column` has a type with a time zone. `has_zone` tests whether its text shows one."""
        return f"{has_zone} AND NOT ({self.is_text_column(column)})"

    @abstractmethod
    def add_seconds(self, timestamp: str, seconds: str) -> str: ...

    # Errors

    @abstractmethod
    def build_error(self, message: str, text: str, sql_type: str) -> str:
        """Return an expression of `sql_type` that stops the query, with `message` and, where possible, `text`."""


class _DuckDBFunctions(DialectFunctions):
    def is_text_column(self, column: str) -> str:
        return self.match_pattern(f"TYPEOF({column})", "^(VARCHAR|ENUM)")

    def trim_whitespace(self, text: str) -> str:
        return rf"TRIM({text}, E' \t\r\n' || CHR(160) || CHR(12288))"

    def match_pattern(self, text: str, pattern: str) -> str:
        return f"REGEXP_MATCHES({text}, {self.quote(pattern)})"

    def is_number(self, value: str) -> str:
        return f"ISFINITE({self.to_number(value)})"

    def list_typed_durations(self, column: str) -> Branches:
        return [(f"TYPEOF({column}) = 'INTERVAL'", f"EPOCH(TRY_CAST({self.to_text(column)} AS INTERVAL))")]

    def is_timestamp(self, text: str) -> str:
        return f"{super().is_timestamp(text)} AND TRY_CAST({text} AS TIMESTAMP) IS NOT NULL"

    def to_timestamp(self, text: str) -> str:
        return f"TRY_CAST({text} AS TIMESTAMP)"

    def to_utc_timestamp(self, text: str) -> str:
        zoned = f"MAKE_TIMESTAMP(EPOCH_US(CAST({text} AS TIMESTAMPTZ)))"
        return build_case([(self.match_pattern(text, _HAS_ZONE), zoned)], self.to_timestamp(text))

    def add_seconds(self, timestamp: str, seconds: str) -> str:
        return f"{timestamp} + TO_SECONDS({seconds})"

    def build_error(self, message: str, text: str, sql_type: str) -> str:
        return f"ERROR({self.quote(message)} || {text})"


class _SQLiteFunctions(DialectFunctions):
    """SQLite has neither regular expressions nor a date type. A timestamp is text, to the millisecond."""

    lowers_unicode = False
    is_strictly_typed = False

    def to_text(self, column: str) -> str:
        return f"CAST({column} AS TEXT) COLLATE BINARY"

    def normalize_key(self, text: str) -> str:
        rest = f"LTRIM({text}, '0123456789')"
        is_whole = f"{text} GLOB '[0-9]*' AND ({rest} = '' OR {rest} <> '.' AND RTRIM({rest}, '0') = '.')"
        return build_case([(is_whole, f"LTRIM(SUBSTR({text}, 1, INSTR({text} || '.', '.') - 1), '0')")], text)

    def is_text_column(self, column: str) -> str:
        return f"TYPEOF({column}) = 'text'"

    def trim_whitespace(self, text: str) -> str:
        return f"TRIM({text}, CHAR(32, 9, 13, 10, 160, 12288))"

    def get_token(self, text: str, separator: str, number: int) -> str:
        items = self.replace_substrings(f"JSON_QUOTE({text} || '')", {separator: '","'})
        return f"COALESCE(JSON_EXTRACT('[' || {items} || ']', '$[{number - 1}]'), '')"

    def to_number(self, value: str) -> str:
        return f"CAST({value} AS REAL)"

    def is_number(self, value: str) -> str:
        return f"CAST({value} AS NUMERIC) = {value} AND ABS({self.to_number(value)}) < 9e999"

    def is_grouped(self, text: str, mark: str, decimal: str) -> str:
        four_digits = "[0-9]" * 4
        invalid_patterns = (
            *(f"[^1-9]*{mark}*", f"{mark}*", f"*{four_digits}{mark}*", f"*{decimal}*{mark}*", f"*{mark}{four_digits}*"),
            *(f"*{mark}[^0-9]*", f"*{mark}?[^0-9]*", f"*{mark}??[^0-9{mark}]*"),
        )
        is_misplaced = " OR ".join(f"{text} || ' ' GLOB '{pattern}'" for pattern in invalid_patterns)
        return f"NOT ({is_misplaced})"

    def is_clock(self, text: str) -> str:
        after_first = f"'00' || LTRIM({text}, '0123456789')"
        is_valid = f"(TIME({after_first}) IS NOT NULL OR TIME('00:' || {after_first}) IS NOT NULL)"
        return f"{text} GLOB '[0-9]*:*' AND {text} NOT GLOB '*[^0-9:.]*' AND {is_valid}"

    def is_timestamp(self, text: str) -> str:
        day = f"SUBSTR({text}, 1, 10)"  # DATE accepts 30 February, but normalizes it
        return f"DATE({day}, '+0 days') = {day} AND DATE({text}) IS NOT NULL"

    def to_timestamp(self, text: str) -> str:
        return f"STRFTIME('%Y-%m-%d %H:%M:%f', {text})"

    def add_seconds(self, timestamp: str, seconds: str) -> str:
        return self.to_timestamp(f"{timestamp}, ({seconds}) || ' seconds'")

    def build_error(self, message: str, text: str, sql_type: str) -> str:
        # RAISE is for triggers only. A bad JSON path is an error that quotes the path.
        return f"JSON_EXTRACT('{{}}', {self.quote(message)} || {text})"


class _PostgreSQLFunctions(DialectFunctions):
    lowers_unicode = False  # in the C locale

    def to_ordered_text(self, column: str) -> str:
        return f'{self.to_text(column)} COLLATE "C"'

    def _get_type(self, column: str) -> str:
        return self.to_text(f"PG_TYPEOF({column})")

    def is_text_column(self, column: str) -> str:
        return self.match_pattern(self._get_type(column), "^(text|character)")

    def trim_whitespace(self, text: str) -> str:
        return f"TRIM({text}, E{_WHITESPACE})"

    def contains_text(self, text: str, value: str) -> str:
        return f"STRPOS({text}, {value}) > 0"

    def match_pattern(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.quote(pattern)}"

    def to_number(self, value: str) -> str:
        return f"CAST({self.to_text(value)} AS FLOAT8)"

    def is_number(self, value: str) -> str:
        return self.match_pattern(self.to_text(value), _NUMERAL)

    def list_typed_numbers(self, column: str) -> Branches:
        return [(f"{self._get_type(column)} = 'money'", f"{column}::text::money::numeric::float8")]

    def list_typed_durations(self, column: str) -> Branches:
        return [(f"{self._get_type(column)} = 'interval'", f"EXTRACT(EPOCH FROM {column}::text::interval)::float8")]

    def to_utc_timestamp(self, text: str) -> str:
        zoned = f"CAST({text} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"
        return build_case([(self.match_pattern(text, _HAS_ZONE), zoned)], self.to_timestamp(text))

    def add_seconds(self, timestamp: str, seconds: str) -> str:
        return f"{timestamp} + ({seconds}) * INTERVAL '1 second'"

    def build_error(self, message: str, text: str, sql_type: str) -> str:
        # A failed cast quotes its input.
        error = f"CAST({self.quote(message)} || {text} AS FLOAT8)"
        return self.add_seconds("TIMESTAMP 'epoch'", error) if sql_type == DATETIME else error


def _build_trim_pattern(characters: str) -> str:
    character_class = re.sub(r"[-\\\]^\[&]", r"\\\g<0>", characters)
    return f"^[{character_class}]+|[{character_class}]+$"


class _MySQLFunctions(DialectFunctions):
    is_strictly_typed = False
    zone_pattern = ""  # CAST ignores a time zone

    def to_text(self, column: str) -> str:
        return f"CONVERT({column} USING utf8mb4) COLLATE utf8mb4_bin"

    def to_exact_text(self, column: str) -> str:
        return f"CAST(CONVERT({column} USING utf8mb4) AS BINARY)"  # a collation ignores trailing spaces

    def to_join_key(self, column: str) -> str:
        # A derived table has no index on a TEXT column, and the join would be a nested loop over all rows.
        return f"CAST({column} AS CHAR({_MYSQL_KEY_LENGTH}) CHARACTER SET utf8mb4) COLLATE utf8mb4_bin"

    def is_text_column(self, column: str) -> str:
        return f"CHARSET({column}) <> 'binary'"

    def trim_characters(self, text: str, characters: str) -> str:
        return f"REGEXP_REPLACE({text}, {self.quote(_build_trim_pattern(characters))}, '')"

    def trim_whitespace(self, text: str) -> str:
        return f"REGEXP_REPLACE({text}, '^[[:space:]]+|[[:space:]]+$', '')"

    def concat_texts(self, *texts: str) -> str:
        return f"CONCAT({', '.join(texts)})"

    def get_token(self, text: str, separator: str, number: int) -> str:
        padded, quoted = self.concat_texts(text, self.quote(separator * number)), self.quote(separator)
        return f"SUBSTRING_INDEX(SUBSTRING_INDEX({padded}, {quoted}, {number}), {quoted}, -1)"

    def to_number(self, value: str) -> str:
        return f"CAST(CAST({value} AS CHAR) AS DOUBLE)"  # through text, so that a FLOAT 0.1 is the DOUBLE 0.1

    def is_number(self, value: str) -> str:
        return self.match_pattern(value, _NUMERAL)

    def list_typed_numbers(self, column: str) -> Branches:
        byte = f"CAST({column} AS BINARY)"
        return [(f"{byte} IN (X'00', X'01')", f"ASCII({byte})")]  # BIT(1)

    def is_timestamp(self, text: str) -> str:
        last_day = f"LAST_DAY(CONCAT(SUBSTR({text}, 1, 8), '01'))"
        return f"{super().is_timestamp(text)} AND SUBSTR({text}, 9, 2) <= DAY({last_day})"

    def to_timestamp(self, text: str) -> str:
        return f"CAST({text} AS DATETIME(6))"

    def is_zoned_column(self, column: str, has_zone: str) -> str:
        return f"NOT ({self.is_text_column(column)})"  # no function tells a TIMESTAMP from a DATETIME

    def add_seconds(self, timestamp: str, seconds: str) -> str:
        return f"{timestamp} + INTERVAL ROUND(({seconds}) * 1e6) MICROSECOND"

    def build_error(self, message: str, text: str, sql_type: str) -> str:
        # SIGNAL is for stored programs only. An overflow is an error that quotes its expression.
        error = f"EXP(LENGTH(CONCAT({self.quote(message)}, {text})) + 999)"
        return f"FROM_UNIXTIME({error})" if sql_type == DATETIME else error


class _SparkFunctions(DialectFunctions):
    def to_text(self, column: str) -> str:
        return f"CAST({column} AS STRING)"

    def is_text_column(self, column: str) -> str:
        return f"TYPEOF({column}) = 'string'"

    def trim_characters(self, text: str, characters: str) -> str:
        return f"REGEXP_REPLACE({text}, {self.quote(_build_trim_pattern(characters))}, '')"

    def trim_whitespace(self, text: str) -> str:
        return rf"REGEXP_REPLACE({text}, '^[\\s\\p{{Z}}]+|[\\s\\p{{Z}}]+$', '')"

    def is_number(self, value: str) -> str:
        return f"ABS({self.to_number(value)}) < CAST('Infinity' AS DOUBLE)"

    def is_timestamp(self, text: str) -> str:
        return f"{super().is_timestamp(text)} AND {self.to_timestamp(text)} IS NOT NULL"

    def to_timestamp(self, text: str) -> str:
        return f"TRY_CAST({text} AS TIMESTAMP)"

    def is_zoned_column(self, column: str, has_zone: str) -> str:
        return f"TYPEOF({column}) = 'timestamp'"

    def get_token(self, text: str, separator: str, number: int) -> str:
        return f"SPLIT({text} || {self.quote(separator * number)}, {self.quote(separator)})[{number - 1}]"

    def add_seconds(self, timestamp: str, seconds: str) -> str:
        return f"{timestamp} + MAKE_DT_INTERVAL(0, 0, 0, {seconds})"

    def build_error(self, message: str, text: str, sql_type: str) -> str:
        return f"RAISE_ERROR({self.quote(message)} || {text})"


class _HiveFunctions(_SparkFunctions):
    def is_text_column(self, column: str) -> str:
        return self.match_pattern(column, "^0[0-9]")  # Hive has no TYPEOF; only text has a leading zero

    def to_number(self, value: str) -> str:
        return f"CAST({value} AS DOUBLE)"

    def to_timestamp(self, text: str) -> str:
        return f"CAST({text} AS TIMESTAMP)"

    def is_zoned_column(self, column: str, has_zone: str) -> str:
        return has_zone

    def add_seconds(self, timestamp: str, seconds: str) -> str:
        return f"CAST(CAST({timestamp} AS DOUBLE) + {seconds} AS TIMESTAMP)"

    def build_error(self, message: str, text: str, sql_type: str) -> str:
        return f"ASSERT_TRUE({self.quote(message)} || {text} IS NULL)"


_FUNCTIONS_BY_DIALECT: frozendict[str, type[DialectFunctions]] = frozendict(
    {
        "duckdb": _DuckDBFunctions,
        "sqlite": _SQLiteFunctions,
        "postgres": _PostgreSQLFunctions,
        "mysql": _MySQLFunctions,
        "spark": _SparkFunctions,
        "hive": _HiveFunctions,
    }
)


@cache
def get_functions(dialect: Dialect) -> DialectFunctions:
    return _FUNCTIONS_BY_DIALECT[dialect.name](dialect)
