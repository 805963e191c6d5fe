"""The Score step: drift and rule decay in a scored file. It describes another file, so no report includes it."""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import floor

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...evaluation.drift import LARGE_PSI, MODERATE_PSI, Drift
from ...evaluation.field_checks import FieldCheck, FieldStatus, describe_check
from ...evaluation.rule_evidence import Mark
from ...explain.palette import GREY, ORANGE
from ...messages import Listing, _
from ...models.formatting import RuleFormatter
from ...models.model import Model
from ...models.terminology import capitalize_first
from ...scoring import ScoreSummary
from ..blocks import Block, Chart, Column, Figure, Figures, Grid, Text
from ..new_tables import iter_table_warnings
from ..numbers import format_amount, format_percent
lazy from ...action_list.selection import get_action_label
lazy from ..charts.base import build_chart
lazy from .scored_rules import build_status_column, tabulate_rules

MAX_RULES = 40
MAX_BARS = 20


def build_conclusion(summary: ScoreSummary) -> Text:
    sentences = [_("{rows:,} {rows:row is|rows are} scored.", rows=summary.rows)]
    if summary.kind == "policy":
        shares = [
            f"{get_action_label(action)} {format_percent(count / summary.rows)}"
            for action, count in summary.predicted.items()
        ]
        sentences.append(_("By decision: {shares}.", shares=Listing(shares, None)))
    if summary.as_of:
        sentences.append(_("The as-of date is {date}.", date=summary.as_of.isoformat()))
    if summary.cutoff is not None:
        sentences.append(describe_cutoff(summary.cutoff, summary.positive))
    if summary.metrics:
        sentences.append(
            _(
                "The predicted {field} is off by {error} on average, against {baseline} for the training mean.",
                field=summary.terms.target_label,
                error=format_amount(summary.metrics.mae.value),
                baseline=format_amount(summary.metrics.baseline_mae),
            )
        )
    faults = [summary.terms.get_label(check.field.name) for check in summary.faults]
    shifted = [
        summary.terms.get_label(name) for name, check in summary.fields.items() if check.status == FieldStatus.SHIFTED
    ]
    if faulty_tables := [check.report.name for check in summary.tables if check.faults]:
        sentences.append(
            _("The predictions are unreliable, because of these tables: {names}.", names=Listing(faulty_tables))
        )
    if faults:
        sentences.append(_("The predictions are unreliable, because of these fields: {names}.", names=Listing(faults)))
    if shifted:
        sentences.append(_("These fields have shifted since training: {names}.", names=Listing(shifted, max_items=5)))
    # Rows without a value are spread over the segments as in training, so stable sizes prove nothing then.
    if summary.drift.psi >= MODERATE_PSI or not (faulty_tables or faults or shifted):
        sentences.append(describe_shift(summary.drift, summary.kind))
    if summary.outcome_rows:
        sentences.append(_describe_decay(summary))
    text = reduce(lambda first, second: _("{first} {second}", first=first, second=second), sentences)
    return Text(text=text, style="lead")


def describe_cutoff(cutoff: float, positive: str) -> str:
    return _(
        "The model's cut-off is {percent:g}%: a row is predicted “{name}” from that probability up.",
        percent=100 * cutoff,
        name=positive,
    )


def _name_shares(kind: str) -> str:
    """Return what the PSI of a predictor of this `kind` compares."""
    names = {"scorecard": _("the score bands' sizes"), "policy": _("the rules' shares of first hits")}
    return names.get(kind, _("the segments' sizes"))


def describe_shift(drift: Drift, kind: str) -> str:
    values = {"subject": _name_shares(kind), "psi": drift.psi}
    if drift.psi < MODERATE_PSI:
        text = _("{subject} are much as in training (PSI {psi:.3f}).", **values)
    elif drift.psi < drift.chance_psi:
        text = _("There are too few rows to tell whether {subject} have shifted (PSI {psi:.3f}).", **values)
    elif drift.psi < LARGE_PSI:
        text = _("{subject} have shifted somewhat (PSI {psi:.3f}): keep an eye on them.", **values)
    elif kind == "policy":
        text = _("{subject} have shifted a lot (PSI {psi:.3f}): review the policy.", **values)
    else:
        text = _("{subject} have shifted a lot (PSI {psi:.3f}): consider training again.", **values)
    return capitalize_first(text)


