"""The data audit: statistics per field, duplicate rows, and spelling variants of categories."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import log, nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..tables.preparation.merges import group_spellings
from ..tables.settings import Preparation
from .summary import FieldSummary, summarize_field
from .variables import CategoricalVariable, NumericVariable, get_columns, map_fields, to_variable

MAX_BARS = 12
OUTLIER_DEVIATIONS = 3
_COLUMN_DTYPES = frozendict(
    {
        "kind": "str",
        "private": "bool",
        "missing": "int64",
        "missing_share": "float64",
        "distinct": "int64",
        "infinite": "int64",
        "distribution": "object",
        "mean": "float64",
        "deviation": "float64",
        "variation": "float64",
        "minimum": "float64",
        "maximum": "float64",
        "outliers": "float64",
        "commonest": "str",
        "commonest_share": "float64",
    }
)


class SpellingVariants(NamedTuple):
    """Categories of one field that differ only in case or whitespace, the most frequent first."""

    field: str
    spellings: tuple[str, ...]
    rows: int


@dataclass(frozen=True, eq=False)
class Audit:
    """The result of `audit`."""

    rows: int
    table: pd.DataFrame  # a row per field. A private field has counts only; dates are seconds since 1970
    duplicate_rows: int  # rows equal to an earlier one
    variants: tuple[SpellingVariants, ...]


def _compute_histogram(values: np.ndarray, counts: np.ndarray) -> list[int]:
    if len(values) <= MAX_BARS:
        return counts.tolist()
    steps = np.arange(1, MAX_BARS) / MAX_BARS
    starts = np.searchsorted(values, values[0] * (1 - steps) + values[-1] * steps)
    return np.diff(np.append(0, counts.cumsum())[[0, *starts, len(counts)]]).tolist()


def _describe_numbers(summary: FieldSummary, values: np.ndarray) -> dict[str, Any]:
    max_distance = OUTLIER_DEVIATIONS * summary.deviation
    low, high = (
        np.searchsorted(values, summary.mean - max_distance),
        np.searchsorted(values, summary.mean + max_distance, "right"),
    )
    return {
        "distribution": _compute_histogram(values, summary.counts),
        "mean": summary.mean,
        "deviation": summary.deviation,
        "variation": summary.variation,
        "minimum": values[0],
        "maximum": values[-1],
        "outliers": summary.counts[:low].sum() + summary.counts[high:].sum() if summary.distinct_count > 2 else nan,
    }


def _describe_categories(summary: FieldSummary, field: CategoricalVariable) -> dict[str, Any]:
    return {
        "distribution": np.sort(summary.counts)[::-1][:MAX_BARS].tolist(),
        "commonest": field.get_labels(field.find_largest_levels(1))[0],
        "commonest_share": summary.mode_share,
    }


def _find_variants(field: CategoricalVariable) -> list[SpellingVariants]:
    labels = field.get_labels()
    return [
        SpellingVariants(field.name, tuple(labels[code] for code in codes), int(field.counts[codes].sum()))
        for codes in group_spellings(labels, field.counts)
    ]


def _audit_field(column: pd.Series, is_withheld: bool) -> tuple[dict[str, Any], list[SpellingVariants]]:
    field = to_variable(column)
    summary = summarize_field(column, field)
    is_private = is_withheld or summary.is_private
    infinite_count = 0
    if isinstance(field, NumericVariable):
        kind = "date" if field.is_date else "number"
        if summary.present_count < summary.row_count and pd.api.types.is_float_dtype(column):
            infinite_count = int(np.isinf(column.to_numpy(np.float64, na_value=nan)).sum())
    else:
        kind = "ordered" if getattr(column.dtype, "ordered", False) else "category"
    missing_count = summary.row_count - summary.present_count - infinite_count
    row = {
        "kind": kind,
        "private": is_private,
        "missing": missing_count,
        "missing_share": missing_count / max(summary.row_count, 1),
        "distinct": summary.distinct_count,
        "infinite": infinite_count,
        "distribution": [],
    }
    if is_private or not summary.distinct_count:
        return row, []
    if isinstance(field, CategoricalVariable):
        return row | _describe_categories(summary, field), _find_variants(field)
    assert summary.values is not None
    return row | _describe_numbers(summary, summary.values), []


def _count_duplicate_rows(frame: pd.DataFrame, distinct_counts: np.ndarray) -> int:
    """Count the rows equal to an earlier one. `distinct_counts` is each column's cardinality.

    A hash of the highest-cardinality columns excludes most rows, and the rest are compared in full.
    """
    if frame.empty or distinct_counts.max() == len(frame):
        return 0
    order = np.argsort(-distinct_counts, kind="stable")
    column_count = np.searchsorted(np.log(distinct_counts[order] + 1).cumsum(), 2 * log(len(frame))) + 1
    candidates = pd.util.hash_pandas_object(frame.iloc[:, order[:column_count]], index=False).duplicated(keep=False)
    return int(frame[candidates.to_numpy()].duplicated().sum())


def merge_variants(preparation: Preparation, variants: Iterable[SpellingVariants]) -> Preparation:
    """Return `preparation` with the spellings of each of `variants` merged into the most frequent one."""
    merges: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for field, (mode, *others), _ in variants:
        merges[field] += [(other, mode) for other in others]
    for field, added in merges.items():
        preparation = preparation.changing(field, merges=(*preparation.get_change(field).merges, *added))
    return preparation


def audit(frame: pd.DataFrame, withheld: Collection[str] = ()) -> Audit:
    """Return statistics for each column of `frame`, its number of duplicate rows, and its spelling variants.

    Args:
        frame: The table.
        withheld: The names of columns that get counts only, and no values. So does any column that is detected as an
            ID.
    """
    columns = get_columns(frame)
    results = map_fields(lambda name: _audit_field(columns[name], name in withheld), columns, len(frame))
    table = pd.DataFrame([row for row, _ in results], pd.Index(list(columns), name="field"), list(_COLUMN_DTYPES))
    table = table.astype(dict(_COLUMN_DTYPES))
    variants = tuple(group for _, groups in results for group in groups)
    return Audit(len(frame), table, _count_duplicate_rows(frame, table["distinct"].to_numpy()), variants)
