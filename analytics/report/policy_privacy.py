"""The conditions of policies in reports and links, without the values of private fields."""

from collections.abc import Collection

from ..errors import DataError
from ..policy.settings import Policy, PolicySettings
from ..tables.settings import Formula
lazy from ..study.study import Study
lazy from ..tables.formulas.redaction import mask_private_constants


def _mask_condition(study: Study, condition: str, redacted_fields: Collection[str]) -> str:
    """An invalid condition is masked whole, since the fields that its constants belong to are unknown."""
    try:
        expression = study.parse_policy_rule(condition)
    except DataError:
        return "…"
    return mask_private_constants(Formula(name="", expression=condition), expression, redacted_fields)


def list_shown_conditions(study: Study, policy: Policy) -> list[str]:
    """Return each rule's condition, with an ellipsis for each value that needs consent and has none."""
    redacted_fields = study.private_fields.difference(study.analysis.disclosed_fields)
    return [_mask_condition(study, rule.condition, redacted_fields) for rule in policy.rules]


def redact_policies(study: Study) -> PolicySettings:
    """Return the policies with `list_shown_conditions`. A masked rule is invalid, so its policy cannot be deployed."""
    settings, policies = study.analysis.policy, []
    for policy in settings.policies:
        pairs = zip(policy.rules, list_shown_conditions(study, policy), strict=True)
        policies.append(policy.but(rules=[rule.but(condition=condition) for rule, condition in pairs]))
    return settings.but(policies=policies)
