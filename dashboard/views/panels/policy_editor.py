"""The editor that adds a rule, by pickers, by typing or from a pasted list, or changes a rule's condition."""

from collections.abc import Callable
from contextlib import suppress

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.policy.comparisons import ComparisonList, read_comparisons
from analytics.policy.settings import ACTION_LABELS, MAX_NAME_LENGTH, Action
from analytics.report.blocks import Column, Grid
from analytics.report.sections import policy as policy_blocks
from analytics.study import policy_edits
from analytics.study.analysis import Analysis
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from ..prefetch import prefetch_rule_matches
from .formula_box import render_formula_box
from .formula_preview import render_formula, render_formula_error
from .policy_pickers import MAX_COMPARISONS, list_rule_fields, render_pickers
from .policy_state import RuleDraft, apply_edit, apply_rule_edit, find_rule_index, get_policy_state

_PASTE_BOX_HEIGHT = 170
_PASTE_PREVIEW_HEIGHT = 290


def _read_picked(study: Study, condition: str) -> ComparisonList | None:
    """Return `condition` for the pickers, or None if it is invalid or they cannot show it."""
    with suppress(DataError):
        picked = read_comparisons(study.parse_policy_rule(policy_edits.check_condition(study, condition)))
        return picked if picked and len(picked.comparisons) <= MAX_COMPARISONS else None
    return None


def open_editor(edited_name: str | None = None) -> None:
    """Open the editor for a new rule, or on the condition of the rule `edited_name`."""
    state, study = get_policy_state(), session.get_study()
    if (index := find_rule_index(study, edited_name)) is None:
        state.draft, state.selected_name = RuleDraft(mode=state.mode), None
    else:
        condition = study.active_policy.rules[index].condition
        state.draft = RuleDraft(edited_name, condition, "pick" if _read_picked(study, condition) else "type")


def update_draft(study: Study) -> None:
    """Open the editor while the policy has no rule, and close it if a change elsewhere has made it obsolete."""
    state, has_rules = get_policy_state(), bool(study.active_policy.rules)
    if draft := state.draft:
        is_rule_removed = draft.edited_name is not None and find_rule_index(study, draft.edited_name) is None
        if is_rule_removed or (draft.is_automatic and has_rules):
            state.draft = None
    if not (state.draft or has_rules):
        state.draft = RuleDraft(mode=state.mode, is_automatic=True)


def _close_editor() -> None:
    get_policy_state().draft = None


def _add_rules(edit: Callable[..., Analysis], *arguments: object) -> None:
    apply_edit(edit, *arguments)
    get_policy_state().revealed_name = session.get_study().active_policy.rules[-1].name
    _close_editor()


def _save_condition(name: str, condition: str) -> None:
    apply_rule_edit(policy_edits.edit_rule, name, condition=condition)
    _close_editor()


def _render_condition(study: Study, draft: RuleDraft) -> Callable[[bool], str]:
    """Render the pickers or the box of `draft`, and return a getter as `render_pickers` does."""
    key = f"rule draft {draft.id} {draft.revision}"
    if draft.mode == "type":
        hint = _("Such as age <= 24 AND amount / price > 0.9")
        get_text = render_formula_box(key, draft.condition, list_rule_fields(study), _("Condition"), hint)
        return lambda _must_be_complete: get_text()
    picked = _read_picked(study, draft.condition)
    if draft.condition.strip() and not picked:
        rendering.render_note(_("The pickers cannot show the typed condition. What you pick here replaces it."))
    with st.container(gap="xsmall", key="policy-pickers"):
        return render_pickers(study, key, picked or ComparisonList(()))


def _render_mode_switch(draft: RuleDraft, get_condition: Callable[[bool], str] | None) -> None:
    """Render the choice of mode. A switch carries over the result of `get_condition`."""

    def set_mode(mode: str) -> None:
        if get_condition and ((condition := get_condition(False)) or draft.mode == "type"):
            draft.condition = condition
        draft.mode, draft.revision = mode, draft.revision + 1
        if draft.edited_name is None:
            get_policy_state().mode = mode

    modes = {"pick": _("Pick"), "type": _("Type it")}
    if draft.edited_name is None:
        modes["paste"] = _("Paste a list")
    controls.render_control(
        st.pills,
        _("How to enter it"),
        "rule mode",
        draft.mode,
        set_mode,
        options=list(modes),
        format_func=lambda mode: escape_markdown(modes[mode]),
        required=True,
        label_visibility="collapsed",
    )


def _render_action(study: Study, draft: RuleDraft, label: str) -> Callable[[], Action]:
    return controls.render_draft_input(
        st.selectbox,
        label,
        f"rule draft {draft.id} action",
        policy_edits.suggest_action(study),
        options=list(ACTION_LABELS),
        format_func=lambda action: str(ACTION_LABELS[action]),
        width=190,
    )


