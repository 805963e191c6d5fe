"""The IANA time zones and their offsets. Python and SQL convert by the same table, so that they agree."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from ..core.arrays import Floats
from ..errors import DataError

_END_SECONDS = int(datetime(2050, 1, 1, tzinfo=UTC).timestamp())
_WEEK_SECONDS = 7 * 86_400


class ZoneRules(NamedTuple):
    """A zone's offsets from 1970 to 2049. The first and the last also apply outside those years."""

    transitions: tuple[int, ...]  # in seconds since 1970 in UTC, ascending
    offsets: tuple[int, ...]  # in seconds east of UTC: before each of `transitions`, and after the last

    def get_offsets(self, seconds: Floats) -> Floats:
        """Return the offset at each of `seconds` since 1970 in UTC."""
        return np.array(self.offsets, np.float64)[np.searchsorted(self.transitions, seconds, side="right")]


@cache
def list_time_zones() -> tuple[str, ...]:
    """Return the IANA names, without the Etc/GMT+8 family, whose sign is inverted, and the host's own alias."""
    return tuple(sorted(name for name in available_timezones() if not name.startswith(("Etc/", "localtime"))))


def check_time_zone(name: str) -> None:
    if name not in list_time_zones():
        raise DataError("The time zone must be a name such as Asia/Shanghai or UTC; got {value}.", value=name)


@cache
def load_zone_rules(name: str) -> ZoneRules:
    """Return the rules of the zone `name`. Raise `DataError` if there is none."""
    check_time_zone(name)
    zone = ZoneInfo(name)

    def get_offset(seconds: int) -> int:
        return int((datetime.fromtimestamp(seconds, zone).utcoffset() or timedelta()).total_seconds())

    transitions, offsets = [], [get_offset(0)]
    for end in range(_WEEK_SECONDS, _END_SECONDS, _WEEK_SECONDS):
        if (offset := get_offset(end)) != offsets[-1]:
            week = range(end - _WEEK_SECONDS, end + 1)
            transitions.append(week[bisect_left(week, True, key=lambda seconds: get_offset(seconds) != offsets[-1])])
            offsets.append(offset)
    return ZoneRules(tuple(transitions), tuple(offsets))
