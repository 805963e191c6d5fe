"""The optional topics of the findings, each built by its own section of the report."""

from importlib import import_module

from ...errors import DataError
from ...study.study import Study
from ..findings import Topic
from .basis import label_topic

# In order. Each is a module in `sections` that has `build_topic(study) -> Topic | None`.
_TOPIC_MODULES: tuple[str, ...] = ("policy", "stability")


def _build_topic(module: str, study: Study) -> Topic | None:
    """Return the topic of `module`. A `DataError` omits it, since the report's section then shows the error."""
    try:
        topic = import_module(f"..sections.{module}", __package__).build_topic(study)
        return topic and label_topic(study, topic, study.policy_counts if module == "policy" else None)
    except DataError:
        return None


def build_topics(study: Study) -> list[Topic]:
    return [topic for module in _TOPIC_MODULES if (topic := _build_topic(module, study))]
