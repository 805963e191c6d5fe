"""Reading the open analysis's tables from the database again, and completing a sample that lacks rows."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st

from analytics.databases.snapshots import get_default_size
from analytics.errors import DataError
from analytics.messages import _
from analytics.report.model_forms import MODEL_STEP
from analytics.study.database_tables import estimate_sample_size, is_sample_depleted, redraw_sample
from analytics.study.sample_filters import StaleSampleError
from analytics.study.study import Study
from analytics.tables.snapshot import TableOrigin

from ...state import session
from ...state.snapshots import SampleOptions
from ...streamlit_compat import Container
from ...ui import controls, rendering
from ...ui.local_time import format_local_time
from ...ui.markdown import escape_markdown
from .. import registry
from .connection import is_reading_requested, request_reading, run_reading
from .database_tables import render_sample_inputs

_MODEL_PAGES = registry.WORKFLOW_PAGES[registry.WORKFLOW_PAGES.index(MODEL_STEP) :]
_SOURCE_KEY, _REDRAW_KEY, _RARE_KEY = "read again", "redraw", "rare rows"


def _describe_source(study: Study, origin: TableOrigin) -> str:
    values = {
        "count": len(study.source_table.frame),
        "table": origin.table,
        "connection": origin.connection,
        "time": format_local_time(origin.read_at.timestamp()),
    }
    if origin.row_filters:
        return _(
            "A sample of {count:,} of the {total:,} filtered rows of {table} at {connection}, read {time}.",
            total=origin.row_filters.row_count,
            **values,
        )
    if origin.is_sample:
        return _(
            "A sample of {count:,} of the {total:,} rows of {table} at {connection}, read {time}.",
            total=origin.row_count,
            **values,
        )
    return _("All {count:,} rows of {table} at {connection}, read {time}.", **values)


def _render_reading_inputs(study: Study, origin: TableOrigin) -> None:
    def request_tables() -> None:
        options = get_options()._asdict()
        request_reading(_SOURCE_KEY, partial(redraw_sample, applies_filters=get_applies_filters(), **options))

    size = estimate_sample_size(study.source_table) or max(get_default_size(origin), len(study.source_table.frame))
    key = f"{_SOURCE_KEY} {Path(study.source).name}"  # after Undo, the boxes show that sample's options
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sample_key = (origin.key or "") if origin.is_sample else None
        get_options = render_sample_inputs(key, origin, SampleOptions(size, sample_key, origin.seed))
        get_applies_filters = controls.render_draft_input(
            st.checkbox,
            _("Only rows that pass the filters"),
            f"{key} filters",
            bool(origin.row_filters),
            disabled=not (origin.is_sample and study.analysis.preparation.filters),
            help=_("Set the filters on the Prepare page."),
        )
        controls.render_button(_("Read the table again"), _SOURCE_KEY, request_tables, icon=":material/sync:")
    rendering.render_note(
        _("Related tables are read again too. The settings are kept, and Undo restores the present rows.")
    )


def render_source_settings() -> None:
    """Render where the main table came from, and the options for reading it again. For a file, render nothing."""
    if (origin := session.get_origin()) is None:
        return
    study = session.get_study()
    with st.expander(
        escape_markdown(_("Database: change the sample, or read the table again")), icon=":material/database:"
    ):
        try:
            rendering.render_text(_describe_source(study, origin))
        except DataError as error:
            rendering.render_warning(error)
            return
        _render_reading_inputs(study, origin)
        run_reading(_SOURCE_KEY)


def _describe_filter_problem(study: Study, origin: TableOrigin, page_name: str) -> str | None:
    """Return why the sample should be drawn again under the present filters, if it should."""
    try:
        if origin.row_filters:
            _prepared = study.prepared
    except StaleSampleError:
        return _("The sample was drawn under other filters.")
    except DataError:  # the page reports it
        pass
    with suppress(DataError):
        if page_name in ("prepare", MODEL_STEP) and is_sample_depleted(study):
            return _("The filters leave little of the sample. The database can draw one from the rows that pass them.")
    return None


def _get_rare_digest(study: Study) -> str | None:
    """Return what identifies the further rows of a rare class that `study` lacks, or None."""
    with suppress(DataError):  # the page reports it
        if study.lacks_rare_rows and study.rare_request:
            return study.rare_request.digest
    return None


def _render_offer(text: str, label: str, key: str, read_tables: Callable[[Study, Path], Study]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        rendering.render_warning(text)
        controls.render_button(label, key, request_reading, key, read_tables, icon=":material/database:")
    run_reading(key)


def render_sample_notice(page_name: str, placeholder: Container) -> None:
    """Offer in `placeholder` what the sample lacks. If connected, draw a rare class's rows before any training."""
    study, origin, state = session.get_study(), session.get_origin(), session.get_page_state()
    if origin is None or not origin.is_sample:
        return
    if problem := _describe_filter_problem(study, origin, page_name):
        with placeholder.container():
            redraw = partial(redraw_sample, applies_filters=True)
            _render_offer(problem, _("Draw the sample again"), _REDRAW_KEY, redraw)
        return
    digest = _get_rare_digest(study) if page_name in _MODEL_PAGES else None
    if digest is None:
        return
    attempted = state.setdefault("attempted rare rows", set())  # once each, so that Undo and Cancel do not loop
    if study.address and digest not in attempted and not is_reading_requested(_RARE_KEY):
        request_reading(_RARE_KEY, Study.draw_rare_rows)
    if is_reading_requested(_RARE_KEY):
        attempted.add(digest)
    with placeholder.container():
        text = _("The sample has few rows of a rare class. The model can learn from more of them in the database.")
        _render_offer(text, _("Read more rows"), _RARE_KEY, Study.draw_rare_rows)
