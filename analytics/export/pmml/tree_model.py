"""A tree as a PMML TreeModel."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

import numpy as np

from ...errors import DataError
from ...models.conditions import build_branch_conditions
from ...models.model import Model
from ...models.tree import SPREAD
from ...models.tree_predictor import TreePredictor
from ..missing_values import has_spreading_test
from .blending import BlendFields
from .elements import DocumentBuilder
from .expressions import apply_function, create_element, quote_text

MAX_DEPTH = 200  # XML parsers commonly stop at 256 levels
MAX_DENSE_CLASSES = 10  # with more classes, a node lists only those that it holds

# From a node and its branches' elements to its score and its content after the predicate.
type _NodeDescriber = Callable[[int, list[Element]], tuple[str, list[Element]]]


class TreeModelWriter:
    """The `ModelWriter` of a tree."""

    def __init__(self, model: Model, predictor: TreePredictor) -> None:
        self._model = model
        self._tree = tree = predictor.tree
        if len(tree.find_path(len(tree.field) - 1)) - 1 > MAX_DEPTH:
            raise DataError(
                "A tree deeper than {limit} levels cannot be read from PMML. Use the SQL, or limit the depth.",
                limit=MAX_DEPTH,
            )

    def build_model(self, builder: DocumentBuilder) -> Element:
        model, tree = self._model, self._tree
        labels, probabilities = model.predict_nodes(tree)
        is_listed = np.ones(probabilities.shape, np.bool_)
        if is_sparse := len(model.classes) > MAX_DENSE_CLASSES:
            # Smoothing gives every class a probability, so derived fields apply it to these shares.
            probabilities, is_listed = tree.values, (tree.values > 0) | (tree.counts > 0)
            is_listed[:, model.positive] = is_listed[np.arange(len(labels)), labels] = True
        needs_blend = has_spreading_test(tree) or (is_sparse and model.smoothing)
        blend = BlendFields(tree, builder) if needs_blend else None

        def describe_node(node: int, branches: list[Element]) -> tuple[str, list[Element]]:
            distributions = [
                create_element(
                    "ScoreDistribution",
                    value=model.classes[label],
                    recordCount=f"{tree.counts[node, label]:.15g}",
                    probability=probabilities[node, label],
                )
                for label in is_listed[node].nonzero()[0].tolist()
            ]
            outcomes = (
                blend.create_outcome_nodes(node) if blend and branches and tree.missing_branch[node] == SPREAD else []
            )
            return model.classes[labels[node]], [*distributions, *branches, *outcomes]

        return self._build_element(builder, "classification", self._create_outputs(builder, blend), describe_node)

    def _create_outputs(self, builder: DocumentBuilder, blend: BlendFields | None) -> list[Element]:
        model, prediction = self._model, builder.create_output("prediction", "predictedValue")
        if blend is None:
            return [
                prediction,
                builder.create_output("confidence", "probability"),
                builder.create_output("rule", "entityId"),
                builder.create_output("probability", "probability", value=model.classes[model.positive]),
            ]
        # A spread row ends at a node whose ID is not a rule number.
        node = builder.create_output("node", "entityId", isFinalResult="false")
        node_name = node.attrib["name"]
        rule = apply_function("if", apply_function("matches", node_name, quote_text(r"^\d+$")), node_name)
        confidence = blend.build_confidence(prediction.attrib["name"])
        probability = create_element("FieldRef", field=blend.probabilities[model.positive])
        return [
            prediction,
            builder.create_output("confidence", "transformedValue", [confidence]),
            node,
            builder.create_output("rule", "transformedValue", [rule]),
            builder.create_output("probability", "transformedValue", [probability]),
        ]

    def _build_element(
        self, builder: DocumentBuilder, function_name: str, outputs: list[Element], describe_node: _NodeDescriber
    ) -> Element:
        model, tree = self._model, self._tree
        rule_numbers = np.cumsum(tree.child_count == 0)

        def build_node(node: int, predicate: Element) -> Element:
            conditions = build_branch_conditions(tree, model.fields, node) if tree.child_count[node] else []
            predicates = map(builder.create_predicate, conditions)
            score, content = describe_node(node, [*map(build_node, tree.get_children(node), predicates, strict=True)])
            node_id = f"node{node}" if tree.child_count[node] else rule_numbers[node]
            row_count = f"{tree.counts[node].sum():.15g}"
            return create_element("Node", [predicate, *content], id=node_id, score=score, recordCount=row_count)

        content = [
            builder.create_mining_schema(),
            create_element("Output", outputs),
            *builder.build_transformations(),
            build_node(0, Element("True")),
        ]
        return create_element("TreeModel", content, functionName=function_name, algorithmName=model.method)


class RegressionTreeModelWriter(TreeModelWriter):
    """The `ModelWriter` of a regression tree."""

    def build_model(self, builder: DocumentBuilder) -> Element:
        means = self._tree.values[:, 0].tolist()
        outputs = [builder.create_output("prediction", "predictedValue"), builder.create_output("rule", "entityId")]
        return self._build_element(builder, "regression", outputs, lambda node, branches: (repr(means[node]), branches))
