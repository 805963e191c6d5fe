"""Case weights, class weights and costs, bounded so that training keeps its floating-point precision."""

import sys
from dataclasses import replace
from math import log2

import numpy as np

from ..core.arrays import Floats, Indices
from ..errors import DataError
from ..messages import Listing
from ..models.encoding import Cases
from .settings import ModelSettings

MAX_TOTAL_WEIGHT = 2.0**53  # beyond it, float64 cannot count rows one by one
MIN_RELATIVE_WEIGHT = 1e-30  # of the largest case weight; products of several such weights do not underflow
MAX_LOSS_RATIO = 1e15
_UNSCALED_LOSS = (
    1e-3,
    1e3,
)  # the range of the smallest loss in which `prediction.TIE_TOLERANCE` is a negligible difference


def bound_weights(cases: Cases) -> Cases:
    """Return `cases` with extreme case weights rescaled to a maximum of 1, and raised to `MIN_RELATIVE_WEIGHT`."""
    if cases.weights is None or not (largest := cases.weights.max(initial=0)):
        return cases
    is_in_range = MIN_RELATIVE_WEIGHT <= largest <= MAX_TOTAL_WEIGHT / len(cases)
    weights = cases.weights if is_in_range else cases.weights / largest
    return replace(cases, weights=np.maximum(weights, (cases.weights > 0) * MIN_RELATIVE_WEIGHT * weights.max()))


def has_frequency_weights(cases: Cases) -> bool:
    """Return whether every case weight is a whole number, and so stands for that many rows."""
    return cases.weights is None or bool((cases.weights == cases.weights.round()).all())


def compute_mean_weight(cases: Cases, weights: Floats) -> float:
    """Return the total of `weights` per row. The extra rows of a rare class share its weight, and so add no row."""
    extra_count = 0 if cases.is_extra is None else int(np.count_nonzero(cases.is_extra))
    return float(weights.mean()) * (len(weights) / max(1, len(weights) - extra_count))


def compute_row_weights(cases: Cases) -> Floats:
    """Return frequency weights unchanged, and any others scaled so that the nonzero ones have a mean of 1."""
    if cases.weights is None:
        return np.ones(len(cases))
    weights = cases.weights.astype(np.float64)
    return weights if has_frequency_weights(cases) else weights / compute_mean_weight(cases, weights[weights > 0])


def select_weighted_rows(cases: Cases) -> tuple[Indices, Cases, Floats]:
    """Return the indices, the cases and the `compute_row_weights` of the rows whose weight is above 0."""
    weights = compute_row_weights(cases)
    if not len(rows := np.flatnonzero(weights > 0)):
        raise DataError("No row has a weight above zero, so there is nothing to learn from. Check the weights.")
    return rows, cases if len(rows) == len(cases) else cases.take(rows), weights[rows]


def round_costs(settings: ModelSettings) -> ModelSettings:
    """Return the settings to grow and prune with: each cost rounded to the nearest power of 2.

    Regrowing for a slightly higher cost changes recall by chance, in either direction. With the same tree and the exact
    cost in the decision, recall can only rise.
    """
    if settings.exact_costs:
        return settings
    costs = tuple(
        (actual, predicted, cost and 2.0 ** min(round(log2(cost)), sys.float_info.max_exp - 1))
        for actual, predicted, cost in settings.costs
    )
    return settings.but(costs=costs)


def build_loss_matrix(cases: Cases, settings: ModelSettings) -> Floats | None:
    """Return [actual, predicted]: each cost times the actual class's weight. None if every error has a loss of 1."""
    if not settings.costs and not settings.class_weight:
        return None
    classes = cases.target.categories

    def get_index(name: str) -> int:
        if name not in classes:
            raise DataError(
                "A cost or weight names the class {name}. Use one of: {classes}.", name=name, classes=Listing(classes)
            )
        return classes.index(name)

    costs, class_weights = 1 - np.eye(len(classes)), np.ones(len(classes))
    for actual, predicted, cost in settings.costs:
        costs[get_index(actual), get_index(predicted)] = cost if actual != predicted else 0
    if settings.class_weight == "balanced":
        totals = np.bincount(cases.labels, cases.weights, len(classes))
        np.divide(totals.mean(), totals, out=class_weights, where=totals > 0)
    else:
        for name, weight in settings.class_weight:
            class_weights[get_index(name)] = weight
    loss = _multiply_bounded(costs, class_weights[:, None])
    return None if np.array_equal(loss, 1 - np.eye(len(classes))) else loss


def _multiply_bounded(costs: Floats, class_weights: Floats) -> Floats:
    """Return the product. Only its ratios matter, so an extreme one is rescaled and capped at `MAX_LOSS_RATIO`."""
    has_cost = costs > 0
    if not has_cost.any():
        return costs
    logs = (np.log(np.where(has_cost, costs, 1)) + np.log(class_weights))[has_cost]
    excess = logs - logs.min() - np.log(MAX_LOSS_RATIO)
    if excess.max() <= 0 and np.log(_UNSCALED_LOSS[0]) <= logs.min() <= np.log(_UNSCALED_LOSS[1]):
        return costs * class_weights
    if excess.max() > 0 and np.ptp(excess[excess > 0]) > 1e-9:  # the cap would make unequal losses equal
        raise DataError(
            "The costs times the class weights differ by a factor of more than {limit:.0e}. Use closer values.",
            limit=MAX_LOSS_RATIO,
        )
    loss = np.zeros_like(costs)
    loss[has_cost] = MAX_LOSS_RATIO * np.exp(np.minimum(excess, 0))
    return loss
