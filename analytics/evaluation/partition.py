"""Division of the prepared rows into training and holdout rows."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Codes, Indices, Mask
from ..errors import DataError
from ..messages import Listing, Message
from ..models.formatting import format_threshold
from ..tables.inference.customers import encode_customers, find_customer_column
from ..tables.prepare import PreparedTable
from ..tables.schema import Field
from ..tables.snapshot import HashPartition
from ..tables.stratification import draw_holdout
from ..tables.values.encoding import encode_categories, encode_numbers
from .settings import Partition

MIN_HOLDOUT_TABLE_ROWS = 50  # a smaller table is not split at random
_HOLDOUT_NAME = re.compile("test|hold|valid|测试|验证|检验", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Customers:
    """The customers of a table in which some have several rows."""

    column: str
    codes: Codes  # per prepared row, from 0

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def count_in(self, rows: Mask | Indices) -> int:
        """Return the number of customers that have one of `rows`."""
        return int(np.count_nonzero(np.bincount(self.codes[rows])))

    def count_shared(self, first_rows: Mask | Indices, second_rows: Mask | Indices) -> int:
        """Return the number of customers with rows in both selections."""
        first, second = (np.bincount(self.codes[rows], minlength=self.count) for rows in (first_rows, second_rows))
        return int(np.count_nonzero((first > 0) & (second > 0)))


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted row indices in the prepared frame. The holdout is empty under k-fold, or if the table is too small."""

    train: Indices
    holdout: Indices
    note: Message
    customers: Customers | None = None  # whether or not `Partition.by_customer` is set
    groups: Codes | None = None  # per prepared row: its customer, if no fold may divide one
    hash_partition: HashPartition | None = None  # the holdout's rule, if the rows are a sample that it divides

    def get_groups(self, rows: Indices) -> Codes | None:
        return None if self.groups is None else self.groups[rows]


def split_rows(prepared: PreparedTable, partition: Partition, hashes: Indices | None = None) -> Split:
    """Divide the rows of `prepared` as `partition` specifies. Raises `DataError` if its columns cannot divide them.

    `hashes` are those of a database sample, per row before preparation. They draw a holdout that the engine can repeat.
    """
    labels, customers = encode_labels(prepared), find_customers(prepared, partition)
    grouping = customers if partition.by_customer else None
    groups = grouping.codes if grouping else None
    is_holdout, hash_partition = np.zeros(len(labels), np.bool_), None
    if partition.scheme == "column" and partition.column is not None:
        is_holdout, note = _split_by_column(prepared, partition.column, partition)
        _validate_holdout(labels, is_holdout, partition)
        if customers:
            note = Message("{first} {second}", first=note, second=_describe_overlap(customers, is_holdout))
    elif partition.scheme == "folds":
        note = _describe_folds(len(labels), partition.folds, grouping)
    else:
        if hashes is not None:
            hash_partition = HashPartition(partition.share, partition.seed)
            is_holdout = hash_partition.match_holdout(hashes[prepared.rows])
            if is_holdout.all() or (grouping and grouping.count_shared(is_holdout, ~is_holdout)):
                is_holdout[:], hash_partition = False, None  # the sample was drawn by another column
        if hash_partition is None and len(labels) >= MIN_HOLDOUT_TABLE_ROWS:
            is_holdout = draw_holdout(labels, np.asarray(prepared.rows), partition.share, partition.seed, groups)
        note = _describe_holdout(is_holdout, grouping)
    return Split(np.flatnonzero(~is_holdout), np.flatnonzero(is_holdout), note, customers, groups, hash_partition)


def encode_labels(prepared: PreparedTable) -> np.ndarray:
    """Return each prepared row's class index, or its float64 value of a numeric target."""
    encode = encode_categories if prepared.target.is_categorical else encode_numbers
    return encode(prepared.frame[prepared.target.name], prepared.target)


def suggest_customer_column(prepared: PreparedTable) -> str | None:
    """Return the detected customer ID. It reads unfiltered rows, so a filter cannot hide the column."""
    return find_customer_column(prepared.columns.frame, prepared.columns.roles, prepared.target.name)


def find_customers(prepared: PreparedTable, partition: Partition) -> Customers | None:
    """Return the customers, or None if every prepared row is a different customer."""
    name = partition.customer_column if partition.by_customer else None
    if name is not None and (name not in prepared.fields or name == prepared.target.name):
        raise DataError(
            "The customer ID {column} is the target or is not in the table. "
            "Set partition.customer_column to another column.",
            column=name,
        )
    if (name := name or suggest_customer_column(prepared)) is None:
        return None
    customers = Customers(name, encode_customers(prepared.frame[name]))
    if partition.by_customer and customers.count == 1:
        raise DataError(
            "The column {column} has a single value, so it cannot divide the rows. Set {setting} to another column.",
            column=name,
            setting="partition.customer_column",
        )
    return customers if customers.count < len(customers.codes) else None


