"""Application of the privacy rule to the columns of a prepared table."""

import numpy as np
import pandas as pd

from ..formulas.redaction import find_carried_fields
from ..inference.customers import encode_customers
from ..inference.identifiers import is_id_column
from ..inference.privacy import MAX_REQUIRED_CUSTOMERS, count_required_customers, is_private_column
from ..schema import format_label
from .columns import PreparedColumns

_MAX_COMPARED_ROWS = 1_000


def _reveals_source(results: pd.Series, source: pd.Series) -> bool:
    """Return whether a formula's rare result is at least half as long as its private `source`, and so may quote it."""
    codes = pd.factorize(results)[0]
    counts = np.append(np.bincount(codes[codes >= 0]), len(codes) + MAX_REQUIRED_CUSTOMERS)  # the last is for -1
    rows = np.flatnonzero((counts[codes] < count_required_customers(len(codes))) & source.notna().to_numpy())
    rows = rows[:: len(rows) // _MAX_COMPARED_ROWS + 1]
    pairs = zip(results.take(rows), source.take(rows), strict=True)
    return any(2 * len(format_label(result)) >= len(format_label(value)) for result, value in pairs)


def find_private_fields(columns: PreparedColumns, target: str | None) -> frozenset[str]:
    """Return the IDs in `columns`, and the other fields whose raw or prepared values are private.

    A formula that takes its value from a private field is held to the rule for categories whatever its type.
    """
    ids = {name for name, role in columns.roles.items() if role == "id"}
    customer_column = columns.find_customer_column(target or "")
    customers = encode_customers(columns.frame[customer_column]) if customer_column else None

    def is_private(name: str) -> bool:
        field, prepared = columns.fields[name], columns.frame[name]
        if name == target:  # its classes are the result
            return field.is_categorical and is_id_column(prepared)
        has_raw_values = bool(field.merges or field.missing_codes) and field.is_categorical
        return is_private_column(columns.raw[name] if has_raw_values else prepared, field.is_categorical, customers)

    private = {name for name in columns.fields if name in ids or is_private(name)}
    for name, expression in columns.derivation.parse_expressions().items():
        sources, results = private & find_carried_fields(expression), columns.raw[name]
        if sources and name not in private and name != target:
            is_quoting = any(_reveals_source(results, columns.raw[source]) for source in sources)
            private.update([name] if is_quoting or is_private_column(results, True, customers) else [])
    return frozenset(private)
