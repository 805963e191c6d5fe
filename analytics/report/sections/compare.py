"""The Compare step: each method's quality against its size."""

import numpy as np

from ...evaluation.comparison import Comparison, MethodVariant, compare_methods
from ...evaluation.folds import CAPTURE_DEPTH, FOLD_COUNT, MEASURE_NAMES, Measure
from ...explain.palette import BLUE, GREY, ORANGE
from ...learners.registry import METHODS
from ...messages import Listing, _
from ...study.method_choice import count_applied_edits, get_variant_in_use, is_comparison_included
from ...study.study import Study
from ..blocks import Block, Chart, Column, Grid, Text
from ..charts.base import build_chart, escape_label
from ..charts.point_labels import choose_label_positions
from ..cutoff import format_cutoff
from ..numbers import format_percent

MIN_LOG_AXIS_RATIO = 8  # of the largest model's size to the smallest's
_MIN_PLOT_PIXELS = 190, 280  # the width and height between the outermost points, beside the grid on a laptop


def build_blocks(study: Study) -> list[Block]:
    """Return no blocks if the comparison is slow and has not been requested."""
    if not is_comparison_included(study):
        return []
    comparison = compare_methods(study)
    return [
        build_conclusion(comparison),
        build_quality_chart(comparison),
        build_grid(study, comparison),
        *describe_model_in_use(study),
        *build_notes(comparison),
    ]


def get_variant_name(variant: MethodVariant, is_regression: bool) -> str:
    return _("C5.0 rule set") if variant.rules else str(METHODS[variant.method].get_title(is_regression))


def _list_names(comparison: Comparison) -> list[str]:
    return [get_variant_name(variant, comparison.is_regression) for variant in comparison.entrants]


def describe_quality(measure: Measure, value: float) -> str:
    """Return `value` of `measure` as a phrase, such as "an AUC of 0.812"."""
    if measure == "accuracy":
        return _("an accuracy of {accuracy}", accuracy=format_percent(value))
    return _("an AUC of {auc:.3f}", auc=value) if measure == "auc" else _("an R² of {r2:z.3f}", r2=value)


def describe_size(variant: MethodVariant, size: float) -> str:
    """Return `size` in the unit of `variant`, such as "12 leaves"."""
    if variant.method == "scorecard":
        return _("{size:,} {size:line|lines}", size=round(size))
    return _("{size:,} {size:leaf|leaves}", size=round(size))


def _describe_result(comparison: Comparison, index: int) -> str:
    row = comparison.table.iloc[index]
    quality = describe_quality(comparison.measure, row[comparison.measure])
    if comparison.entrants[index].method == "scorecard":
        return _("{quality} from about {size:,} {size:line|lines}", quality=quality, size=round(row["size"]))
    return _("{quality} from about {size:,} {size:rule|rules}", quality=quality, size=round(row["size"]))


def build_conclusion(comparison: Comparison) -> Text:
    names = _list_names(comparison)
    text = _(
        "The best method here is {method}, with {result}.", method=names[0], result=_describe_result(comparison, 0)
    )
    if comparison.pick:
        simpler = _(
            "The simplest within the margin of error is {method}, with {result}.",
            method=names[comparison.pick],
            result=_describe_result(comparison, comparison.pick),
        )
        text = _("{first} {second}", first=text, second=simpler)
    return Text(text=text, style="lead")


def build_quality_chart(comparison: Comparison) -> Chart:
    table, measure = comparison.table, comparison.measure
    sizes = table["size"].to_numpy()
    indices = range(len(table))
    is_logarithmic = sizes.max() >= MIN_LOG_AXIS_RATIO * max(sizes.min(), 1)
    names, qualities, errors = _list_names(comparison), table[measure].to_numpy(), table[f"{measure}_error"].to_numpy()
    x = np.log(np.maximum(sizes, 1)) if is_logarithmic else sizes
    x_range = np.ptp(x) if is_logarithmic else sizes.max()
    y_range = np.ptp(qualities) + 2 * np.nan_to_num(errors).max()
    pixels = np.column_stack([x / (x_range or 1), qualities / (y_range or 1)]) * _MIN_PLOT_PIXELS
    points = {
        "type": "scatter",
        "mode": "markers+text",
        "x": sizes,
        "y": qualities,
        "text": list(map(escape_label, names)),
        "textposition": choose_label_positions(pixels, names),
        "cliponaxis": False,
        "error_y": {"array": errors, "color": GREY, "thickness": 1, "width": 0},
        "marker": {"color": [ORANGE if index == comparison.pick else BLUE for index in indices], "size": 11},
    }
    scale = {"type": "log", "dtick": "D2", "minorloglabels": "complete"} if is_logarithmic else {"rangemode": "tozero"}
    return build_chart(
        [points],
        _("Quality against size: top left is best"),
        height=400,
        xaxis={"title": {"text": _("Leaves or rules")}, "hoverformat": ",.0f"} | scale,
        yaxis={"title": {"text": str(MEASURE_NAMES[measure])}, "tickformat": ".1%" if measure == "accuracy" else ".3f"},
        margin={"r": 70, "t": 20},
    )


