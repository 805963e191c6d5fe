"""What joining a related table found, for the pages, the report and the command line."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any, ClassVar, Self

from ...errors import DataError
from ...messages import Message
from ..kinds import Kind
from ..readers.reading import Table
from ..schema import Field
from ..settings import ReadOptions
from .plan import TablePlan
from .settings import Relation, TimeUnit


class SettingRequiredError(DataError):
    """The dates in `column` of the table named `table` need a setting of the recipe, which has no safe default."""

    question: ClassVar[Message]

    def __init__(self, table: str, column: str) -> None:
        super().__init__(self.question.template, table=table, column=column)
        self.table, self.column = table, column


class AsOfRequiredError(SettingRequiredError):
    question = Message(
        "{table} has dates in {column}, and later rows would give the outcome away. "
        "Set the as-of date (--as-of on the command line): the last day whose rows may be used."
    )


class TimeZoneRequiredError(SettingRequiredError):
    question = Message(
        "The times in {column} are in UTC, so it is unknown which rows of {table} precede the end of the as-of date. "
        "Set the time zone of your business (--time-zone on the command line), such as Asia/Shanghai."
    )


@dataclass(frozen=True)
class JoinReport:
    """The resolved choices and the counts of one table. A table with an `error` has only those that were reached."""

    name: str
    error: DataError | None = None  # `Study.table` raises it
    relation: Relation | None = None
    is_collapse: bool = False
    append_to: str | None = None
    key: str | None = None
    main_key: str | None = None
    has_case_variants: bool = False  # some keys differ from the main table's only in letter case
    date_column: str | None = None
    time_unit: TimeUnit = "day"
    windows: tuple[int, ...] = ()
    plan: TablePlan | None = None  # None for an appended table
    sample: Table | None = None  # the table as read; of a long file, its first rows
    fields: tuple[Field, ...] = ()  # the table's own columns
    date_columns: tuple[str, ...] = ()  # those that can date its rows
    utc_columns: tuple[str, ...] = ()  # those with times in UTC, which need a time zone
    period_column: str | None = None  # as in `TableSample`
    summary_columns: tuple[tuple[str, Kind], ...] = ()  # those that can be summarised; an ID counts as a category
    assumed: ReadOptions = ReadOptions()  # noqa: RUF009
    sheets: tuple[str, ...] = ()
    notes: tuple[Message, ...] = ()

    is_partial: bool = False  # the main table is a sample, or only the rows of its keys were read from a database
    row_count: int = 0
    unmatched_row_count: int = 0  # rows whose key is blank, or is not in the main table
    blank_key_count: int = 0
    later_row_count: int = 0  # matched rows after the as-of date
    undated_row_count: int = 0  # matched rows with a blank date, which are left out
    main_row_count: int = 0
    matched_main_row_count: int = 0  # main rows whose key is in the table, on any date
    duplicate_key_count: int = 0  # matched keys that have several rows
    main_duplicate_key_count: int = 0  # keys that have several main rows, each of which gets the values
    first_date: date | None = None
    last_date: date | None = None
    # Customers' keys, which are for the user's own screen only.
    unmatched_examples: tuple[str, ...] = ()
    unmatched_main_examples: tuple[str, ...] = ()
    duplicate_examples: tuple[str, ...] = ()

    def but(self, *notes: Message, **values: Any) -> Self:
        """Return a copy with further `notes`, and with the attributes in `values`."""
        return replace(self, notes=(*self.notes, *notes), **values)

    def with_error(self, error: DataError) -> Self:
        """Return a copy with `error`. While the time zone is unknown, so is the count of later rows."""
        later_row_count = 0 if isinstance(error, TimeZoneRequiredError) else self.later_row_count
        return self.but(error=error.with_traceback(None), later_row_count=later_row_count)

    @property
    def match_rate(self) -> float | None:
        """The share of the table's rows whose key is in the main table; None if the rows at hand cannot tell."""
        if self.is_partial:
            return None
        return 1 - self.unmatched_row_count / self.row_count if self.row_count else 0.0

    @property
    def coverage(self) -> float:
        """The share of the main rows whose key is in the table."""
        return self.matched_main_row_count / self.main_row_count if self.main_row_count else 0.0


def name_table(table: str, error: DataError) -> DataError:
    """Return `error` with a message that names `table`."""
    if isinstance(error, SettingRequiredError):
        return type(error)(error.table, error.column)
    return DataError("In the table {table}: {problem}", table=table, problem=error.message)
