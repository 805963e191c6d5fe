"""Whole commands, from start to exit."""

import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

from .inputs import AS_OF, DATABASE_SAMPLE_ROWS, FORMULA, RULES, Inputs
from .results import Figure, Results

SCORE_BAR = 2.0  # on 5,000 rows, as a multiple of the time to import pandas and numba
TIMEOUT_SECONDS = 120
_BASELINE = "Python imports pandas and numba"
_COMMANDS = frozendict(
    {
        "--help": "--help",
        "train": "train {customers} --out {model}",
        "score": "score {model} {customers} --out {directory}/scored.csv",
        "score --top 500": "score {model} {customers} --top 500 --value monthly_charge --out {directory}/calls.xlsx",
        "sql": "sql {model} --table customers --out {directory}/score.sql",
        "report, slides with stability": "report {customers} --period opened --out {directory}/slides.pptx",
        "train, related table and formula": (
            f"train {{customers}} --related {{payments}} --as-of {AS_OF} --formula 'ratio = {FORMULA}' "
            "--out {directory}/related.json"
        ),
        "train, scorecard": "train {customers} --method scorecard --out {directory}/card.json",
        "train, numeric target": "train {numeric} --out {directory}/numeric.json",
        "policy, 20 rules": "policy {customers} --policy {directory}/rules.txt --out {directory}/policy.json",
        "search": "search {customers} --out {directory}/found.csv",
        "train, DuckDB sample": (
            f"train duckdb:///{{database}} --source-table customers --sample-size {DATABASE_SAMPLE_ROWS} "
            "--count-all-rows --out {directory}/sample.json"
        ),
    }
)


def _run_python(*arguments: str) -> None:
    process = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
    )
    if process.returncode:
        raise RuntimeError(process.stderr)


def measure_steps(inputs: Inputs, results: Results) -> None:
    paths: dict[str, Path] = {
        name: getattr(inputs, name) for name in ("directory", "customers", "payments", "numeric", "database")
    }
    (inputs.directory / "rules.txt").write_text(RULES, "utf-8")
    results.time_call(_BASELINE, partial(_run_python, "-c", "import pandas, numba"))
    for step, command in _COMMANDS.items():
        arguments = [word.format(**paths, model=inputs.directory / "model.json") for word in shlex.split(command)]
        results.time_call(step, partial(_run_python, "-m", "dashboard", *arguments))
    if inputs.name == "5,000":
        score_seconds, baseline_seconds = results.get_values("score", _BASELINE)
        results.add_figure("score ÷ those imports", Figure(score_seconds / baseline_seconds, SCORE_BAR))
