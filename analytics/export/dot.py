"""A tree as DOT, and DOT as an image. The layout is left to right, which keeps the labels readable."""

import html
import re
import threading
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Never

import numpy as np
import pydot
import pygraphviz

from ..errors import DataError
from ..explain.node_captions import build_model_view
from ..explain.palette import RED, interpolate_colour
from ..explain.tree_view import Box, TreeView
from ..models.ensemble import Ensemble
from ..models.model import Model
from ..models.predictor import Predictor
from ..models.tree_predictor import TreePredictor
from .writers import get_writer

BOX_WIDTH = 165  # points
HISTOGRAM_HEIGHT = 20
FILL_STRENGTH = 0.12  # of a leaf's colour, on white
LINE_WIDTH = 26  # in Latin letters; a Chinese character takes two
MAX_LINES = 3
MAX_EDGE_WIDTH = 16
TEXT_COLOUR, MUTED_COLOUR = "#1f2328", "#57606a"

_graphviz_lock = threading.Lock()  # Graphviz has global state


def to_dot(model: Model) -> str:
    """Return the tree of `model` (the first, if boosted) as DOT, with its training counts."""
    return _write_predictor(model, model.predictor)


def _write_predictor(model: Model, predictor: Predictor) -> str:
    return get_writer(_WRITERS, predictor, "DOT")(model, predictor)


def _write_tree(model: Model, predictor: TreePredictor) -> str:
    return build_full_dot(build_model_view(model, predictor.tree))


def _reject_rule_set(model: Model, rule_set: Predictor) -> Never:
    raise DataError("A rule set has no tree to draw. List its rules, or train it as a tree.")


def _write_first_member(model: Model, ensemble: Ensemble) -> str:
    return _write_predictor(model, ensemble.members[0])


# By kind; the second argument is the predictor.
_WRITERS: Mapping[str, Callable[[Model, Any], str]] = frozendict(
    tree=_write_tree,
    regression_tree=_write_tree,
    rule_set=_reject_rule_set,
    ensemble=_write_first_member,
)


def build_full_dot(view: TreeView) -> str:
    """Return the DOT of every node in `view`, with untruncated labels."""
    return build_boxes_dot(view, view.build_boxes(0, range(len(view.parents))), max_lines=None)


def build_boxes_dot(view: TreeView, boxes: Sequence[Box], max_lines: int | None = MAX_LINES) -> str:
    """Return the DOT of `boxes`, with each condition truncated to `max_lines` lines; None for no limit."""
    graph = pydot.Dot("tree", graph_type="digraph", rankdir="LR", ordering="out", nodesep=0.1, ranksep=0.32, pad=0.15)
    graph.set_graph_defaults(bgcolor="transparent")
    graph.set_node_defaults(shape="box", style="rounded,filled", fontname="sans-serif", fontsize=12, margin="0.06,0.03")
    graph.set_edge_defaults(arrowhead="none", tailport="e", headport="w")
    for index, box in enumerate(boxes):
        name, label = f"box{index}", _format_label(view, box, max_lines)
        graph.add_node(pydot.Node(name, id=name, label=label, **_choose_box_style(view, box)))
        if box.parent is not None:
            width = max(1, round(MAX_EDGE_WIDTH * box.row_count / max(boxes[0].row_count, 1), 1))
            colour, style = ("#9aa0a6", "dashed") if box.is_pruned else (f"{view.get_colour(box)}99", "solid")
            graph.add_edge(pydot.Edge(f"box{box.parent}", name, penwidth=width, color=colour, style=style))
    return graph.to_string()


@lru_cache(maxsize=16)
def render_dot(dot: str, format: str = "svg") -> bytes:
    """Return the graph `dot` as an image in `format`, using the Graphviz bundled with pygraphviz."""
    with _graphviz_lock:
        return pygraphviz.AGraph(string=dot).draw(format=format, prog="dot")


def _choose_box_style(view: TreeView, box: Box) -> dict[str, Any]:
    if box.is_pruned:
        return {"color": "#b4b9c0", "fillcolor": "#f1f2f4", "style": "rounded,filled,dashed"}
    if box.caption.has_failed:
        return {"color": RED, "fillcolor": "white", "penwidth": 2, "style": "rounded,filled,dashed"}
    if not box.is_leaf:
        return {"color": "#b4b9c0", "fillcolor": "white"}
    colour = view.get_colour(box)
    return {"color": colour, "fillcolor": interpolate_colour(("#FFFFFF", colour), FILL_STRENGTH), "penwidth": 2}


