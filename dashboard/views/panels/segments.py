"""The most important segments in a list, each with a box for its name."""

from functools import partial

import streamlit as st

from analytics.messages import _
from analytics.models.stored_conditions import NodePath
from analytics.report.blocks import Text
from analytics.report.sections import rules
from analytics.report.segments import Segment, describe_segments, get_note
from analytics.study.study import Study

from ...ui import controls, rendering
from .rule import update_note

DEFAULT_SEGMENT_COUNT = 5
MAX_SEGMENT_COUNT = 50


def render_segment_names(study: Study) -> None:
    container = st.container(gap="xsmall")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        count = controls.render_view_option(
            st.number_input,
            _("Segments listed"),
            "segment-count",
            DEFAULT_SEGMENT_COUNT,
            min_value=1,
            max_value=MAX_SEGMENT_COUNT,
            width=160,
        )
        rendering.render_note(_("Names appear in the report, the slides and the action list. Totals adds revenue."))
    rendering.render_blocks(rules.describe_totals(study))
    with container:
        for segment in describe_segments(study, study.evidence.list_rules().index[:count]):
            _render_segment(study, segment)


def _set_name(node_path: NodePath, name: str) -> None:
    update_note(node_path, name=name.strip())


def _render_segment(study: Study, segment: Segment) -> None:
    with st.container(border=True):
        name_column, text_column = st.columns([1, 3], vertical_alignment="center")
    with name_column:
        controls.render_control(
            st.text_input,
            _("Name of rule {number}", number=segment.number),
            f"segment-name-{segment.number}",
            segment.user_name,
            partial(_set_name, get_note(study, study.model.rule(segment.number)).place),
            max_chars=100,
            placeholder=_("Segment {number}", number=segment.number),
        )
    totals = [_("{title}: {value}", title=total.title, value=total.text) for total in segment.totals]
    with text_column, st.container(gap="xxsmall"):
        rendering.render_block(Text(text=segment.text, style="alert" if segment.has_failed else "body"))
        row_count = segment.training.rows + (segment.holdout.rows if segment.holdout else 0)
        rendering.render_note(" · ".join([*totals, _("{rows:,} {rows:row|rows}", rows=row_count), segment.mark_text]))
