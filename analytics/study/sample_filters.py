"""Whether a sample that was drawn under row filters still stands for the rows that the settings select."""

from math import inf

from ..all_rows.stored import compute_digest
from ..errors import DataError
from ..messages import Listing
from ..tables.preparation.columns import PreparedColumns
from ..tables.settings import RowFilter
from ..tables.snapshot import SampleFilters
from .analysis import Analysis


class StaleSampleError(DataError):
    """The settings keep rows that the sample was drawn without."""


def describe_definitions(
    filters: tuple[RowFilter, ...], analysis: Analysis, columns: PreparedColumns, own_names: frozenset[str]
) -> str:
    """Return a digest of the settings that define the fields of `filters`. `own_names` need no related table.

    It holds nothing that is detected, which can differ between two samples.
    """
    preparation, recipe, derivation = analysis.preparation, analysis.recipe, columns.derivation
    names = derivation.find_dependencies(item.field for item in filters)
    formulas = [formula for formula in preparation.formulas if formula.name in names]
    sources = {field.name for field in derivation.restrict(names).sources}
    merged_names = sources | {item.field for item in filters if not item.before_merges}
    changes = [
        (
            change.kind if change.name in sources else None,  # a filter itself rejects a kind that it does not fit
            change.missing_codes,
            change.merges if change.name in merged_names else (),
        )
        for change in map(preparation.get_change, sorted(names))
    ]
    tables = [] if names <= {*own_names, *derivation.names} else [table.but(file=None) for table in recipe.all_tables]
    needs_as_of = tables or derivation.restrict(names).needs_as_of
    as_of = (recipe.as_of, recipe.as_of_column, *filter(None, [recipe.time_zone])) if needs_as_of else None
    has_dates = any(field.kind == "date" for name, field in columns.fields.items() if name in names)
    zones = [recipe.time_zone] if recipe.time_zone and has_dates else []
    return compute_digest(changes, formulas, tables, as_of, recipe.collapse is None, *zones)


def _is_subset(first: RowFilter, second: RowFilter) -> bool:
    """Return whether every value that `first` matches is matched by `second`."""
    if second.categories:
        return bool(first.categories) and set(first.categories) <= set(second.categories)
    first_range, second_range = (
        (-inf if item.low is None else item.low, inf if item.high is None else item.high) for item in (first, second)
    )
    return second_range[0] <= first_range[0] and first_range[1] <= second_range[1]


def _implies(current: RowFilter, drawn: RowFilter) -> bool:
    if (current.field, current.exclude, current.before_merges) != (drawn.field, drawn.exclude, drawn.before_merges):
        return False
    return _is_subset(drawn, current) if drawn.exclude else _is_subset(current, drawn)


def check_sample_filters(
    drawn: SampleFilters, analysis: Analysis, columns: PreparedColumns, own_names: frozenset[str]
) -> None:
    """Raise `StaleSampleError` unless the filters of `analysis` are those of `drawn`, or stricter."""
    filters = analysis.preparation.filters
    if drawn.definition_digest != describe_definitions(drawn.filters, analysis, columns, own_names) or not all(
        any(_implies(current, item) for current in filters) for item in drawn.filters
    ):
        raise StaleSampleError(
            "The sample holds only rows that passed the filters on {names}, and those filters or fields have changed. "
            "Undo the change, or draw the sample again.",
            names=Listing(item.field for item in drawn.filters),
        )
