"""Charts with the periods on the horizontal axis."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import pandas as pd

from ...evaluation.drift import LARGE_PSI, MODERATE_PSI
from ...explain.palette import BLUE, GREY, ORANGE, PALETTE
from ..blocks import Chart
from .base import build_chart, escape_label
from .evaluation import PERCENT_FORMAT, build_line_trace

HEIGHT = 240
_MAX_NAME_LENGTH = 30
_MAX_TICK_COUNT = 6  # more labels would be rotated


def _list_labels(values: pd.Series) -> list[str]:
    return list(map(escape_label, values.index))


def _build_period_chart(traces: list[dict[str, Any]], title: str, value_axis: Mapping[str, Any]) -> Chart:
    period_count = max((len(trace["x"]) for trace in traces), default=0)
    period_axis = {"type": "category", "tickmode": "linear", "dtick": max(ceil(period_count / _MAX_TICK_COUNT), 1)}
    return build_chart(traces, title, HEIGHT, xaxis=period_axis, yaxis=dict(value_axis), hovermode="x")


def build_period_trace(name: str, values: pd.Series, colour: str = ORANGE, dash: str = "solid") -> dict[str, Any]:
    name = name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"
    trace = build_line_trace(name, _list_labels(values), values.to_numpy(), colour, dash)
    return trace | {"mode": "lines+markers", "marker": {"size": 6 if dash == "solid" else 4}}


def add_intervals(trace: dict[str, Any], low: pd.Series, high: pd.Series) -> dict[str, Any]:
    bars = {"array": high.to_numpy() - trace["y"], "arrayminus": trace["y"] - low.to_numpy()}
    return trace | {"error_y": bars | {"thickness": 1, "width": 2}}


def plot_lines(traces: list[dict[str, Any]], title: str, is_percent: bool = False) -> Chart:
    """Return a chart of those of `traces`, from `build_period_trace`, that have a value."""
    traces = [trace for trace in traces if not pd.isna(trace["y"]).all()] or traces[:1]
    axis = PERCENT_FORMAT if is_percent else {"tickformat": ",.12~r", "hoverformat": ",.3r"}
    return _build_period_chart(traces, title, {"rangemode": "tozero", **axis})


def plot_volume(row_counts: pd.Series, title: str) -> Chart:
    trace = {"type": "bar", "name": title, "x": _list_labels(row_counts), "y": row_counts.to_numpy()}
    return _build_period_chart([trace | {"marker": {"color": BLUE}}], title, {"tickformat": ",d"})


def plot_psi(series: Mapping[str, pd.Series], title: str) -> Chart:
    """Return a line for each of `series`, by name, with the conventional thresholds."""
    traces = [
        build_period_trace(name, values, colour)
        for (name, values), colour in zip(series.items(), PALETTE, strict=False)
    ]
    chart = _build_period_chart(traces, title, {"rangemode": "tozero", "hoverformat": ".3f"})
    line = {"color": GREY, "width": 1, "dash": "dash"}
    chart.figure["layout"]["shapes"] = [
        {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": threshold, "y1": threshold, "line": line}
        for threshold in (MODERATE_PSI, LARGE_PSI)
    ]
    return chart
