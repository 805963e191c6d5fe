"""Proposing the columns that join two tables, from their names and their values."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from ...errors import DataError
from ..inference.customers import find_customer_column
from ..inference.identifiers import IdKind, classify_id, has_quantity_name, sample_column, split_words
from .column_roles import find_outcome_column, has_code_name, has_compact_dates
from .keys import KeyIndex

_MAX_CANDIDATES = 30  # pairs of columns whose values are compared
_MIN_UNNAMED_MATCH = 0.5  # of the distinct keys, if no name marks the pair


def _can_be_key(column: pd.Series) -> bool:
    if column.dtype.kind in "bM" or has_compact_dates(column, 6):
        return False
    values = sample_column(column).dropna()
    return len(values) > 0 and (column.dtype.kind != "f" or bool((values == values.round()).all()))


def _rate_name(column: pd.Series) -> float:
    """Return how strongly `column` is marked as a customer's key, from 0.3 for a quantity to 4."""
    kind = classify_id(sample_column(column))
    if kind in (IdKind.CUSTOMER, IdKind.ACCOUNT, IdKind.CONTACT):
        return 4 - 0.5 * kind
    if kind is not None or has_code_name(str(column.name)):
        return 1.5
    return 0.3 if has_quantity_name(column) else 1


def _rate_pairs(main: pd.DataFrame, related: pd.DataFrame) -> list[tuple[float, str, str]]:
    """Return the weight, related column and main column of the likeliest pairs, judging by names and uniqueness."""
    ratings = {str(name): _rate_name(column) for name, column in related.items() if _can_be_key(column)}
    pairs = []
    for main_name, column in main.items():
        if not _can_be_key(column):
            continue
        sample = sample_column(column).dropna()
        uniqueness, main_rating = sample.nunique() / len(sample), _rate_name(column)
        main_words = split_words(main_name).replace(" ", "")
        for name, rating in ratings.items():
            # Each table's own row number may be called id.
            is_same = split_words(name).replace(" ", "") == main_words
            name_weight = (1.5 if re.fullmatch("id|序号|编号|index|no", main_words) else 3) if is_same else 1
            is_code = column.dtype.kind not in "iuf" or main_rating > 1
            if is_same or is_code or uniqueness > 0.9:
                pairs.append((rating * name_weight * main_rating**0.5 * (1 + 3 * uniqueness), name, str(main_name)))
    return sorted(pairs, key=lambda pair: -pair[0])[:_MAX_CANDIDATES]


def propose_keys(
    main: pd.DataFrame,
    related: pd.DataFrame,
    get_index: Callable[[str], KeyIndex],
    key: str | None,
    main_key: str | None,
    main_share: float = 1,
) -> tuple[str, str]:
    """Return the key of `related`, a sample of rows, and the key of `main`. `key` and `main_key` fix either one.

    If `main` is a sample of `main_share` of its table, so much of `related` is expected to match.
    """
    if key and main_key:
        return key, main_key
    get_distinct = cache(lambda name: related[name].dropna().drop_duplicates())
    best, best_score = None, 0.0
    for weight, name, main_name in _rate_pairs(
        main[[main_key]] if main_key else main, related[[key]] if key else related
    ):
        if weight <= best_score:
            break
        index = get_index(main_name)
        is_matched = index.match_any_case(get_distinct(name))
        is_same, rating = split_words(name) == split_words(main_name), _rate_name(related[name])
        match_count = np.count_nonzero(is_matched)
        coverage = min(1, match_count / min(len(index), len(related) * main_share))
        match_rate = min(1, is_matched.mean() / main_share)
        is_weak = match_rate < _MIN_UNNAMED_MATCH or (coverage < 0.1 and not (key or main_key))
        if not match_count and is_same and rating >= 3:  # the rows beyond the sample may match
            best = best or (name, main_name)
        if not match_count or (is_weak and not is_same and rating <= 1):
            continue
        # A few small numbers, such as quantities, are among any serial IDs, so only a name excuses a low coverage.
        evidence = coverage**0.25 if is_same or rating >= 3 else min(1, match_count / len(index)) ** 0.5
        if (score := weight * (0.3 + 0.7 * match_rate) * evidence) > best_score:
            best, best_score = (name, main_name), score
    if best is None:
        raise DataError("No column has values in common with the main table. Choose the key in both tables.")
    return best


def propose_collapse_key(frame: pd.DataFrame) -> str | None:
    """Return the column of `frame` whose repeated values identify customers, or None."""
    return find_customer_column(frame, {}, find_outcome_column(frame) or str(frame.columns[-1]))
