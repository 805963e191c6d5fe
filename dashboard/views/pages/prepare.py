"""Prepare: types, roles, values, new fields and rows. Every change is listed, and can be undone."""

import streamlit as st

from analytics.errors import DataError
from analytics.explain.preparation_steps import PreparationStep
from analytics.messages import _
from analytics.report.sections import data, prepare
from analytics.study.preparation_edits import replace_preparation
from analytics.study.study import Study
from analytics.tables.formulas.binding import InvalidFormulaError
from analytics.tables.preparation.columns import PreparedColumns

from ...state import session
from ...ui import controls, rendering
from ..panels.fields import render_field_editor
from ..panels.formulas import render_formula_panel
from ..panels.naming import render_label_editor
from ..panels.partition import render_partition_panel
from ..panels.row_filters import render_row_filters
from ..panels.target import render_band_editor, render_target_type

_MAX_VISIBLE_STEPS = 30


def render_page() -> None:
    study = session.get_study()
    frame, is_ready = study.table.frame, False
    # The user fixes a failing preparation here, so the page must render without one.
    with st.container(gap="xsmall"):
        try:
            rendering.render_blocks(
                [prepare.build_conclusion(study.prepared, len(frame)), *prepare.build_notes(study.prepared)]
            )
            is_ready = True
            if warning := prepare.warn_lost_class(study):
                rendering.render_warning(warning)
        except DataError as error:
            rendering.render_warning(error)
    with st.container():
        try:
            columns = study.columns
        except InvalidFormulaError as error:
            session.get_page_state()["prepare part"] = "formulas"  # the tab stays open after the repair
            render_formula_panel(study, error.name)
        except DataError:
            pass  # shown above
        else:
            _render_editors(study, columns, study.optional_target, is_ready)
    _render_steps(study.list_preparation_steps())


def _render_editors(study: Study, columns: PreparedColumns, target: str | None, is_ready: bool) -> None:
    tabs = {
        "fields": _("Types, roles and values"),
        "formulas": _("New fields"),
        "labels": _("Labels and units"),
        "rows": _("Filter rows"),
    }
    if len(study.distinct_target_values):
        tabs["target"] = _("Numeric target")
        if not is_ready:  # opened by default, and it stays open once the cuts are set
            session.get_page_state().setdefault("prepare part", "target")
    if is_ready:
        tabs["partition"] = _("Partition")
    match controls.render_tabs(_("What to prepare"), "prepare part", tabs):
        case "fields":
            render_field_editor(study, columns, target)
        case "formulas":
            render_formula_panel(study)
        case "labels":
            render_label_editor(study)
        case "rows":
            render_row_filters(columns, target)
        case "partition":
            render_partition_panel(study)
        case "target":
            render_target_type(study)
            render_band_editor(study, study.target)
            if is_ready:
                rendering.render_block(data.build_target_distribution(study))


def _undo_step(step: PreparationStep) -> None:
    study = session.get_study()
    session.replace_analysis(replace_preparation(study, step.undo(study.analysis.preparation)))


def _undo_all_steps() -> None:
    study = session.get_study()
    preparation = study.analysis.preparation.but(
        changes=(), formulas=(), filters=(), drop_duplicates=False, most_missing=None, target_cuts=()
    )
    session.replace_analysis(replace_preparation(study, preparation))


def _render_steps(steps: list[PreparationStep]) -> None:
    if not steps:
        rendering.render_note(_("Nothing has been changed. Any change can be undone, and the file stays as it is."))
        return
    rendering.render_heading(_("Changes made"))
    rendering.render_note(prepare.describe_order())
    is_limited = len(steps) > _MAX_VISIBLE_STEPS and not controls.render_view_option(
        st.toggle, _("Show all {count:,} changes", count=len(steps)), "all steps", False
    )
    with st.container(gap=None, key="preparation-steps"):
        for index, step in enumerate(steps[:_MAX_VISIBLE_STEPS] if is_limited else steps):
            button_column, text, effect_column = st.columns([1, 6, 5], vertical_alignment="center")
            with button_column:
                controls.render_button(
                    _("Undo"), f"undo step {index}", _undo_step, step, type="tertiary", icon=":material/undo:"
                )
            with text:
                rendering.render_text(step.text)
            with effect_column:
                (rendering.render_warning if step.warning else rendering.render_note)(prepare.describe_effect(step))
    if len(steps) > 1:
        controls.render_button(_("Undo all"), "undo all steps", _undo_all_steps)
