"""The base classes of the estimators."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.arrays import Floats
from ..errors import DataError
from ..learners.fold_classes import adapt_to_fold
from ..learners.registry import Method
from ..learners.settings import ModelSettings, StudySettings
from ..learners.training import train_model
from ..messages import Listing
from ..models.model import Model
from ..models.prediction import Prediction
from ..tables.schema import Field, format_label
from .validation import build_cases, encode_classes, encode_target_values, get_target_name, validate_target

type Costs = Mapping[tuple[Any, Any], float] | None  # {(actual, predicted): cost}
type ClassWeight = Mapping[Any, float] | Literal["balanced"] | None


class ModelEstimator(BaseEstimator):
    """The base of the estimators. Each is a dataclass, which gives it the explicit `__init__` that scikit-learn needs.

    Attributes:
        model_: The fitted `Model`.
        size_: Its number of nonempty leaves, of rules, or of a scorecard's terms.
    """

    model_: Model
    _method: ClassVar[Method]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _to_frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """Return `X` as a DataFrame. Columns are matched by name, or else by position. `fit` passes `reset`."""
        if not isinstance(X, pd.DataFrame):
            values = np.array(X, object) if isinstance(X, list) else X
            checked = validate_data(self, values, reset=reset, dtype=None, ensure_all_finite=False)
            X = pd.DataFrame(checked).infer_objects()
        elif repeated := X.columns[X.columns.duplicated()].tolist():
            raise DataError("Some columns share a name: {names}. Rename them.", names=Listing(repeated))
        elif reset:
            validate_data(self, X, skip_check_array=True)
        if reset and X.empty:
            raise DataError(
                "X has no rows or no input fields: its shape is {shape}. It needs at least one of each.",
                shape=str(X.shape),
            )
        if any(isinstance(name, str) for name in X.columns) and (reset or hasattr(self, "feature_names_in_")):
            return X
        if reset:
            return X.set_axis([f"x{index}" for index in range(X.shape[1])], axis=1)
        if X.shape[1] != self.n_features_in_:
            return X
        return X.set_axis([field.name for field in self.model_.fields], axis=1)

    def _get_setting_values(self, frame: pd.DataFrame) -> dict[str, Any]:
        """Return the parameters as values of `ModelSettings`, for training on `frame`."""
        return self.get_params()

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self)
        return self.model_.predict(self.model_.encode_inputs(self._to_frame(X, reset=False)))

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the model's importance. They sum to 1 unless the model tests nothing."""
        check_is_fitted(self)
        importance = self.model_.importance().set_index("field")["importance"]
        return importance.loc[[field.name for field in self.model_.fields]].to_numpy(copy=True)


class ModelClassifier(ClassifierMixin, ModelEstimator):
    """The base of the classifiers.

    Attributes:
        classes_: The classes, sorted.
    """

    def _build_settings(self, frame: pd.DataFrame) -> ModelSettings:
        values = self._get_setting_values(frame)
        values["costs"] = tuple(
            (format_label(a), format_label(b), cost) for (a, b), cost in (values["costs"] or {}).items()
        )
        if not isinstance(weights := values["class_weight"], str):
            values["class_weight"] = tuple((format_label(name), weight) for name, weight in (weights or {}).items())
        return ModelSettings.from_values(method=self._method, **values)

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Train the model, and return the estimator.

        Args:
            X: The input fields: a DataFrame, or an array of shape (rows, fields).
            y: Each row's class. It must have at least two classes, and no missing value.
            sample_weight: Each row's nonnegative case weight. A row of weight 0 is omitted.

        Raises:
            DataError: If an argument or a parameter of the estimator is invalid.
        """
        frame = self._to_frame(X, reset=True)
        settings = self._build_settings(frame)
        labels, classes = encode_classes(validate_target(y, len(frame)))
        target = Field(name=get_target_name(y), kind="category", categories=tuple(map(format_label, classes)))
        cases = build_cases(frame, target, labels, sample_weight)
        positive = int(np.argsort(classes)[-1])
        settings = StudySettings(**dict(adapt_to_fold(settings, target.categories)), event_class=positive)
        self.model_ = replace(train_model(cases, settings).model.with_distributions(cases.inputs), positive=positive)
        self.size_ = self.model_.size
        # scikit-learn's metrics expect sorted classes, whatever the model's own order.
        self.classes_, self._class_indices = np.unique(classes, return_inverse=True)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each row of `X`. A DataFrame needs only the columns that the model tests."""
        labels = self._predict(X).labels
        return self.classes_[self._class_indices][labels]

    def predict_proba(self, X: Any) -> Floats:
        """Return [rows of `X`, `classes_`]: probabilities that costs and class weights do not bias."""
        return self._predict(X).probabilities[:, np.argsort(self._class_indices)]


class ModelRegressor(RegressorMixin, ModelEstimator):
    """The base of the regressors."""

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Train the model, and return the estimator.

        Args:
            X: The input fields: a DataFrame, or an array of shape (rows, fields).
            y: Each row's value. The values must be finite numbers, and not all equal.
            sample_weight: Each row's nonnegative case weight. A row of weight 0 is omitted.

        Raises:
            DataError: If an argument or a parameter of the estimator is invalid.
        """
        frame = self._to_frame(X, reset=True)
        settings = ModelSettings.from_values(method=self._method, **self._get_setting_values(frame))
        values = encode_target_values(validate_target(y, len(frame)))
        cases = build_cases(frame, Field(name=get_target_name(y), kind="number"), values, sample_weight)
        if (values == values[0]).all():
            raise DataError(
                "The target is {value:g} in every row (n_samples={count}), so there is nothing to predict. "
                "Add rows with other values.",
                value=values[0],
                count=len(values),
            )
        self.model_ = train_model(cases, settings).model.with_distributions(cases.inputs)
        self.size_ = self.model_.size
        return self

    def predict(self, X: Any) -> Floats:
        """Return the value of each row of `X`. A DataFrame needs only the columns that the model tests."""
        return self._predict(X).labels
