"""The UTC offsets of times with a zone. Offsets are in seconds east of UTC; NaN stands for a value without a zone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Floats
from ...core.time_units import SECONDS_PER_DAY
from ...errors import DataError
from ...messages import Message
from ..schema import Field, factorize_labels
from ..specification import InputSpecification
from ..zone_rules import load_zone_rules
from .texts import match_pattern, trim_texts

_ZONED_TIME = r"(?i)[:时]\d[^-+]*(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)$"
_MODERN_RANGE = np.array(["1970", "2099"], "datetime64[us]")  # a placeholder date outside it has a historical offset
_SEASONAL_ZONES = (  # one for each widespread rule of daylight saving time
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Atlantic/Azores", "Africa/Casablanca", "Asia/Shanghai"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage"),
    *("America/Halifax", "America/Santiago", "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
)


class UnknownTimeZoneError(DataError):
    """The field `name` meets a time in UTC, and has no zone that makes it local."""

    _MESSAGE = Message(
        "{name} has times in UTC, but had no time zone in training, so their local time is unknown. Write them as "
        "local times, or train again with the time zone of your business (--time-zone on the command line)."
    )

    def __init__(self, name: str) -> None:
        super().__init__(self._MESSAGE.template, name=name)
        self.name = name


def parse_zones(zones: pa.Array) -> np.ndarray:
    """Return the offsets of `zones` such as +08:00, +0800 and -05; 0 for one without digits."""
    digits = pc.utf8_rpad(pc.replace_substring_regex(zones, r"\D", ""), 4, "0").cast(pa.int64()).to_numpy()
    return (digits // 100 * 3600 + digits % 100 * 60) * np.where(match_pattern(zones, "^-"), -1, 1)


def parse_offsets(texts: pa.Array) -> Floats:
    """Return the offset at the end of each of the dates `texts`."""
    offsets = np.full(len(texts), np.nan)
    if (is_zoned := match_pattern(texts, _ZONED_TIME)).any():
        offsets[is_zoned] = parse_zones(pc.extract_regex(texts.filter(is_zoned), _ZONED_TIME).field("zone"))
    return offsets


def compute_offsets(timestamps: pa.Array | pa.ChunkedArray) -> Floats:
    """Return the offset of each of `timestamps` in the zone of their type."""
    if not getattr(timestamps.type, "tz", None):
        return np.full(len(timestamps), np.nan)
    zoned = timestamps.cast(pa.timestamp("us", timestamps.type.tz), safe=False)
    microseconds = pc.subtract(pc.local_timestamp(zoned).cast(pa.int64()), zoned.cast(pa.int64()))
    return microseconds.to_numpy(zero_copy_only=False) / 1e6


def to_seconds(timestamps: np.ndarray) -> Floats:
    """Return datetime64 `timestamps` as seconds since 1970; NaN for NaT."""
    return (timestamps - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _find_seasonal_zone(seconds: Floats, offsets: Floats) -> str | None:
    """Return the zone that has `offsets` at `seconds` since 1970 in UTC, or None."""
    for name in _SEASONAL_ZONES:
        rules = load_zone_rules(name)
        if offsets[0] in rules.offsets and np.array_equal(rules.get_offsets(seconds), offsets):
            return name
    return None


def record_offsets(specification: InputSpecification, timestamps: np.ndarray, offsets: Floats) -> InputSpecification:
    """Return `specification` with the distinct `offsets` of `timestamps`, which are in UTC.

    If they follow the seasons of a zone, such as Europe/London, that becomes its `time_zone`.
    """
    is_counted = (timestamps >= _MODERN_RANGE[0]) & (timestamps < _MODERN_RANGE[1]) & ~np.isnan(offsets)
    timestamps, offsets = timestamps[is_counted], offsets[is_counted]
    distinct = sorted(map(int, pd.unique(offsets)))
    time_zone = _find_seasonal_zone(to_seconds(timestamps), offsets) if len(distinct) > 1 else None
    return specification.but(utc_offsets=distinct, time_zone=time_zone)


def record_column_offsets(specification: InputSpecification, column: pd.Series) -> InputSpecification:
    """Return `specification` with the offsets in `column`, if it holds text or has a dtype with a time zone."""
    if column.dtype.kind == "M":
        times, offsets = column, compute_offsets(pa.array(column))
    elif column.dtype.kind == "O":
        texts = trim_texts(pa.array(factorize_labels(column)[1], pa.string()))
        is_zoned = ~np.isnan(offsets := parse_offsets(texts))
        times, offsets = texts.filter(is_zoned).to_pandas(), offsets[is_zoned]
    else:
        return specification
    if np.isnan(offsets).all():
        return specification
    timestamps = pd.to_datetime(times, errors="coerce", utc=True, format="mixed").dt.tz_convert(None)
    # The offset also counts in a notation that pandas cannot parse, such as 2024年7月1日.
    return record_offsets(specification, timestamps.fillna(pd.Timestamp(0)).to_numpy("datetime64[us]"), offsets)


def add_offsets(timestamps: np.ndarray, offsets: Floats) -> np.ndarray:
    return timestamps + np.nan_to_num(offsets).astype("timedelta64[s]")


def resolve_offsets(seconds: Floats, offsets: Floats, field: Field) -> Floats:
    """Return what makes each of `seconds` since 1970 in UTC local: its own offset, or for 0 that of `field`."""
    specification, is_utc = field.specification, (offsets == 0) & ~np.isnan(seconds)
    if specification.keeps_utc_midnight and is_utc.any():
        is_utc &= seconds % SECONDS_PER_DAY != 0
    if not specification.has_zone and is_utc.any():
        raise UnknownTimeZoneError(field.name)
    resolved, zone = np.nan_to_num(offsets), specification.time_zone
    resolved[is_utc] = load_zone_rules(zone).get_offsets(seconds[is_utc]) if zone else specification.offset_of_utc
    return resolved


def format_offset(offset: int) -> str:
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"UTC{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"
