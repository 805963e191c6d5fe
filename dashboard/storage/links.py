"""Share links: frozen results under a random token. Without its data, a link has no reference to any table."""

import secrets
import sqlite3
import time
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from analytics.errors import DataError
from analytics.messages import LANGUAGES, speaking
from analytics.report import content, privacy
from analytics.report.content import Report
from analytics.settings_file import pin_settings, settings_json
lazy from analytics.export.model_file import serialize_model
lazy from analytics.study.study import Study

from .database import open_transaction
from .migrations import hash_text
from .store import SavedAnalysis, Store, parse_analysis_row
from .stored_tables import release_tables


class Link(NamedTuple):
    token: str
    step: str  # the page that it opens on
    created: float
    with_data: bool
    shows_values: bool  # its results may quote values that could identify customers


_LINK_COLUMNS = ", ".join(Link._fields)


@cache
def _get_reports_adapter() -> TypeAdapter[dict[str, Report]]:
    return TypeAdapter(dict[str, Report], config={"ser_json_inf_nan": "constants"})


def create_link(
    store: Store, id: str, study: Study, step: str, with_data: bool = False, show_values: bool = False
) -> Link:
    """`show_values` is the consent for this link alone: one that was given for reports does not carry over."""
    shared = study.under(study.analysis.but(disclosed_fields=()))
    shared = privacy.grant_consent(shared) if with_data or show_values else shared
    reports = {}
    for code in LANGUAGES:
        with speaking(code):
            reports[code] = content.report(shared)
    analysis = pin_settings(study, None if with_data else privacy.redact_settings(shared))
    link = Link(secrets.token_urlsafe(24), step, time.time(), with_data, bool(shared.analysis.disclosed_fields))
    reports_json = _get_reports_adapter().dump_json(reports).decode()
    frozen = (reports_json, hash_text(reports_json), settings_json(analysis).decode(), serialize_model(study.model))
    with open_transaction(writing=True) as database:
        row = store.get_row(database, id)
        table = (row["file_name"], row["source"]) if with_data else (None, None)
        database.execute(
            """INSERT INTO links
               (token, analysis, step, created, with_data, shows_values,
                reports, reports_sha256, settings, model, file_name, source)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [link.token, id, *link[1:], *frozen, *table],
        )
    return link


def list_links(store: Store, id: str) -> list[Link]:
    """Return the links of the analysis `id`, newest first."""
    with open_transaction() as database:
        store.get_row(database, id)
        query = f"SELECT {_LINK_COLUMNS} FROM links WHERE analysis = ? ORDER BY created DESC"
        return [Link(*row) for row in database.execute(query, [id])]


def revoke_link(store: Store, token: str) -> None:
    with open_transaction() as database:
        row = database.execute("SELECT analysis FROM links WHERE token = ?", [token]).fetchone()
    if row is None:
        return
    with release_tables(row["analysis"]) as database:
        query = "DELETE FROM links WHERE token = ? AND analysis IN (SELECT id FROM analyses WHERE owner = ?)"
        database.execute(query, [token, store.owner])


def find_link(token: str) -> Link:
    with open_transaction() as database:
        return Link(*_get_link_row(database, _LINK_COLUMNS, token))


def load_report(token: str, language: str) -> Report:
    return _load_reports(find_link(token))[language]


@lru_cache(8)
def _load_reports(link: Link) -> dict[str, Report]:
    with open_transaction() as database:
        reports_json, expected_hash = _get_link_row(database, "reports, reports_sha256", link.token)
    if hash_text(reports_json) == expected_hash:  # a changed number would pass the schema
        with suppress(ValidationError):
            return _get_reports_adapter().validate_json(reports_json)
    raise DataError("This link's results are damaged. Ask whoever sent it for a new one.")


def copy_shared_analysis(store: Store, token: str) -> SavedAnalysis:
    """Add an analysis to the reader's `store`, with the tables, settings and model as they were shared."""
    with open_transaction(writing=True) as database:
        if not _get_link_row(database, "with_data", token)[0]:
            raise DataError("This link holds results only. Ask whoever sent it for one that includes the data.")
        query = """SELECT id, name, revision, links.file_name, links.source, links.settings, links.model
                   FROM links JOIN analyses ON analysis = id WHERE token = ?"""
        return store.add_analysis(database, parse_analysis_row(database, database.execute(query, [token]).fetchone()))


def _get_link_row(database: sqlite3.Connection, columns: str, token: str) -> sqlite3.Row:
    row = database.execute(f"SELECT {columns} FROM links WHERE token = ?", [token]).fetchone()
    if row is None:
        raise DataError("This link was revoked, or is not complete. Ask whoever sent it for a new one.")
    return row
