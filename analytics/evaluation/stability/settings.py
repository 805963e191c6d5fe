"""The settings that divide a table into periods."""

from typing import Annotated, Literal, Self

from pydantic import Field as Limits

from ...core.frozen import Frozen

MAX_PERIODS = 120

Unit = Literal["day", "week", "month", "quarter", "half", "year"]  # finest first


class StabilitySettings(Frozen):
    period_field: str | None = None  # None: the suggested one, if there is one
    month_field: str | None = None  # the months of a `period_field` of years; None: the detected one
    unit: Unit | None = None  # None: months, unless the span needs a finer or a coarser unit
    # How many of the first periods PSI compares the others with. None: the fewest that have enough rows.
    baseline_periods: Annotated[int, Limits(ge=1, lt=MAX_PERIODS)] | None = None
    in_report: bool = True

    def with_period_field(self, name: str | None) -> Self:
        """Return a copy with the period field `name`, and without the choices that were made for the previous one."""
        return self.but(period_field=name, month_field=None, unit=None, baseline_periods=None)
