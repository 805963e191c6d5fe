"""Screening with the further rows of a rare class. They change verdicts only: every figure stays the sample's."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from ..messages import Message
from ..models.encoding import Cases
from ..stats.screening import Measures, Screening, measure


def measure_cases(cases: Cases) -> Measures:
    """Measure the fields of `cases` against the target, without weights."""
    values = [*map(cases.inputs.get_column, range(len(cases.fields))), cases.labels]
    columns = {
        field.name: pd.Categorical.from_codes(column, field.categories, field.kind == "ordered")
        if field.is_categorical
        else column
        for field, column in zip((*cases.fields, cases.target), values, strict=True)
    }
    return measure(pd.DataFrame(columns), cases.target.name, cases.groups, extended_id_detection=False)


def correct_verdicts(screening: Screening, enriched: Screening, overruled: Collection[str]) -> Screening:
    """Return `screening` with the verdicts for which it had too few rows of the rare class, as `enriched` shows."""
    fields, other = screening.fields.copy(), enriched.fields.reindex(screening.fields.index)
    is_open = ~fields.index.isin(overruled)
    is_rescued = is_open & fields["status"].isin(["self-screen", "weak"]) & ~fields["keep"]
    is_rescued &= other["status"] == "important"
    is_leak = is_open & fields["keep"] & (other["status"] == "leak")
    for rows, keep, status, reason in (
        (is_rescued, True, "important", Message("Kept: with more rows of the rare class, it clearly predicts.")),
        (is_leak, False, "leak", Message("A leak: with more rows of the rare class, it restates the target.")),
    ):
        fields.loc[rows, ["keep", "advised"]] = keep
        fields.loc[rows, "status"] = status
        fields["reason"] = [
            reason if is_changed else old for is_changed, old in zip(rows, fields["reason"], strict=True)
        ]
    kept = tuple(name for name in screening.measures.table.index if fields.at[name, "keep"])
    return replace(screening, fields=fields, kept=kept)
