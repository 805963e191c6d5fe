"""Validation and encoding of the arguments of an estimator's `fit`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ..core.arrays import Codes, Floats
from ..errors import DataError
from ..models.encoding import Cases, encode_inputs
from ..tables.schema import Field, infer_field


def validate_target(y: Any, row_count: int) -> Any:
    """Return `y` as a column of `row_count` values."""
    if y is None:
        raise DataError("Training requires y to be passed, but the target y is None.")
    target = y if isinstance(y, pd.Series | pd.Categorical) else column_or_1d(y, warn=True)
    if len(target) != row_count:
        raise DataError(
            "There are {rows:,} rows but {targets:,} target values. Give one for each row.",
            rows=row_count,
            targets=len(target),
        )
    return target


def encode_target_values(target: Any) -> Floats:
    column = pd.Series(target)
    if column.isna().any():
        raise DataError("The target has missing values. Remove those rows.")
    is_text = column.dtype.kind == "O"  # objects, strings or categories
    numbers = pd.to_numeric(column.astype(object), errors="coerce") if is_text else column
    if numbers.dtype.kind not in "biuf" or numbers.isna().any():
        raise DataError(
            "A regressor's target must hold real numbers; got {value}. Use a classifier for classes.",
            value=str(column.iloc[numbers.isna().argmax()]),
        )
    return numbers.to_numpy(np.float64, copy=True)


def encode_classes(target: Any) -> tuple[Codes, np.ndarray]:
    """Return each row's class code, and the classes in `target`. A categorical keeps its order, which breaks ties."""
    codes, values = pd.factorize(target, sort=True)
    classes = np.asarray(values)
    if codes.min() < 0 or (classes.dtype == object and "" in classes):
        raise DataError("The target has missing values. Remove those rows.")
    if classes.dtype.kind in "fc":
        check_classification_targets(classes[codes])
    if len(classes) < 2:
        raise DataError("The target has one class only, so there is nothing to predict. Add rows of another class.")
    return codes.astype(np.int32), classes


def _validate_weights(sample_weight: ArrayLike, row_count: int) -> Floats:
    try:
        weights = np.array(sample_weight, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise DataError("sample_weight must hold floating-point numbers: {reason}.", reason=str(error)) from error
    if weights.shape != (row_count,):
        raise DataError(
            "sample_weight must have shape {expected}; got {actual}.",
            expected=str((row_count,)),
            actual=str(weights.shape),
        )
    if len(invalid := weights[~np.isfinite(weights) | (weights < 0)]):
        raise DataError("sample_weight must be finite and at least 0; got {value}.", value=str(invalid[0]))
    if not weights.any():
        raise DataError("sample_weight must have a weight above zero; all are zero.")
    return weights


def get_target_name(y: Any) -> str:
    return str(getattr(y, "name", None) or "target")


def build_cases(frame: pd.DataFrame, target: Field, labels: np.ndarray, sample_weight: ArrayLike | None) -> Cases:
    """Return the rows of `frame` whose `sample_weight` is not 0."""
    fields = tuple(infer_field(column) for __, column in frame.items())
    weights = None if sample_weight is None else _validate_weights(sample_weight, len(frame))
    cases = Cases(fields, target, encode_inputs(frame, fields), labels, weights)
    return cases if weights is None or weights.all() else cases.take(np.flatnonzero(weights))
