"""The search on a raw DataFrame, without a `Study`."""

import numpy as np
import pandas as pd

from ...core.arrays import Codes, Floats, Indices
from ...models.conditions import match_conditions
from ...models.encoding import encode_inputs
from ...stats.screening import judge, measure
from ...stats.variables import sample_rows
from ...tables.inference.customers import encode_customers
from ...tables.preparation.private_fields import find_private_fields
from ..condition_text import write_conditions
from ..frames import RuleFrame, prepare_frame
from .engine import find_rules
from .fields import list_searchable_names
from .settings import MAX_CONDITIONS, Direction, SearchSettings

_MIN_SCREENING_ROWS, _MIN_SCREENING_EVENTS = 20_000, 2_000


def _choose_screening_rows(outcomes: Floats) -> Indices:
    """Return a sample that is large enough to show a leak, even of a rare class or a mostly zero target."""
    event_count = max(1, int(np.count_nonzero(outcomes != np.median(outcomes))))
    return sample_rows(len(outcomes), max(_MIN_SCREENING_ROWS, _MIN_SCREENING_EVENTS * len(outcomes) // event_count))


def _select_inputs(prepared: RuleFrame, customers: Codes | None) -> pd.DataFrame:
    """Return the searchable columns of `prepared`, in the rows that have a target."""
    columns, target = prepared.matcher.columns, prepared.target
    names = [name for name, role in columns.roles.items() if role == "input" and name != target]
    frame = columns.frame[[*names, target]]
    if len(prepared.rows) < len(frame):
        frame = frame.take(prepared.rows)
    if not names:
        return frame[names]
    rows = _choose_screening_rows(prepared.outcomes)
    sample_customers = None if customers is None else customers[rows]
    screening = judge(measure(frame.take(rows), target, sample_customers, extended_id_detection=False))
    searchable = list_searchable_names(screening.fields, find_private_fields(columns, target))
    return frame[[name for name in names if name in searchable]]


def search_rules(
    frame: pd.DataFrame,
    target: str,
    positive: object = None,
    count: int = 10,
    max_conditions: int = MAX_CONDITIONS,
    min_share: float = 0.02,
    *,
    max_share: float = 1.0,
    direction: Direction = "highest",
) -> pd.DataFrame:
    """Find the best rules in `frame`. IDs, leaks and private fields are not searched.

    Args:
        frame: The training rows. All that have a target are searched, so keep the holdout out of it.
        target: The name of the target column.
        positive: The class of interest, or None for a numeric target.
        count: The maximum number of rules, up to 50.
        max_conditions: The maximum number of conditions in a rule, from 1 to 3. Each bound of a range is one.
        min_share: The minimum share of the rows that a rule hits.
        max_share: The maximum share.
        direction: Whether to seek the "highest" or the "lowest" rate or mean.

    Returns:
        The result of `evaluate_rules` for the rules, best first. It has no rows if no rule is significant.

    Raises:
        DataError: An argument is invalid, or the target has a single value.
    """
    settings = SearchSettings.from_values(
        direction=direction, count=count, max_conditions=max_conditions, min_share=min_share, max_share=max_share
    )
    prepared = prepare_frame(frame, target, positive)
    columns, customers = prepared.matcher.columns, None
    if (customer_column := columns.find_customer_column(prepared.target)) is not None:
        customers = encode_customers(columns.frame[customer_column])[prepared.rows]
    searched = _select_inputs(prepared, customers).drop(columns=[customer_column], errors="ignore")
    fields = [columns.fields[name] for name in searched.columns]
    inputs = encode_inputs(searched, fields)
    rules = find_rules(fields, inputs, prepared.outcomes, settings, customers).rules
    texts = [write_conditions(rule, fields) for rule in rules]
    return prepared.tabulate_rules(texts, (match_conditions(rule, inputs) for rule in rules))
