"""Detection of the column that groups rows by customer."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Codes
from ..settings import Role
from ..values.texts import combine_chunks
from .identifiers import (
    MIN_CUSTOMERS,
    MIN_UNNAMED_IDS,
    IdKind,
    classify_id,
    has_category_name,
    has_code_values,
    has_quantity_name,
    split_words,
)
from .letter_case import fold_case, has_case_duplicates

_MAX_COMPARED_ROWS = 2_000
_PRIMARY_NAME = re.compile(r"cust|client|客户|客戶")
_PLACEHOLDER = r"\W*|0+(\.0)?|-1(\.0)?|-?9{5,}(\.0)?|unknown|none|null|n/?a|missing|guest|anonymous|无|未知|不详|匿名"
# The share of rows that must repeat a value. Phone numbers and names also coincide between different customers.
_MIN_REPEATED_SHARE = frozendict({IdKind.CONTACT: 0.1, IdKind.UNSPECIFIED: 0.1, IdKind.PERSON_NAME: 0.5})


class _CustomerColumnCandidate(NamedTuple):
    name: str
    kind: IdKind
    distinct_count: int
    repeated_count: int  # rows whose value also occurs in an earlier row


def _to_texts(values: pd.Index) -> pa.Array:
    return combine_chunks(pa.array(values.astype("str"), pa.large_string()))


def encode_customers(column: pd.Series) -> Codes:
    """Return each row's customer, numbered from 0 by first row. A blank or placeholder ID is a customer of one row."""
    if column.dtype == np.int64 and np.diff(np.sort(column.to_numpy())).all():  # sorting is faster than hashing
        return np.arange(len(column), dtype=np.int32)
    codes, values = pd.factorize(column.astype("str") if column.dtype == object else column)
    spellings = values.categories if isinstance(values, pd.CategoricalIndex) else values  # converts without a copy
    if len(values) == len(column) and not (column.dtype.kind == "O" and has_case_duplicates(_to_texts(spellings))):
        return codes.astype(np.int32)
    texts = pc.utf8_trim_whitespace(_to_texts(values))
    is_placeholder = pd.Series(texts, dtype="str").str.fullmatch(_PLACEHOLDER, case=False).to_numpy(np.bool_, copy=True)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    is_placeholder &= counts > (2 * np.quantile(counts, 0.9) if len(counts) else 0)  # 0 can also be the first ID
    canonical = pc.dictionary_encode(fold_case(texts)).indices.to_numpy()
    codes = np.append(np.where(is_placeholder, -1, canonical), -1)[codes]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0].astype(np.int32)


def _has_constant_attributes(frame: pd.DataFrame, column: pd.Series, role: Role | None, target: str) -> bool:
    """Return whether `column` is a repeating code or ignored, and determines `target` and another column too."""
    if has_quantity_name(column) or column.dtype.kind in "mM" or not (role == "ignored" or has_code_values(column)):
        return False
    codes = encode_customers(column)
    first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    if not MIN_UNNAMED_IDS <= len(first_rows) <= len(codes) / 2:
        return False
    repeats = np.flatnonzero(first_rows[codes] != np.arange(len(codes)))
    repeats = repeats[:: len(repeats) // _MAX_COMPARED_ROWS + 1]
    rows = np.concatenate([repeats, first_rows[codes[repeats]]])

    def is_constant(other: pd.Series, min_distinct_count: int) -> bool:
        later, first = pd.factorize(other.take(rows).astype("str"))[0].reshape(2, -1)
        shares = np.bincount(first + 1) / len(first)
        chance_mismatch = 1 - shares @ shares
        return bool(np.count_nonzero(shares) >= min_distinct_count and (later != first).mean() < 0.1 * chance_mismatch)

    attributes = (other for name, other in frame.items() if name not in (column.name, target))
    return is_constant(frame[target], 2) and any(is_constant(other, 10) for other in attributes)


def find_customer_column(frame: pd.DataFrame, roles: Mapping[str, Role], target: str) -> str | None:
    """Return the name of the column of `frame` whose repeated values identify customers, or None."""
    candidates = []
    for name, column in frame.items():
        if name == target or has_category_name(column):
            continue
        kind = classify_id(column)
        role = roles.get(str(name))
        if kind is None and (role == "id" or _has_constant_attributes(frame, column, role, target)):
            kind = IdKind.UNSPECIFIED
        if kind is not None:
            customer_count = int(encode_customers(column).max()) + 1
            distinct_count = customer_count - int(column.isna().sum())
            if distinct_count >= MIN_CUSTOMERS:
                candidates.append(
                    _CustomerColumnCandidate(str(name), kind, distinct_count, len(column) - customer_count)
                )
    if customer_ids := [candidate for candidate in candidates if candidate.kind == IdKind.CUSTOMER]:
        # A secondary ID such as employee_id has fewer values. If the primary ID is unique, no customer repeats.
        best = max(
            customer_ids, key=lambda item: (bool(_PRIMARY_NAME.search(split_words(item.name))), item.distinct_count)
        )
        return best.name if best.repeated_count else None
    repeated = [item for item in candidates if item.repeated_count > _MIN_REPEATED_SHARE.get(item.kind, 0) * len(frame)]
    return min(repeated, key=lambda item: (item.kind, item.distinct_count)).name if repeated else None
