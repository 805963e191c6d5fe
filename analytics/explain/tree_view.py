"""The view model of a tree: each node's text, figures and colour, and the selection of visible nodes."""

import heapq
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import Codes, Floats, Indices
from ..core.number_text import format_amount, format_percent
from ..messages import _
from .node_statistics import NodeStatistics
from .palette import DIVERGING_SCALE, GREY, assign_class_colours, assign_ordered_colours, interpolate_colour

MAX_BRANCHES = 60  # drawn under one node; any smaller ones are merged into one box
SATURATED_SHARE = 0.05  # of the rows at each end of the colour scale, so that one extreme leaf cannot flatten it
_STORED_ARRAYS = "parents", "labels", "rules", "leaves"
_STORED_SCALARS = "kind", "target_name", "positive", "concludes_with_class"

type TargetKind = Literal["classes", "ordered", "number"]


class NodeCaption(NamedTuple):
    """A node's text, in the current language. A part that does not apply is empty."""

    condition: str
    conclusion: str = ""  # the level of its rate or mean, or a leaf's class
    name: str = ""  # the user's name for the segment
    check: str = ""  # the result on the holdout, for a leaf or a node that failed
    has_failed: bool = False
    totals: Sequence[str] = ()  # of the user's columns, each with its title


@dataclass(frozen=True)
class Box:
    """One drawn node."""

    node: int | None  # None for a pruned branch, or for several merged branches
    parent: int | None  # index of the parent's box
    depth: int
    caption: NodeCaption
    counts: tuple[int, ...]
    mean: float | None  # of a numeric target
    label: int
    rule: int = 0
    folded_leaf_count: int = 0  # leaves hidden below it
    is_expanded: bool = False
    is_edited: bool = False
    is_pruned: bool = False

    @property
    def text(self) -> str:
        return self.caption.condition

    @property
    def row_count(self) -> int:
        return sum(self.counts)

    @property
    def is_leaf(self) -> bool:
        return self.node is not None and not self.is_expanded and not self.folded_leaf_count


def _migrate_from_1(data: dict[str, Any]) -> dict[str, Any]:
    """Return the view `data` of a version 1 link in the current form. Its leaves conclude with their classes."""
    classes, parents = data["classes"], set(data["parents"])
    captions = [
        {"condition": text, "conclusion": "" if node in parents else f"→ {classes[label]}"}
        for node, (text, label) in enumerate(zip(data["texts"], data["labels"], strict=True))
    ]
    return data | {
        "kind": "classes",
        "target_name": "",
        "training": {"counts": data["counts"]},
        "holdout": None,
        "captions": captions,
        "measure_name": classes[data["positive"]],
        "concludes_with_class": True,
    }


