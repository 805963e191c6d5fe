"""Predicting the class of interest from a chosen probability up."""

import numpy as np

from ..core.arrays import Codes, Floats
from .prediction import TIE_TOLERANCE, choose_classes


def get_unflagged_labels(labels: Codes, probabilities: Floats, positive: int) -> Codes:
    """Return each row's class below the cut-off: its label, or for `positive` the most probable other class."""
    others = np.where(np.arange(probabilities.shape[1]) == positive, -1.0, probabilities)
    return np.where(labels == positive, choose_classes(others, None, 0), labels)


def apply_cutoff(labels: Codes, probabilities: Floats, positive: int, cutoff: float | None) -> Codes:
    """Return `positive` where its probability reaches `cutoff`. With no `cutoff`, return `labels`."""
    if cutoff is None:
        return labels
    positive %= probabilities.shape[1]
    unflagged = get_unflagged_labels(labels, probabilities, positive)
    return np.where(probabilities[:, positive] >= cutoff - TIE_TOLERANCE, positive, unflagged).astype(np.int32)
