"""The chart beside the size control."""

import numpy as np

from analytics.evaluation.size_curve import SizeCurve
from analytics.explain.palette import BLUE, GREY, ORANGE
from analytics.messages import _
from analytics.report.blocks import Chart, Text
from analytics.report.charts.base import build_chart
from analytics.study.study import Study

CHART_HEIGHT = 140


def describe_size_chart(study: Study, curve: SizeCurve) -> list[Text]:
    """Return notes on what the current model has and `curve` lacks."""
    notes = []
    if any(study.edited.applied):
        notes.append(_("The chart does not apply to the edited tree: it shows the trees without your edits."))
    if study.model.cutoff is not None and curve.measure == "accuracy":
        notes.append(_("The chart's accuracy is without the cut-off."))
    return [Text(text=note, style="note") for note in notes]


def build_size_chart(study: Study, curve: SizeCurve, labels: list[str]) -> Chart:
    """Return size and quality at each point of `curve`, with `labels` as ticks and the current model's bar marked."""
    table = curve.table
    # An automatic or typed size can lie between two points, and then has no bar.
    is_current = (table["leaves"] == study.model.size) & (not any(study.edited.applied))
    distances = (table["size"] - study.fit.size).abs()[is_current]
    current_index = distances.idxmin() if len(distances) else None
    unit = {"rule_set": _("Rules"), "scorecard": _("Lines")}.get(study.model.first_member.kind, _("Leaves"))
    indices = np.arange(len(table))
    leaves = {
        "type": "bar",
        "name": unit if len(study.model.predictor.members) == 1 else _("{unit}, all trials", unit=unit),
        "x": indices,
        "y": table["leaves"],
        "marker": {"color": [ORANGE if index == current_index else GREY for index in indices], "opacity": 0.55},
        "hovertemplate": "%{y:,}",
    }
    quality = {
        "type": "scatter",
        "name": str(curve.measure_name),
        "x": indices,
        "y": table["quality"],
        "yaxis": "y2",
        "line": {"color": BLUE},
        "marker": {
            "symbol": ["star" if size == curve.pick else "circle" for size in table["size"]],
            "size": [13 if size == curve.pick else 5 for size in table["size"]],
        },
        "error_y": {"array": table["standard_error"], "thickness": 1, "width": 2},
        "hovertemplate": "%{y:.3f}",
    }
    return build_chart(
        [leaves, quality],
        height=CHART_HEIGHT,
        margin={"l": 0, "r": 0, "t": 22, "b": 0},
        hovermode="x unified",
        xaxis={
            "tickvals": indices,
            "ticktext": labels,
            "fixedrange": True,
            "tickfont": {"size": 9},
            "tickangle": 0,
            "autorange": "reversed" if study.size_setting in ("max_leaves", "max_terms") else True,
        },
        yaxis={"showgrid": False, "fixedrange": True, "nticks": 4},
        yaxis2={
            "overlaying": "y",
            "side": "right",
            "showgrid": False,
            "automargin": True,
            "fixedrange": True,
            "tickmode": "auto",
            "tickformat": ".3~f",
            "nticks": 4,
            "tickfont": {"color": BLUE},
        },
    )
