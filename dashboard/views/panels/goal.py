"""The first page once it has a table: the target, the question, the related tables and a preview."""

from dataclasses import replace
from functools import partial

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.report.sections import data
from analytics.study.study import Study
from analytics.tables.prepare import BandsRequiredError
from analytics.tables.values.dates import AmbiguousDates

from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from .. import registry
from . import reading, related, related_as_of
from .naming import render_event_input
from .target import is_target_type_optional, render_band_editor, render_target_type, set_target


def render_goal_panel() -> None:
    # The same containers in every state, so that an open panel stays open.
    top, recipe, preview = st.container(), st.container(), st.container()
    study, source_table, table = session.get_study(), None, None
    editor = reading.ReadingEditor(
        "reading", None, lambda: session.get_analysis().reading, partial(session.set_setting, "reading")
    )
    with top:
        try:
            source_table = study.source_table
            editor = replace(editor, table=source_table)
            table = study.table
        except AmbiguousDates as ambiguity:
            reading.render_date_order_prompt(editor, ambiguity)
        except DataError as error:
            if source_table is None:
                rendering.render_error(error)
            else:
                related.render_blocker(study, error)
        else:
            _render_goal_settings(study)
    with recipe:
        if source_table is not None:
            related.render_collapse_offer(study)
            if not study.analysis.recipe.is_empty:
                related.render_related_tables(study)
                related.render_table_adder(study)
                rendering.render_heading(_("The table for the study") if table else _("Main table"))
    with preview:
        help = _("The target and the preparation are kept when you look at another sheet.")
        reading.render_sheet_picker(editor, reading.list_sheets(None), help)
        if shown := table or source_table:
            rendering.render_rows(shown.frame, height=215)
            with st.container(gap="xxsmall"):
                rendering.render_blocks(data.build_reading_notes(shown))
            related_as_of.render_main_time_zone(study)
    reading.render_corrections(editor, _("Does the table look wrong? Correct how it was read"))
    if source_table is not None and study.analysis.recipe.is_empty:
        related.render_table_adder(study)


def _list_target_options(study: Study) -> list[str]:
    """Return the table's columns and formulas. A collapsed table's own columns can be the target too."""
    names = [*study.table.frame.columns, *(formula.name for formula in study.analysis.preparation.formulas)]
    if collapse := study.recipe_plan.collapse:
        names += (field.source.name for field in collapse.fields if field.source)
    return list(dict.fromkeys(names))


def _set_positive(target: str, positive: str) -> None:
    """Set the class of interest to `positive`, confirm its `target`, and reset the former class's cut-off."""
    session.update_settings(
        target=target, positive=positive, evaluation=session.get_analysis().evaluation.but(cutoff=None)
    )


def _render_positive_picker(study: Study) -> None:
    classes = study.prepared.target.categories
    controls.render_control(
        st.selectbox,
        _("Class of interest"),
        "positive",
        classes[study.positive],
        lambda positive: _set_positive(study.target, positive),
        options=classes,
        help=_("The outcome that you want to find. Rules are ranked by it."),
    )


def _render_target_row(study: Study, target: str | None, error: DataError | None) -> None:
    """Render the target's controls. `error` is why the table cannot be prepared for `target`, if it cannot."""
    is_usable = error is None or isinstance(error, BandsRequiredError)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.render_control(
            st.selectbox,
            _("Target"),
            "target",
            target,
            set_target,
            options=_list_target_options(study),
            index=0 if target else None,
            placeholder=_("Choose the column to predict"),
            help=_("The column to predict, such as whether a customer left, or how much she spends."),
        )
        if target and is_usable and is_target_type_optional(study):
            render_target_type(study)
        if error is None:
            if not study.is_regression:
                _render_positive_picker(study)
                render_event_input(study)
            label = escape_markdown(_("Build the tree"))
            if st.button(label, type="primary", icon=":material/account_tree:", width="stretch"):
                registry.navigate_to("tree")
        elif target and not is_usable:
            registry.render_link("prepare")
    if target and is_usable and (error or study.prepared.target.cuts):
        render_band_editor(study, target)


def _render_goal_settings(study: Study) -> None:
    target_error = None
    try:
        lead = data.build_conclusion(study)
    except DataError as error:
        target_error = error
        rendering.render_warning(error)
    else:
        rendering.render_block(lead)
    target = study.analysis.target or study.suggested_target
    if target not in _list_target_options(study):
        target = None
    for warning in data.build_guess_warnings(study) if target else ():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            rendering.render_block(warning)
            controls.render_button(_("Confirm the target"), "confirm-target", session.set_setting, "target", target)
    _render_target_row(study, target, target_error)
    controls.render_setting(
        st.text_input,
        _("Business question"),
        "question",
        placeholder=_("Optional. It heads the report, for example: which customers are likely to leave?"),
        max_chars=500,
    )
