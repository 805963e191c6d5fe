"""The analyst's app: the menu, the title bar, the current page, and the handling of a page's errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from analytics.core.progress import CancelledError
from analytics.errors import DataError
from analytics.messages import _
from analytics.warmup import background
lazy from analytics.tables.related.reports import AsOfRequiredError, SettingRequiredError
lazy from analytics.tables.values.time_zones import UnknownTimeZoneError

from ..state import jobs, session
from ..storage.stored_tables import DamagedTableError
from ..streamlit_compat import Container, is_fragment_run
from ..ui import layout, rendering
from ..ui.markdown import escape_markdown
from ..ui.progress import show_job_progress
from . import registry
from .conflicts import render_conflict_prompt
from .panels.table_file import render_recovery
from .prefetch import start_prefetch
from .title_bar import render_title_bar
lazy from .panels.database_sample import render_sample_notice
lazy from .panels.related_as_of import render_question, render_time_zone_input


def render_workbench(user: str) -> None:
    """Render the current page for `user`, and save the changes that it makes."""
    errors = [st.session_state.pop("callback error", None)]
    try:
        session.open_analysis_from_url(user)
        session.sync_with_store()
    except DataError as error:
        errors.append(error)
    page = st.navigation(registry.build_menu(), expanded=True)  # its titles depend on the analysis
    layout.translate_uploaders()
    page_name = page.url_path or registry.DEFAULT_PAGE
    title_bar = st.container(horizontal=True, vertical_alignment="center", key="top")
    with show_job_progress(st.empty()):
        _render_page(page, page_name, title_bar, errors)
    background.start_warmup()
    start_prefetch(page, page_name)
    if background.get_warmup_progress() is not None:
        with st.sidebar:
            _render_compilation_progress(_("Compiling the engine, this once"))


def _render_page(page: st.Page, page_name: str, title_bar: Container, errors: list[DataError | None]) -> None:
    # Notices have fixed placeholders, so that the elements below keep their positions and are not remounted.
    notices, model_notice, sample_notice = st.empty(), st.empty(), st.empty()
    with title_bar:
        render_title_bar(page_name)
    if any(errors) or session.get_rejected_change():
        with notices.container():
            for page_error in filter(None, errors):
                rendering.render_error(page_error)
            render_conflict_prompt()
    jobs.clear_watched_jobs()
    poll = st.container()  # a block at this position in every run, so that a late poll always finds its parent
    with st.container(key=f"page-{page_name}"), session.use_cache(), _handle_page_errors(page_name):
        if session.has_table() and page_name in registry.WORKFLOW_PAGES and session.get_origin():
            render_sample_notice(page_name, sample_notice)
        page.run()
        if session.has_table():
            registry.render_next_link(page_name)
            session.save_changes()
    if notice := session.get_model_notice():
        with model_notice:
            rendering.render_warning(notice)
    with poll:
        st.fragment(_poll_for_changes, run_every=jobs.get_poll_seconds())()


def _poll_for_changes() -> None:
    """Redraw the page after another tab's change, a watched job's end, or a reconnection to a restarted server."""
    if not is_fragment_run():
        return
    try:
        is_outdated = session.is_outdated()
    except DataError:
        is_outdated = True
    if is_outdated or jobs.is_watched_job_done():
        st.rerun()


def _render_data_error(error: DataError, page_name: str) -> None:
    """Render `error` with links to the pages other than `page_name` that can fix it."""
    if isinstance(error, SettingRequiredError):
        render_question(error)
        label = _("Set the as-of date") if isinstance(error, AsOfRequiredError) else _("Set the time zone")
        registry.render_link(registry.DEFAULT_PAGE, label, ":material/event:")
        return
    rendering.render_error(error)
    if any(isinstance(cause, UnknownTimeZoneError) for cause in (error, error.__cause__)):  # in a file to score
        render_time_zone_input(None)
        return
    with st.container(horizontal=True):
        for name, entry in registry.PAGES.items():
            if entry.fixes_data_errors and name != page_name:
                registry.render_link(name)


@contextmanager
def _handle_page_errors(page_name: str) -> Iterator[None]:
    """Show an exception from the page `page_name` as a message, with a way to recover where there is one."""
    try:
        yield
    except session.NoTableError:
        rendering.render_lead(_("First upload a table or pick a sample. This page then fills in by itself."))
        registry.render_link(registry.DEFAULT_PAGE)
    except DamagedTableError as error:
        render_recovery(error)
    except DataError as error:
        _render_data_error(error, page_name)
    except CancelledError:
        rendering.render_warning(_("You stopped this step. Change its settings, or start it again."))
        st.button(_("Start again"), on_click=jobs.cancel_all_jobs, icon=":material/replay:")
    except MemoryError:
        rendering.render_error(_("This step needs more memory than the machine has free. Use fewer rows or fields."))
    except Exception:
        logging.getLogger(__name__).exception("The page %s failed", page_name)
        rendering.render_error(
            _("Ponkan met a fault of its own on this page. Your analysis is saved; the server's log has the details.")
        )


@st.fragment(run_every=jobs.PAGE_POLL_SECONDS)
def _render_compilation_progress(text: str) -> None:
    """A fragment runs outside the page's language, so the caller translates `text`."""
    if (share := background.get_warmup_progress()) is not None:
        st.progress(share, escape_markdown(text))
