"""Reading a table, beside pandas on the same file: python -m benchmarks.reading [ROWS]"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from analytics.tables.readers.reading import read_table

from .tables import make_mixed_table
from .timing import measure_duration

Reader = Callable[[], object]


def _iter_files(directory: Path, rows: int) -> Iterator[tuple[str, Path, Reader]]:
    frame = make_mixed_table(rows).drop(columns="region")
    size, path = f"{rows:,} × {frame.shape[1]}", directory / "table.csv"
    frame.to_csv(path, index=False)
    yield f"CSV, {size}", path, partial(pd.read_csv, path)
    frame.to_csv(path, index=False, sep=";", decimal=",")
    yield f"CSV with decimal commas, {size}", path, partial(pd.read_csv, path, sep=";", decimal=",")
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(frame.pop("tenure") * 30, "D")
    frame.drop(columns="age").assign(id="C" + frame.index.astype(str), joined=days).to_csv(path, index=False)
    yield f"CSV with an ID and a date, {size}", path, partial(pd.read_csv, path, parse_dates=["joined"])
    book = directory / "table.xlsx"
    make_mixed_table(rows // 50).to_excel(book, index=False, engine="xlsxwriter")
    yield f"xlsx, {rows // 50:,} × 21", book, partial(pd.read_excel, book, engine="calamine")


def main(rows: int = 1_000_000) -> None:
    print("| file | read_table (s) | pandas (s) | times as fast | in CPU time |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for name, path, with_pandas in _iter_files(Path(directory), rows):
            ponkan_duration, pandas_duration = (
                measure_duration(partial(read_table, path)),
                measure_duration(with_pandas),
            )
            ratios = f"{pandas_duration[0] / ponkan_duration[0]:.2f} | {pandas_duration[1] / ponkan_duration[1]:.2f}"
            print(f"| {name} | {ponkan_duration[0]:.2f} | {pandas_duration[0]:.2f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
