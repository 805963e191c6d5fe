"""The time that choosing the presets adds, and the default tree's size: python -m benchmarks.presets [ROWS...]"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from analytics.evaluation.preset_search import search_presets
from analytics.learners.settings import StudySettings
from analytics.learners.training import train_model
from analytics.study.analysis import Analysis
from analytics.study.study import Study

from .tables import make_mixed_table
from .timing import measure_duration


def measure_presets(path: Path, row_count: int) -> str:
    """Return a table row for `row_count` rows, which are written to `path`."""
    make_mixed_table(row_count).to_parquet(path)
    study = Study(path, Analysis(target="target"))
    leaf_count, defaults = study.model.size, StudySettings(missing_tests=True, short_thresholds=True)
    # The search ends by growing the tree that the study then uses, so one fit is no added time.
    search = measure_duration(partial(search_presets, study.training, defaults))
    fit = measure_duration(partial(train_model, study.training, study.settings))
    own = study.under(study.analysis.but(presets=False))
    return (
        f"| {row_count:,} | {search.wall_seconds - fit.wall_seconds:.2f} | {search.cpu_seconds - fit.cpu_seconds:.2f} "
        f"| {fit.wall_seconds:.2f} | {leaf_count} | {own.model.size:,} |"
    )


def main(*row_counts: int) -> None:
    print("| rows | added seconds | added CPU seconds | seconds of the fit | leaves | leaves without presets |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for row_count in row_counts or (7_000, 100_000, 1_000_000):
            print(measure_presets(Path(directory) / "table.parquet", row_count), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
