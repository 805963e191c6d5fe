"""Numbers as text, in positional notation."""

from math import floor, isfinite, log10

MAX_DECIMALS = 8  # a number that needs more takes an exponent
MAX_PERCENT_DECIMALS = 4
MAX_POSITIONAL = 1e15


def _format_non_finite(value: float) -> str:
    return "–" if value != value else "∞" if value > 0 else "-∞"


def _count_decimals(magnitude: float, digit_count: int) -> int:
    """Return the number of decimals that shows `digit_count` significant digits of a nonzero `magnitude`."""
    return max(0, digit_count - 1 - floor(log10(magnitude)))


def format_number(value: float) -> str:
    """Format `value` with thousands separators and, unless it is an integer, two or more decimals."""
    magnitude = abs(value)
    if not isfinite(value):
        return _format_non_finite(value)
    if value == round(value) and magnitude < MAX_POSITIONAL:
        return f"{value:z,.0f}"
    decimals = 2 if magnitude >= 1 else max(3, _count_decimals(magnitude, 2))
    return f"{value:.2e}" if magnitude >= MAX_POSITIONAL or decimals > MAX_DECIMALS else f"{value:,.{decimals}f}"


def format_amount(value: float) -> str:
    """Format money or a mean to at least three significant digits: 1,234,568 and 82.4 and 0.790."""
    if not isfinite(value) or value == round(value) or not 0.01 <= abs(value) < MAX_POSITIONAL:
        return format_number(value)
    return f"{value:,.{_count_decimals(abs(value), 3)}f}"


def format_percent(share: float, decimals: int = 1) -> str:
    """Format `share`, 1 being 100%. `decimals` grows if rounding would give 0% or 100% for any other value."""
    if not isfinite(share):
        return _format_non_finite(share)
    share = round(share, 12)  # a sum of shares can miss 1 by a rounding error
    for count in range(decimals, max(decimals, MAX_PERCENT_DECIMALS) + 1):
        text = f"{share * 100:z,.{count}f}"
        if abs(share) in (0, 1) or abs(float(text.replace(",", ""))) not in (0, 100):
            return f"{text}%"
    bound = round(share)
    step = 10**-MAX_PERCENT_DECIMALS if share > bound else -(10**-MAX_PERCENT_DECIMALS)
    return f"{'<' if share > bound else '>'} {bound * 100 + step:.{MAX_PERCENT_DECIMALS}f}%"
