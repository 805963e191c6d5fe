"""The read-only app that a share link opens. It renders stored results, and has no table."""

from itertools import pairwise

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _, get_language
from analytics.report.blocks import Drawing, Section
from analytics.report.content import Report

from ..storage import links
from ..storage.store import Store
from ..ui import layout, rendering
from ..ui.markdown import escape_markdown
from ..ui.report_downloads import render_html_download, render_slides_download, render_workbook_download
from . import registry, sign_in
lazy from ..ui.tree_viewer.explorer import render_stored_tree

POLL_SECONDS = 3
_REPORT_ONLY_ICONS = frozendict(
    summary="summarize", recipe="join_inner", bins="bar_chart", stability="timeline", settings="settings"
)


def render_shared_report(token: str) -> None:
    try:
        link = links.find_link(token)
        if link.with_data and "copy" in st.query_params:
            _open_copy(token)
        _render_report(link, links.load_report(token, get_language()))
    except DataError as error:
        rendering.render_error(error)


def _render_report(link: links.Link, report: Report) -> None:
    sections = {section.step: section for section in report.sections}
    section = sections.get(st.query_params.get("page", link.step), report.sections[0])
    with st.sidebar:
        _render_menu(report, section.step)
        _render_downloads(link, report)
        _poll_link(link.token)
    with st.container(horizontal=True, vertical_alignment="center", key="top"):
        st.title(escape_markdown(section.title), anchor=False, width="content")
        caption = _("{table} · shared on {date} · read-only", table=report.table_name, date=report.date)
        layout.render_subtitle(caption, report.sample_note)
        if link.with_data:
            st.button(_("Continue in a copy"), on_click=st.query_params.update, kwargs={"copy": 1}, type="primary")
        layout.render_language_switch()
    with st.container(key=f"page-{section.step}"):
        if section is report.sections[0]:
            rendering.render_heading(report.title)
        for index, block in enumerate(section.blocks):
            if isinstance(block, Drawing):
                render_stored_tree(block)
            else:
                rendering.render_block(block, f"{section.step}-{index}")
        _render_next_button(report, section)


def _render_menu(report: Report, current_step: str) -> None:
    """Render the sections as buttons, since a switch between Streamlit's pages would drop the token from the URL."""
    with st.container(gap=None, key="shared-menu"):
        for section in report.sections:
            icon = _REPORT_ONLY_ICONS.get(section.step) or registry.PAGES[section.step].icon
            st.button(
                escape_markdown(section.title),
                key=f"menu-{section.step}",
                icon=f":material/{icon}:",
                type="secondary" if section.step == current_step else "tertiary",
                width="stretch",
                on_click=st.query_params.update,
                kwargs={"page": section.step},
            )


def _render_next_button(report: Report, section: Section) -> None:
    """Link to the section after `section`, since a phone hides the menu."""
    if following := next((after for before, after in pairwise(report.sections) if before is section), None):
        st.button(
            escape_markdown(_("Next: {step}", step=following.title)),
            icon=":material/arrow_forward:",
            on_click=st.query_params.update,
            kwargs={"page": following.step},
        )


def _render_downloads(link: links.Link, report: Report) -> None:
    def load_report() -> Report:
        return links.load_report(link.token, get_language())  # loaded again, in case the link has been revoked

    if report.findings:
        render_slides_download(report.table_name, load_report, width="stretch")
    render_html_download(report.table_name, load_report, width="stretch")
    render_workbook_download(report.table_name, load_report, width="stretch")


@st.fragment(run_every=POLL_SECONDS)
def _poll_link(token: str) -> None:
    """Rerun the app, and so clear an open tab, soon after the link `token` is revoked."""
    try:
        links.find_link(token)
    except DataError:
        st.rerun()


def _open_copy(token: str) -> None:
    saved = links.copy_shared_analysis(Store(sign_in.require_user()), token)
    st.session_state.pop("open", None)
    for name in ("share", "page", "copy"):
        st.query_params.pop(name, None)
    st.query_params["analysis"] = saved.id
    st.rerun()
