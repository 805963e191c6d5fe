"""The part of `Study` that searches for rules."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Mask
from ..models.encoding import Cases
from ..policy.decisions import RuleMatch, combine_matches
from ..policy.evidence import PolicyEvidence, compute_evidence
from ..policy.search.fields import list_searchable_names
from ..policy.search.outcome import SearchOutcome
from ..policy.settings import Policy, PolicyRule
from ..tables.schema import Field
from .policy_steps import PolicySteps
from .step import step
lazy from ..policy.search.engine import find_rules

_SEARCH_CAPACITY = 6


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The rules that a search found. `evidence` counts only the rows that no excluded condition hits."""

    outcome: SearchOutcome  # its conditions index `Study.searchable_fields`
    evidence: PolicyEvidence  # a rule for each of `outcome.rules`
    excluded_conditions: tuple[str, ...]

    @property
    def conditions(self) -> list[str]:
        """The text of each rule, best first."""
        return [rule.condition for rule in self.evidence.policy.rules]


class SearchSteps(PolicySteps):
    @step(uses=["screening", "private_fields"])
    def searchable_fields(self) -> tuple[Field, ...]:
        """The inputs, without IDs, leaks, private fields, near-duplicates and those that the user dropped."""
        names = list_searchable_names(self.screening.fields, self.private_fields, self.analysis.screening.overrules)
        inputs = (name for name in self.prepared.inputs if name in names and not self.describe_leak(name))
        return tuple(self.prepared.fields[name] for name in inputs)

    @step(uses=["split", "searchable_fields"])
    def _search_cases(self) -> Cases:
        return self._encode_cases(self.split.train, self.searchable_fields)

    def _measure_found_rules(self, conditions: list[str], is_remaining: Mask) -> PolicyEvidence:
        measures = self.policy_measures
        rules = tuple(PolicyRule(name=str(number), condition=text) for number, text in enumerate(conditions, 1))
        masks = [self.match_policy_rule(condition) & is_remaining for condition in conditions]
        matches = combine_matches(
            Policy(name="search", rules=rules), [RuleMatch.from_mask(mask) for mask in masks], len(is_remaining)
        )
        totals = measures.sum_rows(is_remaining)
        populations = {
            part: replace(population, total=totals.select_part(part))
            for part, population in self.policy_populations.items()
        }
        rule_totals = [measures.sum_rows(mask) for mask in masks]
        return compute_evidence(matches, rule_totals, measures, populations, self.policy_scale.has_ratio)

    @step("search", uses=["_search_cases", "rule_matcher", "policy_populations"], capacity=_SEARCH_CAPACITY).as_method
    def _search_remaining_rows(self, excluded_conditions: tuple[str, ...], /) -> SearchResult:
        is_remaining = np.ones(len(self.labels), np.bool_)
        for condition in excluded_conditions:
            is_remaining &= ~self.match_policy_rule(condition)
        cases, train = self._search_cases, self.split.train
        if excluded_conditions:
            cases = cases.take(np.flatnonzero(is_remaining[train]))
        outcomes = self.policy_measures.outcomes[train[is_remaining[train]]]
        outcome = find_rules(cases.fields, cases.inputs, outcomes, self.analysis.search, cases.groups, len(train))
        conditions = [self.write_policy_condition(rule, cases.fields) for rule in outcome.rules]
        return SearchResult(outcome, self._measure_found_rules(conditions, is_remaining), excluded_conditions)

    def search_rules(self) -> SearchResult:
        """Return the best rules on the training rows, under the settings `search`."""
        return self._search_remaining_rows(())

    def suggest_next_rules(self) -> SearchResult:
        """Return the best rules on the training rows that no enabled rule of the active policy hits.

        Raises:
            DataError: An enabled rule is invalid, so those rows are unknown.
        """
        policy = self.active_policy
        self.require_valid_policy(policy)
        return self._search_remaining_rows(tuple(sorted({rule.condition for rule in policy.enabled_rules})))
