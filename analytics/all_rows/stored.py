"""Results that were counted on all rows, as an analysis stores them."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

import pydantic

from ..core.frozen import Frozen
from ..errors import DataError

MAX_STORED_COUNTS = 100
MAX_RESULT_LENGTH = 4_000_000
_SERIALIZER = pydantic.TypeAdapter[Any](Any, config=pydantic.ConfigDict(ser_json_inf_nan="constants", defer_build=True))


class StoredCount(Frozen):
    """One result. It is current only while `digest` is that of the analysis's inputs, and the other fields."""

    name: Annotated[str, pydantic.Field(pattern=r"^[a-z_]{1,40}$")]
    digest: Annotated[str, pydantic.Field(pattern=r"^[0-9a-f]{64}$")]
    counted_at: pydantic.AwareDatetime
    row_counts: tuple[int, ...] = ()  # of each of `RowSource.origins`, at `counted_at`
    result: Annotated[str, pydantic.Field(max_length=MAX_RESULT_LENGTH, repr=False)]  # JSON

    def compute_digest(self, input_digest: str) -> str:
        return compute_digest(input_digest, self.counted_at, self.row_counts, self.result)


type StoredCounts = Annotated[tuple[StoredCount, ...], pydantic.Field(max_length=MAX_STORED_COUNTS)]  # newest first


class Counted[Result](NamedTuple):
    """A current result on all rows."""

    result: Result
    counted_at: datetime
    row_counts: tuple[int, ...] = ()  # as in `StoredCount`


def compute_digest(*values: object) -> str:
    """Return a digest of `values` that is the same in every process. They must be JSON values, models or arrays.

    A model's defaults are omitted, so that stored counts survive a release that adds a setting.
    """
    document = _SERIALIZER.dump_json(values, exclude_defaults=True, fallback=lambda array: array.tolist())
    return hashlib.sha256(document).hexdigest()


def create_count(name: str, input_digest: str, result: Frozen, row_counts: tuple[int, ...]) -> StoredCount:
    text, counted_at = result.model_dump_json(exclude_defaults=True), datetime.now(UTC).replace(microsecond=0)
    if len(text) > MAX_RESULT_LENGTH:
        raise DataError("The counts are too large to store. Use fewer fields, classes or rules.")
    count = StoredCount(name=name, digest=input_digest, counted_at=counted_at, row_counts=row_counts, result=text)
    return count.but(digest=count.compute_digest(input_digest))


def find_count[Result: Frozen](
    counts: StoredCounts, name: str, input_digest: str, result_type: type[Result]
) -> Counted[Result] | None:
    """Return the newest valid result `name` for `input_digest`, or None."""
    for count in counts:
        if count.name == name and count.digest == count.compute_digest(input_digest):
            try:
                return Counted(result_type.model_validate_json(count.result), count.counted_at, count.row_counts)
            except pydantic.ValidationError:
                continue
    return None


def add_count(counts: StoredCounts, count: StoredCount, capacity: int) -> StoredCounts:
    """Return `counts` after `count`, with at most `capacity` results of its name."""
    evicted = [other for other in counts if other.name == count.name][capacity - 1 :]
    return (count, *(other for other in counts if other not in evicted))[:MAX_STORED_COUNTS]


def merge_counts(base: StoredCounts, ours: StoredCounts, theirs: StoredCounts) -> StoredCounts:
    """Return the counts of both sides, without those of `base` that either has evicted. Counts never conflict."""
    kept = (
        count for count in dict.fromkeys((*ours, *theirs)) if count not in base or (count in ours and count in theirs)
    )
    return tuple(sorted(kept, key=lambda count: count.counted_at, reverse=True))[:MAX_STORED_COUNTS]
