"""Tree: the model's settings and size, the tree viewer, and the explanation of a node."""

import streamlit as st

from analytics.messages import _
from analytics.report.all_rows import label_with_basis
from analytics.report.sections import tree
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from ...ui.downloads import make_file_name
from ...ui.tree_viewer import explorer
from ..panels import model_settings, node, selection
from ..panels.model_header import render_model_header
from ..panels.totals import render_totals_picker


def render_page() -> None:
    study = session.get_study()
    with render_model_header(study, tree, _render_settings, _render_notes):
        _render_viewer(study)
        rendering.render_blocks([*tree.build_edit_blocks(study), *tree.build_importance_blocks(study)])


def _render_settings(study: Study) -> None:
    with st.popover(_("Advanced")):
        with st.container(horizontal=True, wrap=False):
            model_settings.render_size_limits(study)
        model_settings.render_rule_set_toggle(study)
        model_settings.render_advanced_settings(study)


def _render_notes(study: Study) -> None:
    rendering.render_blocks(tree.build_notes(study))
    if tree.is_one_leaf(study):
        _render_one_leaf_diagnosis(study)


def _render_one_leaf_diagnosis(study: Study) -> None:
    diagnosis = study.one_leaf_remedy
    rendering.render_warning(diagnosis.cause)
    if diagnosis.action:
        controls.render_button(
            str(diagnosis.action),
            "remedy",
            lambda: session.replace_analysis(diagnosis.apply_changes(session.get_analysis())),
            type="primary",
        )


def _render_viewer(study: Study) -> None:
    view, viewer, file_stem = study.tree_view, selection.get_viewer_state(study), make_file_name(study.name, "tree")
    with st.container(key="explorer"):
        with st.container(horizontal=True, vertical_alignment="center"):
            kind = explorer.render_toolbar(view, viewer, file_stem)
            help = _("Show, as ghosts, how the unpruned tree went on below each leaf.")
            label = label_with_basis(_("Pruned branches"), study, None) if study.model_counts else _("Pruned branches")
            show_pruned = controls.render_view_option(st.toggle, label, "ghosts", False, help=help)
            render_totals_picker(study)
            node.render_undo_button(study)
            explorer.render_full_screen_button()
        explorer.render_canvas(
            view,
            viewer,
            kind,
            file_stem,
            lambda selected: node.render_node_panel(study, viewer, selected),
            study.pruned_branches.add_boxes if show_pruned else None,
        )
