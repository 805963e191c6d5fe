"""Reading a recipe's files and matching their keys. Nothing here depends on the as-of date or on the target."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import DataError
from ...messages import Listing, Message
from ..inference.letter_case import are_case_sensitive
from ..readers.reading import Table, read_table
from ..schema import Field, factorize_labels
from ..values.coercion import parse_labels
from ..values.time_zones import UnknownTimeZoneError, format_offset
from .appending import append_table, are_part_names, have_same_columns
from .key_case import propose_key_case
from .key_proposal import propose_collapse_key, propose_keys
from .keys import KeyIndex
from .reports import JoinReport
from .sample_checks import check_appended_table, check_collapse_key, check_selected_rows, get_selection
from .settings import KeyCase, Recipe, RelatedTable
from .sources import (
    RelatedFile,
    TableSample,
    convert_frame,
    iter_file_rows,
    make_absent_columns_error,
    read_later_values,
    read_sample,
)
from .staging import MAX_EXAMPLES, StagedRows

_MAX_EXACT_KEY = 1e15


@dataclass(eq=False)
class LoadedTable:
    settings: RelatedTable
    report: JoinReport
    file: RelatedFile | None = None
    sample: TableSample | None = None
    staged: StagedRows | None = None  # None for an appended table, or after an error
    parts: list[LoadedTable] = field(default_factory=list)  # the tables that are appended to it

    def update_report(self, *notes: Message, **values: object) -> None:
        self.report = self.report.but(*notes, **values)


@dataclass(frozen=True, eq=False)
class LoadedTables:
    main: Table  # with the appended rows
    collapse: LoadedTable | None
    tables: tuple[LoadedTable, ...]


def select_loading_choices(recipe: Recipe) -> Recipe:
    """Return `recipe` without the choices that `load_tables` does not depend on."""

    def select_choices(table: RelatedTable) -> RelatedTable:
        relation = table.relation if table.relation in (None, "append") else "lookup"
        return table.but(relation=relation, date_column=None, time_unit=None, windows=None, added=(), removed=())

    collapse = recipe.collapse and select_choices(recipe.collapse)
    return Recipe(tables=tuple(map(select_choices, recipe.tables)), collapse=collapse, time_zone=recipe.time_zone)


def count_matches(staged: StagedRows) -> dict[str, Any]:
    """Return the counts of a `JoinReport` that depend on the keys alone."""
    counts, codes = staged.key_row_counts, staged.index.codes
    duplicates = np.flatnonzero(counts > 1)
    return {
        "row_count": staged.row_count,
        "unmatched_row_count": staged.row_count - int(counts.sum()),
        "blank_key_count": staged.blank_key_count,
        "unmatched_examples": staged.unmatched_examples,
        "duplicate_key_count": len(duplicates),
        "duplicate_examples": tuple(staged.index.texts.take(duplicates[:MAX_EXAMPLES]).to_pylist()),
    } | count_main_matches(staged, codes)


def count_main_matches(staged: StagedRows, codes: np.ndarray) -> dict[str, Any]:
    """Return the counts of a `JoinReport` for the main rows, whose keys are `codes`."""
    is_matched = np.append(staged.key_row_counts > 0, False)[codes]
    examples = dict.fromkeys(codes[~is_matched & (codes >= 0)][:1000].tolist())
    return {
        "main_row_count": len(codes),
        "matched_main_row_count": int(is_matched.sum()),
        "main_duplicate_key_count": int((np.bincount(codes[codes >= 0]) > 1).sum()),
        "unmatched_main_examples": tuple(staged.index.texts[code].as_py() for code in list(examples)[:MAX_EXAMPLES]),
    }


def make_no_match_error(key: str, main_key: str) -> DataError:
    return DataError(
        "No value of {key} is in the main table's {main_key}. Check the files, or choose other keys.",
        key=key,
        main_key=main_key,
    )


def _describe_time_zones(sample: TableSample) -> Iterator[Message]:
    for name, source in sample.fields.items():
        zones = Listing(map(format_offset, source.specification.utc_offsets))
        if name in sample.utc_columns and sample.time_zone:
            yield Message(
                "The times in {name} are in UTC. Its days and months are those of {zone}.",
                name=name,
                zone=sample.time_zone,
            )
        elif source.specification.utc_offsets and name not in sample.utc_columns:
            yield Message(
                "The days and months of {name} are those of its own time zone: {zones}.", name=name, zones=zones
            )


def _describe_invalid_cells(sample: TableSample) -> Iterator[Message]:
    for name, source in sample.fields.items():
        if source.specification.strays_missing:
            codes, labels, _ = factorize_labels(sample.frame[name])
            if count := int(np.append(parse_labels(labels, source)[1], False)[codes].sum()):
                yield Message(
                    "Cells in {name} that do not fit the type, and count as missing: {count:,}.", name=name, count=count
                )


def _attach_sample(table: LoadedTable, read: Table, time_zone: str | None) -> None:
    later_values = read_later_values(table.file, read) if table.file else {}
    table.sample = sample = TableSample(read, frozendict(table.settings.missing_codes), time_zone, later_values)
    table.update_report(
        *(read.notes if table.file else ()),
        *(
            Message(
                "In {name}, these values count as missing: {codes}.", name=name, codes=Listing(source.missing_codes)
            )
            for name, source in sample.fields.items()
            if source.missing_codes
        ),
        *_describe_invalid_cells(sample),
        *_describe_time_zones(sample),
        sample=read,
        utc_columns=sample.utc_columns,
        fields=tuple(sample.fields.values()),
        date_columns=sample.date_columns,
        period_column=sample.period_column,
        assumed=read.assumed,
        sheets=read.sheets,
    )


def _find_append_target(table: LoadedTable, main: Table, earlier: list[LoadedTable]) -> LoadedTable | Table | None:
    """Return the table that `table` is appended to, or None."""
    settings = table.settings
    assert table.sample
    columns = list(table.sample.fields)
    candidates = [other for other in earlier if other.sample and other.report.relation != "append"]
    if settings.relation == "append" and settings.append_to is not None:
        if target := next((other for other in candidates if other.settings.name == settings.append_to), None):
            return target
        raise DataError("There is no earlier table {name} to append to. Choose another.", name=settings.append_to)
    if settings.relation not in (None, "append"):
        return None
    if have_same_columns(list(main.frame.columns), columns):
        return main
    for other in candidates:
        is_part = settings.relation == "append" or are_part_names(other.settings.name, settings.name)
        if is_part and other.sample and have_same_columns(list(other.sample.fields), columns):
            return other
    return main if settings.relation == "append" else None


def _append_to_main(table: LoadedTable, main: Table) -> Table:
    assert table.sample and table.file
    check_appended_table(main, table.sample.table)
    other = read_table(*table.file) if table.sample.table.is_truncated else table.sample.table
    appended, notes = append_table(main, other)
    if appended.frame.iloc[len(main.frame) :].isna().all(axis=None):
        raise DataError("No column has the name of one in the main table, so its rows cannot be appended.")
    table.update_report(*notes, row_count=len(other.frame), main_row_count=len(main.frame))
    if key := propose_collapse_key(appended.frame):  # customers whom both files list
        index = KeyIndex(appended.frame[key])
        index = index.apply_key_case("exact" if are_case_sensitive(index.texts) else "ignored")
        shared = np.intersect1d(index.codes[: len(main.frame)], index.codes[len(main.frame) :])
        shared = shared[shared >= 0]
        examples = tuple(index.texts.take(shared[:MAX_EXAMPLES]).to_pylist())
        table.update_report(duplicate_key_count=len(shared), duplicate_examples=examples)
    return appended


def _stage_rows(
    table: LoadedTable, key: str, index: KeyIndex, key_case: KeyCase | None, fields: list[Field]
) -> StagedRows:
    assert table.sample
    files = [part.file for part in (table, *table.parts) if part.file]
    size = sum(file.path.stat().st_size for file in files) or table.sample.frame.size * 4
    staged, notes = StagedRows(index, fields, size, key_case), list[Message]()
    keys = table.sample.frame[key]  # as numbers, they have lost their spelling, and long ones their last digits
    needs_texts = index.is_ambiguous or (keys.dtype.kind == "f" and keys.abs().max() >= _MAX_EXACT_KEY)
    if table.file and (table.sample.table.is_truncated or needs_texts):
        staged.add_rows(iter_file_rows(table.file, key, fields, notes, is_sampled=True))
    else:
        staged.add_rows([convert_frame(table.sample.frame, key, fields)])
    for part in table.parts:
        assert part.file
        row_count = staged.row_count
        staged.add_rows(iter_file_rows(part.file, key, fields, [], are_required=False))
        part.update_report(row_count=staged.row_count - row_count, main_row_count=row_count)
    known_notes = set(map(str, table.report.notes))
    table.update_report(*(note for note in notes if str(note) not in known_notes))
    return staged


def _stage_table(table: LoadedTable, key: str, index: KeyIndex, key_case: KeyCase | None) -> None:
    """Stage the rows of `table`. Text beyond the sample that does not fit a number or date column is missing."""
    assert table.sample
    sample = table.sample
    has_many_rows = sample.table.is_truncated and sample.frame[key].duplicated().mean() > 0.5
    skipped = {key, *(name for name in sample.id_columns if has_many_rows and sample.frame[name].is_unique)}
    fields = {name: source for name, source in sample.fields.items() if name not in skipped}
    while table.staged is None:
        try:
            table.staged = _stage_rows(table, key, index, key_case, list(fields.values()))
        except UnknownTimeZoneError as error:  # in an appended file, or beyond the sample. Planning asks for the zone
            source = fields[error.name]
            fields[error.name] = source.but(specification=source.specification.but(time_zone="UTC"))
            table.update_report(utc_columns=(*table.report.utc_columns, error.name))
        except DataError as error:
            name = str(error.message.values.get("name"))
            if "values" not in error.message.values or name not in fields or fields[name].specification.strays_missing:
                raise
            fields[name] = fields[name].but(specification=fields[name].specification.but(strays_missing=True))
            table.update_report(
                Message(
                    "In {name}, cells that do not fit the type count as missing, first in data row {row:,}.",
                    name=name,
                    row=error.message.values["row"],
                )
            )
    staged = table.staged
    has_case_variants = table.report.has_case_variants or bool(staged.variants.row_counts.any())
    table.update_report(has_case_variants=has_case_variants, **count_matches(staged))
    if not table.settings.key_case and staged.variants.contradicts_proposal(staged.key_case, staged.key_row_counts):
        raise staged.variants.make_error(key)


def _match_table(table: LoadedTable, main: Table, get_index: Callable[[str], KeyIndex]) -> None:
    assert table.sample
    settings, frame = table.settings, table.sample.frame
    if settings.key and settings.key not in frame:
        raise make_absent_columns_error([settings.key])
    if settings.main_key and settings.main_key not in main.frame:
        raise DataError("The main table has no column {name}. Choose another key.", name=settings.main_key)
    if table.report.is_collapse:
        if (key := settings.key or propose_collapse_key(frame)) is None:
            raise DataError("No column names a customer in several rows. Choose the key.")
        main_key = key
        table.update_report(key=key, main_key=main_key)
        check_collapse_key(main, key)
    else:
        parts = [part.sample.table for part in (table, *table.parts) if part.sample]
        selection = next(filter(None, map(get_selection, parts)), None)
        keys = settings.key, settings.main_key
        if selection and selection.key in frame and selection.main_key in main.frame:
            keys = settings.key or selection.key, settings.main_key or selection.main_key
        key, main_key = propose_keys(main.frame, frame, get_index, *keys, main.sampled_share)
        table.update_report(key=key, main_key=main_key, is_partial=main.is_sample or selection is not None)
        for part in parts:
            check_selected_rows(part, key, main_key, get_index(main_key))
    index = get_index(main_key)
    table.update_report(has_case_variants=bool(index.has_case_collision.any()))
    key_case = settings.key_case or propose_key_case(index, main_key)
    _stage_table(table, key, index.apply_key_case(key_case), key_case)
    if table.report.is_partial:
        table.update_report(unmatched_examples=())
    if not table.report.matched_main_row_count:
        raise make_no_match_error(key, main_key)


def load_tables(main: Table, recipe: Recipe, paths: Mapping[str | None, Path]) -> LoadedTables:
    """Read the tables of `recipe`, whose files are at `paths`. A table's error goes into its report."""
    tables: list[LoadedTable] = []
    for settings in recipe.tables:
        table = LoadedTable(settings, JoinReport(settings.name))
        try:
            if any(other.settings.name.casefold() == settings.name.casefold() for other in tables):
                raise DataError("Another table has the same name. Rename one of them.")
            if settings.file not in paths:
                raise DataError("Its file is not attached. Add it again (--related on the command line).")
            table.file = RelatedFile(paths[settings.file], settings.reading)
            _attach_sample(table, read_sample(table.file), recipe.time_zone)
            target = _find_append_target(table, main, tables)
            if isinstance(target, LoadedTable):
                table.update_report(relation="append", append_to=target.settings.name)
                target.parts.append(table)
            elif target:
                table.update_report(relation="append")
                main = _append_to_main(table, main)
        except DataError as error:
            table.update_report(error=error.with_traceback(None))
        tables.append(table)
    collapse = None
    if recipe.collapse:
        collapse = LoadedTable(recipe.collapse, JoinReport(recipe.collapse.name, is_collapse=True))
    get_index = cache(lambda name: KeyIndex(main.frame[name]))
    for table in filter(None, (collapse, *tables)):
        try:
            if table is collapse:
                _attach_sample(table, main, recipe.time_zone)
            if table.report.error is None and table.report.relation != "append":
                _match_table(table, main, get_index)
        except DataError as error:
            table.update_report(error=error.with_traceback(None))
    return LoadedTables(main, collapse, tuple(tables))
