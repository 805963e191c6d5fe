"""Replacing an analysis's table with a newer file, and attaching the original again if its stored copy is damaged."""

from functools import partial

import streamlit as st

from analytics.messages import Listing, _

from ...state import session, table_files
from ...storage.stored_tables import DamagedTableError, write_table
from ...ui import controls, rendering
from ...ui.uploads import render_uploader


def render_replacement(table_name: str | None = None) -> None:
    """Render the uploader that replaces the related table `table_name`, or by default the main file."""
    rendering.render_note(
        _("The target and all settings are kept, and the model is trained again. Undo restores the old table.")
    )
    replace = (
        table_files.replace_table if table_name is None else partial(table_files.replace_related_table, table_name)
    )
    key = "replace-table" if table_name is None else "replace-related"
    render_uploader(_("Replace the table with a newer file"), key, replace)


def render_recovery(error: DamagedTableError) -> None:
    rendering.render_error(error)
    rendering.render_lead(_("Your settings and model are safe. Attach the same file again to go on where you stopped."))
    render_uploader(
        _("Attach the file again"), "attach-table", lambda _name, content: write_table(error.source, content)
    )
    saved = session.get_saved()
    keys = {key for key, path in saved.attachment_paths.items() if path == error.source != saved.source}
    names = [table.name for table in saved.analysis.recipe.tables if table.file in keys]
    with st.expander(_("I no longer have that file")):
        if names or not keys:
            render_replacement(names[0] if names else None)
        if keys:
            label = _("Go on without {names}", names=Listing(names or keys))
            controls.render_button(label, "remove-damaged", table_files.remove_attachments, keys)
