"""Each stated limit, from both sides: a `ponkan` command under a cap on memory and time. Linux only."""

import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import typer
import xlsxwriter

from analytics import settings_file
from analytics.policy.pasting import MAX_LINE_CELLS, MAX_PASTED_LENGTH
from analytics.policy.settings import MAX_POLICIES, MAX_POLICY_RULES
from analytics.stats.bins import settings as bins
from analytics.tables import limits
from analytics.tables.formulas import parser
from analytics.tables.formulas.syntax import MAX_NESTING
from analytics.tables.related.settings import MAX_RELATED_TABLES, MAX_WINDOWS
from analytics.tables.settings import MAX_FORMULAS
from analytics.tables.writers.csv_file import to_csv_bytes

from . import tables

SMALL_CAP, LARGE_CAP = 2 * 1024**3, 20 * 1024**3
SHORT_CPU_SECONDS, LONG_CPU_SECONDS = 60, 900
ROW_COUNT = 5_000
_LINES = b"1,no\n2,yes\n" * 1_000_000


type Arguments = list[str | Path]  # of `ponkan`


class Case(NamedTuple):
    name: str
    arguments: Arguments
    is_accepted: bool
    max_bytes: int = SMALL_CAP
    max_cpu_seconds: int = SHORT_CPU_SECONDS


def _make_class_table(count: int) -> bytes:
    return to_csv_bytes(
        tables.make_mixed_table(20_000).assign(target=lambda frame: "c" + (frame["tenure"] % count).astype(str))
    )


