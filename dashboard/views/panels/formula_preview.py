"""Shows what a formula gives on the user's rows, or where its error is."""

from html import escape

import pandas as pd
import streamlit as st

from analytics.errors import DataError
from analytics.explain.one_row import round_for_display
from analytics.explain.preparation_steps import KIND_NAMES
from analytics.messages import _
from analytics.report.blocks import Column, Grid
from analytics.report.numbers import format_percent
from analytics.study.formula_preview import FormulaPreview
from analytics.tables.formulas.expression import FormulaError, Span
from analytics.tables.schema import format_label

from ...ui import rendering

_MAX_INPUT_COLUMNS = 4
_MAX_CELL_LENGTH = 40
_FORMULA_STYLE = (
    "font-family: monospace; font-size: .87rem; padding: .3rem .6rem; border-radius: .5rem; background: #8882"
)
_MARK_STYLE = "color: #fff; background: #b42318; border-radius: .2rem"


def format_value(value: object) -> str:
    """Return a cell's `value` as short text, without a thousands mark, which would not suit a year or a code."""
    if pd.isna(value):
        return _("(missing)")
    if isinstance(value, float):
        return format_label(round_for_display(value))
    text = format_label(value)
    return text if len(text) <= _MAX_CELL_LENGTH else f"{text[:_MAX_CELL_LENGTH]}…"


def _describe_missing(preview: FormulaPreview) -> str:
    values = {
        "kind": KIND_NAMES[preview.kind],
        "count": preview.missing_count,
        "total": preview.row_count,
        "share": format_percent(preview.missing_count / preview.row_count),
    }
    if preview.is_sampled:
        return _("Type: {kind}. Missing in {count:,} of a sample of {total:,} rows ({share}).", **values)
    return _("Type: {kind}. Missing in {count:,} of {total:,} {total:row|rows} ({share}).", **values)


def render_formula(text: str, span: Span | None = None) -> None:
    """Render the formula `text` verbatim, with `span` marked."""
    body = escape(text)
    if span:
        marked = escape(text[span.start : span.end]) or "\xa0"
        body = f'{escape(text[: span.start])}<mark style="{_MARK_STYLE}">{marked}</mark>{escape(text[span.end :])}'
    st.html(f'<p class="pk-text" style="{_FORMULA_STYLE}">{body}</p>')


def render_preview(preview: FormulaPreview) -> None:
    rendering.render_note(_describe_missing(preview))
    for warning in preview.warnings:
        rendering.render_warning(warning)
    columns = [*list(preview.inputs.items())[:_MAX_INPUT_COLUMNS], (_("Result"), preview.results)]
    rendering.render_grid(
        Grid.from_columns([(Column(label=str(name)), [*map(format_value, values)]) for name, values in columns])
    )


def render_formula_error(error: DataError) -> None:
    """Render `error`. A `FormulaError` is preceded by its formula, with the span marked."""
    if isinstance(error, FormulaError):
        render_formula(error.text, error.span)
    rendering.render_warning(error)
