"""Converts columns to the numeric or categorical arrays that the statistics use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices
from ..core.progress import get_progress
from ..core.threads import map_in_parallel
from ..errors import DataError
from ..messages import Listing
from ..tables.schema import factorize_labels, format_label, infer_field
from ..tables.values.encoding import encode_numbers

_MIN_PARALLEL_ROWS = 30_000
_MAX_SORTED_LEVELS = 10_000  # more levels than this stay in order of first appearance


@dataclass(frozen=True, eq=False)
class NumericVariable:
    name: str
    values: Floats  # NaN is missing; dates are seconds since 1970
    is_date: bool = False
    origin: str | None = None  # for dates converted to days: the date of day 0

    @property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.values)

    def take(self, rows: np.ndarray) -> NumericVariable:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class CategoricalVariable:
    name: str
    codes: np.ndarray  # -1 is missing
    levels: pd.Index  # each holds at least one row
    counts: Indices

    @classmethod
    def from_codes(cls, name: str, codes: np.ndarray, levels: pd.Index) -> CategoricalVariable:
        """Create a variable without the `levels` that no code uses. The empty string is treated as missing."""
        counts = np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(levels) + 1)[1:]
        is_used = counts > 0
        if pd.api.types.is_string_dtype(levels.dtype):
            is_used &= levels != ""
        if is_used.all():
            return cls(name, codes, levels, counts)
        return cls(
            name, np.append(np.where(is_used, is_used.cumsum() - 1, -1), -1)[codes], levels[is_used], counts[is_used]
        )

    @property
    def present(self) -> np.ndarray:
        return self.codes >= 0

    def take(self, rows: np.ndarray) -> CategoricalVariable:
        return CategoricalVariable.from_codes(self.name, self.codes[rows], self.levels)

    def get_labels(self, indices: Indices | slice = slice(None)) -> list[str]:
        return [format_label(level) for level in self.levels[indices]]

    def find_largest_levels(self, max_levels: int) -> Indices:
        """Return the indices of the `max_levels` most frequent levels, ascending."""
        return np.sort(np.argsort(-self.counts, kind="stable")[:max_levels])


Variable = NumericVariable | CategoricalVariable


def get_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    columns = {str(name): column for name, column in frame.items()}
    if len(columns) < frame.shape[1]:
        names = frame.columns.map(str)
        raise DataError(
            "Several columns are called {names}. Give each a name of its own.",
            names=Listing(names[names.duplicated()].unique()),
        )
    return columns


def get_column(frame: pd.DataFrame, name: object) -> pd.Series:
    matches = frame.loc[:, [str(column) == str(name) for column in frame.columns.tolist()]]
    if not matches.shape[1]:
        raise DataError(
            "There is no field called {name}. Use one of: {names}.", name=name, names=Listing(frame.columns)
        )
    return get_columns(matches)[str(name)]


def to_categorical(column: pd.Series) -> CategoricalVariable:
    """Convert `column`, of any type, with each distinct value as a category."""
    name = str(column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return CategoricalVariable.from_codes(name, column.array.codes, column.array.categories)
    if column.dtype == object:
        codes, labels = factorize_labels(column, sort=True)[:2]
        return CategoricalVariable.from_codes(name, codes, pd.Index(labels, dtype="str"))
    codes, levels = pd.factorize(column)
    if len(levels) <= _MAX_SORTED_LEVELS:
        sorted_codes, levels = pd.factorize(levels, sort=True)
        codes = np.append(sorted_codes, -1)[codes]
    return CategoricalVariable.from_codes(name, codes, levels)


def to_variable(column: pd.Series) -> Variable:
    """Convert `column` by its type: numbers and dates are numeric, and the rest categorical."""
    if isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype) or (field := infer_field(column)).is_categorical:
        return to_categorical(column)
    return NumericVariable(field.name, encode_numbers(column, field), field.kind == "date")


def convert_flag(field: NumericVariable) -> Variable:
    """Return `field` as categorical if it has at most two distinct values; otherwise unchanged."""
    values = field.values[field.present]
    if len(values) and not ((values == values.min()) | (values == values.max())).all():
        return field
    return to_categorical(pd.Series(field.values, name=field.name))


def to_tested_variable(column: pd.Series) -> Variable:
    """Convert `column` as `to_variable` does, except that a number with at most two values is categorical."""
    converted = to_variable(column)
    return converted if isinstance(converted, CategoricalVariable) or converted.is_date else convert_flag(converted)


def to_numeric(column: pd.Series) -> NumericVariable:
    """Convert a `column` of numbers or dates. Raises `DataError` if it is categorical."""
    converted = to_variable(column)
    if isinstance(converted, CategoricalVariable):
        raise DataError(
            "{name} holds categories, and this test needs numbers. Choose a numeric field.", name=converted.name
        )
    return converted


def drop_incomplete_rows(first: Variable, second: Variable) -> tuple:
    """Return `first` and `second` on the rows where both have a value."""
    is_complete = first.present & second.present
    return (first, second) if is_complete.all() else (first.take(is_complete), second.take(is_complete))


def require_distinct_values(*variables: Variable) -> None:
    """Raise `DataError` if any of `variables`, which have no missing values, has fewer than two distinct values."""
    for tested in variables:
        values = tested.counts if isinstance(tested, CategoricalVariable) else tested.values
        if len(values) < 2 or (isinstance(tested, NumericVariable) and values.min() == values.max()):
            raise DataError(
                "Not testable: {name} has fewer than two different values in the rows compared. Choose another field.",
                name=tested.name,
            )


def map_fields[Result](function: Callable[[str], Result], names: Iterable[str], row_count: int) -> list[Result]:
    """Return `function(name)` for each of `names`; in parallel if `row_count` is large enough to repay the threads."""

    def process_field(name: str) -> Result:
        get_progress().check_cancelled()
        return function(name)

    return map_in_parallel(process_field, names) if row_count >= _MIN_PARALLEL_ROWS else list(map(process_field, names))


def sample_rows(row_count: int, max_rows: int) -> Indices:
    """Return a reproducible random sample of up to `max_rows` of `row_count` row indices, ascending."""
    if row_count <= max_rows:
        return np.arange(row_count)
    return np.sort(np.random.default_rng(0).choice(row_count, max_rows, replace=False))
