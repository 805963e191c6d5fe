"""The customers to leave off an action list. Their IDs are never part of the settings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd

from ..errors import DataError
from ..tables.readers.batches import read_batches
from ..tables.settings import ReadOptions
from ..tables.values.alignment import normalize_name
from .customer_ids import compute_id_keys, format_ids, suggest_id_column

_SEPARATORS = re.compile(r"[\r\n\t,;，；、]")
_MAX_TITLE_ROWS = 20
_EVERY_ROW = ReadOptions(header_rows=0, skip_rows=0, keep_footer=True)


@dataclass(frozen=True)
class ExclusionMatch:
    """Counts of an exclusion list's distinct IDs."""

    id_count: int = 0
    matched_count: int = 0
    ambiguous_count: int = 0  # these fit several customers, such as 07 where both 7 and 007 exist, and match none


def split_pasted_ids(text: str) -> list[str]:
    """Split `text` at line breaks, tabs, commas and semicolons; or, if it has none, at spaces."""
    parts = _SEPARATORS.split(text.strip())
    return [part for part in (parts if len(parts) > 1 else text.split()) if part.strip()]


def read_id_file(path: str | PathLike[str], id_column: str) -> list[str]:
    """Return the IDs in a table file: the column headed `id_column`, or else its only column or its ID column.

    A header is optional, so every row is read as data.
    """
    cells = pd.concat(batch.rows for batch in read_batches(path, (), _EVERY_ROW)).apply(format_ids)
    cells = cells.loc[:, [column.str.strip().str.len().gt(0).any() for _, column in cells.items()]]
    headers = cells.head(_MAX_TITLE_ROWS).map(normalize_name).to_numpy() == normalize_name(id_column)
    if headers.any():
        row, column = np.argwhere(headers)[0]
        return cells.iloc[row + 1 :, column].dropna().tolist()
    if cells.shape[1] == 1:
        ids = cells.iloc[:, 0].dropna()
        has_digits = ids.str.contains(r"\d")
        has_header = len(ids) > 1 and not has_digits.iloc[0] and has_digits.iloc[1:].all()
        return ids.iloc[int(has_header) :].tolist()
    table = pd.concat(batch.rows for batch in read_batches(path, ()))
    if (name := suggest_id_column(table)) is None:
        raise DataError(
            "The exclusion file has several columns, and none is named {name}. Name its ID column so.", name=id_column
        )
    return format_ids(table[name]).dropna().tolist()


def match_exclusions(ids: Iterable[object], batches: Iterable[pd.DataFrame]) -> tuple[np.ndarray, ExclusionMatch]:
    """Return the exact keys of the customers that `ids` name, among `batches` of candidates.

    An ID matches the customer with its spelling; failing that, the only one with its loose key.
    """
    keys = compute_id_keys(format_ids(pd.Series(list(ids), dtype=object)))
    entries = pd.DataFrame({"customer": keys.exact, "loose": keys.loose})[~keys.is_missing].drop_duplicates()
    if entries.empty:
        return keys.exact[:0], ExclusionMatch()
    loose_keys = pd.Index(entries["loose"].unique())
    similar = pd.concat(
        batch.loc[loose_keys.get_indexer(batch["loose"]) >= 0, ["customer", "loose"]].drop_duplicates()
        for batch in batches
    ).drop_duplicates()
    is_exact = entries["customer"].isin(similar["customer"])
    unique = similar.drop_duplicates("loose", keep=False)
    inexact = entries.loc[~is_exact, "loose"]
    loose_count = int(inexact.isin(unique["loose"]).sum())
    customers = np.union1d(entries.loc[is_exact, "customer"], unique.loc[unique["loose"].isin(inexact), "customer"])
    ambiguous_count = int(inexact.isin(similar["loose"]).sum()) - loose_count
    return customers, ExclusionMatch(len(entries), int(is_exact.sum()) + loose_count, ambiguous_count)
