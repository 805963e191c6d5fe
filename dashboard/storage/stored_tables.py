"""The uploaded files in the data folder: writing one, verifying it against its hash, and deleting unreferenced ones."""

import hashlib
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from analytics.core.atomic_files import PARTIAL_PREFIX, write_atomically
from analytics.errors import DataError
from analytics.messages import Message

from .attachments import StoredFile, delete_expired_attachments, prune_attachments
from .database import get_tables_directory, open_transaction
from .migrations import hash_file
from .names import clean_file_name, get_suffixes

PARTIAL_FILE_LIFETIME_SECONDS = 3600
_SOURCES_OF_ANALYSIS = """SELECT source FROM analyses WHERE id = :id
    UNION SELECT source FROM history WHERE analysis = :id UNION SELECT source FROM links WHERE analysis = :id
    UNION SELECT source FROM attachments WHERE analysis = :id"""
_REFERENCES = """SELECT 1 FROM analyses WHERE source = :source
    UNION ALL SELECT 1 FROM history WHERE source = :source
    UNION ALL SELECT 1 FROM attachments WHERE source = :source
    UNION ALL SELECT 1 FROM links WHERE source = :source LIMIT 1"""


class DamagedTableError(DataError):
    """A stored table is missing, or does not match its hash."""

    def __init__(self, message: Message, source: Path) -> None:
        super().__init__(message.template, **message.values)
        self.source = source


@contextmanager
def create_table_file(file_name: str, content: bytes) -> Iterator[StoredFile]:
    """Store `content` under a random name, and delete it again if the block fails."""
    file_name = clean_file_name(file_name)
    source = get_tables_directory() / f"{secrets.token_hex(12)}{get_suffixes(file_name).lower()}"
    write_table(source, content)
    try:
        yield StoredFile(file_name, source)
    except Exception:
        delete_table(source)
        raise


def write_table(path: Path, content: bytes) -> None:
    """Write `content` atomically and record its hash. If `path` has a hash already, `content` must match it."""
    sha256 = hashlib.sha256(content).hexdigest()
    if read_hash(path) not in (None, sha256):
        raise DataError(
            "This file differs from the one that the analysis was made with. "
            "Choose the original file, or use this one to replace the table."
        )
    _delete_partial_files()
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
    with open_transaction(writing=True) as database:
        database.execute("INSERT OR IGNORE INTO sources VALUES (?, ?, ?)", [path.name, sha256, len(content)])


def read_hash(path: Path) -> str | None:
    """Return None if the file was already missing when the data folder was migrated from version 1."""
    with open_transaction() as database:
        row = database.execute("SELECT sha256 FROM sources WHERE source = ?", [path.name]).fetchone()
    return row and row["sha256"]


def verify_table(path: Path, file_name: str) -> None:
    """Raise `DamagedTableError` unless `path` has its recorded content. An unmodified file is hashed only once."""
    try:
        status = path.stat()
        is_intact = _has_recorded_hash(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError:
        raise DamagedTableError(
            Message("The stored copy of {name} is missing from the data folder.", name=file_name), path
        ) from None
    if not is_intact:
        raise DamagedTableError(
            Message("The stored copy of {name} is damaged: it differs from the uploaded file.", name=file_name), path
        )


def has_recorded_size(database: sqlite3.Connection, path: Path) -> bool:
    row = database.execute("SELECT size FROM sources WHERE source = ?", [path.name]).fetchone()
    return path.is_file() and (row is None or row["size"] == path.stat().st_size)


@lru_cache(256)
def _has_recorded_hash(path: Path, _cache_key: object) -> bool:
    return read_hash(path) in (None, hash_file(path))


@contextmanager
def release_tables(analysis_id: str) -> Iterator[sqlite3.Connection]:
    """Open a write transaction. After its commit, delete the analysis's files that lost their last reference.

    Expired attachments of all analyses are deleted too.
    """
    with open_transaction(writing=True) as database:
        sources = [source for (source,) in database.execute(_SOURCES_OF_ANALYSIS, {"id": analysis_id}) if source]
        yield database
        prune_attachments(database, analysis_id)
        sources += delete_expired_attachments(database)
        released = [source for source in sources if not database.execute(_REFERENCES, {"source": source}).fetchone()]
    for source in released:
        delete_table(get_tables_directory() / source)


def delete_table(path: Path) -> None:
    path.unlink(missing_ok=True)
    with open_transaction(writing=True) as database:
        database.execute("DELETE FROM sources WHERE source = ?", [path.name])


def _delete_partial_files() -> None:
    """Delete the temporary files that a killed server left."""
    for path in get_tables_directory().glob(f"{PARTIAL_PREFIX}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > PARTIAL_FILE_LIFETIME_SECONDS:
                path.unlink()
