"""The model file's schema for a policy, and its validation on loading."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field as Limits

from ..models.policy import DecisionList, DeployedRule
from ..policy.settings import MAX_POLICY_RULES, Action, Name
from ..tables.schema import Field
from .stored_members import FAIL_FAST, Index, NonNegativeList, StoredMember, StoredSchema, require_valid, to_class_array


class _StoredRule(StoredSchema):
    number: Annotated[int, Limits(ge=1, le=MAX_POLICY_RULES)]
    name: Name
    action: Action
    field: Index


class StoredPolicy(StoredMember):
    kind: Literal["policy"]
    name: Name
    rules: Annotated[list[_StoredRule], Limits(min_length=1), FAIL_FAST]
    default_action: Action
    counts: Annotated[list[NonNegativeList], FAIL_FAST]
    means: Annotated[list[Annotated[float, Limits(ge=-1e100, le=1e100)]], FAIL_FAST] | None

    @classmethod
    def from_predictor(cls, policy: DecisionList, fields: Sequence[Field]) -> Self:
        return cls.model_construct(
            kind="policy",
            name=policy.name,
            rules=[_StoredRule.model_construct(**rule._asdict()) for rule in policy.rules],
            default_action=policy.default_action,
            counts=policy.rule_counts.tolist(),
            means=None if policy.means is None else policy.means.tolist(),
        )

    def to_predictor(self, fields: Sequence[Field], class_count: int) -> DecisionList:
        rules = tuple(DeployedRule(**dict(rule)) for rule in self.rules)
        require_valid(all(first.number < second.number for first, second in pairwise(rules)), "number")
        require_valid(all(rule.field < len(fields) and fields[rule.field].kind == "number" for rule in rules), "field")
        require_valid(len({rule.field for rule in rules}) == len(rules), "field")
        counts = to_class_array(self.counts, class_count, "counts")
        require_valid(len(counts) == len(rules) + 1 and counts.sum() > 0, "counts")
        require_valid(self.means is None or len(self.means) == len(counts), "means")
        means = None if self.means is None else np.array(self.means, np.float64)
        return DecisionList(self.name, rules, self.default_action, counts, means)

    def fits_target(self, is_regression: bool) -> bool:
        return (self.means is not None) == is_regression
