"""The model file's schemas for trees and rule sets, and their validation on loading."""

from abc import abstractmethod
from collections.abc import Sequence
from math import inf, isnan
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict
from pydantic import Field as Limits

from ..core.arrays import Floats, Indices
from ..errors import DataError
from ..models.conditions import Condition, Rule
from ..models.predictor import BasePredictor
from ..models.regression_tree import RegressionTreePredictor
from ..models.rule_set import RuleSet
from ..models.tree import LEAF, SPREAD, Tree
from ..models.tree_predictor import TreePredictor
from ..tables.schema import Field

FAIL_FAST = Limits(fail_fast=True)  # validation of a list stops at its first invalid entry
Index = Annotated[int, Limits(ge=0, lt=2**31)]
IndexList = Annotated[list[Annotated[int, Limits(ge=-1, lt=2**31)]], FAIL_FAST]  # -1 is "none"
NonNegative = Annotated[float, Limits(ge=0, le=1e100)]  # small enough to add and multiply without overflow
NonNegativeList = Annotated[list[NonNegative], FAIL_FAST]
Bound = float | Literal["inf", "-inf"]  # JSON has no infinity

_DATE_RANGE = (-62135596800.0, 253402300799.0)  # the years 1 to 9999, in seconds since 1970


class StoredSchema(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class StoredMember(StoredSchema):
    """The schema of one kind of `BasePredictor`: an entry of the file's `members`."""

    kind: str  # in a subclass, a Literal that selects it on loading

    @classmethod
    @abstractmethod
    def from_predictor(cls, predictor: Any, fields: Sequence[Field]) -> Self:
        """Return the stored form of `predictor`, which tests `fields`."""

    @abstractmethod
    def to_predictor(self, fields: Sequence[Field], class_count: int) -> BasePredictor:
        """Return the predictor, after checking every index against `fields` and `class_count`."""

    def fits_target(self, is_regression: bool) -> bool:
        """Return whether the member can predict a numeric target or, unless `is_regression`, classes."""
        return not is_regression


def require_valid(is_valid: bool | np.bool_, key: str) -> None:
    """Raise `DataError`, naming the document's `key`, unless `is_valid`."""
    if not is_valid:
        raise DataError("The model file is damaged (at {part}). Use another copy, or save the model again.", part=key)


def _encode_bound(value: float) -> Bound:
    return "inf" if value == inf else "-inf" if value == -inf else float(value)


def _is_valid_bound(value: float, field: Field) -> bool:
    return field.kind != "date" or abs(value) == inf or _DATE_RANGE[0] <= value <= _DATE_RANGE[1]


def to_class_array(rows: list[list[float]], class_count: int, key: str) -> Floats:
    require_valid(all(len(row) == class_count for row in rows), key)
    return np.array(rows, np.float64)


class _StoredNodes(StoredMember):
    """Every list has an entry per node. The offsets of children and routes are derived from their counts."""

    field: IndexList
    child_count: IndexList
    upper: Annotated[list[Bound | None], FAIL_FAST]
    routes: Annotated[list[IndexList], FAIL_FAST]
    missing_branch: IndexList
    counts: Annotated[list[NonNegativeList], FAIL_FAST]

    @classmethod
    def _from_tree(cls, tree: Tree, fields: Sequence[Field], **other_keys: Any) -> Self:
        field_indices = tree.field.tolist()
        return cls.model_construct(
            field=field_indices,
            child_count=tree.child_count.tolist(),
            upper=[None if isnan(upper) else _encode_bound(upper) for upper in tree.upper.tolist()],
            routes=[
                [] if field == LEAF else tree.routes[start : start + len(fields[field].categories)].tolist()
                for field, start in zip(field_indices, tree.route_start.tolist(), strict=True)
            ],
            missing_branch=tree.missing_branch.tolist(),
            counts=tree.counts.tolist(),
            **other_keys,
        )

    def _to_tree(self, fields: Sequence[Field], class_count: int, values: Floats) -> Tree:
        for key, entries in self:
            require_valid(key == "kind" or len(entries) == len(self.field) > 0, key)
        child_count = np.array(self.child_count, np.int32)
        require_valid(child_count.min() >= 0 and child_count.sum() == len(child_count) - 1, "child_count")
        route_count = np.array([len(routes) for routes in self.routes], np.int64)
        tree = Tree(
            field=np.array(self.field, np.int32),
            first_child=(1 + child_count.cumsum() - child_count).astype(np.int32),
            child_count=child_count,
            upper=np.array([np.nan if upper is None else float(upper) for upper in self.upper]),
            route_start=route_count.cumsum() - route_count,
            routes=np.array([branch for routes in self.routes for branch in routes], np.int32),
            missing_branch=np.array(self.missing_branch, np.int32),
            counts=to_class_array(self.counts, class_count, "counts"),
            values=values,
        )
        _check_tree(tree, route_count, fields)
        return tree


class StoredTree(_StoredNodes):
    kind: Literal["tree"]
    shares: Annotated[list[NonNegativeList], FAIL_FAST]

    @classmethod
    def from_predictor(cls, predictor: TreePredictor, fields: Sequence[Field]) -> Self:
        return cls._from_tree(predictor.tree, fields, kind="tree", shares=predictor.tree.values.tolist())

    def to_predictor(self, fields: Sequence[Field], class_count: int) -> TreePredictor:
        tree = self._to_tree(fields, class_count, to_class_array(self.shares, class_count, "shares"))
        require_valid(np.allclose(tree.values.sum(axis=1), 1, atol=1e-3), "shares")
        return TreePredictor(tree)


class StoredRegressionTree(_StoredNodes):
    kind: Literal["regression_tree"]
    means: Annotated[list[float], FAIL_FAST]

    @classmethod
    def from_predictor(cls, predictor: RegressionTreePredictor, fields: Sequence[Field]) -> Self:
        means = predictor.tree.values[:, 0].tolist()
        return cls._from_tree(predictor.tree, fields, kind="regression_tree", means=means)

    def to_predictor(self, fields: Sequence[Field], class_count: int) -> RegressionTreePredictor:
        tree = self._to_tree(fields, class_count, np.array(self.means, np.float64).reshape(-1, 1))
        require_valid((tree.missing_branch != SPREAD)[tree.child_count > 0].all(), "missing_branch")
        require_valid(tree.counts[tree.find_leaves()].sum() > 0, "counts")
        return RegressionTreePredictor(tree)

    def fits_target(self, is_regression: bool) -> bool:
        return is_regression


def _check_tree(tree: Tree, route_count: Indices, fields: Sequence[Field]) -> None:
    is_test = tree.field != LEAF
    require_valid(tree.field.max() < len(fields), "field")
    require_valid(np.array_equal(is_test, tree.child_count > 0), "child_count")
    require_valid(
        (tree.first_child > np.arange(len(is_test))).all(), "child_count"
    )  # no cycle, and no unreachable node
    require_valid((tree.missing_branch < tree.child_count)[is_test].all(), "missing_branch")
    category_counts = np.array([*(len(field.categories) for field in fields), 0])  # LEAF (-1) indexes the last entry
    require_valid(np.array_equal(route_count, category_counts[tree.field]), "routes")
    require_valid((tree.routes < np.repeat(tree.child_count, route_count)).all(), "routes")
    require_valid(tree.counts[0].sum() > 0, "counts")
    uppers = tree.upper.tolist()
    for node in np.flatnonzero(is_test).tolist():
        field, children = fields[tree.field[node]], tree.get_children(node)
        if not field.is_categorical:
            cuts = [upper for upper in uppers[children.start : children.stop] if not isnan(upper)]
            require_valid(
                cuts == sorted(cuts) and cuts[-1:] == [inf] and all(_is_valid_bound(cut, field) for cut in cuts),
                "upper",
            )


class StoredCondition(StoredSchema):
    field: Index
    low: Bound
    high: Bound
    categories: Annotated[list[Index], FAIL_FAST] | None
    or_missing: bool

    @classmethod
    def from_condition(cls, condition: Condition) -> Self:
        return cls.model_construct(
            field=int(condition.field),
            low=_encode_bound(condition.low),
            high=_encode_bound(condition.high),
            categories=None if condition.categories is None else sorted(map(int, condition.categories)),
            or_missing=bool(condition.or_missing),
        )

    def to_condition(self, fields: Sequence[Field]) -> Condition:
        require_valid(self.field < len(fields), "field")
        field, low, high = fields[self.field], float(self.low), float(self.high)
        require_valid(field.is_categorical == (self.categories is not None), "categories")
        require_valid(max(self.categories or [-1]) < len(field.categories), "categories")
        require_valid(_is_valid_bound(low, field) and _is_valid_bound(high, field), "conditions")
        categories = None if self.categories is None else frozenset(self.categories)
        return Condition(self.field, low, high, categories, self.or_missing)


class _StoredRule(StoredSchema):
    conditions: Annotated[list[StoredCondition], FAIL_FAST]
    label: Index
    counts: NonNegativeList
    confidence: Annotated[float, Limits(ge=0, le=1)]

    @classmethod
    def from_rule(cls, rule: Rule) -> Self:
        return cls.model_construct(
            conditions=[StoredCondition.from_condition(condition) for condition in rule.conditions],
            label=int(rule.label),
            counts=rule.counts.tolist(),
            confidence=float(rule.confidence),
        )

    def to_rule(self, fields: Sequence[Field], class_count: int) -> Rule:
        require_valid(self.label < class_count, "label")
        require_valid(len({condition.field for condition in self.conditions}) == len(self.conditions), "conditions")
        conditions = tuple(condition.to_condition(fields) for condition in self.conditions)
        return Rule(conditions, self.label, to_class_array([self.counts], class_count, "counts")[0], self.confidence)


class StoredRuleSet(StoredMember):
    kind: Literal["rules"]
    rules: Annotated[list[_StoredRule], FAIL_FAST]
    default: Index
    uncovered: NonNegativeList
    totals: NonNegativeList

    @classmethod
    def from_predictor(cls, rule_set: RuleSet, fields: Sequence[Field]) -> Self:
        return cls.model_construct(
            kind="rules",
            rules=[_StoredRule.from_rule(rule) for rule in rule_set.rules],
            default=int(rule_set.default),
            uncovered=rule_set.uncovered.tolist(),
            totals=rule_set.totals.tolist(),
        )

    def to_predictor(self, fields: Sequence[Field], class_count: int) -> RuleSet:
        require_valid(self.default < class_count, "default")
        rules = tuple(rule.to_rule(fields, class_count) for rule in self.rules)
        uncovered, totals = to_class_array([self.uncovered, self.totals], class_count, "totals")
        require_valid(totals.sum() > 0, "totals")
        return RuleSet(rules, self.default, uncovered, totals)
