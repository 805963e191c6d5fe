"""The Policy step: the active policy's figures, its rules, its curve, and the comparison with its baseline."""

from ....messages import _
from ....study.study import Study
from ...blocks import Block, Text
from ...evidence_basis import describe_policy_basis
from ...policy_privacy import list_shown_conditions
from .curve import build_curve
from .overview import build_action_grid, build_overview
from .rules import build_rule_grid, build_rule_grids
from .swaps import build_swap_blocks
from .topic import build_topic
from .what_if import build_rule_preview, plot_sweep

__all__ = [
    "build_action_grid",
    "build_blocks",
    "build_curve",
    "build_overview",
    "build_rule_grid",
    "build_rule_preview",
    "build_swap_blocks",
    "build_topic",
    "plot_sweep",
]


def build_blocks(study: Study) -> list[Block]:
    """Return the report's section, which quotes no private value; nothing unless a rule is enabled."""
    if not (policy := study.active_policy).enabled_rules:
        return []
    conditions = list_shown_conditions(study, policy)
    notes = [
        _(
            "A row takes the decision of the first rule that hits it. "
            "A rule does not hit a row in which a missing value leaves it undecided."
        )
    ]
    if conditions != [rule.condition for rule in policy.rules]:
        notes.append(_("… stands for a value that could identify customers, or for an invalid condition."))
    if not study.policy_evidence.has_holdout:
        notes.append(_("There is no holdout, so rules that were chosen on these rows look better than they are."))
    lead, *overview = build_overview(study)
    blocks: list[Block] = [lead, *describe_policy_basis(study), *overview]
    blocks += [build_action_grid(study), *build_rule_grids(study, None, conditions)]
    if study.policy_evidence.has_holdout:
        blocks += build_rule_grids(study, "training", conditions)
    blocks += [*(Text(text=note, style="note") for note in notes), *build_curve(study)]
    if baseline := study.analysis.policy.baseline_policy:
        blocks += [Text(text=_("Against “{name}”", name=baseline.name), style="heading"), *build_swap_blocks(study)]
    return blocks
