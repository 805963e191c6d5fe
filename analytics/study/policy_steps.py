"""The part of `Study` that applies policies. It trains no model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Self

import numpy as np

from ..all_rows.engine import CountRequest
from ..all_rows.stored import Counted
from ..core.arrays import Indices, Mask
from ..errors import DataError
from ..evaluation.outcome_scale import OutcomeScale, create_scale
from ..evaluation.tallies import estimate_design_effect
from ..messages import Message, _
from ..models.conditions import Condition
from ..models.encoding import Cases
from ..models.score_columns import choose_unused_names
from ..policy.condition_text import write_conditions
from ..policy.decisions import PolicyMatches, RuleMatch, combine_matches
from ..policy.evidence import PolicyEvidence, compute_evidence
from ..policy.matching import RuleMatcher
from ..policy.settings import MAX_POLICY_RULES, Policy
from ..policy.swap_sets import SwapSets, compute_swap_sets
from ..policy.sweep import ThresholdSweep, compute_sweep
from ..policy.thresholds import Threshold, find_thresholds
from ..policy.totals import Part, Population, RowMeasures, Totals
from ..stats.screening import measure
from ..tables.formulas.derivation import Derivation
from ..tables.formulas.expression import Expression, FormulaError
from ..tables.preparation.formula_inputs import extend_derivation
from ..tables.related.roles import list_outcome_fields
from ..tables.schema import Field
from ..tables.settings import Formula
from ..tables.values.alignment import normalize_name
from ..tables.values.encoding import encode_numbers
from .rule_steps import RuleSteps
from .step import step
lazy from ..all_rows.policy_counts import CountedPolicy, PolicyCounts, count_policy

RULE_CAPACITY = 3 * MAX_POLICY_RULES  # two policies, and the edits and suggestions between two runs
_POLICY_CAPACITY = 4
_COUNT_NAME = "policy"


class PolicySteps(RuleSteps):
    # One rule

    @step(uses=["prepared", "private_fields"])
    def rule_matcher(self) -> RuleMatcher:
        recipe = self.analysis.recipe
        return RuleMatcher(self.columns, self.prepared.rows, recipe.as_of_column or recipe.as_of, self.private_fields)

    @step(uses=["prepared"])
    def outcome_fields(self) -> frozenset[str]:
        """The target, the fields that it is computed from or with, those from after the as-of date, and formulas."""
        derivation, resolved = self.columns.derivation, self._optional_recipe
        sources = derivation.find_dependencies([self.target])
        names = [name for name in sources if self.analysis.preparation.get_change(name).role != "input"]
        names += [self.target, *(list_outcome_fields(resolved) if resolved else ())]
        return self.columns.leaking_fields | derivation.find_dependents(names)

    @step(uses=["screening"], capacity=RULE_CAPACITY).as_method
    def _is_leak(self, name: str, /) -> bool:
        """Return whether the field `name` restates the target. A field that is no input is screened here."""
        if self.columns.roles[name] == "id" or dict(self.analysis.screening.overrules).get(name):
            return False
        fields, rows = self.screening.fields, self.split.train
        if name not in fields.index:
            frame = self.prepared.frame[[name, self.target]].take(rows)
            fields = self._screen_fields(measure(frame, self.target, self.split.get_groups(rows), False)).fields
        return fields.at[name, "status"] == "leak"

    def parse_policy_rule(self, condition: str) -> Expression:
        """Return `condition` parsed.

        Raises:
            DataError: It is invalid, or reads the outcome. A `FormulaError` has the position in `condition`.
        """
        expression = self.rule_matcher.parse_rule(condition)
        for node in expression.iter_nodes():
            if node.operator == "field" and (reason := self.describe_leak(str(node.value))):
                raise FormulaError(condition, node.span, reason)
        return expression

    def describe_leak(self, name: str) -> Message | None:
        """Return why no rule may read the field `name`, or None if rules may."""
        if name == self.target:
            return Message("this is the target, which is unknown when a rule is applied.")
        if name in self.outcome_fields:
            return Message("this field is part of the outcome, which is unknown when a rule is applied.")
        leaks = filter(self._is_leak, sorted(self.columns.derivation.find_dependencies([name])))
        if (leak := next(leaks, None)) is None:
            return None
        return Message(
            "{name} restates the target, so a rule on it is no evidence. "
            "If it is known before the outcome, make it an input and keep it on the Importance page.",
            name=leak,
        )

    @step(uses=["rule_matcher", "screening"], capacity=RULE_CAPACITY).as_method
    def _match_condition(self, condition: str, /) -> RuleMatch:
        try:
            expression = self.parse_policy_rule(condition)
        except DataError as error:
            return RuleMatch.from_mask(np.zeros(len(self.labels), bool), error.message)
        return RuleMatch.from_mask(self.rule_matcher.match_expression(expression))

    def match_policy_rule(self, condition: str) -> Mask:
        """Return whether `condition` hits each prepared row. Raise `DataError` if it is invalid."""
        match = self._match_condition(condition)
        if match.error:
            self.parse_policy_rule(condition)  # raises the error again, with its position
        return match.mask

    @step(uses=["_match_condition"]).as_method
    def count_unknown_rows(self, condition: str, /) -> int:
        """Return the number of prepared rows in which missing values leave `condition` neither true nor false."""
        expression = self.parse_policy_rule(condition)
        is_false = self.rule_matcher.match_expression(Expression("not", "boolean", expression.span, (expression,)))
        return int(np.count_nonzero(~is_false & ~self.match_policy_rule(condition)))

    def write_policy_condition(self, conditions: Iterable[Condition], fields: Sequence[Field]) -> str:
        """Return the text that hits the same prepared rows as `conditions`, which index `fields`."""
        conditions, frame = list(conditions), self.prepared.frame
        complete = {item.field for item in conditions if not frame[fields[item.field].name].hasnans}
        return write_conditions(conditions, fields, complete)

    # Measures

    @property
    def policy_value_column(self) -> str | None:
        """`policy.value_column`, if it is one of `summable_columns`."""
        name = self.analysis.policy.value_column
        return name if name is not None and name in self.summable_columns else None

    @step(uses=["split"])
    def _outcome_cases(self) -> dict[Part, Cases]:
        """The rows of each part, without inputs."""
        rows: dict[Part, Indices] = {"training": self.split.train, "holdout": self.split.holdout}
        rows["all"] = np.arange(len(self.labels))
        return {part: self._encode_cases(part_rows, ()) for part, part_rows in rows.items()}

    @step(uses=["_outcome_cases", "terms"])
    def policy_scale(self) -> OutcomeScale:
        """As `scale`, even if screening keeps no field."""
        return create_scale(self.terms, self._outcome_cases["training"])

    @step(uses=["split", "positive", "policy_value_column"])
    def policy_measures(self) -> RowMeasures:
        is_holdout, values = np.zeros(len(self.labels), bool), None
        is_holdout[self.split.holdout] = True
        if name := self.policy_value_column:
            values = encode_numbers(self.columns.frame[name], self.columns.fields[name])
            values = np.nan_to_num(values[self.prepared.rows])
        if self.is_regression:
            return RowMeasures(self.labels, is_holdout, values, float(self.labels.mean()))
        return RowMeasures((self.labels == self.positive).astype(np.float64), is_holdout, values)

    @step(uses=["policy_measures", "_outcome_cases"])
    def policy_populations(self) -> dict[Part, Population]:
        measures = self.policy_measures
        totals = measures.sum_rows(np.ones(len(self.labels), bool))
        return {
            part: Population(totals.select_part(part), estimate_design_effect(cases), measures.center)
            for part, cases in self._outcome_cases.items()
        }

    @step(uses=["_match_condition", "policy_measures"], capacity=RULE_CAPACITY).as_method
    def _sum_condition(self, condition: str, /) -> Totals:
        return self.policy_measures.sum_rows(self._match_condition(condition).mask)

    # A policy

    @property
    def active_policy(self) -> Policy:
        """The policy that is edited, reported and deployed. Until there is one, a policy without rules."""
        return self.analysis.policy.active_policy or Policy(name=_("Policy {number}", number=1))

    @step(uses=["_match_condition"], capacity=_POLICY_CAPACITY).as_method
    def match_policy(self, policy: Policy, /) -> PolicyMatches:
        """Return the rule of `policy` that decides each prepared row."""
        matches = [self._match_condition(rule.condition) for rule in policy.rules]
        return combine_matches(policy, matches, len(self.labels))

    @step(uses=["_sum_condition", "policy_populations"], capacity=_POLICY_CAPACITY).as_method
    def evaluate_policy(self, policy: Policy, /) -> PolicyEvidence:
        """Return the evidence of `policy`, which need not be one of the study's."""
        totals = [self._sum_condition(rule.condition) for rule in policy.rules]
        return compute_evidence(
            self.match_policy(policy),
            totals,
            self.policy_measures,
            self.policy_populations,
            self.policy_scale.has_ratio,
        )

    @property
    def policy_matches(self) -> PolicyMatches:
        return self.match_policy(self.active_policy)

    @property
    def policy_evidence(self) -> PolicyEvidence:
        """The active policy's evidence: on all rows while `policy_counts` is current."""
        return self._counted_evidence if self.policy_counts else self.evaluate_policy(self.active_policy)

    def require_valid_policy(self, policy: Policy) -> None:
        """Raise `DataError` that names the first enabled rule of `policy` that is invalid."""
        for rule in policy.enabled_rules:
            if error := self._match_condition(rule.condition).error:
                raise DataError(
                    "The rule {name} is invalid, so the policy cannot be applied. Correct or disable it. {reason}",
                    name=rule.name,
                    reason=error,
                )

    def derive_rules(self, formulas: Sequence[Formula]) -> Derivation:
        """Return what computes `formulas` from a raw table. A rule's condition gives 1, 0, or if unknown NaN."""
        return extend_derivation(self.columns, formulas, self.rule_matcher.as_of)

    @step(uses=["match_policy", "policy_measures"]).as_method
    def compare_policies(self, policy: Policy, baseline: Policy, /) -> SwapSets:
        """Return the rows whose result changes if `policy` replaces `baseline`."""
        return compute_swap_sets(self.match_policy(policy), self.match_policy(baseline), self.policy_measures)

    @property
    def swap_sets(self) -> SwapSets | None:
        """The comparison of the active policy with `policy.baseline`, if that is set."""
        if counted := self._counted_policy:
            return counted.compute_swap_sets()
        baseline = self.analysis.policy.baseline_policy
        return self.compare_policies(self.active_policy, baseline) if baseline else None

    # All rows of a sampled table

    @property
    def _baseline_matches(self) -> PolicyMatches | None:
        baseline = self.analysis.policy.baseline_policy
        return self.match_policy(baseline) if baseline else None

    @step("policy", uses=["row_source", "match_policy", "policy_measures"])
    def _policy_request(self) -> CountRequest[PolicyCounts] | None:
        """A rule's name and action change no count, and so are no input."""
        if self.row_source is None or not self.active_policy.rules:
            return None
        sides = [
            [
                (None if match.error else rule.condition, rule.enabled)
                for rule, match in zip(side.policy.rules, side.rules, strict=True)
            ]
            if side
            else []
            for side in (self.policy_matches, self._baseline_matches)
        ]
        conditions = dict.fromkeys(condition for side in sides for condition, _enabled in side if condition)
        hints = (f"hit_{index}" for index in range(len(conditions)))
        names = dict(zip(conditions, choose_unused_names(hints, map(normalize_name, self.columns.fields)), strict=True))
        policy, baseline = ([(text and names[text], is_enabled) for text, is_enabled in side] for side in sides)
        count = partial(
            count_policy,
            derivation=self.derive_rules([Formula(name=name, expression=text) for text, name in names.items()]),
            policy=policy,
            baseline=baseline,
            positive=self.positive,
            center=self.policy_measures.center,
            value_column=self.policy_value_column,
        )
        inputs = sides, self.positive, self.policy_value_column
        return CountRequest(_COUNT_NAME, PolicyCounts, self.row_source, count, inputs, capacity=_POLICY_CAPACITY)

    @property
    def policy_count_request(self) -> CountRequest[PolicyCounts] | None:
        """The request for `policy_evidence` and `swap_sets` on all rows; None without a sample or a rule."""
        return self._policy_request if self.is_sample and self.active_policy.rules else None

    def iter_count_requests(self) -> Iterator[CountRequest]:
        yield from super().iter_count_requests()
        yield from filter(None, [self.policy_count_request])

    @step("all_rows", uses=["_policy_request"])
    def _stored_policy_counts(self) -> Counted[PolicyCounts] | None:
        return self.get_count(self._policy_request)

    @property
    def policy_counts(self) -> Counted[PolicyCounts] | None:
        """The current counts behind `policy_evidence` and `swap_sets`. With None, those are of the study's own rows."""
        return self._stored_policy_counts if any(item.name == _COUNT_NAME for item in self.analysis.all_rows) else None

    def without_policy_counts(self) -> Self:
        """Return a study whose policy figures are the sample's, to compare with those of an edit."""
        counts = tuple(count for count in self.analysis.all_rows if count.name != _COUNT_NAME)
        return self if counts == self.analysis.all_rows else self.under(self.analysis.but(all_rows=counts))

    @property
    def _counted_policy(self) -> CountedPolicy | None:
        if (counted := self.policy_counts) is None or self.row_source is None:
            return None
        return CountedPolicy(counted.result, self.row_source, self.policy_matches, self._baseline_matches)

    @cached_property
    def _counted_evidence(self) -> PolicyEvidence:
        assert self._counted_policy
        return self._counted_policy.compute_evidence(self.policy_populations, self.policy_scale.has_ratio)

    # Thresholds

    def list_thresholds(self, condition: str) -> list[Threshold]:
        """Return the thresholds in `condition`, in order. Raise `DataError` if it is invalid."""
        return find_thresholds(condition, self.parse_policy_rule(condition), self.rule_matcher.kinds)

    @step(uses=["match_policy", "policy_measures"], capacity=_POLICY_CAPACITY).as_method
    def sweep_threshold(self, policy: Policy, rule_index: int, threshold_index: int, /) -> ThresholdSweep:
        """Return the effect of each position of one of `list_thresholds`, in the rule of `policy` at `rule_index`."""
        threshold = self.list_thresholds(policy.rules[rule_index].condition)[threshold_index]
        return compute_sweep(self.rule_matcher, self.match_policy(policy), rule_index, threshold, self.policy_measures)
