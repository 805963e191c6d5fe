"""The Quality step: the data audit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...all_rows.stored import Counted
from ...messages import Listing, _
from ...stats.audit import Audit
from ..all_rows import describe_basis, label_as_sample, label_with_basis
from ..blocks import Block, Column, Figure, Figures, Grid, Text
from ..numbers import format_number, format_percent
from ..pair_report import build_deviation_column
lazy from ...all_rows.audit import apply_counts
lazy from ...study.study import Study

_MAX_VARIANTS = 30
_MAX_VALUE_LENGTH = 30


def _get_audit(study: Study) -> Audit:
    counted = study.get_count(study.audit_request)
    return apply_counts(study.audit, counted.result) if counted else study.audit


def label_audit(study: Study) -> Audit:
    """Return the audit with any counts on all rows, and the labels. Unlike `study.terms`, it needs no target."""
    audit = _get_audit(study)
    labels = {item.field: item.label for item in study.analysis.naming.labels if item.label}
    variants = tuple(group._replace(field=labels.get(group.field, group.field)) for group in audit.variants)
    return replace(audit, table=audit.table.rename(index=labels), variants=variants)


def _find_duplicate_basis(study: Study) -> Counted | None:
    counted = study.get_count(study.audit_request)
    return counted if counted and counted.result.duplicate_count is not None else None


def build_conclusion(study: Study, audit: Audit) -> Text:
    table, counted = audit.table, study.get_count(study.audit_request)
    is_mixed = counted and not _find_duplicate_basis(study)  # the duplicates are the sample's
    problems = []
    if table["missing"].any():
        problems.append(_("missing values in {names}", names=_list_affected_fields(table, "missing")))
    if table["infinite"].any():
        problems.append(_("infinite values in {names}", names=_list_affected_fields(table, "infinite")))
    if audit.duplicate_rows and not is_mixed:
        problems.append(_("duplicate rows ({count:,})", count=audit.duplicate_rows))
    if names := dict.fromkeys(group.field for group in audit.variants):
        problems.append(_("categories spelt in several ways in {names}", names=Listing(names, 3)))
    size = {"rows": audit.rows, "fields": len(table)}
    if problems:
        text = _(
            "{rows:,} {rows:row|rows} and {fields:,} {fields:field|fields}. Worth a look: {faults}.",
            faults=_("; ").join(problems),
            **size,
        )
    elif is_mixed:
        text = _("{rows:,} {rows:row|rows} and {fields:,} {fields:field|fields}, with no missing values.", **size)
    else:
        text = _(
            "{rows:,} {rows:row|rows} and {fields:,} {fields:field|fields}, "
            "with no missing values and no duplicate rows.",
            **size,
        )
    if study.is_sample:
        text = _("In all rows: {text}", text=text) if counted else _("In the sample: {text}", text=text)
    return Text(text=text, style="lead")


def _list_affected_fields(table: pd.DataFrame, count_column: str) -> Listing:
    """List the fields of `table` whose `count_column` is above zero, largest first."""
    return Listing(table[count_column][table[count_column] > 0].sort_values(ascending=False, kind="stable").index, 3)


def build_figures(study: Study, audit: Audit) -> Figures:
    table, counted = audit.table, study.get_count(study.audit_request)
    return Figures(
        items=[
            Figure(label=label_with_basis(_("Rows"), study, counted), value=audit.rows, format="integer"),
            Figure(label=_("Fields"), value=len(table), format="integer"),
            Figure(
                label=label_with_basis(_("Missing values"), study, counted),
                value=int(table["missing"].sum()),
                format="integer",
                detail=_("{share} of all cells", share=format_percent(table["missing_share"].mean(), 2)),
            ),
            Figure(
                label=label_with_basis(_("Outliers"), study, None),
                value=int(table["outliers"].sum()),
                format="integer",
                help=_describe_outliers(),
            ),
            Figure(
                label=label_with_basis(_("Duplicate rows"), study, _find_duplicate_basis(study)),
                value=audit.duplicate_rows,
                format="integer",
                help=_("Rows that equal an earlier row in every field."),
            ),
        ]
    )


def _describe_outliers() -> str:
    return _("Values more than 3 standard deviations from their field's mean.")


def build_variation_column() -> Column:
    return Column(
        label=_("Coefficient of variation"),
        format="number",
        help=_("The standard deviation divided by the mean: the spread, whatever the unit."),
    )


def _format_date(seconds: float) -> str:
    return str(np.datetime64(int(np.floor(seconds)), "s").astype("datetime64[D]"))


def _describe_values(field: Any, is_counted: bool) -> str | None:
    if field.private:
        return _("not shown: could identify customers")
    if not field.distinct:
        return None
    if field.kind in ("number", "date"):
        format_value = _format_date if field.kind == "date" else format_number
        return _("{low} to {high}", low=format_value(field.minimum), high=format_value(field.maximum))
    if pd.isna(field.commonest):  # the sample has no value
        return None
    name = field.commonest if len(field.commonest) <= _MAX_VALUE_LENGTH else field.commonest[:_MAX_VALUE_LENGTH] + "…"
    share = format_percent(field.commonest_share, 0)
    return _("{name} ({share} of the sample)", name=name, share=share) if is_counted else f"{name} ({share})"


def build_field_grid(study: Study, audit: Audit) -> Grid:
    table, counted = audit.table, study.get_count(study.audit_request)
    label_exception = label_as_sample if counted else str
    numbers = table[["mean", "deviation"]].mask(table["kind"] == "date", axis=0)
    kinds = {"number": _("Number"), "date": _("Date"), "category": _("Category"), "ordered": _("Ordered")}
    shape_help = _("Numbers: from lowest to highest. Categories: the commonest first.")
    columns = [
        (Column(label=_("Field")), table.index),
        (Column(label=_("Type")), table["kind"].map(kinds)),
        (Column(label=label_exception(_("Distribution")), format="bars", help=shape_help), table["distribution"]),
        (
            Column(label=_("Range or commonest")),
            [_describe_values(field, bool(counted)) for field in table.itertuples()],
        ),
        (Column(label=_("Missing"), format="integer"), table["missing"]),
        (Column(label=_("Distinct"), format="integer", help=_("The number of different values.")), table["distinct"]),
        (Column(label=_("Mean"), format="number"), numbers["mean"]),
        (build_deviation_column(), numbers["deviation"]),
        (build_variation_column(), table["variation"]),
        (Column(label=label_exception(_("Outliers")), format="integer", help=_describe_outliers()), table["outliers"]),
    ]
    if table["infinite"].any():
        help = _("Infinite values count as missing in every later step.")
        columns.append((Column(label=_("Infinite"), format="integer", help=help), table["infinite"]))
    return Grid.from_columns(
        columns, label_with_basis(_("Statistics by field"), study, counted) if study.is_sample else ""
    )


def build_variant_blocks(study: Study, audit: Audit) -> list[Block]:
    if not audit.variants:
        return []
    groups = sorted(audit.variants, key=lambda group: -group.rows)[:_MAX_VARIANTS]
    columns = [
        (Column(label=_("Field")), [group.field for group in groups]),
        (Column(label=_("Spellings")), [str(Listing(f"“{text}”" for text in group.spellings)) for group in groups]),
        (Column(label=_("Rows"), format="integer"), [group.rows for group in groups]),
    ]
    title = label_with_basis(_("Categories that differ only in case or spaces"), study, None)
    result: list[Block] = [Grid.from_columns(columns, title)]
    if len(groups) < len(audit.variants):
        text = _("The largest {shown} of {count:,} are shown.", shown=len(groups), count=len(audit.variants))
        result.append(Text(text=text, style="note"))
    return result


def describe_scope(study: Study) -> list[Block]:
    """Return notes on how the audited table differs from the file, and from the rows that the study uses."""
    preparation, target = study.analysis.preparation, study.optional_target
    counted, merged = study.get_count(study.audit_request), study.columns.merged.get(target or "")
    audit = _get_audit(study)
    table = audit.table
    notes = []
    if any(change.kind or change.missing_codes or change.merges for change in preparation.changes):
        notes.append(_("These figures include the types, missing codes and merges set under Prepare."))
    if merged and merged.spelling_merges:
        notes.append(_("In {name}, classes that differ only in case or spaces count as one.", name=target))
    if target in table.index and (count := int(table["missing"][target])):
        notes.append(
            _(
                "Rows with no value for the target {name}, which later steps leave out: {count:,}.",
                name=target,
                count=count,
            )
        )
    if preparation.filters or preparation.most_missing is not None:
        notes.append(_("Every row is audited here, including those that are dropped under Prepare."))
    if preparation.drop_duplicates and audit.duplicate_rows:
        notes.append(_("Duplicate rows are counted here, and dropped in later steps."))
    return [*describe_basis(study, counted), *(Text(text=note, style="note") for note in notes)]


def build_blocks(study: Study) -> list[Block]:
    audit = label_audit(study)
    return [
        build_conclusion(study, audit),
        build_figures(study, audit),
        *describe_scope(study),
        build_field_grid(study, audit),
        *build_variant_blocks(study, audit),
    ]
