"""The slider that moves a threshold of a rule, with the effect of each position on the training rows."""

from collections.abc import Sequence
from math import isnan

import streamlit as st

from analytics.messages import _
from analytics.policy.sweep import ThresholdSweep
from analytics.policy.thresholds import Threshold
from analytics.report.numbers import format_cell
from analytics.report.sections.policy import plot_sweep
from analytics.report.sections.policy.wording import PolicyWording
from analytics.study import policy_edits
from analytics.study.study import Study

from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from ...ui.policy_widgets.components import render_threshold_slider
from .policy_state import edit_selected_rule

_SYMBOLS = frozendict({"<=": "≤", ">=": "≥"})
_CHART_WIDTH = 520


def _describe_comparison(study: Study, threshold: Threshold) -> str:
    return f"{study.terms.get_label(threshold.label)} {_SYMBOLS.get(threshold.operator, threshold.operator)}"


def _list_choices(study: Study, thresholds: Sequence[Threshold]) -> list[str]:
    """Return distinct labels, without the values: the browser identifies the chosen threshold by its label."""
    labels = [_describe_comparison(study, threshold) for threshold in thresholds]
    return [label if labels.count(label) == 1 else f"{label} ({number})" for number, label in enumerate(labels, 1)]


def _list_figures(wording: PolicyWording, sweep: ThresholdSweep) -> dict[str, list[str]]:
    """Return each figure's text at each position of `sweep`, by label."""
    hit, selected = sweep.hit.select_part(wording.part), wording.select_rows(sweep.flagged.select_part(wording.part))
    columns = [
        (wording.hit_rate_column, wording.population.compute_share(hit)),
        (wording.rate_column, hit.rate),
        (wording.selected_share_column, wording.population.compute_share(selected)),
        (wording.selected_rate_column, selected.rate),
        *wording.list_selected_values(selected)[-1:],
    ]
    return {
        column.label: [format_cell(None if isnan(value) else value, column.format) for value in values.tolist()]
        for column, values in columns
    }


def render_thresholds(study: Study, rule_index: int, thresholds: Sequence[Threshold]) -> None:
    """Render the slider of one of `thresholds`, which are those of the selected rule, at `rule_index`."""
    if not thresholds:
        return
    index, policy = 0, study.active_policy
    if len(thresholds) > 1:
        index = controls.render_view_option(
            st.pills,
            _("Threshold"),
            f"policy threshold {hash(policy.rules[rule_index].name)}",
            0,
            options=range(len(thresholds)),
            format_func=lambda index: escape_markdown(_list_choices(study, thresholds)[index]),
            required=True,
            label_visibility="collapsed",
        )
    sweep = study.sweep_threshold(policy, rule_index, index)
    wording = PolicyWording.create(study.without_policy_counts(), "training")
    positions, comparison = sweep.positions.tolist(), _describe_comparison(study, sweep.threshold)
    render_threshold_slider(
        "policy-threshold",
        [f"{comparison} {sweep.threshold.write_value(value).strip("'")}" for value in positions],
        positions,
        sweep.current_index,
        _list_figures(wording, sweep),
        lambda value: edit_selected_rule(policy_edits.move_threshold, index, value),
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
        rendering.render_note(_("Measured on {scope}.", scope=wording.scope))
        with st.popover(_("Chart"), type="tertiary", key="threshold-chart"), st.container(width=_CHART_WIDTH):
            rendering.render_block(plot_sweep(wording, sweep), "threshold-sweep")
