"""The entry script, which Streamlit runs for every user event."""

import streamlit as st

from analytics.messages import speaking
from dashboard.state import jobs
from dashboard.state.language import resolve_language
from dashboard.ui import controls, layout
from dashboard.views import shared_link, sign_in, workbench

layout.configure_page()
controls.install_input_guards()
with speaking(resolve_language()), jobs.suspend_idle_jobs():
    if token := st.query_params.get("share"):
        shared_link.render_shared_report(token)
    else:
        workbench.render_workbench(sign_in.require_user())
