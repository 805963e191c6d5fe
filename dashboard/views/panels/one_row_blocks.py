"""Blocks that explain the model's prediction for one row."""

from collections.abc import Mapping

import numpy as np

from analytics.explain.one_row import DecisionPath, RowPrediction, RuleMatches, ScoredLines, explain_row
from analytics.explain.tree_view import TreeView
from analytics.messages import Listing, _
from analytics.models.formatting import negate_conditions
from analytics.report.blocks import Block, Column, Grid, Text
from analytics.report.cutoff import describe_cutoff
from analytics.report.points import build_points_column
from analytics.report.probabilities import describe_averaged_probabilities
from analytics.report.sections import scorecard
from analytics.report.segments import describe_segments
from analytics.study.study import Study

from ...ui.tree_viewer.node_summary import build_alerts


def build_explanation_blocks(study: Study, values: Mapping[str, object]) -> list[Block]:
    """Return the prediction for `values`, keyed by field name, and its reasons. An absent field is a missing value."""
    explanation = explain_row(study.model, values)
    blocks: list[Block] = [*_describe_prediction(study, explanation.prediction), *describe_cutoff(study.model)]
    blocks += describe_averaged_probabilities(study.model)
    if explanation.trials:
        blocks += [_build_trial_grid(study, explanation.trials), Text(text=_("In the first trial:"))]
    match explanation.reason:
        case DecisionPath() as path:
            return [*blocks, *_build_path_blocks(study, path)]
        case RuleMatches() as matches:
            return [*blocks, _build_match_block(study, matches)]
        case ScoredLines() as lines:
            return [*blocks, *_build_line_blocks(study, lines)]


def _describe_prediction(study: Study, prediction: RowPrediction) -> list[Text]:
    """Return the predicted value or probability, and the predicted class. The class leads only in the class form."""
    scale, base, value = study.scale, study.evidence.base_rate, float(prediction.probabilities[study.positive])
    values = {"event": study.terms.event, "value": scale.format_value(value)}
    values["comparison"] = scale.describe_comparison(value, base)
    if study.is_regression:
        return [Text(text=_("The predicted {event} is {value}, {comparison}.", **values), style="lead")]
    level = scale.describe_level(int(scale.classify_levels(value, base)))
    texts = [
        _("The probability of {event} is {value}, {comparison}: {level}.", level=level, **values),
        _("The prediction: {outcome}.", outcome=study.wording.format_outcome(prediction.label)),
    ]
    lead, detail = reversed(texts) if study.uses_class_form else texts
    return [Text(text=lead, style="lead"), Text(text=detail)]


def _build_node_grid(view: TreeView, nodes: list[int], extra_column: tuple[Column, object], title: str) -> Grid:
    name = view.get_measure_name()
    columns = [
        (Column(label=_("Condition"), wide=True), [view.describe_condition(node) for node in nodes]),
        extra_column,
        (Column(label=_("Training rows"), format="integer"), view.counts[nodes].sum(axis=1)),
        (Column(label=_("{measure}, training", measure=name), format=view.value_format), view.values[nodes]),
    ]
    if view.holdout is not None:
        column = Column(label=_("{measure}, holdout", measure=name), format=view.value_format)
        columns.append((column, view.holdout.compute_values(view.positive)[nodes]))
    return Grid.from_columns(columns, title)


def _build_path_blocks(study: Study, path: DecisionPath) -> list[Block]:
    view, last_node = study.tree_view, path.nodes[-1]
    values = ["", *(_("(missing)") if value is None else value for value in path.values)]
    title = _("Its path, to rule {number}", number=view.rules[last_node]) if view.rules[last_node] else _("Its path")
    if name := view.get_caption(last_node).name:
        title = _("{title}: {value}", title=title, value=name)
    blocks: list[Block] = [
        *build_alerts(view, last_node),
        _build_node_grid(view, path.nodes, (Column(label=_("This row's value")), values), title),
    ]
    if path.missing_field is not None:
        children = view.get_children(last_node)
        title = _(
            "It has no known value for {field}, so the branches below are blended",
            field=study.terms.get_label(study.fields[path.missing_field].name),
        )
        weights = Column(label=_("Weight"), format="percent"), [path.branch_weights[child] for child in children]
        blocks.append(_build_node_grid(view, children, weights, title))
    return blocks


