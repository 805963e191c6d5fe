"""Goal and data: the table, the target, and the read options."""

import streamlit as st

from analytics.messages import _
from analytics.tables.samples import SAMPLES

from ...server import access
from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from ...ui.uploads import Upload, render_multiple_uploader
from ..panels.connection import require_database
from ..panels.table_file import render_replacement
lazy from ..panels.database_sample import render_source_settings
lazy from ..panels.database_tables import render_analysis_starter
lazy from ..panels.goal import render_goal_panel  # the first page appears sooner without the readers
lazy from ..panels.related_actions import create_analysis_from_files

_SCROLL_SCRIPT = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"


def render_page() -> None:
    if not session.has_table():
        rendering.render_lead(
            _("Start with a table that has a row per customer, and a column that says what became of each.")
        )
        _render_table_picker()
        return
    session.get_study()  # raises for a damaged table before the goal panel reports it as a reading error
    render_goal_panel()
    render_source_settings()
    with st.expander(escape_markdown(_("Use a newer file in this analysis")), icon=":material/sync:"):
        render_replacement()
    with st.expander(escape_markdown(_("Start again with another table")), icon=":material/upload_file:"):
        rendering.render_note(_("This analysis stays in My analyses."))
        _render_table_picker()
    if session.get_page_state().pop("scroll to top", False):
        st.html(_SCROLL_SCRIPT, unsafe_allow_javascript=True)


def _render_table_picker() -> None:
    render_multiple_uploader(_("Upload a table, or several related ones at once"), "upload", _open_files)
    rendering.render_note(
        _("CSV or text, Excel, OpenDocument, SPSS, SAS, Stata, Parquet or ARFF, also inside a zip or gzip file.")
    )
    rendering.render_heading(_("Or try a sample"))
    for column, sample in zip(st.columns(len(SAMPLES), border=True), SAMPLES, strict=True):
        with column:
            on_click = controls.make_callback(session.create_sample_analysis, sample)
            st.button(escape_markdown(sample.title), on_click=on_click, icon=":material/table:", width="stretch")
            rendering.render_note(sample.summary)
    if access.current.offers_databases:
        with st.expander(escape_markdown(_("Or connect to a database")), icon=":material/database:"):
            if database := require_database("source"):
                render_analysis_starter(database)


def _open_files(files: list[Upload]) -> None:
    if len(files) == 1:
        session.create_analysis(*files[0])
    else:
        create_analysis_from_files(files)
