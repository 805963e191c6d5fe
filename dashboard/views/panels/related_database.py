"""Related tables from the main table's database."""

from functools import partial
from pathlib import Path

import streamlit as st

from analytics.databases.snapshots import get_default_size
from analytics.messages import _
from analytics.study.database_tables import add_related_table
from analytics.study.study import Study
from analytics.tables.related.settings import RelatedTable

from ...state import session
from ...state.databases import Database, read_origin
from ...ui import controls, rendering
from .connection import request_reading, require_connection, run_reading
from .database_tables import clear_table_choice, render_table_choice

_DETECTED_KEY = ""
_ADDING_KEY = "add related table"
_IS_ADDING = "is adding a database table"


def _render_table_adder(study: Study, database: Database) -> None:
    if (summary := render_table_choice("related table", _("Add a table or view"), database)) is None:
        return
    origin, is_large = summary.origin, summary.origin.row_count > get_default_size(summary.origin)
    columns = {_("Key in this table"): origin.columns, _("Key in the main table"): study.source_table.frame.columns}

    def request_table() -> None:
        key, main_key = [get_key() or None for get_key in key_getters] or (None, None)

        def read_table(study: Study, directory: Path) -> Study:
            database.check_table(origin.table)
            return add_related_table(study, origin.table, directory, key=key, main_key=main_key)

        request_reading(_ADDING_KEY, read_table)
        clear_table_choice("related table")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        key_getters = [
            controls.render_draft_input(
                st.selectbox,
                label,
                f"related key {index} {origin.table}",
                _DETECTED_KEY,
                options=[_DETECTED_KEY, *names],
                format_func=lambda name: name or _("Detect it"),
                width=240,
            )
            for index, (label, names) in enumerate(columns.items())
            if is_large
        ]
        controls.render_button(_("Add the table"), "add-database-table", request_table, type="primary")
    if is_large:
        rendering.render_note(_("Only the rows of the main table's customers are read."))


def render_database_adder(study: Study) -> None:
    """Offer the other tables of the main table's database, if it came from one."""
    if session.get_origin() is None:
        return
    if database := session.get_database():
        _render_table_adder(study, database)
        run_reading(_ADDING_KEY)
    else:
        state = session.get_page_state()
        if state.get(_IS_ADDING):
            require_connection("related tables", partial(state.pop, _IS_ADDING, None))
        else:
            label = _("Add a table from the database")
            controls.render_button(label, "list-tables", state.update, {_IS_ADDING: True}, icon=":material/database:")


def render_reread_button(table: RelatedTable) -> None:
    """Offer to read the related `table` again by its present keys, if it came from the main table's database."""
    path = session.get_saved().attachment_paths.get(table.file or "")
    if not (path and session.get_origin() and (origin := read_origin(path))):
        return

    def read_table(study: Study, directory: Path) -> Study:
        return add_related_table(study, origin.table, directory, name=table.name)

    key = f"reread {table.name} {table.file}"
    controls.render_button(
        _("Read it from the database again"), key, request_reading, key, read_table, icon=":material/sync:"
    )
    run_reading(key)
