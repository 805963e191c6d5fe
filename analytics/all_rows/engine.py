"""A request for one result on all rows, and the connection that it runs on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..core.frozen import Frozen
from ..databases.connection import Connection
from ..messages import Message
from ..tables.formulas.derivation import Derivation
from .source import RowSource
from .stored import compute_digest
lazy from .query import RowsQuery


@dataclass(frozen=True, eq=False)
class AllRows:
    """The rows of `source`, in the database of `connection`."""

    connection: Connection
    source: RowSource

    def create_query(self, derivation: Derivation | None = None) -> RowsQuery:
        return RowsQuery(self.source, derivation)

    def fetch_aggregates(
        self, query: RowsQuery, columns: Mapping[str, str], select: str, stage: Message
    ) -> list[dict[str, Any]]:
        """Run `query.build_aggregate(columns, select)`, whose result must be small, and return its rows."""
        return self.connection.fetch_table(query.build_aggregate(columns, select), stage).to_pylist()


@dataclass(frozen=True, eq=False)
class CountRequest[Result: Frozen]:
    """How to count one result. A stored result is current while `source` and `inputs` are unchanged."""

    name: str  # in the stored format
    result_type: type[Result]  # it must hold no value of a private field
    source: RowSource
    count: Callable[[AllRows], Result]
    inputs: object = None  # all else that `count` reads, as for `compute_digest`. No set: its order varies
    capacity: int = 1  # the number of results of this name that an analysis keeps

    @cached_property
    def digest(self) -> str:
        return compute_digest(self.name, self.source.digest, self.inputs)
