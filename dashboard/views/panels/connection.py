"""Connecting to a database, which only a click does."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st

from analytics.core.temporary_files import TemporaryDirectory
from analytics.databases.address import Address
from analytics.errors import DataError
from analytics.messages import _
lazy from analytics.study.study import Study
lazy from analytics.tables.snapshot import TableOrigin

from ...server import access
from ...state import session, table_files
from ...state.databases import Database, open_database
from ...storage.addresses import remember_address
from ...ui import controls, rendering
from .connection_form import AddressGetter, render_address_form
from .database_tasks import is_task_requested, report_task_error, request_task, run_task

_CHOSEN_DATABASE = "chosen database"


def _render_connector(key: str, origin: TableOrigin | None, on_connect: Callable[[Database], object]) -> None:
    """Render the address form, and call `on_connect` once its database has answered."""

    def accept_database(database: Database) -> None:
        on_connect(database)
        if access.current.allows_any_address:
            remember_address(database.address)

    def request_connection(get_address: AddressGetter) -> None:
        try:
            request_task(key, partial(open_database, get_address()), accept_database)
        except DataError as error:
            report_task_error(key, error)

    render_address_form(key, origin, request_connection)
    run_task(key)


def require_connection(key: str, on_cancel: Callable[[], object] | None = None) -> Address | None:
    """Return the open analysis's address. If there is none, render the form that asks for it, and return None.

    Args:
        key: Any text that is unique on the page.
        on_cancel: The action of a button that dismisses the form. None: there is no such button.
    """
    if address := session.get_address():
        return address
    if (origin := session.get_origin()) is None:
        rendering.render_note(_("This table was not read from a database."))
        return None
    with st.container(border=True, gap="small"):
        with st.container(horizontal=True, vertical_alignment="center"):
            rendering.render_text(
                _(
                    "This needs the database. Connect to {connection}, which {table} was read from.",
                    connection=origin.connection,
                    table=origin.table,
                )
            )
            if on_cancel:
                controls.render_button(_("Not now"), f"{key}-dismiss", on_cancel, type="tertiary")
        _render_connector(f"connect {key}", origin, session.set_database)
    return None


def _choose_database(database: Database) -> None:
    session.get_page_state()[_CHOSEN_DATABASE] = database
    if session.has_table() and (origin := session.get_origin()) and origin.connection == str(database.address):
        with suppress(DataError):  # the analysis's table is gone, and others can still be read
            session.set_database(database)


def require_database(key: str) -> Database | None:
    """Return any database that the user has chosen, by default the open analysis's. Without one, render the form."""
    state = session.get_page_state()
    database = state.get(_CHOSEN_DATABASE, session.get_database() if session.has_table() else None)
    if database is None:
        _render_connector(f"choose {key}", None, _choose_database)
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="content"):
            rendering.render_note(_("Connected to {address}.", address=str(database.address)))
        label = _("Change the connection")
        controls.render_button(label, f"{key}-change", state.update, {_CHOSEN_DATABASE: None}, type="tertiary")
    return database


def request_reading(key: str, read_tables: Callable[[Study, Path], Study]) -> None:
    """Have `run_reading(key)` call `read_tables` with the open study and a directory, and store what it has read."""
    session.get_page_state()[f"reading {key}"] = read_tables


def is_reading_requested(key: str) -> bool:
    return f"reading {key}" in session.get_page_state() or is_task_requested(key)


def run_reading(key: str) -> None:
    """Run the reading that was requested for `key`, if any, as a task. Ask for the connection first if need be."""
    state, state_key = session.get_page_state(), f"reading {key}"
    if state_key in state and require_connection(key, partial(state.pop, state_key, None)):
        study, directory, read_tables = session.get_study(), TemporaryDirectory(), state[state_key]

        def read_files() -> Study:
            with directory.guard_writes() as output_directory:
                return read_tables(study, output_directory)

        def store_files(result: Study) -> None:
            with directory:
                table_files.save_new_files(study, result)

        request_task(key, read_files, store_files)
        del state[state_key]
    run_task(key)
