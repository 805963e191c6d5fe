"""Parsing of bounds such as 90+, percentages, durations, and Excel serial dates."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Floats
from ..specification import ClockFormat, DecimalMark, InputSpecification
from .numerals import normalize_numerals
from .texts import Texts, match_pattern

MAX_SERIAL_DATE = 100_000
SERIAL_OF_1970 = 25_569
BOUND = r"^(?:[<>]=?|[≤≥≦≧＜＞])\s*|\s*(?:\+|及?以[上下])$"
_COLON_TIME = (
    r"^(?P<minus>-)?(?:(?P<days>\d+) days?,? )?(?P<prefix>上午|下午)? ?(?P<first>\d+)[:：](?P<second>[0-5]\d)"
    r"(?:[:：](?P<third>[0-5]\d))?(?P<fraction>\.\d+)? ?(?P<suffix>am|pm)?$"
)
_UNIT_TIME = (
    r"^(?:pt)?(?:(?P<first>\d+) ?(?:h|hrs?|hours?|小?时) ?)?(?:(?P<second>\d+) ?(?:m|mins?|minutes?|分钟?) ?)?"
    r"(?:(?P<third>\d+(?:\.\d+)?) ?(?:s|secs?|seconds?|秒))?$"
)


def parse_amounts(texts: Texts, decimal: DecimalMark, specification: InputSpecification) -> Floats:
    """Return numerals, percentages and bounds as numbers; NaN for any other text."""
    has_bounds = match_pattern(texts, BOUND).any()
    numerals = normalize_numerals(pc.replace_substring_regex(texts, BOUND, "") if has_bounds else texts, decimal)
    if specification.percent == "fraction" and (is_percent := match_pattern(texts, r"^[^a-zA-Z]*[%％]")).any():
        # An exponent rounds once, as the same fraction did in training; a division would round twice.
        numerals = pc.if_else(is_percent, pc.binary_join_element_wise(numerals, "e-2", ""), numerals)
    values = numerals.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if not has_bounds:
        return values
    steps = match_pattern(texts, "^[>＞][^=]").astype(np.int8) - match_pattern(texts, "^[<＜][^=]")
    return values + steps * specification.bound_step


def _extract_part(parts: pa.StructArray, name: str) -> Floats:
    texts = parts.field(name)
    return pc.if_else(pc.equal(texts, ""), "0", texts).cast(pa.float64()).to_numpy(zero_copy_only=False)


def parse_durations(texts: pa.Array, clock: ClockFormat) -> Floats:
    """Return durations and times of day as seconds; NaN for any other text."""
    texts, seconds = pc.utf8_lower(texts), np.full(len(texts), np.nan)
    for pattern in (_COLON_TIME, _UNIT_TIME):
        if not (is_match := match_pattern(texts, pattern) & match_pattern(texts, r"\d")).any():
            continue
        parts = pc.extract_regex(texts.filter(is_match), pattern)
        first, second, third = (_extract_part(parts, name) for name in ("first", "second", "third"))
        if pattern == _UNIT_TIME:
            seconds[is_match] = first * 3600 + second * 60 + third
            continue
        meridiem = pc.binary_join_element_wise(parts.field("prefix"), parts.field("suffix"), "")
        first = np.where(match_pattern(meridiem, "."), first % 12 + 12 * match_pattern(meridiem, "pm|下午"), first)
        is_minutes = (clock == "m:s") & ~match_pattern(parts.field("third"), ".") & ~match_pattern(meridiem, ".")
        total = np.where(is_minutes, first * 60 + second, first * 3600 + second * 60 + third)
        total += _extract_part(parts, "days") * 86_400 + _extract_part(parts, "fraction")
        seconds[is_match] = np.where(match_pattern(parts.field("minus"), "-"), -total, total)
    return seconds


def detect_clock(texts: pa.Array) -> ClockFormat | None:
    """Return the clock format of `texts`, or None unless most of them are durations."""
    if np.count_nonzero(~np.isnan(parse_durations(texts, "h:m"))) <= len(texts) / 2:
        return None
    two_part_texts = texts.filter(match_pattern(texts, r"^-?\d+[:：]\d\d(\.\d+)?$"))
    has_seconds = match_pattern(texts, "[:：].*[:：]").any()
    if not len(two_part_texts):
        return "h:m" if match_pattern(texts, "[:：]").any() and not has_seconds else "h:m:s"
    # A call log writes 5:30 beside 1:05:30; a time of day is under 24:00.
    return "m:s" if has_seconds or match_pattern(two_part_texts, r"^-?(2[5-9]|[3-5]\d)[:：]|\.").any() else "h:m"


def convert_serial_dates(serials: Floats) -> Floats:
    """Return Excel `serials` as whole seconds since 1970; NaN outside [1, MAX_SERIAL_DATE)."""
    is_serial = (serials >= 1) & (serials < MAX_SERIAL_DATE)
    return np.where(is_serial, np.rint((serials - SERIAL_OF_1970) * 86_400), np.nan)
