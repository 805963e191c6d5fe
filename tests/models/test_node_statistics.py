import numpy as np
import pytest

from analytics.models.conditions import PathConditions, match_conditions
from analytics.models.coverage import find_end_nodes
from analytics.models.node_statistics import compute_group_moments, compute_node_moments, sum_by_node
from tests.learners.support import build_cases, fit_method, make_mixed_table


@pytest.mark.parametrize("method", ["c50", "chaid"])  # C5.0 spreads missing values, so rows end at its tests too
def test_node_statistics_are_those_of_the_rows_that_meet_its_conditions(method):
    frame, rng = make_mixed_table().drop(columns="shop"), np.random.default_rng(0)
    tree, cases = fit_method(method, frame).tree, build_cases(frame)
    values, weights = 1e9 + rng.normal(size=len(frame)), rng.integers(3, size=len(frame)).astype(np.float64)
    end_nodes, paths = find_end_nodes(tree, cases.inputs), PathConditions(tree, cases.fields)
    moments, sums = compute_node_moments(tree, end_nodes, values, weights), sum_by_node(tree, end_nodes, values)
    assert len(tree.field) > 5
    for node in range(len(tree.field)):
        rows = match_conditions(paths.get_conditions(node), cases.inputs)
        assert sums[node] == pytest.approx(values[rows].sum(), rel=1e-12)
        assert moments.weights[node] == weights[rows].sum()
        if weights[rows].any():
            deviations = values[rows] - 1e9
            mean = np.average(deviations, weights=weights[rows])
            assert moments.means[node] - 1e9 == pytest.approx(mean, abs=1e-6)
            assert moments.squares[node] == pytest.approx(weights[rows] @ (deviations - mean) ** 2, abs=1e-4)


def test_constant_and_empty_groups_are_exact():
    moments = compute_group_moments(np.array([0, 0, 0, 2]), 3, np.array([0.1, 0.1, 0.1, 1e18]))
    assert np.array(moments).tolist() == [[3, 0, 1], [0.1, 0, 1e18], [0, 0, 0]]
