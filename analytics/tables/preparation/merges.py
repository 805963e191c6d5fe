"""Merging and ordering a field's categories. A source value is a category as it was before any merge."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from ..schema import Field
from ..settings import FieldChange

type Merges = dict[str, str]  # source value -> category. No category is also a key, so the mapping is idempotent


@dataclass(frozen=True, eq=False)
class MergedColumn:
    column: pd.Series
    field: Field
    source: pd.Series  # the column with its type and missing codes, before any merge
    spelling_merges: Merges  # applied first
    user_merges: Merges

    def get_category(self, source_value: str) -> str:
        value = self.spelling_merges.get(source_value, source_value)
        return self.user_merges.get(value, value)

    def get_source_values(self, names: Iterable[str]) -> tuple[str, ...]:
        """Replace each category in `names` by its source values. Any other name is a source value already."""
        if not self.field.merges:
            return tuple(names)
        members: dict[str, list[str]] = {}
        for value in self.source.cat.categories.tolist():
            members.setdefault(self.get_category(value), []).append(value)
        return tuple(
            dict.fromkeys(
                value for name in names for value in members.get(self.spelling_merges.get(name, name), [name])
            )
        )


def normalize_spelling(text: str) -> str:
    return "".join(text.casefold().split())


def group_spellings(labels: Sequence[str], counts: np.ndarray) -> list[list[int]]:
    """Group the indices of `labels` that differ only in case or spaces, each group in descending order of `counts`."""
    groups: dict[str, list[int]] = {}
    for index in np.argsort(-counts, kind="stable").tolist():
        groups.setdefault(normalize_spelling(labels[index]), []).append(index)
    return [group for group in groups.values() if len(group) > 1]


def count_categories(column: pd.Series) -> np.ndarray:
    """Return the row count of each category of a categorical `column`."""
    codes = column.cat.codes.to_numpy()
    return np.bincount(codes[codes >= 0], minlength=len(column.cat.categories))


def find_category(field: Field, name: str | None) -> str | None:
    """Return the category that `name` denotes: itself, the one it was merged into, or its only other spelling."""
    if name is None or name in field.categories:
        return name
    categories = {category: category for category in field.categories} | dict(field.merges)
    spelling = normalize_spelling(name)
    matches = (
        {categories[name]}
        if name in categories
        else {category for value, category in categories.items() if normalize_spelling(value) == spelling}
    )
    return matches.pop() if len(matches) == 1 and matches <= set(field.categories) else None


def resolve_merges(
    pairs: Iterable[tuple[str, str]], file_values: Collection[str], missing_codes: Collection[str] = ()
) -> Merges:
    """Apply each (category, new name) of `pairs` in turn.

    A name that is one of `file_values`, but whose own cells are missing or in another category, gets a suffix
    such as " (2)": otherwise one text would denote two things.
    """
    members: dict[str, list[str]] = {}
    merges: Merges = {}
    for old_name, new_name in pairs:
        if old_name in merges and not members.get(old_name):  # a source value moves out of its category
            members[merges[old_name]].remove(old_name)
            del merges[old_name]
        moved = members.pop(old_name, []) + ([] if old_name in merges else [old_name])
        members.setdefault(new_name, []).extend(moved)
        merges |= dict.fromkeys(moved, new_name)
    for name, values in members.items():
        if not values or (merges.get(name, name) == name and name not in missing_codes):
            continue
        if name in file_values:
            candidates = (f"{name} ({number})" for number in count(2))
            used_names = {*file_values, *merges, *merges.values(), *missing_codes}
            unique_name = next(candidate for candidate in candidates if candidate not in used_names)
            merges |= {value: unique_name for value in values if value in merges and value != name}
        elif merges.get(name) != name:
            merges.pop(name, None)  # an earlier category's name, reused
    return {value: name for value, name in merges.items() if value != name}


def _find_spelling_merges(source: pd.Series) -> Merges:
    labels = source.cat.categories.tolist()
    groups = group_spellings(labels, count_categories(source))
    return {labels[index]: labels[canonical] for canonical, *others in groups for index in others}


def _recode_categories(source: pd.Series, merges: Mapping[str, str], order: Sequence[str]) -> pd.Series:
    """Return the categorical `source` with `merges` applied, and with the categories in `order` first."""
    names = [merges.get(value, value) for value in source.cat.categories.tolist()]
    present = dict.fromkeys(names)
    ordered_first = [category for name in order if (category := merges.get(name, name)) in present]
    categories = pd.Index(list(dict.fromkeys([*ordered_first, *present])), dtype="str")
    codes = np.append(categories.get_indexer(pd.Index(names, dtype="str")), -1)[source.cat.codes.to_numpy()]
    dtype = pd.CategoricalDtype(categories, ordered=source.cat.ordered)
    return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype, validate=False), source.index, name=source.name)


def merge_column(
    source: pd.Series, field: Field, change: FieldChange, matched_codes: Collection[str], merge_spellings: bool
) -> MergedColumn:
    """Apply the merges and order of `change` to a typed column. `matched_codes` are the missing codes that it held."""
    spellings = _find_spelling_merges(source) if merge_spellings else {}
    if not (spellings or change.merges or change.order):
        return MergedColumn(source, field, source, {}, {})
    pairs = [
        (spellings.get(old_name, old_name), spellings.get(new_name, new_name)) for old_name, new_name in change.merges
    ]
    user_merges = resolve_merges(pairs, {*field.categories, *matched_codes}, field.missing_codes)
    merges = {value: user_merges.get(name, name) for value, name in spellings.items()} | user_merges
    column = _recode_categories(source, merges, change.order)
    categories = column.cat.categories
    field = field.but(
        categories=tuple(categories.tolist()),
        merges=tuple(merges.items()),
        missing_codes=tuple(code for code in field.missing_codes if code not in categories),
    )
    return MergedColumn(column, field, source, spellings, user_merges)
