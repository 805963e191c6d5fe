"""Growth that chooses each of the top splits by the pruned subtree to which it leads."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.arrays import Floats, Indices
from ...models.tree import Tree
from .count_tables import TrainingSample
from .grower import MERIT_TOLERANCE, LevelwiseTreeBuilder
from .pruning import compute_min_subtree_costs, compute_pruning_alphas

LOOKAHEAD_DEPTH = 4  # the number of depths, from the root's, at which fields are compared
CANDIDATE_COUNT = 3  # fields per node, by merit


def grow_with_lookahead(
    builder: LevelwiseTreeBuilder,
    sample: TrainingSample,
    compute_losses: Callable[[Tree], Floats],
    leaf_counts: Sequence[int],
) -> tuple[Tree, Floats]:
    """Return a result like that of `builder.grow_tree`, with lower losses when pruned to about `leaf_counts`.

    Depth by depth, each node tries its best fields with greedy growth below them. Sibling subtrees are independent,
    so one growth tries a field at every node of a depth. `compute_losses` returns each node's loss as a leaf.
    """
    tree, merits = builder.grow_tree(sample)
    alphas = np.sort(compute_pruning_alphas(tree, compute_losses(tree)))[::-1].take(
        np.array(leaf_counts) - 1, mode="clip"
    )

    def compute_costs(candidate: Tree) -> Floats:
        """Return each node's loss plus the price of its leaves after pruning, summed over `alphas`."""
        leaf_costs = compute_losses(candidate) + alphas[:, None]
        return np.sum([np.minimum(costs, compute_min_subtree_costs(candidate, costs)) for costs in leaf_costs], axis=0)

    field_ranks: list[Indices] = []
    while len(field_ranks) < min(LOOKAHEAD_DEPTH, len(tree.get_depth_slices()) - 1):
        nodes = tree.get_depth_slices()[len(field_ranks)]
        alternatives = (
            builder.grow_tree(sample, field_ranks=[*field_ranks, np.full(nodes.stop - nodes.start, rank)])[0]
            for rank in range(1, CANDIDATE_COUNT)
        )
        costs = np.array([compute_costs(candidate)[nodes] for candidate in (tree, *alternatives)])
        field_ranks.append((costs <= costs.min(axis=0) + MERIT_TOLERANCE).argmax(axis=0))
        if field_ranks[-1].any():
            tree, merits = builder.grow_tree(sample, field_ranks=field_ranks)
    return tree, merits
