"""The state of an analysis that is open in one browser tab: its stored revision, its study and its database."""

import dataclasses
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from analytics.databases.address import Address
from analytics.errors import DataError
from analytics.study.analysis import Analysis
from analytics.study.settings_merge import Conflict
lazy from analytics.models.model import Model
lazy from analytics.study.stored_model import restore_model
lazy from analytics.study.study import Study

from ..storage.store import SavedAnalysis
from . import jobs
from .databases import Database

# A dataclass evaluates its annotations, which would import `Study`, and so pandas and numba, before the first page.
type _LazyStudy = Study


class RejectedChange(NamedTuple):
    """This tab's change to settings that another tab changed first. It is kept until the user decides."""

    conflicts: list[Conflict]
    theirs: Analysis  # the merge that was saved
    ours: Analysis  # the same merge, with each conflict decided for this tab


def parse_saved_model(saved: SavedAnalysis) -> Model | None:
    """Return the model of `saved`, or None if it has none or a damaged one, so that its settings stay accessible."""
    with suppress(DataError):
        return saved.load_model()
    return None


@dataclass(eq=False)
class OpenAnalysis:
    saved: SavedAnalysis  # the revision that this tab shows
    baseline: Analysis  # its settings, and any that its model needs pinned; `get_study` differs only by unsaved changes
    study: _LazyStudy | None = None  # None until a page needs it
    memo: jobs.JobMemo = field(default_factory=jobs.JobMemo)
    rejected: list[RejectedChange] = field(default_factory=list)
    is_model_discarded: bool = False
    database: Database | None = None  # set only by a user's action in this tab, and never stored

    @property
    def analysis(self) -> Analysis:
        """The settings, with any unsaved changes. It reads no table."""
        return (self.study or self.saved).analysis

    def load_revision(self, saved: SavedAnalysis) -> None:
        self.saved, self.baseline, self.study, self.is_model_discarded = saved, saved.analysis, None, False

    def get_study(self) -> Study:
        """Return the study, with the current attachments and database. The first call restores the stored model."""
        self.saved.verify_files()
        if self.study is None:
            self.study = self._restore_study()
            self.baseline = self.study.analysis
        if not (paths := self.saved.attachment_paths).items() <= self.study.attachments.items():
            self.study = dataclasses.replace(self.study, attachments=paths)
        if self.study.address is not (address := self.get_address()):
            self.study = dataclasses.replace(self.study, address=address)
        return self.study

    def _restore_study(self) -> Study:
        saved = self.saved
        untrained = Study(
            saved.source, saved.analysis, saved.display_name, self.memo, attachments=saved.attachment_paths
        )
        if saved.model_file is None:
            return untrained

        def restore_saved_model() -> Study | None:
            model = parse_saved_model(saved)
            return restore_model(untrained, model) if model else None

        if restored := jobs.run_job("stored model", saved, restore_saved_model):
            return restored
        self.saved, self.is_model_discarded = dataclasses.replace(saved, model_file=None), True
        return untrained

    def get_database(self) -> Database | None:
        """Return `database` if it holds every table of the analysis, else None."""
        if self.database:
            with suppress(DataError):
                self.database.check_snapshots(self._list_table_paths())
                return self.database
        return None

    def get_address(self) -> Address | None:
        """Return the address of `get_database`, or None."""
        return database.address if (database := self.get_database()) else None

    def set_database(self, database: Database | None) -> None:
        """Set `database`. Raise `DataError` unless it is None or holds every table of the analysis."""
        if database:
            database.check_snapshots(self._list_table_paths())
        self.database = database

    def _list_table_paths(self) -> list[Path]:
        """Return the main file, then the files of the related tables, including unsaved ones."""
        paths, tables = self.saved.attachment_paths, self.analysis.recipe.tables
        return [self.saved.source, *(paths[table.file] for table in tables if table.file in paths)]
