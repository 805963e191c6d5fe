"""The queries that select raw rows by their prepared values: those that pass the filters, or are of a rare class."""

from collections.abc import Mapping, Sequence

from ..databases.hashing import select_with_hash
from ..sql.expressions import build_conjunction
from ..tables.settings import RowFilter
from ..tables.snapshot import HASH_COLUMN
from .query import ROWS, RowsQuery, build_flag
from .source import RowSource

CLASS_COLUMN = "ponkan_class_"


def _select_columns(query: RowsQuery, columns: Sequence[str], tested: Mapping[str, str], rest: str) -> str:
    """Return a SELECT of the raw `columns` and of the hash. `rest` can read `tested` too."""
    quote = query.dialect.quote_identifier
    values = {f"c{index}_": query.read_column(name) for index, name in enumerate(columns)}
    results = [*(f"{value} AS {quote(name)}" for value, name in zip(values, columns, strict=True)), HASH_COLUMN]
    values |= {HASH_COLUMN: query.define_hash(), **tested}
    return query.build_aggregate(values, f"SELECT {', '.join(results)}{rest}")


def select_passing_rows(source: RowSource, filters: Sequence[RowFilter], hash_limit: int) -> str:
    """Return a SELECT of the raw rows that pass `filters` and whose hash is below `hash_limit`, with the hash.

    A collapsed table gives every row of each customer that passes. `source` must have no selection.
    """
    query = RowsQuery(source)
    tested = {"passes_": build_flag(build_conjunction(map(query.build_filter_test, filters)))}
    rest = f" FROM {ROWS} WHERE passes_ = 1 AND {HASH_COLUMN} < {hash_limit}"
    if source.plan.collapse is None:
        return _select_columns(query, source.origin.columns, tested, rest)
    hashes = _select_columns(query, (), tested, rest)
    return f"SELECT * FROM ({select_with_hash(source.origin)}) s WHERE {HASH_COLUMN} IN (SELECT * FROM ({hashes}) h)"


def select_rare_rows(source: RowSource, names: Sequence[str], hash_limits: Mapping[int, int], max_rows: int) -> str:
    """Return a SELECT of the prepared rows beyond the sample whose hash is below the limit of their class.

    It has the fields `names` as they are before preparation, the hash and `CLASS_COLUMN`, and the lowest hashes.
    """
    query = RowsQuery(source)
    tests = " OR ".join(f"{CLASS_COLUMN} = {label} AND {HASH_COLUMN} < {limit}" for label, limit in hash_limits.items())
    rest = (
        f", {CLASS_COLUMN} FROM {ROWS} WHERE {HASH_COLUMN} >= {source.origin.hash_limit} AND ({tests}) "
        f"ORDER BY {HASH_COLUMN} LIMIT {max_rows}"
    )
    return _select_columns(query, names, {CLASS_COLUMN: query.define_target()}, rest)
