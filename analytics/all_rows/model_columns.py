"""A model's nodes, rules and scores as expressions on the prepared rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ..evaluation.rule_settings import ColumnTotal
from ..export.missing_values import has_spreading_test
from ..export.sql.scores import CUTOFF_STEP, ScoreBuilder
from ..export.sql.scoring import create_score_builder
from ..export.sql.trees import MAX_FLAT_LEAVES, MAX_NESTING, TreeWriter, _Path
from ..models.model import Model
from ..models.score_columns import get_score_columns
from ..sql.dialects import Dialect
from ..sql.expressions import FALSE, build_case
from ..tables.formulas.primitives import cast_to_double
from .moments import build_offset
from .query import RowsQuery, build_flag

_SCORE_STEP = CUTOFF_STEP + 10
_UNREACHABLE_CUTOFF = 2.0


def build_bin_index(value: str, edges: Sequence[float], dialect: Dialect, first_index: int = 0) -> str:
    """Return `first_index` plus the number of ascending `edges` that are at most `value`."""
    tests = (f"{value} < {dialect.format_threshold(edge)}" for edge in edges)
    return build_case(
        ((test, str(index)) for index, test in enumerate(tests, first_index)), str(first_index + len(edges))
    )


def define_deviation(query: RowsQuery, center: float) -> str:
    """Return a numeric target's difference from `center`, whose square can be summed without loss of precision."""
    return build_offset(query.dialect, query.define_target(), center)


class EndNodeWriter(TreeWriter):
    def write_end_node(self) -> str:
        """Return `find_end_nodes` in SQL: a row's leaf, or the first test that spreads it."""
        is_spreading = has_spreading_test(self.tree)

        def write_subtree(node: int, nesting: int) -> str:
            if not self.heights[node]:
                return str(node)
            frontier = {path.node: path for path in self._find_frontier(node, nesting)}
            branches = [(path, write_subtree(child, nesting - 1)) for child, path in sorted(frontier.items())]
            # A row that misses the frontier ends at the deepest test above it that the row reaches.
            tests = [_Path(node)]
            for test in tests:
                tests.extend(path for path in self._extend_path(test) if is_spreading and path.node not in frontier)
            branches += [(path, str(path.node)) for path in tests[:0:-1]]
            written = ((self.conditions.write_conjunction(path.full_conditions), result) for path, result in branches)
            return build_case((branch for branch in written if branch[0] != FALSE), str(node))

        return write_subtree(0, 1 if self.leaf_counts[0] <= MAX_FLAT_LEAVES else MAX_NESTING)


class ModelColumns:
    """Adds to `query` only the helper columns of the expressions that are read."""

    def __init__(self, query: RowsQuery, model: Model) -> None:
        self.query, self.model = query, model
        self._builder = create_score_builder(replace(model, cutoff=None), query.reader)
        self.conditions = self._builder.conditions

    def _write_scores(self, builder: ScoreBuilder) -> dict[str, str]:
        """Return the score columns by name, with a class index as the prediction."""
        builder.conditions, builder.class_literals = self.conditions, list(map(str, range(len(self.model.classes))))
        scores = builder.create_writer(self.model.predictor).write_scores()
        return dict(zip(get_score_columns(self.model), scores, strict=True))

    @cached_property
    def scores(self) -> dict[str, str]:
        """The columns of `Model.score` without a cut-off."""
        return self._write_scores(self._builder)

    @cached_property
    def score(self) -> str:
        """The probability of the class of interest, or the predicted value."""
        value = self.scores["prediction" if self.model.is_regression else "probability"]
        return self.query.query.define_helper(_SCORE_STEP, "score", cast_to_double(self.query.dialect, value))

    def define_unflagged_label(self) -> str:
        """Return the class index that a row gets below a cut-off."""
        if len(self.model.classes) == 2:
            return str(1 - self.model.positive)
        builder = create_score_builder(replace(self.model, cutoff=_UNREACHABLE_CUTOFF), self.query.reader)
        return self._write_scores(builder)["prediction"]

    def define_class_key(self) -> str:
        """Return the class index plus 1, which is 0 for a class that the sample lacks; 1 for a numeric target."""
        return "1" if self.model.is_regression else f"{self.query.define_target()} + 1"

    def list_rule_conditions(self) -> list[str]:
        return [self.conditions.write_conjunction(rule.conditions) for rule in self.model.numbered_rules]

    def _define_contribution(self, total: ColumnTotal) -> str:
        value = self.query.define_value(total.column)
        if total.statistic == "event_sum":
            return f"{value} * {build_flag(f'{self.query.define_target()} = {self.model.positive}')}"
        return f"{value} * {self.score}" if total.statistic == "expected_sum" else value

    def list_addends(self, center: float, totals: Sequence[ColumnTotal]) -> list[str]:
        """Return the measures of `ModelCounts` that follow the row count."""
        values = list(map(self._define_contribution, totals))
        addends = [*values, *(build_flag(f"{value} {test}") for test in ("IS NOT NULL", "< 0") for value in values)]
        if not self.model.is_regression:
            return addends
        deviation = define_deviation(self.query, center)
        return [deviation, f"{deviation} * {deviation}", *addends]
