"""Matching new files and sheets to a model's tables: by their columns, and among equals by their names."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...errors import DataError
from ...messages import Listing, Message
from ..readers.formats import open_source, read_sheet_names
from ..related.sources import RelatedFile
from ..values.alignment import normalize_name
from .field_recipe import FieldRecipe, TableLayout, list_table_columns
from .files import GivenFile, NewFiles
lazy from ..related.appending import are_part_names, have_same_columns
lazy from ..related.edits import derive_table_name


class Identified(NamedTuple):
    """A file or one of its sheets, and the training tables that it fits best. None is the main table."""

    file: GivenFile
    tables: tuple[str | None, ...]


class MatchedFiles(NamedTuple):
    main: RelatedFile
    tables: dict[str, list[GivenFile]]  # of each table in the plan
    notes: list[Message]


def read_column_names(file: RelatedFile) -> list[str]:
    with open_source(file.path, file.reading, in_memory=False) as source:
        return source.names


def compare_names(table: str, file_name: str) -> int:
    """Return how well `file_name` names `table`: 3 exactly, 2 but for a period, 1 among other words, or else 0."""
    table, stem = normalize_name(table), normalize_name(derive_table_name(file_name))
    return 3 if table == stem else 2 if are_part_names(table, stem) else int(table in stem)


def _rank_layout(layout: TableLayout, columns: Sequence[str], name: str) -> tuple[int, int, int] | None:
    """Return a key that is highest for the layout that fits best; None if `columns` are of another table."""
    found, expected = set(map(normalize_name, columns)), set(map(normalize_name, layout.columns))
    shared_count, name_rank = len(found & expected), compare_names(layout.name, name) if layout.name else 0
    is_nested = shared_count == min(len(found), len(expected)) > 2  # many tables share a key and a date
    if found == expected or is_nested or have_same_columns(columns, layout.columns) or (name_rank and shared_count):
        return shared_count, -len(found ^ expected), name_rank
    return None


def _identify_table(layouts: Iterable[TableLayout], file: GivenFile, name: str) -> Identified:
    columns = read_column_names(RelatedFile(file.path, file.reading))
    ranks = {layout.name: rank for layout in layouts if (rank := _rank_layout(layout, columns, name))}
    return Identified(file, tuple(table for table, rank in ranks.items() if rank == max(ranks.values())))


def identify_file(layouts: Sequence[TableLayout], file: GivenFile) -> list[Identified]:
    """Return what `file` holds: an item for each sheet that fits one of `layouts`, or else one for the file."""
    try:
        sheets = () if file.reading.sheet else read_sheet_names(file.path)
        found = []
        for sheet in sheets if len(sheets) > 1 else ():
            part = file._replace(reading=file.reading.but(sheet=sheet), name=f"{file.label} [{sheet}]")
            with suppress(DataError):  # an empty sheet, or a cover
                found.append(_identify_table(layouts, part, sheet))
        return [item for item in found if item.tables] or [_identify_table(layouts, file, file.label)]
    except DataError as error:
        raise DataError("{name}: {problem}", name=file.label, problem=error.message) from error


def _list_layouts(recipe: FieldRecipe) -> list[TableLayout]:
    return list(dict.fromkeys([*recipe.layouts, *map(recipe.get_layout, recipe.plan.tables)]))


def _resolve_named_file(layouts: Sequence[TableLayout], file: GivenFile) -> Identified:
    """Return `file` as the table that the user named. Of a workbook, it is the sheet that fits that table."""
    named = [layout for layout in layouts if layout.name and normalize_name(layout.name) == normalize_name(file.table)]
    if not named:
        names = Listing(layout.name for layout in layouts if layout.name)
        raise DataError("There is no related table {name}. Use one of: {names}.", name=file.table, names=names)
    if len(items := identify_file(named, file)) > 1:
        items = [item for item in identify_file(layouts, file) if item.tables == (named[0].name,)] or items
    if len(items) > 1:
        raise DataError(
            "Several sheets of {file} could be the table {table}. Name one, as in {file}#{sheet}.",
            file=file.label,
            table=named[0].name,
            sheet=items[0].file.reading.sheet,
        )
    return Identified(items[0].file, (named[0].name,))


def _check_match(item: Identified, needed: Sequence[str]) -> None:
    values = {"file": item.file.label, "table": next((name for name in item.tables if name in needed), needed[0])}
    if not item.tables:
        raise DataError(
            "{file} has the columns of none of the model's tables. Leave it out, or name its table, "
            "as in --related {table}={file}.",
            **values,
        )
    if item.tables == (None,):
        raise DataError("{file} has the columns of the main table. Score it by itself.", file=item.file.label)
    if len(item.tables) > 1 and not set(item.tables).isdisjoint(needed):
        raise DataError(
            "{file} could be any of these tables: {names}. Name its table, as in --related {table}={file}.",
            names=Listing(filter(None, item.tables)),
            **values,
        )


def _check_parts(table: str, files: Sequence[GivenFile]) -> None:
    """Files that the user did not assign to `table` are appended only if their names say that they are its parts."""
    names = [file.reading.sheet or derive_table_name(file.label) for file in files if file.table is None]
    if not all(are_part_names(names[0], name) for name in names):
        raise DataError(
            "Several files could be the table {table}: {names}. Give one; or to append them, name the table of each, "
            "as in --related {table}={file}.",
            table=table,
            names=Listing(file.label for file in files),
            file=files[0].label,
        )


def match_files(recipe: FieldRecipe, files: NewFiles) -> MatchedFiles:
    """Return the files of each table that `recipe` needs. Raise `DataError` if one is missing or ambiguous."""
    layouts, main = _list_layouts(recipe), GivenFile(files.path, None, files.options)
    tables: dict[str, list[GivenFile]] = {table.name: [] for table in recipe.plan.tables}
    sheets = identify_file(layouts, main) if layouts and len(read_sheet_names(files.path)) > 1 else []
    main = next((item.file for item in sheets if item.tables == (None,)), main)
    unused = [] if tables else [file.label for file in files.related]
    for file in files.related if tables else ():
        items = [_resolve_named_file(layouts, file)] if file.table else identify_file(layouts, file)
        for item in [item for item in items if item.tables != (None,)] or items:
            _check_match(item, list(tables))
            if (name := item.tables[0]) in tables:
                tables[name].append(item.file)
            else:
                unused.append(item.file.label)
    for table in recipe.plan.tables:
        tables[table.name] = tables[table.name] or [item.file for item in sheets if item.tables == (table.name,)]
        if not tables[table.name]:
            raise DataError(
                "The related table {name} is needed, with these columns: {columns}. "
                "Add its file (--related on the command line).",
                name=table.name,
                columns=Listing(list_table_columns(table)),
            )
        _check_parts(table.name, tables[table.name])
    notes = [Message("The model does not need these files: {names}.", names=Listing(unused))] if unused else []
    return MatchedFiles(RelatedFile(main.path, main.reading), tables, notes)
