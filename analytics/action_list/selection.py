"""The choice of an action list's customers and its control group. Memory holds one batch, and the best rows so far."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from ..core.arrays import Indices, Mask
from ..errors import DataError
from ..evaluation.calibration import Expectation, estimate_total
from ..messages import Listing
from ..models.model import Model
from ..models.policy import DecisionList
from ..models.score_columns import REASON_COLUMNS
from ..policy.settings import ACTION_LABELS, PASSING_ACTIONS, Action
from .candidates import LOW_REASON_COLUMNS, Candidates
from .exclusions import ExclusionMatch, match_exclusions
from .settings import MAX_LIST_SIZE, ActionListSettings

DEFAULT_TOP = 500
DEFAULT_TOP_SHARE = 0.1
_SORT_KEYS = ["priority", "tie_value", "tie_score", "seeded_order"]  # all descending


class NoCustomerError(DataError):
    """No candidate is eligible."""


@dataclass(frozen=True, kw_only=True)
class ActionSummary:
    """Aggregates only: it holds no ID. The totals are over the customers to contact."""

    top: int  # as requested
    action: str | None  # of a policy's list
    contact_count: int
    control_count: int
    id_column: str | None
    value_column: str | None
    is_weighted: bool  # ranked by score times value
    lowest_first: bool
    expected: Expectation  # the number of events, or the total of a numeric target
    random_expected: float  # the same, for as many eligible rows drawn at random
    value_total: float | None  # None without a value column
    expected_value: Expectation | None  # `expected`, with each customer weighted by value
    segment_counts: tuple[tuple[int, int], ...]  # (segment, customers), the largest first
    failed_rule_count: int  # customers under a rule that failed on the holdout
    exclusions: ExclusionMatch
    # Counts of rows.
    filtered_rows: int  # dropped by the analysis's preparation
    excluded_rows: int
    event_rows: int  # of customers who have had the event
    other_action_rows: int  # to which a policy gives another action
    eligible_rows: int
    repeated_rows: int  # further rows of the selected customers
    missing_value_rows: int  # these three are among the eligible rows
    negative_value_rows: int
    missing_id_rows: int
    # The rows of a table that the database ranked. The counts above are then of its best customers only.
    ranked_rows: int | None = None


def choose_top(settings: ActionListSettings, row_count: int) -> int:
    """Return the size of a model's list. By default, a policy's list has every customer with its action."""
    return settings.top or max(1, min(DEFAULT_TOP, round(DEFAULT_TOP_SHARE * row_count)))


def get_action_label(action: str) -> str:
    return str(ACTION_LABELS[cast(Action, action)])


def is_contact_list(action: str | None) -> bool:
    """Return whether a list is of customers to contact: a model's, or that of a policy's "call" or "offer"."""
    return action in (None, "call", "offer")


def choose_action(policy: DecisionList, action: str | None) -> str:
    """Return `action`, or with None the first action of `policy` that flags a row, or else its first action."""
    if action is None:
        return next((action for action in policy.actions if action not in PASSING_ACTIONS), policy.actions[0])
    if action not in policy.actions:
        raise DataError(
            "The policy has no action {action}. Choose one of: {actions}.",
            action=action,
            actions=Listing(dict.fromkeys(policy.actions)),
        )
    return action


@dataclass(frozen=True, eq=False)
class RankedCustomers:
    """The best customers. A list of any size up to their number is a prefix of them."""

    rows: pd.DataFrame  # the best row of each customer, by rank
    row_counts: Indices  # per customer: its rows among the candidates
    counts: Mapping[str, int]  # by attribute of `ActionSummary`
    mean_outcome: float  # per eligible row
    exclusions: ExclusionMatch


def _choose_list_size(model: Model, candidates: Candidates, settings: ActionListSettings) -> int:
    return (settings.top or MAX_LIST_SIZE) if model.policy else choose_top(settings, candidates.scores.rows)


def count_selected(model: Model, candidates: Candidates, settings: ActionListSettings) -> int:
    """Return the most customers that a list of `settings` holds, with its control group."""
    return _choose_list_size(model, candidates, settings) + settings.control_size


def _get_ordering(model: Model, candidates: Candidates, settings: ActionListSettings) -> tuple[bool, bool]:
    """Return whether scores are weighted by value, and whether the lowest rank first."""
    is_weighted = candidates.value_column is not None and settings.rank_by == "value"
    return is_weighted, settings.lowest_first and model.is_regression


def rank_customers(
    model: Model, candidates: Candidates, settings: ActionListSettings, excluded_ids: Collection[object], count: int
) -> RankedCustomers:
    """Return the `count` best eligible customers. `settings.top` and `settings.control_size` are not read."""
    if len(excluded_ids) and candidates.id_column is None:
        raise DataError("An exclusion list needs the customers' IDs. Choose the ID column (--id on the command line).")
    excluded, exclusion_match = match_exclusions(excluded_ids, candidates.iter_batches("customer", "loose"))
    action = choose_action(model.policy, settings.action) if model.policy else None
    eligibility = _Eligibility(model, candidates, excluded, settings.skip_events and is_contact_list(action), action)
    ordering = _get_ordering(model, candidates, settings)
    best = _select_best(
        (_add_sort_keys(batch, *ordering, settings.seed) for batch in eligibility.iter_batches()), count
    )
    customers, row_counts = pd.Index(best["customer"]), np.zeros(len(best), np.int64)
    for batch in candidates.iter_batches("customer"):
        indices = customers.get_indexer(batch["customer"].to_numpy())
        row_counts += np.bincount(indices[indices >= 0], minlength=len(best))
    return RankedCustomers(best, row_counts, eligibility.counts, eligibility.mean_outcome, exclusion_match)


def select_customers(
    model: Model, candidates: Candidates, settings: ActionListSettings, excluded_ids: Collection[object] = ()
) -> tuple[pd.DataFrame, ActionSummary]:
    """Return the selected candidates by rank, with a column `is_control`, and their summary."""
    ranked = rank_customers(model, candidates, settings, excluded_ids, count_selected(model, candidates, settings))
    return select_ranked(model, candidates, settings, ranked)


def select_ranked(
    model: Model, candidates: Candidates, settings: ActionListSettings, ranked: RankedCustomers
) -> tuple[pd.DataFrame, ActionSummary]:
    """Like `select_customers`, from `ranked`, which was ranked for a count of at least `count_selected`."""
    action = choose_action(model.policy, settings.action) if model.policy else None
    is_weighted, lowest_first = _get_ordering(model, candidates, settings)
    top = _choose_list_size(model, candidates, settings)
    selected = ranked.rows.head(top + settings.control_size).copy()
    if selected.empty and action:
        raise NoCustomerError(
            "No customer is left for the list: none has the action {action}, or they are excluded, or have had the "
            "event already.",
            action=ACTION_LABELS[cast(Action, action)],
        )
    if selected.empty:
        raise NoCustomerError("No customer is left for the list: all are excluded, or have had the event already.")
    if action and settings.top is None:
        top = max(len(selected) - settings.control_size, 1)
    if model.scorecard:  # its segment is the first reason
        if lowest_first:
            selected[list(REASON_COLUMNS)] = selected[list(LOW_REASON_COLUMNS)].to_numpy()
        selected["segment"] = selected[REASON_COLUMNS[0]]
    control_count = len(selected) * settings.control_size // (top + settings.control_size)
    selected["is_control"] = _draw_control_group(len(selected), control_count, settings.seed)

    contacts = selected[~selected["is_control"]]
    values = contacts["value"].fillna(0).clip(lower=0).to_numpy() if candidates.value_column else None
    return selected, ActionSummary(
        top=top,
        action=action,
        contact_count=len(contacts),
        control_count=control_count,
        id_column=candidates.id_column,
        value_column=candidates.value_column,
        is_weighted=is_weighted,
        lowest_first=lowest_first,
        expected=_estimate_outcomes(model, contacts),
        random_expected=ranked.mean_outcome * len(contacts),
        value_total=None if values is None else float(values.sum()),
        expected_value=None if values is None else _estimate_outcomes(model, contacts, values),
        segment_counts=tuple(Counter(contacts["segment"].tolist()).most_common()),
        failed_rule_count=int(contacts["segment"].isin(model.annotations.failed_rules).sum()),
        exclusions=ranked.exclusions,
        filtered_rows=candidates.scores.rows - candidates.row_count,
        repeated_rows=int(ranked.row_counts[: len(selected)].sum()) - len(selected),
        **ranked.counts,
    )


def estimate_mean_outcome(model: Model, candidates: Candidates, settings: ActionListSettings) -> float:
    """Return the expected outcome of a row drawn at random from those that a list of `settings` could hold."""
    skip_events = settings.skip_events and is_contact_list(settings.action if model.policy else None)
    eligibility = _Eligibility(model, candidates, np.empty(0, np.uint64), skip_events, settings.action)
    deque(eligibility.iter_batches(), 0)
    return eligibility.mean_outcome


def _contains_keys(customers: pd.Index, batch: pd.DataFrame) -> Mask:
    """Return which rows of `batch` belong to `customers`. Unlike `isin`, this reuses one hash table."""
    if customers.empty:
        return np.zeros(len(batch), np.bool_)
    return customers.get_indexer(batch["customer"].to_numpy()) >= 0


def _estimate_outcomes(model: Model, rows: pd.DataFrame, weights: np.ndarray | None = None) -> Expectation:
    return estimate_total(
        model.annotations.calibration,
        rows["score"].to_numpy(),
        rows["segment"].to_numpy(),
        np.ones(len(rows)) if weights is None else weights,
        not model.is_regression,
    )


class _Eligibility:
    """Filters the candidates, and counts the rows that it drops and keeps."""

    def __init__(
        self, model: Model, candidates: Candidates, excluded: np.ndarray, skip_events: bool, action: str | None
    ) -> None:
        self._has_action = np.array(model.policy.actions) == action if model.policy else None  # per segment
        self._model, self._candidates, self._excluded = model, candidates, pd.Index(excluded)
        self._event_customers = pd.Index(excluded[:0])
        if skip_events and candidates.scores.outcome_rows:
            batches = candidates.iter_batches("customer", "has_event")
            keys = [batch["customer"].to_numpy()[batch["has_event"].to_numpy()] for batch in batches]
            self._event_customers = pd.Index(pd.unique(np.concatenate(keys)))
        self.counts: Counter[str] = Counter()  # by attribute of `ActionSummary`
        self._expected_total = 0.0

    @property
    def mean_outcome(self) -> float:
        """The expected outcome per row, whatever its action, once `iter_batches` is exhausted."""
        return self._expected_total / max(self.counts["eligible_rows"] + self.counts["other_action_rows"], 1)

    def iter_batches(self) -> Iterator[pd.DataFrame]:
        has_values, has_ids = bool(self._candidates.value_column), bool(self._candidates.id_column)
        for batch in self._candidates.iter_batches():
            is_excluded = _contains_keys(self._excluded, batch)
            has_event = _contains_keys(self._event_customers, batch) & ~is_excluded
            eligible = remaining = batch[~(is_excluded | has_event)]
            if self._has_action is not None:
                eligible = remaining[self._has_action[remaining["segment"].to_numpy() - 1]]
            self.counts.update(
                excluded_rows=int(is_excluded.sum()),
                event_rows=int(has_event.sum()),
                other_action_rows=len(remaining) - len(eligible),
                eligible_rows=len(eligible),
                missing_value_rows=has_values * int(eligible["value"].isna().sum()),
                negative_value_rows=int((eligible["value"] < 0).sum()),
                missing_id_rows=has_ids * int((~eligible["has_id"]).sum()),
            )
            self._expected_total += _estimate_outcomes(self._model, remaining).value
            yield eligible


def _add_sort_keys(batch: pd.DataFrame, is_weighted: bool, lowest_first: bool, seed: int) -> pd.DataFrame:
    """Add `_SORT_KEYS`. The seeded order is a hash of the ID, so it does not depend on the order of the rows."""
    scores, values = batch["score"].to_numpy() * (-1 if lowest_first else 1), batch["value"].to_numpy()
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return batch.assign(
        priority=np.where(values >= 0, scores * values, -np.inf) if is_weighted else scores,
        tie_value=np.where(values >= 0, values, -np.inf),
        tie_score=scores,
        seeded_order=pd.util.hash_array(batch["customer"].to_numpy() ^ salt),
    )


def _select_best(batches: Iterable[pd.DataFrame], count: int) -> pd.DataFrame:
    """Return the best row of each of the `count` best customers in `batches`. Of equal rows, the last is best."""

    def merge_parts(parts: list[pd.DataFrame]) -> pd.DataFrame:
        rows = pd.concat(parts, ignore_index=True)
        order = np.lexsort([rows[key].to_numpy() for key in ("row", *reversed(_SORT_KEYS))])[::-1]
        return rows.take(order[~rows["customer"].take(order).duplicated()][:count]).reset_index(drop=True)

    parts: list[pd.DataFrame] = []
    worst = None  # the last of `count` rows, once there are as many
    for batch in batches:
        parts.append(batch if worst is None else batch[_find_contending_rows(batch, worst)])
        if sum(map(len, parts)) >= 2 * count:
            parts = [merge_parts(parts)]
            worst = parts[0].tail(1) if len(parts[0]) == count else None
    return merge_parts(parts)


def _find_contending_rows(batch: pd.DataFrame, threshold: pd.DataFrame) -> Mask:
    """Return which rows of `batch` sort no later than the one row of `threshold`."""
    passes = np.ones(len(batch), np.bool_)
    for key in reversed(_SORT_KEYS):
        values, bound = batch[key].to_numpy(), threshold[key].to_numpy()
        passes = (values > bound) | ((values == bound) & passes)
    return passes


def _draw_control_group(row_count: int, control_count: int, seed: int) -> Mask:
    """Draw a systematic sample of the ranks: each has the same chance, and both groups span the same scores."""
    is_control = np.zeros(row_count, np.bool_)
    start = np.random.default_rng(seed).integers(row_count)
    is_control[(start + np.arange(control_count) * row_count) // max(control_count, 1)] = True
    return is_control
