"""The result of the column steps of `prepare`."""

from dataclasses import dataclass

import pandas as pd

from ...messages import Message
from ..formulas.binding import get_result_kind
from ..formulas.derivation import Derivation
from ..inference.customers import find_customer_column
from ..kinds import Kind
from ..schema import Field
from ..settings import Role
from .fields import infer_kind
from .merges import MergedColumn


@dataclass(frozen=True, eq=False)
class PreparedField:
    """One column before and after its type, missing codes and merges."""

    raw: pd.Series
    column: pd.Series
    field: Field
    role: Role
    notes: tuple[Message, ...] = ()
    merged: MergedColumn | None = None


@dataclass(frozen=True, eq=False)
class PreparedColumns:
    """Every column with its type, missing codes and merges, before classes are built or rows dropped."""

    frame: pd.DataFrame
    fields: dict[str, Field]  # a text ID lists no categories: they are private, and numerous
    roles: dict[str, Role]
    notes: tuple[Message, ...]
    merged: dict[str, MergedColumn]  # the fields that list categories
    raw: pd.DataFrame  # the table and each formula's result, before any change to that field
    derivation: Derivation
    leaking_fields: frozenset[str]  # not inputs, since formulas tie them to the target

    def get_source(self, name: str) -> pd.Series:
        """Return a column with its type and missing codes, before any merge."""
        return self.merged[name].source if name in self.merged else self.frame[name]

    def infer_default_kind(self, name: str) -> Kind:
        """Return the kind that a field has unless one is set."""
        expression = self.derivation.parse_expressions().get(name)
        return infer_kind(self.raw[name]) if expression is None else get_result_kind(expression)

    @property
    def table_frame(self) -> pd.DataFrame:
        """`frame` without the formulas' fields."""
        return self.frame.drop(columns=list(self.derivation.names))

    def find_customer_column(self, target: str) -> str | None:
        """Return the column whose repeated values identify customers, or None.

        A formula is constant wherever its sources are, so it is no evidence unless it is itself an ID.
        """
        omitted = [name for name in self.derivation.names if name != target and self.roles[name] != "id"]
        roles = {name: role for name, role in self.roles.items() if name not in self.leaking_fields}
        return find_customer_column(self.frame.drop(columns=omitted), roles, target)
