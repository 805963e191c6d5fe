"""Policy: the user's own ordered rules, their evidence, the search for more, and the comparison of two policies."""

import streamlit as st

from analytics.messages import _
from analytics.policy.settings import MAX_POLICY_RULES
from analytics.report.evidence_basis import describe_policy_basis, describe_sample_part
from analytics.report.sections import policy as policy_blocks
from analytics.report.sections.policy.wording import PolicyWording
from analytics.study import policy_edits
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from .. import registry
from ..panels.evidence_basis import render_basis
from ..panels.policy_editor import open_editor, render_rule_editor, update_draft
from ..panels.policy_menu import render_policy_menu, render_value_menu, switch_policy
from ..panels.policy_rule import render_rule_panel
from ..panels.policy_state import find_rule_index, get_policy_state
from ..panels.policy_table import render_policy_table
from ..panels.rule_search import render_search_panel
from ..panels.stability import render_policy_stability

_RULE_PANEL_WIDTH = 340


def render_page() -> None:
    study = session.get_study()
    has_rules = bool(study.active_policy.rules)
    overview = st.container(gap="xsmall", key="policy-overview")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        tabs = {"rules": _("Rules"), "search": _("Find rules")}
        if has_rules:
            tabs |= {"curve": _("Trade-off"), "compare": _("Swap sets"), "stability": _("Stability")}
        tab = controls.render_tabs(_("View"), "policy view", tabs)
        st.space("stretch")
        wording = _render_part_choice(study)
        if has_rules:
            render_value_menu(study)
        if study.analysis.policy.policies:
            render_policy_menu(study)
    with overview:
        if has_rules:
            rendering.render_blocks(policy_blocks.build_overview(study, wording.part))
            render_basis(describe_policy_basis(study), study.policy_count_request)
        else:
            rendering.render_lead(
                _(
                    "A policy is your own ordered list of rules, each with a decision such as reject, review or call. "
                    "Add the first rule to see whom it hits and how they turned out."
                )
            )
    with st.container(gap="xsmall", key=f"policy-tab-{tab}"):
        if tab in ("search", "stability"):
            rendering.render_blocks(describe_sample_part(study, study.policy_counts))
        match tab:
            case "rules":
                _render_rules(study, wording)
            case "search":
                render_search_panel(study)
            case "curve":
                _render_curve(study, wording)
            case "compare":
                _render_swap_sets(study, wording)
            case _:
                render_policy_stability(study)


def _render_part_choice(study: Study) -> PolicyWording:
    """Render the choice of the rows to measure, if there is one."""
    wording = PolicyWording.create(study)
    if wording.part == "all" or not study.active_policy.rules:
        return wording
    part = controls.render_view_option(
        st.selectbox,
        _("Rows to measure"),
        "policy rows",
        wording.part,
        options=["holdout", "training", "all"],
        format_func=lambda part: PolicyWording(study, part).part_title,
        label_visibility="collapsed",
        width=140,
    )
    return PolicyWording(study, part)


def _render_rules(study: Study, wording: PolicyWording) -> None:
    state, rules = get_policy_state(), study.active_policy.rules
    update_draft(study)
    with st.container(gap="xsmall"):
        if state.draft:
            render_rule_editor(study, state.draft)
        else:
            _render_rule_toolbar(study)
    if not rules:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(_("A node of the tree or a rule of the model can be added too:"), width="content")
            registry.render_link("tree")
            registry.render_link("rules")
        return
    index = None if state.draft else find_rule_index(study, state.selected_name)
    with st.container(horizontal=True, wrap=False, gap="xsmall", key="policy-rule-row"):
        with st.container():
            render_policy_table(wording, state.selected_name)
        if index is not None:
            with st.container(border=True, width=_RULE_PANEL_WIDTH, gap="xsmall", key="policy-rule"):
                render_rule_panel(study, index)


def _render_rule_toolbar(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        controls.render_button(
            _("Add a rule"),
            "open rule editor",
            open_editor,
            icon=":material/add:",
            type="primary",
            disabled=len(study.active_policy.rules) >= MAX_POLICY_RULES,
        )
        rendering.render_note(
            _("The first rule that hits a row decides. Click a rule to change it; drag it to reorder.")
        )
        for page_name, label in (("score", _("Score a file")), ("sql", _("SQL")), ("deliver", _("Reports"))):
            icon = f":material/{registry.PAGES[page_name].icon}:"
            if st.button(label, icon=icon, type="tertiary", disabled=not study.active_policy.enabled_rules):
                session.get_page_state()["deployed"] = "policy"
                registry.navigate_to(page_name)


def _render_curve(study: Study, wording: PolicyWording) -> None:
    rendering.render_blocks(policy_blocks.build_curve(study, wording.part))
    rendering.render_grid(policy_blocks.build_action_grid(study, wording.part))


def _render_swap_sets(study: Study, wording: PolicyWording) -> None:
    settings = study.analysis.policy
    names = [policy.name for policy in settings.policies if policy is not settings.active_policy]
    baseline = settings.baseline_policy
    with st.container(horizontal=True, vertical_alignment="center"):
        if names:
            st.caption(_("Compare with"), width="content")
            controls.render_setting(
                st.selectbox,
                _("Compare with"),
                "policy.baseline",
                display_value=baseline and baseline.name,
                options=names,
                index=None,
                placeholder=_("Choose a policy"),
                label_visibility="collapsed",
                width=260,
            )
        else:
            rendering.render_text(
                _("Change a copy of this policy to see who is treated differently, and how they turned out.")
            )
            controls.render_button(_("Make a copy"), "copy policy", _open_copy, icon=":material/content_copy:")
    rendering.render_blocks(policy_blocks.build_swap_blocks(study, wording.part))


def _open_copy() -> None:
    switch_policy(policy_edits.copy_policy)
    session.get_page_state()["policy view"] = "rules"
