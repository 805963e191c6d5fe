"""Download buttons. A file is generated only when its button is clicked."""

import re
from collections.abc import Callable
from typing import Any

import streamlit as st

from analytics.messages import _, get_language, speaking
lazy from analytics.report import rule_files
lazy from analytics.study.study import Study

from ..streamlit_compat import retain_downloads
from .markdown import escape_markdown


def make_file_name(table_name: str, suffix: str) -> str:
    """Return a safe file name from the stem of `table_name` and `suffix`, such as `churn-rules.csv`."""
    stem = re.sub(r"[^\w-]+", "_", re.sub(r"\.[A-Za-z]\w{0,9}\Z", "", table_name)).strip("_-")[:60]
    return f"{stem or 'ponkan'}-{suffix}"


def render_download(label: str, file_name: str, build_content: Callable[[], bytes | str], **options: Any) -> None:
    """Render a button that downloads the result of `build_content` as `file_name`.

    `build_content` runs on another thread, in the current language, and cannot access the session.
    """
    language_code = get_language()

    def generate_file() -> bytes | str:
        with speaking(language_code):
            content = build_content()
        retain_downloads()
        return content

    options = {"icon": ":material/download:", "key": f"download-{file_name}"} | options
    st.download_button(escape_markdown(label), generate_file, file_name, on_click="ignore", **options)


def render_rule_csv_download(study: Study) -> None:
    render_download(_("Rules (CSV)"), make_file_name(study.name, "rules.csv"), lambda: rule_files.to_csv(study))


def render_rule_downloads(study: Study) -> None:
    render_rule_csv_download(study)
    render_download(
        _("Rules (Markdown)"), make_file_name(study.name, "rules.md"), lambda: rule_files.to_markdown(study)
    )
    render_download(_("Rules (JSON)"), make_file_name(study.name, "rules.json"), lambda: rule_files.to_json(study))
