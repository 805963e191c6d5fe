"""Bar, line and scatter charts as native Excel charts, with their data on a separate sheet."""

import html
import re
from typing import Any

from ..explain.palette import PALETTE
from .blocks import Chart
from .charts.base import escape_label

MAX_CELL_LENGTH = 32_767  # Excel's limit for a cell


def write_text(sheet: Any, row: int, column: int, text: str, format: Any) -> None:
    """Write `text` as a literal string, truncated to Excel's limit.

    XlsxWriter copies a string between <r> and </r> into the file as XML, so that one is written in fragments.
    """
    if len(text) > MAX_CELL_LENGTH:
        text = text[: MAX_CELL_LENGTH - 1] + "…"
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *([format] if format else []))
    elif text:
        sheet.write_string(row, column, text, format)
    else:
        sheet.write_blank(row, column, None, format)


def build_excel_chart(workbook: Any, sheet_name: str, block: Chart) -> Any | None:
    """Write the data of `block` to the sheet `sheet_name`, and return an XlsxWriter chart of it.

    Returns None for a figure that has no Excel equivalent, such as a heat map.
    """
    traces, layout = block.figure["data"], block.figure["layout"]
    kinds = {(trace.get("type", "scatter"), trace.get("orientation", "v")) for trace in traces}
    is_simple = all(
        trace.get("x") and trace.get("y") and not {"xaxis", "yaxis", "base"} & trace.keys() for trace in traces
    )
    if len(kinds) != 1 or not is_simple or not kinds <= {("bar", "v"), ("bar", "h"), ("scatter", "v")}:
        return None
    is_bar_chart, is_horizontal = kinds != {("scatter", "v")}, kinds == {("bar", "h")}
    category_axis, value_axis = ("y", "x") if is_horizontal else ("x", "y")
    axes = layout[f"{category_axis}axis"], layout[f"{value_axis}axis"]
    ticks = dict(zip(axes[0].get("tickvals", ()), axes[0].get("ticktext", ()), strict=False)) if is_bar_chart else {}
    # Excel's bars share one list of categories.
    categories = list(dict.fromkeys(category for trace in traces for category in trace[category_axis]))
    is_line_chart = not is_bar_chart and axes[0].get("type") == "category"
    coordinates = (value for trace in traces for value in trace["y"] + ([] if is_line_chart else trace["x"]))
    if not is_bar_chart and any(isinstance(value, str) for value in coordinates):
        return None

    sheet = workbook.get_worksheet_by_name(sheet_name) or workbook.add_worksheet(sheet_name)
    sheet.set_column(0, 500, 20)
    first_column = 0 if sheet.dim_colmax is None else sheet.dim_colmax + 2
    _write_column(sheet, first_column, [escape_label(block.title), *(_get_axis_title(axis) for axis in axes)])
    stacked = {"subtype": "stacked"} if layout.get("barmode") in ("stack", "relative") else {}
    bar_options = {"type": "bar" if is_horizontal else "column"} | stacked
    chart = workbook.add_chart(bar_options if is_bar_chart else {"type": "line" if is_line_chart else "scatter"})
    for index, trace in enumerate(traces):
        labels, values = trace[category_axis], trace[value_axis]
        if is_bar_chart:
            heights = dict(zip(labels, values, strict=True))
            labels, values = (
                [ticks.get(category, category) for category in categories],
                [heights.get(category) for category in categories],
            )
        column = first_column + 1 + 2 * index
        _write_column(sheet, column, [_get_axis_title(axes[0]), *labels])
        _write_column(sheet, column + 1, [trace.get("name") or _get_axis_title(axes[1]), *values])
        ranges = {
            "name": [sheet_name, 0, column + 1],
            "categories": [sheet_name, 1, column, len(labels), column],
            "values": [sheet_name, 1, column + 1, len(labels), column + 1],
        }
        chart.add_series(ranges | _build_series_options(trace, PALETTE[index % len(PALETTE)], is_bar_chart))
    for row, (axis, set_axis) in enumerate(
        zip(axes, (chart.set_x_axis, chart.set_y_axis)[:: -1 if is_horizontal else 1], strict=True), 1
    ):
        set_axis(_build_axis_options(axis, [sheet_name, row, first_column], has_gridlines=row == 2))
    chart.set_title({"none": True})
    chart.set_legend({"position": "top"} if layout["showlegend"] else {"none": True})
    return chart


def _write_column(sheet: Any, column: int, values: list[Any]) -> None:
    for row, value in enumerate(values):
        if isinstance(value, str):
            write_text(sheet, row, column, html.unescape(re.sub("<[^>]*>", " ", value)).strip(), None)
        elif value is not None:
            sheet.write_number(row, column, value)


def _get_axis_title(axis: dict[str, Any]) -> str:
    title = axis.get("title") or ""
    return title if isinstance(title, str) else title.get("text", "")


def _build_series_options(trace: dict[str, Any], default: str, is_bar_chart: bool) -> dict[str, Any]:
    trace_colour = trace.get("marker", {}).get("color") or trace.get("line", {}).get("color")
    colour = trace_colour if isinstance(trace_colour, str) and trace_colour.startswith("#") else default
    if is_bar_chart:
        points = (
            [{"fill": {"color": point_colour}} for point_colour in trace_colour]
            if isinstance(trace_colour, list)
            else []
        )
        return {"fill": {"color": colour}, "points": points, "gap": 40}
    mode = trace.get("mode", "lines")
    marker = {"type": "circle", "size": 5, "fill": {"color": colour}, "border": {"none": True}}
    return {
        "line": {"color": colour, "width": 1.75} if "lines" in mode else {"none": True},
        "marker": marker if "markers" in mode else {"type": "none"},
    }


def _build_axis_options(axis: dict[str, Any], title_cell: list[Any], has_gridlines: bool) -> dict[str, Any]:
    low, high = axis.get("range") or (None, None)
    return {
        "name": title_cell if _get_axis_title(axis) else None,
        "num_format": "0%" if "%" in axis.get("tickformat", "") else "General",
        "max": 1 if "%" in axis.get("tickformat", "") and 1 <= (high or 0) < 1.1 else None,
        "reverse": axis.get("autorange") == "reversed" or (low is not None and high is not None and low > high),
        "major_gridlines": {"visible": has_gridlines, "line": {"color": "#E6DCD1"}},
    }
