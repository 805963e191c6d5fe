"""A model's rule evidence, node evidence and column totals, from its counts on all rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Indices
from ..evaluation.column_totals import ColumnTotals, summarize_totals
from ..evaluation.rule_evidence import ClassCoverage, Evidence, MeanCoverage, RuleCoverage
from ..evaluation.tallies import estimate_design_effect
from ..explain.node_evidence import NodeSums
from ..models.node_statistics import Moments
from ..models.predictor import Coverage
from ..models.tree import Tree
from .cells import require_consistent
from .sampled_model import Clustering, ModelCounts, SampledModel


@dataclass(frozen=True, eq=False)
class CountedModel:
    """Its arrays are [partitions, groups, classes, measures], with the measures of `ModelCounts`."""

    sampled: SampledModel
    counts: ModelCounts

    @property
    def _target_measure_count(self) -> int:
        return 3 if self.sampled.model.is_regression else 1

    @property
    def _class_count(self) -> int:
        return self.sampled.partitions[0].class_count

    @property
    def _rule_count(self) -> int:
        return len(self.sampled.model.rule_labels)

    @property
    def _tree(self) -> Tree:
        assert self.sampled.tree
        return self.sampled.tree

    def _get_shape(self, class_count: int, group_count: int) -> tuple[int, ...]:
        return 2, class_count + 1, group_count, self._target_measure_count + 3 * len(self.sampled.totals)

    @cached_property
    def _node_sums(self) -> Floats:
        """Of each node's subtree. The classes of a numeric target are its histogram's bins."""
        class_count = len(self.sampled.bins.labels) if self.sampled.bins else self._class_count
        sums = self.counts.nodes.to_array(self._get_shape(class_count, len(self._tree.field)))
        return self._tree.sum_subtrees(sums[:, 1:].transpose(2, 0, 1, 3)).swapaxes(0, 1)

    @cached_property
    def _rule_sums(self) -> Floats:
        """Of each rule, and last of all rows."""
        if self.sampled.model.first_member.rules_overlap:
            sums = self.counts.rules.to_array(self._get_shape(self._class_count, self._rule_count + 1))
            return sums[:, 1:].swapaxes(1, 2)
        sums = self._node_sums[:, np.append(self._tree.find_leaves(), 0)]
        return sums.sum(axis=2, keepdims=True) if self.sampled.bins else sums

    @property
    def row_counts(self) -> list[int]:
        """The training rows and the holdout rows."""
        return self._rule_sums[:, -1, :, 0].sum(axis=1).astype(np.int64).tolist()

    @property
    def class_totals(self) -> Indices:
        """The training rows of each class."""
        return self._rule_sums[0, -1, :, 0].astype(np.int64)

    @property
    def training_mean(self) -> float:
        """Of a numeric target; otherwise 0."""
        return float(self._compute_moments(self._rule_sums[0, -1]).means[0]) if self.sampled.bins else 0.0

    @property
    def unknown_class_count(self) -> int:
        """The rows whose class the sample lacks. No other count includes them."""
        cells = self.counts.nodes if self.sampled.tree else self.counts.rules
        rule_key = None if self.sampled.tree else self._rule_count
        pairs = zip(cells.keys, cells.sums, strict=True) if sum(self.row_counts) else ()
        return int(sum(sums[0] for (_, key, group), sums in pairs if not key and rule_key in (None, group)))

    @cached_property
    def clustering(self) -> Clustering:
        sample_row_count = sum(map(len, self.sampled.partitions))
        return Clustering.from_source(self.sampled.source, sample_row_count, sum(self.row_counts))

    @cached_property
    def sample_design_effects(self) -> list[float]:
        return list(map(estimate_design_effect, self.sampled.partitions))

    def _get_design_effect(self, part: int) -> float:
        return self.clustering.extend_design_effect(self.sample_design_effects[part])

    def _compute_moments(self, sums: Floats) -> Moments:
        rows, deviations, squares = sums[:, :3].T
        shifts = deviations / np.maximum(rows, 1)
        return Moments(rows, (self.counts.center + shifts) * (rows > 0), np.maximum(squares - shifts * deviations, 0))

    # Rules

    def _create_coverage(self, part: int) -> RuleCoverage:
        model, overlaps, center = self.sampled.model, self.counts.overlaps, self.counts.center
        measure_count = 2 if model.is_regression else 1

        def select_outcomes(sums: Floats) -> np.ndarray:
            """Return [groups, classes], or for a numeric target each group's rows and sum."""
            rows = sums[..., 0]
            return np.hstack([rows, sums[..., 1] + center * rows]) if model.is_regression else rows.astype(np.int64)

        outcomes = select_outcomes(self._rule_sums[part])
        matched, totals = outcomes[:-1], outcomes[-1]
        if is_overlapping := model.first_member.rules_overlap:
            shape = 2, self._class_count + 1, len(overlaps.combinations), measure_count
            shared = select_outcomes(overlaps.cells.to_array(shape)[part, 1:].swapaxes(0, 1))
            unmatched = shared[[not combination for combination in overlaps.combinations]].sum(axis=0)
        else:
            unmatched = (totals - matched.sum(axis=0)) * (not model.is_regression)

        def sum_in_order(order: Indices) -> np.ndarray:
            if not is_overlapping:
                return matched[order].cumsum(axis=0)
            return overlaps.accumulate_sums(shared, order, self._rule_count)

        design_effect = self._get_design_effect(part)
        if not model.is_regression:
            return ClassCoverage(
                model, Coverage(matched, unmatched, sum_in_order), totals, model.positive, design_effect
            )
        moments = self._compute_moments(self._rule_sums[part, :-1, 0])
        return MeanCoverage(moments, totals, unmatched, sum_in_order, design_effect)

    def create_evidence(self, class_form: bool = False) -> Evidence:
        sampled, overlaps = self.sampled, self.counts.overlaps
        require_consistent(self.row_counts[0])
        combined = None if overlaps.is_complete else np.add(overlaps.ranked_rules[: overlaps.combined_count], 1)
        coverages = self._create_coverage(0), self._create_coverage(1)
        return Evidence(sampled.model, *sampled.partitions, sampled.model.positive, class_form, coverages, combined)

    def rank_rules(self) -> list[int]:
        """Return the indices of the rules that have rows, in the default order of `Evidence.list_rules`."""
        return (self.create_evidence().sort_rules("importance").index - 1).tolist()

    # Nodes and column totals

    def sum_nodes(self) -> list[NodeSums]:
        """Return the sums of the training rows and of the holdout."""
        return [
            NodeSums(
                sums[..., 0].astype(np.int64),
                self._compute_moments(sums.sum(axis=1)) if self.sampled.bins else None,
                self._get_design_effect(part),
            )
            for part, sums in enumerate(self._node_sums)
        ]

    def _summarize_totals(self, sums: Floats) -> ColumnTotals:
        """The last group of `sums` is all rows."""
        values, known, negative = np.hsplit(sums.sum(axis=(0, 2))[:, self._target_measure_count :], 3)
        return summarize_totals(self.sampled.totals, values, known, negative[-1] > 0)

    def compute_node_totals(self) -> ColumnTotals:
        return self._summarize_totals(np.concatenate([self._node_sums, self._node_sums[:, :1]], axis=1))

    def compute_rule_totals(self) -> ColumnTotals:
        return self._summarize_totals(self._rule_sums)
