"""The `TreeView` of a model's tree, with the text of each node."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..core.arrays import Codes
from ..evaluation.column_totals import ColumnTotals, format_total, format_total_title
from ..evaluation.outcome_scale import MeanScale, OutcomeScale, RateScale
from ..evaluation.rule_evidence import MIN_HOLDOUT_ROWS, Mark
from ..messages import _
from ..models.conditions import PathConditions
from ..models.formatting import RuleFormatter
from ..models.model import Model
from ..models.terminology import Terminology, capitalize_first
from ..models.tree import MIN_NODE_WEIGHT, Tree
from .node_evidence import NodeEvidence
from .node_statistics import HistogramBins, NodeStatistics
from .tree_view import NodeCaption, TargetKind, TreeView


@dataclass(frozen=True, eq=False)
class NodeCaptions:
    """Words the nodes of `tree`, which is that of `model` or the source of its rules, in the current language."""

    model: Model
    tree: Tree
    wording: RuleFormatter
    scale: OutcomeScale
    evidence: NodeEvidence
    class_form: bool = False
    totals: ColumnTotals | None = None
    names: Mapping[int, str] = field(default_factory=dict)  # the user's, by node
    is_sample: bool = False  # the counts are of a sample of the table

    @cached_property
    def _paths(self) -> PathConditions:
        return PathConditions(self.tree, self.model.fields)

    @cached_property
    def labels(self) -> Codes:
        """Each node's predicted class; 0 for a numeric target."""
        return np.zeros_like(self.tree.field) if self.model.is_regression else self.model.predict_nodes(self.tree)[0]

    @cached_property
    def _levels(self) -> np.ndarray:
        return self.scale.classify_levels(self.evidence.lead_values, self.evidence.lead_bases)

    @cached_property
    def _holdout_values(self) -> np.ndarray:
        return self.evidence.holdout.compute_values(self.scale.terms.positive)

    def get_measure_name(self) -> str:
        """Return a name for the rate or the mean that is short enough for a node."""
        terms = self.scale.terms
        if self.model.is_regression:
            return _("Mean")
        return terms.rate_title if terms.event_name else _("“{value}”", value=terms.target.categories[terms.positive])

    def get_caption(self, node: int) -> NodeCaption:
        has_failed = bool(self.evidence.marks[node] == Mark.FAILS)
        is_leaf = not self.tree.child_count[node]
        return NodeCaption(
            condition=self._describe_condition(node),
            conclusion=self._describe_conclusion(node, is_leaf, has_failed),
            name=self.names.get(node, ""),
            check=self._describe_check(node) if node and (is_leaf or has_failed) else "",
            has_failed=has_failed,
            totals=self._list_totals(node),
        )

    def _describe_condition(self, node: int) -> str:
        if not node:
            return _("Whole sample") if self.is_sample else _("All rows")
        last = self._paths.get_branch_condition(node)
        merged = next(condition for condition in self._paths.get_conditions(node) if condition.field == last.field)
        # Categories and missing values that an ancestor's test excludes are omitted.
        last = replace(last, categories=merged.categories, or_missing=merged.or_missing)
        return self.wording.format_condition(last)

    def _describe_conclusion(self, node: int, is_leaf: bool, has_failed: bool) -> str:
        if self.class_form:
            return f"→ {self.model.classes[self.labels[node]]}" if is_leaf else ""
        if not node or has_failed or np.isnan(self.evidence.lead_values[node]):
            return ""
        return capitalize_first(self.scale.describe_level(self._levels[node]))

    def _describe_check(self, node: int) -> str:
        holdout, mark = self.evidence.holdout, self.evidence.marks[node]
        if not holdout.counts[0].any():
            return _("✗ Does not hold") if mark == Mark.FAILS else ""
        if holdout.counts[node].sum() < MIN_HOLDOUT_ROWS or mark == Mark.FEW_ROWS:
            return _("⚠ Too few rows to check")
        value = self.scale.format_value(self._holdout_values[node])
        if mark == Mark.FAILS:
            return _("✗ Fails: holdout {value}", value=value)
        if mark == Mark.HOLDS:
            return _("✓ Holds: holdout {value}", value=value)
        return _("Unconfirmed: holdout {value}", value=value)

    def _list_totals(self, node: int) -> list[str]:
        if self.totals is None:
            return []
        terms = self.scale.terms
        return [
            _("{title}: {value}", title=format_total_title(total, terms), value=format_total(value, total, terms))
            for total, value in zip(self.totals.totals, self.totals.values[node].tolist(), strict=True)
        ]


