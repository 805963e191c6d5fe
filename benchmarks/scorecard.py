"""The scorecard beside optbinning's: python -m benchmarks.scorecard --optbinning-python PATH [--rows COUNT]"""

import json
import subprocess
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from sklearn.metrics import roc_auc_score

from analytics import ScorecardClassifier

from .tables import make_mixed_table
from .timing import measure_duration

OPTBINNING_SCRIPT = Path(__file__).with_name("optbinning_fit.py")


class Result(NamedTuple):
    size: int  # terms, or optbinning's bins
    auc: float
    wall_seconds: float
    cpu_seconds: float


def measure_optbinning(python: Path, training: pd.DataFrame, test: pd.DataFrame) -> Result:
    """Fit with the interpreter `python`, which has optbinning. Starting it and reading the files are not timed."""
    with TemporaryDirectory() as directory:
        training.to_csv(training_path := Path(directory) / "training.csv", index=False)
        test.to_csv(test_path := Path(directory) / "test.csv", index=False)
        command: list[str | Path] = [python, "-E", OPTBINNING_SCRIPT, training_path, test_path]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return Result(*json.loads(output.splitlines()[-1]))


def measure_ponkan(max_terms: int | None, training: pd.DataFrame, test: pd.DataFrame) -> Result:
    estimator = ScorecardClassifier(max_terms)
    duration = measure_duration(partial(estimator.fit, training.drop(columns="target"), training["target"]))
    return Result(estimator.size_, roc_auc_score(test["target"], estimator.predict_proba(test)[:, 1]), *duration)


def main() -> None:
    parser = ArgumentParser(description="Time a fit from a DataFrame of 20 mixed fields: the fastest of three.")
    parser.add_argument("--optbinning-python", type=Path, required=True, help="an interpreter that has optbinning")
    parser.add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()
    table = make_mixed_table(2 * arguments.rows)
    training, test = table[: arguments.rows], table[arguments.rows :]
    reference = measure_optbinning(arguments.optbinning_python, training, test)
    results = {"optbinning": reference} | {
        f"max_terms={max_terms}": measure_ponkan(max_terms, training, test) for max_terms in (12, 20, 24, None)
    }
    print(
        f"| {arguments.rows:,} × 20 | terms or bins | test AUC | seconds | CPU seconds | times faster | in CPU time |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, (size, auc, wall, cpu) in results.items():
        ratios = f"{reference.wall_seconds / wall:.1f} | {reference.cpu_seconds / cpu:.1f}"
        print(f"| {name} | {size} | {auc:.4f} | {wall:.3f} | {cpu:.3f} | {ratios} |")


if __name__ == "__main__":
    main()
