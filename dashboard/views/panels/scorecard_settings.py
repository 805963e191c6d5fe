"""A scorecard's constraints and scaling."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from analytics.learners.settings import MAX_SCORE, Direction
from analytics.messages import _
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering


def render_constraints(study: Study) -> None:
    model, rate = study.analysis.model, study.terms.rate
    help = _("A bonus line tests two fields at once. Without them, this is the classic scorecard.")
    controls.render_setting(st.toggle, _("Bonus lines"), "model.interactions", help=help)
    ordered_names = [field.name for field in study.fields if field.kind != "category"]
    directions: dict[Direction, tuple[str, str]] = {
        "rising": (_("Rising"), _("A higher value never lowers the predicted {rate}.", rate=rate)),
        "falling": (_("Falling"), _("A higher value never raises the predicted {rate}.", rate=rate)),
    }
    for direction, (label, help) in directions.items():
        names = [name for name, other in model.directions if other == direction]
        label = _("{label} ({unit})", label=label, unit=rate)
        _render_field_list(study, label, direction, names, ordered_names, partial(_set_direction, direction), help)
    all_names = list(study.prepared.inputs)
    for label, setting, other, help in (
        (_("Forced in"), "forced_fields", "omitted_fields", _("Each gets a line, even if screening drops it.")),
        (_("Left out"), "omitted_fields", "forced_fields", _("The card does not use these. Other methods still do.")),
    ):
        names = list(getattr(model, setting))
        _render_field_list(study, label, setting, names, all_names, partial(_set_fields, setting, other), help)
    help = _("The fewest training rows on each side of a line.")
    controls.render_setting(
        st.number_input, _("Min. size"), "model.min_cases", min_value=1, step=1, placeholder=_("Auto"), help=help
    )


def _render_field_list(
    study: Study,
    label: str,
    key: str,
    names: list[str],
    options: list[str],
    set_names: Callable[[list[str]], None],
    help: str,
) -> None:
    """Render a choice among `options`. It also offers any of the chosen `names` that is no longer an input."""
    labels = {name: study.terms.get_label(name) for name in (*options, *names)}
    controls.render_control(
        st.multiselect,
        label,
        f"scorecard-{key}",
        names,
        set_names,
        options=list(labels),
        format_func=labels.get,
        placeholder=_("No field"),
        select_all=False,
        help=help,
        width=420,
    )


def _set_direction(direction: Direction, names: list[str]) -> None:
    others = [pair for pair in session.get_analysis().model.directions if pair[1] != direction and pair[0] not in names]
    session.set_setting("model.directions", [*others, *((name, direction) for name in names)])


def _set_fields(setting: str, other_setting: str, names: list[str]) -> None:
    """Set the list `setting` to `names`, and remove them from the list `other_setting`."""
    model = session.get_analysis().model
    others = [name for name in getattr(model, other_setting) if name not in names]
    session.update_settings(model=model.but(**{setting: names, other_setting: others}))


def render_scaling(study: Study) -> None:
    controls.render_setting(
        st.number_input, _("Base score"), "model.base_score", min_value=-MAX_SCORE, max_value=MAX_SCORE, step=10
    )
    controls.render_setting(
        st.number_input,
        _("Odds at the base score"),
        "model.base_odds",
        display_value=float(study.analysis.model.base_odds),
        min_value=1e-6,
        max_value=1e6,
        step=1.0,
        help=_("The number of other rows for each of the {cases}, at the base score.", cases=study.terms.cases),
    )
    controls.render_setting(
        st.number_input,
        _("Points to double the odds"),
        "model.points_to_double",
        display_value=float(study.analysis.model.points_to_double),
        min_value=1.0,
        max_value=1000.0,
        step=5.0,
        help=_("Points are whole numbers, so a value below about 10 costs accuracy."),
    )
    rendering.render_note(_("Scaling changes the points, and keeps the bins."))
