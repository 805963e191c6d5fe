"""Matching the keys of a related table to those of the main table.

Keys are compared as text, so that a long ID keeps every digit. The normal form of 007, 7.0 and " 7" is 7.
Keys that differ in letter case are found apart from that, since `key_case` decides whether they match.
"""

import hashlib
from contextlib import suppress
from functools import cached_property
from typing import override

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Codes, Indices, Mask
from ..schema import factorize_labels
from ..values.texts import combine_chunks, nullify_texts, trim_texts
from .settings import KeyCase

_MAX_INTEGER_DIGITS = 18


def _to_texts(column: pd.Series) -> pa.Array:
    if column.dtype == "str" or pd.api.types.is_integer_dtype(column):
        return combine_chunks(pa.array(column).cast(pa.large_string()))
    codes, labels, _ = factorize_labels(column)
    return pa.array(labels, pa.large_string()).take(pa.array(codes, mask=codes < 0))


def format_keys(column: pd.Series) -> pa.Array:
    """Return the keys in `column` as trimmed text; null for a blank one."""
    return nullify_texts(trim_texts(_to_texts(column)))


def normalize_keys(texts: pa.Array) -> pa.Array:
    """Return `texts` with each whole number in its shortest spelling."""
    if pc.any(pc.ends_with(texts, "0")).as_py() and pc.any(pc.match_substring(texts, ".0")).as_py():
        texts = pc.replace_substring_regex(texts, r"^([0-9]+)\.0+$", r"\1")
    return pc.if_else(pc.ascii_is_decimal(texts), pc.ascii_lpad(pc.ascii_ltrim(texts, "0"), 1, "0"), texts)


def _find_texts(texts: pa.Array, value_set: pa.Array) -> Codes:
    return pc.index_in(texts, value_set).fill_null(-1).to_numpy(zero_copy_only=False, writable=True)


def _find_repeated(texts: pa.Array) -> Mask:
    codes = pc.dictionary_encode(texts).indices.to_numpy()
    return np.bincount(codes)[codes] > 1


def _are_integers(texts: pa.Array) -> pa.Array:
    return pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(pc.binary_length(texts), _MAX_INTEGER_DIGITS))


class KeyIndex:
    """The distinct keys in a column of the main table, numbered from 0 by first row.

    Keys with one normal form, such as 007 and 7, stay distinct, and each matches its own spelling only.
    """

    def __init__(self, column: pd.Series) -> None:
        encoded = pc.dictionary_encode(format_keys(column))
        self.codes: Codes = encoded.indices.fill_null(-1).to_numpy()  # of each row; -1 for a blank key
        self.texts: pa.Array = encoded.dictionary
        self._forms = normalize_keys(self.texts)
        self.is_ambiguous = False
        if not self._forms.equals(self.texts):
            is_shared = _find_repeated(self._forms)
            self.is_ambiguous = bool(is_shared.any())
            self._forms = pc.if_else(is_shared, pa.scalar(None, pa.large_string()), self._forms)
        are_integers = not self.is_ambiguous and pc.all(_are_integers(self._forms)).as_py()
        self._integers = pd.Index(self._forms.cast(pa.int64()).to_numpy()) if are_integers else None

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def digest(self) -> str:
        """A digest of the set of keys."""
        texts = pa.LargeListArray.from_arrays([0, len(self)], self.texts.sort())
        return hashlib.sha256(pc.binary_join(texts, pa.scalar("\n", pa.large_string()))[0].as_buffer()).hexdigest()

    @property
    def batch_row_count(self) -> int:
        """The rows that `find_codes` should get at once: for text keys, each call hashes all main keys."""
        return 0 if self._integers is not None else 2 * len(self)

    def find_first_rows(self) -> Indices:
        """Return the first row of each key."""
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.codes), prepend=-1))

    def find_codes(self, column: pd.Series) -> Codes:
        """Return the number of each key in `column`; -1 if it is blank or unknown."""
        texts = _to_texts(column)
        if self._integers is not None:
            return self._find_integers(texts, self._integers)
        codes = _find_texts(texts, self.texts)
        if len(rows := np.flatnonzero(codes < 0)):
            trimmed = format_keys(column.take(rows))
            forms = pc.index_in(normalize_keys(trimmed), self._forms, skip_nulls=True)
            found = pc.coalesce(pc.index_in(trimmed, self.texts), forms) if self.is_ambiguous else forms
            codes[rows] = found.fill_null(-1).to_numpy()
        return codes

    @cached_property
    def _lowercase_texts(self) -> pa.Array:
        return pc.ascii_lower(self.texts)

    @cached_property
    def has_letters(self) -> bool:
        """Whether some key has an ASCII letter."""
        return not self._lowercase_texts.equals(pc.ascii_upper(self.texts))

    @cached_property
    def has_case_collision(self) -> Mask:
        """For each key, whether another differs from it only in letter case."""
        return _find_repeated(self._lowercase_texts) if self.has_letters else np.zeros(len(self), np.bool_)

    def apply_key_case(self, key_case: KeyCase | None) -> KeyIndex:
        """Return an index in which keys that differ only in letter case are one, if `key_case` ignores it."""
        return _MergedKeyIndex(self) if key_case == "ignored" and self.has_case_collision.any() else self

    def find_variants(self, texts: pa.Array) -> Codes:
        """Return the number of the first key that equals each of the trimmed `texts` in lower case; -1 if none does."""
        if not (self.has_letters and len(texts)):
            return np.full(len(texts), -1, np.int32)
        return _find_texts(pc.ascii_lower(texts), self._lowercase_texts)

    def match_any_case(self, column: pd.Series) -> Mask:
        """Return which keys in `column` are known, regardless of letter case."""
        is_known = self.find_codes(column) >= 0
        is_known[~is_known] = self.find_variants(format_keys(column[~is_known])) >= 0
        return is_known

    @staticmethod
    def _find_integers(texts: pa.Array, integers: pd.Index) -> Codes:
        numbers = None
        if pc.all(pc.ascii_is_decimal(texts)).as_py():  # Arrow's cast alone would also take 0x1F
            with suppress(pa.ArrowInvalid):
                numbers = texts.cast(pa.int64())
        if numbers is None:
            forms = normalize_keys(trim_texts(texts))
            numbers = pc.if_else(_are_integers(forms), forms, None).cast(pa.int64())
        return integers.get_indexer(numbers.fill_null(-1).to_numpy()).astype(np.int32)


class _MergedKeyIndex(KeyIndex):
    """The keys of `spellings` regardless of letter case. Each has its least spelling, as MIN gives in SQL."""

    def __init__(self, spellings: KeyIndex) -> None:
        order = pc.sort_indices(spellings.texts)
        least_codes = order.take(pc.index_in(spellings._lowercase_texts, spellings._lowercase_texts.take(order)))
        row_codes = pa.array(spellings.codes, mask=spellings.codes < 0)
        super().__init__(pd.Series(spellings.texts.take(least_codes).take(row_codes), dtype="str"))
        self._spellings, self._merged_codes = spellings, np.append(self.find_variants(spellings.texts), np.int32(-1))

    @override
    def find_first_rows(self) -> Indices:
        """Return the first row of each key's least spelling."""
        return self._spellings.find_first_rows()[_find_texts(self.texts, self._spellings.texts)]

    @override
    def find_codes(self, column: pd.Series) -> Codes:
        return self._merged_codes[self._spellings.find_codes(column)]
