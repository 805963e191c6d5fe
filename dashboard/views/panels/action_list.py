"""The action list: its settings, what it reaches, and its downloads. Excluded IDs stay in the page's state."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
import streamlit as st

from analytics.action_list.exclusions import split_pasted_ids
from analytics.action_list.listing import ActionList
from analytics.action_list.selection import choose_action, choose_top, get_action_label, is_contact_list
from analytics.action_list.settings import MAX_LIST_SIZE
from analytics.core.temporary_files import TemporaryDirectory
from analytics.database_scoring.ranking import RankedList, rank_table
from analytics.errors import DataError
from analytics.messages import _
from analytics.report import new_tables
from analytics.report.numbers import format_amount, format_percent
from analytics.report.sections import action_list, database_scores, score
from analytics.study.study import Study
from analytics.tables.new_data.files import NewFiles

from ...server import access
from ...state import session
from ...streamlit_compat import Container
from ...ui import controls, rendering
from ...ui.downloads import make_file_name, render_download
from ...ui.markdown import escape_markdown
from ...ui.uploads import render_uploader
from .connection import require_database
from .scoring_database import ScoringRun, render_run, render_source_choice
from .scoring_file import CheckedFile, render_file_input
from .scoring_uploads import TemporaryUpload, get_main_upload

PREVIEW_ROWS = 100


def render_action_list(study: Study, header: Container) -> None:
    """Render the list. The choice of its table goes into `header`."""
    with header:
        st.space("stretch")
        sources = {"own": _("From this analysis's table"), "new": _("From a new file")}
        default = "new" if get_main_upload() else "own"
        if access.current.offers_databases or study.is_sample:
            sources["database"] = _("From a database table")
        if study.is_sample:  # the best customers of a sample are not the table's
            del sources["own"]
            default = "database"
        source = controls.render_view_option(
            st.radio,
            _("Customers to rank"),
            "list source",
            default,
            options=list(sources),
            format_func=lambda name: escape_markdown(sources[name]),
            horizontal=True,
            label_visibility="collapsed",
        )
    conclusion, checked = st.container(), None
    if source == "new":
        invitation = _("Upload your current customers, and get the list of those to act on first.")
        if (checked := render_file_input(study, conclusion, invitation, study.list_columns)) is None:
            return
    new_file, action = checked.files if checked else None, study.analysis.action_list.action
    if (policy := study.deployed_model.policy) and action not in policy.actions:  # it was chosen for other rules
        study = study.under(study.analysis.with_setting("action_list.action", None))
    if source == "database":
        _render_database_list(study, conclusion)
        return
    _render_settings(study, checked, checked.scored.summary.rows if checked else len(study.table.frame))
    try:
        actions = study.build_action_list(_list_excluded_ids(study, new_file), new_file)
    except DataError as error:  # the settings above can correct it
        rendering.render_error(error)
        return
    with conclusion:
        rendering.render_block(action_list.build_conclusion(actions))
    rendering.render_block(action_list.build_figures(actions))
    if checked:
        rendering.render_blocks(score.build_notes(actions.scores))
    rendering.render_blocks(action_list.build_notes(actions))
    _render_results(actions, checked.name if checked else study.name)
    if checked:
        rendering.render_blocks(new_tables.describe_joins(actions.scores))


def _render_database_list(study: Study, conclusion: Container) -> None:
    lead = conclusion.empty()
    with lead:
        rendering.render_lead(_("The database ranks every row of a table, and only its best customers are read."))
    if (database := require_database("list")) is None:
        return
    model, settings, state = study.annotated_deployed_model, study.analysis.action_list, session.get_page_state()
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        recipe = model.scoring_recipe.restrict([*model.list_tested_names(), *study.list_columns])
        get_source = render_source_choice(study, database, recipe)
    origin = study.source_table.origin
    row_count = origin.row_count if origin else len(study.table.frame)
    _render_settings(study, None, row_count)
    settings = settings if model.policy else settings.but(top=choose_top(settings, row_count))
    ids, upload = split_pasted_ids(state.get("excluded text", "")), state.get("exclusion file")

    def rank_rows(force: bool) -> RankedList:
        files = [upload.path] if upload else []
        return rank_table(model, get_source(), settings, excluded_ids=ids, exclusion_files=files, force=force)

    inputs: object = None
    with suppress(DataError):  # the run reports it
        inputs = get_source(), study.get_step_key("annotated_deployed_model"), settings, ids, upload
    with row:
        request = {"rank rows": ScoringRun(rank_rows, inputs)}
        controls.render_button(_("Rank all rows"), "rank-rows", state.update, request, type="primary")
    if (ranked := render_run("rank rows", inputs)) is None:
        return
    with lead:
        rendering.render_block(action_list.build_conclusion(ranked.actions))
    rendering.render_block(action_list.build_figures(ranked.actions))
    if study.analysis.preparation.filters:
        rendering.render_warning(
            _("The analysis's row filters do not apply to this list. To leave rows out, choose a view without them.")
        )
    rendering.render_blocks(action_list.build_notes(ranked.actions))
    _render_results(ranked.actions, get_source().table)
    rendering.render_blocks(database_scores.build_check_notes(ranked.check))


def _list_columns(study: Study, checked: CheckedFile | None) -> tuple[list[str], list[str]]:
    """Return the names of the table's columns, and of those that can be a customer's value."""
    fields = study.columns.fields
    names = list(fields)
    if checked:
        summary = checked.scored.summary
        added = {*summary.columns, *summary.derived_columns.values()}
        derived_names = study.field_recipe.restrict(study.field_recipe.names).names  # without targets
        names = list(dict.fromkeys([*(name for name in summary.preview.columns if name not in added), *derived_names]))
    summable = set(study.summable_columns)
    numeric_names = [name for name in names if name in summable or name not in fields]
    return names, [name for name in numeric_names if name != study.target or study.is_regression]


def _render_column_choice(study: Study, label: str, path: str, names: Sequence[str], default: str, help: str) -> None:
    """Render a select box for the setting at `path`, whose None is shown as `default`."""
    current = study.analysis.get_setting(path) or ""
    controls.render_setting(
        st.selectbox,
        label,
        path,
        display_value=current,
        to_setting=lambda name: name or None,
        options=list(dict.fromkeys(["", *names, current])),
        format_func=lambda name: study.terms.get_label(name) if name else default,
        help=help,
        width=210,
    )


def _render_settings(study: Study, checked: CheckedFile | None, row_count: int) -> None:
    settings, (names, numeric_names) = study.analysis.action_list, _list_columns(study, checked)
    limits: dict[str, Any] = {"max_value": MAX_LIST_SIZE, "step": 50, "width": 150}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if policy := study.deployed_model.policy:
            controls.render_setting(
                st.selectbox,
                _("Decision"),
                "action_list.action",
                display_value=choose_action(policy, settings.action),
                options=list(dict.fromkeys(policy.actions)),
                format_func=get_action_label,
                width=150,
            )
        top = settings.top if policy else choose_top(settings, row_count)
        controls.render_setting(
            st.number_input,
            _("List size"),
            "action_list.top",
            display_value=top,
            min_value=1,
            placeholder=_("All") if policy else None,
            **limits,
        )
        help = _(
            "What a customer is worth, such as a monthly fee or a balance. The list then puts value at risk first."
        )
        _render_column_choice(
            study, _("Customer value"), "action_list.value_column", numeric_names, _("Not used"), help
        )
        help = _("Further customers of the same ranks, drawn at random, whom you do not contact. 0 for none.")
        controls.render_setting(
            st.number_input, _("Control group size"), "action_list.control_size", min_value=0, help=help, **limits
        )
        with st.popover(_("Exclusion list"), icon=":material/person_off:"):
            _render_exclusions()
        with st.popover(_("List options"), icon=":material/tune:"):
            _render_options(study, names)


def _render_options(study: Study, names: Sequence[str]) -> None:
    policy = study.deployed_model.policy
    if study.is_regression:
        controls.render_setting(st.checkbox, _("Lowest predictions first"), "action_list.lowest_first")
    elif is_contact_list(choose_action(policy, study.analysis.action_list.action) if policy else None):
        label = _("Leave out customers who are already {cases}", cases=study.terms.cases)
        controls.render_setting(st.checkbox, label, "action_list.skip_events")
    controls.render_setting(
        st.checkbox,
        _("Multiply by the customer value when ranking"),
        "action_list.rank_by",
        display_value=study.analysis.action_list.rank_by == "value",
        to_setting=lambda is_checked: "value" if is_checked else "score",
        help=_("Otherwise the value only breaks ties, and is totalled."),
        disabled=study.analysis.action_list.value_column is None,
    )
    help = _("Rows with the same ID are one customer. The exclusion list is matched against it.")
    _render_column_choice(study, _("Customer ID column"), "action_list.id_column", names, _("Detect it"), help)
    help = _("It orders tied customers and draws the control group. The same seed gives the same list.")
    controls.render_setting(
        st.number_input, _("List seed"), "action_list.seed", min_value=0, max_value=2**32 - 1, help=help, width=210
    )


def _render_exclusions() -> None:
    state = session.get_page_state()
    get_text = controls.render_draft_input(
        st.text_area, _("IDs to leave out, one per line"), "exclusion draft", "", width=380
    )
    controls.render_button(_("Exclude these IDs"), "exclude", lambda: state.update({"excluded text": get_text() or ""}))
    render_uploader(
        _("Or a file of IDs"),
        "exclusion-upload",
        lambda name, content: state.update({"exclusion file": TemporaryUpload(name, content)}),
    )
    if upload := state.get("exclusion file"):
        controls.render_button(
            _("Stop using {name}", name=upload.name), "exclusion-remove", state.pop, "exclusion file"
        )
    rendering.render_note(_("The IDs are not saved, and never appear in settings, links or reports."))


def _list_excluded_ids(study: Study, new_file: NewFiles | None) -> list[str]:
    state = session.get_page_state()
    ids = split_pasted_ids(state.get("excluded text", ""))
    if upload := state.get("exclusion file"):
        ids += study.read_excluded_ids(upload.path, study.scan_candidates(new_file).id_column or "")
    return ids


def _export_list(actions: ActionList, suffix: str) -> bytes:
    with TemporaryDirectory() as directory, directory.guard_writes() as directory_path:
        actions.save(path := directory_path / f"list{suffix}")
        return path.read_bytes()


def _format_preview(actions: ActionList) -> pd.DataFrame:
    preview, (score_name, product_name) = actions.tabulate_rows(PREVIEW_ROWS), actions.get_number_columns()
    preview[score_name] = preview[score_name].map(format_amount if actions.model.is_regression else format_percent)
    if product_name in preview:
        preview[product_name] = preview[product_name].map(format_amount)
    return preview


def _render_results(actions: ActionList, table_name: str) -> None:
    count = actions.summary.contact_count
    stem = f"{actions.summary.action or 'top'}-{count}"
    with st.container(horizontal=True, vertical_alignment="center"):
        render_download(
            _("List of {count:,} (Excel)", count=count),
            make_file_name(table_name, f"{stem}.xlsx"),
            lambda: _export_list(actions, ".xlsx"),
            type="primary",
        )
        render_download("CSV", make_file_name(table_name, f"{stem}.csv"), lambda: _export_list(actions, ".csv"))
        rendering.render_note(table_name)
        st.space("stretch")
        views = {"rows": _("Top of the list"), "segments": _("By segment")}
        if actions.model.scorecard or actions.model.policy:
            views["segments"] = _("By rule") if actions.model.policy else _("By first reason")
        view = controls.render_tabs(_("View"), "list view", views)
    if view == "segments":
        rendering.render_block(action_list.tabulate_segments(actions))
    else:
        rendering.render_rows(_format_preview(actions), PREVIEW_ROWS)
