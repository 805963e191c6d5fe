"""The comparisons by which the exports test a range."""

from math import isinf

from ..models.conditions import Condition, find_open_bound
from ..tables.schema import Field


def list_bounds(condition: Condition, field: Field) -> list[tuple[str, float]]:
    """Return the (operator, operand) of each comparison that the nonempty range `condition` on `field` needs.

    A bound just below a special code is written as that code, since the one below 0 is a denormal number.
    """
    bounds = []
    for operator, open_operator, bound in ((">", ">=", condition.low), ("<=", "<", condition.high)):
        if not isinf(bound):
            code = find_open_bound(bound) if field.kind == "number" else None
            bounds.append((operator, bound) if code is None else (open_operator, code))
    return [("=", condition.high)] if bounds == [(">=", condition.high), ("<=", condition.high)] else bounds
