"""The modelling page for a scorecard: its settings and size, and the card."""

import streamlit as st

from analytics.messages import _
from analytics.report.markup import render_grid, render_points_card
from analytics.report.sections import score_bands, scorecard
from analytics.report.sections.points_card import build_points_card
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from ...ui.tree_viewer.component import render_clickable_html
from .. import registry
from ..panels import model_settings, scorecard_settings
from ..panels.model_header import render_model_header
from ..panels.rule import render_full_conditions


def render_page() -> None:
    study = session.get_study()
    with render_model_header(study, scorecard, _render_settings, _render_notes):
        match _render_toolbar(study):
            case "card":
                _render_card(study, _build_points_html(study))
            case "rows":
                _render_card(study, _build_grid_html(study))
            case "bands":
                rendering.render_blocks(score_bands.build_blocks(study))
            case _:
                rendering.render_blocks(scorecard.build_importance_blocks(study))
    if (name := session.get_page_state().pop("clicked field", None)) is not None:
        session.get_page_state().update({"importance-view": "bins", "bins-field": name})
        registry.navigate_to("importance")


def _render_settings(study: Study) -> None:
    with st.popover(_("Constraints"), key="constraints"):
        scorecard_settings.render_constraints(study)


def _render_toolbar(study: Study) -> str:
    """Render the tabs and the settings of a class target, and return the selected tab."""
    with st.container(horizontal=True, vertical_alignment="center"):
        tabs = {"card": _("Price list") if study.is_regression else _("Card"), "rows": _("Rows in each bin")}
        tabs |= {"bands": _("Score bands"), "importance": _("Predictor importance")}
        tab = controls.render_tabs(_("View"), "scorecard-view", tabs)
        if tab in ("card", "rows"):
            rendering.render_note(_("Click a field to see or edit its bins."))
        else:
            st.space("stretch")
        if not study.is_regression:
            with st.popover(_("Scaling"), key="scaling"):
                scorecard_settings.render_scaling(study)
            with st.popover(_("Advanced")):
                model_settings.render_class_settings(study)
    return tab


def _render_notes(study: Study) -> None:
    rendering.render_blocks(scorecard.build_warnings(study))


def _format_click_attributes(field: int | None) -> str:
    return "" if field is None else f'data-action="bins" data-id="{field}" tabindex="0"'


def _build_points_html(study: Study) -> str:
    fields = [item.fields[0] for item in scorecard.get_scorecard(study).characteristics if not item.is_bonus]
    return render_points_card(build_points_card(study), list(map(_format_click_attributes, fields)))


def _build_grid_html(study: Study) -> str:
    rows = scorecard.list_card_rows(study)
    attributes = ["data-first " * bool(row.title) + _format_click_attributes(row.field) for row in rows]
    grid = scorecard.build_card_grid(study).model_copy(update={"title": ""})
    return f'<div class="pk-card">{render_grid(grid, attributes)}</div>'


def _render_card(study: Study, html: str) -> None:
    def select_field(_action: str, index: int) -> None:
        session.get_page_state()["clicked field"] = study.fields[index].name

    render_clickable_html(html, "scorecard", select_field)
    lines = scorecard.get_scorecard(study).lines
    render_full_conditions(study.wording, (condition for line in lines for condition in line.conditions))
    rendering.render_blocks(scorecard.build_notes(study))