def _describe_decay(summary: ScoreSummary) -> str:
    kind, table = summary.kind, summary.drift.table
    if kind == "policy":  # its last segment is no rule
        table = table[table.index < len(summary.rule_outcomes)]
    holding, decayed = (int((table["mark"] == mark).sum()) for mark in (Mark.HOLDS, Mark.FAILS))
    return _(
        "{subject} against the file's outcomes: {holding:,} holding, {decayed:,} decayed, {unsure:,} inconclusive.",
        subject=_("Bins") if kind == "scorecard" else _("Rules"),
        holding=holding,
        decayed=decayed,
        unsure=len(table) - holding - decayed,
    )


def _describe_unseen(summary: ScoreSummary, name: str) -> str:
    unseen = summary.unseen[name]
    values = {"field": name, "rows": unseen.rows, "row": unseen.first_row, "values": unseen.list_examples()}
    if unseen.first_row is None:
        return _(
            "{field} has a value that training never saw in {rows:,} checked {rows:row|rows}: {values}.",
            field=name,
            rows=unseen.rows,
            values=unseen.list_examples(),
        )
    if summary.kind == "policy" and name in summary.fields:
        return _(
            "{field} has a new value in {rows:,} {rows:row|rows}, first in data row {row:,}, which the rules compare "
            "as it is written: {values}.",
            **values,
        )
    return _(
        "{field} has a value that the model never saw in {rows:,} {rows:row|rows}, first in data row {row:,}, "
        "treated as missing: {values}.",
        **values,
    )


def build_notes(summary: ScoreSummary) -> list[Text]:
    """Return a warning per field that differs from training, the worst first, and then the reader's notes."""
    changed = [check for check in _sort_checks(summary) if check.status != FieldStatus.STABLE]
    described = {check.field.name for check in changed if check.is_due_to_unseen}
    texts = [str(describe_check(check)) for check in changed]
    texts += [_describe_unseen(summary, name) for name in summary.unseen if name not in described]
    if summary.columns != summary.default_columns:
        texts.append(
            _(
                "The file has columns of its own by the usual names, so the added ones are {names}.",
                names=Listing(summary.columns),
            )
        )
    notes = [str(note) for note in summary.notes]
    if any(check.psi is None for check in summary.fields.values()):
        notes.append(
            _("This model has no record of its training values, so a change of scale goes unnoticed. Train it again.")
        )
    return [
        *iter_table_warnings(summary),
        *(Text(text=text, style="warning") for text in texts),
        *(Text(text=note, style="note") for note in notes),
    ]


def _sort_checks(summary: ScoreSummary) -> list[FieldCheck]:
    return sorted(summary.fields.values(), key=lambda check: (check.status, check.psi or 0), reverse=True)


def tabulate_fields(summary: ScoreSummary) -> Grid:
    """Return a row per tested field, the worst first."""
    checks = _sort_checks(summary)
    statuses = {
        FieldStatus.STABLE: _("No clear shift"),
        FieldStatus.SHIFTED: _("Shifted"),
        FieldStatus.EMPTY: _("✗ Empty"),
        FieldStatus.UNSEEN: _("✗ Unseen values"),
        FieldStatus.RESCALED: _("✗ Another scale"),
    }
    help = _("How far the field's values have moved since training. In a short file it is large by chance.")
    return Grid.from_columns(
        [
            (Column(label=_("Field")), [summary.terms.get_label(check.field.name) for check in checks]),
            (Column(label=_("Status")), [statuses[check.status] for check in checks]),
            (Column(label="PSI", format="fixed", help=help), [check.psi for check in checks]),
            (
                Column(label=_("Empty in training"), format="percent"),
                [check.training_missing_share for check in checks],
            ),
            (Column(label=_("Empty now"), format="percent"), [check.missing_share for check in checks]),
            (Column(label=_("Unseen now"), format="percent"), [check.unseen_share for check in checks]),
        ]
    )


