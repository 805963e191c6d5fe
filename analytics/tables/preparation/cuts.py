"""Parsing the cuts that a user types to band a numeric target."""

import re
import unicodedata

import numpy as np

from ...core.arrays import Floats
from ...errors import DataError
from ..schema import Field, format_label
from ..specification import DecimalMark
from ..values.coercion import parse_labels

type Cuts = tuple[float, ...]


def _parse_numbers(parts: list[str]) -> Cuts | None:
    values = [float(parse_labels([part], Field(name="", kind="number"))[0][0]) for part in parts]
    return tuple(values) if np.isfinite(values).all() else None


def _list_candidates(tokens: list[str], decimal: DecimalMark | None) -> list[Cuts]:
    """Return the cuts with a comma as a separator, as a thousands mark and as a decimal mark, where each is valid."""
    separated = [part for token in tokens for part in token.split(",")]
    grouped = [part.replace(",", "") for token in tokens for part in re.split(r",(?!\d{3}(?!\d))", token)]
    as_list, as_thousands = _parse_numbers(separated), _parse_numbers(grouped) if grouped != separated else None
    as_decimals, is_zero_padded = None, any(re.search(r",0\d", token) for token in tokens)
    if (decimal == "," or (is_zero_padded and not as_thousands)) and all(token.count(",") <= 1 for token in tokens):
        as_decimals = _parse_numbers([re.sub(r"\.(?=\d{3}(?!\d))", "", token).replace(",", ".") for token in tokens])
    if as_list and (as_thousands or as_decimals) and (is_zero_padded or as_list != tuple(sorted(set(as_list)))):
        as_list = None  # 1,000 or 1,500 2,500
    candidates = (tuple(sorted(set(cuts))) for cuts in (as_list, as_thousands, as_decimals) if cuts)
    return list(dict.fromkeys(candidates))


def _are_bands_nonempty(cuts: Cuts, values: Floats) -> bool:
    return bool(np.bincount(np.searchsorted(cuts, values[~np.isnan(values)]), minlength=len(cuts) + 1).all())


def parse_cuts(text: str, values: Floats, decimal: DecimalMark | None = None) -> Cuts:
    """Parse cuts such as `100 500`, `50,100` or `1,000; 2,000` for a column of `values` with this `decimal` mark.

    Where a comma has several meanings, the one that leaves no band empty is taken. If several do, raise `DataError`.
    """
    tokens = [token.strip(",") for token in re.split(r"[\s;、]+", unicodedata.normalize("NFKC", text))]
    if not (tokens := [token for token in tokens if token]):
        return ()
    if not (candidates := _list_candidates(tokens, decimal)):
        raise DataError(
            "The cuts must be numbers, with spaces between them, such as 100 500; got “{text}”.", text=text.strip()
        )
    viable = [cuts for cuts in candidates if _are_bands_nonempty(cuts, values)]
    if len(viable) > 1:
        first, second = (" ".join(map(format_label, cuts)) for cuts in viable[:2])
        raise DataError(
            "The cuts {text} can mean “{first}” or “{second}”. Type one of these, without commas.",
            text=text.strip(),
            first=first,
            second=second,
        )
    return (viable or candidates)[0]
