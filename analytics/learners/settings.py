"""Training settings."""

from typing import Annotated, Literal

from pydantic import Field as Limits

from ..core.frozen import Frozen
from ..stats.bins.settings import FieldBins
from .registry import METHODS, Method

MAX_TERMS = 64
MAX_SCORE = 100_000

Direction = Literal["rising", "falling"]


class ModelSettings(Frozen):
    method: Method = "c50"

    # Every method
    max_depth: Annotated[int, Limits(ge=1)] | None = None
    min_cases: Annotated[int, Limits(ge=1)] | None = None  # None: the method's own default
    costs: tuple[tuple[str, str, Annotated[float, Limits(ge=0)]], ...] = ()  # (actual, predicted, cost)
    class_weight: Literal["balanced"] | tuple[tuple[str, Annotated[float, Limits(gt=0)]], ...] = ()
    exact_costs: bool = False  # for version 1 settings: grow by unrounded costs, which also turn off preset balancing

    # A study's presets
    equal_weights: bool = False  # the presets may not balance the classes
    preset_version: Literal[1, 2] = 2  # 1: only a rare class has presets; 2: C5.0's are chosen by cross-validation

    # The size controls; each method reads one
    prune_confidence: Annotated[float, Limits(ge=0, lt=1)] = 0.75  # C5.0 and textbook; higher prunes more
    max_leaves: Annotated[int, Limits(ge=1)] | None = None  # segments; None chooses by cross-validation
    alpha: Annotated[float, Limits(gt=0, le=1)] = 0.05  # CHAID
    complexity: Annotated[float, Limits(ge=0)] | None = None  # C&RT and QUEST; None chooses by cross-validation
    max_terms: Annotated[int, Limits(ge=1, le=MAX_TERMS)] | None = None  # scorecard; None chooses by cross-validation

    # C5.0
    group_categories: bool = True
    global_pruning: bool | None = None  # None: the preset, or else on
    rules: bool = False
    trials: Annotated[int, Limits(ge=1, le=100)] = 1
    winnow: bool = False

    # Scorecard
    interactions: bool = True  # whether a term may test two fields
    # (field, how the probability of the class of interest, or the predicted number, moves as the field rises)
    directions: tuple[tuple[str, Direction], ...] = ()
    forced_fields: tuple[str, ...] = ()  # each gets at least one term
    omitted_fields: tuple[str, ...] = ()  # these get none, even if they are forced
    base_score: Annotated[int, Limits(ge=-MAX_SCORE, le=MAX_SCORE)] = 600  # the points at `base_odds`
    base_odds: Annotated[float, Limits(ge=1e-6, le=1e6)] = 50  # against the class of interest
    points_to_double: Annotated[float, Limits(ge=1, le=1000)] = 20  # the points that double those odds

    @property
    def is_single_tree(self) -> bool:
        """Whether the model is one tree, not a rule set, an ensemble or a scorecard."""
        if METHODS[self.method].has_rules_and_boosting:
            return not self.rules and self.trials == 1
        return self.method != "scorecard"

    @property
    def spreads_missing(self) -> bool:
        """Whether the method sends a missing value down every branch of a test."""
        return METHODS[self.method].spreads_missing


class StudySettings(ModelSettings):
    """`ModelSettings` plus what a study derives from its other settings and its rows. Never stored."""

    missing_tests: bool = False
    short_thresholds: bool = False  # round each threshold to the shortest number that parts the same training rows
    missing_fields: tuple[int, ...] | None = None  # indices of the fields that get the test; None: chosen from the rows
    excluded_fields: tuple[str, ...] = ()  # names of unordered categorical fields that C5.0 does not split on
    event_class: int = -1  # index of the class that a scorecard's directions and points refer to
    field_bins: tuple[FieldBins, ...] = ()  # the edited bins, which a scorecard takes as they are
