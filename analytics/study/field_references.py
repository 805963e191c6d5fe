"""Following a field's new name, or its removal, in every setting that names a field."""

from collections.abc import Callable, Collection, Iterable, Mapping

from ..core.frozen import Frozen
from ..models.stored_conditions import NamedCondition
from ..tables.formulas.references import rename_in_formulas, rename_in_text
from .analysis import Analysis
from .target_settings import replace_target

_NAME_SETTINGS = (
    "target",
    "partition.column",
    "partition.customer_column",
    "stability.period_field",
    "stability.month_field",
    "test.first",
    "test.second",
    "policy.value_column",
    "action_list.value_column",
    "action_list.id_column",
)
# The path of a list, and the attribute of its items that names a field.
_LIST_SETTINGS = frozendict(
    {
        "preparation.changes": "name",
        "preparation.filters": "field",
        "naming.labels": "field",
        "naming.events": "target",
        "bins.fields": "field",
        "rules.totals": "column",
    }
)


def _map_names(analysis: Analysis, get_new_name: Callable[[str], str | None]) -> Analysis:
    """Apply `get_new_name` to each field name in `analysis`. Where it returns None, the setting is dropped."""

    def map_items[Item: Frozen](items: Iterable[Item], attribute: str) -> list[Item]:
        pairs = ((item, get_new_name(getattr(item, attribute))) for item in items)
        return [item.but(**{attribute: name}) for item, name in pairs if name is not None]

    def map_path(conditions: Iterable[NamedCondition]) -> list[NamedCondition]:
        return sorted(map_items(conditions, "field"), key=lambda condition: condition.field)

    def are_kept(conditions: Iterable[NamedCondition]) -> bool:
        return all(get_new_name(condition.field) is not None for condition in conditions)

    for path in _NAME_SETTINGS:
        if (name := analysis.get_setting(path)) is not None:
            analysis = analysis.with_setting(path, get_new_name(name))
    for path, attribute in _LIST_SETTINGS.items():
        analysis = analysis.with_setting(path, map_items(analysis.get_setting(path), attribute))
    for path in ("model.forced_fields", "model.omitted_fields"):
        names = map(get_new_name, analysis.get_setting(path))
        analysis = analysis.with_setting(path, [name for name in names if name is not None])
    directions = [(get_new_name(name), direction) for name, direction in analysis.model.directions]
    analysis = analysis.with_setting("model.directions", [pair for pair in directions if pair[0] is not None])
    overrules = [(get_new_name(name), is_kept) for name, is_kept in analysis.screening.overrules]
    return analysis.but(
        screening=analysis.screening.but(overrules=[pair for pair in overrules if pair[0] is not None]),
        disclosed_fields=[name for name in map(get_new_name, analysis.disclosed_fields) if name is not None],
        edits=[
            edit.but(place=map_path(edit.place), branches=map_items(edit.branches, "field"))
            for edit in analysis.edits
            if are_kept(edit.place + edit.branches)
        ],
        rule_notes=[note.but(place=map_path(note.place)) for note in analysis.rule_notes if are_kept(note.place)],
    )


def _rename_in_policies(analysis: Analysis, new_names: Mapping[str, str], field_names: Collection[str]) -> Analysis:
    policies = [
        policy.but(
            rules=[rule.but(condition=rename_in_text(rule.condition, new_names, field_names)) for rule in policy.rules]
        )
        for policy in analysis.policy.policies
    ]
    return analysis.with_setting("policy.policies", policies)


def rename_fields(analysis: Analysis, new_names: Mapping[str, str], column_names: Collection[str]) -> Analysis:
    """Return `analysis` with `new_names` for its fields. `column_names` are the table's, before the renaming."""
    if not (new_names := {old: new for old, new in new_names.items() if old != new}):
        return analysis
    analysis = forget_fields(analysis, set(new_names.values()).difference(new_names))
    formula_names = (formula.name for formula in analysis.preparation.formulas)
    analysis = _rename_in_policies(analysis, new_names, {*column_names, *formula_names})
    formulas = rename_in_formulas(analysis.preparation.formulas, new_names, column_names)
    return _map_names(analysis, lambda name: new_names.get(name, name)).with_setting("preparation.formulas", formulas)


def forget_fields(analysis: Analysis, names: Collection[str]) -> Analysis:
    """Return `analysis` without the settings of the fields `names`, which no longer exist.

    A policy keeps its rules on them, which become invalid: dropping one would change the policy unnoticed.
    """
    if not names:
        return analysis
    if analysis.target in names:
        analysis = replace_target(analysis, None)
    if analysis.stability.period_field in names:
        analysis = analysis.but(stability=analysis.stability.with_period_field(None))
    if analysis.partition.column in names:
        analysis = analysis.but(partition=analysis.partition.without_column())
    return _map_names(analysis, lambda name: None if name in names else name)
