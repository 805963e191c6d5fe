"""Keeps a tab's background work from competing with its script runs for the cores and the GIL."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from analytics.core.progress import Progress

POLL_SECONDS = 0.02


class IdleGate:
    """Closed during a script run, unless that run waits for a result that background work is computing."""

    def __init__(self) -> None:
        self.run_start = self._run_end = self._forced_until = -inf

    @contextmanager
    def close_for_run(self) -> Iterator[None]:
        self.run_start, self._run_end = time.monotonic(), inf
        try:
            yield
        finally:
            self._run_end = time.monotonic()

    def force_open(self) -> None:
        """Open the gate for a few polling intervals. A thread that is blocked by background work repeats the call."""
        self._forced_until = time.monotonic() + 5 * POLL_SECONDS

    def is_open(self, idle_seconds: float) -> bool:
        """Return whether work may run that requires `idle_seconds` since the last script run."""
        now = time.monotonic()
        return now < self._forced_until or now - self._run_end >= idle_seconds


class IdleProgress(Progress):
    """Suspends its work at each check for cancellation, until `gate` is open for `idle_seconds`."""

    def __init__(self, gate: IdleGate, idle_seconds: float) -> None:
        super().__init__()
        self._gate, self._idle_seconds = gate, idle_seconds

    def check_cancelled(self) -> None:
        while not (self.stop[0] or self._gate.is_open(self._idle_seconds)):
            time.sleep(POLL_SECONDS)
        super().check_cancelled()
