"""Reading a model's inputs from the text columns of a new file, by the training conventions or the file's own."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Floats
from ...errors import DataError
from ...messages import Message
from ..schema import Field
from ..settings import ReadOptions
from ..specification import DateOrder, DecimalMark
from ..values.alignment import match_columns
from ..values.coercion import cast_plain_numerals, check_readable, list_missing_codes, parse_texts, trim_labels
from ..values.dates import choose_scoring_orders, narrow_orders, parse_dates, resolve_order, select_order_dependent
from ..values.decimal_marks import (
    DecimalEvidence,
    FileDecimalMarks,
    choose_scoring_decimal,
    detect_file_marks,
    sum_evidence,
    swap_mark,
)
from ..values.encoding import convert_seconds
from ..values.numerals import classify_marks, normalize_numerals
from ..values.texts import Texts, find_missing_words, match_pattern, nullify_texts, trim_texts
from ..values.time_zones import add_offsets, parse_offsets, resolve_offsets, to_seconds
from .formats import open_source

_SAMPLE_ROWS = 10_000
_MIN_DECISIVE_VALUES = 20  # distinct values after which a column's convention is fixed


def is_text_type(data_type: pa.DataType) -> bool:
    return pa.types.is_string(data_type) or pa.types.is_large_string(data_type)


def _has_labels_like(field: Field, pattern: str) -> bool:
    """Return whether every label of `field` matches `pattern`, as after a number or date is made a category."""
    labels = [raw for raw, _ in field.merges] or field.categories
    return bool(labels) and bool(match_pattern(pa.array(labels), pattern).all())


def _has_dates(field: Field) -> bool:
    return field.kind == "date" or _has_labels_like(field, r"^\d{4}-\d\d-\d\d( [\d:]+)?$")


def detect_date_orders(path: Path, options: ReadOptions, fields: Sequence[Field]) -> dict[str, DateOrder]:
    """Return the date order of each of `fields` that needs one, reading `path` only until all are determined."""
    training_orders = {field.name: field.specification.date_order for field in fields if _has_dates(field)}
    if not training_orders:
        return {}
    distinct_dates: dict[str, Texts] = {}
    orders: dict[str, tuple[DateOrder, ...]] = {}
    with open_source(path, options, in_memory=False) as source:
        columns = match_columns(source.names, training_orders)
        for chunk in source.chunks:
            for name in (name for name in columns if is_text_type(chunk[columns[name]].type)):
                days = pc.replace_substring_regex(trim_texts(pc.unique(chunk[columns[name]])), "[ T].*", "")
                days = select_order_dependent(days)
                distinct_dates[name] = pc.unique(pa.chunked_array([distinct_dates.get(name, days), days]))
            column_orders = {
                name: choose_scoring_orders(texts, training_orders[name])
                for name, texts in distinct_dates.items()
                if len(texts)
            }
            orders = {
                name: narrow_orders(column_orders[name], list(column_orders.values()), options.date_order)
                for name in column_orders
            }
            if len(orders) == len(distinct_dates) and all(len(candidates) == 1 for candidates in orders.values()):
                break
    return {
        name: order
        if (order := training_orders[name]) and order in candidates
        else resolve_order(distinct_dates[name], candidates, name)
        for name, candidates in orders.items()
    }


class TextInputReader:
    """Parses the batches of one file in order. A column's decimal mark is fixed once a value has depended on it.

    `get_date_orders` can take a pass over the file, so it is called only once a date depends on the order.
    """

    def __init__(
        self, decimal: DecimalMark | None, separator: str | None, get_date_orders: Callable[[], dict[str, DateOrder]]
    ) -> None:
        self.notes: list[Message] = []
        self._user_decimal, self._separator, self._get_date_orders = decimal, separator, cache(get_date_orders)
        self._file_marks: FileDecimalMarks | None = None
        self._evidence: dict[str, DecimalEvidence] = {}
        self._decimals: dict[str, DecimalMark] = {}

    def read_column(self, chunk: pa.Table, name: str, field: Field, index: pd.Index) -> pd.Series:
        """Return the text column `name` of `chunk` as the numbers, dates or labels of `field`."""
        if field.is_categorical:
            return pd.Series(self._read_labels(chunk, name, field), index)
        values = self._read_values(chunk, name, field, index)
        return pd.Series(convert_seconds(values) if field.kind == "date" else values, index, copy=False)

    def _choose_date_order(self, texts: Texts, field: Field) -> DateOrder | None:
        return self._get_date_orders().get(field.name) if len(select_order_dependent(texts)) else None

    def _read_values(self, chunk: pa.Table, name: str, field: Field, index: pd.Index) -> Floats:
        decimal = self._choose_decimal(chunk, name, field) if field.kind == "number" else None
        if decimal == "." and (numbers := cast_plain_numerals(chunk[name])) is not None:
            return numbers
        codes, texts = _encode_texts(chunk[name])
        order = self._choose_date_order(texts, field) if field.kind == "date" else None
        values, is_invalid = parse_texts(texts, field, decimal, order)
        if is_invalid.any():
            check_readable(field, codes, texts.to_pylist(), is_invalid, index)
        return np.append(values, np.nan)[codes]

    def _read_labels(self, chunk: pa.Table, name: str, field: Field) -> pd.Categorical:
        codes, texts = _encode_texts(chunk[name])
        if _has_dates(field):
            timestamps = parse_dates(texts, self._choose_date_order(texts, field), field.specification.last_year)
            if field.specification.is_local_time:
                timestamps = add_offsets(
                    timestamps, resolve_offsets(to_seconds(timestamps), parse_offsets(texts), field)
                )
            iso_texts = pc.replace_substring_regex(pa.array(timestamps).cast(pa.string()), r"( 00:00:00)?\.0+$", "")
            texts = pc.if_else(np.isnat(timestamps), texts, iso_texts)
        elif field.cuts or _has_labels_like(field, r"^-?(0|[1-9]\d*)(\.\d+)?$"):
            is_known = pc.is_in(texts, trim_labels(field.categories if field.specification.decimal != "," else ()))
            numerals = normalize_numerals(texts, self._choose_decimal(chunk, name, field))
            # A fourth decimal keeps a later reading from taking 1.234 for a thousand.
            numerals = pc.replace_substring_regex(numerals, r"(\.\d{3})$", r"\10")
            texts = pc.if_else(is_known, texts, pc.coalesce(numerals, texts))
        is_category = pc.is_in(texts, trim_labels(list(field.index_labels()))).to_numpy(zero_copy_only=False)
        texts = nullify_texts(
            pc.if_else(find_missing_words(texts) & ~is_category, None, texts), trim_labels(list_missing_codes(field))
        )
        labels = pc.dictionary_encode(texts)
        codes = np.append(labels.indices.fill_null(-1), -1)[codes]
        return pd.Categorical.from_codes(codes, pd.Index(labels.dictionary, dtype="str"), validate=False)

    def _choose_decimal(self, chunk: pa.Table, name: str, field: Field) -> DecimalMark:
        if decimal := self._user_decimal or self._decimals.get(field.name):
            return decimal
        marked = chunk[name].filter(pc.or_(pc.match_substring(chunk[name], "."), pc.match_substring(chunk[name], ",")))
        if not len(marked):
            return field.specification.decimal or "."
        texts = trim_texts(pc.unique(marked[:_SAMPLE_ROWS]))
        column_evidence = sum_evidence(
            [self._evidence.get(field.name, DecimalEvidence()), DecimalEvidence.from_texts(texts)]
        )
        self._evidence[field.name] = column_evidence
        decimal = choose_scoring_decimal(
            column_evidence, self._find_expected_decimal(chunk, name, field, column_evidence, texts)
        )
        if column_evidence.ambiguous or column_evidence.get_count(decimal) >= _MIN_DECISIVE_VALUES:
            self._decimals[field.name] = decimal
            if field.specification.decimal == swap_mark(decimal):
                self.notes.append(
                    Message(
                        "The file shows another decimal mark than the training file, so {name} was read with “{mark}”.",
                        name=name,
                        mark=decimal,
                    )
                )
        return decimal

    def _find_expected_decimal(
        self, chunk: pa.Table, name: str, field: Field, column_evidence: DecimalEvidence, texts: Texts
    ) -> DecimalMark:
        """Return the mark that the file's other columns show, or else that of the training file."""
        self._file_marks = self._file_marks or detect_file_marks(chunk, self._separator)
        other_evidence = sum_evidence(
            [evidence for other, evidence in self._file_marks.columns.items() if other != name]
        )
        training_decimal = field.specification.decimal
        expected = training_decimal or "."
        # One odd value in another column is a typing error, unless the separator goes with its mark.
        min_count = 1 if (self._separator == ";") == (expected == ".") else 2
        if other_evidence.get_count(swap_mark(expected)) >= min_count and not other_evidence.get_count(expected):
            return swap_mark(expected)
        if (
            training_decimal
            or self._separator != ";"
            or other_evidence.points
            or column_evidence.points
            or column_evidence.commas
        ):
            return expected
        if self._file_marks.decimal == "," or not column_evidence.ambiguous:
            return self._file_marks.decimal
        raise DataError(
            "Numbers such as {example} in {name} fit either decimal mark, and the training file had none. "
            "Set the reading option decimal (--decimal on the command line).",
            example=texts.filter(classify_marks(texts)[2])[0].as_py(),
            name=name,
        )


def _encode_texts(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Return each row's index among the distinct texts, or -1, and those texts trimmed."""
    encoded = pc.dictionary_encode(column).combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy(), trim_texts(encoded.dictionary.cast(pa.string()))
