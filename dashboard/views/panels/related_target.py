"""A target that a related table defines: a list of keys, or activity in the period after the as-of date."""

from functools import partial

import streamlit as st

from analytics.messages import _
from analytics.study.recipe_edits import set_recipe_target
from analytics.study.study import Study
from analytics.tables.related.reports import JoinReport
from analytics.tables.related.settings import ActivityTarget

from ...state import session
from ...ui import controls
from .related_actions import apply_edit

_OUTCOME_DAYS = (90, 60, 30)

type _Choice = ActivityTarget | str | None  # a str is the field of a list


def _propose_days(study: Study, report: JoinReport) -> int:
    """Return the current period, or else the longest usual one that the rows after the as-of date cover."""
    recipe = study.analysis.recipe
    if recipe.activity_target:
        return recipe.activity_target.days
    if not (recipe.as_of and report.last_date):
        return _OUTCOME_DAYS[0]
    return next((days for days in _OUTCOME_DAYS if days <= (report.last_date - recipe.as_of).days), _OUTCOME_DAYS[-1])


def _list_choices(study: Study) -> dict[str, _Choice]:
    """Return the possible targets by their labels."""
    choices, activity = dict[str, _Choice](), study.analysis.recipe.activity_target
    for report in study.join_reports:
        if report.relation == "flag" and report.plan:
            choices[_("Listed in {table}", table=report.name)] = report.plan.fields[-1].name
        if (report.relation == "summary" and report.date_column) or (activity and activity.table == report.name):
            inactivity = ActivityTarget(table=report.name, days=_propose_days(study, report))
            choices[_("No row in {table} after the as-of date", table=report.name)] = inactivity
            choices[_("A row in {table} after the as-of date", table=report.name)] = inactivity.but(is_inactivity=False)
    return choices


def _set_days(days: int) -> None:
    if activity := session.get_analysis().recipe.activity_target:
        apply_edit(set_recipe_target, activity.but(days=days))


def render_target_inputs(study: Study) -> None:
    if not (choices := _list_choices(study)):
        return
    activity, target = study.analysis.recipe.activity_target, study.analysis.target or study.recipe_target
    current = activity if activity and target == study.recipe_target else target
    label = next((label for label, choice in choices.items() if choice == current), None)
    if label is None or current is activity:  # a list stops being the target when another is chosen above
        choices = {(column_label := _("No, it is a column")): None} | choices
        label = label or column_label
    set_target = partial(apply_edit, set_recipe_target)
    controls.render_control(
        st.selectbox,
        _("Target from a related table"),
        "recipe target",
        label,
        lambda new_label: set_target(choices[new_label]),
        options=list(choices),
        help=_("Such as a list of who left, or making no purchase in the next 90 days. The target is then 1, else 0."),
        width=330,
    )
    if activity:
        controls.render_control(
            st.number_input,
            _("Within days"),
            "outcome days",
            activity.days,
            _set_days,
            min_value=1,
            max_value=36_500,
            help=_("The length of the period after the as-of date. For monthly rows, 30 days are a month."),
            width=140,
        )
