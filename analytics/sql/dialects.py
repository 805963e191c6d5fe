"""Identifiers and literals in each SQL dialect. `functions` holds the differences in expressions."""

import csv
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cached_property
from math import floor, nextafter, ulp

lazy import sqlglot
lazy from sqlglot import exp
lazy from sqlglot.generator import Generator

from ..errors import DataError
from ..messages import Listing


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    date_literal: str = "TIMESTAMP '{}'"
    maximum_function: str = "GREATEST"

    @cached_property
    def _generator(self) -> Generator:
        return sqlglot.Dialect.get_or_raise(self.name).generator()

    def quote_identifier(self, name: str) -> str:
        # Spark and Hive substitute ${variables} before parsing, and an identifier cannot escape them.
        if not name or "\0" in name or ("${" in name and self.name in ("spark", "hive")):
            raise DataError("{database} cannot take the name {name}. Rename it.", database=self.title, name=repr(name))
        return self._generator.identifier_sql(exp.to_identifier(name, quoted=True))

    def quote_column(self, name: str) -> str:
        """Quote the unqualified column `name`. SQLite reads an unknown double-quoted name as a string literal."""
        quoted = self.quote_identifier(name)
        return f"`{name.replace('`', '``')}`" if self.name == "sqlite" else quoted

    def quote_table(self, name: str) -> str:
        """Quote each part of the table `name`."""
        parts = split_table_name(name) if name.isprintable() else []
        if not parts or not all(parts):
            raise DataError("Give the name of the table to score, such as customers or sales.customers.")
        return ".".join(map(self.quote_identifier, parts))

    def quote_string(self, value: str) -> str:
        if "\0" in value:
            raise DataError("SQL cannot hold the value {value}. Correct it in the table.", value=repr(value[:40]))
        literal = self._generator.literal_sql(exp.Literal.string(value))
        if self.name in ("spark", "hive"):  # their shells substitute ${variables}, and may split at a semicolon
            return re.sub(r"\$(?=\{)|;", lambda match: f"\\u{ord(match[0]):04X}", literal)
        return literal

    def format_double(self, value: float) -> str:
        """Return `value` as a double literal for arithmetic; a decimal literal would be slow and rounded."""
        if value in (0, 1):
            return str(int(value))
        text = f"{value:.15g}"
        if self.name == "postgres":
            return f"{text}::float8"
        return text if "e" in text or (self.name == "sqlite" and "." in text) else f"{text}e0"

    def format_threshold(self, value: float) -> str:
        """Return a literal that the database parses to exactly `value`."""
        text = repr(value).removesuffix(".0")
        # SQLite may round a decimal that lies almost midway between two doubles to the wrong one.
        if self.name == "sqlite" and abs(Fraction(text) - Fraction(value)) > 0.49 * ulp(nextafter(value, 0)):
            return f"{value:.19g}"
        return text if len(text) <= 15 or "e" in text or self.name in ("sqlite", "postgres") else f"{text}e0"

    def format_timestamp(self, seconds: float) -> str:
        """Return the timestamp literal for `seconds` since 1970, rounded down to a microsecond."""
        precision = "milliseconds" if self.name == "sqlite" else "auto"
        return self.date_literal.format(floor_timestamp(seconds).isoformat(" ", precision))


def split_table_name(name: str) -> list[str]:
    """Split `name` into its schema and table at each dot that is not within double quotes."""
    return next(csv.reader([name.strip()], delimiter="."))


def floor_timestamp(seconds: float) -> datetime:
    """Return `seconds` since 1970, rounded down to a microsecond."""
    microseconds = floor(Fraction(seconds) * 10**6)
    microseconds += (microseconds + 1) / 1e6 <= seconds
    return datetime(1970, 1, 1) + timedelta(microseconds=microseconds)


_ALL_DIALECTS = (
    Dialect("duckdb", "DuckDB"),
    Dialect("sqlite", "SQLite", date_literal="'{}'", maximum_function="MAX"),
    Dialect("postgres", "PostgreSQL"),
    Dialect("mysql", "MySQL / MariaDB"),
    Dialect("spark", "Spark SQL"),
    Dialect("hive", "Hive"),
)
DIALECTS = frozendict({dialect.name: dialect for dialect in _ALL_DIALECTS})


def get_dialect(name: str) -> Dialect:
    name = {"postgresql": "postgres", "mariadb": "mysql"}.get(name.lower(), name.lower())
    if name not in DIALECTS:
        raise DataError("There is no SQL dialect {name}. Use one of: {names}.", name=name, names=Listing(DIALECTS))
    return DIALECTS[name]
