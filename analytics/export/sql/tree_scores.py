"""`TreePredictor` in SQL."""

from functools import partial

import numpy as np

from ...core.arrays import Floats
from ...models.tree_predictor import TreePredictor, compute_node_rates, compute_support
from ...sql.expressions import add_parentheses, build_lookup, build_sum
from ...sql.query import INTEGER
from ..missing_values import has_spreading_test
from .scores import CLASS_STEP, SUM_STEP, ClassExpressions, ScoreBuilder, ScoreExpressions, VoteExpressions
from .trees import TreeWriter


class RegressionTreeScoreWriter:
    """The `ScoreWriter` of a regression tree, in which every row reaches one leaf."""

    def __init__(self, builder: ScoreBuilder, predictor: TreePredictor) -> None:
        self._builder = builder
        self._tree_writer = TreeWriter(predictor.tree, builder.conditions)

    def write_scores(self) -> tuple[str, str]:
        builder = self._builder
        rule = builder.define_helper(SUM_STEP, "rule", self._tree_writer.write_rule_number(), INTEGER)
        return build_lookup(rule, [*map(builder.format_double, builder.model.rule_labels)], first_index=1), rule


class TreeScoreWriter:
    """The `MemberScoreWriter` of a tree."""

    def __init__(self, builder: ScoreBuilder, predictor: TreePredictor) -> None:
        self._builder = builder
        self._predictor = predictor
        self._tree = predictor.tree
        self._tree_writer = TreeWriter(predictor.tree, builder.conditions)

    def write_scores(self) -> ScoreExpressions:
        builder, model = self._builder, self._builder.model
        rule = builder.define_helper(SUM_STEP, "rule", self._tree_writer.write_rule_number(), INTEGER)
        if has_spreading_test(self._tree):
            return builder.build_scores(self._define_class(model.loss), rule)
        # Every row reaches one leaf, so its scores are constants of the rule.
        leaves = self._tree.find_leaves()
        labels, probabilities = model.predict_nodes(self._tree)
        look_up = partial(build_lookup, rule, first_index=1)
        return ScoreExpressions(
            prediction=look_up([builder.class_literals[label] for label in labels[leaves]]),
            confidence=look_up([*map(builder.format_double, probabilities[leaves, labels[leaves]])]),
            rule=rule,
            probability=look_up([*map(builder.format_double, probabilities[leaves, model.positive])]),
        )

    def write_vote(self, loss: Floats | None, prefix: str, rates_only: bool) -> VoteExpressions:
        builder, node_rates, prior = self._builder, compute_node_rates(self._tree), self._predictor.class_totals
        rates = builder.define_compact_sums(self._tree_writer.write_blend, node_rates, prior, "1", f"{prefix}rate")
        if rates_only:
            return VoteExpressions("NULL", "NULL", rates)
        result = self._define_class(loss, prefix)
        return builder.define_vote(result.label, result.confidence, rates, prefix)

    def _define_class(self, loss: Floats | None, prefix: str = "") -> ClassExpressions:
        """Blend the shares of a row's leaves, and classify them as `classify_shares` does."""
        builder, node_shares, write_blend = self._builder, self._tree.values, self._tree_writer.write_blend
        is_binary = len(builder.model.classes) == 2
        # With costs it matters whether a share is exactly 0, which the rounding of a subtraction would hide.
        if is_binary and loss is None and np.allclose(node_shares.sum(axis=1), 1, rtol=0, atol=1e-13):
            shares = builder.define_compact_sums(write_blend, node_shares, node_shares[0], "1", f"{prefix}share")
        else:
            shares = builder.define_class_sums(write_blend, node_shares, f"{prefix}share")
        label = builder.define_class(shares, loss, self._predictor.tie_break_class, CLASS_STEP, prefix)
        share, smoothing = build_lookup(label, shares), builder.model.smoothing
        if not smoothing:
            return ClassExpressions(label, share, shares)
        support = builder.define_helper(SUM_STEP, f"{prefix}leaf rows", write_blend(compute_support(self._tree)))
        priors = [builder.format_double(rate) for rate in smoothing * node_shares[0]]

        def smooth_share(share: str, prior: str) -> str:
            return f"{add_parentheses(build_sum([f'{support} * {share}', prior]))} / ({support} + {float(smoothing)})"

        confidence = smooth_share(share, build_lookup(label, priors))
        return ClassExpressions(label, confidence, list(map(smooth_share, shares, priors, strict=True)))
