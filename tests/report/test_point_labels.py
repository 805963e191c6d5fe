import numpy as np

from analytics.report.charts.point_labels import choose_label_positions


def test_distant_points_are_labelled_on_the_right():
    assert choose_label_positions(np.array([[0.0, 0], [0, 100]]), ["CHAID", "QUEST"]) == ["middle right"] * 2


def test_points_in_a_row_keep_their_labels_off_each_other():
    points = np.array([[0.0, 0], [30, 1], [60, 2]])
    left, middle, right = choose_label_positions(points, ["C5.0 rule set", "C5.0", "风险细分"])
    assert (left, right) == ("middle left", "middle right")
    assert not middle.startswith("middle")
