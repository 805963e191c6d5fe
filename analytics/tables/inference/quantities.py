"""Detection of text columns that hold quantities: numbers among bounds or invalid words, durations, serial dates."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...messages import Listing, Message
from ..provenance import get_specification
from ..schema import Field, factorize_labels
from ..specification import InputSpecification
from ..values.coercion import check_readable, parse_texts, trim_labels
from ..values.dates import are_all_iso, list_possible_orders, narrow_orders, resolve_order, select_order_dependent
from ..values.decimal_marks import DecimalEvidence, choose_scoring_decimal
from ..values.notations import BOUND, convert_serial_dates, detect_clock
from ..values.numerals import are_numerals, parse_numbers
from ..values.texts import find_missing_words, match_pattern
from .column_types import describe_numerals
from .privacy import CellNote

MAX_INVALID_VALUES = 50  # distinct invalid texts that a number or date column may hold
_MAX_ARBITRARY_INVALID_VALUES = 5  # above this count, they must be rare words
_MAX_INVALID_SHARE = 0.05
_MIN_VALUES = 10  # fewer are taken as categories
_MIN_VALUES_IF_OFTEN_INVALID = 30
_HEAD_ROWS = 50


def _describe_number_texts(texts: pa.Array, specification: InputSpecification) -> InputSpecification:
    decimal = choose_scoring_decimal(DecimalEvidence.from_texts(texts), specification.decimal or ".")
    unbounded = pc.replace_substring_regex(texts, BOUND, "")
    is_numeral = are_numerals(unbounded)
    numerals = unbounded.filter(is_numeral)
    updates = describe_numerals(numerals, decimal).model_dump(exclude_defaults=True)
    if (match_pattern(texts, BOUND) & is_numeral).any():
        # A bound lies one unit of the finest decimal beyond its number.
        fractions = pc.extract_regex(numerals, rf"[{decimal}](?P<digits>\d+)").drop_null().field("digits")
        digit_count = min(pc.max(pc.utf8_length(fractions)).as_py() or 0, 9)
        updates |= {"formatted": True, "bounded": True, "bound_step": 10.0**-digit_count}
    if clock := detect_clock(texts.filter(~is_numeral & ~find_missing_words(texts))):
        updates |= {"formatted": True, "clock": clock}
    return specification.but(**updates)


def _describe_date_texts(texts: pa.Array, field: Field) -> InputSpecification:
    orders = narrow_orders(list_possible_orders(texts), [], field.specification.date_order)
    order = resolve_order(texts, orders, field.name) if len(select_order_dependent(texts)) else None
    serial_count = np.count_nonzero(~np.isnan(convert_serial_dates(parse_numbers(texts, "."))))
    # One or two small numbers among dates are codes.
    has_serials = serial_count > min(2, len(texts) / 2)
    return field.specification.but(formatted=not are_all_iso(texts), date_order=order, serial_dates=has_serials)


def has_quantities(column: pd.Series) -> bool:
    """Return whether a text `column` is mostly numbers or durations, with bounds such as 90+ or a few other words."""
    if isinstance(column.dtype, pd.CategoricalDtype) and len(column.dtype.categories) < _MIN_VALUES:
        return False
    head = column.iloc[:_HEAD_ROWS].dropna().astype("str")
    if head.str.match(r"(?i)\W*(pt|[上下]午|[a-z]{1,3}\W+)?\d").sum() < len(head) / 4:  # a cheap filter
        return False
    codes, labels, _ = factorize_labels(column)
    if len(labels) > 4 * MAX_INVALID_VALUES and not _are_mostly_readable(labels[: 4 * MAX_INVALID_VALUES], column):
        return False
    texts, field = _make_number_field(labels, column)
    values, is_invalid = parse_texts(texts, field)
    specification, invalid_texts = field.specification, texts.filter(is_invalid)
    is_code = match_pattern(texts.filter(~is_invalid), r"^0\d+$|^\+?\d{16,}$|^\+\d{8,}$|^\d+[eE]\d+$").any()
    value_count = np.count_nonzero(~np.isnan(values))
    if is_code or value_count < _MIN_VALUES or not (len(invalid_texts) or specification.bounded or specification.clock):
        return False
    are_rare = np.append(is_invalid, False)[codes].mean() <= _MAX_INVALID_SHARE
    if len(invalid_texts) <= _MAX_ARBITRARY_INVALID_VALUES:
        return bool(are_rare or value_count + len(invalid_texts) >= _MIN_VALUES_IF_OFTEN_INVALID)
    return bool(
        len(invalid_texts) <= MAX_INVALID_VALUES and are_rare and match_pattern(invalid_texts, r"\pL{3}|\p{Han}").all()
    )


def _make_number_field(labels: list[str], column: pd.Series) -> tuple[pa.Array, Field]:
    texts = trim_labels(labels)
    specification = _describe_number_texts(texts, get_specification(column))
    return texts, Field(name=str(column.name), kind="number", specification=specification)


def _are_mostly_readable(labels: list[str], column: pd.Series) -> bool:
    return int(parse_texts(*_make_number_field(labels, column))[1].sum()) <= MAX_INVALID_VALUES


def infer_notation(column: pd.Series, field: Field, notes: list[Message]) -> Field:
    """Return the number or date `field` with a specification that parses `column`, whose dtype is of another kind.

    Messages about the notation and about invalid values are appended to `notes`.
    """
    codes, labels, from_numbers = factorize_labels(column)
    texts = trim_labels(labels)
    if field.kind == "date":
        specification = _describe_date_texts(texts, field)
    else:
        specification = field.specification if from_numbers else _describe_number_texts(texts, field.specification)
    words = {*specification.missing_words, *texts.filter(find_missing_words(texts)).to_pylist()}
    field = field.but(specification=specification.but(missing_words=sorted(words)))
    values, is_invalid = parse_texts(texts, field)
    if is_invalid.sum() > MAX_INVALID_VALUES or np.isnan(values).all():
        check_readable(field, codes, labels, is_invalid, column.index)
    if specification.serial_dates:
        notes.append(Message("The numbers in {name} were read as Excel serial dates.", name=field.name))
    if specification.clock:
        notes.append(Message("{name} holds durations or times of day, which count in seconds.", name=field.name))
    if specification.bounded:
        notes.append(
            Message(
                "In {name}, a bound counts as the nearest number within it: 90+ as 90, and <6 as 5.", name=field.name
            )
        )
    if not is_invalid.any():
        return field
    invalid_texts, row_count = (
        Listing(texts.filter(is_invalid).to_pylist()),
        int(np.append(is_invalid, False)[codes].sum()),
    )
    quoted = Message(
        "In {name}, these values do not fit the type and count as missing: {values}.",
        name=field.name,
        values=invalid_texts,
    )
    counted = Message(
        "Cells in {name} that do not fit the type, and count as missing: {count:,}.", name=field.name, count=row_count
    )
    notes.append(CellNote(quoted, counted))
    return field.but(specification=field.specification.but(strays_missing=True))
