"""The Evaluation step for a numeric target: errors against predicting the mean, deciles and residuals."""

from ...evaluation.assessment import assess
from ...evaluation.regression_performance import RegressionPerformance
from ...messages import _
from ...study.study import Study
from .. import regression_verdict
from ..blocks import Block, Column, Figure, Format, Grid, Text
from ..charts import regression as charts
from ..numbers import format_amount, format_interval, format_percent
from ..verdict import join_sentences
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
        "gains": View(_("Gains"), build_gains_blocks),
        "deciles": View(_("Decile table"), build_decile_blocks),
        "errors": View(_("Predicted against actual"), build_error_blocks, needs_ranking=False),
        "residuals": View(_("Residuals"), build_residual_blocks, needs_ranking=False),
        "training": View(_("Training against unseen"), build_partition_blocks, needs_ranking=False),
    }


def _get_judged(study: Study) -> RegressionPerformance:
    return assess(study).judged


def describe_verdict(study: Study) -> str:
    return regression_verdict.describe_verdict(assess(study), study.terms, get_depth(study))


def list_warnings(study: Study) -> list[str]:
    return regression_verdict.list_warnings(assess(study), study.terms)


def _list_metric_columns() -> dict[str, Column]:
    """Return a column for each estimate of `RegressionMetrics`, by its attribute."""
    return {
        "mae": Column(
            label=_("Average error (MAE)"),
            format="amount",
            help=_("How far a prediction is from the actual value, on average."),
        ),
        "rmse": Column(
            label="RMSE", format="amount", help=_("The root of the mean squared error. Large errors weigh more in it.")
        ),
        "r2": Column(
            label="R²",
            format="number",
            help=_(
                "The share of the variation that the model explains: 0 is no better than the mean, and 1 is perfect."
            ),
        ),
    }


def list_figures(study: Study) -> list[Figure]:
    judged, terms, depth = _get_judged(study), study.terms, get_depth(study)
    figures, depth_text = [], format_percent(depth, 0)
    if judged.has_shares:
        label = _("Share in the top {depth}", depth=depth_text)
        help = _("The share of the total {target} in the rows with the highest predictions.", target=terms.target_label)
        figures.append(build_estimate_figure(label, judged.estimate_capture(depth), "percent", help))
    figures.append(
        Figure(
            label=_("Mean in the top {depth}", depth=depth_text),
            value=judged.ranking.compute_top_mean(depth),
            format="amount",
            detail=_("{value} overall", value=format_amount(judged.ranking.mean)),
            help=_("The actual {rate} of the rows with the highest predictions.", rate=terms.rate),
        )
    )
    mae, rmse, r2 = (
        build_estimate_figure(column.label, getattr(judged.metrics, name), column.format, column.help)
        for name, column in _list_metric_columns().items()
    )
    baseline = Figure(
        label=_("Baseline error"),
        value=judged.metrics.baseline_mae,
        format="amount",
        detail=_("always the mean"),
        help=_("The average error of predicting the training mean for every row."),
    )
    return [*figures, mae, baseline, rmse, r2]


def build_gains_blocks(study: Study) -> list[Block]:
    judged, terms = _get_judged(study), study.terms
    if judged.has_shares:
        return [charts.plot_gains(judged, terms), charts.plot_deciles(judged, terms)]
    note = _(
        "{target} is often negative, so a share of its total has no meaning and is not shown.",
        target=terms.target_label,
    )
    return [charts.plot_deciles(judged, terms), Text(text=note, style="note")]


def build_decile_blocks(study: Study) -> list[Block]:
    columns = {
        "score": Column(label=_("Predicted mean"), format="amount"),
        "rate": Column(label=_("Actual mean"), format="amount"),
        "lift": Column(label=_("Lift"), format="ratio", help=_("The mean in this tenth, over the mean in all rows.")),
        "total": Column(label=_("Total {target}", target=study.terms.target_label), format="amount"),
        "captured": Column(
            label=_("Share so far"),
            format="percent",
            help=_("The share of the total that lies in this tenth or above it."),
        ),
    }
    return build_decile_grid(study, columns)


def build_error_blocks(study: Study) -> list[Block]:
    judged, columns = _get_judged(study), _list_metric_columns()
    metrics = judged.metrics
    estimates = [getattr(metrics, name) for name in columns]
    formats: list[Format] = [column.format for column in columns.values()]
    intervals = [
        format_interval(low, high, format) for (_value, low, high), format in zip(estimates, formats, strict=True)
    ]
    reductions = metrics.mae_reduction.value, metrics.rmse_reduction.value, None
    grid = Grid.from_columns(
        [
            (Column(label=_("Metric")), [column.label for column in columns.values()]),
            (Column(label=_("Model"), format="number"), [estimate.value for estimate in estimates]),
            (Column(label=_("95% interval"), format="interval"), intervals),
            (
                Column(label=_("Predicting the training mean"), format="number"),
                [metrics.baseline_mae, metrics.baseline_rmse, round(metrics.baseline_r2, 3)],
            ),
            (Column(label=_("Error removed"), format="percent"), reductions),
        ],
        _("The model against the baseline"),
    )
    return [charts.plot_predicted_against_actual(judged, study.terms), grid]


def build_residual_blocks(study: Study) -> list[Block]:
    judged, terms = _get_judged(study).row_performance, study.terms
    note = _("A residual is the actual value minus the predicted one: above 0, the model predicted too little.")
    if count := judged.residual_histogram.outside_count:
        note = join_sentences(
            note, _("The distribution leaves out {count:,} {count:row|rows} beyond its ends.", count=count)
        )
    if study.evaluation_counts:
        note = join_sentences(_("The two charts of residuals are of the sample."), note)
    return [
        charts.plot_residuals(judged, terms),
        charts.plot_residual_histogram(judged, terms),
        Text(text=note, style="note"),
    ]


def build_partition_blocks(study: Study) -> list[Block]:
    parts = list_partitions(study)
    columns = [
        (column, [getattr(part.metrics, name).value for part in parts.values()])
        for name, column in _list_metric_columns().items()
    ]
    return [*build_partition_grid(parts, Column(label=study.terms.rate_title, format="amount"), columns)]
