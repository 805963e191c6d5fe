"""A rule set as a PMML RuleSetModel."""

from xml.etree.ElementTree import Element

from ...errors import DataError
from ...models.model import Model
from ...models.rule_set import RuleSet, get_voting_loss
from .elements import DocumentBuilder, join_predicates
from .expressions import create_element

TIE_BREAK = 1e-7  # added to the votes for the default class; votes differ by at least 0.001 or not at all


class RuleSetModelWriter:
    """The `ModelWriter` of a rule set."""

    def __init__(self, model: Model, rule_set: RuleSet) -> None:
        self._model = model
        self._rule_set = rule_set
        if get_voting_loss(model.loss) is not None:
            raise DataError(
                "PMML cannot apply costs or class weights to a rule set with more than two classes. "
                "Use the SQL, or a tree."
            )
        if model.cutoff is not None:
            raise DataError("PMML cannot apply a cut-off to a rule set. Use the SQL, or a tree.")

    def build_model(self, builder: DocumentBuilder) -> Element:
        classes, rule_set = self._model.classes, self._rule_set
        rules = [
            create_element(
                "SimpleRule",
                [join_predicates("and", [builder.create_predicate(condition) for condition in rule.conditions])],
                id=number,
                score=classes[rule.label],
                confidence=rule.confidence,
                weight=f"{rule.confidence + TIE_BREAK * (rule.label == rule_set.default):.15g}",
                recordCount=round(rule.counts.sum()),
                nbCorrect=round(rule.counts[rule.label]),
            )
            for number, rule in enumerate(rule_set.rules, 1)
        ]
        content = [
            builder.create_mining_schema(),
            create_element(
                "Output",
                [builder.create_output("prediction", "predictedValue"), builder.create_output("vote", "confidence")],
            ),
            *builder.build_transformations(),
            create_element(
                "RuleSet",
                [create_element("RuleSelectionMethod", criterion="weightedSum"), *rules],
                defaultScore=classes[rule_set.default],
                defaultConfidence=rule_set.rates[-1, rule_set.default],
            ),
        ]
        return create_element("RuleSetModel", content, functionName="classification", algorithmName=self._model.method)
