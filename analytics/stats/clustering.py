"""Design effects: the factor by which a customer's repeated rows inflate a statistic's variance (Kish, 1965)."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Codes, Floats, Indices

_MAX_PAIRS = 100_000


@dataclass(frozen=True, eq=False)
class RowPairs:
    """Pairs of rows of one group, from which correlation within groups is estimated."""

    first: Indices
    second: Indices
    weights: Floats  # they sum to 1
    mean_peer_count: float  # other rows in a row's group, averaged over rows

    @classmethod
    def sample_from_groups(cls, groups: Codes) -> RowPairs | None:
        """Pair each row with a random other row of its group; None if no group has two rows."""
        sizes = np.bincount(groups)
        order = np.argsort(groups, kind="stable")
        indices = np.flatnonzero(sizes[groups[order]] > 1)
        if not len(indices):
            return None
        generator = np.random.default_rng(0)
        if len(indices) > _MAX_PAIRS:
            indices = np.sort(generator.choice(indices, _MAX_PAIRS, replace=False))
        row_groups = groups[order[indices]]
        starts, counts = (sizes.cumsum() - sizes)[row_groups], sizes[row_groups]
        partners = starts + (indices - starts + generator.integers(1, counts)) % counts
        weights = (counts - 1) / (counts - 1).sum()
        return cls(order[indices], order[partners], weights, float(sizes @ (sizes - 1) / len(groups)))

    def compute_agreement(self, codes: np.ndarray) -> float:
        """Return Cohen's kappa of non-negative `codes` within groups, from 0 to 1."""
        first, second = codes[self.first], codes[self.second]
        expected_agreement = (np.bincount(first, self.weights) ** 2).sum()
        return (
            max(0.0, float((self.weights @ (first == second) - expected_agreement) / (1 - expected_agreement)))
            if expected_agreement < 1 - 1e-9
            else 1.0
        )

    def compute_correlation(self, values: np.ndarray) -> float:
        """Return the intraclass correlation of `values`, from 0 to 1."""
        pairs = np.array([values[self.first], values[self.second]], np.float64)
        pairs -= (pairs @ self.weights).mean()
        variance = (pairs**2 @ self.weights).mean()
        return max(0.0, float(pairs[0] * pairs[1] @ self.weights / variance)) if variance > 1e-18 else 1.0

    def compute_design_effect(self, correlation: float) -> float:
        return 1 + self.mean_peer_count * correlation


def compute_design_effect(residuals: Floats, groups: Codes | None) -> float:
    """Return the cluster-robust variance of the sum of zero-mean `residuals` over its naive variance; at least 1."""
    if groups is None:
        return 1.0
    naive = float(residuals @ residuals)
    return max(1.0, float((np.bincount(groups, residuals) ** 2).sum()) / naive) if naive else 1.0


def estimate_label_design_effect(labels: Codes, groups: Codes | None) -> float:
    """Return the design effect of a statistic that is as correlated within `groups` as `labels` are."""
    pairs = None if groups is None else RowPairs.sample_from_groups(groups)
    return pairs.compute_design_effect(pairs.compute_agreement(labels)) if pairs else 1.0
