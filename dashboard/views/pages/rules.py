"""Rules: the leading rules, all the rules with their evidence, their names, and the explanation of one row."""

from math import ceil

import pandas as pd
import streamlit as st

from analytics.evaluation.rule_evidence import RuleOrder
from analytics.messages import _
from analytics.report.cutoff import describe_cutoff
from analytics.report.evidence_basis import describe_rule_basis
from analytics.report.markup import render_grid
from analytics.report.rule_grid import build_reconciliation_grid, build_rule_grid
from analytics.report.sections import rules
from analytics.report.segments import list_leading_segments
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from ...ui.downloads import render_rule_csv_download
from ...ui.tree_viewer.component import render_clickable_html
from ..panels import model_settings, one_row, rule
from ..panels.evidence_basis import render_basis
from ..panels.segments import render_segment_names
from ..panels.totals import render_totals_picker
from ..panels.validity import render_validity_warnings

RULES_PER_PAGE = 20


def render_page() -> None:
    study = session.get_study()
    rendering.render_blocks([rules.build_conclusion(study), *describe_cutoff(study.model)])
    render_basis(describe_rule_basis(study), study.model_count_request)
    render_validity_warnings(study)
    with st.container(horizontal=True, vertical_alignment="center"):
        tabs = {"all": _("All rules"), "names": _("Name segments"), "row": _("Explain one row")}
        tab = controls.render_tabs(_("Show"), "rules-part", tabs)
        render_totals_picker(study)
        st.space("stretch")
        render_rule_csv_download(study)
    if tab == "row":
        one_row.render_row_panel(study)
    elif tab == "names":
        render_segment_names(study)
    else:
        _render_leading_rules(study)
        _render_rule_table(study, _render_rule_filters(study))
        rendering.render_blocks([build_reconciliation_grid(study), *rules.build_notes(study)])
    if (number := session.get_page_state().pop("rule", None)) in study.evidence.table.index:
        rule.open_rule_dialog(number)


def _select_rule(number: int) -> None:
    session.get_page_state()["rule"] = number


def _render_leading_rules(study: Study) -> None:
    if not (segments := list_leading_segments(study)):
        return
    for column, segment in zip(st.columns(len(segments), border=True), segments, strict=True):
        with column:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                rendering.render_heading(segment.title)
                st.button(
                    _("Open"),
                    key=f"open-{segment.number}",
                    on_click=_select_rule,
                    args=(segment.number,),
                    icon=":material/edit_note:",
                    type="tertiary",
                )
            rendering.render_blocks(rules.build_card(study, segment))


def _render_choice[Choice](label: str, key: str, choices: dict[Choice, str], **options: str) -> Choice:
    """Render a select box of `choices`, labels by value, whose first is the default."""
    return controls.render_view_option(
        st.selectbox, label, key, next(iter(choices)), options=list(choices), format_func=choices.get, **options
    )


def _render_rule_options(study: Study) -> None:
    model_settings.render_rule_set_toggle(study)
    if study.offers_class_form:
        controls.render_setting(
            st.toggle,
            _("Conclude with the class"),
            "rules.class_form",
            display_value=study.uses_class_form,
            help=_("The classroom's form, IF … THEN class, in place of the rate and its level."),
        )


def _render_rule_filters(study: Study) -> pd.DataFrame:
    """Render the options, the sort order and the filters, and return the matching rows of the evidence table."""
    orders: dict[RuleOrder, str] = {
        "importance": _("Most important"),
        "rate": _("Highest {rate} first", rate=study.terms.rate),
        "lowest_rate": _("Lowest {rate} first", rate=study.terms.rate),
        "rows": _("Rows"),
        "confidence": _("Confidence"),
        "rule": _("Rule number"),
    }
    if not study.uses_class_form:
        del orders["confidence"]
    labels = {index: study.terms.get_label(study.fields[index].name) for index in study.model.list_tested_fields()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        help = _("Every order is by the training rows. Importance favours large rules that are surely above average.")
        order, label = _render_choice(_("Sort by"), "rule-order", orders, help=help), -1
        if study.uses_class_form:
            classes = {-1: _("Any class")} | dict(enumerate(study.model.classes))
            label = _render_choice(_("Predicts"), "rule-class", classes)
        field = _render_choice(_("Uses"), "rule-field", {-1: _("Any field")} | labels)
        hide_weak = controls.render_view_option(st.toggle, _("Hide weak rules"), "rule-sound", False)
        _render_rule_options(study)
    return study.evidence.list_rules(order, None if label < 0 else label, None if field < 0 else field, hide_weak)


def _render_rule_table(study: Study, table: pd.DataFrame) -> None:
    if table.empty:
        rendering.render_note(_("No rule passes these filters."))
        return
    container, page_count = st.container(), ceil(len(table) / RULES_PER_PAGE)
    with st.container(horizontal=True, vertical_alignment="center"):
        rendering.render_note(
            _("Rules listed: {count:,}. Click one to name it, add a note, or download its rows.", count=len(table))
        )
        start = (st.pagination(page_count, key=f"rule-page-{len(table)}") - 1) * RULES_PER_PAGE if page_count > 1 else 0
    visible_rules = table.iloc[start : start + RULES_PER_PAGE]
    attributes = [f'data-action="open" data-id="{number}" tabindex="0"' for number in visible_rules.index]
    with container:
        render_clickable_html(
            render_grid(build_rule_grid(study, visible_rules), attributes),
            "rules",
            lambda _action, number: _select_rule(number),
        )
