"""The base of a learner that wraps another, and rewrites the tests in its results."""

from dataclasses import replace

from ..models.predictor import FieldConverter
from ..models.tree import Tree
from .base import Fit, Learner


class ConvertingLearner(Learner, FieldConverter):
    """Passes the trees and models of `_learner` through the subclass's `convert_tree` and `convert_condition`."""

    _learner: Learner

    def list_sizes(self) -> tuple[float, ...]:
        return self._learner.list_sizes()

    def fit(self, size: float | None) -> Fit:
        fit = self._learner.fit(size)
        model = replace(fit.model, fields=self.cases.fields, predictor=fit.model.predictor.convert_fields(self))
        tree = model.first_member.tree
        if tree is None or fit.model.first_member.tree is not fit.tree:
            tree = self.convert_tree(fit.tree)
        return replace(fit, model=model, tree=tree)

    def get_unpruned_tree(self) -> Tree:
        return self.convert_tree(self._learner.get_unpruned_tree())