def _describe_overlap(customers: Customers, is_holdout: Mask) -> Message:
    if shared_count := customers.count_shared(is_holdout, ~is_holdout):
        return Message(
            "{shared:,} of the {count:,} {count:customer|customers} held out (by {column}) "
            "also {shared:has|have} training rows.",
            shared=shared_count,
            count=customers.count_in(is_holdout),
            column=customers.column,
        )
    return Message("No customer (by {column}) is on both sides.", column=customers.column)


def _describe_folds(row_count: int, fold_count: int, customers: Customers | None) -> Message:
    if customers:
        return Message(
            "All {rows:,} rows train the model. It is judged by {folds}-fold cross-validation over {count:,} whole "
            "customers (by {column}): each is scored by a model that saw none of its rows.",
            rows=row_count,
            folds=min(fold_count, customers.count),
            count=customers.count,
            column=customers.column,
        )
    return Message(
        "All {rows:,} rows train the model. It is judged by {folds}-fold cross-validation: "
        "each row is scored by a model that was built without it.",
        rows=row_count,
        folds=min(fold_count, row_count),
    )


def _describe_holdout(is_holdout: Mask, customers: Customers | None) -> Message:
    row_counts = {"train": int((~is_holdout).sum()), "holdout": int(is_holdout.sum())}
    if customers and is_holdout.any():
        return Message(
            "Whole customers are held out (by {column}), here and in every cross-validation. {train_customers:,} "
            "customers with {train:,} rows train the model. The other {holdout_customers:,}, with {holdout:,} rows, "
            "judge it: screening and pruning never see them.",
            column=customers.column,
            train_customers=customers.count_in(~is_holdout),
            holdout_customers=customers.count_in(is_holdout),
            **row_counts,
        )
    if customers and len(is_holdout) >= MIN_HOLDOUT_TABLE_ROWS:
        return Message(
            "The table has only {count:,} customers (by {column}), too few to hold any out, so it is used whole.",
            count=customers.count,
            column=customers.column,
        )
    if not is_holdout.any():
        return Message(
            "The table has only {rows:,} rows, too few to hold any out, so it is used whole.", rows=len(is_holdout)
        )
    return Message(
        "{train:,} rows train the model. The other {holdout:,}, drawn at random in proportion to the target, "
        "are held out to judge it: screening and pruning never see them.",
        **row_counts,
    )


def _split_by_column(prepared: PreparedTable, name: str, partition: Partition) -> tuple[Mask, Message]:
    if name not in prepared.fields or name == prepared.target.name:
        raise DataError(
            "The partition is by {column}, which is the target or is not in the table. "
            "Set partition.column to another column.",
            column=name,
        )
    field, column = prepared.fields[name], prepared.frame[name]
    if field.is_categorical:
        values = resolve_holdout_values(field, partition)
        codes = [code for code, category in enumerate(field.categories) if category in values]
        is_holdout = np.isin(encode_categories(column, field), codes)
        condition_text: object = Message("{column} is {values}", column=name, values=Listing(values))
    else:
        start = resolve_holdout_start(column, field, partition)
        is_holdout = encode_numbers(column, field) >= start
        condition_text = f"{name} ≥ {format_threshold(start, field)}"
    return is_holdout, Message(
        "The {holdout:,} {holdout:row|rows} where {which} {holdout:is|are} held out to judge the model. "
        "The other {train:,} train it.",
        holdout=int(is_holdout.sum()),
        which=condition_text,
        train=int((~is_holdout).sum()),
    )


def resolve_holdout_values(field: Field, partition: Partition) -> tuple[str, ...]:
    """Return the categories to hold out: `partition.held_values`, else those named like a test set, else the last."""
    named = tuple(category for category in field.categories if _HOLDOUT_NAME.search(category))
    return partition.held_values or named or field.categories[-1:]


def resolve_holdout_start(column: pd.Series, field: Field, partition: Partition) -> float:
    """Return the holdout's lowest value: `partition.held_from`, else the one that best gives `partition.share`."""
    if partition.held_from is not None:
        return partition.held_from
    values = encode_numbers(column, field)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 2:
        raise DataError(
            "The column {column} has a single value, so it cannot divide the rows. Set {setting} to another column.",
            column=field.name,
            setting="partition.column",
        )
    rows_from = counts[::-1].cumsum()[::-1]
    return float(distinct[1 + np.abs(rows_from[1:] - partition.share * len(values)).argmin()])


def _validate_holdout(labels: np.ndarray, is_holdout: Mask, partition: Partition) -> None:
    if is_holdout.all() or not is_holdout.any():
        raise DataError(
            "The partition by {column} puts every row on one side. "
            "Change partition.held_values or partition.held_from.",
            column=partition.column,
        )
    if not np.ptp(labels[~is_holdout]):
        raise DataError(
            "The partition by {column} leaves one value of the target to train on. "
            "Change partition.held_values or partition.held_from.",
            column=partition.column,
        )
