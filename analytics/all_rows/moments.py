"""What the counts share: batches of fields, and sums around a centre, which do not cancel."""

from collections.abc import Iterable, Iterator
from itertools import batched
from math import isfinite
from typing import Annotated

import numpy as np
import pandas as pd
import pydantic

from ..errors import DataError
from ..messages import Message
from ..sql.dialects import Dialect
from ..tables.formulas.primitives import format_number
from ..tables.schema import Field
from ..tables.values.encoding import encode_numbers

BATCH_SIZE = 50  # fields per query, within every engine's limit on columns

type Count = Annotated[int, pydantic.Field(ge=0, lt=2**53)]


def iter_batches(
    names: Iterable[str], other_batches: Iterable[tuple[str, ...]] = ()
) -> Iterator[tuple[tuple[str, ...], Message]]:
    """Yield `names` in batches, and then `other_batches`, each with its progress message."""
    batches = [*batched(names, BATCH_SIZE, strict=False), *other_batches]
    for number, batch in enumerate(batches, 1):
        yield batch, Message("Counting on all rows ({number} of {count})", number=number, count=len(batches))


def find_centre(column: pd.Series, field: Field) -> float:
    """Return a median of the sample's `column`. It is within a deviation of the mean, and exact for a constant."""
    values = encode_numbers(column, field)
    values = values[np.isfinite(values)]
    return float(np.quantile(values, 0.5, method="lower")) if len(values) else 0.0


def build_offset(dialect: Dialect, value: str, centre: float) -> str:
    return f"({value} - {format_number(dialect, centre)})"


def to_sum(value: float | None, name: str) -> float:
    """Return a SUM over the field `name`, which is NULL without values."""
    if not isfinite(total := float(value or 0)):
        raise DataError(
            "Not testable: the numbers in {name} are too large or too small to square. Rescale them.", name=name
        )
    return total


def compute_centered_squares(count: int, total: float, squares: float) -> float:
    """Return the sum of squares around the mean, from the `total` and the `squares` of `count` offsets."""
    remainder = squares - total * (total / count) if count else 0.0
    return remainder if remainder > 1e-13 * squares else 0.0  # below that, it is rounding error
