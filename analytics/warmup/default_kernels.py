"""Calls each kernel of a default study, in two halves that take about as long to compile.

A fit would call them all in one process, one after the other.
"""

import numpy as np

from ..core.progress import get_progress
from ..learners.c50 import tree_builder
from ..learners.c50.global_pruning import sum_leaf_estimates
from ..learners.c50.local_pruning import prune_subtree, select_branch_cases
from ..learners.c50.nodes import create_leaf
from ..learners.c50.training import TrainingData, classify_rows, convert_to_unweighted_tree, prepare_training
from ..learners.settings import ModelSettings
from ..models.encoding import Cases, encode_inputs
from ..tables.schema import infer_field
from .sample_table import create_sample_table


def _create_training() -> TrainingData:
    frame = create_sample_table()
    target = frame.pop("target")
    fields = tuple(infer_field(column) for _name, column in frame.items())
    cases = Cases(fields, infer_field(target), encode_inputs(frame, fields), (target == "yes").to_numpy(np.int32))
    return prepare_training(cases, ModelSettings(), None)


def run_local_pruning() -> None:
    training = _create_training()
    leaf = create_leaf(tree_builder.count_classes(training.table, training.rows))
    prune_subtree(training.table, training.limits, leaf, training.rows, 0, len(training.rows), get_progress().stop)


def run_other_kernels() -> None:
    training = _create_training()
    table, limits, cases = training.table, training.limits, training.rows
    nodes = tree_builder.grow_tree(table, limits, cases)
    select_branch_cases(table, nodes, 0, 0, cases, np.empty(len(cases), np.uint32), np.empty_like(cases))
    nodes = tree_builder.simplify_tree(tree_builder.apply_global_pruning(nodes, 0.0), True, True)
    tree = convert_to_unweighted_tree(training, nodes)
    classify_rows(tree, training.cases.inputs, None)
    sum_leaf_estimates(tree.counts, nodes.records["label"].copy(), limits)
