"""C5.0 as a `Learner`."""

import threading

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import get_progress
from ...messages import Message
from ...models.encoding import Cases
from ...models.ensemble import Decision, combine_members
from ...models.model import Model
from ...models.predictor import BasePredictor
from ...models.tree import Tree
from ...models.tree_predictor import TreePredictor
from ..base import Fit, Learner, PruningResult, SplitEvaluation
from ..settings import ModelSettings
from ..weights import build_loss_matrix, round_costs
from .boosting import MIN_TRIALS, train_boosted_members
from .error_estimates import with_prune_confidence
from .global_pruning import sum_leaf_estimates
from .nodes import NodeArrays
from .rule_sets import build_rule_set
from .split_evaluation import evaluate_splits
from .training import TrainingData, convert_to_unweighted_tree, prepare_training, prune_tree
from .tree_builder import grow_tree
from .value_ranks import restrict_fields
from .winnowing import select_useful_fields


class C50Learner(Learner):
    """Grows one C5.0 tree, from which `fit` derives a pruned tree, a rule set or a boosted ensemble."""

    size_setting = "prune_confidence"

    def __init__(self, cases: Cases, settings: ModelSettings) -> None:
        super().__init__(cases, settings)
        self._loss = build_loss_matrix(self.cases, settings)
        self._is_boosted = settings.trials >= MIN_TRIALS
        self._growth_lock = threading.Lock()
        self._growth_result: tuple[TrainingData, NodeArrays] | None = None

    def _grow_unpruned(self, settings: ModelSettings) -> tuple[TrainingData, NodeArrays]:
        """Return the training data for `settings`, winnowed if they say so, and its unpruned tree."""
        training = prepare_training(self.cases, settings, build_loss_matrix(self.cases, settings))
        if settings.winnow:
            get_progress().report(Message("Winnowing the fields"))
            is_useful = select_useful_fields(training)
            training = training._replace(table=restrict_fields(training.table, is_useful))
        get_progress().report(Message("Growing the tree"))
        return training, grow_tree(training.table, training.limits, training.rows)

    def _grow_for_boosting(self, loss: Floats) -> tuple[TrainingData, NodeArrays]:
        """Grow on unweighted or class-balanced rows, so that the trials do not depend on the magnitudes in `loss`."""
        if self.settings.class_weight != "balanced":
            training, nodes = self._grow_unpruned(self.settings.but(costs=(), class_weight=()))
            class_costs, majority_class = loss.sum(axis=1), nodes.counts[0].argmax()
            limits = with_prune_confidence(training.limits, ModelSettings().prune_confidence)
            # On unweighted rows the tree can prune to one leaf, which never predicts a costly minority class.
            if (
                class_costs[majority_class] == class_costs.max()
                or len(prune_tree(training, limits, nodes, training.rows).counts) > 1
            ):
                return training, nodes
        return self._grow_unpruned(self.settings.but(costs=(), class_weight="balanced"))

    def _grow_once(self) -> tuple[TrainingData, NodeArrays]:
        """Return the training data and the unpruned tree, which the first call grows."""
        with self._growth_lock:
            if self._growth_result is None:
                if self._is_boosted and self._loss is not None:
                    self._growth_result = self._grow_for_boosting(self._loss)
                else:
                    self._growth_result = self._grow_unpruned(round_costs(self.settings))
            return self._growth_result

    def list_sizes(self) -> tuple[float, ...]:
        return (0.0, 0.25, 0.5, 0.6, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99)

    def fit(self, size: float | None) -> Fit:
        confidence = self.settings.prune_confidence if size is None else size
        training, nodes = self._grow_once()
        get_progress().report(Message("Pruning the tree"))
        limits = with_prune_confidence(training.limits, confidence)
        nodes = prune_tree(training, limits, nodes, training.rows)
        tree = convert_to_unweighted_tree(training, nodes)
        members: tuple[BasePredictor, ...] = (TreePredictor(tree),)
        decision: Decision = "vote"
        if self._is_boosted:
            members = train_boosted_members(training, limits, nodes)
            if self._loss is not None and len(members) > 1:
                decision = "costs_after_vote" if training.loss is None else "costs_on_rates"
            elif self._loss is not None:  # boosting stopped early, and a single model needs its costs in training
                return C50Learner(self.cases, self.settings.but(trials=1)).fit(size)
        elif self.settings.rules:
            get_progress().report(Message("Making rules from the tree"))
            members = (build_rule_set(training, nodes, training.rows),)
        predictor = combine_members(members, decision)
        model = Model("c50", self.cases.fields, self.cases.target, predictor, self._loss, smoothing=1.0)
        records, leaves = nodes.records, tree.find_leaves()
        pruning = PruningResult(
            Message("estimated errors"),
            records["leaf_estimate"].copy(),
            records["subtree_estimate"].copy(),
            records["outcome"].astype(np.int32),
        )
        if predictor.kind != "tree":  # the estimate is of one tree's errors
            return Fit(model, tree, pruning, confidence, np.nan)
        errors = sum_leaf_estimates(tree.counts[leaves], model.predict_nodes(tree)[0][leaves], limits)
        return Fit(model, tree, pruning, confidence, errors / tree.counts[0].sum())

    def get_unpruned_tree(self) -> Tree:
        training, nodes = self._grow_once()
        return convert_to_unweighted_tree(training, nodes)

    def evaluate_splits(self, rows: Indices, fractions: Floats) -> SplitEvaluation:
        return evaluate_splits(self._grow_once()[0], rows, fractions)
