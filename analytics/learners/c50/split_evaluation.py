"""The scores of every field's best split at one node, for explaining the choice of a field."""

import numpy as np

from ...core.arrays import Floats, Indices
from ...jit.decorators import jit_kernel, jit_kernel_no_refcount
from ...messages import Message
from ...models.conditions import Condition
from ..base import SplitCandidate, SplitEvaluation
from . import split_selection
from .layout import LEAF, THRESHOLD, GrowthWorkspace, RankedTable, Records, get_column
from .nodes import NodeArrays, create_leaf
from .split_selection import can_split
from .training import TrainingData
from .tree_builder import count_classes, create_sorted_block, get_thresholds, map_tasks

create_workspace = jit_kernel(split_selection.create_workspace)
choose_field = jit_kernel_no_refcount(split_selection.choose_field)
set_test = jit_kernel_no_refcount(split_selection.set_test)


def _create_test(table: RankedTable, field: int, workspace: GrowthWorkspace) -> NodeArrays:
    """Return a tree of one node, which holds `field`'s split in `workspace`."""
    field_record = table.fields[field]
    route_count = 0 if field_record["kind"] == THRESHOLD else field_record["level_count"]
    nodes = create_leaf(np.zeros(len(table.class_weights)))._replace(routes=np.empty(route_count, np.int32))
    set_test(table, field, workspace, nodes, 0)
    return nodes


def _describe_splits(
    training: TrainingData, fields: list[int], workspace: GrowthWorkspace, cases: Records
) -> list[tuple[tuple[Condition, ...], Floats]]:
    """Return the branch conditions of each of `fields`' splits, and their class counts without class weights."""
    table, class_count = training.table, len(training.class_weights)
    rows, labels, weights = cases["row"].astype(np.intp), cases["label"].astype(np.intp), cases["weight"].copy()
    tests = {field: _create_test(table, field, workspace) for field in fields}

    def describe_split(field: int) -> tuple[tuple[Condition, ...], Floats]:
        nodes, values = tests[field], get_column(table, field).take(rows)
        # Branch 0 holds the missing values.
        if table.fields["kind"][field] == THRESHOLD:
            threshold = float(get_thresholds(table, nodes.records)[0])
            branches = [Condition(field, high=threshold), Condition(field, low=threshold)]
            row_branches = np.add(values >= 0, values > nodes.records["cut_rank"][0], dtype=np.intp)
        else:
            branch_codes = np.split(np.argsort(nodes.routes), np.bincount(nodes.routes).cumsum()[:-1])
            branches = [Condition(field, categories=frozenset(codes.tolist())) for codes in branch_codes]
            row_branches = np.append(nodes.routes + 1, 0).take(values)
        cells = np.bincount(row_branches * class_count + labels, weights, (len(branches) + 1) * class_count)
        counts = cells.reshape(-1, class_count) / training.class_weights
        known_weights = counts[1:].sum(axis=1, keepdims=True)
        return tuple(branches), counts[1:] + known_weights / known_weights.sum() * counts[0]

    return map_tasks(describe_split, fields, len(fields) * len(cases))


def evaluate_splits(training: TrainingData, rows: Indices, fractions: Floats) -> SplitEvaluation:
    """Score every field on the node that holds `rows`; `fractions` is the fraction of each row that reaches it."""
    table, limits, cases = training.table, training.limits, training.rows[rows]
    cases["weight"] *= fractions
    counts = count_classes(table, cases)
    shares = counts[counts > 0] / counts.sum()
    candidates, winner = [], LEAF
    if len(shares) > 1:
        workspace = create_workspace(table, len(cases))
        winner, min_gain = choose_field(table, limits, create_sorted_block(table, cases), counts, workspace)
        low_gain_remark = Message("Its gain is below {floor:.4f}, the least that counts at this node.", floor=min_gain)
        fields = np.flatnonzero(workspace.scores["gain"] > 0).tolist()
        for field, description in zip(fields, _describe_splits(training, fields, workspace, cases), strict=True):
            gain = float(workspace.scores["gain"][field])
            split_information = float(workspace.scores["split_information"][field])
            scores = gain, split_information, gain / split_information
            candidates.append(SplitCandidate(field, scores, *description, low_gain_remark if gain < min_gain else None))
    candidates.sort(
        key=lambda candidate: (candidate.field != winner, candidate.remark is not None, -candidate.scores[-1])
    )
    return SplitEvaluation(
        impurity_name=Message("Entropy"),
        impurity=abs(float(shares @ np.log2(shares))),
        measures=(Message("Gain"), Message("Split information"), Message("Gain ratio")),
        candidates=tuple(candidates),
        chosen_field=winner if winner != LEAF and can_split(counts, 0, limits) else None,
    )
