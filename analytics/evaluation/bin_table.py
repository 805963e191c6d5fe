"""A field's bins with their figures, on the training rows and on the holdout."""

from dataclasses import dataclass
from itertools import pairwise, starmap
from math import nan

import numpy as np
import pandas as pd

from ..core.arrays import Indices
from ..messages import Listing, _
from ..models.formatting import find_only_integer, format_threshold
from ..stats.bins.layout import BinLayout
from ..stats.bins.settings import FieldBins
from ..stats.bins.tally import BinTally


@dataclass(frozen=True, eq=False)
class BinTable:
    """The result of `Study.compute_bins`."""

    settings: FieldBins
    layout: BinLayout
    training: BinTally
    holdout: BinTally | None
    categories: BinTally | None  # the training rows of each category
    is_integer: bool  # the field is a number that holds only integers

    def _measure_strength(self, tally: BinTally) -> float:
        return tally.information_value if tally.is_rate else tally.compute_explained_variance(self.training)

    @property
    def strength(self) -> float:
        """The information value on the training rows, or for a numeric target the R² of the bins' means."""
        return self._measure_strength(self.training)

    @property
    def holdout_strength(self) -> float:
        return self._measure_strength(self.holdout) if self.holdout else nan

    @property
    def shown_indices(self) -> Indices:
        """The indices of all bins, except that of the missing values if no row has one."""
        has_missing = any(tally.rows[-1] for tally in (self.training, self.holdout) if tally)
        return np.arange(self.layout.bin_count - (not has_missing))

    def _format_range(self, low: float, high: float) -> str:
        field = self.layout.field
        if self.is_integer and (value := find_only_integer(low, high)) is not None:
            return f"= {format_threshold(value, field)}"
        return f"> {format_threshold(low, field)}, ≤ {format_threshold(high, field)}"

    def list_labels(self, max_categories: int | None = None) -> list[str]:
        """Return the text of each shown bin. A group lists up to `max_categories` members."""
        layout, field = self.layout, self.layout.field
        if field.is_categorical:
            labels = [
                str(Listing([field.categories[code] for code in codes], max_categories)) for codes in layout.groups
            ]
            special_texts = [field.categories[int(code)] for code in layout.special_values]
        else:
            cuts = [format_threshold(cut, field) for cut in layout.cuts]
            inner = starmap(self._format_range, pairwise(layout.cuts))
            labels = [f"≤ {cuts[0]}", *inner, f"> {cuts[-1]}"] if cuts else [_("any value")]
            special_texts = [format_threshold(value, field) for value in layout.special_values]
        labels += [
            _("{label} ({unit})", label=f"= {text}", unit=name or _("special code"))
            for text, name in zip(special_texts, layout.special_names, strict=True)
        ]
        return [*labels, _("(missing)")][: len(self.shown_indices)]

    def to_frame(self) -> pd.DataFrame:
        """Return a row per shown bin. docs/bins.md describes the columns."""
        kinds = ["regular"] * self.layout.regular_count + ["special"] * len(self.layout.special_values) + ["missing"]
        columns: dict[str, object] = {"kind": kinds}
        for prefix, tally in (("", self.training), ("holdout_", self.holdout)):
            if tally is None:
                continue
            figures: dict[str, np.ndarray] = {"rows": tally.rows.astype(np.int64), "share": tally.shares}
            if tally.is_rate:
                figures |= {"events": tally.sums.astype(np.int64), "rate": tally.values, "woe": tally.woe}
                figures |= {"information_value": tally.information_values, "is_pure": tally.is_pure}
            else:
                figures["mean"] = tally.values
            columns |= {prefix + name: values for name, values in figures.items()}
        frame = pd.DataFrame(columns).iloc[self.shown_indices]
        frame.insert(0, "bin", self.list_labels())
        return frame
