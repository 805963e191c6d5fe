"""Dialogs. A click in one runs the dialog alone, outside the entry script's language and error handling."""

from collections.abc import Callable

import streamlit as st

from analytics.errors import DataError
from analytics.messages import get_language, speaking

from . import rendering
from .markdown import escape_markdown


def open_dialog(title: str, render_body: Callable[[], None]) -> None:
    """Open a dialog whose content `render_body` renders, in the current language and with any `DataError` shown."""
    language_code = get_language()

    # With on_dismiss="rerun", a dismissal that arrives together with a typed value reruns only the dialog.
    @st.dialog(escape_markdown(title), width="medium", on_dismiss=st.rerun)
    def render_dialog() -> None:
        with speaking(language_code):
            try:
                if callback_error := st.session_state.pop("callback error", None):
                    rendering.render_error(callback_error)
                render_body()
            except DataError as error:
                rendering.render_error(error)

    render_dialog()
