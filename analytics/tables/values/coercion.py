"""Parsing of raw values as a field's numbers, dates or categories, according to its input specification."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Floats, Mask
from ...errors import DataError
from ...messages import Listing
from ..schema import Field, factorize_labels, format_label
from ..specification import DateOrder, DecimalMark
from .dates import choose_scoring_orders, parse_dates, resolve_order
from .decimal_marks import DecimalEvidence, choose_scoring_decimal
from .notations import convert_serial_dates, parse_amounts, parse_durations
from .numerals import normalize_numerals, parse_numbers
from .texts import find_missing_words, match_pattern, trim_texts
from .time_zones import parse_offsets, resolve_offsets

BOOLEAN_SPELLINGS = frozendict(
    {
        **dict.fromkeys(("1", "true", "t", "yes", "y", "是"), 1),
        **dict.fromkeys(("0", "false", "f", "no", "n", "否"), 0),
    }
)
_INTEGER = re.compile(r"[-+]?\d{1,40}")


def trim_labels(labels: Sequence[str]) -> pa.Array:
    return trim_texts(pa.array(labels, pa.string()))


def list_missing_codes(field: Field) -> tuple[str, ...]:
    """Return the missing codes that the user declared, and those that the training file did."""
    return (*field.missing_codes, *field.specification.user_missing)


def _parse_date_texts(texts: pa.Array, field: Field, order: DateOrder | None) -> Floats:
    specification = field.specification
    if order is None:
        orders = choose_scoring_orders(texts, specification.date_order)
        order = specification.date_order if specification.date_order in orders else None
        order = order or resolve_order(texts, orders, field.name)
    timestamps = parse_dates(texts, order, specification.last_year)
    values = np.where(np.isnat(timestamps), np.nan, timestamps.astype(np.int64) / 1e6)
    if specification.is_local_time:
        values += resolve_offsets(values, parse_offsets(texts), field)
    if specification.serial_dates:
        serials = parse_numbers(pc.replace_substring(texts, ",", "."), ".")
        values = np.where(np.isnan(values), convert_serial_dates(serials), values)
    return values


def _parse_number_texts(texts: pa.Array, field: Field, decimal: DecimalMark | None) -> Floats:
    specification = field.specification
    decimal = decimal or choose_scoring_decimal(DecimalEvidence.from_texts(texts), specification.decimal or ".")
    values = parse_amounts(texts, decimal, specification)
    if specification.clock:
        values = np.where(np.isnan(values), parse_durations(texts, specification.clock), values)
    if specification.is_flag and np.isnan(values).any():
        flags = [BOOLEAN_SPELLINGS.get(text, np.nan) for text in pc.utf8_lower(texts).to_pylist()]
        values = np.where(np.isnan(values), flags, values)
    return values


def parse_texts(
    texts: pa.Array, field: Field, decimal: DecimalMark | None = None, order: DateOrder | None = None
) -> tuple[Floats, Mask]:
    """Return trimmed `texts` as numbers or seconds since 1970, and a mask of those neither parsed nor missing.

    If `decimal` or `order` is None, the value in `field.specification` applies unless `texts` clearly contradict it.
    """
    is_date = field.kind == "date"
    values = _parse_date_texts(texts, field, order) if is_date else _parse_number_texts(texts, field, decimal)
    is_missing_code = pc.is_in(texts, trim_labels(list_missing_codes(field))).to_numpy(zero_copy_only=False)
    return values, np.isnan(values) & ~find_missing_words(texts) & ~is_missing_code


def parse_labels(labels: Sequence[str], field: Field) -> tuple[Floats, Mask]:
    return parse_texts(trim_labels(labels), field)


def make_unreadable_error(field: Field, values: Sequence[str], row_number: int) -> DataError:
    """Return the error for `values` that do not parse as `field`. `row_number` counts data rows from 1."""
    details = {"name": field.name, "values": Listing((value[:40] for value in values), max_items=3), "row": row_number}
    if field.kind == "date":
        return DataError(
            "{name} should hold dates, but holds {values}, first in data row {row:,}. "
            "Correct these cells, or declare them as missing codes.",
            **details,
        )
    return DataError(
        "{name} should hold numbers, but holds {values}, first in data row {row:,}. "
        "Correct these cells, or declare them as missing codes.",
        **details,
    )


def check_readable(field: Field, codes: np.ndarray, labels: Sequence[str], is_invalid: Mask, index: pd.Index) -> None:
    """Raise `DataError` if `is_invalid` marks a label that `codes` uses, unless `field` counts those as missing.

    An integer `index` numbers the rows of the file from 0, for the message.
    """
    if field.specification.strays_missing or not is_invalid.any():
        return
    if len(rows := np.flatnonzero(np.append(is_invalid, False)[codes])):
        first_row = index[rows[0]] if pd.api.types.is_integer_dtype(index) else rows[0]
        raise make_unreadable_error(field, [labels[code] for code in pd.unique(codes[rows])], int(first_row) + 1)


def cast_plain_numerals(texts: pa.Array | pa.ChunkedArray) -> Floats | None:
    """Return `texts` as floats if Arrow can cast them all, which is much faster than parsing; otherwise None."""
    with suppress(pa.ArrowInvalid):  # the first rows alone are tried first, since a cast is slow to fail
        texts[:100].cast(pa.float64())
        return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def parse_column(column: pd.Series, field: Field) -> Floats:
    """Parse `column` as the numbers or dates of `field`. Raise `DataError` for an invalid value."""
    has_decimal_point = field.kind == "number" and field.specification.decimal != "," and column.dtype == "str"
    if has_decimal_point and (numbers := cast_plain_numerals(pa.array(column))) is not None:
        return numbers
    if field.kind == "date" and column.dtype.kind == "M":  # Arrow's own dates
        microseconds = pa.array(column).cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return microseconds.to_numpy(zero_copy_only=False) / 1e6
    codes, labels, from_numbers = factorize_labels(column)
    values, is_invalid = parse_texts(trim_labels(labels), field, "." if from_numbers else None)
    check_readable(field, codes, labels, is_invalid, column.index)
    return np.append(values, np.nan)[codes]


def parse_missing_codes(field: Field) -> Floats:
    """Return the missing codes of `field` as numbers or seconds since 1970; NaN for a code that does not parse."""
    texts = trim_labels(list_missing_codes(field))
    # A code that was picked from a column of numbers has a decimal point, whatever the file had.
    is_plain = match_pattern(texts, r"^-?\d+\.(\d\d?|\d{4,})$") | (field.specification.decimal is None)
    return np.where(is_plain, parse_texts(texts, field, ".")[0], parse_texts(texts, field)[0])


def find_missing_values(values: Floats, field: Field) -> Mask:
    """Return which of `values` are missing codes, or lie in a range that the training file declares as missing."""
    is_missing = np.isin(values, parse_missing_codes(field))
    for low, high in field.specification.missing_ranges:
        is_missing |= (values >= low) & (values <= high)
    return is_missing


def normalize_labels(labels: Sequence[str]) -> list[str]:
    """Return the canonical form of `labels`: trimmed, in lower case, and with numbers in their shortest form."""
    texts = trim_labels(labels)
    is_code = match_pattern(texts, r"^\d+[eE]\d+$").tolist()  # 10E1 is not 100
    numerals = normalize_numerals(texts, ".").to_pylist()
    return [
        text.lower()
        if numeral is None or has_exponent
        else str(int(numeral))
        if _INTEGER.fullmatch(numeral)
        else format_label(float(numeral))
        for text, numeral, has_exponent in zip(texts.to_pylist(), numerals, is_code, strict=True)
    ]


def match_numeric_spellings(labels: Sequence[str], codes: Sequence[str]) -> Mask:
    """Return which `labels` are one of `codes`, as text or as the same number: 999 covers 999.0, but 07 not 7."""
    unpadded = [code for code in codes if not re.match(r"0\d", code)]
    numbers = parse_numbers(trim_labels(unpadded), ".")
    texts = trim_labels(labels)
    return np.isin(parse_numbers(texts, "."), numbers) | np.isin(texts.to_pylist(), codes)


def list_alternative_spellings(field: Field) -> dict[str, int]:
    """Return the category code, or -1, of each value code and boolean spelling, in `normalize_labels` form."""
    label_codes = field.index_labels()
    value_labels = field.specification.value_labels
    value_codes = normalize_labels([code for code, _ in value_labels])
    spellings = {code: label_codes.get(text, -1) for code, (_, text) in zip(value_codes, value_labels, strict=True)}
    merged_names = {merged for _, merged in field.merges} - BOOLEAN_SPELLINGS.keys()
    words = {text.strip().lower(): code for text, code in label_codes.items() if code >= 0 and text not in merged_names}
    boolean_words = {word: code for word, code in words.items() if word in BOOLEAN_SPELLINGS}
    # F beside M is not a boolean, nor is 1 beside 2. Yes and No are, whatever the other categories.
    if boolean_words == words or len({BOOLEAN_SPELLINGS[word] for word in boolean_words if not word.isdigit()}) == 2:
        for flag in (0, 1):
            if len(codes := {code for word, code in boolean_words.items() if BOOLEAN_SPELLINGS[word] == flag}) == 1:
                code = codes.pop()
                spellings = {word: code for word, value in BOOLEAN_SPELLINGS.items() if value == flag} | spellings
    return spellings


def match_respelled_labels(labels: Sequence[str], field: Field) -> np.ndarray:
    """Return the category codes of `labels` that have no exact match in `field`; -1 unless exactly one fits."""
    if field.cuts:
        numeric_field = field.but(kind="number", categories=(), cuts=())
        values = parse_labels(labels, numeric_field)[0]
        is_present = np.isfinite(values) & ~find_missing_values(values, numeric_field)
        return np.where(is_present, np.searchsorted(field.cuts, values), -1)
    label_codes = field.index_labels()
    by_spelling: dict[str, int] = {}
    for code, spelling in zip(label_codes.values(), normalize_labels(list(label_codes)), strict=True):
        by_spelling[spelling] = code if by_spelling.get(spelling, code) == code else -1
    by_spelling = list_alternative_spellings(field) | by_spelling
    pairs = zip(trim_labels(labels).to_pylist(), normalize_labels(labels), strict=True)
    return np.array([label_codes.get(text, by_spelling.get(spelling, -1)) for text, spelling in pairs], np.int32)
