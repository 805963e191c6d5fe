"""Writing every row's scores to a new table of a database."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from analytics.database_scoring.writing import OutputColumns, WrittenScores, score_table
from analytics.errors import DataError
from analytics.messages import _
from analytics.models.model import Model
from analytics.report.sections import database_scores
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from .connection import require_database
from .scoring_database import ScoringRun, SourceGetter, render_run, render_source_choice

_RUN_KEY = "write scores"


def _request_write(
    model: Model,
    get_source: SourceGetter,
    get_name: Callable[[], str | None],
    columns: OutputColumns,
    id_column: str | None,
) -> None:
    state, name = session.get_page_state(), (get_name() or "").strip()

    def write_scores(force: bool) -> WrittenScores:
        if not name:
            raise DataError("Name the new table.")
        address, table, related, as_of = get_source()
        return score_table(
            model, address, table, name, related=related, as_of=as_of, columns=columns, id_column=id_column, force=force
        )

    if _RUN_KEY not in state or state[_RUN_KEY].outcome.done():  # a second click must not hide the first one's outcome
        state[_RUN_KEY] = ScoringRun(write_scores)


def _render_column_choice(study: Study) -> tuple[OutputColumns, str | None]:
    labels = {"all": _("All columns and the scores"), "key": _("Only the ID and the scores")}
    columns = controls.render_view_option(
        st.selectbox,
        _("Columns to write"),
        "score columns",
        "all",
        options=list(labels),
        format_func=labels.get,
        width=240,
    )
    if columns == "all" or study.deployed_model.recipe_plan.collapse:
        return columns, None
    name = controls.render_view_option(
        st.selectbox,
        _("Customer ID column"),
        "score id",
        study.analysis.action_list.id_column or "",
        options=["", *study.source_table.frame.columns],
        format_func=lambda name: name or _("Detect it"),
        width=210,
    )
    return columns, name or None


def render_database_scores(study: Study) -> None:
    model = study.deployed_model
    rendering.render_lead(_("The database scores every row of a table, and writes them to a new table."))
    if (database := require_database("score")) is None:
        return
    if not database.address.allows_writes:
        rendering.render_warning(_("The operator does not allow writing to {name}.", name=str(database.address)))
        rendering.render_note(_("The action list needs no writing, and the SQL page has the query for the operator."))
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        get_source = render_source_choice(study, database, model.field_recipe)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        get_name = controls.render_draft_input(st.text_input, _("New table"), "score output", "scored", width=220)
        request = partial(_request_write, model, get_source, get_name, *_render_column_choice(study))
        controls.render_button(
            _("Check and write"), "write-scores", request, type="primary", icon=":material/database:"
        )
    rendering.render_note(
        _("Only sample rows are read, to check that the database agrees with the model. No existing table is replaced.")
    )
    if written := render_run(_RUN_KEY):
        rendering.render_blocks([database_scores.build_conclusion(written), *database_scores.build_notes(written)])
