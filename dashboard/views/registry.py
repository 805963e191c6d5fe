"""The registry of pages, and navigation between them.

To add a page, write `render_page()` in a module of `pages`, and add a line to `PAGES`.
"""

from functools import partial
from importlib import import_module
from typing import NamedTuple

import streamlit as st

from analytics.messages import Message, _
from analytics.report.model_forms import MODEL_STEP, get_model_form

from ..state import session
from ..ui.markdown import escape_markdown


class PageEntry(NamedTuple):
    phase: Message | None  # the CRISP-DM phase that heads it in the menu; None for a page outside the workflow
    title: Message
    icon: str  # the name of a Material Symbols icon
    fixes_data_errors: bool = False  # a page that fails with a `DataError` links to it


_BUSINESS, _DATA = Message("1 Business understanding"), Message("2 Data understanding")
_PREPARATION, _MODELLING = Message("3 Data preparation"), Message("4 Modelling")
_EVALUATION, _DEPLOYMENT = Message("5 Evaluation"), Message("6 Deployment")

# In menu order. Each key is the page's URL path and its module in `pages`, which is imported on first use.
PAGES: frozendict[str, PageEntry] = frozendict(
    data=PageEntry(_BUSINESS, Message("Goal and data"), "flag", fixes_data_errors=True),
    quality=PageEntry(_DATA, Message("Quality"), "fact_check"),
    tests=PageEntry(_DATA, Message("Tests"), "functions"),
    prepare=PageEntry(_PREPARATION, Message("Prepare"), "tune", fixes_data_errors=True),
    importance=PageEntry(_PREPARATION, Message("Importance"), "sort", fixes_data_errors=True),
    tree=PageEntry(_MODELLING, Message("Tree"), "account_tree"),
    compare=PageEntry(_MODELLING, Message("Compare"), "compare_arrows"),
    rules=PageEntry(_EVALUATION, Message("Rules"), "rule"),
    evaluation=PageEntry(_EVALUATION, Message("Evaluation"), "monitoring"),
    policy=PageEntry(_EVALUATION, Message("Policy"), "policy"),
    deliver=PageEntry(_DEPLOYMENT, Message("Reports"), "description"),
    score=PageEntry(_DEPLOYMENT, Message("Scores and lists"), "upload_file"),
    sql=PageEntry(_DEPLOYMENT, Message("SQL and PMML"), "database"),
    analyses=PageEntry(None, Message("My analyses"), "folder_open"),
)
DEFAULT_PAGE = "data"
WORKFLOW_PAGES = tuple(name for name, entry in PAGES.items() if entry.phase)


def get_entry(page_name: str) -> PageEntry:
    """Return the entry of `page_name`. The modelling page's title and icon follow the open analysis's method."""
    form = get_model_form(session.get_method())
    return PAGES[page_name]._replace(title=form.title, icon=form.icon) if page_name == MODEL_STEP else PAGES[page_name]


def _run_page(page_name: str) -> None:
    module = get_model_form(session.get_method()).module if page_name == MODEL_STEP else page_name
    import_module(f".pages.{module}", __package__).render_page()


def _build_page(page_name: str) -> st.Page:
    entry = get_entry(page_name)
    title, icon = str(entry.title), f":material/{entry.icon}:"
    return st.Page(
        partial(_run_page, page_name), title=title, icon=icon, url_path=page_name, default=page_name == DEFAULT_PAGE
    )


def build_menu() -> dict[str, list[st.Page]]:
    """Return the pages by phase, for `st.navigation`."""
    menu: dict[str, list[st.Page]] = {}
    for page_name, entry in PAGES.items():
        menu.setdefault(str(entry.phase or ""), []).append(_build_page(page_name))
    return menu


def _get_query_parameters() -> dict[str, str]:
    """Return the current query parameters. A page switch drops those that it is not given."""
    return st.query_params.to_dict()


def render_link(page_name: str, label: str | None = None, icon: str | None = None) -> None:
    """Render a link to `page_name`. `label` and `icon` default to the page's."""
    label = label and escape_markdown(label)
    st.page_link(_build_page(page_name), label=label, icon=icon, query_params=_get_query_parameters())


def navigate_to(page_name: str) -> None:
    """Stop this script run, and open `page_name`."""
    st.switch_page(_build_page(page_name), query_params=_get_query_parameters())


def render_next_link(page_name: str) -> None:
    """Render a link to the workflow's page after `page_name`, if there is one."""
    if page_name in WORKFLOW_PAGES[:-1]:
        next_name = WORKFLOW_PAGES[WORKFLOW_PAGES.index(page_name) + 1]
        render_link(next_name, _("Next: {step}", step=get_entry(next_name).title), ":material/arrow_forward:")
