"""Scores that the database computed: what was written, and what the check on sample rows found."""

from ...database_scoring.writing import WrittenScores
from ...evaluation.drift import MODERATE_PSI
from ...messages import Listing, _
from ...scoring import ScoreSummary
from ..blocks import Text
from ..new_tables import describe_joins
from . import score


def build_conclusion(written: WrittenScores) -> Text:
    values = {"rows": written.row_count, "table": written.table, "source": written.source_table}
    if written.collapse_key:
        text = _(
            "Wrote {rows:,} {rows:row|rows} to the new table {table}: one for each {key} in {source}.",
            key=written.collapse_key,
            **values,
        )
    else:
        text = _("Wrote {rows:,} {rows:row|rows} from {source} to the new table {table}.", **values)
    return Text(text=text, style="lead")


def build_check_notes(check: ScoreSummary) -> list[Text]:
    """Return the check's result, and then what scoring its rows as a file reports."""
    text = _(
        "The database and the model agree on all {rows:,} checked {rows:row|rows}. Any notes below are about those.",
        rows=check.rows,
    )
    is_shifted = check.drift.psi >= max(MODERATE_PSI, check.drift.chance_psi)
    return [
        Text(text=text, style="note"),
        *([Text(text=score.describe_shift(check.drift, check.kind), style="warning")] if is_shifted else []),
        *describe_joins(check),
        *score.build_notes(check),
    ]


def build_notes(written: WrittenScores) -> list[Text]:
    notes = [Text(text=_("The scores are in the columns {names}.", names=Listing(written.columns)), style="note")]
    if written.check.as_of:
        notes.append(Text(text=_("The as-of date is {date}.", date=written.check.as_of.isoformat()), style="note"))
    if written.check.cutoff is not None:
        notes.append(Text(text=score.describe_cutoff(written.check.cutoff, written.check.positive), style="note"))
    if written.check.describe_faults():
        notes.insert(0, Text(text=_("The predictions are unreliable, for the reasons below."), style="warning"))
    if not written.collapse_key and written.row_count != written.source_row_count:
        text = _(
            "{source} had {rows:,} {rows:row|rows} before the check, so it changed meanwhile.",
            source=written.source_table,
            rows=written.source_row_count,
        )
        notes.insert(0, Text(text=text, style="warning"))
    return [*notes, *build_check_notes(written.check)]
