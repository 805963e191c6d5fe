"""The part of `Study` that prepares the model and the active policy for use on other rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats, Indices
from ..errors import DataError
from ..evaluation.calibration import UnseenRows, calibrate_scores
from ..evaluation.rule_evidence import MIN_HOLDOUT_ROWS, Mark
from ..models.annotations import Annotations, Calibration
from ..models.model import Model
from ..models.node_paths import to_node_path
from ..models.policy import POLICY_METHOD, DecisionList, DeployedRule
from ..models.score_columns import choose_unused_names
from ..policy.decisions import NO_RULE
from ..tables.new_data.field_recipe import FieldRecipe
from ..tables.schema import Field
from ..tables.settings import Formula
from ..tables.values.alignment import normalize_name
from .evaluation_steps import EvaluationSteps
from .policy_steps import PolicySteps
from .step import step

_ANNOTATED_SETTINGS = ("naming", "action_list.id_column", "action_list.value_column")


class AnnotationSteps(PolicySteps, EvaluationSteps):
    @property
    def _value_field(self) -> Field | None:
        if (name := self.analysis.action_list.value_column) is None:
            return None
        field = self.columns.fields.get(name)
        return field if field and field.kind == "number" else Field(name=name, kind="number")

    @property
    def _customer_column(self) -> str | None:
        return self.split.customers.column if self.split.customers else None

    @property
    def list_columns(self) -> list[str]:
        """The action list's value and ID columns, as far as they are chosen."""
        return list(filter(None, (self.analysis.action_list.value_column, self.analysis.action_list.id_column)))

    def _build_scoring_recipe(self, model: Model, recipe: FieldRecipe) -> FieldRecipe | None:
        """Return the part of `recipe` for `model` and its action lists, if it exceeds the model's own.

        It omits a formula that reads a private field, since the consent for a model file covers tested fields only.
        """
        names = [
            name
            for name in (*self.list_columns, self.target)
            if name not in recipe.derivation.names
            or self.private_fields.isdisjoint(recipe.derivation.find_dependencies([name]))
        ]
        names = [name for name in names if name != self.target or name in recipe.derivation.names]
        extended = recipe.restrict([*model.list_tested_names(), *names, *recipe.collapsed_columns])
        return None if extended == model.field_recipe else extended

    def _annotate_model(self, model: Model, recipe: FieldRecipe, annotations: Annotations) -> Model:
        """Return `model` with `annotations`, and with those that `_ANNOTATED_SETTINGS` give."""
        naming, value_field = self.analysis.naming, self._value_field
        annotations = annotations.but(
            naming=naming.but(events=[event for event in naming.events if event.target == model.target.name]),
            id_column=self.analysis.action_list.id_column or self._customer_column,
            value_field=None if value_field and value_field.name in self.private_fields else value_field,
            recipe=self._build_scoring_recipe(model, recipe),
        )
        return replace(model, annotations=annotations)

    def _create_unseen_rows(self, rows: Indices, scores: Floats) -> UnseenRows:
        return UnseenRows(
            scores,
            self.labels[rows] if self.is_regression else self.labels[rows] == self.positive,
            self._get_case_weights(rows),
            self.split.get_groups(rows),
        )

    # The model

    @step("rule_notes", uses=["model"])
    def segment_names(self) -> dict[int, str]:
        """The names that the user has given, by rule number."""
        names = {note.place: note.name for note in self.analysis.rule_notes if note.name}
        paths = [to_node_path(rule.conditions, self.fields) for rule in self.model.numbered_rules] if names else []
        return {number: names[path] for number, path in enumerate(paths, 1) if path in names}

    @property
    def _failed_rules(self) -> list[int]:
        """The numbers of the rules that the holdout contradicts. No line of a scorecard decides a row by itself."""
        table = self.evidence.table
        return [] if self.model.scorecard else table.index[table["mark"] == Mark.FAILS].tolist()

    @step(uses=["assessment", "evidence"])
    def _calibration(self) -> Calibration | None:
        assessment, rule_rows = self.assessment, []
        if assessment.basis == "training":
            return None
        if self._failed_rules and self.model.first_member.tree:  # in a tree, a rule decides its rows' score
            rules = self.model.predict(self.holdout.inputs).rules
            rule_rows = [(number, np.flatnonzero(rules == number)) for number in self._failed_rules]
        unseen = self._create_unseen_rows(assessment.judged_rows, assessment.judged_scores)
        return calibrate_scores(unseen, assessment.basis, rule_rows)

    @step(*_ANNOTATED_SETTINGS, uses=["model", "segment_names", "_calibration", "_field_traits"])
    def annotated_model(self) -> Model:
        """`model` with the user's names and its outcomes on unseen rows. Save this one to make action lists from."""
        annotations = Annotations(
            segment_names=tuple(self.segment_names.items()),
            failed_rules=tuple(self._failed_rules),
            flag_fields=tuple(sorted(self._field_traits[1])),
            calibration=self._calibration,
        )
        return self._annotate_model(self.model, self.field_recipe, annotations)

    # The active policy

    @property
    def _deployed_rules(self) -> tuple[DeployedRule, ...]:
        numbered = [(number, rule) for number, rule in enumerate(self.active_policy.rules, 1) if rule.enabled]
        return tuple(
            DeployedRule(number, rule.name, rule.action, index) for index, (number, rule) in enumerate(numbered)
        )

    def _name_hit_fields(self, rules: Iterable[DeployedRule]) -> tuple[str, ...]:
        return choose_unused_names((f"hit_{rule.number}" for rule in rules), map(normalize_name, self.columns.fields))

    @step(uses=["_match_condition", "field_recipe", "active_policy"], capacity=0)
    def _policy_recipe(self) -> FieldRecipe:
        """`field_recipe`, with a formula for each enabled rule."""
        policy = self.active_policy
        if not policy.enabled_rules:
            raise DataError("The policy has no enabled rule, so there is nothing to apply. Add or enable a rule.")
        self.require_valid_policy(policy)
        pairs = zip(self._name_hit_fields(self._deployed_rules), policy.enabled_rules, strict=True)
        formulas = [Formula(name=name, expression=rule.condition) for name, rule in pairs]
        return self.field_recipe.but(derivation=self.derive_rules(formulas))

    def _find_policy_segments(self, rows: Indices) -> Indices:
        """Return the index of the segment of each of the prepared `rows`."""
        first_rule, numbers = self.policy_matches.first_rule[rows], [rule.number for rule in self._deployed_rules]
        return np.where(first_rule == NO_RULE, len(numbers), np.searchsorted(numbers, first_rule + 1))

    def _build_decision_list(self) -> DecisionList:
        policy, rules, cases = self.active_policy, self._deployed_rules, self._outcome_cases["training"]
        segments, means = self._find_policy_segments(self.split.train), None
        counts = np.zeros((len(rules) + 1, cases.class_count))
        np.add.at(counts, (segments, cases.class_codes), 1)
        if self.is_regression:
            means = np.full(len(counts), cases.labels.mean())
            np.divide(np.bincount(segments, cases.labels, len(counts)), counts[:, 0], means, where=counts[:, 0] > 0)
        return DecisionList(policy.name, rules, policy.default_action, counts, means)

    @step(uses=["_policy_recipe", "_outcome_cases", "positive"], capacity=2)
    def _unannotated_policy_model(self) -> Model:
        """Its first fields are the rules' formulas. The study's inputs follow, for their types in scored files."""
        hit_fields = (Field(name=name, kind="number") for name in self._name_hit_fields(self._deployed_rules))
        inputs = (Field(name=name, kind=self.prepared.fields[name].kind) for name in self.prepared.inputs)
        predictor = self._build_decision_list()
        model = Model(POLICY_METHOD, (*hit_fields, *inputs), self.prepared.target, predictor, positive=self.positive)
        model = model.with_recipe(self._policy_recipe)
        return replace(model, source_distributions=self._measure_sources(model))

    @step(*_ANNOTATED_SETTINGS, uses=["_unannotated_policy_model", "evaluate_policy", "policy_counts"])
    def policy_model(self) -> Model:
        """The active policy as a `Model`, for scoring, SQL, PMML, the model file and action lists. It trains nothing.

        Raises:
            DataError: The policy has no enabled rule, or an invalid one.
        """
        model, marks, calibration = self._unannotated_policy_model, self.policy_evidence.table["mark"], None
        failed = [index for index, rule in enumerate(self._deployed_rules, 1) if marks[rule.number - 1] == Mark.FAILS]
        if len(rows := self.split.holdout):
            segments = self._find_policy_segments(rows)
            scores = model.first_member.predict_rules(None, 0)[1][segments, model.positive]
            measured = np.flatnonzero(np.bincount(segments) >= MIN_HOLDOUT_ROWS).tolist()
            rule_rows = [(index + 1, np.flatnonzero(segments == index)) for index in measured]
            calibration = calibrate_scores(self._create_unseen_rows(rows, scores), "holdout", rule_rows)
        return self._annotate_model(
            model, self._policy_recipe, Annotations(failed_rules=tuple(failed), calibration=calibration)
        )
