"""The bar above every page: its title, the analysis's name, Undo and Redo, Share and the language."""

from contextlib import suppress

import streamlit as st

from analytics.errors import DataError
from analytics.messages import Listing, _
from analytics.study.settings_merge import list_changed_paths

from ..state import session
from ..state.databases import read_row_count
from ..storage.history import Stack
from ..ui import controls, layout
from ..ui.local_time import format_local_time
from ..ui.markdown import escape_markdown
from . import registry, sharing
from .conflicts import get_label


def render_title_bar(page_name: str) -> None:
    st.title(escape_markdown(registry.get_entry(page_name).title), anchor=False, width="content")
    if not session.has_table():
        layout.render_subtitle("")
    else:
        _render_subtitle()
        with st.container(horizontal=True, width="content", gap="small", key="history"):
            _render_history_button("undo", _("Undo"))
            _render_history_button("redo", _("Redo"))
        sharing.render_share_button(page_name)
    layout.render_language_switch()


def _render_subtitle() -> None:
    saved = session.get_saved()
    sample_note = ""
    with suppress(DataError):  # the page reports a damaged table
        if (origin := session.get_origin()) and origin.is_sample:
            time = format_local_time(origin.read_at.timestamp())
            sample_note = origin.describe_sample(read_row_count(saved.source), time)
    layout.render_subtitle(saved.display_name, sample_note)


def _render_history_button(stack: Stack, label: str) -> None:
    changes = None
    with suppress(DataError):  # the page reports a store that cannot be read
        changes = _describe_history_step(stack)
    controls.render_button(
        label,
        f"history-{stack}",
        session.apply_history_step,
        stack,
        icon=f":material/{stack}:",
        type="tertiary",
        disabled=changes is None,
        help=changes and _("{action}: {changes}", action=label, changes=changes),
    )


def _describe_history_step(stack: Stack) -> str | None:
    """Return the labels of what the top of `stack` would change, or None if `stack` is empty."""
    saved = session.get_saved()
    if (top := session.get_store().get_history_state(saved.id, stack)) is None:
        return None
    source, settings = top
    if source != saved.source.name:
        return _("Table")
    return str(Listing(dict.fromkeys(map(get_label, list_changed_paths(settings, saved.analysis)))))
