"""Scoring: a new file or database table with the model's predictions, and the action list."""

import streamlit as st

from analytics.messages import _
from analytics.models.formatting import RuleFormatter
from analytics.report import new_tables
from analytics.report.sections import score
from analytics.study.scored_file import write_scored_file
from analytics.study.study import Study
from analytics.tables.writers.table_files import MAX_EXCEL_ROWS

from ...server import access
from ...state import session
from ...ui import controls, rendering
from ...ui.downloads import make_file_name, render_download
from ..panels.action_list import render_action_list
from ..panels.deployed import render_deployed_choice
from ..panels.scoring_file import render_file_input
lazy from ..panels.database_scores import render_database_scores


def render_page() -> None:
    if (study := render_deployed_choice(session.get_study())) is None:
        return
    header = st.container(horizontal=True, vertical_alignment="center")
    tabs = {"file": _("Score a file"), "list": _("Action list")}
    if access.current.offers_databases:
        database_tab = {"database": _("Write to a database")}
        tabs = database_tab | tabs if study.source_table.origin else tabs | database_tab
    with header:
        tab = controls.render_tabs(_("Show"), "score part", tabs)
    if tab == "list":
        render_action_list(study, header)
    elif tab == "database":
        render_database_scores(study)
    else:
        _render_scores(study)


def _describe_output(study: Study) -> str:
    model, event = study.deployed_model, study.terms.event
    if model.policy:
        return _("Upload new data, and get it back with each row's action and the first rule that hit it.")
    if model.scorecard and model.is_regression:
        return _("Upload new data, and get it back with each row's predicted {field} and main reasons.", field=event)
    if model.scorecard:
        return _(
            "Upload new data, and get it back with each row's points, probability of {event}, and main reasons.",
            event=event,
        )
    if model.is_regression:
        return _("Upload new data, and get it back with each row's predicted {field} and rule.", field=event)
    return _(
        "Upload new data, and get it back with each row's prediction, confidence, rule, and probability of {event}.",
        event=event,
    )


def _render_scores(study: Study) -> None:
    model, conclusion = study.deployed_model, st.container()
    if (checked := render_file_input(study, conclusion, _describe_output(study))) is None:
        return
    file_name, files, scored_file = checked
    summary, table = scored_file.summary, study.open_new_table(files)
    with conclusion:
        rendering.render_block(score.build_conclusion(summary))

    def export_scores(suffix: str) -> bytes:
        converted_file = write_scored_file(model, table, suffix)
        return converted_file.path.read_bytes()

    with st.container(horizontal=True, vertical_alignment="center"):
        render_download(
            _("Scored file (CSV)"),
            make_file_name(file_name, "scored.csv"),
            lambda: scored_file.path.read_bytes(),
            type="primary",
        )
        render_download(
            "Excel",
            make_file_name(file_name, "scored.xlsx"),
            lambda: export_scores(".xlsx"),
            disabled=summary.rows > MAX_EXCEL_ROWS,
        )
        render_download("Parquet", make_file_name(file_name, "scored.parquet"), lambda: export_scores(".parquet"))
        rendering.render_note(file_name)
    rendering.render_blocks(
        [*new_tables.describe_joins(summary), *score.build_notes(summary), score.build_figures(summary)]
    )
    views = {"rules": _("Rules"), "fields": _("Field checks"), "shift": _("Segment sizes"), "rows": _("First rows")}
    if model.scorecard:
        views |= {"rules": _("Bins"), "shift": _("Score bands")}
    elif model.policy:
        views |= {"shift": _("First hits")}
    views |= {"tables": _("Related tables")} if summary.tables else {}
    match controls.render_tabs(_("View"), "score view", views):
        case "rules":
            wording = RuleFormatter(model.fields, model.target) if model.policy else study.wording
            rendering.render_blocks(score.build_rule_blocks(summary, model, wording))
        case "fields":
            rendering.render_block(score.tabulate_fields(summary))
        case "shift":
            rendering.render_block(score.build_shift_chart(summary, model))
        case "rows":
            added = [*summary.columns, *summary.derived_columns.values()]
            rendering.render_rows(summary.preview[[*added, *summary.preview.columns.drop(added)]])
        case "tables":
            rendering.render_block(new_tables.tabulate_tables(summary))
