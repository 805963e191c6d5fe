"""How the comparison of methods relates to a study's settings."""

from ..evaluation.comparison import MethodVariant
from ..learners.registry import METHODS
from .analysis import Analysis
from .model_steps import ModelSteps

MAX_QUICK_VALUES = 400_000  # training rows times fields, up to which a comparison takes a few seconds at most


def adopt_variant(analysis: Analysis, variant: MethodVariant) -> Analysis:
    """Return `analysis` with `variant` as it was compared: without boosting or a cut-off. Edits are kept."""
    return analysis.but(model=variant.apply_to_settings(analysis.model)).with_setting("evaluation.cutoff", None)


def get_adopted_variant(study: ModelSteps) -> MethodVariant | None:
    """Return the variant whose adoption would not change the model, if any."""
    is_boosted = METHODS[study.method].has_rules_and_boosting and study.settings.trials > 1
    return (
        None
        if is_boosted or study.analysis.evaluation.cutoff is not None
        else MethodVariant.from_settings(study.settings)
    )


def count_applied_edits(study: ModelSteps) -> int:
    return sum(study.edited.applied) if study.analysis.edits else 0


def get_variant_in_use(study: ModelSteps) -> MethodVariant | None:
    """Return the variant whose metrics describe the study's model, if any."""
    return None if count_applied_edits(study) else get_adopted_variant(study)


def is_comparison_included(study: ModelSteps) -> bool:
    """Return whether the page and reports show the comparison. Only the table and the stored settings decide it."""
    return study.analysis.compare_requested or is_comparison_quick(study)


def is_comparison_quick(study: ModelSteps) -> bool:
    return len(study.split.train) * len(study.fields) <= MAX_QUICK_VALUES
