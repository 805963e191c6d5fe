"""The scorecard as a classifier and as a regressor."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.utils import Tags

from ..errors import DataError
from ..learners.settings import Direction, ModelSettings
from ..messages import Listing
from ..tables.schema import infer_field
from .base import ClassWeight, Costs, ModelClassifier, ModelEstimator, ModelRegressor

type Directions = Mapping[str, Direction] | None
type FieldNames = Collection[str] | None

_FIELD_PARAMETERS = ("directions", "forced_fields", "omitted_fields")


class _ScorecardEstimator(ModelEstimator):
    _method = "scorecard"

    def _get_setting_values(self, frame: pd.DataFrame) -> dict[str, Any]:
        """A study ignores a constraint on a field that it lacks. Here that is a typing error, so it is refused."""
        values = self.get_params()
        columns = {str(name): name for name in frame.columns}
        for parameter in _FIELD_PARAMETERS:
            value = values[parameter]
            value = () if value is None else [value] if isinstance(value, str) else value
            values[parameter] = list(value.items()) if isinstance(value, Mapping) else value
        settings = ModelSettings.from_values(**{name: values[name] for name in _FIELD_PARAMETERS})
        directed = [name for name, _direction in settings.directions]
        if unknown := [
            name for name in (*directed, *settings.forced_fields, *settings.omitted_fields) if name not in columns
        ]:
            raise DataError("A constraint names columns that X lacks: {names}.", names=Listing(unknown))
        if unordered := [name for name in directed if infer_field(frame[columns[name]]).kind == "category"]:
            raise DataError(
                "directions names columns whose categories have no order: {names}. Use an ordered Categorical.",
                names=Listing(unordered),
            )
        return values


@dataclass(eq=False, repr=False)
class ScorecardClassifier(ModelClassifier, _ScorecardEstimator):
    """A sum of short rules, each worth whole points, for two classes. More points make `classes_[1]` less likely.

    Args:
        max_terms: The maximum number of terms, from 1 to 64. None chooses up to 24 by cross-validation.
        interactions: Whether a term may test two fields.
        directions: `{column: "rising" or "falling"}`: how the probability of `classes_[1]` must move as it rises.
        forced_fields: The columns that get at least one term.
        omitted_fields: The columns that get none.
        min_cases: The minimum number of rows that a term matches. None uses the method's default.
        base_score: The points at `base_odds`.
        base_odds: The odds against `classes_[1]` at `base_score`.
        points_to_double: The points that double those odds.
        costs: Misclassification costs, as `{(actual, predicted): cost}`. Any other error costs 1.
        class_weight: `"balanced"`, or `{class: weight}`. Like `costs`, it moves the cut-off and not the points.
    """

    max_terms: int | None = None
    interactions: bool = True
    directions: Directions = None
    forced_fields: FieldNames = None
    omitted_fields: FieldNames = None
    min_cases: int | None = None
    base_score: int = 600
    base_odds: float = 50
    points_to_double: float = 20
    costs: Costs = None
    class_weight: ClassWeight = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@dataclass(eq=False, repr=False)
class ScorecardRegressor(ModelRegressor, _ScorecardEstimator):
    """A price list: a base amount, plus the amount of each short rule that a row matches.

    Args:
        max_terms: The maximum number of terms, from 1 to 64. None chooses up to 32 by cross-validation.
        interactions: Whether a term may test two fields.
        directions: `{column: "rising" or "falling"}`: how the prediction must move as the column rises.
        forced_fields: The columns that get at least one term.
        omitted_fields: The columns that get none.
        min_cases: The minimum number of rows that a term matches. None uses the method's default.
    """

    max_terms: int | None = None
    interactions: bool = True
    directions: Directions = None
    forced_fields: FieldNames = None
    omitted_fields: FieldNames = None
    min_cases: int | None = None
