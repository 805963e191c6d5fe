"""The search equals a brute force that shares no code with it: pandas filters and SciPy's tests."""

from itertools import combinations
from math import factorial, prod
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from analytics import search_rules
from analytics.policy.search import traversal


class Filter(NamedTuple):
    rows: np.ndarray
    prior: float
    family: tuple[str, str]  # its field and its form
    domain: np.ndarray  # the rows in which it is known


def list_filters(frame):
    filters = []
    for name, column in frame.items():
        values, is_number = sorted(column.dropna().unique()), column.dtype.kind in "if"
        if is_number:
            kinds = [[mask for value in values[:-1] for mask in (column <= value, column > value)]]
        else:
            kinds = [[column.isin(group) for size in range(1, len(values)) for group in combinations(values, size)]]
        if column.hasnans:
            kinds.append([column.isna(), column.notna()])
        filters += [
            Filter(
                mask.to_numpy(),
                1 / (frame.shape[1] * len(kinds) * len(masks)),
                (name, "missing" if masks is not kinds[0] else ("<=", ">")[index % 2] if is_number else "in"),
                column.notna().to_numpy() | (masks is not kinds[0]),
            )
            for masks in kinds
            for index, mask in enumerate(masks)
        ]
    return filters


def compute_p_value(target, inner, outer):
    """Return the one-sided p of a higher `target` in `inner` than in the rest of `outer`."""
    values, is_inner = target[outer], inner[outer]
    if is_inner.all() or values[is_inner].sum() - 0.5 <= is_inner.sum() * values.mean():
        return 1.0
    if target.max() == 1:
        table = stats.contingency.crosstab(is_inner, values).count
        deviance = stats.chi2_contingency(table, correction=True, lambda_="log-likelihood").statistic
    else:
        observed, start = np.array([is_inner.sum(), values[is_inner].sum() - 0.5]), [special.logit(is_inner.mean()), 0]

        def compute_loss(weights):
            return np.logaddexp(0, weights[0] + weights[1] * values).sum() - observed @ weights

        deviance = 2 * (compute_loss(np.array(start)) - optimize.minimize(compute_loss, start).fun)
    return stats.norm.sf(deviance**0.5)


def search_by_brute_force(frame, target, count, max_conditions, min_share, max_share):
    """Return the rows of each selected rule."""
    filters, all_rows, candidates = list_filters(frame), np.ones(len(frame), bool), []

    def intersect_filters(parts):
        return np.logical_and.reduce([all_rows, *(part.rows for part in parts)])

    for length in range(1, max_conditions + 1):
        for rule in combinations(filters, length):
            rows, families = intersect_filters(rule), [part.family for part in rule]
            if min_share <= rows.mean() <= max_share and len(set(families)) == length:
                candidates.append(((target[rows].mean() - target.mean()) * rows.sum() ** 0.5, rule, rows))
    selected, selected_families, unmatched = [], [], all_rows
    for _, rule, rows in sorted(candidates, key=lambda candidate: -candidate[0]):
        new_rows, priors = rows & unmatched, [part.prior for part in rule]
        if len(selected) == count or new_rows.sum() < 0.2 * rows.sum() or target[new_rows].mean() <= target.mean():
            continue
        if any((rows & other).sum() > 0.5 * (rows | other).sum() for other in selected):
            continue
        families = {part.family for part in rule}
        variants = [other for other, others in zip(selected, selected_families, strict=True) if others == families]
        if any((rows & other).sum() > 0.5 * min(rows.sum(), other.sum()) for other in variants):
            continue
        tests = [(new_rows, unmatched, 0.005 * min(priors))] if selected else []
        for index, part in enumerate(rule):
            outer = intersect_filters(rule[:index] + rule[index + 1 :])
            tests += [(rows, outer, 0.005 * part.prior), (rows, outer & part.domain, 0.005 * part.prior)]
        tests += [(rows, all_rows, 0.05 / max_conditions * factorial(len(rule)) * prod(priors))]
        if all(compute_p_value(target, inner, outer) <= level for inner, outer, level in tests):
            selected.append(rows)
            selected_families.append(families)
            unmatched = unmatched & ~rows
    return selected


def make_table(seed, is_numeric):
    generator, row_count = np.random.default_rng(seed), 500 + 37 * seed
    frame = pd.DataFrame(
        {
            "calls": generator.integers(0, 5, row_count),
            "rating": np.where(generator.random(row_count) < 0.15, np.nan, generator.integers(1, 5, row_count) / 2),
            "plan": generator.choice(["basic", "gold", "family"], row_count),
            "channel": generator.choice(np.array(["web", "shop", None]), row_count, p=[0.5, 0.4, 0.1]),
        }
    )
    filters, risk = list_filters(frame), np.full(row_count, 0.05)
    for length in (1, 2, 3, 3):
        rows = np.logical_and.reduce([filters[index].rows for index in generator.choice(len(filters), length)])
        risk += rows * generator.uniform(0.15, 0.3) * length
    return frame, generator.binomial(4 if is_numeric else 1, np.minimum(risk, 0.95))


@pytest.mark.parametrize("seed", range(12))
def test_search_equals_brute_force(seed):
    is_numeric, is_lowest = seed % 3 == 2, seed % 4 == 3
    frame, target = make_table(seed, is_numeric)
    limits = {"count": 4 + seed, "max_conditions": 2 if seed % 5 == 4 else 3, "min_share": 0.02 + seed % 2 / 20}
    limits["max_share"] = 0.3 if seed % 6 == 1 else 1
    direction = "lowest" if is_lowest else "highest"
    found = search_rules(frame.assign(y=target), "y", None if is_numeric else 1, direction=direction, **limits)
    expected = search_by_brute_force(frame, target.max() - target if is_lowest else target, **limits)
    assert expected
    assert found["rows"].tolist() == [rows.sum() for rows in expected]
    assert found["rate"].tolist() == pytest.approx([target[rows].mean() for rows in expected])
    assert found["added_rows"].cumsum().tolist() == np.logical_or.accumulate(expected).sum(axis=1).tolist()


@pytest.mark.parametrize("seed", range(6))
def test_beam_search_finds_the_best_rule_of_the_exhaustive_search(seed, monkeypatch):
    frame, target = make_table(seed, is_numeric=False)
    expected = search_rules(frame.assign(y=target), "y", 1, count=1)
    monkeypatch.setattr(traversal, "MAX_EXHAUSTIVE_OPERATIONS", 0)
    pd.testing.assert_frame_equal(search_rules(frame.assign(y=target), "y", 1, count=1), expected)
