"""Makes the browser load its code for the later pages' elements while the user chooses a file.

Streamlit loads each kind of element on first use, and shows a skeleton in its place until then.
"""

import time

import streamlit as st
lazy import pandas as pd

lazy from .tree_viewer.component import render_clickable_html

RENDER_SECONDS = 0.3  # for the browser to render the first page


def preload_frontend_modules(page: st.Page) -> None:
    """Render a hidden element of each kind, once per session. `page` is any page to link to."""
    if st.session_state.get("frontend preloaded"):
        return
    st.session_state["frontend preloaded"] = True
    time.sleep(RENDER_SECONDS)
    with st.container(key="ahead"):
        st.html("<style>.st-key-ahead * { visibility: hidden !important }</style>")  # a label sets its own visibility
        for widget in (st.checkbox, st.slider, st.text_input, st.number_input, st.date_input, st.text_area):
            widget("–")
        for choice_widget in (st.selectbox, st.multiselect, st.radio):
            choice_widget("–", ["–"])
        st.download_button("–", "")
        st.page_link(page, label="–")
        st.pagination(2)
        st.progress(0)
        render_clickable_html("", "preloaded viewer", lambda _action, _id: None)
        st.dataframe(pd.DataFrame({"–": [0]}))
        st.plotly_chart({"data": [{"type": kind, "x": [0], "y": [0]} for kind in ("bar", "scatter")]})
        st.code("SELECT 1", "sql")
