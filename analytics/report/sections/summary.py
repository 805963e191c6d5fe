"""The summary: the answer, the leading segments and what to do. It fits one printed page."""

from collections.abc import Sequence

from ...messages import _
from ..blocks import Block, Figures, Text
from ..findings import Findings, TableFinding

_MAX_POLICY_RULES = 8  # more would not fit the page


def build_conclusion(findings: Findings) -> Text:
    return Text(text=_("{text}.", text=(findings.policy or findings).answer), style="lead")


def _build_table_blocks(table: TableFinding, title: str) -> list[Block]:
    grid = table.grid.model_copy(update={"title": title})
    return [grid, Text(text=table.caption, style="note")] if table.caption else [grid]


def _build_basis_notes(findings: Findings) -> list[Text]:
    return [Text(text=findings.basis, style="note")] if findings.basis else []


def _build_policy_blocks(findings: Findings) -> list[Block]:
    """Return what supports the answer of a policy, and then the model's answer; nothing without a policy."""
    if not (policy := findings.policy):
        return []
    blocks: list[Block] = [Figures(items=policy.figures), *(Text(text=text) for text in policy.statements[1:])]
    if len(policy.rule_table.grid.rows) <= _MAX_POLICY_RULES:
        blocks += _build_table_blocks(policy.rule_table, policy.rule_table.headline)
    blocks += [Text(text=_("Model"), style="heading"), Text(text=_("{text}.", text=findings.answer))]
    return [*blocks, *_build_basis_notes(findings)]


def build_finding_blocks(findings: Findings) -> list[Block]:
    """Return the figures and sentences that support the answer, the leading segments or bands, and what to do."""
    blocks = _build_policy_blocks(findings)
    blocks += [Figures(items=findings.figures), *(Text(text=text) for text in findings.details)]
    blocks += [Text(text=text) for topic in findings.topics for text in topic.statements]
    if findings.segment_table:
        blocks += _build_table_blocks(findings.segment_table, findings.segment_table.headline)
    if findings.scorecard and findings.scorecard.band_table:
        blocks += _build_table_blocks(findings.scorecard.band_table, _("Score bands"))
    return blocks + _build_table_blocks(findings.actions, _("What to do"))


def build_blocks(findings: Findings, other_warnings: Sequence[Text]) -> list[Block]:
    warnings = [Text(text=warning, style="warning") for warning in findings.warnings]
    basis = [] if findings.policy else _build_basis_notes(findings)  # it follows the model's answer
    return [build_conclusion(findings), *basis, *warnings, *other_warnings, *build_finding_blocks(findings)]
