"""The schema of the data folder's SQLite file, as one migration per version. docs/formats.md describes the result."""

import hashlib
import sqlite3
from pathlib import Path

_VERSION_1 = """
CREATE TABLE analyses (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    file_name TEXT NOT NULL,
    source TEXT NOT NULL,
    changed REAL NOT NULL,
    settings TEXT NOT NULL,
    model BLOB
);
CREATE INDEX analyses_by_owner ON analyses (owner, changed);
CREATE TABLE links (
    token TEXT PRIMARY KEY,
    analysis TEXT NOT NULL REFERENCES analyses ON DELETE CASCADE,
    step TEXT NOT NULL,
    created REAL NOT NULL,
    with_data INTEGER NOT NULL,
    reports TEXT NOT NULL,
    settings TEXT NOT NULL,
    model BLOB
);
CREATE INDEX links_by_analysis ON links (analysis);
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
"""

_VERSION_2 = """
ALTER TABLE analyses ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
CREATE TABLE sources (source TEXT PRIMARY KEY, sha256 TEXT NOT NULL, size INTEGER NOT NULL);
CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    analysis TEXT NOT NULL REFERENCES analyses ON DELETE CASCADE,
    stack TEXT NOT NULL CHECK (stack IN ('undo', 'redo')),
    file_name TEXT NOT NULL,
    source TEXT NOT NULL,
    settings TEXT NOT NULL,
    model BLOB
);
CREATE INDEX history_by_analysis ON history (analysis, stack);
ALTER TABLE links ADD COLUMN shows_values INTEGER NOT NULL DEFAULT 1; -- version 1 did not record the consent
ALTER TABLE links ADD COLUMN reports_sha256 TEXT;
ALTER TABLE links ADD COLUMN file_name TEXT;
ALTER TABLE links ADD COLUMN source TEXT;
UPDATE links SET (file_name, source) = (SELECT file_name, source FROM analyses WHERE id = analysis) WHERE with_data;
CREATE INDEX analyses_by_source ON analyses (source);
CREATE INDEX history_by_source ON history (source);
CREATE INDEX links_by_source ON links (source);
CREATE TABLE attachments (
    analysis TEXT NOT NULL REFERENCES analyses ON DELETE CASCADE,
    key TEXT NOT NULL,
    file_name TEXT NOT NULL,
    source TEXT NOT NULL,
    expires REAL,
    PRIMARY KEY (analysis, key)
);
CREATE INDEX attachments_by_source ON attachments (source);
CREATE TABLE sign_ins (token_hash TEXT PRIMARY KEY, expires REAL NOT NULL);
"""


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _create_version_1(database: sqlite3.Connection, _tables_directory: Path) -> None:
    database.executescript(_VERSION_1)


def _migrate_from_1(database: sqlite3.Connection, tables_directory: Path) -> None:
    database.executescript(_VERSION_2)
    for token, reports in database.execute("SELECT token, reports FROM links").fetchall():
        database.execute("UPDATE links SET reports_sha256 = ? WHERE token = ?", [hash_text(reports), token])
    for (source,) in database.execute("SELECT DISTINCT source FROM analyses").fetchall():
        if (path := tables_directory / source).is_file():
            database.execute("INSERT INTO sources VALUES (?, ?, ?)", [source, hash_file(path), path.stat().st_size])


MIGRATIONS = (_create_version_1, _migrate_from_1)
