"""The related tables on the first page: the as-of date, a card per table, and adding files and sheets."""

import streamlit as st

from analytics.errors import DataError
from analytics.messages import Listing, _
from analytics.study.study import Study
from analytics.tables.related.edits import set_collapse
from analytics.tables.related.reports import SettingRequiredError

from ...state import session, table_files
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from ...ui.uploads import render_multiple_uploader
from . import reading, related_actions, related_as_of
from .related_database import render_database_adder
from .related_table import has_problem, render_main_table_picker, render_table_card
from .related_target import render_target_inputs


def render_blocker(study: Study, error: DataError) -> None:
    """Render why the recipe gives no table. `error` is what `study.table` raised."""
    if names := [report.name for report in study.join_reports if has_problem(report)]:
        rendering.render_lead(
            _(
                "There is a problem with {tables}. Correct or remove the table below, or click Undo.",
                tables=Listing(names),
            )
        )
    elif isinstance(error, SettingRequiredError):
        related_as_of.render_question(error)
    else:
        rendering.render_error(error)


def render_collapse_offer(study: Study) -> None:
    """Offer to summarise a main table that has a row per customer and period."""
    if study.analysis.recipe.collapse or (key := study.suggested_collapse_key) is None:
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        rendering.render_warning(
            _(
                "This table has several dated rows per {key}, such as one a month. Each now counts as a customer.",
                key=key,
            )
        )
        controls.render_button(
            _("Summarise to a row per customer"), "collapse", related_actions.edit_recipe, set_collapse, True
        )


def render_related_tables(study: Study) -> None:
    """Render the recipe of `study`, which has at least one table."""
    has_tables = bool(study.analysis.recipe.tables)
    rendering.render_heading(_("Related tables") if has_tables else _("A row per customer"))
    with st.container(gap="xsmall"):
        needs_as_of = related_as_of.needs_as_of(study)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if needs_as_of:
                related_as_of.render_as_of_inputs(study)
            render_target_inputs(study)
            if has_tables:
                render_main_table_picker(study)
        with st.container(gap="xsmall"):
            if needs_as_of:
                related_as_of.render_as_of_effect(study)
        for index in range(len(study.join_reports)):
            render_table_card(study, index)


def _list_unused_sheets(study: Study) -> list[tuple[str | None, str]]:
    """Return the file and the name of each sheet in the analysis's workbooks that no table reads."""
    reports = {report.name: report for report in study.join_reports}
    used: set[tuple[str | None, str | None]] = {(None, study.source_table.assumed.sheet)}
    used |= {
        (table.file, table.reading.sheet or reports[table.name].assumed.sheet) for table in study.analysis.recipe.tables
    }
    files = dict.fromkeys([None, *(table.file for table in study.analysis.recipe.tables)])
    return [(file, sheet) for file in files for sheet in reading.list_sheets(file) if (file, sheet) not in used]


def _render_sheet_picker(sheets: list[tuple[str | None, str]]) -> None:
    labels = {
        sheet if file is None else f"{table_files.get_file_name(file)} · {sheet}": (file, sheet)
        for file, sheet in sheets
    }
    controls.render_control(
        st.selectbox,
        _("Add another sheet"),
        "add sheet",
        None,
        lambda label: related_actions.add_sheet(*labels[label]) if label else None,
        options=list(labels),
        index=None,
        placeholder=_("Choose"),
        width=320,
    )


def render_table_adder(study: Study) -> None:
    label = (
        _("Related tables: add tables or files") if session.get_origin() else _("Related tables: add files or sheets")
    )
    with st.expander(escape_markdown(label), icon=":material/add_link:"):
        rendering.render_note(
            _(
                "Add usage or payments, a list of who left, or more rows of the same table. "
                "Ponkan finds the key, and merges, aggregates or appends them."
            )
        )
        render_database_adder(study)
        if sheets := _list_unused_sheets(study):
            _render_sheet_picker(sheets)
        render_multiple_uploader(_("Add files"), "add-tables", related_actions.add_files)
