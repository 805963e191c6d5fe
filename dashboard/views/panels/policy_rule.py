"""The panel of the selected rule of a policy: its thresholds, name, action and position."""

from functools import partial

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.policy.settings import ACTION_LABELS, MAX_NAME_LENGTH
from analytics.study import policy_edits
from analytics.study.study import Study

from ...state import session
from ...ui import controls
from .formula_preview import render_formula, render_formula_error
from .policy_editor import open_editor
from .policy_state import apply_rule_edit, edit_selected_rule, find_rule_index, get_policy_state, select_rule
from .policy_threshold import render_thresholds


def _rename_rule(name: str, new_name: str) -> None:
    index = find_rule_index(session.get_study(), name)
    apply_rule_edit(policy_edits.edit_rule, name, name=new_name)
    assert index is not None
    select_rule(session.get_study().active_policy.rules[index].name)


def _remove_selected_rule() -> None:
    edit_selected_rule(policy_edits.remove_rule)
    select_rule(None)


def render_rule_panel(study: Study, index: int) -> None:
    rules = study.active_policy.rules
    rule, key = rules[index], f"policy rule {hash(rules[index].name)}"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
        controls.render_control(
            st.text_input,
            _("Name of the rule"),
            f"{key} name",
            rule.name,
            partial(_rename_rule, rule.name),
            max_chars=MAX_NAME_LENGTH,
            autocomplete="off",
            label_visibility="collapsed",
        )
        controls.render_button(_("Close"), "close rule", select_rule, None, icon=":material/close:", type="tertiary")
    try:
        thresholds = study.list_thresholds(rule.condition)
    except DataError as error:
        render_formula_error(error)
    else:
        render_formula(rule.condition)
        render_thresholds(study, index, thresholds)
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        controls.render_control(
            st.selectbox,
            _("Decision"),
            f"{key} action",
            rule.action,
            lambda action: edit_selected_rule(policy_edits.edit_rule, action=action),
            options=list(ACTION_LABELS),
            format_func=lambda action: str(ACTION_LABELS[action]),
        )
        controls.render_control(
            st.selectbox,
            _("Position"),
            f"{key} position",
            index,
            partial(edit_selected_rule, policy_edits.move_rule),
            options=range(len(rules)),
            format_func=lambda position: str(position + 1),
            width=90,
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        controls.render_button(
            _("Edit the condition"),
            "edit rule",
            lambda: open_editor(get_policy_state().selected_name),
            icon=":material/edit:",
        )
        controls.render_button(
            _("Delete"), "edit rule", _remove_selected_rule, icon=":material/delete:", type="tertiary"
        )
