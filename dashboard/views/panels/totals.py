"""The picker of the columns that are totalled per node and per rule."""

from functools import partial

import streamlit as st

from analytics.evaluation.column_totals import describe_total
from analytics.evaluation.rule_settings import MAX_TOTALS, ColumnTotal
from analytics.messages import _
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering


def _add_total(column: str | None) -> None:
    if column is not None:
        totals = session.get_analysis().rules.totals
        session.set_setting("rules.totals", (*totals, ColumnTotal(column=column))[-MAX_TOTALS:])


def _set_statistic(index: int, statistic: str) -> None:
    totals = list(session.get_analysis().rules.totals)
    totals[index : index + 1] = [total.but(statistic=statistic) for total in totals[index : index + 1]]
    session.set_setting("rules.totals", totals)


def _remove_total(index: int) -> None:
    totals = session.get_analysis().rules.totals
    session.set_setting("rules.totals", totals[:index] + totals[index + 1 :])


def render_totals_picker(study: Study) -> None:
    """Render a button that opens the choice of totals. `study.node_totals` and `study.rule_totals` hold the results."""
    with st.popover(_("Totals"), icon=":material/functions:", key="totals"):
        if not study.summable_columns:
            rendering.render_note(_("The table has no numeric column to total."))
            return
        totals = study.analysis.rules.totals
        for index, total in enumerate(totals):
            _render_total(study, index, total)
        controls.render_control(
            st.selectbox,
            _("Add a column, such as revenue"),
            "total-column",
            None,
            _add_total,
            options=study.summable_columns,
            format_func=study.terms.get_label,
            index=None,
            placeholder=_("Choose a column"),
            disabled=len(totals) >= MAX_TOTALS,
            width=400,
        )


def _render_total(study: Study, index: int, total: ColumnTotal) -> None:
    names = {
        "sum": _("Sum"),
        "mean": _("Mean"),
        "event_sum": _("Sum of {cases} only", cases=study.terms.cases),
        "expected_sum": _("Sum × probability (amount at risk)"),
    }
    is_active = total in study.active_totals
    with st.container(horizontal=True, vertical_alignment="bottom", width=400):
        controls.render_control(
            st.selectbox,
            study.terms.get_label(total.column),
            f"total-statistic-{index}",
            total.statistic,
            partial(_set_statistic, index),
            options=list(dict.fromkeys([*study.total_statistics, total.statistic])),
            format_func=names.get,
        )
        controls.render_button(_("Remove"), f"total-remove-{index}", _remove_total, index, type="tertiary")
    with st.container(width=400):
        rendering.render_note(
            describe_total(total, study.terms) if is_active else _("It does not apply to this table and target.")
        )
