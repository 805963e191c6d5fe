"""Parsing of a field's values as points in time: dates, labels such as 2024Q1, and vintage numbers."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from ...core.arrays import Floats
from ...core.time_units import SECONDS_PER_DAY
from ...tables.schema import Field, format_label
from ...tables.values.dates import parse_dates
from ...tables.values.encoding import encode_categories, encode_numbers
from .settings import Unit

MONTHS_PER_UNIT: frozendict[Unit, int] = frozendict({"month": 1, "quarter": 3, "half": 6, "year": 12})
_MIN_PARSED_SHARE = 0.8  # of the rows with a value; the others have no period
_FIRST_YEAR, _LAST_YEAR = 1901, 2199  # 1900-01-01 and 9999-12-31 are placeholders for a missing date
_MAX_CATEGORIES = 2_000

_YEAR = r"(?:fy ?)?(?P<year>(?:19|2[01])\d\d)"
_SEPARATOR = r" ?[-/._年]? ?"
_PERIOD_PATTERNS: frozendict[str, Unit] = frozendict(
    {
        rf"{_YEAR}(?:年度?)?": "year",
        rf"{_YEAR}{_SEPARATOR}m?(?P<part>\d\d?)": "month",
        rf"(?P<part>\d\d?)[-/.]{_YEAR}": "month",
        rf"{_YEAR}{_SEPARATOR}q(?P<part>\d)": "quarter",
        rf"{_YEAR}{_SEPARATOR}第?(?P<part>\d)季度?": "quarter",
        rf"q(?P<part>\d){_SEPARATOR}{_YEAR}": "quarter",
        r"(?:fy)?(?P<year>\d\d)[- ]?q(?P<part>\d)": "quarter",
        rf"{_YEAR}{_SEPARATOR}h?(?P<part>\d)(?:半年|(?<=h\d))": "half",
        rf"{_YEAR}{_SEPARATOR}[w第](?P<part>\d\d?)周?": "week",
    }
)
_CHINESE_DIGITS = str.maketrans("〇零一二三四五六七八九上下", "0012345678912")  # 上 and 下 number the halves of a year
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_NUMBERED_LABEL = re.compile(r"(\D*)(\d{1,9})(\D*)")


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's position in time; NaN if it has none."""

    times: Floats  # days since 1970, or without a `unit`, numbers whose order is that of time
    unit: Unit | None = None  # the precision of the dates
    labels: Mapping[float, str] = field(default_factory=dict)  # of the numbers that were parsed from text

    def format_number(self, number: float) -> str:
        return self.labels.get(number) or format_label(number)

    @property
    def is_month_of_year(self) -> bool:
        """Whether the times could be months without a year."""
        return self.unit is None and bool(np.nanmin(self.times) >= 1 and np.nanmax(self.times) <= 12)


def convert_months(years: Floats, months: Floats | float) -> Floats:
    """Return the first day of each month, in days since 1970; NaN for an invalid year or month."""
    is_valid = (years >= _FIRST_YEAR) & (years <= _LAST_YEAR) & (years % 1 == 0) & (months >= 1) & (months <= 12)
    offsets = np.where(is_valid, (years - 1970) * 12 + months - 1, 0).astype(np.int64)
    return np.where(is_valid, offsets.view("datetime64[M]").astype("datetime64[D]").view(np.int64), np.nan)


def add_months(years: Timeline, months: Timeline) -> Timeline:
    """Return the timeline of a field of `years` and a field of `months` from 1 to 12."""
    return Timeline(convert_months(1970 + np.rint(years.times / 365.2425), months.times), "month")


def _drop_placeholders(days: Floats) -> Floats:
    first, last = convert_months(np.array([_FIRST_YEAR, _LAST_YEAR], np.float64), 1)
    return np.where((days >= first) & (days <= last), days, np.nan)


def _infer_date_unit(days: Floats) -> Unit:
    """Return "month" if no two of the distinct `days` share a month, as with month-end snapshots."""
    months = days[~np.isnan(days)].astype(np.int64).view("datetime64[D]").astype("datetime64[M]")
    return "month" if len(np.unique(months)) == len(months) else "day"


def _convert_compact_dates(numbers: Floats) -> Floats:
    """Return numbers such as 20240131 in days since 1970."""
    years, months, days = numbers // 10_000, numbers // 100 % 100, numbers % 100
    is_valid = (days >= 1) & (days <= 31) & (days % 1 == 0)
    return np.where(is_valid, convert_months(years, months) + days - 1, np.nan)


