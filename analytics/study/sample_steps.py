"""The steps that make up for what a uniform sample of a database table lacks."""

import secrets
import weakref
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

from ..all_rows.checks import find_obstacle
from ..core.arrays import Indices
from ..core.temporary_files import TemporaryDirectory
from ..databases.connection import Connection
from ..errors import DataError
from ..models.encoding import Cases, encode_inputs
from ..stats.screening import Measures, Screening
from ..tables.related.roles import list_outcome_fields
from ..tables.related.summaries import make_unique_name
from ..tables.values.alignment import normalize_name
from .all_rows_steps import AllRowsSteps
from .rare_rows import RareRequest, RareRows, fetch_rare_rows, plan_rare_rows, read_rare_rows
from .rare_screening import correct_verdicts, measure_cases
from .step import step
lazy from ..databases.engines import connect_database
lazy from ..stats.variables import sample_rows

_MAX_SCREENED_ROWS = 100_000  # of the sample, beside the further rows

type Directory = str | PathLike[str] | None


@dataclass(frozen=True, eq=False)
class SampleSteps(AllRowsSteps):
    """The part of `Study` that draws further rows of a rare class."""

    def connect(self) -> Connection:
        """Return an open, read-only connection to `address`."""
        if self.address is None:
            raise DataError("The study has no database connection. Connect first.")
        return connect_database(self.address)

    def create_file_path(self, directory: Directory) -> Path:
        """Return an unused path in `directory`. With None, it is deleted once no study shares `memo`."""
        if directory is None:
            temporary = TemporaryDirectory()
            weakref.finalize(self.memo, TemporaryDirectory.__exit__, temporary)
            directory = temporary.path
        return Path(directory) / f"rows-{secrets.token_hex(8)}.parquet"

    def attach_file(self, stem: str, path: Path) -> tuple[Self, str]:
        """Return a study with the file at `path` among its attachments, and its key."""
        key = f"{make_unique_name(stem, (key.removesuffix('.parquet') for key in self.attachments))}.parquet"
        return replace(self, attachments=frozendict(self.attachments) | {key: path}), key

    @property
    def _has_repeatable_customers(self) -> bool:
        """Whether the hash alone tells that a row beyond the sample is of none of the sample's customers."""
        origin, split = self.source_table.origin, self.split
        if split.hash_partition or split.groups is None or split.customers is None or origin is None:
            return True
        return normalize_name(split.customers.column) == normalize_name(origin.key or "")

    @step("sample.uses_rare_rows", uses=["split"])
    def rare_request(self) -> RareRequest | None:
        """The further rows that the sample needs; None if it needs none, or if the engine cannot select them."""
        if not self.is_sample or not self.analysis.sample.uses_rare_rows or self.is_regression:
            return None
        source = self.row_source
        if source is None or find_obstacle(source) or not source.has_repeatable_partition:
            return None
        return plan_rare_rows(source, self.labels) if self._has_repeatable_customers else None

    @property
    def _rare_rows_path(self) -> str | PathLike[str] | None:
        return self.attachments.get(self.analysis.sample.rare_rows_file or "")

    @step(uses=["rare_request", "_rare_rows_path"])
    def rare_rows(self) -> RareRows | None:
        """The stored further rows, if they were drawn for the present target, filters and related tables."""
        if self.rare_request is None or self._rare_rows_path is None or self.row_source is None:
            return None
        return read_rare_rows(self._rare_rows_path, self.row_source, self.rare_request, self.source_table.assumed)

    @property
    def lacks_rare_rows(self) -> bool:
        """Whether `draw_rare_rows` would query the database."""
        return self.rare_request is not None and self.rare_rows is None

    def add_rare_rows(self, cases: Cases) -> Cases:
        """Return `cases`, which are training rows of the sample, with any further rows of a rare class."""
        return self.rare_rows.extend_cases(cases) if self.rare_rows and len(self.rare_rows.labels) else cases

    def _measure_with_rare_rows(self, rows: Indices) -> Measures | None:
        if self.rare_rows is None:
            return None
        prepared, rows = self.prepared, rows[sample_rows(len(rows), _MAX_SCREENED_ROWS)]
        names = self._candidate_fields
        fields = tuple(prepared.fields[name] for name in names)
        inputs = encode_inputs(prepared.frame[names].take(rows), fields)
        cases = Cases(fields, prepared.target, inputs, self.labels[rows], groups=self.split.get_groups(rows))
        return measure_cases(self.add_rare_rows(cases))

    @step(uses=["rare_rows"])
    def _rare_measures(self) -> Measures | None:
        return self._measure_with_rare_rows(self.split.train)

    def _screen_with_rare_rows(self, measures: Measures, rare_measures: Measures | None) -> Screening:
        screening, overruled = self._screen_fields(measures), dict(self.analysis.screening.overrules)
        return (
            correct_verdicts(screening, self._screen_fields(rare_measures), overruled) if rare_measures else screening
        )

    @step("screening", "missing_tests", uses=["_field_measures", "_rare_measures"])
    def screening(self) -> Screening:
        return self._screen_with_rare_rows(self._field_measures, self._rare_measures)

    def screen_rows(self, rows: Indices) -> Screening:
        """Return the screening of the prepared `rows` alone, as a fold needs it."""
        return self._screen_with_rare_rows(self._measure_fields(rows), self._measure_with_rare_rows(rows))

    def draw_rare_rows(self, directory: Directory = None) -> Self:
        """Return a study that also learns from further rows of each rare class, or this one if it lacks none.

        Args:
            directory: Where to write the rows. The default is a temporary directory.

        Raises:
            DataError: `address` is None, or the database fails.
        """
        if not self.lacks_rare_rows:
            return self
        assert self.rare_request and self.row_source
        outcomes = list_outcome_fields(resolved) if (resolved := self._optional_recipe) else []
        names = [name for name in self.table.frame if name not in outcomes]
        with self.connect() as connection:
            path = self.create_file_path(directory)
            fetch_rare_rows(connection, self.row_source, self.rare_request, names, path)
        study, key = self.attach_file("rare class", path)
        return study.under(self.analysis.with_setting("sample.rare_rows_file", key))
