"""Stability by period, of the model or of the active policy."""

from collections.abc import Sequence
from itertools import batched

import streamlit as st

from analytics.errors import DataError
from analytics.evaluation.stability.periods import Periods
from analytics.evaluation.stability.settings import Unit
from analytics.messages import Listing, Message, _
from analytics.policy.settings import Policy
from analytics.report.blocks import Block
from analytics.report.stability_blocks import StabilityBlocks
from analytics.study.study import Study
from analytics.study.validity import drop_fields

from ...state import session
from ...ui import controls, rendering

_UNIT_LABELS = frozendict(
    day=Message("Daily"),
    week=Message("Weekly"),
    month=Message("Monthly"),
    quarter=Message("Quarterly"),
    half=Message("Half-yearly"),
    year=Message("Yearly"),
)


def render_model_stability(study: Study) -> None:
    _render_stability(study, None)


def render_policy_stability(study: Study) -> None:
    _render_stability(study, study.active_policy)


def _render_stability(study: Study, policy: Policy | None) -> None:
    if not study.period_fields.names and study.period_field is None:
        rendering.render_note(
            _(
                "Stability needs a field that tells when each row is from: a date, a period such as 202401 or 2024Q1, "
                "or a vintage number. This table has none."
            )
        )
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _render_field_picker(study)
        try:
            periods, error = study.periods if study.period_field else None, None
        except DataError as period_error:
            periods, error = None, period_error
        _render_period_settings(study, periods)
    if error:
        rendering.render_warning(error)
    elif periods is None:
        rendering.render_note(
            _("No field looks like a date or a period. If one tells when each row is from, choose it above.")
        )
    else:
        _render_results(StabilityBlocks(study, policy))


# Settings


def _set_period_field(name: str) -> None:
    session.set_setting("stability", session.get_analysis().stability.with_period_field(name))


def _set_unit(unit: Unit | None) -> None:
    session.set_setting("stability", session.get_analysis().stability.but(unit=unit, baseline_periods=None))


def _drop_fields(names: Sequence[str]) -> None:
    session.set_setting("screening", drop_fields(session.get_analysis(), names).screening)


def _render_field_picker(study: Study) -> None:
    fields, name = study.period_fields, study.period_field
    controls.render_control(
        st.selectbox,
        _("Period field"),
        "stability.period_field",
        name if name in fields.names else None,
        _set_period_field,
        options=fields.names,
        format_func=study.terms.get_label,
        index=None if name not in fields.names else 0,
        placeholder=_("Choose a column"),
        width=220,
    )
    if name in fields.years and fields.months:
        month = study.analysis.stability.month_field or fields.suggest_month_field(name)
        controls.render_setting(
            st.selectbox,
            _("Month field"),
            "stability.month_field",
            display_value=month if month in fields.months else None,
            options=fields.months,
            format_func=study.terms.get_label,
            index=None,
            placeholder=_("Choose a column"),
            width=180,
        )


def _render_period_settings(study: Study, periods: Periods | None) -> None:
    settings = study.analysis.stability
    if periods is None:
        if settings.unit:
            controls.render_button(_("Choose the period length automatically"), "stability-unit", _set_unit, None)
        return
    if periods.unit:
        controls.render_control(
            st.selectbox,
            _("Period length"),
            "stability.unit",
            periods.unit,
            _set_unit,
            options=periods.available_units,
            format_func=lambda unit: str(_UNIT_LABELS[unit]),
            width=150,
        )
    controls.render_setting(
        st.selectbox,
        _("Baseline ends with"),
        "stability.baseline_periods",
        display_value=periods.labels[periods.count_baseline_periods(settings.baseline_periods) - 1],
        to_setting=lambda label: periods.labels.index(label) + 1,
        options=periods.labels[:-1],
        help=_("PSI compares each later period with the periods up to this one."),
        width=180,
    )
    controls.render_setting(st.checkbox, _("Include in reports"), "stability.in_report")


# Results


def _render_columns(blocks: Sequence[Block], key: str) -> None:
    """Render `blocks` two to a row."""
    for row, pair in enumerate(batched(blocks, 2, strict=False)):
        for index, (column, block) in enumerate(zip(st.columns(2), pair, strict=False)):
            with column:
                rendering.render_block(block, f"{key}-{row}-{index}")


def _render_results(blocks: StabilityBlocks) -> None:
    changes = blocks.result.changes
    rendering.render_blocks([*blocks.build_conclusions(changes), *blocks.build_warnings()])
    if not blocks.policy and (names := blocks.study.dated_model_fields):
        label = _("Train without {names}", names=Listing(map(blocks.terms.get_label, names), 3))
        controls.render_button(label, "drop-dated-fields", _drop_fields, names, icon=":material/event_busy:")
    views = {"periods": _("By period"), "fields": _("Field PSI")}
    if blocks.result.rule_numbers:
        views["rules"] = _("Rules by period")
    match controls.render_tabs(_("Stability"), "stability view", views):
        case "periods":
            rendering.render_blocks(blocks.build_changes(changes))
            _render_columns(blocks.plot_periods(), "stability")
            rendering.render_blocks(blocks.build_period_table())
        case "fields":
            rendering.render_blocks(blocks.build_changes([change for change in changes if change.kind == "field"]))
            rendering.render_blocks(blocks.build_field_blocks(), "stability-fields")
        case "rules":
            _render_rules(blocks)
    rendering.render_note(blocks.describe_baseline())
    rendering.render_blocks(blocks.build_notes())


def _render_rules(blocks: StabilityBlocks) -> None:
    titles = {number: blocks.format_rule(number) for number in blocks.list_rule_numbers()}
    number = controls.render_view_option(
        st.selectbox,
        _("One rule in detail"),
        "stability rule",
        next(iter(titles)),
        options=list(titles),
        format_func=titles.get,
    )
    *charts, grid = blocks.build_rule_detail(number)
    _render_columns(charts, "stability-rule")
    with st.expander(_("Figures by period")):
        rendering.render_block(grid)
    rendering.render_blocks(blocks.build_rule_matrices())
