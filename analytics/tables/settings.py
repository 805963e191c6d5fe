"""The settings for reading a file and preparing its table."""

from typing import Annotated, Literal, Self

import pydantic

from ..core.frozen import Frozen
from .kinds import Kind
from .specification import DateOrder, DecimalMark

Role = Literal["input", "id", "weight", "ignored"]  # the target is named by the analysis
TargetType = Literal["classes", "number"]

MAX_FORMULAS = 100


class ReadOptions(Frozen):
    """Overrides for what `read_table` detects. An option that is None is detected."""

    sheet: str | None = None
    encoding: str | None = None
    separator: Annotated[str, pydantic.Field(pattern=r"^[\t\x01 !#-~]$")] | None = None  # " " is any run of spaces
    skip_rows: Annotated[int, pydantic.Field(ge=0, le=1000)] | None = None  # rows above the table, empty ones included
    header_rows: Annotated[int, pydantic.Field(ge=0, le=3)] | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    keep_footer: bool = False  # read a totals row or a closing remark as data
    keep_na: bool = False  # among text, NA and NULL are values even if the file uses them for missing numbers
    detection_version: Literal[1, 2] = 2  # of the rules for sheet, encoding, header, footer, zones and target


class FieldChange(Frozen):
    """The changes to the field `name`. A `kind` or `role` of None is detected."""

    name: str
    kind: Kind | None = None
    role: Role | None = None
    order: tuple[str, ...] = ()  # categories, lowest first; any others follow
    missing_codes: tuple[str, ...] = ()
    merges: tuple[tuple[str, str], ...] = ()  # (category, the category it joins), applied in turn


class Formula(Frozen):
    """A new field `name`, computed by `expression` from the table's columns and the earlier formulas."""

    name: str
    expression: str


class RowFilter(Frozen):
    """Matches rows whose `field` is in `categories`, or in [`low`, `high`] (dates as seconds since 1970).

    With neither, it matches every row that has a value. A missing value never matches.
    """

    field: str
    categories: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    exclude: bool = False  # drop the matching rows, rather than keep them
    before_merges: bool = False  # `categories` are values as they were before any merge, so no merge affects the filter


class Preparation(Frozen):
    """The changes that `prepare` applies to a table."""

    changes: tuple[FieldChange, ...] = ()
    formulas: tuple[Formula, ...] = ()  # at most `MAX_FORMULAS`
    filters: tuple[RowFilter, ...] = ()
    drop_duplicates: bool = False
    most_missing: Annotated[float, pydantic.Field(ge=0, le=1)] | None = None  # drop rows with a larger share empty
    target_cuts: tuple[float, ...] = ()  # bands a numeric target; a cut belongs to the band below it
    target_type: TargetType | None = None  # of a numeric target without cuts; None: inferred from its values
    amount_detection: bool = True  # a target of few values can be inferred to be a number
    merge_target_spellings: bool = True  # Yes, YES and yes in the target are one class
    extended_id_detection: bool = True  # IDs that repeat or have blanks, and contact details, get the role ID too

    def get_change(self, name: str) -> FieldChange:
        """Return the change to the field `name`; an empty one if it has none."""
        return next((change for change in self.changes if change.name == name), FieldChange(name=name))

    def changing(self, *names: str, **values: object) -> Self:
        """Return a copy in which the `FieldChange` of each field in `names` has the attributes in `values`."""
        changes = {change.name: change for change in self.changes}
        changes |= {name: (changes.get(name) or FieldChange(name=name)).but(**values) for name in names}
        return self.but(changes=[change for name, change in changes.items() if change != FieldChange(name=name)])
