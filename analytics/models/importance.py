"""How much a model relies on each field, computed from the model alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.special import xlogy

from ..core.arrays import Floats
from ..tables.schema import Field


class FieldMeasures(NamedTuple):
    """An entry per field."""

    usage: Floats  # the share of training rows whose prediction reads the field
    splits: Floats  # the number of tests on it
    gain: Floats  # the information that those tests gain, or for a numeric target the variance that they explain


def compute_information(counts: Floats) -> Floats:
    """Return entropy times total count, along the last axis of `counts`."""
    totals = counts.sum(axis=-1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=-1)


def tabulate_importance(fields: Sequence[Field], measures: FieldMeasures) -> pd.DataFrame:
    """Return the table of `Model.importance`."""
    columns = {
        "field": [field.name for field in fields],
        "usage": measures.usage.clip(0, 1),
        "splits": measures.splits.astype(np.int64),
        "importance": measures.gain / (measures.gain.sum() or 1),
    }
    return pd.DataFrame(columns).sort_values(["usage", "importance"], ascending=False, kind="stable", ignore_index=True)
