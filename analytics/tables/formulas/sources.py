"""Reading a raw column as the numbers, dates or texts that a formula takes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..schema import Field, factorize_labels
from ..values.coercion import list_missing_codes, normalize_labels
from ..values.encoding import convert_seconds, encode_categories, encode_numbers
from ..values.texts import find_missing_words, trim_texts


def list_missing_texts(field: Field) -> tuple[str, ...]:
    """Return the missing codes of the category `field`, and the value codes whose labels are among them."""
    codes = list_missing_codes(field)
    return *codes, *(code for code, label in field.specification.value_labels if label in codes)


def _factorize_texts(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """As `factorize_labels`, without a Python string per value of a text column."""
    values = column.array.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if values.dtype != "str":
        codes, labels, _ = factorize_labels(column)
        return codes, pa.array(labels, pa.string())
    codes, values = pd.factorize(column) if values is column else (column.array.codes, values)
    return codes, pa.chunked_array(pa.array(values)).cast(pa.string()).combine_chunks()


def _read_texts(column: pd.Series, field: Field) -> pd.Categorical:
    codes, labels = _factorize_texts(column)
    texts = trim_texts(labels)
    is_missing = find_missing_words(texts)
    if missing_texts := list_missing_texts(field):
        is_missing = is_missing | pd.Index(normalize_labels(labels.to_pylist())).isin(normalize_labels(missing_texts))
    texts = pc.if_else(is_missing, None, texts)
    if field.categories:
        matches = encode_categories(pd.Series(labels, dtype="str"), field)
        texts = pc.coalesce(pa.array(field.categories).take(pa.array(matches, mask=matches < 0)), texts)
    encoded = pc.dictionary_encode(texts)
    codes = np.append(encoded.indices.fill_null(-1), -1)[codes]
    return pd.Categorical.from_codes(codes, pd.Index(encoded.dictionary, dtype="str"), validate=False)


def read_source(column: pd.Series, field: Field) -> pd.Series:
    """Return the raw `column` as the type of `field`, without its missing codes.

    A text is the category that it matches, as for a model's input. Any other text is kept, trimmed, unless it is a
    missing word such as N/A or, regardless of case and of a number's spelling, one of `list_missing_texts`.
    """
    if field.is_categorical:
        return pd.Series(_read_texts(column, field), column.index)
    values = encode_numbers(column, field)
    return pd.Series(convert_seconds(values) if field.kind == "date" else values, column.index, copy=False)
