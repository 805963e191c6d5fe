"""The part of `Study` that evaluates the model."""

from ..evaluation.assessment import Assessment, compute_assessment
from .model_count_steps import ModelCountSteps
from .step import step
lazy from ..all_rows.score_evidence import extend_assessment
lazy from .validity import count_memorisable_customers


class EvaluationSteps(ModelCountSteps):
    @step("screening", uses=["_trained_model", "positive", "evaluation_counts"])  # each fold is screened again
    def assessment(self) -> Assessment:
        assessment = compute_assessment(self, self.analysis.partition)
        counted = self.counted_model if self.evaluation_counts else None
        return extend_assessment(counted, assessment) if counted else assessment

    @step(uses=["split"])
    def memorisable_customer_count(self) -> int:
        return count_memorisable_customers(self)
