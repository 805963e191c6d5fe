"""How rules are stated, and which columns are totalled for them. Neither changes the model."""

from typing import Annotated, Literal

from pydantic import Field as Limits

from ..core.frozen import Frozen

MAX_TOTALS = 6

# "event_sum" adds only the rows in the class of interest; "expected_sum" weights each row by its probability.
Statistic = Literal["sum", "mean", "event_sum", "expected_sum"]


class ColumnTotal(Frozen):
    """A `statistic` of the numeric `column`, for each node and rule."""

    column: str
    statistic: Statistic = "sum"


class RuleSettings(Frozen):
    class_form: bool | None = None  # conclude with the predicted class; None: see `Study.uses_class_form`
    totals: Annotated[tuple[ColumnTotal, ...], Limits(max_length=MAX_TOTALS)] = ()
