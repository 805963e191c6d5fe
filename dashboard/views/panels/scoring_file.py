"""The new files that both tabs of the Score page read: their read options, their as-of date and their checks."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

import streamlit as st

from analytics.messages import Listing, _
from analytics.report import new_tables
from analytics.report.sections import score
from analytics.scoring import ScoreSummary
from analytics.study.scored_file import ScoredFile
from analytics.study.study import Study
from analytics.tables.new_data.field_recipe import FieldRecipe, list_table_columns
from analytics.tables.new_data.files import GivenFile, NewFiles
from analytics.tables.related.edits import get_table
from analytics.tables.settings import ReadOptions

from ...state import session
from ...streamlit_compat import Container
from ...ui import controls, rendering
from .scoring_uploads import (
    Role,
    UploadedTable,
    get_main_upload,
    list_uploads,
    render_role_choices,
    render_scoring_uploader,
)


class CheckedFile(NamedTuple):
    name: str  # of the main file
    files: NewFiles
    scored: ScoredFile


def render_file_input(
    study: Study, conclusion: Container, invitation: str, list_columns: Sequence[str] = ()
) -> CheckedFile | None:
    """Render the uploader, and return the files once they can be used. Until then, `conclusion` says what is needed.

    The files and the date for any derived field among `list_columns` are taken too.
    """
    recipe = study.deployed_recipe.restrict([*study.deployed_model.list_tested_names(), *list_columns])
    render_scoring_uploader(recipe)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        render_role_choices(recipe)
        main = get_main_upload()
        as_of = render_as_of(recipe) if main and recipe.needs_as_of else None
        files = _render_read_options(study, recipe, main)._replace(as_of=as_of) if main else None
    if request := _describe_request(study.deployed_model.field_recipe, files, invitation):
        with conclusion:
            rendering.render_lead(request)
        _render_needed_columns(study, recipe)
        return None
    assert main and files
    scored = study.score_new_file(files)
    summary = replace(scored.summary, terms=study.terms)  # renaming a field does not score the file again
    if (faults := summary.describe_faults()) and not _confirm_faults(scored.summary):
        with conclusion:
            rendering.render_lead(
                _("{name} was not scored, because its predictions would be unreliable.", name=main.upload.name)
            )
        for fault in faults:
            rendering.render_error(fault)
        has_table_fault = any(check.faults for check in summary.tables)
        rendering.render_block((new_tables.tabulate_tables if has_table_fault else score.tabulate_fields)(summary))
        return None
    return CheckedFile(main.upload.name, files, replace(scored, summary=summary))


def _describe_request(recipe: FieldRecipe, files: NewFiles | None, invitation: str) -> str | None:
    """Return what the user must still give; None if `files` are complete."""
    if files is None:
        has_uploads = list_uploads(Role.UNUSED) or any(list_uploads(table.name) for table in recipe.plan.tables)
        if not recipe.plan.tables:
            return invitation
        if has_uploads:
            return _("Add the file of the customers to score.")
        tables = Listing(table.name for table in recipe.plan.tables)
        return _("{text} Choose the files of the main table and of {names} together.", text=invitation, names=tables)
    if names := [table.name for table in recipe.plan.tables if not list_uploads(table.name)]:
        return _("Add the new files of these related tables: {names}.", names=Listing(names))
    if recipe.needs_as_of and not (files.as_of or recipe.as_of_column):
        return _("Give the as-of date of these files: the last day whose rows count.")
    return None


def _render_needed_columns(study: Study, recipe: FieldRecipe) -> None:
    if names := recipe.list_main_columns(study.deployed_model.list_tested_names()):
        listing = Listing(names, max_items=30)
        rendering.render_note(
            _("The main table needs these columns: {names}.", names=listing)
            if recipe.plan.tables
            else _("The file needs these columns: {names}.", names=listing)
        )
    for table in recipe.plan.tables:
        listing = Listing(list_table_columns(table), max_items=30)
        rendering.render_note(
            _("The related table {table} needs these columns: {names}.", table=table.name, names=listing)
        )


def render_as_of(recipe: FieldRecipe) -> date | None:
    """The box starts empty, since the training date is wrong for nearly every new file."""
    help = (
        _("Leave it empty to take each row's {column}.", column=recipe.as_of_column)
        if recipe.as_of_column
        else _("In training it was {date}.", date=recipe.plan.as_of or recipe.derivation.as_of)
    )
    return controls.render_draft_input(
        st.date_input, _("As-of date"), "score as-of", None, help=help, width=160, **controls.UNBOUNDED_DATE_OPTIONS
    )()


def _confirm_faults(summary: ScoreSummary) -> bool:
    """Return the checkbox's state. It applies to this `summary` alone, not to another file or model."""
    state = session.get_page_state()
    return controls.render_control(
        st.checkbox,
        _("Score it anyway"),
        "score anyway",
        state.get("forced summary") is summary,
        lambda is_checked: state.update({"forced summary": summary if is_checked else None}),
    )


def _render_read_options(study: Study, recipe: FieldRecipe, main: UploadedTable) -> NewFiles:
    """Render the read options that apply to the uploads, and return the files with them."""
    readings: dict[Role | str, ReadOptions] = {Role.MAIN: study.analysis.reading}
    readings |= {table.name: get_table(study.analysis.recipe, table.name).reading for table in recipe.plan.tables}
    readings = {role: reading.but(sheet=None, detection_version=2) for role, reading in readings.items()}
    if set(readings.values()) != {ReadOptions()} and not controls.render_view_option(
        st.checkbox, _("Read it with the training file's corrections"), "score alike", True
    ):
        readings = dict.fromkeys(readings, ReadOptions())
    sheet = main.sheet or _render_sheet_choice(study.list_sheets(main.upload.path))
    if _reads_dates(study, recipe) and (order := _render_date_order()):
        readings = {role: reading.but(date_order=order) for role, reading in readings.items()}
    related = (
        GivenFile(table.upload.path, plan.name, readings[plan.name].but(sheet=table.sheet), table.label)
        for plan in recipe.plan.tables
        for table in list_uploads(plan.name)
    )
    return NewFiles(main.upload.path, readings[Role.MAIN].but(sheet=sheet), tuple(related))


def _render_sheet_choice(sheets: Sequence[str]) -> str | None:
    if len(sheets) < 2:
        return None
    return controls.render_view_option(
        st.selectbox,
        _("Sheet"),
        "score sheet",
        None,
        options=sheets,
        index=None,
        placeholder=_("The likeliest one"),
        width=240,
    )


def _reads_dates(study: Study, recipe: FieldRecipe) -> bool:
    tested = (study.deployed_model.fields[index] for index in study.deployed_model.list_tested_fields())
    return any(field.kind == "date" for field in (*tested, *recipe.list_source_fields()))


def _render_date_order() -> str:
    orders = {"": _("As the file shows"), "dmy": _("Day first"), "mdy": _("Month first"), "ymd": _("Year first")}
    return controls.render_view_option(
        st.selectbox, _("Date order"), "score dates", "", options=list(orders), format_func=orders.get, width=200
    )
