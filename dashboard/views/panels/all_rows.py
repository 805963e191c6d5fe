"""The button that counts on all rows of a sampled table."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from analytics.all_rows.checks import find_obstacle
from analytics.all_rows.engine import CountRequest
from analytics.all_rows.stored import merge_counts
from analytics.core.progress import CancelledError
from analytics.errors import DataError
from analytics.messages import _

from ...state import jobs, session
from ...ui import controls, rendering
from .connection import require_connection


def _run_count(requests: Sequence[CountRequest], digests: tuple[str, ...]) -> None:
    """Count as a job, which outlives a change of page, and store the results. A failure changes nothing."""
    study, state = session.get_study(), session.get_page_state()
    stored = study.analysis.all_rows
    try:
        before, after = jobs.run_job(
            "all rows", digests, lambda: (stored, study.count_all_rows(*requests).analysis.all_rows)
        )
    except CancelledError:
        jobs.cancel_all_jobs()
        rendering.render_warning(_("You stopped the count. The figures are unchanged."))
    except DataError as error:
        rendering.render_error(str(error))
    else:
        session.update_settings(all_rows=merge_counts(before, after, stored))
        del state["counting"]
        st.rerun()
    del state["counting"]


def render_count_button(*optional_requests: CountRequest | None) -> None:
    """Render "Count on all rows" for the requests that are not None. Without any, render nothing."""
    study, state = session.get_study(), session.get_page_state()
    if not (requests := list(filter(None, optional_requests))):
        return
    digests = tuple(request.digest for request in requests)
    if obstacle := find_obstacle(requests[0].source):
        rendering.render_note(str(obstacle))
        return
    if state.get("counting") == digests:
        if not require_connection(requests[0].name, partial(state.pop, "counting", None)):
            return
        _run_count(requests, digests)
    pending = [request for request in requests if study.get_count(request) is None]
    controls.render_button(
        _("Count on all rows") if pending else _("Count again"),
        f"count {requests[0].name}",
        partial(state.update, counting=digests),
        help=_("The database computes these figures on the whole table. No row is downloaded."),
        icon=":material/database:",
    )
