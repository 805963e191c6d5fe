"""Times an action in Chromium, from its last input to the first frame in which the page is complete again."""

from collections.abc import Callable
from math import inf
from pathlib import Path

import psutil
from playwright.sync_api import Page

from tests.browser import page_actions

from .results import Figure, Results

CLICK_BAR_SECONDS = 0.5
TIMEOUT_MILLISECONDS = 10_000  # for an element to appear; a script run has the longer one of `wait_until_idle`
CLICKS = "browser, a click"
JOBS = "browser, a click that reads, trains or searches"
FEEDBACK = "browser, until such a click shows its progress or result"


class TimedPage:
    """Each `action` is called as `action(page, *arguments)`, and returns once the page is idle."""

    def __init__(self, page: Page, server_id: int, results: Results) -> None:
        self.page, self.results, self._server = page, results, psutil.Process(server_id)
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.add_init_script(path=Path(__file__).with_name("stopwatch.js"))

    def time_click(self, step: str, action: Callable[..., object], *arguments: object) -> None:
        self.time_action(step, CLICKS, CLICK_BAR_SECONDS, action, *arguments)

    def time_job(self, step: str, action: Callable[..., object], *arguments: object) -> None:
        """Time an action that may take long. The bar applies to its first feedback."""
        if (seconds := self.time_action(step, JOBS, inf, action, *arguments)) is not None:
            self.results.add_figure(step, Figure(seconds, CLICK_BAR_SECONDS), FEEDBACK)

    def time_action(
        self, step: str, title: str | None, bar: float, action: Callable[..., object], *arguments: object
    ) -> float | None:
        """Record `step` under `title`. Return the seconds until its first feedback, or None if it failed."""
        with self.results.record_failure(step, title):
            cpu_start = self._read_server_cpu_seconds()
            action(self.page, *arguments)
            self.page.wait_for_function("!stopwatch.isAwaited")
            note = f"({self._read_server_cpu_seconds() - cpu_start:.2f} s of the server's CPU time)"
            if messages := page_actions.get_error_messages(self.page):
                raise RuntimeError(messages)
            times = self.page.evaluate("stopwatch")
            delays = {name: (time - times["input"]) / 1000 for name, time in times.items() if time > times["input"]}
            seconds = delays.get("complete") or delays["mutation"]  # some actions need no script run
            self.results.add_figure(step, Figure(seconds, bar), title, note)
            return min(seconds, delays.get("progress", inf))
        self.page.keyboard.press("Escape")  # a dialog or a list would block the next steps
        return None

    def wait_for_idle_server(self) -> None:
        """Wait, for up to 20 s, until the idle jobs of an earlier session have ended."""
        for _attempt in range(40):
            if self._server.cpu_percent(0.5) < 10:
                return

    def _read_server_cpu_seconds(self) -> float:
        return sum(self._server.cpu_times()[:2])
