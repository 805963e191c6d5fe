"""The part of `Study` that compares sizes, settings and methods."""

from ..evaluation.better_method import BetterMethod, PairedScore, find_better_method, score_rivals
from ..evaluation.comparison import METHOD_VARIANTS, Comparison, MethodVariant, cross_validate_variants
from ..evaluation.folds import Measure, choose_measure
from ..evaluation.size_curve import SizeCurve, compute_size_curve
from ..learners.base import load_learner_class
from ..learners.registry import METHODS
from ..learners.settings import ModelSettings
from .model_steps import SIZE_CAPACITY, ModelSteps
from .step import step
lazy from .diagnostics import Remedy, find_one_leaf_remedy


class ComparisonSteps(ModelSteps):
    @step("presets", "model", "positive", "screening.overrules", uses=["_trained_model"])
    def one_leaf_remedy(self) -> Remedy:
        """The cause of a tree with one leaf, and a change of settings that gives a larger one."""
        return find_one_leaf_remedy(self)

    @step(uses=["learner", "size_stops", "positive"])
    def size_curve(self) -> SizeCurve:
        return compute_size_curve(self.learner, self.size_stops, self.positive)

    @property
    def _variants(self) -> list[MethodVariant]:
        """The variants that suit the type of the target."""
        if self.is_regression:
            return [variant for variant in METHOD_VARIANTS if METHODS[variant.method].has_regression]
        has_two_classes = len(self.prepared.target.categories) == 2
        return [variant for variant in METHOD_VARIANTS if has_two_classes or not METHODS[variant.method].is_two_class]

    @property
    def _variant_settings(self) -> dict[MethodVariant, ModelSettings]:
        """The settings of each compared variant. Adopting a variant leaves them equal, and so keeps `comparison`."""
        return {variant: variant.apply_to_settings(self.resolve_settings(variant.method)) for variant in self._variants}

    @step(uses=["learning_cases", "positive", "_variant_settings"])
    def comparison(self) -> Comparison:
        return cross_validate_variants(self.learning_cases, self._variant_settings, self.positive)

    @property
    def _rival_settings(self) -> dict[MethodVariant, ModelSettings]:
        """The settings of the other methods' trees. Only a method that shares the size control sees its value."""
        default_size = {self.size_setting: getattr(ModelSettings(), self.size_setting)}
        return {
            variant: settings
            if load_learner_class(variant.method, self.is_regression).size_setting == self.size_setting
            else settings.but(**default_size)
            for variant, settings in self._variant_settings.items()
            if not variant.rules and variant.method not in (self.method, "textbook")
        }

    @property
    def _paired_measure(self) -> Measure:
        return choose_measure(self.learning_cases, [self.settings, *self._rival_settings.values()])

    @step(uses=["learning_cases", "positive", "_paired_measure", "_rival_settings"])
    def _rival_scores(self) -> dict[MethodVariant, PairedScore]:
        return score_rivals(self.learning_cases, self._rival_settings, self.positive, self._paired_measure)

    @step(uses=["_rival_scores", "settings"], capacity=SIZE_CAPACITY)
    def better_method(self) -> BetterMethod | None:
        """Another method whose tree is clearly better than that of the current settings, without edits."""
        return find_better_method(
            self.learning_cases, self.settings, self._rival_scores, self.positive, self._paired_measure
        )
