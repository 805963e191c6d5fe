"""A scorecard's lines, or a policy's rules, in a scored file and in training."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...action_list.selection import get_action_label
from ...evaluation.rule_evidence import Mark
from ...messages import _
from ...models.formatting import RuleFormatter
from ...models.model import Model
from ...models.policy import DecisionList
from ...models.scorecard import Scorecard
from ...scoring import ScoreSummary
from ...stats.intervals import compute_rate
from ..blocks import Column, Format, Grid

type _Columns = Iterator[tuple[Column, object]]


def build_status_column(table: pd.DataFrame, help: str) -> tuple[Column, list[str]]:
    states = {Mark.HOLDS: _("✓ Still holds"), Mark.FAILS: _("✗ Decayed")}
    return Column(label=_("Status"), help=help), [states.get(mark, _("Inconclusive")) for mark in table["mark"]]


def _list_policy_columns(model: Model, policy: DecisionList, indices: np.ndarray) -> _Columns:
    numbers = [*(str(rule.number) for rule in policy.rules), ""]
    conditions = policy.list_conditions(model.fields, model.derivation)
    yield Column(label=_("No.")), np.take(numbers, indices)
    yield Column(label=_("Rule")), np.take([*(rule.name for rule in policy.rules), _("No rule hit")], indices)
    yield Column(label=_("Condition"), wide=True), np.take(conditions, indices)
    yield Column(label=_("Decision")), [get_action_label(policy.actions[index]) for index in indices]


def _list_line_columns(scorecard: Scorecard, wording: RuleFormatter, indices: np.ndarray) -> _Columns:
    texts = [wording.format_conditions(scorecard.lines[index].conditions) for index in indices]
    points = [scorecard.format_points(int(scorecard.line_points[index]), "+") for index in indices]
    yield Column(label=_("Bin"), wide=True), texts
    yield Column(label=_("Amount") if scorecard.is_regression else _("Points")), points


def _list_outcome_columns(summary: ScoreSummary, model: Model, indices: np.ndarray) -> _Columns:
    counts, title = model.first_member.rule_counts, summary.terms.rate_title
    training = model.rule_labels if model.is_regression else compute_rate(counts[:, model.positive], counts.sum(axis=1))
    format: Format = "amount" if model.is_regression else "percent"
    yield Column(label=_("{measure} in training", measure=title), format=format), training[indices]
    if summary.outcome_rows:
        yield Column(label=_("{measure} now", measure=title), format=format), summary.rule_outcomes[indices]
        help = _("It has decayed if it has clearly lost over a third of its distance from training's overall figure.")
        yield build_status_column(summary.drift.table, help)


def tabulate_rules(summary: ScoreSummary, model: Model, wording: RuleFormatter) -> Grid:
    """Return, in order, each line or rule of `model` that has rows. It is a scorecard or a policy."""
    table, columns = summary.drift.table, list[tuple[Column, object]]()
    indices = table.index.to_numpy() - 1
    if model.policy:
        columns += _list_policy_columns(model, model.policy, indices)
    elif model.scorecard:
        columns += _list_line_columns(model.scorecard, wording, indices)
    columns += [
        (Column(label=_("Rows"), format="integer"), table["rows"]),
        (Column(label=_("Share in training"), format="percent"), table["training_share"]),
        (Column(label=_("Share now"), format="percent"), table["share"]),
        *_list_outcome_columns(summary, model, indices),
    ]
    return Grid.from_columns(columns)
