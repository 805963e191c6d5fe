"""A scorecard as a PMML Scorecard, with reason codes."""

from collections.abc import Iterator
from math import inf
from xml.etree.ElementTree import Element

from ...models.model import Model
from ...models.score_columns import REASON_COLUMNS
from ...models.scorecard import Scorecard
from ..scorecard_classes import find_class_boundary
from .elements import DocumentBuilder, join_predicates
from .expressions import apply_function, create_discretization, create_element, quote_text

_NO_REASON = "none"  # PMML requires a code for every attribute, even one that is never a reason


def _create_reason_outputs(builder: DocumentBuilder) -> Iterator[Element]:
    """Yield each rank's reason code, and that code unless it is `_NO_REASON`, which some evaluators rank too."""
    for rank, name in enumerate(REASON_COLUMNS, 1):
        yield (output := builder.create_output(f"{name} code", "reasonCode", rank=str(rank), isFinalResult="false"))
        code = output.attrib["name"]
        reason = apply_function("if", apply_function("notEqual", code, quote_text(_NO_REASON)), code)
        known_reason = apply_function("if", apply_function("isNotMissing", code), reason)
        yield builder.create_output(name, "transformedValue", [known_reason])


class ScorecardModelWriter:
    """The `ModelWriter` of a scorecard. Its predicted value is the points, or the amount of a numeric target."""

    def __init__(self, model: Model, scorecard: Scorecard) -> None:
        self._model = model
        self._scorecard = scorecard

    def build_model(self, builder: DocumentBuilder) -> Element:
        scorecard = self._scorecard
        characteristics = list(self._build_characteristics(builder)) or [
            create_element("Characteristic", [self._create_default_attribute()], baselineScore=self._get_baseline(0, 0))
        ]
        content = [
            builder.create_mining_schema(has_target=scorecard.is_regression),
            create_element("Output", [*self._create_score_outputs(builder), *_create_reason_outputs(builder)]),
            *builder.build_transformations(),
            create_element("Characteristics", characteristics),
        ]
        return create_element(
            "Scorecard",
            content,
            functionName="regression",
            algorithmName=self._model.method,
            initialScore=scorecard.to_units(scorecard.base_points),
            useReasonCodes="true",
            reasonCodeAlgorithm="pointsAbove" if scorecard.is_regression else "pointsBelow",
            baselineMethod="other",
        )

    def _get_baseline(self, points: int, index: int) -> float:
        """Return the baseline `points` of the characteristic at `index`, moved by a fraction of a point.

        Evaluators differ on an impact of 0 and on ties. The move makes the former negative, and breaks the latter.
        """
        scorecard = self._scorecard
        offset = 0.5 + index / 10 ** (len(str(len(scorecard.characteristics))) + 1)
        return float(f"{scorecard.to_units(points + offset if scorecard.is_regression else points - offset):.15g}")

    def _create_default_attribute(self, reason: str = _NO_REASON) -> Element:
        return create_element("Attribute", [Element("True")], partialScore=0, reasonCode=reason)

    def _build_characteristics(self, builder: DocumentBuilder) -> Iterator[Element]:
        model, scorecard = self._model, self._scorecard
        texts, points = scorecard.format_reasons(model.fields, model.target), scorecard.to_units(scorecard.line_points)
        codes = [
            text if impact > 0 else _NO_REASON for text, impact in zip(texts, scorecard.outcome_impacts, strict=True)
        ]
        for index, characteristic in enumerate(scorecard.characteristics):
            attributes = [
                create_element(
                    "Attribute",
                    [join_predicates("and", [*map(builder.create_predicate, line.conditions)])],
                    partialScore=points[line_index],
                    reasonCode=codes[line_index],
                )
                for line_index, line in enumerate(characteristic.lines, scorecard.line_slices[index].start)
            ]
            if characteristic.is_bonus:
                attributes.append(self._create_default_attribute(codes[len(scorecard.lines) + index]))
            names = " and ".join(model.fields[field].name for field in characteristic.fields)
            yield create_element(
                "Characteristic",
                attributes,
                name=builder.reserve_name(f"{names} points"),
                baselineScore=self._get_baseline(scorecard.baselines[index], index),
            )

    def _create_score_outputs(self, builder: DocumentBuilder) -> list[Element]:
        model, scorecard = self._model, self._scorecard
        points = builder.create_output("points", "predictedValue")
        if scorecard.is_regression:
            return [builder.create_output("prediction", "predictedValue"), points]
        points_name, (base_score, odds, points_to_double) = points.attrib["name"], map(float, scorecard.scaling)
        max_points, low_label, high_label = find_class_boundary(model, scorecard)

        def build_probability(label: int) -> Element:
            doublings = apply_function("/", apply_function("-", points_name, base_score), points_to_double)
            odds_against = apply_function("*", odds, apply_function("pow", 2.0, doublings))
            event_rate = apply_function("/", 1.0, apply_function("+", 1.0, odds_against))
            return event_rate if label == scorecard.event else apply_function("-", 1.0, event_rate)

        bins = [(-inf, max_points, model.classes[low_label]), (max_points, inf, model.classes[high_label])]
        is_low = apply_function("lessOrEqual", points_name, float(max_points))
        expressions = {
            "prediction": create_discretization(points_name, bins),
            "confidence": apply_function("if", is_low, build_probability(low_label), build_probability(high_label)),
            "probability": build_probability(model.positive % 2),
        }
        return [
            points,
            *(builder.create_output(name, "transformedValue", [item]) for name, item in expressions.items()),
        ]
