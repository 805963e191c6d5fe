"""The target's rate or mean by a field, and chi-square, ANOVA or correlation for any pair of fields."""

from typing import Any

import streamlit as st

from analytics.messages import _
from analytics.report.sections import tests

from ...state import session
from ...ui import controls, rendering
from ..panels.all_rows import render_count_button


def render_page() -> None:
    study = session.get_study()
    names, (first, second) = tests.list_testable_fields(study), tests.get_selected_pair(study)
    conclusion, *lines = tests.build_pair_rows(study, first, second)
    rendering.render_blocks(conclusion)
    choices: dict[str, Any] = {"options": names, "format_func": study.terms.get_label}
    left, middle, right = st.columns([2, 2, 1])
    with left:
        help = _("The test follows from the two fields' types. IDs cannot be tested.")
        controls.render_setting(st.selectbox, _("Field"), "test.first", display_value=first, help=help, **choices)
    with middle:
        controls.render_setting(st.selectbox, _("Compared with"), "test.second", display_value=second, **choices)
    with right:
        controls.render_setting(
            st.segmented_control,
            _("Significance level"),
            "test.significance",
            options=sorted({0.05, 0.01, study.analysis.test.significance}, reverse=True),
            required=True,
            help=_("The risk that you accept of finding a link where there is none."),
        )
    render_count_button(study.relation_request)
    if counted_blocks := tests.build_counted_blocks(study):
        rendering.render_note(_("Each field's test on all rows is at the end of this page."))
    for line in lines:
        for column, block in zip(st.columns(len(line)) if len(line) > 1 else [st.container()], line, strict=True):
            with column:
                rendering.render_block(block)
    rendering.render_blocks(counted_blocks)