def _format_distribution(view: TreeView, box: Box) -> str:
    """Return the table row with the class bar or the histogram of `box`; "" if it has neither."""
    if not box.row_count or len(box.counts) < 2:
        return ""
    if view.kind == "number":
        width, colour = BOX_WIDTH // len(box.counts) - 1, view.get_colour(box)
        heights = np.ceil(HISTOGRAM_HEIGHT * np.array(box.counts) / max(box.counts)).astype(int)
        cells = [
            f'<TD><TABLE VALIGN="BOTTOM" BORDER="0" CELLSPACING="0" CELLPADDING="0" FIXEDSIZE="TRUE" WIDTH="{width}" '
            f'HEIGHT="{height or 1}" BGCOLOR="{colour if height else "#e3e5e8"}"><TR><TD></TD></TR></TABLE></TD>'
            for height in heights
        ]
    else:
        widths = np.diff(np.round(BOX_WIDTH * np.cumsum([0, *box.counts]) / box.row_count)).astype(int)
        cells = [
            f'<TD WIDTH="{widths[label]}" HEIGHT="7" BGCOLOR="{view.class_colours[label]}"></TD>'
            for label in view.class_order
            if widths[label]
        ]
    table = f'<TABLE BORDER="0" CELLSPACING="{int(view.kind == "number")}" CELLPADDING="0">'
    return f'<TR><TD ALIGN="LEFT">{table}<TR>{"".join(cells)}</TR></TABLE></TD></TR>'


def _format_label(view: TreeView, box: Box, max_lines: int | None) -> str:
    def format_row(text: str, size: int = 11, colour: str = MUTED_COLOUR, is_bold: bool = False, fill: str = "") -> str:
        """Return `text` as a table row, wrapped to the box's width at the font `size`."""
        lines = map(_escape_label, _wrap_text(text, max_lines, LINE_WIDTH + 5 * (size < 12) - 3 * is_bold))
        opening, closing = ("<B>", "</B>") if is_bold else ("", "")
        content = "".join(
            f'<FONT POINT-SIZE="{size}" COLOR="{colour}">{opening}{line}{closing}</FONT><BR ALIGN="LEFT"/>'
            for line in lines
        )
        background = f' BGCOLOR="{fill}"' if fill else ""
        return f'<TR><TD ALIGN="LEFT"{background}>{content}</TD></TR>' if content else ""

    caption, colour = box.caption, MUTED_COLOUR if box.is_pruned else TEXT_COLOUR
    is_finding = box.is_leaf and not caption.has_failed
    figures = view.describe_counts(box)
    fits_one_line = _measure_width(figures) <= LINE_WIDTH + 5
    figure_lines = [figures] if fits_one_line else figures.rsplit(" · ", 1)
    rows = [
        format_row(caption.name, 12, colour, is_bold=True),
        format_row("✎ " * box.is_edited + box.text, 12, colour),
        _format_distribution(view, box),
        *(format_row(line, colour=MUTED_COLOUR if caption.has_failed else colour) for line in figure_lines),
        *map(format_row, caption.totals),
        format_row(view.describe_outcome(box), colour=colour if is_finding else MUTED_COLOUR, is_bold=is_finding),
        format_row(caption.check, 11, "white", True, RED) if caption.has_failed else format_row(caption.check),
    ]
    return f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1">{"".join(rows)}</TABLE>>'


def _escape_label(text: str) -> str:
    """Escape `text` for an HTML label, in which Graphviz interprets both entities and backslash codes."""
    return html.escape(text).replace("\\", "\\\\")


def _measure_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _wrap_text(text: str, max_lines: int | None, width: int = LINE_WIDTH) -> list[str]:
    """Wrap `text` to `width`, breaking between words, after an underscore, or between Chinese characters."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    lines = [""]
    for token in re.findall(rf"[!-^`-~À-ɏ]{{1,{width}}}_?|.", printable):
        if token != " " and _measure_width(lines[-1] + token) > width:
            if len(lines) == max_lines:
                lines[-1] += "…"
                break
            lines.append("")
        lines[-1] += token
    return [line.strip() for line in lines if line.strip()]
