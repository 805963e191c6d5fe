"""The Prepare step: each field's type and role, and what was done to values and rows."""

from ...explain.preparation_steps import KIND_NAMES, ROLE_NAMES, PreparationStep
from ...messages import Message, _
from ...models.naming import Naming
from ...tables.inference.privacy import CellNote
from ...tables.preparation.columns import PreparedColumns
from ...tables.preparation.merges import find_category
from ...tables.prepare import PreparedTable
from ..blocks import Block, Column, Grid, Text
from ..privacy import find_absent_fields
lazy from ...study.study import Study


def get_kind_names() -> dict[str, str]:
    return {kind: str(name) for kind, name in KIND_NAMES.items()}


def get_role_names() -> dict[str, str]:
    return {role: str(name) for role, name in ROLE_NAMES.items()}


def describe_kinds() -> str:
    return _(
        "A number or a date is split at a threshold, and a category into groups. An ordered category keeps its order."
    )


def describe_roles() -> str:
    return _(
        "Inputs predict the target. An ID only names a row, and stays out of reports. "
        "A weight says how much a row counts in training."
    )


def build_conclusion(prepared: PreparedTable, table_row_count: int) -> Text:
    values = {"rows": len(prepared.frame), "inputs": len(prepared.inputs), "target": prepared.target.name}
    if len(prepared.frame) == table_row_count:
        text = _(
            "All {rows:,} rows are used, with {inputs:,} input {inputs:field|fields} to predict {target}.", **values
        )
    else:
        text = _(
            "{rows:,} of {total:,} rows are used, with {inputs:,} input {inputs:field|fields} to predict {target}.",
            total=table_row_count,
            **values,
        )
    return Text(text=text, style="lead")


def build_notes(prepared: PreparedTable, quotes_cells: bool = True) -> list[Block]:
    """Return the notes of `prepared`. Unless `quotes_cells`, cell values are counted instead of quoted."""
    notes = (note.counted if isinstance(note, CellNote) and not quotes_cells else note for note in prepared.notes)
    return [Text(text=str(note), style="note") for note in notes]


def build_field_grid(columns: PreparedColumns, target: str | None, naming: Naming) -> Grid:
    kinds, roles = get_kind_names(), get_role_names()
    labels = {item.field: item.label for item in naming.labels if item.label}
    label_columns = [(Column(label=_("Label")), [labels.get(name, "") for name in columns.fields])] if labels else []
    return Grid.from_columns(
        [
            (Column(label=_("Field")), list(columns.fields)),
            *label_columns,
            (Column(label=_("Type"), help=describe_kinds()), [kinds[field.kind] for field in columns.fields.values()]),
            (
                Column(label=_("Role"), help=describe_roles()),
                [roles["target" if name == target else role] for name, role in columns.roles.items()],
            ),
        ]
    )


def describe_order() -> str:
    return _("Changes apply in the order listed, whatever the order in which they were made.")


def describe_effect(step: PreparationStep) -> str:
    return " ".join(str(part) for part in (step.effect, step.warning) if part)


def warn_lost_class(study: Study) -> Message | None:
    """Return a warning if the chosen class of interest has no rows after preparation."""
    chosen, target = study.analysis.positive, study.prepared.target
    if chosen is None or study.is_regression or find_category(target, chosen) is not None:
        return None
    return Message(
        "The chosen class of interest has no rows left, so {value} is used instead.",
        value=target.categories[study.positive],
    )


def list_warnings(study: Study) -> list[str]:
    """Return a line for each step that, in whole or in part, has no effect."""
    return [
        _("{step}. {warning}", step=step.text, warning=step.warning)
        for step in study.list_preparation_steps()
        if step.warning
    ]


def build_blocks(study: Study) -> list[Block]:
    prepared = study.prepared
    blocks: list[Block] = [
        build_conclusion(prepared, len(study.table.frame)),
        *build_notes(prepared, quotes_cells=False),
    ]
    if warning := warn_lost_class(study):
        blocks.append(Text(text=str(warning), style="warning"))
    if steps := study.list_preparation_steps(study.private_fields | find_absent_fields(study)):
        columns = [
            (Column(label=_("Changes made"), wide=True, help=describe_order()), [step.text for step in steps]),
            (Column(label=_("Effect on the table"), wide=True), [describe_effect(step) for step in steps]),
        ]
        blocks.append(Grid.from_columns(columns))
    return [*blocks, build_field_grid(prepared.columns, study.target, study.analysis.naming)]
