"""The Rules step: the most important rules, and every rule with its evidence."""

from math import isnan

import pandas as pd

from ...evaluation.column_totals import describe_total, format_total, format_total_title
from ...evaluation.rule_evidence import MIN_HOLDOUT_ROWS, Mark
from ...messages import Listing, _
from ...study.study import Study
from ..blocks import Block, Figure, Figures, Text
from ..cutoff import describe_cutoff
from ..evidence_basis import describe_rule_basis, is_sample_evidence
from ..model_forms import get_model_form
from ..numbers import format_interval, format_percent
from ..probabilities import describe_averaged_probabilities
from ..rule_grid import build_measure_columns, build_reconciliation_grid, build_rule_grid
from ..segment_selection import list_supported_segments, select_segments
from ..segments import Measure, Segment, format_rule_title, get_note, list_leading_segments

MAX_REPORTED_RULES = 500


def build_blocks(study: Study) -> list[Block]:
    result: list[Block] = [build_conclusion(study), *describe_rule_basis(study), *describe_cutoff(study.model)]
    for segment in list_leading_segments(study, with_named=True):
        result += [Text(text=segment.title, style="heading"), *build_card(study, segment)]
    table = study.evidence.list_rules()
    if len(table):
        rule_grid = build_rule_grid(study, table.head(MAX_REPORTED_RULES), exact=True)
        result.append(rule_grid.model_copy(update={"title": _("All rules, most important first")}))
    if len(table) > MAX_REPORTED_RULES:
        text = _(
            "The first {shown:,} of {count:,} rules. The rule files hold them all.",
            shown=MAX_REPORTED_RULES,
            count=len(table),
        )
        result.append(Text(text=text, style="note"))
    return [*result, build_reconciliation_grid(study), *build_notes(study)]


def _describe_findings(study: Study, findings: pd.DataFrame) -> str:
    """Return the joint figures of `findings`: on the holdout if they have enough rows there."""
    evidence, scale, last = study.evidence, study.scale, findings.iloc[-1]
    is_holdout = last["holdout_running"] >= MIN_HOLDOUT_ROWS
    prefix, base = ("holdout_", evidence.holdout.base) if is_holdout else ("", evidence.base_rate)
    values = {
        "partition": _("On the holdout") if is_holdout else _("In the training rows"),
        "count": len(findings),
        "share": format_percent(last[f"{prefix}running_share"], 0),
        "rate": study.terms.rate,
        "value": scale.format_value(last[f"{prefix}running_rate"]),
        "comparison": scale.describe_comparison(last[f"{prefix}running_rate"], base),
    }
    if study.is_regression or isnan(caught := last[f"{prefix}running_caught"]):
        return _(
            "{partition}, {count} {count:rule picks|rules pick} out {share} of the rows. Their {rate} is {value}, "
            "{comparison}.",
            **values,
        )
    return _(
        "{partition}, {count} {count:rule picks|rules pick} out {share} of the rows and {count:catches|catch} {caught} "
        "of all {cases}. Their {rate} is {value}, {comparison}.",
        caught=format_percent(caught, 0),
        cases=study.terms.cases,
        **values,
    )


def build_conclusion(study: Study) -> Text:
    """Return what the leading rules find together. If the summary has findings, the same rules are counted."""
    evidence = study.evidence
    leading, findings = evidence.leading(), evidence.list_findings()
    if leading.empty:
        text = _(
            "No rule finds a higher {rate} than the overall {base}. The {page} page says why, and what to try.",
            page=get_model_form(study.method).title,
            rate=study.terms.rate,
            base=study.scale.format_value(evidence.base_rate),
        )
        return Text(text=text, style="lead")
    unconfirmed: list[int] = []
    if supported := [segment.number for segment in list_supported_segments(study, select_segments(study))]:
        unconfirmed = findings.index.difference(supported).tolist()
        findings = evidence.with_running_totals(evidence.table.loc[supported])
    text = _("There is no finding to act on.") if findings.empty else _describe_findings(study, findings)
    if len(findings) and len(study.holdout) and not supported:
        text = _("{text} This is not confirmed, and may be chance.", text=text)
    if unconfirmed:
        text = _(
            "{text} {count:Rule|Rules} {numbers} {count:is|are} not confirmed, and not counted.",
            text=text,
            count=len(unconfirmed),
            numbers=Listing(unconfirmed),
        )
    if failed := sorted(leading.index[leading["mark"] == Mark.FAILS].tolist()):
        text = _(
            "{text} ✗ {count:Rule|Rules} {numbers} {count:does|do} not hold on the holdout, and {count:is|are} not "
            "counted.",
            text=text,
            count=len(failed),
            numbers=Listing(failed),
        )
    return Text(text=text, style="lead")


