"""Categorical fields with many values and little signal, on which a tree finds splits by chance."""

import numpy as np

from ..core.arrays import Codes
from ..models.encoding import Cases

MAX_FEW_CATEGORIES = 8
MIN_CHI_SQUARE_RATIO = 2.0  # per degree of freedom: by Akaike's criterion, a field below it predicts new rows worse
MIN_EFFECT = 0.05  # Cohen's w, corrected for the chi-square expected by chance


def _is_weak(codes: Codes, labels: Codes, class_count: int) -> bool:
    """Return whether `codes` has many categories that say little about `labels`. Missing values are ignored."""
    is_known = codes >= 0
    cells = codes[is_known].astype(np.int64) * class_count + labels[is_known]
    counts = np.bincount(cells, minlength=(int(codes.max()) + 1) * class_count).reshape(-1, class_count)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if len(counts) <= MAX_FEW_CATEGORIES:
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / len(cells))
    chi_square, degrees = ((counts - expected) ** 2 / expected).sum(), (len(counts) - 1) * (counts.shape[1] - 1)
    return bool(chi_square < MIN_CHI_SQUARE_RATIO * degrees or chi_square - degrees < MIN_EFFECT**2 * len(cells))


def find_weak_fields(cases: Cases) -> tuple[str, ...]:
    """Return the names of the weak many-valued fields of `cases`; none if no other field would be left."""
    # A customer's repeated rows are not independent evidence, so each customer counts once.
    rows = slice(None) if cases.groups is None else np.unique(cases.groups, return_index=True)[1]
    names = tuple(
        field.name
        for index, field in enumerate(cases.fields)
        if field.kind == "category"
        and len(field.categories) > MAX_FEW_CATEGORIES
        and _is_weak(cases.inputs.get_column(index)[rows], cases.labels[rows], cases.class_count)
    )
    return names if len(names) < len(cases.fields) else ()
