"""`Derivation`: formulas with all that they need to give the same values on a new table, in SQL and in PMML."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from typing import Self

import pandas as pd

from ...core.frozen import Frozen
from ...errors import DataError
from ...messages import Message
from ..provenance import drop_provenance
from ..schema import Field
from ..settings import MAX_FORMULAS, FieldChange, Formula
from ..values.alignment import align_column, normalize_name, require_columns
from .binding import (
    InvalidFormulaError,
    attribute_errors,
    bind_expression,
    create_as_of_node,
    get_result_kind,
    parse_named_formula,
    uses_as_of,
)
from .expression import Expression
from .sources import read_source
lazy from .evaluation import evaluate_expression

MAX_NAME_LENGTH = 100
MAX_DERIVED_FIELDS = 2 * MAX_FORMULAS  # a deployed policy adds a formula per rule


def check_formula_count(formulas: Sequence[Formula], limit: int = MAX_FORMULAS) -> None:
    if (count := len(formulas)) > limit:
        raise DataError("There can be at most {limit} formulas; got {count:,}.", limit=limit, count=count)


def check_formula_names(formulas: Sequence[Formula], column_names: Iterable[str]) -> None:
    """Raise `DataError` unless each of `formulas` has a name that none of `column_names` or of the others has."""
    used_names = {normalize_name(name): name for name in column_names} if formulas else {}
    for name in (formula.name for formula in formulas):
        if not (0 < len(name) <= MAX_NAME_LENGTH and name == name.strip() and name.replace("　", " ").isprintable()):
            reason = Message(
                "Its name must be one line of 1 to {limit} characters, with no space at either end.",
                limit=MAX_NAME_LENGTH,
            )
            raise InvalidFormulaError(name, reason)
        if (other := used_names.get(normalize_name(name))) is not None:
            raise InvalidFormulaError(
                name, Message("There is a field {name} already. Choose another name.", name=other)
            )
        used_names[normalize_name(name)] = name


def parse_formulas(formulas: Sequence[Formula], fields: Iterable[Field]) -> frozendict[str, Expression]:
    """Return each of `formulas` by name. It may read `fields` and the earlier formulas."""
    kinds, expressions = {field.name: field.kind for field in fields}, {}
    check_formula_count(formulas, MAX_DERIVED_FIELDS)
    check_formula_names(formulas, kinds)
    for formula in formulas:
        expressions[formula.name] = parse_named_formula(formula, frozendict(kinds))
        kinds[formula.name] = get_result_kind(expressions[formula.name])
    return frozendict(expressions)


_parse_cached = lru_cache(maxsize=32)(parse_formulas)


def append_columns(frame: pd.DataFrame, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Return `frame` with `columns`, in place of any whose names match theirs."""
    if not columns:
        return frame
    names = set(map(normalize_name, columns))
    kept = frame.drop(columns=[name for name in frame.columns if normalize_name(name) in names])
    result = pd.concat([kept, pd.DataFrame(dict(columns), frame.index, copy=False)], axis=1)
    result.attrs = drop_provenance(frame.attrs, columns)
    return result


class Derivation(Frozen):
    """Formulas in the order of evaluation, and how their inputs are read. It is false if it has no formula."""

    formulas: tuple[Formula, ...] = ()
    sources: tuple[Field, ...] = ()  # the table's columns that they read, before merges; see `read_source`
    changes: tuple[FieldChange, ...] = ()  # the merges that comparisons name, and missing codes of formulas' results
    as_of: date | None = None  # the value of AS_OF(), unless that is
    as_of_column: str | None = None  # this one of `sources`

    def __bool__(self) -> bool:
        return bool(self.formulas)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(formula.name for formula in self.formulas)

    def parse_expressions(self) -> frozendict[str, Expression]:
        """Return each formula as it is written, by name. Raise `DataError` that names an invalid one."""
        return _parse_cached(self.formulas, self.sources)

    @property
    def needs_as_of(self) -> bool:
        return any(map(uses_as_of, self.parse_expressions().values()))

    def build_expression(self, name: str) -> Expression:
        """Return the formula `name` ready to evaluate or compile: with `changes` and the as-of date written into it.

        A "field" node names one of `sources`, as `read_source` gives it, or an earlier formula's unchanged result.
        """
        expression, changes = self.parse_expressions()[name], {change.name: change for change in self.changes}
        with attribute_errors(name):
            return bind_expression(
                expression, changes, create_as_of_node(self.as_of_column or self.as_of, self.sources)
            )

    def with_as_of(self, as_of: date | Field) -> Self:
        """Return a copy in which AS_OF() is the date `as_of`, or that date column, which becomes a source."""
        if isinstance(as_of, date):
            return self.but(as_of=as_of, as_of_column=None).restrict(self.names)
        sources = {field.name: field for field in (as_of, *self.sources)}
        return self.but(as_of=None, as_of_column=as_of.name, sources=tuple(sources.values())).restrict(self.names)

    def find_dependencies(self, names: Iterable[str]) -> set[str]:
        """Return `names`, and every formula and column that they read, directly or through another formula."""
        found = set(names)
        for name, expression in reversed(self.parse_expressions().items()):
            found.update(expression.list_fields() if name in found else ())
        return found

    def find_dependents(self, names: Iterable[str]) -> set[str]:
        """Return `names`, and every formula that reads one, directly or through another formula."""
        found = set(names)
        for name, expression in self.parse_expressions().items():
            found.update(() if found.isdisjoint(expression.list_fields()) else [name])
        return found

    def restrict(self, names: Iterable[str]) -> Self:
        """Return what is needed to compute the fields `names`. A name that is no formula needs nothing."""
        needed = self.find_dependencies(set(names).intersection(self.names))
        expressions = [expression for name, expression in self.parse_expressions().items() if name in needed]
        read_names = {name for expression in expressions for name in expression.list_fields()}
        texts = {node.value for expression in expressions for node in expression.iter_nodes() if node.is_constant}
        changes = [
            change.but(merges=[pair for pair in change.merges if pair[1] in texts])
            for change in self.changes
            if change.name in read_names
        ]
        needs_as_of = any(map(uses_as_of, expressions))
        as_of_column = self.as_of_column if needs_as_of else None
        return self.but(
            formulas=[formula for formula in self.formulas if formula.name in needed],
            sources=[field for field in self.sources if field.name in read_names or field.name == as_of_column],
            changes=[change for change in changes if change.merges or change.missing_codes],
            as_of=self.as_of if needs_as_of else None,
            as_of_column=as_of_column,
        )

    def compute_columns(self, frame: pd.DataFrame) -> dict[str, pd.Series]:
        """Return each formula's result on the raw `frame`, whose columns are matched to `sources` by name."""
        matches = require_columns(frame.columns, (field.name for field in self.sources))
        columns = {
            field.name: read_source(align_column(frame[matches[field.name]], field), field) for field in self.sources
        }
        for name in self.names:
            columns[name] = evaluate_expression(self.build_expression(name), columns, frame.index).rename(name)
        return {name: columns[name] for name in self.names}

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the raw `frame` with a column per formula, which replaces any column of that name."""
        return append_columns(frame, self.compute_columns(frame))
