"""The settings of an action list. They hold no ID."""

from typing import Annotated, Literal

from pydantic import Field as Limits

from ..core.frozen import Frozen
from ..policy.settings import Action

MAX_LIST_SIZE = 500_000  # with as many in the control group, a list still fits an Excel sheet

RankBy = Literal["value", "score"]


class ActionListSettings(Frozen):
    top: Annotated[int, Limits(ge=1, le=MAX_LIST_SIZE)] | None = None  # None: see `choose_top`
    action: Action | None = None  # whose rows a policy's list holds; None: see `choose_action`
    value_column: str | None = None
    # "value": by score times value, if there is a value column. "score": by probability, or by predicted number.
    rank_by: RankBy = "value"
    lowest_first: bool = False  # for a numeric target
    id_column: str | None = None  # None: the detected one
    skip_events: bool = True  # leave out the customers whose target is already the class of interest
    control_size: Annotated[int, Limits(ge=0, le=MAX_LIST_SIZE)] = 0  # customers selected in addition to `top`
    seed: Annotated[int, Limits(ge=0, lt=2**32)] = 1  # of the order of ties, and of the control group
