"""Parsing a raw column as a timestamp, by the field's input specification. It mirrors `encode_numbers`."""

from ...messages import _
from ...sql.expressions import build_case, build_in_test
from ...sql.query import DATETIME
from ...tables.specification import DEFAULT_LAST_YEAR
from ...tables.values.notations import MAX_SERIAL_DATE, SERIAL_OF_1970
from ...tables.zone_rules import load_zone_rules
from ..raw_values import has_date_notation, list_numeric_missing_codes
from .inputs import RawColumn
from .number_inputs import read_seconds, strip_meridiem

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SEPARATORS = "-/.,年月日号"
_DAY_LENGTH = len("2024-01-31")
_MINUTE_LENGTH = len("2024-01-31 09:30")


def read_date(column: RawColumn) -> str:
    """Return an expression for the timestamp in `column`: NULL for a missing value, an error for other text."""
    functions, key = column.functions, column.key
    iso = f"UPPER({key})"
    timestamp = _read_local_time(column, iso) if column.specification.is_local_time else functions.to_utc_timestamp(iso)
    branches = [(functions.is_timestamp(iso), timestamp)]
    last_year = column.specification.last_year
    if column.dialect.name == "duckdb" and last_year < DEFAULT_LAST_YEAR:  # its loader parses the year 41 as 2041
        branches.insert(0, column.build_misload_branch(f"SUBSTR({key}, 1, 4) BETWEEN '{last_year + 10}' AND '2068'"))
    is_number, number = functions.is_number(key), functions.to_number(key)
    if column.specification.serial_dates:
        seconds = f"ROUND(({number} - {SERIAL_OF_1970}) * 86400)"
        is_serial = f"{build_case([(is_number, f'FLOOR({number})')])} BETWEEN 1 AND {MAX_SERIAL_DATE - 1}"
        branches.append((is_serial, functions.add_seconds(column.dialect.format_timestamp(0), seconds)))
    # A date stored as a number, such as 20240131.
    day = functions.concat_texts(f"SUBSTR({key}, 1, 4)", "'-'", f"SUBSTR({key}, 5, 2)", "'-'", f"SUBSTR({key}, 7, 2)")
    is_compact = f"SUBSTR({key}, 9) IN ('', '.0') AND {functions.is_timestamp(day)}"
    branches.append((is_compact, functions.to_timestamp(day)))
    if has_date_notation(column.field):
        branches.append(_build_token_branch(column))
    return column.drop_missing_codes(
        column.build_reader(branches, key), list_numeric_missing_codes(column.field), stage=5
    )


def _convert_to_zone(column: RawColumn, iso: str, time_zone: str) -> str:
    """Return the time of the text `iso` in `time_zone`. The offsets are listed, as SQLite and MySQL lack the zones."""
    functions, (transitions, offsets) = column.functions, load_zone_rules(time_zone)
    parsed = build_case([(functions.is_timestamp(iso), functions.to_utc_timestamp(iso))])
    utc_time = column.define_helper(1, "utc", parsed, DATETIME)
    branches = [
        (f"{utc_time} >= {column.dialect.format_timestamp(seconds)}", str(offset))
        for seconds, offset in zip(transitions, offsets[1:], strict=True)
    ]
    return functions.add_seconds(utc_time, build_case(branches[::-1], str(offsets[0])) if branches else str(offsets[0]))


