"""The policy in the summary and on the slides."""

from math import isnan

from ....messages import _
from ....study.study import Study
from ...findings import ChartData, ChartFinding, PolicyTopic, TableFinding
from ...numbers import format_percent
from ...policy_privacy import list_shown_conditions
from .curve import describe_comparison, find_model_curve, is_dividing, list_policy_points
from .overview import build_action_grid, describe_invalid_rules, describe_policy, list_figures, list_warnings
from .rules import build_rule_grid
from .swaps import build_swap_grid, describe_change
from .wording import PolicyWording

_SLIDE_MEASURES = ("share", "rate", "unique_rows", "selected_share")
_MAX_SLIDE_FIGURES = 4
_MAX_CHART_POINTS = 12


def _build_overview_slide(wording: PolicyWording, study: Study) -> TableFinding:
    figures = list_figures(wording, wording.evidence.flagged)
    if study.policy_value_column:  # money comes before the statistics of the other rows
        figures = figures[:2] + figures[3 + study.policy_scale.has_ratio :]
    return TableFinding(
        headline=describe_policy(wording),
        grid=build_action_grid(study, wording.part),
        caption=_("Measured on {scope}.", scope=wording.scope),
        figures=figures[:_MAX_SLIDE_FIGURES],
    )


def _build_rule_slide(wording: PolicyWording, study: Study) -> TableFinding:
    """Return the enabled rules."""
    policy = study.active_policy
    grid = build_rule_grid(study, wording.part, list_shown_conditions(study, policy), _SLIDE_MEASURES)
    indices = [index for index, rule in enumerate(policy.rules) if rule.enabled]
    alert_rows = [position for position, index in enumerate(indices) if index in grid.alert_rows]
    return TableFinding(
        headline=_(
            "“{name}” flags {share} of the rows with {count:,} {count:rule|rules}",
            name=policy.name,
            share=format_percent(wording.population.compute_share(wording.evidence.flagged)),
            count=len(indices),
        ),
        grid=grid.model_copy(update={"rows": [grid.rows[index] for index in indices], "alert_rows": alert_rows}),
        caption=_("Measured on {scope}. A row takes the decision of the first rule that hits it.", scope=wording.scope),
    )


def _list_curve_slides(wording: PolicyWording, study: Study) -> list[ChartFinding]:
    if not is_dividing(wording) or not (model := find_model_curve(wording, study)):
        return []
    selected = list_policy_points(wording)[1]
    if (count := len(selected.rows)) < 2:
        return []
    selected = selected[sorted(range(count - 1, -1, -((count - 1) // _MAX_CHART_POINTS + 1)))]
    series = {_("Policy"): selected.rate, model.label_text(_("Model")): model.compute_rates(selected.rows)}
    chart = ChartData(
        title=wording.selected_rate_column.label,
        labels=[format_percent(share) for share in wording.population.compute_share(selected)],
        series={
            name: [None if isnan(value) else value for value in values.tolist()] for name, values in series.items()
        },
        format=study.policy_scale.format,
        category_title=_("{label} so far", label=wording.selected_share_column.label),
        kind="lines",
    )
    caption = _("Measured on {scope}. The rules are applied in order, from left to right.", scope=wording.scope)
    return [ChartFinding(headline=describe_comparison(wording, model), chart=chart, caption=caption)]


def build_topic(study: Study) -> PolicyTopic | None:
    """Return None unless the active policy has an enabled rule."""
    if not study.active_policy.enabled_rules:
        return None
    wording, alerts = PolicyWording.create(study), [describe_invalid_rules(study, study.active_policy)]
    statements = [describe_policy(wording)]
    overview, rule_table = _build_overview_slide(wording, study), _build_rule_slide(wording, study)
    slides: list[ChartFinding | TableFinding] = [overview, rule_table]
    slides += _list_curve_slides(wording, study)
    if swaps := study.swap_sets:
        statements.append(headline := describe_change(wording, swaps))
        caption = _("Measured on {scope}.", scope=wording.scope)
        slides.append(TableFinding(headline=headline, grid=build_swap_grid(wording, swaps), caption=caption))
        alerts.append(describe_invalid_rules(study, swaps.baseline))
    return PolicyTopic(
        figures=overview.figures,
        rule_table=rule_table,
        statements=[_("{text}.", text=statement) for statement in statements],
        warnings=[*filter(None, alerts), *list_warnings(study)],
        slides=slides,
    )
