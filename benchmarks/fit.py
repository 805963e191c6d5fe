"""C5.0's speed and memory, beside Quinlan's C code (through R's C50) and scikit-learn's tree, in one run.

    python -m benchmarks.fit [PART ...] [--flights flights.parquet]

Our times run from a DataFrame to a pruned model, with kernels warm, and are the best of a few. The C code's time is
the one it prints itself, without R's conversion of the table. scikit-learn grows an entropy tree with two rows per
leaf, on category codes made beforehand, and does not prune.
"""

import argparse
import ctypes
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from analytics.estimators import C50Classifier
from analytics.learners.c50.learner import C50Learner
from analytics.learners.settings import ModelSettings
from analytics.models.encoding import Cases, encode_inputs
from analytics.tables.schema import infer_field

from .reference import Reference, run_c50
from .tables import make_many_category_table, make_many_class_table, make_mixed_table, make_wide_table
from .timing import measure_duration

ROWS = 100_000
HEADINGS = ("Work", "Table", "C5.0 (s)", "scikit-learn (s)", "Ponkan (s)", "× C5.0", "× scikit-learn", "Note")
ResultRow = tuple[str, ...]


def _measure_seconds(function: Callable[[], object]) -> float:
    return measure_duration(function, repeats=5, budget_seconds=3).wall_seconds