def _list_number_timelines(numbers: Floats) -> list[Timeline]:
    """Return each interpretation of the distinct `numbers`, the most specific first."""
    whole, hundredths = np.where(numbers % 1 == 0, numbers, np.nan), (numbers % 1 * 100).round(6)
    days = _convert_compact_dates(whole)
    return [
        Timeline(days, _infer_date_unit(days)),
        Timeline(convert_months(whole // 100, whole % 100), "month"),
        Timeline(convert_months(whole, 1), "year"),
        Timeline(convert_months(numbers // 1, np.where(hundredths % 1 == 0, hundredths, np.nan)), "month"),  # 2024.01
        Timeline(whole),
    ]


def _normalize_label(label: str) -> str:
    text = unicodedata.normalize("NFKC", label).strip().lower().translate(_CHINESE_DIGITS)
    return re.sub(r"(\d?)十(\d?)", lambda match: (match[1] or "1") + (match[2] or "0"), text)


def _parse_period_label(text: str, unit: Unit) -> float:
    """Return the first day of the period `text`, in days since 1970; NaN unless it is a valid period of `unit`."""
    matches = (re.fullmatch(pattern, text) for pattern, other in _PERIOD_PATTERNS.items() if other == unit)
    if not (match := next(filter(None, matches), None)):
        return np.nan
    year, part = int(match["year"]) + 2000 * (len(match["year"]) == 2), int(match.groupdict().get("part", 1))
    with suppress(ValueError):
        is_week = unit == "week"
        start = (
            date.fromisocalendar(year, part, 1) if is_week else date(year, (part - 1) * MONTHS_PER_UNIT[unit] + 1, 1)
        )
        return (start - date(1970, 1, 1)).days
    return np.nan


def _parse_month_name(text: str) -> float:
    prefix = text.removesuffix(".")
    numbers = (number for number, name in enumerate(_MONTH_NAMES, 1) if len(prefix) >= 3 and name.startswith(prefix))
    return next(numbers, np.nan)


def _parse_numbered_labels(texts: Sequence[str]) -> Floats:
    """Return the numbers in labels such as V9 and V10; NaN for a label without the most common prefix and suffix."""
    matches = [_NUMBERED_LABEL.fullmatch(text) for text in texts]
    affixes = [match.group(1, 3) for match in matches if match]
    common = pd.Series(affixes).mode()[0] if affixes else None
    return np.array([float(match[2]) if match and match.group(1, 3) == common else np.nan for match in matches])


def _list_label_timelines(labels: Sequence[str]) -> list[Timeline]:
    """Return each interpretation of the distinct `labels`, the most specific first."""
    texts = list(map(_normalize_label, labels))
    timestamps = parse_dates(pa.array(texts, pa.string()), None)
    days = _drop_placeholders(np.where(np.isnat(timestamps), np.nan, timestamps.astype("datetime64[D]").view(np.int64)))
    timelines = [Timeline(days, _infer_date_unit(days))]
    for unit in dict.fromkeys(_PERIOD_PATTERNS.values()):
        timelines.append(Timeline(np.array([_parse_period_label(text, unit) for text in texts]), unit))
    for numbers in (np.array(list(map(_parse_month_name, texts))), _parse_numbered_labels(texts)):
        timelines.append(Timeline(numbers, None, dict(zip(numbers.tolist(), labels, strict=True))))
    return timelines


def parse_timeline(column: pd.Series, field: Field) -> Timeline | None:
    """Return the times of `column`, a prepared column of `field`; None if most of its values are no period."""
    if field.is_categorical:
        if not 0 < len(labels := field.categories) <= _MAX_CATEGORIES:  # a text ID lists none
            return None
        codes, candidates = encode_categories(column, field), _list_label_timelines(labels)
        if field.kind == "ordered":
            positions = np.arange(len(labels), dtype=np.float64)
            candidates.append(Timeline(positions, None, dict(zip(positions.tolist(), labels, strict=True))))
    elif field.kind == "date":
        offsets = () if field.specification.is_local_time else field.specification.utc_offsets
        local_seconds = encode_numbers(column, field) + max(offsets, default=0)
        codes, days = pd.factorize(np.floor(local_seconds / SECONDS_PER_DAY))
        candidates = [Timeline(days := _drop_placeholders(days), _infer_date_unit(days))]
    else:
        codes, numbers = pd.factorize(encode_numbers(column, field))
        candidates = _list_number_timelines(numbers)
    for candidate in candidates:
        row_counts = np.bincount(codes + 1, minlength=len(candidate.times) + 1)[1:]
        parsed_count = row_counts[~np.isnan(candidate.times)].sum()
        if parsed_count and (field.kind == "date" or parsed_count >= _MIN_PARSED_SHARE * row_counts.sum()):
            return Timeline(np.append(candidate.times, np.nan)[codes], candidate.unit, candidate.labels)
    return None
