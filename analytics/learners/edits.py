"""The user's edits to a tree: replacing a node's split and regrowing below it, or making the node a leaf."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Floats, Indices
from ..errors import DataError
from ..models.conditions import Condition
from ..models.coverage import combine_branches, find_node_rows
from ..models.encoding import Cases
from ..models.node_paths import find_node, resolve_conditions
from ..models.node_statistics import compute_group_moments
from ..models.regression_tree import create_tree_predictor
from ..models.stored_conditions import Edit
from ..models.tree import MIN_NODE_WEIGHT, SPREAD, Node, Tree, flatten_tree, unflatten_tree
from .base import Fit, PruningOutcome, PruningResult, load_learner_class
from .missing_tests import select_missing_fields
from .settings import ModelSettings, StudySettings
from .training import train_model
from .weights import bound_weights

# The entries of `PruningResult` by node: as_leaf, as_subtree and outcome.
type _PruningByNode = dict[Node, tuple[float, float, int]]


@dataclass(frozen=True, eq=False)
class EditResult:
    fit: Fit
    applied: tuple[bool, ...]  # per edit; False if its node, field or categories no longer exist


def apply_edits(fit: Fit, cases: Cases, settings: ModelSettings, edits: Sequence[Edit]) -> EditResult:
    """Apply `edits` in order to `fit`, which was trained on `cases`. None applies unless it is a single tree."""
    applied = []
    if edits:
        cases = bound_weights(cases)
    for edit in edits:
        node = find_node(fit.tree, cases.fields, edit.place) if settings.is_single_tree else None
        branches = resolve_conditions(edit.branches, cases.fields)
        if node is None or branches is None or not _is_valid_split(fit.tree, cases, node, edit, branches):
            applied.append(False)
        else:
            applied.append(True)
            fit = _apply_edit(fit, cases, settings, node, branches)
    return EditResult(fit, tuple(applied))


def _is_valid_split(tree: Tree, cases: Cases, node: int, edit: Edit, branches: Sequence[Condition]) -> bool:
    """Return False if the categories of `edit` were merged or renamed, leaving a branch empty or rows unrouted."""
    if not branches or branches[0].categories is None:
        return True
    if any(stored.categories and not branch.categories for stored, branch in zip(edit.branches, branches, strict=True)):
        return False
    is_unrouted = (cases.inputs.get_column(branches[0].field) >= 0) & ~combine_branches(branches).match_rows(
        cases.inputs
    )
    return not is_unrouted[find_node_rows(tree, cases.fields, cases.inputs, node)[0]].any()


def _link_nodes(fit: Fit, cases: Cases, pruning_by_node: _PruningByNode) -> list[Node]:
    """Return the linked nodes of `fit.tree`, and record their pruning results in `pruning_by_node`."""
    nodes = unflatten_tree(fit.tree, cases.inputs.category_counts)
    pruning_by_node.update(zip(nodes, zip(*(values.tolist() for values in fit.pruning[1:]), strict=True), strict=True))
    return nodes


def _apply_edit(fit: Fit, cases: Cases, settings: ModelSettings, index: int, branches: Sequence[Condition]) -> Fit:
    """Return `fit` with the node at `index` split into `branches`, or made a leaf if there are none."""
    pruning_by_node: _PruningByNode = {}
    nodes = _link_nodes(fit, cases, pruning_by_node)
    node = nodes[index]
    node.children = []
    pruning_by_node[node] = (*pruning_by_node[node][:2], PruningOutcome.EDITED)
    if branches:
        rows, fractions = find_node_rows(fit.tree, cases.fields, cases.inputs, index)
        node_cases = replace(
            cases.take(rows),
            weights=fractions if cases.weights is None else fractions * cases.weights[rows],
            table_row_count=len(cases),
        )
        # A branch tests the same fields for "is missing" as the whole tree, whose other tests may spread the rest.
        missing_fields = select_missing_fields(cases, settings)
        if isinstance(settings, StudySettings):
            settings = settings.but(missing_fields=missing_fields)
        subtree_settings = _derive_subtree_settings(fit, cases, settings, depth=len(fit.tree.find_path(index)))
        spread = settings.spreads_missing and branches[0].field not in missing_fields
        branch_row_fractions = _set_test(node, node_cases, branches, spread)
        for branch, row_fractions in zip(branches, branch_row_fractions, strict=True):
            child = _regrow_subtree(node_cases, row_fractions, subtree_settings, node, pruning_by_node)
            child.upper = branch.high if branch.low < branch.high else np.nan
            node.children.append(child)
    elif index == 0 and not cases.is_regression:
        node.values = node.counts / node.counts.sum()  # smoothed shares would break a balanced tie
    tree, order = flatten_tree(nodes[0])
    as_leaf, as_subtree, outcome = np.array([pruning_by_node[node] for node in order]).T
    pruning = PruningResult(fit.pruning.measure, as_leaf, as_subtree, outcome.astype(np.int32))
    # The method's error estimate was for its own tree.
    return Fit(replace(fit.model, predictor=create_tree_predictor(tree, cases.target)), tree, pruning, fit.size, np.nan)


def _set_test(node: Node, cases: Cases, branches: Sequence[Condition], spread: bool) -> Floats:
    """Set the test of `node` to `branches`. Return [branches, rows]: the fraction of each row in each branch."""
    node.field, node.routes = branches[0].field, None
    if category_count := cases.inputs.category_counts[node.field]:
        node.routes = np.full(category_count, -1, np.int32)
        for index, branch in enumerate(branches):
            node.routes[list(branch.categories or ())] = index
    is_known = combine_branches(branches).match_rows(cases.inputs)
    fractions = np.array([branch.match_rows(cases.inputs) & is_known for branch in branches], np.float64)
    sizes = fractions @ np.asarray(cases.weights)
    missing_branches = [index for index, branch in enumerate(branches) if branch.or_missing]
    if missing_branches:
        node.missing_branch = missing_branches[0]
    else:
        node.missing_branch = SPREAD if spread and sizes.any() else int(sizes.argmax())
    if node.missing_branch == SPREAD:
        fractions[:, ~is_known] = (sizes / sizes.sum())[:, None]
    else:
        fractions[node.missing_branch, ~is_known] = 1
    return fractions


def _derive_subtree_settings(fit: Fit, cases: Cases, settings: ModelSettings, depth: int) -> ModelSettings | None:
    """Return `settings` adapted to a subtree whose root is at `depth`, or None if it may not grow."""
    if settings.max_depth is not None and settings.max_depth <= depth:
        return None
    size_setting = load_learner_class(settings.method).size_setting
    changes: dict[str, object] = {"max_depth": settings.max_depth and settings.max_depth - depth, "winnow": False}
    if size_setting == "max_leaves":
        changes[size_setting] = None  # the whole tree's limit does not apply to one branch
    if fit.model.loss is not None:
        # Balancing again within a branch would give other weights, so pass the whole tree's on as costs.
        classes = cases.target.categories
        costs = [(classes[a], classes[p], float(cost)) for (a, p), cost in np.ndenumerate(fit.model.loss) if a != p]
        changes |= {"class_weight": (), "costs": tuple(costs), "exact_costs": True}
    return settings.but(**changes)


def _compute_leaf_values(cases: Cases, counts: Floats) -> Floats:
    """Return the mean of a numeric target, or the class shares. `counts` are those of `cases`."""
    if cases.is_regression:
        return compute_group_moments(cases.class_codes, 1, cases.labels, cases.weights).means
    return counts / counts.sum()


def _regrow_subtree(
    cases: Cases, row_fractions: Floats, settings: ModelSettings | None, parent: Node, pruning_by_node: _PruningByNode
) -> Node:
    """Return a new subtree of `parent`, trained on the `row_fractions` of each row. With no `settings` it is a leaf."""
    rows: Indices = np.flatnonzero(row_fractions)
    weights = (row_fractions * np.asarray(cases.weights))[rows]
    branch_cases = replace(cases.take(rows), weights=weights)
    counts = np.bincount(branch_cases.class_codes, weights, cases.class_count).astype(np.float64)
    is_empty = counts.sum() < MIN_NODE_WEIGHT
    if settings is None or is_empty or not np.ptp(branch_cases.labels[weights > 0]):
        leaf = Node(counts, parent.values if is_empty else _compute_leaf_values(branch_cases, counts))
        pruning_by_node[leaf] = (np.nan, np.nan, PruningOutcome.NEVER_SPLIT)
        return leaf
    nodes = _link_nodes(train_model(branch_cases, settings), cases, pruning_by_node)
    # A method may rescale weights, so bring its counts to the scale of the parent's.
    scale = counts.sum() / nodes[0].counts.sum() * parent.counts.sum() / np.asarray(cases.weights).sum()
    for node in nodes:
        node.counts = node.counts * scale
    return nodes[0]


def create_binary_split(
    cases: Cases, tree: Tree, node: int, field: int, first: float | Sequence[str]
) -> tuple[Condition, Condition]:
    """Return the conditions of a binary split of `node` on the field at index `field`.

    `first` is a threshold, or the categories of the first branch. The second branch takes the other categories, or the
    missing values if there are no others. Raise `DataError` if a branch would be empty.
    """
    if isinstance(first, float | int):
        if cases.fields[field].kind == "date":  # a timestamp from the data is more readable than the end of a day
            timestamps = cases.inputs.get_column(field)
            first = timestamps[timestamps <= first].max(initial=-np.inf)
        branches = Condition(field, high=float(first)), Condition(field, low=float(first))
    else:
        names = cases.fields[field].categories
        chosen = frozenset(map(names.index, first))
        others = frozenset(range(len(names))) - chosen
        branches = Condition(field, categories=chosen), Condition(field, categories=others, or_missing=not others)
    rows = find_node_rows(tree, cases.fields, cases.inputs, node)[0]
    if not all(branch.match_rows(cases.inputs)[rows].any() for branch in branches):
        raise DataError("That split leaves one branch without rows. Choose a value that parts this node's rows.")
    return branches
