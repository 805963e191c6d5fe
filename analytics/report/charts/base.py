"""The layout that all charts share. Charts are dictionaries, which are much faster to build than Plotly objects."""

import html
from typing import Any

from pydantic_core import to_jsonable_python

from ...explain.palette import PALETTE
from ..blocks import Chart


def escape_label(text: object) -> str:
    """Escape `text` for a Plotly label, which would otherwise parse it as HTML, a template or TeX."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def _estimate_margins(layout: dict[str, Any]) -> dict[str, int]:
    """Return margins in pixels that usually hold the labels. Plotly draws a chart again to widen one that does not."""
    has_x_title, has_y_title = (bool(layout[axis].get("title")) for axis in ("xaxis", "yaxis"))
    return {
        "l": 84 if has_y_title else 52,
        "r": 20,
        "t": 44 if layout["showlegend"] else 10,
        "b": 62 if has_x_title else 32,
    }


def build_chart(traces: list[dict[str, Any]], title: str = "", height: int = 320, **layout: Any) -> Chart:
    """Return a chart of `traces`, which may hold arrays; `layout` overrides the default layout.

    `height` is in pixels. Pass users' text in `traces` and `layout` through `escape_label`.
    """
    full_layout = {
        "height": height,
        "colorway": PALETTE,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "showlegend": len(traces) > 1,
    } | layout
    for axis in ("xaxis", "yaxis"):
        full_layout[axis] = {"automargin": True, "exponentformat": "none"} | layout.get(axis, {})
    full_layout["margin"] = _estimate_margins(full_layout) | layout.get("margin", {})
    figure = to_jsonable_python(
        {"data": traces, "layout": full_layout}, fallback=lambda array: array.tolist(), inf_nan_mode="null"
    )
    return Chart(title=title, figure=figure)
