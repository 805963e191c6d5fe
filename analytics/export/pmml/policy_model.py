"""A policy as a PMML RuleSetModel, in which the first rule that hits decides."""

from xml.etree.ElementTree import Element

from ...errors import DataError
from ...models.model import Model
from ...models.policy import DecisionList
from .elements import DocumentBuilder
from .expressions import INVALID_IN_XML, apply_function, create_discretization, create_element


class PolicyModelWriter:
    """The `ModelWriter` of a policy. Its predicted value is the action."""

    def __init__(self, model: Model, policy: DecisionList) -> None:
        self._policy = policy
        if any(INVALID_IN_XML.search(rule.name) for rule in policy.rules):
            raise DataError("A rule's name holds a control character, which PMML cannot. Rename the rule.")

    def _define_first_rule(self, builder: DocumentBuilder) -> str:
        """Define the number of the first rule that hits. Without one, it is above every rule's number."""
        no_rule, numbers = self._policy.rules[-1].number + 1.0, []
        for rule in self._policy.rules:
            name = builder.inputs[rule.field].name
            number = apply_function("if", apply_function("greaterThan", name, 0.0), float(rule.number), no_rule)
            numbers.append(apply_function("if", apply_function("isNotMissing", name), number, no_rule))
        return builder.define_field("first rule", apply_function("min", no_rule, *numbers))

    def build_model(self, builder: DocumentBuilder) -> Element:
        rules, first = self._policy.rules, self._define_first_rule(builder)

        def create_lookup_output(name: str, texts: list[str]) -> Element:
            bins = [(rule.number, rule.number, text) for rule, text in zip(rules, texts, strict=True)]
            return builder.create_output(name, "transformedValue", [create_discretization(first, bins)])

        outputs = [
            create_lookup_output("rule", [str(rule.number) for rule in rules]),
            create_lookup_output("rule_name", [rule.name for rule in rules]),
            builder.create_output("action", "predictedValue"),
        ]
        elements = [
            create_element(
                "SimpleRule", [builder.create_predicate(rule.hit_condition)], id=rule.number, score=rule.action
            )
            for rule in rules
        ]
        selection = create_element("RuleSelectionMethod", criterion="firstHit")
        content = [
            builder.create_mining_schema(has_target=False),
            create_element("Output", outputs),
            *builder.build_transformations(),
            create_element(
                "RuleSet", [selection, *elements], defaultScore=self._policy.default_action, defaultConfidence=1
            ),
        ]
        return create_element("RuleSetModel", content, functionName="classification", algorithmName=self._policy.kind)
