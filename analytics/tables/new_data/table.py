"""`NewTable`: a new main file with a model's derived fields, read in batches."""

from collections import Counter
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import count
from pathlib import Path

import pandas as pd

from ...errors import DataError
from ...messages import Message
from ..formulas.derivation import Derivation
from ..readers.batches import Batch, read_batches
from ..related.sources import RelatedFile
from ..schema import Field
from ..values.alignment import match_columns, normalize_name
from .checks import TableCheck, iter_coverage_faults, iter_date_faults, iter_overlap_faults
from .field_recipe import FieldRecipe
from .files import GivenFile, NewFiles
from .matching import MatchedFiles, match_files, read_column_names
lazy from ..related.application import AppliedRecipe, apply_recipe_plan

_BATCH_ROWS = 100_000

type DayCounts = Mapping[str, Counter[int]]  # as in `AppliedRecipe`


class MessageLines(list[Message]):
    """A placeholder's value: a message per line, translated when shown."""

    def __str__(self) -> str:
        return "\n".join(map(str, self))


def make_unreliable_error(faults: Sequence[Message]) -> DataError:
    return DataError(
        "The file was not scored, because its predictions would be unreliable.\n{faults}\n"
        "Correct the file. To score it as it is, add --force (in Python, force=True).",
        faults=MessageLines(faults),
    )


@dataclass(frozen=True, eq=False)
class NewTable:
    """The rows to score. Only `joined` is held in memory; formulas are computed for each batch."""

    main: RelatedFile
    joined: pd.DataFrame = field(default_factory=pd.DataFrame)  # computed fields, for each row
    rows: pd.DataFrame | None = None  # in place of the rows of `main`, if it is collapsed or appended to
    derivation: Derivation = field(default_factory=Derivation)
    hidden_names: frozenset[str] = frozenset()  # the derived fields that no output shows
    key: str | None = None  # of a collapsed table
    as_of: date | None = None  # None if none is needed, or if each row has its own
    checks: tuple[TableCheck, ...] = ()
    notes: tuple[Message, ...] = ()
    related_paths: tuple[Path, ...] = ()

    @property
    def derived_names(self) -> tuple[str, ...]:
        return *self.joined.columns, *self.derivation.names

    @property
    def faults(self) -> list[Message]:
        return [fault for check in self.checks for fault in check.faults]

    def require_reliable(self) -> None:
        if self.faults:
            raise make_unreliable_error(self.faults)

    def _read_own_batches(self, fields: Sequence[Field], notes: list[Message] | None) -> Iterator[Batch]:
        if self.rows is None:
            yield from read_batches(self.main.path, fields, self.main.reading, notes)
            return
        columns = match_columns(self.rows.columns, (field.name for field in fields))
        for start in range(0, len(self.rows), _BATCH_ROWS):
            rows = self.rows.iloc[start : start + _BATCH_ROWS]
            yield Batch(
                rows, pd.DataFrame({name: rows[column] for name, column in columns.items()}, rows.index), columns
            )

    def read_batches(self, fields: Sequence[Field], notes: list[Message] | None = None) -> Generator[Batch]:
        """Yield the rows as `read_batches` does, with the derived fields added to `rows` and `inputs`.

        A column of the file is never replaced: a derived field of the same name is numbered in `rows`.
        """
        # A formula's source keeps the values that a model's field would merge, so it serves both.
        own_fields = {item.name: item for item in (*fields, *self.derivation.sources)}
        own_fields = {name: item for name, item in own_fields.items() if name not in self.derived_names}
        for batch in self._read_own_batches(list(own_fields.values()), notes):
            yield self._add_derived_fields(batch) if self.derived_names else batch

    def _add_derived_fields(self, batch: Batch) -> Batch:
        index = batch.rows.index
        derived = {str(name): column.iloc[index[0] : index[-1] + 1] for name, column in self.joined.items()}
        derived |= self.derivation.compute_columns(_append_columns(batch.inputs, derived))
        headings, used_names = {}, set(map(normalize_name, batch.rows.columns))
        for name in (name for name in derived if name not in self.hidden_names):
            choices = (f"{name}_{number}" if number > 1 else name for number in count(1))
            headings[name] = next(choice for choice in choices if normalize_name(choice) not in used_names)
            used_names.add(normalize_name(headings[name]))
        rows = _append_columns(batch.rows, {heading: derived[name] for name, heading in headings.items()})
        return Batch(rows, _append_columns(batch.inputs, derived), batch.columns | headings)


