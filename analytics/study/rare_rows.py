"""Further rows of a class of which a sample has too few. A model learns from them, and nothing is measured on them.

The sample holds the rows whose hash is below a limit. For a rare class the limit is raised, and each of its rows is
then weighted by the ratio of the limits, so that weighted rates are those of the whole table.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow as pa
import pydantic
lazy import pyarrow.parquet as pq

from ..all_rows.source import Holdout, RowSource
from ..all_rows.stored import compute_digest
from ..core.arrays import Codes, Floats, Indices
from ..core.frozen import Frozen
from ..databases.connection import Connection
from ..messages import Message
from ..models.encoding import Cases, EncodedInputs, encode_inputs
from ..tables.readers.batches import read_batches
from ..tables.related.keys import format_keys
from ..tables.schema import Field
from ..tables.settings import ReadOptions
from ..tables.snapshot import HASH_COLUMN, HASH_RANGE
lazy from ..all_rows.sampled_rows import CLASS_COLUMN, select_rare_rows
lazy from ..databases.snapshot_files import write_rows

MAX_CLASS_ROWS = 10_000  # a rare class is raised to about so many rows, or to half of an even share if that is fewer
_MIN_GAIN = 2  # the least factor for which further rows are drawn
_MAX_OVERSHOOT = 3
_SEED = 1
_METADATA_KEY = b"ponkan.rare"


class RareRequest(Frozen):
    """Which rows to draw. A file's rows are valid while `digest` is that of the study."""

    digest: str
    hash_limits: tuple[tuple[Annotated[int, pydantic.Field(ge=0)], Annotated[int, pydantic.Field(gt=0)]], ...]


def _compute_source_digest(source: RowSource) -> str:
    """Return a digest of all that decides which rows are of which class, and their values before preparation."""
    selection = source.selection
    assert selection
    names = {selection.target.name, *(item.field for item in selection.filters), *filter(None, [selection.weight])}
    if selection.drop_duplicates or selection.most_missing is not None:
        names.update(source.fields)
    return compute_digest(
        source.origin,
        {name: origin.table for name, origin in source.related.items()},
        source.plan,
        source.outcome_rules,
        source.derivation.restrict(names),
        [source.fields[name] for name in sorted(names)],
        selection.but(holdout=Holdout(), customer_column=None),
    )


