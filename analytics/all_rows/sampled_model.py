"""A model with the sample that trained it, and the stored form of its counts on all rows."""

from dataclasses import dataclass, fields, is_dataclass
from typing import NamedTuple

from ..core.frozen import Frozen
from ..evaluation.rule_settings import ColumnTotal
from ..explain.node_statistics import HistogramBins
from ..models.encoding import Cases
from ..models.model import Model
from ..models.tree import Tree
from .cells import Cells
from .overlaps import Overlaps
from .score_counts import PartitionScores
from .source import RowSource


class ModelCounts(Frozen):
    """Sums by partition, class key and group. A class key is the class index plus 1, or 0 if the sample lacks it.

    The measures are the row count; for a numeric target, the sums of its differences from `center` and of their
    squares; and for the column totals, their sums, their counts of known values, and their counts of negative ones.
    """

    center: float = 0
    nodes: Cells = Cells()  # by end node. A numeric target's class is its histogram bin
    rules: Cells = Cells()  # by overlapping rule, and last of all rows. A numeric target has one class
    overlaps: Overlaps = Overlaps()
    scores: tuple[PartitionScores, PartitionScores] = (PartitionScores(), PartitionScores())


def _normalize_value(value: object) -> object:
    """Return `value` with its dataclasses as lists and its sets sorted, so that equal values have one digest."""
    if is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in fields(value))
    if isinstance(value, tuple):
        return list(map(_normalize_value, value))
    return sorted(value) if isinstance(value, frozenset) else value


class Clustering(NamedTuple):
    """Carries a design effect from the sample to all rows."""

    peer_ratio: float = 1.0  # a row's number of other rows of its customer: in all rows, over that in the sample

    @classmethod
    def from_source(cls, source: RowSource, sample_row_count: int, row_count: float) -> Clustering:
        """A sample by customer holds each customer whole. Any other holds only some rows of each."""
        assert source.selection
        is_by_customer = source.selection.customer_column in (None, source.origin.key)
        return cls(1.0 if is_by_customer else max(row_count / sample_row_count, 1.0))

    def extend_design_effect(self, design_effect: float) -> float:
        return 1 + (design_effect - 1) * self.peer_ratio


@dataclass(frozen=True, eq=False)
class SampledModel:
    model: Model
    tree: Tree | None  # as `Study.tree`; None for a scorecard
    source: RowSource
    partitions: tuple[Cases, Cases]  # the sample's training rows and holdout
    bins: HistogramBins | None
    totals: tuple[ColumnTotal, ...]

    def list_inputs(self) -> object:
        """Return what the counts depend on besides `source`. They serve any cut-off."""
        model = self.model
        names = [field.name for field in model.fields]
        predictor: object = model.predictor
        if card := model.scorecard:  # only its rounded points decide a score
            conditions, scaling = tuple(line.conditions for line in card.lines), tuple(map(float, card.scaling))
            predictor = conditions, card.line_points, card.base_points, scaling, card.decimals, card.tie_break_class
        return _normalize_value((predictor, self.tree, model.loss, model.smoothing, model.positive, names, self.totals))
