"""The cause of a tree with one leaf, and a verified change of settings that gives a split."""

from dataclasses import dataclass, replace

from ..learners.training import train_model
from ..messages import Message
from .analysis import Analysis
from .model_steps import ModelSteps

SMALL_MIN_CASES = 2


@dataclass(frozen=True)
class Remedy:
    cause: Message
    action: Message | None = None  # None if no candidate gives a split
    changes: tuple[tuple[str, object], ...] = ()  # (setting path, value)

    def apply_changes(self, analysis: Analysis) -> Analysis:
        for path, value in self.changes:
            analysis = analysis.with_setting(path, value)
        return analysis


def find_one_leaf_remedy(study: ModelSteps) -> Remedy:
    """Return the first candidate whose settings train a tree with a split, or a remedy with no action."""
    if any(study.edited.applied):
        return Remedy(Message("You made the root a leaf."), Message("Undo all edits"), (("edits", ()),))
    for remedy in _list_candidates(study):
        if (
            len(
                train_model(study.learning_cases, study.under(remedy.apply_changes(study.analysis)).settings).tree.field
            )
            > 1
        ):
            if study.preset_search and not study.preset_search.beats_chance:
                cause = Message(
                    "In cross-validation no C5.0 tree ranked better than chance, so any split may be noise."
                )
                return replace(remedy, cause=cause, action=Message("Grow a tree anyway"))
            return remedy
    return Remedy(
        Message("None of the kept fields predicts the target. Check the dropped fields under Importance, or add data.")
    )


def _list_candidates(study: ModelSteps) -> list[Remedy]:
    settings, learner = study.settings, study.learner
    size_path = f"model.{learner.size_setting}"
    default_size, weakest_pruning = getattr(type(settings)(), learner.size_setting), learner.list_sizes()[0]
    pruning_cause = Message("The tree grew, but no branch was strong enough for the current size setting.")
    remedies = []
    if getattr(settings, learner.size_setting) != default_size:
        remedies.append(Remedy(pruning_cause, Message("Return to the usual size"), ((size_path, default_size),)))
    if (settings.min_cases or 0) > SMALL_MIN_CASES:
        cause = Message(
            "No useful split leaves {rows:,} rows in each branch, as the minimum size asks.", rows=settings.min_cases
        )
        remedies.append(Remedy(cause, Message("Allow small branches"), (("model.min_cases", SMALL_MIN_CASES),)))
    if settings.class_weight != "balanced" and not study.is_regression:
        cause = Message("One class is the majority in every group, so no split lowers the number of errors.")
        remedies.append(
            Remedy(cause, Message("Balance the classes"), (("model.class_weight", "balanced"), ("model.costs", ())))
        )
    if settings.method != "segment" and not study.is_regression:
        cause = Message("This method finds no split that changes a prediction, but groups can still differ in risk.")
        remedies.append(
            Remedy(cause, Message("Rank with risk segments"), (("model.method", "segment"), ("model.max_leaves", None)))
        )
    if study.is_regression and settings.method != "segment":
        cause = Message("This method finds no split that passes its test, but groups can still differ in their mean.")
        remedies.append(
            Remedy(cause, Message("Use segments"), (("model.method", "segment"), ("model.max_leaves", None)))
        )
    return [*remedies, Remedy(pruning_cause, Message("Prune as little as possible"), ((size_path, weakest_pruning),))]
