"""Widgets that show a setting and change it. The analysis is the only state, so no widget value goes stale.

Labels and help are escaped here. Options of radios, pills and segmented controls are Markdown too: give those a
`format_func` that ends in `escape_markdown`. Select boxes show their options verbatim.

A value typed just before a click reaches the server with the click, after the button's callback was created. So a
callback must not capture a widget's value or the analysis: it calls `session.get_analysis()`, or the getter that
`render_draft_input` returns.
"""

from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from types import NoneType
from typing import Any, get_args

import streamlit as st

from analytics.errors import DataError
from analytics.messages import get_language, speaking

from ..state import session
from ..state.language import resolve_language
from ..streamlit_compat import defer_reruns, is_callback_from_poll
from .markdown import escape_markdown

UNBOUNDED_DATE_OPTIONS: frozendict[str, Any] = frozendict(min_value=date.min, max_value=date.max, format="YYYY-MM-DD")
_STORED_VALUE = sentinel("_STORED_VALUE")
FULL_PRECISION_FORMAT = "%.15g"
_INPUT_GUARDS = (Path(__file__).parent / "input_guards.js").read_text("utf-8")


def install_input_guards() -> None:
    """Make a double click on any button one click, Esc commit typed text, and Enter a typed date."""
    with st.container(key="input-guards"):
        st.html(f"<script>{_INPUT_GUARDS}</script>", unsafe_allow_javascript=True)


def make_callback(action: Callable[..., object], *arguments: Any, **options: Any) -> Callable[[], None]:
    """Return a callback that calls `action(*arguments, **options)` without interruption.

    A `DataError` from `action` is shown at the top of the page. The session's language is activated here, since a
    callback runs before the entry script.
    """

    def run_action() -> None:
        with defer_reruns(), speaking(resolve_language()):
            try:
                action(*arguments, **options)
            except DataError as error:
                st.session_state["callback error"] = error

    return run_action


def render_button(
    label: str,
    key: str,
    action: Callable[..., object],
    *arguments: Any,
    widget: Callable[..., bool] = st.button,
    **options: Any,
) -> None:
    """Render a button that calls `action(*arguments)` once, however often it is clicked before the next run.

    Buttons that share a `key` are alternatives: a click on one invalidates them all. `widget` may be
    `st.form_submit_button`. Do not disable a button for an empty box, which the user may be typing in: raise a
    `DataError` in `action`.
    """
    click_counts = st.session_state.setdefault("click counts", {})
    click_count = click_counts.get(key, 0)

    def handle_click() -> None:
        if click_counts.get(key, 0) == click_count:
            click_counts[key] = click_count + 1
            action(*arguments)

    widget(
        escape_markdown(label),
        key=f"{key}-{click_count}-{label}",
        on_click=make_callback(handle_click),
        **_escape_help(options),
    )


def _escape_help(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"help": escape_markdown(options["help"])} if options.get("help") else options


def _get_widget_key(key: str) -> str:
    return f"{key}-{get_language()}"  # the browser identifies options by their translated labels


def render_control(
    widget: Callable[..., Any],
    label: str,
    key: str,
    value: Any,
    set_value: Callable[[Any], object],
    *,
    nullable: bool = False,
    **options: Any,
) -> Any:
    """Render `widget` with `value`, and return its value. `set_value` receives a new one before the next run.

    An emptied number or date box gives None if `nullable`, and otherwise reverts to `value`. `options` go to `widget`.
    """
    key = _get_widget_key(key)
    st.session_state[key] = value
    if widget in (st.number_input, st.date_input):
        options["value"] = None if nullable else value
    if widget == st.number_input and not isinstance(options.get("step", options.get("min_value", value)), int):
        options.setdefault("format", FULL_PRECISION_FORMAT)

    def apply_change() -> None:
        if is_callback_from_poll():
            st.session_state[key] = value
        else:
            set_value(st.session_state[key])

    return widget(escape_markdown(label), key=key, on_change=make_callback(apply_change), **_escape_help(options))


def render_setting(
    widget: Callable[..., Any],
    label: str,
    path: str,
    *,
    display_value: Any = _STORED_VALUE,
    to_setting: Callable[[Any], Any] = lambda value: value,
    **options: Any,
) -> Any:
    """Render `widget` for the setting at the dotted `path`, and return the widget's value.

    Where the widget's value differs from the setting's, `display_value` is the value to show, and `to_setting`
    converts a new one back.
    """
    value = session.get_analysis().get_setting(path) if display_value is _STORED_VALUE else display_value
    return render_control(
        widget,
        label,
        path,
        value,
        lambda new_value: session.set_setting(path, to_setting(new_value)),
        nullable=_is_nullable(path),
        **options,
    )


def _is_nullable(path: str) -> bool:
    group_path, _, name = path.rpartition(".")
    group = session.get_analysis().get_setting(group_path) if group_path else session.get_analysis()
    return NoneType in get_args(type(group).model_fields[name].annotation)


def render_draft_input(
    widget: Callable[..., Any], label: str, key: str, default: Any, **options: Any
) -> Callable[[], Any]:
    """Render a nullable `widget` that changes no setting. Return a getter of its value, for a button's callback."""
    state = session.get_page_state()
    render_control(
        widget,
        label,
        key,
        state.get(key, default),
        lambda new_value: state.update({key: new_value}),
        nullable=True,
        **options,
    )
    widget_key = _get_widget_key(key)
    return lambda: st.session_state[widget_key]


def render_view_option(widget: Callable[..., Any], label: str, key: str, default: Any, **options: Any) -> Any:
    """Render `widget` for a display option, such as a sort order, and return its value, initially `default`.

    The value survives a page switch, but is not stored.
    """
    state = session.get_page_state()
    value = state.get(key, default)
    if "options" in options and value not in options["options"]:
        value = default
    return render_control(widget, label, key, value, lambda new_value: state.update({key: new_value}), **options)


def render_tabs(label: str, key: str, choices: Mapping[str, str], **options: Any) -> str:
    """Render `choices`, labels by name, as tabs, and return the selected name. The first is the default.

    Unlike with `st.tabs`, the caller computes only the selected tab.
    """
    return render_view_option(
        st.segmented_control,
        label,
        key,
        next(iter(choices)),
        options=list(choices),
        format_func=lambda choice: escape_markdown(choices[choice]),
        required=True,
        label_visibility="collapsed",
        **options,
    )
