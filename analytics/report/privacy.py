"""Redaction of private fields' values from reports, links and model files, and consent to showing them."""

from ..errors import DataError
from ..messages import Listing
from ..study.analysis import Analysis
from ..tables.settings import Formula
from .policy_privacy import redact_policies
lazy from ..study.study import Study
lazy from ..tables.formulas.derivation import Derivation
lazy from ..tables.formulas.redaction import find_private_constants, mask_private_constants


def format_formula(study: Study, formula: Formula) -> str:
    """Return the text of `formula`, without the constants that may be values of a private field."""
    expression = study.columns.derivation.parse_expressions()[formula.name]
    return mask_private_constants(formula, expression, study.private_fields)


def _find_quoted_fields(derivation: Derivation, private_fields: frozenset[str]) -> set[str]:
    """Return the fields whose values `derivation` may hold: in a constant, or in how it reads a column."""
    names = {change.name for change in derivation.changes}
    names |= {field.name for field in derivation.sources if field.index_labels() or field.specification.value_labels}
    for formula, expression in zip(derivation.formulas, derivation.parse_expressions().values(), strict=True):
        if find_private_constants(formula, expression, private_fields):
            names |= {formula.name, *expression.list_fields()}
    return names


def list_exposed_fields(study: Study) -> list[str]:
    """Return the private fields whose values the results must show: those that the model tests or predicts.

    For `study.with_policy_deployed()`, they are those whose values the policy's model file holds.
    """
    if study.deploys_policy:
        quoted_names = _find_quoted_fields(study.deployed_model.derivation, study.private_fields)
        return sorted(study.private_fields & {study.target, *quoted_names})
    analysis, model = study.analysis, study.model
    names = {model.fields[index].name for index in model.list_tested_fields()}
    names |= {study.target, *_find_quoted_fields(study.columns.derivation.restrict(names), study.private_fields)}
    if not model.scorecard:  # a rule set is shown with the tree that it came from
        names |= {model.fields[index].name for index in study.tree.field[study.tree.child_count > 0]}
    names |= {part.field for edit in analysis.edits for part in edit.place + edit.branches}
    if analysis.partition.scheme == "column" and analysis.partition.column:
        names.add(analysis.partition.column)
    return sorted(study.private_fields & names)


def describe_exposure(names: list[str]) -> DataError:
    return DataError(
        "The study uses fields whose values could identify customers, so its results would show those values: {names}. "
        "Stop using these fields, or consent to showing them (--show-values on the command line).",
        names=Listing(names),
    )


def require_consent(study: Study) -> None:
    """Raise `DataError` if the results would show values to which the user has not consented."""
    if names := [name for name in list_exposed_fields(study) if name not in study.analysis.disclosed_fields]:
        raise describe_exposure(names)


def grant_consent(study: Study) -> Study:
    """Return `study` with consent to showing the values of its exposed fields."""
    return study.under(study.analysis.but(disclosed_fields=list_exposed_fields(study)))


def find_absent_fields(study: Study) -> set[str]:
    """Return the columns that a preparation step names but the table lacks, whose privacy is unknown."""
    preparation = study.analysis.preparation
    names = {*(rule.field for rule in preparation.filters), *(change.name for change in preparation.changes)}
    return names - study.columns.fields.keys()


def redact_settings(study: Study) -> Analysis:
    """Return the settings without any that names a value of a private field, unless the results show that field."""
    analysis = study.analysis
    redacted_fields = study.private_fields - set(analysis.disclosed_fields).intersection(list_exposed_fields(study))
    derivation = study.columns.derivation
    omitted_formulas = derivation.find_dependents(
        formula.name
        for formula in derivation.formulas
        if find_private_constants(formula, derivation.parse_expressions()[formula.name], redacted_fields)
    )
    redacted_fields |= find_absent_fields(study) | omitted_formulas
    shown_fields = study.columns.fields.keys() - redacted_fields
    preparation = analysis.preparation.but(
        formulas=[formula for formula in derivation.formulas if formula.name not in omitted_formulas],
        filters=[
            rule
            for rule in analysis.preparation.filters
            if rule.field not in redacted_fields or (not rule.categories and rule.low is None and rule.high is None)
            if rule.field not in omitted_formulas
        ],
        changes=[
            change.but(order=(), missing_codes=(), merges=()) if change.name in redacted_fields else change
            for change in analysis.preparation.changes
        ],
    )
    partition = analysis.partition
    return analysis.but(
        preparation=preparation,
        all_rows=(),  # a lapsed count may hold the range of a field that has since become private
        bins=analysis.bins.but(fields=[bins for bins in analysis.bins.fields if bins.field not in redacted_fields]),
        policy=redact_policies(study),
        naming=analysis.naming.but(events=[name for name in analysis.naming.events if name.target in shown_fields]),
        partition=partition.but(held_values=(), held_from=None) if partition.column in redacted_fields else partition,
        rule_notes=[
            note for note in analysis.rule_notes if redacted_fields.isdisjoint(part.field for part in note.place)
        ],
    )
