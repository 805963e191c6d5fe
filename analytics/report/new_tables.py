"""The related tables and derived fields of a scored file, in words."""

from collections.abc import Iterator

from ..messages import Listing, _
from ..scoring import ScoreSummary
from ..tables.related.reports import JoinReport
from .blocks import Column, Grid, Text
lazy from .recipe_text import describe_match, describe_relation


def describe_join(report: JoinReport) -> str:
    """Return the table's name, key and match rate."""
    return _(
        "{table}: {relation}. {match}",
        table=report.name,
        relation=describe_relation(report),
        match=describe_match(report),
    )


def iter_table_warnings(summary: ScoreSummary) -> Iterator[Text]:
    """Yield each table's faults, or else its notes, and then any derived field whose column is renamed."""
    for check in summary.tables:
        report = check.report
        yield from (Text(text=str(fault), style="warning") for fault in check.faults)
        notes = [] if check.faults else list(map(str, report.notes))
        if report.relation == "lookup" and (count := report.duplicate_key_count):
            notes.append(_("Keys with several rows: {count:,}.", count=count))
        if count := report.later_row_count:
            notes.append(_("Rows after the as-of date, which no input uses: {count:,}.", count=count))
        if count := report.undated_row_count:
            notes.append(_("Rows left out, since they have no date: {count:,}.", count=count))
        yield from (Text(text=_("{name}: {problem}", name=report.name, problem=note), style="note") for note in notes)
    if renamed := [column for name, column in summary.derived_columns.items() if name != column]:
        text = _(
            "The file has columns named like derived fields. The model used the values computed anew, in {names}.",
            names=Listing(renamed),
        )
        yield Text(text=text, style="note")


def describe_joins(summary: ScoreSummary) -> list[Text]:
    return [Text(text=describe_join(check.report), style="note") for check in summary.tables]


def tabulate_tables(summary: ScoreSummary) -> Grid:
    """Return a row per table, with its key, match rates and dates."""
    reports = [check.report for check in summary.tables]
    periods = [f"{report.first_date} – {report.last_date}" if report.first_date else "" for report in reports]
    return Grid.from_columns(
        [
            (Column(label=_("Related table")), [report.name for report in reports]),
            (Column(label=_("How it is joined")), list(map(describe_relation, reports))),
            (Column(label=_("Rows"), format="integer"), [report.row_count for report in reports]),
            (
                Column(label=_("Match rate"), format="percent", help=_("The share of its rows whose key is scored.")),
                [report.match_rate for report in reports],
            ),
            (
                Column(
                    label=_("Customers found"),
                    format="percent",
                    help=_("The share of the scored rows whose key is in this table."),
                ),
                [report.coverage for report in reports],
            ),
            (Column(label=_("Dates")), periods),
        ]
    )
