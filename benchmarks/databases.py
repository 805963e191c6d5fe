"""A whole study of a large table in an engine: python -m benchmarks.databases {duckdb,spark} [--rows 50000000]

It samples the table, trains, counts on all rows and writes the scores. Another process generates the table inside the
engine, so the peak memory is that of the study alone. It includes DuckDB, which runs in Ponkan's process.
The exit code is 1 if the peak exceeds 2 GB. Spark needs Java, and runs as a local Spark Connect server.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import duckdb

from analytics import Analysis, Study, read_database, score_table
from tests.databases.servers import Spark

MAX_PEAK_BYTES = 2 * 10**9
_RANDOM = frozendict(duckdb="CAST(HASH(id, {}) % {} AS INTEGER)", spark="CAST(PMOD(XXHASH64(id, {}), {}) AS INT)")


def _build_customers(engine: str, row_count: int, event_rate: float) -> str:
    """Return a SELECT of 14 columns. The risk of churn depends on four of them, and averages about `event_rate`."""
    random = _RANDOM[engine].format
    inputs = f"""SELECT id, {random(1, 120)} AS tenure, 18 + {random(2, 60)} AS age,
        {random(3, 30_000)} / 1e2 AS monthly_fee, NULLIF({random(4, 2_000)}, 0) AS minutes,
        {random(5, 50_000)} / 1e3 AS data_gb, {random(6, 8)} AS service_calls, {random(7, 4)} AS late_payments,
        CASE {random(8, 4)} WHEN 0 THEN 'basic' WHEN 1 THEN 'plus' WHEN 2 THEN 'gold' ELSE 'family' END AS plan,
        CASE {random(9, 3)} WHEN 0 THEN 'monthly' WHEN 1 THEN 'one year' ELSE 'two years' END AS contract,
        CONCAT('region ', {random(10, 31)}) AS region, CASE {random(11, 2)} WHEN 0 THEN 'yes' ELSE 'no' END AS autopay,
        DATE '2015-01-01' + {random(12, 3_000)} AS joined
        FROM range({row_count}) t(id)"""
    risk = f"""{event_rate / 4.46} * CASE WHEN tenure < 12 THEN 4 ELSE 1 END
        * CASE WHEN service_calls > 5 THEN 4 ELSE 1 END * CASE contract WHEN 'monthly' THEN 3 ELSE 1 END
        * CASE WHEN monthly_fee > 250 THEN 2 ELSE 1 END"""
    return f"""SELECT CONCAT('C', 100000000 + id) AS customer_id, tenure, age, monthly_fee, minutes, data_gb,
        service_calls, late_payments, plan, contract, region, autopay, joined,
        CASE WHEN {random(13, 1_000_000)} / 1e6 < {risk} THEN 'yes' ELSE 'no' END AS churn FROM ({inputs}) t"""


def _create_duckdb_table(path: Path, select: str) -> None:
    with duckdb.connect(path) as connection:
        connection.execute(f"SET enable_progress_bar = false; CREATE TABLE customers AS {select}")


@contextmanager
def _create_database(engine: str, select: str, directory: Path) -> Iterator[str]:
    """Yield the URL of a database whose table `customers` holds the rows of `select`."""
    if engine == "duckdb":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(_create_duckdb_table, directory / "crm.duckdb", select).result()
        yield f"duckdb:///{directory / 'crm.duckdb'}"
        return
    server = Spark(directory, memory="3g", thread_count=os.process_cpu_count(), tuning={})
    try:
        server.execute(f"CREATE TABLE customers USING parquet AS {select}")
        yield server.url
    finally:
        server.close()


def _get_peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _run_stage[Result](name: str, function: Callable[[], Result], describe: Callable[[Result], str]) -> Result:
    start = time.perf_counter()
    result = function()
    seconds = time.perf_counter() - start
    print(f"| {name} | {seconds:,.1f} | {_get_peak_bytes() / 1e6:,.0f} | {describe(result)} |", flush=True)
    return result


def _describe_sample(study: Study) -> str:
    extra_count = len(study.rare_rows.labels) if study.rare_rows else 0
    return f"{len(study.labels):,} rows, and {extra_count:,} more of a rare class"


def run_study(url: str, method: str, sample_size: int | None) -> None:
    analysis = Analysis(target="churn", positive="yes", model={"method": method})
    print("| Stage | Seconds | Peak MB so far | Result |\n|---|--:|--:|---|")
    study = _run_stage(
        "Sample", lambda: read_database(url, "customers", analysis, sample_size=sample_size), _describe_sample
    )
    model = _run_stage("Train", lambda: study.model, lambda model: f"size {model.size}")
    _run_stage(
        "Count on all rows",
        study.count_all_rows,
        lambda counted: ", ".join(count.name for count in counted.analysis.all_rows),
    )
    _run_stage(
        "Write scores",
        lambda: score_table(model, url, "customers", "scored"),
        lambda written: f"{written.row_count:,} rows",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=list(_RANDOM))
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--event-rate", type=float, default=0.03, help="below about 0.005, the class is rare")
    parser.add_argument("--method", default="c50")
    parser.add_argument("--sample-size", type=int)
    options = parser.parse_args()
    select, start = _build_customers(options.engine, options.rows, options.event_rate), time.perf_counter()
    with tempfile.TemporaryDirectory() as directory, _create_database(options.engine, select, Path(directory)) as url:
        print(f"{options.rows:,} rows in {options.engine}, generated in {time.perf_counter() - start:,.0f} s\n")
        run_study(url, options.method, options.sample_size)
    print(f"\nPeak memory of Ponkan's process: {_get_peak_bytes() / 1e6:,.0f} MB of {MAX_PEAK_BYTES / 1e6:,.0f}")
    sys.exit(_get_peak_bytes() > MAX_PEAK_BYTES)


if __name__ == "__main__":
    main()
