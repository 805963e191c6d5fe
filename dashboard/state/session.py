"""What the pages read and change in one browser tab: which analysis is open, its settings and its history."""

import gc
import itertools
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import streamlit as st

from analytics.databases.address import Address
from analytics.errors import DataError
from analytics.messages import Message
from analytics.settings_file import pin_file_encoding, pin_related_encodings
from analytics.study.analysis import Analysis
from analytics.study.settings_merge import merge_settings
from analytics.tables.samples import SampleDataset
lazy from analytics.study.study import Study
lazy from analytics.tables.snapshot import TableOrigin

from ..server.cache_budget import use_tab_cache
from ..storage.history import Stack
from ..storage.store import AnalysisNotFoundError, SavedAnalysis, Store, Upload
from . import jobs
from .databases import Database, read_origin
from .open_analysis import OpenAnalysis, RejectedChange
from .saving import save_open_analysis


class NoTableError(Exception):
    """A page that needs a table was opened before there is one."""


def get_open_analysis() -> OpenAnalysis:
    if not has_table():
        raise NoTableError
    return st.session_state["open"]


_open_counter = itertools.count()


def use_cache() -> AbstractContextManager[None]:
    """Return a context in which this tab's results are safe from the server's memory budget."""
    return use_tab_cache(get_open_analysis().memo) if has_table() else nullcontext()


def get_store() -> Store:
    """Return the signed-in user's store."""
    return Store(st.session_state["user"])


def has_table() -> bool:
    return "open" in st.session_state


def get_analysis_id() -> str:
    return get_open_analysis().saved.id


def get_saved() -> SavedAnalysis:
    """Return the stored revision that this tab shows."""
    return get_open_analysis().saved


def get_study() -> Study:
    """Return the study of the open analysis, with any unsaved changes.

    Raises:
        NoTableError: No analysis is open.
        DamagedTableError: A stored table is not the uploaded file.
    """
    return get_open_analysis().get_study()


def get_origin() -> TableOrigin | None:
    """Return the origin of the main table, if it was read from a database. It reads no rows."""
    saved = get_saved()
    saved.verify_files()
    with suppress(DataError):  # reading the table reports the error
        return read_origin(saved.source)
    return None


def get_database() -> Database | None:
    """Return the database that the user connected the open analysis to, if it holds every table of the analysis."""
    return get_open_analysis().get_database()


def get_address() -> Address | None:
    return get_open_analysis().get_address()


def set_database(database: Database | None) -> None:
    """Connect the open analysis to `database` in this tab; None disconnects it."""
    get_open_analysis().set_database(database)


def get_model_notice() -> Message | None:
    """Return the notice to show if the stored model was discarded, else None."""
    if has_table() and get_open_analysis().is_model_discarded:
        return Message(
            "The saved model does not fit the table as it is read now, so it is trained again with the same settings. "
            "Its rules and numbers may differ."
        )
    return None


def get_analysis() -> Analysis:
    return get_study().analysis


def get_method() -> str | None:
    """Return the chosen method, or None if no analysis is open. It reads no table."""
    return get_open_analysis().analysis.model.method if has_table() else None


def replace_analysis(analysis: Analysis) -> None:
    """Replace all settings with `analysis`. `save_changes` stores them."""
    current = get_study()
    if analysis.reading != current.analysis.reading:
        analysis = pin_file_encoding(current.source, analysis)
    if analysis.recipe.tables != current.analysis.recipe.tables:
        saved = get_saved()
        analysis = pin_related_encodings(saved.source, saved.attachment_paths, analysis, current.analysis.recipe)
    if analysis != current.analysis:
        get_open_analysis().study = current.under(analysis)


def update_settings(**changes: Any) -> None:
    """Apply `changes` to top-level settings of the analysis."""
    replace_analysis(get_analysis().but(**changes))


