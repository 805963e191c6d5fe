"""Parsing of dates and times, and detection of the order of day, month and year."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Mask
from ...errors import DataError
from ...messages import Listing, Message
from ..specification import DEFAULT_LAST_YEAR, DateOrder
from .texts import Texts, combine_chunks, match_pattern
from .time_zones import parse_zones

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = r"(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
_MONTH += r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
_YEAR = r"(?P<y>(?:1[6-9]|2[0-2])\d\d|9999|0001)"
_ANY_YEAR = r"(?P<y>(?:1[6-9]|2[0-2])\d\d|9999|\d\d)"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? +|:)?(?P<prefix>上午|下午)? ?(?P<hour>\d\d?)[:时](?P<minute>\d\d?)分?"
    r"(?::?(?P<second>\d\d(?:[.,]\d+)?)秒?)? ?(?P<suffix>am|pm)? ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?"
)
_ORDERED_FORMATS: frozendict[DateOrder, str] = frozendict(
    {
        "dmy": rf"(?P<d>\d\d?)[-/.](?P<m>\d\d?)[-/.]{_ANY_YEAR}",
        "mdy": rf"(?P<m>\d\d?)[-/.](?P<d>\d\d?)[-/.]{_ANY_YEAR}",
        "ymd": r"(?P<y>\d\d)[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    }
)
DATE_ORDERS = tuple(_ORDERED_FORMATS)
_UNAMBIGUOUS_FORMATS = (
    rf"{_YEAR}[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    rf"{_ANY_YEAR} ?年 ?(?P<m>\d\d?) ?月(?: ?(?P<d>\d\d?) ?[日号]?)?",
    rf"{_WEEKDAY}{_DAY}[-/ .]*{_MONTH}[-/ ,]*{_ANY_YEAR}",
    rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}(?:[-/ ]|, ?){_ANY_YEAR}",
    rf"{_YEAR}[-/ ]{_MONTH}[-/ ](?P<d>\d\d?)",
    rf"{_YEAR}[-/](?P<m>\d\d?)",
    rf"{_MONTH}[-/ ]{_YEAR}",
    rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
)
_NEEDS_ORDER = r"^(\d\d?[-/]\d\d?[-/]|\d\d\.\d\d\.)\d|^\d\d?\.\d\d?\.\d{4}"  # 1.2.10 is more likely a version
_ISO = r"^[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$"
_ISO_RANGE = np.array(["1000", "3000"], "datetime64[us]")  # the years that `_ISO` matches
_HEAD_ROWS = 50
_COMMON_YEAR = r"(1[6-9]|2[0-2])\d\d"
_ISO_DAY = rf"^{_COMMON_YEAR}-\d\d-\d\d$"
_YEAR_LAST_DAY = rf"^\d\d?(/\d\d?/|-\d\d?-|\.\d\d?\.){_COMMON_YEAR}$"
_BIRTH_NAME = re.compile(r"(?i)birth|born|dob|geburt|出生|生日")
_FUTURE_NAME = re.compile(r"(?i)expir|matur|due|until|end.?date|到期|有效期|截止")
_MAX_YEARS_AHEAD = 35  # a long mortgage
_NAT = np.datetime64("NaT", "us")


class AmbiguousDates(DataError):
    """The dates in `column`, such as `example`, fit each of several `orders` of day, month and year."""

    def __init__(self, message: Message, column: str, example: str, orders: tuple[DateOrder, ...]) -> None:
        super().__init__(message.template, **message.values)
        self.column, self.example, self.orders = column, example, orders


def _extract_text(parts: pa.StructArray, name: str, default: str) -> pa.Array:
    """Return the regex group `name` of `parts`, with `default` where it is empty or absent."""
    if parts.type.get_field_index(name) < 0:
        return pa.repeat(default, len(parts))
    return pc.if_else(pc.equal(parts.field(name), ""), default, parts.field(name))


def _extract_integer(parts: pa.StructArray, name: str, default: str = "0") -> np.ndarray:
    return _extract_text(parts, name, default).cast(pa.int64()).to_numpy()


def _compute_time_of_day(parts: pa.StructArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the time of day in microseconds, in UTC if `parts` has a zone, and whether it is valid."""
    hour, minute = _extract_integer(parts, "hour"), _extract_integer(parts, "minute")
    second = pc.replace_substring(_extract_text(parts, "second", "0"), ",", ".").cast(pa.float64()).to_numpy()
    meridiem = pc.coalesce(
        pc.if_else(pc.equal(parts.field("suffix"), ""), None, parts.field("suffix")), parts.field("prefix")
    )
    is_valid = (hour < 24) & (minute < 60) & (second < 61)
    hour = np.where(match_pattern(meridiem, "."), hour % 12 + 12 * match_pattern(meridiem, "pm|下午"), hour)
    offset = parse_zones(parts.field("zone")) // 60
    return (hour * 60 + minute - offset) * 60_000_000 + np.rint(second * 1e6).astype(np.int64), is_valid


