"""A tree from left to right, as rectangles and the connectors attached to them."""

from collections.abc import Sequence
from typing import Any

from pptx.enum.shapes import MSO_CONNECTOR
from pptx.util import Pt

from ..findings import TreeNode
from .slide_writer import MARGIN_X, MARGIN_Y, SlideWriter
from .template import ACCENT, DANGER, MUTED, NEUTRAL, SURFACE, Rectangle
from .text_fitting import Paragraph, measure_height, sanitize_text

_COLUMN_GAP, _ROW_GAP = 16, 4
_ROOT_WIDTH, _MAX_WIDTH, _MAX_PADDING = 128, 330, 12
_LEFT_SITE, _RIGHT_SITE = 1, 3  # a rectangle's connection sites
_MIN_SIZE, _MAX_SIZE = 9, 13


def _list_paragraphs(node: TreeNode) -> list[Paragraph]:
    paragraphs = [Paragraph(sanitize_text(node.condition), is_bold=True), Paragraph(sanitize_text(node.figures))]
    outcome = Paragraph(
        sanitize_text(node.outcome), is_bold=node.has_failed, colour=DANGER if node.has_failed else MUTED
    )
    return [*paragraphs, outcome] if node.outcome else paragraphs


def _compute_columns(nodes: Sequence[TreeNode], area: Rectangle) -> list[tuple[float, float]]:
    """Return the left edge and the width of each of `nodes`."""
    depth = max(node.depth for node in nodes)
    step = min((area.width - _ROOT_WIDTH) / depth, _MAX_WIDTH + _COLUMN_GAP)
    left = area.left + (area.width - _ROOT_WIDTH - depth * step) / 2
    return [
        (left + _ROOT_WIDTH + _COLUMN_GAP + (node.depth - 1) * step, step - _COLUMN_GAP)
        if node.depth
        else (left, _ROOT_WIDTH)
        for node in nodes
    ]


def _compute_layout(nodes: Sequence[TreeNode], area: Rectangle) -> tuple[list[Rectangle], int]:
    """Return a rectangle within `area` for each of `nodes`, which are in preorder, and their common font size.

    Each end node has its own row. Any other node stays within the rows of its descendants, so none overlap.
    """
    children = [[child for child, node in enumerate(nodes) if node.parent == index] for index in range(len(nodes))]
    ends, columns = [index for index in range(len(nodes)) if not children[index]], _compute_columns(nodes, area)
    for size in range(_MAX_SIZE, _MIN_SIZE - 1, -1):
        heights = [
            measure_height(_list_paragraphs(node), width - 2 * MARGIN_X, size, 0) + 2 * MARGIN_Y + 1
            for node, (_left, width) in zip(nodes, columns, strict=True)
        ]
        spare_height = (area.height - sum(heights[index] + _ROW_GAP for index in ends)) / len(ends)
        if spare_height >= 0:
            break
    spans, top = {}, area.top
    for index in ends:
        row_height = heights[index] + _ROW_GAP + spare_height if spare_height >= 0 else area.height / len(ends)
        spans[index], top = (top, top + row_height - _ROW_GAP), top + row_height
    areas: dict[int, Rectangle] = {}
    for index in reversed(range(len(nodes))):
        if children[index]:
            first, last = children[index][0], children[index][-1]
            spans[index] = spans[first][0], spans[last][1]
            centre = sum(areas[child].top + areas[child].height / 2 for child in (first, last)) / 2
        else:
            centre = sum(spans[index]) / 2
        (top, bottom), (left, width) = spans[index], columns[index]
        height = min(heights[index] + min(max(spare_height, 0), _MAX_PADDING), bottom - top)
        areas[index] = Rectangle(left, min(max(centre - height / 2, top), bottom - height), width, height)
    return [areas[index] for index in range(len(nodes))], size


def add_tree(writer: SlideWriter, nodes: Sequence[TreeNode], area: Rectangle) -> None:
    """Draw `nodes`, of which there are at least two, within `area`."""
    shapes: list[Any] = []
    areas, size = _compute_layout(nodes, area)
    for node, node_area in zip(nodes, areas, strict=True):
        fill, brightness = (ACCENT, 0.7) if node.is_highlighted else (SURFACE, 0)
        shape = writer.add_box(node_area, _list_paragraphs(node), range(_MIN_SIZE, size + 1), fill, brightness)
        shape.line.color.theme_color = DANGER if node.has_failed else ACCENT if node.is_highlighted else NEUTRAL
        shapes.append(shape)
        if node.parent is not None:
            connector = writer.slide.shapes.add_connector(MSO_CONNECTOR.ELBOW, 0, 0, 0, 0)
            connector.begin_connect(shapes[node.parent], _RIGHT_SITE)
            connector.end_connect(shape, _LEFT_SITE)
            connector.line.color.theme_color, connector.line.width = NEUTRAL, Pt(1.25)
