import numpy as np
import pytest

from analytics.models.prediction import choose_classes


@pytest.mark.parametrize("class_count", [2, 8, 9, 26])
def test_a_tie_goes_to_the_tie_break_class_and_then_to_the_first(class_count):
    shares = np.random.default_rng(0).integers(1, 4, (500, class_count)) / 10
    best_labels = [np.flatnonzero(row == row.max()).tolist() for row in shares]
    assert choose_classes(shares, None, 1).tolist() == [1 if 1 in labels else labels[0] for labels in best_labels]
