"""Text, figures and tables on one slide, sized so that they do not overflow."""

import re
from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.oxml.xmlchemy import OxmlElement
from pptx.shapes.placeholder import TablePlaceholder
from pptx.util import Pt

from ..blocks import Figure, Grid
from ..numbers import format_cell
from .template import (
    BODY_SIZE,
    CAPTION_SIZE,
    DANGER,
    DARK_ACCENT,
    MUTED,
    SURFACE,
    TEXT,
    WHITE,
    Layout,
    Placeholder,
    Rectangle,
    get_language_tag,
)
from .text_fitting import (
    PARAGRAPH_GAP,
    Paragraph,
    fit_paragraphs,
    measure_height,
    measure_text,
    sanitize_text,
    truncate_paragraph,
)

MIN_SIZE = 10  # of a font, in points
BODY_SIZES = range(MIN_SIZE, BODY_SIZE + 1)

_TABLE_SIZES = range(MIN_SIZE, 15)
MARGIN_X, MARGIN_Y = 6, 3  # in a cell or a box
_FIGURE_GAP = 12
_MAX_CELL_LINE_COUNT = 8
_MAX_NARROW_COLUMN_WIDTH = 13  # in ems
_LATIN_WORD = re.compile("[!-~]+")
_HAN = re.compile("[\u3400-\u9fff]")


class TableLayout(NamedTuple):
    cells: list[list[Paragraph]]  # truncated to fit, with the header row first
    font_size: int
    widths: list[float]
    heights: list[float]


def get_area(shape: Any) -> Rectangle:
    return Rectangle(shape.left.pt, shape.top.pt, shape.width.pt, shape.height.pt)


def set_area(shape: Any, area: Rectangle) -> None:
    shape.left, shape.top, shape.width, shape.height = area.to_lengths()


def set_fill(fill: Any, colour: MSO_THEME_COLOR, brightness: float = 0) -> None:
    fill.solid()
    fill.fore_color.theme_color, fill.fore_color.brightness = colour, brightness


def set_description(shape: Any, text: str) -> None:
    """Set the alternative text of `shape`, for screen readers."""
    shape.element.xpath(".//p:cNvPr")[0].set("descr", sanitize_text(text))


def write_paragraphs(
    frame: Any, paragraphs: Sequence[Paragraph], size: float, gap: float = 0, align: PP_ALIGN | None = None
) -> None:
    """Write sanitized `paragraphs` into the empty text `frame`, with `gap` ems between them."""
    for index, paragraph in enumerate(paragraphs):
        element = frame.add_paragraph() if index else frame.paragraphs[0]
        element.alignment, element.space_before = align, Pt(size * gap if index else 0)
        if not paragraph.has_bullet:
            properties = element._p.get_or_add_pPr()
            properties.attrib.update({"marL": "0", "indent": "0"})
            properties.append(OxmlElement("a:buNone"))
        run = element.add_run()
        run.text, run.font.size, run.font.bold = paragraph.text, Pt(size * paragraph.scale), paragraph.is_bold or None
        run.font._element.set("lang", "zh-CN" if _HAN.search(paragraph.text) else get_language_tag())
        if not paragraph.text:  # an empty run has no effect, so the default size would set the line's height
            element._p.get_or_add_endParaRPr().set("sz", str(run.font.size.centipoints))
        if paragraph.colour is not None:
            run.font.color.theme_color = paragraph.colour


