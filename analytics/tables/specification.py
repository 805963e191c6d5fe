"""How a field's values were written in the training file. File scoring, SQL and PMML are generated from it."""

from typing import Annotated, Literal

import pydantic

from ..core.frozen import Frozen
from .zone_rules import load_zone_rules

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
ClockFormat = Literal["h:m", "m:s", "h:m:s"]
DEFAULT_LAST_YEAR = 2049


class InputSpecification(Frozen):
    """The conventions that turn a raw value into a model input. A default means that the file gave no evidence."""

    formatted: bool = False  # some value was text other than a plain numeral or an ISO date
    missing_words: tuple[str, ...] = ()  # the words that stood for no value; "" for a cell of spaces
    strays_missing: bool = False  # a few cells held other text, which counts as missing and is not refused

    # Numbers
    decimal: DecimalMark | None = None  # decides an ambiguous text such as 7.500
    thousands: str = ""  # the grouping mark
    currency: str = ""  # the sign or code
    # "sign": the text had percent signs, and 12% is 12. "fraction": the values were fractions, and 12% is 0.12.
    percent: Literal["sign", "fraction"] | None = None
    bounded: bool = False  # some value was a bound, such as 90+ or <6
    bound_step: Annotated[float, pydantic.Field(gt=0)] = (
        1.0  # <6 is 6 - bound_step, and >90 is 90 + bound_step; 90+ is 90
    )
    is_whole: bool = False  # only whole numbers, grouped by points, so a 7.5 in a database is a misread 7.500
    is_flag: bool = False  # only 0 and 1, so Yes, TRUE and the like are read as those
    clock: ClockFormat | None = None  # durations or times of day, read as seconds; only "m:s" takes 5:30 as 330

    # Dates
    date_order: DateOrder | None = None  # decides an ambiguous text such as 01/02/2024
    last_year: Annotated[int, pydantic.Field(ge=1700, le=9999)] = (
        DEFAULT_LAST_YEAR  # the latest year that two digits name
    )
    serial_dates: bool = False  # a number below 100,000 is an Excel serial date
    utc_offsets: tuple[int, ...] = ()  # of the times with a zone, in seconds east of UTC, ascending
    is_local_time: bool = False  # a time with a zone is read as its local time, not as UTC
    time_zone: str | None = None  # makes a time in UTC local: the recipe's, or one whose seasons the offsets follow
    is_date_only: bool = False  # with `time_zone`: every time was midnight, so midnight in UTC is a calendar date

    # SPSS and Stata
    value_labels: tuple[tuple[str, str], ...] = ()  # (code, label)
    user_missing: tuple[str, ...] = ()  # the codes, and their labels, that the file declares as missing
    missing_ranges: tuple[tuple[float, float], ...] = ()  # inclusive ranges that the file declares as missing

    @property
    def offset_of_utc(self) -> int:
        """What makes a time in UTC local without `time_zone`: the greatest of `utc_offsets`, unless 0 is one."""
        return 0 if 0 in self.utc_offsets else max(self.utc_offsets, default=0)

    @property
    def has_zone(self) -> bool:
        """Whether a setting or the file gave a zone. If not, the local time of a time in UTC is unknown."""
        return bool(self.time_zone or self.utc_offsets)

    @property
    def follows_time_zone(self) -> bool:
        """Whether `time_zone` is set, and the times with an offset were in it or in UTC."""
        return self.time_zone is not None and set(self.utc_offsets) <= {0, *load_zone_rules(self.time_zone).offsets}

    @property
    def keeps_utc_midnight(self) -> bool:
        """Whether midnight in UTC is a calendar date, which is not converted."""
        return self.is_date_only or not self.has_zone

    @property
    def has_unconverted_utc(self) -> bool:
        """Whether some times were in UTC, and no time zone makes them local."""
        return 0 in self.utc_offsets and self.time_zone is None
