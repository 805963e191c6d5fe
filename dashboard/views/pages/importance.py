"""Importance: the ranking of fields, their verdicts and the user's overrides, bins, self-screens and redundancy."""

from typing import Any

import streamlit as st

from analytics.all_rows.checks import create_partition_error
from analytics.messages import _, get_language
from analytics.report.all_rows import describe_basis
from analytics.report.pair_report import build_deviation_column
from analytics.report.sections import importance
from analytics.report.sections.quality import build_variation_column
from analytics.stats.settings import MIN_DUPLICATE_SIMILARITY
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from .. import registry
from ..panels.all_rows import render_count_button
from ..panels.bins import render_bins
from ..panels.screening_blocks import build_duplicate_block, build_exception_blocks

_MAX_TABLE_HEIGHT = 600


def render_page() -> None:
    study = session.get_study()
    rendering.render_block(importance.build_conclusion(study))
    with st.container(key="warnings"):
        rendering.render_blocks(importance.build_warnings(study))
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        views = {"ranking": _("Ranking"), "bins": _("Bins"), "self": _("Self-screens"), "redundancy": _("Redundancy")}
        view = controls.render_tabs(_("View"), "importance-view", views)
        controls.render_setting(
            st.toggle,
            _("Keep only the important fields"),
            "screening.important_only",
            help=_("Drops the weak fields. A field that is weak by itself can still help a tree, beside others."),
        )
        _render_thresholds(study)
    rendering.render_blocks(describe_basis(study, None))
    if view == "ranking":
        _render_ranking(study)
    elif view == "bins":
        render_bins(study)
    elif view == "self":
        rendering.render_block(importance.build_self_screen_grid(study))
    else:
        rendering.render_blocks([build_duplicate_block(study), *importance.build_redundancy_blocks(study)])
    if view != "bins":
        rendering.render_block(importance.describe_scope(study))


def _render_percent_input(label: str, name: str) -> None:
    path = f"screening.{name}"
    percent = round(100.0 * session.get_analysis().get_setting(path), 10)
    limits: dict[str, Any] = {"min_value": 0.0, "max_value": 100.0, "step": 1.0}
    controls.render_setting(
        st.number_input, label, path, display_value=percent, to_setting=lambda new: round(new / 100, 12), **limits
    )


def _render_decimal_input(
    label: str, name: str, help: str, min_value: float = 0.0, max_value: float | None = None
) -> None:
    controls.render_setting(
        st.number_input, label, f"screening.{name}", min_value=min_value, max_value=max_value, step=0.01, help=help
    )


def _render_thresholds(study: Study) -> None:
    settings = study.analysis.screening
    with st.popover(escape_markdown(_("Thresholds")), icon=":material/tune:"):
        rendering.render_note(_("A field that fails a self-screen is dropped, unless it clearly predicts the target."))
        left, right = st.columns(2)
        with left:
            _render_percent_input(_("Maximum missing values (%)"), "max_missing")
            _render_percent_input(_("Maximum categories (% of rows)"), "max_categories")
            _render_percent_input(_("Maximum in one category (%)"), "max_one_category")
            controls.render_setting(
                st.selectbox,
                _("Significance level"),
                "screening.significance",
                options=sorted({0.1, 0.05, 0.01, 0.001, settings.significance}, reverse=True),
                help=_("The risk that you accept of finding a link where there is none."),
            )
        with right:
            _render_decimal_input(_("Minimum coefficient of variation"), "min_variation", build_variation_column().help)
            _render_decimal_input(_("Minimum standard deviation"), "min_deviation", build_deviation_column().help)
            help = _("1 means that two fields say exactly the same. Of two this alike, only one is kept.")
            _render_decimal_input(
                _("Near-duplicate similarity"), "duplicate_similarity", help, MIN_DUPLICATE_SIMILARITY, 1.0
            )
        controls.render_button(
            _("Restore the defaults"),
            "restore-thresholds",
            lambda: session.update_settings(screening=session.get_analysis().screening.with_default_thresholds()),
        )


def _render_ranking(study: Study) -> None:
    rendering.render_blocks(importance.build_driver_blocks(study))
    left, right = st.columns(2)
    with left:
        rendering.render_blocks(importance.build_ranking_blocks(study))
    with right:
        rendering.render_blocks(build_exception_blocks(study))
        if importance.explain_unscreened_fields(study):
            registry.render_link("prepare", _("To use an ID or an ignored field, change its role"))
    with st.container(horizontal=True, vertical_alignment="center"):
        rendering.render_text(_("Tick or untick a field to overrule its verdict."))
        if study.analysis.screening.overrules:
            controls.render_button(
                _("Undo my choices"),
                "undo-overrules",
                session.set_setting,
                "screening.overrules",
                (),
                icon=":material/undo:",
            )
    _render_verdict_editor(study)
    rendering.render_blocks(importance.describe_counted_tests(study))
    if (request := study.relation_request) and not request.source.has_repeatable_partition:
        rendering.render_note(str(create_partition_error()))
    else:
        render_count_button(request)


def _render_verdict_editor(study: Study) -> None:
    table, grid = (
        study.screening.fields,
        importance.build_field_grid(study, importance.label_fields(study), with_verdict=False),
    )
    frame, config = rendering.build_grid_frame(grid)
    frame.insert(0, "keep", table["keep"].to_numpy(bool))
    config["keep"] = st.column_config.CheckboxColumn(_("Keep"), pinned=True)
    # The editor stores edits by row index, so it needs a new key when the rows or the overrides change elsewhere.
    state, overrules = session.get_page_state(), study.analysis.screening.overrules
    revision, edited_overrules = state.get("verdict editor", (0, overrules))
    revision += edited_overrules != overrules
    state["verdict editor"] = revision, overrules
    key = f"verdicts-{hash((session.get_analysis_id(), *table.index, get_language(), revision))}"

    def store_overrules() -> None:
        keep_by_field = {table.index[row]: cells["keep"] for row, cells in st.session_state[key]["edited_rows"].items()}
        session.update_settings(screening=session.get_analysis().screening.with_overrules(keep_by_field))
        state["verdict editor"] = revision, session.get_analysis().screening.overrules

    st.data_editor(
        rendering.style_grid_frame(grid, frame, config),
        key=key,
        on_change=controls.make_callback(store_overrules),
        column_config=config,
        disabled=list(frame.columns[1:]),
        hide_index=True,
        placeholder="–",
        height="content" if len(frame) <= 25 else _MAX_TABLE_HEIGHT,
    )
