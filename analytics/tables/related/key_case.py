"""Whether keys that differ only in the case of ASCII letters name one customer, as C007 and c007 do, or two.

A *variant* is a related key that is not in the main table, but equals one of its keys in lower case. A *collision* is
a set of main keys that are equal in lower case.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Codes, Indices
from ...errors import DataError
from ...messages import Listing
from ..inference.letter_case import (
    MAX_EXCEPTION_SHARE,
    CaseStyle,
    are_often_mixed,
    count_case_patterns,
    count_case_styles,
)
from .keys import KeyIndex
from .settings import KeyCase

_MAX_TYPED_PATTERNS = 2  # a convention and its misspelling


def _count_single_case(style_counts: Indices) -> int:
    return int(style_counts[CaseStyle.UPPER] + style_counts[CaseStyle.LOWER])


def _compute_single_case_share(style_counts: Indices) -> float:
    return float(_count_single_case(style_counts) / style_counts.sum())


def _compute_rare_spelling_share(index: KeyIndex) -> float:
    """Return the share of rows whose key is not the most frequent spelling in its collision."""
    if not index.has_case_collision.any():
        return 0
    row_counts, max_counts = np.bincount(index.codes[index.codes >= 0]), np.zeros(len(index), np.int64)
    np.maximum.at(max_counts, index.find_variants(index.texts), row_counts)
    return float(1 - max_counts.sum() / row_counts.sum())


def has_converted_collisions(index: KeyIndex) -> bool:
    """Return whether `index` has collisions, and nearly all have a key in one case, as after UPPER or LOWER."""
    colliding = index.texts.filter(index.has_case_collision)
    collision_count = len(pc.unique(pc.ascii_lower(colliding)))
    return _count_single_case(count_case_styles(colliding)) >= (1 - MAX_EXCEPTION_SHARE) * collision_count > 0


def _has_typed_collisions(index: KeyIndex) -> bool:
    return bool(index.has_case_collision.any()) and count_case_patterns(index.texts) <= _MAX_TYPED_PATTERNS


def make_collision_error(index: KeyIndex, key: str) -> DataError:
    first_codes = index.find_variants(index.texts)
    return DataError(
        "The main table's {key} has values that differ only in letter case, such as {examples}, which can mean the "
        "same customer or another. Correct the keys, or set Letter case (key_case in the recipe) to ignored or exact.",
        key=key,
        examples=Listing(index.texts.filter(first_codes == index.has_case_collision.argmax()).to_pylist()),
    )


def propose_key_case(index: KeyIndex, key: str) -> KeyCase | None:
    """Return "ignored" if the keys of `index` have letters whose case carries no information; otherwise None.

    Raises:
        DataError: The collisions in the main table's column `key` can be one customer or several.
    """
    if not index.has_letters:
        return None
    is_mixed = are_often_mixed(count_case_styles(index.texts))
    if not is_mixed and _compute_rare_spelling_share(index) <= MAX_EXCEPTION_SHARE:
        return "ignored"
    if is_mixed and not (has_converted_collisions(index) or _has_typed_collisions(index)):
        return None
    raise make_collision_error(index, key)


class CaseVariants:
    """Counts of the related rows whose key is a variant of one in `index`."""

    def __init__(self, index: KeyIndex) -> None:
        self.index = index
        self.row_counts = np.zeros(len(index), np.int64)  # by key of `index`
        self._style_counts = np.zeros(len(CaseStyle), np.int64)

    def add_rows(self, texts: pa.Array, codes: Codes) -> None:
        """Count the keys `texts`, whose `codes` are from `KeyIndex.find_variants`."""
        if (is_variant := codes >= 0).any():
            np.add.at(self.row_counts, codes[is_variant], 1)
            self._style_counts += count_case_styles(texts.filter(is_variant))

    def are_converted(self) -> bool:
        """Return whether the variants, or the main keys that they vary, were converted to one case.

        Such keys are far more often in one case than those of the other table.
        """
        if not self.row_counts.any():
            return False
        main_share = _compute_single_case_share(count_case_styles(self.index.texts))
        varied_share = _compute_single_case_share(count_case_styles(self.index.texts.filter(self.row_counts > 0)))
        variant_share = _compute_single_case_share(self._style_counts)
        return variant_share >= (1 + main_share) / 2 or varied_share >= (1 + variant_share) / 2

    def contradicts_proposal(self, proposal: KeyCase | None, key_row_counts: Indices) -> bool:
        """Return whether the variants put `proposal` in doubt. `key_row_counts` are the rows that it matched."""
        if not self.row_counts.any():
            return False
        if proposal is None:  # with one pattern, CustID7 and CustId7 are as likely one customer as two
            return self.are_converted() or count_case_patterns(self.index.texts) == 1
        main_counts = count_case_styles(self.index.texts)
        has_main_convention = main_counts.max() >= (1 - MAX_EXCEPTION_SHARE) * main_counts.sum()
        has_both_spellings = bool(((self.row_counts > 0) & (key_row_counts > self.row_counts)).any())
        return are_often_mixed(self._style_counts) or (has_both_spellings and not has_main_convention)

    def make_error(self, key: str) -> DataError:
        return DataError(
            "In {count:,} {count:row|rows}, {key} differs from a key of the main table only in letter case, which can "
            "mean the same customer or another. Correct the keys, or set Letter case (key_case in the recipe) to "
            "ignored or exact before training.",
            count=int(self.row_counts.sum()),
            key=key,
        )
