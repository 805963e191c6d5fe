"""The charts of the Evaluation step for a numeric target. They hold groups of rows, never single ones."""

from typing import Any

import numpy as np

from ...evaluation import curves
from ...evaluation.regression_performance import RegressionPerformance
from ...explain.palette import BLUE, GREY, ORANGE
from ...messages import _
from ...models.terminology import Terminology
from ..blocks import Chart
from .base import build_chart, escape_label
from .evaluation import (
    HEIGHT,
    PERCENT_FORMAT,
    build_amount_axis,
    build_axis,
    build_chance_trace,
    build_depth_axis,
    build_line_trace,
)


def _build_target_axis(title: str, terms: Terminology, **options: Any) -> dict[str, Any]:
    unit = terms.get_unit(terms.target.name)
    return build_amount_axis(_("{title} ({unit})", title=title, unit=unit) if unit else title, **options)


def _build_prediction_axis(terms: Terminology) -> dict[str, Any]:
    return _build_target_axis(_("Predicted {target}", target=terms.target_label), terms)


def _build_residual_axis(terms: Terminology) -> dict[str, Any]:
    return _build_target_axis(_("Actual minus predicted"), terms)


def _build_group_traces(performance: RegressionPerformance, offsets: np.ndarray | float) -> list[dict[str, Any]]:
    """Return each group's mean residual and the range of its middle 80%, both raised by `offsets`."""
    groups = performance.prediction_groups
    rows, predicted, actual, low, high = groups.to_numpy().T
    gaps = np.full(len(groups), np.nan)
    ranges = np.column_stack([offsets + low, offsets + high, gaps]).ravel()
    means = build_line_trace(_("Mean of a group"), predicted, offsets + actual - predicted) | {
        "mode": "markers",
        "marker": {"color": ORANGE, "size": 6 + 8 * np.sqrt(rows / rows.max())},
        "text": [_("{count:,} {count:row|rows}", count=int(count)) for count in rows],
    }
    spread = build_line_trace(_("Middle 80% of its rows"), predicted.repeat(3), ranges, BLUE)
    return [means] if np.isnan(low).all() else [spread | {"opacity": 0.5}, means]


def plot_predicted_against_actual(performance: RegressionPerformance, terms: Terminology) -> Chart:
    predicted = performance.prediction_groups["predicted"].to_numpy()
    ends = predicted[[0, -1]]
    return build_chart(
        [
            *_build_group_traces(performance, predicted),
            build_line_trace(_("Exactly as predicted"), ends, ends, GREY, "dash"),
        ],
        _("Predicted against actual"),
        HEIGHT,
        xaxis=_build_prediction_axis(terms),
        yaxis=_build_target_axis(_("Actual {target}", target=terms.target_label), terms),
    )


def plot_residuals(performance: RegressionPerformance, terms: Terminology) -> Chart:
    ends = performance.prediction_groups["predicted"].to_numpy()[[0, -1]]
    return build_chart(
        [
            *_build_group_traces(performance, 0.0),
            build_line_trace(_("Exactly as predicted"), ends, (0, 0), GREY, "dash"),
        ],
        _("Residuals by prediction"),
        HEIGHT,
        xaxis=_build_prediction_axis(terms),
        yaxis=_build_residual_axis(terms),
    )


def plot_residual_histogram(performance: RegressionPerformance, terms: Terminology) -> Chart:
    edges, shares, _outside_count = performance.residual_histogram
    trace = {"type": "bar", "x": (edges[1:] + edges[:-1]) / 2, "y": shares, "marker": {"color": BLUE}}
    return build_chart(
        [trace],
        _("Distribution of the residuals"),
        HEIGHT,
        xaxis=_build_residual_axis(terms),
        yaxis=build_axis(_("Share of rows"), **PERCENT_FORMAT),
        bargap=0.05,
    )


def plot_deciles(performance: RegressionPerformance, terms: Terminology) -> Chart:
    table = curves.compute_deciles(performance.ranking, performance.has_shares)
    traces = [
        {"type": "bar", "name": escape_label(name), "x": table.index, "y": table[column], "marker": {"color": colour}}
        for name, column, colour in ((_("Actual"), "rate", ORANGE), (_("Predicted"), "score", GREY))
    ]
    return build_chart(
        traces,
        _("{rate} by decile", rate=terms.rate_title),
        HEIGHT,
        xaxis=build_axis(_("Decile, highest predictions first"), dtick=1),
        yaxis=_build_target_axis(terms.rate_title, terms),
    )


def plot_gains(performance: RegressionPerformance, terms: Terminology) -> Chart:
    """Return the share of the target's total by depth. It needs `performance.has_shares`."""
    depths, totals = curves.compute_gains_curve(performance.ranking)
    return build_chart(
        [build_line_trace(_("Model"), np.append(0, depths), np.append(0, totals / totals[-1])), build_chance_trace()],
        _("Gains: how much of the total the top rows hold"),
        HEIGHT,
        xaxis=build_depth_axis(),
        yaxis=build_axis(_("Share of the total {target}", target=terms.target_label), **PERCENT_FORMAT),
    )
