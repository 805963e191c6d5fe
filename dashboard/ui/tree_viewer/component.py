"""A custom component that shows HTML and reports clicks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from analytics.report import markup

_ASSET_DIRECTORY = Path(__file__).parent
_STYLE = markup.STYLE + (_ASSET_DIRECTORY / "viewer.css").read_text("utf-8")
_SCRIPT = (_ASSET_DIRECTORY / "viewer.js").read_text("utf-8")
_viewer = st.components.v2.component("ponkan_viewer", css=_STYLE, js=_SCRIPT)


def render_clickable_html(html: str, key: str, on_click: Callable[[str, int], object], **script_data: Any) -> None:
    """Render `html`, in which the caller has escaped users' text. `script_data` goes to viewer.js.

    A click on an element with `data-action` and `data-id` calls `on_click(action, id)`.
    """

    def handle_click() -> None:
        if click := st.session_state[key].get("click"):
            on_click(str(click["action"]), int(click["id"]))

    _viewer(data={"html": html, **script_data}, key=key, on_click_change=handle_click)