def set_setting(path: str, value: object) -> None:
    """Set the setting at the dotted `path`, such as `model.max_depth`, to `value`."""
    replace_analysis(get_analysis().with_setting(path, value))


def create_analysis(
    file_name: str, content: bytes, settings: Analysis | None = None, attachments: Iterable[Upload] = ()
) -> None:
    """Store and open a new analysis of the file `file_name`, whose bytes are `content`."""
    created = get_store().create_analysis(file_name, content, settings or Analysis(), attachments=attachments)
    open_analysis(created.id)


def create_sample_analysis(sample: SampleDataset) -> None:
    """Store and open a new analysis of `sample`, with its question and field names in the current language."""
    settings = Analysis(question=str(sample.question), target=sample.target, recipe=sample.build_recipe())
    uploads = [Upload(key, path.name, path.read_bytes()) for key, path in sample.attachments.items()]
    create_analysis(sample.path.name, sample.path.read_bytes(), settings, uploads)


def _collect_garbage() -> None:
    """Free the tables that this or another tab has released.

    Before the first analysis there are none. The heap is then mostly modules, which take 0.3 s to scan in every full
    collection unless they are frozen.
    """
    if next(_open_counter):
        gc.collect()
    else:
        gc.freeze()


def open_analysis(analysis_id: str) -> None:
    saved = get_store().open_analysis(analysis_id)
    close_analysis()
    _collect_garbage()
    st.session_state["open"] = OpenAnalysis(saved, saved.analysis)


def close_analysis() -> None:
    jobs.cancel_all_jobs()
    st.session_state.pop("open", None)
    st.session_state.pop("page state", None)
    st.query_params.pop("analysis", None)


def get_page_state() -> dict[str, Any]:
    """Return the pages' transient state for the open analysis, such as the selected node. It is not stored."""
    return st.session_state.setdefault("page state", {})


def open_analysis_from_url(user: str) -> None:
    """Open the analysis of `user` that the URL names, and keep its ID in the URL for a refresh."""
    if st.session_state.get("user") != user:
        st.session_state.pop("open", None)
        st.session_state.pop("page state", None)
        st.session_state["user"] = user
    if not has_table() and (analysis_id := st.query_params.get("analysis")):
        try:
            open_analysis(analysis_id)
        except DataError:
            close_analysis()
            raise
    if has_table() and st.query_params.get("analysis") != get_analysis_id():
        st.query_params["analysis"] = get_analysis_id()


def save_changes() -> None:
    """Store this tab's changes as one undo step, and its model once trained. Without a change, write no settings."""
    if has_table():
        save_open_analysis(get_store(), get_open_analysis())


def sync_with_store() -> None:
    """Save this tab's changes, then load those of other tabs."""
    try:
        save_changes()
        if is_outdated():
            get_open_analysis().load_revision(get_store().open_analysis(get_analysis_id()))
    except AnalysisNotFoundError:
        close_analysis()
        raise


def is_outdated() -> bool:
    """Return whether the store holds another revision or name than this tab shows."""
    return has_table() and get_store().read_version(get_analysis_id()) != (get_saved().revision, get_saved().name)


def get_rejected_change() -> RejectedChange | None:
    return next(iter(get_open_analysis().rejected), None) if has_table() else None


def resolve_conflict(rejected: RejectedChange, *, use_ours: bool) -> None:
    """Dismiss `rejected`, after applying this tab's values if `use_ours`."""
    if rejected in get_open_analysis().rejected:
        if use_ours:
            replace_analysis(merge_settings(rejected.theirs, rejected.ours, get_analysis(), prefer_ours=True).analysis)
        get_open_analysis().rejected.remove(rejected)


def apply_history_step(stack: Stack) -> None:
    """Undo or redo the top step of `stack`.

    Raises:
        StaleRevisionError: This tab has not shown that step.
    """
    save_changes()
    get_open_analysis().load_revision(get_store().restore_history_state(get_saved(), stack))
