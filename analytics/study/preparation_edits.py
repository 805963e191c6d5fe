"""Changing a study's preparation so that its filters, orders, goal, costs and holdout keep their meaning."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ..errors import DataError
from ..evaluation.partition import resolve_holdout_values
from ..messages import Listing
from ..tables.formulas.derivation import parse_formulas
from ..tables.inference.targets import suggest_positive
from ..tables.preparation.columns import PreparedColumns
from ..tables.preparation.fields import prepare_column
from ..tables.preparation.merges import find_category
from ..tables.preparation.rows import get_filter_values, select_rows
from ..tables.prepare import build_target, prepare_categories
from ..tables.schema import Field
from ..tables.settings import Preparation, RowFilter
from .analysis import Analysis
from .data_steps import DataSteps
from .field_references import forget_fields
from .target_settings import rename_classes, replace_cuts, reset_outcome_settings

type TypedColumn = tuple[pd.Series, Field]


def _pin_source_values(preparation: Preparation, columns: PreparedColumns) -> Preparation:
    """Restate filters and orders in source values, which no later merge or undo affects."""
    filters = [
        rule.but(categories=get_filter_values(rule, columns), before_merges=True)
        if rule.categories and rule.field in columns.merged
        else rule
        for rule in preparation.filters
    ]
    for change in preparation.changes:
        if change.order and change.name in columns.merged:
            order = columns.merged[change.name].get_source_values(change.order)
            preparation = preparation.changing(change.name, order=order)
    return preparation.but(filters=tuple(dict.fromkeys(filters)))


def _prepare_field(study: DataSteps, name: str, preparation: Preparation) -> TypedColumn:
    column, change = study.columns.raw[name], preparation.get_change(name)
    kind = change.kind or study.columns.infer_default_kind(name)
    if kind in ("number", "date"):
        return prepare_column(column, change, kind, [])
    merged = prepare_categories(
        column, change, kind, name == study.optional_target and preparation.merge_target_spellings
    )
    return merged.column, merged.field


def _map_categories(old: pd.Series, new: pd.Series) -> dict[str, list[str]]:
    """Return, for each category of `old`, the categories that its rows have in `new`."""
    old_codes, new_codes = old.cat.codes.to_numpy(np.int64), new.cat.codes.to_numpy(np.int64)
    old_names, new_names = old.cat.categories.tolist(), new.cat.categories.tolist()
    mapping: dict[str, list[str]] = {name: [] for name in old_names}
    for pair in np.sort(pd.unique((old_codes * len(new_names) + new_codes)[(old_codes >= 0) & (new_codes >= 0)])):
        mapping[old_names[pair // len(new_names)]].append(new_names[pair % len(new_names)])
    return mapping


def _remap_classes(study: DataSteps, analysis: Analysis, old: TypedColumn, new: TypedColumn) -> Analysis:
    (old_column, old_field), (new_column, new_field) = old, new
    mapping = _map_categories(old_column, new_column)
    chosen = analysis.positive
    positive = find_category(old_field, chosen)
    if positive is None:
        with suppress(DataError):
            chosen = positive = study.prepared.target.categories[study.positive]
    if positive is not None and (successors := mapping[positive]):
        # A name that still leads to the right class stays, so that undoing a merge returns to it.
        if find_category(new_field, chosen) not in successors:
            chosen = suggest_positive(new_column[new_column.isin(successors)])
        analysis = analysis.but(positive=chosen)
    model = rename_classes(analysis.model, lambda name: mapping.get(find_category(old_field, name) or "", []), positive)
    return analysis.but(model=model)


def _remap_target(study: DataSteps, analysis: Analysis, old: TypedColumn, new: TypedColumn) -> Analysis:
    """Return `analysis` adapted to a change of the target's column from `old` to `new`."""
    if old[1].kind == "number" and new[1].kind != "number":
        analysis = analysis.with_setting("preparation.target_type", None)
    with suppress(DataError):  # an unusable target is reported by `prepare`
        old, new = build_target(*old, study.analysis.preparation), build_target(*new, analysis.preparation)
        if old[1].is_categorical != new[1].is_categorical:
            return reset_outcome_settings(analysis)
        if new[1].is_categorical:
            return _remap_classes(study, analysis, old, new)
    return analysis


