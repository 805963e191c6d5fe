"""Conversion of a learner's terms to a `Scorecard`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import floor, inf, isfinite, log10, nan, sqrt

import numpy as np

from ..tables.schema import Field
from .conditions import Condition, merge_conditions
from .encoding import Cases
from .scorecard import Characteristic, Line, Scorecard, Term

MIN_STEPS_PER_DEVIATION = 30  # rounding steps of a price list, per standard deviation of its predictions
MAX_SIGNIFICANT_DIGITS = 14  # of the base amount, so that every sum of points is exact in a double


def build_scorecard(terms: Sequence[Term], intercept: float, cases: Cases) -> Scorecard:
    """Return the scorecard of `intercept` plus `terms`, with the counts of the training rows `cases`.

    Each field's largest bin has the weight 0. Fields, then bonus lines, are sorted by descending variance. The
    scaling and the event are the defaults, which `Scorecard.rescale` replaces.
    """
    weights_by_field: dict[int, list[tuple[Condition, float]]] = defaultdict(list)
    bonus_weights: dict[tuple[Condition, ...], float] = defaultdict(float)
    for term in terms:
        conditions = merge_conditions(term.conditions)
        if len(conditions) == 1:
            weights_by_field[conditions[0].field].append((conditions[0], term.weight))
        else:
            bonus_weights[conditions] += term.weight

    totals = np.bincount(cases.class_codes, cases.weights, cases.class_count).astype(np.float64)
    mean = float(np.average(cases.labels, weights=cases.weights)) if cases.is_regression else nan
    fields = []
    for field, weighted in weights_by_field.items():
        bins = _list_bins(field, cases.fields[field], [condition for condition, _weight in weighted])
        lines = [
            Line((item,), sum(weight for condition, weight in weighted if _contains_bin(condition, item)), totals, mean)
            for item in bins
        ]
        lines = list(_count_rows(lines, cases).lines)
        reference = max(lines, key=lambda line: line.counts.sum()).weight
        intercept += reference
        fields.append(Characteristic(tuple(replace(line, weight=float(line.weight - reference)) for line in lines)))
    bonuses = [_count_rows([Line(key, float(weight), totals, mean)], cases) for key, weight in bonus_weights.items()]

    variances = {item: item.compute_variance(totals.sum()) for item in (*fields, *bonuses)}
    characteristics = tuple(sorted(variances, key=lambda item: (item.is_bonus, -variances[item])))
    decimals = _choose_decimals(sqrt(sum(variances.values())), intercept) if cases.is_regression else 0
    return Scorecard(characteristics, float(intercept), totals, len(terms), decimals=decimals)


def _list_bins(index: int, field: Field, conditions: Sequence[Condition]) -> list[Condition]:
    """Return the coarsest bins of the field at `index` within which each of `conditions` is constant."""
    if not field.is_categorical:
        ranges = [condition for condition in conditions if condition.low < condition.high]
        cuts = sorted({bound for item in ranges for bound in (item.low, item.high) if isfinite(bound)})
        bins = [Condition(index, low, high) for low, high in pairwise([-inf, *cuts, inf])]
        return [*bins, Condition(index, 0, 0, or_missing=True)]
    groups: dict[tuple[bool, ...], list[int]] = defaultdict(list)
    for code in range(len(field.categories)):
        groups[tuple(code in (condition.categories or ()) for condition in conditions)].append(code)
    bins = [Condition(index, categories=frozenset(codes)) for codes in groups.values()]
    return [*bins, Condition(index, categories=frozenset(), or_missing=True)]


def _contains_bin(condition: Condition, bin_condition: Condition) -> bool:
    """Return whether the values of a bin from `_list_bins` pass `condition`."""
    if bin_condition.or_missing:
        return condition.or_missing
    if bin_condition.categories is not None:
        return bin_condition.categories <= (condition.categories or frozenset())
    return condition.low <= bin_condition.low and bin_condition.high <= condition.high


def _count_rows(lines: Iterable[Line], cases: Cases) -> Characteristic:
    """Return the characteristic of `lines`, with the counts and means of `cases`. An empty line keeps its mean."""
    lines = tuple(lines)
    indices, width = Characteristic(lines).find_lines(cases.inputs).astype(np.int64), cases.class_count
    counts = np.bincount(indices * width + cases.class_codes, cases.weights, (len(lines) + 1) * width)
    counts, means = counts.reshape(-1, width)[: len(lines)].astype(np.float64), np.array([line.mean for line in lines])
    if cases.is_regression:
        values = cases.labels if cases.weights is None else cases.labels * cases.weights
        np.divide(np.bincount(indices, values, len(lines))[: len(lines)], counts[:, 0], means, where=counts[:, 0] > 0)
    counted = (replace(line, counts=counts[index], mean=float(means[index])) for index, line in enumerate(lines))
    return Characteristic(tuple(counted))


def _choose_decimals(deviation: float, base_amount: float) -> int:
    """Return the decimals of a price list whose predictions have this standard `deviation`."""
    magnitude = abs(base_amount)
    step = deviation / MIN_STEPS_PER_DEVIATION or magnitude / 1000 or 1
    return -floor(log10(max(step, magnitude * 10.0**-MAX_SIGNIFICANT_DIGITS)))
