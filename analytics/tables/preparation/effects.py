"""Counting the cells that a field's type and missing codes make missing."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..schema import Field, factorize_labels
from ..values.coercion import match_numeric_spellings, parse_missing_codes, parse_texts, trim_labels


class MissingCells(NamedTuple):
    by_code: dict[str, int]  # count per user-declared missing code; a cell counts for the first match
    unreadable_count: int  # cells that do not fit the type


def count_missing_cells(raw: pd.Series, typed: pd.Series, field: Field, codes: tuple[str, ...]) -> MissingCells:
    """Attribute each cell that has a value in `raw` and none in `typed` to one of `codes`, or else to the type."""
    indices, labels, from_numbers = factorize_labels(raw[raw.notna().to_numpy() & typed.isna().to_numpy()])
    counts = np.bincount(indices, minlength=len(labels))
    used_indices = [index for index in np.flatnonzero(counts).tolist() if labels[index]]
    labels, counts = [labels[index] for index in used_indices], counts[used_indices]
    by_code = dict.fromkeys(codes, 0)
    if not (labels and codes):
        return MissingCells(by_code, int(counts.sum()))
    values = None if field.is_categorical else parse_texts(trim_labels(labels), field, "." if from_numbers else None)[0]
    for code in by_code:
        if values is None:
            matches = match_numeric_spellings(labels, [code])
        else:
            matches = np.isin(labels, [code.strip()]) | (
                values == parse_missing_codes(field.but(missing_codes=(code,)))[0]
            )
        by_code[code] = int(counts[matches].sum())
        counts[matches] = 0
    return MissingCells(by_code, int(counts.sum()))
