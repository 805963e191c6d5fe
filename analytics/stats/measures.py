"""The statistics that screening uses. They do not depend on any threshold."""

from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Codes
from ..core.progress import get_progress
from ..core.time_units import SECONDS_PER_DAY
from ..errors import DataError
from ..tables.schema import format_label
from .clustering import RowPairs
from .rank_test import ScoredTarget
from .redundancy import compute_similarity, sample_similarity_rows
from .relevance import Relevance, measure_relevance
from .significance import adjust_benjamini_hochberg
from .summary import summarize_field
from .variables import (
    CategoricalVariable,
    NumericVariable,
    Variable,
    convert_flag,
    get_column,
    get_columns,
    map_fields,
    to_variable,
)


@dataclass(frozen=True, eq=False)
class Measures:
    """The result of `measure`."""

    target: str
    rare_class: str | None  # of a two-class target
    rows: int
    table: pd.DataFrame  # a row per field, in the frame's order
    similarity: np.ndarray  # [field, field]


def _to_target_variable(column: pd.Series) -> Variable:
    """Convert the target `column`. A numeric column with two values, such as 0 and 1, becomes categorical."""
    target = to_variable(column)
    if isinstance(target, NumericVariable):
        target = convert_flag(target)
    if isinstance(target, CategoricalVariable) and len(target.levels) < 2:
        raise DataError(
            "The target {name} has fewer than two different values, so there is nothing to predict. Choose another.",
            name=target.name,
        )
    return target


def _measure_field(
    column: pd.Series,
    target: CategoricalVariable | ScoredTarget,
    sample_indices: np.ndarray,
    pairs: RowPairs | None,
    extended_id_detection: bool,
) -> tuple[dict[str, Any], Variable]:
    """Return the row of `Measures.table` for `column`, and its values at `sample_indices`."""
    get_progress().check_cancelled()
    field = to_variable(column)
    summary = summarize_field(column, field, extended_id_detection)
    is_categorical = isinstance(field, CategoricalVariable)
    is_date = isinstance(field, NumericVariable) and field.is_date
    row = {
        "kind": "category" if is_categorical else "date" if is_date else "number",
        "is_id": summary.is_id,
        "missing": 1 - summary.present_count / summary.row_count,
        "distinct": summary.distinct_count,
        "categories": summary.distinct_count / max(summary.present_count, 1) if is_categorical else nan,
        "one_category": summary.mode_share if is_categorical or summary.distinct_count == 2 else nan,
        "variation": nan if summary.is_id else summary.variation,
        "deviation": nan if summary.is_id else summary.deviation / (SECONDS_PER_DAY if is_date else 1),
    }
    if summary.is_id:
        return row | vars(Relevance()), NumericVariable(field.name, np.full(len(sample_indices), nan))
    return row | vars(measure_relevance(field, summary, target, pairs)), field.take(sample_indices)


def measure(
    frame: pd.DataFrame, target: str, customers: Codes | None = None, extended_id_detection: bool = True
) -> Measures:
    """Measure every other column against `target`, on the rows where the target has a value.

    Args:
        frame: The table.
        target: The name of the target column.
        customers: Each row's customer code. If given, the tests are corrected for a customer's repeated rows.
        extended_id_detection: If False, only a column that identifies single rows is detected as an ID.

    Raises:
        DataError: If `target` is absent, is constant, or is the only column.
    """
    outcome = _to_target_variable(get_column(frame, target))
    if not (has_target := outcome.present).all():
        frame, outcome = frame[has_target], outcome.take(has_target)
    columns = get_columns(frame)
    del columns[outcome.name]
    if not columns:
        raise DataError("The table has no field besides the target. Add the fields to predict it from.")
    rare_class = None
    reference: CategoricalVariable | ScoredTarget
    if isinstance(outcome, CategoricalVariable):
        reference = replace(outcome, codes=outcome.codes.astype(np.intp))
        rare_class = format_label(outcome.levels[outcome.counts.argmin()]) if len(outcome.levels) == 2 else None
    else:
        reference = ScoredTarget.from_variable(outcome)
    sample_indices = sample_similarity_rows(len(frame), len(columns))
    pairs = None if customers is None else RowPairs.sample_from_groups(customers[has_target])
    results = map_fields(
        lambda name: _measure_field(columns[name], reference, sample_indices, pairs, extended_id_detection),
        columns,
        len(frame),
    )
    table = pd.DataFrame([row for row, _ in results], pd.Index(list(columns), name="field"))
    for raw, adjusted in (("p_value", "p_adjusted"), ("binned_p", "binned_p"), ("missing_p", "missing_p")):
        table[adjusted] = adjust_benjamini_hochberg(table[raw].to_numpy())
    return Measures(outcome.name, rare_class, len(frame), table, compute_similarity([field for _, field in results]))
