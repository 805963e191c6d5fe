"""The search for rules: its options, its results, and a button that adds each to the policy."""

from collections.abc import Sequence
from functools import partial
from html import escape

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.policy.search.settings import MAX_CONDITIONS, MAX_RULE_COUNT
from analytics.report import search_results
from analytics.report.blocks import Column
from analytics.report.numbers import format_cell
from analytics.study.search_steps import SearchResult
from analytics.study.study import Study

from ...state import session
from ...ui import controls, downloads, rendering
from ...ui.markdown import escape_markdown
from .policy_source import add_suggested_rule

_NUMBER_BOX_WIDTH, _BUTTON_WIDTH = 120, 84  # pixels
_COLUMN_WIDTHS = frozendict(
    text="5.6rem", interval="5.6rem", amount="5.6rem", percent="4.9rem", integer="4.4rem", ratio="4.4rem"
)


def render_search_panel(study: Study) -> None:
    is_next = _render_options(study)
    try:
        result = study.suggest_next_rules() if is_next else study.search_rules()
    except DataError as error:
        rendering.render_warning(error)
        return
    rendering.render_text(search_results.describe_findings(study, result))
    if result.conditions:
        _render_results(study, result)
    if notes := search_results.describe_method(result):
        rendering.render_note("\n".join(notes))
    if result.conditions:
        file_name = downloads.make_file_name(study.name, "found-rules.csv")
        downloads.render_download(_("Rules (CSV)"), file_name, lambda: search_results.to_csv(study, result))


def _render_options(study: Study) -> bool:
    """Render the options, and return whether to search only the rows that the policy does not hit."""
    directions = {"highest": _("Highest"), "lowest": _("Lowest")}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        scopes = {"all": _("Best rules"), "next": _("Suggest the next rule")}
        scope = controls.render_tabs(_("Rows to search"), "search-scope", scopes)
        controls.render_setting(
            st.segmented_control,
            study.terms.rate_title,
            "search.direction",
            options=list(directions),
            format_func=lambda direction: escape_markdown(directions[direction]),
            required=True,
        )
        _render_count(_("Max. conditions"), "search.max_conditions", MAX_CONDITIONS)
        _render_share(_("Min. hit rate (%)"), "search.min_share", 0.0)
        _render_share(_("Max. hit rate (%)"), "search.max_share", 0.01)
        _render_count(_("Max. rules"), "search.count", MAX_RULE_COUNT)
    return scope == "next"


def _render_count(label: str, path: str, maximum: int) -> None:
    controls.render_setting(st.number_input, label, path, min_value=1, max_value=maximum, width=_NUMBER_BOX_WIDTH)


def _render_share(label: str, path: str, min_percent: float) -> None:
    controls.render_setting(
        st.number_input,
        label,
        path,
        display_value=max(min_percent, round(100.0 * session.get_analysis().get_setting(path), 6)),
        to_setting=lambda percent: round(percent / 100, 8),
        min_value=min_percent,
        max_value=100.0,
        step=1.0,
        width=_NUMBER_BOX_WIDTH,
    )


def _render_cells(columns: Sequence[Column], cells: Sequence[str], style: str = "") -> None:
    """Render one line of the results. A grid block cannot hold the button beside it."""
    widths = " ".join("1fr" if column.wide else _COLUMN_WIDTHS[column.format] for column in columns)
    spans = "".join(
        f'<span title="{escape(column.help)}" style="text-align:{"left" if column.wide else "right"}">'
        f"{escape(cell)}</span>"
        for column, cell in zip(columns, cells, strict=True)
    )
    st.html(
        f'<div style="display:grid;grid-template-columns:{widths};gap:.3rem;align-items:center;min-height:2.7rem;'
        f'font-size:.9rem;overflow-wrap:anywhere;border-bottom:1px solid #8883;{style}">{spans}</div>'
    )


def _render_results(study: Study, result: SearchResult) -> None:
    grid, added = (
        search_results.build_search_grid(study, result),
        {rule.condition for rule in study.active_policy.rules},
    )
    with st.container(key="search-results", gap=None):
        with st.container(horizontal=True, wrap=False):
            _render_cells(
                grid.columns,
                [column.label for column in grid.columns],
                "font-size:.82rem;font-weight:600;text-wrap:balance",
            )
            st.space(_BUTTON_WIDTH)
        for index, (condition, row) in enumerate(zip(result.conditions, grid.rows, strict=True)):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                cells = [format_cell(cell, column.format) for cell, column in zip(row, grid.columns, strict=True)]
                _render_cells(grid.columns, cells, "background:#d92d2026" if index in grid.alert_rows else "")
                controls.render_button(
                    _("Added") if condition in added else _("Add"),
                    f"add-found-{condition}",
                    partial(add_suggested_rule, is_lower=study.analysis.search.direction == "lowest"),
                    condition,
                    disabled=condition in added,
                    width=_BUTTON_WIDTH,
                )
