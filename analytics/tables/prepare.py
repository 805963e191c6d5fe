"""Preparation of a typed table into the rows and fields that a study uses.

The steps run in a fixed order: types, missing codes, formulas, roles, the target's spellings, merges, category order,
bands, filters, duplicates, mostly empty rows, and rows without a target or a weight.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices
from ..errors import DataError
from ..messages import Listing, Message
from .formulas.derivation import Derivation, append_columns
from .inference.identifiers import has_id_role
from .inference.target_type import resolve_target_type
from .kinds import Kind
from .limits import MAX_CLASSES
from .preparation.column_cache import ColumnCache
from .preparation.columns import PreparedColumns, PreparedField
from .preparation.derived_fields import derive_fields, find_leaking_fields
from .preparation.fields import band_column, infer_kind, list_raw_categories, prepare_column
from .preparation.merges import MergedColumn, merge_column
from .preparation.rows import RowStep, select_rows
from .related.later_dates import iter_later_date_fields
from .schema import Field, format_label
from .settings import FieldChange, Preparation, Role
from .values.encoding import encode_numbers

_MAX_SPELLING_NOTES = 10


class BandsRequiredError(DataError):
    """Classes are requested of a numeric target, which has no cuts that divide it into non-empty ones."""

    def __init__(self, message: Message) -> None:
        super().__init__(message.template, **message.values)


@dataclass(frozen=True, eq=False)
class PreparedTable:
    """The result of `prepare`: the retained rows, and each field's specification and role."""

    frame: pd.DataFrame
    rows: Indices  # indices of the retained rows in the input table
    fields: dict[str, Field]
    target: Field  # of the kind "number" for regression; otherwise its categories are the classes
    inputs: tuple[str, ...]
    ids: tuple[str, ...]
    weight: str | None
    notes: tuple[Message, ...]
    columns: PreparedColumns  # all rows, with the target before its conversion to classes
    row_steps: tuple[RowStep, ...]  # the steps of `select_rows`, then those for a missing target or weight

    @property
    def derivation(self) -> Derivation:
        return self.columns.derivation


def prepare_categories(column: pd.Series, change: FieldChange, kind: Kind, merge_spellings: bool) -> MergedColumn:
    """Return `column` as categories of `kind`, with the missing codes, merges and order of `change`."""
    source, field = prepare_column(column, change.but(merges=(), order=()), kind, [])
    matched_codes = set(field.missing_codes) & set(list_raw_categories(column)) if change.merges else ()
    return merge_column(source, field, change, matched_codes, merge_spellings)


def _describe_spellings(merged: MergedColumn) -> list[Message]:
    spellings: dict[str, list[str]] = {}
    for spelling, canonical in merged.spelling_merges.items():
        spellings.setdefault(canonical, [canonical]).append(spelling)
    return [
        Message(
            "In {name}, these differ only in case or spaces and count as one class: {values}.",
            name=merged.field.name,
            values=Listing(f"“{spelling}”" for spelling in group),
        )
        for group in list(spellings.values())[:_MAX_SPELLING_NOTES]
    ]


def _prepare_field(
    column: pd.Series, change: FieldChange, kind: Kind, is_target: bool, preparation: Preparation
) -> PreparedField:
    role = "input" if is_target else change.role
    role = role or ("id" if has_id_role(column, kind, preparation.extended_id_detection) else "input")
    if role == "id" and kind == "category" and change == FieldChange(name=change.name, role=change.role):
        return PreparedField(column, column, Field(name=change.name, kind=kind), role)
    if kind in ("category", "ordered"):
        merged = prepare_categories(column, change, kind, is_target and preparation.merge_target_spellings)
        return PreparedField(column, merged.column, merged.field, role, tuple(_describe_spellings(merged)), merged)
    notes: list[Message] = []
    typed, field = prepare_column(column, change, kind, notes)
    return PreparedField(column, typed, field, role, tuple(notes))