def _build_class_columns(study: Study) -> dict[str, Column]:
    cases = study.terms.cases
    return {
        "capture": Column(
            label=_("Caught in the top {depth:.0%}", depth=CAPTURE_DEPTH),
            format="percent",
            help=_("The share of all {cases} in the rows with the highest probabilities.", cases=cases),
        ),
        "auc": Column(
            label="AUC",
            format="number",
            help=_(
                "The chance that one of the {cases} is ranked before another row: 0.5 is guessing and 1 is perfect.",
                cases=cases,
            ),
        ),
        "accuracy": Column(
            label=_("Accuracy"), format="percent", help=_("The share of rows whose prediction is right.")
        ),
    }


def _build_regression_columns(study: Study) -> dict[str, Column]:
    target = study.terms.target_label
    return {
        "mae": Column(
            label="MAE", format="amount", help=_("How far a prediction of {target} is off, on average.", target=target)
        ),
        "rmse": Column(label="RMSE", format="amount", help=_("Like MAE, but a large error counts for more.")),
        "r2": Column(
            label="R²",
            format="number",
            help=_(
                "The share of the variance of {target} that is explained: 0 is predicting the mean and 1 is perfect.",
                target=target,
            ),
        ),
    }


def build_grid(study: Study, comparison: Comparison) -> Grid:
    current = get_variant_in_use(study)
    remarks = [
        _(", ").join([_("suggested")] * (index == comparison.pick) + [_("in use")] * (variant == current))
        for index, variant in enumerate(comparison.entrants)
    ]
    help = _("The average over the folds. For a scorecard, its lines.")
    columns = {"size": Column(label=_("Leaves or rules"), format="integer", help=help)}
    for key, column in (_build_regression_columns if study.is_regression else _build_class_columns)(study).items():
        columns[key] = column
        if key == comparison.measure:
            help = _("How far the figure to its left may be off by chance. Smaller differences mean little.")
            columns[f"{key}_error"] = Column(label=_("Standard error"), format=column.format, help=help)
    return Grid.from_columns(
        [
            (Column(label=_("Method")), _list_names(comparison)),
            *((column, comparison.table[key]) for key, column in columns.items()),
            (Column(label=_("Remark")), remarks),
        ]
    )


def list_additions(study: Study) -> list[str]:
    """Return the settings of the current model that no compared variant has, and that adopting one resets."""
    settings, cutoff, additions = study.settings, study.analysis.evaluation.cutoff, []
    if METHODS[study.method].has_rules_and_boosting and settings.trials > 1:
        additions.append(_("boosting with {count} trials", count=settings.trials))
    if cutoff is not None:
        additions.append(_("the cut-off of {cutoff}", cutoff=format_cutoff(cutoff)))
    return additions


def describe_model_in_use(study: Study) -> list[Text]:
    """Return a note on how the current model differs from its compared variant, if it does."""
    additions = list_additions(study)
    if edit_count := count_applied_edits(study):
        additions.append(_("the analyst's edits ({count})", count=edit_count))
    if not additions:
        return []
    text = _(
        "No row describes the current model, which is {method} plus {additions}. Its figures are under Evaluation.",
        method=get_variant_name(MethodVariant.from_settings(study.settings), study.is_regression),
        additions=Listing(additions),
    )
    return [Text(text=text, style="note")]


def build_notes(comparison: Comparison) -> list[Text]:
    text = _(
        "Each method was judged on {rows:,} training rows that it had not learned from ({folds} of {parts} folds), "
        "with its current settings and without boosting, edits or a cut-off. The holdout was not used.",
        parts=FOLD_COUNT,
        folds=comparison.folds,
        rows=comparison.rows,
    )
    warnings = [
        Text(
            text=_(
                "{method} was left out: {reason}",
                method=get_variant_name(variant, comparison.is_regression),
                reason=reason,
            ),
            style="warning",
        )
        for variant, reason in comparison.refusals.items()
    ]
    notes = [text]
    if comparison.sample_rows:
        notes.append(
            _(
                "To save time, each method learned from a random sample of {rows:,} training rows. "
                "The method that you use learns from all of them, so its model can be larger and better than here.",
                rows=comparison.sample_rows,
            )
        )
    if 0 < len(comparison.weighted_variants) < len(comparison.entrants):
        names = Listing(get_variant_name(variant, is_regression=False) for variant in comparison.weighted_variants)
        notes.append(
            _(
                "The presets balance the classes for {methods}, which lowers the accuracy: compare by AUC.",
                methods=names,
            )
        )
    return [*warnings, *(Text(text=note, style="note") for note in notes)]
