"""The resolved bins of a field, and the assignment of values to them."""

from dataclasses import dataclass

import numpy as np

from ...tables.schema import Field


@dataclass(frozen=True)
class BinLayout:
    """Bin indices run over the regular bins, then the special codes, and end with the missing values.

    Attributes:
        field: The binned field.
        cuts: For numbers and dates, the inclusive upper end of each regular bin but the last.
        groups: For categories, the codes in each regular bin. With `special_values` they hold every category once.
        special_values: The number, or the category code, of each special code.
        special_names: The user's name for each special code; may be empty text.
    """

    field: Field
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    special_values: tuple[float, ...] = ()
    special_names: tuple[str, ...] = ()

    @property
    def regular_count(self) -> int:
        return len(self.groups) if self.field.is_categorical else len(self.cuts) + 1

    @property
    def bin_count(self) -> int:
        return self.regular_count + len(self.special_values) + 1

    def assign_bins(self, values: np.ndarray) -> np.ndarray:
        """Return the bin index of each of `values`: numbers with NaN for missing, or category codes with -1."""
        missing_index = self.bin_count - 1
        if self.field.is_categorical:
            bin_by_code = np.full(len(self.field.categories) + 1, missing_index)
            for index, codes in enumerate([*self.groups, *([int(code)] for code in self.special_values)]):
                bin_by_code[list(codes)] = index
            return bin_by_code[values]
        indices = np.zeros(len(values), np.min_scalar_type(2 * self.bin_count))
        for cut in self.cuts:  # a few comparisons are much faster than a binary search per row
            indices += (values > cut).view(np.uint8)
        for index, value in enumerate(self.special_values, self.regular_count):
            indices[values == value] = index
        indices[np.isnan(values)] = missing_index
        return indices
