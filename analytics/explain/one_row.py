"""Why a model predicts what it does for one row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..models.conditions import match_conditions
from ..models.coverage import find_end_nodes
from ..models.encoding import EncodedInputs, encode_inputs
from ..models.formatting import format_threshold
from ..models.model import Model
from ..models.routing import compute_branch_fractions
from ..models.rule_set import RuleSet
from ..models.scorecard import Scorecard
from ..models.tree import LEAF
from ..models.tree_predictor import TreePredictor

_MAX_EXACT_LENGTH = 12  # characters
_DISPLAY_DIGITS = 4


@dataclass(frozen=True, eq=False)
class RowPrediction:
    label: int  # 0 for a numeric target
    probabilities: Floats  # per class; for a numeric target, the predicted value alone


@dataclass(frozen=True, eq=False)
class DecisionPath:
    """A row's path in a tree. It ends at a leaf, or at a test whose field the row lacks."""

    nodes: list[int]  # from the root
    values: list[str | None]  # per node but the last: the row's value of the tested field, or None if missing
    missing_field: int | None  # the field tested at the last node, if that is not a leaf
    branch_weights: dict[int, float]  # per child of the last node: its weight in the prediction


@dataclass(frozen=True, eq=False)
class RuleMatches:
    """The rules of a rule set that a row meets."""

    numbers: list[int]
    confidences: list[float]
    rates: Floats  # [rules, classes]


@dataclass(frozen=True, eq=False)
class ScoredLine:
    number: int
    is_met: bool
    values: list[str | None]  # per condition: the row's value, or None if missing or unseen
    reason_rank: int | None  # from 1


@dataclass(frozen=True, eq=False)
class ScoredLines:
    """The lines of a scorecard that a row meets, and any unmet bonus line that is one of its reasons."""

    items: list[ScoredLine]
    points: int  # the total


type Reason = DecisionPath | RuleMatches | ScoredLines


@dataclass(frozen=True, eq=False)
class RowExplanation:
    prediction: RowPrediction
    trials: list[RowPrediction]  # each boosting trial's own prediction; empty without boosting
    reason: Reason  # in the first trial


def explain_row(model: Model, values: Mapping[str, object]) -> RowExplanation:
    """Explain `model`'s prediction for `values`, keyed by field name. An absent field is a missing value."""
    inputs = encode_inputs(pd.DataFrame([{field.name: values.get(field.name) for field in model.fields}]), model.fields)
    members = model.predictor.members
    trials = [replace(model, predictor=member) for member in members] if len(members) > 1 else []
    return RowExplanation(
        prediction=_predict_row(model, inputs),
        trials=[_predict_row(trial, inputs) for trial in trials],
        reason=_EXPLAINERS[model.first_member.kind](model.first_member, model, inputs),
    )


def _predict_row(model: Model, inputs: EncodedInputs) -> RowPrediction:
    prediction = model.predict(inputs)
    return RowPrediction(0 if model.is_regression else int(prediction.labels[0]), prediction.probabilities[0])


def round_for_display(value: float) -> float:
    """Round `value` to a few decimals, or to as many significant digits if it is below 1."""
    return round(value, _DISPLAY_DIGITS) if abs(value) >= 1 else float(f"{value:.{_DISPLAY_DIGITS}g}")


def shorten_value(value: float, thresholds: Floats) -> float:
    """Return `value`, rounded if it has as many digits as a ratio and stays on its side of each of `thresholds`."""
    rounded = round_for_display(value)
    is_faithful = np.array_equal(np.sign(rounded - thresholds), np.sign(value - thresholds), equal_nan=True)
    return rounded if is_faithful and len(repr(value)) > _MAX_EXACT_LENGTH else value


def _decode_value(model: Model, inputs: EncodedInputs, field_index: int, thresholds: Floats) -> str | None:
    field, value = model.fields[field_index], inputs.get_column(field_index)[0]
    if field.is_categorical:
        return field.categories[value] if value >= 0 else None
    if not np.isfinite(value):
        return None if np.isnan(value) else format_threshold(float(value), field)
    return format_threshold(shorten_value(float(value), thresholds), field)


def _find_path(predictor: TreePredictor, model: Model, inputs: EncodedInputs) -> DecisionPath:
    tree = predictor.tree
    last_node = int(find_end_nodes(tree, inputs)[0])
    nodes = tree.find_path(last_node)
    values = [
        _decode_value(model, inputs, tree.field[node], tree.upper[tree.get_children(node)]) for node in nodes[:-1]
    ]
    if tree.field[last_node] == LEAF:
        return DecisionPath(nodes, values, None, {})
    fractions = compute_branch_fractions(tree)
    weights = {child: float(fractions[child]) for child in tree.get_children(last_node)}
    return DecisionPath(nodes, values, int(tree.field[last_node]), weights)


def _match_rules(rule_set: RuleSet, _model: Model, inputs: EncodedInputs) -> RuleMatches:
    indices = [index for index, rule in enumerate(rule_set.rules) if match_conditions(rule.conditions, inputs)[0]]
    confidences = [rule_set.rules[index].confidence for index in indices]
    return RuleMatches([index + 1 for index in indices], confidences, rule_set.rates[indices])


def _match_lines(scorecard: Scorecard, model: Model, inputs: EncodedInputs) -> ScoredLines:
    reasons = scorecard.outcome_characteristics[
        [number - 1 for number in scorecard.find_reasons(inputs).flat if number]
    ]
    ranks, items = {index: rank for rank, index in enumerate(reasons.tolist(), 1)}, []
    for index, matched_number in enumerate(scorecard.match_lines(inputs)[:, 0].tolist()):
        number = matched_number or scorecard.line_slices[index].stop
        values = [
            _decode_value(model, inputs, condition.field, np.array([condition.low, condition.high]))
            for condition in scorecard.lines[number - 1].conditions
        ]
        if matched_number or index in ranks:
            items.append(ScoredLine(number, bool(matched_number), values, ranks.get(index)))
    return ScoredLines(items, int(scorecard.compute_points(inputs)[0]))


# By the `kind` of the model's first member.
_EXPLAINERS: frozendict[str, Callable[..., Reason]] = frozendict(
    tree=_find_path, regression_tree=_find_path, rule_set=_match_rules, scorecard=_match_lines
)
