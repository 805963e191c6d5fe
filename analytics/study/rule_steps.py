"""The part of `Study` that words and measures the rules."""

import numpy as np

from ..core.arrays import Floats
from ..evaluation.column_totals import (
    ColumnTotals,
    Contributions,
    compute_contributions,
    compute_node_totals,
    compute_rule_totals,
)
from ..evaluation.outcome_scale import OutcomeScale, create_scale
from ..evaluation.rule_evidence import Evidence
from ..models.encoding import NUMERIC
from ..models.formatting import MAX_LISTED_CATEGORIES, RuleFormatter, holds_integers
from ..tables.values.encoding import encode_numbers
from .model_count_steps import ModelCountSteps
from .step import step


class RuleSteps(ModelCountSteps):
    # Wording

    @step(uses=["training", "holdout"])
    def _field_traits(self) -> tuple[set[int], set[int], set[int]]:
        """The indices of the fields without missing values, of those with only 0 and 1, and of those with integers."""
        complete, flags, integers = set(), set(), set()
        for index, kind in enumerate(self.training.inputs.kinds):
            values = np.concatenate([self.training.inputs.get_column(index), self.holdout.inputs.get_column(index)])
            is_missing = np.isnan(values) if kind == NUMERIC else values < 0
            if not is_missing.any():
                complete.add(index)
            if kind == NUMERIC and (is_missing | (values == 0) | (values == 1)).all():
                flags.add(index)
            if holds_integers(self.fields[index], values):
                integers.add(index)
        return complete, flags, integers

    @property
    def _has_bins(self) -> bool:
        return self.method == "scorecard"

    @step(uses=["_field_traits", "terms", "_has_bins"], capacity=0)
    def wording(self) -> RuleFormatter:
        """A scorecard must state the points of every value, so its conditions omit and negate nothing."""
        complete, flags, integers = self._field_traits
        complete = set() if self._has_bins else complete
        target, terms = self.training.target, self.terms
        return RuleFormatter(
            self.fields, target, complete, flags, MAX_LISTED_CATEGORIES, terms, self._has_bins, integers
        )

    @step(uses=["training", "terms"])
    def scale(self) -> OutcomeScale:
        """The grading and wording of a rate or a mean."""
        return create_scale(self.terms, self.training)

    @property
    def offers_class_form(self) -> bool:
        """Whether a rule can conclude with a class. A scorecard's line does not decide one."""
        return not self.is_regression and not self._has_bins

    @property
    def uses_class_form(self) -> bool:
        """Whether rules conclude with a class, and not with a rate or a mean.

        By default they do for the textbook method, and for three or more classes of which none is a named event.
        """
        if not self.offers_class_form:
            return False
        if (choice := self.analysis.rules.class_form) is not None:
            return choice
        return self.method == "textbook" or (len(self.prepared.target.categories) > 2 and not self.terms.event_name)

    # Evidence

    @step(uses=["model", "holdout", "uses_class_form", "model_counts"])
    def evidence(self) -> Evidence:
        if counted := self.counted_model:
            return counted.create_evidence(self.uses_class_form)
        return Evidence(self.model, self.training, self.holdout, self.positive, self.uses_class_form)

    # Column totals

    @step(uses=["prepared", "active_totals"])
    def _total_values(self) -> Floats:
        """[totals, prepared rows]: the column of each of `active_totals`."""
        frame, fields, rows = self.columns.frame, self.columns.fields, self.prepared.rows
        values = [encode_numbers(frame[total.column], fields[total.column])[rows] for total in self.active_totals]
        return np.reshape(values, (len(values), len(rows)))

    @step(uses=["_total_values", "model", "holdout"])
    def _total_contributions(self) -> list[Contributions]:
        return [
            (cases, compute_contributions(self.active_totals, self._total_values[:, rows], self.model, cases))
            for cases, rows in ((self.training, self.split.train), (self.holdout, self.split.holdout))
        ]

    @step(uses=["_total_contributions", "tree", "model_counts"])
    def node_totals(self) -> ColumnTotals:
        """`active_totals` at each node of `tree`, over the training and holdout rows."""
        if (counted := self.counted_model) and counted.sampled.tree:
            return counted.compute_node_totals()
        return compute_node_totals(self.active_totals, self._total_contributions, self.tree)

    @step(uses=["_total_contributions", "model_counts"])
    def rule_totals(self) -> ColumnTotals:
        """`active_totals` under each rule, over the training and holdout rows. Rule n is at index n - 1."""
        if counted := self.counted_model:
            return counted.compute_rule_totals()
        return compute_rule_totals(self.active_totals, self._total_contributions, self.model)
