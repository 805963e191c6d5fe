"""The labels that say whether a figure is from the sample or from all rows."""

from ..all_rows.stored import Counted
from ..messages import _
from .blocks import Text
lazy from ..study.study import Study


def get_basis_label(study: Study, counted: Counted | None) -> str:
    """Return "all rows" if there is a `counted` result, else "sample". It is empty if the table is no sample."""
    return "" if not study.is_sample else _("all rows") if counted else _("sample")


def label_with_basis(label: str, study: Study, counted: Counted | None) -> str:
    """Return the `label` of a figure, column or chart, followed by its basis if the table is a sample."""
    basis = get_basis_label(study, counted)
    return _("{label} ({basis})", label=label, basis=basis) if basis else label


def label_as_sample(label: str) -> str:
    """Return the `label` of a sample's figure that stands among figures of all rows."""
    return _("{label} ({basis})", label=label, basis=_("sample"))


def _describe_changes(study: Study, counted: Counted) -> list[Text]:
    """Return a warning for each table whose row count was not the sample's when it was counted."""
    assert study.table_source
    return [
        Text(
            text=_(
                "{table} has changed since the sample was drawn: it had {before:,} rows then, and {after:,} when "
                "counted. To train on the present rows, read it from the database again.",
                table=origin.table,
                before=origin.row_count,
                after=row_count,
            ),
            style="warning",
        )
        for origin, row_count in zip(study.table_source.origins, counted.row_counts, strict=False)
        if row_count != origin.row_count
    ]


def describe_basis(study: Study, counted: Counted | None) -> list[Text]:
    """Return a note on the basis of the figures that follow it; none if the table is no sample."""
    if (origin := study.source_table.origin) is None or not origin.is_sample:
        return []
    if counted:
        text = _(
            "All rows: counted in {table} on {time}.",
            table=origin.table,
            time=f"{counted.counted_at:%Y-%m-%d %H:%M} UTC",
        )
    else:
        text = _(
            "Sample: {count:,} of the {total:,} rows of {table}.",
            count=len(study.source_table.frame),
            total=origin.row_count,
            table=origin.table,
        )
    return [Text(text=text, style="note"), *(_describe_changes(study, counted) if counted else [])]
