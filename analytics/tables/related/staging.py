"""The matched rows of a related table, parsed once and stored in partitions of customers.

Each partition is aggregated by itself, so memory depends on the number of customers and not on that of rows.
"""

import threading
import weakref
from collections.abc import Iterable, Sequence
from tempfile import SpooledTemporaryFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Codes
from ...core.progress import get_progress
from ...core.temporary_files import build_write_error
from ...messages import Message
from ..schema import Field
from .key_case import CaseVariants
from .keys import KeyIndex, format_keys
from .settings import KeyCase
from .sources import ARROW_TYPES, RowBatch, coalesce_batches

MAX_EXAMPLES = 5
_MAX_MEMORY_BYTES = 1 << 25  # beyond it, the rows move to an unnamed temporary file
_MAX_PARTITIONS = 256
_PARTITION_BYTES = 1 << 23  # of the source files


class StagedRows:
    """Rows with the columns `key`, the key's number in `index`, and c0, c1 and so on for `fields`."""

    def __init__(self, index: KeyIndex, fields: Sequence[Field], source_bytes: int, key_case: KeyCase | None) -> None:
        self.key_case, self.variants = key_case, CaseVariants(index)
        self.index, self.fields = index, {field.name: field for field in fields}
        self.row_count = self.blank_key_count = 0
        self.unmatched_examples: tuple[str, ...] = ()
        self.key_row_counts = np.zeros(len(index), np.int64)
        partition_count = min(1 + source_bytes // _PARTITION_BYTES, _MAX_PARTITIONS)
        self.keys_per_partition = len(index) // partition_count + 1
        self._extents: list[list[tuple[int, int]]] = [[] for _ in range(partition_count)]  # (offset, size)
        columns = [(f"c{number}", ARROW_TYPES[field.kind]) for number, field in enumerate(fields)]
        self._schema = pa.schema([("key", pa.int32()), *columns])
        self._file, self._lock = SpooledTemporaryFile(_MAX_MEMORY_BYTES), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    @property
    def partition_count(self) -> int:
        return len(self._extents)

    def get_column(self, name: str) -> str:
        """Return the staged column of the field `name`."""
        return f"c{list(self.fields).index(name)}"

    def add_rows(self, batches: Iterable[RowBatch]) -> None:
        for batch in coalesce_batches(iter(batches), self.index.batch_row_count):
            get_progress().report(Message("Reading the related tables"))
            codes = self.index.find_codes(batch.keys)
            self.row_count += len(codes)
            if (is_unknown := codes < 0).any():
                texts = format_keys(batch.keys[is_unknown])
                codes[is_unknown] = variant_codes = self._match_variants(texts)
                self._record_unmatched(texts.filter(variant_codes < 0))
            matched_rows = np.flatnonzero(codes >= 0)
            np.add.at(self.key_row_counts, codes[matched_rows], 1)
            partitions = (codes[matched_rows] // self.keys_per_partition).astype(np.uint8)
            order = matched_rows[np.argsort(partitions, kind="stable")]
            rows, start = pa.record_batch([pa.array(codes), *batch.values], self._schema).take(order), 0
            for partition, count in enumerate(np.bincount(partitions).tolist()):
                if count:
                    self._write_rows(partition, rows.slice(start, count))
                start += count

    def _match_variants(self, texts: pa.Array) -> Codes:
        """Return the codes of the unknown keys `texts` under `key_case`."""
        codes = self.index.find_variants(texts)
        self.variants.add_rows(texts, codes)
        return codes if self.key_case == "ignored" else np.full_like(codes, -1)

    def _record_unmatched(self, texts: pa.Array) -> None:
        self.blank_key_count += texts.null_count
        if len(self.unmatched_examples) < MAX_EXAMPLES:
            examples = pc.unique(texts.drop_null())[:MAX_EXAMPLES].to_pylist()
            self.unmatched_examples = tuple(dict.fromkeys([*self.unmatched_examples, *examples]))[:MAX_EXAMPLES]

    def _write_rows(self, partition: int, rows: pa.RecordBatch) -> None:
        try:
            self._extents[partition].append((self._file.tell(), self._file.write(rows.serialize())))
            self._file.flush()
        except OSError as error:
            raise build_write_error(error) from error

    def read_partition(self, partition: int, columns: Sequence[str] | None = None) -> pa.Table:
        """Return the rows of the keys from `partition * keys_per_partition`. A key's rows are in file order."""
        batches = []
        with self._lock:
            for offset, size in self._extents[partition]:
                self._file.seek(offset)
                batches.append(pa.ipc.read_record_batch(pa.py_buffer(self._file.read(size)), self._schema))
        return pa.Table.from_batches(batches, self._schema).select(columns or self._schema.names).combine_chunks()
