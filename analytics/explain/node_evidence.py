"""Each node's rate or mean on the training and holdout rows, checked as a rule's is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices
from ..evaluation.outcome_scale import create_scale
from ..evaluation.rule_evidence import assign_marks, select_lead_values
from ..evaluation.tallies import Tally, estimate_design_effect
from ..models.coverage import find_end_nodes
from ..models.encoding import Cases
from ..models.model import Model
from ..models.node_statistics import Moments, compute_node_moments
from ..models.terminology import Terminology
from ..models.tree import Tree
from .node_statistics import HistogramBins, NodeStatistics, encode_target


@dataclass(frozen=True, eq=False)
class NodeEvidence:
    """An entry per node."""

    training: NodeStatistics
    holdout: NodeStatistics
    marks: np.ndarray  # each a `Mark`
    lead_values: Floats  # the rate or mean that a conclusion states: the holdout's, unless it has too few rows
    lead_bases: Floats  # the same in all rows of that partition


class NodeSums(NamedTuple):
    """The rows of one partition that meet each node's conditions."""

    counts: Indices  # [nodes, classes or bins]
    moments: Moments | None  # of a numeric target
    design_effect: float


def _sum_nodes(tree: Tree, cases: Cases, bins: HistogramBins | None) -> NodeSums:
    end_nodes, (codes, category_count) = find_end_nodes(tree, cases.inputs), encode_target(cases, bins)
    cells = np.bincount(end_nodes.astype(np.int64) * category_count + codes, minlength=len(tree.field) * category_count)
    moments = compute_node_moments(tree, end_nodes, cases.labels) if cases.is_regression else None
    return NodeSums(tree.sum_subtrees(cells.reshape(-1, category_count)), moments, estimate_design_effect(cases))


def _measure_partition(
    model: Model, tree: Tree, sums: NodeSums, class_form: bool
) -> tuple[NodeStatistics, Tally, Tally]:
    """Return the statistics of `sums`, the tally of their rate or mean, and the tally of what each node claims."""
    (counts, moments, design_effect), means = sums, None
    if moments:
        tally = claims = Tally.from_moments(moments, moments.means[0], design_effect)
        means = tally.values
    else:
        tally = claims = Tally.from_counts(counts, counts[0], model.positive, design_effect)
        if class_form:
            claims = Tally.from_counts(counts, counts[0], model.predict_nodes(tree)[0], design_effect)
    return NodeStatistics(counts, means, np.column_stack([tally.low, tally.high])), tally, claims


def measure_nodes(
    model: Model,
    tree: Tree,
    partitions: tuple[Cases, Cases],
    bins: HistogramBins | None,
    class_form: bool,
    sums: Sequence[NodeSums] | None = None,
) -> NodeEvidence:
    """Return the evidence for the nodes of `tree` in the training and holdout `partitions`.

    `bins` are a numeric target's. With `class_form`, a mark is about a node's class, and not the class of interest.
    `sums` replace those of `partitions`, which are then a sample.
    """
    sums = sums or [_sum_nodes(tree, cases, bins) for cases in partitions]
    (training, holdout), tallies, claims = zip(
        *(_measure_partition(model, tree, part, class_form) for part in sums), strict=True
    )
    marks = assign_marks(claims[0], claims[1], create_scale(Terminology(model.target), partitions[0]))
    return NodeEvidence(training, holdout, marks, *select_lead_values(*tallies))
