"""The progress bar and Cancel button of a slow job."""

from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from itertools import count
from typing import Any

import streamlit as st

from analytics.messages import _
from analytics.warmup import background

from ..state.jobs import Job, set_progress_renderer
from ..streamlit_compat import Container, is_fragment_run
from .markdown import escape_markdown

POLL_SECONDS = 0.1


@contextmanager
def show_job_progress(placeholder: Container) -> Iterator[None]:
    """Show the progress of the block's jobs in `placeholder`. It stays between jobs, so that the page does not jump."""
    job_numbers = st.session_state.setdefault("job numbers", count(1))  # the next run's callbacks draw on it too

    def render_until_done(job: Job[Any]) -> None:
        if is_fragment_run():  # a fragment may not write outside itself
            _render_progress(job, own_placeholder := st.empty(), next(job_numbers))
            own_placeholder.empty()
        else:
            _render_progress(job, placeholder, next(job_numbers))

    set_progress_renderer(render_until_done)
    yield
    placeholder.empty()


def _render_progress(job: Job[Any], placeholder: Container, job_number: int) -> None:
    """Update `placeholder` until `job` is done. `job_number` keeps the widget keys unique within a run."""
    with placeholder.container(horizontal=True, vertical_alignment="center", key=f"progress-{job_number}"):
        bar = st.empty()
        st.button(_("Cancel"), on_click=job.progress.cancel, key=f"cancel-{job_number}")
    for poll_count in count():
        stage, share = job.progress.stage, job.progress.share
        text = str(stage or _("Working"))
        if background.get_warmup_progress() is not None:
            text = _("{stage} (slower this once, while the engine is compiled)", stage=text)
        # For work of unknown length, the bar approaches 1 asymptotically.
        bar.progress(min(1.0, share) if share is not None else poll_count / (poll_count + 30), escape_markdown(text))
        if wait([job.future], POLL_SECONDS).done:
            return
