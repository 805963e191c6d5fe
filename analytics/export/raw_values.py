"""The raw values that denote each category or a missing value, for the exports that read a raw table."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..tables.schema import Field
from ..tables.values.coercion import list_alternative_spellings, parse_missing_codes
from ..tables.values.encoding import encode_categories

NUMERAL = re.compile(r"[-+]?(\d{1,15}(\.\d*)?|\.\d+)(e[-+]?\d\d?)?", re.A)  # at most 15 integer digits


def find_numbers(texts: Iterable[str]) -> list[float]:
    """Return the numerals among `texts` that a double represents without collisions, as floats."""
    return [float(text) for text in texts if NUMERAL.fullmatch(text)]


def has_number_notation(field: Field) -> bool:
    """Return whether the training file wrote a number field in any other way than as plain numerals."""
    specification = field.specification
    marks = (
        specification.thousands,
        specification.currency,
        specification.percent == "sign",
        specification.decimal == ",",
    )
    return specification.formatted or specification.bounded or specification.strays_missing or any(marks)


def has_date_notation(field: Field) -> bool:
    """Return whether the training file wrote a date field in any other way than as ISO dates."""
    specification = field.specification
    return specification.formatted or specification.strays_missing or specification.date_order is not None


def encode_values[Value: (str, float)](values: Iterable[Value], field: Field) -> dict[Value, int]:
    """Map each of `values` to its category code in `field`, or -1, using the model's encoder."""
    distinct = list(dict.fromkeys(values))
    return dict(zip(distinct, encode_categories(pd.Series(distinct), field).tolist(), strict=True)) if distinct else {}


def encode_known_labels(field: Field) -> dict[str, int]:
    """Map the categories, merged values and missing codes of `field` to their category codes."""
    return encode_values(field.index_labels(), field)


def list_spellings(field: Field) -> dict[str, int]:
    """Return `encode_known_labels`, and the codes of the field's value codes and boolean spellings."""
    return encode_values([*field.index_labels(), *list_alternative_spellings(field)], field)


def list_numeric_missing_codes(field: Field) -> list[float]:
    """Return the missing codes of the number or date `field` that parse as numbers or dates."""
    values = parse_missing_codes(field)
    return np.unique(values[np.isfinite(values)]).tolist()
