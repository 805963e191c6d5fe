"""A scorecard's cut-off, in points."""

import streamlit as st

from analytics.messages import _
from analytics.study.study import Study

from ...state import session
from ...ui import controls
from .cutoff_blocks import get_effective_cutoff


def render_cutoff_points(study: Study) -> None:
    """Render a box for the cut-off in points, if the model has points."""
    if not (card := study.model.scorecard):
        return
    cutoff = get_effective_cutoff(study)
    controls.render_control(
        st.number_input,
        _("Flag rows with at most this many points"),
        "cutoff-points",
        card.scaling.find_max_points(cutoff) if 0 < cutoff < 1 else None,
        lambda points: session.set_setting(
            "evaluation.cutoff", None if points is None else card.scaling.choose_cutoff(points)
        ),
        nullable=True,
        step=1,
        width=300,
    )
