"""The outcomes by score on all rows. Where scores are many, similar ones are counted together."""

from functools import partial
from itertools import pairwise
from typing import Annotated

import numpy as np
import pydantic

from ..core.arrays import Floats, Indices
from ..core.frozen import Frozen
from ..evaluation.regression_metrics import MeanLosses
from ..messages import Message
from ..models.model import Model
from ..models.prediction import TIE_TOLERANCE
from ..sql.dialects import Dialect
from ..sql.expressions import build_case
from ..tables.formulas.primitives import format_number
from .cells import MAX_CELLS, Cells, fetch_groups, require_groups
from .engine import AllRows
lazy from .model_columns import ModelColumns, build_bin_index, define_deviation

MAX_EXACT_CELLS = 12_000
MAX_EXACT_SAMPLE_SCORES = 2_000  # with more in the sample, no query tries to count each score
QUANTILE_COUNT, BINS_PER_QUANTILE = 20, 50
_SCORE_DECIMALS = 12  # a probability's later digits depend on the order of operations
_HOLDOUT, _CLASS_KEY, _PREDICTED, _UNFLAGGED, _BAND, _SCORE_KEY, _ROWS, _SCORE_SUM, _LOWEST, _HIGHEST = range(10)
_SUM, _LOWEST_VALUE, _HIGHEST_VALUE, _NEGATIVE_SUM, _ABSOLUTE, _SQUARED, _BASE_ABSOLUTE, _BASE_SQUARED = range(10, 18)

type Magnitude = Annotated[float, pydantic.Field(ge=0)]


class BinningError(Frozen):
    """Upper bounds on the effect of counting unequal scores together. All are 0 if none were."""

    row_share: Magnitude = 0  # of the largest such bin
    auc: Magnitude = 0
    ks: Magnitude = 0


class PartitionScores(Frozen):
    scores: tuple[float, ...] = ()  # ascending: each distinct score, or each bin's mean
    # Classes: the rows by score, actual class, predicted class and class below a cut-off.
    # A numeric target: by score, the rows and the sum of their values.
    cells: Cells = Cells()
    bands: Cells = Cells()  # by a scorecard's band: the rows, and the sums of their outcomes and of their scores
    error: BinningError = BinningError()
    losses: tuple[Magnitude, Magnitude, Magnitude, Magnitude, Magnitude] = (0, 0, 0, 0, 0)  # as in `MeanLosses`
    negative_sum: float = 0  # of a numeric target's negative values


def _build_bin_key(score: str, sample_scores: Floats, class_count: int, dialect: Dialect) -> str:
    """Return a number that rises with `score`: in equal steps between the sample's quantiles, and at round cut-offs."""

    def build_steps(start: float, steps_per_unit: float) -> str:
        return f"FLOOR(({score} - {format_number(dialect, start)}) * {format_number(dialect, steps_per_unit)})"

    knots = np.unique(np.quantile(sample_scores, np.linspace(0, 1, QUANTILE_COUNT + 1))).tolist()
    branches = [(f"{score} < {format_number(dialect, knots[0])}", "-1")]
    for index, (start, end) in enumerate(pairwise(knots)):
        steps = build_steps(start, BINS_PER_QUANTILE / (end - start))
        branches.append((f"{score} < {format_number(dialect, end)}", f"{index * BINS_PER_QUANTILE} + {steps}"))
    key = build_case(branches, str(len(knots) * BINS_PER_QUANTILE))
    return f"{key} + {build_steps(-TIE_TOLERANCE, 1000 if class_count == 2 else 100)}" if class_count else key


def _fetch_score_groups(
    rows: AllRows, model: Model, band_floors: Indices, baseline: float, sample_scores: Floats | None
) -> Floats | None:
    """Return a row per group, with the columns from `_HOLDOUT` on. With `sample_scores`, scores are binned."""
    columns = ModelColumns(rows.create_query(), model)
    query, score, band = columns.query, columns.score, "0"
    if model.scorecard:
        limits = model.scorecard.to_units(band_floors[::-1] - 0.5).tolist()
        band = f"{len(limits)} - {build_bin_index(columns.scores['points'], limits, query.dialect)}"
    labels = ["0", "0"] if model.is_regression else [columns.scores["prediction"], columns.define_unflagged_label()]
    keys = [query.define_holdout(), columns.define_class_key(), *labels, band, score]
    values, aggregates = {"s_": score}, ["COUNT(*)", "SUM(s_)", "MIN(s_)", "MAX(s_)"]
    if model.is_regression:
        values |= {"y_": query.define_target(), "d_": define_deviation(query, baseline)}
        aggregates += ["SUM(y_)", "MIN(y_)", "MAX(y_)", "SUM(CASE WHEN y_ < 0 THEN y_ END)"]
        aggregates += ["SUM(ABS(y_ - s_))", "SUM((y_ - s_) * (y_ - s_))", "SUM(ABS(d_))", "SUM(d_ * d_)"]
    stage, limit = Message("Counting the outcomes by score"), MAX_EXACT_CELLS if sample_scores is None else MAX_CELLS
    if sample_scores is None:
        return fetch_groups(rows, query, keys, values, aggregates, stage, limit)
    bin_score = partial(
        _build_bin_key, sample_scores=sample_scores, class_count=len(model.classes), dialect=query.dialect
    )
    return fetch_groups(rows, query, keys, values, aggregates, stage, limit, bin_score)


