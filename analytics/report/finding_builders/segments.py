"""The segments that the findings show: their slides and their table."""

from collections.abc import Sequence
from math import isnan

from ...evaluation.rule_evidence import Mark
from ...messages import _
from ...study.study import Study
from ..blocks import Column, Figure, Grid
from ..evidence_basis import describe_table_share, is_sample_evidence
from ..findings import ChartData, SegmentFinding, TableFinding
from ..numbers import format_interval
from ..segment_selection import is_supported
from ..segments import Segment, SegmentTotal
from ..verdict import join_sentences

MAX_SHOWN_TOTALS = 3


def count_rows(segment: Segment) -> int:
    """Return the number of training and holdout rows in `segment`."""
    return segment.training.rows + (segment.holdout.rows if segment.holdout else 0)


def describe_total_outcome(study: Study) -> str:
    """Return "all churn cases", or "total spend"."""
    if study.is_regression:
        return _("total {field}", field=study.terms.target_label)
    return _("all {cases}", cases=study.terms.cases)


def describe_measure(study: Study, segment: Segment) -> dict[str, str]:
    """Return the template values `rate`, `value` and `comparison` of `segment`."""
    measure = segment.measure
    return {
        "rate": study.terms.rate,
        "value": study.scale.format_value(measure.value),
        "comparison": study.scale.describe_comparison(measure.value, measure.base),
    }


def format_value_title(study: Study, title: str) -> str:
    """Return `title` with the unit of a numeric target."""
    return study.terms.append_unit(title, study.target) if study.is_regression else title


def describe_basis(is_holdout: bool) -> str:
    return _("on the holdout") if is_holdout else _("on the training rows")


def label_training_text(text: str, is_holdout: bool) -> str:
    """Return `text`, with a note that its figures are of the training rows unless `is_holdout`."""
    return text if is_holdout else _("{text} (on the training rows)", text=text)


def _group_totals(study: Study, segments: Sequence[Segment]) -> list[tuple[str, list[SegmentTotal]]]:
    """Return the title of each column total, with its unit, and the total of each of `segments`."""
    return [
        (
            study.terms.append_unit(segments[0].totals[index].title, total.column),
            [item.totals[index] for item in segments],
        )
        for index, total in enumerate(study.active_totals)
    ]


def sum_totals(study: Study, segments: Sequence[Segment]) -> list[Figure]:
    """Return each additive column total over `segments`, which must not overlap."""
    return [
        Figure(
            label=title,
            value=sum(total.value for total in totals),
            format="amount",
            detail=describe_table_share(study, sum(total.share for total in totals)),
            help=totals[0].description,
        )
        for title, totals in _group_totals(study, segments)
        if not isnan(totals[0].share)
    ]


def _describe_headline(study: Study, segment: Segment) -> str:
    if segment.has_failed:
        return _("✗ {name} failed on the holdout: do not act on it", name=segment.name)
    headline = _("{name}: {rate} of {value}, {comparison}", name=segment.name, **describe_measure(study, segment))
    if not len(study.holdout):
        return _("{text} (on the training rows)", text=headline)
    return headline if segment.mark == Mark.HOLDS else _("{text} (not confirmed)", text=headline)


def _describe_check(study: Study, segment: Segment) -> str:
    values = {
        "number": segment.number,
        "rate": study.terms.rate,
        "rows": segment.measure.rows,
        "training": study.scale.format_value(segment.training.value),
    }
    if segment.measure.is_holdout:
        text = _(
            "Rule {number}: {mark}. The {rate} is that of its {rows:,} holdout rows; in training it was {training}.",
            mark=segment.mark_text,
            **values,
        )
    else:
        text = _(
            "Rule {number}: the {rate} is that of its {rows:,} training {rows:row|rows}, so it may be optimistic.",
            **values,
        )
    return join_sentences(text, describe_model_scope(study))


def describe_model_scope(study: Study) -> str:
    """Return how the rules relate to a model that is not one tree; otherwise an empty string."""
    if len(study.model.predictor.members) > 1:
        return _("The rules are the first trial's; predictions come from the vote of all the trials.")
    return _("Rules overlap, so their figures do not add up.") if study.evidence.overlapping else ""


