"""Progress reports and cancellation, through a context variable."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from ..messages import Message


class CancelledError(Exception):
    """Raised in a worker whose `Progress` was cancelled."""


class Progress:
    """Written by the working thread, and read or cancelled from another."""

    def __init__(self) -> None:
        self.stage: Message | None = None
        self.share: float | None = None
        # An array, so that a kernel can poll it and return early.
        self.stop = np.zeros(1, np.uint8)

    def cancel(self) -> None:
        self.stop[0] = 1

    def check_cancelled(self) -> None:
        if self.stop[0]:
            raise CancelledError

    def report(self, stage: Message, share: float | None = None) -> None:
        """Record the current `stage` and its completed `share`, if known. Raise `CancelledError` after `cancel`."""
        self.check_cancelled()
        self.stage, self.share = stage, share


_current: ContextVar[Progress | None] = ContextVar("progress", default=None)


def get_progress() -> Progress:
    """Return the `Progress` of the current context, or an unobserved one if none is installed."""
    return _current.get() or Progress()


@contextmanager
def track_progress(handle: Progress) -> Iterator[Progress]:
    token = _current.set(handle)
    try:
        yield handle
    finally:
        _current.reset(token)
