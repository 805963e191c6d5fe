"""Stability by period: the report's section, and its part of the summary and the slides."""

from collections.abc import Sequence

from ...errors import DataError
from ...evaluation.stability.windows import Change
from ...messages import _
from ...study.study import Study
from ..blocks import Block, Text
from ..findings import ChartData, ChartFinding, TableFinding, Topic
from ..stability_blocks import StabilityBlocks

MAX_SLIDE_CHANGES = 6


def _is_reported(study: Study) -> bool:
    return study.analysis.stability.in_report and study.period_field is not None


def _create_policy_blocks(study: Study) -> StabilityBlocks | None:
    """Return None without a valid policy. The policy's own section names an invalid rule."""
    try:
        return StabilityBlocks(study, study.active_policy) if study.active_policy.enabled_rules else None
    except DataError:
        return None


def _list_rule_changes(policy: StabilityBlocks) -> list[Change]:
    return [change for change in policy.result.changes if change.kind in ("hit_rate", "rule_rate")]


def _describe_policy(policy: StabilityBlocks) -> str:
    conclusion = policy.describe_conclusion(_list_rule_changes(policy))
    return _("The rules of {policy}: {conclusion}.", policy=policy.study.active_policy.name, conclusion=conclusion)


def build_blocks(study: Study) -> list[Block]:
    if not _is_reported(study):
        return []
    model = StabilityBlocks(study)
    blocks = [
        *model.build_conclusions(model.result.changes),
        *model.build_warnings(),
        Text(text=model.describe_baseline(), style="note"),
        *model.build_changes(model.result.changes),
        *model.build_notes(),
        *model.plot_periods(),
        *model.build_period_table(),
        *model.build_field_blocks(),
        *model.build_rule_matrices(),
    ]
    if policy := _create_policy_blocks(study):
        blocks += [
            Text(text=study.active_policy.name, style="heading"),
            Text(text=_describe_policy(policy)),
            *policy.build_changes(_list_rule_changes(policy)),
            *policy.plot_policy(),
            *policy.build_period_table(),
            *policy.build_rule_matrices(),
        ]
    return blocks


def _build_chart_slide(model: StabilityBlocks) -> ChartFinding:
    """Return the rate by period, beside the mean prediction for the rows that the model never saw."""
    table = model.result.table
    columns = {model.terms.rate_title: "rate"}
    if table["unseen_rows"].any():
        columns[_("{measure} ({part})", measure=_("Mean prediction"), part=model.unseen_title)] = "mean_score"
    chart = ChartData(
        title=_("{rate} by period", rate=model.rate_title),
        labels=list(table.index),
        series={label: table[name].replace(float("nan"), None).tolist() for label, name in columns.items()},
        format=model.scale.format,
        kind="lines",
    )
    headline = model.describe_conclusion(model.result.changes, 2)
    return ChartFinding(headline=headline, chart=chart, caption=model.describe_baseline())


def _build_change_slides(blocks: StabilityBlocks, changes: Sequence[Change]) -> list[TableFinding]:
    if not changes:
        return []
    headline = _("{count:,} {count:change goes|changes go} beyond chance", count=len(changes))
    if blocks.policy:
        headline = _("The rules of {policy}: {conclusion}", policy=blocks.policy.name, conclusion=headline)
    caption = _("The report lists them all.") if len(changes) > MAX_SLIDE_CHANGES else blocks.describe_method()[0]
    grid = blocks.build_change_grid(changes[:MAX_SLIDE_CHANGES], with_conditions=False)
    return [TableFinding(headline=headline, grid=grid, caption=caption)]


def build_topic(study: Study) -> Topic | None:
    if not _is_reported(study):
        return None
    model = StabilityBlocks(study)
    statements = [_("{text}.", text=model.describe_conclusion(model.result.changes))]
    slides: list[ChartFinding | TableFinding] = [_build_chart_slide(model)]
    slides += _build_change_slides(model, model.result.changes)
    if policy := _create_policy_blocks(study):
        statements.append(_describe_policy(policy))
        slides += _build_change_slides(policy, _list_rule_changes(policy))
    return Topic(statements=statements, warnings=model.list_warnings(), slides=slides)
