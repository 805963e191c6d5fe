"""A report as one self-contained, printable HTML file."""

from base64 import b64encode
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from ..export.dot import render_dot
from ..messages import _, speaking
from . import markup
from .blocks import Drawing
from .content import Report


def to_html(report: Report) -> str:
    """Render `report`, from `content.report`, as an HTML document in the report's language."""
    has_charts = any(block.kind == "chart" for section in report.sections for block in section.blocks)
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8") if has_charts else ""
    with speaking(report.language):
        return _load_template().render(
            report=report,
            plotly=plotly,
            style=markup.STYLE,
            render_text=markup.render_text,
            render_figures=markup.render_figures,
            render_grid=markup.render_grid,
            render_points_card=markup.render_points_card,
            to_data_url=_to_data_url,
            terms=_collect_terms(report),
            labels={
                "contents": _("Contents"),
                "terms": _("What the terms mean"),
                "print": _("Print or save as PDF"),
                "tree": _("Tree"),
            },
        )


@cache
def _load_template() -> Template:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template("report.html")


def _collect_terms(report: Report) -> list[tuple[str, str]]:
    """Return the (label, help) of each distinct tooltip in `report`, for the printed glossary."""
    terms: dict[str, str] = {}
    for block in (block for section in report.sections for block in section.blocks):
        for item in block.items if block.kind == "figures" else block.columns if block.kind == "grid" else ():
            if item.help:
                terms.setdefault(item.help, item.label)
    return [(label, help) for help, label in terms.items()]


def _to_data_url(drawing: Drawing) -> str:
    """Return `drawing` as an SVG data URL; in an <img>, it can neither run scripts nor load resources."""
    return "data:image/svg+xml;base64," + b64encode(render_dot(drawing.dot, "svg")).decode()
