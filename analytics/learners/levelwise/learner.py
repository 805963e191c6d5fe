"""The base class of the levelwise methods: all of a `Learner` but the split search and the pruning rule."""

from abc import abstractmethod
from functools import cached_property, partial
from math import ceil
from threading import Lock
from typing import ClassVar, NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices, Mask
from ...core.progress import get_progress
from ...messages import Message
from ...models.conditions import build_branch_conditions
from ...models.encoding import Cases
from ...models.model import Model
from ...models.prediction import choose_classes
from ...models.regression_tree import create_tree_predictor
from ...models.tree import LEAF, Node, Tree, flatten_tree
from ..base import Fit, Learner, PruningOutcome, PruningResult, SplitCandidate, SplitEvaluation
from ..registry import Method
from ..settings import ModelSettings
from ..weights import build_loss_matrix, has_frequency_weights, round_costs, select_weighted_rows
from .binary_splits import compute_impurity
from .count_tables import CountTables, TableSplits, TrainingSample
from .grower import LevelwiseTreeBuilder, select_best_fields
from .levels import FieldLevels, bin_numeric_levels, build_levels
from .pruning import collapse_tree
from .splits import NodeSplits


class PruningPlan(NamedTuple):
    """The result of pruning to `size`, per node of the unpruned tree."""

    keep_split: Mask  # whether the node stays split, provided that its ancestors do
    measure: Message
    as_leaf: Floats
    as_subtree: Floats
    size: float
    estimated_error: float | None = None  # None: use the training error


