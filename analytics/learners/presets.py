"""The settings that a study supplies where the user has set none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Indices
from .registry import METHODS, Method
from .settings import StudySettings

MAX_RARE_SHARE = 0.25  # of an even share: one row in eight for two classes
RARE_MIN_CASES_SHARE = 0.04  # C5.0 scales it by the smaller class weight, which balancing makes about a half


def _discount_cost(cost: float, actual_count: int, predicted_count: int) -> float:
    """Return the factor on top of balancing that makes a mistake cost the larger of `cost` and the balancing ratio."""
    if not 0 < actual_count < predicted_count:
        return cost
    return min(cost, max(1.0, cost * (actual_count / predicted_count)))


@dataclass(frozen=True)
class Presets:
    """Values for unset settings. The default instance changes nothing."""

    is_balanced: bool = False
    min_cases: int | None = None
    global_pruning: bool | None = None
    weak_fields: tuple[str, ...] = ()

    def apply_to(
        self, settings: StudySettings, class_counts: dict[str, int], kept_fields: Sequence[str]
    ) -> StudySettings:
        """Return `settings` with a preset for each value that is unset.

        Args:
            settings: The user's settings.
            class_counts: The training rows of each class, by name.
            kept_fields: The fields that the user keeps, even if they are weak.
        """
        has_own_weights = settings.class_weight or settings.equal_weights or (settings.costs and settings.exact_costs)
        if self.is_balanced and not has_own_weights:
            # Dropping the balance for a small cost would make a higher cost of a miss lower the recall.
            costs = tuple(
                (actual, predicted, _discount_cost(cost, class_counts.get(actual, 0), class_counts.get(predicted, 0)))
                for actual, predicted, cost in settings.costs
            )
            settings = settings.but(class_weight="balanced", costs=costs)
        return settings.but(
            min_cases=settings.min_cases or self.min_cases,
            global_pruning=self.global_pruning if settings.global_pruning is None else settings.global_pruning,
            excluded_fields=tuple(name for name in self.weak_fields if name not in kept_fields),
        )


def get_rare_class_presets(class_counts: Indices, positive: int, method: Method) -> Presets:
    """Return the fixed presets of `method` if the class at index `positive` is rare, and otherwise empty presets."""
    row_count = int(class_counts.sum())
    if not 0 < class_counts[positive] / row_count < MAX_RARE_SHARE / np.count_nonzero(class_counts):
        return Presets()
    min_cases = max(2, round(RARE_MIN_CASES_SHARE * row_count))
    return Presets(is_balanced=True, min_cases=min_cases if METHODS[method].prunes_by_errors else None)
