"""The panel for the selected node: its rows, its split, its pruning decision, and its editor."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from math import inf

import streamlit as st

from analytics.errors import DataError
from analytics.learners.edits import create_binary_split
from analytics.messages import _
from analytics.models.conditions import Condition
from analytics.models.node_paths import to_named_condition, to_node_path
from analytics.models.stored_conditions import Edit
from analytics.report.all_rows import label_with_basis
from analytics.report.evidence_basis import describe_sample_part
from analytics.study.study import Study
from analytics.tables.writers.csv_file import to_csv_bytes

from ...state import session
from ...ui import controls, rendering
from ...ui.downloads import make_file_name, render_download
from ...ui.tree_viewer.explorer import ViewerState, render_close_button, render_subtree_button
from ...ui.tree_viewer.node_summary import build_alerts
from .node_blocks import (
    build_count_blocks,
    build_pruning_blocks,
    build_split_blocks,
    describe_node,
    get_conditions,
)
from .node_calculations import build_calculation_blocks, has_calculation
from .policy_source import render_add_to_policy
from .rule import render_full_conditions

EPOCH = datetime(1970, 1, 1)
MAX_EXPANDED_CALCULATION_ROWS = 50  # up to this many training rows, the calculation starts expanded


def render_node_panel(study: Study, viewer: ViewerState, node: int) -> None:
    with st.container(horizontal=True, wrap=False, gap="xsmall", horizontal_alignment="distribute"):
        tabs = {"rows": _("Rows"), "split": _("Why split"), "pruning": _("Pruning"), "change": _("Change")}
        tab = controls.render_tabs(_("About this node"), "node-tab", tabs)
        render_close_button(viewer)
    rendering.render_blocks([*build_alerts(study.tree_view, node), describe_node(study, node)])
    if tab in ("split", "pruning"):
        rendering.render_blocks(describe_sample_part(study, study.model_counts))
    if tab == "rows":
        render_full_conditions(study.wording, get_conditions(study, node))
        render_add_to_policy(study, get_conditions(study, node))
        rendering.render_blocks(build_count_blocks(study, node))
        with st.container(horizontal=True, vertical_alignment="center"):
            render_download(
                label_with_basis(_("Its rows (CSV)"), study, None),
                make_file_name(study.name, "node-rows.csv"),
                lambda: to_csv_bytes(study.select_matching_rows(get_conditions(study, node))),
            )
            render_subtree_button(study.tree_view, viewer, node)
    elif tab == "split":
        _render_split_explanation(study, node)
    elif tab == "pruning":
        rendering.render_blocks(build_pruning_blocks(study, node))
    elif study.settings.is_single_tree:
        _render_node_editor(study, node)
    else:
        rendering.render_text(_("Only a single tree can be edited. Turn off the rule set and boosting first."))


def _render_split_explanation(study: Study, node: int) -> None:
    rendering.render_blocks(build_split_blocks(study, node))
    evaluation = study.score_splits(node)
    if has_calculation(study) and evaluation.candidates:
        candidates = {study.fields[candidate.field].name: candidate for candidate in evaluation.candidates}
        with st.expander(
            _("The calculation, step by step"), expanded=len(study.training) <= MAX_EXPANDED_CALCULATION_ROWS
        ):
            name = controls.render_view_option(
                st.selectbox,
                _("Variable"),
                f"worked-{node}",
                next(iter(candidates)),
                options=list(candidates),
                format_func=study.terms.get_label,
            )
            rendering.render_blocks(build_calculation_blocks(study, candidates[name]))


def _render_node_editor(study: Study, node: int) -> None:
    node_path = to_node_path(get_conditions(study, node), study.fields)
    branches_by_field = {candidate.field: candidate.branches for candidate in study.score_splits(node).candidates}
    index_by_name = {
        study.fields[field_index].name: field_index for field_index in [*branches_by_field, *range(len(study.fields))]
    }
    name = controls.render_view_option(
        st.selectbox,
        _("Split on"),
        f"split-on-{hash(node_path)}",
        next(iter(index_by_name)),
        options=list(index_by_name),
        format_func=study.terms.get_label,
    )
    field_index, key = index_by_name[name], f"split-{hash((node_path, name))}"
    field, suggested = study.fields[field_index], branches_by_field.get(field_index, ())
    if field.is_categorical:
        hint = _("Leave empty for the method's grouping") if suggested else _("Choose categories")
        label, key = _("Categories of the first branch"), f"{key}-{hash(field.categories)}"
        get_value = controls.render_draft_input(
            st.multiselect, label, key, [], options=field.categories, placeholder=hint
        )
    else:
        threshold = next((branch.high for branch in suggested if branch.low < branch.high < inf), None)
        if field.kind == "date":
            day = None if threshold is None else (EPOCH + timedelta(seconds=threshold)).date()
            get_value = controls.render_draft_input(
                st.date_input, _("Up to and including"), key, day, **controls.UNBOUNDED_DATE_OPTIONS
            )
        else:
            get_value = controls.render_draft_input(st.number_input, _("Threshold"), key, threshold, step=1.0)

    def split_node() -> None:
        value = get_value()
        if isinstance(value, date):
            value = (datetime.combine(value, time(23, 59, 59)) - EPOCH).total_seconds()
        if value not in (None, []):
            branches: Sequence[Condition] = create_binary_split(study.training, study.tree, node, field_index, value)
        elif not (branches := suggested):
            raise DataError("Enter a threshold or choose categories first.")
        _append_edit(
            Edit(place=node_path, branches=tuple(to_named_condition(branch, study.fields) for branch in branches))
        )

    with st.container(horizontal=True):
        controls.render_button(_("Split and regrow"), "edit", split_node, type="primary")
        controls.render_button(
            _("Make it a leaf"),
            "edit",
            _append_edit,
            Edit(place=node_path),
            disabled=not study.tree_view.get_children(node),
        )


def _append_edit(edit: Edit) -> None:
    """Append `edit`, unless it repeats the last edit and so would change nothing."""
    if (edits := session.get_analysis().edits)[-1:] != (edit,):
        session.update_settings(edits=(*edits, edit))


def render_undo_button(study: Study) -> None:
    if edits := study.analysis.edits:
        label = _("Undo edit ({count})", count=len(edits))
        controls.render_button(
            label, "undo-edit", lambda: session.update_settings(edits=edits[:-1]), icon=":material/undo:"
        )
