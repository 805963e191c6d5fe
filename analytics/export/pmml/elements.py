"""PMML elements for a model's fields and conditions."""

import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from ...models.conditions import Condition
from ...models.model import Model
from ..bounds import list_bounds
from .expressions import Namespace, create_element
from .formulas import define_formula_input, define_formulas
from .inputs import define_input
from .requirements import get_derivation, list_input_fields

_OPERATORS = frozendict(
    {">": "greaterThan", ">=": "greaterOrEqual", "<": "lessThan", "<=": "lessOrEqual", "=": "equal"}
)
_NUMBER_OUTPUTS = ("confidence", "probability", "vote", "points")
_PLAIN_IN_ARRAY = re.compile(r'[^\s"\\<>&]+')  # readers differ on escapes and spaces within an Array


def create_comparison(name: str, operator: str, value: object) -> Element:
    return create_element("SimplePredicate", field=name, operator=operator, value=value)


def join_predicates(operator: str, predicates: Sequence[Element]) -> Element:
    if len(predicates) > 1:
        return create_element("CompoundPredicate", predicates, booleanOperator=operator)
    return predicates[0] if predicates else Element("True" if operator == "and" else "False")


def _create_set_predicate(name: str, values: Sequence[str]) -> Element:
    if len(values) < 2 or not all(map(_PLAIN_IN_ARRAY.fullmatch, values)):
        return join_predicates("or", [create_comparison(name, "equal", value) for value in values])
    array = create_element("Array", " ".join(values), type="string", n=len(values))
    return create_element("SimpleSetPredicate", [array], field=name, booleanOperator="isIn")


class DocumentBuilder(Namespace):
    """Holds the input fields of the document for `model`, and creates the elements that refer to them."""

    def __init__(self, model: Model) -> None:
        self.model, self.input_fields, derivation = model, list_input_fields(model), get_derivation(model)
        super().__init__(
            [*derivation.names, *(field.name for field in (*model.fields, model.target, *self.input_fields))]
        )
        define_formulas(derivation, self)
        self.inputs = {
            index: define_formula_input(field, derivation, self)
            if (field := model.fields[index]).name in derivation.names
            else define_input(field, self)
            for index in model.list_tested_fields()
        }

    def list_raw_values(self, condition: Condition) -> list[str]:
        codes = condition.categories or frozenset()
        return [raw for raw, code in self.inputs[condition.field].codes.items() if code in codes]

    def create_predicate(self, condition: Condition) -> Element:
        name = self.inputs[condition.field].name
        options = [create_element("SimplePredicate", field=name, operator="isMissing")] if condition.or_missing else []
        if condition.categories:
            options.append(_create_set_predicate(name, self.list_raw_values(condition)))
        elif condition.categories is None and condition.low < condition.high:
            pairs = list_bounds(condition, self.model.fields[condition.field])
            bounds = [create_comparison(name, _OPERATORS[sign], bound) for sign, bound in pairs]
            options.append(
                join_predicates(
                    "and", bounds or [create_element("SimplePredicate", field=name, operator="isNotMissing")]
                )
            )
        return join_predicates("or", options)

    def create_mining_schema(self, has_target: bool = True) -> Element:
        """Return the MiningSchema. Text in a numeric field is invalid, and by default its row gets no score."""
        inputs = [create_element("MiningField", name=field.name) for field in self.input_fields]
        target = create_element("MiningField", name=self.model.target.name, usageType="target")
        return create_element("MiningSchema", [*inputs, target] if has_target else inputs)

    def build_transformations(self) -> list[Element]:
        return [create_element("LocalTransformations", self.derived_fields)] if self.derived_fields else []

    def create_output(self, name: str, feature: str, content: Iterable[Element] = (), **attributes: str) -> Element:
        is_number = name in _NUMBER_OUTPUTS or (name == "prediction" and self.model.is_regression)
        optype, data_type = ("continuous", "double") if is_number else ("categorical", "string")
        name = self.reserve_name(name)
        return create_element(
            "OutputField", content, name=name, optype=optype, dataType=data_type, feature=feature, **attributes
        )
