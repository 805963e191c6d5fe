"""The user's choices for related tables. A choice that is None is proposed from the data."""

from datetime import date
from typing import Annotated, Literal

import pydantic

from ...core.frozen import Frozen
from ..settings import ReadOptions

MAX_RELATED_TABLES = 20
MAX_WINDOWS = 6

# "append" adds rows; "lookup" adds one row's columns; "flag" says whether the key is listed; "summary" aggregates rows.
Relation = Literal["append", "lookup", "flag", "summary"]
Statistic = Literal[
    "count",
    "sum",
    "mean",
    "min",
    "max",
    "distinct",
    "latest",
    "days_since_latest",
    "days_since_first",
    "trend",
    "change",
]
KeyCase = Literal["ignored", "exact"]  # whether c007 matches C007
TimeUnit = Literal["day", "month"]
Length = Annotated[int, pydantic.Field(ge=1, le=36_500)]


class Summary(Frozen):
    """One statistic of a customer's rows. "change" compares `window` with the equally long window before it."""

    statistic: Statistic
    column: str | None = None  # None: the rows themselves
    window: Length | None = None  # the last so many time units up to the as-of date; None: every row up to it


class RelatedTable(Frozen):
    name: str  # unique in the analysis. It prefixes the new fields, and is the table's name in SQL
    file: str | None = None  # a key of `Study.attachments`; None: the main file, of which `reading` names a sheet
    reading: ReadOptions = ReadOptions()
    missing_codes: tuple[tuple[str, tuple[str, ...]], ...] = ()  # (column, its codes); the others' are proposed
    relation: Relation | None = None
    key: str | None = None
    main_key: str | None = None
    key_case: KeyCase | None = None
    append_to: str | None = None  # the related table that "append" adds the rows to; None: the main table
    date_column: str | None = None  # "": the rows are undated
    time_unit: TimeUnit | None = None
    windows: Annotated[tuple[Length, ...], pydantic.Field(max_length=MAX_WINDOWS)] | None = None  # in time units
    added: tuple[Summary, ...] = ()  # beyond the default summaries
    removed: tuple[Summary, ...] = ()


class ActivityTarget(Frozen):
    """A field that says whether a customer has a row in `table` within `days` after the as-of date."""

    table: str
    days: Length
    is_inactivity: bool = True  # 1 for no row, as for churn


class Recipe(Frozen):
    """How the study's table is built from its files."""

    tables: Annotated[tuple[RelatedTable, ...], pydantic.Field(max_length=MAX_RELATED_TABLES)] = ()
    collapse: RelatedTable | None = None  # summarises the main table itself to a row per key
    as_of: date | None = None  # the last day whose rows count
    as_of_column: str | None = None  # each customer's own date, in the main table; `as_of` fills its blanks
    time_zone: str | None = None  # the business's IANA zone, which makes a time in UTC local
    activity_target: ActivityTarget | None = None
    language: Literal["en", "zh_CN"] = "en"  # of the new fields' names. It is stored, since other settings name them

    @property
    def all_tables(self) -> tuple[RelatedTable, ...]:
        """`collapse`, if any, and `tables`."""
        return (self.collapse, *self.tables) if self.collapse else self.tables

    @property
    def is_empty(self) -> bool:
        return not self.all_tables
