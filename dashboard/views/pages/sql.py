"""SQL and PMML: the model in a form that scores customers where they are stored."""

from collections.abc import Iterator

import pandas as pd
import streamlit as st

from analytics.errors import DataError
from analytics.export.sql import DIALECTS
from analytics.export.sql.layout import needs_fixed_as_of
from analytics.export.sql.verification import LoadingCheck, VerificationResult, get_local_engine
from analytics.messages import Listing, _
from analytics.models.model import Model
from analytics.models.score_columns import get_score_columns
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from ...ui.downloads import make_file_name, render_download
from ..panels.deployed import render_deployed_choice
from ..panels.model_files import render_model_files
from ..panels.sql_clauses import render_clauses
from ..panels.sql_source import render_source_options

_COMPARED_COLUMNS = ("prediction", "confidence", "points", "rule_name", "action")  # shown for a row that differs
MAX_VISIBLE_CHARACTERS = 30_000
# Up to these sizes the query is verified automatically; a slower verification waits for a click.
MAX_AUTO_VERIFY_CHARACTERS = 100_000
MAX_AUTO_VERIFY_ROWS = 30_000
MAX_AUTO_VERIFY_RELATED_ROWS = 100_000


def render_page() -> None:
    if (study := render_deployed_choice(session.get_study())) is None:
        return
    conclusion = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        dialect = controls.render_view_option(
            st.selectbox,
            _("Database"),
            "sql dialect",
            "duckdb",
            options=list(DIALECTS),
            format_func=lambda name: DIALECTS[name].title,
            width=200,
        )
        help = _("The table to score, with the same columns as your file. For a schema, write sales.customers.")
        table = controls.render_view_option(
            st.text_input, _("Table name"), "sql table", "customers", help=help, width=240
        )
        st.space("stretch")
        tabs = {"query": _("Scoring query"), "rules": _("WHERE clause per rule"), "files": _("PMML and model file")}
        if not study.deploys_policy and study.analysis.model.method == "scorecard":
            tabs |= {"rules": _("WHERE clause per bin"), "files": _("PMML, worksheet and model file")}
        tab = controls.render_tabs(_("Show"), "sql part", tabs)

    if tab == "files":
        render_model_files(study)
    DIALECTS[dialect].quote_table(table)  # raises for an invalid name here, and not in a download
    source = render_source_options(study, table, dialect, is_visible=tab != "files")
    is_dated = source.as_of is not None or not needs_fixed_as_of(study.deployed_model)
    training_as_of = study.analysis.recipe.as_of
    try:  # a model that SQL cannot express still has its rules and its files
        # Until a date is chosen, the query is built only for the check, which runs on the training files.
        as_of = source.as_of if is_dated else training_as_of
        query = study.build_sql(table, dialect, source.columns, source.related, as_of)
    except DataError as error:
        query = ""
        with conclusion:
            rendering.render_error(error)
    if tab != "files" and not is_dated:
        rendering.render_warning(
            _(
                "Choose the as-of date of the rows in your database to get the query. In training it was {date}.",
                date=training_as_of,
            )
        )
    elif tab == "rules":
        render_clauses(study, source, dialect)
    elif tab == "query" and query:
        _render_query(study, query, dialect)
    if query:
        with conclusion:
            _render_verification(study, query, dialect)


