"""Whether a target of numbers is predicted as a number or as classes."""

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ..schema import Field
from ..settings import Preparation, TargetType
from ..values.encoding import encode_numbers
from .identifiers import has_category_name, has_quantity_name

# By default, a target with more distinct values than these two limits is predicted as a number.
_MAX_INTEGER_CLASSES = 30
_MAX_FRACTIONAL_CLASSES = 10
_MAX_SCALE_STEP = 3  # the mean gap between the values of a rating or a count
_MIN_AMOUNT_RATIO = 10  # of the largest to the least magnitude above 0. Codes have about the same number of digits


def _is_amount(column: pd.Series, field: Field, distinct_values: Floats) -> bool:
    """Return whether `column`, which has few `distinct_values`, holds an amount and no codes or ratings."""
    if len(distinct_values) <= 2 or has_category_name(column):
        return False
    has_scale_values = (2 * distinct_values == np.rint(2 * distinct_values)).all()  # whole or half steps
    if has_scale_values and np.ptp(distinct_values) <= _MAX_SCALE_STEP * (len(distinct_values) - 1):
        return False
    if has_quantity_name(column):
        return True
    counts = pd.Series(encode_numbers(column, field)).value_counts()
    magnitudes = np.abs(distinct_values[distinct_values != 0])
    is_mostly_zero = counts.get(0.0, 0) >= counts.sum() / 2
    return bool(counts.median() == 1 or (is_mostly_zero and magnitudes.max() >= _MIN_AMOUNT_RATIO * magnitudes.min()))


def resolve_target_type(
    column: pd.Series, field: Field, distinct_values: Floats, preparation: Preparation
) -> TargetType:
    """Return `preparation.target_type`, or else the default type of the numeric target `column`."""
    if preparation.target_type:
        return preparation.target_type
    are_whole = (distinct_values == np.rint(distinct_values)).all()
    if len(distinct_values) > (_MAX_INTEGER_CLASSES if are_whole else _MAX_FRACTIONAL_CLASSES):
        return "number"
    return "number" if preparation.amount_detection and _is_amount(column, field, distinct_values) else "classes"
