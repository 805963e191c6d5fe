"""Edits of a field's bins. Each takes the settings and their resolved layout, and returns new settings."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from math import isfinite

import numpy as np

from ...core.arrays import Floats
from ...errors import DataError
from ...tables.preparation.cuts import parse_cuts
from ...tables.schema import Field
from ...tables.values.coercion import parse_labels
from .automatic import list_candidate_cuts
from .layout import BinLayout
from .settings import MAX_GROUPS, MAX_SPECIAL_CODES, FieldBins, SpecialCode
from .tally import BinTally


def _check_bin_count(count: int) -> None:
    if count > MAX_GROUPS:
        raise DataError("A field can have up to {limit} bins; got {count:,}.", limit=MAX_GROUPS, count=count)


def set_cuts(bins: FieldBins, cuts: Sequence[float]) -> FieldBins:
    _check_bin_count(len(cuts) + 1)
    return bins.but(cuts=cuts, groups=None)


def _set_groups(bins: FieldBins, field: Field, groups: Iterable[Collection[int]]) -> FieldBins:
    named = [[field.categories[code] for code in sorted(codes)] for codes in groups if codes]
    _check_bin_count(len(named))
    return bins.but(cuts=None, groups=named)


def pin_bins(bins: FieldBins, layout: BinLayout) -> FieldBins:
    """Store the cuts or groups of `layout`, so that they are no longer automatic."""
    if layout.field.is_categorical:
        return _set_groups(bins, layout.field, layout.groups)
    return set_cuts(bins, layout.cuts)


def merge_bins(bins: FieldBins, layout: BinLayout, indices: Collection[int]) -> FieldBins:
    """Merge the regular bins at `indices`, which must be adjacent unless the field's categories are unordered."""
    if len(indices) < 2:
        raise DataError("Select two or more bins to merge.")
    first, last = min(indices), max(indices)
    if layout.field.kind != "category" and last - first >= len(indices):
        raise DataError("Only neighbouring bins can be merged. Select those between them too.")
    if not layout.field.is_categorical:
        return set_cuts(bins, layout.cuts[:first] + layout.cuts[last:])
    return move_categories(bins, layout, [code for index in indices for code in layout.groups[index]], first)


def move_categories(bins: FieldBins, layout: BinLayout, codes: Collection[int], index: int | None) -> FieldBins:
    """Move the categories `codes` to the regular bin at `index`, or with None to a new last bin."""
    if not codes:
        raise DataError("Select the categories to move.")
    groups = [*(set(group).difference(codes) for group in layout.groups), set()]
    groups[-1 if index is None else index].update(codes)
    return _set_groups(bins, layout.field, groups)


def _make_split_error() -> DataError:
    return DataError("This bin has fewer than two different values in the training rows, so it cannot be split.")


def split_range(bins: FieldBins, layout: BinLayout, index: int, values: Floats) -> FieldBins:
    """Split the bin at `index` at the round number nearest to the median of the training `values` in it."""
    values = np.sort(values[layout.assign_bins(values) == index])
    if not (candidates := list_candidate_cuts(values, layout.field.kind == "date", 4)):
        raise _make_split_error()
    distances = np.abs(np.searchsorted(values, candidates, "right") - len(values) / 2)
    return set_cuts(bins, (*layout.cuts, candidates[distances.argmin()]))


def split_group(bins: FieldBins, layout: BinLayout, index: int, categories: BinTally) -> FieldBins:
    """Split the group at `index` in halves: by order, or else by the rates or means of the training `categories`."""
    codes = np.array(layout.groups[index])
    if np.count_nonzero(categories.rows[codes]) < 2:
        raise _make_split_error()
    if layout.field.kind != "ordered":
        codes = codes[np.argsort(categories.values[codes], kind="stable")]
    cumulative = categories.rows[codes].cumsum()
    end = int(np.abs(cumulative - cumulative[-1] / 2).argmin()) + 1
    halves = codes[:end].tolist(), codes[end:].tolist()
    return _set_groups(bins, layout.field, [*layout.groups[:index], *halves, *layout.groups[index + 1 :]])


def parse_values(text: str, field: Field, values: Floats) -> tuple[float, ...]:
    """Parse a list of numbers, dates or durations of `field`. Its `values` decide what an ambiguous comma means."""
    text = unicodedata.normalize("NFKC", text)
    if field.kind == "number" and not field.specification.clock:
        unsigned = text.replace("%", "") if field.specification.percent == "sign" else text
        return parse_cuts(unsigned, values, field.specification.decimal)
    # A space separates values, except before the time of a date.
    separator = r"[;,、]|\s(?!\d+:)" if field.kind == "date" else r"[;,、\s]"
    notation = Field(name=field.name, kind="date") if field.kind == "date" else field.but(missing_codes=())
    parsed = set()
    for token in filter(None, map(str.strip, re.split(separator, text))):
        if not isfinite(value := float(parse_labels([token], notation)[0][0])):
            example = "2024-06-30" if field.kind == "date" else "1:30"
            raise DataError("“{text}” is not a valid value. Type one such as {example}.", text=token, example=example)
        parsed.add(value)
    return tuple(sorted(parsed))


def add_special_code(bins: FieldBins, value: float | str, name: str = "") -> FieldBins:
    """Give `value` a bin of its own, or rename it if it has one."""
    names = {code.value: code.name for code in bins.special_codes} | {value: name.strip()}
    if len(names) > MAX_SPECIAL_CODES:
        raise DataError("A field can have up to {limit} special codes.", limit=MAX_SPECIAL_CODES)
    return bins.but(special_codes=[SpecialCode.from_values(value=key, name=text) for key, text in names.items()])


def remove_special_code(bins: FieldBins, value: float | str) -> FieldBins:
    return bins.but(special_codes=[code for code in bins.special_codes if code.value != value])
