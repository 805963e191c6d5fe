"""The settings of a rule search."""

from typing import Literal

from pydantic import Field

from ...core.frozen import Frozen

MAX_CONDITIONS = 3
MAX_RULE_COUNT = 50

Direction = Literal["highest", "lowest"]


class SearchSettings(Frozen):
    direction: Direction = "highest"  # of the event rate, or of a numeric target's mean
    count: int = Field(default=10, ge=1, le=MAX_RULE_COUNT)  # the maximum number of rules
    max_conditions: int = Field(default=MAX_CONDITIONS, ge=1, le=MAX_CONDITIONS)
    min_share: float = Field(default=0.02, ge=0, le=1)  # of the training rows that a rule matches
    max_share: float = Field(default=1, gt=0, le=1)
