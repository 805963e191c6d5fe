"""The use of letter case in a set of IDs.

Conversions and typing give upper, lower or title case. Case-sensitive IDs, such as base64, mix the cases freely.
"""

from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Indices
from ..values.texts import match_pattern

MAX_EXCEPTION_SHARE = 0.1  # of IDs that contradict a convention, as McLean does title case
_SAMPLE_SIZE = 5_000
_TITLE_INITIAL = r"(^|[^0-9A-Za-z])[A-Z]([a-z])"


class CaseStyle(IntEnum):
    UPPER = 0
    LOWER = 1
    TITLE = 2
    MIXED = 3


def count_case_styles(texts: pa.Array) -> Indices:
    """Return how many of `texts` with ASCII letters have each `CaseStyle`. An email address counts as lower case."""
    has_upper = pc.not_equal(texts, pc.ascii_lower(texts)).to_numpy(zero_copy_only=False)
    has_lower = pc.not_equal(texts, pc.ascii_upper(texts)).to_numpy(zero_copy_only=False)
    styles, has_both = np.where(has_lower, CaseStyle.LOWER, CaseStyle.UPPER), has_upper & has_lower
    remainders = pc.replace_substring_regex(texts.filter(has_both), _TITLE_INITIAL, r"\1\2")
    styles[has_both] = np.where(match_pattern(remainders, "[A-Z]"), CaseStyle.MIXED, CaseStyle.TITLE)
    styles[match_pattern(texts, "@")] = CaseStyle.LOWER
    return np.bincount(styles[has_upper | has_lower], minlength=len(CaseStyle))


def are_often_mixed(style_counts: Indices) -> bool:
    return bool(style_counts[CaseStyle.MIXED] > MAX_EXCEPTION_SHARE * style_counts.sum())


def count_case_patterns(texts: pa.Array) -> int:
    """Return the number of distinct sequences of upper and lower case in `texts`."""
    for pattern, replacement in (("[^A-Za-z]+", ""), ("[A-Z]+", "A"), ("[a-z]+", "a")):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return len(pc.unique(texts))


def are_case_sensitive(texts: pa.Array) -> bool:
    """Return whether a sample of the IDs `texts` often mixes the cases."""
    return are_often_mixed(count_case_styles(texts[:: len(texts) // _SAMPLE_SIZE + 1]))


def fold_case(texts: pa.Array) -> pa.Array:
    """Return the IDs `texts` in lower case; or `texts` itself if they are in one case already, or case-sensitive."""
    lowercase = pc.ascii_lower(texts)
    is_single_case = lowercase.equals(texts) or pc.ascii_upper(texts).equals(texts)
    return texts if is_single_case or are_case_sensitive(texts) else lowercase


def has_case_duplicates(texts: pa.Array) -> bool:
    """Return whether two of the distinct IDs `texts` are equal after `fold_case`."""
    folded = fold_case(texts)
    return folded is not texts and len(pc.unique(folded)) < len(texts)