def _iter_file_cases(directory: Path) -> Iterator[Case]:
    def create_case(name: str, source: Path, is_accepted: bool = False, max_bytes: int = SMALL_CAP) -> Case:
        return Case(name, ["train", source, "--target", "target", "--quiet"], is_accepted, max_bytes, LONG_CPU_SECONDS)

    path = directory / "table.csv"
    for count in (limits.MAX_COLUMNS, limits.MAX_COLUMNS + 1):
        path.write_bytes(to_csv_bytes(tables.make_wide_table(1000, count - 1)))
        yield create_case(f"{count:,} columns", path, count == limits.MAX_COLUMNS)
    for count in (limits.MAX_CLASSES, limits.MAX_CLASSES + 1):
        path.write_bytes(_make_class_table(count))
        yield create_case(f"{count} classes", path, count == limits.MAX_CLASSES)

    with xlsxwriter.Workbook(book := directory / "table.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["a", "target"])
        sheet.write(1_000_000, 4000, "stray")
    yield create_case("a sheet that spans 4 billion cells", book)

    repeats = limits.MAX_UNPACKED_BYTES // len(_LINES) + 1
    (packed := directory / "table.csv.gz").write_bytes(gzip.compress(b"a,target\n") + gzip.compress(_LINES) * repeats)
    yield create_case("gzip that unpacks past 2 GB", packed)
    with (
        zipfile.ZipFile(packed := directory / "table.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("table.csv", "w", force_zip64=True) as member,
    ):
        member.writelines([_LINES] * repeats)
    yield create_case("zip that unpacks past 2 GB", packed)

    with path.open("wb") as file:
        seed, block = 0, to_csv_bytes(tables.make_mixed_table(500_000))
        while file.tell() + len(block) < limits.MAX_FILE_BYTES:
            file.write(block)
            seed += 1
            block = to_csv_bytes(tables.make_mixed_table(500_000, seed)).partition(b"\n")[2]
    yield create_case(
        f"a CSV of {path.stat().st_size / 1024**3:.2f} GB, {seed * 500_000:,} rows", path, True, LARGE_CAP
    )
    os.truncate(path, limits.MAX_FILE_BYTES + 1)
    yield create_case("a CSV past 2 GB", path)


def _build_nested_case(node_count: int) -> str:
    """Return a formula of `node_count` nodes: each WHEN repeats the 97 nodes of the subject, and adds two."""
    when_count, remainder = divmod(node_count - 3, 99)  # SUM, CASE and its default
    subject = f"SUM({','.join(['x0'] * 96)})"
    branches = " ".join(f"WHEN {index} THEN 1" for index in range(when_count))
    return f"SUM(CASE {subject} {branches} END{',x1' * remainder})"


def _iter_setting_cases(directory: Path) -> Iterator[Case]:
    """Yield a case at each limit on formulas, policies, bins and related tables, and one just past it."""
    frame = tables.make_wide_table(ROW_COUNT, bins.MAX_FIELDS + 1)
    frame = frame.rename(columns=lambda name: name.replace("field", "x")).assign(
        customer_id=[f"C{index}" for index in range(ROW_COUNT)],
        region=[f"r{index % 40}" for index in range(ROW_COUNT)],
    )
    (wide := directory / "wide.csv").write_bytes(to_csv_bytes(frame))
    (narrow := directory / "narrow.csv").write_bytes(
        to_csv_bytes(frame[["customer_id", "x0", "x1", "region", "target"]])
    )
    usage = frame[["customer_id", "x0"]].merge(pd.Series(range(202401, 202407), name="month"), how="cross")
    (related := directory / "usage.csv").write_bytes(to_csv_bytes(usage))

    def apply_settings(command: str, source: Path = narrow, **analysis: Any) -> Arguments:
        document = settings_file.FORMAT.header | {"analysis": {"target": "target", **analysis}}
        (path := directory / "settings.json").write_text(json.dumps(document))
        return [command, source, "--analysis", path]

    def add_formulas(*expressions: str) -> Arguments:
        formulas = [{"name": f"f{index}", "expression": text} for index, text in enumerate(expressions)]
        return apply_settings("train", preparation={"formulas": formulas})

    def paste_rules(*lines: str) -> Arguments:
        (path := directory / "rules.txt").write_text("\n".join(lines))
        return [*apply_settings("policy"), "--policy", path]

    def paste_long_rules(length: int) -> Arguments:
        line = "x0 > 0" + " OR x0 > x1" * 44
        return paste_rules("\n".join([line] * MAX_POLICY_RULES).ljust(length - 1), "")

    def add_policies(count: int) -> Arguments:
        rules = [{"name": str(index), "condition": f"x0 > {index / 50}"} for index in range(MAX_POLICY_RULES)]
        policies = [{"name": str(index), "rules": rules} for index in range(count)]
        return apply_settings("policy", policy={"policies": policies, "baseline": "1"})

    def set_bins(*fields: dict[str, Any]) -> Arguments:
        return apply_settings("train", wide, model={"method": "scorecard"}, bins={"fields": fields})

    def add_tables(count: int, **choices: Any) -> Arguments:
        names = [f"t{index}" for index in range(count)]
        recipe = {"tables": [{"name": name, "file": name, **choices} for name in names], "as_of": "2024-06-30"}
        return [*apply_settings("train", recipe=recipe), *(f"--related={name}={related}" for name in names)]

    builders: dict[str, tuple[int, Callable[[int], Arguments]]] = {
        "formulas, each on the one before": (
            MAX_FORMULAS,
            lambda count: add_formulas("x0", *(f"f{index} * 0.5 + x1" for index in range(count - 1))),
        ),
        "characters in a formula": (
            parser.MAX_FORMULA_LENGTH,
            lambda count: add_formulas(f"x0 IN ({','.join(map(str, range(1_200)))})".ljust(count)),
        ),
        "nested brackets": (MAX_NESTING, lambda count: add_formulas("ROUND(" * count + "x0" + " / x1, 2)" * count)),
        "operations in sequence": (parser.MAX_DEPTH, lambda count: add_formulas("x0" + " / x1" * count)),
        "values of a function": (
            parser.MAX_ARGUMENTS,
            lambda count: add_formulas(f"CONCAT(x0{', region' * (count - 1)})"),
        ),
        "operations and values, written out": (parser.MAX_NODES, lambda count: add_formulas(_build_nested_case(count))),
        "rules": (MAX_POLICY_RULES, lambda count: paste_rules(*(f"x0 > {index / 50}" for index in range(count)))),
        "characters of pasted rules": (MAX_PASTED_LENGTH, paste_long_rules),
        "cells in a pasted line": (
            MAX_LINE_CELLS,
            lambda count: paste_rules("x0 > 0\treject" + "\tnote" * (count - 2)),
        ),
        f"policies of {MAX_POLICY_RULES} rules": (MAX_POLICIES, add_policies),
        "fields with edited bins": (
            bins.MAX_FIELDS,
            lambda count: set_bins(
                *({"field": f"x{index}", "cuts": [0], "groups": [["c0"]]} for index in range(count))
            ),
        ),
        "cuts": (bins.MAX_CUTS, lambda count: set_bins({"field": "x0", "cuts": [cut / 20 for cut in range(count)]})),
        "groups": (
            bins.MAX_GROUPS,
            lambda count: set_bins({"field": "region", "groups": [[f"r{index}"] for index in range(count)]}),
        ),
        "special codes": (
            bins.MAX_SPECIAL_CODES,
            lambda count: set_bins({"field": "region", "special_codes": [{"value": f"r{n}"} for n in range(count)]}),
        ),
        "related tables": (MAX_RELATED_TABLES, add_tables),
        "windows": (MAX_WINDOWS, lambda count: add_tables(1, windows=list(range(1, count + 1)))),
    }
    for name, (limit, build_arguments) in builders.items():
        for count in (limit, limit + 1):
            yield Case(f"{count:,} {name}", build_arguments(count), count == limit)


def _run_case(case: Case, directory: Path) -> bool:
    """Print the row of `case`, and return whether it was accepted, or refused with a message, as expected."""

    def set_limits() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (case.max_bytes, case.max_bytes))
        resource.setrlimit(resource.RLIMIT_CPU, (case.max_cpu_seconds, case.max_cpu_seconds))

    command = [sys.executable, "-m", "dashboard", *case.arguments, "--out", directory / "model.json"]
    start = sum(os.times()[2:4])
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=set_limits)
    seconds = sum(os.times()[2:4]) - start
    is_refused = result.returncode > 0 and "Traceback" not in result.stderr
    is_expected = result.returncode == 0 if case.is_accepted else is_refused
    outcome = "accepted" if result.returncode == 0 else result.stderr.strip().rpartition("\n")[2][-200:]
    mark = "" if is_expected else f"UNEXPECTED (exit status {result.returncode}): "
    print(f"| {case.name} | {case.max_bytes // 1024**3} | {seconds:.1f} | {mark}{outcome} |", flush=True)
    return is_expected


def main(settings: bool = True, files: bool = True, match: str = "") -> None:
    """Run the cases of the settings' limits and of the files' limits, whose names contain `match`."""
    print("| Input | Memory cap (GB) | CPU seconds | Outcome |\n|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        cases = chain(_iter_setting_cases(directory) if settings else (), _iter_file_cases(directory) if files else ())
        outcomes = [_run_case(case, directory) for case in cases if match in case.name]
    raise typer.Exit(not all(outcomes))


if __name__ == "__main__":
    typer.run(main)
