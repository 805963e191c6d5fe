"""A classification tree as a predictor.

A row blends the values and the support of the leaves that it reaches; `classify_shares` gives its class and
probabilities. In an ensemble, the weight of the tree's vote is the probability of its class, and its rates are the
blended `compute_node_rates`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..core.arrays import Codes, Floats
from ..tables.schema import Field
from .conditions import PathConditions, Rule
from .coverage import count_by_end_node, find_end_nodes
from .encoding import Cases, EncodedInputs
from .importance import FieldMeasures, compute_information
from .prediction import Prediction, choose_classes, smooth_rates
from .predictor import Coverage, FieldConverter, Vote
from .routing import add_leaf_counts, blend_leaf_values
from .tree import MIN_NODE_WEIGHT, Tree


def get_tie_break_class(tree: Tree) -> int:
    """Return the class with the largest share at the root."""
    return int(tree.values[0].argmax())


def compute_support(tree: Tree) -> Floats:
    """Return the training weight behind each node's value. An empty node has its parent's."""
    weights = tree.node_weights
    return np.where(weights >= MIN_NODE_WEIGHT, weights, weights[np.maximum(tree.compute_parents(), 0)])


def compute_node_rates(tree: Tree) -> Floats:
    """Return [nodes, classes]: the true class rates, whereas a boosted tree's values follow its trial's weights."""
    is_empty = tree.node_weights[:, None] < MIN_NODE_WEIGHT
    return smooth_rates(
        np.where(is_empty, tree.counts[np.maximum(tree.compute_parents(), 0)], tree.counts), tree.counts[0]
    )


def classify_shares(
    tree: Tree, shares: Floats, support: Floats, loss: Floats | None, smoothing: float
) -> tuple[Codes, Floats]:
    """Return the classes and probabilities for `shares` [n, classes] and `support` [n], of nodes or of rows."""
    prior, support = tree.values[0], support[:, None]
    probabilities = (support * shares + smoothing * prior) / (support + smoothing) if smoothing else shares
    return choose_classes(shares, loss, get_tie_break_class(tree)), probabilities


def classify_nodes(tree: Tree, loss: Floats | None, smoothing: float) -> tuple[Codes, Floats]:
    """Return the class and the probabilities that each node would predict as a leaf."""
    return classify_shares(tree, tree.values, compute_support(tree), loss, smoothing)


@dataclass(frozen=True, eq=False)
class TreePredictor:
    """A `BasePredictor` whose rules are the leaves of `tree`, in node order."""

    kind: ClassVar[str] = "tree"
    rules_overlap: ClassVar[bool] = False

    tree: Tree

    @property
    def members(self) -> tuple[Self]:
        return (self,)

    @property
    def size(self) -> int:
        return self.tree.count_leaves()

    @property
    def tested_fields(self) -> set[int]:
        return set(self.tree.field[self.tree.child_count > 0].tolist())

    @property
    def tie_break_class(self) -> int:
        return get_tie_break_class(self.tree)

    @property
    def class_totals(self) -> Floats:
        return self.tree.counts[0]

    @property
    def rule_counts(self) -> Floats:
        return self.tree.counts[self.tree.find_leaves()]

    @property
    def unmatched_weight(self) -> float:
        return 0.0

    def predict(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Prediction:
        tree = self.tree
        blended, end_nodes = blend_leaf_values(tree, inputs, np.column_stack([tree.values, compute_support(tree)]))
        labels, probabilities = classify_shares(tree, blended[:, :-1], blended[:, -1], loss, smoothing)
        return Prediction(labels, probabilities, self._get_rule_numbers(end_nodes))

    def _get_rule_numbers(self, end_nodes: Codes) -> Codes:
        leaves, rule_numbers = self.tree.find_leaves(), np.zeros(len(self.tree.field), np.int32)
        rule_numbers[leaves] = np.arange(1, len(leaves) + 1)
        return rule_numbers[end_nodes]

    def cast_votes(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Vote:
        tree, class_count = self.tree, len(self.class_totals)
        node_values = np.column_stack([tree.values, compute_support(tree), compute_node_rates(tree)])
        blended = blend_leaf_values(tree, inputs, node_values)[0]
        shares, support, rates = blended[:, :class_count], blended[:, class_count], blended[:, class_count + 1 :]
        labels, probabilities = classify_shares(tree, shares, support, loss, smoothing)
        return Vote(labels, probabilities[np.arange(len(labels)), labels], rates)

    def predict_rules(self, loss: Floats | None, smoothing: float) -> tuple[np.ndarray, Floats]:
        labels, probabilities = classify_nodes(self.tree, loss, smoothing)
        leaves = self.tree.find_leaves()
        return labels[leaves], probabilities[leaves]

    def create_rule_getter(
        self, fields: Sequence[Field], labels: np.ndarray, probabilities: Floats
    ) -> Callable[[int], Rule]:
        """A rule is built only on request, since a tree can be large."""
        paths, leaves = PathConditions(self.tree, fields), self.tree.find_leaves()

        def get_rule(index: int) -> Rule:
            leaf, label = int(leaves[index]), int(labels[index])
            return Rule(paths.get_conditions(leaf), label, self.tree.counts[leaf], float(probabilities[index, label]))

        return get_rule

    def count_coverage(self, cases: Cases) -> Coverage:
        node_counts = count_by_end_node(self.tree, cases)
        counts = node_counts[self.tree.find_leaves()]
        unmatched = node_counts.sum(axis=0) - counts.sum(axis=0)
        return Coverage(counts, unmatched, lambda order: counts[order].cumsum(axis=0))

    def count_arrivals(self, cases: Cases, rule_numbers: Codes) -> Floats:
        leaves, counts = self.tree.find_leaves(), np.zeros((len(self.tree.field), cases.class_count))
        is_decided, undecided = rule_numbers > 0, np.flatnonzero(rule_numbers == 0)
        np.add.at(counts, (leaves[rule_numbers[is_decided] - 1], cases.class_codes[is_decided]), 1.0)
        if len(undecided):
            add_leaf_counts(self.tree, cases.inputs.take(undecided), cases.class_codes[undecided], counts)
        return np.vstack([counts[leaves], np.zeros(cases.class_count)])

    def has_consistent_counts(self, cases: Cases, weights: Floats, tolerance: float) -> bool:
        # A row with a missing value stops above the leaves and adds fractions to them, so a leaf may hold more.
        stored = self.tree.counts
        cells = find_end_nodes(self.tree, cases.inputs) * cases.class_count + cases.class_codes
        return bool((np.bincount(cells, weights, stored.size).reshape(stored.shape) - stored).max() <= tolerance)

    def _compute_gains(self) -> Floats:
        """Return the information that each node's test gains."""
        parents, information = self.tree.compute_parents(), compute_information(self.tree.counts)
        return information - np.bincount(parents[1:], information[1:], len(parents))

    def measure_fields(self, field_count: int) -> FieldMeasures:
        tree = self.tree
        tests, parents, gains = np.flatnonzero(tree.child_count), tree.compute_parents(), self._compute_gains()
        fields, is_first = tree.field[tests], np.ones(len(tests), np.bool_)
        pending, ancestors = np.arange(len(tests)), tests.astype(np.int32)
        while len(pending):  # a row counts only at the first test of a field on its path
            ancestors = parents[ancestors]
            is_repeated = (ancestors >= 0) & (tree.field[ancestors] == fields[pending])
            is_first[pending[is_repeated]] = False
            is_pending = (ancestors > 0) & ~is_repeated
            pending, ancestors = pending[is_pending], ancestors[is_pending]
        weights = tree.node_weights
        measures = (weights[tests] / weights[0] * is_first, None, np.maximum(gains[tests], 0))
        return FieldMeasures(*(np.bincount(fields, measure, field_count).astype(np.float64) for measure in measures))

    def convert_fields(self, converter: FieldConverter) -> Self:
        return type(self)(converter.convert_tree(self.tree))
