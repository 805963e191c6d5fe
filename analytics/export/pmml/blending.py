"""Derived fields that distribute a row with a missing value over the branches of a tree.

PMML's strategy for this, weightedConfidence, has no smoothing or costs, and pypmml applies it one level deep only.
"""

from functools import cached_property
from math import isinf
from xml.etree.ElementTree import Element

import numpy as np

from ...core.arrays import Floats, Mask
from ...models.conditions import Condition, build_branch_conditions
from ...models.prediction import TIE_TOLERANCE
from ...models.routing import compute_branch_fractions
from ...models.tree import Tree
from ...models.tree_predictor import compute_support, get_tie_break_class
from ..missing_values import build_spread_condition
from .elements import DocumentBuilder, create_comparison
from .expressions import Term, apply_function, create_element, flag_values


class BlendFields:
    def __init__(self, tree: Tree, builder: DocumentBuilder) -> None:
        self.tree = tree
        self.builder = builder
        self.model = builder.model
        self._define = builder.define_field
        self.node_weights = self._define_node_weights()
        classes = self.model.classes
        self.shares = [
            self._define_blend(f"share {name}", column) for name, column in zip(classes, tree.values.T, strict=True)
        ]
        self.support = self._define_blend("leaf rows", compute_support(tree))
        self.probabilities = [self._define_probability(label) for label in range(len(classes))]
        merits = {label: self._define_merit(label) for label in range(len(classes))}
        self.label = self._apply_cutoff(self._define_best("class", merits, get_tie_break_class(tree)))
        is_present = tree.sum_subtrees(tree.values * (tree.child_count == 0)[:, None]) > 0
        self.is_possible = is_present | self._find_cutoff_classes()  # [nodes, classes]

    def _find_cutoff_classes(self) -> Mask:
        """Return the classes that the cut-off can give to a row whose leaves do not hold them.

        Besides the class of interest, those are the ones whose prior exceeds that of every earlier other class.
        """
        if self.model.cutoff is None:
            return np.zeros(len(self.shares), np.bool_)
        priors = self.tree.values[0].copy()
        priors[self.model.positive] = -1
        is_candidate = np.diff(np.maximum.accumulate(priors), prepend=-1) > 0
        is_candidate[self.model.positive] = True
        return is_candidate

    def _define_probability(self, label: int) -> str:
        smoothing, share = float(self.model.smoothing), self.shares[label]
        if not smoothing:
            return share
        rows = apply_function(
            "+", apply_function("*", self.support, share), smoothing * float(self.tree.values[0, label])
        )
        probability = apply_function("/", rows, apply_function("+", self.support, smoothing))
        return self._define(f"probability {self.model.classes[label]}", probability)

    def _define_best(self, name: str, merits: dict[int, str], tie_break_class: int) -> str:
        """Define the field `name` as the class index with the highest of `merits`, with ties as in the model."""
        threshold = self._define(
            f"{name} bar", apply_function("-", apply_function("max", *merits.values(), -1e300), TIE_TOLERANCE)
        )
        # Among the classes that reach the threshold the lowest rank wins; `tie_break_class` has rank -1.
        ranks = [
            apply_function(
                "if",
                apply_function("greaterOrEqual", merit, threshold),
                -1.0 if label == tie_break_class else float(label),
                1e9,
            )
            for label, merit in merits.items()
        ]
        rank = self._define(f"{name} rank", apply_function("min", *ranks, 1e9))
        return self._define(
            name, apply_function("if", apply_function("lessThan", rank, 0.0), float(tie_break_class), rank)
        )

    def _apply_cutoff(self, label: str) -> str:
        """Return the field for the class index `label` after the model's cut-off, as `apply_cutoff` computes it."""
        if self.model.cutoff is None:
            return label
        positive = self.model.positive % len(self.probabilities)
        others = {index: name for index, name in enumerate(self.probabilities) if index != positive}
        best_other = self._define_best("other class", others, 0)
        negative_class = apply_function("if", apply_function("equal", label, float(positive)), best_other, label)
        is_positive = apply_function("greaterOrEqual", self.probabilities[positive], self.model.cutoff - TIE_TOLERANCE)
        return self._define("class at cutoff", apply_function("if", is_positive, float(positive), negative_class))

    def _define_node_weights(self) -> list[Term]:
        """Define and return, for each node, the fraction of a row that reaches it."""
        tree, fields, fractions = self.tree, self.model.fields, compute_branch_fractions(self.tree).tolist()
        weights: list[Term] = [1.0]
        for node in tree.child_count.nonzero()[0].tolist():
            spread = build_spread_condition(tree, fields, node)
            for child, branch in zip(tree.get_children(node), build_branch_conditions(tree, fields, node), strict=True):
                branch_weight = self._build_branch_weight(branch, spread, fractions[child])
                weights.append(
                    self._define(
                        f"part at node {child}",
                        apply_function("*", weights[node], branch_weight) if node else branch_weight,
                    )
                )
        return weights

    def _build_branch_weight(self, branch: Condition, spread: Condition | None, fraction: float) -> Element:
        """Return the weight that `branch` passes on: 1, 0, or `fraction` for a row that meets `spread`."""
        name = self.builder.inputs[branch.field].name
        weight: Term = 0.0
        if branch.categories:
            weight = flag_values(name, self.builder.list_raw_values(branch))
        elif branch.categories is None and branch.low < branch.high:
            weight = 1.0
            for operator, bound in (("greaterThan", branch.low), ("lessOrEqual", branch.high)):
                weight = (
                    weight if isinf(bound) else apply_function("if", apply_function(operator, name, bound), weight, 0.0)
                )
        if spread and spread.categories:
            weight = apply_function(
                "+", weight, apply_function("*", fraction, flag_values(name, self.builder.list_raw_values(spread)))
            )
        return apply_function(
            "if", apply_function("isMissing", name), fraction if spread else float(branch.or_missing), weight
        )

    def _define_blend(self, name: str, values: Floats) -> str:
        leaves = np.flatnonzero((self.tree.child_count == 0) & (values != 0)).tolist()
        terms = [apply_function("*", self.node_weights[leaf], float(values[leaf])) for leaf in leaves]
        return self._define(name, apply_function("sum", *terms) if terms else 0.0)

    @cached_property
    def _min_error_losses(self) -> Floats:
        """Per actual class, the smallest loss of a wrong prediction."""
        assert self.model.loss is not None
        return np.sort(self.model.loss, axis=1)[:, 1]  # the first is the 0 of the right prediction

    def _define_merit(self, label: int) -> str:
        """Define minus the expected loss of predicting `label`, plus a term that is the same for every class."""
        if (loss := self.model.loss) is None:
            return self.shares[label]
        # Relative to `_min_error_losses`, class weights leave one term per class, and each cost adds one.
        savings = self._min_error_losses - loss[:, label]
        terms = [apply_function("*", float(savings[actual]), self.shares[actual]) for actual in savings.nonzero()[0]]
        merit = apply_function("sum", *terms) if terms else 0.0
        is_possible = apply_function("greaterThan", self.shares[label], 0.0)
        return self._define(f"merit {self.model.classes[label]}", apply_function("if", is_possible, merit, -1e300))

    def create_outcome_nodes(self, node: int) -> list[Element]:
        """Return a Node per possible class, for the rows that the test at `node` spreads."""
        classes = self.model.classes
        return [
            create_element(
                "Node", [create_comparison(self.label, "equal", label)], id=f"node{node}-{label}", score=classes[label]
            )
            for label in self.is_possible[node].nonzero()[0].tolist()
        ]

    def build_confidence(self, prediction: str) -> Element:
        """Return the probability of the class in the output field `prediction`."""
        pairs = zip(self.model.classes, self.probabilities, strict=True)
        return apply_function(
            "sum", *(apply_function("*", flag_values(prediction, [name]), probability) for name, probability in pairs)
        )
