"""All that decides the prepared rows of a database table, with every choice that was made on the sample resolved."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import pandas as pd

from ..core.frozen import Frozen
from ..tables.formulas.derivation import Derivation
from ..tables.related.outcome_rules import OutcomeRule
from ..tables.related.plan import RecipePlan
from ..tables.schema import Field
from ..tables.settings import RowFilter
from ..tables.snapshot import HashPartition, TableOrigin
from .stored import compute_digest

_MAX_MATCHED_INTEGERS = 200  # beyond it, whole numbers are read as text, since each adds a branch to the query


class Holdout(Frozen):
    """Which rows are held out. "unrepeatable" is a random draw that the engine cannot repeat."""

    kind: Literal["none", "hash", "column", "unrepeatable"] = "none"
    hash_partition: HashPartition | None = None
    column: str = ""
    values: tuple[str, ...] = ()  # the held-out categories of `column`
    start: float = 0  # the lowest held-out value of a number or date `column`


class Selection(Frozen):
    """The steps of `prepare_rows`, and the partition."""

    target: Field
    filters: tuple[RowFilter, ...] = ()  # their categories are values before any merge
    drop_duplicates: bool = False
    most_missing: float | None = None
    weight: str | None = None
    holdout: Holdout = Holdout()
    customer_column: str | None = None  # if some customers have several rows


@dataclass(frozen=True, eq=False)
class RowSource:
    """A database table and its preparation. Without a `selection`, it stands for every row, as `Study.columns` does."""

    origin: TableOrigin
    related: dict[str, TableOrigin]  # by `TablePlan.name`
    appended_names: tuple[str, ...]  # the tables whose rows are appended to another
    plan: RecipePlan
    outcome_rules: dict[str, OutcomeRule]  # by field
    derivation: Derivation
    fields: dict[str, Field]  # as `PreparedColumns.fields`
    source_categories: dict[
        str, tuple[str, ...]
    ]  # before any merge, of the fields that the database may spell otherwise
    spellings: dict[str, tuple[str, ...]]  # before any merge, of a target in which case and spaces do not count
    selection: Selection | None = None

    @property
    def origins(self) -> tuple[TableOrigin, ...]:
        return self.origin, *self.related.values()

    @property
    def has_repeatable_partition(self) -> bool:
        return self.selection is not None and self.selection.holdout.kind != "unrepeatable"

    @cached_property
    def digest(self) -> str:
        return compute_digest(*(getattr(self, field.name) for field in fields(self)))


def has_other_spellings(raw: pd.Series, categories: pd.Index) -> bool:
    """Return whether a database may write the `categories` of the sample's column `raw` otherwise, as 0.50 or true."""
    if raw.dtype in ("category", "str"):
        return set(categories[:3]) <= {"True", "False"}
    return len(categories) <= _MAX_MATCHED_INTEGERS or not categories.str.fullmatch(r"-?\d+").all()
