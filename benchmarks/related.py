"""Summarising a related file, beside a DuckDB query written for it: python -m benchmarks.related [ROWS [CUSTOMERS]]

Each side runs in a process of its own, from the files to a frame, so that its peak memory is its own.
"""

import importlib
import multiprocessing
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from analytics import Analysis, Study
from analytics.tables.related.edits import add_table
from analytics.tables.related.settings import Recipe

from .timing import Duration, measure_duration

AS_OF = date(2024, 11, 30)
_KEYS = {"integer": "{}", "text": "'C' || LPAD(CAST({} AS TEXT), 8, '0')"}


def _write_files(directory: Path, row_count: int, customer_count: int, key: str) -> None:
    """Write a year of payments in date order, as a log is exported."""
    duckdb.sql(
        f"COPY (SELECT {key.format('i')} AS customer_id, HASH(i) % 5 = 0 AS churn FROM range({customer_count}) t(i)) "
        f"TO '{directory / 'customers.csv'}'"
    )
    duckdb.sql(
        f"""COPY (SELECT {key.format(f"HASH(i) % {customer_count}")} AS customer_id,
                   DATE '2024-01-01' + CAST(i * 366 // {row_count} AS INTEGER) AS date,
                   HASH(i, 1) % 9 + 1 AS items, HASH(i, 2) % 20000 / 100 AS amount
            FROM range({row_count}) t(i)) TO '{directory / "payments.csv"}'"""
    )


def _summarise_with_ponkan(directory: Path) -> pd.DataFrame:
    analysis = Analysis(recipe=add_table(Recipe(as_of=AS_OF), "payments", "payments"))
    return Study(
        directory / "customers.csv", analysis, attachments={"payments": directory / "payments.csv"}
    ).table.frame


def _summarise_with_duckdb(directory: Path) -> pd.DataFrame:
    """Compute the same statistics with DuckDB's own loader and aggregates."""

    def build_ratio(value: str, days: int) -> str:
        recent, earlier = f"age < {days}", f"age BETWEEN {days} AND {2 * days - 1}"
        return f"SUM(IF({recent}, {value}, 0)) / NULLIF(SUM(IF({earlier}, {value}, 0)), 0)"

    aggregates = ["COUNT(*)", "COUNT_IF(age < 90)", "COUNT_IF(age < 30)", "MIN(age)"]
    aggregates += [build_ratio("1", 90), build_ratio("1", 30)]
    for name in ("items", "amount"):
        aggregates += [f"AVG({name})", build_ratio(name, 90), f"30 * REGR_SLOPE({name}, -age)", f"ARG_MIN({name}, age)"]
        aggregates += [f"SUM({name})", *(f"SUM(IF(age < {days}, {name}, 0))" for days in (90, 30))]
        aggregates += [build_ratio(name, 30)]
    return duckdb.execute(
        f"""SELECT * FROM '{directory / "customers.csv"}' LEFT JOIN (
                SELECT customer_id, {", ".join(aggregates)}
                FROM (SELECT *, DATE '{AS_OF}' - date AS age FROM '{directory / "payments.csv"}')
                WHERE age >= 0 GROUP BY customer_id
            ) USING (customer_id)"""
    ).df()


def _measure_side(summarise: Callable[[Path], pd.DataFrame], directory: Path) -> tuple[Duration, float, list[float]]:
    """Return the duration, the peak memory in MB, and the field count and total amount that both sides must give."""
    duckdb.execute("SET enable_progress_bar = false")
    importlib.import_module("analytics.study.study")  # imports are not measured
    frames: list[pd.DataFrame] = []
    duration = measure_duration(lambda: frames.append(summarise(directory)), repeats=1)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return duration, megabytes, [frames[0].shape[1], frames[0].iloc[:, -4].sum()]


def main(row_count: int = 10_000_000, customer_count: int = 1_000_000) -> None:
    print("| keys | Ponkan (s) | DuckDB (s) | ratio | in CPU time | Ponkan (MB) | DuckDB (MB) |\n" + "|---" * 7 + "|")
    duckdb.execute("SET enable_progress_bar = false")
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for kind, key in _KEYS.items():
            _write_files(directory := Path(name), row_count, customer_count, key)
            (ours, our_memory, our_totals), (theirs, their_memory, their_totals) = (
                pool.submit(_measure_side, summarise, directory).result()
                for summarise in (_summarise_with_ponkan, _summarise_with_duckdb)
            )
            np.testing.assert_allclose(our_totals, their_totals)
            ratios = f"{ours[0] / theirs[0]:.2f} | {ours[1] / theirs[1]:.2f}"
            memory = f"{our_memory:,.0f} | {their_memory:,.0f}"
            print(f"| {kind} | {ours[0]:.1f} | {theirs[0]:.1f} | {ratios} | {memory} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
