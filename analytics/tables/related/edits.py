"""Pure functions that change a `Recipe`, for the pages and the command line."""

import re
from collections.abc import Iterable
from typing import Any

from ...errors import DataError
from ...messages import Listing, _, get_language
from ..settings import ReadOptions
from .settings import MAX_RELATED_TABLES, MAX_WINDOWS, Recipe, RelatedTable, Statistic, Summary
from .summaries import list_valid_statistics, make_unique_name
lazy from .reports import JoinReport

_MAX_NAME_LENGTH = 40


def derive_table_name(file_name: str) -> str:
    """Return the name of a table from that of its file: exports/usage.csv.gz gives usage."""
    stem = re.sub(r"(\.[A-Za-z][A-Za-z0-9]{0,8}){1,2}$", "", re.split(r"[/\\]", file_name)[-1])
    return _clean_name(stem)


def _clean_name(name: str) -> str:
    """A dot would separate a schema from the table in SQL."""
    return " ".join(re.sub(r'[."\x00-\x1f]', "_", name).split())[:_MAX_NAME_LENGTH] or "table"


def _start_recipe(recipe: Recipe) -> Recipe:
    return recipe.but(language=get_language()) if recipe.is_empty else recipe


def add_table(recipe: Recipe, file_name: str, file: str | None, reading: ReadOptions | None = None) -> Recipe:
    """Add a table at the end, named after its sheet or `file_name`. `file` is its key in `Study.attachments`."""
    if len(recipe.tables) >= MAX_RELATED_TABLES:
        raise DataError("An analysis can have {limit} related tables. Remove one first.", limit=MAX_RELATED_TABLES)
    reading = reading or ReadOptions()
    has_sheet_name = reading.sheet and not (file and re.fullmatch(r"(?i)(sheet|工作表) ?\d*", reading.sheet))
    name = _clean_name(reading.sheet or "") if has_sheet_name else derive_table_name(file_name)
    name = make_unique_name(name, (table.name for table in recipe.all_tables))
    return _start_recipe(recipe).but(tables=(*recipe.tables, RelatedTable(name=name, file=file, reading=reading)))


def get_table(recipe: Recipe, name: str) -> RelatedTable:
    tables = {table.name: table for table in recipe.all_tables}
    if name not in tables:
        raise DataError("There is no related table {name}. Use one of: {names}.", name=name, names=Listing(tables))
    return tables[name]


def remove_table(recipe: Recipe, name: str) -> Recipe:
    """Remove the table `name`, and an activity target in it. A table appended to it stands alone again."""
    removed = get_table(recipe, name)
    tables = [
        table.but(relation=None, append_to=None) if table.append_to == name else table
        for table in recipe.tables
        if table is not removed
    ]
    activity = recipe.activity_target
    return recipe.but(
        tables=tables,
        collapse=None if removed is recipe.collapse else recipe.collapse,
        activity_target=None if activity and activity.table == name else activity,
    )


def change_table(recipe: Recipe, name: str, /, **choices: Any) -> Recipe:
    """Set the `choices` of the table `name`. A new name is carried to the choices that refer to the table."""
    old = get_table(recipe, name)
    new = old.but(**choices)
    if new.name != name:
        new = new.but(name=_clean_name(new.name))
        if make_unique_name(new.name, (table.name for table in recipe.all_tables if table is not old)) != new.name:
            raise DataError("Another table has the same name. Rename one of them.")
    tables = [new if table is old else table for table in recipe.tables]
    activity = recipe.activity_target
    return recipe.but(
        tables=[table.but(append_to=new.name) if table.append_to == name else table for table in tables],
        collapse=new if old is recipe.collapse else recipe.collapse,
        activity_target=activity.but(table=new.name) if activity and activity.table == name else activity,
    )


def set_missing_codes(recipe: Recipe, name: str, column: str, codes: Iterable[str]) -> Recipe:
    """Treat `codes`, and no proposed code, as missing in `column` of the table `name`."""
    codes_by_column = dict(get_table(recipe, name).missing_codes) | {column: tuple(codes)}
    return change_table(recipe, name, missing_codes=tuple(codes_by_column.items()))


def set_collapse(recipe: Recipe, enabled: bool) -> Recipe:
    """Start or stop summarising the main table to a row per customer."""
    if recipe.collapse:
        return recipe if enabled else remove_table(recipe, recipe.collapse.name)
    name = make_unique_name(_("history"), (table.name for table in recipe.tables))
    return _start_recipe(recipe).but(collapse=RelatedTable(name=name)) if enabled else recipe


def add_summary(recipe: Recipe, name: str, summary: Summary) -> Recipe:
    if summary.statistic == "change" and summary.window is None:
        raise DataError("A comparison with the earlier period needs a window. Choose its length.")
    table = get_table(recipe, name)
    removed = [other for other in table.removed if other != summary]
    return change_table(recipe, name, added=tuple(dict.fromkeys((*table.added, summary))), removed=removed)


def remove_summary(recipe: Recipe, name: str, summary: Summary) -> Recipe:
    table = get_table(recipe, name)
    added = [other for other in table.added if other != summary]
    return change_table(recipe, name, added=added, removed=tuple(dict.fromkeys((*table.removed, summary))))


def add_window(recipe: Recipe, report: JoinReport, length: int) -> Recipe:
    """Add a window of `length` time units, with its default summaries, to the table of `report`."""
    if len(windows := {*report.windows, length}) > MAX_WINDOWS:
        raise DataError("A table can have {limit} windows. Remove one first.", limit=MAX_WINDOWS)
    return change_table(recipe, report.name, windows=sorted(windows))


def remove_window(recipe: Recipe, report: JoinReport, length: int) -> Recipe:
    """Remove the window `length`, and every summary over it, from the table of `report`."""
    added = [summary for summary in get_table(recipe, report.name).added if summary.window != length]
    return change_table(recipe, report.name, windows=sorted({*report.windows} - {length}), added=added)


def list_statistics(report: JoinReport, column: str | None) -> tuple[Statistic, ...]:
    """Return the statistics that suit `column` in the table of `report`, or with None its rows."""
    kinds = dict(report.summary_columns)
    if column is not None and column not in kinds:
        return ()
    return list_valid_statistics(kinds.get(column or ""), report.date_column is not None)
