"""The default summaries of a table, and the names of the fields that a recipe adds."""

from collections.abc import Iterable, Sequence

from ...messages import _
from ..kinds import Kind
from .settings import ActivityTarget, Statistic, Summary, TimeUnit

MAX_DEFAULT_SUMMARIES = 120  # per table
_STANDARD_WINDOWS = frozendict(day=(7, 30, 90), month=(1, 3, 6))
_DATED_STATISTICS = ("latest", "days_since_latest", "days_since_first", "trend", "change")
_STATISTICS: frozendict[Kind | None, tuple[Statistic, ...]] = frozendict(
    {
        None: ("count", "days_since_latest", "days_since_first", "change"),
        "number": ("sum", "mean", "min", "max", "latest", "trend", "change", "count", "distinct"),
        "category": ("latest", "distinct", "count"),
        "date": (),  # its values may lie after the as-of date
    }
)


def list_valid_statistics(kind: Kind | None, is_dated: bool) -> tuple[Statistic, ...]:
    """Return the statistics of a column of `kind`, or with None those of the rows themselves."""
    return tuple(name for name in _STATISTICS[kind] if is_dated or name not in _DATED_STATISTICS)


def propose_windows(history: int, time_unit: TimeUnit) -> tuple[int, ...]:
    """Return the two longest standard windows that fit twice into `history`, so that each has an earlier one."""
    return tuple(window for window in _STANDARD_WINDOWS[time_unit] if 2 * window <= history)[-2:]


def propose_summaries(
    numbers: Sequence[str], categories: Sequence[str], windows: Sequence[int], time_unit: TimeUnit | None
) -> list[Summary]:
    """Return the default summaries of the columns `numbers` and `categories`; `time_unit` is None if undated.

    Beyond `MAX_DEFAULT_SUMMARIES`, each column keeps its most useful statistics.
    """
    type Choices = list[tuple[Statistic, int | None]]
    longest_first = sorted(windows, reverse=True)
    row_choices: Choices = [("count", None)]
    number_choices: Choices = [("sum", None), ("mean", None), ("max", None), ("min", None)]
    if time_unit:
        # A total over all months would only measure how many months the file holds.
        totals = longest_first if time_unit == "month" and windows else [None, *longest_first]
        changes: Choices = [("change", window) for window in longest_first]
        row_choices = [*(("count", window) for window in totals), ("days_since_latest", None)]
        row_choices += changes if time_unit == "day" else []
        number_choices = [("mean", None), *changes[:1], ("trend", None), ("latest", None)]
        number_choices += [*(("sum", window) for window in totals), *changes[1:]]
        number_choices += [("trend", window) for window in longest_first[:1] if time_unit == "month" and window > 2]
    columns: dict[str | None, Choices] = dict.fromkeys(numbers, number_choices)
    columns |= {name: [("latest" if time_unit else "distinct", None)] for name in categories}
    ranked = [
        (rank if column else -1, Summary(statistic=statistic, column=column, window=window))
        for column, choices in ({None: row_choices} | columns).items()
        for rank, (statistic, window) in enumerate(choices)
    ]
    kept = {summary for _, summary in sorted(ranked, key=lambda item: item[0])[:MAX_DEFAULT_SUMMARIES]}
    return [summary for _, summary in ranked if summary in kept]


def _describe_statistic(summary: Summary, time_unit: TimeUnit) -> str:
    column, is_monthly = summary.column, time_unit == "month"
    match summary.statistic:
        case "count" | "change" if column is None:
            return _("row count")
        case "count":
            return _("{column} count", column=column)
        case "sum":
            return _("total {column}", column=column)
        case "mean":
            return _("mean {column}", column=column)
        case "min":
            return _("lowest {column}", column=column)
        case "max":
            return _("highest {column}", column=column)
        case "distinct":
            return _("distinct {column} values", column=column)
        case "latest":
            return _("latest {column}", column=column)
        case "days_since_latest":
            return _("months since latest") if is_monthly else _("days since latest")
        case "days_since_first":
            return _("months since first") if is_monthly else _("days since first")
        case "trend":
            return _("{column} trend per month", column=column)
    return str(column)


def describe_summary(summary: Summary, time_unit: TimeUnit) -> str:
    """Return the name of `summary` in the current language, without its table."""
    statistic = _describe_statistic(summary, time_unit)
    if summary.window is None:
        return statistic
    if time_unit == "month":
        period = _("{count} {count:month|months}", count=summary.window)
    else:
        period = _("{count} {count:day|days}", count=summary.window)
    if summary.statistic == "change":
        return _("{statistic} ratio (last {period} to previous)", statistic=statistic, period=period)
    return _("{statistic} (last {period})", statistic=statistic, period=period)


def prefix_name(table: str, name: str) -> str:
    return _("{table}: {summary}", table=table, summary=name)


def describe_activity(activity: ActivityTarget) -> str:
    if activity.is_inactivity:
        return _("no {table} in next {count} {count:day|days}", table=activity.table, count=activity.days)
    return _("any {table} in next {count} {count:day|days}", table=activity.table, count=activity.days)


def make_unique_name(name: str, used_names: Iterable[str]) -> str:
    """Return `name`, numbered if it is among `used_names`. Case is ignored, as databases ignore it."""
    used = {used_name.casefold() for used_name in used_names}
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(used) + 2))
    return next(candidate for candidate in candidates if candidate.casefold() not in used)
