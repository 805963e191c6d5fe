"""The interface of a training method: grow once, prune to any size, and report how splits were chosen."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from importlib import import_module
from typing import NamedTuple

from ..core.arrays import Codes, Floats, Indices
from ..errors import DataError
from ..messages import Listing, Message
from ..models.conditions import Condition
from ..models.encoding import Cases
from ..models.model import Model
from ..models.node_statistics import Moments
from ..models.tree import Tree
from .registry import METHODS, Method
from .settings import ModelSettings
from .weights import bound_weights


class PruningOutcome(IntEnum):
    """The result of pruning at a node."""

    NEVER_SPLIT = 0
    KEPT = 1
    PRUNED = 2
    RAISED = 3  # replaced by a child's subtree
    PRUNED_GLOBALLY = 4
    MERGED = 5  # sibling leaves of one class, joined
    EDITED = 6  # by the user


class PruningResult(NamedTuple):
    """The values that pruning compared, per node of the pruned tree. Lower is better."""

    measure: Message  # the name of the values, such as "estimated errors"
    as_leaf: Floats
    as_subtree: Floats  # NaN if the node was never split
    outcome: Codes


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, with the details of its training."""

    model: Model
    tree: Tree  # the model's tree, or the source of its rule set, or the first boosting trial's
    pruning: PruningResult
    size: float  # the value of `Learner.size_setting`, given or chosen
    # The method's own estimate, as a share of rows or of a numeric target's variance; NaN if it has none for `model`.
    estimated_error: float


@dataclass(frozen=True, eq=False)
class SplitCandidate:
    """A field's best split at a node."""

    field: int
    scores: tuple[float, ...]  # one per entry of the evaluation's `measures`
    branches: tuple[Condition, ...]
    counts: Floats  # [branches, classes]; one column for a numeric target
    remark: Message | None = None  # why it is ineligible, if for a reason other than its score
    measure_branches: Callable[[], Moments] | None = None  # deferred, since it takes a pass over the rows

    @property
    def moments(self) -> Moments | None:
        """The moments of a numeric target, per branch."""
        return self.measure_branches() if self.measure_branches else None


@dataclass(frozen=True, eq=False)
class SplitEvaluation:
    """The candidate splits of a node, with the scores that growth uses."""

    impurity_name: Message
    impurity: float
    measures: tuple[Message, ...]  # such as gain, split information and gain ratio; the last one decides
    candidates: tuple[SplitCandidate, ...]  # best first; a field with no valid split is omitted
    chosen_field: int | None  # the chosen field's index, or None if growth would stop here


class Learner(ABC):
    """One method on one set of rows. It grows at most once, whichever sizes are requested, and is thread-safe."""

    size_setting: str  # the attribute of `ModelSettings` that `fit` varies

    def __init__(self, cases: Cases, settings: ModelSettings) -> None:
        self.cases = bound_weights(cases)
        self.settings = settings

    @abstractmethod
    def list_sizes(self) -> tuple[float, ...]:
        """Return about ten values of `size_setting`, from the largest tree to the smallest."""

    @abstractmethod
    def fit(self, size: float | None) -> Fit:
        """Return the model pruned with `size` as the value of `size_setting`. With None the method chooses."""

    @abstractmethod
    def get_unpruned_tree(self) -> Tree:
        """Return the tree before pruning."""

    @abstractmethod
    def evaluate_splits(self, rows: Indices, fractions: Floats) -> SplitEvaluation:
        """Return every field's best split of `rows`. `fractions` is the part of each row that reaches the node."""


def load_learner_class(method: Method, is_regression: bool = False) -> type[Learner]:
    """Import and return the learner class of `method`. Raise `DataError` if `is_regression` and it has none."""
    spec = METHODS[method]
    path = spec.regression_learner if is_regression else spec.learner
    if path is None:
        raise DataError(
            "{method} predicts classes, but the target is a number. Band the target, or use one of: {methods}.",
            method=spec.title,
            methods=Listing([other.get_title(True) for other in METHODS.values() if other.has_regression]),
        )
    module, _separator, name = path.partition(":")
    return getattr(import_module(f".{module}", __package__), name)
