"""The first step: the goal, the table, and what was assumed in reading it."""

import numpy as np

from ...messages import _
from ...tables.readers.reading import Table
from ..blocks import Block, Column, Figure, Figures, Grid, Text
from ..numbers import format_number, format_percent
lazy from ...study.study import Study


def count_classes(study: Study) -> np.ndarray:
    return np.bincount(study.labels, minlength=len(study.prepared.target.categories))


def _describe_goal(study: Study) -> str:
    terms = study.terms
    if study.is_regression:
        mean = f"{format_number(float(study.labels.mean()))} {terms.get_unit(study.target)}".strip()
        return _("{target} is predicted as a number. Its mean is {mean}.", target=terms.target_label, mean=mean)
    counts = count_classes(study)
    goal = {
        "target": terms.target_label,
        "positive": study.prepared.target.categories[study.positive],
        "count": counts[study.positive],
        "share": format_percent(counts[study.positive] / counts.sum()),
    }
    if counts.sum() == len(study.table.frame):
        text = _(
            "The goal is to find those where {target} is {positive}: {count:,} {count:row|rows}, or {share}.", **goal
        )
    else:
        text = _(
            "The goal is to find those where {target} is {positive}: {count:,} {count:row|rows}, "
            "or {share} of those kept.",
            **goal,
        )
    if len(counts) > 2 and len(study.distinct_target_values) and not study.prepared.target.cuts:
        return _("{goal} Its {count} values are taken as classes, not as a number.", goal=text, count=len(counts))
    return text


def build_conclusion(study: Study) -> Text:
    rows, columns = study.table.frame.shape
    text = _(
        "The table has {rows:,} rows and {columns:,} fields. {goal}",
        rows=rows,
        columns=columns,
        goal=_describe_goal(study),
    )
    if (origin := study.source_table.origin) and study.is_sample:
        text = _(
            "The table has {total:,} rows, and its sample {rows:,} rows and {columns:,} fields. "
            "The figures here are the sample's. {goal}",
            total=origin.row_count,
            rows=rows,
            columns=columns,
            goal=_describe_goal(study),
        )
    return Text(text=text, style="lead")


def build_guess_warnings(study: Study) -> list[Text]:
    """Return a warning while the target is only the suggested one."""
    if study.analysis.target is not None:
        return []
    text = _(
        "“{target}” is only a guess at the target. Check that it is what you want to predict.", target=study.target
    )
    return [Text(text=text, style="warning")]


def build_target_distribution(study: Study) -> Block:
    """Return the rows in each class, or a numeric target's mean and percentiles."""
    if study.is_regression:
        low, median, high = np.percentile(study.labels, [10, 50, 90])
        values = {
            study.terms.rate_title: study.labels.mean(),
            _("Median"): median,
            _("10th percentile"): low,
            _("90th percentile"): high,
        }
        return Figures(items=[Figure(label=label, value=float(value)) for label, value in values.items()])
    counts = count_classes(study)
    columns = [
        (Column(label=_("Class")), study.prepared.target.categories),
        (Column(label=_("Rows"), format="integer"), counts),
        (Column(label=_("Share"), format="percent"), counts / counts.sum()),
    ]
    if study.target_values is not None:
        columns.append(
            (Column(label=_("Mean"), format="number"), np.bincount(study.labels, study.target_values) / counts)
        )
    return Grid.from_columns(columns, _("The classes of {target}", target=study.terms.target_label))


def build_reading_notes(table: Table) -> list[Block]:
    return [Text(text=str(note), style="note") for note in table.notes]


def build_blocks(study: Study) -> list[Block]:
    return [
        build_conclusion(study),
        *build_guess_warnings(study),
        build_target_distribution(study),
        *build_reading_notes(study.table),
    ]
