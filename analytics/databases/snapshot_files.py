"""Writing a snapshot's file, from rows in memory or from a stream of batches."""

from collections.abc import Iterable, Iterator
from os import PathLike

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.atomic_files import write_atomically
from ..core.temporary_files import TemporaryDirectory
from ..tables.snapshot import METADATA_KEY, TableOrigin
from .row_conversion import cast_column, choose_column_type

_ROW_GROUP_BYTES = 1 << 25


def _write_tables(tables: Iterable[pa.Table], schema: pa.Schema, path: str | PathLike[str]) -> None:
    with write_atomically(path) as temporary, pq.ParquetWriter(temporary, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _choose_schema(names: Iterable[str], types: Iterable[set[pa.DataType]]) -> pa.Schema:
    return pa.schema(zip(names, map(choose_column_type, types), strict=True))


def _cast_table(table: pa.Table, schema: pa.Schema) -> pa.Table:
    return pa.table(list(map(cast_column, table.columns, schema.types, strict=True)), schema=schema)


def write_rows(rows: pa.Table, metadata: dict[bytes, str], path: str | PathLike[str]) -> None:
    schema = _choose_schema(rows.column_names, ({data_type} for data_type in rows.schema.types))
    _write_tables([_cast_table(rows, schema)], schema.with_metadata(metadata), path)


def write_snapshot(rows: pa.Table, origin: TableOrigin, path: str | PathLike[str]) -> None:
    write_rows(rows, {METADATA_KEY: origin.model_dump_json()}, path)


class BatchSpool(TemporaryDirectory):
    """Batches of rows on disk. A column's type can differ between batches, so it is known only after the last."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__()
        self._types: dict[str, set[pa.DataType]] = {name: set() for name in names}
        self._file_count = self.row_count = 0

    def add_rows(self, rows: pa.Table) -> None:
        if not len(rows):
            return
        for types, column in zip(self._types.values(), rows.columns, strict=True):
            types.update([column.type] if column.null_count < len(column) else [])
        with self.guard_writes() as path, pa.ipc.new_stream(str(path / str(self._file_count)), rows.schema) as writer:
            writer.write_table(rows)
        self._file_count, self.row_count = self._file_count + 1, self.row_count + len(rows)

    def _iter_row_groups(self, schema: pa.Schema) -> Iterator[pa.Table]:
        pending, size = list[pa.Table](), 0
        for number in range(self._file_count):
            with pa.OSFile(str(self.path / str(number))) as file:
                pending.append(_cast_table(pa.ipc.open_stream(file).read_all(), schema))
            size += pending[-1].nbytes
            if size >= _ROW_GROUP_BYTES or number == self._file_count - 1:
                yield pa.concat_tables(pending)
                pending, size = [], 0

    def write_snapshot(self, origin: TableOrigin, path: str | PathLike[str]) -> None:
        schema = _choose_schema(self._types, self._types.values())
        _write_tables(
            self._iter_row_groups(schema), schema.with_metadata({METADATA_KEY: origin.model_dump_json()}), path
        )