class SlideWriter:
    """Appends a slide to `presentation`. The speaker notes get the whole of any text that had to be truncated."""

    def __init__(self, presentation: Any, layout: Layout) -> None:
        self.slide = presentation.slides.add_slide(presentation.slide_layouts[layout])

    def get_placeholder(self, index: Placeholder) -> Any:
        return self.slide.placeholders[index]

    def add_note(self, text: str) -> None:
        frame = self.slide.notes_slide.notes_text_frame
        (frame.add_paragraph() if frame.text else frame.paragraphs[0]).text = sanitize_text(text)

    def _add_truncated_text_to_notes(self, paragraphs: Sequence[Paragraph], fitted: Sequence[Paragraph]) -> None:
        for paragraph in paragraphs:
            if paragraph not in fitted:
                self.add_note(paragraph.text)

    def write_text(
        self,
        shape: Any,
        paragraphs: Sequence[Paragraph],
        sizes: range = BODY_SIZES,
        gap: float = PARAGRAPH_GAP,
        align: PP_ALIGN | None = None,
    ) -> None:
        """Write `paragraphs` into `shape`, at the largest of `sizes` that fits. Empty ones are skipped."""
        paragraphs = [replace(item, text=text) for item in paragraphs if (text := sanitize_text(item.text))]
        margin_x, margin_y = (0, 0) if shape.is_placeholder else (MARGIN_X, MARGIN_Y)
        fitted, size = fit_paragraphs(
            paragraphs, shape.width.pt - 2 * margin_x, shape.height.pt - 2 * margin_y, sizes, gap
        )
        write_paragraphs(shape.text_frame, fitted, size, gap, align)
        self._add_truncated_text_to_notes(paragraphs, fitted)

    def write_caption(self, text: str) -> None:
        self.write_text(self.get_placeholder(Placeholder.CAPTION), [Paragraph(text)], range(9, CAPTION_SIZE + 1))

    def write_footer(self, text: str) -> None:
        """Show the layout's slide number, and its footer with `text`."""
        for shape in self.slide.slide_layout.placeholders:
            if shape.placeholder_format.idx in (Placeholder.FOOTER, Placeholder.SLIDE_NUMBER):
                element = deepcopy(shape.element)
                element.nvSpPr.cNvPr.id = max(other.shape_id for other in self.slide.shapes) + 1
                element.spPr.clear()  # inherited from the layout
                self.slide.shapes.element.append(element)
        self.write_text(self.get_placeholder(Placeholder.FOOTER), [Paragraph(text)], range(MIN_SIZE, MIN_SIZE + 1))

    def remove_empty_placeholders(self) -> None:
        for shape in list(self.slide.placeholders):
            if shape.has_text_frame and not shape.text_frame.text:
                self.slide.shapes.element.remove(shape.element)

    def add_box(
        self,
        area: Rectangle,
        paragraphs: Sequence[Paragraph],
        sizes: range,
        fill: MSO_THEME_COLOR = SURFACE,
        brightness: float = 0,
    ) -> Any:
        """Add and return a filled rectangle with `paragraphs`."""
        shape = self.slide.shapes.add_shape(MSO_SHAPE.RECTANGLE, *area.to_lengths())
        set_fill(shape.fill, fill, brightness)
        shape.line.fill.background()
        frame = shape.text_frame
        frame.word_wrap = True
        frame.margin_left = frame.margin_right = Pt(MARGIN_X)
        frame.margin_top = frame.margin_bottom = Pt(MARGIN_Y)
        coloured = [replace(paragraph, colour=paragraph.colour or TEXT) for paragraph in paragraphs]
        self.write_text(shape, coloured, sizes, 0, PP_ALIGN.CENTER)
        return shape

    def add_figures(self, area: Rectangle, figures: Sequence[Figure], colour: MSO_THEME_COLOR = DARK_ACCENT) -> None:
        """Add `figures` side by side, each in a box."""
        width = (area.width + _FIGURE_GAP) / len(figures) - _FIGURE_GAP
        for index, figure in enumerate(figures):
            value = format_cell(figure.value, figure.format)
            paragraph = Paragraph(value, 2, is_bold=True, colour=colour)
            overflow = measure_text(value) / paragraph.get_width(width - 3 * MARGIN_X, 13)
            paragraphs = [
                replace(paragraph, scale=2 / max(overflow, 1)),  # a number never wraps
                Paragraph(figure.label),
                Paragraph(figure.detail, 0.9, colour=MUTED),
            ]
            box = area._replace(left=area.left + index * (width + _FIGURE_GAP), width=width)
            self.add_box(box, paragraphs, range(MIN_SIZE, 14))

    def add_table(self, area: Rectangle, grid: Grid) -> None:
        """Put `grid` in the first placeholder, within `area`."""
        cells = build_cells(grid)
        self.write_table(
            Placeholder.FIRST, area, grid, _fit_table(cells, [column.wide for column in grid.columns], area)
        )

    def write_table(
        self,
        placeholder_index: Placeholder,
        area: Rectangle,
        grid: Grid,
        layout: TableLayout,
        white_rows: Collection[int] = (),
    ) -> None:
        """Replace a placeholder with `grid`, at the top left of `area`. The rows at `white_rows` are not shaded."""
        cells, (fitted, size, widths, heights) = build_cells(grid), layout
        placeholder = self.get_placeholder(placeholder_index)
        frame = TablePlaceholder(placeholder.element, placeholder._parent).insert_table(len(cells), len(widths))
        frame.left, frame.top = Pt(area.left), Pt(area.top)
        frame.table.horz_banding = False
        for column, width in zip(frame.table.columns, widths, strict=True):
            column.width = Pt(width)
        for index, row in enumerate(frame.table.rows):
            row.height = Pt(heights[index])
            for cell, paragraph, column in zip(row.cells, fitted[index], grid.columns, strict=True):
                cell.margin_left = cell.margin_right = Pt(MARGIN_X)
                cell.margin_top = cell.margin_bottom = Pt(MARGIN_Y)
                cell.vertical_anchor = MSO_ANCHOR.MIDDLE
                set_fill(cell.fill, WHITE if index - 1 in white_rows else SURFACE if index else MUTED)
                align = PP_ALIGN.LEFT if column.format == "text" else PP_ALIGN.RIGHT
                write_paragraphs(cell.text_frame, [paragraph], size, align=align)
            self._add_truncated_text_to_notes(cells[index], fitted[index])


