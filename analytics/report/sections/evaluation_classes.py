"""The Evaluation step for classes: gains, profit, the confusion matrix and the ranking's statistics."""

from ...evaluation.assessment import assess
from ...evaluation.metrics import auc, estimate_ks
from ...evaluation.ranking import Ranking
from ...messages import _
from ...models.terminology import capitalize_first
from ...study.study import Study
from .. import verdict
from ..blocks import Block, Column, Figure, Grid, Text
from ..charts import evaluation as charts
from ..cutoff import format_cutoff, prefix_cutoff
from ..numbers import format_interval, format_percent
from . import profit
from .evaluation_shared import (
    View,
    build_decile_grid,
    build_estimate_figure,
    build_partition_grid,
    get_depth,
    list_partitions,
)


def list_views() -> dict[str, View]:
    return {
        "gains": View(_("Gains and lift"), build_gains_and_lift_charts),
        "profit": View(_("Profit"), profit.build_blocks),
        "deciles": View(_("Decile table"), build_decile_blocks),
        "matrix": View(_("Cut-off and confusion matrix"), build_confusion_blocks, needs_ranking=False),
        "roc": View(_("ROC and calibration"), build_roc_and_calibration_charts),
        "training": View(_("Training against unseen"), build_partition_blocks, needs_ranking=False),
    }


def _get_ranking(study: Study) -> Ranking:
    return assess(study).judged.ranking


def describe_verdict(study: Study) -> str:
    return verdict.describe_verdict(assess(study), study.model, study.terms, get_depth(study))


def list_warnings(study: Study) -> list[str]:
    return verdict.list_warnings(assess(study), study.terms)


def _describe_auc(study: Study) -> str:
    return _(
        "The chance that one of the {cases} is ranked before another row: 0.5 is guessing and 1 is perfect.",
        cases=study.terms.cases,
    )


def _describe_ks() -> str:
    return _(
        "The widest gap between the share of the class caught and the share of the other rows flagged: 0 is guessing."
    )


def _list_business_figures(study: Study) -> list[Figure]:
    """Return the capture in the top rows, and the profit or, without amounts, the rate in those rows."""
    judged, terms, depth = assess(study).judged, study.terms, get_depth(study)
    if not judged.is_rankable:
        return []
    depth_text = format_percent(depth, 0)
    capture = build_estimate_figure(
        _("Caught in the top {depth}", depth=depth_text),
        judged.estimate_capture(depth),
        "percent",
        _("The share of all {cases} in the rows with the highest probabilities.", cases=terms.cases),
    )
    top_rate = Figure(
        label=_("{rate} in the top {depth}", rate=terms.rate_title, depth=depth_text),
        value=judged.ranking.compute_top_mean(depth),
        format="percent",
        detail=_("{value} overall", value=format_percent(judged.ranking.mean)),
        help=_("The actual {rate} of the rows with the highest probabilities.", rate=terms.rate),
    )
    return [capture, *(profit.list_figures(study) or [top_rate])]


def list_figures(study: Study) -> list[Figure]:
    ranking, cases = _get_ranking(study), study.terms.cases
    confusion = assess(study).judged.compute_confusion(study.model.cutoff)
    accuracy = Figure(
        label=_("Accuracy"),
        value=confusion.accuracy.value,
        format="percent",
        detail=_("baseline {value}", value=format_percent(confusion.baseline)),
        help=_(
            "The share of rows whose prediction is right (95% interval: {interval}). The baseline always answers "
            "“{majority}”, the commonest class in training.",
            interval=format_interval(confusion.accuracy.low, confusion.accuracy.high),
            majority=verdict.describe_majority(confusion, study.terms),
        ),
    )
    items = [
        *_list_business_figures(study),
        build_estimate_figure(
            _("Recall"),
            confusion.estimate_recall(confusion.positive),
            "percent",
            _("Of the {cases}, the share that the model flags.", cases=cases),
        ),
        build_estimate_figure(
            _("Precision"),
            confusion.estimate_precision(confusion.positive),
            "percent",
            _("Of the rows that the model flags, the share that are {cases}.", cases=cases),
        ),
        build_estimate_figure("AUC", auc(ranking), "number", _describe_auc(study)),
        build_estimate_figure("KS", estimate_ks(ranking), "number", _describe_ks()),
        accuracy,
    ]
    if (cutoff := study.model.cutoff) is not None:
        help = _("Accuracy, precision and recall are those at this cut-off, which scored files and SQL use too.")
        items.append(Figure(label=_("Cut-off"), value=format_cutoff(cutoff), format="text", help=help))
    return items


