"""Compare, scoring, PMML and reading, each as a ratio beside its bar: python -m benchmarks.evaluation [PART...]

The parts are compare, pmml, start, scoring and reading. `--rows` sets the size of the tables of compare and scoring.
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd

from analytics import C50Classifier
from analytics.evaluation.comparison import compare_methods
from analytics.scoring import score_file
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.tables.readers.reading import read_table

from .tables import make_many_class_table, make_mixed_table, make_wide_table
from .timing import Duration, measure_duration

_DATE_FORMATS = frozendict({"ISO": "%Y-%m-%d", "ISO with times": "%Y-%m-%d %H:%M:%S", "day first": "%d/%m/%Y"})
_ROOT = Path(__file__).parents[1]


class Result(NamedTuple):
    work: str
    measured: Duration | int  # a time, or a size in bytes
    reference: Duration | int
    bar: float

    def format_row(self) -> str:
        if isinstance(self.measured, int) and isinstance(self.reference, int):
            values = f"{self.measured / 1e6:.1f} MB | {self.reference / 1e6:.1f} MB"
            ratio, cpu_text = self.measured / self.reference, ""
        else:
            ratio, cpu_ratio = np.divide(self.measured, self.reference)
            values = " | ".join(f"{seconds:.2f} s" for seconds, _ in np.array([self.measured, self.reference]))
            cpu_text = f"{cpu_ratio:.2f}"
        return f"| {self.work} | {values} | {ratio:.2f} | {self.bar:g} | {cpu_text} |"


def _create_study(directory: Path, frame: pd.DataFrame) -> Study:
    frame.to_parquet(path := directory / f"{len(frame)}.parquet")
    return Study(path, Analysis(target="target"))


def _write_csv(frame: pd.DataFrame, path: Path) -> Path:
    duckdb.from_df(frame).write_csv(str(path))
    return path


def _fit_c50(frame: pd.DataFrame) -> C50Classifier:
    return C50Classifier().fit(frame.drop(columns="target"), frame["target"])


def measure_cross_validation(directory: Path, row_count: int) -> Iterator[Result]:
    """Each is timed as its page runs it: once the study has its model."""
    compare_methods(_create_study(directory, make_mixed_table(1_000)))  # loads the kernels
    frame = make_mixed_table(row_count)
    fit, default = measure_duration(partial(_fit_c50, frame), repeats=2), _create_study(directory, frame)
    for name, study in (("", default), (" without presets", default.under(default.analysis.but(presets=False)))):
        assert study.model.size
        for work, step in (("Compare", "comparison"), ("Size curve", "size_curve")):
            duration = measure_duration(partial(getattr, study, step), repeats=1)
            yield Result(f"{work}{name}, {row_count:,} rows, ÷ one C5.0 fit", duration, fit, 2)


def measure_pmml(_directory: Path, _row_count: int) -> Iterator[Result]:
    """The bar is the growth of the model: of its nonzero class counts."""
    models = [_fit_c50(make_many_class_table(30_000, class_count)).model_ for class_count in (100, 10)]
    large, small = (len(model.to_pmml().encode()) for model in models)
    large_count, small_count = (np.count_nonzero(model.predictor.tree.counts) for model in models)
    yield Result("PMML at 100 classes, ÷ that at 10", large, small, round(large_count / small_count, 1))


def measure_start(directory: Path, _row_count: int) -> Iterator[Result]:
    def measure_python(*arguments: str | Path) -> Duration:
        command = [sys.executable, "-c", *arguments]
        return measure_duration(partial(subprocess.run, command, cwd=_ROOT, check=True, capture_output=True), repeats=5)

    for package in ("analytics", "dashboard"):  # as an installation does
        compileall.compile_dir(_ROOT / package, quiet=1)
    frame, model = make_mixed_table(5_000), directory / "model.json"
    _create_study(directory, frame).model.save(model)
    arguments = "score", model, _write_csv(frame, directory / "short.csv"), "--out", directory / "scored.csv"
    score = measure_python("from dashboard.launch import main; main()", *arguments)
    yield Result(
        "`ponkan score`, 5,000 rows, ÷ importing pandas and numba", score, measure_python("import pandas, numba"), 2
    )


def measure_scoring(directory: Path, row_count: int) -> Iterator[Result]:
    """C5.0's query blends the branches of a missing value. That of Segments is the simplest."""

    def run_query(query: str) -> None:
        with duckdb.connect() as connection:
            connection.read_csv(str(source)).create_view("customers")
            connection.sql(query).write_csv(str(out))

    source, out = _write_csv(make_mixed_table(row_count, seed=1), directory / "new.csv"), directory / "scored.csv"
    study = _create_study(directory, make_mixed_table(30_000))
    for name, method in (("C5.0", "c50"), ("Segments", "segment")):
        model = study.under(study.analysis.with_setting("model.method", method)).model
        scoring = measure_duration(partial(score_file, model, source, out), repeats=2)
        query = measure_duration(partial(run_query, model.to_sql("customers", "duckdb")), repeats=2)
        yield Result(f"Scoring {row_count:,} rows of CSV to CSV, {name}, ÷ DuckDB", scoring, query, 1)


def measure_reading(directory: Path, _row_count: int) -> Iterator[Result]:
    """pandas is told the date columns, and any format but ISO."""

    def compare_readers(name: str, frame: pd.DataFrame, read_with_pandas: Callable[[Path], object]) -> Result:
        path = _write_csv(frame, directory / "wide.csv")
        durations = (measure_duration(partial(read, path)) for read in (read_table, read_with_pandas))
        return Result(f"Reading 5,000 rows of {name}, ÷ pandas", next(durations), next(durations), 3)

    times = pd.date_range("2010-01-01", periods=5_000, freq="86461s")
    indices = np.random.default_rng(0).integers(len(times), size=(5_000, 200))
    for name, date_format in _DATE_FORMATS.items():
        frame = pd.DataFrame(times.strftime(date_format).to_numpy()[indices]).add_prefix("date")
        known_format = None if name.startswith("ISO") else date_format  # pandas reads ISO faster without one
        read_dates = partial(pd.read_csv, parse_dates=list(frame), date_format=known_format)
        yield compare_readers(f"200 date columns, {name}", frame, read_dates)
    yield compare_readers("2,000 fields", make_wide_table(5_000, 2_000), pd.read_csv)


PARTS = frozendict(
    compare=measure_cross_validation,
    pmml=measure_pmml,
    start=measure_start,
    scoring=measure_scoring,
    reading=measure_reading,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    print("| Work | Ponkan | Reference | Ratio | Bar | Ratio in CPU time |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for part in arguments.parts or PARTS:
            for result in PARTS[part](Path(directory), arguments.rows):
                print(result.format_row(), flush=True)


if __name__ == "__main__":
    main()