def _combine_date_parts(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Return the dates as datetime64; NaT for one that does not exist."""
    month_start = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = month_start.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    return np.where((month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == month_start), days, _NAT)


def _parse_format(texts: pa.Array, date_format: str, last_year: int) -> np.ndarray:
    """Parse `texts` with the regex `date_format` and an optional time; NaT where it does not match."""
    timestamps = np.full(len(texts), _NAT)
    if not (is_match := match_pattern(texts, pattern := f"^{date_format}{_TIME}$")).any():
        return timestamps
    parts = pc.extract_regex(texts.filter(is_match), pattern)
    year, day = _extract_integer(parts, "y"), _extract_integer(parts, "d", "1")
    has_short_year = pc.utf8_length(parts.field("y")).to_numpy() == 2
    year = np.where(has_short_year, last_year - (last_year - year) % 100, year)
    if _MONTH in date_format:
        month = pc.index_in(pc.utf8_slice_codeunits(parts.field("m"), 0, 3), pa.array(_MONTHS)).to_numpy() + 1
    else:
        month = _extract_integer(parts, "m")
    time_of_day, is_valid = _compute_time_of_day(parts)
    days = _combine_date_parts(year, month, day)
    timestamps[is_match] = np.where(is_valid, days + time_of_day.astype("timedelta64[us]"), _NAT)
    return timestamps


def _split_date_parts(texts: pa.Array) -> np.ndarray:
    """Return [3, texts]: the numbers in `texts`, which each have three between dashes, slashes or points."""
    texts = pc.replace_substring(pc.replace_substring(texts, "/", "-"), ".", "-")
    return pc.split_pattern(texts, "-").flatten().cast(pa.int64()).to_numpy().reshape(-1, 3).T


def _parse_plain_days(texts: pa.Array, order: DateOrder | None, timestamps: np.ndarray) -> Mask:
    """Fast path: set `timestamps` for dates with a full year and no time, and return which `texts` those are."""
    if (is_year_last := match_pattern(texts, _YEAR_LAST_DAY)).any() and order in ("dmy", "mdy"):
        first, second, year = _split_date_parts(texts.filter(is_year_last))
        timestamps[is_year_last] = _combine_date_parts(year, *((second, first) if order == "dmy" else (first, second)))
    if not is_year_last.all() and (is_iso := match_pattern(texts, _ISO_DAY)).any():
        timestamps[is_iso] = _combine_date_parts(*_split_date_parts(texts.filter(is_iso)))
        return is_year_last | is_iso
    return is_year_last


def are_all_iso(texts: Texts) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts, _ISO)).as_py())


def are_years_full(texts: Texts) -> bool:
    """Return whether each of the dates in `texts` has a four-digit year."""
    return bool(match_pattern(texts, r"\d{4}").all())


def cast_iso_dates(texts: pa.ChunkedArray) -> np.ndarray | None:
    """Return `texts` as datetime64 if each is null, or like 2024-01-31 or 2024-01-31 09:30; otherwise None."""
    first = texts[0].as_py() or next(filter(None, texts[:_HEAD_ROWS].to_pylist()), "")
    if re.match(_ISO, first):
        with suppress(pa.ArrowInvalid):
            timestamps = texts.cast(pa.timestamp("us")).to_numpy()
            is_in_range = _ISO_RANGE[0] <= np.fmin.reduce(timestamps) and np.fmax.reduce(timestamps) < _ISO_RANGE[1]
            # Arrow also takes an hour without minutes, which `parse_dates` does not.
            if is_in_range and not (pc.binary_length(texts).to_numpy() == len("2024-01-31 09")).any():
                return timestamps
    return None


def parse_dates(texts: Texts, order: DateOrder | None, last_year: int = DEFAULT_LAST_YEAR) -> np.ndarray:
    """Return `texts` as datetime64; NaT where a text is not a date.

    Dates such as 01/02/2024 are parsed in `order`, and are NaT if it is None. A two-digit year is the latest matching
    year up to `last_year`.
    """
    texts = combine_chunks(texts)
    if are_all_iso(texts):
        with suppress(pa.ArrowInvalid):  # such as 30 February, which the regex path below makes NaT
            return texts.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
    timestamps = np.full(len(texts), _NAT)
    if (is_parsed := _parse_plain_days(texts, order, timestamps)).all():
        return timestamps
    texts = pc.utf8_lower(pc.if_else(is_parsed, None, texts))
    unparsed = np.flatnonzero(match_pattern(texts, r"\d{4}|\d\D+\d|年"))
    if order and len(dependent_indices := np.flatnonzero(match_pattern(texts, _NEEDS_ORDER))):
        timestamps[dependent_indices] = _parse_format(texts.take(dependent_indices), _ORDERED_FORMATS[order], last_year)
        unparsed = np.setdiff1d(unparsed, dependent_indices, assume_unique=True)
    for date_format in _UNAMBIGUOUS_FORMATS:
        if len(unparsed):
            timestamps[unparsed] = _parse_format(texts.take(unparsed), date_format, last_year)
            unparsed = unparsed[np.isnat(timestamps[unparsed])]
    return timestamps


def select_order_dependent(texts: Texts) -> Texts:
    """Return the `texts` that start like 01/02/2024 or 01/02/24, whose value depends on the date order."""
    return texts.filter(match_pattern(texts, _NEEDS_ORDER))


def list_possible_orders(texts: Texts) -> tuple[DateOrder, ...]:
    """Return the orders that parse the most order-dependent `texts`; all three if there are no such texts."""
    if not len(dependent := select_order_dependent(texts)):
        return DATE_ORDERS
    parsed = {order: (timestamps := parse_dates(dependent, order))[~np.isnat(timestamps)] for order in _ORDERED_FORMATS}
    max_count = max(map(len, parsed.values()))
    orders = [order for order, timestamps in parsed.items() if len(timestamps) == max_count]
    if orders == ["dmy", "ymd"] and max_count >= 10:
        # 31/01/24 fits both, but parsing days as years spreads the dates over decades.
        spans = {order: np.ptp(parsed[order]) for order in orders}
        orders = [order for order in orders if spans[order] <= 2 * min(spans.values())]
    return tuple(orders)


def resolve_order(texts: Texts, orders: tuple[DateOrder, ...], column: str) -> DateOrder:
    """Return the first of `orders` if all parse `texts` identically. Otherwise raise `AmbiguousDates`."""
    if len(orders) == 1 or not len(dependent := select_order_dependent(texts)):
        return orders[0]
    first = parse_dates(dependent, orders[0]).view(np.int64)
    for order in orders[1:]:
        if len(differing := np.flatnonzero(parse_dates(dependent, order).view(np.int64) != first)):
            example = dependent[int(differing[0])].as_py()
            message = Message(
                "Dates such as {example} in {column} can be read in more than one order. "
                "Set the reading option date_order (--date-order on the command line) to one of: {orders}.",
                example=example,
                column=column,
                orders=Listing(orders),
            )
            raise AmbiguousDates(message, column, example, orders)
    return orders[0]


def narrow_orders(
    orders: tuple[DateOrder, ...], other_orders: Sequence[tuple[DateOrder, ...]], user_order: DateOrder | None
) -> tuple[DateOrder, ...]:
    """Narrow a column's `orders` to `user_order`, or else to those in the `other_orders` of every date column."""
    if user_order is not None and user_order in orders:
        return (user_order,)
    return tuple(order for order in orders if all(order in other for other in other_orders)) or orders


def choose_scoring_orders(texts: Texts, training_order: DateOrder | None) -> tuple[DateOrder, ...]:
    """Return the possible orders of `texts`; only `training_order` if it fails on so few that they are typos."""
    orders, dependent = list_possible_orders(texts), select_order_dependent(texts)
    if training_order is None or training_order in orders:
        return orders
    invalid_count = np.count_nonzero(np.isnat(parse_dates(dependent, training_order)))
    return orders if invalid_count >= min(3, len(dependent) / 5) else (training_order,)


def detect_last_year(texts: Texts, order: DateOrder, name: str) -> int:
    """Return the latest year that a two-digit year denotes in `texts`, the values of the column `name`.

    The years are taken as one interval, split at their widest gap modulo 100. It starts in the past, and for birth
    dates also ends in the past.
    """
    if are_years_full(texts):
        return DEFAULT_LAST_YEAR
    timestamps = parse_dates(texts, order)
    is_short = ~np.isnat(timestamps) & (timestamps != parse_dates(texts, order, DEFAULT_LAST_YEAR - 100))
    years = np.unique(timestamps[is_short].astype("datetime64[Y]").astype(np.int64)) + 1970
    if not len(years):
        return DEFAULT_LAST_YEAR
    this_year, is_birth = date.today().year, bool(_BIRTH_NAME.search(name))
    gaps = np.diff(years, append=years[0] + 100)
    gap, end = int(gaps.max()), int(years[gaps.argmax()]) + 100
    latest_start = this_year + (_MAX_YEARS_AHEAD if _FUTURE_NAME.search(name) else 5)
    while end > this_year + (0 if is_birth else _MAX_YEARS_AHEAD) or end + gap - 100 > latest_start:
        end -= 100
    if is_birth:
        return min(this_year, end + gap - 1)
    return DEFAULT_LAST_YEAR if end <= DEFAULT_LAST_YEAR < end + gap else end + gap // 2


def format_iso_date(text: str, order: DateOrder) -> str:
    """Return `text`, parsed in `order`, in the form 2024-01-31."""
    return str(parse_dates(pa.array([text]), order)[0].astype("datetime64[D]"))
