"""A command's language, progress, errors and results. Only `print_blocks` writes to standard output."""

import ctypes
import locale
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import Literal

import typer
lazy from numba.core import event
lazy from rich import box
lazy from rich.console import Console
lazy from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
lazy from rich.progress import Progress as Bar
lazy from rich.table import Table

from ..core.atomic_files import check_writable
from ..errors import DataError
from ..messages import Listing, _, match_language, speaking
lazy from ..core.progress import Progress, track_progress
lazy from ..report.blocks import Block, Grid
lazy from ..report.numbers import format_cell

LOG_SECONDS = 10  # a stage that takes longer is logged again
UNWRAPPED_WIDTH = 1_000  # characters
EXIT_INVALID_INPUT = 1  # exit code; 2 is a wrong command line, and 130 an interrupt


def get_system_locale() -> str | None:
    """Return the locale of messages: from the environment, or else the Windows display language."""
    name = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG")
    if sys.platform == "win32" and not name:
        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage())
    return name


@contextmanager
def handle_command_errors(language: str | None = None) -> Iterator[None]:
    """Use `language`, or the system's, within the block. On invalid input, print the error and exit."""
    with speaking(match_language(language or get_system_locale())):
        try:
            yield
        except DataError as error:
            print_message(error)
            raise typer.Exit(EXIT_INVALID_INPUT) from None
        except MemoryError:
            print_message(_("This step needs more memory than the machine has free. Use fewer rows or fields."))
            raise typer.Exit(EXIT_INVALID_INPUT) from None


def _replace_controls(text: object) -> str:
    """Return `text` without its control characters, which the terminal would interpret."""
    return "".join(" " if character < " " or "\x7f" <= character <= "\x9f" else character for character in str(text))


def print_message(text: object) -> None:
    print(_replace_controls(text), file=sys.stderr, flush=True)


def _build_table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, title=_replace_controls(grid.title), show_edge=False, collapse_padding=True)
    for column in grid.columns:
        justify: Literal["left", "right"] = "left" if column.format == "text" else "right"
        table.add_column(_replace_controls(column.label), justify=justify, overflow="fold")
    for row in grid.rows:
        cells = zip(row, grid.columns, strict=True)
        table.add_row(*(_replace_controls(format_cell(cell, column.format)) for cell, column in cells))
    return table


def print_blocks(blocks: Iterable[Block], quiet: bool) -> None:
    """Print the texts, figures and grids among `blocks`. Redirected output is not wrapped."""
    width = None if sys.stdout.isatty() else UNWRAPPED_WIDTH
    console = Console(markup=False, emoji=False, highlight=False, width=width, quiet=quiet)
    for block in blocks:
        if block.kind == "text":
            console.print(_replace_controls(block.text))
        elif block.kind == "grid":
            console.print(_build_table(block))
        elif block.kind == "figures":
            for figure in block.items:
                value = f"{format_cell(figure.value, figure.format)}  {figure.detail}".rstrip()
                console.print(_replace_controls(_("{title}: {value}", title=figure.label, value=value)))


def run_with_progress[Result](work: Callable[[], Result], quiet: bool) -> Result:
    """Run `work` with a progress bar, or a line per stage if not on a terminal. Ctrl+C cancels it."""
    console = Console(stderr=True)
    compiling = event.RecordingListener()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Bar(*columns, console=console, transient=True, disable=quiet or not console.is_terminal)
    listening = event.install_listener("numba:compile", compiling)
    with listening, track_progress(Progress()) as handle, ThreadPoolExecutor(1) as pool, bar:
        future = pool.submit(copy_context().run, work)
        task, logged = bar.add_task(_("Working"), total=None), set()
        try:
            while not wait([future], 0.05).done:
                stage, share = handle.stage, handle.share
                if stage is None:
                    continue
                text = str(stage)
                if compiling.buffer:
                    text = _("{stage} (slower this once, while the engine is compiled)", stage=text)
                bar.update(task, description=text, completed=share or 0)
                bar.tasks[0].total = None if share is None else 1
                milestone = stage.template, bool(compiling.buffer), (bar.tasks[0].elapsed or 0) // LOG_SECONDS
                if not quiet and bar.disable and milestone not in logged:
                    logged.add(milestone)
                    print_message(f"{text} {share:.0%}" if share else text)
        except KeyboardInterrupt:
            handle.cancel()
            raise
        return future.result()


def check_output(out: Path, suffixes: Collection[str], *inputs: Path | None) -> None:
    """Raise `DataError` early if `out` lacks one of `suffixes`, is one of `inputs`, or cannot be written."""
    if out.suffix.lower() not in suffixes:
        raise DataError(
            "The name given to --out must end in one of: {endings}; got {name}.",
            endings=Listing(suffixes),
            name=out.name,
        )
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise DataError("{path} is also an input, and would be overwritten. Give --out another name.", path=out)
    check_writable(out)


def print_results(findings: list[object], out: Path | None, quiet: bool) -> None:
    if not quiet:
        for line in [*findings, _("Wrote {path}", path=out)] if out else findings:
            print_message(line)
