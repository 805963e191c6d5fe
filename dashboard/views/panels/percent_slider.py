"""A slider for an evaluation setting that is a share."""

from typing import Any

import streamlit as st

from ...ui import controls


def render_percent_slider(
    label: str, name: str, share: float, min_percent: float = 0.0, step: float = 1.0, **options: Any
) -> None:
    """Render a slider in percent for the evaluation setting `name`, whose current value is `share`."""
    controls.render_setting(
        st.slider,
        label,
        f"evaluation.{name}",
        display_value=100 * share,
        to_setting=lambda percent: round(percent / 100, 6),
        min_value=min_percent,
        max_value=100.0,
        step=step,
        format="%.1f%%" if step < 1 else "%.0f%%",
        **options,
    )
