"""Type inference for the columns of a file: number, date or text."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..kinds import Kind
from ..schema import format_label
from ..specification import DateOrder, DecimalMark, InputSpecification
from ..values.dates import DATE_ORDERS, are_all_iso, are_years_full, cast_iso_dates, list_possible_orders, parse_dates
from ..values.decimal_marks import choose_column_decimal
from ..values.numerals import are_all_plain, are_numerals, find_currency, find_grouping_mark, parse_numbers
from ..values.texts import (
    TEXT_MARKER,
    Texts,
    combine_chunks,
    find_missing_words,
    match_pattern,
    nullify_texts,
    trim_texts,
)
from ..values.time_zones import compute_offsets, parse_offsets

_SAMPLE_SIZE = 200
_MAX_EXACT_NUMBER = 1e15  # a float cannot represent every digit of a larger number
_CATEGORY_WORDS = r"(?i)^(none|nil|无|暂无|未知|不详)$"  # categories among a few numbers, and missing among many
_VALUE_LIKE = re.compile(
    r"\W*\d|[A-Za-z]{1,2}\$|[A-Za-z]{3,9}\W{0,2}\d|[A-Za-z]{3,9},? [A-Za-z]{3}"
)  # a cheap filter before parsing


@dataclass
class InferredColumn:
    """A column during type inference. Until `values` is set, `codes` holds each row's index in `distinct`, or -1."""

    values: np.ndarray | pd.Categorical | None = None
    codes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    distinct: pa.Array = field(default_factory=lambda: pa.array([], pa.string()))
    orders: tuple[DateOrder, ...] = ()  # if it holds dates: the orders in which they can be read
    timestamps: np.ndarray | None = None  # `distinct` in the first of `orders`, with the default last year
    offsets: np.ndarray | None = None  # if it holds times with a zone: each row's UTC offset
    missing_words: set[str] = field(default_factory=set)  # the words that were taken for a missing value
    specification: InputSpecification = field(default_factory=InputSpecification)
    has_text_markers: bool = False
    is_digit_code: bool = False  # all values are numerals, but stay text


def _are_exponent_codes(texts: Texts) -> bool:
    """Return whether `texts` such as 10E1 are codes. Programs write an exponent with a sign, or after a point."""
    return bool(match_pattern(texts, r"^(0|\d{2,})[eE]\d+$").any() or match_pattern(texts, r"^\d[eE]\d+$").all())


def _has_letters(texts: pa.ChunkedArray) -> bool:
    buffers = (chunk.buffers()[2] for chunk in texts.chunks)
    return any(buffer and np.frombuffer(buffer, np.uint8).max() >= ord("A") for buffer in buffers)


def _swap_decimal_marks(texts: pa.Array) -> pa.Array:
    """Exchange commas and points in the data buffer of `texts`, several times faster than `replace_substring`."""
    validity, offsets, data = texts.buffers()
    if not data:
        return texts
    characters = np.frombuffer(data, np.uint8)
    is_mark = (characters == ord(",")) | (characters == ord("."))
    swapped = characters ^ is_mark.view(np.uint8) * (ord(",") ^ ord("."))
    buffers = [validity, offsets, pa.py_buffer(swapped)]
    return pa.Array.from_buffers(texts.type, len(texts), buffers, texts.null_count, texts.offset)


def _are_integral(values: np.ndarray) -> bool:
    """Return whether none of `values` has a fractional part. NaN and infinity have none."""
    return not (np.floor(values) < values).any()


def _downcast_integers(values: np.ndarray) -> np.ndarray:
    """Return `values` as int64 if all are integers that a float represents exactly; otherwise unchanged."""
    if (
        values[:_SAMPLE_SIZE] == np.rint(values[:_SAMPLE_SIZE])
    ).all() and -_MAX_EXACT_NUMBER < values.min() <= values.max() < _MAX_EXACT_NUMBER:
        integers = values.astype(np.int64)
        return integers if (integers == values).all() else values
    return values


