"""The style and the language switch, which the workbench and shared reports have in common."""

from pathlib import Path

import streamlit as st

from analytics.messages import LANGUAGES, _
from analytics.report import markup
from analytics.tables.limits import MAX_FILE_BYTES

from ..state.language import resolve_language, set_language
from .markdown import escape_markdown

_ASSET_DIRECTORY = Path(__file__).parent
_STYLE = markup.STYLE + (_ASSET_DIRECTORY / "page.css").read_text("utf-8")


def configure_page() -> None:
    st.set_page_config(
        page_title="Ponkan", page_icon=_ASSET_DIRECTORY / "icon.svg", layout="wide", initial_sidebar_state=250
    )
    st.logo(_ASSET_DIRECTORY / "logo.svg", size="large", icon_image=_ASSET_DIRECTORY / "icon.svg")
    st.html(f"<style>{_STYLE}</style>")


def translate_uploaders() -> None:
    """Replace the text of file uploaders with CSS, since Streamlit's is always English."""
    selector = "[data-testid=stFileUploaderDropzone]"
    hint = _("or drop it here, up to {limit:g} GB", limit=MAX_FILE_BYTES / 1024**3)
    st.html(
        f"<style>{selector} p, {selector} [data-testid$=Instructions] span {{font-size: 0}}"
        f"{selector} p::after {{content: '{_('Choose a file')}'; font-size: 1rem}}"
        f"{selector} [data-testid$=Instructions] span::after {{content: '{hint}'; font-size: .9rem}}</style>"
    )


def render_subtitle(text: str, sample_note: str = "") -> None:
    """Render `text` beside the page's title, and below it any note that the table is a sample."""
    note = sample_note and f"  \n:primary[**{escape_markdown(sample_note)}**]"
    st.caption(escape_markdown(text) + note, width="stretch")


def render_language_switch() -> None:
    st.session_state["language-switch"] = resolve_language()
    st.segmented_control(
        _("Language"),
        list(LANGUAGES),
        format_func=LANGUAGES.__getitem__,
        required=True,
        key="language-switch",
        on_change=lambda: set_language(st.session_state["language-switch"]),
        label_visibility="collapsed",
    )
