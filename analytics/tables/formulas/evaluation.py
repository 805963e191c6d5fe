"""Evaluating an `Expression` over typed columns, on DuckDB."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...sql.dialects import get_dialect
from ...sql.query import Query
from ..duckdb_connection import connect_duckdb
from ..schema import list_band_names
from .compiler import FormulaCompiler, SqlValue
from .expression import Expression, ValueType

# Opening a database takes longer than most queries. It holds no table: each cursor registers its own.
_get_database = cache(connect_duckdb)


def evaluate_expression(expression: Expression, columns: Mapping[str, pd.Series], index: pd.Index) -> pd.Series:
    """Return the value of `expression` for each row.

    Args:
        expression: A result of `parse_formula` or `parse_condition`.
        columns: A numeric, datetime, text or categorical column for each field that it reads.
        index: The index of the columns, and of the result.

    Returns:
        Floats, timestamps, or categories: ordered for BAND. A condition gives booleans, False where it is unknown.
    """
    types = {str(node.value): node.type for node in expression.iter_nodes() if node.operator == "field"}
    name = next(iter(types), "")
    if len(types) == 1 and columns[name].dtype == "category" and len(columns[name].cat.categories) < len(index) / 2:
        codes, distinct = pd.factorize(columns[name], use_na_sentinel=False)  # each category is evaluated once
        return _run_query(expression, types, {name: pd.Series(distinct)}, len(distinct)).take(codes).set_axis(index)
    return _run_query(expression, types, columns, len(index)).set_axis(index)


def _run_query(
    expression: Expression, types: Mapping[str, ValueType], columns: Mapping[str, pd.Series], row_count: int
) -> pd.Series:
    arrays = {"position": pa.nulls(row_count, pa.bool_())}  # gives a constant formula its rows
    fields = {}
    for number, (name, value_type) in enumerate(types.items()):
        arrays[f"c{number}"] = pa.array(columns[name], from_pandas=True)
        sql_type = {"number": "DOUBLE", "date": "TIMESTAMP", "text": "TEXT"}[value_type]
        fields[name] = SqlValue(f"CAST(t.c{number} AS {sql_type})", 0)
    query = Query("source", get_dialect("duckdb"), arrays)
    result = FormulaCompiler(query, fields).compile_expression(expression).text
    with _get_database().cursor() as connection:
        connection.register("source", pa.table(arrays))
        values = connection.sql(f"SELECT result FROM ({query.build_select({'result': result})})").to_arrow_table()[0]
    return _to_series(values, expression)


def _to_series(values: pa.ChunkedArray, expression: Expression) -> pd.Series:
    match expression.type:
        case "boolean":
            return values.fill_null(False).to_pandas()
        case "number":
            numbers = values.to_numpy() + 0.0  # -0.0 becomes 0.0
            return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan))
        case "date":
            return values.to_pandas()
    if is_band := expression.operator == "BAND":
        names = pa.array(list_band_names([float(cut.value or 0) for cut in expression.arguments[1:]]))
    else:
        names = pc.unique(values).drop_null().sort()
    codes = pc.index_in(values, names).fill_null(-1).to_numpy()
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"), is_band, validate=False))
