"""The settings of policies: ordered lists of named rules, each with an action."""

from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field as Limits

from ..core.frozen import Frozen
from ..messages import Message

MAX_POLICIES = 20
MAX_POLICY_RULES = 100
MAX_NAME_LENGTH = 100

Action = Literal["reject", "review", "approve", "call", "offer", "skip"]
Name = Annotated[str, Limits(min_length=1, max_length=MAX_NAME_LENGTH)]

ACTION_LABELS: frozendict[Action, Message] = frozendict(
    {
        "reject": Message("Reject"),
        "review": Message("Manual review"),
        "approve": Message("Approve"),
        "call": Message("Call"),
        "offer": Message("Make an offer"),
        "skip": Message("Do not contact"),
    }
)
PASSING_ACTIONS = frozenset[Action]({"approve", "skip"})  # every other action flags the row
CAMPAIGN_ACTIONS = frozenset[Action]({"call", "offer", "skip"})


def _require_unique_names[Items: tuple](items: Items) -> Items:
    if len({item.name for item in items}) < len(items):
        raise ValueError("names must be unique")
    return items


class PolicyRule(Frozen):
    name: Name
    condition: str  # in the formula language. A row in which it is unknown is not hit
    action: Action = "reject"
    enabled: bool = True

    @property
    def is_flagging(self) -> bool:
        return self.action not in PASSING_ACTIONS


class Policy(Frozen):
    """A row takes the action of the first enabled rule that hits it, or else `default_action`."""

    name: Name
    rules: Annotated[
        tuple[PolicyRule, ...], Limits(max_length=MAX_POLICY_RULES), pydantic.AfterValidator(_require_unique_names)
    ] = ()

    @property
    def enabled_rules(self) -> tuple[PolicyRule, ...]:
        return tuple(rule for rule in self.rules if rule.enabled)

    @property
    def is_campaign(self) -> bool:
        """Whether the policy selects customers to contact, and does not decide on applications."""
        rules = self.enabled_rules or self.rules
        return bool(rules) and all(rule.action in CAMPAIGN_ACTIONS for rule in rules)

    @property
    def default_action(self) -> Action:
        return "skip" if self.is_campaign else "approve"

    def with_rule(self, index: int, rule: PolicyRule) -> Self:
        """Return a copy with `rule` in place of the one at `index`."""
        return self.but(rules=(*self.rules[:index], rule, *self.rules[index + 1 :]))


class PolicySettings(Frozen):
    policies: Annotated[
        tuple[Policy, ...], Limits(max_length=MAX_POLICIES), pydantic.AfterValidator(_require_unique_names)
    ] = ()
    active: str | None = None  # the name of the policy that is edited, reported and deployed; None: the first
    baseline: str | None = None  # the name of the policy that the active one is compared with
    value_column: str | None = None  # a numeric column, such as the loan's amount

    def find_policy(self, name: str | None) -> Policy | None:
        return next((policy for policy in self.policies if policy.name == name), None)

    @property
    def active_policy(self) -> Policy | None:
        """None if there is no policy."""
        return self.find_policy(self.active) or next(iter(self.policies), None)

    @property
    def baseline_policy(self) -> Policy | None:
        """None unless `baseline` names a policy other than the active one."""
        policy = self.find_policy(self.baseline)
        return None if policy is self.active_policy else policy
