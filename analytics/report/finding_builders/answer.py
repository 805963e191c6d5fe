"""The answer to the business question, with the findings that support it."""

from collections.abc import Sequence
from math import isnan

from ...evaluation.assessment import assess
from ...evaluation.rule_evidence import Mark
from ...messages import Listing, _
from ...study.study import Study
from ...study.validity import find_suspected_leaks
from ..all_rows import label_with_basis
from ..blocks import Figure
from ..findings import Findings, PolicyTopic
from ..numbers import format_percent
from ..sections import evaluation, profit, validity
from ..segment_selection import combine_segments, list_supported_segments, select_segments
from ..segments import Segment
from . import actions, drivers, gains, method, scorecard, segments, tree_outline
from .basis import label_findings, label_sentence
from .topics import build_topics


def build_findings(study: Study) -> Findings:
    """Return the findings of `study`, in the current language."""
    is_scorecard = study.model.scorecard is not None
    selected = [] if is_scorecard else select_segments(study)
    findings = list_supported_segments(study, selected)
    if is_scorecard:
        answer, figures = scorecard.build_answer(study)
    else:
        answer, figures = _build_answer(study, findings) if findings else _build_negative_answer(study, selected)
    verdict, *other_texts = evaluation.build_conclusions(study)
    details = [
        label_sentence(study, _describe_first_segment(study, findings[0]) if findings else "", study.model_counts),
        scorecard.describe_card(study)
        if is_scorecard
        else label_sentence(study, drivers.describe_drivers(study), None),
        *(
            label_sentence(study, text.text, study.evaluation_counts)
            for text in (verdict, *other_texts)
            if text.style != "warning"
        ),
    ]
    warnings = [*validity.build_warnings(study), *(text for text in other_texts if text.style == "warning")]
    topics = build_topics(study)
    policy = next((topic for topic in topics if isinstance(topic, PolicyTopic)), None)
    result = Findings(
        answer=answer,
        details=list(filter(None, details)),
        figures=[*figures, *_list_profit_figures(study)],
        alert=_describe_alert(study),
        warnings=[warning.text for warning in warnings] + [text for topic in topics for text in topic.warnings],
        segments=[segments.build_finding(study, segment) for segment in selected],
        segment_table=segments.build_table(study, selected),
        drivers=drivers.build_drivers(study),
        tree=None if is_scorecard else tree_outline.build_outline(study, findings),
        scorecard=scorecard.build_scorecard_findings(study) if is_scorecard else None,
        gains=gains.build_gains(study),
        actions=scorecard.build_plan(study) if is_scorecard else actions.build_plan(study, selected, findings),
        method=method.build_method(study),
        policy=policy,
        topics=[topic for topic in topics if topic is not policy],
        new_fields=method.build_new_fields(study),
    )
    return label_findings(study, result)


def _list_profit_figures(study: Study) -> list[Figure]:
    """Return the profit, if the user entered its amounts. It is that of the judged rows, not of the whole table."""
    detail = _("on {count:,} rows", count=assess(study).judged.ranking.rows)
    detail = label_with_basis(detail, study, study.evaluation_counts)
    return [figure.model_copy(update={"detail": detail}) for figure in profit.list_figures(study)]


def _describe_alert(study: Study) -> str:
    if names := find_suspected_leaks(study):
        labels = Listing(map(study.terms.get_label, names), 3)
        return _("Suspected leak: these results may not hold for new customers. Check {names}.", names=labels)
    if validity.build_customer_warning(study):
        return _("These figures may be too good: the model is judged on customers that it was trained on.")
    return ""


def _build_answer(study: Study, findings: Sequence[Segment]) -> tuple[str, list[Figure]]:
    """Return a sentence and figures on the distinct rows of `findings`."""
    evidence, terms, scale = study.evidence, study.terms, study.scale
    row, is_holdout = combine_segments(study, findings), bool(len(study.holdout))
    prefix, base = ("holdout_", evidence.holdout.base) if is_holdout else ("", evidence.training.base)
    share, caught, value = (float(row[f"{prefix}running_{name}"]) for name in ("share", "caught", "rate"))
    values = {"count": len(findings), "share": format_percent(share, 0)}
    if isnan(caught):
        answer = _(
            "{count} {count:segment holds|segments hold} {share} of the rows, with {rate:a} of {value} against {base} "
            "overall",
            rate=terms.rate,
            value=scale.format_value(value),
            base=scale.format_value(base),
            **values,
        )
    else:
        answer = _(
            "{count} {count:segment holds|segments hold} {share} of the rows and {caught} of {outcome}",
            caught=format_percent(caught, 0),
            outcome=segments.describe_total_outcome(study),
            **values,
        )
    basis = segments.describe_basis(is_holdout)
    figures = [
        Figure(
            label=segments.format_value_title(study, _("{rate} in the leading segments", rate=terms.rate_title)),
            value=value,
            format=scale.format,
            detail=_("{value} overall", value=scale.format_value(base)),
        ),
        Figure(label=_("Their share of the rows"), value=share, format="percent", detail=basis),
    ]
    if not isnan(caught):
        label = _("Their share of {outcome}", outcome=segments.describe_total_outcome(study))
        figures.append(Figure(label=label, value=caught, format="percent", detail=basis))
    if not evidence.overlapping:  # otherwise a sum would count some rows twice
        figures += segments.sum_totals(study, findings)[:2]
    return segments.label_training_text(answer, is_holdout), figures


def _build_negative_answer(study: Study, selected: Sequence[Segment]) -> tuple[str, list[Figure]]:
    terms, evidence = study.terms, study.evidence
    row_count = evidence.row_count
    overall = float(evidence.training.total_hits + evidence.holdout.total_hits) / row_count
    figures = [
        Figure(label=terms.rate_title, value=overall, format=study.scale.format),
        Figure(label=_("Rows"), value=row_count, format="integer"),
    ]
    if len(study.holdout) and any(segment.mark != Mark.HOLDS for segment in selected):
        return _("The holdout confirms no leading segment with a higher {rate}", rate=terms.rate), figures
    if any(segment.training.value > segment.training.base for segment in selected):
        return _("There are too few rows to confirm a segment with a higher {rate}", rate=terms.rate), figures
    return _("The model finds no segment with a higher {rate}", rate=terms.rate), figures


def _describe_first_segment(study: Study, segment: Segment) -> str:
    text = _(
        "{name} leads: {conditions}. Its {rate} is {value}, {comparison}",
        name=segment.name,
        conditions=segment.conditions_text,
        **segments.describe_measure(study, segment),
    )
    return _("{text}.", text=segments.label_training_text(text, segment.measure.is_holdout))
