"""A trained model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from os import PathLike

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..tables.formulas.derivation import Derivation
from ..tables.new_data.field_recipe import FieldRecipe, TableLayout
from ..tables.new_data.files import FileArgument, RelatedArgument, parse_as_of
from ..tables.related.plan import RecipePlan
from ..tables.schema import Field
from .annotations import Annotations
from .conditions import Rule
from .cutoff import apply_cutoff
from .distribution import Distribution, measure_distributions
from .encoding import EncodedInputs, encode_inputs
from .formatting import RuleFormatter
from .importance import tabulate_importance
from .policy import DecisionList
from .prediction import Prediction
from .predictor import BasePredictor, Predictor
from .score_columns import tabulate_scores
from .score_distribution import measure_points
from .scorecard import Scaling, Scorecard
from .tree import Tree
from .tree_predictor import classify_nodes
lazy from ..export.dot import to_dot
lazy from ..export.model_file import save_model
lazy from ..export.pmml import to_pmml
lazy from ..export.sql import to_sql
lazy from ..tables.new_data.frames import derive_frame
lazy from .rule_listing import tabulate_lines, tabulate_rules


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable predictor with its schema and decision parameters. It holds no training row."""

    method: str  # a key of the method registry
    fields: tuple[Field, ...]
    target: Field
    predictor: Predictor
    loss: Floats | None = None  # [actual, predicted], from costs and class weights
    smoothing: float = 0.0  # the prior's weight in each probability, in rows: 1 for C5.0
    positive: int = -1  # index of the class of interest in `classes`
    cutoff: float | None = None  # predict the class of interest from this probability up; None: the method's own rule
    distributions: tuple[Distribution, ...] = ()  # of the tested fields, in the training rows
    annotations: Annotations = field(default_factory=Annotations)  # names and holdout outcomes; no prediction uses them
    derivation: Derivation = field(default_factory=Derivation)  # the formulas that the tested fields need
    recipe_plan: RecipePlan = field(default_factory=RecipePlan)  # the related tables' fields that those two need
    table_layouts: tuple[TableLayout, ...] = ()
    source_distributions: tuple[Distribution, ...] = ()  # by index in `derivation.sources`
    score_distribution: Distribution | None = None  # of a scorecard's points, in the training rows

    def __repr__(self) -> str:
        return f"Model(method={self.method!r}, target={self.target.name!r}, size={self.size})"

    @property
    def is_regression(self) -> bool:
        """Whether the target is a number."""
        return not self.target.is_categorical

    @property
    def classes(self) -> tuple[str, ...]:
        """The target's classes; none for a numeric target."""
        return self.target.categories

    @property
    def size(self) -> int:
        """The number of nonempty leaves or of rules, summed over boosting trials, or a scorecard's terms."""
        return self.predictor.size

    @property
    def first_member(self) -> BasePredictor:
        """The predictor whose rules are numbered: under boosting, the first trial's."""
        return self.predictor.members[0]

    @property
    def scorecard(self) -> Scorecard | None:
        """The predictor, if it is a scorecard."""
        return self.predictor if isinstance(self.predictor, Scorecard) else None

    @property
    def policy(self) -> DecisionList | None:
        """The predictor, if it is a policy."""
        return self.predictor if isinstance(self.predictor, DecisionList) else None

    def with_scaling(self, scaling: Scaling) -> Model:
        """Return a copy whose points, if it has any, follow `scaling` and count against the class of interest."""
        if not self.scorecard:
            return self
        return replace(self, predictor=self.scorecard.rescale(scaling, self.positive), score_distribution=None)

    def list_tested_fields(self) -> list[int]:
        """Return the sorted indices of the tested fields."""
        return sorted(self.predictor.tested_fields)

    def list_tested_names(self) -> list[str]:
        return [self.fields[index].name for index in self.list_tested_fields()]

    @property
    def field_recipe(self) -> FieldRecipe:
        return FieldRecipe(derivation=self.derivation, plan=self.recipe_plan, layouts=self.table_layouts)

    @property
    def scoring_recipe(self) -> FieldRecipe:
        """`field_recipe`, with any derived field that only outputs and action lists use."""
        return self.annotations.recipe or self.field_recipe

    def with_recipe(self, recipe: FieldRecipe) -> Model:
        """Return a copy that holds the part of `recipe` that the tested fields need."""
        recipe = recipe.restrict(self.list_tested_names())
        return replace(self, derivation=recipe.derivation, recipe_plan=recipe.plan, table_layouts=recipe.layouts)

    def list_complete_fields(self) -> list[int]:
        """Return the indices of the tested fields that had no missing value in training."""
        return [distribution.field for distribution in self.distributions if not distribution.missing]

    def with_distributions(self, training: EncodedInputs) -> Model:
        """Return a copy that holds the distributions in `training` of each tested field, and of any points."""
        return replace(
            self,
            distributions=measure_distributions(training, self.list_tested_fields()),
            score_distribution=measure_points(self.scorecard, training) if self.scorecard else None,
        )

    def encode_inputs(self, frame: pd.DataFrame) -> EncodedInputs:
        """Encode the tested columns of `frame` for `predict`. Any other field is not read, and has a slot of -1."""
        indices = self.list_tested_fields()
        tested = encode_inputs(frame, [self.fields[index] for index in indices])
        per_field = np.full((3, len(self.fields)), -1, np.int32)
        per_field[:, indices] = tested.kinds, tested.slots, tested.category_counts
        return tested._replace(kinds=per_field[0], slots=per_field[1], category_counts=per_field[2])

    def predict(self, inputs: EncodedInputs) -> Prediction:
        """Return the prediction for `inputs`, a result of `encode_inputs`, after any cut-off."""
        labels, probabilities, rules = self.predictor.predict(inputs, self.loss, self.smoothing)
        return Prediction(self._apply_cutoff(labels, probabilities), probabilities, rules)

    def _apply_cutoff(self, labels: np.ndarray, probabilities: Floats) -> np.ndarray:
        return labels if self.is_regression else apply_cutoff(labels, probabilities, self.positive, self.cutoff)

    def score(
        self,
        frame: pd.DataFrame,
        *,
        related: RelatedArgument[FileArgument | pd.DataFrame] = (),
        as_of: date | str | None = None,
        force: bool = False,
    ) -> pd.DataFrame:
        """Return each row's prediction, its confidence, the deciding rule's number, and `positive`'s probability.

        Args:
            frame: The raw rows to score. It needs only the columns that the tested fields come from, matched by name.
            related: The related tables, as DataFrames or paths: a list, matched by columns, or a mapping by name.
                They may be omitted if `frame` has their fields already.
            as_of: The as-of date of these rows, if the model has one.
            force: Score even if a related table barely matches `frame`, or does not cover the needed period.

        Returns:
            A DataFrame with the index of `frame`, and the columns prediction, confidence, rule and probability.
            For a numeric target, the columns are prediction, which is a number, and rule.
            A scorecard adds points and reason_1 to reason_3. A policy gives rule, rule_name and action instead.
            A table that the model collapses gives a row per customer, indexed by the key.
        """
        if self.derivation or self.recipe_plan.all_tables:
            frame = derive_frame(self.field_recipe, frame, related, as_of, force)
        inputs = self.encode_inputs(frame)
        return tabulate_scores(self, inputs, self.predict(inputs), frame.index)

    def predict_nodes(self, tree: Tree) -> tuple[np.ndarray, Floats]:
        """Return the label and probabilities that each node of `tree` would predict as a leaf, after any cut-off."""
        if self.is_regression:
            return tree.values[:, 0], tree.values
        labels, probabilities = classify_nodes(tree, self.loss, self.smoothing)
        return self._apply_cutoff(labels, probabilities), probabilities

    @cached_property
    def _rule_predictions(self) -> tuple[np.ndarray, Floats]:
        labels, probabilities = self.first_member.predict_rules(self.loss, self.smoothing)
        return self._apply_cutoff(labels, probabilities), probabilities

    @property
    def rule_labels(self) -> np.ndarray:
        """Per rule of the first member: the class (after any cut-off) or value of a row that matches only that rule."""
        return self._rule_predictions[0]

    @cached_property
    def _rule_getter(self) -> Callable[[int], Rule]:
        return self.first_member.create_rule_getter(self.fields, *self._rule_predictions)

    def rule(self, number: int) -> Rule:
        """Return the first member's rule with this `number`, which counts from 1."""
        return self._rule_getter(number - 1)

    @cached_property
    def numbered_rules(self) -> tuple[Rule, ...]:
        """The rules of the first member, in the order of their numbers."""
        return tuple(map(self._rule_getter, range(len(self.rule_labels))))

    def __getstate__(self) -> dict[str, object]:
        """Omit the cached properties, so that a fitted estimator can be copied and pickled."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def rules(self) -> pd.DataFrame:
        """Return a row per nonempty rule: rule, conditions, prediction, rows, confidence, lift and text.

        `rows` is the model's own training count, which includes the fractions of spread rows.
        A scorecard gives a row per line, and its base points as rule 0: rule, conditions, points, rows, rate (of the
        class of interest) or mean, and text.
        """
        if self.scorecard:
            return tabulate_lines(self.scorecard, RuleFormatter(self.fields, self.target, has_bins=True))
        formatter = RuleFormatter(self.fields, self.target, self.list_complete_fields())
        return tabulate_rules(self.numbered_rules, self.first_member.class_totals, formatter)

    def importance(self) -> pd.DataFrame:
        """Return a row per field, most used first.

        `usage` is the share of training rows whose prediction reads the field, in the trial that uses it most.
        `splits` counts the tests on it. `importance` is its share of the information that all the tests gain,
        or for a numeric target, of the variance that they explain. In a scorecard, it is its share of the variance
        of the points.
        """
        return tabulate_importance(self.fields, self.predictor.measure_fields(len(self.fields)))

    def to_sql(
        self,
        table: str,
        dialect: str = "duckdb",
        columns: Iterable[str] = (),
        *,
        related: Mapping[str, str] | None = None,
        as_of: date | str | None = None,
    ) -> str:
        """Return a SELECT that adds the columns of `score` to a table.

        Args:
            table: The table's name, optionally qualified by its schema.
            dialect: The name of the SQL dialect.
            columns: The table's column names as the database spells them, if known. The added columns avoid them.
            related: The database's table for each related table, by its name in the analysis, which is the default.
            as_of: The as-of date of the rows, if the model has one.
        """
        return to_sql(self, table, dialect, columns, related=related, as_of=parse_as_of(as_of))

    def to_pmml(self) -> str:
        """Return a PMML 4.4 document. Raise `DataError` if PMML cannot express the model."""
        return to_pmml(self)

    def to_dot(self) -> str:
        """Return the first member's tree in Graphviz's DOT language. Raise `DataError` for a rule set."""
        return to_dot(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file to `path` atomically. `load_model` reads it."""
        save_model(self, path)
