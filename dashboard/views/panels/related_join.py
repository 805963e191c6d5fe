"""How a related table is joined: its relation, keys and dates, and examples of the keys that do not match."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from analytics.messages import Listing, _
from analytics.report import recipe_text
from analytics.study.study import Study
from analytics.tables.related.edits import change_table
from analytics.tables.related.reports import JoinReport
from analytics.tables.related.settings import RelatedTable

from ...ui import controls, rendering
from .related_actions import edit_recipe

_MAIN_TABLE = _UNDATED = ""


def _render_choice(
    table: RelatedTable, label: str, name: str, current: str | None, labels: Mapping[Any, object], help: str
) -> None:
    """Render a select box for the choice `name` of `table`. `current` is the chosen or proposed key of `labels`."""
    texts = {value: str(text) for value, text in labels.items()}

    def set_choice(value: str) -> None:
        if name == "append_to":
            edit_recipe(change_table, table.name, relation="append", append_to=value or None)
        else:
            edit_recipe(change_table, table.name, **{name: value})

    controls.render_control(
        st.selectbox,
        label,
        f"{name} of {table.name}",
        current if current in texts else None,
        set_choice,
        options=list(texts),
        index=0 if current in texts else None,
        format_func=texts.__getitem__,
        placeholder=_("Choose"),
        help=help,
    )


def _render_append_target(study: Study, table: RelatedTable, report: JoinReport) -> None:
    labels = {_MAIN_TABLE: _("Main table")}
    for other in study.join_reports[: study.join_reports.index(report)]:
        if other.relation != "append" and not other.is_collapse:
            labels[other.name] = other.name
    help = _("The table that gets these rows. Columns are matched by name.")
    _render_choice(table, _("Append to"), "append_to", report.append_to or _MAIN_TABLE, labels, help)


def _render_keys(study: Study, table: RelatedTable, report: JoinReport) -> None:
    help = _("The column that names the customer. 007 matches 7, and spaces around a key are ignored.")
    names = {field.name: field.name for field in report.fields}
    _render_choice(table, _("Key in this table"), "key", report.key or table.key, names, help)
    if not report.is_collapse:
        names = {name: name for name in study.source_table.frame.columns}
        help = _("The same customer's column in the main table. Its name may differ.")
        _render_choice(table, _("Key in the main table"), "main_key", report.main_key or table.main_key, names, help)
    if table.key_case or report.has_case_variants:
        labels = {"ignored": _("Ignored"), "exact": _("Exact")}
        help = _("Ignored: c007 matches C007. Exact: they are different customers, as with case-sensitive IDs.")
        current = (report.plan.key_case or "exact") if report.plan else table.key_case
        _render_choice(table, _("Letter case"), "key_case", current, labels, help)


def _render_dates(table: RelatedTable, report: JoinReport) -> None:
    labels = {name: name for name in report.date_columns} | {_UNDATED: _("None: use every row")}
    current = report.date_column or table.date_column or (_UNDATED if report.plan else table.date_column)
    help = _("The column that says when a row happened. Without one, rows after the as-of date are used too.")
    _render_choice(table, _("Date of a row"), "date_column", current, labels, help)
    if report.relation == "summary" and report.plan and (field := report.plan.date_field) and field.kind == "date":
        labels = {"day": _("By day"), "month": _("By month")}
        help = _("With months, a row stands for its whole month, and counts only if that is over on the as-of date.")
        _render_choice(table, _("Rows are dated"), "time_unit", report.time_unit, labels, help)


def _list_examples(report: JoinReport) -> list[str]:
    texts = []
    if keys := report.unmatched_examples:
        texts.append(_("Keys that are not in the main table, for example: {keys}.", keys=Listing(keys)))
    if (keys := report.unmatched_main_examples) and report.relation != "flag":
        texts.append(_("Keys of the main table that are not in this one, for example: {keys}.", keys=Listing(keys)))
    if (keys := report.duplicate_examples) and report.relation != "summary":
        texts.append(_("Duplicate keys, for example: {keys}.", keys=Listing(keys)))
    return texts


def render_join(study: Study, table: RelatedTable, report: JoinReport) -> None:
    relation = report.relation or table.relation
    with st.container(horizontal=True):
        if not report.is_collapse:
            help = _(
                "Look up: one row per customer (Merge). Flag: a list of some customers. "
                "Summarise: many rows per customer (Aggregate). Append: more rows with the same columns."
            )
            _render_choice(table, _("How it is used"), "relation", relation, recipe_text.RELATION_NAMES, help)
        if relation == "append":
            _render_append_target(study, table, report)
        else:
            _render_keys(study, table, report)
            if report.date_columns or report.period_column or table.date_column:
                _render_dates(table, report)
    automatic = dict.fromkeys(("relation", "key", "main_key", "key_case", "append_to", "date_column", "time_unit"))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap="xxsmall"):
            for text in _list_examples(report):
                rendering.render_note(text)
        controls.render_button(
            _("Back to the proposal"),
            f"reset join {table.name}",
            lambda: edit_recipe(change_table, table.name, **automatic),
            disabled=table == table.but(**automatic),
            icon=":material/undo:",
            type="tertiary",
        )
