"""The user's edits and notes. Each identifies its node or rule by conditions, since numbers change on retraining."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field as Limits

from ..core.frozen import Frozen


class NamedCondition(Frozen):
    """A `Condition` with names in place of indices."""

    field: str
    low: float | None = None
    high: float | None = None
    categories: tuple[str, ...] | None = None
    or_missing: bool = False


NodePath = tuple[NamedCondition, ...]  # merged, and sorted by field


class Edit(Frozen):
    """Split the node at `place` into `branches` and regrow below them. With no `branches`, make it a leaf."""

    place: NodePath
    branches: tuple[NamedCondition, ...] = ()


class RuleNote(Frozen):
    """A name and a comment for the rule whose conditions are `place`."""

    place: NodePath
    name: Annotated[str, Limits(max_length=100)] = ""
    note: Annotated[str, Limits(max_length=2000)] = ""


def find_note(notes: Iterable[RuleNote], node_path: NodePath) -> RuleNote:
    """Return the one of `notes` for the rule at `node_path`, or an empty note."""
    return next((note for note in notes if note.place == node_path), RuleNote(place=node_path))
