"""The `Field` that a model stores for each column, its inference from a typed column, and category labels."""

from collections.abc import Sequence
from datetime import datetime, time
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd

from ..core.frozen import Frozen
from .kinds import Kind
from .provenance import get_specification
from .specification import InputSpecification

_SAMPLE_ROWS = 2_000


class Field(Frozen):
    name: str
    kind: Kind
    categories: tuple[str, ...] = ()  # after merging; lowest first if ordered
    missing_codes: tuple[str, ...] = ()  # labels of the raw values that count as missing
    merges: tuple[tuple[str, str], ...] = ()  # (raw label, the category it joins)
    cuts: tuple[float, ...] = ()  # of a banded target: category i holds the numbers up to and including cut i
    specification: InputSpecification = InputSpecification()

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("category", "ordered")

    def index_labels(self) -> dict[str, int]:
        """Return the category code of each label that the field names; -1 for a missing code."""
        codes = {category: code for code, category in enumerate(self.categories)}
        codes |= {raw: codes.get(merged, -1) for raw, merged in self.merges}
        return dict.fromkeys(self.specification.user_missing, -1) | codes | dict.fromkeys(self.missing_codes, -1)


def format_label(value: object) -> str:
    """Return `value` as a category label. 1, 1.0 and "1" give the same label."""
    if isinstance(value, float | np.floating | Decimal):
        return str(int(value)) if float(value).is_integer() else str(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)


def list_band_names(cuts: Sequence[float]) -> tuple[str, ...]:
    """Return the names of the bands between the sorted `cuts`, lowest first."""
    names = [format_label(cut) for cut in cuts]
    return f"≤ {names[0]}", *(f"{low} – {high}" for low, high in pairwise(names)), f"> {names[-1]}"


def factorize_labels(column: pd.Series, sort: bool = False) -> tuple[np.ndarray, list[str], bool]:
    """Return each row's label index (-1 if missing), the labels of `column`, and whether they were not text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.array.codes, column.array.categories
    else:
        if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
            column = column.map(format_label, na_action="ignore")  # otherwise True equals 1, and a list is unhashable
        codes, values = pd.factorize(column, sort=sort)
    if isinstance(values.dtype, pd.StringDtype):
        return codes, values.tolist(), False
    # Iterating over an Index widens float32 to float64, which would change the label of 0.1.
    items = values.to_numpy() if values.dtype == np.float32 else values
    return codes, [format_label(value) for value in items], values.inferred_type not in ("string", "boolean")


def infer_scale(column: pd.Series, specification: InputSpecification) -> InputSpecification:
    """Return `specification`, updated if a sample of `column` holds only flags, fractions or grouped integers."""
    values = np.abs(column.array[:: len(column) // _SAMPLE_ROWS + 1].to_numpy(np.float64, na_value=np.nan))
    values = values[values < np.inf]
    if specification.percent or specification.clock or not len(values):
        return specification
    if specification.thousands == "." and not (values % 1).any():
        return specification.model_copy(update={"is_whole": True})
    if ((values == 0) | (values == 1)).all():
        return specification.model_copy(update={"is_flag": True})
    are_fractions = (values < 1).mean() > 0.5 and (values <= 2).mean() >= 0.9 and (values % 1).any()
    return specification.model_copy(update={"percent": "fraction"}) if are_fractions else specification


def infer_field(column: pd.Series) -> Field:
    """Return the `Field` of a typed `column`, without converting it. The empty string is not a category."""
    name, specification = str(column.name), get_specification(column)
    inferred_type = pd.api.types.infer_dtype(column) if column.dtype == object else ""
    if pd.api.types.is_datetime64_any_dtype(column) or inferred_type in ("date", "datetime", "datetime64"):
        return Field(name=name, kind="date", specification=specification)
    if pd.api.types.is_any_real_numeric_dtype(column.dtype):
        return Field(name=name, kind="number", specification=infer_scale(column, specification))
    if inferred_type in ("integer", "floating", "mixed-integer-float", "decimal"):
        return Field(name=name, kind="number")
    categories = tuple(dict.fromkeys(text for text in factorize_labels(column, sort=True)[1] if text))
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    return Field(
        name=name, kind="ordered" if is_ordered else "category", categories=categories, specification=specification
    )
