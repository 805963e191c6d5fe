"""A report as an Excel workbook: a sheet per step, numeric cells for numbers, and text that is never a formula."""

import io
import re
import struct
from collections.abc import Iterable
from itertools import accumulate
from math import ceil, isfinite
from typing import Any

import xlsxwriter
from rich.cells import cell_len

from ..export.dot import render_dot
from ..messages import _, speaking
from .blocks import Block, Cell, Chart, Drawing, Figures, Format, Grid, PointsCard, Section, Text
from .content import Report
from .numbers import MIN_P_VALUE, format_cell
from .workbook_charts import MAX_CELL_LENGTH, build_excel_chart, write_text

_PAGE_WIDTH, _MAX_COLUMN_WIDTH, _MIN_COLUMN_WIDTH = 110, 70, 12  # in characters
_LINE_HEIGHT, _MAX_ROW_HEIGHT = 15, 409  # in points
_ROW_PIXELS, _MAX_IMAGE_PIXELS = 20, 1400
_STYLES: frozendict[str, dict[str, Any]] = frozendict(
    {
        "title": {"bold": True, "font_size": 15, "font_color": "#B04505"},
        "heading": {"bold": True, "font_size": 12},
        "lead": {"bg_color": "#FDEEDD"},
        "warning": {"bg_color": "#FFF4CC"},
        "alert": {"bold": True, "font_color": "#B3261E", "bg_color": "#FBE9E7"},
        "note": {"font_color": "#6B5F56"},
        "body": {},
        "head": {"bold": True, "bg_color": "#F3ECE4", "bottom": 1, "bottom_color": "#B8AA9C"},
        "cell": {"bottom": 1, "bottom_color": "#E6DCD1"},
    }
)


def to_workbook(report: Report) -> bytes:
    """Render `report`, from `content.report`, as the bytes of an .xlsx file in the report's language."""
    file = io.BytesIO()
    with speaking(report.language), xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        context = _WorkbookContext(workbook, report.sections)
        for index, section in enumerate(report.sections):
            sheet = _SheetWriter(context, section)
            sheet.write_paragraph(section.title if index else report.title, "title")
            if not index:
                sheet.write_paragraph(f"Ponkan · {report.table_name} · {report.date}", "note")
            for block in section.blocks:
                sheet.write_block(block)
    return file.getvalue()


class _WorkbookContext:
    """The workbook, its worksheets by step, and a cache of cell formats."""

    def __init__(self, workbook: Any, sections: Iterable[Section]) -> None:
        self.workbook = workbook
        self.sheets = {section.step: workbook.add_worksheet(section.title[:31]) for section in sections}
        self._formats: dict[tuple[str, str, str], Any] = {}

    def get_format(self, style: str, number_format: str, align: str = "left") -> Any:
        key = style, number_format, align
        if key not in self._formats:
            shared = {"num_format": number_format, "align": align, "valign": "top", "text_wrap": True, "indent": 1}
            self._formats[key] = self.workbook.add_format(shared | _STYLES[style])
        return self._formats[key]


