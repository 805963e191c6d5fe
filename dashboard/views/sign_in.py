"""Identifies the user, and renders the sign-in form of a team's server."""

from functools import partial
from html import escape
from urllib.parse import urlencode, urlsplit

import streamlit as st

from analytics.messages import _

from ..server import access, sign_ins
from ..server.sign_in_routes import REFUSAL, SIGN_IN, SIGN_OUT
from . import registry

SHARED_USER = "local"  # owns the analyses unless users sign in by name

_STYLE = """<style>
.ponkan-form { display: grid; gap: .75rem }
.ponkan-form label { display: grid; gap: .35rem }
.ponkan-form input, .ponkan-form button {
    font: inherit; color: inherit; background: none; padding: .45rem .75rem;
    border: 1px solid #8886; border-radius: .5rem }
.ponkan-form button { cursor: pointer; font-size: .875rem; min-height: 2.5rem }
.ponkan-form label + button { background: #C8500A; border-color: #C8500A; color: #fff }
</style>"""


def require_user() -> str:
    """Return the ID of the user whose analyses this session may use.

    If the session is not authenticated, render the sign-in page and stop the script.
    """
    user = _authenticate_user()
    if user is None:
        # Every page's URL shows the form, which then redirects to that page.
        forms = [
            st.Page(
                partial(_render_sign_in_page, page_name),
                title=_("Sign in"),
                url_path=page_name,
                default=page_name == registry.DEFAULT_PAGE,
            )
            for page_name in registry.PAGES
        ]
        st.navigation(forms, position="hidden").run()
        st.stop()
    return user


def render_sign_out_button() -> None:
    """Render the Sign out button, if the server has a sign-in."""
    if access.current.needs_sign_in:
        _render_form(SIGN_OUT, "", _("Sign out"))


def _authenticate_user() -> str | None:
    """Return the user's ID, or None if the session is not authenticated."""
    if access.current.needs_sign_in:
        key = sign_ins.compute_key(st.context.cookies)
        if key is None or not sign_ins.is_active(key) or (access.current.oidc and not st.user.is_logged_in):
            return None
        sign_ins.register_session(key)
        return f"{st.user['iss']}#{st.user['sub']}" if access.current.oidc else SHARED_USER
    # This check applies even when the app was started by `streamlit run` on every interface.
    address = st.context.ip_address
    return None if isinstance(address, str) and not access.is_loopback(address) else SHARED_USER


def _render_sign_in_page(page_name: str) -> None:
    st.space("large")
    with st.container(horizontal_alignment="center"), st.container(width=380, border=True):
        st.title("Ponkan", anchor=False)
        if not access.current.needs_sign_in:
            st.error(_("This server has no sign-in, so it serves its own machine only. For a team, use ponkan serve."))
        elif access.current.oidc:
            st.text(_("Sign in with your organisation's account. Only you will see your analyses."))
            st.button(_("Sign in"), on_click=st.login, type="primary", width="stretch")
        else:
            _render_password_form(page_name)


def _render_password_form(page_name: str) -> None:
    error_code = st.query_params.get(REFUSAL)
    if error_code == "wait":
        st.error(_("Too many wrong passwords. Wait a minute, then try again."))
    elif error_code:
        st.error(_("That is not the password. Ask whoever runs this server for it."))
    inputs_html = f"""
        <input type="hidden" name="page" value="{"" if page_name == registry.DEFAULT_PAGE else page_name}">
        <input type="hidden" name="query" value="{escape(urlencode(st.query_params.to_dict()))}">
        <label>{escape(_("Team password"))}
        <input type="password" name="password" autocomplete="current-password" required autofocus></label>"""
    _render_form(SIGN_IN, inputs_html, _("Sign in"))


def _render_form(route: str, inputs_html: str, label: str) -> None:
    action = escape(f"{urlsplit(access.current.public_url).path}/{route}")
    st.html(
        f'{_STYLE}<form class="ponkan-form" method="post" action="{action}">'
        f"{inputs_html}<button>{escape(label)}</button></form>"
    )
