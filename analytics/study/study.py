"""`Study`: every cached step from a file to a model and its results."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from ..errors import DataError
from ..tables.preparation.columns import PreparedColumns
from ..tables.prepare import PreparedTable
from .bin_steps import BinSteps
from .comparison_steps import ComparisonSteps
from .deployment_steps import DeploymentSteps
from .explanation_steps import ExplanationSteps
from .search_steps import SearchSteps
from .stability_steps import StabilitySteps
from .step import step
lazy from ..explain.preparation_steps import PreparationStep, build_preparation_steps


@dataclass(frozen=True, eq=False)
class Study(DeploymentSteps, ExplanationSteps, SearchSteps, StabilitySteps, ComparisonSteps, BinSteps):
    """A table and its settings. Each step runs on first use, and is cached on the settings that it declares.

    The dashboard, the command line and Python callers all run these steps.

    Args:
        source: The path of the table's file.
        analysis: The settings.
        name: The table's name in reports. The default is the file's name.
        memo: The cache, which `under` shares between studies.
        attachments: The path of each related table's file, by its `RelatedTable.file`.
        address: The database that the table was read from. Nothing connects without it, and it is never stored.
        stored: A saved model and the settings that it was trained with. It is used in place of training while
            `analysis` differs from those only in settings that the model does not depend on.
    """

    def list_preparation_steps(self, private_fields: Collection[str] = ()) -> list[PreparationStep]:
        """Return the preparation's steps and their effects. Values of `private_fields` are counted, not quoted."""
        return self._list_preparation_steps(frozenset(private_fields))

    @step("preparation", uses=["table", "optional_target"], capacity=0)
    def _valid_preparation(self) -> tuple[PreparedColumns | None, PreparedTable | None]:
        """`columns` and `prepared`, with None for each that the settings make impossible."""
        columns = prepared = None
        with suppress(DataError):
            columns = self.columns
            prepared = self.prepared
        return columns, prepared

    @step(uses=["_valid_preparation"], capacity=2).as_method
    def _list_preparation_steps(self, private_fields: frozenset[str], /) -> list[PreparationStep]:
        return build_preparation_steps(
            self.table.frame, self.analysis.preparation, self.optional_target, *self._valid_preparation, private_fields
        )
