"""What a formula would give, on a sample of the rows, before it is added."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..messages import Message
from ..tables.formulas.binding import InvalidFormulaError, get_result_kind
from ..tables.formulas.evaluation import evaluate_expression
from ..tables.formulas.expression import Expression
from ..tables.formulas.parser import parse_formula
from ..tables.formulas.references import drop_formula
from ..tables.formulas.sources import read_source
from ..tables.kinds import Kind
from ..tables.preparation.columns import PreparedColumns
from ..tables.preparation.formula_checks import list_formula_warnings
from ..tables.preparation.formula_inputs import bind_to_columns, list_readable_kinds
from .data_steps import DataSteps

MAX_EVALUATED_ROWS = 50_000
SHOWN_ROWS = 8


class FormulaPreview(NamedTuple):
    kind: Kind
    inputs: pd.DataFrame  # the fields that the formula reads, in a few rows; indexed by the row in the table
    results: pd.Series  # of the same rows
    row_count: int  # of the rows evaluated
    missing_count: int  # among those
    is_sampled: bool  # the table has more rows
    warnings: tuple[Message, ...]


def prepare_valid_columns(study: DataSteps) -> PreparedColumns:
    """Return `study.columns`, without any invalid formula and its dependents, so that it can be corrected."""
    while True:
        try:
            return study.columns
        except InvalidFormulaError as error:
            preparation = drop_formula(study.analysis.preparation, error.name, study.table.frame.columns)
            study = study.under(study.analysis.but(preparation=preparation))


def get_readable_kinds(study: DataSteps, name: str | None = None) -> dict[str, Kind]:
    """Return the kind of each field that a new formula may read, or the formula `name` if it is edited."""
    return list_readable_kinds(prepare_valid_columns(study), name)


def bind_to_study(study: DataSteps, columns: PreparedColumns, expression: Expression) -> Expression:
    """Return `expression` with the study's merges, missing codes and as-of date, as a `Derivation` would."""
    recipe = study.analysis.recipe
    return bind_to_columns(expression, columns, recipe.as_of_column or recipe.as_of)


def _read_sample(columns: PreparedColumns, name: str, rows: np.ndarray) -> pd.Series:
    if name in columns.derivation.names:
        return columns.raw[name].take(rows)
    column = columns.get_source(name).take(rows)
    return column if name in columns.merged else read_source(column, columns.fields[name])


def _choose_shown_rows(results: pd.Series) -> np.ndarray:
    """Return the indices of the first distinct results, and of a missing one, so that a rare flag shows too."""
    ranked = np.concatenate(
        [np.flatnonzero(results.isna())[:1], np.flatnonzero(~results.duplicated())[:SHOWN_ROWS], np.arange(SHOWN_ROWS)]
    )
    return np.sort(pd.unique(ranked[ranked < len(results)])[:SHOWN_ROWS])


def preview_formula(study: DataSteps, expression: str, name: str | None = None) -> FormulaPreview:
    """Evaluate `expression` as a new formula, or as the new text of the formula `name`.

    Raises:
        DataError: It cannot be computed. A `FormulaError` has the position in `expression`.
    """
    columns = prepare_valid_columns(study)
    parsed = parse_formula(expression, list_readable_kinds(columns, name))
    bound, table_rows = bind_to_study(study, columns, parsed), len(columns.frame)
    rows = np.arange(table_rows)
    if table_rows > MAX_EVALUATED_ROWS:  # not at even steps, which could match a period of the rows
        rows = np.sort(np.random.default_rng(0).choice(table_rows, MAX_EVALUATED_ROWS, replace=False))
    inputs = {name: _read_sample(columns, name, rows) for name in bound.list_fields()}
    results = evaluate_expression(bound, inputs, index := columns.frame.index[rows])
    shown = _choose_shown_rows(results)
    return FormulaPreview(
        kind=get_result_kind(parsed),
        inputs=pd.DataFrame({name: column.take(shown) for name, column in inputs.items()}, index[shown]),
        results=results.take(shown),
        row_count=len(rows),
        missing_count=int(results.isna().sum()),
        is_sampled=len(rows) < table_rows,
        warnings=tuple(list_formula_warnings(parsed, results, columns)),
    )
