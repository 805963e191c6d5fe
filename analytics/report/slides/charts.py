"""Native charts, each with an embedded workbook that holds its data."""

import io
from itertools import cycle
from typing import Any

import xlsxwriter
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
)
from pptx.enum.dml import MSO_LINE, MSO_THEME_COLOR
from pptx.oxml.xmlchemy import OxmlElement
from pptx.shapes.placeholder import ChartPlaceholder
from pptx.util import Pt

from ..findings import ChartData
from ..workbook_charts import write_text
from .slide_writer import get_area, set_description, set_fill, write_paragraphs
from .template import ACCENT, DANGER, NEUTRAL, TEXT, get_language_tag
from .text_fitting import Paragraph, sanitize_text, truncate_paragraph, truncate_text

_FONT_SIZE, _TITLE_SIZE = 12, 13
_LINE_COLOURS = (ACCENT, NEUTRAL, MSO_THEME_COLOR.ACCENT_2, MSO_THEME_COLOR.ACCENT_5, TEXT, DANGER)
_LABEL_SHARE = 0.4  # of a bar chart's width, the most that its category labels take


class _LiteralChartData(CategoryChartData):
    """Chart data whose workbook holds literal strings. python-pptx's own writes a label such as "=1+2" as a formula."""

    @property
    def xlsx_blob(self) -> bytes:
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
            sheet = workbook.add_worksheet()
            sheet.set_column(0, len(self), 24)
            for row, category in enumerate(self.categories, 1):
                write_text(sheet, row, 0, category.label, None)
            for column, series in enumerate(self, 1):
                write_text(sheet, 0, column, series.name, None)
                sheet.write_column(1, column, series.values, workbook.add_format({"num_format": self.number_format}))
        return file.getvalue()


def _list_values(data: ChartData) -> list[float]:
    return [value for values in data.series.values() for value in values if value is not None]


def _choose_number_format(data: ChartData) -> str:
    largest = max(map(abs, _list_values(data)), default=0)
    if data.format == "percent":
        return "0.0%" if largest >= 0.02 else "0.00%"
    return "#,##0" if largest >= 1000 else "0.0" if largest >= 10 else "0.00" if largest >= 0.1 else "0.0000"


def _insert_chart(placeholder: Any, kind: XL_CHART_TYPE, data: ChartData, labels: list[str]) -> Any:
    """Replace `placeholder` with a chart of `data` whose categories are `labels`, and return the chart."""
    width = get_area(placeholder).width
    chart_data = _LiteralChartData(_choose_number_format(data))
    chart_data.categories = labels
    for name, values in data.series.items():
        chart_data.add_series(sanitize_text(name), values)
    frame = ChartPlaceholder(placeholder.element, placeholder._parent).insert_chart(kind, chart_data)
    set_description(frame, data.title)
    chart = frame.chart
    chart.font.size, chart.font.color.theme_color = Pt(_FONT_SIZE), TEXT
    chart.font._element.set("lang", get_language_tag())
    chart.has_legend = False
    title = truncate_paragraph(Paragraph(sanitize_text(data.title), is_bold=True), 0.8 * width, _TITLE_SIZE, 2)
    write_paragraphs(chart.chart_title.text_frame, [title], _TITLE_SIZE)
    chart.category_axis.format.line.color.theme_color = NEUTRAL
    chart.category_axis.tick_label_position = XL_TICK_LABEL_POSITION.LOW
    chart.value_axis.has_major_gridlines = False
    if min(_list_values(data), default=0) >= 0:
        chart.value_axis.minimum_scale = 0
    return chart


def add_bar_chart(placeholder: Any, data: ChartData) -> None:
    """Replace `placeholder` with horizontal bars of the one series in `data`, labelled with their values."""
    area = get_area(placeholder)
    line_count = 2 if area.height / len(data.labels) > 45 else 1
    labels = [
        truncate_text(sanitize_text(label), _LABEL_SHARE * area.width / _FONT_SIZE, line_count) for label in data.labels
    ]
    chart = _insert_chart(placeholder, XL_CHART_TYPE.BAR_CLUSTERED, data, labels)
    chart.category_axis.reverse_order = True
    chart.value_axis.visible = False
    [plot] = chart.plots
    [series] = plot.series
    plot.gap_width, plot.vary_by_categories, series.invert_if_negative = 60, False, False
    set_fill(series.format.fill, NEUTRAL)
    for index in data.highlighted:
        set_fill(series.points[index].format.fill, ACCENT)
    series.data_labels.show_value, series.data_labels.position = True, XL_LABEL_POSITION.OUTSIDE_END
    series.data_labels.number_format = _choose_number_format(data)


def add_line_chart(placeholder: Any, data: ChartData) -> Any:
    """Replace `placeholder` with a line for each series of `data`, and return the chart."""
    chart = _insert_chart(placeholder, XL_CHART_TYPE.LINE_MARKERS, data, list(map(sanitize_text, data.labels)))
    if len(data.series) > 1:
        chart.has_legend = True
        chart.legend.position, chart.legend.include_in_layout = XL_LEGEND_POSITION.BOTTOM, False
    axis = chart.value_axis
    axis.tick_labels.number_format = _choose_number_format(data)
    axis.format.line.fill.background()
    axis.has_major_gridlines = True
    set_fill(axis.major_gridlines.format.line.fill, NEUTRAL, 0.7)
    chart.category_axis.tick_labels.font.size = Pt(10)
    if data.category_title:
        title = Paragraph(sanitize_text(data.category_title))
        write_paragraphs(chart.category_axis.axis_title.text_frame, [title], _FONT_SIZE)
    for series, colour in zip(chart.plots[0].series, cycle(_LINE_COLOURS), strict=False):
        series.smooth, series.marker.style, series.marker.size = False, XL_MARKER_STYLE.CIRCLE, 5
        series.format.line.color.theme_color, series.format.line.width = colour, Pt(2.5)
        set_fill(series.marker.format.fill, colour)
    return chart


def add_gains_chart(placeholder: Any, data: ChartData) -> None:
    """Replace `placeholder` with the two series of `data` as lines: the model, and a random selection."""
    chart = add_line_chart(placeholder, data)
    axis = chart.value_axis
    axis.maximum_scale, axis.tick_labels.number_format = 1, "0%"
    axis._element.append(OxmlElement("c:crossBetween"))  # the lines start on the axis
    axis._element[-1].set("val", "midCat")
    axis.major_unit = 0.2
    model, baseline = chart.plots[0].series
    model.marker.style = baseline.marker.style = XL_MARKER_STYLE.NONE
    baseline.format.line.dash_style = MSO_LINE.DASH
