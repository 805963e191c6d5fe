"""The name of the event, and the labels and units of fields."""

import pandas as pd
import streamlit as st

from analytics.messages import _
from analytics.models.naming import MAX_NAME_LENGTH, FieldLabel
from analytics.study.analysis import Analysis
from analytics.study.naming_edits import relabel_fields, rename_event
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering


def render_event_input(study: Study) -> None:
    controls.render_control(
        st.text_input,
        _("Name of the event"),
        "event name",
        study.terms.event_name or "",
        lambda name: session.replace_analysis(rename_event(session.get_study(), name)),
        placeholder=_("Such as churn"),
        max_chars=MAX_NAME_LENGTH,
        help=_("Pages, reports and slides use it, as in “churn rate”."),
    )


def _list_labels(analysis: Analysis, names: list[str]) -> list[FieldLabel]:
    stored = {item.field: item for item in analysis.naming.labels}
    return [stored.get(name) or FieldLabel(field=name) for name in names]


def render_label_editor(study: Study) -> None:
    """Render an editable grid with a label and a unit for each field."""
    names = list(study.columns.fields)
    labels = _list_labels(study.analysis, names)
    # The editor replays its edits over any data, so it is replaced after a rejected edit or an undo.
    state = session.get_page_state()
    if state.setdefault("shown labels", labels) != labels:
        state["label editor version"] = state.get("label editor version", 0) + 1
    state["shown labels"] = labels
    key = f"labels {session.get_analysis_id()} {state.get('label editor version', 0)}"

    def apply_edits() -> None:
        state["shown labels"] = None
        edits = st.session_state[key]["edited_rows"]
        changes = {names[int(row)]: {part: text or "" for part, text in cells.items()} for row, cells in edits.items()}
        session.replace_analysis(analysis := relabel_fields(session.get_study(), changes))
        state["shown labels"] = _list_labels(analysis, names)

    rendering.render_note(_("Rules, reports and slides show these. Scored files and SQL keep the columns' own names."))
    st.data_editor(
        pd.DataFrame([item.model_dump() for item in labels]).assign(values=study.first_values),
        hide_index=True,
        disabled=["field", "values"],
        column_config={
            "field": st.column_config.TextColumn(_("Field")),
            "label": st.column_config.TextColumn(_("Label"), max_chars=MAX_NAME_LENGTH, width="medium"),
            "unit": st.column_config.TextColumn(_("Unit"), max_chars=MAX_NAME_LENGTH, width="small"),
            "values": st.column_config.TextColumn(_("First values")),
        },
        height=min(380, 30 * len(names) + 38),
        row_height=30,
        key=key,
        on_change=controls.make_callback(apply_edits),
    )
