"""The part of `Study` that applies the model, or the active policy, to other rows."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Self

from ..action_list.settings import ActionListSettings
from ..errors import DataError
from ..messages import get_language
from ..models.model import Model
from ..tables.new_data.field_recipe import FieldRecipe
from ..tables.new_data.files import GivenFile, NewFiles
from ..tables.preparation.rows import select_rows
from ..tables.related.sources import RelatedFile
from .annotation_steps import AnnotationSteps
from .step import step
lazy from ..action_list.candidates import Candidates, scan_candidates
lazy from ..action_list.exclusions import read_id_file
lazy from ..action_list.listing import ActionList
lazy from ..action_list.selection import RankedCustomers, count_selected, rank_customers, select_ranked
lazy from ..export.sql import to_sql
lazy from ..export.sql.joins import RelatedNames
lazy from ..export.sql.verification import VerificationResult, verify_query
lazy from ..tables.new_data.table import NewTable, open_new_table
lazy from .scored_file import ScoredFile, write_scored_file

MIN_RANKED_CUSTOMERS = 10_000  # so that a change of a list's size rarely ranks all rows again


@dataclass(frozen=True, eq=False)
class DeploymentSteps(AnnotationSteps):
    deploys_policy: bool = field(default=False, kw_only=True, repr=False)

    def with_policy_deployed(self) -> Self:
        """Return a study whose SQL, scored files and action lists apply the active policy in place of the model."""
        return replace(self, deploys_policy=True)

    @property
    def _deployed_key(self) -> tuple:
        return self.get_step_key("_unannotated_policy_model" if self.deploys_policy else "model")

    @step(uses=["_deployed_key"], capacity=0)
    def deployed_model(self) -> Model:
        """`model` or the active policy, without annotations."""
        return self._unannotated_policy_model if self.deploys_policy else self.model

    @property
    def _annotated_key(self) -> tuple:
        return self.get_step_key("policy_model" if self.deploys_policy else "annotated_model")

    @step(uses=["_annotated_key"], capacity=0)
    def annotated_deployed_model(self) -> Model:
        return self.policy_model if self.deploys_policy else self.annotated_model

    @property
    def deployed_recipe(self) -> FieldRecipe:
        """How every derived field is computed, including the rules of a deployed policy."""
        return self._policy_recipe if self.deploys_policy else self.field_recipe

    # SQL and file scoring

    def build_sql(
        self,
        table_name: str,
        dialect: str,
        columns: Collection[str],
        related: RelatedNames = frozendict(),
        as_of: date | None = None,
    ) -> str:
        """Return the query in `dialect` that scores the table `table_name`. The arguments are those of `to_sql`."""
        return self._build_sql(table_name, dialect, tuple(columns), frozendict(related), as_of, get_language())

    @step(uses=["deployed_model"], capacity=3).as_method
    def _build_sql(
        self,
        table_name: str,
        dialect: str,
        columns: tuple[str, ...],
        related: RelatedNames,
        as_of: date | None,
        _language: str,
        /,
    ) -> str:
        """`_language` is part of the key because the query holds translated error messages."""
        return to_sql(self.deployed_model, table_name, dialect, columns, related=related, as_of=as_of)

    @step(uses=["deployed_model"], capacity=2).as_method
    def verify_sql(self, engine_name: str, /) -> VerificationResult:
        """Score the study's files with SQL in the local engine `engine_name`, and compare with file scoring."""
        (path, options, related, as_of), recipe = self.training_files, self.analysis.recipe
        column = self.source_table.frame.get(recipe.as_of_column)
        if column is not None and column.hasnans:  # scoring refuses a blank date, which training filled in
            as_of = recipe.as_of
        return verify_query(self.deployed_model, path, options, engine_name, related=related, as_of=as_of)

    @property
    def training_files(self) -> NewFiles:
        """The study's own files, as they would be given for scoring. Rows appended to the main table are omitted."""
        recipe, reports = self.analysis.recipe, {report.name: report for report in self.join_reports}
        related = [
            GivenFile(self._related_paths[table.file], name, table.reading.but(sheet=report.assumed.sheet), table.name)
            for table in recipe.tables
            if (name := report.append_to if (report := reports[table.name]).relation == "append" else table.name)
        ]
        as_of = None if recipe.as_of_column else recipe.as_of
        return NewFiles(Path(self.source), self.analysis.reading, tuple(related), as_of)

    @step(uses=["field_recipe", "deployed_recipe"], capacity=2).as_method
    def _open_new_table(self, files: NewFiles, names: frozenset[str], /) -> NewTable:
        return open_new_table(self.deployed_recipe, files, names, self.target)

    def open_new_table(self, files: NewFiles, *names: str) -> NewTable:
        """Return `files` joined and checked, with the tested fields and any derived ones among `names`."""
        derived_names = frozenset(self.deployed_recipe.names).intersection(
            [*self.deployed_model.list_tested_names(), *names]
        )
        return self._open_new_table(files, derived_names)

    def score_new_file(self, files: NewFiles) -> ScoredFile:
        """Score `files` into a temporary CSV file."""
        return self._score_new_file(files, get_language() if self.deployed_model.scorecard else "")

    @step(uses=["deployed_model"]).as_method
    def _score_new_file(self, files: NewFiles, _language: str, /) -> ScoredFile:
        """`_language` is that of a scorecard's reasons."""
        return write_scored_file(self.deployed_model, self.open_new_table(files), ".csv")

    # Action lists

    def _open_own_table(self) -> NewTable:
        """Return the study's table with the derived fields that it has computed already."""
        recipe, frame = self.deployed_recipe, self.columns.raw
        shown_names = {*recipe.restrict([*self.deployed_model.list_tested_names(), *self.list_columns]).names}
        shown_names |= set(self.list_columns)
        if collapse := recipe.plan.collapse:
            own_names = [collapse.key, *recipe.collapsed_columns]
        else:
            own_names = list(self.source_table.frame.columns)
        names = [name for name in frame.columns if name in {*shown_names, self.target} and name not in own_names]
        joined = frame[names]
        if self.deploys_policy:
            hits = self.deployed_model.derivation.compute_columns(self.table.frame)
            joined = joined.assign(**{name: hits[name] for name in self.deployed_model.list_tested_names()})
        is_file = not collapse and len(frame) == len(self.source_table.frame)
        return NewTable(
            RelatedFile(Path(self.source), self.analysis.reading),
            joined=joined,
            rows=None if is_file else frame[own_names],
            key=collapse.key if collapse else None,
            related_paths=tuple(map(Path, self.attachments.values())),
        )

    @step("action_list.id_column", "action_list.value_column", uses=["deployed_model"], capacity=2).as_method
    def scan_candidates(self, new_file: NewFiles | None, /) -> Candidates:
        """Score the rows of `new_file`, or with None those of the table that the preparation's filters keep."""
        return scan_candidates(
            self.deployed_model,
            self.open_new_table(new_file, *self.list_columns) if new_file else self._open_own_table(),
            self.analysis.action_list.id_column,
            self._value_field,
            preferred_id_column=self._customer_column,
            eligible_rows=None if new_file else select_rows(self.columns, self.analysis.preparation).kept,
            force=True,
        )

    @step().as_method
    def read_excluded_ids(self, path: Path, id_column: str, /) -> tuple[str, ...]:
        """Return the IDs in the exclusion file at `path`."""
        return tuple(read_id_file(path, id_column))

    def build_action_list(self, excluded_ids: Collection[object] = (), new_file: NewFiles | None = None) -> ActionList:
        """Return the list that `analysis.action_list` describes.

        Args:
            excluded_ids: The IDs to leave out.
            new_file: The customers' files and as-of date. The default is the study's own table. Failed checks do
                not raise; the result's `scores.describe_faults()` lists them.
        """
        if new_file is None and self.is_sample:
            raise DataError(
                "The table is a sample, so its best customers are not those of all rows. Rank all rows in the "
                "database: on the Scores page, or with ponkan score and --top."
            )
        self.scan_candidates(new_file)  # as a job of its own, which a change to the list's size does not cancel
        return self._build_action_list(tuple(excluded_ids), new_file)

    @step("action_list", uses=["annotated_deployed_model"], capacity=2).as_method
    def _build_action_list(self, excluded_ids: tuple[object, ...], new_file: NewFiles | None, /) -> ActionList:
        model, candidates = self.annotated_deployed_model, self.scan_candidates(new_file)
        settings = self.analysis.action_list
        count = max(count_selected(model, candidates, settings), MIN_RANKED_CUSTOMERS)
        ranked = self._rank_customers(excluded_ids, new_file, count)
        return ActionList(model, candidates, *select_ranked(model, candidates, settings, ranked))

    @property
    def _ranking_settings(self) -> ActionListSettings:
        return self.analysis.action_list.but(top=None, control_size=0)

    @step(uses=["annotated_deployed_model", "_ranking_settings"], capacity=2).as_method
    def _rank_customers(
        self, excluded_ids: tuple[object, ...], new_file: NewFiles | None, count: int, /
    ) -> RankedCustomers:
        model, candidates = self.annotated_deployed_model, self.scan_candidates(new_file)
        return rank_customers(model, candidates, self._ranking_settings, excluded_ids, count)
