"""What both database tabs of the Score page share: the choice of tables, and the job that checks and scores them."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import streamlit as st

from analytics.core.progress import CancelledError
from analytics.database_scoring.check import MismatchError, UnreliableTableError
from analytics.database_scoring.tables import TableSource
from analytics.errors import DataError
from analytics.messages import Listing, _
from analytics.report.sections import score
from analytics.study.study import Study
from analytics.tables.new_data.field_recipe import FieldRecipe

from ...state import jobs, session
from ...state.databases import Database
from ...ui import controls, rendering
from .scoring_file import render_as_of

type SourceGetter = Callable[[], TableSource]


def _render_table_choice(database: Database, label: str, key: str, preferred: Sequence[str]) -> str | None:
    default = next((name for name in preferred if name in database.tables), None)
    options: dict[str, Any] = {
        "options": database.tables,
        "index": None,
        "placeholder": _("Choose a table"),
        "width": 220,
    }
    return controls.render_view_option(st.selectbox, label, key, default, **options)


def render_source_choice(study: Study, database: Database, recipe: FieldRecipe) -> SourceGetter:
    """Render a box per table of `recipe`, and its as-of date. The result raises `DataError` if one is still empty."""
    origin, related = study.source_table.origin, {}
    table = _render_table_choice(database, _("Table to score"), "score table", [origin.table] if origin else [])
    origins = {report.name: report.sample.origin for report in study.join_reports if report.sample}
    for plan in recipe.plan.tables:
        preferred = [source.table] if (source := origins.get(plan.name)) else []
        label = _("Related table: {name}", name=plan.name)
        related[plan.name] = _render_table_choice(database, label, f"score table {plan.name}", [*preferred, plan.name])
    as_of = render_as_of(recipe) if recipe.needs_as_of else None

    def get_source() -> TableSource:
        if table is None:
            raise DataError("Choose the table to score.")
        if names := [name for name, chosen in related.items() if chosen is None]:
            raise DataError("Choose these related tables: {names}.", names=Listing(names))
        if recipe.needs_as_of and not (as_of or recipe.as_of_column):
            raise DataError("Give the as-of date: the last day whose rows count.")
        tables = frozendict({name: str(chosen) for name, chosen in related.items()})
        for name in (table, *tables.values()):
            database.check_table(name)
        return TableSource(database.address, table, tables, as_of)

    return get_source


@dataclass(frozen=True, eq=False)
class ScoringRun[Result]:
    """One click's work. It runs at most once, and its outcome outlasts Cancel, which may come too late."""

    function: Callable[[bool], Result]  # its argument is `force`
    inputs: object = None  # by which a page tells that the outcome is outdated
    force: bool = False
    outcome: Future[Result] = field(default_factory=Future, init=False)
    _start_lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    def run_once(self) -> None:
        if self._start_lock.acquire(blocking=False):
            try:
                self.outcome.set_result(self.function(self.force))
            except Exception as error:
                self.outcome.set_exception(error)


def _render_mismatch(error: MismatchError) -> None:
    rendering.render_error(error.conclusion)
    columns = {str(name): column for name, column in error.rows.items()}
    for name in error.model_scores:
        columns[_("{name} (database)", name=name)] = error.engine_scores[name]
        columns[_("{name} (model)", name=name)] = error.model_scores[name]
    rendering.render_rows(pd.DataFrame(columns))


def _render_faults(error: UnreliableTableError, key: str, run: ScoringRun) -> None:
    rendering.render_lead(_("The table was not scored, because its predictions would be unreliable."))
    for fault in error.summary.describe_faults():
        rendering.render_error(fault)
    controls.render_button(
        _("Score it anyway"), f"{key}-force", session.get_page_state().update, {key: replace(run, force=True)}
    )
    if error.summary.faults:
        rendering.render_block(score.tabulate_fields(error.summary))


def render_run(key: str, inputs: object = None) -> Any:
    """Return the result of the `ScoringRun` at `key` in the page's state, or render its failure and return None.

    A run with other `inputs` is cancelled and dropped.
    """
    state = session.get_page_state()
    if (run := state.get(key)) is None:
        return None
    if run.inputs != inputs:
        if not run.outcome.done():
            jobs.start_job(key, run, run.run_once, 0).progress.cancel()
        del state[key]
        return None
    if not run.outcome.done():
        with suppress(CancelledError):
            jobs.run_job(key, run, run.run_once)
        with st.spinner(_("Stopping")):
            wait([run.outcome])
    try:
        return run.outcome.result()
    except CancelledError:
        rendering.render_warning(_("You stopped the query. Nothing was changed."))
    except MismatchError as error:
        _render_mismatch(error)
    except UnreliableTableError as error:
        _render_faults(error, key, run)
    except DataError as error:
        rendering.render_error(error)
    return None
