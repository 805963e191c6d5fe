"""The recipe: how related tables and formulas build the study's table."""

from collections.abc import Iterable, Mapping

from ...messages import Listing, _
from ...tables.related.reports import JoinReport
from .. import recipe_text
from ..blocks import Block, Column, Grid, Text
from ..numbers import format_percent
from ..privacy import format_formula
from ..verdict import join_sentences
lazy from ...study.study import Study


def define_table_fields(study: Study) -> dict[str, str]:
    """Return the definition of each field that a related table adds, by name."""
    tables = study.recipe_plan.all_tables
    definitions = {field.name: recipe_text.describe_summary(table, field) for table in tables for field in table.fields}
    if (activity := recipe_text.describe_activity_target(study.analysis.recipe)) and study.recipe_target:
        definitions[study.recipe_target] = activity
    return definitions


def define_new_fields(study: Study) -> dict[str, str]:
    """Return `define_table_fields`, and the text of each formula without its private constants."""
    formulas = study.columns.derivation.formulas
    return define_table_fields(study) | {formula.name: format_formula(study, formula) for formula in formulas}


def list_used_fields(study: Study, names: Iterable[str]) -> list[str]:
    """Return those of `names` that the model tests, then those that it reads through a formula."""
    tested = [study.model.fields[index].name for index in study.model.list_tested_fields()]
    needed = study.columns.derivation.find_dependencies(tested)
    return sorted((name for name in names if name in needed), key=lambda name: name not in tested)


def describe_usage(study: Study) -> str:
    """Return how many new fields the model uses; an empty string if there is none besides the target."""
    names = {*study.recipe_plan.field_names, *study.columns.derivation.names} - {study.target}
    if not names:
        return ""
    used_count = len(list_used_fields(study, names))
    return _("The model uses {used:,} of the {count:,} new {count:field|fields}.", used=used_count, count=len(names))


def _build_conclusion(study: Study) -> Text:
    table_count, formula_count = len(study.analysis.recipe.tables) + 1, len(study.columns.derivation.formulas)
    sources = _("{count:,} {count:table|tables}", count=table_count)
    if formula_count:
        sources = _("{tables} and {count:,} {count:formula|formulas}", tables=sources, count=formula_count)
    text = _("The study's table is built from {sources}.", sources=sources)
    return Text(text=join_sentences(text, describe_usage(study)), style="lead")


def _describe_dating(report: JoinReport) -> str | None:
    if report.relation == "append" or not report.date_column:
        return None
    if report.relation != "summary" or not report.windows:
        return report.date_column
    periods = Listing(recipe_text.format_period(window, report.time_unit) for window in report.windows)
    return _("{column}; windows of {periods}", column=report.date_column, periods=periods)


def _build_table_grid(reports: tuple[JoinReport, ...]) -> Grid:
    joins = [None if report.relation == "append" or report.is_collapse else report for report in reports]
    match_help = _("The share of this table's rows whose key is in the main table.")
    coverage_help = _("The share of the main table's rows whose key is in this table.")
    return Grid.from_columns(
        [
            (Column(label=_("Table")), [report.name for report in reports]),
            (Column(label=_("How it is used")), [*map(recipe_text.describe_relation, reports)]),
            (Column(label=_("Dated by")), [*map(_describe_dating, reports)]),
            (Column(label=_("Rows in the file"), format="integer"), [report.row_count for report in reports]),
            (
                Column(label=_("Match rate"), format="percent", help=match_help),
                [join and join.match_rate for join in joins],
            ),
            (
                Column(label=_("Main rows found"), format="percent", help=coverage_help),
                [join and join.coverage for join in joins],
            ),
        ],
        _("Related tables"),
    )


def _build_table_blocks(reports: tuple[JoinReport, ...]) -> list[Block]:
    notes = [
        Text(text=_("{title}: {value}", title=report.name, value=note.text), style=note.style)
        for report in reports
        for note in (
            *recipe_text.list_join_notes(report),
            *(Text(text=str(note), style="note") for note in report.notes),
        )
    ]
    return [_build_table_grid(reports), *notes] if reports else []


def build_definition_grid(study: Study, definitions: Mapping[str, str], names: list[str], title: str = "") -> Grid:
    labels = [study.terms.get_label(name) for name in names]
    shown = [name if label == name else f"{label} ({name})" for name, label in zip(names, labels, strict=True)]
    columns = [
        (Column(label=_("Field"), wide=True), shown),
        (Column(label=_("Definition"), wide=True), [definitions[name] for name in names]),
    ]
    return Grid.from_columns(columns, title)


def build_blocks(study: Study) -> list[Block]:
    """Return the recipe's blocks; none for a single table without formulas."""
    recipe, definitions = study.analysis.recipe, define_new_fields(study)
    if recipe.is_empty and not definitions:
        return []
    target_definition, used = definitions.pop(study.target, None), list_used_fields(study, definitions)
    sentences = [
        recipe_text.describe_as_of(recipe, study.join_reports),
        target_definition
        and _("The target, {name}, is defined as: {text}", name=study.terms.target_label, text=target_definition),
    ]
    groups = {
        _("New fields that the model uses"): used,
        _("New fields that the model does not use"): [name for name in definitions if name not in used],
    }
    return [
        _build_conclusion(study),
        *(Text(text=sentence) for sentence in sentences if sentence),
        *_build_table_blocks(study.join_reports),
        *(build_definition_grid(study, definitions, names, title) for title, names in groups.items() if names),
    ]


def describe_tables(study: Study) -> str:
    """Return each related table with its key and match rate, on one line."""
    phrases = []
    for report in study.join_reports:
        phrase = _("{title}: {value}", title=report.name, value=recipe_text.describe_relation(report))
        if report.relation != "append" and not report.is_collapse and report.match_rate is not None:
            phrase = _("{text}, match rate {rate}", text=phrase, rate=format_percent(report.match_rate))
        phrases.append(phrase)
    return _("; ").join(phrases)
