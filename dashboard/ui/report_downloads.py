"""Download buttons for the report's formats. `build_report` runs only when one is clicked."""

from collections.abc import Callable
from typing import Any

from analytics.messages import _
from analytics.report.content import Report
lazy from analytics.report.html import to_html
lazy from analytics.report.slides import to_slides
lazy from analytics.report.workbook import to_workbook

from .downloads import make_file_name, render_download


def render_html_download(table_name: str, build_report: Callable[[], Report], **options: Any) -> None:
    render_download(
        _("HTML report"), make_file_name(table_name, "report.html"), lambda: to_html(build_report()), **options
    )


def render_slides_download(table_name: str, build_report: Callable[[], Report], **options: Any) -> None:
    render_download(
        _("Slides (PowerPoint)"),
        make_file_name(table_name, "slides.pptx"),
        lambda: to_slides(build_report()),
        **options,
    )


def render_workbook_download(table_name: str, build_report: Callable[[], Report], **options: Any) -> None:
    render_download(
        _("Excel workbook"), make_file_name(table_name, "report.xlsx"), lambda: to_workbook(build_report()), **options
    )
