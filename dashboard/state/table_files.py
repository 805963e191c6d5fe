"""The files of the open analysis: attaching, replacing and removing them."""

import dataclasses
from collections.abc import Collection
from functools import reduce
from pathlib import Path

from analytics.study.analysis import Analysis
from analytics.study.settings_merge import merge_settings
lazy from analytics.study.study import Study
lazy from analytics.tables.related.edits import remove_table

from ..storage import table_replacement
from ..storage.attachments import StoredFile
from ..storage.names import derive_file_name
from ..storage.store import SavedAnalysis, StaleRevisionError
from .databases import read_origin
from .open_analysis import parse_saved_model
from .session import get_analysis_id, get_open_analysis, get_saved, get_store, sync_with_store


def attach_file(file_name: str, content: bytes) -> str:
    """Store a file with the open analysis, and return its key for `RelatedTable.file` and `Study.attachments`."""
    key = get_store().attach_file(get_analysis_id(), file_name, content)
    _reload_attachments()
    return key


def attach_main_file() -> str:
    """Attach the main file without copying it, and return its key. It precedes `set_main_file`."""
    saved = get_saved()
    key = get_store().add_attachment(saved.id, StoredFile(saved.file_name, saved.source))
    _reload_attachments()
    return key


def _reload_attachments() -> None:
    current = get_open_analysis()
    attachments = get_store().open_analysis(current.saved.id).attachments
    current.saved = dataclasses.replace(current.saved, attachments=attachments)


def get_file_name(key: str | None) -> str:
    """Return the uploaded name of the attachment `key`, or of the main file if `key` is None."""
    saved = get_saved()
    if key is None:
        return saved.file_name
    return saved.attachments[key].file_name if key in saved.attachments else key


def set_main_file(key: str, settings: Analysis) -> None:
    """Make the attachment `key` the main file and store `settings`, as one undo step."""
    current = get_open_analysis()
    changed = dataclasses.replace(current.saved, analysis=settings)
    current.load_revision(get_store().save_main_file(changed, current.saved.attachments[key]))


def replace_table(file_name: str, content: bytes) -> None:
    """Replace the main file with `content`, and keep the settings."""
    saved = _sync_and_pin_target()
    get_open_analysis().load_revision(table_replacement.replace_main_file(get_store(), saved, file_name, content))


def _get_snapshot_name(key: str, path: Path) -> str:
    return derive_file_name(origin.table) if (origin := read_origin(path)) else key


def save_new_files(before: Study, after: Study) -> None:
    """Store the files that `after` has beyond `before`, with its settings for them, as one undo step.

    Raises:
        StaleRevisionError: The main file was replaced meanwhile.
    """
    sync_with_store()
    current, main_path = get_open_analysis(), None if after.source == before.source else Path(after.source)
    if current.saved.source != before.source:
        raise StaleRevisionError
    saved = _sync_and_pin_target() if main_path else dataclasses.replace(current.saved, analysis=current.baseline)
    settings = merge_settings(before.analysis, after.analysis, saved.analysis, prefer_ours=True).analysis
    new_keys = after.attachments.keys() - before.attachments.keys()
    paths = {key: Path(after.attachments[key]) for key in after.analysis.attachment_keys if key in new_keys}
    attachments = {key: StoredFile(_get_snapshot_name(key, path), path) for key, path in paths.items()}
    changed = dataclasses.replace(saved, analysis=settings)
    current.load_revision(table_replacement.replace_files(get_store(), changed, main_path, attachments))


def replace_related_table(table_name: str, file_name: str, content: bytes) -> None:
    """Replace the file of the related table `table_name` with `content`, and keep the settings."""
    saved = _sync_and_pin_target()
    replaced = table_replacement.replace_related_file(get_store(), saved, table_name, file_name, content)
    get_open_analysis().load_revision(replaced)


def remove_attachments(keys: Collection[str]) -> None:
    """Remove what reads the attachments `keys`. It needs no study, and so works while their file is damaged."""
    sync_with_store()
    current = get_open_analysis()
    table_names = [table.name for table in current.baseline.recipe.tables if table.file in keys]
    settings = current.baseline.but(recipe=reduce(remove_table, table_names, current.baseline.recipe))
    if settings.sample.rare_rows_file in keys:
        settings = settings.with_setting("sample.rare_rows_file", None)
    changed = dataclasses.replace(current.saved, analysis=settings, model_file=None)
    current.load_revision(get_store().save_analysis(changed))


def _sync_and_pin_target() -> SavedAnalysis:
    """Return the latest revision, in which a suggested target that a model was trained for is the target."""
    sync_with_store()
    current = get_open_analysis()
    settings = current.baseline
    if model := parse_saved_model(current.saved):
        positive = None if model.is_regression else settings.positive or model.classes[model.positive]
        settings = settings.but(target=model.target.name, positive=positive)
    return dataclasses.replace(current.saved, analysis=settings)