def build_figures(summary: ScoreSummary) -> Figures:
    help = _(
        "Population stability index: how far {subject} have moved since training. "
        "Under 0.1 is stable; over 0.25 is a large shift.",
        subject=_name_shares(summary.kind),
    )
    list_figures = _list_number_figures if summary.is_regression else _list_class_figures
    return Figures(
        items=[
            Figure(label=_("Rows"), value=summary.rows, format="integer"),
            *(_list_action_figures if summary.kind == "policy" else list_figures)(summary),
            Figure(label="PSI", value=f"{summary.drift.psi:.3f}", format="text", help=help),
        ]
    )


def _describe_outcome_rows(count: int) -> str:
    return _("on {rows:,} {rows:row|rows} with an outcome", rows=count)


def _list_action_figures(summary: ScoreSummary) -> Iterator[Figure]:
    for action, count in summary.predicted.items():
        share = format_percent(count / summary.rows)
        yield Figure(label=get_action_label(action), value=count, format="integer", detail=share)


def _list_class_figures(summary: ScoreSummary) -> Iterator[Figure]:
    count = summary.predicted[summary.positive]
    label = _("Predicted {cases}", cases=summary.terms.cases)
    yield Figure(label=label, value=count, format="integer", detail=format_percent(count / summary.rows))
    if summary.outcome_rows:
        yield Figure(
            label=_("Accuracy"),
            value=summary.correct / summary.outcome_rows,
            format="percent",
            detail=_describe_outcome_rows(summary.outcome_rows),
            help=_("The share of rows whose prediction is right."),
        )


def _list_number_figures(summary: ScoreSummary) -> Iterator[Figure]:
    label, unit = (
        _("Mean predicted {field}", field=summary.terms.target_label),
        summary.terms.get_unit(summary.terms.target.name),
    )
    yield Figure(label=label, value=summary.mean_prediction, format="amount", detail=unit)
    if metrics := summary.metrics:
        for label, error, baseline in (
            ("MAE", metrics.mae, metrics.baseline_mae),
            ("RMSE", metrics.rmse, metrics.baseline_rmse),
        ):
            detail = _("{error} for the training mean", error=format_amount(baseline))
            yield Figure(label=label, value=error.value, format="amount", detail=detail)
        yield Figure(label="R²", value=metrics.r2.value, detail=_describe_outcome_rows(metrics.rows))


def _build_share_chart(title: str, axis_title: str, names: Sequence[str], training: Floats, now: Floats) -> Chart:
    traces = [
        {"type": "bar", "name": name, "x": list(names), "y": shares, "marker": {"color": colour}}
        for name, shares, colour in ((_("Share in training"), training, GREY), (_("Share now"), now, ORANGE))
    ]
    return build_chart(
        traces,
        title,
        height=260,
        xaxis={"type": "category", "title": {"text": axis_title}},
        yaxis={"tickformat": ".0%", "hoverformat": ".1%"},
    )


def build_shift_chart(summary: ScoreSummary, model: Model) -> Chart:
    """Return the shares, in training and now, of a scorecard's score bands, or else of the largest rules."""
    if model.scorecard and (training := model.score_distribution) and summary.band_rows is not None:
        bounds = [model.scorecard.format_points(floor(edge)) for edge in training.edges]
        names = [*(f"≤ {bound}" for bound in bounds), f"> {bounds[-1]}" if bounds else _("any row")]
        shares = np.divide(training.counts, training.row_count), summary.band_rows / summary.rows
        return _build_share_chart(_("The score bands, in training and now"), _("Score band"), names, *shares)
    table = summary.drift.table
    table = table.loc[np.maximum(table["share"], table["training_share"]).nlargest(MAX_BARS).index]
    title, names = _("The largest segments, in training and now"), table.index.astype(str).tolist()
    if model.policy:
        title, table = _("The rows that each rule decides, in training and now"), table.sort_index()
        numbers = [*(str(rule.number) for rule in model.policy.rules), _("No rule hit")]
        names = [numbers[segment - 1] for segment in table.index]
    return _build_share_chart(title, _("Rule"), names, table["training_share"].to_numpy(), table["share"].to_numpy())


