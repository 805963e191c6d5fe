"""The Policy page's menus: choosing, naming, copying and deleting policies, and the value column."""

from collections.abc import Callable

import streamlit as st

from analytics.messages import _
from analytics.policy.settings import MAX_NAME_LENGTH
from analytics.study import policy_edits
from analytics.study.analysis import Analysis
from analytics.study.study import Study

from ...state import session
from ...ui import controls
from ...ui.markdown import escape_markdown
from .policy_state import apply_edit, select_rule

_MAX_LABEL_LENGTH = 18
_MENU_WIDTH = 340


def _shorten_label(text: str) -> str:
    return escape_markdown(text if len(text) <= _MAX_LABEL_LENGTH else f"{text[: _MAX_LABEL_LENGTH - 1]}…")


def switch_policy(edit: Callable[..., Analysis], *arguments: object) -> None:
    """Apply `edit`, which makes another policy the active one."""
    apply_edit(edit, *arguments)
    select_rule(None)


def render_policy_menu(study: Study) -> None:
    policy, names = study.active_policy, [policy.name for policy in study.analysis.policy.policies]
    with (
        st.popover(_shorten_label(policy.name), icon=":material/policy:", key="policy-menu"),
        st.container(width=_MENU_WIDTH),
    ):
        if len(names) > 1:
            controls.render_control(
                st.selectbox,
                _("Open policy"),
                "active policy",
                policy.name,
                lambda name: switch_policy(policy_edits.select_policy, name),
                options=names,
                help=_("The open policy is the one that reports, scored files and SQL use."),
            )
        controls.render_control(
            st.text_input,
            _("Name of the policy"),
            "policy name",
            policy.name,
            lambda name: apply_edit(policy_edits.rename_policy, name),
            max_chars=MAX_NAME_LENGTH,
            autocomplete="off",
        )
        with st.container(horizontal=True, gap="xsmall"):
            for label, edit, icon in (
                (_("Copy"), policy_edits.copy_policy, "content_copy"),
                (_("New"), policy_edits.add_policy, "add"),
                (_("Delete the policy"), policy_edits.remove_policy, "delete"),
            ):
                controls.render_button(
                    label, "switch policy", switch_policy, edit, icon=f":material/{icon}:", disabled=not names
                )


def render_value_menu(study: Study) -> None:
    name = study.policy_value_column
    label = study.terms.get_label(name) if name else _("Value column")
    with (
        st.popover(_shorten_label(label), icon=":material/payments:", key="policy-value"),
        st.container(width=_MENU_WIDTH),
    ):
        controls.render_control(
            st.selectbox,
            _("A column of money, such as the loan's amount"),
            "policy value column",
            name or "",
            lambda column: session.set_setting("policy.value_column", column or None),
            options=["", *study.summable_columns],
            format_func=lambda column: study.terms.get_label(column) if column else _("None"),
            help=_("The evidence then also shows money. An empty cell counts as 0."),
        )
