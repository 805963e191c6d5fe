"""Related tables, their fields and the as-of date in words, for pages and reports. No text holds a key's value."""

from collections.abc import Collection

from ..messages import Message, _
from ..tables.related.plan import PlannedField, TablePlan
from ..tables.related.reports import JoinReport
from ..tables.related.settings import Recipe, Summary, TimeUnit
from .blocks import Column, Grid, Text
from .numbers import format_percent

_LOW_MATCH_RATE = 0.5

RELATION_NAMES = frozendict(
    append=Message("Append its rows"),
    lookup=Message("Look up one row"),
    flag=Message("Flag the listed keys"),
    summary=Message("Summarise its rows"),
)
STATISTIC_NAMES = frozendict(
    count=Message("Count"),
    sum=Message("Sum"),
    mean=Message("Mean"),
    min=Message("Lowest value"),
    max=Message("Highest value"),
    distinct=Message("Number of different values"),
    latest=Message("Latest value"),
    days_since_latest=Message("Time since the latest"),
    days_since_first=Message("Time since the first"),
    trend=Message("Trend"),
    change=Message("Recent against earlier"),
)


def format_period(length: int, time_unit: TimeUnit) -> str:
    if time_unit == "month":
        return _("{count:,} {count:month|months}", count=length)
    return _("{count:,} {count:day|days}", count=length)


def _describe_rows(table: TablePlan, summary: Summary) -> str:
    """Return the rows of `table` that `summary` reads, as a noun phrase."""
    rows = _("rows of {table}", table=table.name)
    if summary.column and summary.statistic in ("count", "days_since_latest", "days_since_first"):
        rows = _("rows of {table} that have {column}", table=table.name, column=summary.column)
    if not summary.window:
        return rows
    return _("{rows} in the last {period}", rows=rows, period=format_period(summary.window, table.time_unit))


def _describe_statistic(table: TablePlan, summary: Summary) -> str:
    values = {"column": summary.column, "rows": _describe_rows(table, summary)}
    unit = _("Months") if table.time_unit == "month" else _("Days")
    count, total = _("The number of {rows}", **values), _("The sum of {column} over the {rows}", **values)
    return {
        "count": count,
        "sum": total,
        "mean": _("The mean of {column} over the {rows}", **values),
        "min": _("The lowest {column} among the {rows}", **values),
        "max": _("The highest {column} among the {rows}", **values),
        "distinct": _("The number of different values of {column} among the {rows}", **values),
        "latest": _("{column} in the latest of the {rows}", **values),
        "days_since_latest": _("{unit} from the latest of the {rows} to the as-of date", unit=unit, **values),
        "days_since_first": _("{unit} from the first of the {rows} to the as-of date", unit=unit, **values),
        "trend": _("The change in {column} per month: the slope of a line fitted to the {rows}", **values),
        "change": _(
            "{total}, divided by the same for the {period} before",
            total=total if summary.column else count,
            period=format_period(summary.window or 0, table.time_unit),
        ),
    }[summary.statistic]


def _describe_flag(table: TablePlan, field: PlannedField) -> str:
    if table.date_field is None:
        return _("1 if the key is listed in {table}, else 0", table=table.name)
    if field.is_target:
        return _(
            "1 if {table} lists the key after the as-of date, 0 if it never does; missing if it does earlier",
            table=table.name,
        )
    return _("1 if {table} lists the key by the as-of date, else 0", table=table.name)


def describe_summary(table: TablePlan, field: PlannedField) -> str:
    """Return the definition of `field`, which is a summary, a looked-up column or a flag of `table`."""
    if field.summary:
        return _describe_statistic(table, field.summary)
    if field.source is None:
        return _describe_flag(table, field)
    values = {"column": field.source.name, "table": table.name}
    text = _("{column}, looked up in {table}", **values)
    if table.date_field and field.is_target:
        return _("{text}; if it changes over time, from the rows after the as-of date", text=text)
    if table.date_field:
        text = _("{column} in the latest row of {table} up to the as-of date", **values)
    return _("{text}; missing if it is after the as-of date", text=text) if field.hides_later else text


def build_summary_grid(table: TablePlan, used_names: Collection[str] = ()) -> Grid:
    """Return the fields of `table` with their definitions, those in `used_names` first."""
    fields = sorted(table.fields, key=lambda field: field.name not in used_names)
    return Grid.from_columns(
        [
            (Column(label=_("Field")), [field.name for field in fields]),
            (Column(label=_("Definition"), wide=True), [describe_summary(table, field) for field in fields]),
        ]
    )


