"""Adding, editing and removing a study's formulas, so that their dependents and settings stay valid."""

from ..errors import DataError
from ..tables.formulas.binding import get_result_kind
from ..tables.formulas.derivation import check_formula_count, check_formula_names, parse_formulas
from ..tables.formulas.expression import Expression
from ..tables.formulas.parser import parse_formula
from ..tables.formulas.references import drop_formula, find_dependent_formulas
from ..tables.preparation.columns import PreparedColumns
from ..tables.preparation.formula_inputs import list_readable_kinds
from ..tables.settings import Formula
from .analysis import Analysis
from .data_steps import DataSteps
from .field_references import rename_fields
from .formula_preview import bind_to_study, prepare_valid_columns
from .preparation_edits import replace_preparation
from .target_settings import reset_outcome_settings


def _check_formula(study: DataSteps, columns: PreparedColumns, formula: Formula, old_name: str | None) -> Expression:
    """Return `formula` parsed, as a new one or in place of `old_name`. Raise `DataError` if it is invalid."""
    if not formula.name:
        raise DataError("Give the new field a name.")
    parsed = parse_formula(formula.expression, list_readable_kinds(columns, old_name))
    bind_to_study(study, columns, parsed)
    others = [other.name for other in study.analysis.preparation.formulas if other.name != old_name]
    labels = [item.label for item in study.analysis.naming.labels if item.label and item.field != old_name]
    check_formula_names([formula], [*labels, *study.table.frame.columns, *others])
    return parsed


def add_formula(study: DataSteps, name: str, expression: str) -> Analysis:
    """Return the study's analysis with a last formula `name`.

    Raises:
        DataError: The name is taken, or the formula is invalid. A `FormulaError` has the position in `expression`.
    """
    formula = Formula(name=" ".join(name.split()), expression=expression.strip())
    _check_formula(study, prepare_valid_columns(study), formula.but(expression=expression), None)
    formulas = (*study.analysis.preparation.formulas, formula)
    check_formula_count(formulas)
    return study.analysis.with_setting("preparation.formulas", formulas)


def list_dependents(study: DataSteps, name: str) -> list[str]:
    """Return the formulas that read the formula `name`, directly or through another one."""
    return find_dependent_formulas(study.analysis.preparation, name, study.table.frame.columns)


def remove_formula(study: DataSteps, name: str) -> Analysis:
    """Return the study's analysis without the formula `name`, its dependents, and every setting that names them."""
    return replace_preparation(study, drop_formula(study.analysis.preparation, name, study.table.frame.columns))


def _reset_value_settings(analysis: Analysis, name: str) -> Analysis:
    """Drop the settings that name values of the field `name`, whose type has changed."""
    preparation = analysis.preparation
    preparation = preparation.changing(name, kind=None, order=(), missing_codes=(), merges=())
    preparation = preparation.but(filters=[rule for rule in preparation.filters if rule.field != name])
    if name == analysis.partition.column:
        analysis = analysis.but(partition=analysis.partition.but(held_values=(), held_from=None))
    if name == analysis.target:
        return reset_outcome_settings(analysis).but(preparation=preparation.but(target_cuts=(), target_type=None))
    return analysis.but(preparation=preparation)


def edit_formula(study: DataSteps, name: str, new_name: str, expression: str) -> Analysis:
    """Return the study's analysis with the formula `name` as `new_name` and `expression`.

    Its dependents and settings follow the name. If it reads a later formula, it moves to the end with its dependents.

    Raises:
        DataError: As `add_formula`, or if a dependent cannot take the new result.
    """
    analysis, columns, column_names = study.analysis, prepare_valid_columns(study), list(study.table.frame.columns)
    names = [formula.name for formula in analysis.preparation.formulas]
    if name not in names:
        raise DataError("There is no formula {name}.", name=name)
    edited = Formula(name=" ".join(new_name.split()), expression=expression.strip())
    parsed = _check_formula(study, columns, edited.but(expression=expression), name)
    former, index = columns.derivation.parse_expressions(), names.index(name)
    if name in former and get_result_kind(former[name]) != get_result_kind(parsed):
        analysis = _reset_value_settings(analysis, name)
    if name not in column_names:  # otherwise the formula was invalid, and the settings are the column's
        analysis = rename_fields(analysis, {name: edited.name}, column_names)
    formulas = list(analysis.preparation.formulas)
    formulas[index] = edited
    if set(parsed.list_fields()).intersection(names[index + 1 :]):
        moved = {edited.name, *list_dependents(study, name)}
        formulas.sort(key=lambda formula: formula.name in moved)
    valid_formulas = [formula for formula in formulas if formula is edited or formula.name in former]
    parse_formulas(valid_formulas, (columns.fields[column_name] for column_name in column_names))
    return analysis.with_setting("preparation.formulas", formulas)