def _render_query(study: Study, query: str, dialect: str) -> None:
    hints = {
        "postgres": _("For a large table, first run SET jit = off. Compiling this query costs more than it saves."),
        "mysql": _("Needs MySQL 8.0.17 or MariaDB 10.6.9, or later, and a utf8mb4 connection."),
        "spark": _("For a large model, first run SET spark.sql.codegen.wholeStage = false."),
        "hive": _("Tested with Hive's parser and on Spark, but not on a Hive cluster. Try it on a few rows first."),
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        render_download(
            _("Query (SQL)"), make_file_name(study.name, f"{dialect}.sql"), lambda: f"{query};\n", type="primary"
        )
        names = Listing(get_score_columns(study.deployed_model), None)
        summary = _("It returns every row of the table, and adds these columns: {names}.", names=names)
        rendering.render_note(hints.get(dialect, summary))
    if len(query) > MAX_VISIBLE_CHARACTERS:
        rendering.render_warning(
            _("Only the start of its {count:,} lines is shown. Download it to run it.", count=query.count("\n") + 1)
        )
    st.code(query[:MAX_VISIBLE_CHARACTERS], "sql", height=380)


def _render_verification(study: Study, query: str, dialect: str) -> None:
    frame, engine = study.table.frame, get_local_engine(dialect)
    key, state = study.get_step_key("verify_sql", engine.name), session.get_page_state()
    related_row_count = sum(report.row_count for report in study.join_reports)
    is_automatic = (
        len(query) <= MAX_AUTO_VERIFY_CHARACTERS
        and len(frame) <= MAX_AUTO_VERIFY_ROWS
        and related_row_count <= MAX_AUTO_VERIFY_RELATED_ROWS
    )
    if (
        not is_automatic
        and state.pop("sql verification", None) != key
        and not study.is_cached("verify_sql", engine.name)
    ):
        rendering.render_lead(_("This query scores a table inside your database, as scoring a file would."))
        st.button(
            _("Check it on my {count:,} {count:row|rows}", count=len(frame)),
            on_click=state.update,
            args=({"sql verification": key},),
            icon=":material/fact_check:",
        )
        return
    verification = study.verify_sql(engine.name)
    if failed := [check for check in verification.checks if not check.passed]:
        _render_failure(verification, failed[0])
    else:
        rendering.render_lead(
            _(
                "All {count:,} rows agree: the query gives the same scores as scoring the file.",
                count=verification.row_count,
            )
        )
    rendering.render_note(" ".join(_describe_verification(verification, study.deployed_model, dialect)))


def _describe_verification(verification: VerificationResult, model: Model, dialect: str) -> Iterator[str]:
    engine, loadings = verification.engine.title, [check.loading for check in verification.checks]
    if loadings == ["text"]:
        yield _("It was run here in {engine}, with every cell loaded as text, as its importer does.", engine=engine)
    elif loadings == ["detected"]:
        yield _("It was run here in {engine}, on your file as its own loader reads it.", engine=engine)
    else:
        yield _(
            "It was run here in {engine} twice: with the types that its own loader detects, and as text.", engine=engine
        )
    if names := [table.name for table in model.recipe_plan.tables]:
        yield _("It joined your files of {names}.", names=Listing(names))
    if not verification.is_raw_file:
        yield _("{engine} cannot open your file as this table, so it loaded a CSV copy of the cells.", engine=engine)
    if verification.engine.name != dialect:
        yield _("The {chosen} version has the same logic, but was not run.", chosen=DIALECTS[dialect].title)


def _render_failure(verification: VerificationResult, check: LoadingCheck) -> None:
    if check.error:
        rendering.render_lead(_("The query stops with an error on your file."))
        rendering.render_error(check.error)
    else:
        rendering.render_lead(
            _(
                "The query and the model differ on {count:,} of {rows:,} {rows:row|rows}.",
                count=check.mismatch_count,
                rows=verification.row_count,
            )
        )
    if any(other.passed and other.loading == "text" for other in verification.checks):
        rendering.render_warning(
            _(
                "The database's loader takes some values for other numbers or dates than Ponkan does. "
                "Load the columns as text (in DuckDB, with all_varchar = true): then every row agrees."
            )
        )
    else:
        rendering.render_warning(
            _("In your database, store that data as numbers, dates or plain text, or score a file instead.")
        )
    if check.mismatch_count:
        scores = {}
        for name in check.model_scores.columns.intersection(_COMPARED_COLUMNS):
            scores[_("{column} in Ponkan", column=name)] = check.model_scores[name]
            scores[_("{column} in the query", column=name)] = check.query_scores[name]
        rendering.render_rows(pd.DataFrame(scores).join(check.examples, rsuffix=" "), height=180)
