"""`RuleSet` in SQL."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ...models.rule_set import UNMATCHED_VOTE, RuleSet, get_voting_loss
from ...sql.expressions import build_case, build_lookup, build_sum
from ...sql.functions import Branches
from .scores import CLASS_STEP, NO_RULE, ScoreBuilder, ScoreExpressions, VoteExpressions


class RuleSetScoreWriter:
    """The `MemberScoreWriter` of a rule set."""

    def __init__(self, builder: ScoreBuilder, rule_set: RuleSet) -> None:
        self._builder = builder
        self._rule_set = rule_set

    def write_scores(self) -> ScoreExpressions:
        builder, loss = self._builder, self._builder.model.loss
        label, rates = self._count_votes(loss)
        numbers = [str(index + 1) for index in range(self._rule_set.size)]
        rule = self._select_deciding_result(label, numbers, "NULL", boosted=False) if numbers else NO_RULE
        return builder.build_scores(builder.define_vote_probabilities(label, rates, loss), rule)

    def write_vote(self, loss: Floats | None, prefix: str, rates_only: bool) -> VoteExpressions:
        format_double = self._builder.format_double
        label, rates = self._count_votes(loss, prefix)
        confidences = [format_double(rule.confidence) for rule in self._rule_set.rules]
        weight = self._select_deciding_result(label, confidences, format_double(UNMATCHED_VOTE), boosted=True)
        return self._builder.define_vote(label, weight, rates, prefix)

    def _count_votes(self, loss: Floats | None, prefix: str = "") -> tuple[str, list[str]]:
        """Return the expressions for the class index and for each class's rate."""
        builder, rule_set = self._builder, self._rule_set
        confidences = np.array([rule.confidence for rule in rule_set.rules])[:, None]
        labels = np.array([rule.label for rule in rule_set.rules])[:, None]
        rule_votes = confidences * (labels == np.arange(len(builder.model.classes)))
        votes = builder.define_class_sums(self._sum_matches, rule_votes, f"{prefix}votes")
        label = builder.define_class(votes, get_voting_loss(loss), rule_set.default, CLASS_STEP, prefix)
        total, rates = builder.define_helper(CLASS_STEP, f"{prefix}votes", build_sum(votes)), rule_set.rates
        sums = builder.define_compact_sums(
            self._sum_matches, confidences * rates[:-1], rule_set.totals, total, f"{prefix}sum"
        )
        return label, [
            build_case([(f"{total} > 0", f"{rate_sum} / {total}")], builder.format_double(unmatched_rate))
            for rate_sum, unmatched_rate in zip(sums, rates[-1], strict=True)
        ]

    def _sum_matches(self, values: Floats) -> str:
        """Return the sum of `values` over the rules that a row matches."""
        write_conjunction, format_double = self._builder.conditions.write_conjunction, self._builder.format_double
        terms = [
            build_case([(write_conjunction(rule.conditions), format_double(value))], "0")
            for rule, value in zip(self._rule_set.rules, values.tolist(), strict=True)
            if value
        ]
        return build_sum(terms)

    def _select_deciding_result(self, label: str, results: Sequence[str], default: str, boosted: bool) -> str:
        """Return the one of `results` for the first matching rule of class `label` by precedence, or `default`."""
        branches: list[Branches] = [[] for _ in self._builder.model.classes]
        for index in self._rule_set.sort_by_precedence(boosted):
            rule = self._rule_set.rules[index]
            branches[rule.label].append((self._builder.conditions.write_conjunction(rule.conditions), results[index]))
        return build_lookup(label, [build_case(candidates, default) for candidates in branches])
