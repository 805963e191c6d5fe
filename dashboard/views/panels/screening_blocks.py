"""Blocks on the fields that screening drops."""

from analytics.messages import _
from analytics.report.blocks import Block, Column, Grid, Text
from analytics.report.sections.importance import explain_unscreened_fields, label_fields
from analytics.study.study import Study

MAX_EXCEPTIONS = 12


def build_exception_blocks(study: Study) -> list[Block]:
    """Return the fields that were dropped, or kept against a screening rule, each with its reason."""
    fields = label_fields(study)
    exceptions = fields[~fields["keep"] | ~fields["advised"] | fields["rescued"]].sort_values("keep", kind="stable")
    unscreened_reasons = explain_unscreened_fields(study)
    rows = [(study.terms.get_label(name), False, reason) for name, reason in unscreened_reasons.items()]
    rows += zip(exceptions.index, exceptions["keep"], exceptions["reason"], strict=True)
    if not rows:
        return [Text(text=_("Every field passes the self-screens, and none is dropped."))]
    visible_rows = rows[: len(unscreened_reasons) + MAX_EXCEPTIONS]
    columns = [
        (Column(label=_("Field")), [name for name, _keep, _reason in visible_rows]),
        (Column(label=_("Verdict")), [_("Kept") if keep else _("Dropped") for _name, keep, _reason in visible_rows]),
        (Column(label=_("Reason"), wide=True), [reason for _name, _keep, reason in visible_rows]),
    ]
    blocks: list[Block] = [Grid.from_columns(columns, _("Fields dropped, or kept as an exception"))]
    if len(rows) > len(visible_rows):
        blocks.append(
            Text(
                text=_("{count:,} more {count:is|are} in the table below.", count=len(rows) - len(visible_rows)),
                style="note",
            )
        )
    return blocks


def build_duplicate_block(study: Study) -> Block:
    fields = label_fields(study)
    duplicates = fields[fields["status"] == "duplicate"]
    if duplicates.empty:
        return Text(text=_("No field is dropped as a near-duplicate of another."))
    columns = [(Column(label=_("Field")), duplicates.index), (Column(label=_("Reason")), duplicates["reason"])]
    return Grid.from_columns(columns, _("Near-duplicates"))
