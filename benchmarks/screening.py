"""The audit and the ranking, beside a plain pandas and SciPy loop over the fields."""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from analytics.stats.audit import audit
from analytics.stats.screening import screen

from . import tables
from .timing import measure_duration


def screen_with_pandas(frame: pd.DataFrame) -> pd.DataFrame:
    """The audit's figures and each field's test. It leaves out effects, information values, leaks and redundancy."""
    target, rows = frame["target"], {}
    for name, column in frame.items():
        row = {"missing": column.isna().sum(), "distinct": column.nunique()}
        if pd.api.types.is_numeric_dtype(column):
            mean, deviation = column.mean(), column.std()
            row |= {
                "variation": deviation / abs(mean),
                "infinite": np.isinf(column).sum(),
                "outliers": ((column - mean).abs() > 3 * deviation).sum(),
                "distribution": np.histogram(column.dropna(), 12)[0],
                "p": stats.f_oneway(*(group.dropna() for _, group in column.groupby(target))).pvalue,
            }
        else:
            row["distribution"] = column.value_counts()
            if name != "target":
                row["p"] = stats.chi2_contingency(pd.crosstab(column, target), correction=False).pvalue
        rows[name] = row
    frame.duplicated().sum()
    return pd.DataFrame(rows).T.sort_values("p")


def screen_with_ponkan(frame: pd.DataFrame) -> None:
    audit(frame)
    screen(frame, "target")


def main(rows: int = 1_000_000) -> None:
    cases = {
        f"{rows // 10:,} × 20": lambda: tables.make_mixed_table(rows // 10),
        f"{rows:,} × 20": lambda: tables.make_mixed_table(rows),
        f"{rows // 200:,} × 2,000": lambda: tables.make_wide_table(rows // 200, 2_000),
        f"{rows // 10:,} rows, 5,000 categories": lambda: tables.make_many_category_table(rows // 10),
    }
    print("| table | audit and screening | pandas and SciPy loop | times faster |\n|---|---|---|---|")
    for name, make in cases.items():
        frame = make()
        ponkan_seconds, pandas_seconds = (
            measure_duration(partial(function, frame)).wall_seconds
            for function in (screen_with_ponkan, screen_with_pandas)
        )
        print(
            f"| {name} | {ponkan_seconds:.2f} s | {pandas_seconds:.2f} s | {pandas_seconds / ponkan_seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
