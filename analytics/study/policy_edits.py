"""Editing a study's policies. Each function returns the new `Analysis`, or raises `DataError`.

A rule is identified by its index in the active policy.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import count

from ..errors import DataError
from ..messages import Listing, Message, _
from ..policy.normalization import normalize_condition
from ..policy.pasting import PastedRule, parse_rule_list
from ..policy.settings import MAX_NAME_LENGTH, MAX_POLICIES, MAX_POLICY_RULES, Action, Policy, PolicyRule
from ..policy.thresholds import replace_threshold
from ..tables.formulas.forms import make_unique_name
from ..tables.inference.events import is_campaign_event
from .analysis import Analysis
from .policy_steps import PolicySteps


def _check_name(name: str, used_names: Collection[str]) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise DataError("A name must have 1 to {limit} printable characters.", limit=MAX_NAME_LENGTH)
    if name in used_names:
        raise DataError("The name {name} is taken. Choose another.", name=name)
    return name


# Policies


def _list_policy_names(study: PolicySteps) -> list[str]:
    return [policy.name for policy in study.analysis.policy.policies]


def _append_policy(study: PolicySteps, name: str, rules: Sequence[PolicyRule], baseline: str | None) -> Analysis:
    settings = study.analysis.policy
    if len(settings.policies) >= MAX_POLICIES:
        raise DataError("There can be at most {limit} policies. Remove one first.", limit=MAX_POLICIES)
    policy = Policy(name=_check_name(name, _list_policy_names(study)), rules=tuple(rules))
    return study.analysis.but(
        policy=settings.but(policies=(*settings.policies, policy), active=policy.name, baseline=baseline)
    )


def add_policy(study: PolicySteps, name: str = "") -> Analysis:
    """Add a policy without rules, and make it the active one. An empty `name` is replaced by a numbered one."""
    names = _list_policy_names(study)
    defaults = (_("Policy {number}", number=number) for number in count(len(names) + 1))
    name = name.strip() or next(default for default in defaults if default not in names)
    return _append_policy(study, name, (), study.analysis.policy.baseline)


def copy_policy(study: PolicySteps, name: str = "") -> Analysis:
    """Add a copy of the active policy. The copy becomes the active one, and the original its baseline."""
    policy = study.active_policy
    name = name.strip() or make_unique_name(_("{name} (copy)", name=policy.name), _list_policy_names(study))
    return _append_policy(study, name, policy.rules, policy.name)


def select_policy(study: PolicySteps, name: str) -> Analysis:
    """Make the policy `name` the active one. If it was the baseline, the two change roles."""
    settings = study.analysis.policy
    if settings.find_policy(name) is None:
        raise DataError(
            "There is no policy {name}. Choose one of: {names}.", name=name, names=Listing(_list_policy_names(study))
        )
    baseline = study.active_policy.name if settings.baseline == name else settings.baseline
    return study.analysis.but(policy=settings.but(active=name, baseline=baseline))


def _replace_active_policy(study: PolicySteps, policy: Policy) -> Analysis:
    settings = study.analysis.policy
    policies = [policy if other is settings.active_policy else other for other in settings.policies]
    return study.analysis.but(policy=settings.but(policies=policies or [policy]))


def rename_policy(study: PolicySteps, name: str) -> Analysis:
    """Give the active policy the name `name`."""
    policy = study.active_policy
    name = _check_name(name, set(_list_policy_names(study)) - {policy.name})
    return _replace_active_policy(study, policy.but(name=name)).with_setting("policy.active", name)


def remove_policy(study: PolicySteps) -> Analysis:
    """Remove the active policy. Its baseline, or else the first policy, becomes the active one."""
    settings = study.analysis.policy
    policies = [policy for policy in settings.policies if policy is not settings.active_policy]
    active = settings.baseline if settings.baseline_policy else None
    return study.analysis.but(policy=settings.but(policies=policies, active=active, baseline=None))


# Rules


def suggest_action(study: PolicySteps) -> Action:
    """Return the action of the last flagging rule. Without one: "call" for churn or a response, else "reject"."""
    for rule in reversed(study.active_policy.rules):
        if rule.is_flagging:
            return rule.action
    return "call" if is_campaign_event(study.terms.event_name or "") else "reject"


def check_condition(study: PolicySteps, condition: str) -> str:
    """Return `condition` as it is to be stored. Raise `DataError` if it is invalid."""
    if not condition.strip():
        raise DataError("A rule needs at least one condition.")
    labels = {item.label: item.field for item in study.analysis.naming.labels if item.label}
    study.parse_policy_rule(condition := normalize_condition(condition, study.rule_matcher, labels))
    return condition.strip()


def suggest_rule_name(study: PolicySteps, condition: str) -> str:
    """Return the labels of the fields that the valid `condition` reads."""
    return str(Listing(map(study.terms.get_label, study.parse_policy_rule(condition).list_fields()), 3))


def _replace_rules(study: PolicySteps, rules: Sequence[PolicyRule]) -> Analysis:
    if len(rules) > MAX_POLICY_RULES:
        raise DataError(
            "A policy can have at most {limit} rules; got {count:,}.", limit=MAX_POLICY_RULES, count=len(rules)
        )
    return _replace_active_policy(study, study.active_policy.but(rules=rules))


def _append_rules(study: PolicySteps, new_rules: Iterable[tuple[str, str, Action | None]]) -> Analysis:
    rules, default_action = list(study.active_policy.rules), suggest_action(study)
    for name, condition, action in new_rules:
        name = make_unique_name(name, ()) or suggest_rule_name(study, condition) or _("Rule")
        name = make_unique_name(name, (rule.name for rule in rules))
        rules.append(PolicyRule.from_values(name=name, condition=condition, action=action or default_action))
    return _replace_rules(study, rules)


def add_rule(study: PolicySteps, condition: str, name: str = "", action: Action | None = None) -> Analysis:
    """Append a rule to the active policy, which is created if there is none.

    Args:
        study: The study.
        condition: Text in the formula language, or what `normalize_condition` turns into that.
        name: The rule's name, which is numbered if it is taken. If it is empty, `suggest_rule_name` gives it.
        action: None for `suggest_action`.
    """
    return _append_rules(study, [(name, check_condition(study, condition), action)])


def preview_pasted_rules(study: PolicySteps, text: str) -> list[PastedRule]:
    """Return how `paste_rules` reads each line of `text`, with the error of each that is invalid."""
    return parse_rule_list(text, partial(check_condition, study))


def paste_rules(study: PolicySteps, text: str, action: Action | None = None) -> Analysis:
    """Append a rule per line of `text`, or none if a line is invalid. `action` is for the lines that name none."""
    if not (rules := preview_pasted_rules(study, text)):
        raise DataError("Paste one rule on each line.")
    errors = [
        Message("Line {number}: {reason}", number=rule.line_number, reason=rule.error) for rule in rules if rule.error
    ]
    if errors:
        raise DataError("No rule was added. {errors}", errors=Listing(errors, 3))
    return _append_rules(study, [(rule.name, rule.condition, rule.action or action) for rule in rules])


def _get_rule(study: PolicySteps, index: int) -> PolicyRule:
    if index not in range(len(rules := study.active_policy.rules)):
        raise DataError("The policy has no rule at index {index}.", index=index)
    return rules[index]


def edit_rule(
    study: PolicySteps,
    index: int,
    *,
    name: str | None = None,
    condition: str | None = None,
    action: Action | None = None,
    enabled: bool | None = None,
) -> Analysis:
    """Change the given attributes of the rule at `index`. Only a changed `condition` is checked."""
    policy, rule = study.active_policy, _get_rule(study, index)
    if name is not None:
        rule = rule.but(name=_check_name(name, {other.name for other in policy.rules} - {rule.name}))
    if condition is not None and condition != rule.condition:
        rule = rule.but(condition=check_condition(study, condition))
    rule = rule.but(action=action or rule.action, enabled=rule.enabled if enabled is None else enabled)
    return _replace_active_policy(study, policy.with_rule(index, rule))


def remove_rule(study: PolicySteps, index: int) -> Analysis:
    rule = _get_rule(study, index)
    return _replace_rules(study, [other for other in study.active_policy.rules if other is not rule])


def move_rule(study: PolicySteps, index: int, new_index: int) -> Analysis:
    """Move the rule at `index` to `new_index`, or to the nearest end of the policy."""
    rule = _get_rule(study, index)
    rules = [other for other in study.active_policy.rules if other is not rule]
    rules.insert(max(new_index, 0), rule)
    return _replace_rules(study, rules)


def move_threshold(study: PolicySteps, index: int, threshold_index: int, value: float) -> Analysis:
    """Set one of `study.list_thresholds` of the rule at `index` to `value`; for a date, in seconds since 1970."""
    condition = _get_rule(study, index).condition
    if threshold_index not in range(len(thresholds := study.list_thresholds(condition))):
        raise DataError("The rule has no threshold at index {index}.", index=threshold_index)
    return edit_rule(study, index, condition=replace_threshold(condition, thresholds[threshold_index], value))