def _get_target_kind(model: Model) -> TargetKind:
    if model.is_regression:
        return "number"
    return "ordered" if model.target.cuts or (model.target.kind == "ordered" and len(model.classes) > 2) else "classes"


def build_tree_view(captions: NodeCaptions, bins: HistogramBins | None = None, edited: Iterable[int] = ()) -> TreeView:
    """Return the view of the tree of `captions`. `bins` are a numeric target's, and `edited` nodes are marked."""
    model, tree, evidence, terms = captions.model, captions.tree, captions.evidence, captions.scale.terms
    is_leaf = tree.child_count == 0
    has_rows = is_leaf & ((tree.node_weights >= MIN_NODE_WEIGHT) | evidence.training.counts.any(axis=1))
    return TreeView(
        kind=_get_target_kind(model),
        target_name=terms.format_field_title(model.target.name),
        classes=bins.labels if bins else model.classes or ("",),
        positive=terms.positive,
        parents=tree.compute_parents(),
        training=evidence.training,
        holdout=evidence.holdout if evidence.holdout.counts[0].any() else None,
        labels=captions.labels,
        rules=is_leaf.cumsum() * is_leaf * (tree is model.first_member.tree),
        leaves=tree.sum_subtrees(has_rows.astype(np.int64)),
        get_caption=captions.get_caption,
        get_measure_name=captions.get_measure_name,
        concludes_with_class=captions.class_form,
        edited=frozenset(edited),
    )


def build_model_view(model: Model, tree: Tree) -> TreeView:
    """Return the view of `tree` from its training counts and the annotations of `model`, with no histogram.

    A model without a class of interest, such as an estimator's, shows the rate of its rarest class. Its leaves conclude
    with their classes, as do those of the textbook method and of more than two classes.
    """
    totals = tree.counts[0]
    positive = model.positive if model.positive >= 0 else int(np.argmin(np.where(totals > 0, totals, np.inf)))
    annotations, leaves = model.annotations, tree.find_leaves()
    counts = np.minimum(tree.counts, 2**48).round().astype(np.int64)  # a model file can hold any weight
    terms = Terminology(model.target, positive, annotations.naming)
    training = NodeStatistics(counts, tree.values[:, 0] if model.is_regression else None)
    scale: OutcomeScale
    if model.is_regression:  # a level needs the target's deviation, which no model stores
        scale, values = MeanScale(terms, np.nan, has_ratio=False), np.full(len(counts), np.nan)
    else:
        scale, values = RateScale(terms), training.compute_values(positive)
    marks = np.full(len(counts), Mark.UNCONFIRMED)
    marks[leaves[np.isin(np.arange(1, len(leaves) + 1), annotations.failed_rules)]] = Mark.FAILS
    names = dict(annotations.segment_names)
    captions = NodeCaptions(
        model,
        tree,
        RuleFormatter(model.fields, model.target, model.list_complete_fields(), annotations.flag_fields, terms=terms),
        scale,
        NodeEvidence(training, NodeStatistics(np.zeros_like(counts)), marks, values, np.full_like(values, values[0])),
        class_form=not model.is_regression and (model.positive < 0 or model.method == "textbook" or len(totals) > 2),
        names={leaf: names[number] for number, leaf in enumerate(leaves.tolist(), 1) if number in names},
    )
    return build_tree_view(captions)