def prepare_columns(
    frame: pd.DataFrame,
    target: str | None,
    preparation: Preparation,
    as_of: date | str | None = None,
    cache: ColumnCache | None = None,
    default_roles: Mapping[str, Role] = frozendict(),
    outcome_fields: Collection[str] = (),
) -> PreparedColumns:
    """Apply the types, missing codes, formulas, roles and merges in `preparation` to `frame`. No row is dropped.

    `as_of` is as for `prepare`. `cache` holds the results of an earlier call for the same `frame`.
    `default_roles` replace the detected ones.
    `outcome_fields` are taken from after the as-of date, so neither they nor their formulas can be inputs.
    The same holds for a column with dates after `as_of`, unless `preparation` makes it an input.
    """
    changes, cache = {change.name: change for change in preparation.changes}, cache or ColumnCache()

    def prepare_field(column: pd.Series, origin: object, default_kind: Kind | None) -> PreparedField:
        name = str(column.name)
        change, is_target = changes.get(name) or FieldChange(name=name), name == target
        if name in default_roles and change.role is None:
            change = change.but(role=default_roles[name])
        return cache.get(
            ("field", origin, change, is_target, preparation.extended_id_detection, preparation.merge_target_spellings),
            lambda: _prepare_field(
                column, change, change.kind or default_kind or infer_kind(column), is_target, preparation
            ),
        )

    with cache.evict_unused():
        results = {str(name): prepare_field(column, None, None) for name, column in frame.items()}
        derived, derivation = derive_fields(results, preparation, as_of, frame.index, prepare_field, cache)
    later_fields = iter_later_date_fields(results, as_of)
    outcome_fields = [*outcome_fields, *(name for name in later_fields if preparation.get_change(name).role != "input")]
    results |= derived
    roles, notes = {name: result.role for name, result in results.items()}, list[Message]()
    given_roles = {*default_roles, *(name for name, change in changes.items() if change.role)}
    if ids := [name for name, role in roles.items() if role == "id" and name not in given_roles]:
        notes.append(Message("Taken as IDs, and so not used to predict: {names}.", names=Listing(ids)))
    leaking_fields = find_leaking_fields(derivation, target, outcome_fields, roles, preparation, notes)
    notes += [note for result in results.values() for note in result.notes]
    if absent_names := [name for name in changes if name not in results]:
        notes.append(
            Message("Changes to fields that this table lacks were not applied: {names}.", names=Listing(absent_names))
        )
    return PreparedColumns(
        frame=pd.DataFrame({name: result.column for name, result in results.items()}, copy=False),
        fields={name: result.field for name, result in results.items()},
        roles=roles | dict.fromkeys(leaking_fields, "ignored"),
        notes=tuple(notes),
        merged={name: result.merged for name, result in results.items() if result.merged},
        raw=append_columns(frame, {name: result.raw for name, result in derived.items()}),
        derivation=derivation,
        leaking_fields=leaking_fields,
    )


def find_distinct_numbers(column: pd.Series, field: Field) -> Floats:
    values = pd.unique(encode_numbers(column, field))
    return values[~np.isnan(values)]


def build_target(column: pd.Series, field: Field, preparation: Preparation) -> tuple[pd.Series, Field]:
    """Return the prepared target `column` and its `field` as classes or as float64 numbers, as `preparation` says."""
    if field.kind == "date":
        raise DataError(
            "The target {name} holds dates. Choose a column of classes, such as yes and no, or of numbers.",
            name=field.name,
        )
    if field.is_categorical:
        if preparation.target_type == "number":
            raise DataError(
                "The target {name} holds categories, so it cannot be predicted as a number. Change its type.",
                name=field.name,
            )
        return column, field
    if preparation.target_cuts:
        return band_column(column, field, preparation.target_cuts)
    values = find_distinct_numbers(column, field)
    if resolve_target_type(column, field, values, preparation) == "number":
        numbers = encode_numbers(column, field)
        return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan), column.index, name=column.name), field
    if len(values) > MAX_CLASSES:
        raise BandsRequiredError(
            Message(
                "The target {name} holds {count:,} different numbers, too many to be classes. "
                "Band it, or predict it as a number.",
                name=field.name,
                count=len(values),
            )
        )
    merged = prepare_categories(
        column.where(column.isin(values)), preparation.get_change(field.name), "category", False
    )
    return merged.column, merged.field


def _find_weight_field(columns: PreparedColumns) -> str | None:
    """Return the name of the weight field, or None. Raise `DataError` if there are several or it is invalid."""
    names = [name for name, role in columns.roles.items() if role == "weight"]
    if len(names) > 1:
        raise DataError(
            "Only one field can be the weight. Change the role of all but one of: {names}.", names=Listing(names)
        )
    if names and (columns.fields[names[0]].kind != "number" or (columns.frame[names[0]] < 0).any()):
        raise DataError("The weight {name} must hold numbers that are not negative. Change its role.", name=names[0])
    return names[0] if names else None


