"""Confusion matrices that Quinlan's C5.0 (R's C50 0.2.0, through `benchmarks.reference`) gives on the credit sample."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from analytics import C50Classifier


def compute_confusion_matrix(settings, row_count, weights=None):
    """Train on the first `row_count` rows, and test on those after row 3,000."""
    inputs = pd.read_csv(Path(__file__).parents[3] / "data" / "credit_data.csv")
    target = inputs.pop("Status")
    fitted = C50Classifier(**settings).fit(inputs[:row_count], target[:row_count], weights)
    return confusion_matrix(target[3000:], fitted.predict(inputs[3000:])).ravel().tolist()


@pytest.mark.parametrize(
    ("settings", "weights", "expected"),
    [
        ({}, None, [208, 212, 119, 915]),
        ({"prune_confidence": 0.95, "min_cases": 10}, None, [197, 223, 88, 946]),
        ({"group_categories": False, "global_pruning": False}, None, [213, 207, 157, 877]),
        ({"rules": True}, None, [221, 199, 128, 906]),
        ({"costs": {("bad", "good"): 4}}, None, [356, 64, 454, 580]),
        ({}, 1 + np.arange(3000) % 3, [221, 199, 142, 892]),
        ({"trials": 3}, None, [228, 192, 126, 908]),
    ],
)
def test_predictions_match_the_original(settings, weights, expected):
    assert compute_confusion_matrix(settings, 3000, weights) == expected


@pytest.mark.parametrize(
    ("row_count", "without_winnowing", "with_winnowing"),
    [(500, [247, 173, 244, 790], [164, 256, 153, 881]), (2000, [230, 190, 147, 887], [178, 242, 140, 894])],
)
def test_winnowing_matches_the_original(row_count, without_winnowing, with_winnowing):
    assert compute_confusion_matrix({}, row_count) == without_winnowing
    assert compute_confusion_matrix({"winnow": True}, row_count) == with_winnowing
