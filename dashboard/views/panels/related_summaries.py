"""The fields that a related table adds, and the controls that add and remove summaries and windows."""

from collections.abc import Callable

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.report import recipe_text
from analytics.tables.related import edits
from analytics.tables.related.plan import PlannedField, TablePlan
from analytics.tables.related.reports import JoinReport
from analytics.tables.related.settings import RelatedTable, Summary

from ...ui import controls, rendering
from .related_actions import edit_recipe

MAX_LISTED_FIELDS = 40  # beyond it, only those of the selected column are listed
_VISIBLE_FIELDS = 6
_ROWS, _WHOLE_HISTORY = "", 0  # the options that stand for None


def _add_window(report: JoinReport, get_length: Callable[[], int | None]) -> None:
    if (length := get_length()) is None:
        raise DataError("Type the length of the window first.")
    edit_recipe(edits.add_window, report, length)


def _render_windows(report: JoinReport) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        get_length = controls.render_draft_input(
            st.number_input,
            _("New window, in months") if report.time_unit == "month" else _("New window, in days"),
            f"window length {report.name}",
            None,
            min_value=1,
            max_value=36_500,
            step=1,
            help=_("A window is the last so many days or months up to the as-of date. Each has its own summaries."),
            width=200,
        )
        key = f"window {report.name}"
        controls.render_button(_("Add the window"), key, _add_window, report, get_length, icon=":material/add:")
        for length in report.windows:
            controls.render_button(
                _("Last {period}", period=recipe_text.format_period(length, report.time_unit)),
                key,
                edit_recipe,
                edits.remove_window,
                report,
                length,
                icon=":material/close:",
                icon_position="right",
                help=_("Remove this window and its summaries."),
            )


def _add_summary(report: JoinReport, summary: Summary) -> None:
    if report.plan and any(field.summary == summary for field in report.plan.fields):
        raise DataError("That summary is in the list already. Choose another.")
    edit_recipe(edits.add_summary, report.name, summary)


def _render_summary_form(report: JoinReport) -> str | None:
    """Render the choice of a new summary. Return its column; None for the rows themselves."""
    key = f"summary {report.name}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        rows_label = _("The rows themselves")
        column = controls.render_view_option(
            st.selectbox,
            _("Summarise"),
            f"{key} column",
            _ROWS,
            options=[_ROWS, *(name for name, _kind in report.summary_columns if edits.list_statistics(report, name))],
            format_func=lambda name: name or rows_label,
        )
        statistics = {
            name: str(recipe_text.STATISTIC_NAMES[name]) for name in edits.list_statistics(report, column or None)
        }
        statistic = controls.render_view_option(
            st.selectbox,
            _("Statistic"),
            f"{key} statistic",
            next(iter(statistics)),
            options=list(statistics),
            format_func=statistics.__getitem__,
        )
        windows = (
            {_WHOLE_HISTORY: _("All, up to the as-of date")} if statistic != "change" or not report.windows else {}
        )
        for length in report.windows:
            windows[length] = _("Last {period}", period=recipe_text.format_period(length, report.time_unit))
        window = None
        if report.date_column:
            window = controls.render_view_option(
                st.selectbox,
                _("Window"),
                f"{key} window",
                next(iter(windows)),
                options=list(windows),
                format_func=windows.__getitem__,
            )
        summary = Summary(statistic=statistic, column=column or None, window=window or None)
        controls.render_button(_("Add the summary"), key, _add_summary, report, summary, icon=":material/add:")
    return summary.column


def _render_field(plan: TablePlan, field: PlannedField, index: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=f"summary-row-{index}"):
        with st.container(width=380):
            rendering.render_text(field.name)
        rendering.render_note(recipe_text.describe_summary(plan, field))
        if field.summary:
            # The field's name is in the key, so that a second click cannot reach the row that moves up.
            key, arguments = f"remove summary {field.name}", (edits.remove_summary, plan.name, field.summary)
            controls.render_button(_("Remove"), key, edit_recipe, *arguments, type="tertiary", icon=":material/close:")


def render_fields(table: RelatedTable, report: JoinReport) -> None:
    """Render the fields that `table` adds, with the controls that change them if it is summarised."""
    if (plan := report.plan) is None:
        rendering.render_note(_("This table adds no fields yet."))
        return
    fields = [field for field in plan.fields if not (field.is_target and field.source)]
    if report.relation != "summary":
        rendering.render_grid(recipe_text.build_summary_grid(plan))
        return
    column = _render_summary_form(report)
    if len(fields) > MAX_LISTED_FIELDS:
        count, fields = len(fields), [field for field in fields if (field.source and field.source.name) == column]
        rendering.render_note(
            _("{shown} of {count:,} are listed: choose a column for its own.", shown=len(fields), count=count)
        )
    with st.container(height=250 if len(fields) > _VISIBLE_FIELDS else "content", border=True, gap="xxsmall"):
        for index, field in enumerate(fields):
            _render_field(plan, field, index)
    if report.date_column:
        _render_windows(report)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        rendering.render_note(_("There is no need to prune this list: Importance picks the fields that matter."))
        controls.render_button(
            _("Back to the default summaries"),
            f"reset summaries {table.name}",
            lambda: edit_recipe(edits.change_table, table.name, windows=None, added=(), removed=()),
            disabled=table.windows is None and not table.added and not table.removed,
            icon=":material/undo:",
            type="tertiary",
        )
