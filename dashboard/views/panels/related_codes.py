"""The missing codes of a related table's columns."""

import streamlit as st

from analytics.messages import _
from analytics.tables.preparation.fields import find_frequent_labels
from analytics.tables.related import edits
from analytics.tables.related.reports import JoinReport

from ...ui import controls, rendering
from .related_actions import edit_recipe

_MAX_OFFERED_VALUES = 20


def render_missing_codes(report: JoinReport) -> None:
    """Render the choice of a number or date column in the table of `report`, and of its missing codes."""
    assert report.sample
    fields = {field.name: field for field in report.fields if not field.is_categorical and field.name != report.key}
    if not fields:
        rendering.render_note(_("This table has no numbers or dates."))
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        default = max(fields, key=lambda name: (bool(fields[name].missing_codes), fields[name].kind == "number"))
        name = controls.render_view_option(
            st.selectbox, _("Field"), f"coded column of {report.name}", default, options=list(fields), width=260
        )
        codes = list(fields[name].missing_codes)
        controls.render_control(
            st.multiselect,
            _("Missing codes"),
            f"missing codes of {report.name}",
            codes,
            lambda new: edit_recipe(edits.set_missing_codes, report.name, name, new),
            options=list(dict.fromkeys(codes + find_frequent_labels(report.sample.frame[name], _MAX_OFFERED_VALUES))),
            accept_new_options=True,
            placeholder=_("Pick or type a value, such as 999"),
            select_all=False,
            help=_("Values that stand for no value at all. They are treated as empty cells."),
        )
