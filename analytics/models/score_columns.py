"""The columns that scoring adds to a table. They depend on the predictor's kind and the target's type."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
import pandas as pd

from ..tables.schema import Field
from .encoding import EncodedInputs
from .policy import DecisionList
from .prediction import Prediction
from .predictor import Predictor
from .scorecard import REASON_COUNT, Scorecard

SCORE_COLUMNS = ("prediction", "confidence", "rule", "probability")
REGRESSION_SCORE_COLUMNS = ("prediction", "rule")
REASON_COLUMNS = tuple(f"reason_{number}" for number in range(1, REASON_COUNT + 1))


class ScoredModel(Protocol):
    """What the columns depend on. `Model` imports this module."""

    @property
    def fields(self) -> tuple[Field, ...]: ...
    @property
    def target(self) -> Field: ...
    @property
    def predictor(self) -> Predictor: ...
    @property
    def positive(self) -> int: ...


class _ColumnGroup(NamedTuple):
    names: tuple[str, ...]
    compute_columns: Callable[[ScoredModel, EncodedInputs, Prediction], Iterable[Any]]  # an array per name


def _to_rule_column(numbers: np.ndarray) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(numbers, numbers == 0)


def _compute_class_columns(model: ScoredModel, _inputs: EncodedInputs, prediction: Prediction) -> Iterable[Any]:
    labels, probabilities, rules = prediction
    return (
        pd.Categorical.from_codes(labels, model.target.categories),
        probabilities[np.arange(len(labels)), labels],
        _to_rule_column(rules),
        probabilities[:, model.positive],
    )


def _compute_number_columns(_model: ScoredModel, _inputs: EncodedInputs, prediction: Prediction) -> Iterable[Any]:
    return prediction.labels, _to_rule_column(prediction.rules)


def look_up_texts(texts: Sequence[str], numbers: np.ndarray) -> pd.Categorical:
    """Return the entry of `texts` for each of `numbers`, which count from 1; 0 gives a missing value."""
    codes, categories = pd.factorize(pd.Index(texts, dtype="str"))
    return pd.Categorical.from_codes(np.append(-1, codes)[numbers], categories, validate=False)


def _compute_scorecard_columns(model: ScoredModel, inputs: EncodedInputs, _prediction: Prediction) -> Iterable[Any]:
    scorecard = cast(Scorecard, model.predictor)
    texts = scorecard.format_reasons(model.fields, model.target)
    reasons = (look_up_texts(texts, numbers) for numbers in scorecard.find_reasons(inputs))
    return scorecard.to_units(scorecard.compute_points(inputs)), *reasons


def _compute_policy_columns(model: ScoredModel, _inputs: EncodedInputs, prediction: Prediction) -> Iterable[Any]:
    policy, segments = cast(DecisionList, model.predictor), prediction.rules
    numbers = np.array([*(rule.number for rule in policy.rules), 0], np.int32)[segments - 1]
    names = look_up_texts([rule.name for rule in policy.rules], np.where(numbers, segments, 0))
    return _to_rule_column(numbers), names, look_up_texts(policy.actions, segments)


_POLICY_GROUP = _ColumnGroup(("rule", "rule_name", "action"), _compute_policy_columns)
_CLASS_GROUP = _ColumnGroup(SCORE_COLUMNS, _compute_class_columns)
_NUMBER_GROUP = _ColumnGroup(REGRESSION_SCORE_COLUMNS, _compute_number_columns)
_SCORECARD_GROUP = _ColumnGroup(("points", *REASON_COLUMNS), _compute_scorecard_columns)


def _list_groups(model: ScoredModel) -> list[_ColumnGroup]:
    if isinstance(model.predictor, DecisionList):
        return [_POLICY_GROUP]
    group = _CLASS_GROUP if model.target.is_categorical else _NUMBER_GROUP
    return [group, _SCORECARD_GROUP] if isinstance(model.predictor, Scorecard) else [group]


def get_score_columns(model: ScoredModel) -> tuple[str, ...]:
    """Return the names of the columns of `model.score`, in order."""
    return tuple(name for group in _list_groups(model) for name in group.names)


def tabulate_scores(model: ScoredModel, inputs: EncodedInputs, prediction: Prediction, index: pd.Index) -> pd.DataFrame:
    """Return the table of `model.score`, with this `index`. `prediction` is `model.predict(inputs)`."""
    columns = (column for group in _list_groups(model) for column in group.compute_columns(model, inputs, prediction))
    return pd.DataFrame(dict(zip(get_score_columns(model), columns, strict=True)), index)


def choose_unused_names(names: Iterable[str], existing_names: Iterable[object]) -> tuple[str, ...]:
    """Return `names`, all with the same numeric suffix if one is in `existing_names`, ignoring case."""
    names, used = tuple(names), {str(name).lower() for name in existing_names}
    choices = (tuple(f"{name}_{number}" if number > 1 else name for name in names) for number in count(1))
    return next(choice for choice in choices if used.isdisjoint(map(str.lower, choice)))
