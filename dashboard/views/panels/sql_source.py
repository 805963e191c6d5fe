"""What the exported SQL reads: the as-of date, and the names of the database's tables and columns."""

from datetime import date
from typing import NamedTuple

import streamlit as st

from analytics.export.sql import DatabaseTable
from analytics.export.sql.layout import needs_fixed_as_of
from analytics.messages import _
from analytics.models.model import Model
from analytics.study.study import Study
from analytics.tables.new_data.field_recipe import list_table_columns

from ...ui import controls


class SqlSource(NamedTuple):
    table: str
    columns: tuple[str, ...]
    related: dict[str, DatabaseTable]
    as_of: date | None


def _render_as_of(model: Model) -> date | None:
    help = _("The last day whose rows count. The query states it once, at the top, where you can change it.")
    if not needs_fixed_as_of(model):
        help = _("Leave it empty to take each customer's own date from {name}.", name=model.field_recipe.as_of_column)
    options = {"nullable": True, "help": help, "width": 200, **controls.UNBOUNDED_DATE_OPTIONS}
    return controls.render_view_option(st.date_input, _("As-of date"), "sql as of", None, **options)


def _render_table_name(name: str) -> str:
    label = _("Table name for {name}", name=name)
    return controls.render_view_option(st.text_input, label, f"sql related {name}", name, width=240).strip() or name


def render_source_options(study: Study, table: str, dialect: str, is_visible: bool) -> SqlSource:
    """Render the options that the study's model needs, and return them. Unless `is_visible`, return the defaults."""
    model, as_of = study.deployed_model, None
    columns = tuple(map(str, study.source_table.frame.columns))
    related = {
        plan.name: DatabaseTable(plan.name, tuple(list_table_columns(plan))) for plan in model.recipe_plan.tables
    }
    if not is_visible:
        return SqlSource(table, columns, related, as_of)
    if related or model.field_recipe.needs_as_of:
        with st.container(horizontal=True):
            as_of = _render_as_of(model) if model.field_recipe.needs_as_of else None
            related = {name: item._replace(name=_render_table_name(name)) for name, item in related.items()}
    names = [*columns, *(name for item in related.values() for name in item.columns)]
    if dialect == "postgres" and any(name != name.lower() for name in names):
        label = _("The table's column names are in lower case")
        help = _("PostgreSQL stores a name in lower case unless it was quoted when the table was created.")
        if controls.render_view_option(st.checkbox, label, "sql lower case", False, help=help):
            columns = tuple(map(str.lower, columns))
            related = {
                name: item._replace(columns=tuple(map(str.lower, item.columns))) for name, item in related.items()
            }
    return SqlSource(table, columns, related, as_of)
