"""The settings that restrict a scorecard, resolved to grids, directions and fixed terms."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import get_progress
from ...errors import DataError
from ...models.encoding import Cases
from ...stats.bins.automatic import BinTarget, resolve_layout
from ...stats.bins.layout import BinLayout
from ..settings import ModelSettings, StudySettings
from .grids import FieldGrid, build_automatic_layout
from .terms import LevelMatrix, LevelTerm

MAX_FIXED_TERMS = 300  # a Newton step takes time cubic in the number of terms
MIN_MISSING_WEIGHT = 5  # fewer missing values are taken as the field's median or most frequent category


def get_event_class(settings: ModelSettings) -> int:
    """Return the index of the class that directions and points refer to."""
    return settings.event_class % 2 if isinstance(settings, StudySettings) else 1


def _resolve_edited_layouts(cases: Cases, settings: ModelSettings) -> dict[str, BinLayout]:
    edited = {bins.field: bins for bins in settings.field_bins} if isinstance(settings, StudySettings) else {}
    if not edited:
        return {}
    values = cases.labels if cases.is_regression else (cases.labels == get_event_class(settings)).astype(np.float64)
    target = BinTarget(values, not cases.is_regression, cases.groups)
    layouts = (
        resolve_layout(field, edited[field.name], cases.inputs.get_column(index), target)
        for index, field in enumerate(cases.fields)
        if field.name in edited
    )
    return {
        item.field.name: replace(item, groups=tuple(sorted(filter(None, item.groups), key=min))) for item in layouts
    }


def _is_ordered(layout: BinLayout) -> bool:
    return layout.field.kind != "category" and all(max(low) < min(high) for low, high in pairwise(layout.groups))


def build_level_matrix(cases: Cases, settings: ModelSettings, rows: Indices, weights: Floats) -> LevelMatrix:
    """Return the levels of `rows` of `cases`, which have these `weights`, in each field that is not omitted.

    A setting that names no field of `cases` is ignored, and so is the direction of a field without an order.
    """
    edited_layouts, named_directions = _resolve_edited_layouts(cases, settings), dict(settings.directions)
    rising_sign = 1 if cases.is_regression or get_event_class(settings) else -1
    grids, columns, directions = [], [], []
    for index, field in enumerate(cases.fields):
        get_progress().check_cancelled()
        if field.name in settings.omitted_fields:
            continue
        all_values = cases.inputs.get_column(index)
        values, is_edited = all_values[rows], field.name in edited_layouts
        layout = edited_layouts[field.name] if is_edited else build_automatic_layout(field, values, weights)
        is_ordered, direction = _is_ordered(layout), named_directions.get(field.name)
        if direction and field.kind == "ordered" and not is_ordered:
            raise DataError(
                "{name} is held rising or falling, but its groups are not runs of adjacent categories. "
                "Change the groups, or remove the direction.",
                name=field.name,
            )
        has_missing = bool((all_values < 0 if field.is_categorical else np.isnan(all_values)).any())
        grid = FieldGrid(index, layout, is_ordered, is_edited, has_missing, layout.bin_count - 1)
        levels = grid.assign_levels(values)
        if has_missing and not is_edited:
            totals = np.bincount(levels, weights, layout.bin_count)
            if totals[-1] < min(MIN_MISSING_WEIGHT, totals.sum() / 20):
                median = np.searchsorted(totals.cumsum(), totals[:-1].sum() / 2)
                grid = replace(grid, missing_level=int(median if is_ordered else totals.argmax()))
                levels = grid.assign_levels(values)
        if layout.regular_count:
            grids.append(grid)
            columns.append(levels)
            directions.append(
                0 if not (direction and is_ordered) else rising_sign * (1 if direction == "rising" else -1)
            )
    return LevelMatrix(
        grids, np.array(columns, np.uint8).reshape(len(grids), len(rows)), np.array(directions, np.int64)
    )


def list_fixed_terms(matrix: LevelMatrix, weights: Floats) -> tuple[LevelTerm, ...]:
    """Return the terms that give each bin of the edited fields a weight of its own, relative to the largest bin."""
    terms = []
    for field, grid in enumerate(matrix.grids):
        if not grid.is_edited:
            continue
        regular_count, levels = grid.layout.regular_count, np.arange(grid.layout.bin_count)
        largest = np.bincount(matrix.columns[field], weights, len(levels))[:regular_count].argmax()
        for level in levels[: None if grid.has_missing else -1]:
            if level == largest:
                continue
            if level >= regular_count or not grid.is_ordered:
                selected = levels == level
            else:
                selected = levels <= level if level < largest else (levels >= level) & (levels < regular_count)
            terms.append(LevelTerm((matrix.create_condition(field, selected),), is_fixed=True))
    if len(terms) > MAX_FIXED_TERMS:
        raise DataError(
            "The edited bins need {count:,} lines, but a scorecard takes at most {limit:,}. "
            "Merge bins, or leave fields out.",
            count=len(terms),
            limit=MAX_FIXED_TERMS,
        )
    return tuple(terms)


def list_forced_fields(matrix: LevelMatrix, settings: ModelSettings) -> tuple[int, ...]:
    """Return the indices of the grids that must get a term, besides the edited ones."""
    return tuple(
        field
        for field, grid in enumerate(matrix.grids)
        if grid.layout.field.name in settings.forced_fields and not grid.is_edited
    )