def _bound_error(groups: Floats, indices: Indices, events: Floats | None) -> BinningError:
    """`indices` has the bin of each of `groups`, and `events` its rows in the class of interest."""
    lowest, highest = np.full(indices.max() + 1, np.inf), np.full(indices.max() + 1, -np.inf)
    np.minimum.at(lowest, indices, groups[:, _LOWEST])
    np.maximum.at(highest, indices, groups[:, _HIGHEST])
    is_mixed = ~np.isclose(lowest, highest, rtol=10.0**-_SCORE_DECIMALS, atol=0)

    def compute_shares(counts: Floats) -> Floats:
        return np.bincount(indices, counts) * is_mixed / (counts.sum() or 1)

    error = BinningError(row_share=compute_shares(groups[:, _ROWS]).max())
    if events is None:
        return error
    positives, negatives = compute_shares(events), compute_shares(groups[:, _ROWS] - events)
    return error.but(auc=positives @ negatives / 2, ks=np.minimum(positives, negatives).max())


def _compute_losses(groups: Floats, baseline: float) -> MeanLosses:
    means = groups.sum(axis=0) / groups[:, _ROWS].sum()
    is_constant = groups[:, _LOWEST_VALUE].min() == groups[:, _HIGHEST_VALUE].max()
    variance = 0 if is_constant else max(means[_BASE_SQUARED] - (means[_SUM] - baseline) ** 2, 0)
    return MeanLosses(*np.append(means[[_ABSOLUTE, _SQUARED, _BASE_ABSOLUTE, _BASE_SQUARED]], variance).tolist())


def _summarize_partition(groups: Floats, model: Model, baseline: float, is_binned: bool) -> PartitionScores:
    if not len(groups):
        return PartitionScores()
    counts, actual = groups[:, _ROWS], groups[:, _CLASS_KEY] - 1
    keys = groups[:, _SCORE_KEY] if model.is_regression else groups[:, _SCORE_KEY].round(_SCORE_DECIMALS)
    scores, indices = np.unique(keys, return_inverse=True)
    if is_binned:
        scores = np.bincount(indices, groups[:, _SCORE_SUM]) / np.bincount(indices, counts)
    outcomes = groups[:, _SUM] if model.is_regression else counts * (actual == model.positive)
    result = PartitionScores(scores=tuple(scores.tolist()))
    if is_binned:
        result = result.but(error=_bound_error(groups, indices, None if model.is_regression else outcomes))
    if model.scorecard:
        bands = groups[:, _BAND].astype(np.int64)
        sums = [np.bincount(bands, values) for values in (counts, outcomes, groups[:, _SCORE_SUM])]
        result = result.but(bands=Cells.from_rows(np.column_stack([np.arange(len(sums[0])), *sums]), 1))
    if not model.is_regression:
        cells = np.column_stack([indices, actual, groups[:, [_PREDICTED, _UNFLAGGED, _ROWS]]])
        return result.but(cells=Cells.from_rows(cells, 4))
    return result.but(
        cells=Cells.from_rows(np.column_stack([indices, counts, outcomes]), 1),
        losses=tuple(_compute_losses(groups, baseline)),
        negative_sum=groups[:, _NEGATIVE_SUM].sum(),
    )


def count_scores(
    rows: AllRows, model: Model, sample_scores: Floats, band_floors: Indices, baseline: float
) -> tuple[PartitionScores, PartitionScores]:
    """Return the training rows and the holdout by score. `baseline` is a numeric target's training mean."""
    groups = None
    if len(np.unique(sample_scores)) <= MAX_EXACT_SAMPLE_SCORES:
        groups = _fetch_score_groups(rows, model, band_floors, baseline, None)
    if is_binned := groups is None:
        groups = _fetch_score_groups(rows, model, band_floors, baseline, sample_scores)
    groups = require_groups(groups)
    groups = groups[groups[:, _CLASS_KEY] > 0]
    training, holdout = (
        _summarize_partition(groups[groups[:, _HOLDOUT] == part], model, baseline, is_binned) for part in range(2)
    )
    return training, holdout
