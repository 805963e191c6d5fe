"""Atomic file writes: a crash or a full disk never leaves a partial file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import DataError
from .temporary_files import DISK_FULL_ERRNOS

PARTIAL_PREFIX = ".partial-"  # the name prefix of a file that is still being written


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty sibling file, which replaces `path` if the block raises no exception."""
    target = Path(os.path.realpath(path))
    with _create_sibling_file(target) as temporary:
        yield temporary
        _flush_path(temporary, os.O_RDWR)
        temporary.replace(target)
    with suppress(OSError):  # Windows and some network drives cannot flush a directory
        _flush_path(target.parent, os.O_RDONLY)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the `DataError` that `write_atomically` would raise for `path` on entry, if any."""
    with _create_sibling_file(Path(os.path.realpath(path))):
        pass


@contextmanager
def _create_sibling_file(target: Path) -> Iterator[Path]:
    temporary = target.parent / f"{PARTIAL_PREFIX}{secrets.token_hex(8)}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise DataError("{path} is not an ordinary file. Give the name of a file to write.", path=target)
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
    except OSError as error:
        if error.errno in DISK_FULL_ERRNOS:
            raise make_disk_full_error(target) from error
        raise DataError(
            "{path} cannot be written ({reason}). Check that the folder exists, that you may write to it, "
            "and that no other program has the file open.",
            path=target,
            reason=error.strerror or error,
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def make_disk_full_error(path: str | os.PathLike[str]) -> DataError:
    return DataError(
        "The disk is full, so {path} was not saved. What was saved earlier is intact. Free some space and try again.",
        path=path,
    )


def _flush_path(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
