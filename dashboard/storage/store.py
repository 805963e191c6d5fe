"""A user's saved analyses: settings and model in SQLite, and each table as the file that she uploaded."""

import hashlib
import secrets
import sqlite3
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from analytics.errors import DataError
from analytics.messages import Message
from analytics.settings_file import parse_settings, pin_file_encoding, pin_related_encodings, settings_json
from analytics.study.analysis import Analysis
lazy from analytics.export.model_file import parse_model, serialize_model
lazy from analytics.models.model import Model

from . import history
from .attachments import (
    RELATED_TABLES_JSON,
    StoredFile,
    find_referenced_keys,
    insert_attachment,
    parse_keys,
    prune_attachments,
    read_attachments,
)
from .database import get_tables_directory, open_transaction
from .names import clean_file_name, clean_name, derive_name, get_suffixes, make_unique_name
from .stored_tables import create_table_file, has_recorded_size, read_hash, release_tables, verify_table, write_table


class AnalysisNotFoundError(DataError):
    def __init__(self) -> None:
        message = Message("This analysis was deleted, or is not yours. Open another, or upload a table.")
        super().__init__(message.template)


class StaleRevisionError(DataError):
    def __init__(self) -> None:
        message = Message("Another tab or user has just changed this analysis. Check it, and try again.")
        super().__init__(message.template)


@dataclass(frozen=True)
class SavedAnalysis:
    id: str
    name: str
    file_name: str
    source: Path  # the file's content never changes, and copies of an analysis share it
    analysis: Analysis
    model_file: bytes | None = field(repr=False)
    revision: int = 0  # incremented by every change of the settings or the table, including undo and redo
    attachments: frozendict[str, StoredFile] = field(default_factory=frozendict)  # also those of undo steps and links

    @property
    def attachment_paths(self) -> frozendict[str, Path]:
        return frozendict({key: file.source for key, file in self.attachments.items()})

    def get_used_attachments(self) -> dict[str, StoredFile]:
        """Return the attachments that the settings refer to, by key."""
        return {key: self.attachments[key] for key in self.analysis.attachment_keys if key in self.attachments}

    def list_files(self) -> list[StoredFile]:
        """Return the main file, then the used attachments."""
        return [StoredFile(self.file_name, self.source), *self.get_used_attachments().values()]

    def verify_files(self) -> None:
        """Raise `DamagedTableError` for the first of `list_files` that is missing or differs from its hash."""
        for file in self.list_files():
            verify_table(file.source, file.file_name)

    @property
    def display_name(self) -> str:
        """The table's file name, unless the analysis has a name of its own."""
        return self.file_name if self.name == derive_name(self.file_name) else self.name

    def load_model(self) -> Model | None:
        """Return the model that was fitted with exactly these settings, or None."""
        return parse_model(self.model_file) if self.model_file else None


class Upload(NamedTuple):
    """An attachment of a new analysis."""

    key: str
    file_name: str
    content: bytes


class AnalysisEntry(NamedTuple):
    """A row in the list of analyses."""

    id: str
    name: str
    file_name: str
    changed: float  # seconds since 1970
    links: int
    table_count: int  # the main table and the related ones
    has_table: bool  # each file exists with the recorded size; the hashes are checked on opening


