"""Warnings about a suspected leak or customers split across partitions, each with a button that fixes it."""

from collections.abc import Callable

import streamlit as st

from analytics.messages import Listing, _
from analytics.report.blocks import Text
from analytics.report.sections.validity import build_customer_warning, build_leak_warning
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.study.validity import drop_fields, enable_customer_partition, find_suspected_leaks

from ...state import session
from ...ui import controls, rendering


def render_validity_warnings(study: Study) -> None:
    if warning := build_leak_warning(study):
        names = find_suspected_leaks(study)
        label = _("Drop {names}", names=Listing(map(study.terms.get_label, names), 2))
        _render_warning_with_fix(warning, label, "drop-leaks", lambda analysis: drop_fields(analysis, names))
    if warning := build_customer_warning(study):
        _render_warning_with_fix(
            warning, _("Hold out whole customers"), "hold-out-customers", enable_customer_partition
        )


def _render_warning_with_fix(warning: Text, label: str, key: str, fix: Callable[[Analysis], Analysis]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        rendering.render_block(warning)
        controls.render_button(label, key, lambda: session.replace_analysis(fix(session.get_analysis())))
