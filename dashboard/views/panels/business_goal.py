"""The controls for the business goal."""

import streamlit as st

from analytics.evaluation.settings import ERROR_GOALS
from analytics.messages import _
from analytics.study.study import Study

from ...ui import controls
from ...ui.markdown import escape_markdown
from .percent_slider import render_percent_slider


def _list_goals(study: Study) -> dict[str, str]:
    if study.is_regression:
        return {
            "capture": _("Reach enough of the total within a limited number of contacts"),
            "mae": _("Average error: close on a typical row"),
            "rmse": _("RMSE: few large errors"),
            "r2": _("R²: explain enough of the variation"),
        }
    return {
        "capture": _("Catch enough within a limited number of contacts"),
        "precision": _("Precision: few false alarms"),
        "recall": _("Recall: few missed"),
        "accuracy": _("Accuracy: few errors of any kind"),
        "auc": _("AUC: a good ranking overall"),
    }


def render_goal_settings(study: Study) -> None:
    settings, goals = study.analysis.evaluation, {"": _("No goal")} | _list_goals(study)
    goal = settings.goal or ""
    controls.render_setting(
        st.radio,
        _("What must the model achieve?"),
        "evaluation.goal",
        display_value=goal if goal in goals else None,
        to_setting=lambda choice: choice or None,
        options=list(goals),
        format_func=lambda choice: escape_markdown(goals[choice]),
        index=None,
    )
    if goal in ERROR_GOALS:
        controls.render_setting(
            st.number_input, _("It must be at most"), "evaluation.goal_error", min_value=0.0, step=1.0
        )
    elif goal:
        render_percent_slider(_("It must reach at least"), "goal_level", settings.goal_level)
    if goal == "capture":
        render_percent_slider(
            _("Share of rows that you can contact"), "goal_depth", settings.goal_depth, min_percent=1.0
        )