class _SheetWriter:
    """Writes one section's blocks from top to bottom; `row` is the next free row."""

    def __init__(self, context: _WorkbookContext, section: Section) -> None:
        self.context, self.sheet, self.row = context, context.sheets[section.step], 0
        self.widths = _compute_column_widths(section.blocks)
        for index, width in enumerate(self.widths):
            self.sheet.set_column(index, index, width)
        self.sheet.hide_gridlines(2)
        self.sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1, 0)

    def write_block(self, block: Block) -> None:
        self.row += 1
        match block:
            case Text():
                self.write_paragraph(block.text, block.style)
            case Figures():
                self._write_figures(block)
            case Grid():
                self._write_grid(block)
            case PointsCard():  # the grid that follows has its lines
                self.row -= 1
            case Chart():
                self._write_chart(block)
            case Drawing():
                self._write_drawing(block)

    def write_paragraph(self, text: str, style: str) -> None:
        """Write each line of `text` in a merged row of the page's width. `style` is a key of `_STYLES`."""
        spans = enumerate(accumulate(self.widths))
        last, width = next((last, width) for last, width in spans if last and width >= _PAGE_WIDTH)
        format, scale = self.context.get_format(style, "General"), _STYLES[style].get("font_size", 11) / 11
        for line in re.findall(f".{{1,{MAX_CELL_LENGTH}}}", text):
            self.sheet.merge_range(self.row, 0, self.row, last, "", format)
            write_text(self.sheet, self.row, 0, line, format)
            self._finish_row([line], [width], scale)

    def _finish_row(self, texts: Iterable[str], widths: Iterable[int], scale: float = 1) -> None:
        """Set the row's height to fit `texts` wrapped at `widths`, and advance. Not every program auto-fits."""
        line_count = max(ceil(scale * cell_len(text) / (width - 3)) for text, width in zip(texts, widths, strict=False))
        self.sheet.set_row(self.row, min(_MAX_ROW_HEIGHT, max(line_count, 1) * scale * _LINE_HEIGHT + 3))
        self.row += 1

    def _write_comment(self, column: int, help: str) -> None:
        if help:
            self.sheet.write_comment(self.row, column, help, {"x_scale": 2.2, "y_scale": 1.2})

    def _write_cell(self, column: int, value: Cell, format: Format, align: str = "", style: str = "cell") -> None:
        align = align or _get_alignment(format)
        if isinstance(value, int | float) and isfinite(value):
            value = max(value, MIN_P_VALUE) if format == "p" else value
            cell_format = self.context.get_format(style, _choose_number_format(value, format), align)
            self.sheet.write_number(self.row, column, value, cell_format)
        else:
            cell_format = self.context.get_format(style, "General", align)
            write_text(self.sheet, self.row, column, _format_cell_text(value, format), cell_format)

    def _write_figures(self, block: Figures) -> None:
        for item in block.items:
            self._write_cell(0, item.label, "text")
            self._write_comment(0, item.help)
            self._write_cell(1, item.value, item.format, "left")
            write_text(self.sheet, self.row, 2, item.detail, None)
            self.row += 1

    def _write_grid(self, block: Grid) -> None:
        self.write_paragraph(block.title, "heading")
        for index, column in enumerate(block.columns):
            style = self.context.get_format("head", "General", _get_alignment(column.format))
            write_text(self.sheet, self.row, index, column.label, style)
            self._write_comment(index, column.help)
        self._finish_row((column.label for column in block.columns), self.widths)
        for row_index, cells in enumerate(block.rows):
            row_style = "alert" if row_index in block.alert_rows else "cell"
            for index, (value, column) in enumerate(zip(cells, block.columns, strict=True)):
                self._write_cell(index, value, column.format, style=row_style)
            self._finish_row((value if isinstance(value, str) else "" for value in cells), self.widths)

    def _write_chart(self, block: Chart) -> None:
        if chart := build_excel_chart(self.context.workbook, _("Chart data"), block):
            self.write_paragraph(block.title, "heading")
            height = block.figure["layout"]["height"] + 40
            chart.set_size({"width": 760, "height": height})
            self.sheet.insert_chart(self.row, 0, chart)
            self.row += ceil(height / _ROW_PIXELS)
        else:
            self.row -= 1

    def _write_drawing(self, block: Drawing) -> None:
        image = render_dot(block.dot, "png")
        width, height = struct.unpack_from(">II", image, 16)
        scale = min(1, _MAX_IMAGE_PIXELS / width)
        options = {"image_data": io.BytesIO(image), "x_scale": scale, "y_scale": scale, "description": _("Tree")}
        self.sheet.insert_image(self.row, 0, "tree.png", options)
        self.row += ceil(scale * height / _ROW_PIXELS)


def _get_alignment(format: Format) -> str:
    return "left" if format in ("text", "bars") else "right"


def _choose_number_format(value: float, format: Format) -> str:
    """Return the Excel number format that shows `value` with the digits that `format_cell` gives it."""
    text = format_cell(value, format)
    if "e" in text:
        return "0.0E+00" if format == "p" else "0.00E+00"
    decimals = re.sub(r"\d", "0", "".join(re.findall(r"\.\d+", text)))
    return f"#,##0{decimals}{'%' * (format == 'percent')}"


def _format_cell_text(value: Cell, format: Format) -> str:
    if isinstance(value, list):
        max_height = max(value, default=0) or 1
        return "".join("▁▂▃▄▅▆▇█"[round(7 * height / max_height)] for height in value)
    return "" if value is None else format_cell(value, format)


def _compute_column_widths(blocks: Iterable[Block]) -> list[int]:
    """Return widths that fit every grid in `blocks` and sum to at least `_PAGE_WIDTH`."""
    widths = [_MIN_COLUMN_WIDTH] * 2
    for block in blocks:
        if isinstance(block, Figures):
            widths[0] = max([widths[0], *(cell_len(item.label) + 4 for item in block.items)])
        elif isinstance(block, Grid):
            widths += [_MIN_COLUMN_WIDTH] * (len(block.columns) - len(widths))
            for index, column in enumerate(block.columns):
                max_length = max(
                    (cell_len(_format_cell_text(row[index], column.format)) for row in block.rows[:200]), default=0
                )
                max_length = max_length * 3 // 2 if column.format == "bars" else max_length
                widths[index] = max(widths[index], max_length + 4, min(cell_len(column.label) + 5, 22))
    widths = [min(width, _MAX_COLUMN_WIDTH) for width in widths]
    return widths + [_MIN_COLUMN_WIDTH] * ceil((_PAGE_WIDTH - sum(widths)) / _MIN_COLUMN_WIDTH)
