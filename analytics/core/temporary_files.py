"""Temporary directories for customer rows, which outlive neither an error nor a killed process."""

import errno
import os
import shutil
import sys
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self
lazy import fcntl

from ..errors import DataError

PREFIX = "ponkan-rows-"
DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LOCK_NAME = ".lock"
_GRACE_SECONDS = 60  # a new directory is not locked yet


class TemporaryDirectory:
    """A private directory, deleted by `close`, by garbage collection or at exit. Its owner holds a lock on it."""

    def __init__(self) -> None:
        try:
            remove_orphaned_directories()
            self.path = Path(tempfile.mkdtemp(prefix=PREFIX))
            descriptors: list[int] = []
            self.close = weakref.finalize(self, _remove_directory, self.path, descriptors)
            descriptors.append(os.open(self.path / _LOCK_NAME, os.O_CREAT | os.O_RDWR))
        except OSError as error:
            raise build_write_error(error) from error
        if sys.platform != "win32":  # Windows does not delete an open file
            with suppress(OSError):  # where locks are unsupported, no directory counts as orphaned
                _lock_file(descriptors[0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    @contextmanager
    def guard_writes(self) -> Iterator[Path]:
        """Yield the path. Any error deletes the directory at once, and an OSError becomes a DataError."""
        try:
            yield self.path
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise build_write_error(error) from error
            raise


def build_write_error(error: OSError) -> DataError:
    return DataError(
        "The temporary folder is full or cannot be written ({reason}). "
        "Free some space, or set the environment variable TMPDIR to another folder.",
        reason=error.strerror or error,
    )


def _lock_file(descriptor: int) -> None:
    if sys.platform != "win32":
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_directory(path: Path, descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
    shutil.rmtree(path, ignore_errors=True)


def remove_orphaned_directories() -> None:
    """Delete the directories whose lock no process holds."""
    with suppress(OSError):
        for lock_path in list(Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{_LOCK_NAME}")):
            with suppress(OSError):
                if not lock_path.parent.is_symlink() and time.time() - lock_path.stat().st_mtime > _GRACE_SECONDS:
                    with lock_path.open("r+b") as lock:
                        _lock_file(lock.fileno())
                    lock_path.unlink()
                    shutil.rmtree(lock_path.parent)
