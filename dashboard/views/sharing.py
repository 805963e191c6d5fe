"""The Share dialog, and the list of an analysis's links."""

from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from analytics.core.progress import CancelledError
from analytics.messages import Listing, _
from analytics.report import content, privacy

from ..server import access
from ..state import jobs, session
from ..storage import links
from ..ui import rendering
from ..ui.controls import make_callback
from ..ui.dialogs import open_dialog
from ..ui.local_time import format_local_time
from ..ui.markdown import escape_markdown
from ..ui.report_downloads import render_html_download
lazy from .panels.consent import render_exposure_warning

_LINK_STYLE = """<style>
[class*="st-key-link-"] code { user-select: all }
[class*="st-key-link-"] [data-testid="stCode"] * { opacity: 1; visibility: visible }
</style>"""


def render_share_button(page_name: str) -> None:
    """Render the button that opens the Share dialog. A link created there opens at `page_name`."""
    if st.button(_("Share…"), icon=":material/share:"):
        open_dialog(_("Share this analysis"), lambda: _render_share_dialog(page_name))


def _render_share_dialog(page_name: str) -> None:
    study = session.get_study()
    rendering.render_text(
        _("A link shows the results as they are now, read-only, to anyone who has it. You can revoke it.")
    )
    exposed_fields = privacy.list_exposed_fields(study)
    if not access.current.public_url:
        rendering.render_warning(
            _("A link works on this machine only. To send the results to someone, use the HTML report.")
        )
        if not exposed_fields:  # otherwise the Reports page asks for consent
            render_html_download(study.name, lambda: content.report(study), key="share-report")
    with_data = st.checkbox(escape_markdown(_("Include the data, so that readers can continue in a copy")))
    has_consent = with_data or not exposed_fields
    if with_data:
        rendering.render_warning(_("Anyone who has the link and can sign in here will get every row, IDs included."))
        if len(files := session.get_saved().list_files()) > 1:
            names = Listing([file.file_name for file in files])
            rendering.render_note(_("The link carries all of these files: {names}.", names=names))
    elif exposed_fields:
        render_exposure_warning(exposed_fields)
        has_consent = st.checkbox(escape_markdown(_("Readers may see the values of these fields")))
    if st.button(_("Create link"), type="primary", icon=":material/link:", disabled=not has_consent):
        create = partial(
            links.create_link, session.get_store(), session.get_analysis_id(), study, page_name, with_data, has_consent
        )
        try:
            jobs.run_job("link", create.args[1:], create)
        except CancelledError:
            jobs.cancel_all_jobs()
    render_link_list(session.get_analysis_id())


def _describe_link(link: links.Link) -> str:
    if link.with_data:
        return _("With the data")
    if link.shows_values:
        return _("Results only: no rows, but may show values that identify customers")
    return _("Results only: no rows, no IDs")


def render_link_list(analysis_id: str) -> None:
    """Render each link of `analysis_id`, with its URL and a Revoke button."""
    current_url = urlsplit(st.context.url or "")
    base_url = access.current.public_url or f"{current_url.scheme}://{current_url.netloc}"
    st.html(_LINK_STYLE)
    for link in links.list_links(session.get_store(), analysis_id):
        with st.container(gap=None, key=f"link-{link.token}"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(
                    escape_markdown(f"{format_local_time(link.created)} · {_describe_link(link)}"), width="stretch"
                )
                st.button(
                    _("Revoke"),
                    key=f"revoke-{link.token}",
                    type="tertiary",
                    icon=":material/link_off:",
                    on_click=make_callback(links.revoke_link, session.get_store(), link.token),
                )
            st.code(f"{base_url}/?share={link.token}", language=None, wrap_lines=True)
