"""The interface of a model kind's SQL writer, and the steps that all kinds share: class selection and the cut-off."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...core.arrays import Floats
from ...models.model import Model
from ...models.prediction import MIN_VOTE_MARGIN, TIE_TOLERANCE
from ...models.predictor import Predictor
from ...sql.expressions import add_parentheses, build_case, build_lookup, build_maximum, build_sum
from ...sql.query import INTEGER
from ..writers import get_writer
from .conditions import ConditionWriter
from .field_reader import FieldReader
from .inputs import DERIVED_INPUT_STEP

NO_RULE = "NULLIF(0, 0)"  # an integer NULL in every dialect

# Each step may read the earlier ones. `ScoreBuilder.define_class` uses three consecutive steps.
SUM_STEP = DERIVED_INPUT_STEP + 1
CLASS_STEP = SUM_STEP + 1
MEMBER_VOTE_STEP = CLASS_STEP + 3
VOTE_TOTAL_STEP = MEMBER_VOTE_STEP + 1
ENSEMBLE_CLASS_STEP = VOTE_TOTAL_STEP + 1
CONFIDENCE_STEP = ENSEMBLE_CLASS_STEP + 3
COST_STEP = CONFIDENCE_STEP + 2
CUTOFF_STEP = COST_STEP + 4

type SumWriter = Callable[[Floats], str]  # from a value per node or rule to the expression of a row's weighted sum
type ScoreWriters = Mapping[str, Callable[[ScoreBuilder, Any], ScoreWriter]]  # by kind; the argument is the predictor


class ScoreExpressions(NamedTuple):
    """An expression per score column of a model with classes."""

    prediction: str
    confidence: str
    rule: str
    probability: str


class ClassExpressions(NamedTuple):
    """The expressions for a row's class and probabilities."""

    label: str  # the class index
    confidence: str
    probabilities: list[str]  # per class


class VoteExpressions(NamedTuple):
    """The expressions for a member's `Vote`."""

    label: str
    weight: str
    rates: list[str]  # per class


class ScoreWriter(Protocol):
    """Writes one `Predictor`."""

    def write_scores(self) -> Sequence[str]:
        """Return an expression per score column of a model that has this predictor."""


class MemberScoreWriter(ScoreWriter, Protocol):
    """Writes one `BasePredictor`."""

    def write_vote(self, loss: Floats | None, prefix: str, rates_only: bool) -> VoteExpressions:
        """Return the predictor's vote under `loss`, as a member of an ensemble.

        `prefix` starts the names of its helper columns. With `rates_only`, the label and the weight are not read.
        """


