"""The controls that filter the table's rows."""

from datetime import UTC, date, datetime, time
from functools import partial
from typing import Any

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.study.preparation_edits import add_filter
from analytics.tables.preparation.columns import PreparedColumns
from analytics.tables.schema import Field
from analytics.tables.settings import RowFilter

from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from .fields import MAX_OPTIONS, render_field_picker


def _convert_bound(value: date | float | None, time_of_day: time) -> float | None:
    """Return a date `value` as the Unix timestamp of its `time_of_day` in UTC, and any other `value` unchanged."""
    return datetime.combine(value, time_of_day, UTC).timestamp() if isinstance(value, date) else value


def _add_filter(field: Field, exclude: bool) -> None:
    def get_form_value(part: str) -> Any:
        return st.session_state.get(f"filter {part} {field.kind} {field.name}")

    low, high = (
        _convert_bound(get_form_value("low"), time.min),
        _convert_bound(get_form_value("high"), time(23, 59, 59)),
    )
    if low is not None and high is not None and low > high:
        raise DataError("The lower bound is above the upper one. Swap them.")
    categories = get_form_value("values") or ()
    if not categories and low is None and high is None:
        raise DataError("Pick values or type a bound first.")
    row_filter = RowFilter.from_values(field=field.name, categories=categories, low=low, high=high, exclude=exclude)
    session.replace_analysis(add_filter(session.get_study(), row_filter))


def _drop_empty_rows(name: str) -> None:
    session.replace_analysis(add_filter(session.get_study(), RowFilter(field=name)))


def _render_filter_form(field: Field) -> None:
    with st.form("filter", clear_on_submit=True, border=False, enter_to_submit=False):
        if field.is_categorical:
            st.multiselect(
                escape_markdown(_("Is one of")),
                field.categories[:MAX_OPTIONS],
                key=f"filter values {field.kind} {field.name}",
                accept_new_options=not 0 < len(field.categories) <= MAX_OPTIONS,
                placeholder=_("Pick categories"),
                select_all=False,
            )
        else:
            for column, part, name in zip(st.columns(2), ("low", "high"), (_("At least"), _("At most")), strict=True):
                key = f"filter {part} {field.kind} {field.name}"
                if field.kind == "date":
                    column.date_input(escape_markdown(name), None, key=key, **controls.UNBOUNDED_DATE_OPTIONS)
                else:
                    column.number_input(
                        escape_markdown(name), value=None, format="%.15g", key=key, placeholder=_("Any value")
                    )
        with st.container(horizontal=True):
            add_button = partial(controls.render_button, widget=st.form_submit_button)
            add_button(_("Keep only these rows"), "add filter", _add_filter, field, False)
            add_button(_("Drop these rows"), "add filter", _add_filter, field, True)
            add_button(_("Drop rows where it is empty"), "add filter", _drop_empty_rows, field.name)


def render_row_filters(columns: PreparedColumns, target: str | None) -> None:
    left, right = st.columns([3, 2], gap="medium", border=True)
    with left:
        help = _("An empty cell matches no filter: keeping drops it, and dropping keeps it.")
        name = render_field_picker(_("Rows where"), "filter field", columns, target, help)
        _render_filter_form(columns.fields[name])
    with right:
        help = _("Of rows that are equal in every field, IDs included, the first is kept.")
        controls.render_setting(st.checkbox, _("Drop duplicate rows"), "preparation.drop_duplicates", help=help)
        max_missing = session.get_analysis().preparation.most_missing
        controls.render_setting(
            st.checkbox,
            _("Drop rows that are mostly empty"),
            "preparation.most_missing",
            display_value=max_missing is not None,
            to_setting=lambda is_checked: 0.5 if is_checked else None,
        )
        if max_missing is not None:
            controls.render_setting(
                st.slider,
                _("Largest share of empty cells in a row"),
                "preparation.most_missing",
                display_value=round(max_missing * 100),
                to_setting=lambda percent: percent / 100,
                min_value=0,
                max_value=100,
                step=5,
                format="%d%%",
            )
        rendering.render_note(_("Rows with no value for the target are always left out."))
