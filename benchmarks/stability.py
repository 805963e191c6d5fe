"""Stability by period: the rate of false alarms, the rate at which planted drift is named, and the time of a click.

python -m benchmarks.stability alarms|power|speed [RUN_COUNT]
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from analytics import Analysis, Study
from analytics.report.stability_blocks import StabilityBlocks
from tests.support.applications import (
    POLICY_SETTINGS,
    add_noise_fields,
    generate_applications,
    raise_debt,
    repeat_customers,
    replace_target_with_loss,
    weaken_temporary_rule,
)

ANALYSIS = Analysis(target="status", policy=POLICY_SETTINGS)
OUT_OF_TIME = ANALYSIS.but(partition={"scheme": "column", "column": "applied"})
UNDRIFTED_TABLES: dict[str, tuple[Callable[[int], pd.DataFrame], Analysis]] = {
    "600 rows, 24 months": (lambda seed: generate_applications(600, seed, 24), ANALYSIS),
    "3,000 rows, 36 months, 55 fields": (
        lambda seed: add_noise_fields(generate_applications(3_000, seed, 36), 50, seed),
        ANALYSIS,
    ),
    "12,000 rows, 12 months": (lambda seed: generate_applications(12_000, seed), ANALYSIS),
    "6,000 rows, out-of-time holdout": (lambda seed: generate_applications(6_000, seed), OUT_OF_TIME),
    "600 customers with 8 rows each": (lambda seed: repeat_customers(generate_applications(600, seed), 8), ANALYSIS),
    "3,000 rows, skewed numeric target": (
        lambda seed: replace_target_with_loss(generate_applications(3_000, seed), seed),
        ANALYSIS.but(target="loss"),
    ),
}


def create_study(frame: pd.DataFrame, analysis: Analysis, directory: str) -> Study:
    frame.to_parquet(path := Path(directory, "table.parquet"))
    return Study(path, analysis)


def measure_alarms(directory: str, run_count: int) -> None:
    for name, (generate_table, analysis) in UNDRIFTED_TABLES.items():
        counts = Counter[str]()
        for seed in range(run_count):
            study = create_study(generate_table(seed), analysis, directory)
            model, policy = study.stability, study.policy_stability
            counts["model"] += bool(model.changes or model.immaturity)
            counts["policy"] += bool(policy.changes or policy.immaturity)
            counts["some PSI of 0.1 or more"] += bool((model.psi >= 0.1).any(axis=None))
            counts.update({change.kind for change in (*model.changes, *policy.changes)})
        print(f"{name}, of {run_count}: {dict(counts)}", flush=True)


def measure_power(directory: str, run_count: int) -> None:
    for row_count in (1_200, 12_000):
        counts = Counter[str]()
        for seed in range(run_count):
            study = create_study(generate_applications(row_count, seed, change_inputs=raise_debt), ANALYSIS, directory)
            starts = {(change.kind, change.name): change.periods[0] for change in study.stability.changes}
            frame = generate_applications(row_count, seed, change_risk=weaken_temporary_rule)
            changes = create_study(frame, ANALYSIS, directory).policy_stability.changes
            starts |= {(change.kind, change.name): change.periods[0] for change in changes}
            for key in (("field", "debt"), ("score", None), ("rule_rate", 1)):
                counts[key[0]] += key in starts
                counts[f"{key[0]} from the right month"] += starts.get(key) == "2024-07"
        print(f"{row_count:,} rows, of {run_count}: {dict(counts)}", flush=True)


def measure_speed(directory: str, _run_count: int) -> None:
    frame = add_noise_fields(generate_applications(1_000_000, 0, 24, change_inputs=raise_debt), 14, 0)
    study = create_study(frame, ANALYSIS.but(presets=False), directory)
    study.assessment, study.evidence, study.policy_matches  # noqa: B018  # the pages compute these before stability
    clicks = {
        "first view": {},
        "the same again": {},
        "another baseline": {"baseline_periods": 6},
        "another unit": {"unit": "quarter"},
    }
    for name, settings in clicks.items():
        start = time.process_time()
        blocks = StabilityBlocks(study.under(study.analysis.but(stability=settings)))
        blocks.plot_periods(), blocks.build_period_table(), blocks.build_field_blocks(), blocks.build_rule_matrices()
        print(f"{name}: {time.process_time() - start:.2f} s of CPU time")
    start = time.process_time()
    StabilityBlocks(study, study.active_policy).build_rule_matrices()
    print(f"the policy: {time.process_time() - start:.2f} s of CPU time")


if __name__ == "__main__":
    measure = {"alarms": measure_alarms, "power": measure_power, "speed": measure_speed}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as temporary_directory:
        measure(temporary_directory, int(sys.argv[2]) if len(sys.argv) > 2 else 100)
