"""How a target is taken from a related table, with the choices that depend on the rows resolved."""

from datetime import date
from typing import Literal

from ...core.frozen import Frozen
from ..schema import Field


class OutcomeRule(Frozen):
    """What `outcomes` did, so that a database can repeat it on other customers."""

    table: str = ""  # a `TablePlan.name`
    # "agreed": the value on which a customer's rows agree. "event": `event` if a later row has it.
    # "first": the value of the first later row.
    kind: Literal["listed", "activity", "agreed", "event", "first"]
    source: Field | None = None
    event: str = ""
    is_lasting: bool = False  # a customer who had the event by the as-of date has no target
    length: int = 0  # of the period of activity, in the table's time units
    is_inactivity: bool = False
    last_as_of: date | None = None  # after a later as-of date, the period of activity is not over