class Store:
    """One owner's analyses. Those of other owners raise `AnalysisNotFoundError`."""

    def __init__(self, owner: str) -> None:
        self.owner = owner

    def create_analysis(
        self,
        file_name: str,
        data: bytes,
        analysis: Analysis,
        name: str = "",
        model_file: bytes | None = None,
        attachments: Iterable[Upload] = (),
    ) -> SavedAnalysis:
        """Store a new analysis with all its files, or none of them. `attachments` are written one at a time."""
        with ExitStack() as stack:
            file_name, source = stack.enter_context(create_table_file(file_name, data))
            files = frozendict(
                {file.key: stack.enter_context(create_table_file(file.file_name, file.content)) for file in attachments}
            )
            if model_file is None:
                paths = {key: file.source for key, file in files.items()}
                analysis = pin_related_encodings(source, paths, pin_file_encoding(source, analysis))
            name = clean_name(name) or derive_name(file_name)
            with open_transaction(writing=True) as database:
                return self.add_analysis(
                    database, SavedAnalysis("", name, file_name, source, analysis, model_file, attachments=files)
                )

    def add_analysis(self, database: sqlite3.Connection, original: SavedAnalysis) -> SavedAnalysis:
        """Insert a copy of `original`, whose files are already stored, under a unique name."""
        taken = {row[0] for row in database.execute("SELECT name FROM analyses WHERE owner = ?", [self.owner])}
        name = make_unique_name(original.name, taken)
        id, settings = secrets.token_hex(8), settings_json(original.analysis).decode()
        database.execute(
            "INSERT INTO analyses VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)",
            [
                id,
                self.owner,
                name,
                original.file_name,
                original.source.name,
                time.time(),
                settings,
                original.model_file,
            ],
        )
        for key, file in original.get_used_attachments().items():
            insert_attachment(database, id, key, file)
        prune_attachments(database, id)
        return parse_analysis_row(database, self.get_row(database, id))

    def attach_file(self, id: str, file_name: str, content: bytes) -> str:
        """Store a file with the analysis `id`, and return its key. The same name and content get the same key."""
        file_name, sha256 = clean_file_name(file_name), hashlib.sha256(content).hexdigest()
        for key, file in self.open_analysis(id).attachments.items():
            if (file.file_name, read_hash(file.source)) == (file_name, sha256):
                write_table(file.source, content)  # repairs a damaged copy
                with release_tables(id) as database:
                    insert_attachment(database, id, key, file)  # restarts an expiry
                return key
        with create_table_file(file_name, content) as file:
            return self.add_attachment(id, file)

    def add_attachment(self, id: str, file: StoredFile) -> str:
        """Attach `file`, which is already stored, to the analysis `id`, and return its new key."""
        with open_transaction(writing=True) as database:
            self.get_row(database, id, "id")
            taken = find_referenced_keys(database, id).union(read_attachments(database, id))
            key = make_unique_name(file.file_name, taken, get_suffixes(file.file_name))
            insert_attachment(database, id, key, file)
        return key

    def open_analysis(self, id: str) -> SavedAnalysis:
        with open_transaction() as database:
            return parse_analysis_row(database, self.get_row(database, id))

    def read_version(self, id: str) -> tuple[int, str]:
        """Return the revision and the name, without loading the settings or the model."""
        with open_transaction() as database:
            revision, name = self.get_row(database, id, "revision, name")
        return revision, name

    def save_analysis(
        self, changed: SavedAnalysis, new_attachments: Mapping[str, StoredFile] = frozendict()
    ) -> SavedAnalysis:
        """Store the table, settings and model of `changed` as one undo step, if `changed.revision` is the latest.

        `new_attachments` are files that are already stored, by the keys that the settings give them.
        """
        settings = settings_json(changed.analysis).decode()
        with release_tables(changed.id) as database:
            row = self._get_latest_row(database, changed)
            if new_attachments.keys() & read_attachments(database, changed.id).keys():
                raise StaleRevisionError
            for key, file in new_attachments.items():
                insert_attachment(database, changed.id, key, file)
            history.record_change(database, row)
            return self._write_state(
                database, row, history.State(changed.file_name, changed.source.name, settings, changed.model_file)
            )

    def save_model(self, saved: SavedAnalysis, model: Model) -> SavedAnalysis:
        """Store a model that was trained with `saved`. It is no undo step, and does not touch a later revision."""
        model_file = serialize_model(model)
        with open_transaction(writing=True) as database:
            query = "UPDATE analyses SET model = ? WHERE id = ? AND owner = ? AND revision = ?"
            database.execute(query, [model_file, saved.id, self.owner, saved.revision])
        return replace(saved, model_file=model_file)

    def save_main_file(self, saved: SavedAnalysis, file: StoredFile) -> SavedAnalysis:
        """Store the settings of `saved` over `file`, which is already stored, without a model."""
        analysis = pin_file_encoding(file.source, saved.analysis)
        return self.save_analysis(
            replace(saved, file_name=file.file_name, source=file.source, analysis=analysis, model_file=None)
        )

    def restore_history_state(self, saved: SavedAnalysis, stack: history.Stack) -> SavedAnalysis:
        """Undo or redo one step. An empty `stack` changes nothing."""
        with open_transaction(writing=True) as database:
            row = self._get_latest_row(database, saved)
            state = history.swap_state(database, row, stack)
            return self._write_state(database, row, state) if state else parse_analysis_row(database, row)

    def get_history_state(self, id: str, stack: history.Stack) -> tuple[str, Analysis] | None:
        """Return the name of the stored table, and the settings, that `restore_history_state` would restore."""
        with open_transaction() as database:
            self.get_row(database, id, "id")
            top = history.get_top_state(database, id, stack)
        return (top["source"], parse_settings(top["settings"].encode())) if top else None

    def _get_latest_row(self, database: sqlite3.Connection, saved: SavedAnalysis) -> sqlite3.Row:
        row = self.get_row(database, saved.id)
        if row["revision"] != saved.revision:
            raise StaleRevisionError
        return row

    def _write_state(self, database: sqlite3.Connection, row: sqlite3.Row, state: history.State) -> SavedAnalysis:
        has_own_name = row["name"] != derive_name(row["file_name"])
        database.execute(
            """UPDATE analyses SET file_name = ?, source = ?, settings = ?, model = ?, name = ?, changed = ?,
               revision = revision + 1 WHERE id = ?""",
            [*state, row["name"] if has_own_name else derive_name(state.file_name), time.time(), row["id"]],
        )
        return parse_analysis_row(database, self.get_row(database, row["id"]))

    def list_entries(self) -> list[AnalysisEntry]:
        """Return the owner's analyses, the most recently changed first."""
        query = f"""SELECT id, name, file_name, changed, (SELECT count(*) FROM links WHERE analysis = id), source,
                    {RELATED_TABLES_JSON} FROM analyses WHERE owner = ? ORDER BY changed DESC"""
        entries = []
        with open_transaction() as database:
            for id, *facts, source, tables in database.execute(query, [self.owner]).fetchall():
                keys, files = parse_keys(tables), read_attachments(database, id)
                paths = [get_tables_directory() / source, *(files[key].source for key in files if key in keys)]
                has_table = all(has_recorded_size(database, path) for path in paths)
                entries.append(AnalysisEntry._make([id, *facts, 1 + len(keys), has_table]))
        return entries

    def rename_analysis(self, id: str, name: str) -> None:
        if not clean_name(name):
            raise DataError("An analysis needs a name. Type one.")
        with open_transaction(writing=True) as database:
            self.get_row(database, id)
            database.execute("UPDATE analyses SET name = ? WHERE id = ?", [clean_name(name), id])

    def copy_analysis(self, id: str) -> SavedAnalysis:
        with open_transaction(writing=True) as database:
            return self.add_analysis(database, parse_analysis_row(database, self.get_row(database, id)))

    def delete_analysis(self, id: str) -> None:
        """Delete the analysis `id` with its links, its history, and the tables that no copy uses."""
        with release_tables(id) as database:
            self.get_row(database, id, "id")
            database.execute("DELETE FROM analyses WHERE id = ?", [id])

    def get_row(self, database: sqlite3.Connection, id: str, columns: str = "*") -> sqlite3.Row:
        """Return `columns` of the analysis `id`. Every access goes through this check of its owner."""
        query = f"SELECT {columns} FROM analyses WHERE id = ? AND owner = ?"
        row = database.execute(query, [id, self.owner]).fetchone()
        if row is None:
            raise AnalysisNotFoundError
        return row


def parse_analysis_row(database: sqlite3.Connection, row: sqlite3.Row) -> SavedAnalysis:
    """The files are not checked here: call `verify_files` before reading them."""
    source, analysis = get_tables_directory() / row["source"], parse_settings(row["settings"].encode())
    attachments = read_attachments(database, row["id"])
    return SavedAnalysis(
        row["id"], row["name"], row["file_name"], source, analysis, row["model"], row["revision"], attachments
    )
