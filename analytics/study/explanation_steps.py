"""The part of `Study` that explains the tree."""

import pandas as pd

from ..learners.base import SplitEvaluation
from ..models.node_paths import find_node
from .rule_steps import RuleSteps
from .step import step
lazy from ..explain.node_captions import NodeCaptions, build_tree_view
lazy from ..explain.node_evidence import NodeEvidence, measure_nodes
lazy from ..explain.pruned_branches import PrunedBranches
lazy from ..explain.splits import score_splits
lazy from ..explain.tree_view import TreeView


class ExplanationSteps(RuleSteps):
    @step(uses=["model", "tree", "holdout", "_target_bins", "uses_class_form", "model_counts"])
    def node_evidence(self) -> NodeEvidence:
        partitions, counted = (self.training, self.holdout), self.counted_model
        sums = counted.sum_nodes() if counted and counted.sampled.tree else None
        return measure_nodes(self.model, self.tree, partitions, self._target_bins, self.uses_class_form, sums)

    @step("rule_notes", uses=["node_evidence", "node_totals", "wording", "scale"])
    def tree_view(self) -> TreeView:
        tree, fields = self.tree, self.fields
        edits = self.analysis.edits if self.settings.is_single_tree else ()
        edited = [node for edit in edits if (node := find_node(tree, fields, edit.place)) is not None]
        notes = self.analysis.rule_notes
        names = {node: note.name for note in notes if (node := find_node(tree, fields, note.place)) is not None}
        captions = NodeCaptions(
            self.model,
            tree,
            self.wording,
            self.scale,
            self.node_evidence,
            self.uses_class_form,
            self.node_totals,
            names,
            self.is_sample and not self.model_counts,
        )
        return build_tree_view(captions, self._target_bins, edited)

    @step(uses=["tree", "learner", "_target_bins", "wording"])
    def pruned_branches(self) -> PrunedBranches:
        unpruned = self.learner.get_unpruned_tree()
        return PrunedBranches(self.tree, unpruned, self.training, self._target_bins, self.wording)

    @step(uses=["tree", "learner"], capacity=4).as_method
    def score_splits(self, node: int, /) -> SplitEvaluation:
        """Return the method's score for each candidate split of the rows that reach `node`."""
        return score_splits(self.learner, self.tree, node)

    @step(uses=["_trained_model"])
    def predictor_importance(self) -> pd.DataFrame:
        return self.model.importance()