def _select_usable_rows(
    columns: PreparedColumns, outcomes: pd.Series, weight: str | None, preparation: Preparation
) -> tuple[Indices, list[RowStep]]:
    """Return the indices of the retained rows, and the steps that dropped the others."""
    selection = select_rows(columns, preparation)
    selection.drop_rows(outcomes.isna().to_numpy(), Message("no value for the target"))
    if weight:
        weights = encode_numbers(columns.frame[weight], columns.fields[weight])
        selection.drop_rows(~(weights > 0), Message("a weight that is missing or zero"))
    for step in selection.steps:
        if step.error:
            raise step.error
        if not step.remaining_count:
            raise DataError("No row is left ({reason}). Undo that step, or choose another target.", reason=step.reason)
    return np.flatnonzero(selection.kept), selection.steps


def _check_classes(target: Field, classes: list[str]) -> None:
    if len(classes) < 2:
        raise DataError(
            "The target {name} has only one class, {value}, so there is nothing to tell apart. Choose another target.",
            name=target.name,
            value=Listing(classes),
        )
    if len(classes) > MAX_CLASSES:
        raise DataError(
            "The target {name} has {count:,} classes, and the limit is {limit}. Merge some, or choose another target.",
            name=target.name,
            count=len(classes),
            limit=MAX_CLASSES,
        )


def _drop_unused_classes(column: pd.Series, field: Field) -> tuple[pd.Series, Field]:
    """Return the target `column` and its `field` without the classes that have no row. An empty band is an error."""
    is_used = np.bincount(column.cat.codes, minlength=len(field.categories)) > 0
    _check_classes(field, [name for name, is_present in zip(field.categories, is_used, strict=True) if is_present])
    if is_used.all():
        return column, field
    if field.cuts:
        empty_band = field.categories[is_used.argmin()]
        raise BandsRequiredError(
            Message("No row falls in the band {band} of {name}. Change the cuts.", band=empty_band, name=field.name)
        )
    column = column.cat.remove_unused_categories()
    return column, field.but(categories=tuple(column.cat.categories))


def prepare(
    frame: pd.DataFrame, target: str, preparation: Preparation | None = None, as_of: date | str | None = None
) -> PreparedTable:
    """Apply types, roles, missing codes, formulas, merges, bands and row filters to a table.

    Args:
        frame: The table, such as `read_table(path).frame`. It is not modified.
        target: The name of the column to predict.
        preparation: The changes to apply. None uses the detected types and roles.
        as_of: The value of AS_OF() in formulas: a date, or the name of a column with each row's own.

    Returns:
        The retained rows in `frame`, with a `Field` per column in `fields`.

    Raises:
        DataError: If a change does not fit the table, the target does not vary, or no row or input remains.
    """
    preparation = preparation or Preparation()
    return prepare_rows(prepare_columns(frame, target, preparation, as_of), target, preparation)


def prepare_rows(columns: PreparedColumns, target: str, preparation: Preparation) -> PreparedTable:
    """Complete `prepare` for `columns`, the result of `prepare_columns`: build the target and select the rows."""
    if target not in columns.fields:
        raise DataError(
            "The table has no column {name}. Choose one of: {names}.", name=target, names=Listing(columns.fields)
        )
    if columns.frame.empty:
        raise DataError("The table has no rows. Choose a file that holds data.")
    outcomes, field = build_target(columns.frame[target], columns.fields[target], preparation)
    weight = _find_weight_field(columns)
    rows, steps = _select_usable_rows(columns, outcomes, weight, preparation)
    notes = columns.notes + tuple(
        Message("Rows left out ({reason}): {count:,}.", reason=step.reason, count=step.dropped_count)
        for step in steps
        if step.dropped_count
    )
    frame = columns.frame.copy(deep=False)
    frame[target] = outcomes
    frame = (frame.take(rows) if len(rows) < len(frame) else frame).reset_index(drop=True)
    if field.is_categorical:
        frame[target], field = _drop_unused_classes(frame[target], field)
    elif frame[target].min() == frame[target].max():
        raise DataError(
            "The target {name} is {value} in every row, so there is nothing to predict. Choose another target.",
            name=target,
            value=format_label(frame[target].iloc[0]),
        )
    inputs = tuple(name for name, role in columns.roles.items() if role == "input" and name != target)
    if not inputs:
        raise DataError(
            "No field is left to predict from. Give at least one field the role of input, or check the separator."
        )
    ids = tuple(name for name, role in columns.roles.items() if role == "id")
    return PreparedTable(
        frame, rows, columns.fields | {target: field}, field, inputs, ids, weight, notes, columns, tuple(steps)
    )
