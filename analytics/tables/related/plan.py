"""A `Recipe` with every choice resolved. A model stores it, so that new files and SQL give the same fields."""

from collections.abc import Collection
from datetime import date
from typing import Self

from ...core.frozen import Frozen
from ..schema import Field
from .settings import KeyCase, Relation, Summary, TimeUnit


class PlannedField(Frozen):
    """A column that a related table adds."""

    name: str
    source: Field | None = None  # how the related table's column is read; None for a flag or a count of rows
    summary: Summary | None = None  # None for a looked-up column or a flag
    hides_later: bool = False  # a looked-up date is missing if it is after the as-of date
    is_target: bool = False  # it is taken from rows after the as-of date, so only training computes it


class TablePlan(Frozen):
    name: str
    relation: Relation
    key: str
    main_key: str
    has_ambiguous_keys: bool = False  # the main table spells some normal form in several ways, such as 007 and 7
    key_case: KeyCase | None = None  # None: exact, but new keys that were converted to one case are an error
    has_letter_keys: bool = False
    date_field: Field | None = None  # of the kind "number" for dates such as 202406 and 20240630
    time_unit: TimeUnit = "day"
    history: int | None = None  # the time units from the first training row to the as-of date
    fields: tuple[PlannedField, ...] = ()

    @property
    def compared_columns(self) -> list[str]:
        """The columns whose dates are compared with the as-of date."""
        sources = (self.date_field, *(field.source for field in self.fields if field.hides_later))
        return [source.name for source in sources if source]

    @property
    def as_of_reason(self) -> str:
        """The first of `compared_columns`; "" if there is none."""
        return next(iter(self.compared_columns), "")

    @property
    def needs_as_of(self) -> bool:
        return bool(self.as_of_reason)

    def restrict(self, names: Collection[str]) -> Self:
        return self.but(fields=[field for field in self.fields if field.name in names and not field.is_target])


class RecipePlan(Frozen):
    tables: tuple[TablePlan, ...] = ()  # without the appended ones, which add no column
    collapse: TablePlan | None = None
    as_of: date | None = None  # of the training rows; new rows need their own
    as_of_field: Field | None = None

    @property
    def all_tables(self) -> tuple[TablePlan, ...]:
        """`collapse`, if any, and `tables`."""
        return (self.collapse, *self.tables) if self.collapse else self.tables

    @property
    def field_names(self) -> tuple[str, ...]:
        return tuple(field.name for table in self.all_tables for field in table.fields)

    @property
    def needs_as_of(self) -> bool:
        return any(table.needs_as_of for table in self.all_tables)

    def restrict(self, names: Collection[str]) -> Self:
        """Return the plan that computes the inputs among `names`, without the tables that none of them needs."""
        tables = [restricted for table in self.tables if (restricted := table.restrict(names)).fields]
        collapse = self.collapse and self.collapse.restrict({*names, *(table.main_key for table in tables)})
        plan = self.but(tables=tables, collapse=collapse)
        return plan if plan.needs_as_of else plan.but(as_of=None, as_of_field=None)
