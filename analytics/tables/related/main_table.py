"""Proposal of the main table among several files: the one with a row per customer."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ...errors import DataError
from ..inference.identifiers import IdKind, classify_id, is_row_id_column
from ..readers.reading import read_table
from ..settings import ReadOptions
from ..values.dates import AmbiguousDates

_MIN_UNIQUE_SHARE = 0.9  # a customer table may have a few duplicates
_MAX_LIST_COLUMNS = 3  # a key, a date and a reason


class _TableShape(NamedTuple):
    key_count: int = 0
    row_count: int = 0
    column_count: int = 0
    has_customer_key: bool = False


def _read_frame(path: Path, options: ReadOptions | None = None) -> pd.DataFrame:
    """Return the table at `path`; an empty one if it is unreadable."""
    try:
        return read_table(path, options).frame
    except AmbiguousDates as ambiguity:  # the order does not change the shape
        return pd.DataFrame() if options else _read_frame(path, ReadOptions(date_order=ambiguity.orders[0]))
    except DataError:
        return pd.DataFrame()


def _find_shared_keys(frames: Sequence[pd.DataFrame]) -> set[str]:
    """Return the column names that several of `frames` have, and that identify the rows of one."""
    counts = Counter(name for frame in frames for name in frame.columns)
    return {name for frame in frames for name in frame.columns if counts[name] > 1 and is_row_id_column(frame[name])}


def _measure_table(frame: pd.DataFrame, shared_keys: set[str]) -> _TableShape:
    """Return the shape of `frame`. Its key is a customer's or account's ID, else a shared key, else any ID."""
    if frame.empty:
        return _TableShape()
    kinds = {name: kind for name in frame.columns if (kind := classify_id(frame[name])) is not None}
    best_kind, shared_names = min(kinds.values(), default=None), shared_keys.intersection(frame.columns)
    if shared_names and best_kind not in (IdKind.CUSTOMER, IdKind.ACCOUNT):
        key_count = min(frame[name].nunique() for name in shared_names)
    else:
        names = [name for name, kind in kinds.items() if kind == best_kind] or frame.columns[:1]
        key_count = max(frame[name].nunique() for name in names)
    return _TableShape(key_count, len(frame), frame.shape[1], bool(kinds or shared_names))


def choose_main_table(paths: Sequence[Path]) -> int:
    """Return the index in `paths` of the likeliest customer table. A tie goes to the first.

    That is the widest table with a row per key, unless it is only a list of some keys or a small code table.
    """
    frames = list(map(_read_frame, paths))
    shared_keys = _find_shared_keys(frames)
    shapes = [_measure_table(frame, shared_keys) for frame in frames]
    has_customer_key = any(shape.has_customer_key for shape in shapes)
    max_key_count = max(shape.key_count for shape in shapes if shape.has_customer_key == has_customer_key)

    def rank_shape(shape: _TableShape) -> tuple[int, ...]:
        is_complete = 2 * shape.key_count >= max_key_count
        is_unique = shape.key_count > _MIN_UNIQUE_SHARE * shape.row_count
        is_sample = shape.has_customer_key and shape.column_count > _MAX_LIST_COLUMNS
        is_customer_table = is_unique and (is_complete or is_sample)
        return shape.row_count > 0, shape.has_customer_key, is_customer_table, is_complete, shape.column_count

    return shapes.index(max(shapes, key=rank_shape))
