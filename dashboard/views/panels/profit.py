"""The Profit tab: the amounts of a campaign or of lending, and the profit that follows from them."""

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.report.sections import profit
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from .percent_slider import render_percent_slider


def render_profit_panel(study: Study) -> None:
    left, right = st.columns([1, 3], gap="medium")
    with left:
        _render_amounts(study)
        controls.render_button(_("Use the recommended cut-off"), "best-cutoff", _set_best_cutoff)
    with right:
        if blocks := profit.build_blocks(study):
            rendering.render_blocks(blocks, "profit")
        else:
            rendering.render_text(_("Enter both amounts to see the profit and the recommended cut-off."))
            rendering.render_block(profit.build_cutoff_grid(study))


def _render_amount(label: str, name: str, help: str) -> None:
    controls.render_setting(
        st.number_input, label, f"evaluation.{name}", min_value=0.0, max_value=1e12, step=1.0, help=help
    )


def _render_amounts(study: Study) -> None:
    kinds, kind, cases = (
        {"campaign": _("Campaign"), "lending": _("Lending")},
        profit.get_profit_kind(study),
        study.terms.cases,
    )
    controls.render_setting(
        st.radio,
        _("Use of the model"),
        "evaluation.profit_kind",
        display_value=kind,
        options=list(kinds),
        format_func=lambda choice: escape_markdown(kinds[choice]),
        horizontal=True,
        label_visibility="collapsed",
    )
    if kind == "lending":
        help = _("What you lose on each of the {cases} that you approve. They must be the bad outcome.", cases=cases)
        _render_amount(_("Loss per bad loan"), "loss_per_bad", help)
        _render_amount(_("Margin per good loan"), "margin_per_good", _("What you earn on every other approval."))
        return
    _render_amount(_("Cost of a contact"), "contact_cost", _("Paid for every row contacted, with any offer."))
    _render_amount(_("Value of a save"), "save_value", _("What you gain each time that a contact succeeds."))
    help = _("Of the {cases} contacted, the share that the contact saves.", cases=cases)
    render_percent_slider(_("Success rate"), "save_rate", study.analysis.evaluation.save_rate, help=help)


def _set_best_cutoff() -> None:
    plan = profit.find_plan(session.get_study())
    if plan is None:
        raise DataError("Enter both amounts to see the profit and the recommended cut-off.")
    if plan.cutoff is None:
        raise DataError("No cut-off adds to the profit, so the cut-off was not changed.")
    session.set_setting("evaluation.cutoff", plan.cutoff)