def format_title(study: Study, number: int) -> str:
    return format_rule_title(number, get_note(study, study.model.rule(number)).name)


def _describe_measure(study: Study, measure: Measure) -> str:
    values = {"value": study.scale.format_value(measure.value), "rows": measure.rows}
    if measure.is_holdout:
        return _("Holdout: {value} in {rows:,} {rows:row|rows}.", **values)
    return _("Training: {value} in {rows:,} {rows:row|rows}.", **values)


def _build_figures(study: Study, segment: Segment) -> Figures:
    measure = segment.measure
    headers = build_measure_columns(study, measure.is_holdout)

    def build_figure(name: str, value: float, detail: str = "") -> Figure:
        header = headers[name]
        shown = None if isnan(value) else value
        return Figure(label=header.label, value=shown, format=header.format, help=header.help, detail=detail)

    interval = format_interval(measure.low, measure.high, study.scale.format)
    if study.is_regression:
        rows_detail = _("{share} of all", share=format_percent(measure.share))
    else:
        rows_detail = _("catches {share}", share=format_percent(measure.caught))
    items = [
        build_figure("rate", measure.value, interval and _("95% interval: {interval}", interval=interval)),
        build_figure("rows", measure.rows, rows_detail),
    ]
    if study.uses_class_form:  # any other conclusion states the lift
        items.insert(1, build_figure("lift", measure.lift))
    for total in segment.totals:
        share = "" if isnan(total.share) else _("{share} of all", share=format_percent(total.share))
        items.append(Figure(label=total.title, value=total.text, format="text", help=total.description, detail=share))
    return Figures(items=items)


def build_card(study: Study, segment: Segment) -> list[Block]:
    """Return the text and main figures of `segment`. A failure comes first."""
    result: list[Block] = [Text(text=segment.text_lines), _build_figures(study, segment)]
    if segment.has_failed:
        text = _(
            "✗ Does not hold: {rate} is {holdout} on the holdout, against {training} in training. Do not act on it.",
            rate=study.terms.rate,
            holdout=study.scale.format_value(segment.measure.value),
            training=study.scale.format_value(segment.training.value),
        )
        result.insert(0, Text(text=text, style="alert"))
    else:
        other = segment.training if segment.measure.is_holdout else segment.holdout
        detail = _describe_measure(study, other) if other and other.rows else ""
        text = _("{mark}. {detail}", mark=segment.mark_text, detail=detail).strip()
        is_doubtful = segment.mark != Mark.HOLDS and len(study.holdout)
        result.append(Text(text=text, style="warning" if is_doubtful else "note"))
    if segment.note:
        result.append(Text(text=_("Note: {note}", note=segment.note), style="note"))
    return result


def describe_totals(study: Study) -> list[Text]:
    """Return a note per column total: which rows it covers, and its value in all rows."""
    totals, terms = study.rule_totals, study.terms
    texts = []
    for total, value in zip(totals.totals, totals.overall.tolist(), strict=True):
        values = {
            "title": format_total_title(total, terms),
            "value": format_total(value, total, terms),
            "description": describe_total(total, terms),
        }
        if is_sample_evidence(study):
            texts.append(_("{title}: {value} in the sample. {description}", **values))
        else:
            texts.append(_("{title}: {value} in all rows. {description}", **values))
    has_expected_sum = any(total.statistic == "expected_sum" for total in totals.totals)
    warnings = describe_averaged_probabilities(study.model) if has_expected_sum else []
    return [*(Text(text=text, style="note") for text in texts), *warnings]


def build_notes(study: Study) -> list[Block]:
    notes = []
    if study.model.scorecard:
        notes.append(
            _(
                "Each rule is a bin or a bonus line of the scorecard, and its figures are those of all the rows that "
                "meet it. A row meets several, and its prediction comes from their sum."
            )
        )
    if study.active_totals and study.evidence.overlapping:
        notes.append(_("A row can meet several rules, so the rules' totals must not be added up."))
    if study.model.loss is not None and study.uses_class_form:
        notes.append(
            _(
                "Class weights or costs are in use, so a rule can predict a class that is a minority of its rows. "
                "Judge it by its lift."
            )
        )
    if len(study.model.predictor.members) > 1:
        notes.append(_("These are the first trial's rules. Predictions come from the vote of all the trials."))
    return [*describe_totals(study), *(Text(text=note, style="note") for note in notes)]
