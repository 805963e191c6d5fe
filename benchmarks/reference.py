"""Quinlan's C5.0, run as a black box through R's C50 package. `Rscript` must be on the PATH."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import csv


class Reference(NamedTuple):
    fit_seconds: float  # as the C code itself reports, to a tenth of a second
    predict_seconds: float
    size: int
    labels: np.ndarray  # positions among the target's categories
    summary: str


def _write_coded_csv(frame: pd.DataFrame, path: Path) -> None:
    """Categories go as their codes, so that R keeps their order and never meets a name that it cannot take."""
    columns = {
        name: column.cat.codes.where(column.notna()) if column.dtype == "category" else column
        for name, column in frame.items()
    }
    csv.write_csv(pyarrow.table(columns), path)


def run_c50(
    inputs: pd.DataFrame,
    target: pd.Series,
    test: pd.DataFrame,
    *,
    weights: np.ndarray | None = None,
    loss: np.ndarray | None = None,
    prune_confidence: float = 0.75,
    min_cases: int = 2,
    group_categories: bool = True,
    global_pruning: bool = True,
    rules: bool = False,
    trials: int = 1,
    winnow: bool = False,
) -> Reference:
    """Takes `C50Classifier`'s settings, with costs as `loss[actual, predicted]`."""
    names = [f"f{position}" for position in range(inputs.shape[1])]
    train = inputs.set_axis(names, axis=1).assign(target=target)
    categories = {name: column.cat for name, column in train.items() if column.dtype == "category"}
    counts = ", ".join(f"{name} = {len(each.categories)}" for name, each in categories.items())
    ordered = ", ".join(f'"{name}"' for name, each in categories.items() if each.ordered)
    costs = "NULL" if loss is None else f"matrix(c({', '.join(map(str, loss.ravel()))}), {len(loss)})"
    job = f"""
        category_counts <- list({counts})
        ordered_fields <- c({ordered})
        costs <- {costs}
        trials <- {trials}
        rules <- {rules:d} > 0
        control <- C5.0Control(CF = {1 - prune_confidence:.6f}, minCases = {min_cases}, winnow = {winnow:d} > 0,
                               subset = {group_categories:d} > 0, noGlobalPruning = {global_pruning:d} == 0)
    """
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "job.R").write_text(job)
        _write_coded_csv(train if weights is None else train.assign(weight=weights), directory / "train.csv")
        _write_coded_csv(test.set_axis(names, axis=1), directory / "test.csv")
        subprocess.run(["Rscript", Path(__file__).with_name("c50.R"), directory], check=True)
        summary, result = (directory / "summary.txt").read_text(), np.loadtxt(directory / "result.txt")
    seconds = float(re.findall(r"Time: ([\d.]+) secs", summary)[-1])
    return Reference(seconds, result[0], int(result[1]), result[2:].astype(int), summary)
