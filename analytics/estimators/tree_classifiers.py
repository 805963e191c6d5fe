"""The tree methods as classifiers."""

from dataclasses import dataclass

from .base import ClassWeight, Costs, ModelClassifier


@dataclass(eq=False, repr=False)
class C50Classifier(ModelClassifier):
    """Quinlan's C5.0: a tree or a rule set, optionally boosted.

    Args:
        prune_confidence: In [0, 1). A higher value prunes more. C5.0's CF is 1 minus this.
        min_cases: The minimum number of rows in at least two branches of a test.
        max_depth: The maximum number of tests on a path. None is unlimited.
        group_categories: Whether a branch may take several categories.
        global_pruning: Whether a cost-complexity pass follows local pruning.
        rules: Whether to convert each tree to a rule set.
        trials: The number of boosting trials, from 1 to 100. Fewer than 3 gives a single model.
        winnow: Whether to discard unhelpful fields before training.
        costs: Misclassification costs, as `{(actual, predicted): cost}`. Any other error costs 1.
        class_weight: `"balanced"`, or `{class: weight}`.
    """

    _method = "c50"

    prune_confidence: float = 0.75
    min_cases: int = 2
    max_depth: int | None = None
    group_categories: bool = True
    global_pruning: bool = True
    rules: bool = False
    trials: int = 1
    winnow: bool = False
    costs: Costs = None
    class_weight: ClassWeight = None


@dataclass(eq=False, repr=False)
class TextbookClassifier(ModelClassifier):
    """Information gain and pessimistic pruning as textbooks give them, so that every number can be checked by hand.

    Args:
        prune_confidence: In [0, 1). A higher value prunes more.
        min_cases: The minimum number of rows in a branch. None uses the method's default.
        max_depth: The maximum number of tests on a path. None is unlimited.
        costs: Misclassification costs, as `{(actual, predicted): cost}`. Any other error costs 1.
        class_weight: `"balanced"`, or `{class: weight}`.
    """

    _method = "textbook"

    prune_confidence: float = 0.75
    min_cases: int | None = None
    max_depth: int | None = None
    costs: Costs = None
    class_weight: ClassWeight = None


@dataclass(eq=False, repr=False)
class SegmentClassifier(ModelClassifier):
    """A small tree that is optimized for ranking rows.

    Args:
        max_leaves: The maximum number of leaves. None chooses it by cross-validation.
        min_cases: The minimum number of rows in a branch. None uses the method's default.
        max_depth: The maximum number of tests on a path. None is unlimited.
        costs: Misclassification costs, as `{(actual, predicted): cost}`. Any other error costs 1.
        class_weight: `"balanced"`, or `{class: weight}`.
    """

    _method = "segment"

    max_leaves: int | None = None
    min_cases: int | None = None
    max_depth: int | None = None
    costs: Costs = None
    class_weight: ClassWeight = None


@dataclass(eq=False, repr=False)
class CHAIDClassifier(ModelClassifier):
    """CHAID: multiway splits chosen by chi-square tests.

    Args:
        alpha: The significance level of the tests, in (0, 1].
        min_cases: The minimum number of rows in a branch. None uses the method's default.
        max_depth: The maximum number of tests on a path. None is unlimited.
        costs: Misclassification costs, as `{(actual, predicted): cost}`. Any other error costs 1.
        class_weight: `"balanced"`, or `{class: weight}`.
    """

    _method = "chaid"

    alpha: float = 0.05
    min_cases: int | None = None
    max_depth: int | None = None
    costs: Costs = None
    class_weight: ClassWeight = None


@dataclass(eq=False, repr=False)
class _CostComplexityClassifier(ModelClassifier):
    """The parameters of the methods that prune by cost complexity."""

    complexity: float | None = None
    min_cases: int | None = None
    max_depth: int | None = None
    costs: Costs = None
    class_weight: ClassWeight = None


class CARTClassifier(_CostComplexityClassifier):
    """C&RT: binary splits by Gini impurity, with cost-complexity pruning.

    Args:
        complexity: The pruning penalty per leaf, 0 or more. None chooses it by cross-validation.
        min_cases: The minimum number of rows in a branch. None uses the method's default.
        max_depth: The maximum number of tests on a path. None is unlimited.
        costs: Misclassification costs, as `{(actual, predicted): cost}`. Any other error costs 1.
        class_weight: `"balanced"`, or `{class: weight}`.
    """

    _method = "cart"


class QUESTClassifier(_CostComplexityClassifier):
    """QUEST: binary splits on fields chosen by significance tests, with cost-complexity pruning.

    Args:
        complexity: The pruning penalty per leaf, 0 or more. None chooses it by cross-validation.
        min_cases: The minimum number of rows in a branch. None uses the method's default.
        max_depth: The maximum number of tests on a path. None is unlimited.
        costs: Misclassification costs, as `{(actual, predicted): cost}`. Any other error costs 1.
        class_weight: `"balanced"`, or `{class: weight}`.
    """

    _method = "quest"
