"""The steps from the files to one table."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Self

from ..core.cache import StepCache
from ..messages import Message
from ..tables.readers.formats import read_sheet_names
from ..tables.readers.reading import Table, read_table
from ..tables.related.collapsing import suggest_collapse_key
from ..tables.related.column_roles import has_compact_dates
from ..tables.related.loading import LoadedTables, load_tables, select_loading_choices
from ..tables.related.local_days import describe_utc_columns, list_utc_columns, localize_table
from ..tables.related.plan import RecipePlan
from ..tables.related.planning import ResolvedRecipe, build_table, resolve_recipe
from ..tables.related.reports import JoinReport
from ..tables.related.settings import MAX_RELATED_TABLES, Recipe
from .analysis import Analysis
from .step import StepOwner, step


@dataclass(frozen=True, eq=False)
class TableSteps(StepOwner):
    """The part of `Study` that reads its files and applies the recipe."""

    source: str | PathLike[str]
    analysis: Analysis = field(default_factory=Analysis)
    name: str = ""
    memo: StepCache = field(default_factory=StepCache, repr=False)
    attachments: Mapping[str, str | PathLike[str]] = field(default_factory=frozendict, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or Path(self.source).name)

    def under(self, analysis: Analysis) -> Self:
        """Return a study of the same table with the settings `analysis`, which reuses every unaffected step."""
        return replace(self, analysis=analysis)

    # Reading

    @property
    def _source_name(self) -> str:
        return str(self.source)

    @step(uses=["_source_name"])
    def checksum(self) -> str:
        """The SHA-256 digest of the source file, in hexadecimal."""
        with Path(self.source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @step(capacity=2 * MAX_RELATED_TABLES).as_method
    def list_sheets(self, path: Path, /) -> tuple[str, ...]:
        """Return the sheet names of the file at `path`: the source, or a file to score."""
        return read_sheet_names(path)

    @step("reading", uses=["_source_name"], stage=Message("Reading the table"))
    def source_table(self) -> Table:
        """The main file, as read."""
        return read_table(self.source, self.analysis.reading)

    @step(uses=["source_table"])
    def suggested_collapse_key(self) -> str | None:
        """The customers' column, if the main file has dates and several rows per customer."""
        return suggest_collapse_key(self.source_table.frame)

    @step(uses=["source_table"])
    def as_of_columns(self) -> tuple[str, ...]:
        """The columns of the main file that can give each customer's as-of date."""
        columns = self.source_table.frame.items()
        return tuple(str(name) for name, column in columns if column.dtype.kind == "M" or has_compact_dates(column, 8))

    @step(uses=["source_table"])
    def utc_columns(self) -> tuple[str, ...]:
        """The columns of the main file with times in UTC, which `recipe.time_zone` converts."""
        return list_utc_columns(self.source_table.frame)

    # Related tables

    @property
    def _loading_choices(self) -> Recipe:
        return select_loading_choices(self.analysis.recipe)

    @property
    def _related_paths(self) -> dict[str | None, Path]:
        """The path of each file that the recipe uses, by its `RelatedTable.file`."""
        files = [table.file for table in self.analysis.recipe.tables]
        return {None: Path(self.source)} | {key: Path(path) for key, path in self.attachments.items() if key in files}

    @step(uses=["source_table", "_loading_choices", "_related_paths"], stage=Message("Reading the related tables"))
    def _loaded_tables(self) -> LoadedTables:
        return load_tables(self.source_table, self._loading_choices, self._related_paths)

    @step("recipe", "target", uses=["_loaded_tables"], stage=Message("Summarising the related tables"))
    def _resolved_recipe(self) -> ResolvedRecipe:
        return resolve_recipe(self._loaded_tables, self.analysis.recipe, self.analysis.target)

    @property
    def _optional_recipe(self) -> ResolvedRecipe | None:
        return None if self.analysis.recipe.is_empty else self._resolved_recipe

    @property
    def join_reports(self) -> tuple[JoinReport, ...]:
        """A report per table of the recipe, the collapse first. A table's error is in its report, and not raised."""
        return resolved.reports if (resolved := self._optional_recipe) else ()

    @property
    def recipe_plan(self) -> RecipePlan:
        """The recipe with every choice resolved. It lacks the tables that cannot be joined."""
        return resolved.plan if (resolved := self._optional_recipe) else RecipePlan()

    @property
    def recipe_target(self) -> str | None:
        """The field that the recipe offers as the target: activity, a list of keys, or a related table's outcome."""
        return resolved.target if (resolved := self._optional_recipe) else None

    @property
    def _joining_inputs(self) -> tuple:
        """What the joined table depends on. The target only counts through the plan."""
        if (resolved := self._optional_recipe) is None:
            return ()
        return self.get_step_key("_loaded_tables"), self.analysis.recipe, resolved.plan

    @step(uses=["source_table", "_joining_inputs"], stage=Message("Summarising the related tables"))
    def _joined_table(self) -> Table:
        return build_table(resolved) if (resolved := self._optional_recipe) else self.source_table

    @step("recipe.time_zone", uses=["_joined_table"])
    def _local_table(self) -> Table:
        table, time_zone = self._joined_table, self.analysis.recipe.time_zone
        if time_zone:
            return localize_table(table, time_zone)
        names = list_utc_columns(table.frame) if table.offsets else ()
        return replace(table, notes=(*table.notes, describe_utc_columns(names))) if names else table

    @step(uses=["_local_table"], capacity=0)
    def table(self) -> Table:
        """The main table with the fields of the related tables. Every later step starts from it."""
        recipe = self.analysis.recipe
        is_unchanged = recipe.is_empty and not (recipe.time_zone or self.source_table.offsets)
        return self.source_table if is_unchanged else self._local_table