def _remap_holdout_values(analysis: Analysis, old: TypedColumn, new: TypedColumn) -> Analysis:
    partition = analysis.partition
    if old[1].is_categorical != new[1].is_categorical:
        return analysis.but(partition=partition.but(held_values=(), held_from=None))
    if not (old[1].categories and new[1].categories):
        return analysis
    mapping = _map_categories(old[0], new[0])
    values = [new_name for name in resolve_holdout_values(old[1], partition) for new_name in mapping.get(name, [])]
    return analysis.with_setting("partition.held_values", tuple(dict.fromkeys(values)) or partition.held_values)


def replace_preparation(study: DataSteps, preparation: Preparation) -> Analysis:
    """Return the study's analysis with `preparation`, whose filters and orders name the study's present categories.

    Raises `DataError` if a column cannot take its change, or a formula the column's new type.
    """
    former, target = study.analysis.preparation, study.optional_target
    removed = {formula.name for formula in former.formulas} - {formula.name for formula in preparation.formulas}
    removed -= set(study.table.frame.columns)
    former_changes, changes = ({change.name: change for change in side.changes} for side in (former, preparation))
    names = {
        name
        for name in former_changes.keys() | changes.keys()
        if former_changes.get(name) != changes.get(name)
        and former.get_change(name).but(role=None) != preparation.get_change(name).but(role=None)
    }
    if target is not None and former.merge_target_spellings != preparation.merge_target_spellings:
        names.add(target)
    analysis = replace_cuts(study.analysis, preparation.target_cuts)
    try:
        columns = study.columns
    except DataError:  # the former preparation fails, so it has no categories to carry over
        return forget_fields(analysis.but(preparation=preparation), removed)
    preparation, fields = _pin_source_values(preparation, columns), dict(columns.fields)
    analysis = analysis.but(preparation=preparation)
    for name in sorted((names - removed) & fields.keys()):
        old, new = (columns.frame[name], columns.fields[name]), _prepare_field(study, name, preparation)
        fields[name] = new[1]
        if name == analysis.partition.column:
            analysis = _remap_holdout_values(analysis, old, new)
        if name == target and former.target_cuts == preparation.target_cuts:
            analysis = _remap_target(study, analysis, old, new)
    parse_formulas(preparation.formulas, (fields[name] for name in study.table.frame.columns))
    return forget_fields(analysis, removed)


def merge_categories(study: DataSteps, name: str, members: Sequence[str], merged_name: str = "") -> Analysis:
    """Merge the categories `members` of the field `name` into `merged_name`, which may be an existing category."""
    merged, preparation = study.columns.merged[name], study.analysis.preparation
    if not members:
        raise DataError("Pick the categories to merge first.")
    if unknown := [member for member in members if member not in merged.field.categories]:
        raise DataError("{name} has no category {values}. Pick from the list.", name=name, values=Listing(unknown))
    merged_name = merged_name.strip() or " / ".join(members)
    if set(members) == {merged_name}:
        raise DataError("Pick two or more categories, or type a new name.")
    change = preparation.get_change(name)
    change = change.but(merges=(*merged.user_merges.items(), *((member, merged_name) for member in members)))
    result = prepare_categories(study.columns.raw[name], change, merged.field.kind, bool(merged.spelling_merges))
    former_names = set(merged.user_merges.values()).difference(merged.source.cat.categories)
    merges = [pair for pair in result.user_merges.items() if pair[0] not in former_names]
    return replace_preparation(study, preparation.changing(name, merges=merges))


def add_filter(study: DataSteps, rule: RowFilter) -> Analysis:
    """Append `rule` to the filters. Raises `DataError` if it would leave no row."""
    preparation = study.analysis.preparation
    analysis = replace_preparation(study, preparation.but(filters=(*preparation.filters, rule)))
    if not select_rows(study.columns, Preparation(filters=analysis.preparation.filters)).kept.any():
        raise DataError("This filter on {name} would leave no row, so it was not added.", name=rule.field)
    return analysis
