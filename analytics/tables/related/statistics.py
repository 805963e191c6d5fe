"""The SQL of each planned field, which every dialect runs alike. Ponkan's own engine and the export both use it.

A field is an aggregate over one customer's rows up to the as-of date, which `finish_value` completes after the left
join to the main table. Arguments other than `field` and `time_unit` are SQL expressions.
"""

from .plan import PlannedField
from .settings import Summary, TimeUnit

_ZERO_WHEN_EMPTY = ("count", "sum", "distinct")
_ROUNDED = ("sum", "mean", "trend", "change")
_FUNCTIONS = frozendict(count="COUNT({})", sum="SUM({})", mean="AVG({})", min="MIN({})", max="MAX({})")


def _keep_if(value: str, *conditions: str) -> str:
    condition = " AND ".join(filter(None, conditions))
    return f"CASE WHEN {condition} THEN {value} END" if condition else value


def _build_trend(value: str, age: str, time_unit: TimeUnit) -> str:
    """Return the least-squares slope of `value` per month, which is 30 days for daily rows."""
    x, count = _keep_if(age, f"{value} IS NOT NULL"), f"COUNT({value})"
    covariance = f"SUM({x}) * SUM({value}) - {count} * SUM({age} * {value})"  # time runs against age
    variance = f"{count} * SUM({age} * {x}) - SUM({x}) * SUM({x})"
    return f"{'30 * ' if time_unit == 'day' else ''}({covariance}) / NULLIF({variance}, 0)"


def _build_summary(summary: Summary, value: str, age: str, is_latest: str, time_unit: TimeUnit) -> str:
    window = summary.window
    in_window = f"{age} < {window}" if window else ""
    recent = _keep_if(value, in_window)
    match summary.statistic:
        case "distinct":
            return f"COUNT(DISTINCT {recent})"
        case "latest":
            return f"MAX({_keep_if(value, is_latest, in_window)})"
        case "days_since_latest" | "days_since_first":
            function = "MIN" if summary.statistic == "days_since_latest" else "MAX"
            return f"{function}({_keep_if(age, in_window)})"
        case "trend":
            return _build_trend(recent, age, time_unit)
        case "change":
            assert window
            amount = value if summary.column else f"{age} * 0 + 1"  # a double, so that no division is of integers
            earlier = f"SUM({_keep_if(amount, f'{age} >= {window}', f'{age} < {2 * window}')})"
            return _keep_if(f"COALESCE(SUM({_keep_if(amount, in_window)}), 0) / {earlier}", f"{earlier} > 0")
    return _FUNCTIONS[summary.statistic].format(recent)


def build_aggregate(field: PlannedField, value: str | None, age: str, is_latest: str, time_unit: TimeUnit) -> str:
    """Return the aggregate expression of `field`.

    Args:
        field: A summary, a looked-up column or a flag.
        value: The row's parsed value of `field.source`; None if it has no source. A number is a double.
        age: A double: the whole time units from the row to the as-of date. An undated table does not use it.
        is_latest: A condition that no row of the customer has a later timestamp; "" in an undated table.
        time_unit: The unit of `age`.
    """
    if field.summary:
        return _build_summary(field.summary, value or "1", age, is_latest, time_unit)
    if value is None:
        return "MAX(1)"
    latest = _keep_if(value, is_latest)
    return _keep_if(f"MAX({latest})", f"MIN({latest}) = MAX({latest})")  # duplicates that disagree give no value


def finish_value(field: PlannedField, aggregate: str) -> str:
    """Return the value of `field` from the column `aggregate`, which is NULL for a customer without rows."""
    if field.summary is None:
        return aggregate if field.source else f"COALESCE({aggregate}, 0)"
    value = aggregate
    if field.summary.statistic in _ROUNDED:  # the last digits depend on the order in which an engine adds
        value = f"CASE WHEN ABS({value}) < 1e9 THEN FLOOR({value} * 1e6 + 0.5) / 1e6 ELSE {value} END"
    return f"COALESCE({value}, 0)" if field.summary.statistic in _ZERO_WHEN_EMPTY else value
