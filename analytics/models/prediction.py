"""A prediction, and the decision rules that every kind of predictor shares."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Codes, Floats

TIE_TOLERANCE = 1e-9  # a smaller difference is a tie, so that every platform decides alike
MIN_VOTE_MARGIN = 1e-6  # the minimum margin in probability of the class that wins a vote
_MAX_STRIDED_CLASSES = 8  # with more, a reduction along each row is faster than a pass per class


class Prediction(NamedTuple):
    """An entry per row. `probabilities[:, model.positive]` ranks the rows for either type of target."""

    labels: np.ndarray  # class codes, or the predicted float64 values of a numeric target
    probabilities: Floats  # [rows, classes], at the data's true class rates; for a numeric target, `labels` as a column
    rules: Codes  # the deciding rule's number; 0 if no single rule decides


def choose_classes(shares: Floats, loss: Floats | None, tie_break_class: int) -> Codes:
    """Return each row's class: the largest of `shares` [rows, classes], or with `loss` the lowest expected loss."""
    scores = (shares if loss is None else np.where(shares > 0, -(shares @ loss), -np.inf)).T
    if len(scores) > _MAX_STRIDED_CLASSES:
        is_best = scores >= scores.max(axis=0) - TIE_TOLERANCE
        is_tie_break = is_best[tie_break_class] | ~is_best.any(axis=0)
        return np.where(is_tie_break, tie_break_class, is_best.argmax(axis=0)).astype(np.int32)
    # Class by class: NumPy reduces slowly along a short last axis.
    threshold = scores[0].copy()
    for class_scores in scores[1:]:
        np.maximum(threshold, class_scores, out=threshold)
    threshold -= TIE_TOLERANCE
    labels = np.full(len(shares), tie_break_class, np.int32)
    for label in (*reversed(range(len(scores))), tie_break_class):
        np.putmask(labels, scores[label] >= threshold, label)
    return labels


def smooth_rates(counts: Floats, totals: Floats) -> Floats:
    """Return the class rates of `counts` [n, classes], after adding one row distributed as `totals`."""
    return (counts + totals / totals.sum()) / (counts.sum(axis=1, keepdims=True) + 1)


def enforce_vote_margin(labels: Codes, rates: Floats) -> Floats:
    """Return normalized `rates` with each row's class in `labels` at least `MIN_VOTE_MARGIN` above every other."""
    is_chosen = np.arange(rates.shape[1]) == labels[:, None]
    best_other = np.where(is_chosen, 0, rates).max(axis=1, keepdims=True)
    raised = np.where(is_chosen, np.maximum(rates, best_other + MIN_VOTE_MARGIN), rates)
    return raised / raised.sum(axis=1, keepdims=True)


def compute_vote_probabilities(labels: Codes, rates: Floats, loss: Floats | None) -> Floats:
    """Return the probabilities after a vote. Without `loss`, the winner in `labels` is the most probable class."""
    return enforce_vote_margin(labels, rates) if loss is None else rates
