"""Customers' IDs: the column that holds them, and the keys by which they are compared."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..tables.inference.identifiers import IdKind, classify_id, has_quantity_name, is_row_id_column
from ..tables.schema import factorize_labels

_MIN_DISTINCT_SHARE = 0.9  # of the rows, for a column that is not named as a customer's ID
_PLACEHOLDER = r"^([^\pL\pN]*|unknown|none|null|nan|n/a|na|missing|无|未知|不详)$"
_MEASUREMENT = re.compile(r"\s*-?\d+[.,]\d*[1-9]\d*\s*")


class IdKeys(NamedTuple):
    """An entry per ID. The keys are 64-bit hashes."""

    exact: np.ndarray  # of the ID without its padding
    loose: np.ndarray  # also without case, leading zeros, and the ".0" that a spreadsheet adds
    is_missing: np.ndarray


def format_ids(column: pd.Series) -> pd.Series:
    """Return `column` as text. The float 7.0 becomes 7."""
    if column.dtype == "str":
        return column
    if column.dtype.kind in "iu":
        return pa.array(column).cast(pa.large_string()).to_pandas().astype("str").set_axis(column.index)
    codes, labels, _ = factorize_labels(column)
    return pd.Series(pd.array(labels, "str").take(codes, allow_fill=True), column.index)


def _hash_texts(texts: pa.Array) -> np.ndarray:
    return pd.util.hash_array(texts.to_numpy(zero_copy_only=False), categorize=False)


def compute_id_keys(ids: pd.Series) -> IdKeys:
    """Return the keys of `ids`, which are text."""
    texts = pc.utf8_normalize(pa.array(ids.fillna(""), pa.large_string()), "NFKC")
    exact = pc.utf8_trim(texts, " \t\r\n'\"\u200b\ufeff")
    loose = pc.utf8_lower(exact)
    if pc.any(pc.or_(pc.starts_with(loose, "0"), pc.match_substring(loose, "."))).as_py():
        loose = pc.replace_substring_regex(loose, r"^0*(\d+?)(\.0+)?$", r"\1")  # most of this function's time
    is_missing = pc.match_substring_regex(loose, _PLACEHOLDER).to_numpy(zero_copy_only=False)
    exact_keys = _hash_texts(exact)
    return IdKeys(exact_keys, exact_keys if loose.equals(exact) else _hash_texts(loose), is_missing)


def suggest_id_column(rows: pd.DataFrame, excluded_names: Collection[str] = ()) -> str | None:
    """Return the column of `rows` that most likely identifies a customer, or None. Its cells may be raw text."""
    candidates: list[tuple[IdKind, int, int, str]] = []
    for name, column in rows.drop(columns=list(excluded_names), errors="ignore").items():
        kind, distinct_count = classify_id(column), column.nunique()
        if kind is None:
            has_measurements = any(map(_MEASUREMENT.fullmatch, column.dropna().head(100).astype("str")))
            if has_measurements or has_quantity_name(column) or not is_row_id_column(column):
                continue
            kind = IdKind.UNSPECIFIED
        # Namesakes, or the customers of one manager, must not be merged into one.
        min_share = 1 if kind == IdKind.PERSON_NAME else 0 if kind == IdKind.CUSTOMER else _MIN_DISTINCT_SHARE
        if distinct_count >= min_share * column.count():
            candidates.append((kind, -distinct_count, len(candidates), str(name)))
    return min(candidates)[-1] if candidates else None
