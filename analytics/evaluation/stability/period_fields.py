"""The fields that can give each row's period, and the fields that restate it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Indices
from ...errors import DataError
from ...messages import Listing
from ...tables.inference.identifiers import split_words
from ...tables.preparation.columns import PreparedColumns
from ...tables.schema import Field
from ...tables.values.encoding import encode_categories, encode_numbers
from .periods import Periods
from .timeline import Timeline, add_months, parse_timeline

_SAMPLE_ROWS = 5_000
_MIN_SUGGESTED_SHARE = 0.7  # of the rows, those with a period. The date of an outcome is missing in most rows
_MIN_EVIDENCE_ROWS = 20
_MAX_VARIATION_RATIO = 0.02  # of a restating field: within one point in time, over that among all rows
_MIN_NUMBER_CORRELATION, _MIN_DATE_CORRELATION = 0.98, 0.5  # Spearman's, with time
_MIN_ORDER_AGREEMENT = 0.95

# Names are matched as lower-case words separated by spaces.
_OTHER_TIME_NAME = re.compile(
    r"birth|born|dob|expir|matur|\bdue\b|\bend\b|\blast\b|\bnext\b|earliest|\bbuil[td]|churn|cancel|clos|default"
    r"|出生|生日|到期|有效期|截止|最近|最后|上次|下次|流失|离网|销户|结清|逾期|建成"
)
_OBSERVATION_NAME = re.compile(
    r"appl|issue|origin|vintage|cohort|period|snapshot|observ|as of|report|loan|book|disburs"
    r"|申请|进件|放款|授信|账期|统计|观察|数据|批次"
)
_YEAR_NAME = re.compile(r"\b(year|yr|fy|yyyy|vintage|cohort|period)\b|年份|年度|年$")
_MONTH_NAME = re.compile(r"\b(month|mon|mth|mnth|mm)$|月份$|月$")
_DURATION_NAME = re.compile(r"\b(per|term|tenure|age|since|duration|grace|in)\b|期限|时长|账龄|每")
_SEQUENCE_NAME = re.compile(r"\b(vintage|cohort|wave)\b|^(period|batch|week)( (no|num|number|id))?$|批次|账期|期次")
_DATE_PART_NAME = re.compile(r"day( ?of ?(month|year))?|week( ?of ?year)?|quarter|日|周|季度")
_COMPACT_NAME = re.compile(r"date|month|period|time|vintage|cohort|\b(dt|day|ym|yyyymm(dd)?)\b|日|月|期|时间")


def _sample_rows(row_count: int) -> Indices:
    """Return up to `_SAMPLE_ROWS` row indices, in a random order that is the same on every call."""
    return np.random.default_rng(0).choice(row_count, min(row_count, _SAMPLE_ROWS), replace=False)


@dataclass(frozen=True)
class PeriodFields:
    """The fields whose values can be read as periods."""

    names: tuple[str, ...]  # the likeliest first
    suggested: str | None
    years: tuple[str, ...]
    months: tuple[str, ...]  # those from 1 to 12

    def suggest_month_field(self, year_field: str) -> str | None:
        """Return the field that is named as the month of `year_field`: issue_month for issue_year."""
        return _find_partner(year_field, [name for name in self.months if _is_named(name, _MONTH_NAME)])

    def resolve_names(self, period_field: str | None, month_field: str | None) -> tuple[str, ...]:
        """Return the period field, or the fields of the year and the month. None stands for the suggested field."""
        if (name := period_field or self.suggested) is None:
            raise DataError(
                "No field is named or formatted like a date or a period. Choose the period field "
                "(stability.period_field, or --period on the command line)."
            )
        _require_field(name, self.names)
        if name in self.years:
            if month_field is not None:
                _require_field(month_field, self.months)
            return (name, month) if (month := month_field or self.suggest_month_field(name)) else (name,)
        if name in self.months and _is_named(name, _MONTH_NAME):
            year = _find_partner(name, [other for other in self.years if _is_named(other, _YEAR_NAME)])
            return (year, name) if year else (name,)
        return (name,)


def _require_field(name: str, names: Collection[str]) -> None:
    if name not in names:
        raise DataError(
            "{name} is not a field of dates or periods. Fields that are: {names}.",
            name=name,
            names=Listing(names or "–"),
        )


def _is_named(name: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(words := split_words(name))) and not _DURATION_NAME.search(words)


def _find_partner(name: str, candidates: Iterable[str]) -> str | None:
    """Return the most similar of `candidates` to `name`. A year of birth is no partner of a month of application."""

    def is_other_time(field_name: str) -> bool:
        return bool(_OTHER_TIME_NAME.search(split_words(field_name)))

    candidates = [other for other in candidates if is_other_time(other) == is_other_time(name)]
    return max(candidates, key=lambda other: SequenceMatcher(None, name, other).ratio(), default=None)


def _is_suggestible(field: Field, timeline: Timeline) -> bool:
    """Return whether `field` is probably the time of its rows. A plain number needs a name that says so."""
    words = split_words(field.name)
    if _OTHER_TIME_NAME.search(words) or np.mean(~np.isnan(timeline.times)) < _MIN_SUGGESTED_SHARE:
        return False
    if timeline.unit is None:
        names_month = _MONTH_NAME.fullmatch(words) or (
            _is_named(words, _MONTH_NAME) and _OBSERVATION_NAME.search(words)
        )
        return _is_named(words, _SEQUENCE_NAME) or (timeline.is_month_of_year and bool(names_month))
    if timeline.unit == "year":
        return _is_named(field.name, _YEAR_NAME)
    return field.kind != "number" or bool(_COMPACT_NAME.search(words)) or bool(np.nanmin(timeline.times) > 0)


def find_period_fields(
    columns: PreparedColumns, rows: Indices, target: str, private_fields: Collection[str], partition_column: str | None
) -> PeriodFields:
    """Return the fields of `columns`, other than `target`, that hold two or more periods in `rows`.

    One of `private_fields` must hold dates, since other periods are labelled with the field's own values.
    """
    sample, timelines = rows[_sample_rows(len(rows))], dict[str, Timeline]()
    for name, field in columns.fields.items():
        if name != target and (timeline := parse_timeline(columns.frame[name].take(sample), field)):
            varies = np.nanmin(timeline.times) < np.nanmax(timeline.times)
            if varies and (timeline.unit or name not in private_fields):
                timelines[name] = timeline
    suggestible = {name for name, timeline in timelines.items() if _is_suggestible(columns.fields[name], timeline)}

    def get_sort_key(name: str) -> tuple[bool, ...]:
        unit, is_observation = timelines[name].unit, bool(_OBSERVATION_NAME.search(split_words(name)))
        return name not in suggestible, name != partition_column, unit is None, not is_observation, unit == "year"

    names = sorted(timelines, key=get_sort_key)
    return PeriodFields(
        tuple(names),
        names[0] if suggestible else None,
        years=tuple(name for name in names if timelines[name].unit == "year"),
        months=tuple(name for name in names if timelines[name].is_month_of_year),
    )


def read_timeline(columns: PreparedColumns, rows: Indices, field_names: tuple[str, ...]) -> Timeline:
    """Return the times of `rows`, from `field_names`, a result of `PeriodFields.resolve_names`."""
    parts = [parse_timeline(columns.frame[name].take(rows), columns.fields[name]) for name in field_names]
    timeline, *months = (part or Timeline(np.full(len(rows), np.nan)) for part in parts)
    return add_months(timeline, months[0]) if months else timeline


def _is_function_of_time(values: Floats, times: Floats) -> bool:
    """Return whether `values`, which are in random order, vary between `times` and hardly within one."""
    order, codes = np.argsort(times, kind="stable"), pd.factorize(values)[0]
    differs_within = (np.diff(codes[order]) != 0)[np.diff(times[order]) == 0]
    variation = np.mean(np.diff(codes) != 0)
    has_evidence = len(differs_within) * variation >= _MIN_EVIDENCE_ROWS
    return bool(has_evidence and differs_within.mean() <= _MAX_VARIATION_RATIO * variation)


def _is_ordered_by_time(field: Field, values: Floats, times: Floats, period_codes: Indices) -> bool:
    """Return whether `values` rise or fall with `times` as a serial number, or another date of the same event, does."""
    is_present = ~np.isnan(values)
    values, times, period_codes = values[is_present], times[is_present], period_codes[is_present]
    # With two periods, any large shift orders the rows by period.
    min_period_count = 2 if field.kind == "date" else 3
    if len(values) < _MIN_EVIDENCE_ROWS or not np.ptp(values) or len(np.unique(period_codes)) < min_period_count:
        return False
    correlation = pd.Series(values).rank().corr(pd.Series(times).rank())
    if abs(correlation) >= (_MIN_DATE_CORRELATION if field.kind == "date" else _MIN_NUMBER_CORRELATION):
        return True
    ordered = period_codes[np.argsort(values * np.sign(correlation), kind="stable")]
    is_balanced = np.bincount(period_codes).max() <= 0.7 * len(period_codes)
    return bool(is_balanced and np.mean(ordered == np.sort(period_codes)) >= _MIN_ORDER_AGREEMENT)


def find_restating_fields(
    columns: PreparedColumns, rows: Indices, timeline: Timeline, periods: Periods, names: Iterable[str]
) -> tuple[str, ...]:
    """Return those of `names` that restate the period, and so differ between periods by definition."""
    dated = np.flatnonzero(periods.codes < len(periods))
    sample = dated[_sample_rows(len(dated))]
    times, period_codes = timeline.times[sample], periods.codes[sample]

    def is_restating(name: str) -> bool:
        field, column = columns.fields[name], columns.frame[name].take(rows[sample])
        values = (encode_categories if field.is_categorical else encode_numbers)(column, field)
        if _is_function_of_time(values, times) or _is_function_of_time(values, period_codes.astype(np.float64)):
            return True
        return not field.is_categorical and _is_ordered_by_time(field, values, times, period_codes)

    return tuple(
        name
        for name in names
        if name in periods.field_names or _DATE_PART_NAME.fullmatch(split_words(name)) or is_restating(name)
    )
