"""Class names under scikit-learn's `cross_val_predict`, which recodes `y` and whose folds may lack a class."""

from collections.abc import Collection
from traceback import walk_stack

import numpy as np
from sklearn.model_selection import cross_val_predict

from ..tables.schema import format_label
from .settings import ModelSettings


def _find_class_names() -> dict[str, str]:
    """Return each class's name in the folds by its original name; empty outside a `cross_val_predict` on this thread.

    `fit` is told neither, so they are read from the caller's frame. Guessing from the sorted names would silently
    reverse the costs of "bad" and "good" for a user whose own `y` has 1 for bad.
    """
    for frame, _line in walk_stack(None):
        if frame.f_code is cross_val_predict.__wrapped__.__code__:
            if encoder := frame.f_locals.get("le"):
                return {format_label(name): str(code) for code, name in enumerate(encoder.classes_)}
            return {format_label(name): format_label(name) for name in set(np.ravel(frame.f_locals["y"]))}
    return {}


def adapt_to_fold(settings: ModelSettings, classes: Collection[str]) -> ModelSettings:
    """Return `settings` with costs and class weights named as in `classes`, without those of classes the fold lacks."""
    class_weights = () if settings.class_weight == "balanced" else settings.class_weight
    named = {name for *names, _value in (*settings.costs, *class_weights) for name in names}
    if not named or not named <= (renamed := _find_class_names()).keys():
        return settings
    present = {name: fold_name for name, fold_name in renamed.items() if fold_name in classes}
    costs = tuple(
        (present[actual], present[predicted], cost)
        for actual, predicted, cost in settings.costs
        if actual in present and predicted in present
    )
    class_weights = tuple((present[name], weight) for name, weight in class_weights if name in present)
    return settings.but(costs=costs, class_weight="balanced" if settings.class_weight == "balanced" else class_weights)
