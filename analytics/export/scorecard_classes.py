"""A scorecard's predicted class as a threshold on its points, for the exports."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ..models.cutoff import apply_cutoff
from ..models.model import Model
from ..models.scorecard import Scorecard


class ClassBoundary(NamedTuple):
    """A row with at most `max_points` gets the class index `low_label`, and any other row `high_label`."""

    max_points: int
    low_label: int
    high_label: int  # equal to `low_label` if no attainable total changes the class


def find_class_boundary(model: Model, scorecard: Scorecard) -> ClassBoundary:
    """Return the boundary that the costs, class weights and cut-off of `model` give. `scorecard` has two classes."""

    def predict_label(points: int) -> int:
        labels, probabilities = scorecard.predict_points(np.array([points]), model.loss)
        return int(apply_cutoff(labels, probabilities, model.positive, model.cutoff)[0])

    choices = [[0, *scorecard.line_points[part].tolist()] for part in scorecard.line_slices]
    totals = range(scorecard.base_points + sum(map(min, choices)), scorecard.base_points + sum(map(max, choices)) + 1)
    low_label = predict_label(totals[0])
    low_count = bisect_left(totals, True, key=lambda points: predict_label(points) != low_label)
    return ClassBoundary(totals[low_count - 1], low_label, predict_label(totals[-1]))
