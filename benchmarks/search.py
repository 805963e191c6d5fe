"""The rule search: its speed beside pysubgroup, its findings on noise, and its power on planted rules."""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from analytics import search_rules

from . import tables
from .timing import measure_duration

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
SPEED_ROWS = 100_000

# It runs in pysubgroup's own interpreter. Its quality, with the exponent 0.5, is the search's.
PYSUBGROUP_PROGRAM = """
import json, sys, time
import pandas as pd
import pysubgroup as ps

frame = pd.read_csv(sys.argv[1])
frame = frame.astype({name: object for name in frame if frame[name].dtype.kind not in "if"})  # its fastest type
frame["target"] = frame["target"] == "yes"
wall_start, cpu_start = time.perf_counter(), time.process_time()
selectors, target = ps.create_selectors(frame, ignore=["target"]), ps.BinaryTarget("target", True)
task = ps.SubgroupDiscoveryTask(frame, target, selectors, result_set_size=10, depth=3, qf=ps.StandardQF(0.5))
best = ps.BeamSearch().execute(task).results[0][1]
durations = [time.perf_counter() - wall_start, time.process_time() - cpu_start]
hits = frame["target"][best.covers(frame)]
print(json.dumps([*durations, str(best), len(hits), hits.mean()]))
"""


def measure_speed(pysubgroup_python: Path | None) -> None:
    """Both sides start from the DataFrame that pandas reads from one CSV file."""
    print("| Table | Search | Seconds | CPU seconds | Best rule | Rows | Rate | Quality |")
    for name, table in (
        ("mixed", tables.make_mixed_table(SPEED_ROWS)),
        ("wide", tables.make_wide_table(SPEED_ROWS, 20)),
    ):
        with tempfile.TemporaryDirectory() as directory:
            table.to_csv(path := Path(directory) / "table.csv", index=False)
            search = partial(search_rules, pd.read_csv(path), "target", "yes")
            best = search().iloc[0]
            results = {"Ponkan": [*measure_duration(search), best["rule"], best["rows"], best["rate"]]}
            if pysubgroup_python:
                command = [str(pysubgroup_python), "-I", "-c", PYSUBGROUP_PROGRAM, str(path)]
                results["pysubgroup"] = json.loads(subprocess.check_output(command))
        for label, (wall_seconds, cpu_seconds, rule, row_count, rate) in results.items():
            quality = row_count**0.5 * (rate - (table["target"] == "yes").mean())
            print(
                f"| {name} | {label} | {wall_seconds:.2f} | {cpu_seconds:.2f} | {rule} | {row_count:,} | {rate:.1%} "
                f"| {quality:.1f} |"
            )
        if pysubgroup_python:
            wall_ratio, cpu_ratio = np.divide(results["pysubgroup"][:2], results["Ponkan"][:2])
            print(f"{name}: {wall_ratio:.1f} times as fast; in CPU time, {cpu_ratio:.1f} times")


def _list_noise_tables() -> Iterator[tuple[str, pd.DataFrame, np.ndarray, np.ndarray]]:
    """Yield a name, the inputs, each customer's target, and each row's customer."""
    generator = np.random.default_rng(0)
    credit, churn = (pd.read_csv(DATA_DIRECTORY / name) for name in ("credit_data.csv", "mlc_churn.csv"))
    mixed, small = (tables.make_mixed_table(row_count).drop(columns="target") for row_count in (5000, 200))
    for name, inputs, target in (
        ("credit", credit.drop(columns="Status"), credit["Status"] == "bad"),
        ("churn", churn.drop(columns="churn"), churn["churn"] == "yes"),
        ("200 rows", small, np.arange(200) < 60),
        ("a class of 0.5%", mixed, np.arange(5000) < 25),
        ("log-normal target", mixed, generator.lognormal(0, 2, 5000)),
        ("target 97% zero", mixed, generator.lognormal(0, 1, 5000) * (np.arange(5000) < 150)),
    ):
        yield name, inputs, np.asarray(target), np.arange(len(inputs))
    customers = np.repeat(np.arange(800), generator.geometric(1 / 6, 800))
    repeated = mixed.take(customers).assign(customer_id=[f"C{number:04}" for number in customers])
    repeated["usage_trend"] = generator.normal(size=len(customers))
    yield "6 rows a customer", repeated, np.arange(800) < 200, customers
    yield "6 rows a customer, a class of 3%", repeated, np.arange(800) < 24, customers
    yield "6 rows a customer, log-normal target", repeated, generator.lognormal(0, 1.5, 800), customers


def measure_noise(run_count: int) -> None:
    print(f"| Shuffled target | Runs of {run_count} with a rule |")
    for name, inputs, target, customers in _list_noise_tables():
        generator, positive = np.random.default_rng(1), True if target.dtype == bool else None
        shuffled = (inputs.assign(target=generator.permutation(target)[customers]) for _ in range(run_count))
        print(
            f"| {name} | {sum(not search_rules(frame, 'target', positive).empty for frame in shuffled)} |", flush=True
        )


def measure_power(run_count: int) -> None:
    """The rate is 10% outside the planted rule, which hits about 5% of 5,000 rows."""
    inputs = tables.make_mixed_table(5000).drop(columns="target")
    rules = (
        "credit_score <= 540",
        "age <= 32 and signal_quality > 0.78",
        "age <= 30 and balance > 1000 and contract == 'contract0'",
    )
    print(f"| Planted rule | Its rate | Runs of {run_count}: a rule | the planted fields first | a noise field |")
    for rule in rules:
        for rate in (0.2, 0.3, 0.4):
            generator, counts, planted = np.random.default_rng(2), np.zeros(3, int), _list_fields(rule, inputs)
            for _ in range(run_count):
                target = generator.random(len(inputs)) < np.where(inputs.eval(rule), rate, 0.1)
                texts = search_rules(inputs.assign(target=target), "target", True)["rule"]
                found = [_list_fields(text, inputs) for text in texts]
                counts += [bool(found), found[:1] == [planted], any(names - planted for names in found)]
            print(f"| {rule} | {rate:.0%} | {' | '.join(map(str, counts))} |", flush=True)


def _list_fields(rule: str, inputs: pd.DataFrame) -> set[str]:
    return set(re.findall(r"\w+", rule)) & set(inputs.columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["speed", "noise", "power"], help="Default: all.")
    parser.add_argument("--pysubgroup-python", type=Path, help="The interpreter of an environment with pysubgroup.")
    parser.add_argument("--runs", type=int, default=100, help="For each line of noise and power.")
    arguments = parser.parse_args()
    measurements: dict[str, Callable[[], None]] = {
        "speed": partial(measure_speed, arguments.pysubgroup_python),
        "noise": partial(measure_noise, arguments.runs),
        "power": partial(measure_power, arguments.runs),
    }
    for name in arguments.parts or measurements:
        measurements[name]()


if __name__ == "__main__":
    main()
