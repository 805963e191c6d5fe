"""The formula step of `prepare`, and the roles of the fields that formulas tie to the target."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial

import pandas as pd

from ...core.progress import get_progress
from ...messages import Listing, Message
from ..formulas.binding import get_result_kind, uses_as_of
from ..formulas.derivation import Derivation, check_formula_count, parse_formulas
from ..formulas.expression import Expression
from ..formulas.sources import read_source
from ..inference.privacy import is_private_column
from ..kinds import Kind
from ..provenance import get_specification
from ..schema import Field
from ..settings import FieldChange, Preparation, Role
from ..values.coercion import trim_labels
from ..values.texts import find_missing_words
from .column_cache import ColumnCache
from .columns import PreparedField
lazy from ..formulas.evaluation import evaluate_expression

type FieldPreparer = Callable[[pd.Series, object, Kind | None], PreparedField]


@dataclass(frozen=True, eq=False)
class _FormulaInput:
    """A column that formulas read. As part of a cache key, it is compared by identity."""

    values: pd.Series


def build_source_field(prepared: PreparedField) -> Field:
    """Return how formulas read a column: before its merges and order, and without its values if they are private."""
    field, merged = prepared.field, prepared.merged
    if not field.is_categorical:
        return field
    if merged is None:
        return field.but(specification=get_specification(prepared.raw))
    categories = merged.source.cat.categories
    if prepared.role == "id" or is_private_column(merged.source, is_categorical=True):
        categories = categories[find_missing_words(trim_labels(categories))]  # "none" must stay a value
    return field.but(kind="category", categories=tuple(categories.tolist()), merges=())


def _read_input(prepared: PreparedField, field: Field) -> _FormulaInput:
    return _FormulaInput(read_source(prepared.merged.source if prepared.merged else prepared.column, field))


def _compute_formula(
    name: str, expression: Expression, inputs: Mapping[str, _FormulaInput], index: pd.Index
) -> _FormulaInput:
    get_progress().report(Message("Computing {name}", name=name))
    return _FormulaInput(evaluate_expression(expression, {key: item.values for key, item in inputs.items()}, index))


def derive_fields(
    columns: Mapping[str, PreparedField],
    preparation: Preparation,
    as_of: date | str | None,
    index: pd.Index,
    prepare_field: FieldPreparer,
    cache: ColumnCache,
) -> tuple[dict[str, PreparedField], Derivation]:
    """Compute and prepare each formula of `preparation` from the table's `columns`."""
    if not preparation.formulas:
        return {}, Derivation()
    check_formula_count(preparation.formulas)
    parsed = parse_formulas(preparation.formulas, (column.field for column in columns.values()))
    read_names = {name for expression in parsed.values() for name in expression.list_fields()}
    as_of_column = as_of if isinstance(as_of, str) and any(map(uses_as_of, parsed.values())) else None
    sources = {
        name: cache.get(("source", column), partial(build_source_field, column))
        for name, column in columns.items()
        if name in read_names or name == as_of_column
    }
    inputs = {
        name: cache.get(("input", field), partial(_read_input, columns[name], field)) for name, field in sources.items()
    }
    derivation = Derivation(
        formulas=preparation.formulas,
        sources=tuple(sources.values()),
        changes=tuple(FieldChange(name=name, merges=columns[name].field.merges) for name in sources),
        as_of=as_of if isinstance(as_of, date) else None,
        as_of_column=as_of_column,
    )
    derived = {}
    for name in parsed:
        expression = derivation.build_expression(name)
        used = {field_name: inputs[field_name] for field_name in expression.list_fields()}
        compute = partial(_compute_formula, name, expression, used, index)
        inputs[name] = result = cache.get(("formula", expression, *used.values()), compute)
        derived[name] = prepare_field(result.values.rename(name), result, get_result_kind(expression))
        field = derived[name].field
        if field.missing_codes or field.merges:
            change = FieldChange(name=name, missing_codes=field.missing_codes, merges=field.merges)
            derivation = derivation.but(changes=(*derivation.changes, change))
    return derived, derivation.restrict(parsed)


def find_leaking_fields(
    derivation: Derivation,
    target: str | None,
    outcome_fields: Collection[str],
    roles: Mapping[str, Role],
    preparation: Preparation,
    notes: list[Message],
) -> frozenset[str]:
    """Return the inputs among `roles` that would give `target` away, and append messages about them to `notes`.

    Whatever their role, these are `outcome_fields`, and the formulas that use those or the target. If the target is a
    formula, they are also its sources and their formulas, unless `preparation` sets their role.
    """
    targets = [] if target is None else [target]
    inputs = [name for name, role in roles.items() if role == "input" and name != target]
    dependents, outcomes = derivation.find_dependents(targets), derivation.find_dependents(outcome_fields)
    relatives = derivation.find_dependents(derivation.find_dependencies(targets)) - dependents - outcomes
    if forbidden := [name for name in inputs if name in dependents]:
        notes.append(
            Message("Computed from the target, and so not used to predict: {names}.", names=Listing(forbidden))
        )
    if later := [name for name in inputs if name in outcomes - dependents]:
        notes.append(
            Message("Known only after the as-of date, and so not used to predict: {names}.", names=Listing(later))
        )
    if excluded := [name for name in inputs if name in relatives and not preparation.get_change(name).role]:
        notes.append(
            Message(
                "Not used to predict, since the target is computed from the same data: {names}.",
                names=Listing(excluded),
            )
        )
    return frozenset(forbidden + later + excluded)
