"""The PMML document: its header, its data dictionary, and the model element for the predictor's kind."""

from collections.abc import Callable, Mapping
from typing import Any, Never, Protocol
from xml.etree.ElementTree import Element, indent, tostring

from ...errors import DataError
from ...models.model import Model
from ...models.predictor import Predictor
from ..writers import get_writer
from .elements import DocumentBuilder
from .expressions import INVALID_IN_XML, create_element
from .inputs import create_data_field, create_input_field
from .policy_model import PolicyModelWriter
from .requirements import describe_computed_inputs, get_derivation
from .rule_set_model import RuleSetModelWriter
from .scorecard_model import ScorecardModelWriter
from .tree_model import RegressionTreeModelWriter, TreeModelWriter


class ModelWriter(Protocol):
    """Writes one `Predictor`. Its constructor raises `DataError` for a model that PMML cannot express."""

    def build_model(self, builder: DocumentBuilder) -> Element:
        """Return the model element, such as a TreeModel."""


def _reject_ensemble(model: Model, ensemble: Predictor) -> Never:
    raise DataError("A boosted model cannot be written as PMML. Use the SQL, or train without boosting.")


# By kind; the second argument is the model's predictor.
_WRITERS: Mapping[str, Callable[[Model, Any], ModelWriter]] = frozendict(
    tree=TreeModelWriter,
    regression_tree=RegressionTreeModelWriter,
    rule_set=RuleSetModelWriter,
    scorecard=ScorecardModelWriter,
    policy=PolicyModelWriter,
    ensemble=_reject_ensemble,
)


def _create_writer(model: Model) -> ModelWriter:
    writer = get_writer(_WRITERS, model.predictor, "PMML")(model, model.predictor)
    tested, derivation = [model.fields[index] for index in model.list_tested_fields()], get_derivation(model)
    texts = [
        (field.name, "".join((*field.index_labels(), *dict(field.specification.value_labels))))
        for field in (model.target, *tested, *derivation.sources)
    ]
    for name, text in (*texts, *((formula.name, formula.expression) for formula in derivation.formulas)):
        if INVALID_IN_XML.search(name + text):
            raise DataError(
                "The name or a value of {name} holds a control character, which PMML cannot. Remove it from the table.",
                name=name,
            )
    return writer


def check_expressible(model: Model) -> None:
    """Raise `DataError` if PMML cannot express `model`."""
    _create_writer(model)
    if model.derivation:
        DocumentBuilder(model)


def to_pmml(model: Model) -> str:
    """Return `model` as a PMML 4.4 document. Raise `DataError` if PMML cannot express it."""
    writer, builder = _create_writer(model), DocumentBuilder(model)
    classes = [create_element("Value", value=name) for name in model.classes]
    target = create_data_field(model.target, not model.is_regression, classes)
    fields = [*map(create_input_field, builder.input_fields), target]
    annotations = [create_element("Annotation", str(note)) for note in describe_computed_inputs(model)]
    parts = [
        create_element("Header", [create_element("Application", name="Ponkan"), *annotations]),
        create_element("DataDictionary", fields, numberOfFields=len(fields)),
        writer.build_model(builder),
    ]
    root = create_element("PMML", parts, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    indent(root, " ")
    text = tostring(root, "unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
