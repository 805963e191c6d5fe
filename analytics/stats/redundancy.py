"""Relations between fields: the similarity that detects near-duplicates, and pairwise associations."""

from collections.abc import Sequence
from itertools import combinations
from math import nan

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from .anova import SumsOfSquares
from .binning import MAX_BINS
from .contingency import ContingencyTable
from .correlation import compute_pearson
from .settings import MIN_DUPLICATE_SIMILARITY
from .significance import compute_corrected_effect
from .summary import clip_counts
from .variables import (
    CategoricalVariable,
    NumericVariable,
    Variable,
    drop_incomplete_rows,
    get_columns,
    sample_rows,
    to_variable,
)

MAX_ASSOCIATION_ROWS = 5_000
_MAX_SAMPLE_ROWS, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_CELLS = 10_000, 1_000, 2_000_000
_MIN_SHARED_ROWS = 20  # with fewer complete rows, two fields can match by chance
_MAX_CODE_VALUES = 50  # a numeric field with at most this many values may encode a categorical one
_PROJECTION_COUNT = 3
_MIN_FINGERPRINT_SIMILARITY = 0.7
_MAX_CHECKS_PER_FIELD = 4


def sample_similarity_rows(row_count: int, field_count: int) -> np.ndarray:
    """Return the row indices on which to compute similarity: fewer as `field_count`, and so the pair count, grows."""
    return sample_rows(
        row_count, int(np.clip(_MAX_SAMPLE_CELLS // max(field_count, 1), _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS))
    )


def _compute_rank_similarity(scores: np.ndarray) -> np.ndarray:
    """Return the absolute correlation of each pair of `scores` [fields, rows], on pairwise complete rows."""
    present = ~np.isnan(scores)
    centred = np.where(present, scores, np.float32(0))
    products = centred @ centred.T
    # [i, j]: the sum of squares of field i, over the rows where field j has a value.
    squares = np.repeat(products.diagonal()[:, None], len(scores), axis=1)
    if len(incomplete := np.flatnonzero(~present.all(axis=1))):
        mask = present[incomplete].astype(np.float32)
        shared_counts = np.repeat(present.sum(axis=1, dtype=np.float32)[:, None], len(scores), axis=1)
        shared_counts[:, incomplete] = present.astype(np.float32) @ mask.T
        shared_counts[incomplete] = shared_counts[:, incomplete].T
        sums = np.zeros_like(products)
        sums[:, incomplete] = centred @ mask.T
        squares[:, incomplete] = centred**2 @ mask.T
        products -= sums * sums.T / shared_counts
        squares = np.where(squares - sums**2 / shared_counts > 1e-3 * squares, squares - sums**2 / shared_counts, 0)
        products[shared_counts < _MIN_SHARED_ROWS] = 0
    return np.nan_to_num(np.abs(products) / np.sqrt(squares * squares.T), posinf=0)


def _compute_category_similarity(first: np.ndarray, second: np.ndarray) -> float:
    """Return the similarity of the codes `first` and `second`, from 0 to 1; 1 if they map one to one."""
    is_complete = (first >= 0) & (second >= 0)
    if np.count_nonzero(is_complete) < _MIN_SHARED_ROWS:
        return 0.0
    table = ContingencyTable.from_codes(first[is_complete], second[is_complete])
    if not table.dof or table.total < 1.1 * max(table.shape):  # categories of one row each match trivially
        return 0.0
    return compute_corrected_effect(table.pearson / table.total / (max(table.shape) - 1), table.total, min(table.shape))


def _compute_partition_fingerprint(codes: np.ndarray, noise: Floats) -> Floats:
    """Return `noise` averaged within each category of `codes`. It is invariant to relabelling the categories."""
    shifted = codes + 1
    counts = np.maximum(np.bincount(shifted), 1)
    means = np.array([np.bincount(shifted, projection) / counts for projection in noise])
    means -= (means[:, 1:] @ counts[1:] / max(counts[1:].sum(), 1))[:, None]
    means[:, 0] = 0
    return means[:, shifted].ravel()


@np.errstate(divide="ignore", invalid="ignore")
def compute_similarity(fields: Sequence[Variable]) -> np.ndarray:
    """Return [fields, fields]: the similarity of each pair, from 0 to 1. Values below `MIN_DUPLICATE_SIMILARITY` are 0.

    Numeric fields are compared by rank, so a logarithm matches its source. Categories must map one to one: a matrix
    product of fingerprints selects the candidate pairs, and only those are cross-tabulated.
    """
    matrix = np.zeros((len(fields), len(fields)), np.float32)
    scores: dict[int, np.ndarray] = {}
    codes: dict[int, np.ndarray] = {}
    for position, field in enumerate(fields):
        if isinstance(field, CategoricalVariable):
            codes[position] = field.codes.astype(np.intp)
        elif (present := field.present).any():
            _, inverse, counts = np.unique(field.values[present], return_inverse=True, return_counts=True)
            weights = clip_counts(counts, MAX_BINS)
            rank = (weights.cumsum() - weights / 2)[inverse]
            scores[position] = np.full(len(present), nan, np.float32)
            scores[position][present] = rank - rank.mean()
            if len(counts) <= _MAX_CODE_VALUES:
                codes[position] = np.full(len(present), -1)
                codes[position][present] = inverse
    row_count = max(map(len, [*scores.values(), *codes.values()]), default=0)
    if row_count < _MIN_SHARED_ROWS:
        return matrix
    if scores:
        matrix[np.ix_(list(scores), list(scores))] = _compute_rank_similarity(np.array(list(scores.values())))
    if codes.keys() - scores.keys():
        noise = np.random.default_rng(0).standard_normal((_PROJECTION_COUNT, row_count))
        fingerprints = np.array(
            [_compute_partition_fingerprint(column, noise) for column in codes.values()], np.float32
        )
        fingerprints /= np.linalg.norm(fingerprints, axis=1, keepdims=True)
        positions = np.array(list(codes))
        is_numeric = np.isin(positions, list(scores))
        is_candidate = (fingerprints @ fingerprints.T > _MIN_FINGERPRINT_SIMILARITY) & ~np.outer(is_numeric, is_numeric)
        for index, position in enumerate(positions):
            for other in positions[:index][is_candidate[index, :index]][:_MAX_CHECKS_PER_FIELD]:
                matrix[position, other] = matrix[other, position] = _compute_category_similarity(
                    codes[position], codes[other]
                )
    matrix[matrix < MIN_DUPLICATE_SIMILARITY] = 0
    return matrix.round(5, out=matrix)


def _compute_association(first: Variable, second: Variable) -> float:
    first, second = drop_incomplete_rows(first, second)
    if isinstance(first, CategoricalVariable) and isinstance(second, NumericVariable):
        first, second = second, first
    if np.count_nonzero(first.present) < 3:
        return nan
    if isinstance(first, NumericVariable):
        if isinstance(second, NumericVariable):
            return abs(compute_pearson(first.values, second.values))
        return SumsOfSquares.from_values(first.values, second.codes).effect
    assert isinstance(second, CategoricalVariable)
    table = ContingencyTable.from_codes(first.codes, second.codes)
    return table.corrected_v if table.dof else nan


def _to_ranks(field: Variable) -> Variable:
    if isinstance(field, CategoricalVariable):
        return field
    # pandas, because importing `scipy.stats` for `rankdata` takes longer than computing all the associations.
    return NumericVariable(field.name, pd.Series(field.values).rank().to_numpy())


def compute_associations(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the association of each pair of columns, from 0 to 1: |Spearman's ρ|, η of the ranks, or Cramér's V.

    The cost is quadratic in the columns of `frame`, so pass a small sample.
    """
    columns = get_columns(frame)
    fields = [_to_ranks(to_variable(column)) for column in columns.values()]
    matrix = np.eye(len(fields))
    for first, second in combinations(range(len(fields)), 2):
        matrix[first, second] = matrix[second, first] = _compute_association(fields[first], fields[second])
    return pd.DataFrame(matrix, list(columns), list(columns))
