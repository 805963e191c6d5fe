import sys
import threading

from streamlit.runtime.caching import clear_session_resource_cache
from streamlit.testing.v1 import AppTest

from analytics.core.cache import StepCache
from dashboard.server import cache_budget


def fill_cache(tab_cache):
    import streamlit as st

    from dashboard.server.cache_budget import use_tab_cache
    from dashboard.streamlit_compat import get_session_id

    st.session_state["id"] = get_session_id()
    with use_tab_cache(tab_cache):
        tab_cache.get("step", "key", lambda: 1)


def test_a_disconnected_tab_drops_its_results(monkeypatch):
    monkeypatch.setattr(cache_budget, "RECONNECT_SECONDS", 0)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a script run replaces it
    tab_cache = StepCache()
    app = AppTest.from_function(fill_cache, args=(tab_cache,), default_timeout=600).run().run()
    assert tab_cache.contains("step", "key")
    clear_session_resource_cache(app.session_state["id"])  # as Streamlit does when the socket closes
    for thread in threading.enumerate():
        if "expire_cache" in thread.name:
            thread.join()
    assert not tab_cache.contains("step", "key")
