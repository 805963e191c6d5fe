"""The operations of formulas whose SQL differs between dialects. Arguments are SQL expressions, except `part`."""

from string import ascii_lowercase, ascii_uppercase

from ...sql.dialects import Dialect
from ...sql.functions import get_functions

_DOUBLE_TYPES = frozendict(sqlite="REAL", postgres="FLOAT8")
_SQLITE_DATE_PARTS = frozendict(YEAR="%Y", MONTH="%m", DAY="%d", HOUR="%H")


def format_number(dialect: Dialect, value: float) -> str:
    """Return a literal of exactly `value` that is a double, so that no arithmetic on it is integer or decimal."""
    text = dialect.format_threshold(value)
    if dialect.name == "postgres":
        text = f"{text}::float8"
    elif "e" not in text and not (dialect.name == "sqlite" and "." in text):
        text += "e0"
    return f"({text})" if text.startswith("-") else text


def cast_to_double(dialect: Dialect, number: str) -> str:
    return f"CAST({number} AS {_DOUBLE_TYPES.get(dialect.name, 'DOUBLE')})"


def format_whole_number(dialect: Dialect, number: str) -> str:
    return get_functions(dialect).to_text(f"CAST({number} AS {'SIGNED' if dialect.name == 'mysql' else 'BIGINT'})")


def count_characters(dialect: Dialect, text: str) -> str:
    return f"{'CHAR_LENGTH' if dialect.name == 'mysql' else 'LENGTH'}({text})"


def convert_case(dialect: Dialect, text: str, to_upper: bool) -> str:
    """Convert the ASCII letters alone: for other letters, the result depends on the database and its locale."""
    old, new = (ascii_lowercase, ascii_uppercase) if to_upper else (ascii_uppercase, ascii_lowercase)
    if dialect.name == "sqlite":
        return f"{'UPPER' if to_upper else 'LOWER'}({text})"
    if dialect.name == "mysql":
        return get_functions(dialect).replace_substrings(text, dict(zip(old, new, strict=True)))
    return f"TRANSLATE({text}, '{old}', '{new}')"


def count_days(dialect: Dialect, start: str, end: str) -> str:
    """Return the calendar days from the timestamp `start` to `end`."""
    if dialect.name == "sqlite":
        return f"(JULIANDAY(DATE({end})) - JULIANDAY(DATE({start})))"
    if dialect.name in ("duckdb", "postgres"):
        return cast_to_double(dialect, f"CAST({end} AS DATE) - CAST({start} AS DATE)")
    return cast_to_double(dialect, f"DATEDIFF({end}, {start})")


def extract_date_part(dialect: Dialect, part: str, timestamp: str) -> str:
    """`part` is YEAR, MONTH, DAY or HOUR."""
    if dialect.name == "sqlite":
        return cast_to_double(dialect, f"STRFTIME('{_SQLITE_DATE_PARTS[part]}', {timestamp})")
    return cast_to_double(dialect, f"EXTRACT({part} FROM {timestamp})")


def is_calendar_date(dialect: Dialect, text: str) -> str:
    """Return a condition that `text` is a date that exists, as YYYY-MM-DD."""
    is_timestamp = get_functions(dialect).is_timestamp(text)
    if dialect.name != "postgres":
        return is_timestamp
    # Its pattern admits 30 February, and its cast has no form that gives NULL.
    last_day = f"CAST(SUBSTR({text}, 1, 8) || '01' AS DATE) + INTERVAL '1 month - 1 day'"
    exists = f"CAST(SUBSTR({text}, 9, 2) AS INTEGER) <= EXTRACT(DAY FROM {last_day})"
    return f"CASE WHEN {is_timestamp} AND {text} >= '1' THEN {exists} END"