def _cast_plain_column(texts: pa.ChunkedArray, decimal: DecimalMark) -> InferredColumn | None:
    """Fast path: return `texts` as numbers if Arrow can cast them and none can be a code; otherwise None."""
    sample = set(filter(None, texts[:_SAMPLE_SIZE].to_pylist()))
    stripped = set(map(str.strip, sample))
    missing_words = stripped & {"", "?", "NA", "N/A", "NULL", "null", "\\N", "NaN", "nan"}
    joined = "\n" + "\n".join(stripped - missing_words)
    if "\n+" in joined or not re.fullmatch(rf"\n[-+eE\d\n{decimal}]+", joined):  # a plus may start a telephone number
        return None
    if stripped != sample:
        texts = pc.ascii_trim_whitespace(texts)
    if missing_words:
        texts = nullify_texts(texts, pa.array(missing_words))
    if decimal == ",":
        texts = pa.chunked_array(map(_swap_decimal_marks, texts.chunks), texts.type)  # a point now fails the cast
    try:
        values = texts.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    if _are_integral(values[:_SAMPLE_SIZE]) and _are_integral(values):
        zeros = texts.filter(pc.starts_with(texts, "0"))
        zeros = pc.unique(zeros.filter(pc.greater(pc.binary_length(zeros), 1)))
        if np.fmax.reduce(np.abs(values), initial=0) >= _MAX_EXACT_NUMBER or (
            len(zeros) and match_pattern(zeros, r"^0\d+$").any()
        ):
            return None
        if _has_letters(texts) and _are_exponent_codes(texts.drop_null()):
            return None
    return InferredColumn(
        _downcast_integers(values),
        missing_words=missing_words,
        specification=InputSpecification(formatted=decimal == ","),
    )


def _encode_dictionary(texts: Texts) -> InferredColumn:
    """Dictionary-encode the trimmed `texts`, recording the null texts and text markers that were removed."""
    encoded = combine_chunks(pc.dictionary_encode(texts))
    codes, distinct = (
        (encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices).to_numpy(),
        encoded.dictionary,
    )
    clean = nullify_texts(trim_texts(distinct))
    if clean.equals(distinct):
        return InferredColumn(codes=codes, distinct=distinct)
    reencoded = pc.dictionary_encode(clean)
    missing_words = set(trim_texts(distinct.filter(clean.is_null())).to_pylist())
    column = InferredColumn(
        codes=np.append(reencoded.indices.fill_null(-1), -1)[codes],
        distinct=reencoded.dictionary,
        missing_words=missing_words,
    )
    column.has_text_markers = bool(match_pattern(distinct, TEXT_MARKER).any())
    return column


def _are_codes(column: InferredColumn, values: np.ndarray) -> bool:
    """Return whether `column` holds long or zero-padded digit codes. A padded amount, often 0, is not one."""
    if (
        match_pattern(column.distinct, r"^-?\d{16,}$|^\+\d{8,}$").any()
        and not match_pattern(column.distinct, "[.,]").any()
    ):
        return True
    if _are_exponent_codes(column.distinct.filter(~np.isnan(values))):
        return True
    if not match_pattern(column.distinct, r"^0\d+$").any() or match_pattern(column.distinct, r"\d[.,]\d").any():
        return False
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(values))
    return not (len(values) > 10 and values[counts.argmax()] == 0 and counts.max() > max(3, 3 * np.median(counts)))


def describe_numerals(texts: Texts, decimal: DecimalMark) -> InputSpecification:
    """Return the marks and signs in `texts`, which are read with `decimal`."""
    if decimal == "." and are_all_plain(texts):
        return InputSpecification()
    texts = texts.filter(match_pattern(texts, r"[^-\d]"))
    return InputSpecification(
        formatted=len(texts) > 0,
        decimal=decimal if match_pattern(texts, "[.,]").any() else None,
        thousands=find_grouping_mark(texts[:_SAMPLE_SIZE], decimal),
        currency=find_currency(texts[:_SAMPLE_SIZE]),
        percent="sign" if match_pattern(texts, "[%％]").any() else None,
    )


def _parse_distinct_values(
    column: InferredColumn, decimal: DecimalMark, is_decimal_fixed: bool, declared_kind: Kind | None
) -> None:
    """Set `column.values` to numbers, or `column.orders` for dates, if every non-missing value parses as such."""
    distinct = column.distinct
    if not any(map(_VALUE_LIKE.match, distinct[:_SAMPLE_SIZE].to_pylist())):
        return
    is_missing = find_missing_words(distinct)
    present = distinct.filter(~is_missing)
    if not len(present) or (
        len(present) <= 10 and declared_kind is None and match_pattern(distinct, _CATEGORY_WORDS).any()
    ):
        return
    head = present[:_SAMPLE_SIZE]
    if are_numerals(head).all():
        decimal = decimal if is_decimal_fixed else choose_column_decimal(present, decimal)
        values = parse_numbers(distinct, decimal)
        if np.isnan(values[~is_missing]).any():
            return
        if declared_kind is None and _are_codes(column, values):
            column.is_digit_code = True
            return
        column.values = _downcast_integers(np.append(values, np.nan)[column.codes])
        column.specification = describe_numerals(present, decimal)
    elif not np.isnat(parse_dates(head, (orders := list_possible_orders(head))[0])).any():
        # With four-digit years, an order that fails on `head` cannot parse the column.
        if len(present) > len(head) and not (len(orders) == 1 and are_years_full(head)):
            orders = list_possible_orders(present)
        column.timestamps = parse_dates(distinct, orders[0])
        if np.isnat(column.timestamps[~is_missing]).any():
            return
        column.orders, column.specification = orders, InputSpecification(formatted=not are_all_iso(present))
        if not np.isnan(offsets := parse_offsets(distinct)).all():
            column.offsets = np.append(offsets, np.nan)[column.codes]
    else:
        return
    column.missing_words |= set(distinct.filter(is_missing).to_pylist())


