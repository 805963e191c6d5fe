"""Changing the target, and taking a numeric one as a number, as classes or as bands."""

from functools import partial
from typing import Literal

import streamlit as st

from analytics.messages import _
from analytics.study.study import Study
from analytics.study.target_settings import replace_cuts, replace_target, replace_target_type
from analytics.tables.limits import MAX_CLASSES
from analytics.tables.preparation.cuts import parse_cuts
from analytics.tables.preparation.fields import compute_quantile_cuts
from analytics.tables.schema import format_label
from analytics.tables.values.encoding import encode_numbers

from ...state import session
from ...ui import controls
from ...ui.markdown import escape_markdown

_DEFAULT_BAND_COUNT = 3


def set_target(name: str | None) -> None:
    """Set the target to `name`, and reset the settings of the former target, whether chosen or suggested."""
    study = session.get_study()
    session.replace_analysis(replace_target(study.analysis.but(target=study.optional_target), name))


def _set_cuts(target: str, cuts: tuple[float, ...]) -> None:
    session.replace_analysis(replace_cuts(session.get_analysis().but(target=target), cuts))


def _set_cuts_from_text(target: str, text: str) -> None:
    columns = session.get_study().columns
    field = columns.fields[target]
    _set_cuts(target, parse_cuts(text, encode_numbers(columns.frame[target], field), field.specification.decimal))


def _set_quantile_cuts(target: str, band_count: int) -> None:
    _set_cuts(
        target,
        compute_quantile_cuts(
            session.get_study().columns.frame[target], session.get_analysis().preparation.get_change(target), band_count
        ),
    )


def _set_target_type(target: str, choice: Literal["number", "classes", "bands"]) -> None:
    if choice == "bands":
        _set_quantile_cuts(target, _DEFAULT_BAND_COUNT)
    else:
        session.replace_analysis(replace_target_type(session.get_analysis().but(target=target), choice))


def is_target_type_optional(study: Study) -> bool:
    """Return whether the target is a numeric column that can be a number or classes. A 0/1 flag is always classes."""
    preparation, value_count = study.analysis.preparation, len(study.distinct_target_values)
    return value_count > (0 if preparation.target_type == "number" or preparation.target_cuts else 2)


def render_target_type(study: Study) -> None:
    """Render the choice of how the numeric target is predicted."""
    current = "bands" if study.analysis.preparation.target_cuts else study.target_type
    choices = {"number": _("A number"), "classes": _("Classes"), "bands": _("Bands")}
    controls.render_control(
        st.segmented_control,
        _("Predict it as"),
        "target type",
        current,
        partial(_set_target_type, study.target),
        options=[
            choice
            for choice in choices
            if choice in ("number", "bands", current) or len(study.distinct_target_values) <= MAX_CLASSES
        ],
        format_func=lambda choice: escape_markdown(choices[choice]),
        required=True,
        help=_(
            "As a number, each segment gets a mean. As classes, each value is a class. "
            "Bands turn ranges into classes, which C5.0 needs: it cannot predict a number."
        ),
    )


def render_band_editor(study: Study, target: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.render_control(
            st.text_input,
            _("Band {name} at", name=target),
            "cuts",
            " ".join(map(format_label, study.analysis.preparation.target_cuts)),
            partial(_set_cuts_from_text, target),
            placeholder="100 500",
            help=_("The cuts between classes, with spaces between them. A cut belongs to the class below it."),
            width=320,
        )
        for band_count in (2, 3, 4, 5):
            label_text = _("{count} even bands", count=band_count)
            help = _("About as many rows in each.")
            controls.render_button(label_text, "even bands", _set_quantile_cuts, target, band_count, help=help)