def build_confusion_blocks(study: Study) -> list[Block]:
    names, cutoff = study.model.classes, study.model.cutoff
    confusion = assess(study).judged.compute_confusion(cutoff)
    counts, labels, positive = confusion.counts, range(len(names)), confusion.positive
    columns = [
        (Column(label=_("Actual class")), names),
        *(
            (Column(label=_("Predicted “{name}”", name=name), format="integer"), counts[:, label])
            for label, name in enumerate(names)
        ),
        (Column(label=_("Rows"), format="integer"), counts.sum(axis=1)),
        (
            Column(label=_("Recall"), format="percent", help=_("Of the rows in this class, the share predicted so.")),
            [confusion.estimate_recall(label).value for label in labels],
        ),
        (
            Column(
                label=_("Precision"),
                format="percent",
                help=_("Of the rows predicted to be in this class, the share that are."),
            ),
            [confusion.estimate_precision(label).value for label in labels],
        ),
    ]
    title = (
        _("Confusion matrix: the model's own predictions")
        if cutoff is None
        else _("Confusion matrix at a cut-off of {cutoff}", cutoff=format_cutoff(cutoff))
    )
    true_positives = int(counts[positive, positive])
    text = _(
        "Of the {positives:,} {cases}, {hits:,} {hits:is|are} caught and {misses:,} {misses:is|are} missed. "
        "{alarms:,} other {alarms:row is a false alarm|rows are false alarms}.",
        positives=int(counts[positive].sum()),
        cases=study.terms.cases,
        hits=true_positives,
        misses=int(counts[positive].sum()) - true_positives,
        alarms=int(counts[:, positive].sum()) - true_positives,
    )
    return [Grid.from_columns(columns, title), Text(text=text, style="note")]


def build_partition_blocks(study: Study) -> list[Block]:
    parts, cutoff = list_partitions(study), study.model.cutoff
    rankings = [part.ranking for part in parts.values()]
    columns = [
        (
            Column(label=_("Accuracy"), format="percent"),
            [part.compute_confusion(cutoff).accuracy.value for part in parts.values()],
        ),
        (Column(label="AUC", format="number", help=_describe_auc(study)), [each.auc for each in rankings]),
        (Column(label="KS", format="number", help=_describe_ks()), [estimate_ks(each).value for each in rankings]),
    ]
    grid, note = build_partition_grid(parts, Column(label=study.terms.rate_title, format="percent"), columns)
    return [grid, prefix_cutoff(note, cutoff)]


def build_gains_and_lift_charts(study: Study) -> list[Block]:
    return [charts.plot_gains(_get_ranking(study)), charts.plot_lift(_get_ranking(study))]


def build_roc_and_calibration_charts(study: Study) -> list[Block]:
    return [charts.plot_roc(_get_ranking(study)), charts.plot_calibration(_get_ranking(study), study.terms)]


def build_decile_blocks(study: Study) -> list[Block]:
    columns = {
        "positives": Column(label=capitalize_first(study.terms.cases), format="integer"),
        "rate": Column(label=study.terms.rate_title, format="percent"),
        "score": Column(
            label=_("Predicted probability"), format="percent", help=_("The model's average for these rows.")
        ),
        "lift": Column(label=_("Lift"), format="ratio", help=_("The rate in this tenth, over the rate in all rows.")),
        "captured": Column(
            label=_("Caught so far"),
            format="percent",
            help=_("The share of the whole class that lies in this tenth or above it."),
        ),
        "cumulative_lift": Column(
            label=_("Cumulative lift"),
            format="ratio",
            help=_("The rate down to this tenth, over the rate in all rows."),
        ),
        "ks": Column(
            label="KS",
            format="fixed",
            help=_("The share of the class caught so far, less the share of the other rows."),
        ),
    }
    return build_decile_grid(study, columns)
