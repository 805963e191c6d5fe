"""Changes to the recipe that also affect the settings which name its fields."""

from ..errors import DataError
from ..tables.related.edits import add_table, change_table, get_table, remove_table
from ..tables.related.plan import PlannedField
from ..tables.related.settings import ActivityTarget, Recipe, RelatedTable
from .analysis import Analysis
from .data_steps import DataSteps
from .field_references import forget_fields, rename_fields
from .target_settings import replace_target


def _list_field_names(study: DataSteps) -> set[str]:
    """Return the columns that `study.table` has, or will have once its as-of date is set."""
    plan = study.recipe_plan
    own_names = [plan.collapse.key] if plan.collapse else study.source_table.frame.columns
    return {*own_names, *plan.field_names, *filter(None, [study.recipe_target])}


def _apply_recipe[Steps: DataSteps](study: Steps, recipe: Recipe) -> Steps:
    return study.under(study.analysis.but(recipe=recipe))


def replace_recipe(study: DataSteps, recipe: Recipe) -> Analysis:
    """Return the study's analysis with `recipe`, and without the settings of the fields that it no longer has.

    A table that cannot be joined keeps its fields' settings, since the user is likely to correct it.
    """
    changed = _apply_recipe(study, recipe)
    failed = {report.name for report in changed.join_reports if report.error and report.plan is None}
    if recipe.collapse and recipe.collapse.name in failed:
        return changed.analysis
    kept_names = {field.name for table in study.recipe_plan.tables if table.name in failed for field in table.fields}
    return forget_fields(changed.analysis, _list_field_names(study) - _list_field_names(changed) - kept_names)


def _identify_field(field: PlannedField) -> tuple:
    return field.summary, field.source and field.source.name


def rename_table(study: DataSteps, name: str, new_name: str) -> Analysis:
    """Return the study's analysis with the table `name` as `new_name`. Settings follow its fields' new names."""
    if not new_name.strip():
        raise DataError("A table needs a name. Type one.")
    changed = _apply_recipe(study, change_table(study.analysis.recipe, name, name=new_name))
    new_names: dict[str, str] = {}
    for old, new in zip(study.join_reports, changed.join_reports, strict=True):
        if old.plan and new.plan:
            names = {_identify_field(field): field.name for field in new.plan.fields}
            new_names |= {field.name: names.get(_identify_field(field), field.name) for field in old.plan.fields}
    if study.analysis.recipe.activity_target and study.recipe_target and changed.recipe_target:
        new_names[study.recipe_target] = changed.recipe_target
    return rename_fields(changed.analysis, new_names, _list_field_names(study))


def set_recipe_target(study: DataSteps, choice: ActivityTarget | str | None) -> Analysis:
    """Return the study's analysis with the target `choice`: activity, a field, or with None the suggested one."""
    activity = choice if isinstance(choice, ActivityTarget) else None
    changed = study.under(replace_recipe(study, study.analysis.recipe.but(activity_target=activity)))
    target = changed.recipe_target if isinstance(choice, ActivityTarget) else choice
    return replace_target(changed.analysis, target)


def swap_main_table(study: DataSteps, name: str, file_name: str, file: str | None) -> Analysis:
    """Return an analysis whose main table is the related table `name`, with the former main table related to it.

    Keys and relations are proposed anew, and only the question and the fixed as-of date are kept.

    Args:
        study: The study before the swap.
        name: The related table.
        file_name: The name of the former main file.
        file: Its attachment key after the swap; None if both tables are sheets of the main file.
    """
    analysis, former = study.analysis, study.analysis.recipe
    promoted = get_table(former, name)
    reports = {report.name: report for report in study.join_reports}
    others = remove_table(former, name).but(collapse=None)
    reading = analysis.reading.but(sheet=study.source_table.assumed.sheet)
    demoted = add_table(others, file_name, file, reading).tables[-1]

    def reset_table(table: RelatedTable) -> RelatedTable:
        new_file = file if table.file is None else None if table.file == promoted.file else table.file
        report, reset = reports[table.name], RelatedTable(name=table.name, file=new_file, reading=table.reading)
        if report.relation != "append" or report.append_to == name:
            return reset
        return reset.but(relation="append", append_to=report.append_to or demoted.name)

    tables = (demoted, *map(reset_table, others.tables))
    recipe = Recipe(tables=tables, as_of=former.as_of, time_zone=former.time_zone, language=former.language)
    return Analysis(question=analysis.question, reading=promoted.reading, recipe=recipe)
