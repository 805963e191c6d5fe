"""A reference C5.0 that the kernels must agree with: recursive, with no presorting, caching or bounds."""

import dataclasses
import math
from functools import cache
from itertools import combinations, pairwise

import numpy as np

from analytics.models.encoding import NUMERIC, ORDERED

TOLERANCE = 1e-9


def compute_information(counts):
    counts = np.asarray(counts, float)
    counts = counts[counts > TOLERANCE]
    return float(-(counts * np.log2(counts / counts.sum())).sum())


@cache
def count_partitions(item_count, group_count):
    """Return the Stirling number of the second kind."""
    if group_count in (1, item_count):
        return 1
    return group_count * count_partitions(item_count - 1, group_count) + count_partitions(
        item_count - 1, group_count - 1
    )


@dataclasses.dataclass
class NaiveNode:
    counts: np.ndarray
    field: int = -1
    branches: list = dataclasses.field(default_factory=list)  # a row mask per branch
    children: list = dataclasses.field(default_factory=list)
    estimate: float = 0.0

    def iter_nodes(self):
        """Yield the nodes of the subtree in post-order."""
        for child in self.children:
            yield from child.iter_nodes()
        yield self

    def count_errors(self):
        return sum(child.count_errors() for child in self.children) if self.children else self.count_leaf_errors()

    def count_leaf_errors(self):
        return self.counts.sum() - self.counts.max()

    def count_leaves(self):
        return sum(not node.children and node.counts.sum() >= 0.05 for node in self.iter_nodes())