class ScoreBuilder:
    """Adds the helper columns for the scores of `model` to the query of `reader`."""

    def __init__(self, model: Model, reader: FieldReader, writers: ScoreWriters) -> None:
        query = reader.query
        self.model = model
        self.conditions = ConditionWriter(reader, model.fields)
        self.define_helper = query.define_helper
        self.format_double = query.dialect.format_double
        self.class_literals = [query.dialect.quote_string(name) for name in model.classes]
        self.dialect = query.dialect
        self._writers = writers

    def create_writer(self, predictor: Predictor) -> ScoreWriter:
        return get_writer(self._writers, predictor, "SQL")(self, predictor)

    def define_probabilities(self, step: int, expressions: Sequence[str]) -> list[str]:
        pairs = zip(self.model.classes, expressions, strict=True)
        return [self.define_helper(step, f"probability {name}", expression) for name, expression in pairs]

    def define_class_sums(self, write_sum: SumWriter, values: Floats, name_hint: str) -> list[str]:
        """Define a helper column per class, for the sum of `values` [nodes or rules, classes]."""
        pairs = zip(self.model.classes, values.T, strict=True)
        return [self.define_helper(SUM_STEP, f"{name_hint} {name}", write_sum(column)) for name, column in pairs]

    def define_compact_sums(
        self, write_sum: SumWriter, values: Floats, prior: Floats, total: str, name_hint: str
    ) -> list[str]:
        """As `define_class_sums`, in less text, for sums that add up to `total` and are smoothed towards `prior`."""
        if len(self.model.classes) == 2:
            second = self.define_helper(SUM_STEP, f"{name_hint} {self.model.classes[1]}", write_sum(values[:, 1]))
            return [f"({total} - {second})", second]
        # Most entries of a smoothed rate are only a multiple of the prior, which is written once.
        prior = prior / prior.sum()
        multiples = (values[:, prior > 0] / prior[prior > 0]).min(axis=1)
        residuals = values - multiples[:, None] * prior
        base = self.define_helper(SUM_STEP, f"{name_hint} prior", write_sum(multiples))
        sums = self.define_class_sums(write_sum, np.where(residuals > 1e-15, residuals, 0), name_hint)
        return [f"({term} + {self.format_double(rate)} * {base})" for term, rate in zip(sums, prior, strict=True)]

    def define_class(
        self, shares: Sequence[str], loss: Floats | None, tie_break_class: int, step: int, prefix: str = ""
    ) -> str:
        """Define the class index that `decide` returns for these arguments, in `step` and the next two steps."""
        merits = list(shares)
        for label, costs in enumerate(() if loss is None else loss.T):
            terms = [f"{self.format_double(cost)} * {share}" for cost, share in zip(costs, shares, strict=True) if cost]
            merit = build_case([(f"{shares[label]} > 0", f"-{add_parentheses(build_sum(terms))}")], "-1e300")
            merits[label] = self.define_helper(step, f"{prefix}merit {self.model.classes[label]}", merit)
        *order, last = [tie_break_class, *(label for label in range(len(merits)) if label != tie_break_class)]
        best = merits[last]
        if len(merits) > 2:
            best = self.define_helper(step + 1, f"{prefix}best", build_maximum(merits, self.dialect))
        branches = [(f"{merits[label]} >= {best} - {TIE_TOLERANCE}", str(label)) for label in order]
        return self.define_helper(step + 2, f"{prefix}class", build_case(branches, str(last)), INTEGER)

    def define_vote(self, label: str, weight: str, rates: list[str], prefix: str) -> VoteExpressions:
        return VoteExpressions(label, self.define_helper(MEMBER_VOTE_STEP, f"{prefix}vote", weight), rates)

    def define_vote_probabilities(self, label: str, rates: list[str], loss: Floats | None) -> ClassExpressions:
        """Return `label` with the probabilities that `compute_vote_probabilities` returns for these arguments."""
        if loss is not None:
            return ClassExpressions(label, build_lookup(label, rates), rates)
        rate = self.define_helper(CONFIDENCE_STEP, "rate", build_lookup(label, rates))
        max_other = f"1 - {rate}"
        if len(rates) != 2:
            others = [build_case([(f"{label} = {index}", "0")], other) for index, other in enumerate(rates)]
            max_other = self.define_helper(CONFIDENCE_STEP, "rival", build_maximum(others, self.dialect))
        maximum = build_maximum([rate, f"{max_other} + {self.format_double(MIN_VOTE_MARGIN)}"], self.dialect)
        raised_rate = self.define_helper(CONFIDENCE_STEP + 1, "raised rate", maximum)
        scale = f"(1 - {rate} + {raised_rate})"
        numerators = (build_case([(f"{label} = {index}", raised_rate)], other) for index, other in enumerate(rates))
        return ClassExpressions(label, f"{raised_rate} / {scale}", [f"{term} / {scale}" for term in numerators])

    def build_scores(self, result: ClassExpressions, rule: str) -> ScoreExpressions:
        """Return the scores for `result` after the model's cut-off. `rule` is the deciding rule's number."""
        if self.model.cutoff is not None:
            result = self._apply_cutoff(result, self.model.cutoff)
        prediction = build_lookup(result.label, self.class_literals)
        return ScoreExpressions(prediction, result.confidence, rule, result.probabilities[self.model.positive])

    def _apply_cutoff(self, result: ClassExpressions, cutoff: float) -> ClassExpressions:
        """Return `result` with the class that `apply_cutoff` selects at `cutoff`."""
        probabilities = self.define_probabilities(CUTOFF_STEP, result.probabilities)
        positive = self.model.positive % len(probabilities)
        branches = [(f"{probabilities[positive]} >= {self.format_double(cutoff)} - {TIE_TOLERANCE}", str(positive))]
        if len(probabilities) == 2:
            best_other = str(1 - positive)
        else:
            branches.append((f"{result.label} <> {positive}", result.label))
            others = ["-1" if index == positive else name for index, name in enumerate(probabilities)]
            best_other = self.define_class(others, None, 0, CUTOFF_STEP, "other ")
        label = self.define_helper(CUTOFF_STEP + 3, "class at cutoff", build_case(branches, best_other), INTEGER)
        return ClassExpressions(label, build_lookup(label, probabilities), probabilities)
