"""The list of fields, and the editors for the type, role and values of the selected ones."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.report.sections import prepare, recipe
from analytics.study.preparation_edits import merge_categories, replace_preparation
from analytics.study.study import Study
from analytics.tables.preparation.columns import PreparedColumns
from analytics.tables.schema import Field

from ...state import session
from ...streamlit_compat import Container
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from .target import set_target

MAX_OPTIONS = 1000  # in a list of values; any other can be typed


def render_field_picker(label: str, key: str, columns: PreparedColumns, target: str | None, help: str) -> str:
    """Render a select box of `columns`, and return the selected name.

    The initial selection is the first input field, and stays if that field's role changes.
    """
    default = min(columns.roles, key=lambda name: columns.roles[name] != "input" or name == target)
    session.get_page_state().setdefault(key, default)
    return controls.render_view_option(st.selectbox, label, key, default, options=list(columns.fields), help=help)


def _update_fields(names: Sequence[str], **values: Any) -> None:
    study = session.get_study()
    session.replace_analysis(replace_preparation(study, study.analysis.preparation.changing(*names, **values)))


def _set_role(names: Sequence[str], role: str) -> None:
    if role == "target":
        set_target(names[0])
    else:
        _update_fields(names, role=role)


def _render_field_list(study: Study, columns: PreparedColumns, target: str | None) -> list[str]:
    """Render the table of fields, and return the selected names."""
    names = list(columns.fields)
    frame, config = rendering.build_grid_frame(prepare.build_field_grid(columns, target, study.analysis.naming))
    frame["values"] = study.first_values
    config["values"] = st.column_config.TextColumn(_("First values"))

    def get_selected_fields() -> list[str]:
        return [names[row] for row in st.session_state["field list"]["selection"]["rows"] if row < len(names)]

    def handle_selection() -> None:
        if selected := get_selected_fields():
            session.get_page_state()["field"] = selected[0]

    st.dataframe(
        frame,
        hide_index=True,
        column_config=config,
        height=min(350, 30 * len(names) + 38),
        row_height=30,
        key="field list",
        on_select=controls.make_callback(handle_selection),
        selection_mode="multi-row",
    )
    return get_selected_fields()


def _render_type_and_role(columns: PreparedColumns, names: Sequence[str], target: str | None) -> None:
    def get_common_value(values: set[Any]) -> Any:
        return values.pop() if len(values) == 1 else None

    kinds, roles = prepare.get_kind_names(), prepare.get_role_names()
    left, right = st.columns(2)
    with left:
        controls.render_control(
            st.selectbox,
            _("Type"),
            "field kind",
            get_common_value({columns.fields[name].kind for name in names}),
            lambda kind: _update_fields(names, kind=kind),
            options=list(kinds),
            format_func=kinds.get,
            placeholder=_("Various"),
            help=prepare.describe_kinds(),
        )
    with right:
        controls.render_control(
            st.selectbox,
            _("Role"),
            "field role",
            get_common_value({"target" if name == target else columns.roles[name] for name in names}),
            partial(_set_role, names),
            options=[role for role in roles if len(names) == 1 or role not in ("target", "weight")],
            format_func=roles.get,
            placeholder=_("Various"),
            disabled=names == [target],
            help=prepare.describe_roles(),
        )


def _render_missing_codes(study: Study, name: str) -> None:
    codes = list(study.analysis.preparation.get_change(name).missing_codes)
    common_labels = study.list_frequent_labels(name)
    controls.render_control(
        st.multiselect,
        _("Missing codes"),
        "missing codes",
        codes,
        lambda new: _update_fields([name], missing_codes=new),
        options=list(dict.fromkeys(common_labels + codes)),
        accept_new_options=True,
        placeholder=_("Pick or type a value, such as 999"),
        select_all=False,
        help=_("Values that stand for no value at all. They are treated as empty cells."),
    )


def _create_inline_form(key: str) -> Container:
    """Return a form laid out in one row, so that an open list does not hide its button."""
    form = st.form(key, clear_on_submit=True, border=False, width=600)
    return form.container(horizontal=True, vertical_alignment="bottom")


def _render_merge_form(field: Field) -> None:
    def merge_selected_categories() -> None:
        members, merged_name = (st.session_state[f"{part} {field.name}"] for part in ("members of", "merged in"))
        session.replace_analysis(merge_categories(session.get_study(), field.name, members, merged_name))

    with _create_inline_form("merge"):
        st.multiselect(
            escape_markdown(_("Categories to merge")),
            field.categories[:MAX_OPTIONS],
            key=f"members of {field.name}",
            accept_new_options=len(field.categories) > MAX_OPTIONS,
            placeholder=_("Pick categories"),
            select_all=False,
        )
        st.text_input(escape_markdown(_("New name")), key=f"merged in {field.name}", width=160)
        controls.render_button(
            _("Merge"), "merge", merge_selected_categories, widget=st.form_submit_button, type="primary"
        )


def _render_order_form(field: Field) -> None:
    def set_order() -> None:
        if not (order := st.session_state[f"order of {field.name}"]):
            raise DataError("Pick the categories to order first.")
        _update_fields([field.name], kind="ordered", order=order)

    with _create_inline_form("order"):
        st.multiselect(
            escape_markdown(_("Pick the categories from lowest to highest")),
            field.categories[:MAX_OPTIONS],
            key=f"order of {field.name}",
            placeholder=_("Any that you leave out come last"),
            select_all=False,
        )
        controls.render_button(_("Set this order"), "order", set_order, widget=st.form_submit_button, type="primary")


def render_field_editor(study: Study, columns: PreparedColumns, target: str | None) -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left:
        selected = _render_field_list(study, columns, target)
    with right:
        if len(selected) > 1:
            rendering.render_heading(_("{count:,} fields are ticked", count=len(selected)))
            _render_type_and_role(columns, selected, target)
            return
        help = _("Type to search, or tick fields in the list. Tick several to change them together.")
        name = render_field_picker(_("Field"), "field", columns, target, help)
        formulas = {formula.name: formula.expression for formula in columns.derivation.formulas}
        if definition := (recipe.define_table_fields(study) | formulas).get(name):
            rendering.render_note(_("{title}: {value}", title=_("Definition"), value=definition))
        _render_type_and_role(columns, [name], target)
        _render_missing_codes(study, name)
        if (field := columns.fields[name]).categories:
            first, second = st.columns(2)
            with first.popover(escape_markdown(_("Merge categories")), width="stretch"):
                _render_merge_form(field)
            with second.popover(escape_markdown(_("Order categories")), width="stretch"):
                _render_order_form(field)
