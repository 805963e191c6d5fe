"""A snapshot: rows of a database table in a Parquet file, whose metadata says where they came from."""

from contextlib import suppress
from datetime import datetime
from os import PathLike
from typing import Annotated, NamedTuple

import pyarrow as pa
import pydantic
lazy import pyarrow.parquet as pq

from ..core.arrays import Indices, Mask
from ..core.frozen import Frozen
from ..errors import DataError
from ..messages import _
from .settings import RowFilter

METADATA_KEY = b"ponkan.source"
HASH_COLUMN = "ponkan_hash_"  # in a sample: the engine's hash of each row's customer. It is no field of the table
HASH_RANGE = 16**13  # exact in a double
_PARTITION_MODULUS = 1_000_003  # a prime, so that the partition is independent of the sample's limit

type Count = Annotated[int, pydantic.Field(ge=0)]


class KeySelection(Frozen):
    """Of a related table, only the rows whose `key` matches the main table's `main_key` were read."""

    key: str
    main_key: str
    key_digest: str  # `KeyIndex.digest` of `main_key`, by which another main table is recognised


class SampleFilters(Frozen):
    """A sample was drawn from the `row_count` rows that pass `filters`."""

    filters: tuple[RowFilter, ...]
    definition_digest: str  # of the settings that define the filtered fields
    row_count: Count


class TableOrigin(Frozen):
    """The origin of a snapshot. It describes a connection to a reader, and is never used to open one."""

    connection: str  # the connection's name, or its address without credentials
    dialect: str
    table: str
    columns: tuple[str, ...]  # as the database spells them
    row_count: Count  # in the database
    read_at: datetime

    # A sample holds the rows whose hash is below `hash_limit`.
    hash_limit: Annotated[int, pydantic.Field(gt=0, le=HASH_RANGE)] | None = None  # None: the table was read whole
    seed: Count = 1
    key: str | None = None  # the hashed column, so that a customer is sampled whole; None: whole rows are hashed
    has_blank_keys: bool = False  # some keys are blank or placeholders, and those rows are hashed whole
    row_filters: SampleFilters | None = None
    selection: KeySelection | None = None

    @property
    def is_sample(self) -> bool:
        return self.hash_limit is not None

    def describe_sample(self, row_count: int, time: str) -> str:
        """Return a line on a sample of `row_count` rows. `time` is `read_at`, formatted for the reader."""
        return _("Sample: {count:,} of {total:,} rows, read {time}", count=row_count, total=self.row_count, time=time)


def parse_origin(schema: pa.Schema) -> TableOrigin | None:
    """Return the origin in the metadata of a Parquet file's `schema`, if it is a snapshot."""
    document = (schema.metadata or {}).get(METADATA_KEY)
    return TableOrigin.model_validate_json(document) if document else None


def read_origin(path: str | PathLike[str]) -> TableOrigin | None:
    """Return the origin of the file at `path` without reading its rows, or None if it is no snapshot."""
    with suppress(pa.ArrowException, ValueError, OSError):
        return parse_origin(pq.read_schema(path))
    return None


def read_hashes(path: str | PathLike[str]) -> Indices:
    """Return the `HASH_COLUMN` of the sample at `path`."""
    try:
        return pq.read_table(path, columns=[HASH_COLUMN])[0].cast(pa.int64()).combine_chunks().to_numpy()
    except pa.ArrowException as error:
        raise DataError("The stored sample is damaged. Read the table from the database again.") from error


class HashPartition(NamedTuple):
    """The holdout of a sample, as a test on the hash that the engine can apply to all rows."""

    share: float
    seed: int

    @property
    def _multiplier(self) -> int:
        return self.seed * 618_031 % (_PARTITION_MODULUS - 1) + 1

    @property
    def _limit(self) -> int:
        return round(self.share * _PARTITION_MODULUS)

    def match_holdout(self, hashes: Indices) -> Mask:
        return hashes % _PARTITION_MODULUS * self._multiplier % _PARTITION_MODULUS < self._limit

    def build_holdout_test(self, column: str) -> str:
        """Return `match_holdout` as a SQL condition on the hash `column`."""
        return f"{column} % {_PARTITION_MODULUS} * {self._multiplier} % {_PARTITION_MODULUS} < {self._limit}"