class NaiveC50:
    """In every method, `weights` gives a node's rows as one weight per training row, 0 for those outside the node."""

    def __init__(self, cases, min_cases=2, grouping=True):
        self.inputs, self.labels, self.class_count = cases.inputs, cases.labels, cases.class_count
        self.min_weight, self.grouping = min_cases - 1e-7, grouping
        self.weights = np.ones(len(cases)) if cases.weights is None else cases.weights / cases.weights.mean()

    def count_classes(self, weights):
        return np.bincount(self.labels, weights, self.class_count)

    def get_known_mask(self, field):
        values = self.inputs.get_column(field)
        return ~np.isnan(values) if self.inputs.kinds[field] == NUMERIC else values >= 0

    def measure_split(self, weights, branches):
        """Return the gain and the split information of `branches`, both times the node's weight."""
        branch_counts = [self.count_classes(weights * branch) for branch in branches]
        branch_weights = [counts.sum() for counts in branch_counts]
        gain = compute_information(sum(branch_counts)) - sum(map(compute_information, branch_counts))
        return gain, compute_information([*branch_weights, weights.sum() - sum(branch_weights)])

    def find_cut(self, weights, field):
        values, is_known = self.inputs.get_column(field), self.get_known_mask(field)
        is_numeric, distinct_values = self.inputs.kinds[field] == NUMERIC, np.unique(values[is_known & (weights > 0)])
        known_weight = weights[is_known].sum()
        min_weight = (
            max(self.min_weight, min(25, 0.1 * known_weight / self.class_count) - 1e-7)
            if is_numeric
            else self.min_weight
        )
        cuts = []
        for low, high in pairwise(distinct_values):
            is_below = is_known & (values <= (low / 2 + high / 2 if is_numeric else low))
            if min_weight <= weights[is_below].sum() <= known_weight - min_weight:
                cuts.append(
                    (
                        self.measure_split(weights, [is_below, is_known & ~is_below]),
                        high - low,
                        [is_below, is_known & ~is_below],
                    )
                )
        if not cuts:
            return None
        (gain, split_information), gap, branches = max(cuts, key=lambda cut: round(cut[0][0], 8))
        choice_count = min(len(cuts), np.ptp(distinct_values) / gap) if is_numeric else len(cuts)
        return (gain - math.log2(choice_count)) / weights.sum(), split_information / weights.sum(), 3, branches

    def find_category_split(self, weights, field):
        values, weight = self.inputs.get_column(field), weights.sum()
        masks = [values == code for code in range(self.inputs.category_counts[field])]
        blocks = [mask for mask in masks if weights[mask].sum() > 0]
        if len(blocks) < 2 or not self.count_large_groups(weights, blocks):
            return None
        if len(masks) == 2 or not self.grouping:
            gain, split_information = self.measure_split(weights, masks)
            return (
                (gain / weight, split_information / weight, len(masks) + 1, masks)
                if self.count_large_groups(weights, blocks) > 1
                else None
            )
        best = None
        for grouping in self.iter_groupings(weights, blocks):
            (gain, split_information), penalty = (
                self.measure_split(weights, grouping),
                math.log2(count_partitions(len(blocks), len(grouping))),
            )
            if best is None or (gain - penalty) / split_information >= best[0] - 1e-10:
                best = (
                    (gain - penalty) / split_information,
                    gain / weight - penalty / weights[values >= 0].sum(),
                    split_information,
                    grouping,
                )
        branches = best[3] + [(values >= 0) & ~np.any(blocks, axis=0)] * (len(blocks) < len(masks))
        return best[1], best[2] / weight, len(branches), branches

    def count_large_groups(self, weights, blocks):
        return sum(weights[block].sum() >= self.min_weight for block in blocks)

    def iter_groupings(self, weights, blocks):
        yield blocks
        distinct = []
        for block in blocks:
            shares = [self.count_classes(weights * mask) / weights[mask].sum() for mask in [*distinct, block]]
            index = next(i for i, share in enumerate(shares) if np.abs(share - shares[-1]).max() <= 0.001)
            distinct[index : index + 1] = [distinct[index] | block if index < len(distinct) else block]
        if self.count_large_groups(weights, distinct) >= 2:
            yield distinct
        while len(distinct) > 2:
            best_gain, best_grouping = -np.inf, None
            for i, j in combinations(range(len(distinct)), 2):
                if (
                    self.count_large_groups(weights, distinct)
                    == self.count_large_groups(weights, [distinct[i], distinct[j]])
                    == 2
                ):
                    continue
                merged = [block | distinct[j] if k == i else block for k, block in enumerate(distinct) if k != j]
                if (gain := self.measure_split(weights, merged)[0] / weights.sum()) > best_gain + 1e-4:
                    best_gain, best_grouping = gain, merged
            yield (distinct := best_grouping)

    def find_splits(self, weights):
        """Return {field: (gain, split information, branch count for tie-breaking, branch masks)}."""
        splits = {
            field: (self.find_cut if kind in (NUMERIC, ORDERED) else self.find_category_split)(weights, field)
            for field, kind in enumerate(self.inputs.kinds)
        }
        return {field: split for field, split in splits.items() if split and split[0] >= 1e-4}

    def choose_split(self, weights):
        splits, best, best_ratio = self.find_splits(weights), None, 0
        if not splits:
            return None
        size_factor = np.clip((len(self.labels) // self.class_count - 500) / 500, 0, 1)
        mean_gain = np.mean([split[0] for split in splits.values()])
        min_gain = (1 - size_factor) * mean_gain + 0.9 * size_factor * math.log2(len(splits)) / weights.sum()
        for field, (gain, split, branch_count, branches) in splits.items():
            is_simpler = best and (branch_count, -gain + 1e-10) < (best[2], -best[3])
            ratio = gain / split
            if gain >= 0.999 * min_gain and (ratio > best_ratio + 1e-10 or (ratio > 0.999 * best_ratio and is_simpler)):
                best, best_ratio = (field, branches, branch_count, gain), ratio
        return best and best[:2]

    def split_weights(self, node, weights):
        is_known = self.get_known_mask(node.field)
        known_weight = weights[is_known].sum() or 1
        return [weights * (branch + ~is_known * weights[branch].sum() / known_weight) for branch in node.branches]

    def grow_tree(self, weights):
        node, weight = NaiveNode(self.count_classes(weights)), weights.sum()
        if (
            weight < 2 * self.min_weight
            or node.counts.max() >= 0.999 * weight
            or not (split := self.choose_split(weights))
        ):
            return node
        node.field, node.branches = split
        node.children = [self.grow_tree(child_weights) for child_weights in self.split_weights(node, weights)]
        return NaiveNode(node.counts) if node.count_errors() >= 0.999 * node.count_leaf_errors() else node

    def estimate_leaf_errors(self, counts, confidence_factor):
        z_score = np.interp(
            confidence_factor,
            [0, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.4, 1],
            [4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0],
        )
        weight, z2 = counts.sum(), z_score**2

        def estimate_extra_errors(errors):
            if errors < 1e-6:
                return weight * (1 - confidence_factor ** (1 / weight))
            if weight > 1 and errors < 0.9999:
                return estimate_extra_errors(0) + errors * (estimate_extra_errors(1) - estimate_extra_errors(0))
            if (e := errors + 0.5) >= weight:
                return 0.67 * (weight - errors)
            return weight * (e + z2 / 2 + math.sqrt(z2 * (e * (1 - e / weight) + z2 / 4))) / (weight + z2) - errors

        return weight - counts.max() + estimate_extra_errors(weight - counts.max()) if weight > TOLERANCE else 0.0

    def estimate_errors(self, node, weights, confidence_factor):
        if not node.children:
            return self.estimate_leaf_errors(self.count_classes(weights), confidence_factor)
        total, pooled_counts = 0.0, np.zeros(self.class_count)
        for child, child_weights in zip(node.children, self.split_weights(node, weights), strict=True):
            if child_weights.sum() < self.min_weight:
                pooled_counts += self.count_classes(child_weights)
            else:
                total += self.estimate_errors(child, child_weights, confidence_factor)
        return total + self.estimate_leaf_errors(pooled_counts, confidence_factor)

    def prune_tree(self, node, weights, confidence_factor, regrow=True):
        leaf = NaiveNode(
            self.count_classes(weights),
            estimate=self.estimate_leaf_errors(self.count_classes(weights), confidence_factor),
        )
        if not node.children:
            return leaf
        branch_weights = self.split_weights(node, weights)
        children = [
            self.prune_tree(child, child_weights, confidence_factor, regrow)
            for child, child_weights in zip(node.children, branch_weights, strict=True)
        ]
        node = NaiveNode(leaf.counts, node.field, node.branches, children)
        node.estimate = self.estimate_errors(node, weights, confidence_factor)
        eligible = [
            child
            for child in children
            if child.children
            and child.counts.sum() >= 0.1 * weights.sum() - TOLERANCE
            and not (child.field == node.field and self.inputs.kinds[node.field] == NUMERIC)
        ]
        largest = max(eligible, key=lambda child: round(child.counts.sum(), 8), default=None)
        raised_estimate = self.estimate_errors(largest, weights, confidence_factor) if largest else np.inf
        if leaf.estimate <= min(node.estimate, raised_estimate) + 0.1:
            return leaf
        if raised_estimate > node.estimate + 0.1:
            return node
        if regrow and largest.counts.sum() < 0.95 * weights.sum():
            largest.children = [self.grow_tree(child_weights) for child_weights in self.split_weights(largest, weights)]
        return self.prune_tree(largest, weights, confidence_factor, regrow=False)


def prune_globally(root):
    """Prune `root` in place and return it. Valid only for tables without missing values."""
    budget = math.sqrt(root.count_errors() * (1 - root.count_errors() / root.counts.sum()))

    def count_added_errors(node):
        return node.count_leaf_errors() - node.count_errors()

    def compute_cost(node):
        return (
            count_added_errors(node) / (node.count_leaves() - 1)
            if node.count_leaves() > 1 and count_added_errors(node) <= budget
            else np.inf
        )

    def find_outermost(node, min_cost):
        if compute_cost(node) <= min_cost + 1e-7:
            return [node]
        return [descendant for child in node.children for descendant in find_outermost(child, min_cost)]

    while (min_cost := min(map(compute_cost, root.iter_nodes()))) < np.inf:
        selected = find_outermost(root, min_cost)
        budget -= sum(map(count_added_errors, selected))
        if budget < 0:
            break
        for node in selected:
            node.children = []
    return root


def generalize_rule(conditions, is_correct, costs):
    """Return the indices of the `conditions` (row masks) that a rule keeps, and whether its gain covers its cost."""
    kept = list(range(len(conditions)))

    def compute_cover(indices):
        return np.all([np.ones(len(is_correct), bool), *(conditions[index] for index in indices)], axis=0)

    def compute_error(indices):
        return ((compute_cover(indices) & ~is_correct).sum() + 1) / (compute_cover(indices).sum() + 2)

    while True:
        informations = [
            compute_information(np.bincount(is_correct[rows], minlength=2))
            for rows in (compute_cover([]), compute_cover(kept), ~compute_cover(kept))
        ]
        cost = sum(costs[index] for index in kept) - math.log2(math.factorial(len(kept)))
        is_worth_cost = 0.23 * cost <= informations[0] - informations[1] - informations[2]
        shorter = min(([index for index in kept if index != dropped] for dropped in reversed(kept)), key=compute_error)
        if len(kept) == 1 or (is_worth_cost and compute_error(shorter) > compute_error(kept)):
            return kept, is_worth_cost
        kept = shorter


def compute_description_length(rules, labels, class_count, error_rate):
    """Return the description length in bits; each of `rules` is (class, vote, cost in bits, row mask)."""
    votes = np.zeros((len(labels), class_count))
    for label, vote, _bits, cover in rules:
        votes[cover, label] += vote
    errors = ((votes.argmax(axis=1) != labels) | ~votes.any(axis=1)).sum()
    rule_bits = 0.23 * max(0, sum(rule[2] for rule in rules) - math.log2(math.factorial(len(rules))))
    exception_bits = -errors * math.log2(error_rate / (class_count - 1)) - (len(labels) - errors) * math.log2(
        1 - error_rate
    )
    return rule_bits + exception_bits
