"""The active policy beside its baseline, and their swap sets."""

from typing import Any

from ....messages import _
from ....policy.swap_sets import SwapSets
from ....policy.totals import Part, Totals
from ....study.policy_steps import PolicySteps
from ...blocks import Block, Column, Grid, Text
from ...numbers import format_percent
from ...verdict import join_sentences
from .overview import describe_invalid_rules, list_figures
from .wording import PolicyWording


def _list_flagged(wording: PolicyWording, swaps: SwapSets) -> list[Totals]:
    """Return the rows that the baseline flags, and those that the policy flags."""
    sides = swaps.newly_approved, swaps.newly_flagged
    return [(swaps.flagged_by_both + side).select_part(wording.part) for side in sides]


def describe_change(wording: PolicyWording, swaps: SwapSets) -> str:
    """Return how the headline figures differ from the baseline's, as a sentence without its full stop."""
    if not (swaps.newly_approved + swaps.newly_flagged).select_part(wording.part).rows:
        names = {"name": swaps.policy.name, "baseline": swaps.baseline.name}
        return _("“{name}” and “{baseline}” flag the same rows among {scope}", scope=wording.scope, **names)
    before, after = map(wording.select_rows, _list_flagged(wording, swaps))
    values = {
        "baseline": swaps.baseline.name,
        "old_share": format_percent(wording.population.compute_share(before)),
        "share": format_percent(wording.population.compute_share(after)),
        "rate": wording.study.terms.rate,
        "old_value": wording.format_rate(before),
        "value": wording.format_rate(after),
    }
    if wording.is_campaign:
        return _(
            "Against “{baseline}”, the contact rate goes from {old_share} to {share}, "
            "and the {rate} among the contacted from {old_value} to {value}",
            **values,
        )
    return _(
        "Against “{baseline}”, the approval rate goes from {old_share} to {share}, "
        "and the {rate} among the approved from {old_value} to {value}",
        **values,
    )


def _list_set_names(wording: PolicyWording) -> list[str]:
    """Return the names of the rows that are newly flagged, newly approved, flagged by both and approved by both."""
    if wording.is_campaign:
        return [_("Newly contacted"), _("No longer contacted"), _("Contacted by both"), _("Contacted by neither")]
    return [_("Newly flagged (swap-out)"), _("Newly approved (swap-in)"), _("Flagged by both"), _("Approved by both")]


def _describe_sets(wording: PolicyWording, swaps: SwapSets) -> str:
    text = ""
    for name, side in zip(_list_set_names(wording), (swaps.newly_flagged, swaps.newly_approved), strict=False):
        if (totals := side.select_part(wording.part)).rows:
            sentence = _(
                "{name}: {count:,} {count:row|rows}, whose {rate} is {value}.",
                name=name,
                count=int(totals.rows),
                rate=wording.study.terms.rate,
                value=wording.format_rate(totals),
            )
            text = join_sentences(text, sentence)
    return text


def build_swap_grid(wording: PolicyWording, swaps: SwapSets) -> Grid:
    sets = swaps.newly_flagged, swaps.newly_approved, swaps.flagged_by_both, swaps.approved_by_both
    groups = Totals.stack([totals.select_part(wording.part) for totals in sets])
    columns = [(Column(label=_("Group")), _list_set_names(wording)), *wording.list_group_columns(groups)]
    return Grid.from_columns(columns, _("Swap sets: {part}", part=wording.part_title))


def _build_side_by_side_grid(wording: PolicyWording, swaps: SwapSets) -> Grid:
    figures = [list_figures(wording, flagged) for flagged in _list_flagged(wording, swaps)]
    columns: list[tuple[Column, Any]] = [(Column(label=_("Policy")), [swaps.baseline.name, swaps.policy.name])]
    for before, after in zip(*figures, strict=True):
        columns.append(
            (Column(label=before.label, format=before.format, help=before.help), [before.value, after.value])
        )
    return Grid.from_columns(columns, _("Side by side: {part}", part=wording.part_title))


def _list_cause_grids(wording: PolicyWording, swaps: SwapSets) -> list[Grid]:
    """Return the swap sets by the rule that flags the rows now, or that flagged them before."""
    sides = (swaps.policy, swaps.newly_flagged_by_rule), (swaps.baseline, swaps.newly_approved_by_rule)
    labels, groups = [], []
    for name, (policy, by_rule) in zip(_list_set_names(wording), sides, strict=False):
        for rule, totals in zip(policy.rules, by_rule.select_part(wording.part), strict=True):
            if totals.rows:
                labels.append((name, policy.name, rule.name))
                groups.append(totals)
    if not groups:
        return []
    headers = (Column(label=label) for label in (_("Group"), _("Policy"), _("Rule")))
    columns = [*zip(headers, zip(*labels, strict=True), strict=True), *wording.list_group_columns(Totals.stack(groups))]
    return [Grid.from_columns(columns, _("The rules behind the swaps"))]


def build_swap_blocks(study: PolicySteps, part: Part | None = None) -> list[Block]:
    """Return the comparison of the active policy with its baseline on `part`; nothing without a baseline."""
    if (swaps := study.swap_sets) is None:
        return []
    wording = PolicyWording.create(study, part)
    text = join_sentences(_("{text}.", text=describe_change(wording, swaps)), _describe_sets(wording, swaps))
    alert = describe_invalid_rules(study, swaps.baseline)
    note = _(
        "Only rows with a known outcome are compared. Applicants that were rejected in the past have none, "
        "so a looser policy can approve more than is shown here."
    )
    return [
        Text(text=text),
        *([Text(text=alert, style="alert")] if alert else []),
        _build_side_by_side_grid(wording, swaps),
        build_swap_grid(wording, swaps),
        *_list_cause_grids(wording, swaps),
        *([] if wording.is_campaign else [Text(text=note, style="note")]),
    ]
