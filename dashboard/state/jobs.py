"""Runs long work on a worker thread, so that it can report progress, be cancelled, and outlive a script run."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

import streamlit as st

from analytics.core.cache import StepCache
from analytics.core.progress import CancelledError, Progress, get_progress, track_progress

from ..streamlit_compat import is_script_thread
from .idle_gate import POLL_SECONDS, IdleGate, IdleProgress

PROGRESS_DELAY_SECONDS = 0.3  # a script run that finishes sooner shows no progress
MIN_JOB_WAIT_SECONDS = 0.03  # nor does a job that finishes sooner, however late in the run
PAGE_POLL_SECONDS = 2
IDLE_SECONDS = 1  # after a script run: the browser renders it, and a quick next click arrives

_current_gate: ContextVar[IdleGate | None] = ContextVar("idle gate", default=None)  # jobs inherit it


class Job[Result]:
    """A call of `function` on its own thread, in the caller's context. `key` identifies its inputs."""

    def __init__(self, key: object, function: Callable[[], Result], progress: Progress | None = None) -> None:
        self.key = key
        self.progress = progress or Progress()
        self.future: Future[Result] = Future()
        threading.Thread(target=copy_context().run, args=(self._run_function, function), daemon=True).start()

    def _run_function(self, function: Callable[[], Result]) -> None:
        try:
            with track_progress(self.progress):
                self.future.set_result(function())
        except Exception as error:
            self.future.set_exception(error)


def _get_jobs() -> dict[str, Job[Any]]:
    return st.session_state.setdefault("jobs", {})


def _get_gate() -> IdleGate:
    return st.session_state.setdefault("idle gate", IdleGate())


@contextmanager
def suspend_idle_jobs() -> Iterator[None]:
    """Suspend this session's idle jobs during the block, which is a script run."""
    gate = _get_gate()
    with gate.close_for_run(), _current_gate.set(gate):
        yield


def create_idle_progress(idle_seconds: float = IDLE_SECONDS) -> IdleProgress:
    """Return the progress of a job that runs only once this session has had no script run for `idle_seconds`."""
    return IdleProgress(_get_gate(), idle_seconds)


def start_job[Result](
    step: str, key: object, function: Callable[[], Result], timeout: float, progress: Progress | None = None
) -> Job[Result]:
    """Return this session's job for `step`.

    If there is none for `key`, cancel the previous job, start `function`, and wait up to `timeout` seconds for it.
    """
    job = _get_jobs().get(step)
    if job is None or job.key != key:
        if job:
            job.progress.cancel()
        job = _get_jobs()[step] = Job(key, function, progress)
        wait([job.future], timeout)
    return job


def start_idle_job[Result](
    step: str, key: object, function: Callable[[], Result], timeout: float = 0, idle_seconds: float = IDLE_SECONDS
) -> Job[Result]:
    """Like `start_job`, but `function` computes steps only while the session is idle. Cached steps return at once."""
    return start_job(step, key, function, timeout, create_idle_progress(idle_seconds))


def watch_job(job: Job[Any], poll_seconds: float = PAGE_POLL_SECONDS) -> None:
    """Have the workbench's poll rerun the page within `poll_seconds` of the end of `job`.

    A page must not poll in a fragment of its own. A late poll writes into what a newer run has replaced, and that
    blanks the whole tab.
    """
    _get_watched_jobs().append((job, poll_seconds))


def _get_watched_jobs() -> list[tuple[Job[Any], float]]:
    return st.session_state.setdefault("watched jobs", [])


def clear_watched_jobs() -> None:
    _get_watched_jobs().clear()


def get_poll_seconds() -> float:
    return min((seconds for _job, seconds in _get_watched_jobs()), default=PAGE_POLL_SECONDS)


def is_watched_job_done() -> bool:
    return any(job.future.done() for job, _seconds in _get_watched_jobs())


def cancel_all_jobs() -> None:
    """Cancel and drop all of this session's jobs, so that a page starts them again."""
    for job in _get_jobs().values():
        job.progress.cancel()
    _get_jobs().clear()


def set_progress_renderer(render_until_done: Callable[[Job[Any]], None]) -> None:
    """Set the function that `run_job` calls to wait for a slow job while it shows the job's progress."""
    st.session_state["progress renderer"] = render_until_done


def run_job[Result](step: str, key: object, function: Callable[[], Result]) -> Result:
    """Run `function` as the job for `step` and `key`, and return its result. `function` cannot call Streamlit.

    Raises:
        Cancelled: The user cancelled the job.
    """
    gate = _current_gate.get()  # None in a callback or a fragment
    elapsed_seconds = time.monotonic() - gate.run_start if gate else 0
    job = start_job(step, key, function, max(PROGRESS_DELAY_SECONDS - elapsed_seconds, MIN_JOB_WAIT_SECONDS))
    if not job.progress.stop[0] and not job.future.done():
        st.session_state["progress renderer"](job)
    if job.progress.stop[0]:
        raise CancelledError
    _get_jobs().pop(step, None)
    return job.future.result()


class JobMemo(StepCache):
    """A cache that computes each step that a page requests as a job."""

    def handle_miss[Result](self, step: str, key: object, compute: Callable[[], Result], capacity: int, /) -> Result:
        handle_miss = super().handle_miss

        def compute_step() -> Result:
            with self._acquire_step(step):
                return handle_miss(step, key, compute, capacity)

        # Any other thread is already a job, or a download.
        return run_job(step, key, compute_step) if is_script_thread() else compute_step()

    @contextmanager
    def _acquire_step(self, step: str) -> Iterator[None]:
        """Hold the lock of `step`. While a page waits for it, a suspended idle job that holds it continues."""
        progress, lock, gate = get_progress(), self._locks[step], _current_gate.get()
        progress.check_cancelled()
        while not lock.acquire(timeout=POLL_SECONDS):
            progress.check_cancelled()
            if gate and not isinstance(progress, IdleProgress):
                gate.force_open()
        try:
            yield
        finally:
            lock.release()