@dataclass(frozen=True, eq=False)
class TreeView:
    """What is needed to draw a tree, independent of the model and the training rows."""

    kind: TargetKind
    target_name: str  # with its unit
    classes: tuple[str, ...]  # for a numeric target: the labels of its histogram's bins
    positive: int
    parents: Codes  # breadth first, as in the tree
    training: NodeStatistics
    holdout: NodeStatistics | None
    labels: Codes  # each node's predicted class; 0 for a numeric target
    rules: Indices  # a leaf's rule number, or 0
    leaves: Indices  # non-empty leaves at or below each node; a node with none is not drawn
    # Text is translated when it is read, since one cached view serves both languages.
    get_caption: Callable[[int], NodeCaption]
    get_measure_name: Callable[[], str]  # the short name of `values`, such as "Churn rate"
    concludes_with_class: bool
    edited: frozenset[int] = frozenset()

    def to_dict(self) -> dict[str, Any]:
        """Return the view as JSON values, with its text in the current language."""
        captions = (self.get_caption(node)._asdict() for node in range(len(self.parents)))
        return {
            **{name: getattr(self, name).tolist() for name in _STORED_ARRAYS},
            **{name: getattr(self, name) for name in _STORED_SCALARS},
            "version": 2,
            "classes": list(self.classes),
            "training": self.training.to_dict(),
            "holdout": self.holdout and self.holdout.to_dict(),
            "captions": [{name: value for name, value in caption.items() if value} for caption in captions],
            "measure_name": self.get_measure_name(),
            "edited": sorted(self.edited),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> TreeView:
        """Return the view that `to_dict` of this or an earlier version stored."""
        if "version" not in data:
            data = _migrate_from_1(data)
        arrays: dict[str, Any] = {name: np.array(data[name]) for name in _STORED_ARRAYS}
        return cls(
            **arrays,
            **{name: data[name] for name in _STORED_SCALARS},
            classes=tuple(data["classes"]),
            training=NodeStatistics.from_dict(data["training"]),
            holdout=data["holdout"] and NodeStatistics.from_dict(data["holdout"]),
            get_caption=lambda node: NodeCaption(**data["captions"][node]),
            get_measure_name=lambda: data["measure_name"],
            edited=frozenset(data["edited"]),
        )

    # Figures

    @property
    def counts(self) -> Indices:
        """[nodes, classes]: the training rows that meet each node's conditions."""
        return self.training.counts

    @cached_property
    def _row_counts(self) -> Indices:
        return self.counts.sum(axis=1)

    @cached_property
    def values(self) -> Floats:
        """Each node's rate of the class of interest, or its mean of a numeric target, in the training rows."""
        return self.training.compute_values(self.positive)

    def get_value(self, box: Box) -> float:
        """Return the rate or the mean of `box`, as in `values`."""
        if box.mean is not None:
            return box.mean
        return box.counts[self.positive] / box.row_count if box.row_count else nan

    @property
    def value_format(self) -> Literal["amount", "percent"]:
        return "amount" if self.kind == "number" else "percent"

    def format_value(self, value: float) -> str:
        return format_amount(value) if self.kind == "number" else format_percent(value)

    def find_nonempty_leaves(self) -> Indices:
        """Return the leaves that have whole training rows."""
        return np.setdiff1d(np.flatnonzero(self._row_counts), self.parents)

    # Colours

    @property
    def class_order(self) -> list[int]:
        """Class indices in drawing order. Unless the classes are ordered, the class of interest is first."""
        return sorted(range(len(self.classes)), key=lambda label: self.kind == "classes" and label != self.positive)

    @cached_property
    def class_colours(self) -> list[str]:
        if self.kind == "classes":
            return assign_class_colours(len(self.classes), self.positive)
        return assign_ordered_colours(len(self.classes))

    @cached_property
    def colour_range(self) -> tuple[float, float, float]:
        """The values at the low end, the middle and the high end of `DIVERGING_SCALE`."""
        leaves, base = self.find_nonempty_leaves(), float(self.values[0])
        if not len(leaves):
            return base, base, base
        values, shares = self.values[leaves], [SATURATED_SHARE, 1 - SATURATED_SHARE]
        low, high = np.quantile(values, shares, weights=self._row_counts[leaves], method="inverted_cdf")
        return min(low if low < base else values.min(), base), base, max(high if high > base else values.max(), base)

    def get_colour(self, box: Box) -> str:
        """Return the colour of the rate or mean of `box`, or of its class if leaves conclude with classes."""
        if box.caption.has_failed:
            return GREY
        if self.concludes_with_class:
            return self.class_colours[box.label]
        (low, base, high), value = self.colour_range, self.get_value(box)
        span = high - base if value > base else base - low
        deviation = np.clip((value - base) / span, -1, 1) if span > 0 and box.row_count else 0
        # The square root makes a moderate deviation visible.
        return interpolate_colour(DIVERGING_SCALE, (1 + np.sign(deviation) * abs(deviation) ** 0.5) / 2)

    # Structure

    def get_children(self, node: int) -> list[int]:
        """Return the children of `node` that have rows."""
        first, end = np.searchsorted(self.parents, np.array([node, node + 1], self.parents.dtype))
        return (first + np.flatnonzero(self.leaves[first:end])).tolist()

    def get_ancestors(self, node: int) -> list[int]:
        """Return the nodes above `node`, from the root down."""
        ancestors = []
        while (node := int(self.parents[node])) >= 0:
            ancestors.append(node)
        return ancestors[::-1]

    def describe_condition(self, node: int) -> str:
        return self.get_caption(node).condition

    def describe_path(self, node: int) -> str:
        return _(" AND ").join(map(self.describe_condition, [*self.get_ancestors(node)[1:], node]))

    def select_expanded_nodes(self, root: int, max_end_count: int, max_depth: int = 1000) -> set[int]:
        """Return the nodes to expand under `root`, largest first.

        Expansion stops at about `max_end_count` boxes without visible children, and at `max_depth` below `root`.
        """
        expanded, heap = set(), [(0, root, 0)]
        while heap and max_end_count > 1:
            _size, node, level = heapq.heappop(heap)
            children = self.get_children(node)
            if children and level < max_depth and (node == root or len(children) <= max_end_count):
                expanded.add(node)
                max_end_count -= len(children) - 1
                for child in children:
                    heapq.heappush(heap, (-self._row_counts[child], child, level + 1))
        return expanded

    def build_boxes(self, root: int, expanded: Collection[int]) -> list[Box]:
        """Return the visible boxes under `root`, in preorder, given the `expanded` nodes."""
        boxes: list[Box] = []
        pending: list[tuple[list[int], int | None]] = [([root], None)]
        while pending:
            nodes, parent = pending.pop()
            depth, node = 0 if parent is None else boxes[parent].depth + 1, nodes[0]
            if len(nodes) > 1:
                boxes.append(self._merge_branches(nodes, parent, depth))
                continue
            children = self.get_children(node)
            is_expanded = bool(children) and node in expanded
            boxes.append(
                Box(
                    node,
                    parent,
                    depth,
                    self.get_caption(node),
                    tuple(self.counts[node].tolist()),
                    None if self.training.means is None else float(self.training.means[node]),
                    int(self.labels[node]),
                    int(self.rules[node]),
                    folded_leaf_count=int(self.leaves[node]) if children and not is_expanded else 0,
                    is_expanded=is_expanded,
                    is_edited=node in self.edited,
                )
            )
            if is_expanded:
                pending += [(group, len(boxes) - 1) for group in reversed(self._group_children(children))]
        return boxes

    def _merge_branches(self, nodes: list[int], parent: int | None, depth: int) -> Box:
        counts, means = self.counts[nodes].sum(axis=0), self.training.means
        mean = None if means is None else float(np.nansum(means[nodes] * self._row_counts[nodes]) / (counts.sum() or 1))
        caption = NodeCaption(_("{count:,} smaller branches", count=len(nodes)))
        return Box(None, parent, depth, caption, tuple(counts.tolist()), mean, int(counts.argmax()))

    def _group_children(self, children: list[int]) -> list[list[int]]:
        if len(children) <= MAX_BRANCHES + 1:
            return [[child] for child in children]
        by_size = sorted(children, key=lambda child: -self._row_counts[child])
        return [*([child] for child in sorted(by_size[:MAX_BRANCHES])), by_size[MAX_BRANCHES:]]

    # Text

    def describe_counts(self, box: Box) -> str:
        """Return the rate or the mean of `box`, and its row count."""
        if not box.row_count:
            return _("no whole rows")
        size = _("{count:,} {count:row|rows}", count=box.row_count)
        return f"{self.get_measure_name()} {self.format_value(self.get_value(box))} · {size}"

    def describe_outcome(self, box: Box) -> str:
        """Return the conclusion of `box`, and its rule's number or why it has no visible children."""
        if box.folded_leaf_count:
            suffix = _("{count:,} {count:leaf|leaves} folded", count=box.folded_leaf_count)
        elif box.is_pruned:
            suffix = _("pruned away")
        else:
            suffix = _("rule {number}", number=box.rule) if box.rule else ""
        return " · ".join(filter(None, [box.caption.conclusion, suffix]))
