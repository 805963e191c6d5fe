"""The part of `Study` that measures stability by period."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices
from ..evaluation.stability.distributions import DistributionDrift, measure_fields, measure_score, tabulate_psi
from ..evaluation.stability.outcomes import Outcomes, OutcomeTrend, measure_outcomes
from ..evaluation.stability.performance import PerformanceTrend, measure_performance
from ..evaluation.stability.period_fields import PeriodFields, find_period_fields, find_restating_fields, read_timeline
from ..evaluation.stability.periods import Periods, divide_periods
from ..evaluation.stability.result import Stability
from ..evaluation.stability.rules import RuleCounter, RuleTrends
from ..evaluation.stability.timeline import Timeline
from ..evaluation.stability.windows import Change
from ..messages import Message
from ..models.conditions import Condition, create_row_finder
from ..policy.settings import Policy
from ..tables.preparation.rows import select_rows
from ..tables.related.local_days import has_utc_times
from .evaluation_steps import EvaluationSteps
from .policy_steps import PolicySteps
from .step import step

MAX_MODEL_RULES = 40
_CAPACITY = 3  # so that a switch between units computes each once
_STAGE = Message("Comparing the periods")


class StabilitySteps(PolicySteps, EvaluationSteps):
    # Periods

    @step(uses=["prepared"])
    def _stability_rows(self) -> Indices:
        """Indices in `columns`: the prepared rows, then those that are left out only for having no outcome."""
        is_unlabelled = self.columns.frame[self.target].isna().to_numpy()
        if is_unlabelled.any():
            is_unlabelled = is_unlabelled & select_rows(self.columns, self.analysis.preparation).kept
        return np.concatenate([self.prepared.rows, np.flatnonzero(is_unlabelled)])

    @step("partition.column", uses=["_stability_rows", "private_fields"])
    def period_fields(self) -> PeriodFields:
        """The fields that can give the period, and the suggested one."""
        return find_period_fields(
            self.columns, self._stability_rows, self.target, self.private_fields, self.analysis.partition.column
        )

    @property
    def period_field(self) -> str | None:
        """The chosen period field, or else the suggested one, if there is one."""
        return self.analysis.stability.period_field or self.period_fields.suggested

    @property
    def _period_names(self) -> tuple[str, ...]:
        settings = self.analysis.stability
        return self.period_fields.resolve_names(settings.period_field, settings.month_field)

    @property
    def utc_period_fields(self) -> tuple[str, ...]:
        """The period fields, or the sources of their formulas, whose times are in UTC for lack of a time zone."""
        columns = self.columns
        names = sorted(columns.derivation.find_dependencies(self._period_names))
        return tuple(name for name in names if has_utc_times(columns.frame[name], columns.fields[name].specification))

    @step(uses=["_stability_rows", "_period_names"])
    def _timeline(self) -> Timeline:
        return read_timeline(self.columns, self._stability_rows, self._period_names)

    @step("stability.unit", uses=["_timeline", "split"], capacity=_CAPACITY)
    def periods(self) -> Periods:
        customers = self.split.customers.codes if self.split.customers else None
        return divide_periods(self._timeline, self._period_names, self.analysis.stability.unit, customers)

    @property
    def _baseline_count(self) -> int:
        return self.periods.count_baseline_periods(self.analysis.stability.baseline_periods)

    # Outcomes and fields, which need no model

    @step(uses=["labels", "positive"])
    def _period_outcomes(self) -> Outcomes:
        labels = self.labels
        return Outcomes.from_numbers(labels) if self.is_regression else Outcomes.from_events(labels == self.positive)

    @step(uses=["periods", "_period_outcomes"], capacity=_CAPACITY)
    def _outcome_trend(self) -> OutcomeTrend:
        return measure_outcomes(self._period_outcomes, self.periods)

    @step(uses=["periods"], capacity=_CAPACITY, stage=_STAGE)
    def _restating_fields(self) -> tuple[str, ...]:
        rows, names = self._stability_rows, self._candidate_fields
        return find_restating_fields(self.columns, rows, self._timeline, self.periods, names)

    def _is_dated(self, names: Iterable[str]) -> bool:
        """Return whether one of the fields `names` is the period field or restates it."""
        return not {*self._period_names, *self._restating_fields}.isdisjoint(names)

    @step(uses=["_restating_fields", "_baseline_count"], capacity=_CAPACITY, stage=_STAGE)
    def _field_drifts(self) -> dict[str, DistributionDrift]:
        names = [name for name in self._candidate_fields if not self._is_dated([name])]
        return measure_fields(self.columns, self._stability_rows, names, self.periods, self._baseline_count)

    @step(uses=["_outcome_trend"], capacity=_CAPACITY)
    def _rule_counter(self) -> RuleCounter:
        immaturity, period_count = self._outcome_trend.immaturity, len(self.periods)
        if immaturity and immaturity.is_unlabelled:
            period_count -= len(immaturity.periods)
        return RuleCounter(self._period_outcomes, self.periods, self.split.holdout, period_count)

    def _build_stability(self, table: pd.DataFrame, changes: Iterable[Change | None], rules: RuleTrends) -> Stability:
        """Return the outcomes' and the fields' results, with the further columns in `table`, `changes` and `rules`."""
        outcomes, drifts = self._outcome_trend, self._field_drifts
        field_changes = sorted(
            (drift.change for drift in drifts.values() if drift.change), key=lambda change: -(change.psi or 0)
        )
        return Stability(
            periods=self.periods,
            baseline=self.periods.labels[: self._baseline_count],
            table=outcomes.table.join(table),
            undated=outcomes.undated,
            psi=tabulate_psi(drifts, self.periods),
            rules=rules.table,
            changes=tuple(filter(None, [*changes, outcomes.change, *field_changes, *rules.changes])),
            immaturity=outcomes.immaturity,
            restating_fields=tuple(name for name in self._restating_fields if name not in self._period_names),
        )

    # The model

    def _predict_scores(self, rows: Indices, shuffled_names: Iterable[str] = ()) -> Floats:
        """Return the scores of `rows` in `columns`, after shuffling the fields `shuffled_names` among them."""
        model = self.model
        frame = self.columns.frame[model.list_tested_names()].take(rows)
        for name in shuffled_names:
            frame[name] = frame[name].array.take(np.random.default_rng(0).permutation(len(rows)))
        return model.predict(model.encode_inputs(frame)).probabilities[:, self.positive].copy()

    @step(uses=["assessment"])
    def _row_scores(self) -> Floats:
        """The model's score for each of `_stability_rows`."""
        assessment, scores = self.assessment, np.empty(len(self._stability_rows))
        scores[assessment.judged_rows] = assessment.judged_scores
        scores[self.split.train] = assessment.training_scores  # under k-fold, these replace the folds' scores
        if len(unlabelled_rows := self._stability_rows[len(self.labels) :]):
            scores[len(self.labels) :] = self._predict_scores(unlabelled_rows)
        return scores

    @property
    def dated_model_fields(self) -> tuple[str, ...]:
        """The fields that the model tests and that are the period field or restate it."""
        return tuple(name for name in self.model.list_tested_names() if self._is_dated([name]))

    @step(uses=["_trained_model", "positive"], stage=_STAGE).as_method
    def _predict_undated_scores(self, dated_names: tuple[str, ...], /) -> Floats:
        return self._predict_scores(self._stability_rows, dated_names)

    @step(uses=["_row_scores", "_restating_fields", "_baseline_count"], capacity=_CAPACITY)
    def _score_drift(self) -> DistributionDrift:
        """A model that tests the period drifts by definition, so its score must also drift with the period shuffled."""
        periods, baseline_count = self.periods, self._baseline_count
        drift = measure_score(self._row_scores, periods, baseline_count)
        if not drift.change or not self.dated_model_fields:
            return drift
        undated = measure_score(self._predict_undated_scores(self.dated_model_fields), periods, baseline_count)
        return measure_score(self._row_scores, periods, baseline_count, undated.is_drifted)

    @step(uses=["assessment", "periods"], capacity=_CAPACITY, stage=_STAGE)
    def _performance_trend(self) -> PerformanceTrend:
        return measure_performance(self.assessment, self.split.train, self._period_outcomes, self.periods)

    def _find_rule_rows(self, conditions: Mapping[int, Sequence[Condition]]) -> dict[int, Indices]:
        """Return the prepared rows that meet each of `conditions`, by the same rule numbers."""
        parts = (
            (self.split.train, create_row_finder(self.training.inputs)),
            (self.split.holdout, create_row_finder(self.holdout.inputs)),
        )
        return {
            number: np.concatenate([rows[find_rows(items)] for rows, find_rows in parts], dtype=np.int32)
            for number, items in conditions.items()
        }

    @step(uses=["evidence"])
    def _model_rule_rows(self) -> dict[int, Indices]:
        """The prepared rows of the leading rules, and then of the largest, by rule number."""
        evidence = self.evidence
        numbers = dict.fromkeys([*evidence.leading(MAX_MODEL_RULES // 4).index, *evidence.list_rules("rows").index])
        selected = sorted(list(numbers)[:MAX_MODEL_RULES])
        return self._find_rule_rows({number: self.model.rule(number).conditions for number in selected})

    @step(uses=["_model_rule_rows", "_restating_fields"], capacity=0)
    def dated_rules(self) -> dict[int, tuple[Condition, ...]]:
        """The other conditions of each measured rule that tests the period, by rule number."""
        model, dated_names, rules = self.model, self.dated_model_fields, {}
        for number in self._model_rule_rows:
            conditions = model.rule(number).conditions
            others = tuple(item for item in conditions if model.fields[item.field].name not in dated_names)
            if len(others) < len(conditions):
                rules[number] = others
        return rules

    @property
    def _undated_conditions(self) -> dict[int, tuple[Condition, ...]]:
        """`dated_rules` without those that repeat an earlier one's conditions."""
        numbers = {conditions: number for number, conditions in reversed(self.dated_rules.items())}
        return {number: conditions for conditions, number in reversed(numbers.items())}

    @step(uses=["_model_rule_rows", "_undated_conditions"])
    def _undated_rule_rows(self) -> dict[int, Indices]:
        return self._find_rule_rows(self._undated_conditions)

    @step(uses=["dated_rules", "_undated_rule_rows", "_rule_counter"], capacity=_CAPACITY, stage=_STAGE)
    def _model_rule_trends(self) -> RuleTrends:
        counter, rule_rows = self._rule_counter, self._model_rule_rows
        # A rule fits its training rows too well. Only a random partition spreads that evenly over the periods.
        trends = counter.measure_rules(
            rule_rows, rule_rows.values(), self.dated_rules, self.analysis.partition.is_by_column
        )
        # A model that tests the period hides a rule's change by splitting the rule in two. The training rows chose
        # that split, so only the holdout can confirm it.
        undated_rows = self._undated_rule_rows
        hidden = (counter.find_holdout_change(number, rows, len(rule_rows)) for number, rows in undated_rows.items())
        changes = [change for change in trends.changes if change.name not in self.dated_rules]
        return RuleTrends(trends.table, (*changes, *filter(None, hidden)))

    @step(uses=["_field_drifts", "_score_drift", "_performance_trend", "_model_rule_trends"], capacity=0)
    def stability(self) -> Stability:
        """The model's stability by period. Raises `DataError` if there is no period field."""
        score, performance = self._score_drift, self._performance_trend
        table = performance.table.assign(score_psi=score.psi)
        return self._build_stability(table, [performance.change, score.change], self._model_rule_trends)

    # A policy

    @step(uses=["match_policy", "_rule_counter", "_field_drifts"], capacity=_CAPACITY, stage=_STAGE).as_method
    def measure_policy_stability(self, policy: Policy, /) -> Stability:
        """Return the stability of `policy` by period. Its rules are numbered from 1, with the disabled ones counted."""
        self.require_valid_policy(policy)
        matches, counter = self.match_policy(policy), self._rule_counter
        rules = {number: rule for number, rule in enumerate(policy.rules, 1) if rule.enabled}
        dated_numbers = [
            number
            for number, rule in rules.items()
            if self._is_dated(self.parse_policy_rule(rule.condition).list_fields())
        ]
        rule_rows = (np.flatnonzero(matches.rules[number - 1].mask) for number in rules)
        # A campaign selects the rows that it flags, and a credit policy the others.
        selected = counter.tabulate_rows(np.flatnonzero(matches.is_flagged == policy.is_campaign))
        columns = {"hit_rate": "selected_share", "rate": "selected_rate", "holdout_rate": "holdout_selected_rate"}
        table = selected[list(columns)].rename(columns=columns)
        return self._build_stability(table, [], counter.measure_rules(rules, rule_rows, dated_numbers))

    @property
    def policy_stability(self) -> Stability:
        """The active policy's stability by period. It trains no model."""
        return self.measure_policy_stability(self.active_policy)
