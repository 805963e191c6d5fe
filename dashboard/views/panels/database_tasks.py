"""Work on a database that a click requests. It runs as a job where its panel is, and a failure changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from analytics.core.progress import CancelledError
from analytics.errors import DataError
from analytics.messages import _

from ...state import jobs, session
from ...streamlit_compat import defer_reruns
from ...ui import rendering


@dataclass(frozen=True, eq=False)
class _Task:
    function: Callable[[], Any]
    on_result: Callable[[Any], object]


def request_task[Result](key: str, function: Callable[[], Result], on_result: Callable[[Result], object]) -> None:
    """Have `run_task(key)` call `function` on a worker thread, and then `on_result` on the script's."""
    session.get_page_state()[f"task {key}"] = _Task(function, on_result)


def is_task_requested(key: str) -> bool:
    return f"task {key}" in session.get_page_state()


def report_task_error(key: str, error: DataError) -> None:
    """Have `run_task(key)` render a callback's `error` beside its form, and not at the top of the page."""
    session.get_page_state()[f"task {key}"] = error


def run_task(key: str) -> None:
    """Run the task that was requested for `key`, if any. Then rerun the page, or render why the task failed."""
    state, state_key = session.get_page_state(), f"task {key}"
    if (task := state.get(state_key)) is None:
        return
    try:
        if isinstance(task, DataError):
            raise task
        result = jobs.run_job(state_key, task, task.function)
        with defer_reruns():
            del state[state_key]
            task.on_result(result)
    except CancelledError:
        del state[state_key]
        rendering.render_warning(_("You stopped the query. Nothing was changed."))
    except DataError as error:
        state.pop(state_key, None)
        rendering.render_error(error)
    except Exception:
        state.pop(state_key, None)
        raise
    else:
        st.rerun()
