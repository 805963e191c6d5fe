"""The figures of one interface on one table, and their Markdown tables."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import inf
from typing import NamedTuple


class Figure(NamedTuple):
    value: float | None  # None: the step failed
    bar: float = inf

    @property
    def is_missed(self) -> bool:
        return self.value is None or self.value > self.bar

    def __str__(self) -> str:
        if self.value is None:
            return "**failed**"
        return f"**{self.value:.2f} > {self.bar:g}**" if self.is_missed else f"{self.value:.2f}"


class Results:
    """Figures by table title and then by step. Each is also logged to standard error as it is measured."""

    def __init__(self, default_title: str) -> None:
        self.default_title = default_title
        self.figures: defaultdict[str, dict[str, Figure]] = defaultdict(dict)

    def add_figure(self, step: str, figure: Figure, title: str | None = None, note: str = "") -> None:
        self.figures[title or self.default_title][step] = figure
        print(f"  {step}: {figure} {note}", file=sys.stderr)

    @contextmanager
    def record_failure(self, step: str, title: str | None = None) -> Iterator[None]:
        """Record an exception in the block as the failure of `step`, and continue after the block."""
        try:
            yield
        except Exception as error:
            self.add_figure(step, Figure(None), title, repr(error))

    def time_call(self, step: str, function: Callable[[], object]) -> None:
        with self.record_failure(step):
            start = time.perf_counter()
            function()
            self.add_figure(step, Figure(time.perf_counter() - start))

    def get_values(self, *steps: str) -> list[float]:
        """Return the values of `steps` under the default title. Raise `KeyError` if one has none."""
        figures = self.figures[self.default_title]
        values = {step: figure.value for step, figure in figures.items() if figure.value is not None}
        return [values[step] for step in steps]


def format_tables(columns: Mapping[str, Results]) -> Iterator[str]:
    """Yield the lines of a Markdown table per title, with a column for each of `columns`."""
    for title in dict.fromkeys(title for results in columns.values() for title in results.figures):
        figures = [results.figures.get(title, {}) for results in columns.values()]
        yield f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"
        for step in dict.fromkeys(step for column in figures for step in column):
            yield f"| {step} | {' | '.join(str(column.get(step, '–')) for column in figures)} |"
