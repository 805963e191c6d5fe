"""What the Policy page has open, and the edits that its panels share.

A rule is identified by its name, since an undo, another tab or a repeated click can change its index.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from analytics.errors import DataError
from analytics.study.analysis import Analysis
from analytics.study.study import Study

from ...state import session

_draft_ids = count()


@dataclass
class RuleDraft:
    """The editor's initial content. A new `id` resets its widgets."""

    edited_name: str | None = None  # None for a new rule
    condition: str = ""
    mode: str = "pick"  # "pick", "type" or "paste"
    is_automatic: bool = False  # opened because the policy has no rule
    id: int = field(default_factory=lambda: next(_draft_ids))
    revision: int = 0  # a new one resets only the condition's widgets


@dataclass
class PolicyPageState:
    selected_name: str | None = None  # the rule whose panel is open
    revealed_name: str | None = None  # the rule that the table scrolls to
    draft: RuleDraft | None = None  # None while the editor is closed
    mode: str = "pick"  # the editor's mode for the next new rule


def get_policy_state() -> PolicyPageState:
    return session.get_page_state().setdefault("policy page", PolicyPageState())


def find_rule_index(study: Study, name: str | None) -> int | None:
    return next((index for index, rule in enumerate(study.active_policy.rules) if rule.name == name), None)


def apply_edit(edit: Callable[..., Analysis], *arguments: Any, **options: Any) -> None:
    """Apply `edit`, a function of `policy_edits`, to the open analysis."""
    session.replace_analysis(edit(session.get_study(), *arguments, **options))


def apply_rule_edit(edit: Callable[..., Analysis], rule_name: str, /, *arguments: Any, **options: Any) -> None:
    """As `apply_edit`, for an `edit` that takes the index of the rule `rule_name`."""
    if (index := find_rule_index(session.get_study(), rule_name)) is None:
        raise DataError("The policy no longer has a rule named {name}.", name=rule_name)
    apply_edit(edit, index, *arguments, **options)


def select_rule(name: str | None) -> None:
    """Open the panel of the rule `name`, or with None close it."""
    state = get_policy_state()
    state.selected_name = state.revealed_name = name
    state.draft = None


def edit_selected_rule(edit: Callable[..., Analysis], *arguments: Any, **options: Any) -> None:
    """As `apply_rule_edit`, for the selected rule. A name typed just before the click may have renamed it."""
    apply_rule_edit(edit, get_policy_state().selected_name or "", *arguments, **options)