def _split_target(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    return frame.drop(columns="target"), frame["target"]


def _time_ponkan(frame: pd.DataFrame, **settings: Any) -> float:
    inputs, target = _split_target(frame)
    return _measure_seconds(lambda: C50Classifier(**settings).fit(inputs, target))


def _run_reference(frame: pd.DataFrame, **settings: Any) -> Reference:
    inputs, target = _split_target(frame)
    return run_c50(inputs, target, inputs[:ROWS], **settings)


@cache
def _run_reference_tree() -> Reference:
    return _run_reference(make_mixed_table(ROWS))


def _time_scikit_learn(frame: pd.DataFrame) -> float:
    inputs, target = _split_target(frame)
    coded = inputs.apply(lambda column: column.cat.codes if column.dtype == "category" else column).to_numpy("float32")
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
    return _measure_seconds(lambda: tree.fit(coded, target.cat.codes))


def _format_row(
    work: str,
    table: str,
    ponkan_seconds: float,
    reference_seconds: float = 0,
    scikit_learn_seconds: float = 0,
    note: str = "",
) -> ResultRow:
    times = (
        f"{seconds:.3g}" if seconds else "" for seconds in (reference_seconds, scikit_learn_seconds, ponkan_seconds)
    )
    return (
        work,
        table,
        *times,
        *(f"{other / ponkan_seconds:.1f}" if other else "" for other in (reference_seconds, scikit_learn_seconds)),
        note,
    )


def _compare_fits(work: str, name: str, frame: pd.DataFrame, reference: Reference, **settings: Any) -> ResultRow:
    inputs, target = _split_target(frame)
    predicted = C50Classifier(**settings).fit(inputs, target).predict(inputs[:ROWS])
    note = f"predicts as C5.0 on {(predicted == target.cat.categories[reference.labels]).mean():.2%} of rows"
    scikit_learn_seconds = 0 if settings else _time_scikit_learn(frame)
    return _format_row(work, name, _time_ponkan(frame, **settings), reference.fit_seconds, scikit_learn_seconds, note)


def time_trees(flights: Path | None) -> Iterator[ResultRow]:
    yield _compare_fits("one tree", "mixed, 100,000", make_mixed_table(ROWS), _run_reference_tree())
    tables = {"26 classes, 100,000": make_many_class_table(ROWS)}
    if flights:
        tables["flights, 327,346"] = pd.read_parquet(flights)
    for name, frame in tables.items():
        yield _compare_fits("one tree", name, frame, _run_reference(frame))


def time_million_rows() -> Iterator[ResultRow]:
    frame = make_mixed_table(10 * ROWS)
    yield _compare_fits("one tree", "mixed, 1,000,000", frame, _run_reference(frame))


def time_ensembles() -> Iterator[ResultRow]:
    frame = make_mixed_table(ROWS)
    yield _compare_fits("rule set", "mixed, 100,000", frame, _run_reference(frame, rules=True), rules=True)
    yield _compare_fits("10 boosting trials", "mixed, 100,000", frame, _run_reference(frame, trials=10), trials=10)


def time_reuse() -> Iterator[ResultRow]:
    inputs, target = _split_target(make_mixed_table(ROWS))
    fields = tuple(infer_field(column) for _name, column in inputs.items())
    cases = Cases(fields, infer_field(target), encode_inputs(inputs, fields), target.cat.codes.to_numpy("int32"))
    learner = C50Learner(cases, ModelSettings())
    learner.get_unpruned_tree()
    times = {stop: _measure_seconds(lambda stop=stop: learner.fit(stop)) for stop in learner.list_sizes()}  # type: ignore[misc]
    note = f"against a refit; the slider's stops take {min(times.values()):.3f} to {max(times.values()):.3f} s"
    yield _format_row("re-prune at 90%", "mixed, 100,000", times[0.9], _run_reference_tree().fit_seconds, note=note)
    fitted = C50Classifier().fit(inputs, target)
    ponkan_seconds = _measure_seconds(lambda: fitted.predict(inputs))
    yield _format_row(
        "predict", "mixed, 100,000", ponkan_seconds, _run_reference_tree().predict_seconds, note="against R's predict"
    )


def _read_memory_bytes(name: str) -> int:
    """Return the entry `name` of this process's Linux status file, in bytes."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(name))


def _measure_fit(rows: int) -> tuple[float, float]:
    """Return the seconds, and the peak memory that the fit adds, as a multiple of the frame's."""
    inputs, target = _split_target(make_mixed_table(rows))
    C50Classifier().fit(inputs[:20_000], target[:20_000])
    ctypes.CDLL(None).malloc_trim(0)  # or the fit could reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = _read_memory_bytes("VmRSS"), time.perf_counter()
    C50Classifier().fit(inputs, target)
    return time.perf_counter() - start, (_read_memory_bytes("VmHWM") - before) / inputs.memory_usage(deep=True).sum()


def time_scaling(sizes: tuple[int, ...]) -> Iterator[ResultRow]:
    earlier = 0.0
    for rows in sizes:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds, peak = process.submit(_measure_fit, rows).result()
        growth = f"; {seconds / earlier:.1f} × the time for a tenth of the rows" if earlier else ""
        yield _format_row(
            "one tree, one run", f"mixed, {rows:,}", seconds, note=f"peak memory {peak:.1f} × the frame{growth}"
        )
        earlier = seconds


def time_rule_scaling() -> Iterator[ResultRow]:
    small, large = (_time_ponkan(make_mixed_table(rows), rules=True) for rows in (ROWS, 10 * ROWS))
    yield _format_row("rule set", "mixed, 1,000,000", large, note=f"{large / small:.1f} × the time for 100,000 rows")


def time_shapes() -> Iterator[ResultRow]:
    yield _format_row("one tree", "mixed, 5,000", _time_ponkan(make_mixed_table(5000)))
    yield _format_row("one tree", "2,000 fields, 5,000", _time_ponkan(make_wide_table(5000, 2000)))
    yield _format_row("one tree", "5,000 categories, 100,000", _time_ponkan(make_many_category_table(ROWS)))


def main() -> None:
    parts: dict[str, Callable[[], Iterator[ResultRow]]] = {
        "tree": lambda: time_trees(options.flights),
        "million": time_million_rows,
        "ensembles": time_ensembles,
        "reuse": time_reuse,
        "shapes": time_shapes,
        "scaling": lambda: time_scaling((ROWS, 10 * ROWS)),
        "rule-scaling": time_rule_scaling,
        "ten-million": lambda: time_scaling((10 * ROWS, 100 * ROWS)),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; by default all but the last")
    parser.add_argument("--flights", type=Path, help="a Parquet table whose class is in the column `target`")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for settings in ({}, {"rules": True}, {"trials": 3}):
        C50Classifier(**settings).fit(*_split_target(make_mixed_table(20_000)))
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    for part in options.parts or list(parts)[:-1]:
        for line in parts[part]():
            print("|", " | ".join(line), "|", flush=True)


if __name__ == "__main__":
    main()
