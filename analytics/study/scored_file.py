"""A scored copy of a file, in temporary storage."""

from dataclasses import dataclass
from pathlib import Path

from ..core.temporary_files import TemporaryDirectory
from ..models.model import Model
from ..scoring import ScoreSummary, write_scores
from ..tables.new_data.table import NewTable


@dataclass(frozen=True, eq=False)
class ScoredFile:
    summary: ScoreSummary
    path: Path
    directory: TemporaryDirectory  # holds `path`, and is deleted when this object is collected


def write_scored_file(model: Model, table: NewTable, suffix: str) -> ScoredFile:
    """Score `table` into the format of `suffix`, even if a check fails; the summary lists the faults."""
    directory = TemporaryDirectory()
    with directory.guard_writes() as directory_path:
        path = directory_path / f"scored{suffix}"
        return ScoredFile(write_scores(model, table, path, force=True), path, directory)
