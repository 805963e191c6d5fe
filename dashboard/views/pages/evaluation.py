"""Evaluation: the model's performance on test rows, against the baseline and the business goal."""

import streamlit as st

from analytics.evaluation.assessment import assess
from analytics.messages import _
from analytics.report.blocks import Block, Chart
from analytics.report.evidence_basis import describe_evaluation_basis, describe_sample_part
from analytics.report.sections import evaluation
from analytics.report.sections.evaluation_classes import build_confusion_blocks
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from ..panels.business_goal import render_goal_settings
from ..panels.cutoff_blocks import build_trade_off_chart, get_effective_cutoff
from ..panels.cutoff_points import render_cutoff_points
from ..panels.evidence_basis import render_basis
from ..panels.partition import render_partition_settings
from ..panels.percent_slider import render_percent_slider
from ..panels.profit import render_profit_panel
from ..panels.stability import render_model_stability
from ..panels.validity import render_validity_warnings


def render_page() -> None:
    study = session.get_study()
    conclusion = st.container(gap="xsmall")
    # The settings are rendered first, so that a partition that fails can be changed.
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover(_("Partition"), icon=":material/call_split:", key="partition"):
            render_partition_settings(study)
        with st.popover(_("Business goal"), icon=":material/flag:", key="goal"):
            render_goal_settings(study)
        with st.container(width="stretch"):
            rendering.render_block(evaluation.describe_partition(study))
    texts = evaluation.build_conclusions(study)
    with conclusion:
        rendering.render_blocks(texts)
        is_countable = study.analysis.partition.scheme != "folds"
        render_basis(describe_evaluation_basis(study), study.model_count_request if is_countable else None)
        render_validity_warnings(study)
    rendering.render_block(evaluation.build_figures(study))
    views = evaluation.list_views(study)
    titles = {name: view.title for name, view in views.items()} | {"stability": _("Stability")}
    match controls.render_tabs(_("View"), "evaluation view", titles):
        case "stability":
            rendering.render_blocks(describe_sample_part(study, study.evaluation_counts))
            render_model_stability(study)
            return
        case "matrix" if assess(study).judged.is_rankable:
            _render_confusion_matrix(study)
        case "profit":
            render_profit_panel(study)
        case name:
            _render_view(views[name].build_blocks(study))
    if study.is_regression:
        rendering.render_note(_("A cut-off and profit need classes. To get them, band the target under Prepare."))


def _render_view(blocks: list[Block]) -> None:
    """Render `blocks`, with a leading chart beside the chart or grid that follows it."""
    if len(blocks) > 1 and isinstance(blocks[0], Chart) and blocks[1].kind in ("chart", "grid"):
        for column, block in zip(st.columns(2), blocks[:2], strict=True):
            with column:
                rendering.render_block(block)
        blocks = blocks[2:]
    rendering.render_blocks(blocks)


def _render_confusion_matrix(study: Study) -> None:
    # More than two classes need the whole width.
    left, right = (
        st.columns([6, 5], gap="medium") if len(study.model.classes) == 2 else (st.container(), st.container())
    )
    with left:
        help = _(
            "A row is flagged when its probability of the class of interest is at least this. "
            "The cut-off becomes part of the model: its rules, reports, scored files and SQL all use it."
        )
        render_percent_slider(_("Cut-off"), "cutoff", get_effective_cutoff(study), step=0.1, help=help)
        render_cutoff_points(study)
        rendering.render_blocks(build_confusion_blocks(study))
        if study.analysis.evaluation.cutoff is not None:
            label = _("Back to the model's own predictions")
            controls.render_button(
                label, "remove-cutoff", session.set_setting, "evaluation.cutoff", None, icon=":material/undo:"
            )
    with right:
        rendering.render_block(build_trade_off_chart(study), "trade-off")
