"""The stability of a model or of a policy."""

from dataclasses import dataclass, field

import pandas as pd

from .outcomes import Immaturity
from .periods import Periods
from .windows import Change


@dataclass(frozen=True, eq=False)
class Stability:
    """Tables by period, and the changes found in them. docs/stability.md lists the columns."""

    periods: Periods = field(repr=False)
    baseline: tuple[str, ...]  # the periods with which PSI compares the others
    table: pd.DataFrame = field(repr=False)  # by period
    undated: pd.Series = field(repr=False)  # the volume and the rate of the rows without a period
    psi: pd.DataFrame = field(repr=False)  # by period, with a column per field
    rules: pd.DataFrame = field(repr=False)  # by rule number and period
    changes: tuple[Change, ...]
    immaturity: Immaturity | None
    restating_fields: tuple[str, ...]  # the inputs that restate the period, and so have no PSI

    @property
    def drifted_fields(self) -> list[str]:
        """The fields that drifted, highest PSI first."""
        return [str(change.name) for change in self.changes if change.kind == "field"]

    @property
    def rule_numbers(self) -> list[int]:
        return self.rules.index.unique("rule").tolist()