def _render_buttons(study: Study, label: str, save: Callable[[], object]) -> None:
    controls.render_button(label, "save rule", save, type="primary")
    if study.active_policy.rules:
        controls.render_button(_("Cancel"), "save rule", _close_editor)


def _render_preview(study: Study, draft: RuleDraft, condition: str, action: Action | None) -> None:
    if not condition.strip():
        rendering.render_note(_("What the rule hits, and what it does to the policy, appears here before you add it."))
        return
    try:
        checked = policy_edits.check_condition(study, condition)
    except DataError as error:
        render_formula_error(error)
        return
    if draft.mode == "pick" or checked != condition.strip():
        render_formula(checked)
    index = find_rule_index(study, draft.edited_name)
    rendering.render_blocks(policy_blocks.build_rule_preview(study, condition, index=index, action=action))


def _render_rule_form(study: Study, draft: RuleDraft) -> tuple[Callable[[bool], str], Action | None]:
    """Render the inputs of one rule, and return the getter of its condition, and a new rule's action."""
    get_condition = _render_condition(study, draft)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (edited_name := draft.edited_name) is not None:
            _render_buttons(study, _("Save"), lambda: _save_condition(edited_name, get_condition(True)))
            return get_condition, None
        get_name = controls.render_draft_input(
            st.text_input,
            _("Name of the rule"),
            f"rule draft {draft.id} name",
            "",
            placeholder=_("Optional"),
            max_chars=MAX_NAME_LENGTH,
            autocomplete="off",
        )
        get_action = _render_action(study, draft, _("Decision"))
        _render_buttons(
            study,
            _("Add the rule"),
            lambda: _add_rules(policy_edits.add_rule, get_condition(True), get_name() or "", get_action()),
        )
    return get_condition, get_action()


def _render_paste_form(study: Study, draft: RuleDraft) -> tuple[str, Action]:
    """Render the inputs of a list of rules, and return its text and the action for lines that name none."""
    key, state = f"rule draft {draft.id} list", session.get_page_state()
    widget_key = f"{key} {draft.revision}"
    # Writing to a live box's state would drop what is typed during the run.
    text = st.text_area(
        escape_markdown(_("One rule on each line, or rows copied from Excel")),
        state.get(key, ""),
        key=widget_key,
        on_change=lambda: state.update({key: st.session_state[widget_key]}),
        placeholder=_("Young: age <= 24 -> reject\nHigh ratio: amount / price > 0.9 -> review\ndebt > 5000"),
        height=_PASTE_BOX_HEIGHT,
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        get_action = _render_action(study, draft, _("Default decision"))
        st.button(escape_markdown(_("Check the lines")))  # a click commits the box, which has no live mode
        _render_buttons(
            study,
            _("Add the rules"),
            lambda: _add_rules(policy_edits.paste_rules, st.session_state[widget_key], get_action()),
        )
    return text or "", get_action()


def _render_paste_preview(study: Study, text: str, default_action: Action) -> None:
    try:
        rules = policy_edits.preview_pasted_rules(study, text)
    except DataError as error:
        rendering.render_warning(error)
        return
    if not rules:
        rendering.render_note(_("How each line is read appears here. A name and a decision are optional."))
        return
    with st.container(height=_PASTE_PREVIEW_HEIGHT, border=False, gap="xsmall"):
        for rule in rules:
            if rule.error:
                rendering.render_warning(_("Line {number}: {reason}", number=rule.line_number, reason=rule.error))
        if valid := [rule for rule in rules if not rule.error]:
            columns = [
                (Column(label=_("Name")), [rule.name or None for rule in valid]),
                (Column(label=_("Condition")), [rule.condition for rule in valid]),
                (Column(label=_("Decision")), [ACTION_LABELS[rule.action or default_action] for rule in valid]),
            ]
            rendering.render_grid(Grid.from_columns(columns))
            prefetch_rule_matches(study, [rule.condition for rule in valid])


def render_rule_editor(study: Study, draft: RuleDraft) -> None:
    form_column, preview_column = st.columns([2, 1] if draft.mode == "pick" else [5, 4], border=True, gap="xsmall")
    preview = preview_column.container(gap="xsmall", key="policy-preview")
    with form_column, st.container(gap="xsmall", key="policy-editor"):
        header = st.container(horizontal=True, vertical_alignment="center")
        get_condition = None
        if draft.mode == "paste":
            text, default_action = _render_paste_form(study, draft)
        else:
            get_condition, action = _render_rule_form(study, draft)
        with header:
            name = draft.edited_name
            rendering.render_heading(_("New rule") if name is None else _("Edit {name}", name=name))
            _render_mode_switch(draft, get_condition)
    with preview:
        if get_condition:
            _render_preview(study, draft, get_condition(False), action)
        else:
            _render_paste_preview(study, text, default_action)
