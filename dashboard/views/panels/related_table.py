"""One related table's card: what the join found, and its settings."""

from functools import partial

import streamlit as st

from analytics.messages import _
from analytics.report import recipe_text
from analytics.study.recipe_edits import rename_table
from analytics.study.study import Study
from analytics.tables.related.edits import get_table, remove_table
from analytics.tables.related.reports import JoinReport, SettingRequiredError
from analytics.tables.related.settings import RelatedTable
from analytics.tables.settings import ReadOptions
from analytics.tables.values.dates import AmbiguousDates

from ...state import session, table_files
from ...ui import controls, rendering
from . import reading, related_actions
from .related_codes import render_missing_codes
from .related_database import render_reread_button
from .related_join import render_join
from .related_summaries import render_fields
from .table_file import render_replacement

_MAIN_TABLE = ""
_OPEN_CARD = "open related table"  # its index in the page state. One is open at a time, to keep the page short


def has_problem(report: JoinReport) -> bool:
    """Return whether the table of `report` has an error other than the unanswered as-of question."""
    return report.error is not None and not isinstance(report.error, SettingRequiredError)


def _open_card(index: int | None) -> None:
    session.get_page_state()[_OPEN_CARD] = index


def _remove_table(name: str) -> None:
    related_actions.edit_recipe(remove_table, name)
    session.get_page_state().pop(_OPEN_CARD, None)


def _make_main_table(name: str) -> None:
    related_actions.make_main_table(name)
    session.get_page_state().pop(_OPEN_CARD, None)


def render_main_table_picker(study: Study) -> None:
    """Render the choice that swaps the main table with a readable related one."""
    names = [report.name for report in study.join_reports if report.sample and not report.is_collapse]
    sheet = study.source_table.assumed.sheet if len(study.source_table.sheets) > 1 else None
    main_label = " · ".join(filter(None, [table_files.get_file_name(None), sheet]))
    controls.render_control(
        st.selectbox,
        _("Main table"),
        "main table",
        _MAIN_TABLE,
        lambda name: _make_main_table(name) if name else None,
        options=[_MAIN_TABLE, *names],
        format_func=lambda name: name or main_label,
        help=_("It has a row per customer. With another, the settings start afresh; Undo brings them back."),
        width=220,
    )


def _create_reading_editor(table: RelatedTable, report: JoinReport) -> reading.ReadingEditor:
    def get_options() -> ReadOptions:
        tables = session.get_analysis().recipe.all_tables
        return next((other for other in tables if other.name == table.name), table).reading

    return reading.ReadingEditor(
        f"reading of {table.name}", report.sample, get_options, partial(related_actions.set_reading, table.name)
    )


def _render_header(table: RelatedTable, report: JoinReport, index: int, is_open: bool) -> None:
    details = [table_files.get_file_name(table.file)]
    if report.plan or (report.relation == "append" and not report.error):
        details.append(recipe_text.describe_relation(report))
    if report.plan and (count := sum(not field.is_target for field in report.plan.fields)):
        details.append(_("{count:,} new {count:field|fields}", count=count))
    if report.plan and any(field.is_target for field in report.plan.fields):
        details.append(_("gives the target"))
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="content"):
            rendering.render_title(table.name)
        rendering.render_note(" · ".join(details))
        controls.render_button(
            _("Close") if is_open else _("View and change"),
            f"open table {index}",
            _open_card,
            None if is_open else index,
            icon=":material/expand_less:" if is_open else ":material/expand_more:",
            type="tertiary",
        )
        label = _("Keep its rows as they are") if report.is_collapse else _("Remove the table")
        controls.render_button(
            label, f"remove table {index}", _remove_table, table.name, icon=":material/delete:", type="tertiary"
        )


def _render_date_warning(report: JoinReport) -> None:
    """Warn if a summarised table has dates that the as-of date is not applied to."""
    if report.date_column is None and (report.date_columns or report.period_column):
        rendering.render_warning(
            _("Its dates are not used, so rows after the as-of date count too, and may give the outcome away.")
        )


def _render_findings(table: RelatedTable, report: JoinReport) -> None:
    if isinstance(report.error, AmbiguousDates):
        reading.render_date_order_prompt(_create_reading_editor(table, report), report.error)
    elif has_problem(report):
        rendering.render_error(report.error)
        render_reread_button(table)
    elif report.relation == "summary":
        _render_date_warning(report)
    with st.container(gap="xxsmall"):
        if report.row_count:
            # Repeated keys are the premise of a collapse, and so no finding.
            findings = report.but(main_duplicate_key_count=0) if report.is_collapse else report
            rendering.render_blocks(recipe_text.describe_join(findings))
        for note in report.notes:
            rendering.render_note(note)


def _render_file(table: RelatedTable, report: JoinReport) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.render_control(
            st.text_input,
            _("Name of the table"),
            f"name of {table.name}",
            table.name,
            partial(related_actions.apply_edit, rename_table, table.name),
            help=_("It starts the names of the new fields, and is the table's name in SQL."),
            width=320,
        )
        editor = _create_reading_editor(table, report)
        reading.render_sheet_picker(editor, reading.list_sheets(table.file))
    if report.sample:
        rendering.render_rows(report.sample.frame, max_rows=20, height=180)
    reading.render_corrections(editor, _("Correct how this file was read"))
    if not has_problem(report):
        render_reread_button(table)
    render_replacement(table.name)


def render_table_card(study: Study, index: int) -> None:
    """Render the table at `index` in `study.join_reports`. The first with a problem is open until another is."""
    reports = study.join_reports
    report = reports[index]
    table = get_table(study.analysis.recipe, report.name)
    state = session.get_page_state()
    if has_problem(report) and not isinstance(report.error, AmbiguousDates):
        state.setdefault(_OPEN_CARD, index)
    is_open = state.get(_OPEN_CARD) == index
    with st.container(border=True, gap="xsmall", key=f"related-table-{index}"):
        _render_header(table, report, index, is_open)
        with st.container(gap="xsmall"):
            _render_findings(table, report)
        if not is_open:
            return
        tabs = (
            {"join": _("Key and use"), "fields": _("Its fields"), "codes": _("Missing codes")} if report.sample else {}
        )
        if report.relation == "append":
            tabs = {name: title for name, title in tabs.items() if name == "join"}
        if not report.is_collapse:
            tabs["file"] = _("File")
        match controls.render_tabs(_("Settings of the table"), f"table tab {index}", tabs):
            case "join":
                render_join(study, table, report)
            case "fields":
                render_fields(table, report)
            case "codes":
                render_missing_codes(report)
            case _:
                _render_file(table, report)
