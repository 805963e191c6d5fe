"""Number formatting for blocks. Packages below `report` import from `core.number_text`."""

from collections.abc import Iterable
from math import isnan

from ..core.number_text import format_amount, format_number, format_percent
from .blocks import Cell, Format

__all__ = [
    "MIN_P_VALUE",
    "format_amount",
    "format_cell",
    "format_interval",
    "format_intervals",
    "format_number",
    "format_p_value",
    "format_percent",
]

MIN_P_VALUE = 1e-300  # a numeric cell holds no smaller p-value, so that it is never 0
_MIN_ROUNDED_WIDTH = 0.05  # an interval of rates that is at least this wide needs no decimal


def format_p_value(value: float) -> str:
    """Format the p-value `value`; a small one is shown as a bound, never as 0 or with an exponent."""
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def format_cell(value: Cell, format: Format) -> str:
    """Format `value` by a column's `format`; None becomes a dash."""
    if value is None:
        return "–"
    if isinstance(value, str | list):
        return str(value)
    if format == "integer":
        return f"{value:z,.0f}"
    if format == "ratio":
        return f"{value:z,.2f}"
    if format == "fixed":
        return f"{value:z,.3f}"
    if format == "percent":
        return format_percent(value)
    if format == "amount":
        return format_amount(value)
    return format_p_value(value) if format == "p" else format_number(value)


def format_interval(low: float, high: float, format: Format = "percent", has_decimal: bool = False) -> str:
    """Format the interval from `low` to `high`, as in "35–45%" or "80.1–84.7"; empty if `low` is NaN."""
    if isnan(low):
        return ""
    if format == "percent":
        decimals = int(has_decimal or high - low < _MIN_ROUNDED_WIDTH)
        return f"{format_percent(low, decimals).removesuffix('%')}–{format_percent(high, decimals)}"
    texts = [format_cell(bound, format) for bound in (low, high)]
    if texts[0] == texts[1] and low != high:
        texts = [format_number(low), format_number(high)]
    return (" – " if low < 0 else "–").join(texts)


def format_intervals(lows: Iterable[float], highs: Iterable[float], format: Format = "percent") -> list[str]:
    """Format a column of intervals. Rates all have the same number of decimals."""
    bounds = list(zip(lows, highs, strict=True))
    has_decimal = any(high - low < _MIN_ROUNDED_WIDTH for low, high in bounds)
    return [format_interval(low, high, format, has_decimal) for low, high in bounds]
