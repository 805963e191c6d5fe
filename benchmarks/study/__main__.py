"""Prints the seconds that each feature takes on each table, with a figure over its bar in bold.

Progress goes to standard error. The exit code is 1 if a step failed or missed its bar.
"""

import compileall
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from analytics.warmup import background

from . import through_browser, through_commands, through_python
from .inputs import TABLES, Inputs, write_inputs
from .results import Results, format_tables

ROOT = Path(__file__).parents[2]
INTERFACES: dict[str, Callable[[Inputs, Results], None]] = {
    "browser": through_browser.measure_steps,
    "python": through_python.measure_steps,
    "commands": through_commands.measure_steps,
}


def _complete_first_start() -> None:
    """Compile the bytecode and the kernels, as an installation has them from its second start."""
    for package in ("analytics", "dashboard"):
        compileall.compile_dir(ROOT / package, quiet=1)
    os.environ.pop("PONKAN_WARM_UP", None)
    background.start_warmup()
    while background.get_warmup_progress() is not None:
        time.sleep(0.2)


def main(
    table: Annotated[list[str], typer.Option(help=" | ".join(TABLES))] = list(TABLES)[:3],
    interface: Annotated[list[str], typer.Option(help=" | ".join(INTERFACES))] = list(INTERFACES),  # noqa: B006
) -> None:
    _complete_first_start()
    missed_count = 0
    with tempfile.TemporaryDirectory() as directory:
        all_inputs = [write_inputs(name, Path(directory, str(index))) for index, name in enumerate(table)]
        for name in interface:
            columns = {}
            for inputs in all_inputs:
                print(f"{name}, {inputs.name}", file=sys.stderr)
                results = columns[inputs.name] = Results(name)
                with results.record_failure("the remaining steps"):
                    INTERFACES[name](inputs, results)
                missed_count += sum(figure.is_missed for steps in results.figures.values() for figure in steps.values())
            print(*format_tables(columns), sep="\n", flush=True)
    print(f"\nFailed or over the bar: {missed_count}")
    sys.exit(missed_count > 0)


typer.run(main)
