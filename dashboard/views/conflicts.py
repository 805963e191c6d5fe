"""Labels of settings, and the prompt that resolves two conflicting changes."""

from datetime import date
from functools import partial

import streamlit as st

from analytics.messages import Listing, Message, _
from analytics.study.settings_merge import Conflict

from ..state import session
from ..ui import controls, rendering

# By setting path. A path that is not listed takes the label of its nearest parent.
_LABELS = frozendict(
    {
        "question": Message("Business question"),
        "target": Message("Target"),
        "positive": Message("Class of interest"),
        "reading": Message("How the file is read"),
        "reading.sheet": Message("Sheet"),
        "sample": Message("Sample"),
        "recipe": Message("Related tables"),
        "recipe.as_of": Message("As-of date"),
        "recipe.as_of_column": Message("As-of date"),
        "recipe.time_zone": Message("Time zone"),
        "recipe.activity_target": Message("Target"),
        "preparation": Message("Data preparation"),
        "preparation.filters": Message("Row filters"),
        "preparation.formulas": Message("Formulas"),
        "preparation.target_cuts": Message("Target"),
        "preparation.target_type": Message("Target"),
        "naming": Message("Names and units"),
        "partition": Message("Partition"),
        "screening": Message("Field screening"),
        "bins": Message("Bins"),
        "test": Message("Tests"),
        "model": Message("Model settings"),
        "presets": Message("Model settings"),
        "missing_tests": Message("Model settings"),
        "short_thresholds": Message("Model settings"),
        "rules": Message("Rules"),
        "edits": Message("Edits of the tree"),
        "rule_notes": Message("Names and notes of rules"),
        "disclosed_fields": Message("Consent to show values"),
        "compare_requested": Message("Compare"),
        "evaluation": Message("Evaluation"),
        "policy": Message("Policy"),
        "stability": Message("Stability"),
        "search": Message("Rule search"),
        "action_list": Message("Action list"),
        "all_rows": Message("Count on all rows"),
        "": Message("Settings"),
    }
)


def get_label(path: str) -> str:
    """Return the translated label of the setting at the dotted `path`."""
    return str(_LABELS[path]) if path in _LABELS else get_label(path.rpartition(".")[0])


def render_conflict_prompt() -> None:
    if (rejected := session.get_rejected_change()) is None:
        return
    with st.container(border=True, key="conflict"):
        rendering.render_warning(
            _("Another tab or user changed the same settings before you. Their version is in effect.")
        )
        for description in dict.fromkeys(map(_describe_conflict, rejected.conflicts)):
            rendering.render_text(description)
        with st.container(horizontal=True):
            for label, use_ours in ((_("Use mine"), True), (_("Keep theirs"), False)):
                controls.render_button(
                    label, "conflict", partial(session.resolve_conflict, rejected, use_ours=use_ours)
                )


def _describe_conflict(conflict: Conflict) -> str:
    label = get_label(conflict.path)
    if isinstance(conflict.key, str):
        label = f"{label} ({conflict.key})"
    ours, theirs = _format_value(conflict.ours), _format_value(conflict.theirs)
    if ours is None or theirs is None:
        return label
    return _("{setting}: yours is “{ours}”, theirs is “{theirs}”.", setting=label, ours=ours, theirs=theirs)


def _format_value(value: object) -> str | None:
    """Return `value` as text, or None for a structured value, such as a filter."""
    match value:
        case None:
            return _("Automatic")
        case float():
            return f"{value:g}"
        case str() | int() | date():
            return str(value)
        case tuple() if all(isinstance(item, str) for item in value):
            return str(Listing(value))
    return None
