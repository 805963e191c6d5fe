"""The line that says whether a page's figures are of the sample or of all rows, with the button that counts them."""

from collections.abc import Sequence

import streamlit as st

from analytics.all_rows.engine import CountRequest
from analytics.report.blocks import Text

from ...ui import rendering
from .all_rows import render_count_button


def render_basis(notes: Sequence[Text], *requests: CountRequest | None) -> None:
    """Render nothing without `notes`, as for a table that is no sample."""
    if not notes:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="basis"):
        with st.container(width="stretch", gap="xsmall"):
            rendering.render_blocks(notes)
        render_count_button(*requests)
