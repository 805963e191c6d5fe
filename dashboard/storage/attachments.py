"""The files of an analysis's related tables and of a rare class's further rows, in the `attachments` table.

Settings name a file by a key, which is valid in one analysis only. A key's content never changes, so a newer file
gets a new key, and the settings alone say which data an undo step, a link or a model belongs to.
"""

import json
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from .database import get_tables_directory

UNUSED_LIFETIME_SECONDS = 24 * 3600  # from the upload until settings must refer to it

RELATED_TABLES_JSON = "CASE WHEN json_valid(settings) THEN json_extract(settings, '$.analysis.recipe.tables') END"
_RARE_ROWS_KEY = "CASE WHEN json_valid(settings) THEN json_extract(settings, '$.analysis.sample.rare_rows_file') END"
_ALL_REFERENCES = f"""SELECT DISTINCT {RELATED_TABLES_JSON}, {_RARE_ROWS_KEY} FROM (
    SELECT settings FROM analyses WHERE id = :id
    UNION ALL SELECT settings FROM history WHERE analysis = :id
    UNION ALL SELECT settings FROM links WHERE analysis = :id AND with_data)"""


class StoredFile(NamedTuple):
    file_name: str  # as uploaded, for display
    source: Path


def read_attachments(database: sqlite3.Connection, analysis_id: str) -> frozendict[str, StoredFile]:
    rows = database.execute("SELECT key, file_name, source FROM attachments WHERE analysis = ?", [analysis_id])
    return frozendict({key: StoredFile(name, get_tables_directory() / source) for key, name, source in rows})


def insert_attachment(database: sqlite3.Connection, analysis_id: str, key: str, file: StoredFile) -> None:
    """Add `file` under `key`. It expires unless `prune_attachments` finds a reference to it in time."""
    database.execute(
        "INSERT OR REPLACE INTO attachments VALUES (?, ?, ?, ?, ?)",
        [analysis_id, key, file.file_name, file.source.name, time.time() + UNUSED_LIFETIME_SECONDS],
    )


def parse_keys(tables_json: str | None) -> list[str | None]:
    """Return the key of each table in `tables_json`, a value of `RELATED_TABLES_JSON`; None for the main file."""
    return [table.get("file") for table in json.loads(tables_json or "[]")]


def find_referenced_keys(database: sqlite3.Connection, analysis_id: str) -> set[str | None]:
    """Return the keys in the analysis's settings, in its history, and in its links with data."""
    rows = database.execute(_ALL_REFERENCES, {"id": analysis_id})
    return {key for tables, rare_rows_key in rows for key in (*parse_keys(tables), rare_rows_key)}


def prune_attachments(database: sqlite3.Connection, analysis_id: str) -> None:
    """Delete the analysis's rows that lost their last reference, and clear the expiry of those that have one."""
    rows = database.execute("SELECT key, expires FROM attachments WHERE analysis = ?", [analysis_id]).fetchall()
    referenced_keys = find_referenced_keys(database, analysis_id) if rows else set()
    for key, expires in rows:
        if key in referenced_keys and expires is not None:
            database.execute("UPDATE attachments SET expires = NULL WHERE analysis = ? AND key = ?", [analysis_id, key])
        elif key not in referenced_keys and expires is None:
            database.execute("DELETE FROM attachments WHERE analysis = ? AND key = ?", [analysis_id, key])


def delete_expired_attachments(database: sqlite3.Connection) -> list[str]:
    """Delete every analysis's uploads that no settings ever referred to, and return their sources."""
    rows = database.execute("DELETE FROM attachments WHERE expires <= ? RETURNING source", [time.time()])
    return [source for (source,) in rows]
