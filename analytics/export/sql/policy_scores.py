"""`DecisionList` in SQL."""

from ...models.policy import DecisionList
from ...sql.expressions import build_case
from ...sql.query import INTEGER
from .scores import SUM_STEP, ScoreBuilder


class PolicyScoreWriter:
    """The `ScoreWriter` of a policy."""

    def __init__(self, builder: ScoreBuilder, policy: DecisionList) -> None:
        self._builder = builder
        self._policy = policy

    def write_scores(self) -> tuple[str, str, str]:
        builder, rules, quote = self._builder, self._policy.rules, self._builder.dialect.quote_string
        hits = [(builder.conditions.write_condition(rule.hit_condition), str(rule.number)) for rule in rules]
        first = builder.define_helper(SUM_STEP, "first rule", build_case(hits), INTEGER)
        names = [(str(rule.number), quote(rule.name)) for rule in rules]
        actions = [(str(rule.number), quote(rule.action)) for rule in rules]
        default_action = quote(self._policy.default_action)
        return first, build_case(names, subject=first), build_case(actions, default_action, first)