def _list_figures(study: Study, segment: Segment) -> list[Figure]:
    measure, format = segment.measure, study.scale.format
    interval = format_interval(measure.low, measure.high, format)
    has_level = study.scale.is_risk and is_supported(study, segment)
    figures = [
        Figure(
            label=f"{study.terms.rate_title} · {segment.level_text}" if has_level else study.terms.rate_title,
            value=study.scale.format_value(measure.value),
            format="text",
            detail=interval and _("95% interval: {interval}", interval=interval),
        ),
        Figure(
            label=_("Rows"),
            value=count_rows(segment),
            format="integer",
            detail=describe_table_share(study, count_rows(segment) / study.evidence.row_count),
        ),
    ]
    if not isnan(measure.caught):
        label = _("Share of {outcome}", outcome=describe_total_outcome(study))
        figures.append(
            Figure(label=label, value=measure.caught, format="percent", detail=describe_basis(measure.is_holdout))
        )
    for total in segment.totals[:MAX_SHOWN_TOTALS]:
        share = "" if isnan(total.share) else describe_table_share(study, total.share)
        figures.append(Figure(label=total.title, value=total.text, format="text", detail=share))
    return figures


def build_finding(study: Study, segment: Segment) -> SegmentFinding:
    measure = segment.measure
    bars = {_("This segment"): measure.value, _("Overall"): measure.base}
    if segment.has_failed:
        bars = {_("This segment in training"): segment.training.value} | bars
    bars = {label: value for label, value in bars.items() if not isnan(value)}
    title = (
        _("{rate} on the holdout", rate=study.terms.rate_title)
        if measure.is_holdout
        else _("{rate} on the training rows", rate=study.terms.rate_title)
    )
    chart = ChartData(
        title=title,
        labels=list(bars),
        series={study.terms.rate_title: list(bars.values())},
        format=study.scale.format,
        highlighted=[0] if is_supported(study, segment) else [],
    )
    return SegmentFinding(
        headline=_describe_headline(study, segment),
        chart=chart,
        caption=_describe_check(study, segment),
        conditions=list(segment.conditions) or [segment.conditions_text],
        note=segment.note,
        has_failed=segment.has_failed,
        figures=_list_figures(study, segment),
    )


def _describe_table(study: Study, segments: Sequence[Segment]) -> str:
    count, failed_count = len(segments), sum(segment.has_failed for segment in segments)
    if not len(study.holdout):
        return _("{count} {count:segment stands|segments stand} out, but no holdout has checked any", count=count)
    confirmed_count = sum(segment.mark == Mark.HOLDS for segment in segments)
    text = _(
        "The holdout confirms {confirmed} of {count} {count:segment|segments}", confirmed=confirmed_count, count=count
    )
    if confirmed_count == count > 1:
        text = _("The holdout confirms all {count} segments", count=count)
    return _("{text}; {count} failed", text=text, count=failed_count) if failed_count else text


def build_table(study: Study, segments: Sequence[Segment]) -> TableFinding | None:
    """Return a row for each of `segments`, or None if there are none."""
    if not segments:
        return None
    has_holdout, measures = bool(len(study.holdout)), [segment.measure for segment in segments]
    columns: list[tuple[Column, object]] = [
        (Column(label=_("Segment")), [segment.name for segment in segments]),
        (Column(label=_("Who is in it"), wide=True), [segment.conditions_text for segment in segments]),
        (Column(label=_("Rows"), format="integer"), list(map(count_rows, segments))),
        (
            Column(label=format_value_title(study, study.terms.rate_title), format=study.scale.format),
            [measure.value for measure in measures],
        ),
    ]
    if study.scale.has_ratio:
        label = _("Share of {outcome}", outcome=describe_total_outcome(study))
        columns.append((Column(label=label, format="percent"), [measure.caught for measure in measures]))
    for title, totals in _group_totals(study, segments)[:MAX_SHOWN_TOTALS]:
        column = Column(label=title, format="amount", help=totals[0].description)
        columns.append((column, [total.value for total in totals]))
    caption = _("Rates and shares are of the training rows, so they may be optimistic.")
    if has_holdout:
        checks = [label_training_text(segment.mark_text, segment.measure.is_holdout) for segment in segments]
        columns.append((Column(label=_("Holdout check")), checks))
        values = {"rate": study.terms.rate, "base": study.scale.format_value(study.evidence.holdout.base)}
        caption = _(
            "The {rate} and the shares are measured on the holdout, where it is {base} overall. Row counts and column "
            "totals are of the whole table.",
            **values,
        )
        if is_sample_evidence(study):
            caption = _(
                "The {rate} and the shares are measured on the holdout, where it is {base} overall. Row counts and "
                "column totals are of the sample, not of the whole table.",
                **values,
            )
    failed_rows = [index for index, segment in enumerate(segments) if segment.has_failed]
    return TableFinding(
        headline=_describe_table(study, segments),
        grid=Grid.from_columns(columns, alert_rows=failed_rows),
        caption=join_sentences(caption, describe_model_scope(study)),
    )
