"""Which fields a search may use."""

from collections.abc import Collection

import pandas as pd


def list_searchable_names(
    screened: pd.DataFrame, private_fields: Collection[str], overrules: Collection[tuple[str, bool]] = ()
) -> set[str]:
    """Return the fields of `screened`, a `Screening.fields`, that a search may use.

    A weak field, or one that fails a self-screen, is included: it may matter in a small group. IDs, leaks and
    `private_fields` are not, even if `overrules` keeps them. Nor are near-duplicates, or fields that it drops.
    """
    status = screened["status"]
    is_excluded = status.isin(["id", "leak"]) | ((status == "duplicate") & ~screened["keep"])
    dropped_names = {name for name, is_kept in overrules if not is_kept}
    return set(screened.index[~is_excluded]) - dropped_names - set(private_fields)
