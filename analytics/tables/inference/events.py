"""The suggested name of the event that a class of the target stands for."""

import re
from functools import lru_cache

from ...messages import Message
from .identifiers import split_words
from .targets import NEGATION, NO_VALUES, YES_VALUES

_EVENTS = (
    (Message("churn"), re.compile(r"\b(is|has|will)?(churn|attrit|exited\b|lapsed\b)|流失|离网")),
    (Message("default"), re.compile(r"\b(is|has|will)?default|违约")),
    (Message("bad debt"), re.compile(r"\b(is)?bad(flag|loan|debt)?\b|\bcharged? ?off|坏账|坏客户|坏样本|^坏$")),
    (Message("delinquency"), re.compile(r"\b(is)?(delinq|dlq|overdue)|逾期")),
    (Message("fraud"), re.compile(r"\b(is)?fraud|欺诈")),
    (Message("response"), re.compile(r"\b(responded|response)\b|响应")),
)
# With one of these words, a name can mean the opposite of its event: "good_bad", "churn free", "不流失".
_OPPOSITE = re.compile(r"\b(good|free|retained|saved|prevented|cured)\b|不|好|正常|挽回")


def _match_event(text: str) -> Message | None:
    words = split_words(text)
    if NEGATION.search(words) or _OPPOSITE.search(words):
        return None
    return next((name for name, pattern in _EVENTS if pattern.search(words)), None)


@lru_cache(maxsize=256)
def suggest_event(target_name: str, class_name: str, class_count: int) -> Message | None:
    """Return the event that `class_name` denotes, by itself or as the affirmative class of a flag; None if unsure."""
    value = class_name.strip().lower()
    if value in YES_VALUES:
        return _match_event(target_name) if class_count == 2 else None
    return None if value in NO_VALUES else _match_event(class_name)


def is_campaign_event(name: str) -> bool:
    """Return whether the event `name` is one that is met by contacting customers: churn or a response."""
    event = _match_event(name)
    return event is not None and event.template in ("churn", "response")
