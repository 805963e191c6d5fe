"""The scoring query: `Model.score` in SQL."""

from collections.abc import Iterable
from datetime import date

from ...models.model import Model
from ...models.score_columns import choose_unused_names, get_score_columns
from ...sql.dialects import get_dialect
from ...sql.query import Query, create_size_error
from .ensemble_scores import EnsembleScoreWriter
from .field_reader import FieldReader
from .joins import RelatedNames, join_tables
from .layout import describe_layout
from .policy_scores import PolicyScoreWriter
from .rule_set_scores import RuleSetScoreWriter
from .scorecard_scores import ScorecardScoreWriter
from .scores import ScoreBuilder, ScoreWriters
from .tree_scores import RegressionTreeScoreWriter, TreeScoreWriter

MAX_SIZE = 30_000  # leaves or rules; a larger model would exceed the limit on text, and is rejected earlier

_WRITERS: ScoreWriters = frozendict(
    tree=TreeScoreWriter,
    regression_tree=RegressionTreeScoreWriter,
    rule_set=RuleSetScoreWriter,
    scorecard=ScorecardScoreWriter,
    policy=PolicyScoreWriter,
    ensemble=EnsembleScoreWriter,
)


def create_score_builder(model: Model, reader: FieldReader) -> ScoreBuilder:
    return ScoreBuilder(model, reader, _WRITERS)


def _list_reserved_names(model: Model, columns: Iterable[str]) -> tuple[str, ...]:
    return (*columns, model.target.name, *(field.name for field in model.fields))


def list_added_columns(model: Model, columns: Iterable[str]) -> tuple[str, ...]:
    """Return the names of the columns that the query adds to a table that has `columns`."""
    return choose_unused_names(get_score_columns(model), _list_reserved_names(model, columns))


def to_sql(
    model: Model,
    table: str,
    dialect: str = "duckdb",
    columns: Iterable[str] = (),
    *,
    related: RelatedNames | None = None,
    as_of: date | None = None,
) -> str:
    """Return a SELECT that adds the columns of `Model.score` to a table.

    Args:
        model: The model to score with.
        table: The table's name, optionally after a schema and a dot.
        dialect: A key of `DIALECTS`.
        columns: The table's column names as the database spells them, if known. The added columns avoid them,
            and a field matches one regardless of case and padding.
        related: The database's table for each related table, by its name in the analysis, which is the default.
        as_of: The as-of date of every row. With None, each row takes it from the column that training used.

    Raises:
        DataError: The model is too large or needs `as_of`, or the dialect cannot express one of its names or values.
    """
    sql_dialect, layout = get_dialect(dialect), describe_layout(model, columns, as_of, has_joins=True)
    source, definitions = join_tables(layout, table, sql_dialect, related)
    query = Query(source, sql_dialect, _list_reserved_names(model, layout.reserved_names))
    if model.size > MAX_SIZE:
        raise create_size_error()
    scores = create_score_builder(model, FieldReader(query, layout)).create_writer(model.predictor).write_scores()
    return query.build_select(dict(zip(list_added_columns(model, layout.columns), scores, strict=True)), definitions)
