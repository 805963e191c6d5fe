import numpy as np
import pytest

from analytics.explain.node_statistics import MAX_BINS, choose_bins

RANDOM = np.random.default_rng(0)
SAMPLES = {
    "normal": RANDOM.normal(80, 15, 5000),
    "skewed": RANDOM.lognormal(3, 1.5, 5000),
    "outliers": np.append(RANDOM.normal(80, 15, 4800), np.full(200, 1e9)),
    "mostly zero": np.append(np.zeros(4950), RANDOM.gamma(2, 500, 50)),
    "whole": RANDOM.integers(0, 25, 5000).astype(float),
    "offset": 1e9 + RANDOM.random(5000),
    "tiny and negative": RANDOM.normal(-0.002, 0.0003, 5000),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_bins_spread_the_bulk_of_the_values(name):
    bins = choose_bins(SAMPLES[name])
    counts = np.bincount(bins.assign_codes(SAMPLES[name]), minlength=len(bins.labels))
    assert len(counts) == len(set(bins.labels)) <= MAX_BINS
    assert np.count_nonzero(counts) >= 7
    assert name == "mostly zero" or counts.max() < 0.5 * counts.sum()
    assert np.diff(bins.edges) == pytest.approx(bins.edges[1] - bins.edges[0], rel=1e-4)


def test_labels_state_the_edges():
    bins = choose_bins(np.arange(1000) / 10)
    assert (bins.labels[:2], bins.labels[-1]) == (("< 10", "10 – 20"), "≥ 90")
    assert bins.assign_codes(np.array([-5, 9.9, 10, 1e6])).tolist() == [0, 0, 1, 9]


def test_few_values_get_a_bin_each():
    bins = choose_bins(np.array([5.0, 1, 2.5, 5, 1]))
    assert bins.labels == ("1", "2.5", "5")
    assert bins.assign_codes(np.array([1, 2.5, 5])).tolist() == [0, 1, 2]
