"""My analyses: reopen, rename, copy, move and delete them, and manage their links."""

from functools import partial

import streamlit as st

from analytics.messages import _

from ...server import access
from ...state import session
from ...storage import analysis_file
from ...storage.names import MAX_NAME_LENGTH
from ...storage.store import AnalysisEntry
from ...ui import rendering
from ...ui.controls import make_callback, render_button
from ...ui.dialogs import open_dialog
from ...ui.downloads import make_file_name, render_download
from ...ui.local_time import format_local_time
from ...ui.markdown import escape_markdown
from ...ui.uploads import render_uploader
from .. import registry, sharing, sign_in

MAX_VISIBLE_ANALYSES = 20


def render_page() -> None:
    if st.session_state.pop("opened", False):
        registry.navigate_to(registry.DEFAULT_PAGE)
    entries = session.get_store().list_entries()
    if entries:
        rendering.render_lead(_("Your work is saved as you go. Saved analyses: {count:,}.", count=len(entries)))
    else:
        rendering.render_lead(
            _("Nothing is saved yet. Upload a table or pick a sample, and your work is saved as you go.")
        )
    if access.current.password:
        rendering.render_note(_("Everyone who knows this server's password shares this list."))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(_("New analysis"), icon=":material/add:", on_click=_start_new_analysis)
        if st.button(_("Import"), icon=":material/upload:"):
            open_dialog(_("Import an analysis"), _render_import_dialog)
        search = st.text_input(_("Search"), placeholder=_("Search"), label_visibility="collapsed", width=240)
        st.space("stretch")
        with st.container(width="content"):
            sign_in.render_sign_out_button()
    matches = [entry for entry in entries if search.casefold() in f"{entry.name}\n{entry.file_name}".casefold()]
    with st.container(gap="xsmall"):
        for entry in matches[:MAX_VISIBLE_ANALYSES]:
            _render_entry(entry)
    if len(matches) != len(entries) or len(matches) > MAX_VISIBLE_ANALYSES:
        visible_count = min(len(matches), MAX_VISIBLE_ANALYSES)
        rendering.render_note(
            _("{shown} of {count:,} are shown. Search by name for the others.", shown=visible_count, count=len(entries))
        )


def _render_entry(entry: AnalysisEntry) -> None:
    store = session.get_store()
    with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"analysis-{entry.id}"):
        with st.container(gap=None):
            rendering.render_text(entry.name)
            details = [entry.file_name]
            details += [_("{count:,} {count:table|tables}", count=entry.table_count)] * (entry.table_count > 1)
            details += [format_local_time(entry.changed)] + [_("open now")] * _is_open(entry)
            details += [_("table missing or damaged: open the analysis to attach it again")] * (not entry.has_table)
            rendering.render_note(" · ".join(details))
        st.button(_("Open"), key=f"open-{entry.id}", on_click=make_callback(_open_analysis, entry.id))
        render_action = partial(st.button, type="tertiary")
        if render_action(_("Rename"), key=f"rename-{entry.id}", icon=":material/edit:"):
            open_dialog(_("Rename"), partial(_render_rename_dialog, entry))
        render_button(
            _("Copy"),
            f"copy-{entry.id}",
            store.copy_analysis,
            entry.id,
            icon=":material/content_copy:",
            type="tertiary",
        )
        render_download(
            _("Export"),
            make_file_name(f"{entry.name}.", f"analysis.{analysis_file.SUFFIX}"),
            lambda: analysis_file.pack_analysis(store.open_analysis(entry.id)),
            key=f"export-{entry.id}",
            disabled=not entry.has_table,
            type="tertiary",
            help=escape_markdown(_("One file with all tables, the settings and the model, for another machine.")),
        )
        label = _("Links: {count}", count=entry.links)
        if render_action(label, key=f"links-{entry.id}", icon=":material/link:", disabled=not entry.links):
            open_dialog(entry.name, partial(sharing.render_link_list, entry.id))
        if render_action(_("Delete"), key=f"delete-{entry.id}", icon=":material/delete:"):
            open_dialog(_("Delete"), partial(_render_delete_dialog, entry))


def _is_open(entry: AnalysisEntry) -> bool:
    return session.has_table() and session.get_analysis_id() == entry.id


def _open_analysis(analysis_id: str) -> None:
    session.open_analysis(analysis_id)
    st.session_state["opened"] = True


def _start_new_analysis() -> None:
    session.close_analysis()
    st.session_state["opened"] = True


def _render_rename_dialog(entry: AnalysisEntry) -> None:
    with st.form("rename", border=False):
        name = st.text_input(_("Name"), entry.name, max_chars=MAX_NAME_LENGTH)
        if st.form_submit_button(_("Save"), type="primary"):
            session.get_store().rename_analysis(entry.id, name)
            st.rerun()


def _render_delete_dialog(entry: AnalysisEntry) -> None:
    rendering.render_text(
        _(
            "Delete {name}, with its {count:table|tables} and model? Its links stop working. This cannot be undone.",
            name=entry.name,
            count=entry.table_count,
        )
    )
    if st.button(_("Delete for good"), type="primary"):
        session.get_store().delete_analysis(entry.id)
        if _is_open(entry):
            session.close_analysis()
        st.rerun()


def _render_import_dialog() -> None:
    if st.session_state.pop("imported", False):
        st.rerun()
    render_uploader(_("A file made with Export"), "import", _import_file, type=analysis_file.SUFFIX)


def _import_file(_file_name: str, content: bytes) -> None:
    analysis_file.unpack_analysis(session.get_store(), content)
    st.session_state["imported"] = True
