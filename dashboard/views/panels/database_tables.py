"""Choosing a table of a database, and how much of it to read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from analytics.databases.snapshots import MIN_SAMPLE_ROWS, get_default_size, get_max_size
from analytics.messages import _
from analytics.tables.snapshot import TableOrigin

from ...state import session
from ...state.databases import Database
from ...state.snapshots import SampleOptions, TableSummary, read_main_table, summarize_table
from ...storage.names import derive_file_name
from ...ui import controls, rendering
from .database_tasks import request_task, run_task

MAX_SEED = 999_999_999
_SINGLE_ROWS, _DETECTED_KEY = "", "\0"  # no column has either name


@dataclass(eq=False)
class _TableChoice:
    database: Database
    table: str | None = None
    summary: TableSummary | None = None  # None until the database has answered


def clear_table_choice(key: str) -> None:
    session.get_page_state().pop(key, None)


def render_table_choice(key: str, label: str, database: Database) -> TableSummary | None:
    """Render the choice of a table or view of `database`, then its size and first rows. Return it once it is chosen."""
    state = session.get_page_state()
    if key not in state or state[key].database is not database:
        state[key] = _TableChoice(database)
    choice: _TableChoice = state[key]

    def set_table(table: str | None) -> None:
        choice.table, choice.summary = table, None
        if table:
            request_task(key, partial(summarize_table, database, table), partial(setattr, choice, "summary"))

    if not database.tables:
        rendering.render_note(_("This database has no table or view that you may read."))
        return None
    controls.render_control(
        st.selectbox, label, key, choice.table, set_table, options=database.tables, index=None, placeholder=_("Choose")
    )
    run_task(key)
    if (summary := choice.summary) is None:
        choice.table = None  # so that it can be chosen again after a failure
    else:
        rendering.render_text(
            _(
                "{rows:,} {rows:row|rows} and {columns:,} {columns:column|columns}.",
                rows=summary.origin.row_count,
                columns=len(summary.origin.columns),
            )
        )
        rendering.render_rows(summary.preview, height=145)
    return summary


def render_sample_inputs(key: str, origin: TableOrigin, default: SampleOptions) -> Callable[[], SampleOptions]:
    """Render the size, key and seed of a sample of the table of `origin`, and return a getter for a callback."""
    get_size = controls.render_draft_input(
        st.number_input,
        _("Most rows to read"),
        f"{key} size",
        min(max(default.max_rows, MIN_SAMPLE_ROWS), get_max_size(origin)),
        min_value=MIN_SAMPLE_ROWS,
        max_value=get_max_size(origin),
        step=10_000,
        help=_("A table with more rows is sampled in the database, to about this many."),
        width=200,
    )
    is_whole = origin.row_count <= (get_size() or default.max_rows)
    labels = {_DETECTED_KEY: _("Detect it")} if default.key is None else {}
    labels |= {_SINGLE_ROWS: _("Single rows")} | {name: name for name in origin.columns}
    get_key = controls.render_draft_input(
        st.selectbox,
        _("Sample by"),
        f"{key} key",
        default.key if default.key in labels else next(iter(labels)),
        options=list(labels),
        format_func=labels.__getitem__,
        help=_("Choose the customers' ID, so that a customer's rows are all in the sample or all out of it."),
        disabled=is_whole,
        width=240,
    )
    get_seed = controls.render_draft_input(
        st.number_input,
        _("Seed"),
        f"{key} seed",
        min(default.seed, MAX_SEED),
        min_value=0,
        max_value=MAX_SEED,
        help=_("The same seed draws the same customers. Another draws others."),
        disabled=is_whole,
        width=140,
    )

    def get_options() -> SampleOptions:
        sample_key, seed = None if get_key() == _DETECTED_KEY else get_key(), get_seed()
        return SampleOptions(get_size() or default.max_rows, sample_key, default.seed if seed is None else seed)

    return get_options


def _create_analysis(database: Database, table: str, content: bytes) -> None:
    session.create_analysis(derive_file_name(table), content)
    session.set_database(database)
    session.get_page_state()["scroll to top"] = True  # the button was at the bottom of the page


def render_analysis_starter(database: Database) -> None:
    """Render the choice of a table of `database`, and the button that starts an analysis of it."""
    if (summary := render_table_choice("source table", _("Table or view"), database)) is None:
        return
    origin = summary.origin

    def request_analysis() -> None:
        request_task(
            "start",
            partial(read_main_table, database, origin.table, get_options()),
            partial(_create_analysis, database, origin.table),
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        default = SampleOptions(get_default_size(origin), summary.key or "", origin.seed)
        get_options = render_sample_inputs(f"start {origin.table}", origin, default)
        controls.render_button(_("Start the analysis"), "start-analysis", request_analysis, type="primary")
    if origin.row_count <= (size := get_options().max_rows):
        rendering.render_note(_("The whole table is read, and stored with the analysis."))
    else:
        rendering.render_note(
            _(
                "The database draws a sample of about {count:,} rows, which is stored with the analysis. "
                "Results can then be counted on all rows.",
                count=size,
            )
        )
    run_task("start")
