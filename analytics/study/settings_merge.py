"""Three-way merge of an analysis's settings, for changes that two tabs made to the same revision."""

from collections.abc import Callable, Hashable
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from ..all_rows.stored import merge_counts
from ..core.frozen import Frozen
from ..models.stored_conditions import RuleNote
from ..tables.settings import FieldChange
from .analysis import Analysis

# The lists that are merged item by item, and the key of an item.
_ITEM_KEYS: frozendict[str, Callable[[Any], Hashable]] = frozendict(
    {
        "preparation.changes": attrgetter("name"),
        "preparation.filters": attrgetter("field"),
        "naming.events": attrgetter("target", "value"),
        "naming.labels": attrgetter("field"),
        "screening.overrules": itemgetter(0),
        "bins.fields": attrgetter("field"),
        "model.costs": itemgetter(0, 1),
        "model.class_weight": itemgetter(0),
        "model.directions": itemgetter(0),
        "edits": attrgetter("place"),
        "rule_notes": attrgetter("place"),
    }
)
# The lists whose items are merged setting by setting, and the value of an absent item.
_EMPTY_ITEMS: frozendict[str, Callable[[Any], Frozen]] = frozendict(
    {
        "preparation.changes": lambda name: FieldChange(name=name),
        "rule_notes": lambda place: RuleNote(place=place),
    }
)
# The lists whose order matters, since an item may use earlier ones. Their items have unique names.
_ORDERED_LISTS = ("preparation.formulas", "recipe.tables", "policy.policies", "policy.policies.rules")
# The lists that are sets, whose changes never conflict.
_SETS = (
    *(f"recipe.{table}.{name}" for table in ("tables", "collapse") for name in ("added", "removed")),
    "model.forced_fields",
    "model.omitted_fields",
)
# These refer to the target's classes or its tree, so they are never combined with the other side's target.
_TARGET_PATHS = (
    "target",
    "preparation.target_cuts",
    "preparation.target_type",
    "positive",
    "screening.overrules",
    "bins.fields",
    "model.costs",
    "model.class_weight",
    "model.directions",
    "edits",
    "rule_notes",
    "evaluation.cutoff",
)


class Conflict(NamedTuple):
    path: str  # such as `model.max_depth`, or `preparation.changes.role`
    key: Hashable  # of the item, if `path` is in a list
    ours: Any
    theirs: Any


class MergeResult(NamedTuple):
    analysis: Analysis
    conflicts: list[Conflict]


def merge_settings(base: Analysis, ours: Analysis, theirs: Analysis, *, prefer_ours: bool) -> MergeResult:
    """Combine the changes from `base` to `ours` and from `base` to `theirs`. `prefer_ours` decides each conflict."""
    merger = _Merger(prefer_ours)
    base_values, our_values, their_values = (
        [side.get_setting(path) for path in _TARGET_PATHS] for side in (base, ours, theirs)
    )
    if our_values[:2] != their_values[:2] and base_values not in (our_values, their_values):
        merger.conflicts.append(Conflict("target", None, ours.target, theirs.target))
        for path, value in zip(_TARGET_PATHS, our_values if prefer_ours else their_values, strict=True):
            ours, theirs = ours.with_setting(path, value), theirs.with_setting(path, value)
    # A column of dates overrides the fixed date, so the two conflict as one setting.
    base_date, our_date, their_date = (side.recipe.as_of_column or side.recipe.as_of for side in (base, ours, theirs))
    if len({base_date, our_date, their_date}) == 3:
        merger.conflicts.append(Conflict("recipe.as_of", None, our_date, their_date))
        preferred = (ours if prefer_ours else theirs).recipe
        values = {"as_of": preferred.as_of, "as_of_column": preferred.as_of_column}
        ours, theirs = (side.but(recipe=side.recipe.but(**values)) for side in (ours, theirs))
    return MergeResult(merger.merge_value("", None, base, ours, theirs), merger.conflicts)


def list_changed_paths(before: Frozen, after: Frozen) -> list[str]:
    """Return the dotted paths of the settings that differ."""
    paths = []
    for name, value in before:
        if value != (other := getattr(after, name)):
            is_group = isinstance(value, Frozen) and type(other) is type(value)
            paths += [f"{name}.{path}" for path in list_changed_paths(value, other)] if is_group else [name]
    return paths


class _Merger:
    def __init__(self, prefer_ours: bool) -> None:
        self.prefer_ours = prefer_ours
        self.conflicts: list[Conflict] = []

    def merge_value(self, path: str, key: Hashable, base: Any, ours: Any, theirs: Any) -> Any:
        sides = base, ours, theirs
        if ours in (base, theirs):
            return theirs
        if theirs == base:
            return ours
        if all(isinstance(side, Frozen) for side in sides):
            merged = {
                name: self.merge_value(f"{path}.{name}".lstrip("."), key, *(getattr(side, name) for side in sides))
                for name in type(base).model_fields
            }
            return base.but(**merged)
        if key is None and path in _ITEM_KEYS and all(isinstance(side, tuple) for side in sides):
            return self._merge_list(path, *sides)
        if path in _ORDERED_LISTS and all(isinstance(side, tuple) for side in sides):
            return self._merge_ordered_list(path, *sides)
        if path == "all_rows":
            return merge_counts(*sides)
        if path in _SETS:
            return tuple(
                item for item in dict.fromkeys((*theirs, *ours)) if item not in base or item in set(ours) & set(theirs)
            )
        self.conflicts.append(Conflict(path, key, ours, theirs))
        return ours if self.prefer_ours else theirs

    def _merge_list(self, path: str, base: tuple, ours: tuple, theirs: tuple) -> tuple:
        """Their items keep their order, and are followed by the items that our side changed."""
        get_key, merged = _ITEM_KEYS[path], theirs
        for key in dict.fromkeys(map(get_key, (*base, *ours))):
            groups = [tuple(item for item in side if get_key(item) == key) for side in (base, ours, theirs)]
            if path in _EMPTY_ITEMS:
                empty = _EMPTY_ITEMS[path](key)
                item = self.merge_value(path, key, *(group[-1] if group else empty for group in groups))
                items = () if item == empty else (item,)
            else:
                items = self.merge_value(path, key, *groups)
            if items != groups[2]:
                merged = (*(item for item in merged if get_key(item) != key), *items)
        return merged

    def _merge_ordered_list(self, path: str, *sides: tuple) -> tuple:
        base, ours, theirs = ({item.name: item for item in side} for side in sides)
        items = (
            self.merge_value(path, name, base.get(name), ours.get(name), theirs.get(name))
            for name in _merge_order(list(base), list(ours), list(theirs))
        )
        return tuple(item for item in items if item is not None)


def _merge_order(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """Return the names of both sides: in our order if we moved any, else in theirs.

    A name that only the other side has goes before the first name that follows it there.
    """
    has_moved = [name for name in ours if name in base] != [name for name in base if name in ours]
    merged, other = (list(ours), theirs) if has_moved else (list(theirs), ours)
    for index, name in enumerate(other):
        if name not in merged:
            positions = [merged.index(later) for later in other[index + 1 :] if later in merged]
            merged.insert(min(positions, default=len(merged)), name)
    return merged
