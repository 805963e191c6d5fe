"""Renders report blocks and text on the page. Users' text is escaped, and so appears verbatim."""

from collections.abc import Iterable
from functools import partial
from html import escape
from typing import Any

import streamlit as st
lazy import pandas as pd

from analytics.messages import _
from analytics.report import markup
from analytics.report.blocks import Block, Chart, Column, Figures, Grid, PointsCard, Text
from analytics.report.numbers import MIN_P_VALUE, format_cell

from .markdown import escape_markdown

# A longer or wider grid scrolls and sorts instead of wrapping its text.
MAX_STATIC_GRID_ROWS = 45
MAX_STATIC_GRID_COLUMNS = 16
MAX_STYLED_CELLS = 10_000  # pandas formats a styled frame one cell at a time
_NUMBER_FORMATS = frozendict(
    integer="%,d", number="%,.3f", ratio="%,.2f", fixed="%,.3f", amount="%,.2f", percent="percent", p="%.3g"
)


def render_blocks(blocks: Iterable[Block], key: str = "") -> None:
    """Render `blocks` in order. `key` distinguishes two equal charts on one page."""
    for index, block in enumerate(blocks):
        render_block(block, f"{key}-{index}" if key else None)


def render_block(block: Block, key: str | None = None) -> None:
    """Render `block`; `key` is a chart's element key. For a `Drawing`, use `explorer.render_stored_tree`."""
    match block:
        case Text():
            st.html(markup.render_text(block))
        case Figures():
            st.html(markup.render_figures(block))
        case Grid():
            render_grid(block)
        case PointsCard():
            st.html(markup.render_points_card(block))
        case Chart():
            render_chart(block, key)
        case _:
            raise TypeError(f"block must be a Text, Figures, Grid, PointsCard or Chart; got {type(block).__name__}.")


def render_lead(text: object) -> None:
    """Render `text` as the page's conclusion."""
    render_block(Text(text=str(text), style="lead"))


def render_heading(text: object) -> None:
    render_block(Text(text=str(text), style="heading"))


def render_text(text: object) -> None:
    render_block(Text(text=str(text)))


def render_note(text: object) -> None:
    render_block(Text(text=str(text), style="note"))


def render_warning(text: object) -> None:
    render_block(Text(text=str(text), style="warning"))


def render_error(text: object) -> None:
    st.error(escape_markdown(text), icon=":material/error:")


def render_title(text: str) -> None:
    if text:
        st.html(f'<p class="pk-title">{escape(text)}</p>')


def render_chart(block: Chart, key: str | None = None) -> None:
    render_title(block.title)
    st.plotly_chart(block.figure, key=key, height=block.figure["layout"]["height"], config={"displayModeBar": False})


def build_column_config(column: Column) -> Any:
    """Return the configuration of `column`, for `st.dataframe` or `st.data_editor`."""
    help = escape_markdown(column.help) or None
    if column.format == "bars":
        return st.column_config.BarChartColumn(column.label, help=help, y_min=0)
    if column.format in ("text", "interval"):
        return st.column_config.TextColumn(column.label, help=help, width="large" if column.wide else None)
    return st.column_config.NumberColumn(column.label, help=help, format=_NUMBER_FORMATS[column.format])


def build_grid_frame(block: Grid) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the data and column configuration of `block`. Columns are named by index: "0", "1" and so on."""
    frame = pd.DataFrame(block.rows, columns=[str(index) for index in range(len(block.columns))])
    for name, column in zip(frame.columns, block.columns, strict=True):
        if column.format == "p":
            frame[name] = frame[name].astype(float).clip(lower=MIN_P_VALUE)
    return frame, dict(zip(frame.columns, map(build_column_config, block.columns), strict=True))


def style_grid_frame(block: Grid, frame: pd.DataFrame, config: dict[str, Any]) -> Any:
    """Return `frame`, from `build_grid_frame`, styled to show the text of a static grid. It still sorts by value.

    The formats in `config` are removed, since they would take precedence. An editor styles only disabled columns.
    """
    if frame.size > MAX_STYLED_CELLS:
        return frame
    formats = {str(index): column.format for index, column in enumerate(block.columns)}
    formats = {name: format for name, format in formats.items() if format in _NUMBER_FORMATS}
    for name in formats:
        config[name]["type_config"]["format"] = None
    styled = frame.style.format({name: partial(format_cell, format=formats[name]) for name in formats}, na_rep="–")
    if block.alert_rows:
        styled.set_properties(subset=frame.index[block.alert_rows], **{"background-color": "#d92d2033"})
    return styled


def render_grid(block: Grid) -> None:
    if len(block.rows) <= MAX_STATIC_GRID_ROWS and len(block.columns) <= MAX_STATIC_GRID_COLUMNS:
        st.html(markup.render_grid(block))
        return
    render_title(block.title)
    frame, config = build_grid_frame(block)
    st.dataframe(style_grid_frame(block, frame, config), hide_index=True, column_config=config, placeholder="–")


def render_rows(frame: pd.DataFrame, max_rows: int = 100, max_columns: int = 60, **options: Any) -> None:
    """Render the first `max_rows` rows and `max_columns` columns of `frame`, a table of the user's data."""
    preview = frame.iloc[:max_rows, :max_columns]
    # A category column would send all of its categories to the browser.
    preview = preview.astype(dict.fromkeys(preview.select_dtypes("category"), object))
    times = preview.select_dtypes(["datetime", "datetimetz"])
    date_names = [name for name, column in times.items() if column.equals(column.dt.normalize())]
    config = {str(name): st.column_config.DatetimeColumn(format="YYYY-MM-DD") for name in date_names}
    st.dataframe(preview, hide_index=True, placeholder="", column_config=config, **options)
    if frame.shape[1] > max_columns:
        render_note(_("The first {shown} of {count:,} columns are shown.", shown=max_columns, count=frame.shape[1]))