def plan_rare_rows(source: RowSource, labels: Codes) -> RareRequest | None:
    """Return the request for the classes in `labels` that are rare, or None if the table has no more to give."""
    assert source.origin.hash_limit
    counts, sample_limit = np.bincount(labels), source.origin.hash_limit
    goal = min(MAX_CLASS_ROWS, len(labels) // (2 * len(counts)))
    limits = tuple(
        (label, min(HASH_RANGE, sample_limit * goal // count))
        for label, count in enumerate(counts.tolist())
        if 0 < _MIN_GAIN * count <= goal
    )
    if not limits or _MIN_GAIN * sample_limit > HASH_RANGE:
        return None
    return RareRequest(digest=_compute_source_digest(source), hash_limits=limits)


def fetch_rare_rows(
    connection: Connection, source: RowSource, request: RareRequest, names: Sequence[str], path: str | PathLike[str]
) -> None:
    """Write the fields `names` of the rows of `request` to `path`."""
    max_rows = _MAX_OVERSHOOT * MAX_CLASS_ROWS * len(request.hash_limits)
    query = select_rare_rows(source, names, dict(request.hash_limits), max_rows)
    rows = connection.fetch_table(query, Message("Drawing more rows of the rare class"))
    if len(rows) == max_rows:  # the rows are complete below the last hash
        hashes = rows[HASH_COLUMN].to_numpy()
        rows = rows.filter(hashes < hashes[-1])
        request = request.but(
            hash_limits=[(label, min(limit, int(hashes[-1]))) for label, limit in request.hash_limits]
        )
    write_rows(rows, {_METADATA_KEY: request.model_dump_json()}, path)


@dataclass(frozen=True, eq=False)
class RareRows:
    """The rows of a file that `fetch_rare_rows` wrote, before preparation."""

    path: str | PathLike[str]
    source: RowSource
    reading: ReadOptions
    class_weights: Floats  # 1 for a class that is not rare
    labels: Codes
    hashes: Indices

    def _read_frame(self, fields: Sequence[Field]) -> pd.DataFrame:
        """Return the columns for `fields`, as scoring a file gives them. A cell that does not fit is missing."""
        derivation = self.source.derivation.restrict(field.name for field in fields)
        own_fields = {
            field.name: field.but(specification=field.specification.but(strays_missing=True))
            for field in (*fields, *derivation.sources)
            if field.name not in derivation.names
        }
        frame = pd.concat(batch.inputs for batch in read_batches(self.path, list(own_fields.values()), self.reading))
        return derivation.apply(frame)

    def _encode_inputs(self, cases: Cases) -> EncodedInputs:
        """Return the values of the fields of `cases`. A category that the sample lacks is that of a random case.

        It cannot count as missing: no row of the sample is missing for that reason, so it would give the class away.
        """
        frame, rng = self._read_frame(cases.fields), np.random.default_rng(_SEED)
        inputs = encode_inputs(frame, cases.fields)
        for index, field in enumerate(cases.fields):
            if field.is_categorical and len(rows := np.flatnonzero((codes := inputs.get_column(index)) < 0)):
                texts, specification = format_keys(frame[field.name].take(rows)).to_pandas(), field.specification
                missing_texts = {*field.missing_codes, *specification.missing_words, *specification.user_missing}
                rows = rows[texts.notna() & ~texts.isin(missing_texts)]
                donors = cases.inputs.get_column(index)
                codes[rows] = rng.choice(donors[donors >= 0], len(rows)) if (donors >= 0).any() else -1
        return inputs

    def _encode_column(self, name: str) -> np.ndarray:
        fields = [self.source.fields[name]]
        return encode_inputs(self._read_frame(fields), fields).get_column(0)

    def list_training_rows(self) -> Indices:
        """Return the rows that the partition does not hold out."""
        assert self.source.selection
        holdout, is_holdout = self.source.selection.holdout, np.zeros(len(self.labels), np.bool_)
        if holdout.hash_partition:
            is_holdout = holdout.hash_partition.match_holdout(self.hashes)
        elif holdout.kind == "column":
            values, field = self._encode_column(holdout.column), self.source.fields[holdout.column]
            codes = [code for code, name in enumerate(field.categories) if name in holdout.values]
            is_holdout = np.isin(values, codes) if field.is_categorical else values >= holdout.start
        return np.flatnonzero(~is_holdout)

    def extend_cases(self, cases: Cases) -> Cases:
        """Return `cases` and then the training rows of this file, with the weights that restore the table's rates."""
        assert self.source.selection
        rows, weight = self.list_training_rows(), self.source.selection.weight
        inputs, labels = self._encode_inputs(cases).take(rows), np.concatenate([cases.labels, self.labels[rows]])
        weights = self.class_weights[labels]
        if weight and cases.weights is not None:
            weights *= np.concatenate([cases.weights, np.nan_to_num(self._encode_column(weight)[rows]).clip(0)])
        groups = cases.groups
        if groups is not None:
            groups = np.concatenate([groups, groups.max() + 1 + pd.factorize(self.hashes[rows])[0]], dtype=np.int32)
        inputs = inputs._replace(
            numbers=np.hstack([cases.inputs.numbers, inputs.numbers]),
            codes=np.hstack([cases.inputs.codes, inputs.codes]),
        )
        is_extra = np.arange(len(labels)) >= len(cases)
        return replace(cases, inputs=inputs, labels=labels, weights=weights, groups=groups, is_extra=is_extra)


def read_rare_rows(
    path: str | PathLike[str], source: RowSource, request: RareRequest, reading: ReadOptions
) -> RareRows | None:
    """Return the rows at `path`, or None if they were drawn for other settings or the file is damaged."""
    assert source.origin.hash_limit and source.selection
    class_weights = np.ones(len(source.selection.target.categories))
    try:
        stored = RareRequest.model_validate_json((pq.read_schema(path).metadata or {}).get(_METADATA_KEY, b""))
        if stored.digest != request.digest:
            return None
        table = pq.read_table(path, columns=[CLASS_COLUMN, HASH_COLUMN])
        labels, hashes = (column.cast(pa.int64()).combine_chunks().to_numpy() for column in table.columns)
        for label, limit in stored.hash_limits:
            class_weights[label] = source.origin.hash_limit / limit
        if (labels < 0).any() or (class_weights[labels] >= 1).any():
            return None
    except pa.ArrowException, pydantic.ValidationError, OSError, IndexError:
        return None
    return RareRows(path, source, reading, class_weights, labels.astype(np.int32), hashes)
