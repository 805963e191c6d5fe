"""The settings of an analysis after one of its files is replaced with a newer one."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from analytics.errors import DataError
from analytics.tables.related.settings import RelatedTable
lazy from analytics.tables.readers.formats import pin_encoding, read_sheet_names
lazy from analytics.tables.related.edits import get_table

from .attachments import StoredFile
from .store import SavedAnalysis, Store
from .stored_tables import create_table_file


def replace_main_file(store: Store, saved: SavedAnalysis, file_name: str, content: bytes) -> SavedAnalysis:
    """Store the settings of `saved` over a new main file, without a model.

    A related table on a sheet that the new file lacks keeps the former file, as an attachment.
    """
    with create_table_file(file_name, content) as file:
        sheets, tables = _list_sheets(file.source), saved.analysis.recipe.tables
        if absent := [table for table in tables if table.file is None and table.reading.sheet not in sheets]:
            key = store.add_attachment(saved.id, StoredFile(saved.file_name, saved.source))
            tables = tuple(table.but(file=key) if table in absent else table for table in tables)
        analysis = saved.analysis.with_setting("recipe.tables", tables)
        return store.save_main_file(replace(saved, analysis=analysis), file)


def replace_related_file(
    store: Store, saved: SavedAnalysis, table_name: str, file_name: str, content: bytes
) -> SavedAnalysis:
    """Store `saved` with a new file for the related table `table_name`, without a model.

    The tables on other sheets of the same attachment move with it, if the new file has those sheets.
    """
    tables = saved.analysis.recipe.tables
    replaced = get_table(saved.analysis.recipe, table_name)
    key = store.attach_file(saved.id, file_name, content)
    source = store.open_analysis(saved.id).attachments[key].source
    sheets = _list_sheets(source)

    def move_table(table: RelatedTable) -> RelatedTable:
        has_sheet = table.reading.sheet in sheets
        if table is replaced:
            reading = table.reading if has_sheet else table.reading.but(sheet=None)
            return table.but(file=key, reading=pin_encoding(source, reading))
        return table.but(file=key) if has_sheet and table.file is not None and table.file == replaced.file else table

    analysis = saved.analysis.with_setting("recipe.tables", tuple(map(move_table, tables)))
    if analysis.recipe == saved.analysis.recipe:  # the same file again
        return store.open_analysis(saved.id)
    return store.save_analysis(replace(saved, analysis=analysis, model_file=None))


def replace_files(
    store: Store, saved: SavedAnalysis, main_path: Path | None, attachments: Mapping[str, StoredFile]
) -> SavedAnalysis:
    """Store `saved` without a model, with copies of a new main file, if any, and of new `attachments` by key."""
    with ExitStack() as stack:

        def copy_file(file: StoredFile) -> StoredFile:
            return stack.enter_context(create_table_file(file.file_name, file.source.read_bytes()))

        source = copy_file(StoredFile(saved.file_name, main_path)).source if main_path else saved.source
        copies = {key: copy_file(file) for key, file in attachments.items()}
        return store.save_analysis(replace(saved, source=source, model_file=None), copies)


def _list_sheets(path: Path) -> tuple[str, ...]:
    with suppress(DataError):  # reading the table reports the error
        return read_sheet_names(path)
    return ()