def build_cells(grid: Grid) -> list[list[Paragraph]]:
    """Return the header row and the rows of `grid`."""
    cells = [[Paragraph(sanitize_text(column.label), is_bold=True, colour=WHITE) for column in grid.columns]]
    cells += [
        [
            Paragraph(
                sanitize_text(format_cell(value, column.format)),
                colour=DANGER if index in grid.alert_rows else None,
            )
            for value, column in zip(row, grid.columns, strict=True)
        ]
        for index, row in enumerate(grid.rows)
    ]
    return cells


def _compute_column_widths(
    cells: list[list[Paragraph]], is_wide: Sequence[bool], table_width: float, size: int
) -> list[float]:
    """Return widths that sum to `table_width`. A narrow column fits its cells, and its header on about two lines."""
    widths = []
    for header, *body in zip(*cells, strict=True):
        full_width = measure_text(header.text)
        header_width = max([min(full_width, 4), full_width / 1.7, *map(measure_text, _LATIN_WORD.findall(header.text))])
        ems = max([1.2 * header_width, *(measure_text(cell.text) for cell in body)])
        widths.append(min(ems, _MAX_NARROW_COLUMN_WIDTH) * size + 2 * MARGIN_X + 2)
    narrow_width = sum(width for width, wide in zip(widths, is_wide, strict=True) if not wide)
    wide_width = max(table_width - narrow_width, table_width / 4) / max(sum(is_wide), 1)
    widths = [wide_width if wide else width for width, wide in zip(widths, is_wide, strict=True)]
    return [width * table_width / sum(widths) for width in widths]


def measure_table(
    cells: list[list[Paragraph]], is_wide: Sequence[bool], table_width: float, size: int, line_count: int
) -> TableLayout:
    """Return the layout of `cells` at the font `size`, with at most `line_count` lines in a cell."""
    widths = _compute_column_widths(cells, is_wide, table_width, size)
    inner_widths = [width - 2 * MARGIN_X for width in widths]
    fitted = [
        [truncate_paragraph(cell, width, size, line_count) for cell, width in zip(row, inner_widths, strict=True)]
        for row in cells
    ]
    heights = [
        max(measure_height([cell], width, size) for cell, width in zip(row, inner_widths, strict=True)) + 2 * MARGIN_Y
        for row in fitted
    ]
    return TableLayout(fitted, size, widths, heights)


def _breaks_header_word(layout: TableLayout) -> bool:
    """Return whether a column of `layout` is narrower than a Latin word of its header."""
    return any(
        measure_text(word) > header.get_width(width - 2 * MARGIN_X, layout.font_size)
        for header, width in zip(layout.cells[0], layout.widths, strict=True)
        for word in _LATIN_WORD.findall(header.text)
    )


def _fit_table(cells: list[list[Paragraph]], is_wide: Sequence[bool], area: Rectangle) -> TableLayout:
    """Return the layout with the largest font at which `cells` fit `area`."""
    attempts = [(size, _MAX_CELL_LINE_COUNT) for size in reversed(_TABLE_SIZES)]
    attempts += [(MIN_SIZE, line_count) for line_count in range(_MAX_CELL_LINE_COUNT - 1, 0, -1)]
    for size, line_count in attempts:
        layout = measure_table(cells, is_wide, area.width, size, line_count)
        is_intact = layout.cells == cells and not _breaks_header_word(layout)
        if sum(layout.heights) <= area.height and (is_intact or size == MIN_SIZE):
            break
    padding = min(max(area.height - sum(layout.heights), 0) / len(layout.heights), 14)
    return layout._replace(heights=[height + padding for height in layout.heights])