def _build_match_block(study: Study, matches: RuleMatches) -> Block:
    model = study.model
    if not matches.numbers and model.cutoff is None:
        return Text(text=_("No rule matches, so the default class applies."))
    if not matches.numbers:
        return Text(text=_("No rule matches, so the probability is that of the training rows that match none."))
    segments = describe_segments(study, matches.numbers)
    columns: list[tuple[Column, object]] = [
        (Column(label=_("No."), format="integer"), matches.numbers),
        (Column(label=_("Rule"), wide=True), [segment.text for segment in segments]),
        (Column(label=_("Holdout check")), [segment.mark_text for segment in segments]),
    ]
    if model.cutoff is None:
        columns += [
            (Column(label=_("Prediction")), [model.classes[model.rule(number).label] for number in matches.numbers]),
            (Column(label=_("Vote"), format="number"), matches.confidences),
        ]
        title = _("The matching rules vote, each with its confidence")
    else:
        columns += [
            (Column(label=study.terms.rate_title, format="percent"), matches.rates[:, study.positive]),
            (Column(label=_("Weight"), format="percent"), np.divide(matches.confidences, sum(matches.confidences))),
        ]
        title = _("The probability comes from the matching rules' rates")
    failed_rows = [index for index, segment in enumerate(segments) if segment.has_failed]
    return Grid.from_columns(columns, title, failed_rows)


def _build_line_blocks(study: Study, lines: ScoredLines) -> list[Block]:
    """Return the row's reasons, and the sum that gives its score."""
    card, (base, *rows), items = scorecard.get_scorecard(study), scorecard.list_card_rows(study), lines.items
    texts = [
        rows[item.number - 1].text if item.is_met else negate_conditions(rows[item.number - 1].text) for item in items
    ]
    values = [Listing(_("(missing)") if value is None else value for value in item.values) for item in items]
    points = [rows[item.number - 1].points * item.is_met for item in items]
    ranks = [item.reason_rank or "" for item in items]
    columns = [
        (Column(label=_("Bin"), wide=True), [base.title, *texts, _("Total")]),
        (Column(label=_("This row's value")), ["", *map(str, values), ""]),
        build_points_column(study, [base.points, *points, lines.points]),
        (Column(label=_("Main reason"), help=scorecard.describe_reasons(study)), ["", *ranks, ""]),
    ]
    if reasons := sorted(f"{rank}. {text}" for rank, text in zip(ranks, texts, strict=True) if rank):
        text = _("Main reasons: {reasons}.", reasons=Listing(reasons))
    elif study.is_regression:
        text = _("No line raises this row above the average.")
    else:
        text = _("No line lowers this row's points below the average.")
    if not study.is_regression:
        text = _("It scores {points} points. {text}", points=card.format_points(lines.points), text=text)
    return [Text(text=text), Grid.from_columns(columns), Text(text=scorecard.describe_scaling(study), style="note")]


def _build_trial_grid(study: Study, trials: list[RowPrediction]) -> Grid:
    classes = study.model.classes
    probability = Column(label=_("Probability of {event}", event=study.terms.event), format="percent")
    columns = [
        (Column(label=_("Trial"), format="integer"), range(1, len(trials) + 1)),
        (Column(label=_("Prediction")), [classes[trial.label] for trial in trials]),
        (probability, [trial.probabilities[study.positive] for trial in trials]),
    ]
    return Grid.from_columns(columns, _("Each trial on its own"))
