"""Text, figures and grids as HTML, for the pages and the report alike. `blocks.css` styles them."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from .blocks import CardGroup, CardLine, Cell, Column, Figures, Grid, PointsCard, Text
from .numbers import format_cell

STYLE = Path(__file__).with_name("blocks.css").read_text("utf-8")
MAX_NOWRAP_LENGTH = 12  # characters in a cell
_CHINESE_QUALIFIER = re.compile("（[^（）]{1,5}）$")  # as in 坏账率（测试集）


def render_text(block: Text) -> str:
    tag = "h3" if block.style == "heading" else "p"
    return f'<{tag} class="pk-text pk-{block.style}">{escape(block.text)}</{tag}>'


def _render_term(label: str, help: str) -> str:
    text = _CHINESE_QUALIFIER.sub(r'<span class="pk-qualifier">\g<0></span>', escape(label))
    return f'<abbr title="{escape(help)}" tabindex="0">{text}</abbr>' if help else text


def render_figures(block: Figures) -> str:
    items = "".join(
        f"<div><dt>{_render_term(item.label, item.help)}</dt><dd>{escape(format_cell(item.value, item.format))}</dd>"
        f"<small>{escape(item.detail)}</small></div>"
        for item in block.items
    )
    return f'<dl class="pk-figures">{items}</dl>'


def _get_css_class(column: Column) -> str:
    return "pk-wide" if column.wide else "pk-words" if column.format in ("text", "bars") else "pk-number"


def _render_cell(value: Cell, column: Column) -> str:
    if isinstance(value, list):
        max_height = max(value, default=0) or 1
        bars = "".join(f'<i style="height:{height / max_height:.0%}"></i>' for height in value)
        return f'<td><span class="pk-bars">{bars}</span></td>'
    text = format_cell(value, column.format)
    return f'<td class="{_get_css_class(column)}{" pk-short" * (len(text) <= MAX_NOWRAP_LENGTH)}">{escape(text)}</td>'


def render_grid(block: Grid, row_attributes: Sequence[str] = ()) -> str:
    """Return `block` as a table. `row_attributes` holds each <tr>'s attributes, which are not escaped."""
    head = "".join(
        f'<th class="{_get_css_class(column)}">{_render_term(column.label, column.help)}</th>'
        for column in block.columns
    )
    all_attributes = list(row_attributes) or [""] * len(block.rows)
    for index in block.alert_rows:
        all_attributes[index] += " data-alert"
    body = "".join(
        f"<tr {attributes}>{''.join(map(_render_cell, row, block.columns, strict=True))}</tr>"
        for row, attributes in zip(block.rows, all_attributes, strict=True)
    )
    title = f'<p class="pk-title">{escape(block.title)}</p>' if block.title else ""
    return f'{title}<div class="pk-grid"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def _render_card_line(line: CardLine) -> str:
    return f"<li{' data-alert' * line.is_alert}><span>{escape(line.text)}</span><b>{escape(line.points)}</b></li>"


def _render_card_group(group: CardGroup, attributes: str) -> str:
    title = f"<p><b>{escape(group.title)}</b><small>{escape(group.detail)}</small></p>"
    return f"<div {attributes}>{title}<ul>{''.join(map(_render_card_line, group.lines))}</ul></div>"


def render_points_card(block: PointsCard, group_attributes: Sequence[str] = ()) -> str:
    """Return `block` in columns. `group_attributes` holds each field's attributes, which are not escaped."""
    base = f'<ul class="pk-base">{_render_card_line(block.base)}</ul>'
    groups = "".join(map(_render_card_group, block.groups, group_attributes or [""] * len(block.groups), strict=True))
    bonus = _render_card_group(block.bonus, 'class="pk-bonus"') if block.bonus.lines else ""
    return f'<div class="pk-points"><div class="pk-fields">{base}{groups}</div>{bonus}</div>'