class LevelwiseLearner(Learner):
    """A method that chooses splits from count tables.

    The public methods evaluate the cached properties under `_lock`, so concurrent callers grow the tree only once.
    """

    method: ClassVar[Method]
    use_gini: ClassVar[bool] = False  # the impurity reported for a node; otherwise entropy
    bin_count: ClassVar[int | None] = None  # bins per numeric field; None keeps every distinct value
    grows_with_costs: ClassVar[bool] = True  # whether costs and class weights affect growth
    min_weight_share: ClassVar[float] = 0.01  # of the total weight, per branch, unless `min_cases` is set

    def __init__(self, cases: Cases, settings: ModelSettings) -> None:
        super().__init__(cases, settings)
        self._lock = Lock()
        cases = self.cases
        self._used_rows, self._cases, self._weights = select_weighted_rows(cases)
        self._is_frequency = has_frequency_weights(cases)
        self._class_totals = np.bincount(self._cases.class_codes, self._weights, cases.class_count)
        self._loss = build_loss_matrix(cases, settings)
        self._growth_loss = build_loss_matrix(cases, round_costs(settings)) if self.grows_with_costs else self._loss
        self._cost_matrix = 1 - np.eye(cases.class_count) if self._growth_loss is None else self._growth_loss
        self._class_factors = self._compute_class_factors()
        self._min_weight = (settings.min_cases or self._compute_default_min_weight()) * (1 - 1e-9)

    def _compute_default_min_weight(self) -> float:
        return max(ceil(self.min_weight_share * (self.cases.table_row_count or self._class_totals.sum()) - 1e-9), 1)

    def _compute_class_factors(self) -> Floats:
        """Return each class's weight multiplier in growth: its misclassification cost, scaled to a mean of 1."""
        class_costs = self._cost_matrix.sum(axis=1)
        if self._growth_loss is None or not self.grows_with_costs or not class_costs @ self._class_totals > 0:
            return np.ones(len(class_costs))
        class_costs = np.maximum(class_costs, 1e-6 * class_costs.max())
        return class_costs * self._class_totals.sum() / (class_costs @ self._class_totals)

    @abstractmethod
    def _split_tables(self, tables: CountTables) -> TableSplits:
        """Return the best split of each of `tables`."""

    @abstractmethod
    def _get_measure_names(self) -> tuple[Message, ...]:
        """Return the name of each column of `_to_display_scores`."""

    @abstractmethod
    def _decide_pruning(self, size: float | None) -> PruningPlan:
        """Return the splits to keep at `size`, a value of `size_setting`. With None the method selects it."""

    def _compute_merits(self, scores: Floats) -> Floats:
        """Reduce `scores` [nodes, fields, measures] to [nodes, fields]. The highest positive merit splits a node."""
        return scores[..., -1]

    def _to_display_scores(self, scores: Floats) -> Floats:
        """Convert one node's `scores` [fields, measures] to the columns that `_get_measure_names` names."""
        return scores

    def _get_rejection_reason(self, merit: float) -> Message | None:
        """Return the reason that a split with `merit` is rejected; None if it is accepted."""
        return None

    @cached_property
    def _sample(self) -> TrainingSample:
        return TrainingSample(self._cases.labels, self._weights, np.empty((0, self.cases.class_count)))

    def _build_levels(self) -> FieldLevels:
        levels = build_levels(self._cases.inputs)
        return bin_numeric_levels(levels, self._weights, self.bin_count) if self.bin_count else levels

    @cached_property
    def _levels(self) -> FieldLevels:
        get_progress().report(Message("Sorting the fields"))
        return self._build_levels()

    @property
    def _builder(self) -> LevelwiseTreeBuilder:
        return LevelwiseTreeBuilder(
            self._levels, self._split_tables, self._compute_merits, self._min_weight, self.settings.max_depth
        )

    @cached_property
    def _growth_result(self) -> tuple[Tree, Floats]:
        """The unpruned tree, and the merit of each node's split."""
        tree, merits = self._grow_tree()
        return self._set_node_values(tree), merits

    def _grow_tree(self) -> tuple[Tree, Floats]:
        return self._builder.grow_tree(self._sample, partial(get_progress().report, Message("Growing the branches")))

    def _set_node_values(self, tree: Tree) -> Tree:
        """Return the grown `tree` with the values that its nodes predict."""
        return tree

    def _get_root_leaf_values(self, tree: Tree) -> Floats:
        """Return the values of `tree`, a single leaf. Smoothed shares would break a balanced tie."""
        return tree.counts / tree.counts.sum()

    def _predict_node_classes(self, tree: Tree) -> Codes:
        return choose_classes(tree.values, self._loss, int(tree.values[0].argmax()))

    def _compute_leaf_costs(self, tree: Tree) -> Floats:
        """Return [nodes, classes]: the cost of a row of each class in growth and pruning, with the node as a leaf."""
        return self._cost_matrix.T[choose_classes(tree.values, self._growth_loss, int(tree.values[0].argmax()))]

    def _compute_risks(self, tree: Tree) -> Floats:
        """Return the total misclassification cost of each node of `tree` as a leaf."""
        return (tree.counts * self._compute_leaf_costs(tree)).sum(axis=1)

    def _compute_training_error(self, tree: Tree) -> float:
        leaves = tree.find_leaves()
        return max(0.0, 1 - tree.counts[leaves, self._predict_node_classes(tree)[leaves]].sum() / tree.counts[0].sum())

    def get_unpruned_tree(self) -> Tree:
        with self._lock:
            return self._growth_result[0]

    def fit(self, size: float | None) -> Fit:
        with self._lock:
            decision = self._decide_pruning(size)
        grown_tree = self.get_unpruned_tree()
        is_split = grown_tree.field != LEAF
        tree, kept_nodes = collapse_tree(grown_tree, decision.keep_split & is_split)
        if len(kept_nodes) == 1:
            tree = tree.with_values(self._get_root_leaf_values(tree))
        outcome = np.select(
            [~is_split, decision.keep_split], [PruningOutcome.NEVER_SPLIT, PruningOutcome.KEPT], PruningOutcome.PRUNED
        )
        as_subtree = np.where(is_split, decision.as_subtree, np.nan)
        pruning = PruningResult(
            decision.measure, decision.as_leaf[kept_nodes], as_subtree[kept_nodes], outcome[kept_nodes].astype(np.int32)
        )
        error = self._compute_training_error(tree) if decision.estimated_error is None else decision.estimated_error
        target = self.cases.target
        model = Model(self.method, self.cases.fields, target, create_tree_predictor(tree, target), self._loss)
        return Fit(model, tree, pruning, decision.size, float(error))

    def _build_candidate(
        self, splits: NodeSplits, split_index: int, field: int, scores: Floats, merit: float
    ) -> SplitCandidate:
        children = slice(splits.first_child[split_index], splits.first_child[split_index + 1])
        counts, routes = splits.counts[children], splits.routes[slice(*splits.route_start[split_index:][:2])]
        leaves = [
            Node(child_counts, child_counts, upper=upper)
            for child_counts, upper in zip(counts, splits.upper[children], strict=True)
        ]
        stump = Node(
            counts[0], counts[0], field, leaves, routes=routes, missing_branch=splits.missing_branch[split_index]
        )
        branches = build_branch_conditions(flatten_tree(stump)[0], self.cases.fields, 0)
        return SplitCandidate(field, tuple(scores.tolist()), tuple(branches), counts, self._get_rejection_reason(merit))

    def _describe_branches(self, candidates: list[SplitCandidate], sample: TrainingSample) -> list[SplitCandidate]:
        """Return `candidates` with any statistics of their branches in `sample` besides the counts."""
        return candidates

    def _measure_impurity(self, sample: TrainingSample) -> tuple[Message, float]:
        """Return the name and the value of the impurity of `sample`."""
        name = Message("Gini impurity") if self.use_gini else Message("entropy")
        return name, float(compute_impurity(sample.compute_target_totals() * self._class_factors, self.use_gini))

    def _compute_node_row_weights(self, rows: Indices, fractions: Floats) -> Floats:
        """Return each training row's weight in the node that `fractions` of `rows` reach."""
        return self._weights * np.bincount(rows, fractions, len(self.cases))[self._used_rows]

    def evaluate_splits(self, rows: Indices, fractions: Floats) -> SplitEvaluation:
        weights = self._compute_node_row_weights(rows, fractions)
        with self._lock:
            builder, sample = self._builder, self._sample._replace(weights=weights)
        counts = sample.count_classes()
        candidates: list[SplitCandidate] = []
        winner = None
        if builder.can_split(sample, counts[None])[0]:
            frontier = builder.create_root_frontier(sample)
            sample = sample.standardize(frontier)
            scores = builder.score_fields(sample, frontier)
            merits, display_scores = self._compute_merits(scores)[0], self._to_display_scores(scores[0])
            best_field = int(select_best_fields(merits[None])[0])
            splittable_fields = np.flatnonzero(~np.isnan(merits))
            fields = splittable_fields[np.lexsort((-merits[splittable_fields], splittable_fields != best_field))]
            if len(fields):
                splits = builder.split_nodes(sample, frontier, np.zeros_like(fields), fields)
                for split_index, field in enumerate(fields.tolist()):
                    candidates.append(
                        self._build_candidate(splits, split_index, field, display_scores[field], merits[field])
                    )
                winner = None if best_field == LEAF or candidates[0].remark else best_field
        candidates = self._describe_branches(candidates, sample)
        return SplitEvaluation(*self._measure_impurity(sample), self._get_measure_names(), tuple(candidates), winner)
