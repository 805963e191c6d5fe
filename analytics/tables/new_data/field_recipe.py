"""`FieldRecipe`: all that is needed to compute a model's derived fields from new files."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated, Self

from pydantic import Field as Limits

from ...core.frozen import Frozen
from ..formulas.derivation import Derivation
from ..related.plan import RecipePlan, TablePlan
from ..schema import Field
lazy from ..related.reports import JoinReport


class TableLayout(Frozen):
    """A training table's columns, by which its new file is recognised, and the figures that the file must meet."""

    name: str | None  # None for the main table
    columns: tuple[str, ...]
    coverage: Annotated[float, Limits(ge=0, le=1)] = 1  # the share of the main rows whose key it held
    end_gap_days: Annotated[int, Limits(ge=0, lt=2**31)] = 0  # from its last row to the as-of date


def list_table_sources(table: TablePlan) -> list[Field]:
    return list(filter(None, (table.date_field, *(field.source for field in table.fields))))


def list_table_columns(table: TablePlan) -> tuple[str, ...]:
    """Return the columns that `table` reads from its file."""
    return tuple(dict.fromkeys([table.key, *(source.name for source in list_table_sources(table))]))


def build_layouts(main_columns: Iterable[str], reports: Iterable[JoinReport], as_of: date | None) -> list[TableLayout]:
    """Return the layouts of the main table and of the joined tables in `reports`; none if no table is joined."""
    layouts, main = {}, TableLayout(name=None, columns=tuple(main_columns))
    for report in (report for report in reports if report.relation != "append"):
        gap = max(0, (as_of - report.last_date).days) if as_of and report.last_date else 0
        name, columns = None if report.is_collapse else report.name, tuple(field.name for field in report.fields)
        layouts[name] = TableLayout(name=name, columns=columns, coverage=report.coverage, end_gap_days=gap)
    return list(({None: main} | layouts).values()) if layouts else []


class FieldRecipe(Frozen):
    derivation: Derivation = Derivation()
    plan: RecipePlan = RecipePlan()
    layouts: tuple[TableLayout, ...] = ()  # of every training table, so that an unused one is not taken for a used one

    @property
    def names(self) -> tuple[str, ...]:
        """The fields that it computes, in order."""
        return *self.plan.field_names, *self.derivation.names

    @property
    def collapsed_columns(self) -> list[str]:
        """The columns of a collapsed table that are kept as they are, and not summarised."""
        fields = self.plan.collapse.fields if self.plan.collapse else ()
        return [field.name for field in fields if not (field.summary or field.is_target)]

    @property
    def needs_as_of(self) -> bool:
        return self.plan.needs_as_of or self.derivation.needs_as_of

    @property
    def as_of_column(self) -> str | None:
        """The main table's column that gave each training row's as-of date, if any did."""
        return self.plan.as_of_field.name if self.plan.as_of_field else self.derivation.as_of_column

    def list_source_fields(self) -> list[Field]:
        """Return each `Field` by which the recipe reads a column."""
        sources = (source for table in self.plan.all_tables for source in list_table_sources(table))
        return [*self.derivation.sources, *filter(None, [self.plan.as_of_field]), *sources]

    def get_layout(self, table: TablePlan) -> TableLayout:
        """Return the layout of `table`; without one, the columns that it reads."""
        name = None if table == self.plan.collapse else table.name
        layouts = (layout for layout in self.layouts if layout.name == name)
        return next(layouts, TableLayout(name=name, columns=list_table_columns(table)))

    def list_main_columns(self, names: Iterable[str]) -> list[str]:
        """Return the columns that the main file needs, for the recipe and for the fields `names`."""
        if collapse := self.plan.collapse:
            return list(list_table_columns(collapse))
        sources = (field.name for field in self.derivation.sources)
        columns = dict.fromkeys([*(table.main_key for table in self.plan.tables), *names, *sources])
        return [name for name in columns if name not in self.names]

    def restrict(self, names: Iterable[str]) -> Self:
        """Return what is needed to compute the fields `names`."""
        derivation = self.derivation.restrict(names := set(names))
        plan = self.plan.restrict(names | {field.name for field in derivation.sources})
        return self.but(derivation=derivation, plan=plan)
