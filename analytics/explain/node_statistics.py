"""The target's distribution at each node: counts by class or histogram bin, and a numeric target's mean."""

from itertools import pairwise
from math import floor, log10
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices
from ..models.encoding import Cases
from ..stats.intervals import compute_rate

MAX_BINS = 16
TAIL_SHARE = 0.02  # of the rows, in each open-ended bin
FENCE_WIDTH = 3  # in interquartile ranges; a value further from the quartiles is in an open-ended bin
_ROUND_STEPS = (1, 2, 2.5, 4, 5, 10)


class HistogramBins(NamedTuple):
    """Bins that all nodes share. Each includes its lower edge, and the first and the last are open-ended."""

    edges: Floats
    labels: tuple[str, ...]

    def assign_codes(self, values: Floats) -> Indices:
        return np.searchsorted(self.edges, values, "right")


def _find_bulk_range(values: Floats) -> tuple[float, float]:
    """Return a nonempty range of `values`, which must vary, without their tails and outliers."""
    low, first, third, high = np.quantile(values, [TAIL_SHARE, 0.25, 0.75, 1 - TAIL_SHARE], method="nearest")
    if first < third:
        return max(low, first - FENCE_WIDTH * (third - first)), min(high, third + FENCE_WIDTH * (third - first))
    # One value, such as a loss of 0, has most rows: the range must also show the others.
    others = values[values != first]
    low, high = _find_bulk_range(others) if others.min() < others.max() else (others[0], others[0])
    return min(low, first), max(high, first)


def _format_edge(value: float) -> str:
    return f"{value:z,.15g}"


def choose_bins(values: Floats) -> HistogramBins:
    """Return at most `MAX_BINS` bins for finite `values`: one per value if they are few, else of one round width."""
    if len(distinct := np.unique(values)) <= MAX_BINS:
        return HistogramBins(distinct[1:], tuple(map(_format_edge, distinct)))
    low, high = _find_bulk_range(values)
    min_width = (high - low) / (MAX_BINS - 2)
    if is_whole := bool((distinct == distinct.round()).all()):
        min_width = max(min_width, 1)
    exponent = floor(log10(min_width))
    widths = [step * 10.0**exponent for step in _ROUND_STEPS]
    width = next(width for width in widths if width >= min_width and (not is_whole or width.is_integer()))
    multiples = np.arange(floor(low / width) + 1, floor(high / width) + 1)
    edges = np.unique([round(float(multiple * width), 1 - exponent) for multiple in multiples])
    texts = list(map(_format_edge, edges))
    inner = [start if is_whole and width == 1 else f"{start} – {end}" for start, end in pairwise(texts)]
    return HistogramBins(edges, (f"< {texts[0]}", *inner, f"≥ {texts[-1]}"))


def encode_target(cases: Cases, bins: HistogramBins | None) -> tuple[np.ndarray, int]:
    """Return each row's class, or for a numeric target its bin among `bins`, and the number of classes or bins."""
    return (bins.assign_codes(cases.labels), len(bins.labels)) if bins else (cases.labels, cases.class_count)


class NodeStatistics(NamedTuple):
    """An entry per node, of the whole, unweighted rows that meet its conditions. NaN stands for no rows."""

    counts: Indices  # [nodes, classes or bins]
    means: Floats | None = None  # of a numeric target
    intervals: Floats | None = None  # [nodes, 2]: the 95% interval of `compute_values`

    def compute_values(self, positive: int) -> Floats:
        """Return each node's mean of a numeric target, or else its rate of the class at index `positive`."""
        return compute_rate(self.counts[:, positive], self.counts.sum(axis=1)) if self.means is None else self.means

    def to_dict(self) -> dict[str, Any]:
        """Return the arrays as JSON values, with None for a number that is not finite."""
        arrays = ((name, values) for name, values in self._asdict().items() if values is not None)
        return {name: np.where(np.isfinite(values), values, np.array(None)).tolist() for name, values in arrays}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> NodeStatistics:
        means, intervals = (np.array(data[name], np.float64) if name in data else None for name in cls._fields[1:])
        return cls(np.array(data["counts"], np.int64), means, intervals)
