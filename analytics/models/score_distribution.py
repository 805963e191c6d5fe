"""The distribution of a scorecard's points in training, against which a scored file's PSI is measured."""

import numpy as np

from .distribution import SAMPLE_ROWS, Distribution, measure_numbers
from .encoding import EncodedInputs
from .scorecard import Scorecard


def measure_points(scorecard: Scorecard, training: EncodedInputs) -> Distribution:
    """Return the distribution of the total points, from a seeded sample of at most SAMPLE_ROWS of `training`."""
    if training.row_count > SAMPLE_ROWS:
        training = training.take(np.random.default_rng(0).choice(training.row_count, SAMPLE_ROWS, replace=False))
    return measure_numbers(0, scorecard.compute_points(training).astype(np.float64)).but(magnitudes=())
