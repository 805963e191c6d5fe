"""The language of one browser tab."""

import streamlit as st

from analytics.messages import LANGUAGES, match_language


def resolve_language() -> str:
    """Return the language code from the language switch, else the URL, else the browser's locale.

    An explicit choice is written to the URL, so that it survives a refresh.
    """
    code = st.session_state.get("language") or st.query_params.get("lang")
    if code not in LANGUAGES:
        return match_language(st.context.locale)
    st.session_state["language"] = code
    if st.query_params.get("lang") != code:
        st.query_params["lang"] = code
    return code


def set_language(code: str) -> None:
    st.session_state["language"] = code