def describe_relation(report: JoinReport) -> str:
    """Return how the table of `report` enters the study's table."""
    if report.is_collapse:
        return _("Summarised to a row per {key}", key=report.key)
    if report.relation == "append":
        return _("Appended to {table}", table=report.append_to or _("the main table"))
    key = report.key if report.key == report.main_key else f"{report.key} = {report.main_key}"
    if report.relation == "summary":
        return _("Summarised by {key}", key=key)
    return _("Looked up by {key}", key=key) if report.relation == "lookup" else _("A list of {key}", key=key)


def describe_match(report: JoinReport) -> str:
    """Return the share of each side that the join of `report` matched, or else the table's row count."""
    if report.relation == "append" or report.is_collapse:
        return _("It has {count:,} {count:row|rows}.", count=report.row_count)
    if report.match_rate is None:
        return _(
            "{count:,} of its rows {count:matches|match} the rows studied, and {coverage} of those are found in it.",
            count=report.row_count - report.unmatched_row_count,
            coverage=format_percent(report.coverage),
        )
    return _(
        "{rate} of its {count:,} {count:row matches|rows match} the main table, "
        "and {coverage} of the main table's rows are found in it.",
        rate=format_percent(report.match_rate),
        count=report.row_count,
        coverage=format_percent(report.coverage),
    )


def list_join_notes(report: JoinReport) -> list[Text]:
    """Return a sentence for each kind of row that the join of `report` leaves out, and for repeated keys."""
    notes = []

    def add_note(text: str, is_warning: bool = False) -> None:
        notes.append(Text(text=text, style="warning" if is_warning else "note"))

    if (count := report.unmatched_row_count) and report.match_rate is not None:
        text = _("Rows left out, since their key is blank or is not in the main table: {count:,}.", count=count)
        add_note(text, report.match_rate < _LOW_MATCH_RATE)
    if (count := report.main_row_count - report.matched_main_row_count) and report.relation in ("lookup", "summary"):
        add_note(_("Rows of the main table that have no match, and stay in the study: {count:,}.", count=count))
    if count := report.duplicate_key_count:
        match report.relation:
            case "lookup":
                add_note(_("Keys with several rows: {count:,}.", count=count), is_warning=True)
            case "flag":
                add_note(_("Keys listed more than once, and counted once: {count:,}.", count=count))
            case "append":
                text = _("Keys that are in both tables, and so now have several rows: {count:,}.", count=count)
                add_note(text, is_warning=True)
    if count := report.main_duplicate_key_count:
        add_note(_("Keys with several rows in the main table, each of which gets the values: {count:,}.", count=count))
    if count := report.later_row_count:
        add_note(_("Rows after the as-of date, which no input uses: {count:,}.", count=count))
    if count := report.undated_row_count:
        add_note(_("Rows left out, since they have no date: {count:,}.", count=count))
    return notes


def describe_join(report: JoinReport) -> list[Text]:
    return [Text(text=describe_match(report)), *list_join_notes(report)]


def format_as_of(recipe: Recipe) -> str | None:
    """Return the as-of date of `recipe`, or the column that holds it; None if it has neither."""
    if recipe.as_of_column is None:
        return recipe.as_of.isoformat() if recipe.as_of else None
    text = _("each row's {column}", column=recipe.as_of_column)
    return (
        _("{text}, or {date} where that is blank", text=text, date=recipe.as_of.isoformat()) if recipe.as_of else text
    )


def describe_as_of(recipe: Recipe, reports: Collection[JoinReport]) -> str | None:
    """Return the as-of date, and the count of rows in `reports` that it keeps out; None if it is not set."""
    if (as_of := format_as_of(recipe)) is None:
        return None
    if not (count := sum(report.later_row_count for report in reports)):
        return _("The as-of date is {date}.", date=as_of)
    return _(
        "The as-of date is {date}, so no input uses the {count:,} later {count:row|rows}.", date=as_of, count=count
    )


def describe_activity_target(recipe: Recipe) -> str | None:
    """Return the definition of the activity target of `recipe`; None if it has none."""
    if (target := recipe.activity_target) is None:
        return None
    values = {"table": target.table, "period": format_period(target.days, "day")}
    if target.is_inactivity:
        return _("1 if {table} has no row in the {period} after the as-of date, else 0", **values)
    return _("1 if {table} has a row in the {period} after the as-of date, else 0", **values)
