"""One rule in a dialog: its evidence, the user's name and note for it, and its rows."""

from collections.abc import Iterable

import streamlit as st

from analytics.messages import _
from analytics.models.conditions import Condition
from analytics.models.formatting import RuleFormatter
from analytics.models.stored_conditions import NodePath, find_note
from analytics.report.all_rows import label_with_basis
from analytics.report.sections import rules
from analytics.report.segments import describe_segments, get_note
from analytics.tables.writers.csv_file import to_csv_bytes

from ...state import session
from ...ui import controls, rendering
from ...ui.dialogs import open_dialog
from ...ui.downloads import make_file_name, render_download
from .. import registry
from . import selection
from .policy_source import render_add_to_policy


def render_full_conditions(formatter: RuleFormatter, conditions: Iterable[Condition]) -> None:
    """Render in full those of `conditions` whose category lists `formatter` truncates."""
    if full_texts := [
        text
        for condition in conditions
        if (text := formatter.exact.format_condition(condition)) != formatter.format_condition(condition)
    ]:
        with st.expander(_("Every category")), st.container(height=200, border=False):
            for text in full_texts:
                rendering.render_note(text)


def update_note(node_path: NodePath, **changes: str) -> None:
    """Change the name or the note of the rule at `node_path`."""
    analysis = session.get_analysis()
    session.replace_analysis(analysis.with_note(find_note(analysis.rule_notes, node_path).but(**changes)))


def open_rule_dialog(number: int) -> None:
    open_dialog(_("Rule {number}", number=number), lambda: _render_rule_dialog(number))


def _render_rule_dialog(number: int) -> None:
    session.save_changes()  # a dialog reruns alone, so the workbench does not save its changes
    study = session.get_study()
    rule = study.model.rule(number)
    note = get_note(study, rule)
    rendering.render_blocks(rules.build_card(study, describe_segments(study, [number])[0]))
    render_full_conditions(study.wording, rule.conditions)
    controls.render_control(
        st.text_input, _("Name"), "rule-name", note.name, lambda name: update_note(note.place, name=name), max_chars=100
    )
    controls.render_control(
        st.text_area, _("Note"), "rule-note", note.note, lambda text: update_note(note.place, note=text), max_chars=2000
    )
    with st.container(horizontal=True):
        if st.button(_("Done"), type="primary"):
            st.rerun()
        name = make_file_name(study.name, f"rule-{number}-rows.csv")
        label = label_with_basis(_("Its rows (CSV)"), study, None)
        render_download(label, name, lambda: to_csv_bytes(study.select_matching_rows(rule.conditions)))
        render_add_to_policy(study, rule.conditions, note.name)
        if not study.evidence.overlapping and st.button(_("Show in the tree"), icon=":material/account_tree:"):
            selection.get_viewer_state(study).navigate_to(study.tree_view, int(study.tree.find_leaves()[number - 1]))
            registry.navigate_to("tree")
