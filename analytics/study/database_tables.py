"""Reading a study's tables from its database. Each function returns a study whose new files are in `directory`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..all_rows.checks import find_obstacle
from ..all_rows.sampled_rows import select_passing_rows
from ..databases.address import Address, parse_address
from ..databases.connection import Connection
from ..databases.related_snapshots import create_related_snapshot
from ..databases.snapshot_files import write_snapshot
from ..databases.snapshots import (
    compute_hash_limit,
    create_snapshot,
    describe_table,
    fetch_count,
    fetch_sample,
    resolve_size,
    with_sample_key,
)
from ..errors import DataError
from ..tables.kinds import Kind
from ..tables.preparation.rows import get_filter_values, select_rows
from ..tables.readers.reading import Table
from ..tables.related import edits
from ..tables.related.settings import RelatedTable
from ..tables.settings import Preparation, RowFilter
from ..tables.snapshot import HASH_RANGE, SampleFilters, TableOrigin, read_origin
from .analysis import Analysis
from .sample_filters import describe_definitions
from .sample_steps import Directory
from .study import Study

MIN_PASSING_SHARE = 0.25  # of the sample's rows; if the filters leave less, it is worth drawing again


def _find_filter_obstacle(study: Study, filters: Sequence[RowFilter]) -> DataError | None:
    """Return the reason that the engine cannot apply `filters`, if there is one."""
    assert study.table_source
    derivation = study.columns.derivation
    names = derivation.find_dependencies(item.field for item in filters).difference(derivation.names)
    return None if names <= study.own_names else find_obstacle(study.table_source)


def _select_passing_rows(study: Study, origin: TableOrigin, filters: Sequence[RowFilter], hash_limit: int) -> str:
    assert study.table_source
    if obstacle := _find_filter_obstacle(study, filters):
        raise obstacle
    filters = [item.but(categories=get_filter_values(item, study.columns)) for item in filters]
    return select_passing_rows(replace(study.table_source, origin=origin), filters, hash_limit)


def _select_main_rows(study: Study) -> str | None:
    """Return a SELECT of a sample that was drawn under filters; None if `study` cannot express them."""
    origin = study.source_table.origin
    with suppress(DataError):
        if origin and origin.row_filters and origin.hash_limit:
            return _select_passing_rows(study, origin, origin.row_filters.filters, origin.hash_limit)
    return None


def _get_related_origin(study: Study, table: RelatedTable) -> TableOrigin | None:
    return read_origin(path) if (path := study.attachments.get(table.file or "")) else None


def _read_related_table(
    study: Study,
    connection: Connection,
    settings: RelatedTable,
    table: str,
    directory: Directory,
    main_select: str | None,
) -> Study:
    """Read the database's `table` as the file of the recipe's table `settings`."""
    main, path = study.source_table, study.create_file_path(directory)
    recipe = study.analysis.recipe
    # A part is matched by the keys of the table that it is appended to.
    keyed = next((other for other in recipe.tables if other.name == settings.append_to), settings)
    selection = (origin := _get_related_origin(study, keyed)) and origin.selection
    create_related_snapshot(
        connection,
        table,
        path,
        main,
        key=keyed.key or (selection.key if selection else None),
        main_key=keyed.main_key or (selection.main_key if selection else None),
        main_select=main_select,
    )
    study, key = study.attach_file(settings.name, path)
    return study.under(study.analysis.but(recipe=edits.change_table(recipe, settings.name, file=key)))


def add_related_table(
    study: Study,
    table: str,
    directory: Directory = None,
    *,
    name: str | None = None,
    key: str | None = None,
    main_key: str | None = None,
) -> Study:
    """Return `study` with the database's `table` as its related table `name`, which is added unless it exists.

    The default `name` is the table's own.
    `key` and `main_key` are the columns that join the two tables. None: as in the settings, or else proposed.
    """
    recipe, main_select = study.analysis.recipe, _select_main_rows(study)
    if not any(other.name == name for other in recipe.tables):
        recipe = edits.add_table(recipe, f"{table.rpartition('.')[2].strip('"')}.parquet", None)
        recipe = edits.change_table(recipe, recipe.tables[-1].name, name=name) if name else recipe
        name = recipe.tables[-1].name
    keys = {choice: column for choice, column in (("key", key), ("main_key", main_key)) if column}
    recipe = edits.change_table(recipe, str(name), **keys)
    study, settings = study.under(study.analysis.but(recipe=recipe)), edits.get_table(recipe, str(name))
    with study.connect() as connection:
        return _read_related_table(study, connection, settings, table, directory, main_select)


def _read_related_tables(study: Study, connection: Connection, directory: Directory, main_select: str | None) -> Study:
    for settings in study.analysis.recipe.tables:
        if origin := _get_related_origin(study, settings):
            study = _read_related_table(study, connection, settings, origin.table, directory, main_select)
    return study


def is_sample_depleted(study: Study) -> bool:
    """Return whether the row filters leave so little of the sample that it is worth drawing again under them."""
    origin, filters = study.source_table.origin, study.analysis.preparation.filters
    if not (origin and origin.is_sample and filters):
        return False
    selection = select_rows(study.columns, Preparation(filters=filters))
    if origin.hash_limit == HASH_RANGE or any(step.error for step in selection.steps):
        return False
    return bool(selection.kept.mean() < MIN_PASSING_SHARE) and not _find_filter_obstacle(study, filters)


def _choose_sample_key(study: Study, origin: TableOrigin | None) -> str | None:
    """Return the column that the settings take for the customer; else as in `origin`; None to detect it."""
    analysis = study.analysis
    key = analysis.recipe.collapse and analysis.recipe.collapse.key
    key = key or (analysis.partition.customer_column if analysis.partition.by_customer else None)
    return key or ((origin.key or "") if origin and origin.is_sample else None)


def _draw_passing_rows(
    study: Study, connection: Connection, previous: TableOrigin, size: int | None, key: str | None, path: Path
) -> str:
    """Write a sample of the rows that pass the filters to `path`, and return their SELECT."""
    filters, origin = study.analysis.preparation.filters, describe_table(connection, previous.table)
    origin = with_sample_key(connection, origin.but(seed=previous.seed), key)
    query = _select_passing_rows(study, origin, filters, HASH_RANGE)
    if not (passing_count := fetch_count(connection, f"SELECT COUNT(*) FROM ({query}) p")):
        raise DataError("No row of {name} passes the filters. Change them.", name=origin.table)
    size = min(resolve_size(origin, size), passing_count)
    digest = describe_definitions(filters, study.analysis, study.columns, study.own_names)
    origin = origin.but(
        hash_limit=(hash_limit := compute_hash_limit(size, passing_count)),
        row_filters=SampleFilters(filters=filters, definition_digest=digest, row_count=passing_count),
    )
    query = _select_passing_rows(study, origin, filters, hash_limit)
    write_snapshot(fetch_sample(connection, origin, query, size), origin, path)
    return query


def _pin_kinds(study: Study, kinds: Mapping[str, Kind]) -> Study:
    """Keep the `kinds` of filtered fields. The values that pass, such as codes that are digits, can suggest another."""
    preparation = study.analysis.preparation
    for name, kind in kinds.items():
        if name in study.columns.fields and study.columns.fields[name].kind != kind:
            preparation = preparation.changing(name, kind=kind)
    return study.under(study.analysis.but(preparation=preparation))


def estimate_sample_size(table: Table) -> int | None:
    """Return the size that the sample `table` was drawn for; None if it has all the rows that it could have."""
    origin = table.origin
    if not origin or not origin.hash_limit or origin.hash_limit == HASH_RANGE:
        return None
    return round((origin.row_filters or origin).row_count * origin.hash_limit / HASH_RANGE)


def redraw_sample(
    study: Study,
    directory: Directory = None,
    *,
    max_rows: int | None = None,
    key: str | None = None,
    seed: int | None = None,
    applies_filters: bool = False,
) -> Study:
    """Read the main table from the database again, and then its related tables.

    Args:
        study: A study of a snapshot, with an `address`.
        directory: Where to write the files. The default is a temporary directory.
        max_rows: As for `create_snapshot`. The default is the present sample's size.
        key: As for `create_snapshot`. The default is the customer ID in the settings, or else the present key.
        seed: The default is the present one.
        applies_filters: Draw from the rows that pass the row filters, and not from the whole table.
    """
    if (origin := study.source_table.origin) is None:
        raise DataError("This table does not come from a database, so it cannot be read again.")
    origin, path = origin.but(seed=origin.seed if seed is None else seed), study.create_file_path(directory)
    key = _choose_sample_key(study, origin) if key is None else key
    max_rows = max_rows or estimate_sample_size(study.source_table)
    filters, main_select = study.analysis.preparation.filters, None
    with study.connect() as connection:
        if applies_filters and study.is_sample and filters:
            main_select = _draw_passing_rows(study, connection, origin, max_rows, key, path)
        else:
            create_snapshot(connection, origin.table, path, max_rows=max_rows, key=key, seed=origin.seed)
        kinds = {item.field: study.columns.fields[item.field].kind for item in filters} if main_select else {}
        analysis = study.analysis.with_setting("sample.rare_rows_file", None)
        study = replace(study, source=path, analysis=analysis, stored=None)
        return _pin_kinds(_read_related_tables(study, connection, directory, main_select), kinds)


def complete_sample(study: Study, directory: Directory = None) -> Study:
    """Draw the sample again if the filters leave little of it, and then draw further rows of any rare class."""
    if is_sample_depleted(study):
        study = redraw_sample(study, directory, applies_filters=True)
    return study.draw_rare_rows(directory) if study.is_sample else study


def open_database_table(
    address: Address,
    table: str,
    analysis: Analysis,
    directory: Directory = None,
    sample_size: int | None = None,
    sample_key: str | None = None,
) -> Study:
    """Return the study of the main `table`. The related tables of `analysis` have yet to be read."""
    study = Study("", analysis.with_setting("sample.rare_rows_file", None), table, address=address)
    with study.connect() as connection:
        key = _choose_sample_key(study, None) if sample_key is None else sample_key
        create_snapshot(connection, table, path := study.create_file_path(directory), max_rows=sample_size, key=key)
    return replace(study, source=path)


def read_database(
    url: str,
    table: str,
    analysis: Analysis | None = None,
    *,
    related: Iterable[str] | Mapping[str, str] = (),
    sample_size: int | None = None,
    sample_key: str | None = None,
    directory: Directory = None,
) -> Study:
    """Return a study of a table or view in a database. A large one is sampled in the engine.

    Args:
        url: A SQLAlchemy or Spark Connect URL.
        table: The table's name, optionally after a schema and a dot.
        analysis: The settings. Each of its related tables is read from the table of the same name.
        related: Further tables of the database; or a mapping from a related table's name to the database's.
        sample_size: The most rows to read whole, and the expected size of a sample. The default is up to 1,000,000.
        sample_key: The column whose values are sampled whole; "" for single rows. The default is the customer ID.
        directory: Where to keep the rows. The default is a temporary directory.

    Raises:
        DataError: The database cannot be read, or the settings do not fit its tables.
    """
    study = open_database_table(parse_address(url), table, analysis or Analysis(), directory, sample_size, sample_key)
    names = {item.name: item.name for item in study.analysis.recipe.tables}
    pairs = {**names, **related}.items() if isinstance(related, Mapping) else names.items()
    others = [] if isinstance(related, Mapping) else [related] if isinstance(related, str) else list(related)
    for name, source in (*pairs, *((None, source) for source in others if source not in names)):
        study = add_related_table(study, source, directory, name=name)
    return complete_sample(study, directory)
