"""Changing the name of the event, and the labels and units of fields."""

from collections import Counter
from collections.abc import Mapping

from ..errors import DataError
from ..messages import Listing
from ..models.naming import MAX_NAME_LENGTH, EventName, FieldLabel
from .analysis import Analysis
from .data_steps import DataSteps


def _clean_name(text: str) -> str:
    """Return `text` on one line, without padding. Raise `DataError` if it is too long."""
    if len(name := " ".join(text.split())) > MAX_NAME_LENGTH:
        raise DataError(
            "A name can have at most {limit} characters; got {count:,}.", limit=MAX_NAME_LENGTH, count=len(name)
        )
    return name


def rename_event(study: DataSteps, name: str) -> Analysis:
    """Return the study's analysis with `name` for its class of interest. An empty `name` restores the suggestion."""
    key = study.target, study.prepared.target.categories[study.positive]
    events = [event for event in study.analysis.naming.events if (event.target, event.value) != key]
    if name := _clean_name(name):
        events.append(EventName(target=key[0], value=key[1], name=name))
    return study.analysis.with_setting("naming.events", events)


def relabel_fields(study: DataSteps, changes: Mapping[str, Mapping[str, str]]) -> Analysis:
    """Return the study's analysis with `changes`: by field name, a new "label", a new "unit", or both.

    Raises `DataError` if two fields would be shown under one name.
    """
    labels = {item.field: item for item in study.analysis.naming.labels}
    for name, texts in changes.items():
        cleaned = {key: _clean_name(text) for key, text in texts.items()}
        labels[name] = labels.get(name, FieldLabel(field=name)).but(**cleaned)
    shown = Counter((labels[name].label if name in labels else "") or name for name in study.columns.fields)
    if repeated := [label for label, count in shown.items() if count > 1]:
        raise DataError("Two fields would both be called {names}. Choose another label.", names=Listing(repeated))
    return study.analysis.with_setting("naming.labels", [item for item in labels.values() if item.label or item.unit])
