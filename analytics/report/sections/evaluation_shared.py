"""The parts of the Evaluation step that classes and numeric targets share."""

from collections.abc import Callable, Mapping
from math import isnan
from typing import Any, NamedTuple

from ...evaluation.assessment import assess
from ...evaluation.curves import compute_deciles
from ...evaluation.folds import CAPTURE_DEPTH
from ...evaluation.metrics import Estimate
from ...messages import _
from ...study.study import Study
from ..blocks import Block, Column, Figure, Format, Grid, Text
from ..numbers import format_interval
from ..verdict import join_sentences


class View(NamedTuple):
    """A tab of the page, and a part of the report's section."""

    title: str
    build_blocks: Callable[[Study], list[Block]]
    needs_ranking: bool = True


def get_depth(study: Study) -> float:
    """Return the top share of rows that the verdict and the figures describe: the goal's, if it has one."""
    settings = study.analysis.evaluation
    return settings.goal_depth if settings.goal == "capture" else CAPTURE_DEPTH


def build_estimate_figure(label: str, estimate: Estimate, format: Format, help: str) -> Figure:
    if isnan(estimate.value):
        return Figure(label=label, value=None, help=help)
    return Figure(
        label=label,
        value=estimate.value,
        format=format,
        detail=format_interval(estimate.low, estimate.high, format),
        help=join_sentences(help, _("The range below it is a 95% interval.")),
    )


def list_partitions(study: Study) -> dict[str, Any]:
    """Return the performance on each partition, by its name."""
    assessment = assess(study)
    parts = {_("Training set"): assessment.training}
    if assessment.basis == "holdout":
        parts[_("Holdout set")] = assessment.judged
    elif assessment.basis == "folds":
        parts[_("All folds together")] = assessment.judged
        parts |= {_("Fold {number}", number=number): fold for number, fold in enumerate(assessment.folds, 1)}
    return parts


def build_partition_grid(
    parts: Mapping[str, Any], mean_column: Column, metric_columns: list[tuple[Column, Any]]
) -> tuple[Grid, Text]:
    """Return a row for each of `parts`, which shows overfitting and the variation among folds, and its note."""
    columns = [
        (Column(label=_("Judged on")), list(parts)),
        (Column(label=_("Rows"), format="integer"), [part.ranking.rows for part in parts.values()]),
        (mean_column, [part.ranking.mean for part in parts.values()]),
        *metric_columns,
    ]
    note = Text(text=_("A model that does much better on its training rows has learned noise."), style="note")
    return Grid.from_columns(columns, _("Training rows against unseen rows")), note


def build_decile_grid(study: Study, columns: Mapping[str, Column]) -> list[Block]:
    """Return the decile table, with `columns` by their names in `compute_deciles`, and its note on ties."""
    judged = assess(study).judged
    table = compute_deciles(judged.ranking, judged.has_shares)
    decile = Column(
        label=_("Decile"), format="integer", help=_("A tenth of the rows. The first has the highest predictions.")
    )
    shown = [
        (decile, table.index),
        (Column(label=_("Rows"), format="integer"), table["rows"]),
        *((column, table[name]) for name, column in columns.items() if table[name].notna().any()),
    ]
    note = _(
        "Rows with the same score cannot be ranked among themselves, so a group that spans deciles is shared among "
        "them in proportion."
    )
    return [Grid.from_columns(shown, _("Decile table")), Text(text=note, style="note")]