def _append_columns(frame: pd.DataFrame, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    return pd.DataFrame(dict(frame.items()) | dict(columns), frame.index, copy=False)


def bind_as_of(recipe: FieldRecipe, as_of: date | None, columns: Collection[object]) -> FieldRecipe:
    """Return `recipe` for the date `as_of`, or else for its as-of column, which must be among `columns`."""
    if not recipe.needs_as_of:
        return recipe
    if as_of is not None:
        return recipe.but(derivation=recipe.derivation.with_as_of(as_of))
    if (name := recipe.as_of_column) is None:
        raise DataError(
            "The model's fields are counted up to an as-of date, which in training was {date}. "
            "Give the one for these rows: --as-of on the command line, or as_of in Python.",
            date=recipe.plan.as_of or recipe.derivation.as_of,
        )
    if not match_columns(columns, [name]):
        raise DataError(
            "The table lacks the column {name}, which gave each customer's as-of date. "
            "Add it, or give one date for all: --as-of on the command line, or as_of in Python.",
            name=name,
        )
    return recipe


def _find_available_names(
    recipe: FieldRecipe, required: FieldRecipe, names: Collection[str], columns: list[str], as_of: date | None
) -> list[str]:
    """Return those of `names` that need no further file or date, and only `columns`."""

    def is_available(name: str) -> bool:
        part = recipe.restrict([name])
        needed_columns = part.list_main_columns([])
        has_date = as_of is not None or required.needs_as_of or not part.needs_as_of
        return has_date and not part.plan.tables and len(match_columns(columns, needed_columns)) == len(needed_columns)

    return list(filter(is_available, names))


def _check_tables(recipe: FieldRecipe, applied: AppliedRecipe, matched: MatchedFiles) -> Iterator[TableCheck]:
    for plan, report in zip(recipe.plan.all_tables, applied.reports, strict=True):
        files: list[GivenFile] = matched.tables.get(plan.name, [])
        layout = recipe.get_layout(plan)
        faults = [*iter_coverage_faults(plan, layout, report), *iter_overlap_faults(plan, files)]
        if plan.date_field and applied.as_of_days is not None:
            faults += iter_date_faults(plan, layout, applied.day_counts[plan.name], applied.as_of_days)
        yield TableCheck(report, tuple(file.label for file in files), tuple(faults))


def _join_tables(
    table: NewTable, recipe: FieldRecipe, matched: MatchedFiles, as_of: date | None, day_counts: DayCounts
) -> NewTable:
    files = {name: [RelatedFile(file.path, file.reading) for file in parts] for name, parts in matched.tables.items()}
    applied = apply_recipe_plan(recipe.plan, *matched.main, files, as_of)
    applied = replace(applied, day_counts={**applied.day_counts, **day_counts})
    table = replace(table, joined=applied.frame, checks=tuple(_check_tables(recipe, applied, matched)))
    if (collapse := recipe.plan.collapse) is None:
        return table
    own_names = [collapse.key, *recipe.collapsed_columns]
    return replace(table, rows=applied.frame[own_names], joined=applied.frame.drop(columns=own_names), key=collapse.key)


def open_new_table(
    recipe: FieldRecipe, files: NewFiles, names: Collection[str], target: str = "", day_counts: DayCounts = frozendict()
) -> NewTable:
    """Match `files` to the tables of `recipe`, join them, and check them. Faults are returned, not raised.

    Args:
        recipe: How the fields are computed.
        files: The new files, and their as-of date.
        names: The fields that are required. If the files allow, a collapsed table also keeps its looked-up columns.
        target: A formula that is computed if the files allow it, and is not shown.
        day_counts: Those of the whole tables, where `files` hold only some of their rows.
    """
    required = recipe.restrict(names)
    matched = match_files(required, files)
    optional_names = recipe.collapsed_columns
    has_columns = optional_names or recipe.as_of_column or target in recipe.derivation.names
    columns = read_column_names(matched.main) if has_columns else []
    if target in recipe.derivation.names and not match_columns(columns, [target]):
        optional_names.append(target)
    optional_names = _find_available_names(recipe, required, optional_names, columns, files.as_of)
    selected = bind_as_of(recipe.restrict([*names, *optional_names]), files.as_of, columns)
    table = NewTable(
        matched.main,
        derivation=selected.derivation,
        hidden_names=frozenset(selected.names).difference(required.names),
        as_of=files.as_of if selected.needs_as_of else None,
        notes=tuple(matched.notes),
        related_paths=tuple(file.path for file in files.related),
    )
    return _join_tables(table, selected, matched, files.as_of, day_counts) if selected.plan.all_tables else table
