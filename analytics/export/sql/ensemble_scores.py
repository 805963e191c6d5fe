"""`Ensemble` in SQL."""

from typing import cast

from ...models.ensemble import Ensemble
from ...sql.expressions import add_parentheses, build_case, build_lookup, build_sum
from .scores import (
    COST_STEP,
    ENSEMBLE_CLASS_STEP,
    NO_RULE,
    VOTE_TOTAL_STEP,
    ClassExpressions,
    MemberScoreWriter,
    ScoreBuilder,
    ScoreExpressions,
)


class EnsembleScoreWriter:
    """The `ScoreWriter` of an ensemble, which combines the votes that its members' writers return."""

    def __init__(self, builder: ScoreBuilder, ensemble: Ensemble) -> None:
        self._builder = builder
        self._ensemble = ensemble
        self._member_loss = builder.model.loss if ensemble.decision == "vote" else None

    def write_scores(self) -> ScoreExpressions:
        builder, decision = self._builder, self._ensemble.decision
        tie_break_class, rates_only = self._ensemble.members[0].tie_break_class, decision == "costs_on_rates"
        totals, rates = self._sum_votes(rates_only)
        if not rates_only:
            label = builder.define_class(totals, None, tie_break_class, ENSEMBLE_CLASS_STEP)
            result = builder.define_vote_probabilities(label, rates, self._member_loss)
            if decision == "vote":
                return builder.build_scores(result, NO_RULE)
            rates = builder.define_probabilities(COST_STEP, result.probabilities)
        label = builder.define_class(rates, builder.model.loss, tie_break_class, COST_STEP + 1, "costed ")
        return builder.build_scores(ClassExpressions(label, build_lookup(label, rates), rates), NO_RULE)

    def _sum_votes(self, rates_only: bool) -> tuple[list[str], list[str]]:
        """Define each class's vote total, unless `rates_only`, and its mean rate. Return both lists."""
        builder, votes = self._builder, []
        for number, member in enumerate(self._ensemble.members, 1):
            writer = cast(MemberScoreWriter, builder.create_writer(member))
            votes.append(writer.write_vote(self._member_loss, f"trial{number} ", rates_only))
        totals, rates = [], []
        for label, name in enumerate(builder.model.classes):
            if not rates_only:
                total = build_sum([build_case([(f"{vote.label} = {label}", vote.weight)], "0") for vote in votes])
                totals.append(builder.define_helper(VOTE_TOTAL_STEP, f"votes {name}", total))
            rate_sum = add_parentheses(build_sum([vote.rates[label] for vote in votes]))
            mean_rate = f"{rate_sum} / {builder.format_double(len(votes))}"
            rates.append(builder.define_helper(VOTE_TOTAL_STEP, f"rate {name}", mean_rate))
        return totals, rates
