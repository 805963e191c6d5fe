"""From the options --related, --as-of, --time-zone, --collapse, --inactive and --formula to a recipe and its files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import DataError
from ..messages import Listing, _
from ..tables.new_data.files import GivenFile, parse_as_of
from ..tables.related.settings import ActivityTarget, Recipe, RelatedTable
from ..tables.settings import ReadOptions
from .related_option import RelatedOption, parse_related
lazy from ..report import recipe_text
lazy from ..report.new_tables import describe_join
lazy from ..study import formula_edits
lazy from ..study.study import Study
lazy from ..study.target_settings import replace_target
lazy from ..tables.formulas.binding import InvalidFormulaError
lazy from ..tables.formulas.expression import FormulaError
lazy from ..tables.new_data.matching import compare_names
lazy from ..tables.related import edits
lazy from ..tables.zone_rules import check_time_zone

_SHARED_READING_OPTIONS = ("encoding", "decimal", "date_order")  # these apply to every file
_FORMULA = re.compile(r'\s*(?:"(?P<quoted>[^"]+)"\s*|(?P<plain>[^=＝]+))[=＝](?P<expression>.*)', re.DOTALL)


def override_reading(reading: ReadOptions, sheet: str | None, options: Mapping[str, Any]) -> ReadOptions:
    values = {name: options[name] for name in _SHARED_READING_OPTIONS} | {"sheet": sheet}
    return reading.but(**{name: value for name, value in values.items() if value is not None})


def _find_table(tables: Sequence[RelatedTable], option: RelatedOption) -> RelatedTable | None:
    """Return the one of `tables` that `option` names, or whose name or file's name is most like its own."""
    if option.table:
        return next((table for table in tables if table.name.casefold() == option.table.casefold()), None)
    name = option.sheet or option.path.name
    ranks = [
        max(compare_names(table.name, name), compare_names(edits.derive_table_name(table.file), name))
        if table.file
        else 0
        for table in tables
    ]
    best = [table for table, rank in zip(tables, ranks, strict=True) if rank and rank == max(ranks)]
    return best[0] if len({table.file for table in best}) == 1 else None


def list_scoring_files(texts: Iterable[str] | None, recipe: Recipe, options: Mapping[str, Any]) -> list[GivenFile]:
    """Return the files of --related. Each is read as its table in `recipe` is, if the settings have one."""
    files = []
    for option in map(parse_related, texts or ()):
        table = _find_table(recipe.tables, option)
        reading = table.reading.but(sheet=None) if table else ReadOptions()
        files.append(GivenFile(option.path, option.table, override_reading(reading, option.sheet, options)))
    return files


def _attach_files(study: Study, options: Mapping[str, Any], files: Iterable[str]) -> tuple[Recipe, dict[str, Path]]:
    """Give each file of --related to the table of `study` that lacks it, or else add it as a new table."""
    recipe, attachments = study.analysis.recipe, {key: Path(path) for key, path in study.attachments.items()}
    stored, unmatched = recipe.tables, []

    def list_waiting_tables() -> list[RelatedTable]:
        return [table for table in stored if table.file and table.file not in attachments]

    def attach_file(table: RelatedTable, option: RelatedOption) -> Recipe:
        attachments[str(table.file)] = option.path
        return edits.change_table(recipe, table.name, reading=override_reading(table.reading, option.sheet, options))

    for option in sorted(map(parse_related, files), key=lambda item: bool(stored and not item.table)):
        if table := _find_table(list_waiting_tables(), option):
            recipe = attach_file(table, option)
        else:
            unmatched.append(option)
    if waiting := list_waiting_tables():
        if len({table.file for table in waiting}) > 1 or len(unmatched) != 1 or unmatched[0].table:
            raise DataError(
                "The settings use related tables that have no file: {names}. Give each as in --related {name}=FILE.",
                names=Listing(table.name for table in waiting),
                name=waiting[0].name,
            )
        recipe = attach_file(waiting[0], unmatched.pop())
    for option in unmatched:
        key = option.path.name if attachments.get(option.path.name, option.path) == option.path else str(option.path)
        attachments[key] = option.path
        recipe = edits.add_table(recipe, option.path.name, key, override_reading(ReadOptions(), option.sheet, options))
        recipe = name_last_table(recipe, option.table) if option.table else recipe
    return recipe, attachments


def name_last_table(recipe: Recipe, name: str) -> Recipe:
    """A name that is given twice appends the second file to the first."""
    last = recipe.tables[-1].name
    if any(table.name == name for table in recipe.tables[:-1]):
        return edits.change_table(recipe, last, relation="append", append_to=name)
    return edits.change_table(recipe, last, name=name)


def _parse_activity(recipe: Recipe, text: str) -> ActivityTarget:
    name, _separator, days = (part.strip() for part in text.rpartition("="))
    if not (name and days.isdecimal()):
        raise DataError("--inactive must be a table and a number of days, such as usage=90; got {value}.", value=text)
    return ActivityTarget.from_values(table=edits.get_table(recipe, name).name, days=int(days))


def apply_recipe_options(study: Study, options: Mapping[str, Any], files: Iterable[str]) -> Study:
    """Return `study` with the recipe that `options` describe. `files` are values of --related."""
    analysis, (recipe, attachments) = study.analysis, _attach_files(study, options, files)
    if options["collapse"] is not None:
        recipe = edits.set_collapse(recipe, options["collapse"])
    if text := options["as_of"]:
        is_date = re.fullmatch(r"[\d\W年月日]+", text)
        recipe = recipe.but(as_of=parse_as_of(text), as_of_column=None) if is_date else recipe.but(as_of_column=text)
    if options["time_zone"]:
        check_time_zone(options["time_zone"])
        recipe = recipe.but(time_zone=options["time_zone"])
    if options["inactive"]:
        recipe = recipe.but(activity_target=_parse_activity(recipe, options["inactive"]))
        if options["target"] is None and recipe.activity_target != analysis.recipe.activity_target:
            analysis = replace_target(analysis, None)
    return replace(study, analysis=analysis.but(recipe=recipe), attachments=attachments)


def add_formulas(study: Study, texts: Iterable[str]) -> Study:
    """Return `study` with the formulas `texts`. One that has the name of a formula in the settings replaces it."""
    stored_names = {formula.name for formula in study.analysis.preparation.formulas}
    for text in texts:
        if not (match := _FORMULA.fullmatch(text)) or not (name := (match["quoted"] or match["plain"]).strip()):
            raise DataError('--formula must be written as "name = expression"; got {value}.', value=text)
        expression = match["expression"].strip()
        try:
            if name in stored_names:
                study = study.under(formula_edits.edit_formula(study, name, name, expression))
            else:
                study = study.under(formula_edits.add_formula(study, name, expression))
        except FormulaError as error:
            raise InvalidFormulaError(name, error.message) from error
    return study


def describe_recipe(study: Study) -> list[str]:
    """Return each related table's key and match rate, what its join left out, and the as-of date."""
    lines = []
    for report in study.join_reports:
        lines.append(describe_join(report))
        notes = [*(note.text for note in recipe_text.list_join_notes(report)), *report.notes]
        lines += [_("{name}: {problem}", name=report.name, problem=note) for note in notes]
    recipe = study.analysis.recipe
    lines += filter(None, [recipe_text.describe_as_of(recipe, ()), recipe_text.describe_activity_target(recipe)])
    if recipe.is_empty and study.split.customers and (key := study.suggested_collapse_key):
        lines.append(_("The table has several rows per {key}. To summarise them, add --collapse and --as-of.", key=key))
    return lines
