"""The queries behind a model's evidence and evaluation on all rows: one each for nodes, rules, overlaps and scores."""

import numpy as np

from ..errors import DataError
from ..evaluation.score_bands import compute_score_bands
from ..messages import Message
from ..sql.expressions import TRUE
from .cells import Cells, fetch_sums, fetch_sums_by_condition, require_groups
from .engine import AllRows
from .model_columns import EndNodeWriter, ModelColumns, build_bin_index
from .model_evidence import CountedModel
from .overlaps import count_overlaps
from .sampled_model import ModelCounts, SampledModel
from .score_counts import count_scores


def _count_nodes(rows: AllRows, sampled: SampledModel, center: float) -> Cells:
    if sampled.tree is None:
        return Cells()
    columns = ModelColumns(query := rows.create_query(), sampled.model)
    class_key = columns.define_class_key()
    if sampled.bins:
        class_key = build_bin_index(query.define_target(), sampled.bins.edges.tolist(), query.dialect, 1)
    keys = [query.define_holdout(), class_key, EndNodeWriter(sampled.tree, columns.conditions).write_end_node()]
    groups = fetch_sums(rows, query, keys, columns.list_addends(center, sampled.totals), Message("Counting the nodes"))
    return Cells.from_rows(require_groups(groups), len(keys))


def _count_overlapping_rules(rows: AllRows, sampled: SampledModel, center: float) -> Cells:
    if not sampled.model.first_member.rules_overlap:
        return Cells()
    columns = ModelColumns(query := rows.create_query(), sampled.model)
    keys, conditions = [query.define_holdout(), columns.define_class_key()], [*columns.list_rule_conditions(), TRUE]
    addends = columns.list_addends(center, sampled.totals)
    return fetch_sums_by_condition(rows, query, keys, conditions, addends, Message("Counting the rules"))


def count_model(sampled: SampledModel, rows: AllRows) -> ModelCounts:
    """Count the nodes, rules and scores of `sampled` in `rows`."""
    model, training = sampled.model, sampled.partitions[0]
    center = float(training.labels.mean()) if model.is_regression else 0.0
    counts = ModelCounts(
        center=center, nodes=_count_nodes(rows, sampled, center), rules=_count_overlapping_rules(rows, sampled, center)
    )
    counted = CountedModel(sampled, counts)
    if any(len(cases) and not count for cases, count in zip(sampled.partitions, counted.row_counts, strict=True)):
        raise DataError("The table no longer has the rows that were sampled. Read it from the database again.")
    if model.first_member.rules_overlap:
        columns = ModelColumns(rows.create_query(), model)
        counts = counts.but(overlaps=count_overlaps(rows, columns, counted.rank_rules(), center))
    scores = model.predict(training.inputs).probabilities[:, model.positive]
    floors = compute_score_bands(model.scorecard, *sampled.partitions).floors if model.scorecard else np.empty(0, int)
    return counts.but(scores=count_scores(rows, model, scores, floors, counted.training_mean))
