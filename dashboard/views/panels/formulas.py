"""The "New fields" tab: the editor of one formula, its preview, and the list of formulas."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import streamlit as st

from analytics.errors import DataError
from analytics.messages import Listing, _
from analytics.study.formula_edits import add_formula, edit_formula, list_dependents, remove_formula
from analytics.study.formula_preview import get_readable_kinds, preview_formula
from analytics.study.study import Study
from analytics.tables.formulas.binding import uses_as_of
from analytics.tables.formulas.derivation import MAX_NAME_LENGTH
from analytics.tables.formulas.forms import make_unique_name
from analytics.tables.formulas.parser import parse_formula
from analytics.tables.settings import Formula

from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from .formula_box import render_formula_box
from .formula_forms import FormulaForms, FormulaGetter
from .formula_preview import render_formula, render_formula_error, render_preview
from .target import set_target

_MAX_UNSCROLLED_FORMULAS = 5
_LIST_HEIGHT = 240


def _open_editor(name: str | None) -> None:
    """Empty the editor, and load the formula `name` into it unless that is None."""
    state = session.get_page_state()
    state["edited formula"], state["formula version"] = name, state.get("formula version", 0) + 1


def _save_formula(get_formula: FormulaGetter, edited_name: str | None) -> None:
    study, formula = session.get_study(), get_formula()
    if formula is None:
        raise DataError("Fill in the form or type a formula first.")
    if edited_name is None:
        session.replace_analysis(add_formula(study, formula.name, formula.expression))
    else:
        session.replace_analysis(edit_formula(study, edited_name, formula.name, formula.expression))
    _open_editor(None)


def _remove_formula(name: str) -> None:
    session.replace_analysis(remove_formula(session.get_study(), name))


def _render_typed_formula(study: Study, edited: Formula | None, version: int) -> FormulaGetter:
    field_names = get_readable_kinds(study, edited.name if edited else None)
    key = f"formula {version} text {hash(edited)}"  # an undo may change the formula that is being edited
    get_text = render_formula_box(key, edited.expression if edited else "", field_names)
    name = edited.name if edited else _("New field")
    return lambda: Formula(name=name, expression=text) if (text := get_text()).strip() else None


def _render_new_formula(study: Study, version: int) -> FormulaGetter:
    forms = FormulaForms(study, version)
    choices: dict[str, tuple[str, Callable[[], FormulaGetter]]] = {
        "ratio": (_("Ratio"), forms.render_ratio),
        "difference": (_("Difference"), forms.render_difference),
        "flag": (_("Flag"), forms.render_flag),
        "age": (_("Age of a date"), forms.render_age),
        "bands": (_("Bands"), forms.render_bands),
        "typed": (_("Formula"), partial(_render_typed_formula, study, None, version)),
    }
    choice = controls.render_view_option(
        st.pills,
        _("Kind of field"),
        "formula form",
        "ratio",
        options=list(choices),
        format_func=lambda name: escape_markdown(choices[name][0]),
        required=True,
        label_visibility="collapsed",
    )
    get_formula = choices[choice][1]()
    with suppress(DataError):  # the preview shows it
        if choice != "typed" and (formula := get_formula()):
            render_formula(formula.expression)
    return get_formula


def _suggest_name(study: Study, formula: Formula | None) -> str:
    analysis = study.analysis
    used_names = [*study.columns.fields, *(item.label for item in analysis.naming.labels)]
    return make_unique_name(formula.name, used_names) if formula else ""


def _render_name_and_buttons(
    study: Study, get_formula: FormulaGetter, edited: Formula | None, version: int, is_required: bool
) -> None:
    suggestion = edited.name if edited else ""
    if not edited:
        with suppress(DataError):  # the preview shows it
            suggestion = _suggest_name(study, get_formula())

    def get_named_formula() -> Formula | None:
        if (formula := get_formula()) is None:
            return None
        if (name := get_name().strip()) not in ("", suggestion):
            return formula.but(name=name)
        return formula if edited else formula.but(name=_suggest_name(session.get_study(), formula))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"formula {version} name {hash(edited)}"
        get_name = controls.render_draft_input(
            st.text_input,
            _("Name of the new field"),
            key,
            suggestion,
            placeholder=suggestion,
            max_chars=MAX_NAME_LENGTH,
        )
        controls.render_button(
            _("Save") if edited else _("Add the field"),
            "save formula",
            _save_formula,
            get_named_formula,
            edited.name if edited else None,
            type="primary",
        )
        if edited and not is_required:
            controls.render_button(_("Cancel"), "save formula", _open_editor, None)


def _render_as_of_input() -> None:
    controls.render_setting(
        st.date_input,
        _("As-of date"),
        "recipe.as_of",
        width=200,
        help=_("The day that the table describes. When you score next month's file, you give that file's date."),
        **controls.UNBOUNDED_DATE_OPTIONS,
    )


def _render_result(study: Study, get_formula: FormulaGetter, edited: Formula | None) -> None:
    name, recipe = edited.name if edited else None, study.analysis.recipe
    try:
        if (formula := get_formula()) is None:
            rendering.render_note(_("The result on your own rows appears here."))
            return
        if uses_as_of(parse_formula(formula.expression, get_readable_kinds(study, name))):
            is_unset = not (recipe.as_of or recipe.as_of_column)
            if is_unset or (recipe.is_empty and not recipe.as_of_column):  # related tables set it on the first page
                _render_as_of_input()
            if is_unset:
                rendering.render_warning(_("Set the as-of date: the day that the table describes."))
                return
        render_preview(preview_formula(study, formula.expression, name))
    except DataError as error:
        render_formula_error(error)


def _describe_use(study: Study, name: str) -> str:
    """Return why the formula `name` is no input, or an empty string."""
    columns, target = study.columns, study.optional_target
    if name == target:
        return _("This is the target.")
    if name not in columns.leaking_fields:
        return ""
    if name in columns.derivation.find_dependents([study.target]):
        return _("It uses the target, so it cannot be an input.")
    find_dependencies = columns.derivation.find_dependencies
    if find_dependencies([name]).isdisjoint(find_dependencies([study.target])):
        return _("It uses values from after the as-of date, so it is not an input.")
    return _("It uses the same data as the target, so it is not an input.")


def _render_remove_button(study: Study, name: str, key: str) -> None:
    render_button = partial(controls.render_button, key=key, action=partial(_remove_formula, name))
    if not (dependents := list_dependents(study, name)):
        render_button(_("Remove"), type="tertiary", icon=":material/delete:")
        return
    with st.popover(escape_markdown(_("Remove")), type="tertiary", icon=":material/delete:"):
        rendering.render_text(_("These use it, and are removed with it: {names}.", names=Listing(dependents)))
        render_button(_("Remove them all"), type="primary")


def _render_formula_list(study: Study, is_valid: bool) -> None:
    formulas = study.analysis.preparation.formulas
    is_long = len(formulas) > _MAX_UNSCROLLED_FORMULAS
    with st.container(border=True, gap="xxsmall", height=_LIST_HEIGHT if is_long else "content", key="formula-list"):
        for index, formula in enumerate(formulas):
            name_column, text_column, button_column = st.columns([3, 5, 4], vertical_alignment="center")
            with text_column:
                render_formula(formula.expression)
            with name_column, st.container(gap=None):
                rendering.render_text(formula.name)
                if is_valid and (use := _describe_use(study, formula.name)):
                    rendering.render_note(use)
            with (
                button_column,
                st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"),
            ):
                name, key = formula.name, f"formula {index}"
                if is_valid and name != study.optional_target and study.columns.fields[name].kind != "date":
                    controls.render_button(_("Use as the target"), f"target {key}", set_target, name, type="tertiary")
                if is_valid:
                    controls.render_button(
                        _("Edit"), f"edit {key}", _open_editor, name, type="tertiary", icon=":material/edit:"
                    )
                _render_remove_button(study, name, f"remove {key}")


def render_formula_panel(study: Study, invalid_name: str | None = None) -> None:
    """Render the tab. While the formula `invalid_name` stops the preparation, the editor holds that one."""
    state, formulas = session.get_page_state(), study.analysis.preparation.formulas
    name, version = invalid_name or state.get("edited formula"), state.get("formula version", 0)
    edited = next((formula for formula in formulas if formula.name == name), None)
    if invalid_name is None or edited:
        editor_column, preview_column = st.columns([11, 9], border=True)
        with editor_column:
            if edited:
                rendering.render_heading(_("Edit {name}", name=edited.name))
            get_formula = (
                _render_typed_formula(study, edited, version) if edited else _render_new_formula(study, version)
            )
            _render_name_and_buttons(study, get_formula, edited, version, is_required=invalid_name is not None)
        with preview_column, st.container(gap="xsmall", key="formula-preview"):
            _render_result(study, get_formula, edited)
    if formulas:
        _render_formula_list(study, is_valid=invalid_name is None)
