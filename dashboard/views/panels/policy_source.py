"""The button that makes a tree's node or a model's rule a rule of the policy."""

from collections.abc import Sequence

from analytics.messages import _
from analytics.models.conditions import Condition
from analytics.policy.settings import ACTION_LABELS, CAMPAIGN_ACTIONS, Action
from analytics.study import policy_edits
from analytics.study.study import Study

from ...state import session
from ...ui import controls
from .. import registry
from .policy_state import apply_edit, get_policy_state


def _choose_action(study: Study, condition: str, is_lower: bool | None) -> Action:
    """Return the usual action, or the passing one if the event is rarer than average among the training rows hit."""
    action = policy_edits.suggest_action(study)
    if is_lower is None:
        rate = study.policy_measures.sum_rows(study.match_policy_rule(condition)).select_part("training").rate
        is_lower = rate < study.policy_populations["training"].total.rate
    if study.is_regression or not is_lower:
        return action
    return "skip" if action in CAMPAIGN_ACTIONS else "approve"


def add_suggested_rule(condition: str, name: str = "", is_lower: bool | None = None) -> None:
    """Append `condition` to the active policy, with the action that its event rate, or else `is_lower`, suggests."""
    apply_edit(policy_edits.add_rule, condition, name, _choose_action(session.get_study(), condition, is_lower))
    get_policy_state().revealed_name = session.get_study().active_policy.rules[-1].name


def render_add_to_policy(study: Study, conditions: Sequence[Condition], name: str = "") -> None:
    """Render a button that adds `conditions` as the rule `name`, or a link if the active policy has them."""
    if not conditions:
        return
    condition, policy = study.write_policy_condition(conditions, study.fields), study.active_policy
    if rule := next((rule for rule in policy.rules if rule.condition == condition), None):
        label = _("In {policy}: {action}", policy=policy.name, action=ACTION_LABELS[rule.action])
        registry.render_link("policy", label, ":material/check:")
    else:
        controls.render_button(
            _("Add to the policy"), "add to policy", add_suggested_rule, condition, name, icon=":material/playlist_add:"
        )
