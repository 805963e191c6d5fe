"""The as-of date: its question, its controls and its effect."""

from collections.abc import Sequence

import streamlit as st

from analytics.messages import Listing, _
from analytics.report import recipe_text
from analytics.study.study import Study
from analytics.tables.related.reports import AsOfRequiredError, JoinReport, SettingRequiredError, TimeZoneRequiredError
from analytics.tables.zone_rules import list_time_zones

from ...ui import controls, rendering

_NO_COLUMN = ""


def render_question(error: SettingRequiredError) -> None:
    if isinstance(error, AsOfRequiredError):
        text = _(
            "One question first: what is the as-of date? {table} has dates, and rows from after a customer left or "
            "defaulted would give the outcome away, so only those up to that day are used.",
            table=error.table,
        )
    else:
        text = _(
            "One more question: what is your business's time zone? The times in {column} are in UTC, and the as-of "
            "date must end at your own midnight.",
            column=error.column,
        )
    rendering.render_lead(text)


def _describe_date_ranges(reports: Sequence[JoinReport]) -> list[str]:
    return [
        _("{table} runs from {first} to {last}.", table=report.name, first=report.first_date, last=report.last_date)
        for report in reports
        if report.first_date and report.last_date
    ]


def needs_as_of(study: Study) -> bool:
    """Return whether a table has dates, or an as-of date is still set, so that it can be cleared."""
    return study.recipe_plan.needs_as_of or recipe_text.format_as_of(study.analysis.recipe) is not None


def render_as_of_inputs(study: Study) -> None:
    recipe = study.analysis.recipe
    controls.render_setting(
        st.date_input,
        _("As-of date, where the column is blank") if recipe.as_of_column else _("As-of date"),
        "recipe.as_of",
        help=_("The last day whose rows are used. Take a day before the outcome that you want to predict."),
        width=250 if recipe.as_of_column else 160,
        **controls.UNBOUNDED_DATE_OPTIONS,
    )
    if columns := list(dict.fromkeys(filter(None, [*study.as_of_columns, recipe.as_of_column]))):
        labels = {_NO_COLUMN: _("No, one date for all")}
        controls.render_setting(
            st.selectbox,
            _("Each customer's own as-of date"),
            "recipe.as_of_column",
            display_value=recipe.as_of_column or _NO_COLUMN,
            to_setting=lambda column: column or None,
            options=[_NO_COLUMN, *columns],
            format_func=lambda column: labels.get(column, column),
            help=_("A date in the main table, such as the day of the application. Never the day that a customer left."),
            width=240,
        )
    if _is_time_zone_relevant(study):
        render_time_zone_input(recipe.time_zone)


def _is_time_zone_relevant(study: Study) -> bool:
    is_required = any(isinstance(report.error, TimeZoneRequiredError) for report in study.join_reports)
    return bool(study.analysis.recipe.time_zone or is_required or study.utc_columns)


def render_main_time_zone(study: Study) -> None:
    """Render the choice of a time zone for the main table, unless `render_as_of_inputs` has done so."""
    if _is_time_zone_relevant(study) and (study.analysis.recipe.is_empty or not needs_as_of(study)):
        render_time_zone_input(study.analysis.recipe.time_zone)


def render_time_zone_input(time_zone: str | None) -> None:
    """Render the choice of a time zone. The browser's is offered first, but not assumed."""
    names = list_time_zones()
    first_names = [time_zone, st.context.timezone if st.context.timezone in names else None, "Asia/Shanghai", "UTC"]
    controls.render_setting(
        st.selectbox,
        _("Time zone"),
        "recipe.time_zone",
        options=list(dict.fromkeys([*filter(None, first_names), *names])),
        index=None,
        placeholder=_("Choose"),
        help=_("Where your customers' days begin and end. Mainland China is Asia/Shanghai."),
        width=220,
    )


def render_as_of_effect(study: Study) -> None:
    """Render the tables' date ranges, and the count of rows that the as-of date keeps out."""
    reports = study.join_reports
    effect = recipe_text.describe_as_of(study.analysis.recipe, reports)
    rendering.render_note(" ".join(filter(None, [*_describe_date_ranges(reports), effect])))
    dated = [report for report in reports if report.last_date and not report.error]
    if effect and dated and not any(report.later_row_count for report in reports):
        rendering.render_warning(
            _(
                "Every row of {tables} is used. That is right only if the outcome came after all of them; "
                "otherwise take an earlier as-of date.",
                tables=Listing(report.name for report in dated),
            )
        )
