"""The consent that reports and model files need if they would show values that could identify customers."""

import streamlit as st

from analytics.messages import Listing, _
from analytics.report.privacy import list_exposed_fields
from analytics.study.study import Study

from ...ui import controls, rendering


def render_exposure_warning(names: list[str]) -> None:
    rendering.render_warning(
        _(
            "The study uses fields whose values could identify customers, so its results show those values: {names}. "
            "Drop these fields under Importance, or confirm that readers may see them.",
            names=Listing(names),
        )
    )


def request_consent(study: Study) -> bool:
    """Render the consent checkbox if `study` needs one. Return whether reports and the model file are allowed."""
    if not (names := list_exposed_fields(study)):
        return True
    render_exposure_warning(names)
    is_granted = set(names) <= set(study.analysis.disclosed_fields)
    others = [name for name in study.analysis.disclosed_fields if name not in names]  # the model's, or the policy's
    controls.render_setting(
        st.checkbox,
        _("Reports and the model file may show the values of these fields"),
        "disclosed_fields",
        display_value=is_granted,
        to_setting=lambda is_checked: [*others, *names] if is_checked else others,
    )
    return is_granted
