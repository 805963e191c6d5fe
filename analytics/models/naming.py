"""The settings that hold the user's names for the event and the fields."""

from typing import Annotated

from pydantic import Field as Limits

from ..core.frozen import Frozen

MAX_NAME_LENGTH = 80
Name = Annotated[str, Limits(max_length=MAX_NAME_LENGTH)]


class EventName(Frozen):
    """The user's name for the class `value` of `target`. It applies only while that is the class of interest."""

    target: str
    value: str
    name: Name


class FieldLabel(Frozen):
    field: str
    label: Name = ""
    unit: Name = ""


class Naming(Frozen):
    """The user's names. They change what pages, reports and slides say, and never a column's name in an export."""

    events: tuple[EventName, ...] = ()
    labels: tuple[FieldLabel, ...] = ()
