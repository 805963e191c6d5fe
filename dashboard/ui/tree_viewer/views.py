"""The HTML of a tree's boxes, as a diagram, an outline or an icicle chart."""

from collections.abc import Sequence
from html import escape
from typing import Any

from analytics.explain.palette import DIVERGING_SCALE, RED
from analytics.explain.tree_view import Box, TreeView
from analytics.export.dot import build_boxes_dot, render_dot
from analytics.messages import _

MAX_INDENT_DEPTH = 24


def _build_legend(view: TreeView) -> str:
    """Return the key to the colours: each class, or the scale of a numeric target's mean and its histogram's range."""
    if view.kind != "number":
        title = f"<span>{escape(view.target_name)}</span>" if view.target_name else ""
        return title + "".join(
            f'<span><i style="background:{view.class_colours[label]}"></i>{escape(view.classes[label])}</span>'
            for label in view.class_order
        )
    low, _base, high = map(view.format_value, view.colour_range)
    scale = f'<i class="scale" style="background:linear-gradient(to right,{",".join(DIVERGING_SCALE)})"></i>'
    bins = _("Bars: {first} to {last}", first=view.classes[0], last=view.classes[-1])
    title = _("Mean {field}", field=view.target_name)
    return f"<span>{escape(title)}</span><span>{low} {scale}{high}</span><span>{escape(bins)}</span>"


def _wrap_in_frame(view: TreeView, body: str, hint: str, tools: str = "") -> str:
    bar = f'<div class="legend">{_build_legend(view)}</div>'
    bar += f'<span class="hint" title="{escape(hint)}">{escape(hint)}</span>{tools}'
    return f'<div class="frame" style="--failure:{RED}"><div class="bar">{bar}</div>{body}</div>'


def _format_tooltip(view: TreeView, box: Box) -> str:
    caption = box.caption
    lines = [caption.name, box.text, view.describe_counts(box), *caption.totals, view.describe_outcome(box)]
    return "\n".join(filter(None, [*lines, caption.check]))


def _get_toggle_symbol(box: Box) -> str:
    return "+" if box.folded_leaf_count else "−" if box.is_expanded else ""


def _build_click_attributes(box: Box) -> str:
    return "" if box.node is None else f'data-action="pick" data-id="{box.node}" tabindex="0"'


def _build_distribution(view: TreeView, box: Box) -> str:
    """Return the class bar of `box`, or for a numeric target its histogram."""
    if view.kind == "number":
        bars = "".join(f'<i style="height:{count / max(*box.counts, 1):.0%}"></i>' for count in box.counts)
        return f'<span class="shares histogram" style="color:{view.get_colour(box)}">{bars}</span>'
    colours = view.class_colours
    parts = (f'<i style="flex:{box.counts[label]};background:{colours[label]}"></i>' for label in view.class_order)
    return f'<span class="shares">{"".join(parts)}</span>'


def _build_check(box: Box) -> str:
    return f'<span class="check{" failed" * box.caption.has_failed}">{escape(box.caption.check)}</span>'


def build_diagram(view: TreeView, boxes: Sequence[Box]) -> tuple[str, list[dict[str, Any]]]:
    """Return the HTML, and the node, tooltip and toggle symbol of each of `boxes`, for viewer.js."""
    svg = render_dot(build_boxes_dot(view, boxes)).decode()
    download_hint = _("Download the picture as it is unfolded now")
    buttons = [
        ("in", "+", _("Zoom in")),
        ("out", "−", _("Zoom out")),
        ("fit", _("Fit"), _("Show all that is unfolded")),
        ("svg", "SVG", download_hint),
        ("png", "PNG", download_hint),
    ]
    tools = "".join(
        f'<button data-tool="{tool}" title="{escape(hint)}">{escape(text)}</button>' for tool, text, hint in buttons
    )
    hint = _("Click a node to ask why. Drag to move; Ctrl and the wheel zoom.")
    box_details = [
        {"node": box.node, "title": _format_tooltip(view, box), "handle": _get_toggle_symbol(box)} for box in boxes
    ]
    return _wrap_in_frame(view, f'<div class="stage">{svg[svg.index("<svg") :]}</div>', hint, tools), box_details


def build_outline(view: TreeView, boxes: Sequence[Box]) -> str:
    def build_line(box: Box) -> str:
        indent = 0.5 + min(box.depth, MAX_INDENT_DEPTH)
        name = f"<b>{escape(box.caption.name)}</b>  " if box.caption.name else ""
        figures = " · ".join([view.describe_counts(box), *box.caption.totals])
        toggle = f'<button data-action="fold" data-id="{box.node}">{_get_toggle_symbol(box)}</button>'
        return (
            f'<div class="line{" ghost" * box.is_pruned}" {_build_click_attributes(box)} '
            + f'style="padding-left:{indent}rem">'
            + (toggle if _get_toggle_symbol(box) else '<span class="gap"></span>')
            + f'<span class="words">{name}{"✎ " * box.is_edited}{escape(box.text)}  '
            f"<b>{escape(view.describe_outcome(box))}</b> {_build_check(box)}</span>"
            f"{_build_distribution(view, box)}<small>{escape(figures)}</small></div>"
        )

    return _wrap_in_frame(
        view, f'<div class="scroll">{"".join(map(build_line, boxes))}</div>', _("Click a line to ask why.")
    )


def build_icicle(view: TreeView, boxes: Sequence[Box]) -> str:
    level_count, total_rows = max(box.depth for box in boxes) + 1, max(boxes[0].row_count, 1)
    next_offsets: list[float] = []  # per box: where its next child starts
    rectangles = []
    for box in boxes:
        top, height = 0.0 if box.parent is None else next_offsets[box.parent], box.row_count / total_rows
        next_offsets.append(top)
        if box.parent is not None:
            next_offsets[box.parent] += height
        style = f"left:{box.depth / level_count:.2%};width:{1 / level_count:.2%};top:{top:.2%};height:{height:.2%}"
        lines = [escape(line) for line in (box.caption.name, box.text, view.describe_counts(box)) if line]
        if box.caption.has_failed:
            lines.insert(0, _build_check(box))
        caption = "".join(f"<p>{line}</p>" for line in lines) if height > 0.035 else ""
        rectangles.append(
            f'<div class="slab{" ghost" * box.is_pruned}{" failed" * box.caption.has_failed}" '
            f'{_build_click_attributes(box)} style="{style}" '
            f'title="{escape(_format_tooltip(view, box))}">'
            f"{_build_distribution(view, box)}{caption}</div>"
        )
    hint = _("A block's height is its share of the rows. Click one to ask why.")
    return _wrap_in_frame(view, f'<div class="stage">{"".join(rectangles)}</div>', hint)
