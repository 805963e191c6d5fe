"""The callbacks that change an analysis's files and its recipe."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from analytics.core.temporary_files import TemporaryDirectory
from analytics.study.analysis import Analysis
from analytics.study.recipe_edits import replace_recipe, swap_main_table
from analytics.tables.related.edits import add_table, change_table, get_table
from analytics.tables.related.main_table import choose_main_table
from analytics.tables.related.settings import Recipe
from analytics.tables.settings import ReadOptions

from ...state import jobs, session, table_files
from ...storage.names import clean_file_name, get_suffixes, make_unique_name
from ...storage.store import Upload
from ...ui import uploads


def apply_edit(edit: Callable[..., Analysis], *arguments: Any) -> None:
    """Replace the analysis with `edit(study, *arguments)`.

    It runs on a worker thread, where the steps that it computes show no progress: a callback has no page for that.
    """
    study = session.get_study()
    session.replace_analysis(jobs.Job(edit, lambda: edit(study, *arguments)).future.result())


def edit_recipe(edit: Callable[..., Recipe], *arguments: Any, **choices: Any) -> None:
    """Replace the recipe with `edit(recipe, *arguments, **choices)`, and drop the settings of fields that it loses."""
    apply_edit(replace_recipe, edit(session.get_analysis().recipe, *arguments, **choices))


def set_reading(name: str, reading: ReadOptions) -> None:
    session.update_settings(recipe=change_table(session.get_analysis().recipe, name, reading=reading))


def _choose_main_file(files: list[uploads.Upload]) -> int:
    with TemporaryDirectory() as directory, directory.guard_writes() as directory_path:
        paths = [Path(directory_path, f"{index}{get_suffixes(name).lower()}") for index, (name, _) in enumerate(files)]
        for path, (_name, content) in zip(paths, files, strict=True):
            path.write_bytes(content)
        return choose_main_table(paths)


def create_analysis_from_files(files: list[uploads.Upload]) -> None:
    """Open a new analysis of the likeliest customer table in `files`, with the others as its related tables."""
    main_index = _choose_main_file(files)
    recipe, attachments = Recipe(), dict[str, Upload]()
    for index, (name, content) in enumerate(files):
        if index != main_index:
            file_name = clean_file_name(name)
            key = make_unique_name(file_name, attachments, get_suffixes(file_name))
            recipe, attachments[key] = add_table(recipe, file_name, key), Upload(key, file_name, content)
    session.create_analysis(*files[main_index], Analysis(recipe=recipe), attachments.values())


def add_files(files: list[uploads.Upload]) -> None:
    recipe = session.get_analysis().recipe
    for name, content in files:
        key = table_files.attach_file(name, content)
        recipe = add_table(recipe, table_files.get_file_name(key), key)
    session.update_settings(recipe=recipe)


def add_sheet(file: str | None, sheet: str) -> None:
    """Add `sheet` of the attachment `file`, or of the main file if `file` is None."""
    recipe = session.get_analysis().recipe
    session.update_settings(recipe=add_table(recipe, table_files.get_file_name(file), file, ReadOptions(sheet=sheet)))


def make_main_table(name: str) -> None:
    """Swap the related table `name` with the main table, as one undo step."""
    study = session.get_study()
    file = get_table(study.analysis.recipe, name).file
    if file is None:
        session.replace_analysis(swap_main_table(study, name, table_files.get_file_name(None), None))
    else:
        table_files.set_main_file(
            file, swap_main_table(study, name, table_files.get_file_name(None), table_files.attach_main_file())
        )
