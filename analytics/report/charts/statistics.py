"""Charts for screening and the tests. They draw summaries only, never rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...explain.palette import BLUE, GREY, ORANGE, assign_class_colours
from ...messages import _
from ...stats.correlation import Correlation
from ...stats.profile import Profile
from ..blocks import Chart, Format
from ..numbers import format_cell, format_interval, format_number, format_percent
from .base import build_chart, escape_label

_MAX_LABEL_LENGTH = 26
_NUMBER_TICKS = ",~f"  # without it, Plotly writes 0.00005 as 50µ
# Translucent near zero, so that they suit a light and a dark page.
_SEQUENTIAL_SCALE = [[0, "rgba(0,114,178,0.06)"], [1, "rgba(0,114,178,1)"]]
_DIVERGING_SCALE = [[0, "rgba(86,180,233,0.9)"], [0.5, "rgba(153,153,153,0.08)"], [1, "rgba(230,159,0,0.9)"]]


def _truncate_label(text: object) -> str:
    text = str(text)
    return escape_label(text if len(text) <= _MAX_LABEL_LENGTH else text[: _MAX_LABEL_LENGTH - 1] + "…")


def _build_category_axis(labels: Iterable[object], title: object = "", is_reversed: bool = False) -> dict[str, Any]:
    """Return an axis with `labels` as ticks at 0, 1, 2 and so on.

    On a category axis, Plotly would parse "007" as a number and merge labels that are equal after truncation.
    """
    names = [_truncate_label(label) for label in labels]
    span = [-0.5, len(names) - 0.5]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": names,
        "range": span[::-1] if is_reversed else span,
        "title": {"text": _truncate_label(title)},
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }


def plot_effects(fields: pd.DataFrame, title: str) -> Chart:
    """Plot a bar for each row of the screening table `fields`."""
    kept, important = fields["keep"].to_numpy(), fields["important"].to_numpy()
    kinds = [(_("Important"), kept & important, BLUE), (_("Weak"), kept & ~important, "#9ECAE9")]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "y": np.flatnonzero(mask),
            "x": fields["effect"][mask].to_numpy(),
            "marker": {"color": colour},
            "texttemplate": "%{x:.2f}",
            "textposition": "outside",
            "cliponaxis": False,
            "hovertext": [escape_label(name) for name in fields.index[mask]],
            "hoverinfo": "text",
            "width": 0.75,
        }
        for name, mask, colour in [*kinds, (_("Dropped"), ~kept, GREY)]
        if mask.any()
    ]
    axis_range = [0, max(0.1, 1.12 * fields["effect"].max())]
    return build_chart(
        traces,
        title,
        height=100 + 19 * len(fields),
        barmode="overlay",
        showlegend=True,
        xaxis={"title": {"text": _("Effect")}, "range": axis_range},
        yaxis=_build_category_axis(fields.index, is_reversed=True),
    )


def _plot_heat_map(table: pd.DataFrame, title: str, height: int, **trace: Any) -> Chart:
    hover = [
        [
            f"{escape_label(row)} × {escape_label(column)}: {format_number(value)}"
            for column, value in zip(table, values, strict=True)
        ]
        for row, values in zip(table.index, table.to_numpy().tolist(), strict=True)
    ]
    cells = {"type": "heatmap", "z": table.to_numpy().round(3), "hovertext": hover, "hoverinfo": "text"}
    return build_chart(
        [cells | {"xgap": 1, "ygap": 1, "colorbar": {"thickness": 10}} | trace],
        title,
        height,
        xaxis=_build_category_axis(table.columns, table.columns.name or ""),
        yaxis=_build_category_axis(table.index, table.index.name or "", is_reversed=True),
    )


def plot_associations(table: pd.DataFrame, title: str) -> Chart:
    return _plot_heat_map(table, title, 170 + 20 * len(table), zmin=0, zmax=1, colorscale=_SEQUENTIAL_SCALE)


def _compute_height(row_count: int) -> int:
    return max(220, 110 + 26 * row_count)


def plot_residuals(table: pd.DataFrame) -> Chart:
    limit = max(3.0, float(table.abs().max().max()))
    trace_options = {"zmin": -limit, "zmax": limit, "colorscale": _DIVERGING_SCALE, "texttemplate": "%{z:.1f}"}
    return _plot_heat_map(table, _("Adjusted residuals"), _compute_height(len(table)), **trace_options)


def plot_shares(observed: pd.DataFrame, row_totals: np.ndarray, highlighted: str | None) -> Chart:
    """Plot each row of the contingency table `observed` as shares, with the column `highlighted` in orange."""
    names = observed.columns.tolist()
    colours = assign_class_colours(len(names), names.index(highlighted) if highlighted in names else len(names) - 1)
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": _truncate_label(name),
            "x": counts / row_totals,
            "marker": {"color": colour},
            "text": [format_percent(share, 0) for share in counts / row_totals],
            "textposition": "inside",
            "textangle": 0,
            "hovertext": [format_percent(share) for share in counts / row_totals],
            "hoverinfo": "text+name",
        }
        for name, counts, colour in zip(names, observed.to_numpy().T, colours, strict=True)
    ]
    return build_chart(
        traces,
        _("Shares of {second} within each {first}", first=observed.index.name, second=observed.columns.name),
        _compute_height(len(observed)),
        barmode="stack",
        legend={"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        xaxis={"tickformat": ".0%", "range": [0, 1]},
        yaxis=_build_category_axis(observed.index, is_reversed=True),
    )


def plot_means(table: pd.DataFrame, value: str, group: str, confidence: str) -> Chart:
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": table["mean"].to_numpy(),
        "error_x": {"array": (table["high"] - table["mean"]).to_numpy(), "color": BLUE},
        "marker": {"color": BLUE, "size": 9},
        "hovertemplate": "%{x:,.4~r}<extra></extra>",
    }
    return build_chart(
        [trace],
        _("Group means with their {confidence} intervals", confidence=confidence),
        _compute_height(len(table)),
        xaxis={"title": {"text": _truncate_label(value)}, "showgrid": True, "tickformat": _NUMBER_TICKS},
        yaxis=_build_category_axis(table.index, group, is_reversed=True),
    )


def plot_profile(profile: Profile, title: str, value_title: str, format: Format) -> Chart:
    """Plot a bar with its interval for each group of `profile`, in orange if it is above the overall value."""
    groups = profile.groups
    values, lows, highs = np.array([(group.value, group.low, group.high) for group in groups]).T
    hover = [
        f"{escape_label(group.label)}: {format_cell(group.value, format)} "
        + (f"({interval})" if (interval := format_interval(group.low, group.high, format)) else "")
        for group in groups
    ]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": np.arange(len(groups)),
        "x": values,
        "marker": {"color": [ORANGE if value > profile.overall else BLUE for value in values]},
        "error_x": {"array": highs - values, "arrayminus": values - lows, "color": GREY, "thickness": 1.5},
        "hovertext": hover,
        "hoverinfo": "text",
        "width": 0.7,
    }
    # The wide interval of a tiny group would otherwise shrink every bar.
    is_scaled = np.array([group.rows for group in groups]) >= min(profile.highest.rows, profile.lowest.rows)
    extent = np.concatenate([[0], values, lows[is_scaled], highs[is_scaled]])
    position = {"x0": profile.overall, "x1": profile.overall, "y0": 0, "y1": 1, "yref": "paper"}
    line_label = _("Overall: {value}", value=format_cell(profile.overall, format))
    return build_chart(
        [bars],
        title,
        max(200, 90 + 30 * len(groups)),
        margin={"t": 24},
        shapes=[{"type": "line", "line": {"color": GREY, "dash": "dash", "width": 1.5}} | position],
        annotations=[
            {"x": profile.overall, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False, "text": line_label}
        ],
        xaxis={
            "title": {"text": escape_label(value_title)},
            "tickformat": ".3~%" if profile.is_rate else _NUMBER_TICKS,
            "range": [1.04 * float(np.nanmin(extent)), 1.04 * float(np.nanmax(extent))],
            "showgrid": True,
        },
        yaxis=_build_category_axis((group.label for group in groups), is_reversed=True),
    )


def plot_bins(labels: Sequence[str], series: Mapping[str, Floats], overall: float, title: str, format: Format) -> Chart:
    """Plot each of `series`, a rate or mean per bin, as bars side by side, with a line at `overall`."""
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": np.arange(len(labels)),
            "y": values,
            "marker": {"color": colour},
            "text": [format_cell(value, format) for value in values.tolist()],
            "textposition": "outside",
            "cliponaxis": False,
            "hoverinfo": "text+name",
        }
        for (name, values), colour in zip(series.items(), (BLUE, ORANGE), strict=False)
    ]
    position = {"x0": 0, "x1": 1, "xref": "paper", "y0": overall, "y1": overall, "layer": "below"}
    line_label = _("Overall: {value}", value=format_cell(overall, format))
    return build_chart(
        traces,
        title,
        280,
        margin={"r": 100, "t": 44},
        shapes=[{"type": "line", "line": {"color": GREY, "dash": "dash", "width": 1.5}} | position],
        annotations=[
            {"x": 1, "xref": "paper", "xanchor": "left", "y": overall, "showarrow": False, "text": line_label}
        ],
        xaxis=_build_category_axis(labels),
        yaxis={"tickformat": ".3~%" if format == "percent" else _NUMBER_TICKS, "showgrid": True},
    )


def plot_density(test: Correlation) -> Chart:
    grid = test.get_histogram()
    cells = {
        "type": "heatmap",
        "x": grid.first_edges,
        "y": grid.second_edges,
        "z": np.where(grid.counts > 0, grid.counts, np.nan).T,
        "zmin": 0,
        "colorscale": [[0, "rgba(0,114,178,0.12)"], [0.15, "rgba(0,114,178,0.4)"], _SEQUENTIAL_SCALE[-1]],
        "colorbar": {"thickness": 10, "title": {"text": _("Rows")}},
        "hoverongaps": False,
        "hovertemplate": "%{z:,}<extra></extra>",
    }
    ends = grid.first_edges[[0, -1]]
    line = {"type": "scatter", "mode": "lines", "x": ends, "y": test.predict_second(ends), "line": {"color": ORANGE}}
    return build_chart(
        [cells, line | {"hoverinfo": "skip"}],
        _("Where the rows lie, with the best straight line"),
        380,
        showlegend=False,
        xaxis={"title": {"text": _truncate_label(test.first.name)}, "range": ends, "tickformat": _NUMBER_TICKS},
        yaxis={
            "title": {"text": _truncate_label(test.second.name)},
            "range": grid.second_edges[[0, -1]],
            "tickformat": _NUMBER_TICKS,
        },
    )
