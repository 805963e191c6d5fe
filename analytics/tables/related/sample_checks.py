"""The combinations of a database sample and a recipe that would give wrong summaries or rates."""

from ...errors import DataError
from ..readers.reading import Table
from ..snapshot import KeySelection
from ..values.alignment import normalize_name
from .keys import KeyIndex


def get_selection(table: Table) -> KeySelection | None:
    return table.origin.selection if table.origin else None


def check_appended_table(main: Table, other: Table) -> None:
    """Raise `DataError` unless both tables are whole. Otherwise, one table's rows would be over-represented."""
    if main.is_sample or other.is_sample or get_selection(other):
        raise DataError(
            "Rows cannot be appended where a table is a sample, since they would count too much or too little. "
            "Combine the tables in a view of the database, and read that."
        )


def check_collapse_key(main: Table, key: str) -> None:
    """Raise `DataError` if `main` is a sample that holds only some of the rows of each value of `key`."""
    if main.origin and main.is_sample and normalize_name(main.origin.key or "") != normalize_name(key):
        raise DataError(
            "The sample was not drawn by {name}, so it lacks some rows of each customer. Draw it again by {name}.",
            name=key,
        )


def check_selected_rows(table: Table, key: str, main_key: str, index: KeyIndex) -> None:
    """Raise `DataError` unless the related `table` has every row of its source that matches the keys of `index`."""
    if table.is_sample:
        raise DataError(
            "It is a sample, so it lacks rows of some customers. Add it from the database as a related table."
        )
    if (selection := get_selection(table)) is None:
        return
    if (selection.key, selection.main_key) != (key, main_key):
        raise DataError(
            "Only the rows whose {key} is in the main table's {main_key} were read. "
            "To join by other keys, read it from the database again.",
            key=selection.key,
            main_key=selection.main_key,
        )
    if selection.key_digest != index.digest:
        raise DataError(
            "Its rows were read for other customers than the main table's. Read it from the database again."
        )
