"""Small studies that together call every kernel. As a program, it runs those named on its standard input."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..core.temporary_files import TemporaryDirectory
from ..learners.settings import ModelSettings
from . import default_kernels
from .sample_table import create_sample_table
lazy from ..report import content
lazy from ..scoring import score_file
lazy from ..study.analysis import Analysis
lazy from ..study.study import Study


@contextmanager
def _create_study(settings: ModelSettings, is_regression: bool = False) -> Iterator[Study]:
    with TemporaryDirectory() as directory, directory.guard_writes() as output_directory:
        create_sample_table(is_regression).to_csv(path := output_directory / "table.csv", index=False)
        yield Study(path, Analysis(target="target", model=settings))


def run_workload(name: str) -> None:
    match name:
        case "c50 pruning":
            default_kernels.run_local_pruning()
        case "c50 growth":
            default_kernels.run_other_kernels()
        case "default path":
            with _create_study(ModelSettings()) as study:
                _results = study.screening, study.tree_view, study.evidence
        case "c50 options":
            _run_learner(ModelSettings(rules=True, trials=3, winnow=True, class_weight="balanced"))
        case "regression":
            _run_learner(ModelSettings(method="segment"), is_regression=True)
        case "search":
            with _create_study(ModelSettings()) as study:
                study.search_rules()
        case "report":
            with _create_study(ModelSettings()) as study:
                content.report(study)
                score_file(study.model, study.source, Path(study.source).with_name("scored.csv"))
        case _:
            _run_learner(ModelSettings.from_values(method=name))


def _run_learner(settings: ModelSettings, is_regression: bool = False) -> None:
    """Train, evaluate and explain a split. A report would compare methods, and so compile other workloads' kernels."""
    with _create_study(settings, is_regression) as study:
        _evidence = study.evidence
        study.learner.evaluate_splits(np.arange(100), np.ones(100))


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)  # interactive requests have priority
    gc.disable()  # collection is a fourteenth of the compilation time, and the process is short-lived
    for line in sys.stdin:
        run_workload(line.strip())
        print(flush=True)
