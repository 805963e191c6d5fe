"""Explains the prediction for one row, which the user selects by ID or types in."""

from collections.abc import Mapping
from math import isinf
from typing import Any

import pandas as pd
import streamlit as st

from analytics.errors import DataError
from analytics.explain.row_inputs import RowInputs
from analytics.explain.row_lookup import find_rows, get_first_id
from analytics.messages import _
from analytics.models.terminology import Terminology
from analytics.report.blocks import Column, Grid
from analytics.report.numbers import format_number
from analytics.report.sections import recipe
from analytics.study.study import Study
from analytics.tables.schema import Field, format_label

from ...ui import controls, rendering
from .fields import MAX_OPTIONS
from .formula_preview import format_value
from .one_row_blocks import build_explanation_blocks


def render_row_panel(study: Study) -> None:
    with st.container(horizontal=True):
        columns = {name: study.terms.get_label(name) for name in study.prepared.ids} | {"": _("Row number")}
        column = controls.render_view_option(
            st.selectbox,
            _("Find by"),
            "find-by",
            next(iter(columns)),
            options=list(columns),
            format_func=columns.get,
            width=220,
        )
        query = controls.render_view_option(
            st.text_input, columns[column], f"find-{column}", get_first_id(study.prepared, column or None), width=260
        )
    inputs = RowInputs(study.prepared, [study.fields[index].name for index in study.model.list_tested_fields()])
    values: dict[str, Any] = {}
    try:
        if query.strip():
            rows = find_rows(study.prepared, column or None, query)
            values, outcome = inputs.get_values(rows.index[0]), rows[study.target].iloc[0]
            actual = format_number(outcome) if study.is_regression else outcome
            note = _("In the table, {field} is {value}.", field=study.terms.target_label, value=actual)
            rendering.render_note(
                note
                if len(rows) == 1
                else _("{count:,} rows match; this is the first. {note}", count=len(rows), note=note)
            )
    except DataError as error:
        rendering.render_error(error)
        return
    input_column, explanation_column = st.columns([2, 3], gap="medium")
    with input_column:
        rendering.render_note(_("Change any value to see what would happen. An empty one is missing."))
        cells, definitions = st.columns(2), recipe.define_table_fields(study)
        for index, field in enumerate(inputs.list_fields()):
            key, help = f"value-{hash((column, query, field))}", definitions.get(field.name)
            with cells[index % 2]:
                values[field.name] = _render_value_input(field, study.terms, values.get(field.name), key, help)
        if results := inputs.compute_formulas(values):
            rendering.render_grid(_build_formula_grid(study.terms, results))
    with explanation_column:
        rendering.render_blocks(build_explanation_blocks(study, values | results))


def _build_formula_grid(terms: Terminology, results: Mapping[str, object]) -> Grid:
    return Grid.from_columns(
        [
            (Column(label=_("Computed from these")), [*map(terms.format_field_title, results)]),
            (Column(label=_("Value")), [*map(format_value, results.values())]),
        ]
    )


def _render_value_input(field: Field, terms: Terminology, original: Any, key: str, help: str | None) -> object:
    """Render an input for `field`, and return its value; `original` itself if the user has not changed it."""
    original, options = None if pd.isna(original) else original, {"placeholder": _("(missing)"), "help": help}
    label = terms.format_field_title(field.name)
    if field.is_categorical and not 0 < len(field.categories) <= MAX_OPTIONS:  # such as an ID that a formula reads
        initial_text = "" if original is None else format_label(original)
        return controls.render_draft_input(st.text_input, label, key, initial_text, **options)() or None
    if field.is_categorical:
        category = original if original in field.categories else None
        return controls.render_draft_input(
            st.selectbox, label, key, category, options=field.categories, index=None, **options
        )()
    if field.kind == "date":
        initial_day = None if original is None else original.date()
        day = controls.render_draft_input(
            st.date_input, label, key, initial_day, help=help, **controls.UNBOUNDED_DATE_OPTIONS
        )()
        return original if day == initial_day else day and pd.Timestamp(day)
    initial_number = None if original is None or isinf(original) else float(original)
    number = controls.render_draft_input(st.number_input, label, key, initial_number, step=1.0, **options)()
    return original if number == initial_number else number
