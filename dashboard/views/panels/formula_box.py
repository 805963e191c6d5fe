"""The box in which a formula is typed, with lists of the fields and functions to insert."""

from collections.abc import Callable, Iterable

import streamlit as st

from analytics.messages import _
from analytics.report.blocks import Column, Grid
from analytics.tables.formulas.functions import FUNCTIONS
from analytics.tables.formulas.tokens import quote_field

from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown

_MAX_LINE_LENGTH = 70  # a longer formula opens in a box of several lines


def _build_syntax_grid() -> Grid:
    examples = {
        _("Arithmetic"): "(a + b) * 2 - c / d",
        _("Conditions"): "age >= 30 AND NOT (plan = 'gold' OR plan IN ('a', 'b'))",
        _("Several cases"): "CASE WHEN a > 9 THEN 'high' WHEN a > 3 THEN 'mid' ELSE 'low' END",
        _("Text and dates"): "'gold', '2024-06-30'",
        _("A field whose name has symbols"): '"credit limit ($)"',
    }
    return Grid.from_columns(
        [(Column(label=_("To write")), [*examples]), (Column(label=_("Example")), [*examples.values()])]
    )


def _render_reference() -> None:
    with st.popover(escape_markdown(_("How to write it")), icon=":material/help:"), st.container(width=620):
        rendering.render_note(
            _("A condition gives 1 or 0. A missing value or a division by zero makes the result missing.")
        )
        rendering.render_grid(_build_syntax_grid())
        rendering.render_heading(_("Functions"))
        rendering.render_text("\n".join(str(spec.usage) for spec in FUNCTIONS.values()))


def render_formula_box(
    key: str, initial_text: str, field_names: Iterable[str], label: str = "", placeholder: str = ""
) -> Callable[[], str]:
    """Render a box that starts with `initial_text` for each new `key`, and return a getter of its text."""
    state = session.get_page_state()
    # Writing to a live box's state would drop what is typed during the run, so an insertion replaces the box.
    text, revision = state.get(key, (initial_text, 0))
    is_multiline = state.setdefault(f"{key} multiline", "\n" in text or len(text) > _MAX_LINE_LENGTH)
    widget_key = f"{key} {session.get_analysis_id()} {revision}"

    def get_text() -> str:
        return st.session_state[widget_key]

    def keep_text() -> None:
        if state.get(key, (text, revision))[1] == revision:  # an insertion in the same run has read the text already
            state[key] = get_text(), revision

    def append_text(insertion: str) -> None:
        typed = get_text().rstrip()
        state[key] = f"{typed}{' ' if typed and typed[-1] not in '(（' else ''}{insertion}", revision + 1

    def set_multiline(is_selected: bool) -> None:
        state[f"{key} multiline"] = is_selected
        state[key] = get_text() if is_selected else " ".join(get_text().splitlines()), revision + 1

    label = escape_markdown(label or _("Formula"))
    placeholder = placeholder or _("Such as IF(age > 60, 'senior', 'other')")
    if is_multiline:
        st.text_area(label, text, key=widget_key, on_change=keep_text, placeholder=placeholder, height="content")
    else:
        st.text_input(
            label, text, key=widget_key, on_change=keep_text, placeholder=placeholder, live="400ms", autocomplete="off"
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        controls.render_control(
            st.selectbox,
            _("Insert a field"),
            "inserted field",
            None,
            lambda name: append_text(quote_field(name)) if name else None,
            options=list(field_names),
            placeholder=_("Insert a field"),
            label_visibility="collapsed",
            width=200,
        )
        controls.render_control(
            st.selectbox,
            _("Insert a function"),
            "inserted function",
            None,
            lambda name: append_text(f"{name}({'' if FUNCTIONS[name].parameters else ')'}") if name else None,
            options=list(FUNCTIONS),
            format_func=lambda name: str(FUNCTIONS[name].usage),
            placeholder=_("Insert a function"),
            label_visibility="collapsed",
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        _render_reference()
        controls.render_control(st.toggle, _("Several lines"), "formula lines", is_multiline, set_multiline)
    return get_text
