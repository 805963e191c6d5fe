"""Dates that the reader left as numbers or text. Were they missed, rows after the as-of date would count."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from ...core.arrays import Mask
from ..inference.identifiers import sample_column, split_words
from ..inference.quantities import MAX_INVALID_VALUES, infer_notation
from ..provenance import get_specification
from ..schema import Field, factorize_labels
from ..specification import DateOrder
from ..values.coercion import trim_labels
from ..values.dates import list_possible_orders, parse_dates
from ..values.numerals import parse_numbers
from ..values.texts import find_missing_words, match_pattern
from ..values.time_zones import parse_offsets
from .column_roles import has_code_name, has_time_name

_MIN_DATE_SHARE, _MIN_READABLE_SHARE = 0.8, 0.95  # of the rows with a value
_SERIAL_RANGE = 32_874, 54_789  # Excel serial dates of 1990 and 2050
_DATE_NAME = re.compile(r"^(?!.*\bto date\b).*\b(date|datetime|timestamp)\b|日期|时间戳")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_YEAR = r"(19|20)\d\d"
_DATE_TEXT = (
    rf"(?i)^({_YEAR}[-/.年]\d\d?[-/.月]|\d\d?[-/.]\d\d?[-/.]{_YEAR}|\d\d?/{_YEAR}$"
    rf"|([a-z]{{3}},? )?(\d\d?[- ]?)?{_MONTH}[-/ ']*\d\d?(\D|$|\d\d\b)|\d\d?月\d\d?日"
    rf"|(fy)?({_YEAR}|\d\d)[- ]?q[1-4]$|{_YEAR}[- ]?[hmw]\d\d?$|[qh][1-4][-/ ]{_YEAR}$"
    rf"|{_YEAR}年.{{1,3}}(季度|半年|周)$)"
)
# Unix times in seconds to nanoseconds, 202406301200, 2024.06 and 202406. Only a name can tell these from amounts.
_TIME_NUMBER = rf"^(1\d{{9}}(\d{{3}}){{0,3}}(\.\d+)?|1\.\d+e\+1[58]|{_YEAR}([01]\d([0-3]\d[ T]?\d{{0,9}})?|\.[01]\d?))$"


def _count_texts(column: pd.Series) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct texts in a sample of `column` and their row counts, which are 0 for a blank or a zero."""
    codes, labels, _ = factorize_labels(sample_column(column))
    texts = trim_labels(labels)
    is_blank = find_missing_words(texts) | match_pattern(texts, r"^(0|-1)?$")
    if has_time_name(str(column.name)):  # a word such as "active" stands for no date
        is_blank |= ~match_pattern(texts, rf"(?i)\d|^{_MONTH}$")
    return texts, np.where(is_blank, 0, np.bincount(codes[codes >= 0], minlength=len(labels)))


def _reaches_share(is_match: Mask, counts: np.ndarray, min_share: float) -> bool:
    return bool(counts.any() and counts[is_match].sum() >= min_share * counts.sum())


def _find_serial_dates(texts: pa.Array) -> Mask:
    numbers = parse_numbers(texts, ".")
    return (numbers >= _SERIAL_RANGE[0]) & (numbers < _SERIAL_RANGE[1])


def _find_dates(texts: pa.Array, name: str) -> Mask:
    """Return which `texts` parse as dates. A serial date needs a `name` that says so."""
    is_date = ~np.isnat(parse_dates(texts, list_possible_orders(texts)[0]))
    return is_date | _find_serial_dates(texts) if has_time_name(name) else is_date


def _can_hold_dates(column: pd.Series) -> bool:
    name = str(column.name)
    return column.dtype.kind not in "Mb" and (
        has_time_name(name) or (column.dtype.kind not in "iuf" and not has_code_name(name))
    )


def detect_date_field(column: pd.Series, date_order: DateOrder | None) -> Field | None:
    """Return how to read `column` if it holds Excel serial dates, or dates among cells such as 0 or "pending".

    `date_order` decides dates that fit several orders.
    """
    if not _can_hold_dates(column):
        return None
    texts, counts = _count_texts(column)
    is_date = _find_dates(texts, str(column.name))
    # The UTC offsets of such a column are not recorded, so its local days would be unknown.
    has_zones = not np.isnan(parse_offsets(texts.filter(is_date))).all()
    if has_zones or (~is_date).sum() > MAX_INVALID_VALUES or not _reaches_share(is_date, counts, _MIN_READABLE_SHARE):
        return None
    field = Field(
        name=str(column.name), kind="date", specification=get_specification(column).but(date_order=date_order)
    )
    field = infer_notation(column, field, [])
    return field.but(specification=field.specification.but(serial_dates=bool(_find_serial_dates(texts).any())))


def has_unreadable_dates(column: pd.Series) -> bool:
    """Return whether `column`, which is not read as dates, evidently holds some: Unix times, Jun-24 or 2024Q2."""
    if not _can_hold_dates(column):
        return False
    name, (texts, counts) = str(column.name), _count_texts(column)
    is_date = match_pattern(texts, _DATE_TEXT) | _find_dates(texts, name)
    if has_time_name(name):
        is_date |= match_pattern(texts, _TIME_NUMBER) | match_pattern(texts, rf"(?i)^({_MONTH}|\d\d?月)$")
    if _DATE_NAME.search(split_words(name)):
        is_date |= match_pattern(texts, r"\d{4}|\d\d?[-/.]\d\d?[-/.]\d")
    return _reaches_share(is_date, counts, _MIN_DATE_SHARE)
