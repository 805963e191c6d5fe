"""The entry points for training, from cases and settings."""

from ..models.encoding import Cases
from .base import Fit, Learner, load_learner_class
from .missing_tests import MissingTestLearner
from .settings import ModelSettings, StudySettings
from .short_thresholds import ShortThresholdLearner


def create_learner(cases: Cases, settings: ModelSettings) -> Learner:
    """Return the learner of `settings.method`, wrapped for the "is missing" tests and short thresholds of a study."""
    learner_class = load_learner_class(settings.method, cases.is_regression)
    if not isinstance(settings, StudySettings) or settings.method == "scorecard":  # which has both of its own
        return learner_class(cases, settings)
    learner = (MissingTestLearner if settings.missing_tests else learner_class)(cases, settings)
    return ShortThresholdLearner(learner) if settings.short_thresholds else learner


def train_model(cases: Cases, settings: ModelSettings) -> Fit:
    """Grow a model on `cases`, and prune it to the size that `settings` gives."""
    learner = create_learner(cases, settings)
    return learner.fit(getattr(settings, learner.size_setting))
