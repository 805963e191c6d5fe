"""The effect of a rule before it is saved, and of each position of a threshold."""

from functools import reduce

from ....explain.palette import BLUE, GREY
from ....messages import _
from ....policy.settings import Action
from ....policy.sweep import ThresholdSweep
from ....policy.totals import Totals
from ....study.policy_edits import add_rule, edit_rule
from ....study.policy_steps import PolicySteps
from ...blocks import Block, Chart, Figure, Figures, Text
from ...charts.base import build_chart
from ...charts.evaluation import PERCENT_FORMAT, build_amount_axis, build_axis, build_line_trace
from ...numbers import format_cell
from ...verdict import join_sentences
from .wording import PolicyWording, build_figure

_SWEEP_HEIGHT = 240


def _list_hit_figures(wording: PolicyWording, hit: Totals) -> list[Figure]:
    count = _("{count:,} of {total:,}", count=int(hit.rows), total=int(wording.population.total.rows))
    return [
        build_figure(wording.hit_rate_column, wording.population.compute_share(hit), count),
        build_figure(wording.rate_column, hit.rate, *wording.format_intervals(hit)),
    ]


def _list_change_figures(wording: PolicyWording, flagged: Totals, former_flagged: Totals) -> list[Figure]:
    """Return the figures of a policy that flags the rows `flagged`, each with its value for `former_flagged`."""

    def list_values(selected: Totals) -> list[Figure]:
        return [
            build_figure(wording.selected_share_column, wording.population.compute_share(selected)),
            build_figure(wording.selected_rate_column, selected.rate),
        ]

    figures, former_figures = (list_values(wording.select_rows(totals)) for totals in (flagged, former_flagged))
    return [
        figure.model_copy(update={"detail": _("before: {value}", value=format_cell(former.value, former.format))})
        for figure, former in zip(figures, former_figures, strict=True)
    ]


def build_rule_preview(
    study: PolicySteps, condition: str, *, index: int | None = None, action: Action | None = None
) -> list[Block]:
    """Return what a rule would hit and change, on the training rows, since the user chooses by it.

    Args:
        study: The study.
        condition: The rule's condition. An invalid one raises `DataError`.
        index: The index of the rule whose condition it replaces; None for a new last rule.
        action: The rule's action; None for its present one, or the suggested one.
    """
    study = study.without_policy_counts()
    if index is None:
        changed, index = study.under(add_rule(study, condition, action=action)), len(study.active_policy.rules)
    else:
        changed = study.under(edit_rule(study, index, condition=condition, action=action, enabled=True))
    wording = PolicyWording.create(changed, "training")
    rows, former = wording.evidence, study.policy_evidence.select_part(wording.part)
    notes = [_("Measured on {scope}.", scope=wording.scope)]
    if unknown_count := study.count_unknown_rows(rows.policy.rules[index].condition):
        text = _(
            "In the whole table, a missing value leaves it undecided in {count:,} {count:row|rows}, "
            "which it does not hit.",
            count=unknown_count,
        )
        if study.is_sample:
            text = _(
                "In the sample, a missing value leaves it undecided in {count:,} {count:row|rows}, "
                "which it does not hit.",
                count=unknown_count,
            )
        notes.append(text)
    return [
        Figures(items=_list_hit_figures(wording, rows.hit[index])),
        Figures(items=_list_change_figures(wording, rows.flagged, former.flagged)),
        Text(text=reduce(join_sentences, notes), style="note"),
    ]


def plot_sweep(wording: PolicyWording, sweep: ThresholdSweep) -> Chart:
    """Return the policy's figures by the position of the threshold, with its present value marked."""
    threshold, selected = sweep.threshold, wording.select_rows(sweep.flagged.select_part(wording.part))
    values = sweep.positions * 1000 if threshold.is_date else sweep.positions  # Plotly's dates are in milliseconds
    share_label, rate_label = wording.selected_share_column.label, wording.selected_rate_column.label
    rate_axis = build_amount_axis("") if wording.study.is_regression else build_axis("", **PERCENT_FORMAT)
    current = values[sweep.current_index]
    marker = {"type": "line", "x0": current, "x1": current, "yref": "paper", "y0": 0, "y1": 1}
    return build_chart(
        [
            build_line_trace(
                _("{label} (left)", label=share_label), values, wording.population.compute_share(selected), BLUE
            ),
            build_line_trace(_("{label} (right)", label=rate_label), values, selected.rate) | {"yaxis": "y2"},
        ],
        height=_SWEEP_HEIGHT,
        xaxis=build_axis(
            wording.study.terms.get_label(threshold.label), type="date" if threshold.is_date else "linear"
        ),
        yaxis=build_axis("", **PERCENT_FORMAT),
        yaxis2=rate_axis
        | {"overlaying": "y", "side": "right", "showgrid": False, "tickmode": "auto", "automargin": True},
        shapes=[marker | {"line": {"color": GREY, "dash": "dot"}}],
        hovermode="x unified",
    )