def _list_class_columns(summary: ScoreSummary, model: Model, table: pd.DataFrame) -> Iterator[tuple[Column, object]]:
    yield Column(label=_("Predicted class")), [model.classes[label] for label in model.rule_labels[table.index - 1]]
    if not summary.outcome_rows:
        return
    help = _("The share of the rule's rows that are in the class it predicts.")
    yield Column(label=_("Confidence in training"), format="percent", help=help), table["training_confidence"]
    yield Column(label=_("Confidence now"), format="percent", help=help), table["confidence"]
    help = _(
        "A rule has decayed if its confidence has clearly fallen, by over a third of its lead over the overall "
        "rate in training."
    )
    yield build_status_column(table, help)


def _list_mean_columns(summary: ScoreSummary, model: Model, table: pd.DataFrame) -> Iterator[tuple[Column, object]]:
    yield Column(label=_("Mean in training"), format="amount"), table["training_mean"]
    if not summary.outcome_rows:
        return
    yield Column(label=_("Mean now"), format="amount"), table["mean"]
    help = _(
        "A rule has decayed if its mean has clearly moved, by over a third of its distance from the overall mean "
        "in training."
    )
    yield build_status_column(table, help)


def _describe_absent_outcomes(summary: ScoreSummary) -> Iterator[str]:
    if not summary.outcome_rows:
        yield _(
            "If the file had outcomes in a column {target}, this would also show which rules still hold.",
            target=summary.terms.target.name,
        )


def build_rule_blocks(summary: ScoreSummary, model: Model, wording: RuleFormatter) -> list[Block]:
    """Return up to `MAX_RULES` rules of `model` with their drift: decayed rules first, then the largest.

    A scorecard's lines and a policy's rules are all listed, in their own order.
    """
    if model.scorecard or model.policy:
        remarks = [_("Each row counts under the first rule that hits it.")] if model.policy else []
        remarks += _describe_absent_outcomes(summary)
        return [tabulate_rules(summary, model, wording), *(Text(text=note, style="note") for note in remarks)]
    table = summary.drift.table
    visible = (
        table.assign(decayed=table["mark"] == Mark.FAILS)
        .sort_values(["decayed", "rows"], ascending=False)
        .head(MAX_RULES)
    )
    columns: list[tuple[Column, object]] = [
        (Column(label=_("Rule"), format="integer"), visible.index),
        (
            Column(label=_("Segment conditions"), wide=True),
            [wording.format_conditions(model.rule(number).conditions) for number in visible.index],
        ),
        (Column(label=_("Rows"), format="integer"), visible["rows"]),
        (Column(label=_("Share in training"), format="percent"), visible["training_share"]),
        (Column(label=_("Share now"), format="percent"), visible["share"]),
    ]
    columns += (_list_mean_columns if model.is_regression else _list_class_columns)(summary, model, visible)
    notes = []
    if len(visible) < len(table):
        notes.append(
            _(
                "{shown} of {count:,} rules are listed: those that decayed, then the largest.",
                shown=len(visible),
                count=len(table),
            )
        )
    notes += _describe_absent_outcomes(summary)
    if len(model.predictor.members) > 1:
        notes.append(_("These are the first trial's rules. Predictions come from the vote of all the trials."))
    if model.first_member.rules_overlap:
        notes.append(_("The rules overlap, so a row can count under several."))
    elif (table["rows"] % 1 > 0).any():
        notes.append(_("A row that lacks a tested value is shared among the branches, as it was in training."))
    return [Grid.from_columns(columns), *(Text(text=note, style="note") for note in notes)]