def _read_local_time(column: RawColumn, iso: str) -> str:
    """Return the local time of the text `iso`, which may end in a time zone. It mirrors `resolve_offsets`."""
    functions, specification = column.functions, column.specification
    suffix = functions.replace_substrings(f"SUBSTR({iso}, {_MINUTE_LENGTH + 1})", {"+": "/", "-": "/", "Z": "/00"})
    seconds, zone = (functions.get_token(suffix, "/", number) for number in (1, 2))

    def shift_utc_time(offset: int) -> str:
        return functions.add_seconds(f"({functions.to_utc_timestamp(iso)})", str(offset))

    zone_time = _convert_to_zone(column, iso, specification.time_zone) if specification.time_zone else None
    has_zone, branches = functions.contains_text(suffix, "'/'"), []
    digits = functions.concat_texts(f"SUBSTR({iso}, {_DAY_LENGTH + 2}, 5)", seconds)
    is_midnight = f"{functions.replace_substrings(digits, dict.fromkeys('0:.', ''))} = ''"
    is_utc = f"{zone} IN ('00', '00:00')" + f" AND NOT ({is_midnight})" * specification.keeps_utc_midnight
    if specification.utc_offsets:  # a typed column has lost its offsets, and is formatted in the session's zone
        is_zoned = functions.is_zoned_column(column.value, has_zone)
        has_utc_dates = specification.is_date_only and specification.utc_offsets == (0,)
        typed_time = zone_time if specification.follows_time_zone and not has_utc_dates else None
        branches.append((is_zoned, typed_time or shift_utc_time(specification.utc_offsets[-1])))
    branches.append((f"NOT ({has_zone})", functions.to_timestamp(iso)))
    if not specification.has_zone:
        message = _("{name} has times in UTC, but had no time zone in training", name=column.field.name)
        branches.append((is_utc, functions.build_error(f"Ponkan: {message}: ", iso, DATETIME)))
    elif zone_time or specification.offset_of_utc:
        branches.append((is_utc, zone_time or shift_utc_time(specification.offset_of_utc)))
    without_zone = functions.concat_texts(f"SUBSTR({iso}, 1, {_MINUTE_LENGTH})", seconds)
    return build_case(branches, functions.to_timestamp(without_zone))


def _build_token_branch(column: RawColumn) -> tuple[str, str]:
    """Split the text into three tokens for the day, in any order, and one for the time."""
    functions, specification, key = column.functions, column.specification, column.key
    spaced = functions.replace_substrings(strip_meridiem(key, functions), dict.fromkeys(_SEPARATORS, " "))
    tokens = column.define_helper(1, "tokens", f"TRIM({functions.replace_substrings(spaced, {'   ': ' ', '  ': ' '})})")
    first, second, third, clock = (
        column.define_helper(2, f"token {number}", functions.get_token(tokens, " ", number)) for number in (1, 2, 3, 4)
    )

    def is_month_name(token: str) -> str:
        return build_in_test(f"SUBSTR({token}, 1, 3)", [f"'{name}'" for name in _MONTHS])

    def pad_digits(token: str) -> str:
        return build_case([(f"LENGTH({token}) = 1", functions.concat_texts("'0'", token))], token)

    unambiguous_orders = [
        (f"LENGTH({first}) = 4 AND NOT ({is_month_name(first)}) OR {functions.contains_text(key, "'年'")}", "'ymd'"),
        (is_month_name(first), "'mdy'"),
        (is_month_name(second), "'dmy'"),
    ]
    order = build_case(unambiguous_orders, f"'{specification.date_order or ''}'")
    has_day = f"{third} <> ''"  # 2024-01 and Jan 2024 are the first of the month
    year, month, day = (
        column.define_helper(
            3, name_hint, build_case(zip(("'ymd'", "'dmy'", "'mdy'"), choices, strict=True), subject=order)
        )
        for name_hint, choices in (
            ("year", (first, third, build_case([(has_day, third), (f"LENGTH({second}) = 4", second)]))),
            ("month", (second, second, first)),
            ("day", (build_case([(has_day, third)], "'1'"), first, build_case([(has_day, second)], "'1'"))),
        )
    )
    century, last_year_digits = divmod(specification.last_year, 100)
    prefix = build_case(
        [(f"LENGTH({year}) <> 2", "''"), (f"{year} <= '{last_year_digits:02}'", f"'{century}'")], f"'{century - 1}'"
    )
    names = [(f"'{name}'", f"'{number:02}'") for number, name in enumerate(_MONTHS, 1)]
    month = build_case(names, pad_digits(month), subject=f"SUBSTR({month}, 1, 3)")
    iso = column.define_helper(4, "iso", functions.concat_texts(prefix, year, "'-'", month, "'-'", pad_digits(day)))

    is_complete = f"({clock} = '' OR {functions.is_clock(clock)}) AND {functions.get_token(tokens, ' ', 5)} = ''"
    seconds = build_case([(f"{clock} = ''", "0")], read_seconds(clock, key, functions))
    return f"{functions.is_timestamp(iso)} AND {is_complete}", functions.add_seconds(
        functions.to_timestamp(iso), seconds
    )
