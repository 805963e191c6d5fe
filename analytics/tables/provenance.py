"""The input specification of each column of a frame. It is stored in `attrs`, so that estimators receive it too."""

from collections.abc import Collection, Mapping
from functools import lru_cache

import pandas as pd

from ..core.frozen import Frozen
from .specification import InputSpecification

_ATTRS_KEY = "ponkan"
_DEFAULT_SPECIFICATION = InputSpecification()


class _Provenance(Frozen):
    specifications: dict[str, InputSpecification]
    guessed_decimals: frozenset[str]  # columns whose values would change with the other decimal mark


def attach_provenance(
    frame: pd.DataFrame, specifications: Mapping[str, InputSpecification], guessed_decimals: Collection[str] = ()
) -> None:
    """Store the non-default `specifications`, and the columns with `guessed_decimals`, in `frame.attrs`.

    The value is a JSON string, because pandas copies `attrs` in every operation and writes them to Parquet.
    """
    if specifications := {name: value for name, value in specifications.items() if value != _DEFAULT_SPECIFICATION}:
        provenance = _Provenance(specifications=specifications, guessed_decimals=frozenset(guessed_decimals))
        frame.attrs[_ATTRS_KEY] = provenance.model_dump_json(exclude_defaults=True)


@lru_cache(maxsize=8)
def _parse_provenance(text: str) -> _Provenance:
    return _Provenance.model_validate_json(text)


def drop_provenance(attrs: Mapping, names: Collection[str]) -> dict:
    """Return a frame's `attrs` without the specifications of the columns `names`."""
    if _ATTRS_KEY not in attrs:
        return dict(attrs)
    provenance = _parse_provenance(attrs[_ATTRS_KEY])
    provenance = provenance.but(
        specifications={name: value for name, value in provenance.specifications.items() if name not in names},
        guessed_decimals=provenance.guessed_decimals.difference(names),
    )
    return {**attrs, _ATTRS_KEY: provenance.model_dump_json(exclude_defaults=True)}


def update_provenance(frame: pd.DataFrame, specifications: Mapping[str, InputSpecification]) -> None:
    """Replace the stored specifications of the columns in `specifications`."""
    stored = _parse_provenance(frame.attrs[_ATTRS_KEY]) if _ATTRS_KEY in frame.attrs else None
    stored_specifications, guessed_decimals = (stored.specifications, stored.guessed_decimals) if stored else ({}, ())
    attach_provenance(frame, {**stored_specifications, **specifications}, guessed_decimals)


def get_specification(column: pd.Series) -> InputSpecification:
    text = column.attrs.get(_ATTRS_KEY)
    return (
        _parse_provenance(text).specifications.get(str(column.name), _DEFAULT_SPECIFICATION)
        if text
        else _DEFAULT_SPECIFICATION
    )


def has_guessed_decimal(column: pd.Series) -> bool:
    return (
        _ATTRS_KEY in column.attrs and str(column.name) in _parse_provenance(column.attrs[_ATTRS_KEY]).guessed_decimals
    )
