"""Summarising a table with a row per customer and period to a row per customer."""

import numpy as np
import pandas as pd

from ...core.arrays import Mask
from ...errors import DataError
from ...messages import Message
from .aggregation import CustomerRows, compute_fields
from .column_roles import has_compact_dates
from .key_proposal import propose_collapse_key
from .plan import TablePlan
from .reports import JoinReport

_MIN_ROWS_PER_CUSTOMER = 1.5


def suggest_collapse_key(frame: pd.DataFrame) -> str | None:
    """Return the customers' column if the table has dates and several rows per customer; otherwise None."""
    has_dates = any(
        column.dtype.kind == "M" or has_compact_dates(column, 6) or has_compact_dates(column, 8)
        for _, column in frame.items()
    )
    if not has_dates or (key := propose_collapse_key(frame)) is None:
        return None
    return key if len(frame) >= _MIN_ROWS_PER_CUSTOMER * frame[key].nunique() else None


def build_collapsed_frame(keys: pd.Series, rows: CustomerRows, plan: TablePlan) -> pd.DataFrame:
    """Return a row for each of the distinct `keys`, with the fields of `plan` other than a target."""
    columns = {plan.key: keys.reset_index(drop=True)} | compute_fields(rows, plan)
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs = {}
    return frame


def describe_collapse(report: JoinReport, is_kept: Mask) -> JoinReport:
    """Return `report` with the counts of customers. `is_kept` marks those with a row up to the as-of date."""
    if not (kept_count := int(np.count_nonzero(is_kept))):
        raise DataError("No row is on or before the as-of date. Choose a later one.")
    report = report.but(main_row_count=kept_count, matched_main_row_count=kept_count, main_duplicate_key_count=0)
    if count := len(is_kept) - kept_count:
        return report.but(Message("Customers left out, with no row up to the as-of date: {count:,}.", count=count))
    return report
