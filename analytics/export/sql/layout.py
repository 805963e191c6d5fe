"""Where a query finds each field of a model: in a raw column, in a column that the joins add, or in a formula."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from ...errors import DataError
from ...models.model import Model
from ...sql.query import Namespace
from ...tables.formulas.derivation import Derivation
from ...tables.kinds import Kind
from ...tables.related.plan import PlannedField, RecipePlan
from ...tables.schema import Field
from ...tables.values.alignment import match_columns

_MAX_NAME_BYTES = 56  # with a suffix, within PostgreSQL's 63
_VALUE_STATISTICS = ("latest", "min", "max")  # their result is a value of the column


def find_column(name: str, columns: Sequence[str]) -> str:
    """Return the one of `columns` that is `name`, regardless of case and padding; `name` if none is."""
    return str(match_columns(columns, [name]).get(name, name))


class JoinedColumn(NamedTuple):
    """A column that the joins add. It holds a number, a timestamp or trimmed text, as `kind` says."""

    name: str
    kind: Kind


def _get_kind(planned: PlannedField) -> Kind:
    is_value = planned.summary is None or planned.summary.statistic in _VALUE_STATISTICS
    return planned.source.kind if planned.source and is_value else "number"


@dataclass(frozen=True, eq=False)
class QueryLayout:
    columns: tuple[str, ...]  # of the main table as the database spells them, if known
    plan: RecipePlan = field(default_factory=RecipePlan)
    derivation: Derivation = field(default_factory=Derivation)
    as_of: date | None = None  # of every row; None: each row has its own, if it needs one
    as_of_column: str | None = None  # the joined column that holds `as_of` for the formulas

    @cached_property
    def joined_columns(self) -> frozendict[str, JoinedColumn]:
        """The added columns, by the name of their field."""
        fields = [field for table in self.plan.all_tables for field in table.fields]
        added = {self.as_of_column: JoinedColumn(self.as_of_column, "date")} if self.as_of_column else {}
        namespace = Namespace([*self.columns, *added])
        return frozendict(added) | {
            field.name: JoinedColumn(namespace.reserve_name(field.name, _MAX_NAME_BYTES), _get_kind(field))
            for field in fields
        }

    @property
    def reserved_names(self) -> tuple[str, ...]:
        """The column names that a helper column must avoid."""
        joined_names = (column.name for column in self.joined_columns.values())
        return *self.columns, *joined_names, *(field.name for field in self.derivation.sources)

    def is_computed(self, name: str) -> bool:
        return name in self.joined_columns or name in self.derivation.names

    def find_column(self, name: str) -> str:
        """Return the column that holds the field `name`, which is no formula."""
        return self.joined_columns[name].name if name in self.joined_columns else find_column(name, self.columns)


def needs_fixed_as_of(model: Model) -> bool:
    """Return whether `model` needs an as-of date that no column of the main table gives."""
    plan, derivation = model.recipe_plan, model.derivation
    return (plan.needs_as_of and not plan.as_of_field) or (derivation.needs_as_of and not derivation.as_of_column)


def describe_layout(model: Model, columns: Iterable[str], as_of: date | None, has_joins: bool = False) -> QueryLayout:
    """Return the layout of a query that scores with `model`.

    Args:
        model: The model.
        columns: The main table's column names, if known.
        as_of: The as-of date of every row. With None, each row takes it from the column that training used.
        has_joins: Whether `join_tables` precedes the query even if the model has no related table.

    Raises:
        DataError: `as_of` is None, and the model needs it.
    """
    if as_of is None and needs_fixed_as_of(model):
        raise DataError(
            "The query needs an as-of date: the last day whose rows it may use. "
            "Set it (--as-of on the command line, as_of in Python)."
        )
    layout = QueryLayout(tuple(columns), model.recipe_plan, model.derivation, as_of)
    if as_of is None or not model.derivation.needs_as_of:
        return layout
    if not (has_joins or model.recipe_plan.all_tables):
        return replace(layout, derivation=model.derivation.with_as_of(as_of))
    as_of_field = Field(name=Namespace(layout.columns).reserve_name("as of date"), kind="date")
    return replace(layout, derivation=model.derivation.with_as_of(as_of_field), as_of_column=as_of_field.name)
