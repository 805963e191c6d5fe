"""Sums and means of numeric columns, per node and per rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.number_text import format_amount
from ..messages import _
from ..models.conditions import create_row_finder
from ..models.coverage import find_end_nodes
from ..models.encoding import Cases
from ..models.formatting import attach_unit
from ..models.model import Model
from ..models.node_statistics import sum_by_node
from ..models.terminology import Terminology, capitalize_first
from ..models.tree import Tree
from ..stats.intervals import compute_rate
from .rule_settings import ColumnTotal

# A set of rows, and [totals, rows]: what each row contributes to each total, NaN for nothing.
type Contributions = tuple[Cases, Floats]


@dataclass(frozen=True, eq=False)
class ColumnTotals:
    """The value of each of `totals` in groups of whole, unweighted rows."""

    totals: tuple[ColumnTotal, ...]
    values: Floats  # [groups, totals]; NaN for a mean of no value
    overall: Floats  # [totals]: the same in all rows
    shares: Floats  # [groups, totals]: the share of `overall`; NaN for a mean, or a column with negative values


def compute_contributions(totals: Sequence[ColumnTotal], values: Floats, model: Model, cases: Cases) -> Floats:
    """Return `values` [totals, rows] of `cases`, each times the factor that its total's statistic gives the row."""
    statistics, result = np.array([total.statistic for total in totals], str), values.copy()
    if "event_sum" in statistics:
        result[statistics == "event_sum"] *= cases.labels == model.positive
    if "expected_sum" in statistics:
        result[statistics == "expected_sum"] *= model.predict(cases.inputs).probabilities[:, model.positive]
    return result


def _aggregate_parts(
    totals: tuple[ColumnTotal, ...],
    parts: Sequence[Contributions],
    group_count: int,
    sum_groups: Callable[[Cases, Floats], Floats],
) -> ColumnTotals:
    """`sum_groups` maps rows and their addends [any, rows] to sums [groups, any]."""
    accumulated = np.zeros((group_count + 1, 2 * len(totals)))  # the last row is for all rows
    has_negatives = np.zeros(len(totals), np.bool_)
    for cases, values in parts:
        if values.size:
            is_known = ~np.isnan(values)
            addends = np.concatenate([np.where(is_known, values, 0), is_known])
            accumulated += np.vstack([sum_groups(cases, addends), addends.sum(axis=1)])
            has_negatives |= (values < 0).any(axis=1)
    sums, counts = np.hsplit(accumulated, 2)
    return summarize_totals(totals, sums, counts, has_negatives)


def summarize_totals(
    totals: tuple[ColumnTotal, ...], sums: Floats, counts: Floats, has_negatives: Mask
) -> ColumnTotals:
    """`sums` and `counts` of the known values are [groups + 1, totals], with all rows last."""
    is_mean = np.array([total.statistic == "mean" for total in totals], np.bool_)
    results = np.where(is_mean, compute_rate(sums, counts), sums)
    shares = np.where(is_mean | has_negatives, np.nan, compute_rate(sums[:-1], sums[-1]))
    return ColumnTotals(totals, results[:-1], results[-1], shares)


def compute_node_totals(totals: tuple[ColumnTotal, ...], parts: Sequence[Contributions], tree: Tree) -> ColumnTotals:
    """Return `totals` over the rows of `parts` that meet the conditions of each node of `tree`."""

    def sum_groups(cases: Cases, addends: Floats) -> Floats:
        end_nodes = find_end_nodes(tree, cases.inputs)
        return np.column_stack([sum_by_node(tree, end_nodes, values) for values in addends])

    return _aggregate_parts(totals, parts, len(tree.field), sum_groups)


def compute_rule_totals(totals: tuple[ColumnTotal, ...], parts: Sequence[Contributions], model: Model) -> ColumnTotals:
    """Return `totals` over the rows of `parts` that meet each rule of `model`. Rule n is at index n - 1."""
    if (tree := model.first_member.tree) is not None:
        nodes, leaves = compute_node_totals(totals, parts, tree), tree.find_leaves()
        return ColumnTotals(totals, nodes.values[leaves], nodes.overall, nodes.shares[leaves])

    def sum_groups(cases: Cases, addends: Floats) -> Floats:
        find_rows = create_row_finder(cases.inputs)
        sums = [addends[:, find_rows(rule.conditions)].sum(axis=1) for rule in model.numbered_rules]
        return np.reshape(sums, (-1, len(addends)))

    return _aggregate_parts(totals, parts, len(model.rule_labels), sum_groups)


def format_total_title(total: ColumnTotal, terms: Terminology) -> str:
    """Return the heading of `total`, such as "Total revenue"."""
    field = terms.get_label(total.column)
    titles = {
        "sum": _("total {field}", field=field),
        "mean": _("mean {field}", field=field),
        "event_sum": _("{field} of {cases}", field=field, cases=terms.cases),
        "expected_sum": _("{field} × probability of {event}", field=field, event=terms.event),
    }
    title = titles[total.statistic]
    return title if title.startswith(field) else capitalize_first(title)


def describe_total(total: ColumnTotal, terms: Terminology) -> str:
    """Return a sentence that says which rows `total` covers, and how they are weighted."""
    field = terms.get_label(total.column)
    return {
        "sum": _("The sum of {field} over the training and holdout rows, not weighted by probability.", field=field),
        "mean": _("The mean of {field} over the training and holdout rows that have a value.", field=field),
        "event_sum": _(
            "The sum of {field} over the actual {cases} among the training and holdout rows.",
            field=field,
            cases=terms.cases,
        ),
        "expected_sum": _(
            "The sum of {field} over the training and holdout rows, each weighted by the model's probability of "
            "{event}.",
            field=field,
            event=terms.event,
        ),
    }[total.statistic]


def format_total(value: float, total: ColumnTotal, terms: Terminology) -> str:
    """Return `value` with the unit of the column of `total`."""
    text = format_amount(value)
    return text if np.isnan(value) else attach_unit(text, terms.get_unit(total.column))
