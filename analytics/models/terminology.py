"""The names that results use for the event, its rate and the fields."""

import re
from dataclasses import dataclass, field

from ..messages import _, get_language
from ..tables.schema import Field
from .naming import Naming
lazy from ..tables.inference.events import suggest_event


def capitalize_first(text: str) -> str:
    """Return `text` with its first letter in upper case, and the rest unchanged.

    Chinese has no sentence case: a Latin letter there starts a field's name, which keeps its spelling.
    """
    return text if get_language() == "zh_CN" else text[:1].upper() + text[1:]


@dataclass(frozen=True)
class Terminology:
    """The terms for one `target` and its class of interest, `positive`. Each is translated when it is read."""

    target: Field
    positive: int = -1
    naming: Naming = field(default_factory=Naming)

    def get_label(self, field_name: str) -> str:
        """Return the user's label for a field, or else `field_name`."""
        return next((item.label for item in self.naming.labels if item.field == field_name), "") or field_name

    def get_unit(self, field_name: str) -> str:
        """Return the user's unit for a field, or an empty string."""
        return next((item.unit for item in self.naming.labels if item.field == field_name), "")

    def append_unit(self, title: str, field_name: str) -> str:
        """Return `title` with the field's unit in brackets, if it has one."""
        unit = self.get_unit(field_name)
        return _("{label} ({unit})", label=title, unit=unit) if unit else title

    def format_field_title(self, field_name: str) -> str:
        return self.append_unit(self.get_label(field_name), field_name)

    @property
    def target_label(self) -> str:
        return self.get_label(self.target.name)

    @property
    def event_name(self) -> str | None:
        """The user's name for the class of interest, or else the suggested one. None if there is neither."""
        if not self.target.is_categorical:
            return None
        value = self.target.categories[self.positive]
        for item in self.naming.events:
            if (item.target, item.value) == (self.target.name, value) and item.name.strip():
                return re.sub(r"(?<=.)( rate|率)$", "", item.name.strip())
        suggestion = suggest_event(self.target.name, value, len(self.target.categories))
        return None if suggestion is None else str(suggestion)

    @property
    def event(self) -> str:
        """The class of interest as a noun: "churn", or “Plan = gold” without a name. A numeric target's label."""
        if not self.target.is_categorical:
            return self.target_label
        operator = " " if self.target.cuts else " = "  # a band's name is a range, such as > 50
        return self.event_name or f"“{self.target_label}{operator}{self.target.categories[self.positive]}”"

    @property
    def rate(self) -> str:
        """What a segment is measured by, within a sentence: "churn rate", or "mean spend" for a numeric target."""
        if not self.target.is_categorical:
            return _("mean {field}", field=self.target_label)
        return _("{event} rate", event=self.event) if self.event_name else _("share of {event}", event=self.event)

    @property
    def rate_title(self) -> str:
        """`rate` as a heading."""
        return capitalize_first(self.rate)

    @property
    def cases(self) -> str:
        """The rows in the class of interest: "churn cases"."""
        return _("{event} cases", event=self.event) if self.event_name else _("rows with {event}", event=self.event)
