"""Validation of the formulas and related tables in a model file."""

from ..tables.new_data.field_recipe import FieldRecipe, list_table_sources
from ..tables.related.plan import PlannedField, TablePlan
from ..tables.related.settings import MAX_RELATED_TABLES
from ..tables.related.summaries import list_valid_statistics
from .stored_members import require_valid

_MAX_TABLE_FIELDS = 5_000
_MAX_HISTORY = 10_000 * 366


def _is_valid_field(field: PlannedField, table: TablePlan) -> bool:
    source, summary, is_dated = field.source, field.summary, table.date_field is not None
    if field.is_target or not field.name:
        return False
    if summary is None:
        return (source is None) == (table.relation == "flag") and (
            not field.hides_later or (source is not None and source.kind == "date")
        )
    statistics = list_valid_statistics(source.kind if source else None, is_dated)
    has_valid_window = is_dated if summary.window else summary.statistic != "change"
    return (
        table.relation == "summary"
        and not field.hides_later
        and summary.column == (source.name if source else None)
        and summary.statistic in statistics
        and has_valid_window
    )


def _is_valid_table(table: TablePlan) -> bool:
    sources = set(list_table_sources(table))
    return (
        table.relation != "append"
        and all((table.name, table.key, table.main_key))
        and len(table.fields) <= _MAX_TABLE_FIELDS
        and len({source.name for source in sources}) == len(sources)
        and all(source.kind != "ordered" for source in sources)
        and not (table.date_field and table.date_field.is_categorical)
        and 0 <= (table.history or 0) <= _MAX_HISTORY
        and all(_is_valid_field(field, table) for field in table.fields)
    )


def check_recipe(recipe: FieldRecipe) -> None:
    """Raise `DataError` unless `recipe` can be run. A formula passes the same parser as one that the user types."""
    plan, derivation = recipe.plan, recipe.derivation
    table_names = {table.name for table in plan.all_tables}
    require_valid(len(plan.tables) <= MAX_RELATED_TABLES and len(table_names) == len(plan.all_tables), "recipe_plan")
    require_valid(all(map(_is_valid_table, plan.all_tables)), "recipe_plan")
    require_valid(plan.as_of_field is None or plan.as_of_field.kind == "date", "recipe_plan")
    require_valid(plan.collapse is None or plan.collapse.relation == "summary", "recipe_plan")
    require_valid(len({field.name for field in derivation.sources}) == len(derivation.sources), "derivation")
    for name in derivation.parse_expressions():
        derivation.build_expression(name)
    require_valid(len(set(recipe.names)) == len(recipe.names), "recipe_plan")
    layout_names = [layout.name for layout in recipe.layouts]
    require_valid(len(set(layout_names)) == len(layout_names) <= MAX_RELATED_TABLES + 1, "table_layouts")
