"""A node's figures and distribution as blocks. They need only the view, so a share link shows them too."""

import numpy as np

from analytics.evaluation.rule_evidence import MIN_HOLDOUT_ROWS
from analytics.explain.node_statistics import NodeStatistics
from analytics.explain.tree_view import TreeView
from analytics.messages import _
from analytics.report.blocks import Block, Column, Figure, Figures, Grid, Text
from analytics.report.numbers import format_interval, format_percent
from analytics.stats.intervals import compute_rate


def build_alerts(view: TreeView, node: int) -> list[Text]:
    """Return the notice that `node` failed on the holdout, or nothing."""
    if view.holdout is None or not view.get_caption(node).has_failed:
        return []
    text = _(
        "✗ This does not hold on the holdout: {holdout} there, against {training} in training. Do not act on it.",
        holdout=view.format_value(view.holdout.compute_values(view.positive)[node]),
        training=view.format_value(view.values[node]),
    )
    return [Text(text=text, style="alert")]


def _build_figure(view: TreeView, statistics: NodeStatistics, node: int, label: str) -> Figure:
    row_count, total = statistics.counts[[node, 0]].sum(axis=1).tolist()
    value = statistics.compute_values(view.positive)[node]
    lines = [_("{count:,} {count:row|rows} ({share})", count=row_count, share=format_percent(row_count / total, 0))]
    if statistics.intervals is not None and np.isfinite(statistics.intervals[node]).all():
        low, high = statistics.intervals[node]
        lines.append(_("95% CI {interval}", interval=format_interval(low, high, view.value_format)))
    return Figure(label=label, value=value if row_count else None, format=view.value_format, detail="\n".join(lines))


def build_node_summary(view: TreeView, node: int) -> list[Block]:
    """Return the rate or mean at `node`, on the holdout first, then its totals and its distribution."""
    name, caption = view.get_measure_name(), view.get_caption(node)
    figures = [_build_figure(view, view.training, node, _("{measure}, training", measure=name))]
    if view.holdout is not None:
        index = 0 if view.holdout.counts[node].sum() >= MIN_HOLDOUT_ROWS else 1
        figures.insert(index, _build_figure(view, view.holdout, node, _("{measure}, holdout", measure=name)))
    blocks: list[Block] = [Figures(items=figures)]
    if caption.check and not caption.has_failed:
        blocks.append(Text(text=caption.check))
    if caption.totals:
        blocks.append(Text(text="\n".join(caption.totals)))
        blocks.append(Text(text=_("Over the training and holdout rows together."), style="note"))
    return [*blocks, _build_distribution_grid(view, node)]


def _build_distribution_grid(view: TreeView, node: int) -> Grid:
    """Return the training rows of each class or bin at `node`, and their share beside that at the root."""
    counts, root_counts = view.counts[node], view.counts[0]
    return Grid.from_columns(
        [
            (Column(label=view.target_name or _("Class")), view.classes),
            (Column(label=_("Training rows"), format="integer"), counts),
            (Column(label=_("Share"), format="percent"), compute_rate(counts, counts.sum())),
            (Column(label=_("In all rows"), format="percent"), compute_rate(root_counts, root_counts.sum())),
        ]
    )