def _convert_typed_column(column: pa.ChunkedArray) -> InferredColumn | None:
    """Convert a `column` of an Arrow number or date type. Return None for other types and inexact integers."""
    data_type = column.type
    if pa.types.is_timestamp(data_type) or pa.types.is_date(data_type):
        offsets = compute_offsets(column) if pa.types.is_timestamp(data_type) and data_type.tz else None
        return InferredColumn(column.cast(pa.timestamp("us"), safe=False).to_numpy(), offsets=offsets)
    if pa.types.is_floating(data_type):
        return InferredColumn(_downcast_integers(column.cast(pa.float64()).to_numpy()))
    if pa.types.is_integer(data_type) or pa.types.is_decimal(data_type):
        castable = column.cast(pa.string()) if pa.types.is_decimal(data_type) else column  # a direct cast misrounds 0.1
        values = castable.cast(pa.float64(), safe=False).to_numpy()
        return None if (np.abs(values) >= _MAX_EXACT_NUMBER).any() else InferredColumn(_downcast_integers(values))
    return None


def _cast_to_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if not pa.types.is_duration(column.type):  # which would be cast to a bare count
        with suppress(pa.ArrowException):  # lists, structures and bytes
            return column.cast(pa.string())
    return pa.chunked_array(
        [[None if cell is None else format_label(cell) for cell in column.to_pylist()]], pa.string()
    )


def infer_column(
    cells: pa.ChunkedArray, decimal: DecimalMark, is_decimal_fixed: bool, declared_kind: Kind | None
) -> InferredColumn:
    """Infer the type of `cells`, parsing numbers with the mark `decimal`.

    Unless `is_decimal_fixed`, the column's own values can override `decimal`. `declared_kind` is the kind that the file
    declares for the column, if any.
    """
    if (column := _convert_typed_column(cells)) is not None:
        return column
    if cells.null_count == len(cells):
        return InferredColumn(np.full(len(cells), np.nan))
    if pa.types.is_dictionary(cells.type):
        column = _encode_dictionary(_cast_to_text(cells))
        file_categories = trim_texts(_cast_to_text(pa.chunked_array([chunk.dictionary for chunk in cells.chunks])))
        order = np.argsort(pc.index_in(column.distinct, file_categories).to_numpy())
        return InferredColumn(_to_categorical(column, order, cells.type.ordered))
    texts = _cast_to_text(cells)
    if declared_kind == "category":
        return _encode_dictionary(texts)
    if (timestamps := cast_iso_dates(texts)) is not None:
        return InferredColumn(timestamps, orders=DATE_ORDERS)
    if (column := _cast_plain_column(texts, decimal)) is None:
        _parse_distinct_values(column := _encode_dictionary(texts), decimal, is_decimal_fixed, declared_kind)
    return column


def _to_categorical(column: InferredColumn, order: np.ndarray, ordered: bool = False) -> pd.Categorical:
    """Return `column` with the categories `column.distinct[order]`; any other value becomes missing."""
    ranks = np.full(len(column.distinct) + 1, -1, np.min_scalar_type(-len(order) - 2))
    ranks[order] = np.arange(len(order))
    categories = pd.Index(column.distinct.take(order), dtype="str")
    return pd.Categorical.from_codes(ranks.take(column.codes, mode="wrap"), categories, ordered, validate=False)


def build_text_values(column: InferredColumn, missing_words: set[str]) -> pd.api.extensions.ExtensionArray:
    """Return a text `column` as a categorical, or as strings if nearly all rows differ.

    `find_missing_words` become missing, except NA among codes such as NZ.
    """
    distinct = column.distinct
    if missing_words and len(matches := distinct.filter(pc.is_in(distinct, pa.array(missing_words)))):
        is_among_codes = np.count_nonzero(match_pattern(distinct, "^[A-Z]{2,5}$")) - 1 >= (len(distinct) - 1) * 0.8
        column.missing_words |= set(matches.to_pylist()) - ({"NA"} if is_among_codes else set())
        distinct = nullify_texts(distinct, pa.array(column.missing_words, pa.string()))
    if len(distinct) > max(1000, 0.9 * len(column.codes)):
        return pd.array(distinct.take(pa.array(column.codes, mask=column.codes < 0)), dtype="str")
    return _to_categorical(column, pc.sort_indices(distinct).to_numpy()[: len(distinct) - distinct.null_count])
