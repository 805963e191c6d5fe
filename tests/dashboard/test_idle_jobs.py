"""Background work waits for an idle session, and never blocks a page that needs its result."""

import threading
from concurrent.futures import wait

import pytest

from analytics.core.progress import CancelledError, get_progress
from dashboard.state import jobs

SUSPENDED_SECONDS = 0.15
TIMEOUT_SECONDS = 30


@pytest.fixture(autouse=True)
def session_state(monkeypatch):
    monkeypatch.setattr(jobs.st, "session_state", {})


def start_step(memo, compute):
    return jobs.start_idle_job("idle", "key", lambda: memo.get("step", "key", compute), idle_seconds=0)


def test_an_idle_job_starts_a_step_only_after_the_script_run():
    with jobs.suspend_idle_jobs():
        job = start_step(jobs.JobMemo(), lambda: "result")
        assert not wait([job.future], SUSPENDED_SECONDS).done
    assert job.future.result(TIMEOUT_SECONDS) == "result"


def test_an_idle_job_returns_a_cached_step_during_the_script_run():
    memo = jobs.JobMemo()
    memo.get("step", "key", lambda: "cached")
    with jobs.suspend_idle_jobs():
        assert start_step(memo, lambda: "computed").future.result(TIMEOUT_SECONDS) == "cached"


def test_a_suspended_job_can_be_cancelled():
    with jobs.suspend_idle_jobs():
        job = start_step(jobs.JobMemo(), lambda: "result")
        jobs.cancel_all_jobs()
        assert isinstance(job.future.exception(TIMEOUT_SECONDS), CancelledError)


def test_a_page_resumes_the_suspended_job_whose_result_it_needs():
    memo, has_started, has_run_started = jobs.JobMemo(), threading.Event(), threading.Event()

    def compute():
        has_started.set()
        has_run_started.wait(TIMEOUT_SECONDS)
        get_progress().check_cancelled()
        return "from the idle job"

    idle_job = start_step(memo, compute)
    assert has_started.wait(TIMEOUT_SECONDS)
    with jobs.suspend_idle_jobs():
        has_run_started.set()
        assert not wait([idle_job.future], SUSPENDED_SECONDS).done
        page_job = jobs.Job("key", lambda: memo.get("step", "key", lambda: "computed twice"))
        assert page_job.future.result(TIMEOUT_SECONDS) == "from the idle job"
