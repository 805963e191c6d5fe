"""What the whole policy does: its conclusion, warnings, headline figures, and the rows per action."""

from ....evaluation.profit import Payoff, resolve_profit_kind
from ....evaluation.rule_evidence import Mark
from ....messages import Listing, _
from ....policy.settings import ACTION_LABELS, Policy
from ....policy.totals import Part, Totals
from ....stats.intervals import compute_rate
from ....study.policy_steps import PolicySteps
from ...blocks import Block, Column, Figure, Figures, Grid, Text
from ...numbers import format_amount, format_percent
from .wording import PolicyWording, build_figure


def describe_policy(wording: PolicyWording) -> str:
    """Return the share of the rows that the policy selects and their rate, as one sentence without its full stop."""
    population, selected = wording.population, wording.select_rows(wording.evidence.flagged)
    values = {"name": wording.study.active_policy.name, "scope": wording.scope}
    if not wording.evidence.flagged.rows:
        return _("“{name}” flags none of {scope}", **values)
    if not wording.evidence.approved.rows:
        return _("“{name}” flags every one of {scope}", **values)
    values |= {
        "share": format_percent(population.compute_share(selected)),
        "rate": wording.study.terms.rate,
        "value": wording.format_rate(selected),
        "base": wording.format_rate(population.total),
    }
    if wording.is_campaign:
        return _("“{name}” contacts {share} of {scope}; their {rate} is {value}, against {base} overall", **values)
    return _("“{name}” approves {share} of {scope}; their {rate} is {value}, against {base} overall", **values)


def describe_invalid_rules(study: PolicySteps, policy: Policy) -> str:
    """Return the warning that enabled rules of `policy` are invalid; empty if none is."""
    if not (names := [policy.rules[index].name for index in study.evaluate_policy(policy).invalid_rules]):
        return ""
    return _(
        "“{name}” has invalid rules, which these figures leave out: {rules}. "
        "It cannot be deployed until they are corrected or disabled.",
        name=policy.name,
        rules=Listing(names),
    )


def _list_suspicious_fields(study: PolicySteps) -> list[str]:
    """Return the fields that the enabled rules read, and that screening finds suspiciously strong or a leak."""
    evidence, fields = study.policy_evidence, study.screening.fields
    names = study.columns.derivation.find_dependencies(
        name
        for rule, error in zip(evidence.policy.rules, evidence.errors, strict=True)
        if rule.enabled and not error
        for name in study.parse_policy_rule(rule.condition).list_fields()
    )
    return [name for name in fields.index[fields["suspicious"] | (fields["status"] == "leak")] if name in names]


def list_warnings(study: PolicySteps) -> list[str]:
    """Return the reasons to doubt the figures of the active policy, other than invalid rules."""
    table, warnings = study.policy_evidence.table, []
    if names := _list_suspicious_fields(study):
        text = _(
            "Suspected leak: the policy reads {names}, which predicts {target} suspiciously well. "
            "Unless it is known before the outcome, these figures will not hold.",
            names=Listing(map(study.terms.get_label, names)),
            target=study.terms.target_label,
        )
        warnings.append(text)
    if len(failed := table["name"][table["enabled"] & (table["mark"] == Mark.FAILS)]):
        warnings.append(_("These rules of the policy do not hold on the holdout: {rules}.", rules=Listing(failed)))
    return warnings


def _list_profit_figures(wording: PolicyWording, flagged: Totals) -> list[Figure]:
    """Return the profit by the amounts of the Evaluation step, if they are set and of the policy's kind."""
    settings, total = wording.study.analysis.evaluation, wording.population.total
    is_same_kind = (resolve_profit_kind(settings) == "campaign") == wording.is_campaign
    if wording.study.is_regression or not is_same_kind or not (payoff := Payoff.from_settings(settings)):
        return []
    base = payoff.compute_base_profit(total.outcomes, total.rows - total.outcomes)
    profit = base + payoff.compute_gain(flagged.rows, flagged.outcomes)
    column = Column(label=_("Profit"), format="amount", help=_("By the amounts on the Profit tab of Evaluation."))
    return [build_figure(column, profit, _("{value} without the policy", value=format_amount(base)))]


def list_figures(wording: PolicyWording, flagged: Totals) -> list[Figure]:
    """Return the headline figures of a policy that flags the rows `flagged`."""
    population, selected = wording.population, wording.select_rows(flagged)
    total, others = population.total, population.total - selected
    count = _("{count:,} of {total:,}", count=int(selected.rows), total=int(total.rows))
    figures = [
        build_figure(wording.selected_share_column, population.compute_share(selected), count),
        build_figure(wording.selected_rate_column, selected.rate, *wording.format_intervals(selected)),
        build_figure(wording.other_rate_column, others.rate, *wording.format_intervals(others)),
    ]
    if wording.study.policy_scale.has_ratio:
        figures.append(build_figure(wording.caught_column, compute_rate(flagged.outcomes, total.outcomes)))
    selected_values, total_values = map(wording.list_selected_values, (selected, total))
    for (column, value), (_column, total_value) in zip(selected_values, total_values, strict=True):
        figures.append(build_figure(column, value, _("of {value} in all", value=format_amount(total_value))))
    return figures + _list_profit_figures(wording, flagged)


def build_overview(study: PolicySteps, part: Part | None = None) -> list[Block]:
    """Return the conclusion, the warnings and the headline figures of the active policy on `part`."""
    wording = PolicyWording.create(study, part)
    alert = describe_invalid_rules(study, study.active_policy)
    return [
        Text(text=_("{text}.", text=describe_policy(wording)), style="lead"),
        *([Text(text=alert, style="alert")] if alert else []),
        *(Text(text=text, style="warning") for text in list_warnings(study)),
        Figures(items=list_figures(wording, wording.evidence.flagged)),
    ]


def build_action_grid(study: PolicySteps, part: Part | None = None) -> Grid:
    """Return the rows of `part` that take each action, and their sum."""
    wording = PolicyWording.create(study, part)
    totals = wording.evidence.sum_by_action()
    groups = Totals.stack([*totals.values(), wording.population.total])
    labels = [*(ACTION_LABELS[action] for action in totals), _("Total")]
    columns = [(Column(label=_("Decision")), labels), *wording.list_group_columns(groups)]
    return Grid.from_columns(columns, _("Rows by decision: {part}", part=wording.part_title))
