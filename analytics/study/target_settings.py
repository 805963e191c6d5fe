"""The settings that belong to a target or to its classes, and what becomes of them when those change."""

from collections.abc import Callable, Iterable

from ..evaluation.settings import EvaluationSettings
from ..learners.settings import ModelSettings
from ..stats.bins.settings import BinSettings
from ..stats.settings import PairTestSettings
from ..tables.preparation.merges import find_category
from ..tables.prepare import PreparedTable
from ..tables.settings import TargetType
from .analysis import Analysis


def replace_cuts(analysis: Analysis, cuts: tuple[float, ...]) -> Analysis:
    """Band the target at `cuts`, and reset the settings that refer to its former classes."""
    if cuts == analysis.preparation.target_cuts:
        return analysis
    return reset_outcome_settings(analysis).with_setting("preparation.target_cuts", cuts)


def replace_target_type(analysis: Analysis, target_type: TargetType | None) -> Analysis:
    """Take a numeric target as `target_type`, without bands, and reset the settings that refer to its former type."""
    preparation = analysis.preparation.but(target_cuts=(), target_type=target_type)
    return (
        analysis
        if preparation == analysis.preparation
        else reset_outcome_settings(analysis).but(preparation=preparation)
    )


def reset_outcome_settings(analysis: Analysis) -> Analysis:
    """Reset the settings that refer to the target's classes or to its tree."""
    model = analysis.model
    return analysis.but(
        positive=None,
        model=model.but(costs=(), class_weight="balanced" if model.class_weight == "balanced" else (), directions=()),
        edits=(),
        rule_notes=(),
        evaluation=analysis.evaluation.but(cutoff=None, goal=None),
    )


def replace_target(analysis: Analysis, target: str | None) -> Analysis:
    """Choose `target`, and reset every setting that belongs to the former one, if `analysis` names one."""
    if analysis.target in (None, target):
        return analysis.but(target=target)
    partition, test = analysis.partition, analysis.test
    if target is not None and partition.column == target:
        partition = partition.without_column()
    if partition.customer_column == target:
        partition = partition.but(customer_column=None)
    if target is not None and target in (analysis.stability.period_field, analysis.stability.month_field):
        analysis = analysis.but(stability=analysis.stability.with_period_field(None))
    return reset_outcome_settings(analysis).but(
        target=target,
        preparation=analysis.preparation.but(target_cuts=(), target_type=None),
        partition=partition,
        screening=analysis.screening.but(overrules=()),
        bins=BinSettings(),
        test=PairTestSettings(significance=test.significance),
        evaluation=EvaluationSettings(),
        action_list=analysis.action_list.but(lowest_first=False),
    )


def rename_classes(
    model: ModelSettings, get_new_names: Callable[[str], Iterable[str]], positive: str | None
) -> ModelSettings:
    """Move each cost and class weight to the classes that `get_new_names` returns for its own.

    Where classes are merged, the value of `positive` (a former name) wins, and otherwise the largest.
    """
    costs = {
        (new_actual, new_predicted): cost
        for actual, predicted, cost in sorted(model.costs, key=lambda item: (positive in item[:2], item[2]))
        for new_actual in get_new_names(actual)
        for new_predicted in get_new_names(predicted)
        if new_actual != new_predicted
    }
    if set(model.costs) != (renamed_costs := {(*pair, cost) for pair, cost in costs.items()}):
        model = model.but(costs=sorted(renamed_costs))
    if model.class_weight == "balanced":
        return model
    weights = {
        new_name: weight
        for name, weight in sorted(model.class_weight, key=lambda item: (item[0] == positive, item[1]))
        for new_name in get_new_names(name)
    }
    return model if weights == dict(model.class_weight) else model.but(class_weight=sorted(weights.items()))


def resolve_classes(model: ModelSettings, prepared: PreparedTable, positive: str | None) -> ModelSettings:
    """Restate costs and class weights in the classes of `prepared`. A name that was never a class stays as it is."""
    unfiltered = prepared.columns.fields[prepared.target.name]

    def get_new_names(name: str) -> list[str]:
        if (category := find_category(prepared.target, name)) is not None:
            return [category]
        return [] if find_category(unfiltered, name) else [name]

    return rename_classes(model, get_new_names, positive)
