"""The part of the tree that fits a slide."""

import heapq
from collections.abc import Collection, Sequence

import numpy as np

from ...evaluation.rule_evidence import MIN_HOLDOUT_ROWS
from ...explain.tree_view import TreeView
from ...messages import _
from ...study.study import Study
from ..evidence_basis import is_sample_evidence
from ..findings import TreeNode, TreeOutline
from ..segments import Segment
from ..verdict import join_sentences

MAX_END_COUNT, MAX_DEPTH = 6, 4


def _select_expanded_nodes(view: TreeView, preferred: Collection[int]) -> set[int]:
    """Return the nodes whose children are drawn: the root, then those in `preferred`, then the largest."""
    expanded, heap, end_count = set(), [(False, 0, 0, 0)], 1
    while heap:
        _is_other, _size, node, depth = heapq.heappop(heap)
        children = view.get_children(node)
        if children and (not node or (depth < MAX_DEPTH and end_count + len(children) - 1 <= MAX_END_COUNT)):
            expanded.add(node)
            end_count += len(children) - 1
            for child in children:
                heapq.heappush(heap, (child not in preferred, -int(view.counts[child].sum()), child, depth + 1))
    return expanded


class _OutlineBuilder:
    def __init__(self, study: Study, findings: Sequence[Segment]) -> None:
        self.view = view = study.tree_view
        self.format_value = study.scale.format_value
        self.highlighted = set(np.flatnonzero(np.isin(view.rules, [segment.number for segment in findings])).tolist())
        self.preferred = self.highlighted.union(*map(view.get_ancestors, self.highlighted))
        self.expanded = _select_expanded_nodes(view, self.preferred)
        self.row_counts, self.values = view.counts.sum(axis=1), view.values
        self.is_training = np.zeros(len(self.values), np.bool_)  # for want of holdout rows
        if view.holdout:
            holdout_counts = view.holdout.counts.sum(axis=1)
            self.is_training = holdout_counts < MIN_HOLDOUT_ROWS
            self.values = np.where(self.is_training, view.values, view.holdout.compute_values(view.positive))
            self.row_counts = self.row_counts + holdout_counts
        self.nodes: list[TreeNode] = []
        self.drawn_leaf_count = 0

    def add_subtree(self, node: int, parent: int | None = None, depth: int = 0) -> None:
        index, caption, children = len(self.nodes), self.view.get_caption(node), self.view.get_children(node)
        figures = self.format_value(self.values[node]) + "*" * bool(self.is_training[node])
        self.nodes.append(
            TreeNode(
                parent=parent,
                depth=depth,
                condition=caption.condition,
                figures=f"{figures} · {_('{count:,} {count:row|rows}', count=int(self.row_counts[node]))}",
                outcome="" if node in self.expanded else self._describe_end(node),
                is_highlighted=node in self.preferred and node not in self.expanded,
                has_failed=caption.has_failed and not children,
            )
        )
        self.drawn_leaf_count += not children
        if node not in self.expanded:
            return
        by_priority = sorted(children, key=lambda child: (child not in self.preferred, -self.row_counts[child]))
        merged = by_priority[MAX_END_COUNT - 1 :] if len(children) > MAX_END_COUNT else []
        for child in sorted(set(children).difference(merged)):
            self.add_subtree(child, index, depth + 1)
        if merged:
            condition = _("{count:,} other branches", count=len(merged))
            figures = _("{count:,} {count:row|rows}", count=int(self.row_counts[merged].sum()))
            self.nodes.append(TreeNode(parent=index, depth=depth + 1, condition=condition, figures=figures))

    def _describe_end(self, node: int) -> str:
        caption, view = self.view.get_caption(node), self.view
        if view.get_children(node):
            return _("+ {count:,} {count:leaf|leaves}", count=int(view.leaves[node]))
        if caption.has_failed:
            return _("✗ Failed")
        return caption.name or (_("Segment {number}", number=int(view.rules[node])) if node in self.highlighted else "")


def _describe_scope(study: Study, builder: _OutlineBuilder) -> str:
    if not builder.view.holdout:
        text = _("Each box has its {rate} on the training rows.", rate=study.terms.rate)
    elif is_sample_evidence(study):
        text = _("Each box has its {rate} on the holdout, and its rows in the sample.", rate=study.terms.rate)
    else:
        text = _("Each box has its {rate} on the holdout, and its rows in the whole table.", rate=study.terms.rate)
    if any("*" in node.figures for node in builder.nodes):
        text = join_sentences(text, _("* On the training rows, as the holdout has too few."))
    if builder.highlighted:
        text = join_sentences(text, _("Coloured boxes hold the leading segments."))
    if builder.drawn_leaf_count < (leaf_count := int(builder.view.leaves[0])):
        text = join_sentences(text, _("The tree is cut to fit: in full it has {count:,} leaves.", count=leaf_count))
    if not study.settings.is_single_tree:
        text = join_sentences(text, _("The model was built from this tree, and does not predict with it alone."))
    return text


def build_outline(study: Study, findings: Sequence[Segment]) -> TreeOutline | None:
    """Return the top of the tree, with the paths to `findings` first; None if the tree has one leaf."""
    if not (children := study.tree_view.get_children(0)):
        return None
    builder = _OutlineBuilder(study, findings)
    builder.add_subtree(0)
    field = study.terms.get_label(study.model.fields[study.tree.field[0]].name)
    headline = _("The tree splits first on {field}", field=field)
    values = builder.values[[child for child in children if not builder.is_training[child]]]
    if len(values := values[~np.isnan(values)]) > 1:
        headline = _(
            "{text}, where the {rate} runs from {low} to {high}",
            text=headline,
            rate=study.terms.rate,
            low=study.scale.format_value(values.min()),
            high=study.scale.format_value(values.max()),
        )
    return TreeOutline(headline=headline, nodes=builder.nodes, caption=_describe_scope(study, builder))
